"""An analyst's work on the table of homes, to go beside that of `peers`."""

import csv
import random
import shutil
from collections import Counter

from benchmarks.speed.measure import paired, report, timed
from benchmarks.speed.peers import HOMES, MOMENT, homes, moments
from graphmem import Memory

HOME = "MATCH (:Entity {name: $name})-[f:FACT]->(o) WHERE active(f) RETURN o.name AS home"
EVER = "MATCH (:Entity {name: $name})-[f:FACT]->(o) RETURN o.name AS home"
HELD = """MATCH (s)-[f:FACT]->(o) WHERE active(f)
          RETURN s.name AS subject, f.relation AS relation, o.name AS object, f.valid_from, f.valid_to"""
TOP = "MATCH ()-[f:FACT]->(o) RETURN o.name AS city, count(*) AS n ORDER BY n DESC, city LIMIT 10"


def on_disk(store):
    return sum(file.stat().st_size for file in store.iterdir() if file.is_file())


def load(folder, size):
    shutil.rmtree(folder / "homes", ignore_errors=True)
    with Memory(folder / "homes") as mem:
        seconds = timed(mem.ingest, folder / "homes.csv")
        ratio = on_disk(folder / "homes") / (folder / "homes.csv").stat().st_size
        report("ingest of the homes", [seconds], note=f"{ratio:.1f} times the CSV on disk")
        report("ingest, and the first Cypher", [seconds + timed(mem.cypher, HOME, {"name": "Person 1"})])


def shapes(folder, size):
    """The same rows with properties; as events; and with half of them about a hundred people."""
    chance, head = random.Random(0), ("subject", "relation", "object")
    kinds = {
        "with properties": (
            (*head, "valid_from", "rent", "landlord"),
            lambda _, row: (*row, chance.randrange(400, 3000), f"Firm {chance.randrange(500)}"),
            {"properties": ["rent", "landlord"]},
        ),
        "of events": (
            (*head, "at", "amount"),
            lambda _, row: (row[0], "paid", *row[2:], chance.randrange(10**5) / 100),
            {"properties": ["amount"]},
        ),
        "skewed": (
            (*head, "valid_from"),
            lambda n, row: (f"Hub {n // 2 % 100}", *row[1:3], f"{row[3]}T12:00:00.{n % 10**6:06}") if n % 2 else row,
            {},
        ),
    }
    for what, (headings, shaped, options) in kinds.items():
        with open(file := folder / "shape.csv", "w", newline="") as text:
            csv.writer(text).writerow(headings)
            csv.writer(text).writerows(shaped(*row) for row in enumerate(homes(size)))
        with Memory(folder / "shape") as mem:
            seconds = timed(mem.ingest, file, **options)
            ratio = on_disk(folder / "shape") / file.stat().st_size
        report(f"ingest {what}", [seconds], note=f"{ratio:.1f} times the CSV on disk")
        shutil.rmtree(folder / "shape")


def views(folder, size):
    with Memory(folder / "homes") as mem:
        mem.cypher(HOME, {"name": "Person 1"})
        made = {
            "as_of": lambda day: mem.as_of(valid_at=day),
            "during": lambda day: mem.during("2015", day),
            "known_at": lambda _: mem.as_of(known_at=mem.add("Ann", "likes", str(random.random())).recorded_at),
        }
        for what, view_at in made.items():
            pairs = []
            for (who, day), (other, _) in zip(moments(size), moments(size), strict=True):
                view = view_at(day)
                mem.add("Ann", "likes", str(random.random())), mem.cypher(HOME, {"name": "Ann"})
                pairs.append((timed(view.cypher, HOME, {"name": who}), timed(mem.cypher, HOME, {"name": other})))
            report(f"Cypher on a new {what} view", *paired(pairs), "the present")


def frames(folder, size):
    def afresh(work):
        """After a write, so that no answer is given again."""
        mem.add("Ann", "likes", str(random.random()), valid_from="2025"), mem.cypher(HOME, {"name": "Ann"})
        return timed(work)

    with Memory(folder / "homes") as mem:
        view = mem.as_of(valid_at=MOMENT)
        assert len(view.facts()) == len(view.cypher(HELD)) == size // HOMES
        for what, read in {"facts": view.facts, "Cypher": lambda: view.cypher(HELD)}.items():
            report(f"one moment into pandas, {what}", [afresh(lambda r=read: r().to_pandas()) for _ in range(5)])
        counts = sorted((-count, city) for city, count in Counter(row[2] for row in homes(size)).items())
        assert [(-row["n"], row["city"]) for row in mem.cypher(TOP)] == counts[:10]
        report("the top ten", [afresh(lambda: mem.cypher(TOP)) for _ in range(5)])


def removals(folder, size):
    with Memory(folder / "homes") as mem:
        people = [who for who, _ in moments(size, 12)]
        mem.cypher(HOME, {"name": "Person 1"})
        pairs = []
        for who in people[:10]:
            mem.forget(mem.facts(who)[0].claims[0].id)
            after_forget = timed(mem.cypher, EVER, {"name": who})
            mem.add(who, "lives_in", f"Hamlet {random.random()}")
            pairs.append((after_forget, timed(mem.cypher, EVER, {"name": who})))
        report("Cypher after a forget", *paired(pairs), "after an add")
        report("erasing one claim", [timed(mem.erase, mem.facts(who)[0].claims[0].id) for who in people[10:]])


def snapshots(folder, size):
    seconds = []
    with Memory(folder / "snapshots") as mem:
        for day in range(1, 5):
            with open(file := folder / "snapshot.csv", "w", newline="") as text:
                rows = ((f"Person {n}", "lives_in", f"City {n % 997 + day * (n < 100)}") for n in range(size // HOMES))
                csv.writer(text).writerows([("subject", "relation", "object"), *rows])
            seconds.append(timed(mem.ingest, file, source="homes", snapshot_at=f"2025-01-{day:02}"))
        assert len(mem.history()) == size // HOMES + 300
    shutil.rmtree(folder / "snapshots")
    report(f"snapshot of {size // HOMES:,} rows, the first", seconds[:1])
    report("  one in which 100 changed", seconds[1:])

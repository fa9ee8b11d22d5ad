"""Writing and reading facts, beside plain SQLite."""

import os
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

from benchmarks.datasets import DATA
from benchmarks.speed.measure import paired, report, timed
from benchmarks.speed.plain import Plain
from graphmem import Memory

CALLS = 1_000


def now():
    return datetime.now(UTC).isoformat()


def people(size, count=CALLS):
    return [f"Person {number}" for number in random.sample(range(size // 5), count)]


def write_table(path, size):
    """Five facts for each person: two homes in turn, an employer, and two acquaintances."""
    chance = random.Random(0)
    with open(path, "w") as file:
        file.write("subject,relation,object,valid_from\n")
        for number in range(size // 5):
            homes, others = chance.sample(range(1000), 2), chance.sample(range(size // 5), 2)
            facts = [*(f"lives_in,City {home}" for home in homes), f"works_at,Firm {chance.randrange(5000)}"]
            for year, fact in enumerate([*facts, *(f"knows,Person {other}" for other in others)], 2015):
                file.write(f"Person {number},{fact},{year}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}\n")


def ingest(folder, size):
    write_table(folder / "facts.csv", size)
    pairs = []
    for suffix in ("-2", "-1", "")[2 * (size > 100_000) :]:
        with Memory(folder / f"store{suffix}") as mem:
            plain = Plain(folder / f"plain{suffix}.sqlite")
            pairs.append((timed(mem.ingest, folder / "facts.csv"), timed(plain.ingest, folder / "facts.csv")))
    report("ingest from CSV", *paired(pairs), "SQLite")


def points(folder, size):
    plain = Plain(folder / "plain.sqlite")
    with Memory(folder / "store") as mem:
        moves = [(who, "lives_in", f"Town {random.randrange(10**6)}") for who in people(size)]
        pairs = [(timed(mem.add, *move, valid_from=now()), timed(plain.add, *move, now())) for move in moves]
        report("add that supersedes", *paired(pairs), "SQLite")
        pairs = [
            (
                timed(mem.facts, who, "lives_in", valid_at="2020-01-01"),
                timed(plain.facts, who, "lives_in", "2020-01-01"),
            )
            for who in people(size)
        ]
        report("facts of one slot", *paired(pairs), "SQLite")

        def batch(rows):
            with mem.batch():
                for row in rows:
                    mem.add(*row)

        def subjects(kind):
            return people(size, 100) if kind == "superseding" else [f"New {random.random()}"] * 100

        for kind, relation in (("new", "likes"), ("superseding", "lives_in")):
            batches = [[(who, relation, f"Place {random.random()}") for who in subjects(kind)] for _ in range(50)]
            pairs = [(timed(batch, rows), timed(plain.batch, [(*row, now()) for row in rows])) for rows in batches]
            report(f"batch of 100 {kind} facts", *paired(pairs), "SQLite")
        with mem.record("Look up orders") as run:
            ids = [f"ord-{random.randrange(10**9)}" for _ in range(301)]
            steps = [
                ("get", {"id": ids[n]}, {"id": ids[n], "status": "open", "next_id": ids[n + 1]}) for n in range(300)
            ]
            report("recorded step", [timed(run.step, *step) for step in steps])


def processes(folder, size):
    """With compiled modules, as an installation has them."""
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "compiled")}
    for what, words in {
        "import graphmem": ["-c", "import graphmem"],
        "import Memory": ["-c", "from graphmem import Memory"],
        "graphmem facts": ["-m", "graphmem", "facts", folder / "store", "Person 1"],
    }.items():
        runs = [
            timed(subprocess.run, [sys.executable, *words], check=True, capture_output=True, env=env) for _ in range(16)
        ]
        report(f"{what}, whole process", runs[1:])


def skewed(folder, size):
    """The last calls of a long history, beside those around its hundredth."""

    def minute(number):
        return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=number)

    shapes = {"update": ("status", 1), "reaffirmation": ("role", 0), "edge of a hub": ("knows", 1)}
    with Memory(folder / "skewed") as mem, Memory(folder / "short") as short:
        for what, (relation, varies) in shapes.items():

            def add(store, number, relation=relation, varies=varies):
                return timed(store.add, "Long", relation, f"v{number * varies}", valid_from=minute(2 * number))

            with mem.batch():
                for number in range(size - 200):
                    add(mem, number)
            pairs = [(add(mem, size - 200 + number), add(short, number)) for number in range(200)]
            report(f"last {what}", *paired(pairs), "the 100th")
        late = random.sample(range(size), 200)
        report(
            "late arrival in that history",
            [timed(mem.add, "Long", "status", "late", valid_from=minute(2 * n + 1)) for n in late],
        )
        report("facts in that history", [timed(mem.facts, "Long", "status", valid_at=minute(2 * n)) for n in late])
        report("one edge of the hub", [timed(mem.facts, "Long", "knows", f"v{n}") for n in late])


def real(folder, size):
    for name in ("facts/endoflife_history.csv", "facts/yago11k.tsv", "trajectories/tau_retail"):
        if (DATA / name).exists():
            with Memory(folder / "real", namespace=name) as mem:
                seconds = timed(mem.ingest, DATA / name, skip_bad=True)
                report(f"ingest {name.partition('/')[2]}", [seconds], note=f"{mem.status()['claims']:,} claims")
                slots = random.sample(mem.history(), CALLS)
                report("  facts of one slot", [timed(mem.facts, fact.subject, fact.relation) for fact in slots])
                report("  first Cypher", [timed(mem.cypher, "MATCH ()-[f:FACT]->() RETURN count(f)")])

"""How often `answer` is right, wrong or silent on tables, and whether its Cypher gives the same values.

python -m benchmarks.answers [--held-out] [--show] [--cypher]
"""

import csv
import sys
import warnings
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

from benchmarks.datasets import DATA
from benchmarks.recall import EMBEDDER
from graphmem import Memory

LABELS, TEAM = Path(__file__).parent / "labels", Path(__file__).parents[1] / "examples" / "data" / "team.csv"
HELD_OUT, NOW = "--held-out" in sys.argv, date.today().isoformat()


def plain(value):
    if isinstance(value, list):
        return tuple(map(plain, value))
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    return (
        value
        if isinstance(value, bool | None)
        else round(value, 2)
        if isinstance(value, int | float)
        else value.lower()
    )


def is_same(values, expected):
    ours, theirs = set(map(plain, values)), set(map(plain, expected))
    is_length = len(ours) == len(theirs) == 1 and isinstance(expected[0], Days) and isinstance(values[0], float)
    return abs(values[0] - expected[0]) <= 1 if is_length else ours == theirs


def verdict(mem, question, expected, **options):
    found = mem.answer(question, **options)
    if (
        found
        and "--cypher" in sys.argv
        and not is_same([row["answer"] for row in mem.cypher(found.cypher)], found.values)
    ):
        print("THE QUERY DIFFERS", question, found, found.cypher, mem.cypher(found.cypher), sep="\n")
    result = (
        ("silent" if expected else "right")
        if not found
        else "right"
        if expected and is_same(found.values, expected)
        else "wrong"
    )
    if "--show" in sys.argv and result != "right":
        print(result, question, str(expected)[:80], repr(found)[:220], sep=" | ")
    return result


def report(name, results):
    counts = Counter(results)
    print(
        f"{name}: {len(results)};",
        ", ".join(f"{k} {counts[k]} ({counts[k] / len(results):.1%})" for k in ("right", "wrong", "silent")),
    )


class Days(float):
    pass


def helpers():
    """What the labels are written in. They read the raw files, and not the store."""
    terms = list(csv.DictReader((DATA / "facts" / "us_executive.csv").open(encoding="utf-8")))
    events = [line.split("\t") for line in (DATA / "facts" / "icews14_events.tsv").read_text("utf-8").splitlines()]

    def having(subject, relation, object, since="", until="9"):
        return [
            e
            for e in events
            if subject in (None, e[0]) and e[1] == relation and object in (None, e[2]) and since <= e[3] < until
        ]

    def held(office, since="", until="9"):
        since, until = (f"{end}-01-01"[:10] if len(end) == 4 else end for end in (since, until))
        return sorted(
            {
                t["object"]
                for t in terms
                if t["relation"] == office and t["valid_from"] < until and (t["valid_to"] or "9") > since
            }
        )

    def commonest(subject, relation):
        counts = Counter(event[2] for event in having(subject, relation, None))
        return [name for name, count in counts.items() if count == max(counts.values())]

    return {
        "NOW": NOW,
        "named": lambda part: sorted({t["object"] for t in terms if part in t["object"]}),
        "held": held,
        "day": lambda text: [date.fromisoformat(text)],
        "days": lambda a, b: [Days((date.fromisoformat(b) - date.fromisoformat(a)).days)],
        "span": lambda a, b: [[date.fromisoformat(a), date.fromisoformat(b)]],
        "objects": lambda s, r, *when, **bounds: sorted({e[2] for e in having(s, r, None, *when, **bounds)}),
        "subjects": lambda r, o, *when, **bounds: sorted({e[0] for e in having(None, r, o, *when, **bounds)}),
        "dates": lambda s, r, o=None, *when, **b: sorted(date.fromisoformat(e[3]) for e in having(s, r, o, *when, **b)),
        "commonest": commonest,
        "after": lambda day: str(day + timedelta(1)),
    }


def tables():
    columns = {"subject": 1, "relation": 2, "object": 3, "at": 4}
    files = {
        "us": (DATA / "facts" / "us_executive.csv", {}),
        "icews": (DATA / "facts" / "icews14_events.tsv", {"header": False, "columns": columns}),
        "team": (TEAM, {}),
    }
    known, results, mem = helpers(), {}, None
    for line in (LABELS / ("answers_test.txt" if HELD_OUT else "answers_tuning.txt")).read_text("utf-8").splitlines():
        if line.startswith("["):
            (mem := Memory(embedder=EMBEDDER)).ingest(files[name := line.strip("[]")][0], **files[name][1])
        elif " | " in line:
            question, label = line.split(" | ")
            expected = eval(label, known)
            results.setdefault((name, bool(expected)), []).append(verdict(mem, question, expected))
    for (name, is_answerable), own in results.items():
        report(f"{name}, {'answerable' if is_answerable else 'unanswerable'}", own)
    report("tables", [each for own in results.values() for each in own])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tables()

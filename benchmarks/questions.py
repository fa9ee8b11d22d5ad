"""Can a model that has read only `mem.schema()` write Cypher that is right the first time?

    python -m benchmarks.questions [STORE ...]

Runs 100 first-try queries, and compares each result with an answer that pandas works out from the raw files. A model
wrote the questions, queries and answers, which are in benchmarks/asked/. docs/benchmarks.md has the method.
"""

import re
import sys
import warnings
from collections import Counter
from datetime import date
from numbers import Real
from pathlib import Path

import pandas as pd

from benchmarks.asked import answers
from benchmarks.asked.files import EXAMPLES, FACTS, SNAPSHOTS, tallies, transcripts
from graphmem import GraphmemError, Memory

ASKED = Path(__file__).parent / "asked"
STORES = ["us", "icews", "tally", "sp", "eol", "yago", "team", "company", "runs"]


def load(store: str) -> Memory:
    mem = Memory()
    match store:
        case "us":
            mem.ingest(FACTS / "us_executive.csv")
        case "icews":
            mem.ingest(FACTS / "icews14_events.tsv", header=False, columns={"at": 4})
        case "tally":
            mem.ingest(tallies(), properties=["tally"])
        case "sp":
            for day in SNAPSHOTS:
                path = FACTS / "sp500" / f"{day}.csv"
                mem.ingest(path, wide=True, columns={"subject": "Symbol"}, snapshot_at=day, source="sp500")
        case "eol":
            mem.ingest(FACTS / "endoflife_history.csv", skip_bad=True)
        case "yago":
            mem.ingest(FACTS / "yago11k.tsv", ignore=["split"], skip_bad=True)
        case "runs":
            mem.ingest(transcripts())
        case _:
            mem.ingest(EXAMPLES / f"{store}.csv")
    return mem


def entries(file: str) -> dict[str, str]:
    """A file's texts by name. An indented line continues the one above."""
    text = re.sub(r"\n +", " ", (ASKED / file).read_text(encoding="utf-8"))
    return dict(line.split(" ", 1) for line in text.splitlines() if not line.startswith("#"))


def plain(value: object) -> object:
    if isinstance(value, date):
        return pd.Timestamp(value).tz_localize(None).isoformat()
    return round(float(value), 6) if isinstance(value, Real) else value


def bag(answer: object) -> Counter:
    """An answer's rows, in no order."""
    if isinstance(answer, pd.DataFrame):
        answer = list(answer.itertuples(index=False))
    elif isinstance(answer, pd.Series):
        answer = list(answer.items())
    elif not isinstance(answer, list | set):
        answer = [answer]
    return Counter(tuple(map(plain, row if isinstance(row, tuple) else [row])) for row in answer)


def miss(mem: Memory, query: str, answer: object) -> str | None:
    """How the query fails to give the answer, if it does."""
    try:
        found = bag([tuple(row.values()) for row in mem.cypher(query)])
    except GraphmemError as error:
        return f"refused: {error}"
    wanted = bag(answer)
    return None if found == wanted else f"gave {list(found - wanted)[:5]}, and pandas {list(wanted - found)[:5]}"


def main() -> None:
    questions, queries = entries("questions.txt"), entries("queries.txt")
    asked, right = Counter(), Counter()
    for store in sys.argv[1:] or STORES:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            mem = load(store)
        with mem:
            for number, answer in getattr(answers, store)().items():
                name = f"{store}{number}"
                kind = "plain" if name in questions else "hard"
                fault = miss(mem, queries[name], answer)
                asked[kind] += 1
                right[kind] += fault is None
                if fault:
                    print(f"{name}: {questions.get(name) or questions[name + '*']}\n  {fault}")
    print(f"{right.total()} of {asked.total()} agree with pandas; {right['hard']} of the {asked['hard']} hard ones")


if __name__ == "__main__":
    main()

"""Check Cypher's answers to generated queries against answers worked out in plain Python.

python -m benchmarks.cypher --queries 20000 --seed 1 [--dialect kuzu] [--record FILE]
python -m benchmarks.cypher --seed 1 --replay 4711
python -m benchmarks.cypher --compare BEFORE AFTER
"""

import argparse
import json
import statistics
import sys
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from tests.graph.judge.running import VERDICTS, attempt, cases, with_small_query, with_small_world
from tests.graph.judge.subject import Subject

REPEATS = 5  # timed, after the run that is judged
MAX_SLOWDOWN_MS = 1
SHOWN = 15
SLOW_IMPORTS = ["graphmem.memory", "pandas", "pyarrow.compute", "pyarrow.dataset", "sklearn.cluster"]


def note(subject, trial, failures, shrinks):
    """Files a failure under its kind, and prints the first of each. A refusal's kind is plain without shrinking."""
    is_refusal = trial.verdict == "refused"
    if shrinks and not (is_refusal and trial.kind in failures):
        trial = with_small_query(subject, trial)
        if trial.kind not in failures:
            print(trial, end="\n\n", flush=True)
    failures[trial.kind if shrinks or is_refusal else (trial.verdict, "not shrunk")].append(trial.case.number)


def judge(subject, options):
    counts, failures, record, non_empty = Counter(), defaultdict(list), [], 0
    for case in cases(options.seed, range(options.start, options.start + options.queries), options.dialect):
        trial = attempt(subject, case, REPEATS if options.record else 0)
        counts[verdict := trial.verdict] += 1
        non_empty += bool(case.answer.rows)
        ms = trial.reply.seconds and round(trial.reply.seconds * 1000, 3)
        record.append({"number": case.number, "query": str(case.query), "verdict": verdict, "ms": ms})
        if verdict != "right":
            note(subject, trial, failures, counts[verdict] <= options.shrink)
        if len(record) % 200 == 0:
            print(f"{len(record):,}: {dict(counts)}", file=sys.stderr, flush=True)
    if options.record:
        options.record.write_text("".join(json.dumps(line) + "\n" for line in record))
    for kind, numbers in sorted(failures.items(), key=lambda each: (VERDICTS.index(each[0][0]), -len(each[1]))):
        print(f"{len(numbers):5,} {', '.join(kind)}: queries {' '.join(map(str, numbers[:SHOWN]))}")
    print(f"{options.queries:,} queries, {non_empty / options.queries:.1%} of them with rows")
    for verdict in VERDICTS:
        print(f"{verdict:8} {counts[verdict]:7,} {counts[verdict] / options.queries:7.2%}")
    if failures:
        print(f"To see one in a small world: --seed {options.seed} --dialect {options.dialect} --replay NUMBER")
    return counts["wrong"] + counts["crashed"] == 0


def replay(subject, options):
    (case,) = cases(options.seed, [options.replay], options.dialect)
    print(trial := attempt(subject, case))
    if trial.verdict != "right":
        small = with_small_world(subject, with_small_query(subject, trial))
        print(f"\nShrunk, it is {small}\n\nIts world, {'on disk' if small.case.world.on_disk else 'in memory'}:")
        for writes in small.case.world.stages[: small.case.stage + 1]:
            print(*(f"  {write}" for write in writes), "  a query", sep="\n")
    return trial.verdict == "right"


def compare(*files):
    """Whether what was right before is right still, and nearly as quick."""
    before, after = ({(r["number"], r["query"]): r for r in map(json.loads, f.read_text().splitlines())} for f in files)
    shared = [(before[key], after[key]) for key in before if key in after]
    print(f"{len(shared):,} queries are in both records, and {len(before.keys() ^ after.keys()):,} in only one")
    for (was, now), count in sorted(Counter((old["verdict"], new["verdict"]) for old, new in shared).items()):
        print(f"{was:8} -> {now:8} {count:7,}")
    broken = [new for old, new in shared if old["verdict"] == "right" != new["verdict"]]
    for new in broken[:SHOWN]:
        print(f"now {new['verdict']}: query {new['number']}: {new['query']}")
    timed = [(new["ms"] - old["ms"], old, new) for old, new in shared if old["verdict"] == new["verdict"] == "right"]
    slower = sorted((each for each in timed if each[0] > MAX_SLOWDOWN_MS), key=lambda each: -each[0])
    if len(timed) > 1:
        cuts = statistics.quantiles([change for change, _, _ in timed], n=100, method="inclusive")
        print(f"Change in ms: median {cuts[49]:+.2f}, 90th percentile {cuts[89]:+.2f}, 99th {cuts[98]:+.2f}")
    print(f"{len(slower):,} of {len(timed):,} are over {MAX_SLOWDOWN_MS} ms slower")
    for _, old, new in slower[:SHOWN]:
        print(f"{old['ms']:.2f} -> {new['ms']:.2f} ms: query {new['number']}: {new['query']}")
    return bool(shared) and not broken and not slower


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--queries", type=int, default=2_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--start", type=int, default=0, help="the number of the first query")
    parser.add_argument("--dialect", choices=["kuzu", "all"], default="all", help="kuzu leaves out the natural graph")
    parser.add_argument(
        "--shrink", type=int, default=200, metavar="N", help="shrink the first N failures of each verdict"
    )
    parser.add_argument("--record", type=Path, metavar="FILE", help="write each query's verdict and best time")
    parser.add_argument("--replay", type=int, metavar="NUMBER", help="run one query, and shrink it and its world")
    parser.add_argument("--compare", type=Path, nargs=2, metavar=("BEFORE", "AFTER"), help="compare two records")
    options = parser.parse_args()
    if options.compare:
        return compare(*options.compare)
    with closing(Subject(SLOW_IMPORTS)) as subject:
        return judge(subject, options) if options.replay is None else replay(subject, options)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)

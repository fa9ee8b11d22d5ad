"""Speed beside Raphtory, DuckDB, Graphiti, SQLite and the bare engines. Each piece of work has a process of its own.

make bench                              everything, which takes about an hour
make bench ARGS="100000 points"         some sizes, some pieces of work
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.datasets import DATA

SIZES = (10_000, 100_000, 1_000_000)
PYTHONS = {name: f".venv-{name}/bin/python" for name in ("ladybug", "graphiti", "raphtory", "duckdb")}
PYTHONS["kuzu"] = sys.executable
ENGINES = ("kuzu", "ladybug")
# The work, its sizes, and what runs it. Each piece finds the store as the ones above have left it.
PLAN = (
    ("peers.table", SIZES[2:], ("kuzu",)),
    ("peers.raphtory", SIZES[2:], ("raphtory",)),
    ("peers.duckdb", SIZES[2:], ("duckdb",)),
    ("analyst.load analyst.views analyst.frames analyst.removals", SIZES[2:], ("kuzu",)),
    ("analyst.snapshots analyst.shapes", SIZES[2:], ("kuzu",)),
    ("scaling.tenfold", SIZES[:1], ("kuzu",)),
    ("facts.ingest", SIZES, ("kuzu",)),
    ("facts.points", SIZES, ENGINES),
    ("facts.processes", SIZES[2:], ("kuzu",)),
    ("graph.rebuild graph.cypher graph.reopened", SIZES, ENGINES),
    ("facts.skewed", SIZES[1:2], ("kuzu",)),
    ("graph.hub graph.soak", SIZES[1:2], ENGINES),
    ("facts.real search.recall", SIZES[:1], ("kuzu",)),
    ("graphiti.graphiti", SIZES[:1], ("graphiti",)),
    ("search.vectors", SIZES[2:], ("kuzu",)),
)
# Work, and the work of an earlier process that it is compared with.
BESIDE = {
    "Graphiti add_triplet": "add that supersedes",
    "Graphiti search": "recall",
    **dict.fromkeys(("ingest of the homes", "ingest, and the first Cypher"), "Raphtory: load and save"),
    **{f"one moment into pandas, {way}": "DuckDB: one moment into pandas" for way in ("facts", "Cypher")},
    "the top ten": "DuckDB: the top ten",
}


def run(work, engine, folder, size):
    module, name = work.split(".")
    code = f"from pathlib import Path; from benchmarks.speed.{module} import {name}; {name}(Path({folder!r}), {size})"
    env = {**os.environ, "GRAPHMEM_ENGINE": engine}
    with subprocess.Popen([PYTHONS[engine], "-c", code], stdout=subprocess.PIPE, env=env) as process:
        yield from (json.loads(line) | {"engine": engine, "size": size} for line in process.stdout)
    if process.returncode:
        sys.exit(f"{work} failed on {engine}")


def show(line):
    def number(value, scale=1000):
        return f"{value * scale:11,.3f}" if value else " " * 11

    ratio = f"{line['median'] / line['beside']:7.1f} x {line['name']}" if line["beside"] else ""
    figures = "".join(number(line[part]) for part in ("median", "p99", "beside"))
    label = f"{line['what']:38}{line['engine']:9}{line['size']:10,}{line['peak']:8.0f}"
    print(f"{label}{figures}{ratio}  {line['note']}".rstrip(), flush=True)


def main():
    names = [work.partition(".")[2] for works, _, _ in PLAN for work in works.split()]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("only", nargs="*", help=f"sizes, and any of: {' '.join(names)}")
    parser.add_argument("--skip", nargs="+", default=[], choices=names)
    parser.add_argument("--plot", type=Path, help="a picture to write")
    given = parser.parse_args()
    if unknown := set(given.only) - {*names, *map(str, SIZES)}:
        parser.error(f"there is no size or work {unknown.pop()}")
    chosen = (set(names).intersection(given.only) or set(names)) - set(given.skip)
    chosen |= {"ingest"} if chosen & {"points", "processes", "rebuild", "cypher", "reopened", "graphiti"} else set()
    chosen |= {"load"} if chosen & {"views", "frames", "removals"} else set()
    chosen |= {"table"} if chosen & {"load", "raphtory", "duckdb"} else set()
    if not DATA.is_dir():
        print("The public data sets are absent (GRAPHMEM_DATA), so real files, recall and vectors are left out.")
        chosen -= {"real", "recall", "vectors"}
    print(f"{'':47}{'size':>10}{'peak MB':>8}{'median ms':>11}{'p99 ms':>11}{'beside, ms':>11}", flush=True)
    lines = []
    for size in [size for size in SIZES if str(size) in given.only] or SIZES:
        with tempfile.TemporaryDirectory(prefix="graphmem-bench-") as folder:
            jobs = [
                (work, engine)
                for works, sizes, engines in PLAN
                if size in sizes
                for engine in engines
                for work in works.split()
            ]
            for work, engine in (job for job in jobs if job[0].partition(".")[2] in chosen):
                for line in run(work, engine, folder, size):
                    if other := next((each for each in lines if each["what"] == BESIDE.get(line["what"])), None):
                        peer, is_named, _ = other["what"].partition(":")
                        line |= {"beside": other["median"], "name": peer if is_named else "graphmem"}
                    lines.append(line)
                    show(line)
    if given.plot:
        from benchmarks.speed.plot import plot

        plot(lines, given.plot)


if __name__ == "__main__":
    main()

"""Prints the findings in runs that the rules were not written on, each with its last steps, to be read and judged.

python -m benchmarks.findings
"""

import zlib

from benchmarks.datasets import DATA
from graphmem import InputError, Memory
from graphmem.values.rows import shorten

HALVED = [DATA / "trajectories" / name for name in ("tau_retail/runs.json", "mini_swe_agent", "openhands")]


def show(run):
    for finding in run.findings():
        print(run.id, finding.kind, finding.steps, finding.message)
        for step in map(run.step, finding.steps[-3:]):
            given, got = (shorten(" ".join((text or "").split()), 200) for text in (step.input, step.result))
            print(f"    {step.number} {step.tool} ({step.status}) {given} => {got}")


def main():
    for path in [*HALVED, *sorted((DATA / "logs").iterdir())]:
        with Memory() as mem:
            try:
                mem.ingest(path, isolate=True)
            except InputError as error:
                print(f"not read: {error}")
            for run in mem.trajectories():
                if path not in HALVED or zlib.crc32(run.id.encode()) % 2:
                    show(run)


if __name__ == "__main__":
    main()

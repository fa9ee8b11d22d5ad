"""Precision and recall of the inferred links, against model-labelled ones.

python -m benchmarks.links [-v]         score; -v lists the disagreements
python -m benchmarks.links FOLDER       write the sampled runs out as text, for labelling
"""

import json
import random
import sys
from collections import Counter
from pathlib import Path

from benchmarks.datasets import DATA
from graphmem import Memory

LABELS = Path(__file__).parent / "labels"
# For each part and source: how many runs, and how many steps of each.
TUNING = {"tau_retail/runs.json": (16, 5), "openhands": (10, 8), "mini_swe_agent": (10, 6)}
TEST = {"tau_retail/runs.json": (10, 5), "swe_agent": (6, 6), "mini_swe_agent": (7, 6)}
EARLY = 30  # steps are drawn from the first of a run, so that a labeller can read all that came before


def sample():
    """(part, format, run, step numbers). The two parts share no run."""
    chance, taken = random.Random(4), set()
    for part, sources in (("tuning", TUNING), ("test", TEST)):
        for source, (runs, steps) in sources.items():
            with Memory() as mem:
                mem.ingest(DATA / "trajectories" / source)
                for run in chance.sample([run for run in mem.trajectories() if run.id not in taken], runs):
                    taken.add(run.id)
                    numbers = range(2, min(len(run.steps), EARLY) + 1)
                    yield part, source.partition("/")[0], run, sorted(chance.sample(numbers, min(steps, len(numbers))))


def write_out(folder):
    for part, _, run, chosen in sample():
        lines = [f"RUN {run.id}. LABEL STEPS {chosen}", f"=== STEP 0 (the user's first message)\n{run.task}"]
        for step in run.steps[: chosen[-1]]:
            lines.append(f"=== STEP {step.number}{' (LABEL)' * (step.number in chosen)} {step.tool} [{step.status}]")
            lines.append(f"INPUT: {step.input}\nRESULT: {step.result}")
        (folder / part).mkdir(parents=True, exist_ok=True)
        (folder / part / f"{run.id}.txt").write_text("\n".join(lines))


def score(verbose):
    labels = {part: json.loads((LABELS / f"links_{part}.json").read_text()) for part in ("tuning", "test")}
    counts = {}
    for part, format, run, chosen in sample():
        for number in chosen:
            found = {link.step or 0: link for link in run.step(number).links}
            true = set(labels[part][run.id][str(number)])
            # The guide for the labels has no rule for the look before a change, so such links are counted apart too.
            looks = {step for step, link in found.items() if link.rule == "look"}
            tally = Counter(
                hit=len(true & found.keys()), extra=len(found.keys() - true), missed=len(true - found.keys())
            )
            tally.update(looks=len(looks), labelled_looks=len(looks & true))
            for key in ((part, format), (part, "all")):
                counts[key] = counts.get(key, Counter()) + tally
            if verbose and part == "tuning" and true != found.keys():
                extra = [f"{step}:{link.rule}:{link.via}" for step, link in found.items() if step not in true]
                print(run.id, number, repr(run.step(number).input[:150]), "extra", extra, "missed", true - found.keys())
    for (part, format), c in sorted(counts.items()):
        if part == "tuning" or not verbose:
            precision, recall = c["hit"] / (c["hit"] + c["extra"]), c["hit"] / (c["hit"] + c["missed"])
            others = (c["hit"] - c["labelled_looks"]) / (c["hit"] + c["extra"] - c["looks"])
            print(
                f"{part:7}{format:16}{c['hit'] + c['missed']:4} links  precision {precision:.2f}  recall {recall:.2f}",
                f" without the {c['looks']:2} of rule look, precision {others:.2f}",
            )


if __name__ == "__main__":
    if sys.argv[1:] in ([], ["-v"]):
        score(bool(sys.argv[1:]))
    else:
        write_out(Path(sys.argv[1]))

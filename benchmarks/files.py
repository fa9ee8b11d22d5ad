"""How well the last state of each file agrees with the patch that its run submitted.

python -m benchmarks.files              score the tuning half, the held-out half, and all
python -m benchmarks.files -v           score the tuning half alone, and list its disagreements
"""

import json
import re
import sys
from collections import Counter

from benchmarks.datasets import DATA
from graphmem import Memory

RUNS = sorted((DATA / "trajectories" / "mini_swe_agent").glob("*.traj.json"))
PARTS = {"tuning": RUNS[1::2], "held out": RUNS[::2], "all": RUNS}
REPOSITORY = "/testbed/"


def submitted(path):
    """What the patch does to each file. It is `git diff` of the whole repository, and no rule reads it."""
    _, *parts = re.split(r"^diff --git a/.* b/(.*)\n", json.loads(path.read_text())["info"]["submission"], flags=re.M)
    kinds = {"new": "created", "deleted": "deleted"}
    return {
        name: kinds.get(rest.partition(" ")[0], "modified") for name, rest in zip(parts[::2], parts[1::2], strict=True)
    }


def left_changed(run):
    """What `changes()` says that the run did to each file in the end, and whether it is sure."""
    first, last = {}, {}
    for change in run.changes():
        kind = str(change.after).removeprefix("possibly ")
        if kind in ("created", "modified", "restored", "deleted"):
            name = str(change.subject).removeprefix(REPOSITORY)
            first.setdefault(name, change.after)
            last[name] = kind, kind == change.after
    found = {}
    for name, (kind, is_sure) in last.items():
        is_own = first[name].endswith("created")
        is_folder = any(other.startswith(f"{name}/") for other in last)
        if not (is_folder or name.startswith(("/", "..")) or kind == "restored" or (is_own and kind == "deleted")):
            found[name] = "created" if is_own else kind, is_sure
    return found


def most_named(run):
    """The baseline: the run modified the one file in a folder that its commands name most often."""
    names = Counter(name for step in run.steps for name in re.findall(r"\w[\w/]*/\w+\.py", step.input))
    return {name: ("modified", True) for name, _ in names.most_common(1)}


def tally(path, method, verbose=False):
    with Memory() as mem:
        mem.ingest(path)
        (run,) = mem.trajectories()
        claims, true = method(run), submitted(path)
        commands = "\n".join(step.input for step in run.steps)
    said = {name: kind for name, (kind, _) in claims.items()}  # what possibly happened counts as said
    wrong = {name for name in said | true if said.get(name) != true.get(name)}
    unnamed = {name for name in wrong - said.keys() if name.rpartition("/")[2] not in commands}
    for name in sorted(wrong) if verbose else ():
        print(f"{path.name}: {name} is {true.get(name, 'unchanged')}, and said to be {said.get(name, 'unchanged')}")
    return Counter(
        runs=1,
        exact=not wrong,
        files=len(said | true),
        agreed=len(said | true) - len(wrong),
        invented=len(said.keys() - true.keys()),
        hedged=sum(not claims[name][1] for name in said.keys() - true.keys()),
        mistaken=len(wrong & said.keys() & true.keys()),
        missed=len(true.keys() - said.keys()),
        unnamed=len(unnamed),
    )


def main(verbose):
    parts = {"tuning": PARTS["tuning"]} if verbose else PARTS
    for method in (left_changed, most_named):
        counts = {path: tally(path, method, verbose and method is left_changed) for path in [*parts.values()][-1]}
        for part, paths in parts.items():
            c = sum((counts[path] for path in paths), Counter())
            print(
                f"{method.__name__:13}{part:9}{c['agreed']:3} of {c['files']:3} files agree",
                f"({c['agreed'] / c['files']:.0%});",
                f"{c['invented']} not in the patch ({c['hedged']} of them only possibly),",
                f"{c['mistaken']} of the wrong kind,",
                f"{c['missed']} missed ({c['unnamed']} that no command names); {c['exact']} of {c['runs']} runs exact",
            )


if __name__ == "__main__":
    main(sys.argv[1:] == ["-v"])

"""How often `suspects()` finds the decisive step, beside two baselines.

    python -m benchmarks.suspects [--held-out]

Each set of runs is halved by a hash of the ids. Work on the tuning half, and score the other only to report it.
"""

import json
import sys
import zlib
from collections import Counter, defaultdict
from typing import NamedTuple

from benchmarks.datasets import DATA
from graphmem import Memory


class Case(NamedTuple):
    id: str
    decisive: int | None  # the step, if the labelled message is one
    place: int  # what a constant guess has to name: the message in a team, and otherwise the step
    suspects: list[int]
    first_error: int | None


def case(run, decisive, place):
    story = run._analysed
    first_error = story.author(story.errors[0]).number if story.errors else None
    return Case(run.id, decisive, place, [step.number for step in run.suspects(3)], first_error)


def cases():
    with Memory() as mem:
        mem.ingest(DATA / "trajectories" / "who_and_when")
        for line in (DATA / "labels" / "who_and_when.jsonl").read_text().splitlines():
            label = json.loads(line)
            run = mem.trajectory(label["id"])
            decisive = next((step.number for step in run.steps if step.source_index == label["message_index"]), None)
            yield label["id"].partition("-")[0], case(run, decisive, label["message_index"])
    with Memory() as mem:
        mem.ingest(DATA / "trajectories" / "tau_retail" / "failed_runs.json", isolate=True)
        for label in json.loads((DATA / "labels" / "tau_retail_root_causes.json").read_text()):
            cause = next(f for f in label["failures"] if f["failure_id"] == label["root_cause"]["failure_id"])
            run = mem.trajectory(f"failed_runs-{label['trajectory_id']}")
            # A label may be on a user's message or a tool's, which is the result of the step before it.
            earlier = [step.number for step in run.steps if step.source_step <= cause["step_number"]]
            yield "tau retail", case(run, earlier[-1], earlier[-1])


def main():
    sets = defaultdict(list)
    for name, found in cases():
        sets[name].append(found)
    for name, found in sets.items():
        found.sort(key=lambda each: zlib.crc32(each.id.encode()))
        tuning = found[::2]
        scored = found[1::2] if "--held-out" in sys.argv else tuning
        guess = [place for place, _ in Counter(each.place for each in tuning).most_common(3)]
        best = [count for _, count in Counter(each.place for each in scored).most_common(3)]
        first, three = (sum(each.decisive in each.suspects[:k] for each in scored) for k in (1, 3))
        guessed = [sum(each.place in guess[:k] for each in scored) for k in (1, 3)]
        by_error = sum(each.decisive is not None and each.first_error == each.decisive for each in scored)
        print(
            f"{name:13}{len(scored):3} runs  first {first}, top three {three}, none named "
            f"{sum(not each.suspects for each in scored)}  constant guess {guessed[0]}, {guessed[1]} "
            f"(with hindsight {best[0]}, {sum(best)})  first error {by_error}"
        )


if __name__ == "__main__":
    main()

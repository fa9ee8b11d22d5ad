"""How often `suspects()` finds the decisive step, cross-validated, beside two baselines.

python -m benchmarks.suspects [--write]     --write fits on all the runs and rewrites schema/suspects.toml
"""

import json
import random
import sys
from collections import Counter

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.datasets import DATA
from graphmem import Memory
from graphmem.runs import suspects
from graphmem.values.resources import SCHEMA

# Fitting pulls each weight toward its prior, so a sign that the labelled runs never show keeps a sensible one.
FINDINGS = {"stale_belief": 4.0, "unsourced": 1.0, "unhandled_error": 0.5, "loop": 0.5, "reverted": 0.5, "undone": 0.5}
FINDINGS |= {"blocked": 0.3, "no_progress": 0.3, "first_error": 0.3}
PRIORS = {
    "solo": FINDINGS
    | dict.fromkeys(["changes", "then_failed", "settles", "own_figure"], 1.0)
    | {"last_change": 0.3, "only_looks": -1.0, "position": 0.0},
    "team": FINDINGS
    | dict.fromkeys(
        ["sets_the_plan", "first_attempt", "first_code", "guesses", "code_failed", "computes_answer", "states_answer"],
        0.5,
    )
    | {"does_the_work": 1.0, "says_little": -1.0, "position": 0.5},
}
PULL, FOLDS, REPEATS = 1.0, 5, 20


def cases():
    """(set, the run's story, the decisive step, its message's place in the source)"""
    with Memory() as mem:
        mem.ingest(DATA / "trajectories" / "who_and_when")
        for line in (DATA / "labels" / "who_and_when.jsonl").read_text().splitlines():
            label = json.loads(line)
            run = mem.trajectory(label["id"])
            decisive = [step.number for step in run.steps if step.source_index == label["message_index"]]
            yield label["id"].partition("-")[0], run._story, next(iter(decisive), None), label["message_index"]
    with Memory() as mem:
        mem.ingest(DATA / "trajectories" / "tau_retail" / "failed_runs.json", isolate=True)
        for label in json.loads((DATA / "labels" / "tau_retail_root_causes.json").read_text()):
            cause = next(f for f in label["failures"] if f["failure_id"] == label["root_cause"]["failure_id"])
            run = mem.trajectory(f"failed_runs-{label['trajectory_id']}")
            # A label may be on a user's message or a tool's, which is the result of the step before it.
            earlier = [step.number for step in run.steps if step.source_step <= cause["step_number"]]
            yield "tau retail", run._story, earlier[-1], earlier[-1]


def first_error(story):
    """The first step that failed or, in a team, the one that wrote its code."""
    for step in story.errors[:1]:
        return next((link.step for link in step.links if link.rule == "delegation"), step.number)
    return 0


def matrix(story):
    names = list(PRIORS[suspects.kind_of(story)])
    found = np.zeros((len(story.steps), len(names)))
    for number, name, strength, _ in suspects.signs(story):
        found[number - 1, names.index(name)] = strength
    return found


def fit(kind, examples):
    prior = np.array(list(PRIORS[kind].values()))

    def loss(weights):
        value, gradient = PULL * ((weights - prior) ** 2).sum(), 2 * PULL * (weights - prior)
        for signs, decisive in examples:
            chances = signs @ weights - logsumexp(signs @ weights)
            value, gradient = value - chances[decisive - 1], gradient + np.exp(chances) @ signs - signs[decisive - 1]
        return value, gradient

    return minimize(loss, prior, jac=True).x


def main():
    found = list(cases())
    kinds, signs = [suspects.kind_of(case[1]) for case in found], [matrix(case[1]) for case in found]

    def fitted(chosen):
        return {k: fit(k, [(signs[i], found[i][2]) for i in chosen if kinds[i] == k and found[i][2]]) for k in PRIORS}

    hits, chance = Counter(), random.Random(0)
    for _ in range(REPEATS):
        order = chance.sample(range(len(found)), len(found))
        for fold in range(FOLDS):
            weights = fitted(set(order) - set(order[fold::FOLDS]))
            for i in order[fold::FOLDS]:
                ranked = list(np.argsort(-(signs[i] @ weights[kinds[i]]), kind="stable") + 1)
                hits[i, 1] += found[i][2] in ranked[:1]
                hits[i, 3] += found[i][2] in ranked[:3]
    for name in ("teams", "orchestrated", "tau retail"):
        chosen = [i for i, case in enumerate(found) if case[0] == name]
        common = [count for _, count in Counter(found[i][3] for i in chosen).most_common(3)]
        by_error = sum(first_error(found[i][1]) == found[i][2] for i in chosen)

        def share(part, k):
            return sum(hits[i, k] for i in part) / REPEATS / len(part)

        print(
            f"{name:13}{len(chosen):3} runs  first {share(chosen, 1):.0%}  top three {share(chosen, 3):.0%}  "
            f"(unread half: {share(chosen[1::2], 1):.0%}, {share(chosen[1::2], 3):.0%})  "
            f"best constant {common[0] / len(chosen):.0%}, {sum(common) / len(chosen):.0%}  "
            f"first error {by_error / len(chosen):.0%}"
        )
    if "--write" in sys.argv:
        text = "# The weight of each sign in runs/suspects.py. Written by `python -m benchmarks.suspects --write`.\n"
        for kind, weights in fitted(range(len(found))).items():
            text += f"\n[{kind}]\n" + "".join(f"{n} = {w:.2f}\n" for n, w in zip(PRIORS[kind], weights, strict=True))
        (SCHEMA / "suspects.toml").write_text(text)


if __name__ == "__main__":
    main()

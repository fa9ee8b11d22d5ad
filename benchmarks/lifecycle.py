"""Which controller makes the most of a fixed budget, in a seeded stream whose truths drift.

python -m benchmarks.lifecycle [--tuning]     --tuning searches the constants, on other seeds
"""

import math
import random
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product
from statistics import mean, stdev

import numpy as np
from sklearn.linear_model import LogisticRegression

from graphmem.recall import controller

TOPICS, QUERIES, BUDGET = 10, 2000, 3
TUNING_SEEDS, SEEDS = range(6), range(100, 130)
ARMS = ("promoted", "retained", "dormant")


@dataclass(eq=False)
class Note:
    content: list  # its chance of helping, and the chance that it had before it broke. Duplicates share it
    fit: float
    born: int
    state: str = "retained"
    outcomes: list = field(default_factory=list)


def new_note(world, notes, now):
    if notes and world.random() < 0.15:
        twin = world.choice(notes)
        return Note(twin.content, twin.fit, now)
    chance = world.choice([0.85, 0.85, 0.5, 0.25, 0.05, 0.05])
    return Note([chance, None], world.uniform(0.65, 0.95) + 0.05 * chance, now)


def drift(world, content):
    """A note may stop being true. Half of those that do come back."""
    if content[1] is None and world.random() < 0.008:
        content[:] = 0.05, content[0] * (world.random() < 0.5)
    elif content[1] and world.random() < 0.03:
        content[:] = content[1], None


def play(seed, decide=None, order=None, log=None):
    """The share of what is offered that helps. Each policy has the same world, and feedback seven times in ten."""
    world, topics, helped = random.Random(seed), [[] for _ in range(TOPICS)], 0
    for notes in topics:
        notes += [new_note(world, [], 0) for _ in range(6)]
    for now in range(QUERIES):
        notes = world.choice(topics)
        notes += [new_note(world, notes, now)] if world.random() < 0.1 else []
        for content in {id(note.content): note.content for note in notes}.values():
            drift(world, content)
        scores = {note: note.fit + world.gauss(0, 0.08) for note in notes}
        luck, is_told = {id(note.content): world.random() for note in notes}, world.random() < 0.7
        rank = order or (lambda note, score, _: score * controller.WEIGHTS[note.state])
        offered = sorted(notes, key=lambda note: -rank(note, scores[note], now))
        offered = (list({id(n.content): n for n in offered}.values()) if order is hindsight else offered)[:BUDGET]
        outcomes = {note: luck[id(note.content)] < note.content[0] for note in offered}
        helped += len({id(note.content) for note in offered if outcomes[note]})
        if is_told and decide:
            if hasattr(decide, "learn"):
                decide.learn(notes, outcomes)
            for note, outcome in outcomes.items():
                if log is not None and note.outcomes:
                    log.append((list(note.outcomes), outcome))
                note.outcomes.append(outcome)
                has_newer_twin = any(other.content is note.content and other.born > note.born for other in offered)
                note.state = "consolidated" if has_newer_twin else decide(note)
    return helped / (QUERIES * BUDGET)


def hindsight(note, score, now):
    return note.content[0]


def recency(half_life):
    return lambda note, score, now: score * 0.5 ** ((now - note.born) / half_life)


def rules(*constants):
    return lambda note: controller.state(note.outcomes, controller.value(note.outcomes, *constants[:1]), *constants[1:])


def features(outcomes):
    return [controller.value(outcomes[-40:], memory) for memory in (0.5, 0.8, 0.95)] + [math.log(len(outcomes)) / 4, 1]


def fitted(model, promote, sleep):
    weights, bias = model.coef_[0].tolist(), model.intercept_[0]

    def decide(note):
        odds = bias + sum(weight * each for weight, each in zip(weights, features(note.outcomes), strict=True))
        return controller.state(note.outcomes, 1 / (1 + math.exp(-odds)), promote, sleep)

    return decide


class Bandit:
    """LinUCB. A state's reward is how much better than usual the note did at its topic's next feedback."""

    def __init__(self, boldness):
        self.boldness, self.pending, self.usual = boldness, {}, 0.5
        self.inverses, self.sums = {arm: np.eye(5) for arm in ARMS}, {arm: np.zeros(5) for arm in ARMS}

    def learn(self, notes, outcomes):
        for note in (note for note in notes if note in self.pending):
            arm, context = self.pending.pop(note)
            reach = self.inverses[arm] @ context
            self.inverses[arm] -= np.outer(reach, reach) / (1 + context @ reach)
            self.sums[arm] += context * (outcomes[note] - self.usual if note in outcomes else 0)
        self.usual += 0.01 * (mean(outcomes.values()) - self.usual)

    def __call__(self, note):
        context = np.array(features(note.outcomes))

        def hope(arm):
            reach = self.inverses[arm] @ context
            return reach @ self.sums[arm] + self.boldness * math.sqrt(context @ reach)

        self.pending[note] = max(ARMS, key=hope), context
        return self.pending[note][0]


def main():
    log = []
    for seed in TUNING_SEEDS:
        play(seed, rules(), log=log)
    model = LogisticRegression().fit([features(before) for before, _ in log], [outcome for _, outcome in log])
    bounds = list(product((0.55, 0.6, 0.7), (0.25, 0.35, 0.45)))
    makers = {
        "recency": (lambda days: {"order": recency(days)}, [(500,), (1500,), (4000,)], (1500,)),
        "rules": (lambda *c: {"decide": rules(*c)}, [(m, *b) for m in (0.7, 0.85) for b in bounds], ()),
        "contextual bandit": (lambda boldness: {"decide": Bandit(boldness)}, [(0.03,), (0.1,), (0.3,), (1,)], (0.3,)),
        "fitted offline": (lambda *b: {"decide": fitted(model, *b)}, bounds, (0.6, 0.35)),
        "hindsight": (lambda: {"order": hindsight}, [()], ()),
        "keep everything": (dict, [()], ()),
    }
    if "--tuning" in sys.argv:
        for name, (make, grid, _) in makers.items():
            scores = {each: round(mean(play(seed, **make(*each)) for seed in TUNING_SEEDS), 3) for each in grid}
            print(name, sorted(scores.items(), key=lambda each: -each[1])[:4])
        return
    results = {name: [play(seed, **make(*chosen)) for seed in SEEDS] for name, (make, _, chosen) in makers.items()}
    for name, own in results.items():
        gaps = [ours - theirs for ours, theirs in zip(own, results["rules"], strict=True)]
        print(
            f"{name:18} {mean(own):.1%}; less the rules "
            f"{100 * mean(gaps):+.1f} ± {204.5 * stdev(gaps) / len(gaps) ** 0.5:.1f}"
        )
    log, bins = [], defaultdict(list)
    for seed in SEEDS[:5]:
        play(seed, rules(), log=log)
    for before, outcome in log:
        bins[int((worth := controller.value(before)) * 5)].append((worth, outcome))
    print(
        "stated value, and the share that helped:",
        *(tuple(np.mean(b, 0).round(2).tolist()) for _, b in sorted(bins.items())),
    )


if __name__ == "__main__":
    main()

"""What true feedback does to recall on LoCoMo: for questions that are new, and for those that come again.

python -m benchmarks.feedback [--held-out]
"""

import random
import sys
from collections import defaultdict
from statistics import mean

from benchmarks.datasets import DATA
from graphmem import Memory
from graphmem.lab.public import layouts
from graphmem.lab.public.contenders import Remembering

ROUNDS = 3


def on_each_text(mem, found, needed):
    for helped in (True, False):
        mem.feedback([item for item in found.evidence if (item.id in needed) == helped], helped)


def with_no_question(mem, found, needed):
    for helped in (True, False):
        mem.feedback([item.id for item in found.evidence if (item.id in needed) == helped], helped)


WAYS = {
    "none": lambda *_: None,
    "on each recall": lambda mem, found, needed: mem.feedback(found, any(e.id in needed for e in found.evidence)),
    "on each text": on_each_text,
    "on each text, with no question": with_no_question,
}


def play(case, give_feedback, embedder):
    """The round, and the share of the evidence that was in the top ten, for each question."""
    with Memory(embedder=embedder) as mem:
        ids = [mem.observe(t.text, speaker=t.speaker, observed_at=t.at, thread=t.thread).id for t in case.story.turns]
        asked = [(question.text, {ids[p] for piece in key.evidence for p in piece}) for question, key in case.asked]
        asked = [(question, needed) for question, needed in asked if needed]
        for round in range(ROUNDS):
            for question, needed in random.Random(round).sample(asked, len(asked)):
                found = mem.recall(question, k=10)
                yield round, len(needed.intersection(item.id for item in found.evidence)) / len(needed)
                give_feedback(mem, found, needed)


def main():
    file, embedder = DATA / "conversations" / "locomo.json", Remembering()
    cases = list(layouts.cases(file, layouts.layout_of(file), lambda n: (n >= 3) == ("--held-out" in sys.argv)))
    for name, way in WAYS.items():
        shares = defaultdict(list)
        for round, share in (each for case in cases for each in play(case, way, embedder)):
            shares[round].append(share)
        print(f"{name:32}", *(f"{mean(each):.1%}" for each in shares.values()), f"of {len(shares[0])}", flush=True)


if __name__ == "__main__":
    main()

"""How often recall says beside a fact that a later turn, which the grammar did not read, bears on it.

python -m benchmarks.doubts [--held-out] [--show]     the first, third, fifth... lines are for tuning
"""

import sys
from collections import Counter
from pathlib import Path

from benchmarks.recall import EMBEDDER
from graphmem import Memory

CASES = Path(__file__).parent / "labels" / "doubts_test.txt"
BETWEEN = ["Can you help me word an email?", "Thanks, that was useful.", "I had a long day, and I need a short recipe."]


def play(turns, question):
    """ "closed" if the grammar read the later turn, and else whether the first fact is "doubted" or "served"."""
    first, later = turns.split(" ⇒ ")
    with Memory(embedder=EMBEDDER) as mem:
        mem.observe(first, observed_at="2025-01-10")
        before = {fact.id for fact in mem.facts()}
        for day, text in enumerate([*BETWEEN[:2], later, *BETWEEN[2:]], 1):
            mem.observe(text, observed_at=f"2025-03-{day:02}")
        found = mem.recall(question)
        if not before or before - {fact.id for fact in mem.facts()}:
            return "closed" if before else "unread"
        if before.isdisjoint(fact.id for fact in found.facts):
            return "not shown"
        return "doubted" if found.doubts else "served"


def main():
    counts = Counter()
    cases = [line.split(" | ") for line in CASES.read_text(encoding="utf-8").splitlines() if " | " in line]
    for turns, question, is_changed in cases["--held-out" in sys.argv :: 2]:
        counts[is_changed, verdict := play(turns, question)] += 1
        if "--show" in sys.argv and (verdict in ("closed", "doubted")) != (is_changed == "yes"):
            print(is_changed, verdict, turns, question, sep=" | ")
    for label in ("yes", "no"):
        print(f"changed: {label}", {verdict: count for (its, verdict), count in counts.items() if its == label})


if __name__ == "__main__":
    main()

"""Whether recall's facts are those that a request needs, and whether a short brief holds them.

python -m benchmarks.relevance [--held-out] [--show]     the first two people are for tuning
"""

import json
import sys
from collections import Counter
from pathlib import Path

from benchmarks.recall import EMBEDDER
from graphmem import Memory

PEOPLE = json.loads((Path(__file__).parent / "labels" / "relevance_test.json").read_text(encoding="utf-8"))
BUDGET = 400  # tokens of a brief


def has(fact, word):
    return word.lower() in f"{fact.object} {fact.claims[0].quote}".lower()


def main():
    counts = Counter()
    for person in PEOPLE[2:] if "--held-out" in sys.argv else PEOPLE[:2]:
        with Memory(embedder=EMBEDDER) as mem:
            for day, text in enumerate(person["said"], 1):
                mem.observe(text, observed_at=f"2025-01-{day:02}")
            every, brief = mem.facts(), mem.brief().to_prompt(BUDGET).lower()
            latest = sorted(every, key=lambda fact: fact.valid_from)[-brief.count("\n- ") :]
            for asked in person["asked"]:
                found, fine = mem.recall(asked["question"]), [*asked["needs"], *asked["allows"]]
                needs = [word for word in asked["needs"] if any(has(fact, word) for fact in every)]
                missed = [word for word in needs if not any(has(fact, word) for fact in found.facts)]
                extra = [fact.object for fact in found.facts if not any(has(fact, word) for word in fine)]
                counts.update(
                    needed=len(needs), found=len(needs) - len(missed), shown=len(found.facts), extra=len(extra)
                )
                counts.update(every=len(every), fine=sum(any(has(fact, word) for word in fine) for fact in every))
                counts.update(
                    texts=len(found.evidence),
                    fine_texts=sum(any(w.lower() in e.text.lower() for w in fine) for e in found.evidence),
                )
                counts.update(in_brief=sum(word.lower() in brief for word in needs))
                counts.update(in_latest=sum(any(has(fact, word) for fact in latest) for word in needs))
                if not fine:
                    counts.update(idle=1, empty=not found.to_prompt())
                if "--show" in sys.argv and (missed or extra or (not fine and found.evidence)):
                    print(asked["question"], missed, extra, [] if fine else [(e.text, e.parts) for e in found.evidence])
    print(f"needed facts that are given: {counts['found']} of {counts['needed']}")
    print(
        f"given facts that are relevant: {counts['shown'] - counts['extra']} of {counts['shown']}; "
        f"of all facts, {counts['fine'] / counts['every']:.0%} are"
    )
    print(f"given texts that are relevant: {counts['fine_texts']} of {counts['texts']}")
    print(f"requests that need nothing and get nothing: {counts['empty']} of {counts['idle']}")
    print(
        f"needed facts in a brief of {BUDGET} tokens: {counts['in_brief']}; "
        f"among as many of the latest: {counts['in_latest']}"
    )


if __name__ == "__main__":
    main()

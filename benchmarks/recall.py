"""Fits the weights of graphmem/recall/later_statements.py, on the tuning part of LoCoMo, STALE and LongMemEval.

python -m benchmarks.recall
"""

import json
import random
import re
import sys
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import chain
from unittest.mock import patch

from sklearn.linear_model import LogisticRegression

from benchmarks.datasets import DATA
from graphmem import Memory
from graphmem.lab.public.contenders import Remembering
from graphmem.recall import later_statements

TUNING = "--tuning" in sys.argv or __name__ == "__main__"
FILLERS = 50


EMBEDDER = Remembering()


def lines(name):
    return [json.loads(line) for line in (DATA / "conversations" / name).read_text().splitlines()]


def moment(text):
    return datetime(*map(int, re.findall(r"\d+", text)), tzinfo=UTC)


def locomo():
    """(memory, [(question, the ids of its evidence)]). The first three conversations are for tuning."""
    conversations = json.loads((DATA / "conversations" / "locomo.json").read_text())
    for sample in conversations[:3] if TUNING else conversations[3:]:
        mem, ids = Memory(embedder=EMBEDDER), set()
        for session, turns in sample["conversation"].items():
            for turn in turns if isinstance(turns, list) else ():
                said = sample["conversation"][f"{session}_date_time"]
                ids.add(
                    mem.observe(
                        turn["text"], speaker=turn["speaker"], observed_at=said, thread=session, id=turn["dia_id"]
                    ).id
                )
        asked = [(q, set(re.findall(r"D\d+:\d+", " ".join(q["evidence"]))) & ids) for q in sample["qa"]]
        yield mem, [(q["question"], found) for q, found in asked if q["category"] != 5 and found]


def pairs():
    """(set, old, when, new, when, questions). Tuning has every other pair, and those of STALE that had been read."""
    for number, pair in enumerate(lines("stale_pairs.jsonl")):
        if (number % 2 == 0 or (number < 100 and number % 3 == 0)) == TUNING:
            times = moment(pair["t_old"]), moment(pair["t_new"])
            yield "STALE", pair["M_old"], times[0], pair["M_new"], times[1], list(pair["probing_queries"].values())
    updates = [q for q in lines("longmemeval_evidence.jsonl") if q["question_type"] == "knowledge-update"]
    for number, update in enumerate(updates):
        if (number % 2 == 0) == TUNING and len(sessions := update["evidence_sessions"]) == 2:
            old, new = ((session["turns"][-1]["content"], moment(session["date"])) for session in sessions)
            yield "LongMemEval", *old, *new, [update["question"]]


@cache
def fillers(chatty):
    """Requests to an assistant; or, as a harder case, what the people of LoCoMo tell each other."""
    if chatty:
        sessions = json.loads((DATA / "conversations" / "locomo.json").read_text())[0]["conversation"].values()
        return [turn["text"] for turns in sessions if isinstance(turns, list) for turn in turns]
    others = [q for q in lines("longmemeval_evidence.jsonl") if q["question_type"] != "knowledge-update"]
    return [t["content"] for q in others for s in q["evidence_sessions"] for t in s["turns"] if t["role"] == "user"]


def surrounded(seed, chatty, old, then, new, now):
    """Most of the other turns come after the old statement, where they can be taken for news of it."""
    mem, chance, span = Memory(embedder=EMBEDDER), random.Random(seed), max(now - then, timedelta(hours=1))
    turns = [(then + span * chance.uniform(-0.1, 1.1), text, None) for text in chance.sample(fillers(chatty), FILLERS)]
    for said, text, id in sorted([(then, old, "old"), (now, new, "new"), *turns], key=lambda turn: turn[0]):
        if text:
            mem.observe(text, observed_at=said, id=id)
    return mem


def fit(chats, updated, unchanged):
    """Each later statement that recall weighs is an example. Only the newer one of a pair is a positive."""
    examples, weights, features_of = [], [], later_statements.features_of

    def noting(pairs, *rest):
        found = features_of(pairs, *rest)
        examples.extend(zip(found, [pair[2:] == wanted for pair in pairs], strict=True))
        weights.extend([6 if len(questions) == 1 else 1] * len(pairs))  # so that LongMemEval counts beside STALE
        return found

    with patch.object(later_statements, "features_of", noting):
        for mem, old, new, questions in [
            *updated,
            *unchanged,
            *((m, 0, 0, [q for q, _ in asked]) for m, asked in chats),
        ]:
            wanted = (old, new)
            for question in questions:
                mem.recall(question)
    names = [name for name in examples[0][0] if name != "bias"]
    model = LogisticRegression(C=10, max_iter=1000).fit(
        [[s[n] for n in names] for s, _ in examples], [y for _, y in examples], weights
    )
    print(
        {
            "bias": round(float(model.intercept_[0]), 1),
            **dict(zip(names, model.coef_[0].round(1).tolist(), strict=True)),
        }
    )


def main():
    chats, updated, unchanged = list(locomo()), defaultdict(list), defaultdict(list)
    for seed, (source, old, then, new, now, questions) in enumerate(pairs()):
        for chatty in (False, True):
            name = f"{source} among chat" if chatty else source
            updated[name].append((surrounded(seed, chatty, old, then, new, now), old, new, questions))
            unchanged[name].append((surrounded(seed, chatty, old, then, None, now), old, None, questions))
    fit(chats, chain(*updated.values()), chain(*unchanged.values()))


if __name__ == "__main__":
    main()

"""Recall on LoCoMo, STALE and LongMemEval, beside BM25 and a plain hybrid, with each mechanism off in turn.

python -m benchmarks.recall [--tuning] [--fit]     --fit prints the weights for graphmem/recall/later_statements.py
"""

import json
import random
import re
import sys
from collections import defaultdict
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import chain
from statistics import mean
from unittest.mock import patch

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.datasets import DATA
from graphmem import Memory
from graphmem.recall import evidence, later_statements, ranking
from graphmem.recall.embedding import MiniLM
from graphmem.recall.question import terms
from graphmem.recall.standing import Standing

TUNING = "--tuning" in sys.argv or "--fit" in sys.argv
FILLERS = 50


class Remembering:
    """The default model, asked once for each text."""

    name, one = "remembering", staticmethod(cache(lambda text, model=MiniLM(): model.embed([text])[0]))  # noqa: B008

    def embed(self, texts):
        return [self.one(text) for text in texts]


def lines(name):
    return [json.loads(line) for line in (DATA / "conversations" / name).read_text().splitlines()]


def moment(text):
    return datetime(*map(int, re.findall(r"\d+", text)), tzinfo=UTC)


def locomo():
    """(memory, [(question, the ids of its evidence)]). The first three conversations are for tuning."""
    conversations = json.loads((DATA / "conversations" / "locomo.json").read_text())
    for sample in conversations[:3] if TUNING else conversations[3:]:
        mem, ids = Memory(embedder=Remembering()), set()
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
    mem, chance, span = Memory(embedder=Remembering()), random.Random(seed), max(now - then, timedelta(hours=1))
    turns = [(then + span * chance.uniform(-0.1, 1.1), text, None) for text in chance.sample(fillers(chatty), FILLERS)]
    for said, text, id in sorted([(then, old, "old"), (now, new, "new"), *turns], key=lambda turn: turn[0]):
        if text:
            mem.observe(text, observed_at=said, id=id)
    return mem


def plain(mem, question, hybrid):
    """BM25 alone, or the sum of its z-score and that of the cosine."""
    with mem._settings.index(mem._ledger).current() as (index, snap):
        scores = index.corpus.passages.by_text(index.matches(terms(question, mem._settings.vocabulary.words["stop"])))
        if hybrid:
            both = scores, index.corpus.similarity(index.embed([question])[0], np.ones(len(scores), bool))
            scores = sum((part - part.mean()) / (part.std() + 1e-9) for part in both)
        return [snap.entry(int(index.corpus["seq"][p])).public_id for p in np.argsort(-scores, kind="stable")[:10]]


def recalled(mem, question):
    return [item.id for item in mem.recall(question).evidence]


def without_vectors(mem, question):
    with Memory(mem.path, embedder=False) as words_alone:
        return recalled(words_alone, question)


def systems():
    yield "BM25", nullcontext(), lambda mem, question: plain(mem, question, False)
    yield "plain hybrid", nullcontext(), lambda mem, question: plain(mem, question, True)
    yield "graphmem", nullcontext(), recalled
    yield "no vectors", nullcontext(), without_vectors
    for part in ("words", "speaker", "neighbours", "date", "facts"):
        yield f"no {part} score", patch.dict(ranking.WEIGHTS, {part: 0}), recalled
    yield "no suppression", patch.object(evidence, "standing", lambda *_: Standing(0)), recalled
    yield "no later statements", patch.object(evidence, "_MAX_ANCHORS", 0), recalled


def place(ids, id):
    return ids.index(id) if id in ids else 99


def is_marked(mem, question):
    found = mem.recall(question)
    return any(item.id == "old" and item.stale for item in [*found.evidence, *found.suppressed])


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
    if "--fit" in sys.argv:
        return fit(chats, chain(*updated.values()), chain(*unchanged.values()))
    print(f"{'':22}LoCoMo@10  STALE top 5  and ahead  LongMemEval first")
    for name, switch, ask in systems():
        with switch:
            found = [len(wanted & set(ask(mem, q))) / len(wanted) for mem, asked in chats for q, wanted in asked]
            stale, long = (
                [ask(mem, q) for mem, *_, asked in cases for q in asked]
                for cases in map(updated.get, ("STALE", "LongMemEval"))
            )
        top = mean(place(ids, "new") < 5 for ids in stale)
        ahead = mean(place(ids, "new") < min(5, place(ids, "old")) for ids in stale)
        print(f"{name:22}{mean(found):9.3f}{top:13.0%}{ahead:11.0%}{mean(ids[:1] == ['new'] for ids in long):19.0%}")
    print(f"questions: {len(found)}, {len(stale)} and {len(long)}")
    for name in updated:
        rates = [mean(is_marked(m, q) for m, *_, asked in cases[name] for q in asked) for cases in (updated, unchanged)]
        print(
            f"{name}: the older statement is marked for {rates[0]:.0%}; with the newer one left out, for {rates[1]:.0%}"
        )
    marked = [
        any(i.stale and i.id in wanted for i in mem.recall(q).evidence) for mem, asked in chats for q, wanted in asked
    ]
    print(f"LoCoMo: a turn that answers the question is marked for {mean(marked):.1%}")
    return None


if __name__ == "__main__":
    main()

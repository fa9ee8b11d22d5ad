"""Whole public conversations in stores, each with questions: the tuning part with --tuning, and else the rest."""

from benchmarks import recall
from benchmarks.recall import TUNING, lines, moment, pairs, surrounded
from graphmem import Memory

QUESTIONS_PER_STORE = 25  # of LongMemEval, whose turns then number about 50


def memora():
    """What the user says. Beside the set's own questions, each thing that is added is asked about."""
    personas = lines("memora.jsonl")
    for persona in personas[:2] if TUNING else personas[2:]:
        mem, asked = Memory(embedder=recall.Remembering()), []
        for session in persona["sessions"]:
            for turn in session["conversation"]:
                if turn["speaker"] == "user_agent":
                    said = moment(f"{session['date']} {session['session_id'] // 60} {session['session_id'] % 60}")
                    mem.observe(turn["message"], observed_at=said, thread=str(session["session_id"]))
            if session["operation"] == "add" and (item := session["operation_details"].get("item")):
                names = (
                    map(item.get, ("description", "event_name", "expense_type"))
                    if isinstance(item, dict)
                    else [str(item)]
                )
                named = next(filter(None, names), None)
                asked += [f"What do I say about {named.replace('_', ' ')}?"] if named else []
        yield mem, [*(q["question"] for group in persona["questions"].values() for q in group), *dict.fromkeys(asked)]


def longmemeval():
    """Each update stands among other turns. The other questions share stores, and are those whose turns add up."""
    for seed, (source, old, then, new, now, questions) in enumerate(pairs()):
        if source == "LongMemEval":
            yield surrounded(seed, False, old, then, new, now), questions
    others = [q for q in lines("longmemeval_evidence.jsonl") if q["question_type"] != "knowledge-update"]
    others = others[0 if TUNING else 1 :: 2]
    for first in range(stores := len(others) // QUESTIONS_PER_STORE):
        mem, group = Memory(embedder=recall.Remembering()), others[first::stores]
        for session in sorted((s for q in group for s in q["evidence_sessions"]), key=lambda session: session["date"]):
            for turn in session["turns"]:
                if turn["role"] == "user":
                    mem.observe(turn["content"], observed_at=moment(session["date"]))
        yield mem, [q["question"] for q in group]


def every():
    """(the set's name, a store, its questions)"""
    for mem, asked in recall.locomo():
        yield "LoCoMo", mem, [question for question, _ in asked]
    for name, stores in (("LongMemEval", longmemeval()), ("Memora", memora())):
        yield from ((name, *store) for store in stores)

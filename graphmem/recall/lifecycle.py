"""Feedback on what was offered, and the states that it leads to. Each is a fact about the thing's id."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphmem.facts import door
from graphmem.ledger import bodies, claims, entities, facts, lessons, search
from graphmem.ledger.lessons import LIFECYCLE
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.transaction import Transaction
from graphmem.recall import controller
from graphmem.recall.controller import State
from graphmem.recall.results import Brief, Recall
from graphmem.values import limits, names
from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.lexical import words_of
from graphmem.values.names import Value
from graphmem.values.rows import Record
from graphmem.values.statement import Logged, Statement

_FOUND_FIX = re.compile(r"fix-[0-9a-f]{10}")


@dataclass(frozen=True, slots=True)
class Decision(Record):
    """What the controller made of the feedback on a text, a fix or a pattern.

    Attributes:
        id: The subject of its fact `memory_state`.
        action: "retain", "consolidate", "promote", "sleep", "wake" or "invalidate".
        state: "promoted", "retained", "consolidated", "dormant" or "invalid".
        value: The chance that it helps next time. Later feedback counts for more.
        helped: How often it has helped.
        uses: How often it has had feedback.
    """

    _shown = ("id", "action", "state", "value", "helped", "uses")

    id: str
    action: str
    state: State
    value: float
    helped: int
    uses: int


class _Thing(NamedTuple):
    id: str
    entry: Entry | None  # None for a fix that was found in the runs


def feedback(tx: Transaction, given: object, helped: object) -> list[Decision]:
    if not isinstance(helped, bool | np.bool_):
        raise InputError(f"helped must be True or False, not {quoted(helped)}")
    things = list({thing.id: thing for thing in (_thing(tx, each) for each in _listed(given))}.values())
    for thing in things:
        said = "worked" if helped else "failed"
        tx.append(
            "lesson", bodies.Lesson(kind="feedback", about=thing.id, name=thing.id, worked=bool(helped), text=said)
        )
    repeated = set(_repeated(things))
    return [_decide(tx, thing.id, thing.id in repeated) for thing in things]


def weights(snap: Snapshot, moment: Moment) -> dict[str, float]:
    """By id, for the things that have had feedback."""
    if not entities.relation_has_claims(snap, LIFECYCLE):
        return {}
    found = facts.select(
        snap, Moment(snap.now() if moment.valid is None else moment.valid, moment.known), None, LIFECYCLE
    )
    return {str(fact.subject): controller.WEIGHTS.get(str(fact.object), 1) for fact in found}


def _listed(given: object) -> Iterable[object]:
    if isinstance(given, Recall | Brief):
        return given.evidence if isinstance(given, Recall) else given.notes
    return given if isinstance(given, list | tuple) else [given]


def _thing(snap: Snapshot, given: object) -> _Thing:
    id = limits.checked(getattr(given, "key", None) or getattr(given, "id", given), "what the feedback is on")
    try:
        entry = snap.find(id)
    except NotFoundError:
        if _FOUND_FIX.fullmatch(id):
            return _Thing(id, None)
        raise NotFoundError(f"no text, fix or pattern has the id {quoted(id)}") from None
    is_lesson = entry.op == "lesson" and entry.body["kind"] in ("fix", "pattern")
    if not is_lesson and entry.op not in ("observation", "action"):
        raise InputError(f"feedback is on a text, a fix or a pattern, and {quoted(id)} is none of those")
    if claims.hidden_part(snap, entry.seq) == "whole":
        raise InputError(f"{quoted(id)} was forgotten or erased")
    return _Thing(entry.public_id if is_lesson else entry.id, entry)


def _repeated(things: Sequence[_Thing]) -> Iterator[str]:
    """The texts that a later one among them repeats, word for word and by the same speaker."""
    texts = [thing.entry for thing in things if thing.entry and thing.entry.op == "observation"]
    seen = set[tuple[object, ...]]()
    for entry in sorted(texts, key=lambda entry: (entry.body["observed_at"], entry.seq), reverse=True):
        words = words_of(text := search.text_of(entry))
        if (key := (entry.body.get("speaker"), names.fold(text).strip(" .!"))) in seen and words:
            yield entry.id
        seen.add(key)


def _decide(tx: Transaction, id: str, is_repeated: bool) -> Decision:
    """A claim is made only where the state changes. Its properties say why."""
    tx.flush()
    said = sorted(lessons.standing(tx, Moment(), "feedback", about=id), key=lambda lesson: lesson.seq)
    outcomes = [lesson.body.get("worked", False) for lesson in said]
    worth = controller.value(outcomes)
    state: State = "consolidated" if is_repeated else controller.state(outcomes, worth)
    held = facts.select(tx, Moment(tx.now()), entities.canonical(tx, names.name_id(id)), LIFECYCLE)
    before = str(held[0].object) if held else None
    done = Decision(
        id,
        "retain" if before == state else controller.action(before, state),
        state,
        round(worth, 3),
        sum(outcomes),
        len(outcomes),
    )
    if before != state:
        why = {name: getattr(done, name) for name in ("action", "value", "helped", "uses")}
        subject = Logged({"name": id, "type": "skill" if id.startswith("pattern-") else "memory"})
        claim = Statement("add", subject, LIFECYCLE, Value(state), source="feedback", cardinality="one")
        if held and not tx.is_one(LIFECYCLE):  # the namespace has its own use for the relation
            door.claim(tx, claim._replace(op="end", object=None))
        door.claim(tx, claim._replace(properties=why))
    return done

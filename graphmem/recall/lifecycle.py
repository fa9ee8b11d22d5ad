"""Feedback on what was offered, and the states that it leads to. Each is a fact about the thing's id."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from graphmem.facts import door
from graphmem.ledger import bodies, claims, entities, facts, lessons, search
from graphmem.ledger.lessons import LIFECYCLE
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.transaction import Transaction
from graphmem.recall import controller
from graphmem.recall.controller import State
from graphmem.recall.question import terms
from graphmem.recall.results import Brief, Recall
from graphmem.text.english.vocabulary import built_in
from graphmem.values import limits, names
from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.lexical import stems_of, words_of
from graphmem.values.names import Value
from graphmem.values.rows import Record
from graphmem.values.statement import Logged, Statement

_MIN_LIKENESS = 0.8  # of two questions: the cosine of their sets of stems. benchmarks/feedback.py chose it
_MAX_QUESTION = 1_000  # characters that are kept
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
    question: str | None = None  # that it was recalled for


class Weights:
    """What the states multiply scores by, for one question.

    A text that was no use for one question may be the answer to the next. So a state counts only where the feedback
    on like questions, and that on no question in particular, points the same way.
    """

    def __init__(self, snap: Snapshot, moment: Moment, question: str = "") -> None:
        self._snap, self._moment, self._question = snap, moment, question
        self.has_any = entities.relation_has_claims(snap, LIFECYCLE)
        self._found: dict[str, float] = {}

    def __getitem__(self, id: str) -> float:
        if id not in self._found:
            self._found[id] = self._weight(id) if self.has_any else 1
        return self._found[id]

    def _weight(self, id: str) -> float:
        state = state_of(self._snap, self._moment, id, LIFECYCLE)
        weight = controller.WEIGHTS.get(str(state.object), 1) if state else 1
        if not state or weight == 1 or state.object == "consolidated":
            return weight
        said = _feedback_on(self._snap, self._moment, id)
        outcomes = [each["worked"] for each in said if "question" not in each or self._is_like(each["question"])]
        return weight if controller.leans_towards(outcomes, weight) else 1

    def _is_like(self, question: str) -> bool:
        ours, theirs = self._stems, _stems_of(question)
        return bool(ours) and len(ours & theirs) >= _MIN_LIKENESS * math.sqrt(len(ours) * max(len(theirs), 1))

    @cached_property
    def _stems(self) -> set[str]:
        return _stems_of(self._question)


def feedback(
    tx: Transaction, given: object, helped: object, question: str | None, hide: Callable[[str], str]
) -> list[Decision]:
    """`hide` masks the secrets in a question."""
    if not isinstance(helped, bool | np.bool_):
        raise InputError(f"helped must be True or False, not {quoted(helped)}")
    question, hide = None if question is None else limits.prose(question, "question"), cache(hide)
    things = {(thing := _thing(tx, each)).id: thing for each in _listed(tx, given)}.values()
    for thing in things:
        body = outcome(thing.id, bool(helped))
        if thing.entry and thing.entry.op != "lesson" and (asked := question or thing.question):
            body["question"] = hide(asked)[:_MAX_QUESTION]
        tx.append("lesson", body)
    repeated = set(_repeated(things))
    return [_decide(tx, thing.id, thing.id in repeated) for thing in things]


def outcome(id: str, worked: bool) -> bodies.Lesson:
    return bodies.Lesson(kind="feedback", about=id, name=id, worked=worked, text="worked" if worked else "failed")


def state_of(snap: Snapshot, moment: Moment, id: str, relation: str) -> facts.Named | None:
    when = Moment(snap.now() if moment.valid is None else moment.valid, moment.known)
    held = facts.select(snap, when, entities.canonical(snap, names.name_id(id), moment.known), relation)
    return held[0] if held else None


def set_state(
    tx: Transaction, id: str, relation: str, state: str, source: str, why: dict[str, Any] | None = None
) -> None:
    subject = Logged({"name": id, "type": "skill" if id.startswith("pattern-") else "memory"})
    claim = Statement("add", subject, relation, Value(state), source=source, cardinality="one")
    if state_of(tx, Moment(), id, relation) and not tx.is_one(relation):  # the namespace has its own use for it
        door.claim(tx, claim._replace(op="end", object=None))
    door.claim(tx, claim._replace(properties=why))


def _feedback_on(snap: Snapshot, moment: Moment, id: str) -> list[bodies.Lesson]:
    """Oldest first."""
    return [each.body for each in sorted(lessons.standing(snap, moment, about=id), key=lambda each: each.seq)]


def _stems_of(question: str) -> set[str]:
    return stems_of(terms(question[:_MAX_QUESTION], built_in().words["stop"]))


def _listed(snap: Snapshot, given: object) -> Iterable[object]:
    """Of a whole result, the texts of this namespace that have not been forgotten since."""
    if not isinstance(given, Recall | Brief):
        return given if isinstance(given, list | tuple) else [given]
    own = given.notes if isinstance(given, Brief) else [item for item in given.evidence if item._question is not None]
    return [item for item in own if not _is_gone(snap, item.id)]


def _is_gone(snap: Snapshot, id: str) -> bool:
    try:
        return claims.hidden_part(snap, snap.find(id).seq) == "whole"
    except NotFoundError:  # erasure takes an id that the caller gave
        return True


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
    return _Thing(entry.public_id if is_lesson else entry.id, entry, getattr(given, "_question", None))


def _repeated(things: Iterable[_Thing]) -> Iterator[str]:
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
    outcomes = [each["worked"] for each in _feedback_on(tx, Moment(), id)]
    worth, held = controller.value(outcomes), state_of(tx, Moment(), id, LIFECYCLE)
    before = str(held.object) if held else None
    state: State = "consolidated" if is_repeated else controller.state(outcomes, worth)
    done = Decision(id, controller.action(before, state), state, round(worth, 3), sum(outcomes), len(outcomes))
    if before != state:
        why = {name: getattr(done, name) for name in ("action", "value", "helped", "uses")}
        set_state(tx, id, LIFECYCLE, state, "feedback", why)
    return done

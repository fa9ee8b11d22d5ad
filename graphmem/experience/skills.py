"""A skill's state is a fact about its id. This keeps those facts in step with the patterns and the feedback."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple, cast

from graphmem.experience import calibration
from graphmem.experience.episodes import Episode
from graphmem.experience.tally import Outcome, State, Tally, judge
from graphmem.facts import door
from graphmem.ledger import bodies, claims, entities, facts, lessons
from graphmem.ledger.lessons import STATE
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.transaction import Transaction
from graphmem.values import names
from graphmem.values.lexical import stems_of
from graphmem.values.names import Value
from graphmem.values.statement import Logged, Statement


class SkillState(NamedTuple):
    pattern: Entry[bodies.Lesson]
    state: State
    since: int
    tally: Tally
    value: float


def states(snap: Snapshot, moment: Moment, id: str | None = None) -> Iterator[SkillState]:
    """The patterns that have been skills, each with its state at that moment."""

    @cache
    def every() -> list[Tally]:
        listed = (each.body.get("outcomes", ()) for each in lessons.standing(snap, moment, "pattern"))
        return [Tally.of(bool(use[2]) for use in uses) for uses in listed]

    for pattern in lessons.standing(snap, moment, "pattern", id=id):
        for fact in _state(snap, pattern.public_id, moment):
            outcomes, admitted = _outcomes(snap, pattern, moment), _first_claim_seq(snap, pattern.public_id) or 0
            mined, since = (
                Tally.of(each.worked for each in outcomes if (each.place > admitted) == is_later)
                for is_later in (False, True)
            )
            value = calibration.expected(mined, since, every())
            yield SkillState(
                pattern, cast(State, fact.object), fact.version.valid_from, judge(outcomes, admitted)[1], value
            )


def trigger_stems(pattern: Entry[bodies.Lesson], episodes: Mapping[int, Episode]) -> set[str]:
    """The stems of the words that call for it."""
    runs = [episodes[run] for run in pattern.body.get("runs", ())[-50:] if run in episodes]
    return stems_of(pattern.body.get("conditions") or [word for run in runs for word in run.words])


def settle(tx: Transaction, only: str | None = None) -> None:
    """Claim each state that is no longer the one that holds."""
    tx.flush()
    patterns = {entry.public_id: entry for entry in lessons.standing(tx, Moment(), "pattern", id=only)}
    for id in [only] if only else lessons.ids(tx, "pattern"):
        pattern, admitted, state = patterns.get(id), _first_claim_seq(tx, id), "invalid"
        if pattern is not None:
            outcomes = _outcomes(tx, pattern, Moment())
            # A pattern that has lately stopped working is inconsistent too, but that makes it dormant.
            if admitted is not None and set(pattern.body.get("problems", ())) <= {"inconsistent"}:
                state, _ = judge(outcomes, admitted)
            elif not pattern.body.get("problems") and Tally.of(each.worked for each in outcomes).qualifies:
                admitted = tx.head.seq
                state, _ = judge(outcomes, admitted)
        if admitted is not None and [fact.object for fact in _state(tx, id, Moment())] != [state]:
            skill = Logged({"name": id, "type": "skill"})
            said = Statement("add", skill, STATE, Value(state), source="experience", cardinality="one")
            if admitted < tx.head.seq and not tx.is_one(STATE):  # the namespace has its own use for the relation
                door.claim(tx, said._replace(op="end", object=None))
            door.claim(tx, said)
    tx.flush()


def _state(snap: Snapshot, id: str, moment: Moment) -> list[facts.Named]:
    when = Moment(snap.now() if moment.valid is None else moment.valid, moment.known)
    return facts.select(snap, when, entities.canonical(snap, names.name_id(id), moment.known), STATE)


def _first_claim_seq(snap: Snapshot, id: str) -> int | None:
    """The place of the first claim about its state."""
    return next((claim.seq for claim in claims.standing(snap, names.name_id(id), STATE, None)), None)


def _outcomes(snap: Snapshot, pattern: Entry[bodies.Lesson], moment: Moment) -> list[Outcome]:
    """Feedback that names a run takes the place of that run's own outcome."""
    listed = pattern.body.get("outcomes", ())
    found = {run: Outcome(place, bool(worked), bool(dated)) for run, place, worked, dated in listed}
    for said in lessons.standing(snap, moment, "feedback", about=pattern.public_id):
        found[said.body.get("trajectory") or said.seq] = Outcome(said.seq, said.body.get("worked", False), True)
    return list(found.values())

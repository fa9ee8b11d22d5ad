"""A skill's state is a fact about its id. This keeps those facts in step with the patterns and the feedback."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple, cast

from graphmem.experience import calibration
from graphmem.experience.episodes import Episode
from graphmem.experience.tally import Outcome, State, Tally, judge
from graphmem.ledger import bodies, claims, lessons
from graphmem.ledger.lessons import STATE
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.transaction import Transaction
from graphmem.recall import lifecycle
from graphmem.values import names
from graphmem.values.lexical import stems_of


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
        if fact := lifecycle.state_of(snap, moment, pattern.public_id, STATE):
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
        held = lifecycle.state_of(tx, Moment(), id, STATE)
        if admitted is not None and (held is None or held.object != state):
            lifecycle.set_state(tx, id, STATE, state, "experience")
    tx.flush()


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

"""A date and the clock. An undated claim starts when it is observed, so a later one dated that day would be first."""

from graphmem.ledger import bodies, claims
from graphmem.ledger.log import Entry, Snapshot
from graphmem.ledger.transaction import Transaction
from graphmem.values import properties, timeline
from graphmem.values.statement import Statement
from graphmem.values.timeline import ANY
from graphmem.values.times import DAY, Period

LEFT_BEHIND = (
    "the older value still stands: it is undated, so it starts when it was observed, which is later in that month or "
    "year; give the day, or no date"
)
ENDED_NOTHING = "this end ended nothing, as no such value held just before that time; it is stored all the same"


def period_of(said: Statement) -> Period | None:
    """The day, month or year in which it says that a value began for good, or ended."""
    given = said.end if said.op == "end" else None if said.end or said.is_snapshot_row else said.start
    return given if given and given.start < given.end else None


def move(tx: Transaction, said: Statement, body: bodies.Claim) -> None:
    """Put a day just after the undated claims of that day that it is meant to follow."""
    period = period_of(said)
    if period and period.end - period.start == DAY and (last := last_rival(tx, said.op, body, period)) is not None:
        body["at" if said.op == "end" else "valid_from"] = last + 1


def meets(period: Period, days: set[int]) -> bool:
    """Whether it is a day, month or year that has one of these days."""
    return period.start < period.end and not days.isdisjoint(range(period.start // DAY, (period.end - 1) // DAY + 1))


def may_be_left_behind(snap: Snapshot, period: Period | None) -> bool:
    return period is not None and period.end - period.start > DAY and claims.has_undated(snap, period)


def is_left_behind(tx: Transaction, said: Statement, body: bodies.Claim) -> bool:
    """Whether it is dated by a month or a year, in which an earlier undated claim starts after it, and so prevails."""
    period = period_of(said)
    if period is None or "status" in body or not may_be_left_behind(tx, period):
        return False
    return last_rival(tx, said.op, body, period) is not None


def last_rival(tx: Transaction, op: str, body: bodies.Claim, period: Period) -> int | None:
    """The start of the last earlier claim of the period that clashes with this one, and is undated or was moved."""
    if not claims.has_undated(tx, period) or tx.is_events(body["relation"]):
        return None
    tx.fold.spill()
    subject, object = claims.ends_of(tx, body)
    own, clocked, last = claims.timeline_claim(Entry(0, 0, op, body), object), None, None
    for other in claims.starting_in(tx, subject, body["relation"], object, period):
        if other.observed <= own.observed and (
            other.start == other.observed or clocked in (other.start - 1, other.start)
        ):
            clocked = other.start
            # At the period's very start the later claim wins anyway, but an end of all values spares what begins then.
            if _clash(own, other) and (own.object == ANY or other.start > period.start):
                last = other.start
    return last


def _clash(own: timeline.Claim, other: timeline.Claim) -> bool:
    """Of two claims that can meet: in a `many` relation, they are of one object."""
    if own.is_end or other.is_end:
        return own.is_end != other.is_end and (own.object == other.object or ANY in (own.object, other.object))
    if own.object != other.object:
        return not (own.also or other.also)
    is_described = own.properties and other.properties
    return bool(is_described and not properties.same(own.properties, other.properties))

"""A date and the clock. An undated claim starts when it is observed, so a later one dated that day would be first."""

from collections.abc import Sequence
from operator import gt

from graphmem.ledger import bodies, claims
from graphmem.ledger.log import Entry, Snapshot
from graphmem.ledger.transaction import Transaction
from graphmem.values import properties, timeline
from graphmem.values.statement import Statement, Statements
from graphmem.values.timeline import ANY
from graphmem.values.times import DAY, UNKNOWN, Period

LEFT_BEHIND = (
    "the older value still stands: it is undated, so it starts when it was observed, which is later in that month or "
    "year; give the day, or no date"
)
UNSORTED = (
    "a row that is dated by a day may have lost to an undated one that was observed earlier that day, but comes later "
    "in the table; retract this load, and sort the table by observed_at"
)
ENDED_NOTHING = "this end ended nothing, as no such value held just before that time; it is stored all the same"


class Arrivals:
    """The rule looks only at what is written already, so it needs claims in the order of their observation."""

    def __init__(self, snap: Snapshot) -> None:
        self._periods, self._undated_days = set[Period](), set(claims.undated_days(snap))
        self._last_observed, self._has_stepped_back = UNKNOWN, False

    def note(self, periods: Sequence[Period | None], starts: Sequence[int | None], observed: Sequence[int]) -> None:
        """Of the claims that are written next: the `period_of` each, its start, and when it was observed."""
        self._periods.update(filter(None, periods))
        rows = zip(periods, starts, observed, strict=True)
        self._undated_days.update(time // DAY for period, start, time in rows if start == time and not period)
        self._has_stepped_back |= any(map(gt, (self._last_observed, *observed), observed))
        self._last_observed = observed[-1]

    @property
    def may_have_missed_a_rival(self) -> bool:
        return self._has_stepped_back and any(meets(period, self._undated_days) for period in self._periods)


def period_of(said: Statement) -> Period | None:
    """The day, month or year in which it says that a value began for good, or ended."""
    if said.op == "end":
        return _unless_instant(said.end)
    return None if said.end or said.is_snapshot_row else _unless_instant(said.start)


def periods_of(said: Statements) -> list[Period | None]:
    """`period_of` for each."""
    return [None if end else _unless_instant(start) for start, end in zip(said.start, said.end, strict=True)]


def _unless_instant(given: Period | None) -> Period | None:
    return given if given and given.start < given.end else None


def move(tx: Transaction, said: Statement, body: bodies.Claim) -> None:
    """Put a day just after the undated claims of that day that it is meant to follow."""
    period = period_of(said)
    if period and period.end - period.start == DAY and (last := last_rival(tx, said.op, body, period)) is not None:
        body["at" if said.op == "end" else "valid_from"] = last + 1


def meets(period: Period, days: set[int]) -> bool:
    """Whether a day, month or year has one of these days."""
    return not days.isdisjoint(range(period.start // DAY, (period.end - 1) // DAY + 1))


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

"""When a turn or a session was, among its fields, and the offset from UTC in which that is written."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, timedelta, timezone
from functools import cached_property
from typing import Any, NamedTuple

from graphmem.ingest.messages.fields import Fields
from graphmem.values import times
from graphmem.values.times import AmbiguousDateError, DateOrder

# In order of preference. Whatever is under one of these is a time, and is refused if it cannot be read.
NAMES = "observedat timestamp timestampms datetime createdat createtime sentat date time ts".split()
# Under these, only what looks like a date is one: `start` may count the seconds of a recording.
_WHEN = "at|on|date|time|datetime|timestamp|ts"
_OTHER_NAMES = [
    re.compile(
        rf"(?:msg|message|session|chat|conversation|event|unix|utc|local|iso|date)?(?:(?:{verbs})(?:{_WHEN})?{alone})"
        r"(?:unix|unixtime|epoch|utc|iso|ms|usec)?"
    )
    for verbs, alone in (
        (
            "creat(?:e|ed|ion)|sen[dt]|post(?:ed)?|received|start(?:ed)?|recorded|inserted|published|logged",
            "|date|time|datetime|timestamp|ts|when|day|epoch",
        ),
        ("(?:last)?(?:updated?|modified)|end(?:ed)?", ""),
    )
]
_DATE = re.compile(r"\d{4}|\d[-/.] ?\d\d?[-/.] ?\d\d")
_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?\s?(?:[ap]\.?m\.?)?\s?(?:Z|[-+]\d\d:?\d\d)?", re.IGNORECASE)
_MIN_EPOCH = 1e8


class Said(NamedTuple):
    at: int
    offset: int  # in seconds east of UTC


class Dates:
    """Reads the times of one source. A date such as 01/02/2024 is settled by all the others."""

    def __init__(self, order: DateOrder | None, written: Callable[[], Iterable[Any]]) -> None:
        self._order, self._written = order, written

    def read(self, when: Any) -> Said | None:
        try:
            found = times.period(when, "the time", self._order)
        except AmbiguousDateError as error:
            if self._proven_order is None:
                advice = "pass date_order='dmy' or 'mdy' (--date-order)"
                raise AmbiguousDateError(f"{error}, and the other dates do not settle it; {advice}") from None
            found = times.period(when, "the time", self._proven_order)
        return found and Said(found.start, times.utc_offset(when))

    @cached_property
    def _proven_order(self) -> DateOrder | None:
        orders = {order for when in self._written() if isinstance(when, str) and (order := times.date_order(when))}
        return orders.pop() if len(orders) == 1 else None


def time_of(record: Any, session: Any = None) -> Any:
    """A turn's time as it is written. A time of day is joined to its date, or to its session's."""
    fields = Fields.of(record)
    given = [value for name in NAMES if (value := _unwrapped(fields.get(name))) not in (None, "")]
    clock = next((value for value in given if _is_clock(value)), None)
    day = next((value for value in given if not _is_clock(value)), None) or _other_time(fields)
    if clock is None:
        return day
    if day is None and session is None:
        return clock
    day = day or session
    return f"{day} {clock.strip()}" if isinstance(day, str) and ":" not in day and not day.isdigit() else day


def date_of(record: Any, session: Any = None) -> Any:
    """As `time_of`, where a number of seconds or a time of day is no fault, since it may be a duration."""
    found = time_of(record, session)
    is_date = _is_like_a_date(found) or (isinstance(found, str) and not re.match(r"\s*-?\d|PT\d", found))
    return found if is_date else _other_time(Fields.of(record))


def in_zone(epoch: str, offset: float | None) -> Any:
    """Seconds since 1970, as a time at that offset. What is no such number stays as it is, to be refused later."""
    if not re.fullmatch(r"\d{9,10}(?:\.\d{1,9})?", epoch):
        return epoch
    zone = timezone(timedelta(seconds=offset)) if offset and abs(offset) < 86_400 else UTC
    return times.to_datetime(round(float(epoch) * 1e6)).astimezone(zone)


def _other_time(fields: Fields) -> Any:
    values = (_unwrapped(value) for names in _OTHER_NAMES for name, value in fields.items() if names.fullmatch(name))
    return next(filter(_is_like_a_date, values), None)


def _unwrapped(value: Any) -> Any:
    """MongoDB and Firestore write a time as an object."""
    if isinstance(value, dict):
        inner = Fields.of(value).first("date", "numberlong", "seconds", "datetime", "iso", "created")
        return value if inner is None and value else _unwrapped(inner)
    return None if isinstance(value, bool) else value


def _is_clock(value: Any) -> bool:
    return isinstance(value, str) and _CLOCK.fullmatch(value.strip()) is not None


def _is_like_a_date(value: Any) -> bool:
    if isinstance(value, str) and not re.fullmatch(r"\d{1,20}(?:\.\d{1,20})?", value):
        return len(value) <= 100 and _DATE.search(value) is not None
    return isinstance(value, date) or (isinstance(value, str | int | float) and float(str(value)) >= _MIN_EPOCH)

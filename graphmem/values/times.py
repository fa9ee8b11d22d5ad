"""Times as people write them, and as the store keeps them: whole microseconds since 1970, UTC."""

import re
import time
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from numbers import Real
from typing import Literal, NamedTuple

from graphmem.values.errors import InputError, quoted

When = datetime | date | str | int | float
DateOrder = Literal["dmy", "mdy"]

UNKNOWN = -(2**62)  # a start that nobody knows; before every real time
OPEN = 2**62  # an end that has not come; after every real time

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
DAY = 86_400_000_000
FIRST = (datetime.min.replace(tzinfo=UTC) - _EPOCH) // _TICK
LAST = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _TICK

_NO_TIME = {"", "-", "--", "–", "—", "?", "n/a", "#n/a", "na", "nan", "nat", "none", "null", "unknown", "\\n"}
_STILL_GOING = {"present", "current", "ongoing", "open", "to date", "infinity"}
_CLOCK = r"(?:(?:T|,? +)(?P<clock>\d{1,2}:\d\d.*))?"
_YEAR_FIRST = re.compile(
    r"(?P<year>\d{3,4}|\d{1,3}[#X?]{1,3})"
    r"(?:[-/.年] ?(?P<month>\d\d?|[#X?]{2})(?:[-/.月] ?(?P<day>\d\d?|[#X?]{2}))?)?[.年月日]?" + _CLOCK,
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?(?P<year>\d{4}|\d\d)" + _CLOCK)
_MONTH_YEAR = re.compile(r"(?P<month>\d\d?)[-/.](?P<year>\d{4})")
_WEEKDAY = re.compile(r"(?<=\d) ?\((?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\)", re.IGNORECASE)  # 2023/04/10 (Mon)
_OFFSET = re.compile(
    r"(?:\d:\d\d|T\d{4})[\d:.,]{0,14}(?: ?[AP]M)? ?(?:UTC|GMT)?"
    r"(?P<sign>[-+])(?P<hours>[01]?\d|2[0-3])(?::?(?P<minutes>[0-5]\d))?(?!\d)",
    re.IGNORECASE,
)
# Two dates or two clock times, of which a parser would read the second as a clock or a zone.
_RANGE = re.compile(
    r"\A\d{4}-\d\d-\d\d[^T]\d{4}-\d\d\Z"
    r"|(?:\d:\d\d|\d ?[AP]M)(?: ?- ?\d\d?(?::\d\d)? ?[AP]M| \d\d?:\d\d)",
    re.IGNORECASE,
)
_WESTMOST_ZONE = -12 * 3600  # seconds. So 09:00-17:00 is a range too
_MONTH_NAME = re.compile(r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)


class Period(NamedTuple):
    """What a written time covers: a day, month or year, or one instant (`end == start`)."""

    start: int
    end: int


class AmbiguousDateError(InputError):
    """A date such as 01/02/2024, where nothing says which number is the month."""


def now() -> int:
    return time.time_ns() // 1000


def to_datetime(moment: int) -> datetime:
    return _EPOCH + timedelta(0, 0, moment)


def optional_datetime(moment: int | None) -> datetime | None:
    """An unknown start and an open end both read as None."""
    return _EPOCH + timedelta(0, 0, moment) if moment is not None and UNKNOWN < moment < OPEN else None


def show(moment: datetime | None) -> str:
    """The shortest text that reads back as the same moment."""
    if moment is None:
        return ""
    text = moment.replace(tzinfo=None).isoformat(" ")
    return text.removesuffix(" 00:00:00")


def instant(when: When | None, what: str) -> int | None:
    """The first instant of `when`. `what` names the argument in an error."""
    found = period(when, what)
    return None if found is None else found.start


def utc_offset(when: When | None) -> int:
    """The seconds by which the zone of a readable time is ahead of UTC. 0 if it names none."""
    if isinstance(when, str) and (zone := _OFFSET.search(when)):
        return int(f"{zone['sign']}1") * (int(zone["hours"]) * 3600 + int(zone["minutes"] or 0) * 60)
    offset = when.utcoffset() if isinstance(when, datetime) and when == when else None  # NaT differs from itself
    return int(offset.total_seconds()) if offset else 0


def required(when: When | None, what: str) -> Period | None:
    """For a time that defaults to now. An empty cell, such as NaT, must not pass for that default."""
    found = period(when, what)
    if found is None and when is not None and str(when).strip().lower() not in ("present", "current"):
        raise InputError(f"{what} is {quoted(when)}, which is no time; give one, or None for the default")
    return found


def moment(when: When | None, what: str) -> int | None:
    """The first instant of a `required` time."""
    return None if (found := required(when, what)) is None else found.start


def period(when: When | None, what: str, order: DateOrder | None = None) -> Period | None:
    """Read a time. None stands for no time at all: an empty cell, `####-##-##`, `present`."""
    if when is None:
        return None
    try:
        found = _from_text(when, order) if isinstance(when, str) else _from_object(when)
        if found is not None and not FIRST <= found.start <= LAST:
            raise OverflowError
    except AmbiguousDateError:
        raise AmbiguousDateError(f"{what} {quoted(when)} could be day-first or month-first") from None
    except OverflowError:
        raise InputError(f"{what} {quoted(when)} is outside the years 1 to 9999") from None
    except ValueError as error:
        raise InputError(f"{what} {quoted(when)} is not a time: {error}") from None
    return found


def window(since: When | None, until: When | None, default: tuple[int, int]) -> tuple[int, int]:
    first, last = moment(since, "since"), moment(until, "until")
    start, end = default[0] if first is None else first, default[1] if last is None else last
    if end <= start:
        default_end = "" if last is not None else f"; by default it is {show(to_datetime(end))}"
        raise InputError(f"until must be after since{default_end}")
    return start, end


def validity(start: Period | None, end: Period | None, observed: int) -> tuple[int, int]:
    """The interval `[valid_from, valid_to)` of a claim, with its defaults filled in."""
    if end is None:
        return (observed if start is None else start.start), OPEN
    if start is None:
        return (observed if end.start > observed else UNKNOWN), end.start
    if start.start < end.start:
        return start.start, end.start
    if start.start < end.end:
        return start.start, end.end
    advice = "; for an event, give `at`" if start == end else ""
    raise InputError(
        f"valid_to {show(to_datetime(end.start))} is not after valid_from {show(to_datetime(start.start))}{advice}"
    )


def date_order(text: str) -> DateOrder | None:
    """The order of day and month that this text proves, if it proves one."""
    match = _YEAR_LAST.fullmatch(text.strip())
    if match is None or (int(match["a"]) > 12) == (int(match["b"]) > 12):
        return None
    return "dmy" if int(match["a"]) > 12 else "mdy"


def micros(moment: datetime) -> int:
    return ((moment.replace(tzinfo=UTC) if moment.utcoffset() is None else moment) - _EPOCH) // _TICK


def _instant(moment: int) -> Period:
    return Period(moment, moment)


def _from_object(when: object) -> Period | None:
    if type(when).__name__ == "NAType" or when != when:  # NaN, NaT and NA, a data frame's empty cells
        return None
    if isinstance(when, datetime):
        if type(when) is not datetime:  # a pandas Timestamp's arithmetic overflows after 2262
            when = datetime.combine(when.date(), when.timetz())
        return _instant(micros(when))
    if isinstance(when, date):
        return _calendar(when.year, when.month, when.day)
    if isinstance(when, Real) and not isinstance(when, bool):
        return _from_number(float(when))
    raise ValueError("give a datetime, a date or text such as 2024-03-01")


def _from_number(number: float) -> Period:
    """A year, a date such as 20240301, or epoch time in the unit that its size implies."""
    if number.is_integer() and 100 <= number <= 9999:
        return _calendar(int(number))
    if number.is_integer() and 10_000_101 <= number <= 99_991_231:
        return _calendar(int(number) // 10_000, int(number) // 100 % 100, int(number) % 100)
    if number.is_integer() and re.fullmatch(r"(19|20)\d\d(0\d|1[0-2])[0-3]\d[0-2]\d([0-5]\d){1,2}", f"{number:.0f}"):
        return _instant(micros(datetime.strptime(f"{number:.0f}".ljust(14, "0"), "%Y%m%d%H%M%S")))
    if abs(number) < 1e8:
        raise ValueError("it is neither a year nor clearly epoch time")
    scale = 1e6 if abs(number) < 1e11 else 1e3 if abs(number) < 1e14 else 1 if abs(number) < 1e17 else 1e-3
    return _instant(round(number * scale))


def _calendar(year: int, month: int | None = None, day: int | None = None, years: int = 1) -> Period:
    if not 1 <= year <= 9999:
        raise OverflowError
    start = micros(datetime(year, 1 if month is None else month, 1 if day is None else day))
    if day is not None:
        return Period(start, min(start + DAY, LAST))
    year, month = (year + years, 1) if month is None else (year + month // 12, month % 12 + 1)
    return Period(start, LAST if year > 9999 else micros(datetime(year, month, 1)))


@lru_cache(maxsize=65_536)
def _from_text(text: str, order: DateOrder | None) -> Period | None:
    if len(text) > 100:
        raise ValueError("it is too long")
    if _RANGE.search(text) or utc_offset(text) < _WESTMOST_ZONE:
        raise ValueError("it looks like a range; give its start and its end apart")
    if len(text) > 16 and text[4] == text[7] == "-":
        try:
            return _from_object(datetime.fromisoformat(text))
        except ValueError:
            pass
    text = " ".join(_WEEKDAY.sub(" ", text).split())
    if text.lower() in _NO_TIME or text.lower() in _STILL_GOING or re.fullmatch(r"[#X?]{4}[-#X?]*", text):
        return None
    if match := _YEAR_FIRST.fullmatch(text):
        digits = match["year"].rstrip("#Xx?")
        years = 10 ** (len(match["year"]) - len(digits))
        month, day = (int(part) if part and part.isdigit() else None for part in match.group("month", "day"))
        if years > 1 or month is None:
            return _calendar(int(digits) * years, years=years)
        return _at_clock(_calendar(int(digits), month, day), match["clock"])
    if match := _YEAR_LAST.fullmatch(text):
        a, b, year = int(match["a"]), int(match["b"]), int(match["year"])
        order = order or date_order(text)
        if order is None and a != b and max(a, b) <= 12:
            raise AmbiguousDateError
        if len(match["year"]) == 2:
            raise ValueError("its year has only two digits")
        return _at_clock(_calendar(year, *((b, a) if order == "dmy" else (a, b))), match["clock"])
    if match := _MONTH_YEAR.fullmatch(text):
        return _calendar(int(match["year"]), int(match["month"]))
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return _from_number(float(text))
    if re.match(r"-\d+-|.*\bBCE?$", text):
        raise OverflowError
    if re.fullmatch(r"\d{8}T\d{4,6}\S*", text):
        return _from_object(datetime.fromisoformat(text))
    if _MONTH_NAME.search(text):
        return _from_words(text)
    raise ValueError("write it like 2024-03-01, 2024-03 or 2024-03-01T09:30Z")


def _at_clock(day: Period, clock: str | None) -> Period:
    if clock is None:
        return day
    midnight = to_datetime(day.start).replace(tzinfo=None)
    if (found := _parse(clock, midnight)).date() != midnight.date():
        raise ValueError("another date follows its clock time")
    return _instant(micros(found))


def _from_words(text: str) -> Period:
    """Parse twice with different defaults: the parts that differ are the ones that the text leaves out."""
    one, other = _parse(text, datetime(2000, 1, 1, 0)), _parse(text, datetime(2004, 3, 2, 1))
    if one.year != other.year or f"{one.year:04}" not in text:
        raise ValueError("it has no four-digit year")
    if one.hour == other.hour:
        return _instant(micros(one))
    return _calendar(one.year, one.month, one.day if one.day == other.day else None)


def _parse(text: str, default: datetime) -> datetime:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int:
        if offset is None and name is not None:  # CST or IST each name several zones
            raise ValueError(f"write the zone {name} as an offset, such as +01:00")
        return offset or 0

    # dateutil reads GMT+1 as POSIX does, one hour west; people mean east.
    return parser.parse(re.sub(r"(?:UTC|GMT)(?=[-+]\d)", "", text), default=default, tzinfos=zone)

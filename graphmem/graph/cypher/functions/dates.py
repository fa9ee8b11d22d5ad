"""Dates and times. The engines' own drop a zone's offset, miscount weeks, and give a year 360 days."""

from datetime import UTC, date, datetime, timedelta
from functools import lru_cache, partial
from typing import Any

from graphmem.graph.cypher.functions import intervals
from graphmem.graph.cypher.functions.intervals import MICROS, MONTHS, Day, after, unit_of
from graphmem.graph.cypher.functions.registry import define
from graphmem.graph.cypher.values import DATE, DOUBLE, INT, INTERVAL, TIMESTAMP, Interval
from graphmem.values import times
from graphmem.values.errors import InputError

_EPOCH = datetime(1970, 1, 1)


def of_micros(micros: int) -> datetime:
    """The nearest time that Python can hold."""
    return _EPOCH + timedelta(0, 0, min(max(micros, times.FIRST), times.LAST))


def to_micros(moment: date) -> int:
    return times.micros(timestamp(moment).replace(tzinfo=UTC))


def timestamp(value: Any) -> datetime:
    """Text and numbers are read as everywhere else: '2016' is the first instant of that year."""
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return _of_parts({word.lower(): part for word, part in value.items()}) if isinstance(value, dict) else _read(value)


def _of_parts(parts: dict[str, Any]) -> datetime:
    if parts.keys() in ({"epochseconds"}, {"epochmillis"}):
        return _EPOCH + timedelta(0, parts.get("epochseconds", 0), 0, parts.get("epochmillis", 0))
    known = ("year", "month", "day", "hour", "minute", "second", "microsecond")
    if "year" not in parts or not parts.keys() <= set(known):
        raise ValueError(f"a time is made of {', '.join(known)}, in UTC; for another zone, write text with its offset")
    return datetime(parts.pop("year"), parts.pop("month", 1), parts.pop("day", 1), **parts)


@lru_cache(maxsize=4096)
def _read(written: str | float) -> datetime:
    try:
        micros = times.instant(written, "the time")
    except InputError as error:
        raise ValueError(str(error)) from None
    if micros is None:
        raise ValueError("this time is empty")
    return of_micros(micros)


def part(word: str, moment: date) -> int:
    time, year = timestamp(moment), moment.year
    named = word.lower()
    if named in ("dayofweek", "isodow", "dow"):
        return time.isoweekday() % 7 if named == "dow" else time.isoweekday()
    if named in ("ordinalday", "dayofyear", "doy"):
        return time.timetuple().tm_yday
    if named in ("epoch", "epochseconds", "epochmillis"):
        return to_micros(time) // (1_000 if named == "epochmillis" else intervals.SECOND)
    if named in ("weekyear", "isoyear"):
        return time.isocalendar().year
    match unit := unit_of(word):
        case "millennium" | "century":
            return (year - 1) // (MONTHS[unit] // 12) + 1
        case "decade":
            return year // 10
        case "quarter":
            return (moment.month + 2) // 3
        case "week":
            return time.isocalendar().week
        case "millisecond" | "microsecond":  # with the seconds, as in the engine
            return (time.second * intervals.SECOND + time.microsecond) // MICROS[unit]
    return int(getattr(time, unit))


def accessor(word: str, value: date | Interval) -> int:
    """`t.year`, or `d.days`."""
    if isinstance(value, Interval):
        return intervals.total(word, value)
    if word.lower() in ("millisecond", "microsecond"):
        return timestamp(value).microsecond // MICROS[word.lower()]
    return part(word, value)


def truncated(word: str, moment: Day) -> Day:
    time, unit = timestamp(moment), unit_of(word)
    if unit in MONTHS:
        year, month = divmod((time.year * 12 + time.month - 1) // MONTHS[unit] * MONTHS[unit], 12)
        time = datetime(max(year, 1), month + 1, 1)
    else:
        time -= (time - datetime.min) % timedelta(0, 0, MICROS[unit])  # the first day of year 1 was a Monday
    return time if isinstance(moment, datetime) else time.date()  # type: ignore[return-value]


def between(start: date, end: date) -> Interval:
    return intervals.of_delta(timestamp(end) - timestamp(start), timestamp(start))


def _days(start: datetime | None, end: datetime | None, now: datetime, *window: datetime | None) -> float | None:
    starts = [each for each in (start, window[0]) if each is not None]
    until = min(end or now, window[1] or datetime.max)
    return max((until - max(starts)) / timedelta(1), 0.0) if starts else None


def _of_unit(unit: str, amount: int) -> Interval:
    return intervals.of_units({unit: amount})


define("timestamp,datetime,localdatetime", "STRING|TIME|STRUCT", TIMESTAMP, timestamp)
define(" moment", "STRING|TIME|NUMBER", TIMESTAMP, timestamp)
define("date,to_date", "STRING|TIME|STRUCT", DATE, lambda value: timestamp(value).date())
define("date_part,datepart", "STRING TIME|STRING", INT, lambda word, moment: part(word, timestamp(moment)))
define("date_part,datepart", "STRING INTERVAL", INT, intervals.part)
define("date_trunc,datetrunc", "STRING TIME", lambda _, moment: moment, truncated)
define("datetime.truncate", "STRING TIME", TIMESTAMP, lambda word, moment: truncated(word, timestamp(moment)))
define("date.truncate", "STRING TIME", DATE, lambda word, moment: truncated(word, timestamp(moment)).date())
for _unit in ("year", "quarter", "month", "week", "day", "hour", "minute", "second"):
    define(_unit, "TIME", INT, partial(part, _unit))
for _unit in ("year", "month", "day", "hour", "minute", "second", "millisecond", "microsecond"):
    define(f"to_{_unit}s", "INT64", INTERVAL, partial(_of_unit, _unit))

define("interval,duration,to_interval", "STRING", INTERVAL, intervals.parse)
define("interval,duration,to_interval", "INTERVAL", INTERVAL, lambda interval: interval)
define("duration", "STRUCT", INTERVAL, intervals.of_units)
define("duration.inseconds", "TIME TIME", INTERVAL, between)
define("duration.between", "TIME TIME", INTERVAL, lambda start, end: intervals.by_calendar(between(start, end)))
define("duration.indays", "TIME TIME", INTERVAL, lambda a, b: Interval(0, between(a, b).days, 0, timestamp(a)))
define("duration.inmonths", "TIME TIME", INTERVAL, lambda a, b: intervals.by_calendar(between(a, b), with_rest=False))
define(" days", "* * * * *", DOUBLE, _days, sees_null=True)

define("+", "TIME INTERVAL", lambda moment, _: moment, after)
define("+", "INTERVAL TIME", lambda _, moment: moment, lambda interval, moment: after(moment, interval))
define("-", "TIME INTERVAL", lambda moment, _: moment, lambda moment, by: after(moment, intervals.times(by, -1)))
define("+", "DATE INT64", DATE, lambda day, count: day + timedelta(count))
define("+", "INT64 DATE", DATE, lambda count, day: day + timedelta(count))
define("-", "DATE INT64", DATE, lambda day, count: day - timedelta(count))
define("-", "DATE DATE", INT, lambda end, start: (end - start).days)
define("-", "TIME TIME", INTERVAL, lambda end, start: between(start, end))
define("+", "INTERVAL INTERVAL", INTERVAL, intervals.plus)
define("-", "INTERVAL INTERVAL", INTERVAL, lambda one, other: intervals.plus(one, intervals.times(other, -1)))
define("*", "INTERVAL NUMBER", INTERVAL, intervals.times)
define("*", "NUMBER INTERVAL", INTERVAL, lambda factor, interval: intervals.times(interval, factor))
define("/", "INTERVAL NUMBER", INTERVAL, intervals.divided)

"""Lengths of time. A month is a calendar's wherever a date says which one is meant."""

import re
from calendar import monthrange
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any, TypeVar

from graphmem.graph.cypher.values import Interval
from graphmem.values.errors import quoted
from graphmem.values.times import DAY

Day = TypeVar("Day", bound=date)

SECOND, MINUTE, HOUR = 10**6, 60 * 10**6, 3600 * 10**6
MONTHS = {"millennium": 12_000, "century": 1_200, "decade": 120, "year": 12, "quarter": 3, "month": 1}
MICROS = {"week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
MICROS |= {"millisecond": 1_000, "microsecond": 1}

_MEAN_MONTH = 2_629_746 * SECOND
_SHORT_UNITS = {
    "millennium": "millennia millenium milleniums mil mils",
    "century": "centuries cent c",
    "decade": "dec decs",
    "year": "yr yrs y",
    "month": "mon mons",
    "week": "w weekofyear",
    "day": "d dayofmonth",
    "hour": "hr hrs h",
    "minute": "min mins m",
    "second": "sec secs s",
    "millisecond": "ms msec msecs msecond mseconds",
    "microsecond": "us usec usecs usecond useconds",
}
_UNITS = {word: unit for unit in MONTHS | MICROS for word in (unit, f"{unit}s", *_SHORT_UNITS.get(unit, "").split())}
_AMOUNT = r"(-?\d+(?:\.\d+)?)"
_WORDED = re.compile(rf"\s*(?:{_AMOUNT}\s*([a-z]+)|(-?)(\d+):(\d+)(?::{_AMOUNT})?)\s*")
_ISO = re.compile("p{}{}{}{}(?:t{}{}{})?".format(*(f"(?:{_AMOUNT}{letter})?" for letter in "ymwdhms")))


def unit_of(word: str) -> str:
    if word.lower() not in _UNITS:
        raise ValueError(f"{quoted(word)} is no unit of time; there are {', '.join(MONTHS | MICROS)}")
    return _UNITS[word.lower()]


def toward_zero(count: int, size: int) -> int:
    return abs(count) // abs(size) * (1 if (count < 0) == (size < 0) else -1)


def of_units(amounts: dict[str, Any]) -> Interval:
    months = days = micros = 0.0
    for word, amount in amounts.items():
        if (unit := unit_of(word)) in MONTHS:
            months += amount * MONTHS[unit]
        elif MICROS[unit] >= DAY:
            days += amount * (MICROS[unit] // DAY)
        else:
            micros += amount * MICROS[unit]
    return _carried(months, days, micros)


def _carried(months: float, days: float, micros: float) -> Interval:
    days += (months - int(months)) * 30
    return Interval(int(months), int(days), round(micros + (days - int(days)) * DAY))


def parse(text: str) -> Interval:
    """Such as '1 year 2 days', '01:30:00' or 'P1Y2D'."""
    lower, total, place = text.strip().lower(), Interval(), 0
    if (iso := _ISO.fullmatch(lower)) and any(iso.groups()):
        units = ("year", "month", "week", "day", "hour", "minute", "second")
        return of_units({unit: float(amount) for unit, amount in zip(units, iso.groups(), strict=True) if amount})
    while part := _WORDED.match(lower, place):
        if part[1]:
            total = plus(total, of_units({part[2]: float(part[1])}))
        else:
            clock = of_units({"h": int(part[4]), "m": int(part[5]), "s": float(part[6] or 0)})
            total = plus(total, times(clock, -1 if part[3] else 1))
        place = part.end()
    if not place or place < len(lower):
        raise ValueError(f"{quoted(text)} is no length of time; write one as '2 years 3 days' or 'P2Y3D'")
    return total


def of_delta(delta: timedelta, start: datetime | None = None) -> Interval:
    micros = delta // timedelta(microseconds=1)
    return Interval(0, days := toward_zero(micros, DAY), micros - days * DAY, start)


def of_micros(micros: float) -> Interval:
    return of_delta(timedelta(0, 0, round(micros)))


def _lasting(made: Interval, span: float, *sources: Interval) -> Interval:
    """What is made of months of a known length has a known length too."""
    if all(each.span is None for each in sources):
        return made
    return replace(made, span=round(span)) if made.months else of_micros(span)


def plus(one: Interval, other: Interval) -> Interval:
    made = Interval(one.months + other.months, one.days + other.days, one.micros + other.micros)
    return _lasting(made, one.length + other.length, one, other)


def times(interval: Interval, factor: float) -> Interval:
    made = _carried(interval.months * factor, interval.days * factor, interval.micros * factor)
    return _lasting(made, interval.length * factor, interval)


def divided(interval: Interval, parts: float) -> Interval:
    made = _carried(interval.months / parts, interval.days / parts, interval.micros / parts)
    return _lasting(made, interval.length / parts, interval)


def after(moment: Day, interval: Interval) -> Day:
    if interval.months:
        year, month = divmod(moment.year * 12 + moment.month - 1 + interval.months, 12)
        if not 1 <= year <= 9999:
            raise OverflowError
        moment = moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))
    micros = interval.micros if isinstance(moment, datetime) else toward_zero(interval.micros, DAY) * DAY
    return moment + timedelta(interval.days, 0, micros)


def _length_from(start: datetime | None, interval: Interval) -> int:
    if start is not None:
        with suppress(OverflowError):
            return of_delta(after(start, interval) - start).length
    return replace(interval, span=None).length


def lengths(one: Interval, other: Interval) -> tuple[int, int]:
    """To compare the two. Months that no date belongs to are as long as the other's."""
    if not any(each.months and each.span is None for each in (one, other)):
        return one.length, other.length
    start = one.start or other.start
    return _length_from(start, one), _length_from(start, other)


def whole_months(interval: Interval) -> int:
    if (start := interval.start) is None:
        return interval.months + toward_zero(interval.days * DAY + interval.micros, _MEAN_MONTH)
    start, end = sorted([start, after(start, interval)])
    months = (end.year - start.year) * 12 + end.month - start.month
    months -= after(start, Interval(months)) > end
    return months if start == interval.start else -months


def by_calendar(interval: Interval, with_rest: bool = True) -> Interval:
    """The time between two moments, as whole months and the rest."""
    start, months = interval.start, whole_months(interval)
    assert start is not None
    span = _length_from(start, Interval(months))
    rest = of_micros(interval.length - span if with_rest else 0)
    return Interval(months, rest.days, rest.micros, start, span + rest.length if months else None)


def part(word: str, interval: Interval) -> int:
    """As `date_part` has it: 14 months have 1 year and 2 months. The days between two moments are all of them."""
    months = whole_months(interval)
    match unit := unit_of(word):
        case "month" | "quarter":
            within = months - 12 * toward_zero(months, 12)
            return within if unit == "month" else toward_zero(within, 3) + 1
        case "week" | "day":
            return toward_zero(interval.days * DAY, MICROS[unit])
        case "hour":
            return toward_zero(interval.micros, HOUR)
    if unit in MONTHS:
        return toward_zero(months, MONTHS[unit])
    larger = HOUR if unit == "minute" else MINUTE
    return toward_zero(interval.micros - larger * toward_zero(interval.micros, larger), MICROS[unit])


def total(word: str, interval: Interval) -> int:
    """As `d.days` has it: how many of a unit it lasts."""
    if (unit := unit_of(word)) in MONTHS:
        return toward_zero(whole_months(interval), MONTHS[unit])
    return toward_zero(interval.length, MICROS[unit])


def text(interval: Interval) -> str:
    """As the engine writes one."""
    years = toward_zero(interval.months, 12)
    counts = {"year": years, "month": interval.months - 12 * years, "day": interval.days}
    words = [f"{count} {unit}{'' if count == 1 else 's'}" for unit, count in counts.items() if count]
    if interval.micros or not words:
        hours, rest = divmod(abs(interval.micros), HOUR)
        clock = f"{hours:02}:{rest // MINUTE:02}:{rest % MINUTE / SECOND:09.6f}".rstrip("0").rstrip(".")
        words.append(f"-{clock}" if interval.micros < 0 else clock)
    return " ".join(words)

"""Finds phrases of time in English, and resolves them against the moment when they were said."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from dateutil.relativedelta import relativedelta

from graphmem.values.times import DAY, Period, micros, to_datetime

_MONTHS = "january february march april may june july august september october november december".split()
_DAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # of the northern hemisphere
_FEASTS = {"christmas": "25 december", "new year": "1 january", "easter": "april", "thanksgiving": "november"}
_COUNTS = dict(zip("one two three four five six seven eight nine ten eleven twelve".split(), range(1, 13), strict=True))
_COUNTS |= {"a couple of": 2, "a couple": 2, "a few": 3, "several": 3, "an": 1, "a": 1, "fifteen": 15, "twenty": 20}

_MONTH = rf"(?:{'|'.join(_MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b"
_WEEKDAY, _SEASON = rf"(?:{'|'.join(_DAYS)})\b", rf"(?:{'|'.join(_SEASONS)})\b"
_YEAR, _DAY = r"(?:19|20)\d\d\b", r"[0-3]?\d(?:st|nd|rd|th)?\b"
_ROUGHLY = r"(?:(?:about|around|over|almost|nearly|roughly|like|just over) )?"
_LENGTH = rf"(\d{{1,3}}|{'|'.join(_COUNTS)}) (minute|hour|day|week|month|year|decade)s?\b"
_RELATIVE = (
    rf"(?:the day before )?yesterday(?: morning| afternoon| evening)?|today|tonight|the other day"
    r"|(?:the day after )?tomorrow(?: morning| afternoon| evening| night)?"
    rf"|(?:earlier |early |late |later )?(?:last|this past|this|next) "
    rf"(?:night|morning|afternoon|evening|weekend|week|month|quarter|year|{_SEASON}|{_WEEKDAY}|{_MONTH})"
    rf"|{_ROUGHLY}{_LENGTH} (?:ago|back)"
)
_POINT = (
    rf"(?:the (?:start|beginning|middle|end) of |early |late |mid[- ])?(?:{_RELATIVE}|\d{{4}}-\d\d(?:-\d\d)?"
    rf"|(?:{_WEEKDAY},? )?(?:(?:the )?{_DAY} (?:of )?{_MONTH}|{_MONTH}(?: {_DAY})?)(?:,? (?:of )?{_YEAR})?"
    rf"|{_YEAR}|{_WEEKDAY}|(?:the )?{_SEASON}(?: (?:of )?{_YEAR})?|the weekend|{'|'.join(_FEASTS)})"
)
_SINCE = (
    "ever since|since|as of|as from|with effect from|effective from|effective|starting (?:from|on|in)|starting|from"
)
_UNTIL = "until|till|til|through"
PHRASE = re.compile(
    rf"(?<![\w/.-])(?:(?:from|between) (?P<a>{_POINT}) (?:to|and|{_UNTIL}) (?P<b>{_POINT})"
    rf"|(?:(?P<since>{_SINCE})|(?P<until>{_UNTIL})|back in|in|on|at|over|during|around|before) (?P<point>{_POINT})"
    rf"|(?P<relative>{_RELATIVE})|for (?:the (?:past|last) )?{_ROUGHLY}(?P<length>{_LENGTH})|in (?P<ahead>{_LENGTH})"
    rf"|(?P<long>for (?:years|months|ages|a while|a long time))"
    rf"|(?P<past>(?:many )?(?:years|ages|long|a while|a long time) (?:ago|back)))(?![\w/%-]|['’]s|[.:]\d)",
    re.IGNORECASE,
)
_NAMED = re.compile(rf"\b(?:{_RELATIVE}|(?=\S*\d|\w+ (?:of )?\d|(?<=in )){_POINT})", re.IGNORECASE)
_MOVABLE = re.compile(
    rf"(?<![\w/.-])(?:(?:the )?(?P<end>end of (?:the |this |(?P<next>next ))?(?P<unit>day|week|month|quarter|year))"
    rf"|(?P<relative>{_RELATIVE}|in {_LENGTH})"
    rf"|(?P<weekday>{_WEEKDAY})(?!,? (?:the )?(?:{_MONTH}|{_DAY}(?![:.]\d| ?[ap]m))))"
    r"(?![\w/-]|['’]s)",
    re.IGNORECASE,
)

Lean = Literal[-1, 0, 1]  # whether "March" or "Friday" is the last, the nearest or the next


class Timing(NamedTuple):
    """`at` an event; `since` or `until` a time; `between` two; `for` a length, which gives a start; `past`, undated."""

    kind: Literal["at", "since", "until", "between", "for", "past"]
    start: Period | None = None
    end: Period | None = None


def timing(phrase: str, said: datetime, lean: Lean) -> Timing | None:
    """What a phrase of time means, by the calendar of the zone that `said` is in. None if it names no real date."""
    found = _on_the_wall(phrase, said.replace(tzinfo=UTC), lean)
    if found is None or not said.utcoffset():
        return found
    start, end = (period and _in_utc(period, said) for period in (found.start, found.end))
    return Timing(found.kind, start, end)


def _in_utc(period: Period, said: datetime) -> Period:
    """A day starts at midnight UTC, as everywhere in the store, unless it would then be on the wrong side of now."""
    now, wall = micros(said), micros(said.replace(tzinfo=UTC))
    is_of_days = period.end - period.start >= DAY
    if is_of_days and all((edge <= now) == (edge <= wall) for edge in period):
        return period
    return Period(period.start + now - wall, period.end + now - wall)


def with_dates(value: str, said: datetime, lean: Lean, weekdays: bool) -> str:
    """A value with "tomorrow" written as a date. So is "Friday" if `weekdays`: else it may mean every Friday."""
    wall = said.replace(tzinfo=UTC)

    def written(match: re.Match[str]) -> str:
        phrase = match[0].lower()
        if match["end"]:
            unit = match["unit"].lower()
            phrase = "today" if unit == "day" else f"{'next' if match['next'] else 'this'} {unit}"
        found = _on_the_wall(phrase, wall, lean) if weekdays or not match["weekday"] else None
        if not (found and found.start):
            return match[0]
        first, last = to_datetime(found.start.start), to_datetime(max(found.start.end - 1, found.start.start))
        if match["end"]:
            return f"{last:%Y-%m-%d}"
        if re.search(r"\b(?:minute|hour)", phrase):
            return f"{first:%Y-%m-%d %H:%M}"
        if first.date() == last.date() or phrase.endswith(("ago", "back")):
            part = re.search(r" (?:morning|afternoon|evening|night)$", phrase)
            return (
                f"{first:%Y-%m-%d}{part[0] if part else ''}" if not re.search(_WEEKDAY, phrase) else _named_day(first)
            )
        lengths = {range(28, 32): f"{first:%Y-%m}", range(365, 367): f"{first:%Y}"}
        spans = (text for days, text in lengths.items() if (last - first).days + 1 in days)
        return next(spans, f"{first:%Y-%m-%d} to {last:%Y-%m-%d}")

    return _MOVABLE.sub(written, value)


def is_relative(value: str) -> bool:
    """Whether it has such a phrase as "tomorrow" or "Friday"."""
    return _MOVABLE.search(value) is not None


def is_ahead(phrase: str) -> bool:
    """Whether it is such as "in two weeks"."""
    return re.fullmatch(f"in {_LENGTH}", phrase) is not None


def _named_day(day: datetime) -> str:
    return f"{_DAYS[day.weekday()].capitalize()} {day:%Y-%m-%d}"


def _on_the_wall(phrase: str, said: datetime, lean: Lean) -> Timing | None:
    match = PHRASE.fullmatch(phrase) or PHRASE.fullmatch(f"in {phrase}")
    try:
        if match is None:
            return None
        if match["a"]:
            year = re.search(_YEAR, match["b"])
            first = _point(match["a"], said.replace(int(year[0]), 12, 31) if year else said, -1 if year else lean)
            return Timing("between", first, _point(match["b"], _moment(first, said), 1))
        if match["until"]:
            return Timing("until", None, _point(match["point"], said, 1 if lean >= 0 else -1))
        if match["since"]:
            is_past = re.search(f"since|as of {_WEEKDAY}$", phrase.lower())
            return Timing("since", _point(match["point"], said, -1 if is_past else min(lean, 0)))
        if match["length"]:
            return Timing("for", _point(f"{match['length']} ago", said, -1))
        if match["ahead"]:
            return Timing("at", _period(said + _length(match["ahead"].lower())[0], relativedelta()))
        if point := match["point"] or match["relative"]:
            return Timing("at", _point(point, said, lean))
        return Timing("for" if match["long"] else "past")
    except (ValueError, OverflowError):
        return None


def named_period(question: str, now: datetime) -> Period | None:
    """The first date that a question names."""
    for match in _NAMED.finditer(question):
        if (found := timing(match[0], now, -1)) and found.start:
            return found.start
    return None


def _moment(period: Period, like: datetime) -> datetime:
    return like + timedelta(microseconds=period.start - micros(like))


def _period(start: datetime, length: relativedelta) -> Period:
    return Period(micros(start), micros(start + length))


def _length(text: str) -> tuple[relativedelta, relativedelta]:
    """A length of time, and its unit."""
    match = re.search(rf"\b{_LENGTH}", text)
    assert match is not None
    unit = relativedelta(years=10) if match[2] == "decade" else relativedelta(**{match[2] + "s": 1})  # type: ignore[arg-type]
    return unit * (_COUNTS.get(match[1]) or int(match[1])), unit


def _point(text: str, said: datetime, lean: Lean) -> Period:
    text, today = text.lower(), said.replace(hour=0, minute=0, second=0, microsecond=0)
    day = relativedelta(days=1)
    if text.endswith(("ago", "back")):
        length, unit = _length(text)
        return _period((said if unit.hours or unit.minutes else today) - length, unit)
    days = {"before yesterday": -2, "yesterday": -1, "last night": -1, "after tomorrow": 2, "tomorrow": 1}
    days |= dict.fromkeys(("today", "night", "morning", "afternoon", "evening"), 0)
    if (offset := next((days[word] for word in days if word in text), None)) is not None:
        return _period(today + day * offset, day)
    if "other day" in text:
        return _period(today - day * 3, day * 3)
    step = -1 if re.search(r"\b(last|past)\b", text) else 1 if "next" in text else 0
    monday, first = today - day * today.weekday(), today.replace(day=1)
    units = {
        "week": (monday, day * 7),
        "month": (first, relativedelta(months=1)),
        "quarter": (first.replace(month=(today.month - 1) // 3 * 3 + 1), relativedelta(months=3)),
        "year": (first.replace(month=1), relativedelta(years=1)),
    }
    if "new year" not in text and (whole := units.get(text.split()[-1])):
        start, length = whole
        return _period(start + length * step, length)
    if iso := re.search(r"(\d{4})-(\d\d)(?:-(\d\d))?", text):
        start = today.replace(int(iso[1]), int(iso[2]), int(iso[3] or 1))
        return _period(start, day if iso[3] else relativedelta(months=1))
    choices = _recurring(next((date for feast, date in _FEASTS.items() if feast in text), text), today)
    now, lean = micros(said), 0 if "this" in text and not step else lean
    if step:  # "last March" is over, and "next March" has not begun
        choices = [c for c in choices if (c.end <= now if step < 0 else c.start > now)] or choices
    elif lean:
        choices = [c for c in choices if (c.start <= now if lean < 0 else c.end > now)] or choices
    return min(choices, key=lambda c: max(c.start - now, now - c.end, 0))


def _recurring(text: str, today: datetime) -> list[Period]:
    """The nearby periods that a date, a month, a season or a weekday could be."""
    year, month, season = (re.search(rf"\b{part}", text) for part in (_YEAR, _MONTH, _SEASON))
    years = [int(year[0])] if year else range(today.year - 2, today.year + 2)
    if month:
        number = [name[:3] for name in _MONTHS].index(month[0][:3]) + 1
        date = re.search(r"\b(\d\d?)(?:st|nd|rd|th)?\b", text)
        length = relativedelta(days=1) if date else relativedelta(months=1)
        return [_period(today.replace(y, number, int(date[1]) if date else 1), length) for y in years]
    if season:
        return [_period(today.replace(y, _SEASONS[season[0]], 1), relativedelta(months=3)) for y in years]
    if year:
        return [_period(today.replace(int(year[0]), 1, 1), relativedelta(years=1))]
    weekday, days = next(((i, 1) for i, name in enumerate(_DAYS) if name in text), (5, 2))
    starts = (today + timedelta(weekday - today.weekday() + 7 * week) for week in (-2, -1, 0, 1))
    return [_period(start, relativedelta(days=days)) for start in starts]

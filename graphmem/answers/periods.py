"""The phrase of time in a question, in any century."""

import re
from typing import NamedTuple

from graphmem.answers.words import UnanswerableError
from graphmem.text.english import dates
from graphmem.values import times
from graphmem.values.errors import InputError
from graphmem.values.times import DAY, OPEN, UNKNOWN, Period

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:1\d|2[01])\d\d"
_UNIT = "(?:day|week|month|year)"
_POINT = (
    rf"\d{{4}}-\d\d(?:-\d\d)?|(?:the )?{_YEAR}s|(?:the year )?{_YEAR}"
    rf"|(?:(?:the )?{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}|{_MONTH})(?: ,)?(?: of)? {_YEAR}"
    rf"|yesterday|today|(?:this|last) (?:weekend|week|month|quarter|year)|the (?:last|past) (?:\w+ )?{_UNIT}s?"
    rf"|\w+ {_UNIT}s? ago|(?<=in ){_MONTH}|(?:the )?{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}"
    r"|(?:last )?(?:mon|tues|wednes|thurs|fri|satur|sun)day"
)
_PHRASE = re.compile(
    rf"(?<!\S)(?:(?:between|from) (?P<first>{_POINT}|{_MONTH}) (?:and|to|until|through) (?P<last>{_POINT})"
    rf"|(?:(?P<lead>at the (?:start|beginning|end) of|before|prior to|after|since|until|by|as of|as at|back in|in|on"
    rf"|at|during|for|over|of) )?(?P<point>{_POINT}))(?!\S)"
)
_COUNTS = "one two three four five six seven eight nine ten eleven twelve".split()


class Phrase(NamedTuple):
    period: Period
    start: int  # in the text
    end: int
    lead: str
    throughout: Period | None  # a state held for all of it, if it began before this start and lasted to this end


def find(text: str, now: int) -> list[Phrase]:
    """`text` is in lower case, with a space between any two words or marks."""
    return [_phrase(match, now) for match in _PHRASE.finditer(text)]


def _phrase(match: re.Match[str], now: int) -> Phrase:
    if "last " in match[0] and match.string.startswith(" of ", match.end()):  # "the last week of 2024"
        raise UnanswerableError("it asks for the last part of a time; give its dates")
    if match["first"]:
        year = re.search(_YEAR, match["last"])
        said = f"{match['first']} {year[0]}" if year and not re.search(_YEAR, match["first"]) else match["first"]
        first, last = _point(said, now), _point(match["last"], now)
        throughout = Period(first.end, last.start) if match[0].startswith("from") else None
        return Phrase(Period(first.start, last.end), *match.span(), "", throughout)
    lead, (start, end) = match["lead"] or "", _point(match["point"], now)
    bounds = {"before": (UNKNOWN, start), "prior to": (UNKNOWN, start), "after": (end, OPEN), "since": (start, OPEN)}
    bounds |= dict.fromkeys(("until", "by"), (UNKNOWN, end)) | {"at the end of": (end - 1, end)}
    bounds |= dict.fromkeys(("at the start of", "at the beginning of"), (start, start + 1))
    throughout = {"since": Period(end, now), "until": Period(end, start)}.get(lead)
    return Phrase(Period(*bounds.get(lead, (start, end))), *match.span(), lead, throughout)


def _point(text: str, now: int) -> Period:
    today = now // DAY * DAY
    if text in ("this week", "last week"):
        weekday = times.to_datetime(now).isoweekday()
        start = today - min(weekday, 6) * DAY  # the last Sunday; but on a Sunday, the Monday of the week that is ending
        start -= 7 * DAY if text == "last week" else 0
        return Period(start, start + 7 * DAY)
    if past := re.fullmatch(rf"the (?:last|past) (?:(\w+) )?({_UNIT})s?", text):
        count = past[1] or "one"
        if count.isdigit() or count in _COUNTS:
            return Period(_point(f"{count} {past[2]}s ago", now).start + DAY, today + DAY)
    elif decade := re.fullmatch(rf"(?:the )?({_YEAR})s", text):
        return Period(_point(decade[1], now).start, _point(str(int(decade[1]) + 9), now).end)
    elif re.search(_YEAR, text):
        try:
            return times.period(re.sub(r"\bthe (?:year )?|\bof |, ", "", text), "a date") or Period(0, 0)
        except InputError:
            pass
    elif (found := dates.timing(text, times.to_datetime(now), -1)) and found.start:
        return found.start
    raise UnanswerableError(f"{text!r} is no date")

"""The shape of a value: a date, a time, an address of mail, a sum. Values of two shapes answer two questions."""

import re
from datetime import UTC, datetime
from typing import Literal

from graphmem.text.english import dates

Shape = Literal["email", "link", "phone", "moment", "date", "clock", "age", "figure", "words"]

CLOCK = re.compile(
    r"(?<![\w.:-])(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m\.?|\d\d?:\d\d|\d\d? o['’]clock|noon|midday|midnight)(?![\w:])", re.I
)
_DAY = re.compile(
    r"\b(?:\d{4}-\d\d(?:-\d\d)?|\d\d?/\d\d?(?:/\d{2,4})?|(?:mon|tues|wednes|thurs|fri|satur|sun)days?)\b", re.I
)
_ORDINAL = re.compile(r"(?:the )?\d\d?(?:st|nd|rd|th)", re.IGNORECASE)
_SHAPES: dict[Shape, re.Pattern[str]] = {
    "email": re.compile(r"[^\s@]{1,100}@[^\s@.]{1,100}\.\S{1,100}(?: .*)?"),
    "link": re.compile(
        r"(?:\w{1,15}://|www\.|[~.]{0,2}/|[A-Za-z]:\\|\\\\).*|[\w-]{1,60}(?:\.[a-z]{2,20}){1,4}(?:/\S*)?"
    ),
    "phone": re.compile(r"(?!\d{4}-\d\d(?:-\d\d)?$)[+(]{0,2}\d(?:[ ().-]{0,2}\d){6,16}"),
    "age": re.compile(r"\S{1,20} (?:year|month|week|day)s? old"),
}
_FIGURE = re.compile(
    r"(?:(?:about|around|roughly|under|over|only|nearly) )?(?:[$£€¥₹~]|[A-Z]{3} ?)?"
    r"(?:\d|(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|thirty|forty|fifty)\b)"
)
_SOME_DAY = datetime(2000, 12, 31, 12, tzinfo=UTC)


def shape(value: str) -> Shape:
    if found := next((name for name, pattern in _SHAPES.items() if pattern.fullmatch(value)), None):
        return found
    rest = " ".join(re.sub(r"\b(?:at|on)\b|,", " ", CLOCK.sub(" ", value)).split())
    is_date = bool(_DAY.search(rest) or _ORDINAL.fullmatch(rest)) or (not rest.isdigit() and _period(rest) is not None)
    if CLOCK.search(value):
        return "moment" if is_date else "clock"
    return "date" if is_date else "figure" if _FIGURE.match(value) else "words"


def is_same(held: str, new: str) -> bool:
    """Whether these are one number or one date, otherwise written."""
    if shape(held) == shape(new) == "phone":
        return re.sub(r"\D", "", held) == re.sub(r"\D", "", new)
    return _period(held) is not None and _period(held) == _period(new)


def _period(value: str) -> object:
    found = dates.timing(value, _SOME_DAY, -1) if value else None
    return found.start if found and found.kind == "at" else None

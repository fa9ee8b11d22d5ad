"""A row of a table, and what the text of a cell stands for."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from numbers import Number
from typing import Any, NamedTuple

from graphmem.values import times
from graphmem.values.errors import InputError
from graphmem.values.names import Name, is_identifier

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
BOOLEANS = {"true": True, "false": False}

_GAPS = {"n/a", "#n/a", "na", "nan", "null", "none", "-", "\\n"}
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,19}(?:\.[0-9]{1,25})?(?:e[-+][0-9]{2,3})?")
_ANY_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,3})?")
_LIKE_A_NUMBER = re.compile(r"[-+]?[$€£]? ?[0-9][0-9.,'\u00a0 ]{0,30}(?:[eE][-+]?[0-9]{1,3})?[$€£%]?")
_DATE = re.compile(
    r"(?:[12]\d{3}[-/.年] ?[\d#]{1,2}[-/.月] ?[\d#]{1,2}|[12]\d{3}[-/][01]\d$|[01]?\d/[12]\d{3}$"
    r"|\d\d?[-/.] ?\d\d?[-/.] ?[12]\d{3}\b|\d\d?/\d\d?/\d\d\b|\d\d?-[A-Za-z]{3}-\d\d$)"
)
_YEAR = re.compile(r"\b[12]\d{3}\b")
_HEADING_OF_TIMES = re.compile(
    r"(?<![a-z])(?:date|datetime|time|timestamp|year|since|until|when|epoch|ts|hired|born|(?:at|on)$)(?![a-z])"
)


class Cells(NamedTuple):
    """One row. `problem` is set where it could not even be split into cells."""

    line: int
    headings: tuple[str, ...]
    values: Sequence[Any]
    problem: str | None = None
    meant: Mapping[str, Name] | None = None  # where the file says more of a name than its cell does
    properties: Mapping[str, Any] | None = None  # where they come with their types, and not in columns


def content(value: Any) -> Any:
    """None for an empty cell. An apostrophe that only keeps a spreadsheet from running the text is dropped."""
    if isinstance(value, str):
        value = value.strip()
        return value[1:] if value[:1] == "'" and value.lstrip("'").startswith(FORMULA_STARTS) else value or None
    return None if isinstance(value, Number) and value != value else native(value)


def native(value: Any) -> Any:
    """Of what pandas and NumPy put in cells, those that cannot be compared like any other value."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return value.tolist() if type(value).__name__ == "ndarray" else value


def plain_number(text: str) -> int | float | None:
    """The number that reads back as this very text. So `007` and `3.10` are none."""
    if not _PLAIN_NUMBER.fullmatch(text):
        return None
    number = int(text) if text.lstrip("-").isdigit() else float(text)
    return number if str(number) == text and (isinstance(number, float) or abs(number) < 2**63) else None


def number(text: str) -> int | float | None:
    if not _ANY_NUMBER.fullmatch(text):
        return None
    found = int(text) if text.lstrip("+-").isdigit() else float(text)
    return found if math.isfinite(found) else None


def is_gap(value: Any) -> bool:
    """Whether it marks a missing value in a column of numbers."""
    return isinstance(value, str) and value.lower() in _GAPS


def is_like_a_number(text: str) -> bool:
    """One with leading zeros is a code."""
    return _LIKE_A_NUMBER.fullmatch(text) is not None and not re.match("0[0-9]", text)


def is_like_a_date(value: Any, heading: str = "") -> bool:
    """A bare number, such as a year, is one only under a heading that speaks of time."""
    if isinstance(value, date):
        return True
    if isinstance(value, bool) or not isinstance(value, str | int | float) or len(written := str(value)) > 40:
        return False
    if _DATE.match(written):
        return True
    if (found := number(written)) is not None:
        is_time = 1000 <= found < 3000 or 20_000 <= found < 60_000 or found >= 1e7
        words = re.sub("(?<=[a-z])(?=[A-Z])", " ", heading).lower()
        return is_time and _HEADING_OF_TIMES.search(words) is not None
    try:
        return bool(_YEAR.search(written) and times.period(written, "it"))
    except InputError:
        return False


def text(value: Any) -> str:
    """A data frame holds a column of whole numbers with gaps as floats."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def kept_apart(values: Sequence[Any]) -> dict[str, Name]:
    """Of one row's names, those that differ from another only in case, as the ticker BALL does from the firm Ball."""
    spellings = {value for value in values if isinstance(value, str)}
    if len({spelling.casefold() for spelling in spellings}) == len(spellings):
        return {}
    counts = Counter(spelling.casefold() for spelling in spellings)
    alike = (each for each in sorted(spellings) if counts[each.casefold()] > 1 and not is_identifier(each))
    return {spelling: Name(spelling, exact=True) for spelling in alike}

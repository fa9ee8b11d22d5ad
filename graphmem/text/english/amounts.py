"""Finds sums of money and measures in English, in digits or in words: "$1.2k", "12,50 €", "an hour and a half"."""

import re
import tomllib
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from graphmem.values.resources import SCHEMA

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_VALUES = {word: at for at, word in enumerate(_SMALL)} | {word: 10 * at for at, word in enumerate(_TENS, 2)}
_SCALES = {"hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7, "billion": 10**9}
_SHORT_SCALES = {"k": 10**3, "grand": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}

_SCALE = rf"(?:{'|'.join(_SCALES)})s?\b"
_WORD = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_SMALL[1:10])})\b)?|{'|'.join(_SMALL[::-1])})\b"
_WORDS = rf"(?:{_WORD}|a(?= {_SCALE}))(?: {_SCALE}(?:(?: and)? {_WORD})?){{0,4}}(?: and a half(?: {_SCALE})?)?"
_DIGITS = r"\d{1,15}(?:[.,'’]\d{1,3}|[ \u00a0\u202f]\d{3}\b){0,5}|\.\d{1,3}"
_NUMBER = rf"(?:{_DIGITS})(?: and a half)?(?: {_SCALE})?|{_WORDS}"
_GROUPED = re.compile(
    r"(?P<whole>\d{1,3}(?P<mark>\D)(?:\d{2,3}(?P=mark))*\d{3}|\d*)(?:(?!(?P=mark))[.,](?P<part>\d+))?"
)
_RANGE_BEFORE = re.compile(rf"(?:\d[a-z]?|\b{_WORD}) ?(?:-|–|/|:| or) ?$|\bbetween \S+ (?:\w+ )?and $", re.IGNORECASE)
_RANGE_AFTER = re.compile(r" ?(?:-|–| or| to) ?[^\w\s]?\d|\+| or (?:two|three|more|less)\b")
_OF_A_THING = re.compile(r" of (?!(?:\w+ ){0,2}(?:money|savings|cash|credit|it|that)\b)", re.IGNORECASE)
_TO_BEFORE = re.compile(rf"(?:\d|\b{_WORD}) to $", re.IGNORECASE)


class Unit(NamedTuple):
    name: str  # "USD", "miles"
    dimension: str  # "money", or the unit in which all of its kind are added up: "km", "minutes", "steps"
    size: Decimal = Decimal(1)  # in that unit


class Amount(NamedTuple):
    start: int
    end: int
    number: Decimal
    units: tuple[Unit, ...]  # what it may be: "pounds" are money or a weight
    is_range: bool = False  # "5-6 hours" is no number to add up

    def unit(self, *dimensions: str) -> Unit | None:
        return next((unit for unit in self.units if unit.dimension in dimensions), None)


_THOUSANDS = (Unit("", "money", Decimal(1000)), Unit("km", "km"))  # "5k"


def plain(number: Decimal) -> int | float:
    return int(number) if number == int(number) and abs(number) < 2**63 else round(float(number), 8)


def unit_named(name: str) -> Unit | None:
    return next((unit for unit in _units().get(name, ()) if unit.name == name), None)


def find(text: str) -> list[Amount]:
    """The amounts of a text, in order. "2 hours and 15 minutes" is one, and so is "4 dollars and 50 cents"."""
    found: list[Amount] = []
    for match in _pattern().finditer(text):
        if (amount := _amount(match)) is None:
            continue
        before = text[max(amount.start - 30, 0) : amount.start]
        follows_amount = bool(found) and amount.start - found[-1].end <= len(" to ") and before.endswith(" to ")
        if _RANGE_BEFORE.search(before) or _RANGE_AFTER.match(text, amount.end) or _TO_BEFORE.search(before):
            amount = amount._replace(is_range=True)
        if follows_amount:
            found[-1], amount = found[-1]._replace(is_range=True), amount._replace(is_range=True)
        if found and text[found[-1].end : amount.start] in ("", " ", " and ") and (both := _joined(found[-1], amount)):
            found[-1] = both
        else:
            found.append(amount)
    return found


def number(said: str, is_whole: bool = True) -> Decimal | None:
    """A number in digits or words. `is_whole` says that it has no thousandths, so that "1.200" is twelve hundred."""
    said = said.lower()
    if not (digits := re.match(_DIGITS, said)):
        return _spelled(re.findall(r"[a-z]+", said), Decimal(0))
    parts = _GROUPED.fullmatch(digits[0])
    if parts is None:
        return None
    if not parts["part"] and (digits[0].startswith("0") or (not is_whole and digits[0].count(".") == 1)):
        value = Decimal(".".join(re.findall(r"\d+", digits[0])[:2]))
    else:
        value = Decimal(f"0{re.sub('[^0-9]', '', parts['whole'])}.{parts['part'] or 0}")
    return _spelled(re.findall(r"[a-z]+", said), value)


def _spelled(words: list[str], value: Decimal) -> Decimal:
    total = Decimal(0)
    for word in words:
        if scale := _SCALES.get(word.removesuffix("s")):
            value = (value or Decimal(1)) * scale
            if scale > 100:
                total, value = total + value, Decimal(0)
        else:
            value += Decimal("0.5") if word == "half" else _VALUES.get(word, 0)
    return total + value


@cache
def _units() -> dict[str, tuple[Unit, ...]]:
    """By their spellings, in lower case."""
    listed = tomllib.loads((SCHEMA / "units.toml").read_text(encoding="utf-8"))
    found: dict[str, tuple[Unit, ...]] = {code.lower(): (Unit(code, "money"),) for code in listed.pop("codes").split()}
    for dimension, units in listed.items():
        for name, (size, spellings) in units.items():
            for spelling in spellings.lower().split(", "):
                found[spelling] = (*found.get(spelling, ()), Unit(name, dimension, Decimal(str(size))))
    return found


@cache
def _pattern() -> re.Pattern[str]:
    spellings = sorted(_units(), key=lambda spelling: (-len(spelling), spelling))
    money = [each for each in spellings if _units()[each][0].dimension == "money"]
    leading = "|".join(re.escape(each) for each in money if len(each.rstrip(".")) <= 3)
    unit = rf"(?:{'|'.join(map(re.escape, spellings))})(?![^\W\d])"
    return re.compile(
        rf"(?<![\w.,'’$£€¥#])(?:(?P<sign>{leading}) ?(?P<signed>{_NUMBER})(?P<short>k|mn?|bn?| grand)?(?!\w|[.,]\d)"
        rf"(?: (?P<code>{'|'.join(map(re.escape, money))})(?!\w))?"
        rf"|(?P<number>{_NUMBER}|half an?(?= )|an?(?= (?:hour|mile|kilometer|kilometre|litre|liter|grand)\b))"
        rf"(?:(?P<thousands>k\b| grand\b)(?: (?P<counted>{unit}))?|[- \u00a0]?(?P<unit>{unit})(?P<half> and a half)?))"
        r"|(?<=\dh)(?P<then>\d\d?)(?: ?mins?|m)?\b",
        re.IGNORECASE,
    )


def _amount(match: re.Match[str]) -> Amount | None:
    if match["then"] or re.search(
        r"\dh \d\d?m$", match.string[max(match.start() - 3, 0) : match.end()]
    ):  # "1h30", "1h 30m"
        return Amount(*match.span(), Decimal(match["then"] or match["number"]), _units()["min"])
    spelled = match["sign"] or match["unit"] or match["counted"] or ""
    is_code = match["code"] and len(match["code"]) == 3 and match["code"].isupper()
    units = _units().get((match["code"] if is_code else spelled).lower(), ())
    scale = (match["short"] or match["thousands"] or "").strip().lower()
    if match["sign"]:
        units = units[:1]
    elif not spelled:
        units, scale = _THOUSANDS[: 2 if scale == "k" else 1], ""
    elif _OF_A_THING.match(match.string, match.end()) and any(unit.dimension == "kg" for unit in units):
        units = tuple(unit for unit in units if unit.dimension == "kg")  # "5 pounds of apples"
    said = match["signed"] or match["number"]
    is_whole = bool(units) and units[0].dimension not in ("km", "kg", "litres", "minutes") and not scale
    value = Decimal(1) if said.lower() in ("a", "an") else number(said, is_whole and not re.search("[a-z]", said))
    if value is None or not units:
        return None
    return Amount(*match.span(), value * _SHORT_SCALES.get(scale, 1) + Decimal("0.5" if match["half"] else 0), units)


def _joined(first: Amount, second: Amount) -> Amount | None:
    """A larger unit with a smaller one after it."""
    for large in first.units:
        small = second.unit(large.dimension)
        if small and small.size < large.size and (large.dimension != "money" or not small.name):
            total = first.number * large.size + second.number * small.size
            unit = large if large.dimension == "money" else small
            return Amount(first.start, second.end, total / unit.size, (unit,), first.is_range or second.is_range)
    return None

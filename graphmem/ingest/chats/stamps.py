"""The date and time that start a line of a chat, as a phone writes them in its locale."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from itertools import pairwise
from typing import NamedTuple

from graphmem.ingest.messages.fields import word
from graphmem.values.errors import InputError, quoted
from graphmem.values.times import AmbiguousDateError

_DATE = r"(?P<a>\d{1,4})\u200f?(?P<separator>[-/.]) ?(?P<b>\d\d?)\u200f?[-/.] ?(?P<c>\d{1,4})\.?(?:\s?[гр]\.)?"
_CLOCK = (
    r"(?P<before>[^\W\d][^\d\]:,]{0,11})?(?P<hour>\d\d?)(?:[:.]|\sh\s)(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
    r"(?P<after>[^\d\]:,\-–]{0,20}?)"
)
_START = r"[\s\u200e\u200f\ufeff]{0,4}"
_STYLES = {
    "[date]": re.compile(rf"{_START}\[\u200f?{_DATE}[,،]?\s{_CLOCK}\]\s?"),
    "[time]": re.compile(rf"{_START}\[{_CLOCK},\s{_DATE}\]\s?"),
    "dash": re.compile(rf"{_START}{_DATE}[,،]?\s{_CLOCK}\s[-–]\s"),
    "colon": re.compile(rf"{_START}{_DATE},?\s{_CLOCK}(?(second):\s|(?!))"),  # older iOS
}
_FILLERS = {"", *"klo kl à a às um at om alle uhr h ч น".split()}
# The first hour of each part of the day. It decides which half of the day an hour from 1 to 12 is in.
_PARTS_OF_DAY = {
    0: """am vorm morgens vormittags inthemorning damanhã damadrugada delamañana delamadrugada dumatin fm ap dop de öö
          πμ sa pg ص صباح قظ дп 上午 凌晨 清晨 早上 午前 오전 새벽 पूर्वाह्न सुबह""",
    10: "mittags noon meiodia delmediodía 中午 दोपहर",
    12: """pm nachm nachmittags abends intheafternoon intheevening datarde delatarde dusoir em ip odp du ös μμ ch ptg م
           مساء بظ пп 下午 傍晚 午後 오후 저녁 अपराह्न शाम""",
    18: "nachts atnight midnight danoite meianoite delanoche 晚上 밤 रात",
}
_FIRST_HOURS = {word(name): hour for hour, names in _PARTS_OF_DAY.items() for name in names.split()}
_FIRST_YEAR = 2009  # of WhatsApp
_BUDDHIST_ERA = 543  # years, by which Thai phones count ahead


class Stamp(NamedTuple):
    style: str
    end: int  # where the rest of the line starts
    found: re.Match[str]

    @property
    def numbers(self) -> tuple[str, str, str]:
        return self.found["a"], self.found["b"], self.found["c"]

    def moment(self, order: str) -> datetime:
        found, written = self.found, quoted(self.found[0].strip("[]-–: \u200e"))
        if (day := _day(self.numbers, order)) is None:
            raise InputError(f"the time {written} is no date in the order {order}, which the other lines are read in")
        hour, parts = int(found["hour"]), {word(found["before"]), word(found["after"])} - _FILLERS
        if parts and hour <= 12:
            if (first := _FIRST_HOURS.get(parts.pop())) is None:
                raise InputError(f"the time {written} names an unknown part of the day; export it with a 24-hour clock")
            hour = (first + (hour - first) % 12) % 24
        try:
            return datetime.combine(day, time(hour, int(found["minute"]), int(found["second"] or 0)))
        except ValueError as error:
            raise InputError(f"the time {written} is not a time: {error}") from None


def at_start(line: str) -> Stamp | None:
    for name, pattern in _STYLES.items():
        if found := pattern.match(line):
            return Stamp(name + found["separator"], found.end(), found)
    return None


def order_of(stamps: Iterable[tuple[int, Stamp]], given: str | None, name: str) -> str:
    """The one order of day, month and year in which the file's dates exist, and follow each other."""
    days, first = list[tuple[str, str, str]](), None
    for line, stamp in stamps:
        first = first or (line, stamp)
        days += [stamp.numbers] if days[-1:] != [stamp.numbers] else []
    if first is None or len(days[0][0]) > 2:
        return "ymd"
    if given:
        return given
    line, stamp = first
    read = {order: [_day(numbers, order) for numbers in days] for order in ("dmy", "mdy", "ymd")}
    faults = {order: (found.count(None), _steps_back(found)) for order, found in read.items()}
    orders = [order for order in read if faults[order][0] == min(faults.values())[0]]
    # A message may be a little out of place, so only an order with no step back at all rules out the others.
    orders = [order for order in orders if not faults[order][1]] or orders
    if "ymd" in orders and re.search("[午晨上오]", stamp.found["before"] or ""):
        return "ymd"
    if len(orders) > 1 and len({a for a, _, _ in days}) >= len({c for _, _, c in days}):  # the year changes least
        orders = [order for order in orders if order != "ymd"]
    if all(read[order] == read[orders[0]] for order in orders):
        return orders[0]
    if orders == ["dmy", "mdy"] and stamp.found["separator"] == ".":  # no locale writes 5.13.2024
        return "dmy"
    doubt = next(numbers for index, numbers in enumerate(days) if read[orders[0]][index] != read[orders[-1]][index])
    ways = " or ".join({"dmy": "day-first", "mdy": "month-first", "ymd": "year-first"}[order] for order in orders)
    raise AmbiguousDateError(
        f"{name} line {line}, the date {quoted(stamp.found['separator'].join(doubt))} could be {ways}, and the other "
        "dates do not settle it; pass date_order='dmy' or 'mdy' (--date-order)"
    )


def _day(numbers: tuple[str, str, str], order: str) -> date | None:
    year, month, day = (int(numbers[order.index(part)]) for part in "ymd")
    if year < 100:
        year += 2500 if year + 2500 - _BUDDHIST_ERA >= _FIRST_YEAR else 2000
    year -= _BUDDHIST_ERA if year > 2500 else 0
    try:
        return date(year, month, day) if _FIRST_YEAR <= year <= datetime.now(UTC).year + 1 else None
    except ValueError:
        return None


def _steps_back(days: list[date | None]) -> int:
    return sum(later < earlier for earlier, later in pairwise(filter(None, days)))

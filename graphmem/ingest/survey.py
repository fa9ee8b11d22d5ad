"""What only a whole column can settle. Each question costs one pass over the table, when it is first asked."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, cast

from graphmem.ingest import cells, columns
from graphmem.ingest.cells import Cells
from graphmem.ingest.layout import Layout, Plan, planned
from graphmem.values import names, times
from graphmem.values.errors import InputError
from graphmem.values.times import DateOrder

_SAMPLE = 200  # cells of an unused column that are tried as dates
_EPOCH = re.compile(r"-?[0-9]{7,19}(?:\.[0-9]*)?")
_COMPACT_DATE = re.compile(
    r"(?:(?:[12]\d{3}|9999)(?:0\d|1[0-2])[0-3]\d|(?:19|20)\d\d(?:0\d|1[0-2])[0-3]\d[0-2]\d(?:[0-5]\d){1,2})(?:\.0)?"
)
_END_OF_TIME = ("253402214400", "253402300799")  # the last day of 9999, in any unit
_MICROSECONDS = (1e6, 1e3, 1, 1e-3)  # in a second, a millisecond, and so on


def epoch_number(value: Any) -> float | None:
    """The value, if it can only be epoch time: it is a number, and neither a year nor a date such as 20240301."""
    if not isinstance(value, str | int | float) or not _EPOCH.fullmatch(text := _digits(value)):
        return None
    return None if _COMPACT_DATE.fullmatch(text) else float(value)


def _digits(value: str | int | float) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)


def whole_number(value: Any) -> int | None:
    """A data frame holds a column of whole numbers with gaps as floats."""
    if isinstance(value, bool) or not isinstance(value, Real) or not -(2**63) < cast(float, value) < 2**63:
        return None
    return int(value) if value % 1 == 0 else None  # type: ignore[call-overload]


@dataclass
class Numbers:
    """Of the columns that may hold numbers as text, by heading."""

    plain: set[str] = field(default_factory=set)
    nearly: dict[str, str] = field(default_factory=dict)  # they seem to be numbers, but this cell is no plain one


class Survey:
    def __init__(self, rows: Callable[[], Iterable[Cells]], layout: Layout) -> None:
        self._rows, self._layout = rows, layout

    def _planned(self) -> Iterator[tuple[Cells, Plan]]:
        return ((row, found) for row, found in planned(self._rows(), self._layout) if not row.problem)

    def _times(self) -> Iterator[tuple[str, Any]]:
        """Each with its field, or with its heading if it is a property."""
        for row, found in self._planned():
            for name in columns.TIMES:
                if name in found.fields:
                    yield name, cells.content(row.values[found.fields[name]])
            for index, described in found.properties.items():
                if described.kind == "time":
                    yield row.headings[index], cells.content(row.values[index])

    @cached_property
    def date_orders(self) -> dict[str, set[DateOrder]]:
        """The orders of day and month that each field's dates prove."""
        orders = defaultdict[str, set[DateOrder]](set)
        for name, value in self._times():
            if isinstance(value, str) and (order := times.date_order(value)):
                orders[name].add(order)
        return orders

    @cached_property
    def epoch_units(self) -> dict[str, float | None]:
        """The microseconds in the unit of each field's epoch times. None where it seems to have two units."""
        digits = defaultdict[str, set[int]](set)
        for name, value in self._times():
            if (number := epoch_number(value)) is not None and not _digits(value).startswith(_END_OF_TIME):
                digits[name].add(len(str(int(abs(number)))))
        return {name: _unit(lengths) for name, lengths in digits.items() if max(lengths) >= 9}

    @cached_property
    def unused_dates(self) -> list[str]:
        """The headings of the unused columns that mostly hold dates."""
        filled, dates = Counter[str](), Counter[str]()
        for row, found in self._planned():
            for index in found.rest:
                if filled[heading := row.headings[index] or str(index + 1)] < _SAMPLE:
                    value = cells.content(row.values[index])
                    if value is not None and not cells.is_gap(value):
                        filled[heading] += 1
                        dates[heading] += cells.is_like_a_date(value, heading)
        return [heading for heading, count in dates.items() if 2 * count >= filled[heading]]

    @cached_property
    def numbers(self) -> Numbers:
        """Of the properties, and in a wide table of the relations too, where all cells are text."""
        numeric, others, odd = Counter[str](), Counter[str](), dict[str, str]()
        for row, found in self._planned():
            for index in (*found.properties, *(found.rest if self._layout.wide else ())):
                if (value := cells.content(row.values[index])) is None or cells.is_gap(value):
                    continue
                heading, is_plain = row.headings[index], cells.plain_number(value) is not None
                (numeric if is_plain or cells.is_like_a_number(value) else others)[heading] += 1
                if not is_plain:
                    odd.setdefault(heading, value)
        # A stray word among numbers spoils their sum. In a wide table, a cell such as "2013 (1888)" is ordinary.
        remarks = {heading for heading, cell in odd.items() if self._layout.wide and re.match(r"[0-9]+ ", cell)}
        nearly = {
            heading: cell
            for heading, cell in odd.items()
            if heading not in remarks and others[heading] <= numeric[heading] and not re.match("0[0-9]", cell)
        }
        return Numbers(numeric.keys() - odd.keys(), nearly)

    def relations_between_ids(self, takes_digits: bool) -> set[str]:
        """Those whose numeric objects are all whole, and at least half of which are subjects too."""
        subjects, objects = set[int | float | None](), defaultdict[Any, set[int | None]](set)
        for row, found in self._planned():
            given = {name: row.values[index] for name, index in found.fields.items() if name in columns.REQUIRED}
            subject, object = given.get("subject"), cells.content(given.get("object"))
            is_text = takes_digits and isinstance(subject, str)
            subjects.add(cells.plain_number(str(subject).strip()) if is_text else whole_number(subject))
            if isinstance(object, Real) and not isinstance(object, bool):
                with suppress(InputError):
                    relation = self._layout.relation or names.relation_name(cells.text(given.get("relation")))
                    objects[relation].add(whole_number(object))
        return {name for name, ids in objects.items() if None not in ids and 2 * len(ids & subjects) >= len(ids)}


def _unit(lengths: set[int]) -> float | None:
    """From how many digits the numbers have. Seconds have nine or ten from 1973 to 2286."""
    step = min(max(max(lengths) - 9, 0) // 3, 3)
    if max(lengths) == 11 + 3 * step and min(lengths) >= max(lengths) and step < 3:
        step += 1  # nothing but times after 2286, or else times before 1973 in the next unit
    reaches_1970 = 8 + 3 * step in lengths
    return None if not reaches_1970 and any(9 <= n < 8 + 3 * step for n in lengths) else _MICROSECONDS[step]

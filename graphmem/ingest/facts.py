"""From a row of cells to a claim, an end or a retraction."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from operator import itemgetter
from typing import Any, Literal, NamedTuple, cast

from graphmem.ingest import columns
from graphmem.ingest.columns import Mapped
from graphmem.ingest.jsonstream import Item
from graphmem.ingest.tables import Cells
from graphmem.values import limits, names, times
from graphmem.values.errors import InputError, quoted
from graphmem.values.names import Name, Value
from graphmem.values.records import Status
from graphmem.values.statement import Statement
from graphmem.values.times import AmbiguousDateError, DateOrder, Period

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_OPS: dict[str, Literal["add", "end", "retract"]] = {"add": "add", "assert": "add", "end": "end", "retract": "retract"}
_SMALL_NUMBER = re.compile(r"(\d{3,5})(\.\d+)?")
_DATES = ("valid_from", "valid_to", "observed_at")
_PLAIN = {*columns.REQUIRED, *_DATES}
_REMEMBERED = 50_000  # dates
_BOOLEANS = {"true": True, "false": False}


class FactRow(NamedTuple):
    line: int
    said: Statement | None  # None for the retraction of the earlier row that has this id
    id: str | None = None
    recorded: int | None = None

    @property
    def dated(self) -> bool:
        said = self.said
        return self.recorded is not None or (said is not None and said.is_dated)


def is_fact(value: Any, mapped: Mapped) -> bool:
    found = columns.locate(tuple(value), mapped) if isinstance(value, dict) else {}
    return {"subject", "relation"} <= found.keys() or {"op", "id"} <= found.keys()


def from_json(items: Iterable[Item], mapped: Mapped) -> Iterator[Cells]:
    for item in items:
        if item.problem or not isinstance(item.value, dict):
            yield Cells(item.line, (), (), item.problem or f"{quoted(item.value)} is not a JSON object")
        else:
            headings = tuple(item.value)
            unsure = [field for field, index in columns.locate(headings, mapped).items() if index < 0]
            problem = f"several keys could be {unsure[0]}; choose one with --column" if unsure else None
            yield Cells(item.line, headings, list(item.value.values()), problem)


class FactReader:
    """Parses the rows of one table. `rows` gives them afresh, to settle the order of day and month."""

    def __init__(self, rows: Callable[[], Iterable[Cells]], mapped: Mapped, order: DateOrder | None) -> None:
        self.rows, self._mapped, self._order = rows, mapped, order
        self._orders: dict[str, set[DateOrder]] | None = None
        self._serials: dict[str, bool] = {}
        self._times: dict[tuple[str, str], Period | None] = {}
        self._headings: tuple[str, ...] | None = None
        self._places: dict[str, int] = {}
        self._labels: dict[str, str] = {}
        self._qualified = False  # whether names may come with a type or a key
        self.ignored: set[str] = set()

    def parse(self, cells: Cells) -> FactRow:
        """Raises an InputError that names the column and the value."""
        if cells.problem:
            raise InputError(cells.problem)
        if cells.headings != self._headings:
            self._headings, self._places = cells.headings, columns.locate(cells.headings, self._mapped)
            self._labels = {field: f"column {field!r}:" for field in columns.FIELDS}
            self._labels |= {field: f"column {cells.headings[i]!r}:" for field, i in self._places.items()}
            self._qualified = any(field.endswith(("_type", "_key")) for field in self._places)
            self.ignored.update(h for i, h in enumerate(cells.headings) if h and i not in self._places.values())
        row, values = {}, cells.values
        for field, index in self._places.items():
            value = values[index]
            if isinstance(value, str):
                if value := value.strip():
                    escaped = value[0] == "'" and value.lstrip("'").startswith(FORMULA_STARTS)
                    row[field] = value[1:] if escaped else value
            elif value is not None and value == value:
                row[field] = value
        op = _OPS.get(str(row["op"]).lower()) if "op" in row else "add"
        if op is None:
            raise self._bad("op", row, "is not add, end or retract")
        id = _text(row["id"]) if "id" in row else None
        recorded = self._time("recorded_at", row) if "recorded_at" in row else None
        if op == "retract":
            if id is None:
                raise self._bad("id", row, "is empty, but a retraction names an earlier row's id")
            return FactRow(cells.line, None, id, recorded and recorded.start)
        for field in columns.REQUIRED[: 3 if op == "add" else 2]:
            if field not in row:
                raise InputError(f"{self._labels[field]} it is empty")
        start = self._time("valid_from", row) if "valid_from" in row else None
        end = self._time("valid_to", row) if "valid_to" in row else None
        observed = self._time("observed_at", row) if "observed_at" in row else None
        if op == "end":
            start, end = None, self._time("at", row) or end or start
        elif start is None and "at" in row:
            start = self._time("at", row)
        if start and end and start.start >= max(end.start, end.end):
            raise self._bad("valid_to", row, f"is not after the start, {quoted(row.get('valid_from'))}")
        said = Statement(
            op,
            self._mention("subject", row),
            names.relation_name(_text(row["relation"])),
            self._mention("object", row) if "object" in row else None,
            start,
            end,
            observed and observed.start,
            cast(Status, str(row.get("status", "asserted")).lower()),  # the door checks it
            self._confidence(row) if "confidence" in row else None,
            _text(row["source"]) if "source" in row else None,
        )
        return FactRow(cells.line, said, id, recorded and recorded.start)

    def parse_plain(self, chunk: list[Cells]) -> list[FactRow] | None:
        """What `parse` gives, a column at a time, for rows of three names and some dates. None for any others."""
        try:
            self.parse(chunk[0])
            lines, headings, values, problems = zip(*chunk, strict=True)
            if any(problems) or headings.count(self._headings) < len(chunk) or not self._places.keys() <= _PLAIN:
                return None
            cells = {
                field: list(map(str.strip, map(itemgetter(place), values))) for field, place in self._places.items()
            }
            for field, column in cells.items():
                together = limits.checked("\n" + "\n".join(column), field, limits.TEXT)
                if "\n'" in together or (field in columns.REQUIRED and not all(column)):
                    return None
                limits.checked(max(column, key=len), field)
            starts, ends, observed = (self._periods(field, cells.get(field), len(chunk)) for field in _DATES)
            relations = {text: names.relation_name(text) for text in set(cells["relation"])}
        except (InputError, TypeError):
            return None
        if any(start and start.start >= max(end) for start, end in zip(starts, ends, strict=True) if end):
            return None
        said = zip(lines, cells["subject"], cells["relation"], cells["object"], starts, ends, observed, strict=True)
        return [
            FactRow(line, Statement("add", subject, relations[relation], object, start, end, seen and seen.start))
            for line, subject, relation, object, start, end, seen in said
        ]

    def _periods(self, field: str, texts: list[str] | None, count: int) -> list[Period | None]:
        read = {text: self._time(field, {field: text}) for text in dict.fromkeys(texts or ()) if text}
        return list(map(read.get, texts)) if texts else [None] * count

    def _bad(self, field: str, row: dict[str, Any], what: str) -> InputError:
        return InputError(f"{self._labels[field]} {quoted(row.get(field, ''))} {what}")

    def _mention(self, field: str, row: dict[str, Any]) -> Any:
        value = row[field]
        if isinstance(value, str):
            if not self._qualified:
                return value
        elif isinstance(value, dict | list | bytes):
            raise self._bad(field, row, "is not text, a number or a boolean")
        elif isinstance(value, date | time):
            value = times.show(value) if isinstance(value, datetime) else value.isoformat()
        elif isinstance(value, Decimal):
            value = float(value)
        type, key = row.get(f"{field}_type"), row.get(f"{field}_key")
        match type and str(type).lower():
            case "number":
                try:
                    return int(value) if str(value).lstrip("+-").isdigit() else float(value)
                except ValueError:
                    raise self._bad(field, row, "is not a number") from None
            case "boolean":
                if str(value).lower() not in _BOOLEANS:
                    raise self._bad(field, row, "is not true or false")
                return _BOOLEANS[str(value).lower()]
            case "value":
                return Value(value)
        if type is None and key is None:
            return value
        return Name(_text(value), type=type and _text(type), key=None if key is None else _text(key))

    def _confidence(self, row: dict[str, Any]) -> float:
        text = str(row["confidence"]).replace(",", ".")
        try:
            number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            number = math.nan
        if not 0 <= number <= 1:
            raise self._bad("confidence", row, "is not a number from 0 to 1")
        return number

    def _time(self, field: str, row: dict[str, Any]) -> Period | None:
        if type(value := row.get(field)) is not str:
            return self._read_time(field, row)
        if (found := self._times.get((field, value))) is None:
            if len(self._times) > _REMEMBERED:
                self._times.clear()
            found = self._times[field, value] = self._read_time(field, row)
        return found

    def _read_time(self, field: str, row: dict[str, Any]) -> Period | None:
        value = row.get(field)
        if isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
            value = value.date()  # spreadsheets and data frames have no other way to hold a day
        elif number := _SMALL_NUMBER.fullmatch(text := str(value)):
            is_serial = len(number[1]) == 5
            if self._serials.setdefault(field, is_serial) != is_serial:
                raise self._bad(field, row, "may be a year or a spreadsheet's day number: the column has both")
            if is_serial:
                day = datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * 86_400))
                value = day.date() if day.time() == time() else day
        try:
            return times.period(value, self._labels[field], self._order)
        except AmbiguousDateError as error:
            orders = self._scan_orders()
            proven = orders.get(field) or set[DateOrder]().union(*orders.values())
            if len(proven) != 1:
                why = "the column has both orders" if proven else "no other date settles it"
                raise AmbiguousDateError(f"{error}, and {why}; pass --date-order dmy or mdy") from None
            return times.period(value, self._labels[field], next(iter(proven)))

    def _scan_orders(self) -> dict[str, set[DateOrder]]:
        if self._orders is None:
            self._orders = defaultdict(set)
            for cells in self.rows():
                for field, index in () if cells.problem else columns.locate(cells.headings, self._mapped).items():
                    value = cells.values[index]
                    if field in columns.TIMES and isinstance(value, str) and (order := times.date_order(value)):
                        self._orders[field].add(order)
        return self._orders


def _text(value: Any) -> str:
    """A data frame holds a column of whole numbers with gaps as floats."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)

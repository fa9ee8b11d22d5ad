"""From a row of cells to a claim, an end or a retraction."""

import math
from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple, cast

from graphmem.ingest import advice, cells, columns
from graphmem.ingest.cells import Cells
from graphmem.ingest.layout import Layout, Plan, Property, plan
from graphmem.ingest.row_times import TimeReader, by_size
from graphmem.ingest.survey import Survey, whole_number
from graphmem.values import names, properties, times
from graphmem.values.errors import InputError, quoted
from graphmem.values.names import Name, Value
from graphmem.values.records import Status
from graphmem.values.statement import Numbered, Statement
from graphmem.values.times import AmbiguousDateError, DateOrder, Period

_OPS: dict[str, Literal["add", "end", "retract"]] = {"add": "add", "assert": "add", "end": "end", "retract": "retract"}
DATES = ("valid_from", "valid_to", "observed_at", "at")
_FLAGS = {**cells.BOOLEANS, "1": True, "0": False, "yes": True, "no": False}


class UnusedDatesError(AmbiguousDateError):
    """Nothing says what a column of dates is for. The whole table is in doubt, and not one row."""


class FactRow(NamedTuple):
    line: int
    said: Statement | None  # None for the retraction of the earlier row that has this id
    id: str | None = None
    recorded: int | None = None
    as_written: Statement | None = None  # set where it differs from `said`

    @property
    def dated(self) -> bool:
        said = self.said
        return self.recorded is not None or (said is not None and said.is_dated)

    @property
    def written(self) -> Statement:
        """What its cells say by themselves, with `at` as the start. Its stored key is made from this, so that the
        row is known again whatever the rest of its table makes of it."""
        written = self.as_written or self.said
        assert written is not None
        return written


class Table(NamedTuple):
    """Rows of one claim each."""

    rows: Callable[[], Iterable[Cells]]
    layout: Layout
    is_melted: bool = False  # whether they are the cells of a wide table
    is_text: bool = False  # whether its format has no numbers, so that they are written as text


class FactReader:
    """Parses the rows of one table. `rows` gives them afresh, for what only a whole column can settle."""

    def __init__(self, table: Table, order: DateOrder | None, has_time: bool) -> None:
        """`has_time`: the call gives every row a time."""
        self.rows, self._layout = table.rows, table.layout
        self._is_melted, self._is_text = table.is_melted, table.is_text
        self._has_time = has_time
        self._survey = Survey(self.rows, self._layout)
        self._times = TimeReader(self._survey, order)
        self._headings: tuple[str, ...] | None = None
        self._plan, self._labels = Plan(), dict[str, str]()
        self._qualified = False  # whether names may come with a type or a key
        self._unheaded: list[int] = []  # the unused columns that have no heading, and so count only once filled
        self._missing = set(self._layout.named)
        self._notes: dict[str, str] = {}  # by topic
        self.ignored: set[str] = set()

    @property
    def warnings(self) -> list[str]:
        """Of the rows so far."""
        missing = sorted(map(repr, self._missing)) if self._headings is not None else []
        return [
            *([advice.unused(sorted(self.ignored), self._plan)] if self.ignored else []),
            *([f"no row has {', '.join(missing)}"] if missing else []),
            *self._notes.values(),
        ]

    def parse(self, given: Cells) -> FactRow:
        """Raises an InputError that names the column and the value."""
        row = self._fields(given)
        op = _OPS.get(str(row["op"]).lower()) if "op" in row else "add"
        if op is None:
            raise self._bad("op", row, "is not add, end or retract")
        id = cells.text(row["id"]) if "id" in row else None
        recorded = self._time("recorded_at", row)
        if op == "retract":
            if id is None:
                raise self._bad("id", row, "is empty, but a retraction names an earlier row's id")
            return FactRow(given.line, None, id, recorded and recorded.start)
        for field in columns.REQUIRED if op == "add" else ("subject", "relation"):
            if field not in row:
                raise InputError(f"{self._labels[field]} it is empty")
        read = {field: self._time(field, row) for field in DATES if field in row}
        start, end, observed, at = self._interval(op, read)
        if start and end and start.start >= max(end.start, end.end):
            raise self._bad("valid_to", row, f"is not after the start, {quoted(row.get('valid_from'))}")
        said = Statement(
            op,
            self._mention("subject", row),
            names.relation_name(cells.text(row["relation"])),
            self._mention("object", row) if "object" in row else None,
            start,
            end,
            observed,
            cast(Status, str(row.get("status", "asserted")).lower()),  # the door checks it
            self._confidence(row) if "confidence" in row else None,
            cells.text(row["source"]) if "source" in row else None,
            cardinality="one" if self._is_melted else None,
            at=at,
            properties=self._properties(given) if self._plan.properties else given.properties,
            is_event="is_event" in row and self._boolean(row["is_event"], self._labels["is_event"]),
            also="also" in row and op == "add" and self._boolean(row["also"], self._labels["also"]),
        )
        if self._plan.rest and not (said.is_dated or recorded):
            self._check_unused_dates()
        written = said
        if self._times.has_overruled:
            start, end, observed, at = self._interval(op, {name: by_size(row[name], read[name]) for name in read})
        if at or self._times.has_overruled:
            written = said._replace(start=start or at, end=end, observed=observed, at=None)
        if self._is_melted and not isinstance(said.object, str | bool):  # its column may hold text another day
            written = written._replace(object=cells.text(said.object))
        said = self._with_things(said, row, given)
        return FactRow(given.line, said, id, recorded and recorded.start, None if written is said else written)

    @property
    def has_times(self) -> bool:
        return not self._plan.fields.keys().isdisjoint(DATES)

    @property
    def has_untyped_objects(self) -> bool:
        """Whether a number among them would be read as text, though it is no end of an edge."""
        is_typed = "object_type" in self._plan.fields or self._plan.is_edge_list
        return self._is_text and not (self._is_melted or is_typed)

    def _fields(self, given: Cells) -> dict[str, Any]:
        """The cells that are not empty, by field."""
        if given.problem:
            raise InputError(given.problem)
        if given.headings != self._headings:
            self._meet(given.headings)
        if self._plan.problem:
            raise InputError(self._plan.problem)
        values, content = given.values, cells.content
        row = {name: v for name, index in self._plan.fields.items() if (v := content(values[index])) is not None}
        if self._layout.relation:
            row["relation"] = self._layout.relation
        for end, type in self._plan.types.items():
            row.setdefault(f"{end}_type", type)
        if self._unheaded:
            self._note_unheaded(values)
        return row

    def _meet(self, headings: tuple[str, ...]) -> None:
        self._headings, self._plan = headings, (found := plan(headings, self._layout))
        self._labels = {field: f"column {field!r}:" for field in columns.FIELDS}
        self._labels |= {field: f"column {headings[index]!r}:" for field, index in found.fields.items()}
        self._qualified = bool(found.types) or any(field.endswith(("_type", "_key")) for field in found.fields)
        self._unheaded = [index for index in found.rest if not headings[index]]
        self._missing &= set(found.missing)
        self.ignored.update(headings[index] for index in found.rest if headings[index])

    def _note_unheaded(self, values: Any) -> None:
        self.ignored.update(str(index + 1) for index in self._unheaded if cells.content(values[index]) is not None)

    def _check_unused_dates(self) -> None:
        if not self._has_time and (dates := self._survey.unused_dates):
            raise UnusedDatesError(advice.unused_dates(dates, self._layout))

    def _interval(
        self, op: str, read: dict[str, Period | None]
    ) -> tuple[Period | None, Period | None, int | None, Period | None]:
        """The start, the end, when it was observed, and an event's time.

        In a table that has an `op` column, `at` is when the operation takes effect, so it makes no event.
        """
        start, end, observed, at = map(read.get, DATES)
        if op == "end":
            start, end, at = None, at or end or start, None
        elif "op" in self._plan.fields:
            start, at = start or at, None
        return start, end, observed and observed.start, at

    def _time(self, field: str, row: dict[str, Any]) -> Period | None:
        return self._times.read(field, row.get(field), self._labels[field])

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
            value = names.as_number(value)
        type, key = row.get(f"{field}_type"), row.get(f"{field}_key")
        match type and str(type).lower():
            case "number":
                try:
                    return int(value) if str(value).lstrip("+-").isdigit() else float(value)
                except ValueError:
                    raise self._bad(field, row, "is not a number") from None
            case "boolean":
                if str(value).lower() not in cells.BOOLEANS:
                    raise self._bad(field, row, "is not true or false")
                return cells.BOOLEANS[str(value).lower()]
            case "value":
                return Value(value)
        if type is None and key is None:
            return value
        return Name(cells.text(value), type=type and cells.text(type), key=None if key is None else cells.text(key))

    def _with_things(self, said: Statement, row: dict[str, Any], given: Cells) -> Statement:
        """Make things of the integers that are ids, and keep apart two names that differ only in case."""
        subject, object, meant = said.subject, said.object, given.meant
        if "subject_type" not in row:
            subject = self._subject_id(subject)
        if (self._is_melted or isinstance(subject, Numbered)) and "object_type" not in row:
            object = self._object_id(object, said.relation)
        if isinstance(subject, str) and isinstance(object, str):
            meant = meant or cells.kept_apart((subject, object))
        if meant:
            subject, object = (meant.get(end, end) if isinstance(end, str) else end for end in (subject, object))  # type: ignore[assignment]
            if apart := [name.name for name in meant.values() if name.exact]:
                self._notes.setdefault("case", advice.kept_apart(apart, given.line))
        return (
            said if subject is said.subject and object is said.object else said._replace(subject=subject, object=object)
        )

    def _subject_id(self, subject: Any) -> Any:
        return subject if isinstance(subject, str) or (id := whole_number(subject)) is None else Numbered(id)

    def _object_id(self, object: Any, relation: str) -> Any:
        if (id := whole_number(object)) is None:
            return object
        if not self._plan.is_edge_list:
            if relation not in self._relations_between_ids:
                return object
            self._notes.setdefault(f"ids {relation}", advice.ids(relation))
        return Numbered(id)

    @cached_property
    def _relations_between_ids(self) -> set[str]:
        return self._survey.relations_between_ids(self._is_melted)

    def _properties(self, given: Cells) -> dict[str, Any] | None:
        found = dict(given.properties or {}) | {
            described.name: value
            for index, described in self._plan.properties.items()
            if (value := self._property(given.values[index], given.headings[index], described)) is not None
        }
        return found if properties.to_log(found) else None

    def _property(self, cell: Any, heading: str, described: Property) -> Any:
        if described.kind == "text" and isinstance(cell, str) and properties.from_heading(heading):
            return cell.removeprefix("'") if cell else None  # our own export, which keeps any text whole
        if (value := cells.content(cell)) is None:
            return None
        label = f"column {heading!r}:"
        match described.kind:
            case None if self._is_text:
                return self._number_or_text(value, heading)
            case "text":
                return cells.text(value)
            case "number" if isinstance(value, str):
                if (number := cells.number(value)) is None and not cells.is_gap(value):
                    raise InputError(f"{label} {quoted(value)} is not a number, such as 1234.5")
                return number
            case "boolean":
                return self._boolean(value, label)
            case "time":
                return (period := self._times.read(heading, value, label)) and times.to_datetime(period.start)
        return value.isoformat() if isinstance(value, time) else value

    def _number_or_text(self, text: str, heading: str) -> Any:
        numbers = self._survey.numbers
        if heading in numbers.nearly and heading not in self._notes:
            self._notes[heading] = advice.nearly_numbers(heading, numbers.nearly[heading])
        return cells.plain_number(text) if heading in numbers.plain else text

    def _boolean(self, value: Any, label: str) -> bool:
        if (found := _FLAGS.get(cells.text(value).lower())) is None:
            raise InputError(f"{label} {quoted(value)} is not true or false")
        return found

    def _confidence(self, row: dict[str, Any]) -> float:
        text = str(row["confidence"]).replace(",", ".")
        try:
            number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            number = math.nan
        if not 0 <= number <= 1:
            raise self._bad("confidence", row, "is not a number from 0 to 1")
        return number

"""A claim as its writer gives it, before its names are resolved."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any, Literal, NamedTuple

from graphmem.values.columns import each, only
from graphmem.values.names import Term
from graphmem.values.properties import from_log
from graphmem.values.records import Cardinality, Mention, Status
from graphmem.values.times import Period


class Reported(NamedTuple):
    """A thing or a value as a tool's result gives it."""

    term: Term


class Logged(NamedTuple):
    """A term that the log holds already, and that is to mean exactly what it means there."""

    term: Term


class Numbered(NamedTuple):
    """A thing that a table names by an integer."""

    value: int


class Statement(NamedTuple):
    """An `add`, or an `end` whose time is `end`. `facts.door` turns it into a log entry."""

    op: Literal["add", "end"]
    subject: Mention | Reported | Logged | Numbered
    relation: str
    object: Mention | Reported | Logged | Numbered | None
    start: Period | None = None
    end: Period | None = None
    observed: int | None = None  # by default, when it is recorded
    status: Status = "asserted"
    confidence: float | None = None
    source: str | None = None
    observation: str | None = None  # the id of the text or result that states it
    cardinality: Cardinality | None = None  # for a relation that is new to the namespace
    at: Period | None = None  # for an event, in place of `start` and `end`
    properties: Mapping[str, Any] | None = None
    is_snapshot_row: bool = False
    is_event: bool = False  # for one that lasts, and so has no `at` to say so
    also: bool = False  # in a `one` relation, it stands beside the other values

    @property
    def is_dated(self) -> bool:
        return (self.start, self.end, self.observed, self.at) != (None, None, None, None)


class Statements(NamedTuple):
    """Many asserted `add`s, a column at a time. Each is an event with `at`, or none is."""

    subject: Sequence[Any]
    relation: Sequence[str]
    object: Sequence[Any]
    start: Sequence[Period | None]
    end: Sequence[Period | None]
    observed: Sequence[int | None]
    confidence: Sequence[float | None]
    source: Sequence[str | None]
    at: Sequence[Period | None]
    properties: Sequence[dict[str, Any] | None]  # in the log's form
    cardinality: Cardinality | None = None
    is_snapshot_row: bool = False

    @property
    def are_dated(self) -> bool:
        """Whether all are."""
        dates: list[Sequence[object]] = [self.start, self.end, self.observed, self.at]
        return any(None not in column for column in dates) or (None,) * len(dates) not in zip(*dates, strict=True)

    def rows(self) -> list[Statement]:
        shared = {"cardinality": self.cardinality, "is_snapshot_row": self.is_snapshot_row, "op": "add"}
        own = dict(zip(self._fields, self._columns, strict=False))
        own["properties"] = [described and from_log(described) for described in self.properties]
        usual = Statement._field_defaults | shared
        columns = (own[name] if name in own else repeat(usual[name]) for name in Statement._fields)
        return list(map(Statement, *columns))

    def row(self, number: int) -> Statement:
        subject, relation, object, start, end, observed, confidence, source, at, described = (
            column[number] for column in self._columns
        )
        own: dict[str, Any] = {"at": at, "properties": described and from_log(described)}
        own |= {"cardinality": self.cardinality, "is_snapshot_row": self.is_snapshot_row}
        return Statement("add", subject, relation, object, start, end, observed, "asserted", confidence, source, **own)

    def only(self, is_kept: Sequence[Any]) -> "Statements":
        return Statements._make([*(only(column, is_kept) for column in self._columns), *self[len(self._columns) :]])

    @property
    def _columns(self) -> list[Any]:
        return list(self[: self._fields.index("cardinality")])

    def sourced(self, source: str | None) -> "Statements":
        """With a source for the rows that name none."""
        return self._replace(source=each(lambda own: own or source, self.source)) if source else self

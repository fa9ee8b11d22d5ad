"""A claim as its writer gives it, before its names are resolved."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from graphmem.values.names import Term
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

"""The values that a running query handles, and their types. Times are naive, and in UTC."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple

from graphmem.values.times import DAY


class Element:
    """A node or an edge. A query has one object for each, and loads its columns as it needs them."""

    __slots__ = ("columns", "ends", "offset", "table")

    def __init__(self, table: str, offset: int, columns: dict[str, Any], ends: "tuple[Element, ...]" = ()) -> None:
        self.table, self.offset, self.columns, self.ends = table, offset, columns, ends

    def __lt__(self, other: "Element") -> bool:
        return (self.table, self.offset) < (other.table, other.offset)


@dataclass(frozen=True, slots=True)
class Route:
    """A path. That of a variable-length edge is bare: it does not show its two ends."""

    nodes: tuple[Element, ...]
    edges: tuple[Element, ...]
    is_bare: bool

    @property
    def shown_nodes(self) -> list[Element]:
        return list(self.nodes[1:-1] if self.is_bare else self.nodes)


@dataclass(frozen=True, slots=True)
class Interval:
    months: int = 0
    days: int = 0
    micros: int = 0
    start: datetime | None = None  # of the time between two moments, which tells how long its months are
    span: int | None = None  # its length in microseconds, if it has months and dates have told how long they are

    @property
    def length(self) -> int:
        """In microseconds. Where no date tells, a year has 365 days, and a month 30."""
        if self.span is not None:
            return self.span
        return (int(self.months / 12) * 5 + self.months * 30 + self.days) * DAY + self.micros

    @property
    def delta(self) -> timedelta:
        """As the engine gives one to Python, with 30 days to a month."""
        return timedelta(self.months * 30 + self.days, 0, self.micros)


class Type(NamedTuple):
    """What is known of an expression before it runs. ANY leaves it to each value, and NULL is of every type."""

    name: str
    item: "Type | None" = None  # of a list; or of the edges of a path
    fields: tuple[tuple[str, "Type"], ...] = ()  # of a struct
    tables: frozenset[str] = frozenset()  # of a node or an edge; or of the nodes of a path
    natural: str = ""  # of a natural edge: "events" if it is sure to be one, or else "states"
    is_labelled: bool = False  # of a node: whether the query said which tables it is in

    def __str__(self) -> str:
        return f"{self.item}[]" if self.name == "LIST" else self.name

    @property
    def family(self) -> str:
        """Types of one family compare with one another."""
        return _FAMILIES.get(self.name, self.name)

    @property
    def is_unknown(self) -> bool:
        return self.name in ("ANY", "NULL")

    @property
    def is_scalar(self) -> bool:
        return self.family in ("STRING", "NUMBER", "BOOL", "TIME")

    @property
    def each(self) -> "Type":
        return self.item or (NULL if self == NULL else ANY)


STRING, INT, DOUBLE, BOOL = Type("STRING"), Type("INT64"), Type("DOUBLE"), Type("BOOL")
TIMESTAMP, DATE, INTERVAL = Type("TIMESTAMP"), Type("DATE"), Type("INTERVAL")
ANY, NULL = Type("ANY"), Type("NULL")

_FAMILIES = {"INT64": "NUMBER", "DOUBLE": "NUMBER", "TIMESTAMP": "TIME", "DATE": "TIME", "EDGES": "PATH"}
_PLAIN: dict[type, Type] = {str: STRING, int: INT, float: DOUBLE, Decimal: DOUBLE, bool: BOOL, type(None): NULL}
_PLAIN |= {datetime: TIMESTAMP, date: DATE, Interval: INTERVAL, bytes: Type("BLOB")}


def list_of(item: Type) -> Type:
    return Type("LIST", item)


def type_of(value: Any) -> Type:
    if (plain := _PLAIN.get(type(value))) is not None:
        return plain
    if isinstance(value, list):
        return list_of(common(set(map(type_of, value))))
    if isinstance(value, Element):
        return Type("REL" if value.ends else "NODE")
    if isinstance(value, Route):
        return Type("PATH", Type("REL"))
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return Type("STRUCT", fields=tuple((key, type_of(item)) for key, item in value.items()))
    return Type("MAP" if isinstance(value, dict) else "OTHER")


def common(types: Iterable[Type]) -> Type:
    """The type of a value that may have any of these."""
    return reduce(_either, types, NULL)


def _either(one: Type, other: Type) -> Type:
    if one == other or NULL in (one, other):
        return other if one == NULL else one
    if one.name != other.name:
        return {"NUMBER": DOUBLE, "TIME": TIMESTAMP}.get(one.family, ANY) if one.family == other.family else ANY
    ones, others = dict(one.fields), dict(other.fields)
    fields = tuple((name, _within(ones.get(name, NULL), others.get(name, NULL))) for name in ones | others)
    item = _within(one.item, other.item) if one.item and other.item else None
    return Type(one.name, item, fields, one.tables | other.tables, max(one.natural, other.natural))


def _within(one: Type, other: Type) -> Type:
    """Nothing converts the values inside a list or a struct, so dates there do not become timestamps."""
    return ANY if {one, other} == {DATE, TIMESTAMP} else _either(one, other)


def key_of(value: Any) -> Hashable:
    """Equal for the values that DISTINCT and grouping take as one."""
    kind = type(value)
    if kind is list:
        return tuple(map(key_of, value))
    if kind is dict:
        return frozenset((name, key_of(item)) for name, item in value.items())
    if kind is bool:
        return bool, value
    if kind is Interval:
        return Interval, value.length
    return math.nan if kind is float and math.isnan(value) else value


def keys_of(column: list[Any], type: Type) -> list[Any]:
    is_own_key = type.name in ("STRING", "INT64", "BOOL", "TIMESTAMP", "DATE", "NODE", "REL")
    return column if is_own_key else list(map(key_of, column))

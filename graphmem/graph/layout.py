"""Which columns of FACT and FORMER_FACT hold the edges' properties.

A column has one type, so a property has a column for each kind of value that it has had. Integers and other numbers
share one. A column goes by its property's name where the engine can take that name and tell it from every other.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import orjson

from graphmem.values.properties import logged_kind

MAX_LOADED = 100  # properties that have columns at once, since every edge pays for each
EVERY_PROPERTY = "graphmem_properties"  # the column that has them all, as JSON
IS_BELIEVED = "graphmem_is_believed"  # a column of Entity: whether it is an end of a FACT, and not only of former ones

COLUMN_TYPES = {"text": "STRING", "integer": "INT64", "number": "DOUBLE", "boolean": "BOOL", "time": "TIMESTAMP"}
_UNFIT_NAME = re.compile(r"(?i)^(_|graphmem_|(from|to|rowid|\*)$)|[`\x00-\x1f]")


class Column(NamedTuple):
    name: str
    property: str
    kind: str  # "text", "number", "boolean" or "time"
    type: str

    def value(self, logged: dict[str, Any]) -> Any:
        """From an edge's properties. A time is microseconds."""
        if (value := logged.get(self.property)) is None or _shared(logged_kind(value)) != self.kind:
            return None
        if self.kind == "number":
            return int(value) if self.type == "INT64" else float(value)
        return value["time"] if self.kind == "time" else value


class Layout:
    def __init__(self, kinds: dict[str, list[str]], first: Iterable[str], own: Collection[str]) -> None:
        """`kinds` has those of every property. `first` are to have columns before any other. `own` are the table's."""
        self.kinds, self.own = kinds, own
        chosen = dict.fromkeys(name for name in first if name in kinds)
        self.loaded = [*(chosen | dict.fromkeys(kinds))][: max(MAX_LOADED, len(chosen))]

    @cached_property
    def columns(self) -> list[Column]:
        spellings = Counter(name.lower() for name in [*self.own, *self.kinds])  # the engine ignores case
        found: list[Column] = []
        for name in self.loaded:
            types = {
                _shared(kind): COLUMN_TYPES[kind] for kind in sorted(self.kinds[name])
            }  # "number" follows "integer"
            is_plain = len(types) == 1 and spellings[name.lower()] == 1 and not _UNFIT_NAME.search(name)
            for kind, type in types.items():
                found.append(Column(name if is_plain else f"graphmem_property_{len(found)}_", name, kind, type))
        return found

    @property
    def types(self) -> dict[str, str]:
        """Of the columns that follow the table's own."""
        return {EVERY_PROPERTY: "STRING"} | {column.name: column.type for column in self.columns} if self.kinds else {}

    def values(self, properties: str | None) -> list[Any]:
        """One for each of `types`."""
        logged = orjson.loads(properties) if properties else {}
        return [properties, *(column.value(logged) for column in self.columns)] if self.kinds else []

    def lacks(self, words: Collection[str]) -> bool:
        """Whether a query with these words may use a property that has no column."""
        return len(self.loaded) < len(self.kinds) and not set(self.loaded).issuperset(named(self.kinds, words))


def named(properties: Iterable[str], words: Collection[str]) -> list[str]:
    return [name for name in properties if name.lower() in words]


def _shared(kind: str) -> str:
    return "number" if kind == "integer" else kind

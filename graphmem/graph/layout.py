"""How the engine holds the tables of schema/graph.cypher: their parts, their unseen columns, and the edges' properties.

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

IS_BELIEVED = "graphmem_is_believed"  # whether an entity is an end of a FACT, and not only of former ones
TYPED_AT = "graphmem_typed_at"  # the recorded time from which it has had its type
PAST = "graphmem_past"  # as JSON: an entity's types if it has had several, a text's retractions, or a run's outcomes
SINCE, UNTIL = "graphmem_since", "graphmem_until"  # the recorded time of a row; of a fact's, only if it follows another
IS_RESTATED = "graphmem_is_restated"  # set where a fact's row ends only because its source or confidence changed
RUN, BEGAN, KEY = "graphmem_run", "graphmem_began", "graphmem_key"

# The columns that no query sees. With them, the one graph has every moment.
UNSEEN = {
    "Entity": {IS_BELIEVED: "BOOL", TYPED_AT: "TIMESTAMP", PAST: "STRING"},
    "Observation": {RUN: "STRING", PAST: "STRING"},
    "Trajectory": {SINCE: "TIMESTAMP", BEGAN: "TIMESTAMP", PAST: "STRING"},
    "Action": {SINCE: "TIMESTAMP"},
    "Lesson": {KEY: "STRING", SINCE: "TIMESTAMP", UNTIL: "TIMESTAMP"},
    "FACT": {SINCE: "TIMESTAMP", IS_RESTATED: "BOOL"},
    "SUPPORTS": {SINCE: "TIMESTAMP", UNTIL: "TIMESTAMP"},
}

# The tables that are loaded together, when a query first needs one; and the earlier parts that their edges lead into.
PARTS = {
    "facts": ("Entity", "FACT"),
    "runs": ("Trajectory", "Action", "Lesson", "HAS_STEP", "NEXT", "LEARNED_FROM", "SUBSUMES", "BUILDS_ON"),
    "texts": ("Observation", "CAUSED", "INFORMED"),
    "supports": ("SUPPORTS",),
}
_RESTS_ON = {"texts": ("runs",), "supports": ("runs", "texts")}

COLUMN_TYPES = {"text": "STRING", "integer": "INT64", "number": "DOUBLE", "boolean": "BOOL", "time": "TIMESTAMP"}
_UNFIT_NAME = re.compile(r"(?i)^(_|graphmem_|(from|to|rowid|\*)$)|[`\x00-\x1f]")

Kinds = dict[str, list[str]]  # of the values that each property has had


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
    def __init__(self, kinds: Kinds, past_kinds: Kinds, first: Iterable[str], own: Collection[str]) -> None:
        """`kinds` has those of every property, and `past_kinds` also those that only an undone load gave.

        `first` are to have columns before any other. `own` are the table's.
        """
        self.kinds, self.past_kinds, self.own = kinds, past_kinds, own
        chosen = dict.fromkeys(name for name in first if name in past_kinds)
        self.loaded = [*(chosen | dict.fromkeys(past_kinds))][: max(MAX_LOADED, len(chosen))]

    @cached_property
    def columns(self) -> list[Column]:
        spellings = Counter(name.lower() for name in [*self.own, *self.past_kinds])  # the engine ignores case
        found: list[Column] = []
        for name in self.loaded:
            present, past = (_types(kinds.get(name, ())) for kinds in (self.kinds, self.past_kinds))
            is_plain = len(present) == 1 and spellings[name.lower()] == 1 and not _UNFIT_NAME.search(name)
            for typed in dict.fromkeys(present + past):
                column = name if is_plain and typed in present else f"graphmem_property_{len(found)}_"
                found.append(Column(column, name, *typed))
        return found

    def shown(self, is_past: bool) -> list[Column]:
        """The columns that a view has."""
        kinds = self.past_kinds if is_past else self.kinds
        return [each for each in self.columns if (each.kind, each.type) in _types(kinds.get(each.property, ()))]

    @property
    def types(self) -> dict[str, str]:
        """Of the columns that follow the table's own."""
        return {EVERY_PROPERTY: "STRING"} | {column.name: column.type for column in self.columns} if self.loaded else {}

    def values(self, properties: str | None) -> list[Any]:
        """One for each of `types`."""
        logged = orjson.loads(properties) if properties else {}
        return [properties, *(column.value(logged) for column in self.columns)] if self.loaded else []

    def lacks(self, words: Collection[str]) -> bool:
        """Whether a query with these words may use a property that has no column."""
        return len(self.loaded) < len(self.past_kinds) and not set(self.loaded).issuperset(
            named(self.past_kinds, words)
        )


def stored_in(table: str) -> str:
    """Former facts lie among the others, so that a past belief takes one statement and not two."""
    return "FACT" if table == "FORMER_FACT" else table


def parts_for(tables: Iterable[str]) -> frozenset[str]:
    wanted = set(map(stored_in, tables))
    own = [part for part, held in PARTS.items() if not wanted.isdisjoint(held)]
    return frozenset(own).union(*(_RESTS_ON.get(part, ()) for part in own))


def named(properties: Iterable[str], words: Collection[str]) -> list[str]:
    return [name for name in properties if name.lower() in words]


def _types(kinds: Iterable[str]) -> list[tuple[str, str]]:
    return list({_shared(kind): COLUMN_TYPES[kind] for kind in sorted(kinds)}.items())  # "number" follows "integer"


def _shared(kind: str) -> str:
    return "number" if kind == "integer" else kind

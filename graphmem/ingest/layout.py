"""How a table is to be read, and what that makes of each of its columns."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Integral
from typing import Any, NamedTuple

from graphmem.ingest import columns
from graphmem.ingest.cells import Cells
from graphmem.ingest.columns import Mapped, squeeze
from graphmem.values import names, properties
from graphmem.values.errors import InputError, quoted

Column = str | int  # a heading, or a position counted from 1

KINDS = ("text", "number", "boolean", "time")
_WIDE_FIELDS = ("valid_from", "valid_to", "observed_at", "recorded_at", "subject_type", "subject_key")
_NEO4J_FIELDS = {"START_ID": "subject", "END_ID": "object", "TYPE": "relation"}
_NEO4J_HEADING = re.compile(r"(?P<name>[^:]*):(?P<type>[A-Za-z_]+)(?:\((?P<space>[^()]*)\))?")
_NEO4J_KINDS = {
    **dict.fromkeys(("int", "long", "short", "byte", "float", "double"), "number"),
    **dict.fromkeys(("date", "datetime", "localdatetime"), "time"),
    "boolean": "boolean",
}


@dataclass(frozen=True)
class Layout:
    """The options of `ingest` that say which column is what."""

    columns: Mapped = ()
    header: bool = True
    relation: str | None = None
    properties: tuple[tuple[Column, str | None], ...] = ()  # each with its kind, if that is given
    takes_rest: bool = False  # whether every other column is a property
    ignore: tuple[Column, ...] = ()
    wide: bool = False

    @property
    def identity(self) -> Mapped:
        """One file that is read under two of these is two tables."""
        options = {"=header": not self.header, "=relation": self.relation, "=wide": self.wide}
        return (*self.columns, *((name, value) for name, value in options.items() if value))

    @property
    def required(self) -> tuple[str, ...]:
        return ("subject",) if self.wide else ("subject", "object") if self.relation else columns.REQUIRED

    @property
    def named(self) -> list[Column]:
        return [*(column for _, column in self.columns), *(column for column, _ in self.properties), *self.ignore]


def from_options(mapped: Any, header: Any, relation: Any, described: Any, ignore: Any, wide: Any) -> Layout:
    """Check them, as a caller gave them."""
    if not isinstance(mapped, Mapping | None):
        raise InputError(f"columns must be a dict from field to heading, not {quoted(mapped)}")
    for name, flag in (("header", header), ("wide", wide)):
        if not isinstance(flag, bool):
            raise InputError(f"{name} must be True or False, not {quoted(flag)}")
    fields = dict(zip(mapped or (), _listed(list((mapped or {}).values()), "columns"), strict=True))
    if unknown := [name for name in fields if name not in columns.FIELDS]:
        known = ", ".join(columns.FIELDS)
        raise InputError(f"columns maps fields to headings, and {quoted(unknown[0])} is none of {known}")
    if relation is not None and "relation" in fields:
        raise InputError("give the relation either with relation= or as one of columns=, not both")
    listed = () if isinstance(described, bool) else _listed(described, "properties")
    kinds = list(described.values()) if isinstance(described, Mapping) else [None] * len(listed)
    if wrong := [kind for kind in kinds if kind is not None and kind not in KINDS]:
        raise InputError(f"a property's kind is one of {', '.join(KINDS)}, not {quoted(wrong[0])}")
    if wide and (relation is not None or described is True or not header):
        raise InputError(
            "a wide table's headings are its relations, so it takes no relation=, header=False or properties=True"
        )
    if wide and (other := [name for name in fields if name not in ("subject", "id", "source", *_WIDE_FIELDS)]):
        raise InputError(f"a wide table holds states, one in each cell, so it has no column for {other[0]}")
    relation = None if relation is None else names.relation_name(relation)
    kept, left = tuple(zip(listed, kinds, strict=True)), _listed(ignore, "ignore")
    return Layout(tuple(fields.items()), header, relation, kept, described is True, left, wide)


def _listed(given: Any, option: str) -> tuple[Column, ...]:
    listed = [] if given is None else given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    found = tuple(listed)
    if wrong := [each for each in found if isinstance(each, bool) or not isinstance(each, str | Integral)]:
        raise InputError(f"{option} takes headings, or positions counted from 1, not {quoted(wrong[0])}")
    return tuple(each if isinstance(each, str) else int(each) for each in found)


class Property(NamedTuple):
    name: str
    kind: str | None  # None where the column's cells must say


@dataclass
class Plan:
    """Columns go by their index."""

    fields: dict[str, int] = field(default_factory=dict)  # -1 where several columns could be the field
    properties: dict[int, Property] = field(default_factory=dict)
    rest: list[int] = field(default_factory=list)  # the relations of a wide table; in any other, what is unused
    types: dict[str, str] = field(default_factory=dict)  # of all the subjects or objects, where a heading gives it
    direction: int | None = None  # Gephi's column that says Directed or Undirected
    is_edge_list: bool = False
    missing: list[Column] = field(default_factory=list)  # those that the options name, and the table lacks
    problem: str | None = None


@lru_cache(maxsize=256)
def plan(headings: tuple[str, ...], layout: Layout) -> Plan:
    found, squeezed = Plan(), [squeeze(heading) for heading in headings]
    places = {column: _place(column, headings, squeezed, layout, found) for column in layout.named}
    found.missing = [column for column, index in places.items() if index is None]
    found.fields = {name: index for name, column in layout.columns if (index := places[column]) is not None}
    free = {index: name for index, name in enumerate(squeezed) if index not in places.values()}
    described = {index: Property(heading, None) for index, heading in enumerate(headings)}
    typed = {
        index: Property(*own) for index, heading in enumerate(headings) if (own := properties.from_heading(heading))
    }
    described |= typed
    found.properties = {index: typed[index] for index in typed if free.pop(index, None) is not None}
    wanted = [name for name in columns.FIELDS if name not in dict(layout.columns)]
    wanted = [name for name in wanted if name != "relation" or not layout.relation]
    takes_rest = layout.takes_rest
    if layout.wide:
        exact = {i: name for i, name in free.items() if name in ("subject", "entity", *map(squeeze, _WIDE_FIELDS))}
        found.fields |= columns.recognise(exact, wanted)
    elif not layout.header:
        found.fields |= zip((name for name in layout.required if name in wanted), free, strict=False)
    else:
        takes_rest |= _read_neo4j(headings, free, described, wanted, found)
        found.fields |= columns.recognise(free, [name for name in wanted if name not in found.fields])
        ends = tuple(squeezed[found.fields[end]] for end in ("subject", "object") if end in found.fields)
        found.is_edge_list |= ends in columns.EDGE_LISTS
        if ends == ("source", "target") and "type" in free.values() and (layout.relation or takes_rest):
            found.direction = squeezed.index("type")
            takes_rest = True
    for column, kind in layout.properties:
        if (index := places[column]) is not None:
            found.properties[index] = Property(described[index].name, kind or described[index].kind)
    found.rest = [index for index in free if index not in found.fields.values() and index != found.direction]
    if takes_rest:
        found.properties |= {index: described[index] for index in found.rest if headings[index]}
        found.rest = [index for index in found.rest if not headings[index]]
    found.problem = found.problem or _doubt(found, headings, layout)
    return found


def planned(rows: Iterable[Cells], layout: Layout) -> Iterator[tuple[Cells, Plan]]:
    """Each row with its plan, which is looked up only where the headings change."""
    headings, found = None, Plan()
    for row in rows:
        if row.headings is not headings:
            headings, found = row.headings, plan(row.headings, layout)
        yield row, found


def _place(column: Column, headings: tuple[str, ...], squeezed: list[str], layout: Layout, found: Plan) -> int | None:
    """A heading comes before a position: a table may have a column for each year."""
    text = str(column).strip()
    if text in headings:
        index = headings.index(text)
        if isinstance(column, int) and 1 <= column <= len(headings) and index != column - 1 and 0 not in layout.named:
            found.problem = f"{column} may be a heading or a position; write {text!r} for one, or pass header=False"
        return index
    if squeeze(text) in squeezed and not isinstance(column, int):
        return squeezed.index(squeeze(text))
    return int(text) - 1 if re.fullmatch("[0-9]{1,6}", text) and 1 <= int(text) <= len(headings) else None


def _read_neo4j(
    headings: tuple[str, ...], free: dict[int, str], described: dict[int, Property], wanted: list[str], found: Plan
) -> bool:
    """Headings such as `:START_ID(Person)` and `weight:float`, as `neo4j-admin import` takes them."""
    parts = {index: match for index, text in enumerate(headings) if (match := _NEO4J_HEADING.fullmatch(text))}
    if not {"START_ID", "END_ID"} <= {match["type"].upper() for match in parts.values()}:
        return False
    for index, match in parts.items():
        if (name := _NEO4J_FIELDS.get(match["type"].upper())) is None:
            described[index] = Property(match["name"], _NEO4J_KINDS.get(match["type"].lower(), "text"))
        if index not in free:
            continue
        if name in wanted:
            found.fields[name] = index
            found.types |= {name: match["space"]} if match["space"] else {}
        if name in wanted or match["type"].upper() == "IGNORE":
            del free[index]
        elif name is None:
            free[index] = squeeze(match["name"])
    found.is_edge_list = "subject" in found.fields
    return found.is_edge_list


def _doubt(found: Plan, headings: tuple[str, ...], layout: Layout) -> str | None:
    for name, index in found.fields.items():
        if index < 0:
            return f"several columns could be {name}; choose one with columns={{{name!r}: HEADING}} or --column"
    bare = [each.name for each in found.properties.values() if each.kind is None]
    relations = [names.relation_name(headings[index]) for index in found.rest if layout.wide and headings[index]]
    for listed in (bare, relations):
        if len(set(listed)) < len(listed):
            twice = next(name for name in listed if listed.count(name) > 1)
            return f"two columns are headed {quoted(twice)}; leave one out with ignore=[ITS POSITION]"
    return None

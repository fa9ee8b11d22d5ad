"""The names that a namespace's queries may use, and what each stands for."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.syntax.tree import Label
from graphmem.graph.layout import Column
from graphmem.values import names
from graphmem.values.errors import quoted

FACTS = frozenset({"FACT", "FORMER_FACT"})
ENTITY = frozenset({"Entity"})


@dataclass(frozen=True, eq=False)
class Catalog:
    own: dict[str, dict[str, str]]  # each table's own columns, with their types
    ends: dict[str, tuple[str, ...]]  # of each table of edges
    columns: list[Column]  # those that hold properties, in this graph
    properties: dict[str, list[str]]  # the kinds of each that the namespace has ever had
    relations: dict[str, bool]  # each that it has ever had, and whether it is of events
    types: list[str]

    @cached_property
    def node_tables(self) -> frozenset[str]:
        return frozenset(self.own.keys() - self.ends.keys())

    @cached_property
    def edge_tables(self) -> frozenset[str]:
        return frozenset(self.ends)

    def relation(self, written: str) -> str | None:
        if written in self.relations or not written.strip():
            return written if written in self.relations else None
        stored = names.relation_name(written)
        return stored if stored in self.relations else in_any_case(written, self.relations)

    def node_label(self, label: Label) -> tuple[str, str | None]:
        """Its table, and the type if it names one."""
        if label.name not in self.node_tables and (type := names.fold(label.name)) in ("thing", "value", *self.types):
            return "Entity", type
        if table := in_any_case(label.name, self.node_tables):
            return table, None
        raise unknown("type", label.name, [*self.types, *sorted(self.node_tables)], label.at)

    def edge_label(self, label: Label) -> tuple[str, str | None]:
        """Its table, and the relation if it names one."""
        if label.name not in self.edge_tables and (relation := self.relation(label.name)):
            return "FACT", relation
        if table := in_any_case(label.name, self.edge_tables):
            return table, None
        raise unknown("relation", label.name, [*self.relations, *self.ends], label.at)


def in_any_case(written: str, known: Iterable[str]) -> str | None:
    """The name that is spelled so, or else the only one that differs in case alone."""
    alike = [name for name in known if name.lower() == written.lower()]
    return written if written in alike else alike[0] if len(alike) == 1 else None


def nearest(written: str, known: Iterable[str]) -> str:
    """The end of an error about a name."""
    spelled = {name.lower(): name for name in known}
    if close := get_close_matches(written.lower(), spelled, 3):
        return f"; did you mean {' or '.join(quoted(spelled[name]) for name in close)}?"
    listed = ", ".join(map(quoted, list(spelled.values())[:12])) + (", ..." if len(spelled) > 12 else "")
    return f"; there are {listed}" if spelled else ""


def unknown(what: str, written: str, known: Iterable[str], at: int) -> PlacedError:
    return PlacedError(f"this namespace has never had the {what} {quoted(written)}{nearest(written, known)}", at)

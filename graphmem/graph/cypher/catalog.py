"""The names that a namespace's queries may use, and what each stands for."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.syntax.tree import Label
from graphmem.graph.layout import PAST, TYPED_AT, Column
from graphmem.values import names
from graphmem.values.errors import quoted

FACTS = frozenset({"FACT", "FORMER_FACT"})
ENTITY = frozenset({"Entity"})


class Outlook(NamedTuple):
    """All of a view that a plan depends on."""

    is_past: bool  # something has been recorded since its known time
    is_cut: bool  # it has only a part of valid time
    is_window: bool

    @property
    def is_narrow(self) -> bool:
        return self.is_past or self.is_cut

    @property
    def revised(self) -> dict[str, dict[str, tuple[str, ...]]]:
        """Each table's columns that may have had other values in the view, with the unseen ones that tell."""
        found: dict[str, dict[str, tuple[str, ...]]] = {}
        if self.is_narrow:
            found["Trajectory"] = {"outcome": (PAST,), "reward": (PAST,)}
        if self.is_past:
            found |= {"Entity": {"type": (TYPED_AT, PAST)}, "Observation": {"retracted_at": (PAST,)}}
            found["FACT"] = {"recorded_to": ()}
        return found

    def with_sources(self, table: str, columns: Collection[str]) -> list[str]:
        revised = self.revised.get(table, {})
        return list(dict.fromkeys([*columns, *(each for name in columns for each in revised.get(name, ()))]))


@dataclass(frozen=True, eq=False)
class Catalog:
    own: dict[str, dict[str, str]]  # each table's own columns, with their types
    ends: dict[str, tuple[str, ...]]  # of each table of edges
    columns: list[Column]  # those that hold properties, in this graph
    properties: dict[str, list[str]]  # the kinds of each that the namespace has ever had
    relations: dict[str, bool]  # each that it has ever had, and whether it is of events
    types: list[str]
    outlook: Outlook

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

"""A query as it was written. Each `at` is a position in its text, and plays no part in comparing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any


@dataclass(frozen=True)
class Term:
    """An expression.

    | `form`             | `value`                        | `parts`                                      |
    |--------------------|--------------------------------|----------------------------------------------|
    | literal            | it, and its Python type        |                                              |
    | parameter, name    | the name                       |                                              |
    | property           | the name, or None for `.*`     | its owner                                    |
    | call, distinct     | a function or an operator      | the arguments                                |
    | list               |                                | the items                                    |
    | map                | the keys                       | the values                                   |
    | projection         | the keys; None for `.*`        | the values, then the owner                   |
    | case               |                                | when, then, ..., else                        |
    | lambda             | its variables                  | its body                                     |
    | labelled           | the `Label`s                   | a node or an edge                            |
    | exists, count, ... | a `Query`                      |                                              |
    """

    form: str
    value: Any
    parts: tuple["Term", ...]
    at: int = field(compare=False)


def literal(value: object, at: int) -> Term:
    return Term("literal", (value, type(value)), (), at)


def call(name: str, at: int, *arguments: Term) -> Term:
    return Term("call", name, arguments, at)


@dataclass(frozen=True)
class Label:
    name: str
    at: int = field(compare=False)
    is_also: bool = False  # it follows another after a colon, and not after a bar


def label_sought(term: Term) -> Label | None:
    """That of `'person' IN labels(n)`."""
    match term:
        case Term("call", "IN", (Term("literal", (str(name), _), _, at), Term("call", function, (_,)))):
            return Label(name, at) if function.lower() == "labels" else None
    return None


@dataclass(frozen=True)
class Repeat:
    """The `*` of an edge."""

    least: int
    most: int | None
    mode: str  # "", TRAIL, ACYCLIC, SHORTEST or ALL SHORTEST
    weight: str | None  # the property that WSHORTEST names
    filter: Term | None  # a lambda of an edge and an inner node


@dataclass(frozen=True)
class Part:
    """A node or an edge of a pattern."""

    name: str | None
    labels: tuple[Label, ...]
    properties: Term | None
    where: Term | None
    at: int = field(compare=False)
    arrow: str = ""  # of an edge: "->", "<-" or "-"
    repeat: Repeat | None = None


@dataclass(frozen=True)
class Pattern:
    name: str | None
    parts: tuple[Part, ...]  # nodes and edges in turn
    shortest: str  # SHORTEST for shortestPath(), ALL SHORTEST for allShortestPaths(), or ""
    at: int = field(compare=False)


@dataclass(frozen=True)
class Match:
    patterns: tuple[Pattern, ...]
    where: Term | None
    is_optional: bool = False


@dataclass(frozen=True)
class Unwind:
    items: Term
    name: str


@dataclass(frozen=True)
class Item:
    term: Term
    name: str  # its alias, or else its text
    is_named: bool


@dataclass(frozen=True)
class SortKey:
    term: Term
    is_descending: bool
    nulls_first: bool


@dataclass(frozen=True)
class Projection:
    """WITH or RETURN."""

    items: tuple[Item, ...]
    at: int = field(compare=False)
    is_return: bool = True
    has_star: bool = False
    is_distinct: bool = False
    order: tuple[SortKey, ...] = ()
    skip: Term | None = None
    limit: Term | None = None
    where: Term | None = None


@dataclass(frozen=True)
class Procedure:
    name: str
    arguments: tuple[str, ...]
    yields: tuple[tuple[str, str], ...]  # a column, and its variable
    where: Term | None
    at: int = field(compare=False)


@dataclass(frozen=True)
class Subquery:
    """`CALL { }`."""

    query: "Query"
    imports: tuple[str, ...] | None  # those of `CALL (a, b) { }`
    is_optional: bool
    at: int = field(compare=False)


Clause = Match | Unwind | Projection | Procedure | Subquery


@dataclass(frozen=True)
class Query:
    arms: tuple[tuple[Clause, ...], ...]  # several, in a UNION
    is_distinct: bool = False
    explains: str = ""  # EXPLAIN or PROFILE


def descend(root: object) -> Iterator[tuple[Any, int]]:
    """Every branch of a tree, with its depth."""
    waiting = [(root, 0)]
    while waiting:
        branch, depth = waiting.pop()
        if isinstance(branch, tuple):
            waiting += [(each, depth) for each in branch]
        elif is_dataclass(branch) and not isinstance(branch, type):
            yield branch, depth
            waiting += [(getattr(branch, each.name), depth + 1) for each in fields(branch)]

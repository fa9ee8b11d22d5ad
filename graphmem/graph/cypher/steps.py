"""A query as steps over typed variables. `meaning` makes them, `planning` rewrites them, and `running` runs them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from graphmem.graph.cypher.values import BOOL, Type, type_of

EVERY_COLUMN = "*"


@dataclass(eq=False)
class Symbol:
    """A variable. Two of one name are two symbols, and two names of one value are one."""

    name: str
    type: Type


class Lookup(NamedTuple):
    """A property's name, and its column in each table that has one."""

    name: str
    columns: dict[str, str]
    is_revised: bool = False  # the view's value may not be the engine's


@dataclass(frozen=True, eq=False)
class Expr:
    """An expression.

    | `op`                          | `value`                         | `args`                         |
    |-------------------------------|---------------------------------|--------------------------------|
    | constant                      | it                              |                                |
    | parameter, given              | the user's name; ours           |                                |
    | variable                      | a `Symbol`                      |                                |
    | property                      | a `Lookup`                      | its owner                      |
    | in_table                      | tables                          | a node or an edge              |
    | is_believed                   |                                 | a node, in a narrow view       |
    | call                          | a function or an operator       | the arguments                  |
    | AND, OR, coalesce, case, list |                                 | the parts                      |
    | map                           | the keys                        | the values                     |
    | path                          |                                 | nodes and edges in turn        |
    | each                          | what to do, and the variables   | a list, a body, and any start  |
    | exists, count, collect        | a `Body`                        | the values of its imports      |
    """

    op: str
    value: Any
    args: tuple["Expr", ...]
    type: Type
    at: int

    @cached_property
    def free(self) -> frozenset[Symbol]:
        if self.op == "variable":
            return frozenset([self.value])
        used = frozenset[Symbol]().union(*[each.free for each in self.args])
        return used.difference(self.value[1]) if self.op == "each" else used

    @cached_property
    def is_random(self) -> bool:
        is_own = self.value.is_random if isinstance(self.value, Body) else self.calls("rand", "gen_random_uuid")
        return is_own or any(each.is_random for each in self.args)

    @cached_property
    def is_constant(self) -> bool:
        return not self.free and not self.is_random

    def calls(self, *names: str) -> bool:
        return self.op == "call" and self.value in names

    def rewritten(self, change: Callable[["Expr"], "Expr"]) -> "Expr":
        """With `change` applied to each branch, the innermost first."""
        return change(replace(self, args=tuple([each.rewritten(change) for each in self.args])) if self.args else self)


def constant(value: object, at: int = 0, type: Type | None = None) -> Expr:
    return Expr("constant", value, (), type or type_of(value), at)


def variable(symbol: Symbol, at: int = 0) -> Expr:
    return Expr("variable", symbol, (), symbol.type, at)


def test(name: str, *args: Expr) -> Expr:
    """A call that gives a boolean, on arguments that are known to suit it."""
    return Expr("call", name, args, BOOL, args[0].at)


def joined(op: str, parts: Iterable[Expr]) -> Expr:
    """AND or OR."""
    flat = tuple(inner for part in parts for inner in (part.args if part.op == op else [part]))
    return constant(op == "AND") if not flat else flat[0] if len(flat) == 1 else Expr(op, None, flat, BOOL, flat[0].at)


def conjuncts(condition: Expr) -> list[Expr]:
    return list(condition.args) if condition.op == "AND" else [condition]


@dataclass(eq=False)
class Step:
    keep: frozenset[Symbol] = field(default=frozenset(), kw_only=True)  # the variables that later steps use


@dataclass(eq=False)
class Arm:
    steps: list[Step]
    outputs: list[Symbol]


@dataclass(eq=False)
class Body:
    """A query, or a subquery that runs for each row. It has several arms in a UNION."""

    arms: list[Arm]
    imports: list[Symbol]
    is_distinct: bool = False
    is_random: bool = False  # if so, rows with the same imports cannot share a run


class Hop(NamedTuple):
    edge: Symbol
    source: Symbol
    target: Symbol
    is_directed: bool
    is_natural: bool  # if so, it matches a loop once though it is undirected


class Frontier(NamedTuple):
    """The steps that find a walk's edges in one direction."""

    of_some: list[Step]  # given nodes
    of_all: list[Step]


@dataclass(eq=False)
class Walk(Step):
    """A variable-length edge, from the node on its left to that on its right."""

    route: Symbol
    left: Symbol
    right: Symbol
    hop: Hop  # any one of its edges, between `near` and `far`
    near: Symbol
    far: Symbol
    least: int
    most: int | None
    mode: str  # "", TRAIL, ACYCLIC, SHORTEST or ALL SHORTEST
    is_trail: bool
    weight: Expr | None
    edge_tests: list[Expr]
    node_tests: list[Expr]  # of `far`, where the walk goes on from it
    at: int
    # Planning sets the rest.
    is_reversed: bool = False  # it is walked from the right
    knows_end: bool = False
    is_once: bool = False  # a row need not come twice
    ahead: "Frontier | None" = None
    back: "Frontier | None" = None  # for a search that also starts from its end

    @property
    def outer(self) -> frozenset[Symbol]:
        """The variables of the row that its tests use."""
        used = frozenset[Symbol]().union(*(each.free for each in self.edge_tests + self.node_tests))
        return used - {self.hop.edge, self.far}


@dataclass(eq=False)
class Match(Step):
    """Planning turns it into scans, walks and filters."""

    nodes: dict[Symbol, frozenset[str]]  # with the tables that each can be in
    hops: list[Hop]
    walks: list[Walk]
    paths: dict[Symbol, Expr]
    conditions: list[Expr]


class Variant(NamedTuple):
    """One reading of a pattern, with a single table for each part and a direction for each edge."""

    tables: dict[Symbol, str]
    hops: list[Hop]
    apart: list[tuple[Symbol, Symbol]]  # nodes that must differ


@dataclass(eq=False)
class Total:
    """A call of an aggregate function."""

    name: str
    args: tuple[Expr, ...]
    is_distinct: bool
    at: int


class SortKey(NamedTuple):
    value: Expr
    is_descending: bool
    nulls_first: bool


@dataclass(eq=False)
class Slice(Step):
    skip: Expr | None
    limit: Expr | None


@dataclass(eq=False)
class Scan(Step):
    """What the engine is asked: a connected pattern of fixed length. Its matches are joined to the rows so far."""

    variants: list[Variant]
    bound: list[Symbol]  # its nodes that the rows already have
    new: list[Symbol]
    conditions: list[Expr]
    joins: list[tuple[Expr, Expr]]  # a value of a match, and the value of the row that it must equal
    anchor: Symbol | None  # the node of which its conditions leave the fewest
    elements: dict[Symbol, set[str]] = field(default_factory=dict)  # those to give, and the columns to load with each
    columns: dict[Symbol, Expr] = field(default_factory=dict)
    totals: dict[Symbol, Total] = field(default_factory=dict)  # grouped by all the rest; the first counts the rows
    is_once: bool = False
    order: list[SortKey] = field(default_factory=list)
    slices: list[Slice] = field(default_factory=list)  # no row beyond these, in that order, is needed
    constants: list[Expr] = field(default_factory=list)
    statements: dict[Any, Any] = field(default_factory=dict)  # those written so far, by the shapes of the constants


@dataclass(eq=False)
class Filter(Step):
    condition: Expr


@dataclass(eq=False)
class Compute(Step):
    values: dict[Symbol, Expr]


@dataclass(eq=False)
class Unwind(Step):
    items: Expr
    symbol: Symbol


@dataclass(eq=False)
class Procedure(Step):
    statement: str
    columns: dict[Symbol, str]


@dataclass(eq=False)
class Apply(Step):
    """Joins each row to the rows that a body gives for it: CALL { }, or OPTIONAL MATCH."""

    body: Body
    outputs: list[Symbol]
    is_optional: bool


@dataclass(eq=False)
class Group(Step):
    keys: dict[Symbol, Expr]
    totals: dict[Symbol, Total]


@dataclass(eq=False)
class Distinct(Step):
    symbols: list[Symbol]


@dataclass(eq=False)
class Sort(Step):
    keys: list[SortKey]

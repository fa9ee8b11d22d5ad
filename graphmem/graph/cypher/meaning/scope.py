"""What the names in a part of a query stand for."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from graphmem.graph.cypher.catalog import Catalog, in_any_case, nearest
from graphmem.graph.cypher.steps import Body, Expr, Symbol, Total
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.syntax.tree import Query, Term, descend
from graphmem.graph.cypher.values import Type


class AmbiguousError(PlacedError):
    """Kùzu would read it one way, and Neo4j another."""


class EngineFunctions(Protocol):
    def names(self) -> Set[str]: ...
    def result(self, name: str, args: Sequence[Expr], at: int) -> Type: ...
    def columns(self, statement: str, at: int) -> dict[str, Type]: ...


class Asked(NamedTuple):
    """A time function's question to an edge. A graph or a natural edge that lacks that time must refuse it."""

    function: str
    natural: str
    since: Expr
    until: Expr | None  # None for a moment
    at: int


@dataclass
class Context:
    """Of one whole query."""

    catalog: Catalog
    parameters: dict[str, Type]
    engine: EngineFunctions
    subquery: Callable[[Query, "Scope"], Body]
    sees_former: bool  # whether it names FORMER_FACT
    asked: list[Asked] = field(default_factory=list)
    weights: dict[Symbol, str] = field(default_factory=dict)  # the property that each WSHORTEST path adds up
    used: list[Symbol] = field(default_factory=list)  # each use of a variable, which tells a subquery's imports
    draws: int = 0  # random calls so far, which tells whether a subquery has one


@dataclass(frozen=True)
class Scope:
    context: Context
    names: dict[str, Symbol] = field(default_factory=dict)
    lasting: dict[str, Symbol] = field(default_factory=dict)  # a subquery's imports, which no WITH drops
    computed: dict[Term, Symbol] = field(default_factory=dict)  # expressions that already have a column
    ungrouped: "Scope | None" = None  # where aggregates are allowed, the scope of their arguments
    hidden: frozenset[str] = frozenset()  # variables that a grouping or DISTINCT has left with many values to a row
    dropped: frozenset[str] = frozenset()  # in the WHERE of a WITH, those that it did not pass on
    totals: dict[Symbol, Total] = field(default_factory=dict)

    @property
    def catalog(self) -> Catalog:
        return self.context.catalog

    @property
    def visible(self) -> dict[str, Symbol]:
        return self.lasting | self.names

    @property
    def symbols(self) -> set[Symbol]:
        return {*self.visible.values(), *self.computed.values()}

    def used_since(self, mark: int) -> list[Symbol]:
        """Those of its own that have been used since `context.used` had this length."""
        return list(dict.fromkeys(filter(self.symbols.__contains__, self.context.used[mark:])))

    def find(self, name: str) -> Symbol | None:
        if (spelled := in_any_case(name, self.visible)) is None:
            return None
        self.context.used.append(symbol := self.visible[spelled])
        return symbol

    def get(self, name: str, at: int) -> Symbol:
        if (symbol := self.find(name)) is not None:
            return symbol
        self.check_is_new(name, at, is_bare=False)
        raise PlacedError(f"the variable {name} is not in scope{nearest(name, self.visible)}", at)

    def check_is_new(self, name: str, at: int, is_bare: bool) -> None:
        """In a pattern, a variable that is out of sight would silently stand for any node or edge."""
        if in_any_case(name, self.hidden):
            advice = "make it an item of its own, or put it inside an aggregate"
            raise PlacedError(f"{name} has many values in each group; {advice}", at)
        if is_bare and in_any_case(name, self.dropped):
            raise AmbiguousError(f"WITH has dropped {name}; pass it on, or give a new node another name", at)

    def with_names(self, names: dict[str, Symbol]) -> "Scope":
        """They hide earlier ones that are spelled alike, and the expressions that were computed from those."""
        rebound = {name.lower() for name, symbol in names.items() if self.names.get(name) is not symbol}
        computed = {term: symbol for term, symbol in self.computed.items() if rebound.isdisjoint(_names_in(term))}
        kept = {name: symbol for name, symbol in self.names.items() if name.lower() not in rebound}
        return replace(self, names=kept | names, computed=computed)


def _names_in(term: Term) -> set[str]:
    return {each.value.lower() for each, _ in descend(term) if isinstance(each, Term) and each.form == "name"}

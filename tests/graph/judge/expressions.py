"""Expressions. Each prints as Cypher, gives its `value` on a row, and can `check` that its variables are in scope.

A type is "text", "int", "float", "bool", "time", "span", "map" or "path"; a table's name; "natural" for a fact that
was matched by its relation; "walk" for a variable-length edge; or a list of one of these, as in "[text]".
"""

import statistics
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta

from tests.graph.judge.tables import Path, Undecided

# How tightly an expression binds.
OR, XOR, AND, NOT, COMPARISON, SUM, PRODUCT, ATOM = range(8)
GROUP = "*"  # the key under which a row holds the rows that its aggregates are over


class Invalid(Exception):
    """Shrinking has made something that is not a query."""


class Bag(list):
    """A list in no certain order, as `collect` gives."""


def ordered(items):
    if isinstance(items, Bag) and len({identity(item) for item in items}) > 1:
        raise Undecided("this depends on the order of a collected list")
    return items


def identity(value):
    """What grouping and DISTINCT compare."""
    if isinstance(value, list):
        return tuple(map(identity, ordered(value)))
    if isinstance(value, dict):
        return tuple((name, identity(item)) for name, item in value.items())
    return value.certain() if isinstance(value, Path) else value


class Part:
    """Of a query. The shrinker tries each field at its default, so a default must always be the simplest choice."""

    def children(self):
        for field in fields(self):
            value = getattr(self, field.name)
            yield from (each for each in (value if isinstance(value, tuple) else [value]) if isinstance(each, Part))

    def walk(self):
        yield self
        for child in self.children():
            yield from child.walk()

    def check(self, scope):
        for child in self.children():
            child.check(scope)

    def simpler(self):
        """What could stand in its place, besides itself with simpler fields."""
        return ()


class Expression(Part):
    level = ATOM

    def within(self, level):
        return str(self) if self.level >= level else f"({self})"

    def simpler(self):
        return (part for part in self.walk() if part is not self and getattr(part, "type", None) == self.type)

    @property
    def aggregates(self):
        return any(isinstance(part, Aggregate) for part in self.walk())


def literal(value):
    if isinstance(value, str):
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"
    if isinstance(value, datetime):
        return f"timestamp('{value.replace(tzinfo=None).isoformat(' ').removesuffix(' 00:00:00')}')"
    if isinstance(value, timedelta):
        return f"interval('{value.days} days')"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return "NULL" if value is None else str(value).lower()


@dataclass(frozen=True)
class Constant(Expression):
    constant: object
    type: str
    spelling: str | None = None

    def __str__(self):
        return self.spelling or literal(self.constant)

    def value(self, row, graph):
        return self.constant


@dataclass(frozen=True)
class Parameter(Expression):
    name: str
    constant: object
    type: str
    field: str | None = None  # it is then passed inside a dict

    def __str__(self):
        return f"${self.name}.{self.field}" if self.field else f"${self.name}"

    @property
    def given(self):
        return {"unused": 1, self.field: self.constant} if self.field else self.constant

    def value(self, row, graph):
        return self.constant

    def simpler(self):
        return [Constant(self.constant, self.type)]


@dataclass(frozen=True)
class ClockRuns(Expression):
    """True, unless the engine's clock has stood still."""

    function: str
    type = "bool"
    level = COMPARISON
    name = "just_now"

    def __str__(self):
        return f"{self.function}() >= ${self.name}"

    @property
    def given(self):
        return datetime.now(UTC) - timedelta(milliseconds=20)

    def value(self, row, graph):
        return True


@dataclass(frozen=True)
class Variable(Expression):
    name: str
    type: str

    def __str__(self):
        return self.name

    def value(self, row, graph):
        return row[self.name]

    def check(self, scope):
        if scope.get(self.name) != self.type:
            raise Invalid(self.name)


def property_of(element, name, graph):
    if element is None:
        return None
    if element.label != "Entity" or name in element.properties:
        return element.properties.get(name)
    if len(values := graph.literals(element, name)) > 1:
        raise Undecided("the entity has several values")
    return values[0] if values else None


@dataclass(frozen=True)
class Property(Expression):
    element: Variable
    name: str
    type: str

    def __str__(self):
        return f"{self.element}.{self.name}"

    def value(self, row, graph):
        return property_of(row[self.element.name], self.name, graph)


@dataclass(frozen=True)
class Call(Expression):
    function: object  # a `functions.Function`
    arguments: tuple

    @property
    def type(self):
        return self.function.result

    @property
    def level(self):
        return self.function.level

    def __str__(self):
        return self.function.template.format(*(each.within(self.function.operand_level) for each in self.arguments))

    def check(self, scope):
        if len(self.arguments) != len(self.function.parameters):
            raise Invalid(self.function.template)
        super().check(scope)

    def value(self, row, graph):
        values = [argument.value(row, graph) for argument in self.arguments]
        if not self.function.takes_null and any(value is None for value in values):
            return None
        return self.function.compute(graph, *values) if self.function.takes_graph else self.function.compute(*values)


_LOOPS = {
    "any": "any({name} IN {items} WHERE {body})",
    "all": "all({name} IN {items} WHERE {body})",
    "none": "none({name} IN {items} WHERE {body})",
    "filter": "list_filter({items}, {name} -> {body})",
    "transform": "list_transform({items}, {name} -> {body})",
    "where": "[{name} IN {items} WHERE {body}]",
    "each": "[{name} IN {items} | {body}]",
}


@dataclass(frozen=True)
class Loop(Expression):
    kind: str
    name: str
    items: Expression
    body: Expression
    type: str

    def __str__(self):
        return _LOOPS[self.kind].format(name=self.name, items=self.items.within(ATOM), body=self.body)

    def check(self, scope):
        self.items.check(scope)
        self.body.check(scope | {self.name: self.items.type[1:-1]})

    def value(self, row, graph):
        if (items := self.items.value(row, graph)) is None:
            return None
        results = [self.body.value(row | {self.name: item}, graph) for item in items]
        if self.kind in ("transform", "each"):
            return type(items)(results)
        if self.kind in ("filter", "where"):
            return type(items)(item for item, kept in zip(items, results, strict=True) if kept)
        if None in results and (self.kind != "all") not in results:
            raise Undecided("Kùzu counts a NULL as false here, and Neo4j gives NULL")
        return {"any": any(results), "all": all(results), "none": not any(results)}[self.kind]


_AGGREGATES = {
    "min": min,
    "max": max,
    "sum": lambda values: sum(values[1:], values[0]),
    "avg": statistics.fmean,
    "median": statistics.median,
    "stdev": lambda values: statistics.stdev(values) if len(values) > 1 else 0.0,
}


@dataclass(frozen=True)
class Aggregate(Expression):
    function: str
    argument: Expression | None  # None for count(*)
    type: str
    distinct: bool = False

    def __str__(self):
        return f"{self.function}({'DISTINCT ' if self.distinct else ''}{self.argument or '*'})"

    def check(self, scope):
        if GROUP not in scope:
            raise Invalid("an aggregate is out of place")
        super().check(scope[GROUP])

    def value(self, row, graph):
        if self.argument is None:
            return len(row[GROUP])
        values = [value for each in row[GROUP] if (value := self.argument.value(each, graph)) is not None]
        if self.distinct:
            values = list({identity(value): value for value in values}.values())
        if self.function == "count":
            return len(values)
        if self.function == "collect":
            return Bag(values)
        return _AGGREGATES[self.function](values) if values else None  # in Kùzu's dialect, even a sum


@dataclass(frozen=True)
class Subquery(Expression):
    template: str  # such as "EXISTS {{ MATCH {} }}"
    match: Part
    type: str  # "bool" for whether it matches, and "int" for how often

    @property
    def level(self):
        return COMPARISON if self.template == "{}" else ATOM

    def __str__(self):
        return self.template.format(self.match.body)

    def value(self, row, graph):
        count = len(self.match.matches(row, graph))
        return count > 0 if self.type == "bool" else count

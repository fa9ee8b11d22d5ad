"""The text that the engine is sent for one variant of a scan. No text of a user's is in it, but a column's name."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

from graphmem.graph.cypher.catalog import FACTS, Catalog
from graphmem.graph.cypher.planning import faults, trusted, viewing
from graphmem.graph.cypher.steps import EVERY_COLUMN, Expr, Scan, Symbol, Variant, constant, joined, test
from graphmem.graph.cypher.values import BOOL, INT
from graphmem.graph.layout import EVERY_PROPERTY, UNSEEN, stored_in

ANY_VALUE = ...  # the shape of a constant that goes as a parameter


class Statement(NamedTuple):
    match: str
    where: list[str]
    returns: str
    slots: list[int]  # the constants that it takes, each as $c<number>
    names: dict[Symbol, str]  # of its variables
    offsets: dict[Symbol, int]  # each of these three gives places among the returned columns
    loaded: dict[Symbol, dict[str, int]]
    values: dict[Symbol, int | None]  # None for what is NULL in this variant
    hints: dict[Symbol | None, str]  # for each node that it may start from, and for the one that its conditions favour
    checked: list[Symbol]  # those that the view may lack, though they pass its conditions

    def text(self, also: Sequence[str] = (), start: Symbol | None = None, limit: int | None = None) -> str:
        where = f" WHERE {' AND '.join([*also, *self.where])}" if also or self.where else ""
        returns = self.returns if limit is None else f"{self.returns} LIMIT {limit}"
        return f"MATCH {self.match}{where}{self.hints.get(start, '')} RETURN {returns}"


def constants(scan: Scan) -> list[Expr]:
    """The largest parts of its expressions that no row changes. They are computed here, and passed in."""

    def within(expr: Expr) -> Iterator[Expr]:
        if expr.is_constant:
            yield expr
        else:
            for each in [part[1]] if (part := trusted.date_part(expr)) else expr.args:
                yield from within(each)

    exprs = [*scan.conditions, *(each for total in scan.totals.values() for each in total.args)]
    return list(dict.fromkeys(each for expr in exprs for each in within(expr)))


def shape(value: Any) -> Any:
    """All of a constant that the statement's text depends on."""
    return (
        value if value is None or isinstance(value, bool) else () if value == [] else "" if value == "" else ANY_VALUE
    )


def every_column(catalog: Catalog, table: str) -> list[str]:
    """Those that a result shows."""
    return [*catalog.own[table], *([EVERY_PROPERTY] if table in FACTS and catalog.columns else [])]


def quoted_column(variable: str, column: str) -> str:
    return f"{variable}.`{column}`"


def write(scan: Scan, variant: Variant, shapes: dict[Expr, Any], catalog: Catalog) -> Statement | None:
    """None if it can have no match. `shapes` has that of each of the scan's `constants`."""
    writer = _Writer(variant, shapes)
    apart = [
        test("<>", *(Expr("variable", node, (), node.type._replace(name="NODE"), 0) for node in pair))
        for pair in variant.apart
    ]
    condition = writer.specialised(joined("AND", [*scan.conditions, *apart]))
    condition = reduce(lambda tree, change: change(tree), faults.PASSES, condition)
    if condition.op == "constant" and not condition.value:
        return None
    where = (
        []
        if condition.op == "constant"
        else list(map(writer.text, condition.args if condition.op == "AND" else [condition]))
    )
    returned: dict[str, int] = {}

    def place(text: str) -> int:
        return returned.setdefault(text, len(returned))

    offsets, loaded, values = {}, {}, dict[Symbol, int | None]()
    checked = [each for each in scan.new if viewing.needs_check(catalog.outlook, variant, each)]
    elements = {symbol: set(wanted) for symbol, wanted in scan.elements.items()}
    for symbol in checked:
        elements.setdefault(symbol, set()).update(viewing.CHECKED_BY.get(variant.tables[symbol], ()))
        elements |= {end: elements.get(end, set()) for hop in variant.hops if hop.edge is symbol for end in hop[1:3]}
    for symbol, wanted in elements.items():
        name, table = writer.names[symbol], variant.tables[symbol]
        held = [*catalog.own[table], *(each.name for each in catalog.columns if table in FACTS)]
        held += UNSEEN.get(table, ())
        columns = [
            each
            for each in held
            if each in wanted or (each == "id" and table in catalog.node_tables and symbol in scan.new)
        ]
        columns += every_column(catalog, table) if EVERY_COLUMN in wanted else []
        columns = catalog.outlook.with_sources(table, columns)
        offsets[symbol] = place(f"offset(id({name}))")
        loaded[symbol] = {column: place(quoted_column(name, column)) for column in columns}
    for symbol, read in scan.columns.items():
        values[symbol] = None if (text := writer.value(read)) is None else place(text)
    for symbol, total in scan.totals.items():
        text = writer.value(total.args[0]) if total.args else "*"
        values[symbol] = None if text is None else place(f"{total.name}({text})")
    if not returned:
        place(f"offset(id({next(iter(writer.names.values()))}))")
    returns = ", ".join(f"{text} AS r{number}" for text, number in returned.items())
    returns = f"DISTINCT {returns}" if scan.is_once and not scan.totals else returns
    hints: dict[Symbol | None, str] = {
        node: writer.hint(node) for hop in variant.hops for node in (hop.source, hop.target)
    }
    if variant.hops:
        hints[None] = hints[scan.anchor or _grouped_by(scan, variant) or variant.hops[0].source]
    where += writer.loops
    for symbol, table in variant.tables.items():
        where += viewing.conditions(catalog.outlook, table, writer.names[symbol])
    slots = sorted(writer.slots)
    return Statement(writer.pattern(), where, returns, slots, writer.names, offsets, loaded, values, hints, checked)


def _grouped_by(scan: Scan, variant: Variant) -> Symbol | None:
    """The one end of an edge by which it is totalled. From there, the engine counts a node's edges without a join."""
    read = {*scan.elements, *(column.args[0].value for column in scan.columns.values())}
    ends = read & {variant.hops[0].source, variant.hops[0].target}
    return ends.pop() if scan.totals and len(variant.hops) == len(ends) == 1 else None


class _Writer:
    def __init__(self, variant: Variant, shapes: dict[Expr, Any]) -> None:
        ends = {hop.edge: Symbol("end", hop.target.type) for hop in variant.hops if hop.source is hop.target}
        tables = variant.tables | {
            ends[hop.edge]: variant.tables[hop.target] for hop in variant.hops if hop.edge in ends
        }
        hops = [hop._replace(target=ends.get(hop.edge, hop.target)) for hop in variant.hops]
        self._variant, self._shapes = Variant(tables, hops, []), shapes
        self._numbers = {expr: number for number, expr in enumerate(shapes)}
        self.names = {symbol: f"v{number}" for number, symbol in enumerate(tables)}
        # An edge from a node to itself cannot be given a hint, so its far end is a second variable.
        pairs = [(self.names[hop.source], self.names[hop.target]) for hop in hops if hop.edge in ends]
        self.loops = [f"offset(id({one})) = offset(id({other}))" for one, other in pairs]
        self.slots: set[int] = set()

    def pattern(self) -> str:
        def part(symbol: Symbol) -> str:
            return f"{self.names[symbol]}:{stored_in(self._variant.tables[symbol])}"

        hops = [f"({part(hop.source)})-[{part(hop.edge)}]->({part(hop.target)})" for hop in self._variant.hops]
        return ", ".join(hops) or f"({part(next(iter(self.names)))})"

    def hint(self, start: Symbol) -> str:
        """To follow the edges from one node.

        Ladybug: left to its own order, it loses the condition on the first of two edges. Both: they read every edge,
        even from a single node, as soon as edges have a condition.
        """
        order, reached, hops = self.names[start], {start}, list(self._variant.hops)
        while hops:
            hop = max(hops, key=lambda each: (each.source in reached) + (each.target in reached))
            hops.remove(hop)
            for symbol in (hop.edge, hop.source, hop.target):
                order = order if symbol in reached else f"({order} JOIN {self.names[symbol]})"
                reached.add(symbol)
        return f" HINT {order}"

    def specialised(self, expr: Expr) -> Expr:
        """With what this variant and these constants settle."""
        tables = self._variant.tables
        if expr in self._shapes:
            if (known := self._shapes[expr]) is ANY_VALUE:
                return Expr("slot", self._numbers[expr], (), expr.type, expr.at)
            return constant([] if known == () else known)
        if trusted.is_column(expr):
            column = expr.value.columns.get(tables[symbol := expr.args[0].value])
            return (
                constant(None)
                if column is None
                else Expr("column", quoted_column(self.names[symbol], column), (), expr.type, 0)
            )
        if expr.op == "in_table":
            return constant(tables[expr.args[0].value] in expr.value)
        if expr.op == "call" and expr.args[0].op == "variable":  # two nodes, or two edges
            one, other = (each.value for each in expr.args)
            if one is other or tables[one] != tables[other]:
                order = (tables[one] > tables[other]) - (tables[one] < tables[other])
                return constant({"=": order == 0, "<>": order != 0, "<": order < 0, ">": order > 0}[expr.value])
            offsets = (Expr("column", f"offset(id({self.names[each]}))", (), INT, 0) for each in (one, other))
            return Expr("call", expr.value, tuple(offsets), BOOL, 0)
        if part := trusted.date_part(expr):
            return Expr("date_part", part[0], (self.specialised(part[1]),), INT, 0)
        return replace(expr, args=tuple(map(self.specialised, expr.args)))

    def value(self, expr: Expr) -> str | None:
        """None if it is NULL."""
        tree = self.specialised(expr)
        return None if _has_null(tree) else self.text(tree)

    def text(self, tree: Expr) -> str:
        args = list(map(self.text, tree.args))
        match tree.op, tree.value:
            case "column", text:
                return f"({text} = true)" if tree.type == BOOL else str(text)
            case "slot", number:
                self.slots.add(number)
                is_narrow = INT in (tree.type, tree.type.item)  # it would have the narrowest type that fits
                return f"CAST($c{number} AS {tree.type})" if is_narrow else f"$c{number}"
            case "constant", value:
                return {"": "''", True: "true", False: "false"}[value]
            case "date_part", unit:
                return f"date_part('{unit}', {args[0]})"
            case "AND" | "OR", _:
                return f"({f' {tree.op} '.join(args)})"
            case _, "IS NULL":
                return f"({args[0]} IS NULL)"
            case _, "NOT":
                return f"(NOT {args[0]})"
        if tree.value in trusted.INFIX:
            return f"({args[0]} {tree.value} {args[1]})"
        return f"{trusted.FUNCTIONS[tree.value]}({', '.join(args)})"


def _has_null(tree: Expr) -> bool:
    return (tree.op == "constant" and tree.value is None) or any(map(_has_null, tree.args))

"""Computes an expression for every row of a frame. A part that a row does not reach is not computed for it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from graphmem.graph.cypher import functions
from graphmem.graph.cypher.functions import dates, lists
from graphmem.graph.cypher.meaning import typing
from graphmem.graph.cypher.running import delegation, frames
from graphmem.graph.cypher.running.frames import UNIT, Column, Frame
from graphmem.graph.cypher.running.graph import Graph
from graphmem.graph.cypher.running.presence import Presence
from graphmem.graph.cypher.steps import Body, Expr, Lookup
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.values import ANY, NULL, Element, Interval, Route, Type, type_of

# For each distinct row of a body's imports, the numbers of its rows in the frame that follows.
RunBody = Callable[[Body, Frame], tuple[list[list[int]], list[Column]]]

_QUANTIFIERS: dict[str, Callable[[int, int], bool]] = {
    "all": lambda true, count: true == count,
    "any": lambda true, _: true > 0,
    "none": lambda true, _: true == 0,
    "single": lambda true, _: true == 1,
}
_resolve = lru_cache(maxsize=4096)(functions.resolve)


def placed(error: Exception, at: int) -> PlacedError:
    """What a function raised, as an error of the query's."""
    if isinstance(error, ZeroDivisionError):
        return PlacedError("division by zero", at)
    if isinstance(error, OverflowError):
        return PlacedError("this makes a time outside the years 1 to 9999, or a number that is too large", at)
    return PlacedError(str(error), at)


class Evaluator:
    def __init__(
        self,
        graph: Graph,
        engines: delegation.Functions,
        parameters: dict[str, Any],
        given: dict[str, Any],
        run_body: RunBody,
    ) -> None:
        self._graph, self._run_body = graph, run_body
        self.presence, self.engines = Presence(graph), engines
        self._inputs = {"parameter": parameters, "given": given}
        self._constants: dict[Expr, Any] = {}

    def constant(self, expr: Expr) -> Any:
        if expr.op == "constant":
            return expr.value
        if expr.op in self._inputs:
            return self._inputs[expr.op][expr.value]
        if expr not in self._constants:
            self._constants[expr] = self._compute(expr, UNIT)[0]
        return self._constants[expr]

    def column(self, expr: Expr, frame: Frame) -> Column:
        if not frame.size:
            return []
        if expr.op == "variable":
            return frame.columns[expr.value]
        return [self.constant(expr)] * frame.size if expr.is_constant else self._compute(expr, frame)

    def rows_where(self, condition: Expr, frame: Frame) -> Sequence[int]:
        rows: Sequence[int] = range(frame.size)
        for part in condition.args if condition.op == "AND" else [condition]:
            rows = [row for row, holds in zip(rows, self._on(part, frame, rows), strict=True) if holds]
        return rows

    def _on(self, expr: Expr, frame: Frame, rows: Sequence[int]) -> Column:
        return self.column(expr, frame if len(rows) == frame.size else frame.take(rows, expr.free))

    def _compute(self, expr: Expr, frame: Frame) -> Column:
        try:
            match expr.op:
                case "AND" | "OR":
                    return self._logic(expr, frame)
                case "coalesce" | "case":
                    return self._choice(expr, frame)
                case "each":
                    return self._each(expr, frame)
            columns = [self.column(each, frame) for each in expr.args]
            match expr.op:
                case "call":
                    return self._call(expr, tuple(each.type for each in expr.args), columns, frame.size)
                case "property":
                    return self._property(expr, columns[0])
                case "in_table":
                    return [None if each is None else getattr(each, "table", "") in expr.value for each in columns[0]]
                case "is_believed":
                    return self.presence.believed(columns[0])
                case "id":
                    return [
                        each and {"offset": each.offset, "table": self.engines.number_of(each.table)}
                        for each in columns[0]
                    ]
                case "exists" | "count" | "collect":
                    return self._subquery(expr, columns, frame.size)
            rows = zip(*columns, strict=True) if columns else [()] * frame.size
            if expr.op == "map":
                return [dict(zip(expr.value, row, strict=True)) for row in rows]
            return list(map(_route if expr.op == "path" else list, rows))
        except (ValueError, ArithmeticError, TypeError, AttributeError) as error:
            raise placed(error, expr.at) from error

    def _logic(self, expr: Expr, frame: Frame) -> Column:
        decisive = expr.op == "OR"
        found: Column = [not decisive] * frame.size
        rows: Sequence[int] = range(frame.size)
        for part in expr.args:
            for row, value in zip(rows, self._on(part, frame, rows), strict=True):
                if value is None or value is decisive:
                    found[row] = value
            rows = [row for row in rows if found[row] is not decisive]
        return found

    def _choice(self, expr: Expr, frame: Frame) -> Column:
        found: Column = [None] * frame.size
        rows: Sequence[int] = range(frame.size)

        def fill(part: Expr, rows: Sequence[int]) -> None:
            for row, value in zip(rows, self._on(part, frame, rows), strict=True):
                found[row] = value

        if expr.op == "coalesce":
            for part in expr.args:
                fill(part, rows)
                rows = [row for row in rows if found[row] is None]
            return found
        for when, then in zip(expr.args[:-1:2], expr.args[1::2], strict=True):
            tested = list(zip(rows, self._on(when, frame, rows), strict=True))
            fill(then, [row for row, holds in tested if holds])
            rows = [row for row, holds in tested if not holds]
        fill(expr.args[-1], rows)
        return found

    def lists(self, expr: Expr, frame: Frame) -> Column:
        found = self.column(expr, frame)
        if expr.type == ANY and (wrong := [each for each in found if not isinstance(each, list | None)]):
            raise PlacedError(f"this must be a list, and it is {type_of(wrong[0])}", expr.at)
        return found

    def _each(self, expr: Expr, frame: Frame) -> Column:
        (kind, symbols), body, every = expr.value, expr.args[1], self.lists(expr.args[0], frame)
        if kind == "reduce":
            return self._reduce(expr, frame, every)
        rows = [row for row, items in enumerate(every) for _ in items or ()]
        flat = list(chain.from_iterable(filter(None, every)))
        values = iter(self.column(body, frame.take(rows, body.free).plus({symbols[0]: flat})))
        found: Column = []
        for items in every:
            results = list(islice(values, len(items or ())))
            if items is None or kind == "transform":
                found.append(None if items is None else results)
            elif kind == "filter":
                found.append([item for item, holds in zip(items, results, strict=True) if holds])
            else:  # as in the engine, NULL counts as false
                found.append(_QUANTIFIERS[kind](results.count(True), len(items)))
        return found

    def _reduce(self, expr: Expr, frame: Frame, every: Column) -> Column:
        (total, item), body, has_start = expr.value[1], expr.args[1], len(expr.args) == 3
        starts = self.column(expr.args[2], frame) if has_start else [items[0] if items else None for items in every]
        found = [None if items is None else start for items, start in zip(every, starts, strict=True)]
        place, rows = int(not has_start), list(range(frame.size))
        while rows := [row for row in rows if place < len(every[row] or ())]:
            both = {total: frames.picked(found, rows), item: [every[row][place] for row in rows]}
            for row, value in zip(rows, self.column(body, frame.take(rows, body.free).plus(both)), strict=True):
                found[row] = value
            place += 1
        return found

    def _call(
        self, expr: Expr, types: tuple[Type, ...], columns: list[Column], size: int, is_exact: bool = False
    ) -> Column:
        name, overload = expr.value, _resolve(expr.value, types)
        if overload is None and not is_exact and typing.are_partly_unknown(types):
            return self._call_by_values(expr, columns, size)
        if overload and overload.only_ascii and not all(each.isascii() for each in columns[0] if each):
            overload = None
        if overload is None:
            return self._delegate(expr, types, columns, size)
        compute = overload.compute
        if name == "IN" and types[0].name == types[1].each.name in ("STRING", "INT64", "TIMESTAMP", "NODE", "REL"):
            distinct = {id(each): each for each in columns[1] if each is not None}  # many rows have the same one
            members = {key: set(each) for key, each in distinct.items()}
            return [
                None if item is None or items is None else item in members[id(items)]
                for item, items in zip(*columns, strict=True)
            ]
        if not columns:
            return [compute() for _ in range(size)]
        if overload.sees_null:
            return list(map(compute, *columns))
        if len(columns) == 1:
            return [None if each is None else compute(each) for each in columns[0]]
        if len(columns) == 2:
            return [
                None if one is None or other is None else compute(one, other)
                for one, other in zip(*columns, strict=True)
            ]
        return [None if None in row else compute(*row) for row in zip(*columns, strict=True)]

    def _call_by_values(self, expr: Expr, columns: list[Column], size: int) -> Column:
        """Where only the values tell which function is meant."""
        alike = defaultdict[tuple[Type, ...], list[int]](list)
        for row, types in enumerate(zip(*(map(type_of, column) for column in columns), strict=True)):
            alike[types].append(row)
        found: Column = [None] * size
        for types, rows in alike.items():
            results = self._call(
                expr, types, [frames.picked(column, rows) for column in columns], len(rows), is_exact=True
            )
            for row, value in zip(rows, results, strict=True):
                found[row] = value
        return found

    def _delegate(self, expr: Expr, types: tuple[Type, ...], columns: list[Column], size: int) -> Column:
        found: Column = [None] * size
        is_strict = expr.value not in typing.SEES_NULL
        if is_strict and NULL in types:
            return found
        if expr.value not in self.engines.names():
            raise typing.unsuited(expr.value, types, expr.at)
        rows = [row for row in range(size) if not (is_strict and any(column[row] is None for column in columns))]
        results = (
            self.engines.call(expr, types, [frames.picked(column, rows) for column in columns], len(rows))
            if rows
            else []
        )
        for row, value in zip(rows, results, strict=True):
            found[row] = value
        return found

    def _property(self, expr: Expr, owners: Column) -> Column:
        lookup: Lookup = expr.value
        if columns := lookup.columns:
            self._graph.load(owners, columns)
        if expr.args[0].type.name in ("NODE", "REL"):
            return [each and each.columns.get(columns.get(each.table)) for each in owners]

        def read(owner: Any) -> Any:
            if isinstance(owner, Element):
                return owner.columns.get(columns.get(owner.table, ""))
            if isinstance(owner, dict):
                return lists.field(owner, lookup.name)
            if isinstance(owner, date | Interval):
                return dates.accessor(lookup.name, owner)
            raise ValueError(f"a {type_of(owner)} has no properties")

        return [None if each is None else read(each) for each in owners]

    def _subquery(self, expr: Expr, columns: list[Column], size: int) -> Column:
        body: Body = expr.value
        matches, outputs = self._run_body(body, Frame(dict(zip(body.imports, columns, strict=True)), size))
        if expr.op == "collect":
            return [frames.picked(outputs[0], rows) if rows else [] for rows in matches]
        return list(map(bool if expr.op == "exists" else len, matches))


def _route(parts: tuple[Any, ...]) -> Route:
    nodes, edges = [parts[0]], list[Element]()
    for edge, node in zip(parts[1::2], parts[2::2], strict=True):
        nodes += edge.nodes[1:] if isinstance(edge, Route) else [node]
        edges += edge.edges if isinstance(edge, Route) else [edge]
    return Route(tuple(nodes), tuple(edges), False)

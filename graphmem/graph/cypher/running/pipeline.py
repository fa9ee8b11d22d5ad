"""Runs steps, each on the frames that the one before it gives. A LIMIT stops those before it."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from typing import Any

from graphmem.graph.cypher import steps
from graphmem.graph.cypher.functions.aggregates import AGGREGATES
from graphmem.graph.cypher.functions.lists import distinct
from graphmem.graph.cypher.functions.operators import rank
from graphmem.graph.cypher.running import arrow, delegation, frames, walking
from graphmem.graph.cypher.running.evaluation import Evaluator, placed
from graphmem.graph.cypher.running.frames import ROW, Column, Frame
from graphmem.graph.cypher.running.graph import Graph
from graphmem.graph.cypher.running.scanning import Scanner
from graphmem.graph.cypher.steps import Apply, Arm, Body, Distinct, Expr, Group, Scan, Slice, Sort, Step, Symbol, Total
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.values import ANY, DOUBLE
from graphmem.values.errors import quoted

Frames = Iterator[Frame]

_NEEDS_ALL_ROWS = Group | Distinct | Sort | Slice
_MAX_LIMIT = 2**62


class Pipeline:
    def __init__(
        self, graph: Graph, engines: delegation.Functions, parameters: dict[str, Any], given: dict[str, Any]
    ) -> None:
        self.graph, self.warnings = graph, list[str]()
        self.evaluator = Evaluator(graph, engines, parameters, given, self._for_each)

    def rows(self, body: Body) -> Iterator[list[Column]]:
        """The columns of a whole query, a chunk of rows at a time."""
        seen = set[Hashable]()
        for arm in body.arms:
            for frame in self.run(arm.steps, frames.UNIT):
                columns = [frame.columns[each] for each in arm.outputs]
                if body.is_distinct:
                    rows = _unseen(frames.row_keys([(each, ANY) for each in columns], frame.size), seen)
                    columns = [frames.picked(each, rows) for each in columns]
                yield columns

    def run(self, plan: Sequence[Step], start: Frame, lasting: Frame = frames.UNIT) -> Frames:
        """`lasting` is one row, whose values every row has."""
        flow: Frames = iter([start] if start.size else [])
        for step in plan:
            is_first = step is plan[0] and start.size == 1
            flow = filter(lambda frame: frame.size, self._step(step, flow, is_first, lasting))
        return flow

    def _step(self, step: Step, flow: Frames, is_first: bool, lasting: Frame) -> Frames:
        evaluator = self.evaluator
        match step:
            case Scan():
                return self._scan(step, flow, is_first)
            case steps.Walk():
                return walking.Walking(step, self.graph, evaluator, self.run, self.warnings).over(flow)
            case steps.Filter():
                return (frame.take(evaluator.rows_where(step.condition, frame), step.keep) for frame in flow)
            case steps.Compute():
                return (
                    frame.plus({name: evaluator.column(value, frame) for name, value in step.values.items()})
                    for frame in flow
                )
            case steps.Unwind():
                return self._unwind(step, flow)
            case steps.Procedure():
                return self._procedure(step, flow)
            case Apply():
                return self._apply(step, flow)
            case Group():
                return self._group(step, flow, lasting)
            case Distinct():
                return _distinct(step, flow)
            case Sort():
                return self._sort(step, flow)
        assert isinstance(step, Slice)
        return self._slice(step, flow)

    def _scan(self, scan: Scan, flow: Frames, is_first: bool) -> Frames:
        scanner, sizes = None, frames.chunk_sizes()
        for frame in flow:
            scanner = scanner or Scanner(scan, self.graph, self.evaluator)
            if is_first and not scan.bound and not scan.joins:
                yield from scanner.start(frame, self._most(scan.slices))
            else:
                yield from scanner.join(frame, sizes)

    def _unwind(self, step: steps.Unwind, flow: Frames) -> Frames:
        sizes = frames.chunk_sizes()
        for frame in flow:
            for rows, items in frames.paired((each or () for each in self.evaluator.lists(step.items, frame)), sizes):
                yield frame.take(rows, step.keep).plus({step.symbol: items})

    def _procedure(self, step: steps.Procedure, flow: Frames) -> Frames:
        table = self.evaluator.engines.procedure(step.statement)
        found = Frame({symbol: arrow.values(table[name]) for symbol, name in step.columns.items()}, len(table))
        for frame in flow:
            for rows, others in frames.paired([range(found.size)] * frame.size, frames.chunk_sizes()):
                yield frame.take(rows, step.keep).plus(found.take(others).columns)

    def _apply(self, step: Apply, flow: Frames) -> Frames:
        sizes = frames.chunk_sizes()
        for frame in flow:
            matches, outputs = self._for_each(step.body, frame)
            if step.is_optional:
                matches, outputs = [each or [-1] for each in matches], [[*column, None] for column in outputs]
            for rows, others in frames.paired(matches, sizes):
                new = {
                    symbol: frames.picked(column, others) for symbol, column in zip(step.outputs, outputs, strict=True)
                }
                yield frame.take(rows, step.keep).plus(new)

    def _for_each(self, body: Body, frame: Frame) -> tuple[list[list[int]], list[Column]]:
        """Run a body once for each distinct row of its imports. Gives each row's places in the columns that follow."""
        keys = frames.row_keys([(frame.columns[each], each.type) for each in body.imports], frame.size)
        firsts, numbers = frames.numbered(range(frame.size) if body.is_random else keys)
        imports = Frame({each: frames.picked(frame.columns[each], firsts) for each in body.imports}, len(firsts))
        owners, outputs = list[int](), [Column() for _ in body.arms[0].outputs]
        for arm in body.arms:
            for found in self._arm(arm, imports.plus({ROW: list(range(imports.size))})):
                owners += found.columns[ROW]
                for column, symbol in zip(outputs, arm.outputs, strict=True):
                    column += found.columns[symbol]
        rows: Sequence[int] = range(len(owners))
        if body.is_distinct:
            rows = _unseen(frames.row_keys([(each, ANY) for each in (owners, *outputs)], len(owners)), set())
        places = [list[int]() for _ in firsts]
        for row in rows:
            places[owners[row]].append(row)
        return frames.picked(places, numbers), outputs

    def _arm(self, arm: Arm, imports: Frame) -> Frames:
        """The steps that treat each row alone run for all the imports at once, and the rest for each in turn."""
        split = next((place for place, step in enumerate(arm.steps) if isinstance(step, _NEEDS_ALL_ROWS)), None)
        if split is None or imports.size == 1:
            return self.run(arm.steps, imports, imports if imports.size == 1 else frames.UNIT)
        found, places = (
            frames.concatenated(self.run(arm.steps[:split], imports)),
            [list[int]() for _ in range(imports.size)],
        )
        for row, owner in enumerate(found.columns.get(ROW, ())):
            places[owner].append(row)
        each = (
            self.run(arm.steps[split:], found.take(rows), imports.take([owner])) for owner, rows in enumerate(places)
        )
        return chain.from_iterable(each)

    def _group(self, step: Group, flow: Frames, lasting: Frame) -> Frames:
        numbers: dict[Hashable, int] = {} if step.keys else {(): 0}
        keys: dict[Symbol, Column] = {symbol: [] for symbol in step.keys}
        gathered: dict[Symbol, list[Any]] = {
            symbol: [] for symbol in step.totals
        }  # for each group, its values or its count
        for frame in flow:
            columns = {symbol: self.evaluator.column(value, frame) for symbol, value in step.keys.items()}
            groups = []
            for row, key in enumerate(
                frames.row_keys([(each, symbol.type) for symbol, each in columns.items()], frame.size)
                if step.keys
                else ()
            ):
                if key not in numbers:
                    numbers[key] = len(numbers)
                    for symbol, column in columns.items():
                        keys[symbol].append(column[row])
                groups.append(numbers[key])
            for symbol, total in step.totals.items():
                self._gather(total, frame, groups, gathered[symbol], len(numbers))
        totals = {symbol: self._totals(total, gathered[symbol], len(numbers)) for symbol, total in step.totals.items()}
        yield lasting.take([0] * len(numbers)).plus(keys | totals)

    def _gather(self, total: Total, frame: Frame, groups: list[int], gathered: list[Any], count: int) -> None:
        """`groups` is empty where all the rows are one."""
        values = self.evaluator.column(total.args[0], frame) if total.args else [True] * frame.size
        only_counts = total.name == "count" and not total.is_distinct
        gathered += (0 if only_counts else [] for _ in range(count - len(gathered)))
        if not groups:
            gathered[0] += (
                len(values) - values.count(None) if only_counts else [each for each in values if each is not None]
            )
        elif only_counts:
            for group, value in zip(groups, values, strict=True):
                gathered[group] += value is not None
        else:
            for group, value in zip(groups, values, strict=True):
                if value is not None:
                    gathered[group].append(value)

    def _totals(self, total: Total, gathered: list[Any], count: int) -> Column:
        if total.name == "count" and not total.is_distinct:
            return gathered or [0] * count
        aggregate, options = AGGREGATES[total.name], list(map(self.evaluator.constant, total.args[1:]))
        every = map(distinct, gathered or [[]] * count) if total.is_distinct else gathered or [[]] * count
        try:
            return [aggregate.compute(values, *options) if values or aggregate.takes_none else None for values in every]
        except (ValueError, ArithmeticError, TypeError) as error:
            raise placed(error, total.at) from error

    def _sort(self, step: Sort, flow: Frames) -> Frames:
        frame = frames.concatenated(flow)
        rows = list(range(frame.size))
        for key in reversed(step.keys):
            column, type = self.evaluator.column(key.value, frame), key.value.type
            is_plain = type.is_scalar and not (type == DOUBLE and any(each != each for each in column))
            ranks = column if is_plain else list(map(rank, column))
            present = sorted(
                [row for row in rows if column[row] is not None], key=ranks.__getitem__, reverse=key.is_descending
            )
            absent = [row for row in rows if column[row] is None]
            rows = absent + present if key.nulls_first else present + absent
        sizes, start = frames.chunk_sizes(), 0
        while start < len(rows):
            yield frame.take(rows[start : (start := start + next(sizes))], step.keep)

    def _count(self, count: Expr | None, keyword: str) -> int | None:
        if count is None:
            return None
        if type(value := self.evaluator.constant(count)) is not int or value < 0:
            raise PlacedError(f"{keyword} must be a whole number, 0 or more, not {quoted(value)}", count.at)
        return value

    def _most(self, slices: list[Slice]) -> int | None:
        """How many rows these can use."""
        most = _MAX_LIMIT
        for each in reversed(slices):
            limit = self._count(each.limit, "LIMIT")
            most = (self._count(each.skip, "SKIP") or 0) + (most if limit is None else min(most, limit))
        return most if most < _MAX_LIMIT else None

    def _slice(self, step: Slice, flow: Frames) -> Frames:
        skip, limit = self._count(step.skip, "SKIP") or 0, self._count(step.limit, "LIMIT")
        left = _MAX_LIMIT if limit is None else limit
        while left and (frame := next(flow, None)):
            rows = range(frame.size)[skip : skip + left]
            skip, left = max(skip - frame.size, 0), left - len(rows)
            yield frame if len(rows) == frame.size else frame.take(rows, step.keep)


def _distinct(step: Distinct, flow: Frames) -> Frames:
    seen = set[Hashable]()
    for frame in flow:
        keys = frames.row_keys([(frame.columns[each], each.type) for each in step.symbols], frame.size)
        yield frame.take(_unseen(keys, seen), step.keep)


def _unseen(keys: Sequence[Hashable], seen: set[Hashable]) -> list[int]:
    rows = []
    for row, key in enumerate(keys):
        if key not in seen:
            seen.add(key)
            rows.append(row)
    return rows

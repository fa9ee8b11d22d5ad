"""Asks the engine for a scan's matches, and joins them to rows. No NULL of a row ever reaches the engine."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress
from typing import Any

import pyarrow as pa

from graphmem.graph.cypher.functions.operators import READ_TEXT_AS
from graphmem.graph.cypher.planning import statements
from graphmem.graph.cypher.planning.statements import Statement
from graphmem.graph.cypher.running import arrow, frames
from graphmem.graph.cypher.running.evaluation import Evaluator
from graphmem.graph.cypher.running.frames import Column, Frame
from graphmem.graph.cypher.running.graph import MAX_LISTED, ROWS_PER_LOOKUP, Graph, Restriction
from graphmem.graph.cypher.steps import Scan, Symbol, Variant
from graphmem.graph.cypher.values import ANY, STRING, keys_of

_MIN_ROWS_FOR_TOP = 200


class Scanner:
    def __init__(self, scan: Scan, graph: Graph, evaluator: Evaluator) -> None:
        self._scan, self._graph, self._evaluator = scan, graph, evaluator
        self._given = [_sendable(evaluator.constant(each)) for each in scan.constants]
        self._whole: tuple[Frame, dict[Hashable, list[int]]] | None = None

    def statements(self) -> list[tuple[Variant, Statement]]:
        scan, shapes = self._scan, tuple(map(statements.shape, self._given))
        if shapes not in scan.statements:
            known = dict(zip(scan.constants, shapes, strict=True))
            written = ((each, statements.write(scan, each, known, self._graph.catalog)) for each in scan.variants)
            scan.statements[shapes] = [(variant, statement) for variant, statement in written if statement]
        found: list[tuple[Variant, Statement]] = scan.statements[shapes]
        self._graph.require(table for variant, _ in found for table in variant.tables.values())
        return [each for each in found if self._graph.has_rows(each[0].tables.values())]

    def start(self, frame: Frame, most: int | None) -> Iterator[Frame]:
        """Join to one row that plays no part. `most` matches are enough."""
        sizes = frames.chunk_sizes()
        for variant, statement in self.statements():
            enough = None if statement.checked else most
            table = self._ask(statement, [], None, None if self._scan.order else enough)
            if self._scan.order and enough is not None and len(table) > max(enough, _MIN_ROWS_FOR_TOP):
                table = self._top(table, statement, enough)
            while len(table):
                size = min(next(sizes), len(table))
                matches = self._frame(table.slice(0, size), variant, statement)
                yield frame.take([0] * matches.size, self._scan.keep).plus(matches.columns)
                table = table.slice(size)

    def join(self, frame: Frame, sizes: Iterator[int]) -> Iterator[Frame]:
        scan = self._scan
        outer = [self._evaluator.column(value, frame) for _, value in scan.joins]
        matches, index = self._whole or self._indexed(frame, outer)
        columns = {symbol: each for symbol, each in matches.columns.items() if symbol not in scan.bound}
        new = Frame(columns, matches.size)
        for rows, others in frames.paired([index.get(key, ()) for key in self._keys(frame, outer)], sizes):
            yield frame.take(rows, scan.keep).plus(new.take(others, scan.keep).columns)

    def _keys(self, frame: Frame, values: list[Column]) -> Sequence[Hashable]:
        columns = [
            frame.columns[node] if node.type != ANY else keys_of(frame.columns[node], ANY) for node in self._scan.bound
        ]
        for column, pair in zip(values, self._scan.joins, strict=True):
            columns.append(list(map(_as_number, column)) if ANY in (each.type for each in pair) else column)
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True)) if columns else [()] * frame.size

    def _indexed(self, frame: Frame, outer: list[Column]) -> tuple[Frame, dict[Hashable, list[int]]]:
        parts, is_whole = [], not self._scan.bound
        for variant, statement in self.statements():
            start, every = self._restrictions(variant, statement, frame, outer)
            for restrictions in every:
                is_whole &= not restrictions
                parts.append(self._frame(self._ask(statement, restrictions, start), variant, statement))
        matches, index = frames.concatenated(parts), defaultdict[Hashable, list[int]](list)
        if matches.size:
            inner = [self._evaluator.column(value, matches) for value, _ in self._scan.joins]
            for row, key in enumerate(self._keys(matches, inner)):
                if not inner or all(column[row] is not None for column in inner):
                    index[key].append(row)
        if is_whole and parts:
            self._whole = matches, index
        return matches, index

    def _restrictions(
        self, variant: Variant, statement: Statement, frame: Frame, outer: list[Column]
    ) -> tuple[Symbol | None, list[list[Restriction]]]:
        """Where to start; and for each statement to send, what keeps it to matches that some row could join."""
        choices: list[list[Restriction]] = []
        start = next(iter(self._scan.bound), None)
        for node in self._scan.bound:
            nodes = {each for each in frame.columns[node] if getattr(each, "table", None) == variant.tables[node]}
            if not nodes:
                return None, []
            choices.append(self._graph.restrictions(statement.names[node], nodes, may_split=not choices))
        for (inner, value), column in zip(self._scan.joins, outer, strict=True):
            read = self._scan.columns.get(inner.value) if inner.op == "variable" else None
            if choices or read is None or not inner.type == value.type == STRING:
                continue
            owner, wanted = read.args[0].value, sorted(set(column) - {None})
            if not wanted or (held := read.value.columns.get(variant.tables[owner])) is None:
                return None, []
            text = statements.quoted_column(statement.names[owner], held)
            if len(wanted) == 1 or (
                held == "id" and owner.type.name == "NODE" and len(wanted) <= self._graph.rows // ROWS_PER_LOOKUP
            ):
                choices.append([(f"{text} = $wanted", {"wanted": each}) for each in wanted])
            elif len(wanted) <= MAX_LISTED:
                choices.append([(f"{text} IN $wanted", {"wanted": wanted})])
            start = owner if choices and owner.type.name == "NODE" else None
        rest = [each[0] for each in choices[1:]]
        return start, [[first, *rest] for first in choices[0]] if choices else [[]]

    def _ask(
        self, statement: Statement, restrictions: Sequence[Restriction], start: Symbol | None, limit: int | None = None
    ) -> Any:
        given = {f"c{number}": self._given[number] for number in statement.slots}
        for _, more in restrictions:
            given |= more
        table = self._graph.ask(statement.text([condition for condition, _ in restrictions], start, limit), given)
        if self._scan.totals and len(table) == 1:  # with nothing to group by, there is a row even of no matches
            count = table.column(statement.values[next(iter(self._scan.totals))])[0].as_py()
            return table if count else table.slice(0, 0)
        return table

    def _top(self, table: Any, statement: Statement, most: int) -> Any:
        import pyarrow.compute as pc  # slow to load

        keys, order = {}, []
        for number, key in enumerate(self._scan.order):
            if (place := statement.values[key.value.value]) is not None:
                if (column := table.column(place)).null_count:
                    keys[f"null{number}"] = pc.is_null(column)
                    order.append((f"null{number}", "descending" if key.nulls_first else "ascending"))
                keys[f"key{number}"] = column
                order.append((f"key{number}", "descending" if key.is_descending else "ascending"))
        return table.take(pc.select_k_unstable(pa.table(keys), most, order)) if order and most else table.slice(0, most)

    def _frame(self, table: Any, variant: Variant, statement: Statement) -> Frame:
        read, size = list(map(arrow.values, table.columns)), len(table)
        columns: dict[Symbol, Column] = {
            symbol: [None] * size if place is None else read[place] for symbol, place in statement.values.items()
        }
        ends = {hop.edge: (hop.source, hop.target) for hop in variant.hops}
        for symbol in sorted(statement.offsets, key=ends.__contains__):
            loaded = {name: read[place] for name, place in statement.loaded[symbol].items()}
            nodes = (columns[end] for end in ends.get(symbol, ()))
            columns[symbol] = self._graph.made(variant.tables[symbol], read[statement.offsets[symbol]], loaded, *nodes)
        frame = Frame(columns, size)
        for symbol in statement.checked:
            frame = frame.take(list(compress(range(frame.size), self._evaluator.presence.shown(frame.columns[symbol]))))
        given = [*statement.values, *self._scan.elements]
        return Frame({symbol: frame.columns[symbol] for symbol in given}, frame.size)


def _sendable(value: Any) -> Any:
    """A list is only ever searched, and its NULLs match nothing."""
    return [each for each in value if each is not None] if isinstance(value, list) else value


def _as_number(value: Any) -> Any:
    """A text equals the number or the boolean that it spells, so the two need one key."""
    for kind in ("NUMBER", "BOOL") if isinstance(value, str) else ():
        try:
            return read if (read := READ_TEXT_AS[kind](value)) == read else value  # "nan" equals only itself
        except ValueError:
            continue
    return value

"""The graph as one running query reads it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from graphmem.graph.cypher.catalog import Catalog
from graphmem.graph.cypher.planning.statements import every_column, quoted_column
from graphmem.graph.cypher.running import arrow
from graphmem.graph.cypher.running.past import View
from graphmem.graph.cypher.values import Element
from graphmem.graph.engine import Engine
from graphmem.graph.layout import parts_for, stored_in

ROWS_PER_LOOKUP = 100_000  # a graph's rows for which a scan of its nodes costs as much as finding one by its key
MAX_LISTED = 100  # values that the engine is told to look for; each costs it a comparison for every row

_BATCH_ROWS = 65_536
_MAX_KEPT_ANSWERS, _MAX_KEPT_BYTES = 256, 65_536  # the bytes are of each
_BITS = 62  # in a word of a mask
_MAX_LOADED_WHOLE = 1_000  # more elements than this get only the column that is asked for

Restriction = tuple[str, dict[str, Any]]  # a condition, and its parameters


def ask(engine: Engine, statement: str, parameters: Mapping[str, Any] | None = None) -> Any:
    """Always through Arrow: fetching a time that Python cannot hold in any other way kills the process."""
    with engine.read(statement, parameters) as result:
        return result.get_as_arrow(max(1, min(result.get_num_tuples(), _BATCH_ROWS)))


@dataclass
class Known:
    """What the engine has said of a graph, which holds until that changes."""

    seq: int = -1
    answers: dict[tuple[str, str], Any] = field(default_factory=dict)  # small ones, by statement and parameters

    def move_to(self, seq: int) -> None:
        if seq != self.seq:
            self.seq, self.answers = seq, {}


class Lacking(Exception):
    """The query needs parts of the graph that have not been loaded."""

    def __init__(self, parts: frozenset[str]) -> None:
        self.parts = parts


class Graph:
    def __init__(
        self, engine: Engine, catalog: Catalog, view: View, rows: int, parts: frozenset[str], known: Known
    ) -> None:
        self.engine, self.catalog, self.view = engine, catalog, view
        self.rows, self._parts, self.known = rows, parts, known
        self.elements: defaultdict[str, dict[int, Element]] = defaultdict(dict)  # by table and offset
        self.asked: list[tuple[str, int, float]] = []  # each statement that was sent, its rows and its seconds

    def ask(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Any:
        """The engine plans a statement anew each time, which on a small graph is most of its work."""
        times = {name: time for name, time in self.view.parameters.items() if f"${name}" in statement}
        parameters = {**(parameters or {}), **times}
        answers, key = self.known.answers, (statement, repr(parameters))
        if (table := answers.get(key)) is None:
            began, table = perf_counter(), ask(self.engine, statement, parameters)
            self.asked.append((statement, len(table), perf_counter() - began))
            if len(key[1]) + table.get_total_buffer_size() <= _MAX_KEPT_BYTES:
                answers[key] = table
                if len(answers) > _MAX_KEPT_ANSWERS:
                    del answers[next(iter(answers))]
        return table

    def require(self, tables: Iterable[str]) -> None:
        if not (parts := parts_for(tables)) <= self._parts:
            raise Lacking(parts)

    def has_rows(self, tables: Collection[str]) -> bool:
        """False if one of them has never had any. No statement may name such a table."""
        self.require(tables)
        return self.engine.tables.issuperset(map(stored_in, tables))

    def made(
        self, table: str, offsets: list[int], columns: dict[str, list[Any]], *ends: list[Element]
    ) -> list[Element]:
        """The element of each row."""
        known, columns = self.elements[table], self.view.revised(table, columns)
        for offset, row in dict(zip(offsets, range(len(offsets)), strict=True)).items():
            if (element := known.get(offset)) is None:
                element = known[offset] = Element(table, offset, {}, (ends[0][row], ends[1][row]) if ends else ())
            for name, values in columns.items():
                element.columns[name] = values[row]
        return list(map(known.__getitem__, offsets))

    def restrictions(self, variable: str, nodes: Collection[Element], may_split: bool = True) -> list[Restriction]:
        """Conditions that between them keep just these nodes, which are of one table. Each needs its own statement.

        `IN` would take the length of its list for every node, and a join with UNWIND reads every edge.
        """
        if len(nodes) == 1 or (may_split and len(nodes) <= self.rows // ROWS_PER_LOOKUP):
            return [(f"{variable}.id = ${variable}_id", {f"{variable}_id": node.columns["id"]}) for node in nodes]
        offsets = [node.offset for node in nodes]
        words = [1 << _BITS] * (max(offsets) // _BITS + 1)  # the top bit makes each an INT64
        for offset in offsets:
            words[offset // _BITS] |= 1 << offset % _BITS
        place, mask = f"offset(id({variable}))", f"${variable}_mask"
        word = f"{mask}[{place} / {_BITS} % size({mask}) + 1]"
        within = f"{place} >= CAST(${variable}_from AS INT64) AND {place} <= CAST(${variable}_to AS INT64)"
        given = {f"{variable}_mask": words, f"{variable}_from": min(offsets), f"{variable}_to": max(offsets)}
        return [(f"{within} AND (({word} >> ({place} % {_BITS})) & 1) = 1", given)]

    def load(self, elements: Iterable[Any], columns: Mapping[str, str] | None = None) -> None:
        """See that each has its table's one of `columns`; or by default, all that a result shows."""
        wanted = {table: {column} for table, column in (columns or {}).items()}
        if columns is None:
            wanted = {table: set(every_column(self.catalog, table)) for table in self.catalog.own}
        lacking: defaultdict[str, set[Element]] = defaultdict(set)
        for each in elements:
            if type(each) is Element and each.table in wanted and not wanted[each.table] <= each.columns.keys():
                lacking[each.table].add(each)
        for table, found in lacking.items():
            also = every_column(self.catalog, table) if len(found) <= _MAX_LOADED_WHOLE else []
            self._fetch(table, found, self.catalog.outlook.with_sources(table, sorted(wanted[table].union(also))))

    def _fetch(self, table: str, elements: set[Element], columns: Sequence[str]) -> None:
        if ends := self.catalog.ends.get(table):
            pattern, anchor, nodes = (
                f"(a:{ends[0]})-[x:{stored_in(table)}]->(b:{ends[1]})",
                "a",
                {each.ends[0] for each in elements},
            )
        else:
            pattern, anchor, nodes = f"(x:{table})", "x", elements
        returns = ", ".join(["offset(id(x))", *(quoted_column("x", column) for column in columns)])
        known, hint = self.elements[table], " HINT (a JOIN x) JOIN b" if ends else ""
        for condition, given in self.restrictions(anchor, nodes):
            found = self.ask(f"MATCH {pattern} WHERE {condition}{hint} RETURN {returns}", given)
            offsets, *values = map(arrow.values, found.columns)
            revised = self.view.revised(table, dict(zip(columns, values, strict=True)))
            for offset, *row in zip(offsets, *revised.values(), strict=True):
                if offset in known:
                    known[offset].columns.update(zip(revised, row, strict=True))

"""A view's graph as plain Python objects, read without Cypher.

Facts come from `history` and `versions`, and are cut to the view here. The other tables are the ledger's rows.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from graphmem.values.resources import SCHEMA
from tests.graph.judge.worlds import LITERAL_RELATIONS
from tests.graph.moments import everything

FACT_TABLES = ("FACT", "FORMER_FACT")
BEGINNING, END = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
TICK = timedelta(microseconds=1)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TYPES = {"STRING": "text", "INT64": "int", "DOUBLE": "float", "BOOL": "bool", "TIMESTAMP": "time"}
_DEFINITIONS = re.findall(r"CREATE (NODE|REL) TABLE (\w+) \(([^;]*);", (SCHEMA / "graph.cypher").read_text())
COLUMNS = {
    table: {name: _TYPES[type] for name, type in re.findall(rf"(\w+) ({'|'.join(_TYPES)})\b", columns)}
    for _, table, columns in _DEFINITIONS
}
NODE_TABLES = [table for kind, table, _ in _DEFINITIONS if kind == "NODE"]
ENDS = {table: re.search(r"FROM (\w+) TO (\w+)", text).groups() for kind, table, text in _DEFINITIONS if kind == "REL"}
EDGE_TABLES = list(ENDS)


class Undecided(Exception):
    """The query has more than one fair answer, or is too much work. It is not asked."""


@dataclass(eq=False)
class Node:
    label: str
    properties: dict
    outgoing: list = field(default_factory=list, repr=False)
    incoming: list = field(default_factory=list, repr=False)


@dataclass(eq=False)
class Edge:
    label: str
    properties: dict
    source: Node
    target: Node
    is_natural: bool = True  # whether an edge that names no table can match it

    @property
    def start(self):
        return self.properties["valid_from"] or BEGINNING

    @property
    def end(self):
        return self.properties["valid_to"] or END


@dataclass(frozen=True)
class Path:
    nodes: tuple
    edges: tuple
    is_arbitrary: bool = False  # one of several shortest paths, of which only the length is certain

    def certain(self):
        if self.is_arbitrary:
            raise Undecided("any of the shortest paths would do")
        return self


class Graph:
    def __init__(self, mem, viewpoint):
        self.viewpoint, self.nodes, self.edges, self.work_left = viewpoint, [], [], 0
        self.sees_former = False  # whether the query in hand names FORMER_FACT
        self.moment = viewpoint.valid_at or viewpoint.known_at if viewpoint.method == "as_of" else datetime.now(UTC)
        self.first = self.last = self.moment  # the instants that `active` is about
        if viewpoint.method == "during":
            self.first, self.last = viewpoint.since or BEGINNING, (viewpoint.until or END) - TICK
        rows = _ledger_rows(mem, viewpoint)
        by_id, self.tables = {}, defaultdict(list)
        for table in NODE_TABLES:
            for row in sorted(rows[table], key=lambda row: row[0]):
                by_id[row[0]] = node = Node(table, _named(table, row[: len(COLUMNS[table])]))
                self.nodes.append(node)
                self.tables[table].append(node)
        for table in EDGE_TABLES:
            for source, target, *row in rows[table] if table not in FACT_TABLES else ():
                if source in by_id and target in by_id:
                    self.edges.append(Edge(table, _named(table, row), by_id[source], by_id[target]))
        provenance = {(row[2], row[6]): row[8:10] for table in FACT_TABLES for row in rows[table]}
        for fact in self._facts(mem, rows):
            columns = {name: getattr(fact, name, None) for name in COLUMNS["FACT"]}
            columns["source"], columns["confidence"] = provenance[fact.id, (fact.recorded_from - _EPOCH) // TICK]
            table = "FORMER_FACT" if fact.recorded_to else "FACT"
            edge = Edge(table, fact.properties | columns, by_id[fact.subject_id], by_id[fact.object_id])
            edge.is_natural = self.stands(edge)
            self.edges.append(edge)
        for edge in self.edges:
            edge.source.outgoing.append(edge)
            edge.target.incoming.append(edge)
        self.single_valued = {  # the relations that can be read as a property of any entity, with their types
            relation: type
            for relation, type in LITERAL_RELATIONS.items()
            if all(len(self.literals(node, relation)) <= 1 for node in self.nodes)
        }

    def _facts(self, mem, rows):
        ever = mem.during(known_at=self.viewpoint.known_at)
        things = {thing.id: thing for thing in ever.entities()}
        for source, *row in rows["FORMER_FACT"]:  # an entity whose facts were all retracted is listed only in the past
            if source not in things:
                then = mem.during(known_at=_EPOCH + row[5] * TICK).entities()
                things |= {thing.id: thing for thing in then if thing.id == source}
        versions = {(f.id, f.recorded_from): f for thing in things.values() for f in ever.versions(thing)}
        for fact in [*ever.history(), *(fact for fact in versions.values() if fact.recorded_to)]:
            has_happened = fact.is_event and self.viewpoint.method == "as_of"
            lasts = has_happened or (fact.valid_to or END) > self.first
            if self.viewpoint.method is None or ((fact.valid_from or BEGINNING) <= self.last and lasts):
                yield fact

    def has_type(self, node, type):
        is_there = self.sees_former or any(edge.label == "FACT" for edge in node.outgoing + node.incoming)
        return node.properties.get("type") == type and is_there

    def active(self, edge):
        return edge is not None and edge.label == "FACT" and edge.start <= self.last and edge.end > self.first

    def stands(self, edge):
        is_event = edge is not None and edge.label == "FACT" and edge.properties["is_event"]
        return self.active(edge) or (is_event and edge.start <= self.last)

    def literals(self, node, relation):
        edges = [e for e in node.outgoing if e.is_natural and e.properties.get("relation") == relation]
        ends = [edge.target.properties for edge in edges]
        return [end["name"] if end["number"] is None else end["number"] for end in ends]

    def spend(self, work=1):
        self.work_left -= work
        if self.work_left < 0:
            raise Undecided("too much work")


def _named(table, row):
    return {
        name: _EPOCH + value * TICK if type == "time" and value is not None else value
        for (name, type), value in zip(COLUMNS[table].items(), row, strict=True)
    }


def _ledger_rows(mem, viewpoint):
    rows, moment = defaultdict(list), viewpoint.of(mem)._moment
    with mem._ledger.read() as snap:
        for part in everything(snap, moment):
            for table, columns in part:
                plain = [column if isinstance(column, tuple) else column.to_pylist() for column in columns]
                rows[table] += zip(*plain, strict=True)
    return rows

"""Puts the ledger's rows into an engine: all at once by COPY, or a few changes at a time."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any

import orjson

from graphmem.graph.engine import Engine
from graphmem.graph.layout import KEY, PARTS, UNSEEN, Kinds, Layout, named, parts_for
from graphmem.ledger import facts
from graphmem.ledger.changes import Delta, Removal
from graphmem.ledger.collector import collector_paused
from graphmem.ledger.log import Snapshot
from graphmem.ledger.projection import Row
from graphmem.values.resources import SCHEMA
from graphmem.values.times import UNKNOWN

if TYPE_CHECKING:
    from graphmem.graph.sandbox import Sandbox
    from graphmem.ledger.bulk import Blocks

_EPOCH = datetime(1970, 1, 1)
_PROPERTIES = 11  # their place in a fact's row
_MIN_ROWS_FOR_BLANKS = 5_000


@dataclass(frozen=True)
class Table:
    name: str
    ends: tuple[str, ...]  # for an edge table, its two node tables
    own: dict[str, str]  # the columns of schema/graph.cypher, with their types
    layout: Layout | None = None  # of a table of facts

    @property
    def key(self) -> str:
        return KEY if KEY in UNSEEN.get(self.name, ()) else "id"

    @property
    def properties(self) -> dict[str, str]:
        return self.own | (self.layout.types if self.layout else {}) | UNSEEN.get(self.name, {})

    @property
    def columns(self) -> dict[str, str]:
        return {"from": "STRING", "to": "STRING", **self.properties} if self.ends else self.properties

    def ddl(self, properties: Mapping[str, str]) -> str:
        columns = ", ".join(f"`{name}` {type}" for name, type in properties.items())
        if self.ends:
            return f"CREATE REL TABLE {self.name} (FROM {self.ends[0]} TO {self.ends[1]}{columns and ', '}{columns})"
        return (
            f"CREATE NODE TABLE {self.name} ({columns}, PRIMARY KEY ({self.key if self.key in properties else 'id'}))"
        )

    def parameters(self, row: Row) -> dict[str, Any]:
        if self.layout:
            row = (*row[:_PROPERTIES], *self.layout.values(row[_PROPERTIES]), *row[_PROPERTIES + 1 :])
        return {
            name: _EPOCH + timedelta(0, 0, value) if type == "TIMESTAMP" and value is not None else value
            for (name, type), value in zip(self.columns.items(), row, strict=True)
        }


@cache
def own_tables() -> dict[str, Table]:
    """The tables of schema/graph.cypher, nodes first."""
    text = re.sub(r"//.*", "", (SCHEMA / "graph.cypher").read_text())
    found = {}
    for match in re.finditer(r"CREATE (?:NODE|REL) TABLE (\w+) \(\s*(?:FROM (\w+) TO (\w+))?([^;]*)\);", text):
        own = dict(re.findall(r"(\w+) (STRING|DOUBLE|INT64|TIMESTAMP|BOOL)", match[4]))
        found[match[1]] = Table(match[1], (match[2], match[3]) if match[2] else (), own)
    return found


def tables(layout: Layout, parts: Iterable[str] = PARTS) -> dict[str, Table]:
    """Those that the engine holds, nodes first."""
    held = {name for part in parts for name in PARTS[part]}
    every = own_tables() | {"FACT": replace(own_tables()["FACT"], layout=layout)}
    return {name: table for name, table in every.items() if name in held}


def layout_of(kinds: Kinds, past_kinds: Kinds, loaded: Iterable[str] = ()) -> Layout:
    return Layout(kinds, past_kinds, loaded, own_tables()["FACT"].own)


def plan(snap: Snapshot, words: Collection[str] = (), earlier: Iterable[str] = ()) -> Layout:
    """Columns for the properties that a query's words name, then for those that had one, as far as there is room."""
    kinds, past = facts.property_kinds(snap), facts.property_kinds(snap, UNKNOWN)
    return layout_of(kinds, {name: past[name] for name in earlier if name in past} | past, named(past, words))


def _arrow_types() -> dict[str, Any]:
    import pyarrow as pa

    numbers = {"DOUBLE": pa.float64(), "INT64": pa.int64()}
    return {"STRING": pa.string(), "TIMESTAMP": pa.timestamp("us"), "BOOL": pa.bool_(), **numbers}


def _spread(properties: Any, layout: Layout) -> list[Any]:
    """A column of JSON as the columns of `layout.types`. Each distinct text is read once."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not layout.loaded:
        return []
    texts = pa.array(properties, pa.string()) if isinstance(properties, tuple) else properties
    types, distinct = _arrow_types(), pc.unique(texts).drop_null()
    places = pc.index_in(texts, distinct)
    logged = list(map(orjson.loads, distinct.to_pylist()))
    present = set[str]().union(*logged)
    return [texts] + [
        pa.array(map(column.value, logged), types[column.type]).take(places)
        if column.property in present
        else pa.nulls(len(texts), types[column.type])
        for column in layout.columns
    ]


def to_arrow(blocks: "Blocks", layout: Layout) -> dict[str, Any]:
    """An Arrow table for each graph table that has rows, without the edges that lack an end."""
    import pyarrow as pa
    import pyarrow.compute as pc

    types, every = _arrow_types(), tables(layout)
    batches: defaultdict[str, list[Any]] = defaultdict(list)
    with collector_paused():
        for name, block in blocks:
            columns = every[name].columns
            if name == "FACT":
                block = [*block[:_PROPERTIES], *_spread(block[_PROPERTIES], layout), *block[_PROPERTIES + 1 :]]
            block = [*block, *[pa.nulls(len(block[0]))] * (len(columns) - len(block))]
            arrays = [
                pa.array(each, types[type]) if isinstance(each, tuple) else each.cast(types[type])
                for each, type in zip(block, columns.values(), strict=True)
            ]
            # COPY goes by position, so no name of a user's need reach it.
            batches[name].append(pa.table(arrays, names=[f"c{place}" for place in range(len(arrays))]))
    found: dict[str, Any] = {}
    for name, table in every.items():
        if name in batches:
            arrow = pa.concat_tables(batches.pop(name))
            for place, end in enumerate(table.ends):
                if end != "Entity" and parts_for([end]) == parts_for(
                    [name]
                ):  # any other is there when an edge needs it
                    key = list(every[end].columns).index(every[end].key)
                    present = pc.is_in(arrow[place], found[end][key] if end in found else pa.array([], pa.string()))
                    arrow = arrow if pc.all(present).as_py() else arrow.filter(present)
            if len(arrow):
                found[name] = arrow
    return found


def fill(sandbox: "Sandbox", snap: Snapshot, layout: Layout, parts: Collection[str]) -> int:
    """Load parts that the engine lacks, each while the next is read. Gives the row count."""
    from graphmem.ledger.bulk import Parts

    count, every, reader = 0, tables(layout), Parts(snap)
    for part in (each for each in PARTS if each in parts):
        found = to_arrow(getattr(reader, part)(), layout)
        count += sum(map(len, found.values()))
        sandbox.post("write", _take_steps, [[(every[name], rows) for name, rows in found.items()]])
    sandbox.wait()
    return count


def _take_steps(engine: Engine, steps: list[tuple[Table, Any]]) -> None:
    """Blank columns are added afterwards, which is free. kuzu is as slow to copy one as a full one."""
    for table, rows in steps:
        columns = dict(zip(table.columns, rows.columns, strict=True)) if len(rows) >= _MIN_ROWS_FOR_BLANKS else {}
        blank = [name for name, column in columns.items() if column.null_count == len(rows)]
        engine.run(table.ddl({name: type for name, type in table.properties.items() if name not in blank}))
        engine.tables.add(table.name)
        engine.copy(table.name, rows.select([place for place, name in enumerate(table.columns) if name not in blank]))
        for name in blank:
            engine.run(f"ALTER TABLE {table.name} ADD `{name}` {table.properties[name]}")


def apply(engine: Engine, delta: Delta, layout: Layout, parts: Collection[str]) -> None:
    """Edges are deleted and created, never updated: the engine holds on to 65 KB for each `SET` of one."""
    every = tables(layout, parts)
    for name, table in every.items():
        if delta.added.get(name) and name not in engine.tables and engine.tables.issuperset(table.ends):
            engine.run(table.ddl(table.properties))
            engine.tables.add(name)
    held = [table for name, table in every.items() if name in engine.tables]
    engine.run("BEGIN TRANSACTION")
    for table in reversed(held):
        for removal in delta.removed.get(table.name, ()):
            _remove(engine, table, removal)
    for table in held:
        for row in delta.added.get(table.name, ()):
            (_create_edge if table.ends else _put_node)(engine, table, table.parameters(row))
    engine.run("COMMIT")


def _node(variable: str, table: str, parameter: str) -> str:
    return f"({variable}:{table} {{{own_tables()[table].key}: ${parameter}}})"


def _put_node(engine: Engine, table: Table, row: dict[str, Any]) -> None:
    match, key = f"MATCH {_node('n', table.name, 'key')}", {"key": row[table.key]}
    found = engine.run(f"{match} RETURN {', '.join(f'n.{name}' for name in row)}", key).get_all()
    if not found:
        given = {name: value for name, value in row.items() if value is not None}
        engine.run(f"CREATE (:{table.name} {{{', '.join(f'{name}: ${name}' for name in given)}}})", given)
        return
    for (name, value), stored in zip(row.items(), found[0], strict=True):
        if value != stored:
            engine.run(f"{match} SET n.{name} = $value", key | {"value": value})


def _create_edge(engine: Engine, table: Table, row: dict[str, Any]) -> None:
    given = {name: f"p{place}" for place, name in enumerate(table.properties) if row[name] is not None}
    (source, target), columns = table.ends, ", ".join(f"`{name}`: ${key}" for name, key in given.items())
    engine.run(
        f"MATCH {_node('a', source, 'source')}, {_node('b', target, 'target')} "
        f"CREATE (a)-[:{table.name} {{{columns}}}]->(b)",
        {"source": row["from"], "target": row["to"], **{key: row[name] for name, key in given.items()}},
    )


def _remove(engine: Engine, table: Table, removal: Removal) -> None:
    """Edges are anchored on a node, since finding one by its properties alone scans the table."""
    given = {"node": removal.node} | {name: value for name, value in removal.values.items() if value is not None}
    if not table.ends:
        engine.run(f"MATCH {_node('n', table.name, 'node')} DETACH DELETE n", given)
        return
    near, far = table.ends[::-1] if removal.is_incoming else table.ends
    edge = f"<-[e:{table.name}]-" if removal.is_incoming else f"-[e:{table.name}]->"
    tests = " AND ".join(f"e.{name} = ${name}" if name in given else f"e.{name} IS NULL" for name in removal.values)
    engine.run(f"MATCH {_node('n', near, 'node')}{edge}(:{far}) {tests and f'WITH e WHERE {tests} '}DELETE e", given)


def dump(engine: Engine, table: Table) -> list[Row]:
    """A table's rows as the ledger would give them, to compare the two."""
    if table.name not in engine.tables:
        return []
    columns = [f"x.`{name}`" for name in table.properties]
    pattern = f"(x:{table.name})"
    if table.ends:
        source, target = (own_tables()[end] for end in table.ends)
        pattern = f"(a:{source.name})-[x:{table.name}]->(b:{target.name})"
        columns = [f"a.{source.key}", f"b.{target.key}", *columns]
    return [tuple(row) for row in engine.run(f"MATCH {pattern} RETURN {', '.join(columns)}")]

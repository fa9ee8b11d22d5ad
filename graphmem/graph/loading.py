"""Puts the ledger's rows into an engine: all at once by COPY, or a few changes at a time."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any

import orjson

from graphmem.graph.engine import Engine
from graphmem.graph.layout import IS_BELIEVED, Layout, named
from graphmem.ledger import facts
from graphmem.ledger.collector import collector_paused
from graphmem.ledger.log import Moment, Snapshot
from graphmem.ledger.projection import Delta, Row
from graphmem.values.resources import SCHEMA

if TYPE_CHECKING:
    from graphmem.graph.sandbox import Sandbox
    from graphmem.ledger.bulk import Blocks

FACT_TABLES = ("FACT", "FORMER_FACT")

Step = tuple[str, Any]  # a statement and None, or a table and the Arrow rows to copy into it

_EPOCH = datetime(1970, 1, 1)
# The properties that tell one edge from the others of its source node.
_EDGE_KEYS = {"FACT": ("id", "recorded_from"), "FORMER_FACT": ("id", "recorded_from"), "SUPPORTS": ("fact", "claim")}


@dataclass(frozen=True)
class Table:
    name: str
    ends: tuple[str, ...]  # for an edge table, its two node tables
    own: dict[str, str]  # the columns of schema/graph.cypher, with their types
    layout: Layout | None = None  # of a table of facts

    @property
    def properties(self) -> dict[str, str]:
        if self.name == "Entity":
            return self.own | {IS_BELIEVED: "BOOL"}
        return self.own | self.layout.types if self.layout else self.own

    @property
    def columns(self) -> dict[str, str]:
        return {"from": "STRING", "to": "STRING", **self.properties} if self.ends else self.properties

    @property
    def ddl(self) -> str:
        columns = ", ".join(f"`{name}` {type}" for name, type in self.properties.items())
        if self.ends:
            return f"CREATE REL TABLE {self.name} (FROM {self.ends[0]} TO {self.ends[1]}{columns and ', '}{columns})"
        return f"CREATE NODE TABLE {self.name} ({columns}, PRIMARY KEY (id))"

    def parameters(self, row: Row) -> dict[str, Any]:
        row = (*row[:-1], *self.layout.values(row[-1])) if self.layout else row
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


def tables(layout: Layout) -> dict[str, Table]:
    return own_tables() | {name: replace(own_tables()[name], layout=layout) for name in FACT_TABLES}


def layout_of(kinds: dict[str, list[str]], loaded: Iterable[str] = ()) -> Layout:
    return Layout(kinds, loaded, own_tables()["FACT"].own)


def plan(snap: Snapshot, known: int | None, words: Collection[str] = (), earlier: Iterable[str] = ()) -> Layout:
    """Columns for the properties that a query's words name, then for those that had one, as far as there is room."""
    kinds = facts.property_kinds(snap, known)
    return layout_of({name: kinds[name] for name in earlier if name in kinds} | kinds, named(kinds, words))


def _arrow_types() -> dict[str, Any]:
    import pyarrow as pa

    numbers = {"DOUBLE": pa.float64(), "INT64": pa.int64()}
    return {"STRING": pa.string(), "TIMESTAMP": pa.timestamp("us"), "BOOL": pa.bool_(), **numbers}


def _spread(properties: Any, layout: Layout) -> list[Any]:
    """A column of JSON as the columns of `layout.types`. Each distinct text is read once."""
    import pyarrow as pa

    if not layout.kinds:
        return []
    texts, types = pa.array(properties, pa.string()), _arrow_types()
    encoded = texts.dictionary_encode()
    logged = list(map(orjson.loads, encoded.dictionary.to_pylist()))
    present = set[str]().union(*logged)
    return [texts] + [
        pa.array(map(column.value, logged), types[column.type]).take(encoded.indices)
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
            block = [*block[:-1], *_spread(block[-1], layout)] if name in FACT_TABLES else block
            arrays = [
                pa.array(each, types[type]) if isinstance(each, tuple) else each.cast(types[type])
                for each, type in zip(block, columns.values(), strict=True)
            ]
            # COPY goes by position, so no name of a user's need reach it.
            names = ["source", "target"] if every[name].ends else ["id"]
            batches[name].append(pa.table(arrays, names=[*names, *(f"c{n}" for n in range(len(names), len(arrays)))]))
    found: dict[str, Any] = {}
    for name, table in every.items():
        if name in batches and all(end in found or end == "Entity" for end in table.ends):
            arrow = pa.concat_tables(batches.pop(name))
            for column, end in zip(("source", "target"), table.ends, strict=False):
                if end != "Entity":  # an entity is there whenever an edge needs it
                    present = pc.is_in(arrow[column], value_set=found[end]["id"])
                    arrow = arrow if pc.all(present).as_py() else arrow.filter(present)
            if len(arrow):
                found[name] = arrow
    return found


def fill(sandbox: "Sandbox", snap: Snapshot, moment: Moment, layout: Layout) -> int:
    """Create the tables in an empty database and load them, each part while the next is read. Gives the row count."""
    from graphmem.ledger.bulk import everything

    count, waiting = 0, tables(layout)
    steps: list[Step] = [(waiting.pop(name).ddl, None) for name, table in tables(layout).items() if not table.ends]
    for part in everything(snap, moment):
        for name, rows in to_arrow(part, layout).items():
            count += len(rows)
            steps += _edge_steps(waiting.pop(name), rows) if name in waiting else [(name, rows)]
        sandbox.post("write", _take_steps, [steps])
        steps = []
    sandbox.ask("write", _take_steps, [[(table.ddl, None) for table in waiting.values()]])
    return count


def _take_steps(engine: Engine, steps: list[Step]) -> None:
    for text, rows in steps:
        if rows is None:
            engine.run(text)
        else:
            engine.copy(text, rows)


def _edge_steps(table: Table, rows: Any) -> Iterator[Step]:
    """Blank columns at the end are added afterwards, which is free. kuzu is as slow to copy one as a full one."""
    import pyarrow.compute as pc

    columns, blank = list(table.own.items()), list[str]()
    has_properties = len(table.properties) > len(columns)
    while columns and not has_properties:
        (name, type), values = columns[-1], rows.column(len(columns) + 1)
        if pc.any(values if name == "is_event" else pc.is_valid(values)).as_py():
            break
        blank.insert(0, f"{name} {type} DEFAULT false" if name == "is_event" else f"{name} {type}")
        columns.pop()
    yield replace(table, own=dict(columns)).ddl, None
    yield table.name, rows.select(range(rows.num_columns - len(blank)))
    for column in blank:
        yield f"ALTER TABLE {table.name} ADD {column}", None


def apply(engine: Engine, delta: Delta, layout: Layout) -> None:
    """Edges are deleted and created, never updated: the engine holds on to 65 KB for each `SET` of one."""
    engine.run("BEGIN TRANSACTION")
    for name, table in tables(layout).items():
        for row in delta.removed.get(name, ()):
            _delete_edge(engine, table, table.parameters(row))
        for row in delta.added.get(name, ()):
            (_create_edge if table.ends else _put_node)(engine, table, table.parameters(row))
    engine.run("COMMIT")


def _put_node(engine: Engine, table: Table, row: dict[str, Any]) -> None:
    match = f"MATCH (n:{table.name} {{id: $id}})"
    found = engine.run(f"{match} RETURN {', '.join(f'n.{name}' for name in row)}", {"id": row["id"]}).get_all()
    if not found:
        given = {name: value for name, value in row.items() if value is not None}
        engine.run(f"CREATE (:{table.name} {{{', '.join(f'{name}: ${name}' for name in given)}}})", given)
        return
    for (name, value), stored in zip(row.items(), found[0], strict=True):
        if value != stored:
            engine.run(f"{match} SET n.{name} = $value", {"id": row["id"], "value": value})


def _create_edge(engine: Engine, table: Table, row: dict[str, Any]) -> None:
    given = {name: f"p{place}" for place, name in enumerate(table.properties) if row[name] is not None}
    (source, target), columns = table.ends, ", ".join(f"`{name}`: ${key}" for name, key in given.items())
    engine.run(
        f"MATCH (a:{source} {{id: $source}}), (b:{target} {{id: $target}}) "
        f"CREATE (a)-[:{table.name} {{{columns}}}]->(b)",
        {"source": row["from"], "target": row["to"], **{key: row[name] for name, key in given.items()}},
    )


def _delete_edge(engine: Engine, table: Table, row: dict[str, Any]) -> None:
    """Anchored on its source, since finding an edge by its properties alone scans the table."""
    keys = _EDGE_KEYS[table.name]
    engine.run(
        f"MATCH (:{table.ends[0]} {{id: $source}})-[e:{table.name}]->(:{table.ends[1]}) "
        f"WITH e WHERE {' AND '.join(f'e.{key} = ${key}' for key in keys)} DELETE e",
        {"source": row["from"], **{key: row[key] for key in keys}},
    )


def dump(engine: Engine, table: Table) -> list[Row]:
    """A table's rows as the ledger would give them, to compare the two."""
    columns = [f"x.`{name}`" for name in table.properties]
    pattern = f"(x:{table.name})"
    if table.ends:
        pattern, columns = (f"(a:{table.ends[0]})-[x:{table.name}]->(b:{table.ends[1]})", ["a.id", "b.id", *columns])
    return [tuple(row) for row in engine.run(f"MATCH {pattern} RETURN {', '.join(columns)}")]

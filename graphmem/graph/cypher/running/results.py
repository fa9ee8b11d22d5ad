"""A query's values as its caller gets them: aware times, and typed nodes, edges and paths."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from graphmem.graph.cypher.running.graph import Graph
from graphmem.graph.cypher.values import Element, Interval, Route
from graphmem.graph.layout import EVERY_PROPERTY
from graphmem.values.elements import Edge, Node, Path
from graphmem.values.properties import from_text


def for_caller(columns: list[list[Any]], graph: Graph) -> list[list[Any]]:
    graph.load(dict.fromkeys(_elements(columns)))
    shown: dict[Element, Node | Edge] = {}

    def element(value: Element) -> Any:
        if value not in shown:
            own = {name: convert(value.columns[name]) for name in graph.catalog.own[value.table]}
            described = from_text(value.columns.get(EVERY_PROPERTY) or "")
            properties = own | {name: item for name, item in described.items() if name not in own}
            shown[value] = (
                Edge(value.table, properties, *map(element, value.ends))
                if value.ends
                else Node(value.table, properties)
            )
        return shown[value]

    def convert(value: Any) -> Any:
        if isinstance(value, Element):
            return element(value)
        if isinstance(value, Route):
            return Path(list(map(element, value.shown_nodes)), list(map(element, value.edges)))
        if isinstance(value, list):
            return list(map(convert, value))
        if isinstance(value, dict):
            return {key: convert(item) for key, item in value.items()}
        if isinstance(value, datetime):
            return value.replace(tzinfo=UTC)
        return timedelta(0, 0, value.length) if isinstance(value, Interval) else value

    return [list(map(convert, column)) for column in columns]


def _elements(values: Any) -> Iterator[Element]:
    for value in values:
        if isinstance(value, Element):
            yield from (value, *value.ends)
        elif isinstance(value, Route):
            yield from (*value.nodes, *value.edges)
        elif isinstance(value, list | dict):
            yield from _elements(value.values() if isinstance(value, dict) else value)

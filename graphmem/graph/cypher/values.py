"""The engine's values as Python's: aware times, and typed nodes, edges and paths."""

from collections import defaultdict
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from graphmem.graph import loading
from graphmem.graph.engine import Engine
from graphmem.graph.layout import EVERY_PROPERTY
from graphmem.values.elements import Edge, Node, Path
from graphmem.values.properties import from_text

_MAX_LISTED_OFFSETS = 200  # nodes that are fetched by a list of offsets; more are fetched by their range


class Values:
    """Converts the values of one result. `finish` then fetches the ends of edges that were returned without them."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._nodes: dict[tuple[int, int], Node] = {}

    def convert(self, value: Any) -> Any:
        if isinstance(value, datetime):
            return value.replace(tzinfo=UTC) if value.tzinfo is None else value.astimezone(UTC)
        if isinstance(value, Decimal) and value.as_tuple().exponent == 0:  # a sum of integers
            return int(value)
        if isinstance(value, list):
            return [self.convert(item) for item in value]
        if not isinstance(value, dict):
            return value
        # The engines differ in the case of their own keys.
        own = {key.lower(): item for key, item in value.items() if isinstance(key, str) and key[:1] == "_"}
        if own.keys() == {"_nodes", "_rels"} and all(isinstance(part, list) for part in own.values()):
            return Path(self.convert(own["_nodes"]), self.convert(own["_rels"]))
        if not isinstance(own.get("_id"), dict) or not (table := loading.own_tables().get(str(own.get("_label")))):
            return {key: self.convert(item) for key, item in value.items()}
        properties = {name: self.convert(value.get(name)) for name in table.own}
        if table.name in loading.FACT_TABLES:
            described = from_text(value.get(EVERY_PROPERTY) or "")
            properties |= {name: item for name, item in described.items() if name not in properties}
        if table.ends:
            ends = (self._node(label, own[end]) for label, end in zip(table.ends, ("_src", "_dst"), strict=True))
            return Edge(table.name, properties, *ends)
        node = self._node(table.name, own["_id"])
        node.update(properties)
        return node

    def finish(self) -> None:
        missing = defaultdict[str, list[int]](list)
        for (_, offset), node in self._nodes.items():
            if not node:
                missing[node.label].append(offset)
        for label, offsets in missing.items():
            in_range = f">= {min(offsets)} AND offset(id(n)) <= {max(offsets)}"
            where = f"IN {offsets}" if len(offsets) <= _MAX_LISTED_OFFSETS else in_range
            with self._engine.read(f"MATCH (n:{label}) WHERE offset(id(n)) {where} RETURN n") as result:
                while result.has_next():
                    self.convert(result.get_next()[0])

    def _node(self, label: str, id: dict[str, int]) -> Node:
        return self._nodes.setdefault((id["table"], id["offset"]), Node(label, {}))

"""The nodes, edges and paths that Cypher returns. Properties read as keys or as attributes."""

from collections.abc import Iterator
from typing import Any


class _Element(dict[str, Any]):
    label: str  # its table, such as Entity or FACT

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no property {name!r}; there are {', '.join(self)}") from None


class Node(_Element):
    def __init__(self, label: str, properties: dict[str, Any]) -> None:
        super().__init__(properties)
        self.label = label

    def __str__(self) -> str:
        if self.label == "Action":
            return f"{self.step} {self.tool}"
        return str(self.get("name") or self.get("text") or self.id)

    def __repr__(self) -> str:
        return f"<{self.label} {str(self)[:60]!r}>"


class Edge(_Element):
    def __init__(self, label: str, properties: dict[str, Any], source: Node, target: Node) -> None:
        super().__init__(properties)
        self.label, self.source, self.target = label, source, target

    @property
    def caption(self) -> str:
        return str(self.get("relation") or self.label)

    def __str__(self) -> str:
        return f"{self.source} -{self.caption}-> {self.target}"

    def __repr__(self) -> str:
        return f"<{self.label} {self}>"


class Path(dict[str, Any]):
    """For a variable-length edge, as opposed to a named path, `nodes` leaves out the two ends."""

    def __init__(self, nodes: list[Node], edges: list[Edge]) -> None:
        super().__init__(nodes=nodes, edges=edges)
        self.nodes, self.edges = nodes, edges

    def __str__(self) -> str:
        if len(self.nodes) != len(self.edges) + 1:
            return ", ".join(map(str, self.edges))
        text = str(self.nodes[0])
        for edge, node in zip(self.edges, self.nodes[1:], strict=True):
            text += f" -{edge.caption}-> {node}" if edge.target == node else f" <-{edge.caption}- {node}"
        return text

    def __repr__(self) -> str:
        return f"<Path {self}>"


def elements_in(value: Any) -> Iterator[Node | Edge]:
    if isinstance(value, Node | Edge):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from elements_in(item)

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
    """A node that Cypher returned: a dict of its properties, which also read as attributes.

    Args:
        label: Its table, such as "Entity". It is kept as an attribute.
        properties: Its columns, by name.

    Example:
        >>> _ = mem.add("Ann", "knows", "Bob")
        >>> node = mem.cypher("MATCH (s)-[:knows]->() RETURN s")[0]["s"]
        >>> node.label, node.name, node["name"]
        ('Entity', 'Ann', 'Ann')
    """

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
    """An edge that Cypher returned: a dict of its properties, which also read as attributes.

    Args:
        label: Its table, such as "FACT". Like `source` and `target`, it is kept as an attribute.
        properties: Its columns, by name.
        source: The node that it leaves.
        target: The node that it points to.

    Example:
        >>> _ = mem.add("Ann", "knows", "Bob")
        >>> edge = mem.cypher("MATCH ()-[f:knows]->() RETURN f")[0]["f"]
        >>> edge.source.name, edge.relation, edge.target.name
        ('Ann', 'knows', 'Bob')
    """

    def __init__(self, label: str, properties: dict[str, Any], source: Node, target: Node) -> None:
        super().__init__(properties)
        self.label, self.source, self.target = label, source, target

    @property
    def caption(self) -> str:
        """What it is called in a picture: its relation, or else its table."""
        return str(self.get("relation") or self.label)

    def __str__(self) -> str:
        return f"{self.source} -{self.caption}-> {self.target}"

    def __repr__(self) -> str:
        return f"<{self.label} {self}>"


class Path(dict[str, Any]):
    """A path that Cypher returned. Its `nodes` and `edges` read as attributes or as keys.

    Args:
        nodes: Its nodes, in order. For a variable-length edge, as opposed to a named path, the two ends are left out.
        edges: Its edges, in order.

    Example:
        >>> _ = mem.add("Ann", "knows", "Bob")
        >>> mem.cypher("MATCH p = ()-[:knows]->() RETURN p")[0]["p"]
        <Path Ann -knows-> Bob>
    """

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

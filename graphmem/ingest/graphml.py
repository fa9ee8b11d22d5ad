"""The rows of a GraphML file. Its edges and nodes mean what they do in `from_networkx`."""

import re
from collections.abc import Callable, Iterator
from typing import Any
from xml.etree.ElementTree import ParseError

from graphmem.ingest.cells import Cells
from graphmem.ingest.text import TextFile
from graphmem.values import limits
from graphmem.values.errors import InputError
from graphmem.values.names import Name


def is_graphml(start: str) -> bool:
    return start.startswith("<") and re.search(r"<graphml[\s>]", start) is not None


def rows(file: TextFile, relation: str | None, warn: Callable[[str], None]) -> list[Cells]:
    from graphmem.ingest.networks import claims_of

    unused, found = set[str](), list[Cells]()
    graph = _read(file)
    if relation is None and any("relation" not in about for *_, about in graph.edges(data=True)):
        raise InputError(f'{file.path} is GraphML whose edges name no relation; pass one, as in relation="linked_to"')
    for number, (subject, name, object, given) in enumerate(claims_of(graph, relation, unused), 1):
        described = (options := dict(given)).pop("properties", None)
        values = (_plain(subject), name, _plain(object), *options.values())
        found.append(Cells(number, ("subject", "relation", "object", *options), values, properties=described))
    if unused:
        warn(f"a fact has no place for {', '.join(sorted(unused))}")
    return found


def _plain(mention: Any) -> Any:
    return mention.name if isinstance(mention, Name) and mention == Name(mention.name) else mention


def _read(file: TextFile) -> Any:
    import networkx as nx
    from networkx.readwrite.graphml import GraphMLReader

    reader, document = GraphMLReader(edge_key_type=str, force_multigraph=True), _document(file)
    try:
        graphs = list(reader(string=document))
    except (ParseError, nx.NetworkXError, KeyError, ValueError) as error:
        raise InputError(f"{file.path} seems to be GraphML, but cannot be read: {error}") from None
    if len(graphs) != 1:
        raise InputError(f"{file.path} is GraphML with {len(graphs)} graphs; save one in each file")
    (graph,) = graphs
    for about, defaults in _attributes(graph):
        about.update(defaults | about)
    return graph


def _document(file: TextFile) -> str:
    """People often leave out the namespace."""
    return re.sub(
        r"<graphml\s*>", '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">', file.read(limits.RECORD).lstrip()
    )


def _attributes(graph: Any) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Those of each node and edge, and their defaults, which NetworkX keeps apart."""
    yield from ((about, graph.graph.get("node_default", {})) for _, about in graph.nodes(data=True))
    yield from ((about, graph.graph.get("edge_default", {})) for *_, about in graph.edges(data=True))

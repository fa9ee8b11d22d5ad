"""Results as NetworkX graphs, and those as GraphML."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

import networkx as nx

from graphmem.ledger.entities import Known
from graphmem.values import properties
from graphmem.values.elements import Edge, elements_in
from graphmem.values.errors import InputError
from graphmem.values.records import Fact
from graphmem.values.steps import Step

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_OWN = ("id", "relation", "valid_from", "valid_to", "recorded_from")
# These mean something else to `from_networkx`, or to NetworkX itself.
_TAKEN = {*_OWN, "is_event", "also", "at", "observed_at", "confidence", "source", "target", "key"}


def of_facts(facts: Iterable[Fact], entities: Mapping[str, Known] | None = None, added: Container[str] = ()) -> Any:
    """A node goes by its name. Where several share one, the later ones get a number after it.

    `added` has the ids of the facts that rule 11 adds, which would otherwise replace others when they are read back.
    """
    graph, keys = nx.MultiDiGraph(), dict[str, Any]()

    def node(id: str, name: Any) -> Any:
        if id not in keys:
            key, number = name, 1
            while key in graph:
                key, number = f"{name} ({number + 1})", number + 1
            keys[id], about = key, {"id": id, "name": name}
            if known := (entities or {}).get(id):
                about["type"] = known.shown_type
                about |= {"key": own} if (own := known.part("key")) else {}
            graph.add_nodes_from([(key, about)])
        return keys[id]

    for fact in facts:
        about = {name: getattr(fact, name) for name in _OWN} | ({"is_event": True} if fact.is_event else {})
        about |= {"also": True} if fact.id in added else {}
        for name, value in fact.properties.items():
            about[properties.heading(name, value) if name in _TAKEN or properties.from_heading(name) else name] = value
        graph.add_edges_from([(node(fact.subject_id, fact.subject), node(fact.object_id, fact.object), about)])
    return graph


def properties_of(edge: Mapping[str, Any]) -> dict[str, Any]:
    """Of an edge from `of_facts`."""
    return {(properties.from_heading(key) or (key,))[0]: value for key, value in edge.items() if key not in _TAKEN}


def of_rows(rows: list[Any]) -> Any:
    """The facts among some results; skills and their prerequisites; or a query's nodes and edges, by their ids."""
    if facts := [fact for row in rows if isinstance(fact := getattr(row, "fact", row), Fact)]:
        return of_facts(dict.fromkeys(facts))
    graph, seen = nx.MultiDiGraph(), set[str]()
    for skill in (row for row in rows if hasattr(row, "prerequisites") and not isinstance(row, dict)):
        graph.add_nodes_from(skill.actions, label="action")
        graph.add_node(skill.id, label="skill", name=skill.name, state=skill.state, success_rate=skill.success_rate)
        graph.add_edges_from([*skill.prerequisites, (skill.actions[-1], skill.id)], label="before", skill=skill.id)
    for found in elements_in(rows):
        ends = (found.source, found.target) if isinstance(found, Edge) else (found,)
        graph.add_nodes_from((end.id, {**end, "label": end.label, "caption": str(end)}) for end in ends)
        if isinstance(found, Edge):
            source, target = found.source.id, found.target.id
            if (identity := repr((found.label, source, target, *found.values()))) not in seen:
                seen.add(identity)
                graph.add_edges_from([(source, target, {**found, "label": found.label})])
    if rows and not graph:
        raise InputError("these rows hold no facts, nodes or edges; return those, and not only their properties")
    return graph


def of_steps(steps: Iterable[Step]) -> Any:
    graph = nx.MultiDiGraph()
    for step in steps:
        about = {name: getattr(step, name) for name in ("tool", "input", "result", "status", "agent")}
        graph.add_node(step.number, **about)
        for link in (link for link in step.links if link.step):
            graph.add_edge(link.step, step.number, rule=link.rule, via=link.via)
    return graph


def graphml(graph: Any) -> Iterator[str]:
    """GraphML has no null and no time, and XML no control characters."""

    def plain(about: dict[str, Any]) -> dict[str, str]:
        texts = {key: v.isoformat() if isinstance(v, datetime) else str(v) for key, v in about.items() if v is not None}
        return {key: _NOT_XML.sub("\ufffd", text) for key, text in texts.items() if key != "id"}

    def typed(about: dict[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = plain({key: about[key] for key in _OWN})
        for key, value in about.items():
            if key not in _OWN:
                is_bare_time = isinstance(value, datetime) and not properties.from_heading(key)
                name = _NOT_XML.sub("\ufffd", properties.heading(key, value) if is_bare_time else key)
                found[name] = value if isinstance(value, int | float) else plain({"value": value})["value"]
        return found

    def named(node: dict[str, Any]) -> dict[str, Any]:
        number = {"name": node["name"]} if isinstance(node["name"], int | float) else {}
        return plain({**node, "label": node["name"]}) | number

    written, ids = nx.MultiDiGraph(), dict(graph.nodes(data="id"))
    written.add_nodes_from((node["id"], named(node)) for node in graph.nodes.values())
    written.add_edges_from((ids[a], ids[b], about["id"], typed(about)) for a, b, about in graph.edges(data=True))
    yield '<?xml version="1.0" encoding="utf-8"?>'
    yield from nx.generate_graphml(written)

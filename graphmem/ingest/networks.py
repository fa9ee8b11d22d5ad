"""The claims of a NetworkX graph."""

import math
import re
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from typing import Any

import networkx as nx

from graphmem.values import properties, times
from graphmem.values.errors import InputError, quoted
from graphmem.values.names import Name, Value
from graphmem.values.records import Mention

_OPTIONS = ("valid_from", "valid_to", "at", "observed_at", "confidence", "source")  # of `add`, which an edge may have


def claims_of(
    graph: Any, relation: str | None, unused: set[str], is_events: Callable[[str], bool] = lambda relation: False
) -> Iterator[tuple[Mention, str, Mention, dict[str, Any]]]:
    """Each edge is a claim, and so is each plain attribute of a node. `unused` gathers what has no place.

    The options are those of `add`, and `is_event` where the edge says that its relation is one of events.
    """
    if not isinstance(graph, nx.Graph):
        raise InputError(f"from_networkx takes a NetworkX graph, not {quoted(graph)}")

    def mention(node: Any) -> Mention:
        about = graph.nodes[node]
        name, type = about["name"] if _is_ours(node, about) else node, about.get("type")
        return (
            Value(name)
            if type == "value"
            else Name(str(name), type=None if type == "thing" else type, key=about.get("key"))
        )

    described: dict[tuple[Any, ...], Any] = {}
    for source, target, about in graph.edges(data=True):
        if (name := about.get("relation", relation)) is None:
            raise InputError(f"the edge from {quoted(source)} to {quoted(target)} has no `relation`; pass relation=...")
        options = _options(about, unused)
        if "properties" in options and options.keys().isdisjoint(("at", "is_event")) and not is_events(name):
            place = source, target, name, str(options.get("valid_from"))
            if described.setdefault(place, options["properties"]) != options["properties"]:
                unused.add(f"the attributes of all but the last of parallel {name} edges, unless they are events")
        yield mention(source), name, mention(target), options
        if not graph.is_directed() and source != target:
            yield mention(target), name, mention(source), options
    for node, about in graph.nodes(data=True):
        own = {"type", "key", *(("id", "name", "label") if _is_ours(node, about) else ())}
        stated = {
            key: value for key, value in about.items() if key not in own and value is not None and not _is_nan(value)
        }
        for key, value in stated.items():
            if isinstance(value, str | int | float) or getattr(value, "ndim", None) == 0:
                yield mention(node), str(key), Value(value), {}
            else:
                unused.add(f"the node attribute {key}")
        if not stated and not graph.degree(node):
            unused.add("nodes with no edge or attribute")


def _options(about: dict[Any, Any], unused: set[str]) -> dict[str, Any]:
    options, described = {option: about[option] for option in _OPTIONS if option in about}, {}
    if times.period(options.get("at"), "at") is None:  # an empty cell of a data frame
        options.pop("at", None)
    if about.get("is_event"):
        options["is_event"] = True
    if about.get("also") and not _is_nan(about["also"]):
        options["also"] = about["also"] in (True, 1) or about["also"]  # `add` refuses any other value
    for key, value in about.items():
        if key in (*_OPTIONS, "relation", "recorded_from", "is_event", "also") or value is None:
            continue
        if key == "id" and re.fullmatch("f[0-9a-f]{16}", str(value)):
            continue
        name, kind = properties.from_heading(str(key)) or (str(key), None)
        if kind == "time":
            described[name] = times.optional_datetime(times.instant(value, f"the edge attribute {key}"))
        elif isinstance(value, str | int | float | date | Decimal) or getattr(value, "ndim", None) == 0:
            described[name] = value
        else:
            unused.add(f"the edge attribute {key}")
    return options | ({"properties": described} if described else {})


def _is_ours(node: Any, about: dict[str, Any]) -> bool:
    """Whether it came from `to_networkx` or from an exported GraphML file, and so has its name as an attribute."""
    return "name" in about and re.fullmatch("n[0-9a-f]{16}", str(about.get("id", node))) is not None


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)

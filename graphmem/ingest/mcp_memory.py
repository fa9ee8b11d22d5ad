"""The rows of the reference MCP memory server's file: entities with their observations, and relations."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from graphmem.ingest.cells import Cells
from graphmem.ingest.columns import REQUIRED
from graphmem.ingest.jsonstream import Item
from graphmem.values.errors import quoted
from graphmem.values.names import Name, Value
from graphmem.values.rows import counted

_ENTITY, _RELATION = {"name", "entityType"}, {"from", "to", "relationType"}


def is_memory(value: Any) -> bool:
    """A line of its file, or the whole graph as its tool `read_graph` gives it."""
    first = next(_parts(Item(0, value, None)), Item(0, None, None)).value
    return _has(first, _ENTITY | {"observations"}) or (_has(first, _RELATION) and first.get("type") == "relation")


def _has(value: Any, keys: set[str]) -> bool:
    return isinstance(value, dict) and value.keys() >= keys


def _parts(item: Item) -> Iterator[Item]:
    lists = [item.value["entities"], item.value["relations"]] if _has(item.value, {"entities", "relations"}) else []
    if lists and all(isinstance(each, list) for each in lists):
        yield from (item._replace(value=value) for each in lists for value in each)
    else:
        yield item


def rows(items: Callable[[], Iterable[Item]], warn: Callable[[str], None]) -> Iterator[Cells]:
    typed = {
        str(part.value["name"]).strip(): str(part.value["entityType"] or "").strip()
        for item in items()
        for part in _parts(item)
        if _has(part.value, _ENTITY)
    }
    meant = {name: Name(name, type=type) for name, type in typed.items() if type and type.lower() != "value"}
    unmentioned, others = dict(typed), set[str]()
    for line, value, _, problem, _ in (part for item in items() for part in _parts(item)):
        if not problem and _has(value, _RELATION):
            said = [(value["from"], value["relationType"], value["to"])]
        elif not problem and _has(value, _ENTITY) and isinstance(texts := value.get("observations") or [], list):
            said = [(value["name"], "observation", Value(text)) for text in texts]
        else:
            yield Cells(line, (), (), problem or f"{quoted(value)} is neither an entity nor a relation")
            continue
        others |= value.keys() - _ENTITY - _RELATION - {"type", "observations"}
        for triple in said:
            ends = [end.strip() for end in triple[::2] if isinstance(end, str)]
            for end in ends:
                unmentioned.pop(end, None)
            yield Cells(line, REQUIRED, triple, meant={end: meant[end] for end in ends if end in meant})
    if others:
        warn(f"keys not used: {', '.join(sorted(others))}")
    if unmentioned:
        first = quoted(next(iter(unmentioned)))
        warn(f"left out for having no observation or relation: {counted(len(unmentioned), 'name')}, such as {first}")

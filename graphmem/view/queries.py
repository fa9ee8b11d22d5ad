"""Runs Cypher on a graph, and binds the parameters of a named query, whose entities are given by name."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from graphmem.identity import resolve
from graphmem.ledger import entities
from graphmem.ledger.log import Moment
from graphmem.ledger.projection import entity_node
from graphmem.values import limits, names, times
from graphmem.values.errors import InputError, quoted
from graphmem.values.rows import Rows
from graphmem.view.scope import Scope

if TYPE_CHECKING:
    from graphmem.graph.projection import Projection


def run(
    projection: "Projection",
    view: Moment,
    moment: Moment,
    query: str,
    parameters: Mapping[str, Any],
    timeout: float | None = limits.TIMEOUT,
    max_rows: int | None = limits.MAX_ROWS,
    max_memory: limits.MaxMemory = "auto",
) -> Rows[dict[str, Any]]:
    from graphmem.graph.cypher import execution

    words = execution.mentions(query).words
    with projection.lock, projection.current(words, parts=()) as graph:
        return execution.execute(graph, query, parameters, view, moment, timeout, max_rows, max_memory)


def bind(scope: Scope, kind: str, name: str, value: Any) -> Any:
    if kind == "entity":
        meant = entities.several(scope.snap, resolve.to_read(scope.snap, value, name, scope.known))
        known = [entity for entity in meant if scope.moment.knows(entity.recorded)]
        known = [entity for entity in known if entity.kind == names.Kind.THING] or known
        if len(known) > 1:
            raise resolve.ambiguous(value, known)
        return entity_node(known[0].id if known else 0)
    if kind == "number":
        if not str(value := getattr(value, "number", value)).isdecimal():
            raise InputError(f"{name} must be a whole number, not {quoted(value)}")
        return int(value)
    if kind == "time":
        return times.optional_datetime(times.moment(value, name))
    return names.relation_name(value) if kind == "relation" else getattr(value, "id", value)

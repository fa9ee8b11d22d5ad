"""Binds the parameters of a named query, whose entities are given by name."""

from typing import Any

from graphmem.identity import resolve
from graphmem.ledger import entities
from graphmem.ledger.projection import entity_node
from graphmem.values import names, times
from graphmem.values.errors import InputError, quoted
from graphmem.view.scope import Scope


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

"""Defining relations: by the caller, or on first use."""

import re
from collections.abc import Iterable
from functools import cache
from graphlib import CycleError

from graphmem.ledger import bodies, entities
from graphmem.ledger.lanes import dependency_order
from graphmem.ledger.log import CLAIMS, Entry, Snapshot, read_definitions
from graphmem.ledger.transaction import Transaction
from graphmem.values import names
from graphmem.values.errors import InputError, quoted
from graphmem.values.records import Cardinality, Relation
from graphmem.values.resources import SCHEMA

ERASED = re.compile(r"\?[0-9a-f]{16}")  # the name that erasure leaves in place of a relation's


@cache
def built_in_relations() -> dict[str, Relation]:
    import tomllib

    listed = tomllib.loads((SCHEMA / "relations.toml").read_text(encoding="utf-8"))
    return {name: Relation(name, r["cardinality"], tuple(r.get("depends_on", ()))) for name, r in listed.items()}


def is_new(snap: Snapshot, relation: str) -> bool:
    return relation not in snap.definitions and not entities.relation_is_in_use(snap, relation)


def define_if_new(tx: Transaction, relation: str, cardinality: Cardinality | None = None, events: bool = False) -> None:
    """A relation is new until it has a definition or a claim, so this never closes a fact.

    A built-in definition comes before the `cardinality` that a writer suggests.
    """
    built_in = built_in_relations().get(relation)
    if (built_in or cardinality or events) and is_new(tx, relation):
        how = built_in or Relation(relation, cardinality or "many", (), events)
        define(tx, relation, how.cardinality, how.depends_on, how.events)


def takes_events(snap: Snapshot, relation: str) -> bool:
    return snap.is_events(relation) or (relation not in built_in_relations() and is_new(snap, relation))


def check_takes_events(snap: Snapshot, relation: str, cardinality: Cardinality | None) -> None:
    if not snap.is_events(relation) and (cardinality == "one" or not takes_events(snap, relation)):
        raise InputError(
            f"{quoted(relation)} is a relation of states, so it takes valid_from and not `at` "
            '(in a table, map that column to it, as in columns={"valid_from": "at"}); '
            f"to make each of its claims an event, call define({quoted(relation)}, events=True)"
        )


def require_events(tx: Transaction, relation: str) -> None:
    """For a writer whose claims are events that last, and so have no `at` to say so."""
    check_takes_events(tx, relation, None)
    define_if_new(tx, relation, events=True)


def require(tx: Transaction, relation: str, cardinality: Cardinality) -> None:
    """For a writer who counts on a cardinality: a relation that is in use with the other is refused."""
    define_if_new(tx, relation, cardinality)
    if (held := "one" if tx.is_one(relation) else "many") != cardinality:
        raise InputError(f"{quoted(relation)} is in use as {held!r}; leave out `cardinality`, or use another relation")


def define(
    tx: Transaction, relation: str, cardinality: Cardinality, depends_on: Iterable[str], events: bool = False
) -> Entry:
    if cardinality not in ("one", "many"):
        raise InputError(f"cardinality must be 'one' or 'many', not {quoted(cardinality)}")
    if not isinstance(depends_on, Iterable):
        raise InputError(f"depends_on must be a list of relations, not {quoted(depends_on)}")
    parents = list(dict.fromkeys(map(names.relation_name, [depends_on] if isinstance(depends_on, str) else depends_on)))
    relation = names.relation_name(relation)
    _check_events(tx, definition := Relation(relation, cardinality, tuple(parents), events))
    if tx.definitions.get(relation) == definition:
        tx.spill_log()
        if not is_implicit(tx, earlier := entities.definition_entry(tx, relation)):
            return earlier
    for parent in parents:
        define_if_new(tx, parent)
    try:
        dependency_order({**tx.definitions, relation: definition})
    except CycleError as error:
        raise InputError(f"the dependencies form a cycle: {' -> '.join(error.args[1][::-1])}") from None
    body = bodies.Define(relation=relation, cardinality=cardinality, depends_on=parents)
    if events:
        body["events"] = True
    return tx.append("define", body)


def _check_events(snap: Snapshot, relation: Relation) -> None:
    """Rule 9: events neither supersede nor lapse, and nothing lapses with them."""
    if not isinstance(relation.events, bool):
        raise InputError(f"events must be True or False, not {quoted(relation.events)}")
    if relation.events and (relation.cardinality == "one" or relation.depends_on):
        raise InputError("events stand side by side, so their relation is 'many' and depends on nothing")
    dependents = [other.name for other in snap.definitions.values() if relation.name in other.depends_on]
    if relation.events and dependents:
        raise InputError(f"{quoted(dependents[0])} depends on {quoted(relation.name)}, so that cannot be one of events")
    if parent := next(filter(snap.is_events, relation.depends_on), None):
        raise InputError(f"{quoted(parent)} is a relation of events, so nothing can depend on it")


def is_implicit(snap: Snapshot, definition: Entry[bodies.Define]) -> bool:
    """Whether a text or a tool's result brought it, with its first claim. Its name is then content, like that claim."""
    relation, after = definition.body["relation"], next(snap.entries(definition.seq, definition.seq + 1), None)
    if after is None or after.op not in CLAIMS or after.recorded != definition.recorded:
        return False
    return after.body["relation"] == relation and "observation" in after.body and relation not in built_in_relations()


def visible(snap: Snapshot, known: int | None) -> list[Relation]:
    """By name, without those whose names were erased, or came only from what is forgotten."""
    defined = read_definitions(snap.db, snap.ns, known)
    wholly_hidden = entities.relations_of_hidden_claims(snap) & defined.keys()
    hidden = {name for name in wholly_hidden if is_implicit(snap, entities.definition_entry(snap, name))}
    return [defined[name] for name in sorted(defined) if name not in hidden and not ERASED.fullmatch(name)]

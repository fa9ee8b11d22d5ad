"""Checks what a caller wants to write, and turns it into log entries."""

from collections.abc import Iterable
from graphlib import CycleError
from typing import Any, get_args

from graphmem import limits, names, times
from graphmem.errors import InputError, NotFoundError, brief
from graphmem.identity import resolve
from graphmem.ledger import claims, entities
from graphmem.ledger.lanes import dependency_order
from graphmem.ledger.log import CLAIMS, Entry
from graphmem.ledger.transaction import Transaction
from graphmem.model import Relation, Status
from graphmem.names import Kind, Term
from graphmem.relations import built_in_relations
from graphmem.times import OPEN, UNKNOWN, Period

_STATUSES = get_args(Status)
_TAKEN_BACK = (*CLAIMS, "observation", "action", "run", "lesson")


def use_relation(tx: Transaction, relation: str) -> None:
    """Log a built-in relation's definition when it is first used, but never over claims made without it."""
    if relation in built_in_relations() and relation not in tx.definitions:
        if not entities.relation_has_claims(tx, relation):
            built_in = built_in_relations()[relation]
            define(tx, relation, built_in.cardinality, built_in.depends_on)


def define(tx: Transaction, relation: str, cardinality: Any, depends_on: Iterable[str] | str) -> Entry:
    if cardinality not in ("one", "many"):
        raise InputError(f"cardinality must be 'one' or 'many', not {brief(cardinality)}")
    if not isinstance(depends_on, Iterable):
        raise InputError(f"depends_on must be a list of relations, not {brief(depends_on)}")
    parents = [depends_on] if isinstance(depends_on, str) else depends_on
    relation = names.relation_name(relation)
    definition = Relation(relation, cardinality, tuple(dict.fromkeys(map(names.relation_name, parents))))
    if tx.definitions.get(relation) == definition:
        return entities.definition_entry(tx, relation)
    for parent in definition.depends_on:
        use_relation(tx, parent)
    try:
        dependency_order({**tx.definitions, relation: definition})
    except CycleError as error:
        raise InputError(f"the dependencies form a cycle: {' -> '.join(error.args[1][::-1])}") from None
    body = {"relation": relation, "cardinality": cardinality, "depends_on": list(definition.depends_on)}
    return tx.append("define", body)


def claim_body(
    op: str,
    subject: Term,
    relation: str,
    object: Term | None,
    start: Period | None,
    end: Period | None,
    observed: int,
    status: Any = "asserted",
    confidence: Any = None,
    source: Any = None,
) -> dict[str, Any]:
    """The body of an `add`, or of an `end`, whose time is `end`."""
    body: dict[str, Any] = {"subject": subject, "relation": relation}
    if object is not None:
        body["object"] = object
    if op == "end":
        body["at"] = observed if end is None else end.start
    else:
        valid_from, valid_to = times.validity(start, end, observed)
        if valid_from != UNKNOWN:
            body["valid_from"] = valid_from
        if valid_to != OPEN:
            body["valid_to"] = valid_to
    body["observed_at"] = observed
    if status != "asserted":
        if status not in _STATUSES:
            raise InputError(f"status must be one of {', '.join(_STATUSES)}, not {brief(status)}")
        body["status"] = status
    if confidence is not None:
        body["confidence"] = limits.fraction(confidence, "confidence")
    if source is not None:
        body["source"] = limits.checked(source, "source")
    return body


def append_claim(
    tx: Transaction, op: str, body: dict[str, Any], key: int | None = None, ref: int | None = None
) -> Entry:
    use_relation(tx, body["relation"])
    return tx.append(op, body, key, ref)


def retry_of(tx: Transaction, id: str | None, *content: object) -> tuple[Entry | None, int | None, int | None]:
    """The same write, if it is stored under the caller's id or by an attempt that was in doubt; and its key and ref."""
    if id is None:
        if not tx.attempt:
            return None, None, None
        for attempt, spent in tx.doubted.items():
            if (key := tx.source_key("attempt", attempt, *content)) not in spent and (earlier := tx.by_key(key)):
                tx.retried.append((attempt, key))
                return earlier[-1], key, None
        return None, tx.source_key("attempt", tx.attempt, *content), None
    ref = tx.source_key("id", limits.checked(id, "id"))
    key = tx.source_key("write", id, *content)
    earlier = tx.by_key(ref, "ref")
    if earlier and earlier[-1].key != key:
        raise InputError(f"the id {brief(id)} belongs to an earlier write with other content")
    return earlier[-1] if earlier else None, key, ref


def target(tx: Transaction, given: object, verb: str) -> Entry:
    """The entry that `retract`, `forget`, `restore` or `erase` is to act on."""
    id = limits.checked(getattr(given, "id", given), "the id")
    entry = tx.find(id)
    if entry.op in CLAIMS and entry.id != id:  # a source's own id, which another file may have used too
        named = [e for e in tx.by_key(tx.source_key("id", id), "ref") if not claims.retraction(tx, e.seq)]
        if len({e.body.get("source") for e in named if not e.body.get("erased")}) > 1:
            raise InputError(
                f"several sources use the id {brief(id)}; give one of {', '.join(e.id for e in named[:5])}"
            )
    if entry.op not in _TAKEN_BACK and (entry.op, verb) != ("merge", "retract"):
        raise InputError(f"cannot {verb} {brief(id)}: it is a {entry.op!r} entry, not a claim or an observation")
    return entry


def retract(tx: Transaction, entry: Entry, key: int | None = None) -> Entry:
    """Retracting twice is retracting once."""
    return claims.retraction(tx, entry.seq) or tx.append("retract", {"target": entry.id}, key)


def restore(tx: Transaction, entry: Entry) -> Entry:
    if entry.body.get("erased"):
        raise InputError(f"{entry.id} was erased, and cannot be restored")
    causes = claims.hidden_by(tx, entry.seq)
    if causes and entry.seq not in causes:
        raise InputError(f"{entry.id} is hidden because {tx.entry(causes[0]).public_id} is; restore that")
    return tx.append("restore", {"target": entry.id})


def merge(tx: Transaction, duplicate: object, into: object, must_exist: bool) -> Entry:
    source, kept = _thing(tx, duplicate, must_exist), _thing(tx, into, must_exist)
    id, root = names.entity_id(source), entities.canonical(tx, names.entity_id(kept))
    if earlier := entities.merged(tx, id):
        if entities.canonical(tx, id) == root:
            return tx.entry(earlier[1])
        first = tx.entry(earlier[1])
        other = brief(names.spelling(first.body["into"]))
        raise InputError(f"{brief(names.spelling(source))} already stands for {other}; retract {first.id} first")
    if id == root:
        raise InputError(f"{brief(names.spelling(source))} and {brief(names.spelling(kept))} are already one")
    return tx.append("merge", {"entity": source, "into": kept})


def set_type(tx: Transaction, entity: object, type: object) -> Entry:
    return tx.append("type", {"entity": _thing(tx, entity, False), "type": names.type_name(type)})


def _thing(tx: Transaction, given: object, must_exist: bool) -> Term:
    term = resolve.to_write(tx, given, "the name")
    if names.kind(term) != Kind.THING:
        raise InputError(f"{brief(given)} is a literal value, not a thing")
    if must_exist and not entities.exists(tx, names.entity_id(term)):
        raise NotFoundError(f"nothing is named {brief(names.spelling(term))}; for a new name, use alias")
    return term

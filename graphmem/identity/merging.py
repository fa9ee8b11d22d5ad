"""The entries that say what names mean: aliases, merges and types."""

from graphmem.identity import resolve
from graphmem.ledger import bodies, entities
from graphmem.ledger.log import Entry
from graphmem.ledger.transaction import Transaction
from graphmem.values import names
from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.names import Kind, Term


def merge(tx: Transaction, duplicate: object, into: object, must_exist: bool) -> Entry:
    source, kept = _thing(tx, duplicate, must_exist), _thing(tx, into, must_exist)
    id, root = names.entity_id(source), entities.canonical(tx, names.entity_id(kept))
    if earlier := entities.merged(tx, id):
        _, seq = earlier
        first = tx.entry(seq)
        if entities.canonical(tx, id) == root:
            return first
        other = quoted(names.spelling(first.body["into"]))
        raise InputError(f"{quoted(names.spelling(source))} already stands for {other}; retract {first.id} first")
    if id == root:
        raise InputError(f"{quoted(names.spelling(source))} and {quoted(names.spelling(kept))} are already one")
    return tx.append("merge", bodies.Merge(entity=source, into=kept))


def set_type(tx: Transaction, entity: object, type: object) -> Entry:
    return tx.append("type", bodies.Type(entity=_thing(tx, entity, False), type=names.type_name(type)))


def _thing(tx: Transaction, given: object, must_exist: bool) -> Term:
    term = resolve.to_write(tx, given, "the name")
    if names.kind(term) != Kind.THING:
        raise InputError(f"{quoted(given)} is a literal value, not a thing")
    if must_exist and not entities.exists(tx, names.entity_id(term)):
        raise NotFoundError(f"nothing is named {quoted(names.spelling(term))}; for a new name, use alias")
    return term

"""The one door for claims. Calls, tables, extractors, tools' results and skills all state theirs here.

To give claims a new attribute, add it to `Statement` and `bodies.Claim`, and carry it over in `_body`.
"""

from collections.abc import Sequence
from typing import get_args

from graphmem.facts import relations
from graphmem.identity import resolve
from graphmem.ledger import bodies
from graphmem.ledger.log import Entry
from graphmem.ledger.transaction import Transaction
from graphmem.values import limits, times
from graphmem.values.errors import InputError, quoted
from graphmem.values.names import Term, Value
from graphmem.values.records import Status
from graphmem.values.statement import Logged, Statement
from graphmem.values.times import OPEN, UNKNOWN

_STATUSES = get_args(Status)


def claim(tx: Transaction, said: Statement, key: int | None = None, ref: int | None = None) -> Entry[bodies.Claim]:
    return tx.append(said.op, prepare(tx, said), key, ref)


def prepare(tx: Transaction, said: Statement) -> bodies.Claim:
    """Resolve the names, match a literal, check the rest, and define the relation if it is new.

    Bad input raises an InputError before anything is logged.
    """
    subject, object = resolve.to_write(tx, said.subject, "subject"), None
    if said.object is not None:
        object = resolve.to_write(tx, said.object, "object")
        if not isinstance(said.object, Value | Logged):
            object = resolve.in_slot(tx, subject, said.relation, object)
    body = _body(said, subject, object, tx.observed)
    relations.define_if_new(tx, said.relation, said.cardinality)
    return body


def takes_plain(tx: Transaction) -> bool:
    """Whether each plain name stands for itself, as `claim_plain` assumes."""
    return not (tx.head.has_namesakes or tx.head.has_literals)


def claim_plain(tx: Transaction, statements: Sequence[Statement], keys: Sequence[int]) -> None:
    """The bulk twin of `claim`, for `add`s between plain names that have been checked and stripped."""
    found = [_body(said, str(said.subject), str(said.object), tx.observed) for said in statements]
    for relation, cardinality in dict.fromkeys((said.relation, said.cardinality) for said in statements):
        relations.define_if_new(tx, relation, cardinality)
    tx.append_claims(found, keys)


def _body(said: Statement, subject: Term, object: Term | None, now: int) -> bodies.Claim:
    observed = now if said.observed is None else said.observed
    body = bodies.Claim(subject=subject, relation=said.relation, observed_at=observed)
    if object is not None:
        body["object"] = object
    if said.op == "end":
        body["at"] = observed if said.end is None else said.end.start
    elif object is None:
        raise InputError("object is missing; to say that a slot has no value, use end")
    else:
        valid_from, valid_to = times.validity(said.start, said.end, observed)
        if valid_from != UNKNOWN:
            body["valid_from"] = valid_from
        if valid_to != OPEN:
            body["valid_to"] = valid_to
    if said.status != "asserted":
        if said.status not in _STATUSES:
            raise InputError(f"status must be one of {', '.join(_STATUSES)}, not {quoted(said.status)}")
        body["status"] = said.status
    if said.confidence is not None:
        body["confidence"] = limits.fraction(said.confidence, "confidence")
    if said.source is not None:
        body["source"] = limits.checked(said.source, "source")
    if said.observation is not None:
        body["observation"] = said.observation
    return body

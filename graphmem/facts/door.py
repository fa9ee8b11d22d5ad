"""The one door for claims. Calls, tables, extractors, tools' results and skills all state theirs here.

To give claims a new attribute, add it to `Statement` and `bodies.Claim`, and carry it over in `_body`.
"""

from typing import get_args

from graphmem.facts import relations, same_day
from graphmem.identity import resolve
from graphmem.ledger import bodies
from graphmem.ledger.log import Entry
from graphmem.ledger.transaction import Transaction
from graphmem.values import limits, properties, times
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
        object = resolve.to_write(tx, said.object, "object", beside=subject)
        if not isinstance(said.object, Value | Logged):
            object = resolve.in_slot(tx, subject, said.relation, object)
    body = _body(tx, said, subject, object)
    relations.define_if_new(tx, said.relation, said.cardinality, events=said.at is not None or said.is_event)
    same_day.move(tx, said, body)
    return body


def interval(tx: Transaction, said: Statement, observed: int) -> tuple[int, int]:
    """Rule 9: an event with no interval of its own lasts for the period that its time names."""
    if said.is_event:
        relations.check_takes_events(tx, said.relation, said.cardinality)
    elif said.at is None and not tx.is_events(said.relation):
        return times.validity(said.start, said.end, observed)
    if said.at is not None:
        if said.start or said.end:
            raise InputError(
                "`at` stands in place of valid_from and valid_to; give one or the other "
                '(in a table, columns={"valid_from": "at"} makes it the start)'
            )
        relations.check_takes_events(tx, said.relation, said.cardinality)
    elif said.start != said.end:
        return times.validity(said.start, said.end, observed)
    start, end = said.at or said.start or (observed, observed)
    return start, max(end, start + 1)


def _body(tx: Transaction, said: Statement, subject: Term, object: Term | None) -> bodies.Claim:
    observed = tx.observed if said.observed is None else said.observed
    body = bodies.Claim(subject=subject, relation=said.relation, observed_at=observed)
    if object is not None:
        body["object"] = object
    if said.op == "end":
        if tx.is_events(said.relation):
            raise InputError(
                f"{quoted(said.relation)} is a relation of events, which do not end; `retract` takes one back"
            )
        if said.properties:
            raise InputError("an end has no properties")
        body["at"] = observed if said.end is None else said.end.start
    elif object is None:
        raise InputError("object is missing; to say that a slot has no value, use end")
    else:
        valid_from, valid_to = interval(tx, said, observed)
        if valid_from != UNKNOWN:
            body["valid_from"] = valid_from
        if valid_to != OPEN:
            body["valid_to"] = valid_to
        if said.properties is not None and (described := properties.to_log(said.properties)):
            body["properties"] = described
        if said.is_snapshot_row:
            body["snapshot"] = True
        if said.also is not False:
            if said.also is not True:
                raise InputError(f"also must be True or False, not {quoted(said.also)}")
            body["also"] = True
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

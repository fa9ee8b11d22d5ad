"""Turns the ledger's rows into the facts, receipts and unknown slots that callers get."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from graphmem import names
from graphmem.errors import StoreError
from graphmem.identity import resolve
from graphmem.ledger import claims, entities, facts
from graphmem.ledger.facts import Named
from graphmem.ledger.lanes import Report
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.projection import entity_node, fact_edge, number_of
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.ledger.versions import Version
from graphmem.model import Claim, Fact, Receipt, Unknown
from graphmem.rows import Rows
from graphmem.times import OPEN, UNKNOWN, micros, optional_datetime, to_datetime


def in_order(found: list[Named]) -> list[Named]:
    """By slot, and oldest first within one."""
    if len(found) > 1:
        found.sort(key=lambda f: (str(f.subject), *f.version[1:3], f.version.valid_from, str(f.object)))
    return found


def to_facts(ledger: Ledger, at: Snapshot, found: Iterable[Named], known: int | None) -> Rows[Fact]:
    fetch = _Claims(ledger, at.head.recorded if known is None else known)
    return Rows(
        (
            Fact(
                fact_edge(version.id),
                subject,
                version.relation,
                object,
                optional_datetime(version.valid_from),
                optional_datetime(version.valid_to),
                to_datetime(version.recorded_from),
                optional_datetime(version.recorded_to),
                entity_node(version.subject),
                entity_node(version.object),
                fetch,
            )
            for version, subject, object in found
        ),
        Fact,
    )


class _Claims:
    """Fetches a fact's claims. A copy of the fact shares it, and a pickled fact is cut loose from its store."""

    def __init__(self, ledger: Ledger | None = None, known: int = 0) -> None:
        self._ledger, self._known = ledger, known

    def __call__(self, fact: Fact) -> Rows[Claim]:
        if self._ledger is None:
            raise StoreError("this fact was unpickled, so it has no store to fetch its claims from")
        known = self._known if fact.recorded_to is None else min(self._known, micros(fact.recorded_to) - 1)
        with self._ledger.read(even_closed=True) as at:
            stating = facts.evidence(at, number_of(fact.id), known)
            return Rows((claims.claim(at, at.entry(seq)) for seq in stating), Claim)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Claims, ()

    def __deepcopy__(self, memo: object) -> "_Claims":
        return self


def believed_by(versions: Iterable[Version], known: int | None) -> Iterator[Version]:
    """The versions as they stood at `known`, which had heard of nothing later."""
    for version in versions:
        if known is None or version.recorded_from <= known:
            yield version._replace(recorded_to=OPEN) if known is not None and known < version.recorded_to else version


def versions(at: Snapshot, subjects: list[int], relation: str | None, object: object, known: int | None) -> list[Named]:
    relation = None if relation is None else names.relation_name(relation)
    objects = None if object is None else resolve.to_read(at, object, "object", known)
    found = (v for id in subjects for v in facts.versions(at, id, relation) if objects is None or v.object in objects)
    return facts.named(at, sorted(believed_by(found, known), key=lambda v: (v.recorded_from, v.valid_from)))


def receipt(entry: Entry) -> Receipt:
    return Receipt(entry.public_id, to_datetime(entry.recorded))


def superseded(ledger: Ledger, at: Snapshot, closed: Iterable[Version]) -> tuple[Fact, ...]:
    shown = [v for v in closed if not facts.is_veiled(at, v.id) or facts.visible(at, v)]
    return tuple(to_facts(ledger, at, facts.named(at, shown), None)) if shown else ()


def effects(ledger: Ledger, tx: Transaction, entry: Entry, done: Report) -> tuple[tuple[Fact, ...], Fact | None]:
    """What a write that has been resolved superseded, and what already supersedes it."""
    body, successor = entry.body, None
    if entry.op == "add" and "status" not in body and tx.is_one(body["relation"]):
        until = done.stands_until.get(entry.seq, body.get("valid_from", UNKNOWN))
        if until < body.get("valid_to", OPEN):
            subject, object = (entities.canonical(tx, names.entity_id(body[p])) for p in ("subject", "object"))
            later = facts.select(tx, Moment(until), subject, body["relation"])
            if later and later[0].version.object != object:
                successor = to_facts(ledger, tx, later, None)[0]
    return superseded(ledger, tx, done.superseded), successor


def unknown(ledger: Ledger, at: Snapshot, history: list[Named], valid: int, known: int | None) -> Rows[Unknown]:
    """The slots of `history` in which something has held by `valid`, and nothing holds then."""
    found: Rows[Unknown] = Rows((), Unknown)
    for _, slot in groupby(in_order(history), key=lambda f: f.version[1:3]):
        begun = [fact for fact in slot if fact.version.valid_from <= valid]
        last = max(reversed(begun), key=lambda fact: fact.version.valid_to, default=None)
        if last is not None and last.version.valid_to <= valid:
            fact, since = to_facts(ledger, at, [last], known)[0], to_datetime(last.version.valid_to)
            reason, parent = claims.why_stopped(at, last.version, known)
            found.append(Unknown(fact.subject, fact.relation, fact.object, since, reason, parent, fact))
    return found

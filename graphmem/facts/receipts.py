"""What a write did. Every write gets its receipt here."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from graphmem.facts.reading import to_facts
from graphmem.ledger import added, bodies, claims, entities, facts
from graphmem.ledger.lanes import Report
from graphmem.ledger.log import CLAIMS, Entry, Moment, Snapshot
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.ledger.versions import Version
from graphmem.values.receipts import Receipt
from graphmem.values.records import Fact
from graphmem.values.times import OPEN, UNKNOWN, to_datetime


def write(
    ledger: Ledger,
    append: Callable[[Transaction], Entry],
    hint: Callable[[Transaction, Entry], str | None] | None = None,
) -> Receipt:
    """Commit what `append` logs. If it gives an entry that was there already, nothing has changed."""
    with ledger.write() as tx:
        tx.count_write()
        before = tx.head.seq
        with reporting(tx) as done:
            entry = append(tx)
        if entry.seq <= before:
            return bare(entry)
        if entry.op not in CLAIMS:
            done.superseded = list(_really_cut(tx, done.superseded))
        advice = hint(tx, entry) if hint and entry.op == "add" else None
        return Receipt(entry.id, to_datetime(entry.recorded), *effects(ledger, tx, entry, done), hint=advice)


def bare(entry: Entry) -> Receipt:
    """For a write that superseded nothing."""
    return Receipt(entry.public_id, to_datetime(entry.recorded))


@contextmanager
def reporting(tx: Transaction) -> Iterator[Report]:
    """Gathers what the entries of this block do to the facts."""
    done = tx.fold.lanes.report = Report()
    try:
        yield done
        tx.flush()
    finally:
        tx.fold.lanes.report = None


def superseded(ledger: Ledger, snap: Snapshot, closed: Iterable[Version]) -> tuple[Fact, ...]:
    shown = [v for v in closed if not facts.has_hidden_evidence(snap, v.id) or facts.visible(snap, v)]
    return tuple(to_facts(ledger, snap, facts.named(snap, shown), None)) if shown else ()


def effects(
    ledger: Ledger, tx: Transaction, entry: Entry[bodies.Claim], done: Report
) -> tuple[tuple[Fact, ...], Fact | None]:
    """What a write that has been resolved superseded, and what already supersedes it."""
    body, successor = entry.body, None
    if entry.op == "add" and body.keys().isdisjoint(("status", "also")) and tx.is_one(body["relation"]):
        until = done.stands_until.get(entry.seq, body.get("valid_from", UNKNOWN))
        if until < body.get("valid_to", OPEN):
            subject, object = claims.ends_of(tx, body)
            later = facts.select(tx, Moment(until), subject, body["relation"])
            rivals = [fact for fact in later if not added.is_only_added(tx, fact.version)]
            if rivals and all(fact.version.object != object for fact in later):
                successor = to_facts(ledger, tx, [max(rivals, key=lambda fact: fact.version.valid_from)], None)[0]
    return superseded(ledger, tx, done.superseded), successor


def _really_cut(tx: Transaction, versions: list[Version]) -> Iterator[Version]:
    """A definition or a merge files facts anew. One that goes on as it was has not been superseded."""
    for old in versions:
        subject, object = (entities.canonical(tx, end) for end in (old.subject, old.object))
        found = old.recorded_to != OPEN and facts.select(tx, Moment(old.valid_from), subject, old.relation, object)
        if not found:
            yield old
        elif found[0].version.valid_to < old.valid_to:
            yield found[0].version

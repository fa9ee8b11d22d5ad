"""Single writes and their receipts. In a batch, claims that cannot bear on one another are resolved together."""

import threading
import weakref
from collections.abc import Callable, Iterator
from typing import NamedTuple

from graphmem import limits, names, records, times, writer
from graphmem.errors import LimitError, StoreError
from graphmem.identity import resolve
from graphmem.ledger import entities, facts
from graphmem.ledger.lanes import Report
from graphmem.ledger.log import CLAIMS, Entry, Moment
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.ledger.versions import Version
from graphmem.model import Mention, Receipt, Status
from graphmem.names import Term
from graphmem.relations import built_in_relations
from graphmem.times import OPEN, Period

_MOST_WAITING = 10_000


class Said(NamedTuple):
    """An `add`, or an `end` whose time is `end`."""

    op: str
    subject: Mention
    relation: str
    object: Mention | None
    start: Period | None
    end: Period | None
    observed: int | None
    status: Status
    confidence: float | None
    source: str | None


def write(ledger: Ledger, append: Callable[[Transaction], Entry]) -> Receipt:
    with ledger.write() as tx:
        _count(tx)
        done = tx.fold.lanes.report = Report()
        before = tx.head.seq
        try:
            entry = append(tx)
            tx.flush()
        finally:
            tx.fold.lanes.report = None
        if entry.seq <= before:
            return records.receipt(entry)
        if entry.op not in CLAIMS:
            done.superseded = list(_really_cut(tx, done.superseded))
        return Receipt(entry.id, times.to_datetime(entry.recorded), *records.effects(ledger, tx, entry, done))


def _really_cut(tx: Transaction, versions: list[Version]) -> Iterator[Version]:
    """A definition or a merge files facts anew. One that goes on as it was has not been superseded."""
    for old in versions:
        subject, object = (entities.canonical(tx, end) for end in (old.subject, old.object))
        found = (
            facts.select(tx, Moment(old.valid_from), subject, old.relation, object) if old.recorded_to != OPEN else []
        )
        if not found:
            yield old
        elif found[0].version.valid_to < old.valid_to:
            yield found[0].version


def claim(ledger: Ledger, said: Said, id: str | None) -> Receipt:
    if (tx := ledger.transaction) is not None:
        if not isinstance(waiting := tx.on_flush, _Waiting):
            tx.flush()
            waiting = _Waiting(ledger, tx)
        return waiting.add(said, id)

    def append(tx: Transaction) -> Entry:
        earlier, key, ref = writer.retry_of(tx, id, *said)
        return earlier or writer.append_claim(tx, said.op, _body(tx, said, *_ends(tx, said)), key, ref)

    return write(ledger, append)


def _count(tx: Transaction) -> None:
    tx.writes += 1
    if tx.writes > limits.BATCH:
        raise LimitError(f"a batch holds at most {limits.BATCH:,} writes; split it, or ingest a file")


def _ends(tx: Transaction, said: Said) -> tuple[Term, Term | None]:
    subject = resolve.to_write(tx, said.subject, "subject")
    return subject, None if said.object is None else resolve.to_write(tx, said.object, "object")


def _body(tx: Transaction, said: Said, subject: Term, object: Term | None) -> dict[str, object]:
    if object is not None and not isinstance(said.object, names.Value):
        object = resolve.in_slot(tx, subject, said.relation, object)
    observed = tx.recorded if said.observed is None else said.observed
    return writer.claim_body(said.op, subject, said.relation, object, said.start, said.end, observed, *said[7:])


class _Waiting:
    """The claims of a batch that are logged, but not resolved. A receipt that is still held is filled when they are.

    A subject has one waiting claim, or several that each add another object to a `many` slot. So whatever is
    superseded is the work of exactly one of them, and each receipt is what it would have been by itself.
    """

    def __init__(self, ledger: Ledger, tx: Transaction) -> None:
        self._ledger, self._tx, self._thread = ledger, tx, threading.get_ident()
        self._report = Report()
        self._parts: dict[int, set[tuple[str, str] | None]] = {}  # by subject; None stands for all of it
        self._receipts: list[tuple[weakref.ref[Receipt], Entry]] = []

    def add(self, said: Said, id: str | None) -> Receipt:
        tx = self._tx
        with tx.unbroken(self._ledger.database):
            _count(tx)
            if id is not None:
                tx.spill_log()
            earlier, key, ref = writer.retry_of(tx, id, *said)
            if earlier is not None:
                return records.receipt(earlier)
            subject, object = _ends(tx, said)
            root, part = entities.canonical(tx, names.entity_id(subject)), self._part(said.relation, object)
            clashes = root in self._parts and (part is None or not self._parts[root].isdisjoint((part, None)))
            if clashes or len(self._receipts) >= _MOST_WAITING:
                tx.flush()
            entry = writer.append_claim(tx, said.op, _body(tx, said, subject, object), key, ref)
            tx.on_flush, tx.fold.lanes.report = self, self._report
            self._parts.setdefault(root, set()).add(part)
            receipt = Receipt._pending(entry.id, times.to_datetime(entry.recorded), self._settle)
            self._receipts.append((weakref.ref(receipt), entry))
            return receipt

    def __call__(self, resolved: bool) -> None:
        tx, report, receipts, parts = self._tx, self._report, self._receipts, self._parts
        self._report, self._receipts, self._parts, tx.fold.lanes.report = Report(), [], {}, None
        held = [(receipt, entry) for reference, entry in receipts if (receipt := reference()) is not None]
        by_subject: dict[int, list[Version]] = {}
        for version in report.superseded if held and resolved else ():
            by_subject.setdefault(version.subject, []).append(version)
        for receipt, entry in held:
            if not resolved:
                receipt._fill((), None)
                continue
            root = entities.canonical(tx, names.entity_id(entry.body["subject"]))
            own = by_subject.get(root, [])
            if None not in parts[root]:
                lane = entry.body["relation"], names.entity_id(entry.body["object"])
                own = [version for version in own if (version.relation, version.object) == lane]
            receipt._fill(*records.effects(self._ledger, tx, entry, Report(own, report.stands_until)))

    def _part(self, relation: str, object: Term | None) -> tuple[str, str] | None:
        """The part of its subject that a claim can change. Spellings that might mean one object share a part."""
        tx = self._tx
        if object is None or tx.head.has_merges or tx.is_one(relation):
            return None
        if relation in built_in_relations() and relation not in tx.definitions:  # it is about to be defined
            return None
        if any(relation in other.depends_on for other in tx.definitions.values()):
            return None
        spelling = names.spelling(object)
        return relation, names.fold(spelling if isinstance(spelling, str) else f"{float(spelling):.17g}")

    def _settle(self) -> None:
        if threading.get_ident() != self._thread:
            raise StoreError("this receipt belongs to a batch that another thread still has open")
        with self._tx.unbroken(self._ledger.database):
            self._tx.flush()

"""`add` and `end` as calls, with retries and receipts. In a batch, independent claims are resolved together."""

import warnings
import weakref
from dataclasses import replace

from graphmem.facts import door, hints, receipts, same_day
from graphmem.facts.relations import built_in_relations
from graphmem.identity import resolve
from graphmem.ledger import bodies, entities, keys, retries
from graphmem.ledger.batches import caller
from graphmem.ledger.lanes import Report
from graphmem.ledger.log import Entry
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.ledger.versions import Version
from graphmem.values import names, times
from graphmem.values.errors import ReceiptWarning, StoreError
from graphmem.values.receipts import Receipt
from graphmem.values.statement import Statement

_MAX_WAITING_CLAIMS = 10_000


def claim(ledger: Ledger, said: Statement, id: str | None) -> Receipt:
    if (tx := ledger.joined()) is not None and not _may_warn(tx, said):
        if not isinstance(waiting := tx.on_flush, _Waiting):
            with tx.unbroken(ledger.database):
                tx.flush()
            waiting = _Waiting(ledger, tx)
        return waiting.add(said, id)
    is_new = is_behind = is_first = False

    def append(tx: Transaction) -> Entry:
        nonlocal is_new, is_behind, is_first
        retry = retries.find(tx, id, keys.claim_content(said))
        if retry.earlier:
            return retry.earlier
        is_first = said.op == "add" and hints.is_first(ledger, tx, said.relation)
        body = door.prepare(tx, said)
        is_new, is_behind = True, same_day.is_left_behind(tx, said, body)
        return tx.append(said.op, body, retry.key, retry.ref)

    receipt = receipts.write(ledger, append, lambda tx, entry: hints.hint(ledger, tx, entry, is_first))
    if is_behind:
        problem = same_day.LEFT_BEHIND
    elif is_new and said.op == "end" and not receipt.superseded:
        problem = same_day.ENDED_NOTHING
    else:
        return receipt
    warning = f"{getattr(said.subject, 'name', said.subject)} {said.relation}: {problem}"
    warnings.warn(warning, ReceiptWarning, stacklevel=3)
    return replace(receipt, warning=warning)


def _may_warn(tx: Transaction, said: Statement) -> bool:
    """Such a claim is resolved at once, so that the warning comes from its own call."""
    return said.op == "end" or same_day.may_be_left_behind(tx, same_day.period_of(said))


class _Waiting:
    """The claims of a batch that are logged, but not resolved. A receipt that is still held is filled when they are.

    A subject has one waiting claim, or several that each add another object to a `many` slot. So whatever is
    superseded is the work of exactly one of them, and each receipt is what it would have been by itself.
    """

    def __init__(self, ledger: Ledger, tx: Transaction) -> None:
        self._ledger, self._tx, self._opener = ledger, tx, caller()
        self._report = Report()
        self._parts: dict[int, set[tuple[str, str] | None]] = {}  # by subject; None stands for all of it
        self._receipts: list[tuple[weakref.ref[Receipt], Entry[bodies.Claim], bool]] = []  # and if it is a first

    def add(self, said: Statement, id: str | None) -> Receipt:
        tx = self._tx
        with tx.unbroken(self._ledger.database):
            tx.count_write()
            retry = retries.find(tx, id, keys.claim_content(said))
            if retry.earlier:
                return receipts.bare(retry.earlier)
            root = entities.canonical(tx, names.entity_id(resolve.to_write(tx, said.subject, "subject")))
            part = self._part(said)
            clashes = root in self._parts and (part is None or not self._parts[root].isdisjoint((part, None)))
            if clashes or len(self._receipts) >= _MAX_WAITING_CLAIMS:
                tx.flush()
            is_first = hints.is_first(self._ledger, tx, said.relation)
            entry = door.claim(tx, said, retry.key, retry.ref)
            tx.on_flush, tx.fold.lanes.report = self, self._report
            self._parts.setdefault(root, set()).add(part)
            receipt = Receipt._pending(entry.id, times.to_datetime(entry.recorded), self._settle)
            self._receipts.append((weakref.ref(receipt), entry, is_first))
            return receipt

    def __call__(self, resolved: bool) -> None:
        tx, report, waiting, parts = self._tx, self._report, self._receipts, self._parts
        self._report, self._receipts, self._parts, tx.fold.lanes.report = Report(), [], {}, None
        held = [(receipt, entry, first) for reference, entry, first in waiting if (receipt := reference()) is not None]
        by_subject: dict[int, list[Version]] = {}
        for version in report.superseded if held and resolved else ():
            by_subject.setdefault(version.subject, []).append(version)
        for receipt, entry, is_first in held:
            if not resolved:
                receipt._fill((), None, None)
                continue
            root = entities.canonical(tx, names.entity_id(entry.body["subject"]))
            own = by_subject.get(root, [])
            if None not in parts[root]:
                lane = entry.body["relation"], names.entity_id(entry.body["object"])
                own = [version for version in own if (version.relation, version.object) == lane]
            effects = receipts.effects(self._ledger, tx, entry, Report(own, report.stands_until))
            receipt._fill(*effects, hints.hint(self._ledger, tx, entry, is_first))

    def _part(self, said: Statement) -> tuple[str, str] | None:
        """The part of its subject that a claim can change. Spellings that might mean one object share a part."""
        tx, relation = self._tx, said.relation
        if said.object is None or tx.head.has_merges or tx.is_one(relation):
            return None
        if relation in built_in_relations() and relation not in tx.definitions:  # it is about to be defined
            return None
        if said.at is not None or tx.is_events(relation):
            return relation, f"\0{tx.head.seq}"
        if any(relation in other.depends_on for other in tx.definitions.values()):
            return None
        spelling = names.spelling(resolve.to_write(tx, said.object, "object"))
        return relation, names.fold(spelling if isinstance(spelling, str) else f"{float(spelling):.17g}")

    def _settle(self) -> None:
        if caller() != self._opener:
            raise StoreError("this receipt belongs to a batch that another thread still has open")
        with self._tx.unbroken(self._ledger.database):
            self._tx.flush()

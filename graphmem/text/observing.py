"""Has an extractor read a stored text, outside any transaction, and then stores what it found."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from graphmem.facts import reading, receipts
from graphmem.ledger import backlog, claims, texts
from graphmem.ledger.log import Entry, Snapshot
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.ledger.versions import Version
from graphmem.text.applying import (
    Applied,
    apply,
)
from graphmem.text.protocol import Proposal
from graphmem.text.showing import (
    ExtractionError,
    OvertakenError,
    Reader,
    check_epoch,
    facts_before,
    message_for,
)
from graphmem.text.storing import observation
from graphmem.values import names, times
from graphmem.values.errors import GraphmemError, InputError
from graphmem.values.receipts import Extracted, Observed
from graphmem.values.records import Claim, Fact
from graphmem.values.rows import Rows

logger = logging.getLogger(__name__)

T = TypeVar("T")

_MAX_READINGS = 3  # of one text, while others keep erasing or forgetting


def _propose(reader: Reader, entry: Entry, epoch: str) -> list[Any]:
    """Ask the extractor. No transaction need be open: it may take long."""
    try:
        proposals = list(reader.extractor().extract(message_for(reader, entry, epoch)))
    except OvertakenError:
        raise
    except Exception as error:
        logger.debug("extraction from entry %d failed with %s", entry.seq, type(error).__name__)
        raise ExtractionError(str(error) if isinstance(error, GraphmemError) else repr(error)) from error
    with reader.using_store(), reader.ledger.read() as snap:
        check_epoch(snap, epoch)
        return [*proposals, *_dropped(reader.ledger, snap, entry, proposals)]


def _dropped(ledger: Ledger, snap: Snapshot, entry: Entry, proposals: list[Any]) -> Iterator[Proposal]:
    """A revision ends the facts that rest on the revised text alone, unless it states them again."""
    said = [p for p in proposals if isinstance(p, Proposal) and p.op == "add" and p.status == "asserted"]
    restated = {tuple(names.fold(str(part)) for part in (p.subject, p.relation, p.object)) for p in said}
    for revised in texts.revised_by(snap, entry.seq):
        subjects = dict.fromkeys(str(names.spelling(c.body["subject"])) for c in texts.claims_of(snap, revised.seq))
        for fact in reading.to_facts(
            ledger, snap, [f for s in filter(None, subjects) for f in facts_before(snap, entry, s)], None
        ):
            triple = fact.subject, fact.relation, fact.object
            is_restated = tuple(names.fold(str(part)) for part in triple) in restated
            if not is_restated and not fact.is_event and _rests_on(snap, fact, revised):
                yield Proposal(*triple, quote=entry.body["text"], op="end")


def _rests_on(snap: Snapshot, fact: Fact, revised: Entry) -> bool:
    """Whether all that states a fact is this text, or the ones that it revised in turn."""
    line = [revised]
    for text in line:
        line += texts.revised_by(snap, text.seq)
    return {claim.observation for claim in fact.claims} <= {text.public_id for text in line}


def _events_that_stay(snap: Snapshot, entry: Entry) -> str | None:
    """An event cannot be ended, so a revision that tells of it again would count it twice, unnoticed."""
    for revised in texts.revised_by(snap, entry.seq):
        for claim in texts.claims_of(snap, revised.seq):
            if snap.is_events(claim.body.get("relation", "")) and not claims.retraction(snap, claim.seq):
                return f"the events of {revised.public_id} stay; retract it if this text takes their place"
    return None


def observed(ledger: Ledger, snap: Snapshot, entry: Entry, closed: list[Version], problem: str | None) -> Observed:
    stated = [claim for claim in texts.claims_of(snap, entry.seq) if not claims.retraction(snap, claim.seq)]
    shown = Rows((claims.claim(snap, claim) for claim in stated if not claims.hidden_part(snap, claim.seq)), Claim)
    recorded = times.to_datetime(max(part.recorded for part in (entry, *stated)))
    text = None if claims.hidden_part(snap, entry.seq) else entry.body.get("text")
    superseded, is_pending = receipts.superseded(ledger, snap, closed), backlog.has(snap, entry.seq)
    return Observed(entry.public_id, text, recorded, shown, superseded, problem, is_pending)


def _read(
    reader: Reader,
    seq: int,
    is_wanted: Callable[[Snapshot], bool],
    finish: Callable[[Transaction, Entry, list[Any]], T],
) -> T | None:
    """Ask the extractor, and give its proposals to `finish`. None if there was nothing to store.

    Others may write while it is asked, so what held before is checked again in the transaction.
    """
    ledger, salt = reader.ledger, None
    for tries_left in reversed(range(_MAX_READINGS)):
        with reader.using_store(), ledger.read() as snap:
            salt = salt or snap.head.salt  # a namespace that is cleared gets another, and its places are used again
            if (
                salt != snap.head.salt
                or seq > snap.head.seq
                or not (is_wanted(snap) and backlog.is_readable(snap, seq))
            ):
                return None
            entry, epoch = snap.entry(seq), snap.head.epoch
            must_write = bool(texts.claims_of(snap, seq) or texts.marks_by(snap, seq) or backlog.has(snap, seq))
        try:
            if not (proposals := _propose(reader, entry, epoch)) and not must_write:
                return None
            with reader.using_store(), ledger.write() as tx, reader.using_store():  # it may stop as this waits its turn
                check_epoch(tx, epoch)
                return finish(tx, entry, proposals) if is_wanted(tx) else None
        except OvertakenError:
            if not tries_left:
                raise
    return None


def observe(reader: Reader, entry: Entry) -> Observed:
    """Extract from a text that has been committed. A retried write that has its claims is left as it is."""

    def finish(tx: Transaction, entry: Entry, proposals: list[Any]) -> Observed:
        with receipts.reporting(tx) as done:
            problem = apply(tx, entry, proposals).problem
        return observed(reader.ledger, tx, entry, list(done.superseded), problem or _events_that_stay(tx, entry))

    problem = None
    try:
        if done := _read(reader, entry.seq, lambda snap: not texts.claims_of(snap, entry.seq), finish):
            return done
    except GraphmemError as error:
        problem = str(error)
    with reader.ledger.read() as snap:
        return observed(reader.ledger, snap, entry, [], problem)


def read_queued(reader: Reader, seq: int) -> Applied | None:
    """Its claims are stored and it leaves the queue in one transaction, so of two readers only the first counts."""

    def is_wanted(snap: Snapshot) -> bool:
        if not backlog.has(snap, seq):
            return False
        for revised in texts.revised_by(snap, seq):  # until it is read, this could end none of its claims
            if backlog.has(snap, revised.seq) and backlog.is_readable(snap, revised.seq):
                raise ExtractionError(f"it waits for {revised.public_id}, which it revises")
        return True

    def finish(tx: Transaction, entry: Entry, proposals: list[Any]) -> Applied:
        done = apply(tx, entry, proposals)
        return done._replace(problem=done.problem or _events_that_stay(tx, entry))

    return _read(reader, seq, is_wanted, finish)


def extract_again(reader: Reader, ids: Sequence[object]) -> Extracted:
    """Each text is a transaction of its own, so that a slow extractor holds nobody up."""
    with reader.ledger.read() as snap:
        chosen = [observation(snap, id) for id in ids] or texts.extractable(snap)
        order = sorted(
            (entry.body["observed_at"], entry.seq, entry.public_id)
            for entry in chosen
            if backlog.is_readable(snap, entry.seq)
        )
    added, retracted, failed = 0, 0, dict[str, str]()
    for _, seq, id in order:
        try:
            done = _read(reader, seq, lambda snap: True, apply) or Applied(0, 0)
            added, retracted = added + done.added, retracted + done.retracted
            failed |= {id: done.problem} if done.problem else {}
        except (ExtractionError, InputError) as error:
            failed[id] = str(error)
    return Extracted(len(order), added, retracted, failed)

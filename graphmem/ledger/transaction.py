"""Reading and writing one namespace: snapshots, and transactions that append to the log and fold it."""

import logging
import os
import sqlite3
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import orjson

from graphmem.ledger import batches, bodies, segments
from graphmem.ledger.batches import Batch, Caller, caller
from graphmem.ledger.blocks import block
from graphmem.ledger.database import Database
from graphmem.ledger.fold import DERIVED, Fold
from graphmem.ledger.log import (
    CLAIMS,
    HEAD_COLUMNS,
    LOG,
    MAX_CLOCK_STEP,
    SPAN,
    Entry,
    Head,
    Snapshot,
    checksum,
    cleared_name,
    head_values,
    read_definitions,
    read_head,
    row_of,
)
from graphmem.ledger.segments import Fields, Segment
from graphmem.values import limits, times
from graphmem.values.errors import GraphmemWarning, InputError, LimitError, StoreError
from graphmem.values.records import Relation

logger = logging.getLogger(__name__)

_KEPT_CHANGES = 50_000  # log entries that a graph may lag behind and still catch up without a rebuild
_LARGE_WRITE = 10_000  # entries
_UPDATE_HEAD = f"UPDATE namespaces SET ({HEAD_COLUMNS}) = (?{', ?' * HEAD_COLUMNS.count(',')}) WHERE ns = ?"


class Transaction(Snapshot):
    uncommitted = True

    def __init__(
        self, db: sqlite3.Connection, head: Head, definitions: dict[str, Relation], name: str, skew: int = 0
    ) -> None:
        if not head.ns:
            head.epoch = os.urandom(8).hex()
            sql = f"INSERT INTO namespaces (name, {HEAD_COLUMNS}) VALUES (?{', ?' * len(head_values(head))})"
            head.ns = db.execute(sql, (name, *head_values(head))).lastrowid or 0
        super().__init__(db, head, definitions, skew)
        self.fold = Fold(self)
        self.clock = max(times.now() + skew, head.recorded + 1)  # the store's own recorded time
        self.recorded = self.clock  # that of the next entry, which an import may set
        self._writes = 0
        self.batches: list[Batch] = []  # the open ones, the outermost first
        self.on_flush: Callable[[bool], None] | None = None  # called once; with False if all is rolled back
        self.rewritten: list[int] = []
        # With a shared log, writes are keyed by their attempt. `doubted` holds the attempts that may have arrived, each
        # with the keys that have been retried since; `retried` those of this transaction.
        self.attempt, self.doubted, self.retried = "", dict[str, set[int]](), list[tuple[str, int]]()
        self._broken = False
        self._savepoints: list[object] = []
        # What an undated claim is dated. It is the recorded time, unless a wrong clock has pushed that far ahead.
        is_ahead = self.clock - times.now() - skew > MAX_CLOCK_STEP
        self._present = self._tick = Snapshot.now(self) + 1 if is_ahead else self.clock
        self.needs_scrubbing = False  # it rewrote entries, whose old text the files keep
        self._name = name
        self._before = head.copy()
        self._log: list[tuple[Any, ...]] = []

    @property
    def observed(self) -> int:
        """When what the next entry says was observed, unless it says so itself."""
        return self._present if self.recorded == self.clock else self.recorded

    def begin_log(self) -> None:
        if self.head.seq == 0:
            self.append("begin", bodies.Begin(salt=os.urandom(16).hex()))

    def count_write(self) -> None:
        self._writes += 1
        if self._writes > limits.BATCH:
            raise LimitError(f"a batch holds at most {limits.BATCH:,} writes; split it, or ingest a file")

    def append(self, op: str, body: bodies.Body, key: int | None = None, ref: int | None = None) -> Entry:
        entry = Entry(self.head.seq + 1, self.recorded, op, body, key, ref)
        self.adopt(entry)
        return entry

    def append_columns(self, fields: Fields, keys: Sequence[int], ref: int | None = None) -> None:
        """Many `add`s, as `append` would log them one by one."""
        self.adopt_segment(Segment(self.head.seq + 1, self.recorded, fields, keys), ref)

    def adopt_segment(self, rows: Segment, ref: int | None = None) -> None:
        if ref is None and len(rows.keys) >= segments.FEWEST:
            for part in rows.in_parts():
                self._store(part)
        else:
            self._note(row_of(rows, seq)._replace(ref=ref) for seq in range(rows.first, rows.last + 1))
        self.spill_log()
        self.fold.apply_segment(rows)

    def _store(self, rows: Segment) -> None:
        body, keys, check = rows.stored()
        own = self.ns * SPAN + rows.first, len(rows.keys), rows.recorded, check, keys, body
        self.db.execute("INSERT OR REPLACE INTO segments VALUES (?, ?, ?, ?, ?, ?)", own)
        self.head.has_segments = True
        self.outlines.pop(rows.first, None)

    def adopt_all(self, parts: Iterable[Entry | Segment]) -> None:
        for part in parts:
            if isinstance(part, Segment):
                self.adopt_segment(part)
            else:
                self.adopt(part)
        self.flush()

    def adopt(self, entry: Entry) -> None:
        """Append an entry as it stands, and fold it."""
        self._note((entry,))
        if entry.op not in CLAIMS or len(self._log) >= 10_000:
            self.spill_log()
        self.fold.apply(entry)

    def _note(self, entries: Iterable[Entry]) -> None:
        base = self.ns * SPAN
        for seq, recorded, op, body, key, ref in entries:
            text = orjson.dumps(body)
            self._log.append((base + seq, recorded, op, text.decode(), checksum(seq, recorded, text), key, ref))

    def record_at(self, recorded: int | None) -> None:
        """Give the next entries an import's own recorded time, or with None the store's again."""
        if recorded is not None and not self.head.floor <= recorded <= self._tick:
            shown = times.show(times.to_datetime(recorded))
            if recorded > self._tick:
                raise InputError(f"recorded_at {shown} is in the future")
            raise InputError(
                f"recorded_at {shown} is before {times.show(times.to_datetime(self.head.floor))}, when this "
                "namespace last learned something; import into a new namespace"
            )
        self.recorded = self.clock if recorded is None else recorded

    def moments(self, count: int) -> int:
        """Reserve `count` successive microseconds, after all earlier ones, and give the first.

        Outside a batch the recorded time moves past them, so that they are visible as known then.
        """
        first = self._tick if self.batches else max(self._tick, times.now() + self.skew - count)
        self._tick = first + count
        if not self.batches:
            self._present = self._tick
            self.recorded = self.clock = max(self.clock, self._tick)
        return first

    def now(self) -> int:
        return max(super().now(), self._tick)

    def spill_log(self) -> None:
        if self._log:
            self.insert("log", "?, ?, ?, ?, ?, ?, ?", self._log)
            self._log = []

    def flush(self) -> None:
        """Bring every table up to the log, so that this transaction can read its own writes."""
        self.spill_log()
        self.fold.flush()
        self.notify(True)

    def notify(self, resolved: bool) -> None:
        if (call := self.on_flush) is not None:
            self.on_flush = None
            call(resolved)

    @block
    def unbroken(self, database: Database) -> Generator[None, None, None]:
        """A write inside a batch that checks its input before it appends, and so needs no savepoint."""
        self._check_alive()
        try:
            yield
        except BaseException as error:
            self._broken = True
            if isinstance(error, InputError):
                self._broken = False
            if isinstance(error, sqlite3.Error):
                raise database.explain(error) from error
            raise

    def rewrite(self, entries: Iterable[Entry]) -> None:
        """Put tombstones in the entries' places. What is folded from them must be folded again."""
        in_segments = {}
        for seq, recorded, _, body, *_ in entries:
            self.rewritten.append(seq)
            text = orjson.dumps(body)
            sql = "UPDATE log SET body = CAST(? AS TEXT), checksum = ? WHERE position = ?"
            if not self.db.execute(sql, (text, checksum(seq, recorded, text), self.ns * SPAN + seq)).rowcount:
                in_segments[seq] = body
        done = 0
        for seq in sorted(in_segments):
            if seq > done:
                rows = self.segment(seq)
                self._store(rows.with_bodies(in_segments))
                done = rows.last
        segments.unpacked.cache_clear()

    def clear(self) -> None:
        """Leave the namespace as if it had never been written to."""
        self.flush()
        for table in LOG:
            self.db.execute(f"DELETE FROM {table} WHERE position BETWEEN ?1 AND ?1 + ?2", (self.ns * SPAN, SPAN - 1))
        segments.unpacked.cache_clear()
        self.head.life += 1
        self.refold()
        self._before.seq = 0

    def fold_afresh(self) -> None:
        """Where the tables have changed behind the fold's back."""
        self.fold = Fold(self)
        self.fold.drop_graphs()

    def refold(self) -> None:
        """Throw the derived tables away and fold the whole log again."""
        self.flush()
        for table in (*DERIVED, "changes"):
            self.db.execute(f"DELETE FROM {table} WHERE ns = ?", (self.ns,))
        self.head, self.definitions = Head(self.ns, life=self.head.life, present=self.head.present), {}
        self.fold_afresh()
        for part in self.parts():
            if isinstance(part, Segment):
                self.head.has_segments = True
                self.fold.apply_segment(part)
            else:
                self.fold.apply(part)
        self.fold.flush()

    @block
    def savepoint(self) -> Generator[None, None, None]:
        """A write inside a batch: if it fails and the caller carries on, nothing of it stays."""
        self._check_alive()
        self._savepoints.append(mark := object())  # if this is cut short anywhere, the mark stays, and `finish` refuses
        self.flush()
        head, definitions, recorded = self.head.copy(), self.definitions, self.recorded
        self.db.execute("SAVEPOINT write")
        try:
            yield
            self._check_alive(mark)
            self.flush()
        except BaseException:
            if self._savepoints[-1:] == [mark] and not self._broken and self.db.in_transaction:
                self.db.execute("ROLLBACK TO write")
                self.db.execute("RELEASE write")
                self.notify(False)
                if self.head != head:
                    self.head, self.definitions, self._log, self.fold = head, definitions, [], Fold(self)
                    self.fold.versions.changes = None
                    self.segment_keys.clear()
                    self.outlines.clear()
                self.recorded = recorded
                self._savepoints.pop()
            else:
                self._broken = True
            raise
        self.db.execute("RELEASE write")
        self._savepoints.pop()

    def finish(self) -> None:
        self._check_alive(None)
        self.flush()
        head, before = self.head, self._before
        if head == before:
            return
        if head.seq > before.seq:
            head.present = self._tick
        if not (head.seq and before.seq):
            name = self._name if head.seq else cleared_name(self._name)
            self.db.execute("UPDATE namespaces SET name = ? WHERE ns = ?", (name, head.ns))
        self.db.execute(_UPDATE_HEAD, (*head_values(head), head.ns))
        if head.seq > before.seq:
            changes = self.fold.versions.changes
            self.db.execute(
                "INSERT INTO changes VALUES (?, ?, ?, ?)",
                (head.ns, before.seq + 1, head.seq, None if changes is None else orjson.dumps(changes)),
            )
        if head.seq // 1024 != before.seq // 1024:
            self.db.execute("DELETE FROM changes WHERE ns = ? AND first < ?", (head.ns, head.seq - _KEPT_CHANGES))
        self._before = head.copy()
        if logger.getEffectiveLevel() <= logging.DEBUG:  # this takes no lock, which Ctrl-C could leave held
            logger.debug("wrote entries %d to %d of namespace %d", before.seq + 1, head.seq, head.ns)

    def end(self) -> None:
        """Its connection now serves others, so a block that is still open in some task must not touch it."""
        self._broken = True
        self.notify(False)

    def _check_alive(self, *innermost: object) -> None:
        """`innermost` is the mark of the savepoint that is about to end, or None for the transaction itself."""
        if self._broken or not self.db.in_transaction:  # SQLite rolls back by itself when the disk fills up
            raise StoreError("the batch was rolled back by an earlier error; nothing of it was stored")
        if innermost and innermost[0] is not (self._savepoints[-1] if self._savepoints else None):
            raise StoreError("the batch was rolled back, as a write or a batch inside it had not ended")


class Ledger:
    """One namespace of a store. Threads may share it; `batches` says whom a batch belongs to."""

    def __init__(self, database: Database, namespace: str) -> None:
        self.database, self.namespace = database, namespace
        self.home = database.folder  # where the store's own settings lie
        self.closed, self.skew, self._has_warned = False, 0, False
        self.keeps_secrets = False
        self.scrub: Callable[[Ledger], object] = lambda _: None  # clears the files after a write that needs it
        self._open: dict[Caller, Transaction] = {}
        self._definitions: tuple[object, dict[str, Relation]] = (None, {})
        database.hold(self)

    @property
    def in_transaction(self) -> bool:
        """Whether the caller is inside a write or a batch, and so reads what that has written."""
        tx = self._open.get(caller())
        return tx is not None and (not tx.batches or tx.batches[0] in batches.enclosing.get())

    def joined(self) -> Transaction | None:
        """The open transaction that the caller's write becomes part of."""
        tx = self._open.get(caller())
        batches.check_write(self, tx.batches[-1] if tx and tx.batches else None)
        return tx

    @property
    def location(self) -> str:
        return str(self.database.folder)

    def namespaces(self) -> list[str]:
        with self.database.connection() as db:
            return [name for (name,) in db.execute("SELECT name FROM namespaces WHERE seq > 1 ORDER BY name")]

    def sibling(self, namespace: str) -> "Ledger":
        """Another namespace of the same store. Close it after use."""
        return Ledger(self.database, namespace)

    def reclaim(self) -> None:
        """After an erasure, for a log that lies outside the store's folder."""

    @block
    def read(self, even_closed: bool = False, follow: bool = True) -> Generator[Snapshot, None, None]:
        """Without `follow`, a shared log is not asked for its latest entries."""
        if self.in_transaction:
            with (transaction := self._open[caller()]).unbroken(self.database):
                transaction.flush()
            yield transaction
            return
        if self.closed and not (even_closed and self.database.file.exists()):
            raise StoreError("this Memory is closed")
        with self.database.connection() as db:
            db.execute("BEGIN")
            head = read_head(db, self.namespace)
            if follow:
                self._check_clock(head)
            yield Snapshot(db, head, self._definitions_at(db, head), self.skew)

    def write(self, begin_log: bool = True) -> AbstractContextManager[Transaction]:
        if (transaction := self.joined()) is not None:
            return self._nested_write(transaction)
        if self.closed:
            raise StoreError("this Memory is closed")
        return self._outermost_write(begin_log)

    def _outermost_write(self, begin_log: bool) -> AbstractContextManager[Transaction]:
        return self._local_write(begin_log)

    @block
    def _nested_write(self, transaction: Transaction) -> Generator[Transaction, None, None]:
        try:
            with transaction.savepoint():
                yield transaction
        except sqlite3.Error as error:
            raise self.database.explain(error) from error

    @block
    def _local_write(self, begin_log: bool) -> Generator[Transaction, None, None]:
        with self.database.transaction() as db:
            head, writer = read_head(db, self.namespace), caller()
            self._check_clock(head)
            before = head.seq
            transaction = Transaction(db, head, self._definitions_at(db, head), self.namespace, self.skew)
            try:
                self._open[writer] = transaction
                if begin_log:
                    transaction.begin_log()
                yield transaction
                transaction.finish()
            finally:
                self._open.pop(writer, None)
                transaction.end()
        if transaction.needs_scrubbing:
            self.scrub(self)
        elif transaction.head.seq - before > _LARGE_WRITE:
            self.database.trim()

    @block
    def batch(self) -> Generator[None, None, None]:
        batch = Batch(self)
        # Ctrl-C may have kept an earlier batch of this task from taking itself off the list.
        others = [each for each in batches.enclosing.get() if each.is_open or each.task is not batch.task]
        with self.write() as tx:
            try:
                tx.batches.append(batch)
                batches.enclosing.set((*others, batch))
                yield
            finally:
                batch.is_open, batch.generators = False, []
                tx.batches.remove(batch)
                batches.enclosing.set(tuple(each for each in batches.enclosing.get() if each is not batch))
        batch.is_kept = True

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.database.release(self)

    def _check_clock(self, head: Head) -> None:
        if not self._has_warned and head.recorded - times.now() - self.skew > MAX_CLOCK_STEP:
            self._has_warned = True
            message = (
                f"namespace {self.namespace!r} was last written at {times.to_datetime(head.recorded):%Y-%m-%d %H:%M} "
                "UTC, which is ahead of this clock. Now follows this clock, so check it. If it is right, a clock was "
                "fast then: `claims` shows what was dated too late"
            )
            warnings.warn(message, GraphmemWarning, stacklevel=2)

    def _definitions_at(self, db: sqlite3.Connection, head: Head) -> dict[str, Relation]:
        version, definitions = self._definitions
        if version != (head.epoch, head.defined):
            definitions = read_definitions(db, head.ns)
            self._definitions = ((head.epoch, head.defined), definitions)
        return definitions

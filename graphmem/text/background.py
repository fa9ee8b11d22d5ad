"""Reads queued texts on a thread of its own, one at a time, so that a write need not wait for its extractor."""

import atexit
import logging
import os
import threading
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Real

from graphmem.ledger import backlog, fork_gate
from graphmem.text import observing
from graphmem.text.applying import Applied
from graphmem.text.showing import Reader
from graphmem.values.errors import GraphmemError, InputError, StoreError, quoted
from graphmem.values.receipts import Extracted

logger = logging.getLogger(__name__)

RETRY_DELAYS = (10.0, 60.0, 600.0, 3_600.0)  # seconds; after the last, a text waits for `wait` or the next opening

_all = weakref.WeakSet["Background"]()
_paused: "dict[int, list[threading.RLock]]" = {}  # by the thread that is forking


@dataclass
class _Tally:
    """What has been done since the last `wait`."""

    read: int = 0
    added: int = 0
    retracted: int = 0
    failed: dict[int, str] = field(default_factory=dict)  # these stay queued
    refused: dict[int, str] = field(default_factory=dict)  # these were read, but not all their claims were stored


class Background:
    """The log says which texts wait. This holds only those that this process is to try, and when."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._ledger = reader._replace(using_store=self._using_store), reader.ledger
        self._is_stopped = False
        self.after_fork()
        fork_gate.reset_in_child(self)
        _all.add(self)

    def after_fork(self) -> None:
        """The parent goes on with its texts, and the child starts with none."""
        self._changed = threading.Condition()
        self._in_store = threading.RLock()  # held by the thread while it uses the store, and not while it asks
        self._thread: threading.Thread | None = None
        self._ready: dict[int, None] = {}  # in order
        self._reading: int | None = None
        self._retry_at: dict[int, float] = {}
        self._failures: dict[int, int] = {}
        self._uncommitted: dict[int, list[int]] = {}  # by the thread whose batch queued them
        self._tally = _Tally()

    def take(self, texts: Iterable[int] = ()) -> None:
        """Read these queued texts. Inside a batch they are kept back, until this is called again after its end."""
        with self._changed:
            self._uncommitted.setdefault(own := threading.get_ident(), []).extend(texts)
            if self._ledger.in_transaction:
                return
            for seq in self._uncommitted.pop(own):
                self._ready[seq] = self._ready.pop(seq, None)  # last, so that `resume` restores the log's order
                self._retry_at.pop(seq, None)
            if self._ready and self._thread is None and not self._is_stopped:
                thread = threading.Thread(target=self._work, name="graphmem-extractor", daemon=True)
                thread.start()
                self._thread = thread
            self._changed.notify_all()

    def resume(self) -> list[int]:
        """Take every text that the log has as waiting."""
        with self._ledger.read() as snap:
            texts = backlog.waiting(snap)
        self.take(texts)
        return texts

    def wait(self, timeout: float | None) -> Extracted:
        if timeout is not None and not (isinstance(timeout, Real) and 0 <= float(timeout) < threading.TIMEOUT_MAX):
            raise InputError(f"timeout must be a number of seconds, or None, not {quoted(timeout)}")
        if self._ledger.database.is_writing or threading.current_thread() is self._thread:
            raise InputError("claims cannot be stored until a batch or an extractor has ended, so wait outside it")
        awaited = self.resume()

        def is_done() -> bool:
            while awaited and awaited[-1] not in self._ready and awaited[-1] != self._reading:
                awaited.pop()
            return self._is_stopped or not awaited

        with self._changed:
            self._changed.wait_for(is_done, timeout)
            if self._is_stopped:
                raise StoreError("this Memory is closed")
            tally, self._tally = self._tally, _Tally()
        with self._ledger.read() as snap:
            waiting = set(backlog.waiting(snap))
            unread = {seq: why for seq, why in tally.failed.items() if seq in waiting}
            problems = tally.refused | unread
            shown = [seq for seq in problems if seq <= snap.head.seq and backlog.is_readable(snap, seq)]
            failed = {snap.entry(seq).public_id: problems[seq] for seq in shown}
        return Extracted(tally.read + len(unread), tally.added, tally.retracted, failed, len(waiting))

    def stop(self) -> int:
        """The store is not touched after this, and no model is waited for. Gives how many texts were left unread."""
        with self._changed:
            self._is_stopped = True
            left = {*self._ready, *self._failures, self._reading} - {None}
            self._changed.notify_all()
        if self._ledger.database.is_writing:  # the thread may be waiting for this batch, and will find it has stopped
            return len(left)
        with self._in_store:
            if not left or self._ledger.closed:
                return 0
            with self._ledger.read(follow=False) as snap:
                return len(left.intersection(backlog.waiting(snap)))

    @contextmanager
    def _using_store(self) -> Iterator[None]:
        with self._in_store:
            if self._is_stopped:
                raise StoreError("this Memory is closed")
            yield

    def _work(self) -> None:
        while (seq := self._next()) is not None:
            try:
                self._succeeded(seq, observing.read_queued(self._reader, seq))
            except BaseException as error:  # whatever an extractor raises, the other texts are still to be read
                self._failed(seq, str(error) if isinstance(error, GraphmemError) else repr(error))

    def _next(self) -> int | None:
        """None ends the thread."""
        with self._changed:
            while not self._is_stopped and (self._ready or self._retry_at):
                for seq in [seq for seq, due in self._retry_at.items() if due <= time.monotonic()]:
                    del self._retry_at[seq]
                    self._ready[seq] = None
                if self._ready:
                    self._reading = next(iter(self._ready))
                    del self._ready[self._reading]
                    return self._reading
                self._changed.wait(min(self._retry_at.values()) - time.monotonic())
            self._thread = None
            return None

    def _succeeded(self, seq: int, done: Applied | None) -> None:
        """`done` is None if it was no longer to be read."""
        with self._changed:
            if done:
                tally = self._tally
                tally.read += 1
                tally.added, tally.retracted = tally.added + done.added, tally.retracted + done.retracted
                tally.refused |= {seq: done.problem} if done.problem else {}
            self._tally.failed.pop(seq, None)
            self._failures.pop(seq, None)
            self._reading = None
            self._changed.notify_all()

    def _failed(self, seq: int, problem: str) -> None:
        if not self._is_stopped:  # the problem may quote the text, so it is not logged
            logger.warning("the extractor failed on log entry %d, which stays queued; `wait` says why", seq)
        with self._changed:
            self._tally.failed[seq] = problem
            failures = self._failures[seq] = self._failures.get(seq, 0) + 1
            if failures <= len(RETRY_DELAYS):
                self._retry_at[seq] = time.monotonic() + RETRY_DELAYS[failures - 1]
            self._reading = None
            self._changed.notify_all()


def _pause_all() -> None:
    """A child that is forked while a thread is inside SQLite would wait for ever for that library's own lock."""
    held = _paused[threading.get_ident()] = []
    for background in list(_all):
        is_in_batch = background._ledger.database.is_writing  # which the thread may be waiting for
        if background._in_store.acquire(timeout=fork_gate.ANSWER_PATIENCE if is_in_batch else fork_gate.WORK_PATIENCE):
            held.append(background._in_store)


def _unpause_all() -> None:
    for lock in _paused.pop(threading.get_ident(), ()):
        lock.release()


@atexit.register
def _stop_all() -> None:
    """A thread that is inside the embedder as Python exits would abort the process."""
    for background in list(_all):
        background._is_stopped = True
    _pause_all()
    _unpause_all()


if hasattr(os, "register_at_fork"):  # newer than the hook of `fork_gate`, so it runs while those gates are still open
    os.register_at_fork(before=_pause_all, after_in_parent=_unpause_all, after_in_child=_paused.clear)

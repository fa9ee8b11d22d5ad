"""A graph that is brought up to the log before each use."""

import atexit
import logging
import os
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

from graphmem.graph import loading
from graphmem.graph.cache import Slot
from graphmem.graph.engine import Engine, EngineError, abandon
from graphmem.ledger import projection
from graphmem.ledger.log import Moment, Snapshot
from graphmem.ledger.transaction import Ledger
from graphmem.values.errors import StoreError

logger = logging.getLogger(__name__)

_MOST_OPEN = 8  # graphs per process; the least recently used is closed, and reopened on demand
_CHECKPOINT_EVERY = 5_000  # changed rows; the engine frees their memory only at a checkpoint
_MOST_IN_MEMORY = 50_000  # changed rows after which a graph that cannot checkpoint is built anew
_SLACK = 64 * 2**20  # bytes by which a file may exceed four times its first size: each checkpoint leaves dead pages

_open: "weakref.WeakKeyDictionary[Projection, int]" = weakref.WeakKeyDictionary()
_uses = count()


class _State(NamedTuple):
    """The place in the log that a graph shows. The recorded time tells it from a copy that has diverged."""

    epoch: str
    seq: int
    recorded: int
    rows: int
    built: int = 0  # the size of its file when it was new


class Current(NamedTuple):
    engine: Engine
    rows: int  # roughly
    snapshot: Snapshot  # of the same commit


class Projection:
    """The graph of a namespace, or of one moment in it. Only the first kind is kept on disk."""

    def __init__(self, ledger: Ledger, moment: Moment) -> None:
        self._ledger, self._moment = ledger, moment
        self._lock = threading.RLock()
        self._engine: Engine | None = None
        self._slot: Slot | None = None
        self._state = _State("", 0, 0, 0)
        self._unsaved = 0
        self._on_disk = ledger.database.durable and moment == Moment()
        self._pid = os.getpid()

    @contextmanager
    def current(self) -> Iterator[Current]:
        """The graph at the latest commit, for this thread alone."""
        with self._lock, self._ledger.read() as snap:
            if snap.uncommitted:  # a batch may yet be rolled back, so it gets a graph of its own
                with _temporary(snap, self._moment) as (engine, rows):
                    yield Current(engine, rows, snap)
                return
            try:
                engine = self._sync(snap)
            except BaseException:
                self._drop()
                raise
            _open[self] = next(_uses)
            engine.tidy()
            yield Current(engine, self._state.rows, snap)

    def differences(self) -> list[str]:
        """The tables in which the graph is not what the ledger says."""
        with self._lock, self._ledger.read() as snap, _temporary(snap, self._moment) as (expected, _):
            try:
                engine = self._sync(snap)
                return [
                    name
                    for name, table in loading.tables().items()
                    if Counter(loading.dump(engine, table)) != Counter(loading.dump(expected, table))
                ]
            except EngineError:
                return list(loading.tables())

    def close(self) -> None:
        with self._lock:
            if self._engine is not None and self._slot is not None and self._pid == os.getpid():
                try:
                    if self._unsaved:
                        self._engine.run("CHECKPOINT")
                    self._engine.close()
                except EngineError:
                    self._give_up_engine()
                else:
                    self._slot.stamp(self._state)
                    self._slot.release(keep=True)
                    self._engine = self._slot = None
            self._drop()

    __del__ = close

    def _give_up_engine(self) -> None:
        if self._slot is not None:
            abandon(self._engine)
            self._engine = None

    def _drop(self) -> None:
        engine, slot, self._engine, self._slot = self._engine, self._slot, None, None
        _open.pop(self, None)
        if self._pid != os.getpid():
            abandon(engine, slot)
            self._pid = os.getpid()
            return
        if engine is not None:
            with suppress(EngineError):
                engine.close()
        if slot is not None:
            slot.release(keep=False)

    def _sync(self, snap: Snapshot) -> Engine:
        if self._pid != os.getpid() or self._state.epoch != snap.head.epoch:
            self._drop()
        try:
            if self._engine is None:
                self._reopen(snap)
            if self._engine is not None and self._catch_up(self._engine, snap):
                return self._compact(self._engine, snap)
        except (EngineError, OSError) as error:
            logger.info("the graph failed (%s) and will be rebuilt", type(error).__name__)
            self._give_up_engine()
        return self._rebuild(snap)

    def _reopen(self, snap: Snapshot) -> None:
        for other in sorted(_open, key=lambda graph: _open.get(graph, 0))[: 1 - _MOST_OPEN]:
            if other._lock.acquire(blocking=False):
                try:
                    other.close()
                finally:
                    other._lock.release()
        if self._take_slot(snap) and self._slot and (stamped := self._slot.stamped()):
            state = _State(*stamped)
            if state.seq <= snap.head.seq and snap.entry(state.seq).recorded == state.recorded:
                self._engine, self._state, self._unsaved = Engine(self._slot.file), state, 0

    def _take_slot(self, snap: Snapshot) -> bool:
        if self._slot is None and snap.head.seq and self._on_disk:
            with suppress(OSError):  # a read-only folder: the graph stays in memory
                self._slot = Slot(self._ledger.database.folder, snap.ns, snap.head.epoch)
        return self._slot is not None

    def _catch_up(self, engine: Engine, snap: Snapshot) -> bool:
        if self._state.seq == snap.head.seq:
            return True
        if self._moment.known is not None:  # only an import can still add to a moment that has passed
            later = snap.entries(after=self._state.seq, known=self._moment.known)
            if next(later, None) is not None:
                return False
            self._state = _state_of(snap, self._state.rows, self._state.built)
            return True
        # One changed row costs about as much as a hundred copied ones.
        delta = projection.since(snap, self._state.seq, most=200 + self._state.rows // 100)
        if delta is None or (self._slot is None and self._unsaved > _MOST_IN_MEMORY):
            return False
        if self._slot is not None and not self._unsaved:
            self._slot.unstamp()
        self._unsaved += len(delta) + 1
        loading.apply(engine, delta)
        self._state = _state_of(snap, self._state.rows + len(delta) // 2, self._state.built)
        return True

    def _compact(self, engine: Engine, snap: Snapshot) -> Engine:
        """Now and then, give back the memory that changes hold, and the disk."""
        if self._slot is None or self._unsaved <= _CHECKPOINT_EVERY:
            return engine
        if self._slot.file.stat().st_size > 4 * self._state.built + _SLACK:
            return self._rebuild(snap)
        self._save(engine, self._slot)
        engine.close()  # its buffer would keep the dead pages
        self._engine = Engine(self._slot.file)
        return self._engine

    def _rebuild(self, snap: Snapshot) -> Engine:
        self._drop()
        if self._take_slot(snap) and self._slot:
            try:
                self._slot.empty()
                engine = self._build(snap, self._slot)
                self._save(engine, self._slot)
                return engine
            except (EngineError, OSError) as error:
                logger.warning("cannot keep the graph on disk (%s); using memory", type(error).__name__)
                self._give_up_engine()
                self._drop()
                self._on_disk = False
        try:
            return self._build(snap, None)
        except EngineError as error:
            raise StoreError(f"the graph could not be built: {error}") from error

    def _build(self, snap: Snapshot, slot: Slot | None) -> Engine:
        self._engine, self._unsaved = Engine(slot.file if slot else None), 0
        self._state = _state_of(snap, loading.fill(self._engine, snap, self._moment))
        logger.debug("built a graph of %d rows at entry %d", self._state.rows, self._state.seq)
        return self._engine

    def _save(self, engine: Engine, slot: Slot) -> None:
        engine.run("CHECKPOINT")
        self._state = self._state._replace(built=self._state.built or slot.file.stat().st_size)
        slot.stamp(self._state)
        self._unsaved = 0


def _state_of(snap: Snapshot, rows: int, built: int = 0) -> _State:
    seq = snap.head.seq
    return _State(snap.head.epoch, seq, snap.entry(seq).recorded if seq else 0, rows, built)


@contextmanager
def _temporary(snap: Snapshot, moment: Moment) -> Iterator[tuple[Engine, int]]:
    engine = Engine(None)
    try:
        yield engine, loading.fill(engine, snap, moment)
    finally:
        engine.close()


@atexit.register
def _close_all() -> None:
    """A script that never closes its Memory still leaves a graph that the next run can reuse."""
    for graph in list(_open):
        if graph._lock.acquire(blocking=False):
            try:
                graph.close()
            finally:
                graph._lock.release()

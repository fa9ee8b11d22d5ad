"""A graph that is brought up to the log before each use."""

import atexit
import logging
import threading
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from graphmem.graph import loading
from graphmem.graph.cache import Slot
from graphmem.graph.engine import Engine, EngineError
from graphmem.graph.layout import Layout
from graphmem.ledger import fork_gate, projection
from graphmem.ledger.blocks import abandon
from graphmem.ledger.log import Moment, Snapshot
from graphmem.ledger.recently_used import RecentlyUsed
from graphmem.ledger.transaction import Ledger
from graphmem.values.errors import StoreError

logger = logging.getLogger(__name__)

MAX_OPEN_GRAPHS = 8  # per process
CHANGES_PER_CHECKPOINT = 5_000  # the engine frees the memory of changed rows only at a checkpoint
MAX_CHANGES_IN_MEMORY = 50_000  # a graph that cannot checkpoint is then built anew
MAX_EXCESS_BYTES = 64 * 2**20  # over four times a file's first size: each checkpoint leaves dead pages

_open = RecentlyUsed(MAX_OPEN_GRAPHS)
atexit.register(_open.close)  # a script that never closes its Memory still leaves a graph for the next run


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
    layout: Layout
    moment: Moment  # all that it holds


class Projection:
    """The graph of a namespace, or of one moment or window in it. Only the first kind is kept on disk."""

    def __init__(self, ledger: Ledger, moment: Moment) -> None:
        self._ledger, self._moment = ledger, moment
        self.lock = threading.RLock()
        self._engine: Engine | None = None
        self._slot: Slot | None = None
        self._state = _State("", 0, 0, 0)
        self._layout = loading.layout_of({})
        self._unsaved = 0
        self._changing = False  # it stays set if a change is interrupted, and the graph is then thrown away
        self._on_disk = ledger.database.durable and moment == Moment()
        fork_gate.reset_in_child(self)

    def after_fork(self) -> None:
        if self._engine is not None:
            abandon(self._engine)
        if self._slot is not None:
            self._slot.disown()
        self.lock, self._engine, self._slot = threading.RLock(), None, None
        _open.discard(self)

    @contextmanager
    def current(self, words: Collection[str] = ()) -> Iterator[Current]:
        """The graph at the latest commit. Use it as `with graph.lock, graph.current()`.

        The caller takes the lock because Ctrl-C can leave a generator suspended, with all that it holds.
        The properties that `words` name, in lower case, are sure to have columns.
        """
        with fork_gate.answering(), self._ledger.read() as snap:
            if snap.uncommitted:  # a batch may yet be rolled back, so it gets a graph of its own
                layout = loading.plan(snap, self._moment.known, words)
                with _temporary(snap, self._moment, layout) as (engine, rows):
                    yield Current(engine, rows, snap, layout, self._moment)
            else:
                yield Current(self._sync(snap, words), self._state.rows, snap, self._layout, self._moment)

    def differences(self) -> list[str]:
        """The tables in which the graph is not what the ledger says."""
        with self.lock, fork_gate.answering(), self._ledger.read() as snap:
            try:
                engine = self._sync(snap)
                with _temporary(snap, self._moment, self._layout) as (expected, _):
                    return [
                        name
                        for name, table in loading.tables(self._layout).items()
                        if Counter(loading.dump(engine, table)) != Counter(loading.dump(expected, table))
                    ]
            except EngineError:
                return list(loading.own_tables())

    def close(self) -> None:
        with self.lock, fork_gate.working():
            if self._engine is not None and self._slot is not None and self._is_sound():
                self._changing = True
                try:
                    self._engine.tidy()
                    if self._unsaved:
                        self._slot.check_room()
                        self._engine.run("CHECKPOINT")
                    self._engine.close()
                except OSError:
                    pass  # there is no room to save it
                except EngineError:
                    self._give_up_engine()
                else:
                    slot, self._engine, self._slot = self._slot, None, None
                    try:
                        slot.stamp(self._stamp())
                    finally:
                        slot.release(keep=True)
            self._drop()
            _open.discard(self)

    def __del__(self) -> None:
        if getattr(self, "_engine", None) is not None:
            self.close()

    def _is_sound(self) -> bool:
        return not self._changing and (self._slot is None or self._slot.is_intact())

    def _give_up_engine(self) -> None:
        if self._slot is not None:
            abandon(self._engine)
            self._engine = None

    def _drop(self) -> None:
        self._changing = True
        if self._engine is not None:
            self._engine.discard()
            self._engine = None
        if (slot := self._slot) is not None:
            self._slot = None
            slot.release(keep=False)

    def _sync(self, snap: Snapshot, words: Collection[str] = ()) -> Engine:
        _open.use(self)
        with fork_gate.working():
            if self._state.epoch != snap.head.epoch or not self._is_sound():
                self._drop()
            if (engine := self._engine) is None or self._state.seq != snap.head.seq or self._layout.lacks(words):
                self._changing = True
                try:
                    engine = self._update(snap, words)
                except BaseException:
                    self._drop()
                    raise
                if self._slot is not None:
                    with suppress(OSError):  # the file has just been deleted, which the next use finds
                        self._slot.note_writes()
                self._changing = False
            engine.tidy()
            return engine

    def _update(self, snap: Snapshot, words: Collection[str]) -> Engine:
        try:
            if self._engine is None:
                self._reopen(snap)
            if self._engine is not None and not self._layout.lacks(words) and self._catch_up(self._engine, snap):
                return self._compact(self._engine, snap, words)
        except (EngineError, OSError) as error:
            logger.info("the graph failed (%s) and will be rebuilt", type(error).__name__)
            if isinstance(error, EngineError):
                self._give_up_engine()
        return self._rebuild(snap, words)

    def _reopen(self, snap: Snapshot) -> None:
        if self._take_slot(snap) and self._slot and (stamped := self._slot.stamped()):
            state, head = _State(*stamped[0]), snap.head
            if state.epoch == head.epoch and state.seq <= head.seq and snap.entry(state.seq).recorded == state.recorded:
                self._engine, self._state, self._unsaved = Engine(self._slot.file), state, 0
                self._layout = loading.layout_of(*stamped[1:])

    def _take_slot(self, snap: Snapshot) -> bool:
        if self._slot is None and snap.head.seq and self._on_disk:
            with suppress(OSError):  # a read-only folder or a full disk: the graph stays in memory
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
        delta = projection.since(snap, self._state.seq, 200 + self._state.rows // 100, self._layout.kinds)
        if delta is None or (self._slot is None and self._unsaved > MAX_CHANGES_IN_MEMORY):
            return False
        if self._slot is not None:
            self._slot.check_room()
            if not self._unsaved:
                self._slot.unstamp()
        self._unsaved += len(delta) + 1
        engine.tidy()
        loading.apply(engine, delta, self._layout)
        self._state = _state_of(snap, self._state.rows + len(delta) // 2, self._state.built)
        return True

    def _compact(self, engine: Engine, snap: Snapshot, words: Collection[str]) -> Engine:
        """Now and then, give back the memory that changes hold, and the disk."""
        if self._slot is None or self._unsaved <= CHANGES_PER_CHECKPOINT:
            return engine
        if self._slot.file.stat().st_size > 4 * self._state.built + MAX_EXCESS_BYTES:
            return self._rebuild(snap, words)
        self._save(engine, self._slot)
        engine.close()  # its buffer would keep the dead pages
        self._engine = Engine(self._slot.file)
        return self._engine

    def _rebuild(self, snap: Snapshot, words: Collection[str]) -> Engine:
        self._drop()
        self._layout = loading.plan(snap, self._moment.known, words, self._layout.loaded)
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
        self._state = _state_of(snap, loading.fill(self._engine, snap, self._moment, self._layout))
        logger.debug("built a graph of %d rows at entry %d", self._state.rows, self._state.seq)
        return self._engine

    def _save(self, engine: Engine, slot: Slot) -> None:
        engine.run("CHECKPOINT")
        self._state = self._state._replace(built=self._state.built or slot.file.stat().st_size)
        slot.stamp(self._stamp())
        self._unsaved = 0

    def _stamp(self) -> object:
        return self._state, self._layout.kinds, self._layout.loaded


def _state_of(snap: Snapshot, rows: int, built: int = 0) -> _State:
    seq = snap.head.seq
    return _State(snap.head.epoch, seq, snap.entry(seq).recorded if seq else 0, rows, built)


@contextmanager
def _temporary(snap: Snapshot, moment: Moment, layout: Layout) -> Iterator[tuple[Engine, int]]:
    with fork_gate.working():
        engine = Engine(None)
    try:
        with fork_gate.working():
            rows = loading.fill(engine, snap, moment, layout)
        yield engine, rows
    finally:
        with fork_gate.working():
            engine.close()

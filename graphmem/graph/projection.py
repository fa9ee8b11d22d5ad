"""A graph that is brought up to the log before each use."""

import atexit
import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Collection, Generator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from graphmem.graph import loading, machine, sandbox
from graphmem.graph.budget import Budget
from graphmem.graph.cache import Slot
from graphmem.graph.engine import FIRST_POOL_BYTES, Engine, PoolFull
from graphmem.graph.layout import Layout
from graphmem.graph.sandbox import Sandbox, Vanished
from graphmem.ledger import fork_gate, projection
from graphmem.ledger.blocks import block
from graphmem.ledger.log import Moment, Snapshot
from graphmem.ledger.recently_used import RecentlyUsed
from graphmem.ledger.transaction import Ledger
from graphmem.values.errors import QueryError, StoreError
from graphmem.values.limits import MaxMemory

logger = logging.getLogger(__name__)

T = TypeVar("T")

MAX_OPEN_GRAPHS = 8  # per process, each with a child process
CHANGES_PER_CHECKPOINT = 5_000  # the engine frees the memory of changed rows only at a checkpoint
MAX_CHANGES_IN_MEMORY = 50_000  # a graph that cannot checkpoint is then built anew
MAX_EXCESS_BYTES = 64 * 2**20  # over four times a file's first size: each checkpoint leaves dead pages
MAX_WASTED_BYTES = 512 * 2**20  # the engine never gives back what a query took, so its process is then replaced
MAX_ATTEMPTS = 5  # where processes vanish or the buffer pool is too small

_open = RecentlyUsed(MAX_OPEN_GRAPHS)
atexit.register(_open.close)  # a script that never closes its Memory still leaves a graph for the next run


class _State(NamedTuple):
    """The place in the log that a graph shows. The recorded time tells it from a copy that has diverged."""

    epoch: str
    seq: int
    recorded: int
    rows: int
    built: int = 0  # the size of its file when it was new


class SandboxedEngine:
    """The engine of one commit's graph, in its process."""

    def __init__(self, graph: "Projection", snap: Snapshot) -> None:
        self._graph, self._snap, self._layout = graph, snap, graph._layout

    def call(
        self,
        function: Callable[..., T],
        *arguments: object,
        timeout: float | None = None,
        max_memory: MaxMemory = "auto",
    ) -> T:
        """Run the module-level `function(engine, *arguments)` in that process, and give its result. Both are pickled.

        It must only read, since it may be run again in another process. NumPy and pandas cannot be imported there.
        A `GraphmemError` keeps its class and message. Any other failure is a `QueryError`, and so is a warning.
        """
        graph, budget, attempts = self._graph, Budget(timeout, max_memory), MAX_ATTEMPTS
        while True:
            process = graph._sandbox or graph._restore(self._snap, self._layout)
            try:
                return process.call(function, arguments, budget)
            except (Vanished, PoolFull) as error:
                if not (attempts := attempts - 1) or not graph._can_retry(error):
                    process.wasted += graph._pool if isinstance(error, PoolFull) else 0
                    raise QueryError(str(error)) from None
                graph._save_and_end()
            finally:
                if process.wasted > MAX_WASTED_BYTES:
                    graph._save_and_end()


class Current(NamedTuple):
    engine: SandboxedEngine
    rows: int  # roughly
    snapshot: Snapshot  # of the same commit
    layout: Layout
    moment: Moment  # all that it holds


class Projection:
    """The graph of a namespace, or of one moment or window in it. Only the first kind is kept on disk."""

    def __init__(self, ledger: Ledger, moment: Moment, temporary: bool = False) -> None:
        self._ledger, self._moment, self._is_temporary = ledger, moment, temporary
        self.lock = threading.RLock()
        self._sandbox: Sandbox | None = None
        self._slot: Slot | None = None
        self._state = _State("", 0, 0, 0)
        self._layout = loading.layout_of({})
        self._engine_version = ""
        self._pool = min(FIRST_POOL_BYTES, machine.total_memory() // 2)
        self._unsaved = 0
        self._changing = False  # it stays set if a change is interrupted, and the graph is then thrown away
        self._on_disk = ledger.database.durable and moment == Moment() and not temporary
        fork_gate.reset_in_child(self)

    def after_fork(self) -> None:
        if self._slot is not None:
            self._slot.disown()
        self.lock, self._sandbox, self._slot = threading.RLock(), None, None
        _open.discard(self)

    @block
    def current(self, words: Collection[str] = ()) -> Generator[Current, None, None]:
        """The graph at the latest commit. Use it as `with graph.lock, graph.current()`.

        The properties that `words` name, in lower case, are sure to have columns.
        """
        with fork_gate.answering(), self._ledger.read() as snap:  # SQLite's locks are still in this process
            # A batch may yet be rolled back, so it gets a graph of its own.
            graph = Projection(self._ledger, self._moment, temporary=True) if snap.uncommitted else self
            try:
                if graph is self:
                    _open.use(self)
                graph._sync(snap, words)
                yield Current(SandboxedEngine(graph, snap), graph._state.rows, snap, graph._layout, self._moment)
            finally:
                if graph is not self:
                    graph.close()

    def differences(self) -> list[str]:
        """The tables in which the graph is not what the ledger says."""
        with self.lock, self.current() as found:
            expected = Projection(self._ledger, self._moment, temporary=True)
            try:
                expected._layout = found.layout  # it is built by the first call
                engines, differing = (found.engine, SandboxedEngine(expected, found.snapshot)), []
                for name, table in loading.tables(found.layout).items():
                    ours, theirs = (Counter(each.call(loading.dump, table, max_memory=None)) for each in engines)
                    if ours != theirs:
                        differing.append(name)
                return differing
            except QueryError:
                return list(loading.own_tables())
            finally:
                expected.close()

    def close(self) -> None:
        with self.lock:
            self._save_and_close()
            self._drop()
            _open.discard(self)

    def __del__(self) -> None:
        if getattr(self, "_sandbox", None) is not None:
            self.close()

    def _is_sound(self) -> bool:
        return not self._changing and (self._slot is None or self._slot.is_intact())

    def _save_and_close(self) -> None:
        """Leaves the graph's folder for its next user, if it can."""
        if (process := self._sandbox) is None or (slot := self._slot) is None or not self._is_sound():
            return
        self._changing = True
        try:
            if process.is_ready:
                if self._unsaved:
                    slot.check_room()
                    process.ask("write", Engine.checkpoint, [])
                process.ask("close", True)
                slot.stamp(self._stamp())
            else:
                process.end()  # the stamp that it had is good only if nothing has changed since
        except OSError:
            return  # there is no room to save it
        except QueryError:
            process.end()
            return
        with fork_gate.working():
            self._slot = None
            slot.release(keep=True)

    def _save_and_end(self) -> None:
        self._save_and_close()
        self._drop(kill=True)

    def _drop(self, kill: bool = False) -> None:
        self._changing = True
        if (process := self._sandbox) is not None:
            self._sandbox = None
            process.end() if kill else process.release()
        if (slot := self._slot) is not None:
            with fork_gate.working():
                self._slot = None
                slot.release(keep=False)

    def _can_retry(self, error: QueryError) -> bool:
        """A buffer pool that has been too small grows to the machine's size."""
        if isinstance(error, PoolFull) and self._pool < machine.total_memory():
            self._pool = machine.total_memory()
            return True
        return isinstance(error, Vanished)

    def _restore(self, snap: Snapshot, layout: Layout) -> Sandbox:
        """In a new process, the graph that a query was written for."""
        self._sync(snap, (), layout)
        assert self._sandbox is not None
        return self._sandbox

    def _sync(self, snap: Snapshot, words: Collection[str], layout: Layout | None = None) -> None:
        if self._sandbox is not None and not self._sandbox.is_ready:
            self._save_and_end()
        if self._state.epoch != snap.head.epoch or not self._is_sound():
            self._drop()
        if self._sandbox is not None and self._state.seq == snap.head.seq and not self._layout.lacks(words):
            return
        with fork_gate.working():
            self._changing = True
            try:
                if not self._update(snap, words, layout):
                    self._rebuild(snap, words, layout)
            except BaseException:
                self._drop(kill=True)
                raise
            if self._slot is not None:
                with suppress(OSError):  # the file has just been deleted, which the next use finds
                    self._slot.note_writes()
            self._changing = False

    def _update(self, snap: Snapshot, words: Collection[str], layout: Layout | None) -> bool:
        """Whether the graph could be brought up to the log without a rebuild."""
        try:
            if (process := self._sandbox or self._reopen(snap)) is None or self._layout.lacks(words):
                return False
            if layout is not None and (layout.kinds, layout.loaded) != (self._layout.kinds, self._layout.loaded):
                return False
            return self._catch_up(process, snap) and self._compact(process)
        except (QueryError, OSError) as error:
            logger.info("the graph failed (%s) and will be rebuilt", type(error).__name__)
            self._drop(kill=isinstance(error, QueryError))
            return False

    def _reopen(self, snap: Snapshot) -> Sandbox | None:
        if self._take_slot(snap) and self._slot and (stamped := self._slot.stamped()):
            state, head = _State(*stamped[0]), snap.head
            if state.epoch == head.epoch and state.seq <= head.seq and snap.entry(state.seq).recorded == state.recorded:
                process = self._take_sandbox(snap)
                if process.ask("version") == stamped[3]:
                    self._open_engine(process, self._slot)
                    self._state, self._unsaved, self._engine_version = state, 0, stamped[3]
                    self._layout = loading.layout_of(*stamped[1:3])
                    process.wait()
                    return process
        return None

    def _take_sandbox(self, snap: Snapshot) -> Sandbox:
        self._sandbox = sandbox.take(_namespace(self._ledger), snap.head.epoch)
        return self._sandbox

    def _open_engine(self, process: Sandbox, slot: Slot | None) -> None:
        """Returns without waiting for it."""
        process.post("open", slot.file.absolute() if slot else None, self._pool)

    def _take_slot(self, snap: Snapshot) -> bool:
        if self._slot is None and snap.head.seq and self._on_disk:
            with suppress(OSError):  # a read-only folder or a full disk: the graph stays in memory
                self._slot = Slot(self._ledger.database.folder, snap.ns, snap.head.epoch)
        return self._slot is not None

    def _catch_up(self, process: Sandbox, snap: Snapshot) -> bool:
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
        process.ask("write", loading.apply, [delta, self._layout])
        self._state = _state_of(snap, self._state.rows + len(delta) // 2, self._state.built)
        return True

    def _compact(self, process: Sandbox) -> bool:
        """Now and then, give back the memory that changes hold. False where only a rebuild gives back the disk."""
        if self._slot is None or self._unsaved <= CHANGES_PER_CHECKPOINT:
            return True
        if self._slot.file.stat().st_size > 4 * self._state.built + MAX_EXCESS_BYTES:
            return False
        self._save(process, self._slot)
        process.ask("close", True)  # its buffer would keep the dead pages
        self._open_engine(process, self._slot)
        process.wait()
        return True

    def _rebuild(self, snap: Snapshot, words: Collection[str], layout: Layout | None) -> None:
        self._drop()
        self._layout = layout or loading.plan(snap, self._moment.known, words, self._layout.loaded)
        attempts = MAX_ATTEMPTS
        while True:
            try:
                self._build(snap)
                return
            except (QueryError, OSError) as error:
                was_on_disk = self._slot is not None
                self._drop(kill=True)
                if isinstance(error, QueryError) and (attempts := attempts - 1) > 0 and self._can_retry(error):
                    continue
                if not was_on_disk:
                    raise StoreError(f"the graph could not be built: {error}") from error
                logger.warning("cannot keep the graph on disk (%s); using memory", type(error).__name__)
                self._on_disk = False

    def _build(self, snap: Snapshot) -> None:
        process = self._take_sandbox(snap)
        if self._take_slot(snap) and self._slot:
            self._slot.empty()
        self._open_engine(process, self._slot)
        self._state, self._unsaved = _state_of(snap, loading.fill(process, snap, self._moment, self._layout)), 0
        if not self._is_temporary:
            logger.debug("built a graph of %d rows at entry %d", self._state.rows, self._state.seq)
        if self._slot is not None:
            self._engine_version = process.ask("version")
            self._save(process, self._slot)

    def _save(self, process: Sandbox, slot: Slot) -> None:
        process.ask("write", Engine.checkpoint, [])
        self._state = self._state._replace(built=self._state.built or slot.file.stat().st_size)
        slot.stamp(self._stamp())
        self._unsaved = 0

    def _stamp(self) -> object:
        return self._state, self._layout.kinds, self._layout.loaded, self._engine_version


def kill_holders(ledger: Ledger) -> None:
    """End every child of this process that has held the namespace's data."""
    sandbox.kill_holders(_namespace(ledger))


def _namespace(ledger: Ledger) -> tuple[str, str]:
    is_folder = ledger.location == str(ledger.database.folder)
    return os.path.realpath(ledger.location) if is_folder else ledger.location, ledger.namespace


def _state_of(snap: Snapshot, rows: int, built: int = 0) -> _State:
    seq = snap.head.seq
    return _State(snap.head.epoch, seq, snap.entry(seq).recorded if seq else 0, rows, built)

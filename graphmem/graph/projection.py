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
from graphmem.graph.layout import PARTS, Layout
from graphmem.graph.sandbox import Sandbox, Vanished
from graphmem.ledger import changes, fork_gate
from graphmem.ledger.blocks import block
from graphmem.ledger.log import Snapshot
from graphmem.ledger.recently_used import RecentlyUsed
from graphmem.ledger.transaction import Ledger
from graphmem.values.errors import QueryError, StoreError
from graphmem.values.limits import MaxMemory

logger = logging.getLogger(__name__)

T = TypeVar("T")

MAX_OPEN_GRAPHS = 8  # per process, each with a child process
MIN_ENTRIES_ON_DISK = 1_000  # a smaller graph is as quick to build as to open, and its file would take megabytes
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
    floor: int
    rows: int = 0
    parts: Collection[str] = ()  # those that have been loaded
    built: int = 0  # the size of its file when it was new


class SandboxedEngine:
    """The engine of one commit's graph, in its process."""

    def __init__(self, graph: "Projection", snap: Snapshot) -> None:
        self._graph, self._snap, self._layout = graph, snap, graph._layout
        self.parts = frozenset(graph._state.parts)

    @property
    def rows(self) -> int:
        """Roughly."""
        return self._graph._state.rows

    def load(self, parts: Collection[str]) -> None:
        self.parts |= {*parts}
        self._graph._restore(self._snap, self._layout, self.parts)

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
            process = graph._sandbox or graph._restore(self._snap, self._layout, self.parts)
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
    snapshot: Snapshot  # of the same commit
    layout: Layout


class Projection:
    """The graph of a namespace, with all its past. Every view of it asks this one."""

    def __init__(self, ledger: Ledger, temporary: bool = False) -> None:
        self._ledger, self._is_temporary = ledger, temporary
        self.lock = threading.RLock()
        self._sandbox: Sandbox | None = None
        self._slot: Slot | None = None
        self._state = _State("", 0, 0, 0)
        self._layout = loading.layout_of({}, {})
        self._engine_version = ""
        self._pool = min(FIRST_POOL_BYTES, machine.total_memory() // 2)
        self._unsaved = 0
        self._changing = False  # it stays set if a change is interrupted, and the graph is then thrown away
        self._on_disk = ledger.database.durable and not temporary
        fork_gate.reset_in_child(self)

    def after_fork(self) -> None:
        if self._slot is not None:
            self._slot.disown()
        self.lock, self._sandbox, self._slot = threading.RLock(), None, None
        _open.discard(self)

    @block
    def current(self, words: Collection[str] = (), parts: Collection[str] = PARTS) -> Generator[Current, None, None]:
        """The graph at the latest commit. Use it as `with graph.lock, graph.current()`.

        The properties that `words` name, in lower case, are sure to have columns, and `parts` to be loaded.
        """
        with fork_gate.answering(), self._ledger.read() as snap:  # SQLite's locks are still in this process
            # A batch may yet be rolled back, so it gets a graph of its own.
            graph = Projection(self._ledger, temporary=True) if snap.uncommitted else self
            try:
                if graph is self:
                    _open.use(self)
                graph._sync(snap, words, {"facts", *parts})
                yield Current(SandboxedEngine(graph, snap), snap, graph._layout)
            finally:
                if graph is not self:
                    graph.close()

    def differences(self) -> list[str]:
        """The tables in which the graph is not what the ledger says."""
        with self.lock, self.current(parts=()) as found:
            expected = Projection(self._ledger, temporary=True)
            try:
                expected._layout = found.layout  # it is built by the first call
                expected._state = expected._state._replace(parts=found.engine.parts)
                engines, differing = (found.engine, SandboxedEngine(expected, found.snapshot)), []
                for name, table in loading.tables(found.layout, found.engine.parts).items():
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

    def _restore(self, snap: Snapshot, layout: Layout, parts: Collection[str]) -> Sandbox:
        """The graph that a query was written for, in a new process if need be."""
        self._sync(snap, (), parts, layout)
        assert self._sandbox is not None
        return self._sandbox

    def _sync(
        self, snap: Snapshot, words: Collection[str], parts: Collection[str], layout: Layout | None = None
    ) -> None:
        if self._sandbox is not None and not self._sandbox.is_ready:
            self._save_and_end()
        if self._state.epoch != snap.head.graph_epoch or not self._is_sound():
            self._drop()
        is_current = self._state.seq == snap.head.seq and all(part in self._state.parts for part in parts)
        if self._sandbox is not None and is_current and not self._layout.lacks(words):
            return
        with fork_gate.working():
            self._changing = True
            try:
                if not self._update(snap, words, parts, layout):
                    self._rebuild(snap, words, parts, layout)
            except BaseException:
                self._drop(kill=True)
                raise
            if self._slot is not None:
                with suppress(OSError):  # the file has just been deleted, which the next use finds
                    self._slot.note_writes()
            self._changing = False

    def _update(self, snap: Snapshot, words: Collection[str], parts: Collection[str], layout: Layout | None) -> bool:
        """Whether the graph could be brought up to the log without a rebuild."""
        try:
            if (process := self._sandbox or self._reopen(snap)) is None or self._layout.lacks(words):
                return False
            if layout is not None and _described(layout) != _described(self._layout):
                return False
            if not (self._catch_up(process, snap) and self._compact(process)):
                return False
            self._load(process, snap, parts)
            return True
        except (QueryError, OSError) as error:
            logger.info("the graph failed (%s) and will be rebuilt", type(error).__name__)
            self._drop(kill=isinstance(error, QueryError))
            return False

    def _reopen(self, snap: Snapshot) -> Sandbox | None:
        if self._take_slot(snap) and self._slot and (stamped := self._slot.stamped()):
            state, head = _State(*stamped[0]), snap.head
            if (
                state.epoch == head.graph_epoch
                and state.seq <= head.seq
                and snap.entry(state.seq).recorded == state.recorded
            ):
                process = self._take_sandbox(snap)
                if process.ask("version") == stamped[2]:
                    self._open_engine(process, self._slot)
                    self._state, self._unsaved, self._engine_version = state, 0, stamped[2]
                    self._layout = loading.layout_of(*stamped[1])
                    process.wait()
                    return process
        return None

    def _take_sandbox(self, snap: Snapshot) -> Sandbox:
        self._sandbox = sandbox.take(_namespace(self._ledger), snap.head.graph_epoch)
        return self._sandbox

    def _open_engine(self, process: Sandbox, slot: Slot | None) -> None:
        """Returns without waiting for it."""
        process.post("open", slot.file.absolute() if slot else None, self._pool)

    def _take_slot(self, snap: Snapshot) -> bool:
        if self._slot is None and snap.head.seq >= MIN_ENTRIES_ON_DISK and self._on_disk:
            with suppress(OSError):  # a read-only folder or a full disk: the graph stays in memory
                self._slot = Slot(self._ledger.database.folder, snap.ns, snap.head.graph_epoch)
        return self._slot is not None

    def _catch_up(self, process: Sandbox, snap: Snapshot) -> bool:
        if self._state.seq == snap.head.seq:
            return True
        state = self._state
        most = 200 + state.rows // 100  # one changed row costs about as much as a hundred copied ones
        delta = changes.since(snap, state.seq, state.floor, most, self._layout.kinds)
        if delta is None or (self._slot is None and self._unsaved > MAX_CHANGES_IN_MEMORY):
            return False
        if (
            delta.rewrites_past
            and _described(loading.plan(snap, (), self._layout.loaded))[:2] != _described(self._layout)[:2]
        ):
            return False
        self._begin_writing()
        self._unsaved += len(delta) + 1
        process.ask("write", loading.apply, [delta, self._layout, state.parts])
        self._state = _state_of(snap)._replace(rows=state.rows + len(delta) // 2, parts=state.parts, built=state.built)
        return True

    def _load(self, process: Sandbox, snap: Snapshot, parts: Collection[str]) -> None:
        if lacking := [part for part in parts if part not in self._state.parts]:
            self._begin_writing()
            rows = self._state.rows + loading.fill(process, snap, self._layout, lacking)
            self._state = self._state._replace(rows=rows, parts=(*self._state.parts, *lacking), built=0)
            if self._slot is not None:
                self._save(process, self._slot)

    def _begin_writing(self) -> None:
        if self._slot is not None:
            self._slot.check_room()
            if not self._unsaved:
                self._slot.unstamp()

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

    def _rebuild(self, snap: Snapshot, words: Collection[str], parts: Collection[str], layout: Layout | None) -> None:
        self._drop()
        self._layout = layout or loading.plan(snap, words, self._layout.loaded)
        attempts = MAX_ATTEMPTS
        while True:
            try:
                self._build(snap, parts)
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

    def _build(self, snap: Snapshot, parts: Collection[str]) -> None:
        process = self._take_sandbox(snap)
        if self._take_slot(snap) and self._slot:
            self._slot.empty()
        self._open_engine(process, self._slot)
        self._state, self._unsaved = _state_of(snap), 0
        self._load(process, snap, parts)
        if not self._is_temporary:
            logger.debug("built a graph of %d rows at entry %d", self._state.rows, self._state.seq)

    def _save(self, process: Sandbox, slot: Slot) -> None:
        process.ask("write", Engine.checkpoint, [])
        self._engine_version = process.ask("version")
        self._state = self._state._replace(built=self._state.built or slot.file.stat().st_size)
        slot.stamp(self._stamp())
        self._unsaved = 0

    def _stamp(self) -> object:
        return self._state, _described(self._layout), self._engine_version


def kill_holders(ledger: Ledger) -> None:
    """End every child of this process that has held the namespace's data."""
    sandbox.kill_holders(_namespace(ledger))


def _namespace(ledger: Ledger) -> tuple[str, str]:
    is_folder = ledger.location == str(ledger.database.folder)
    return os.path.realpath(ledger.location) if is_folder else ledger.location, ledger.namespace


def _state_of(snap: Snapshot) -> _State:
    head = snap.head
    return _State(head.graph_epoch, head.seq, snap.entry(head.seq).recorded if head.seq else 0, head.floor)


def _described(layout: Layout) -> tuple[object, ...]:
    return layout.kinds, layout.past_kinds, layout.loaded

"""The same API for asyncio. Each call runs on a thread, so the loop never waits for the disk, a model or a lock."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial, wraps
from types import TracebackType
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Self, TypeVar, cast

from graphmem.experience.facade import Experience
from graphmem.ledger.database import PATIENCE
from graphmem.memory import Memory, StrPath
from graphmem.runs.recorder import Recorder
from graphmem.runs.trajectory import Trajectory
from graphmem.values.errors import StoreError
from graphmem.values.names import Scalar
from graphmem.values.receipts import Receipt
from graphmem.values.rows import Rows
from graphmem.values.steps import Step
from graphmem.values.times import When
from graphmem.view.view import View

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

_ENDED = "this Memory is closed, or the batch that this task began in has ended"


@dataclass(eq=False)
class _Batch:
    """An open batch. All its calls run on one thread, and a batch inside it has that thread to itself until it ends."""

    thread: Executor
    outer: "_Batch | None"
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    state: Literal["open", "kept", "failed"] = "open"

    @asynccontextmanager
    async def own_turn(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(PATIENCE):
                await self.turn.acquire()
        except TimeoutError:
            raise StoreError(f"another task has had an inner batch open for {PATIENCE:.0f} seconds") from None
        try:
            if self.state != "open":
                raise StoreError(_ENDED)
            yield
        finally:
            self.turn.release()


class _Threads:
    """Where one memory's calls run."""

    def __init__(self) -> None:
        self.shared = ThreadPoolExecutor(thread_name_prefix="graphmem")
        self.batch: ContextVar[_Batch | None] = ContextVar("batch", default=None)

    def enclosing(self) -> _Batch | None:
        """A task that outlives the inner batch in which it began goes on in the outer one."""
        batch = self.batch.get()
        while batch and batch.state == "kept" and batch.outer:
            batch = batch.outer
        return batch

    async def run(self, call: Callable[[], R]) -> R:
        batch = self.enclosing()
        async with batch.own_turn() if batch else nullcontext():
            started = _start(batch.thread if batch else self.shared, call)
        return await started


def _start(threads: Executor, call: Callable[[], R]) -> "asyncio.Future[R]":
    try:
        return asyncio.wrap_future(threads.submit(_settled, call))
    except RuntimeError:
        raise StoreError(_ENDED) from None


def _settled(call: Callable[[], R]) -> R:
    """What a result would fetch on first use is fetched here, off the loop."""
    if isinstance(result := call(), Receipt):
        result._fetch()
    return result


class _Awaiting(Generic[T]):
    def __init__(self, threads: _Threads, target: Callable[[], T]) -> None:
        self._threads, self._target = threads, target

    async def call(self, function: Callable[[T], R]) -> R:
        """Run any function of the ordinary object off the loop, such as one that reads what a result fetches lazily.

        Args:
            function: It is given the `Memory`, view, recorder or experience that this stands for.

        Example:
            >>> import asyncio
            >>> async def main():
            ...     async with AsyncMemory() as memory:
            ...         await memory.add("Ann", "lives_in", "York")
            ...         return await memory.call(lambda plain: len(plain.facts("Ann")[0].claims))
            >>> asyncio.run(main())
            1
        """
        return await self._threads.run(lambda: function(self._target()))


def _plain(given: object) -> object:
    return given._target() if isinstance(given, AsyncRecorder) else given


def _awaited(method: Callable[Concatenate[Any, P], R]) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def call(self: _Awaiting[Any], /, *arguments: P.args, **options: P.kwargs) -> R:
        given, named = list(map(_plain, arguments)), {name: _plain(each) for name, each in options.items()}
        return await self.call(lambda target: cast(Callable[..., R], method)(target, *given, **named))

    return call


class _Reads(_Awaiting[T]):
    answer = _awaited(View.answer)
    brief = _awaited(View.brief)
    claims = _awaited(View.claims)
    cypher = _awaited(View.cypher)
    did_you_mean = _awaited(View.did_you_mean)
    diff = _awaited(View.diff)
    duplicates = _awaited(View.duplicates)
    entities = _awaited(View.entities)
    entity = _awaited(View.entity)
    explore = _awaited(View.explore)
    facts = _awaited(View.facts)
    history = _awaited(View.history)
    neighbours = _awaited(View.neighbours)
    observations = _awaited(View.observations)
    overlapping = _awaited(View.overlapping)
    query = _awaited(View.query)
    readout = _awaited(View.readout)
    recall = _awaited(View.recall)
    relations = _awaited(View.relations)
    schema = _awaited(View.schema)
    shortest_path = _awaited(View.shortest_path)
    stale_beliefs = _awaited(View.stale_beliefs)
    subgraph = _awaited(View.subgraph)
    time_respecting_path = _awaited(View.time_respecting_path)
    to_networkx = _awaited(View.to_networkx)
    trajectories = _awaited(View.trajectories)
    unknown = _awaited(View.unknown)
    versions = _awaited(View.versions)
    why_empty = _awaited(View.why_empty)

    @property
    def experience(self) -> "AsyncExperience":
        return AsyncExperience(self._threads, lambda: cast(View, self._target()).experience)

    async def as_of(self, *, valid_at: When | None = None, known_at: When | None = None) -> "AsyncView":
        """`View.as_of`: the same reads, fixed in time, and to be awaited.

        Args:
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> import asyncio
            >>> async def main():
            ...     async with AsyncMemory() as memory:
            ...         await memory.add("Ann", "lives_in", "Leeds", valid_from="2020", valid_to="2023")
            ...         then = await memory.as_of(valid_at="2021")
            ...         return (await then.facts("Ann"))[0].object
            >>> asyncio.run(main())
            'Leeds'
        """
        view = await _awaited(View.as_of)(self, valid_at=valid_at, known_at=known_at)
        return AsyncView(self._threads, lambda: view)

    async def during(
        self, since: When | None = None, until: When | None = None, *, known_at: When | None = None
    ) -> "AsyncView":
        """`View.during`: the same reads over a window, and to be awaited.

        Args:
            since: Its start. By default it has none.
            until: Its end, which is not part of it. By default it has none.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> import asyncio
            >>> async def main():
            ...     async with AsyncMemory() as memory:
            ...         await memory.add("Ann", "paid", "Bob", at="2024-03-05")
            ...         march = await memory.during("2024-03", "2024-04")
            ...         return len(await march.facts("Ann"))
            >>> asyncio.run(main())
            1
        """
        view = await _awaited(View.during)(self, since, until, known_at=known_at)
        return AsyncView(self._threads, lambda: view)

    async def trajectory(
        self, id: str | Trajectory, *, valid_at: When | None = None, known_at: When | None = None
    ) -> Trajectory:
        """`View.trajectory`, with the run's steps and changes already fetched.

        Args:
            id: The run's id, or the run.
            valid_at: When in the world. By default `known_at`, or now.
            known_at: As the store believed it then. By default, as it does now.

        Example:
            >>> import asyncio
            >>> async def main():
            ...     async with AsyncMemory() as memory:
            ...         async with memory.record("Ship A-17", id="ship") as run:
            ...             await run.step("pack", "A-17", "packed")
            ...         return (await memory.trajectory("ship")).step(1).tool
            >>> asyncio.run(main())
            'pack'
        """
        run = await _awaited(View.trajectory)(self, id, valid_at=valid_at, known_at=known_at)
        await self._threads.run(run.changes)
        return run


class AsyncView(_Reads[View]):
    """Get one from `as_of` or `during`."""


class AsyncExperience(_Awaiting[Experience]):
    """`Experience`, with every method awaited. Get one from `AsyncMemory.experience`."""

    add_fix = _awaited(Experience.add_fix)
    consolidate = _awaited(Experience.consolidate)
    context = _awaited(Experience.context)
    errors = _awaited(Experience.errors)
    feedback = _awaited(Experience.feedback)
    fixes = _awaited(Experience.fixes)
    patterns = _awaited(Experience.patterns)
    report = _awaited(Experience.report)
    similar = _awaited(Experience.similar)
    skills = _awaited(Experience.skills)
    suggest = _awaited(Experience.suggest)


class AsyncRecorder(_Awaiting[Recorder]):
    """Get one from `AsyncMemory.record`."""

    step = _awaited(Recorder.step)
    reply = _awaited(Recorder.reply)
    message = _awaited(Recorder.message)
    add = _awaited(Recorder.add)
    insight = _awaited(Recorder.insight)
    finish = _awaited(Recorder.finish)

    @property
    def id(self) -> str:
        return self._target().id

    @property
    def task(self) -> str | None:
        return self._target().task

    @property
    def recent(self) -> Rows[Step]:
        return self._target().recent

    @property
    def state(self) -> dict[Scalar, dict[str, Any]]:
        return self._target().state


class AsyncMemory(_Reads[Memory]):
    """`Memory`, with every method awaited. It opens the store on first use.

    A call that is cancelled after it has begun still runs to its end.

    Args:
        path: The store's folder or URL. With none, the store is temporary.
        **options: Those of `Memory`, such as `namespace`.

    Example:
        >>> import asyncio
        >>> async def main():
        ...     async with AsyncMemory() as memory:
        ...         await memory.add("Ann", "lives_in", "York")
        ...         return (await memory.facts("Ann"))[0].object
        >>> asyncio.run(main())
        'York'
    """

    def __init__(self, path: StrPath | None = None, **options: Any) -> None:
        super().__init__(_Threads(), self._opened)
        self._open, self._lock = partial(Memory, path, **options), threading.Lock()
        self._memory: Memory | None = None

    add = _awaited(Memory.add)
    alias = _awaited(Memory.alias)
    backup = _awaited(Memory.backup)
    clear = _awaited(Memory.clear)
    define = _awaited(Memory.define)
    end = _awaited(Memory.end)
    erase = _awaited(Memory.erase)
    export = _awaited(Memory.export)
    extract = _awaited(Memory.extract)
    forget = _awaited(Memory.forget)
    from_networkx = _awaited(Memory.from_networkx)
    import_ = _awaited(Memory.import_)
    index = _awaited(Memory.index)
    tools = _awaited(Memory.tools)
    feedback = _awaited(Memory.feedback)
    span_processor = _awaited(Memory.span_processor)
    ingest = _awaited(Memory.ingest)
    merge = _awaited(Memory.merge)
    namespaces = _awaited(Memory.namespaces)
    observe = _awaited(Memory.observe)
    pin = _awaited(Memory.pin)
    unpin = _awaited(Memory.unpin)
    restore = _awaited(Memory.restore)
    retract = _awaited(Memory.retract)
    set_type = _awaited(Memory.set_type)
    status = _awaited(Memory.status)
    verify = _awaited(Memory.verify)
    wait = _awaited(Memory.wait)

    @asynccontextmanager
    async def batch(self) -> AsyncIterator[Self]:
        """The writes of this task, and of those that it starts inside the block, all together or not at all.

        While one of those tasks has a batch of its own open, the others' calls wait.

        Example:
            >>> import asyncio
            >>> async def main():
            ...     async with AsyncMemory() as memory:
            ...         async with memory.batch():
            ...             first = await memory.add("Ann", "knows", "Bob")
            ...             second = await memory.add("Bob", "knows", "Ann")
            ...         return first.recorded_at == second.recorded_at
            >>> asyncio.run(main())
            True
        """
        outer = self._threads.enclosing()
        async with outer.own_turn() if outer else nullcontext():
            batch = _Batch(outer.thread if outer else ThreadPoolExecutor(1, "graphmem-batch"), outer)
            token = self._threads.batch.set(batch)
            try:
                async with self._entered(lambda: self._opened().batch(), partial(_start, batch.thread)):
                    try:
                        yield self
                        async with batch.own_turn():  # an inner batch of another task ends first
                            batch.state = "kept"
                    finally:
                        batch.state = "kept" if batch.state == "kept" else "failed"
            finally:
                self._threads.batch.reset(token)
                if outer is None:
                    batch.thread.shutdown(wait=False)

    @asynccontextmanager
    async def record(self, task: str, **options: Any) -> AsyncIterator[AsyncRecorder]:
        """`Memory.record`, for `async with`.

        Args:
            task: What the run is to do.
            **options: Those of `Memory.record`, such as `id`.

        Example:
            >>> import asyncio
            >>> async def main():
            ...     async with AsyncMemory() as memory:
            ...         async with memory.record("Ship A-17") as run:
            ...             return (await run.step("pack", "A-17", "packed")).number
            >>> asyncio.run(main())
            1
        """
        async with self._entered(lambda: self._opened().record(task, **options), self._threads.run) as recorder:
            yield AsyncRecorder(self._threads, lambda: recorder)

    @asynccontextmanager
    async def resume(self, id: str, **options: Any) -> AsyncIterator[AsyncRecorder]:
        """`Memory.resume`, for `async with`.

        Args:
            id: The run's id.
            **options: Those of `Memory.resume`, such as `agent`.

        Example:
            >>> import asyncio
            >>> async def main():
            ...     async with AsyncMemory() as memory:
            ...         async with memory.record("Ship A-17", id="ship") as run:
            ...             await run.step("pack", "A-17", "packed")
            ...         async with memory.resume("ship") as run:
            ...             return (await run.step("post", "A-17", "sent")).number
            >>> asyncio.run(main())
            2
        """
        async with self._entered(lambda: self._opened().resume(id, **options), self._threads.run) as recorder:
            yield AsyncRecorder(self._threads, lambda: recorder)

    async def close(self) -> None:
        """Wait for the calls that have begun, and close the store. Leaving `async with` does this too.

        Example:
            >>> import asyncio
            >>> memory = AsyncMemory("team.graphmem")
            >>> _ = asyncio.run(memory.add("Ann", "lives_in", "York"))
            >>> asyncio.run(memory.close())
        """
        await asyncio.to_thread(self._threads.shared.shutdown)
        if self._memory is not None:
            await asyncio.to_thread(self._memory.close)

    async def __aenter__(self) -> Self:
        await self.call(id)
        return self

    async def __aexit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        await self.close()

    def _opened(self) -> Memory:
        with self._lock:
            self._memory = self._memory or self._open()
            return self._memory

    @asynccontextmanager
    async def _entered(
        self, make: Callable[[], AbstractContextManager[R]], run: Callable[[Any], Awaitable[Any]]
    ) -> AsyncIterator[R]:
        """Whatever was entered is left again, even if this task is cancelled while it waits for either."""
        entered: list[AbstractContextManager[R]] = []

        def enter() -> R:
            found = (context := make()).__enter__()
            entered.append(context)
            return found

        def leave(error: BaseException | None) -> None:
            for context in entered:
                context.__exit__(type(error) if error else None, error, None)

        failure = None
        try:
            yield await run(enter)
        except BaseException as error:
            failure = error
            raise
        finally:
            await asyncio.shield(run(partial(leave, failure)))  # a batch's is queued at once, ahead of the shutdown

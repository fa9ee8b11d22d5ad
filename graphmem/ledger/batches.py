"""Whose batch it is. Coroutines share a thread, so it belongs to the code in its block, and the tasks begun there."""

import os
import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import pairwise
from types import FrameType

from graphmem.values.errors import StoreError

_GENERATOR = 0x20 | 0x200  # the flags of the code of a generator, and of an asynchronous one

Caller = tuple[int, int]  # a process and a thread


def caller() -> Caller:
    return os.getpid(), threading.get_ident()


def _task() -> object:
    asyncio = sys.modules.get("asyncio")
    return asyncio.current_task() if asyncio and asyncio._get_running_loop() else None


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def _generators() -> list[tuple[FrameType, FrameType]]:
    """The running generators that are no context managers, each with the frame that asked for its next item."""
    return [
        (frame, caller)
        for frame, caller in pairwise(_stack())
        if frame.f_code.co_flags & _GENERATOR and caller.f_code.co_name not in ("__enter__", "__aenter__")
    ]


@dataclass(eq=False)
class Batch:
    ledger: object
    opener: Caller = field(default_factory=caller)
    task: object = field(default_factory=_task)
    generators: list[tuple[FrameType, FrameType]] = field(default_factory=_generators)
    is_open: bool = True
    is_kept: bool = False  # its block ended without an exception


enclosing = ContextVar[tuple[Batch, ...]]("graphmem batches", default=())


def check_write(ledger: object, innermost: Batch | None) -> None:
    """Refuse a write that would share the fate of any batch but those around it. `innermost` is this thread's."""
    own, here = None, caller()
    for batch in enclosing.get():
        if batch.ledger is not ledger:
            continue
        if batch.is_open and batch.opener[0] != here[0]:
            raise StoreError("this process was forked inside a batch, which it cannot join; open a Memory of its own")
        if batch.opener == here and batch.is_open:
            own = batch
        elif batch.opener == here and not batch.is_kept and batch.task is not _task():
            raise StoreError("the batch that this task began in has failed, so its writes cannot be stored")
    if own and own.generators:
        running = set(_stack())
        if any(consumer in running and generator not in running for generator, consumer in own.generators):
            raise StoreError(
                "a generator has yielded inside a batch, which this write would fail with; yield outside it"
            )
    if own is not innermost:
        raise StoreError(
            "another coroutine has a batch open, and this thread cannot wait for it; "
            "use AsyncMemory, or do not await inside a batch"
        )

"""`with` blocks that hold a lock or a transaction, and so must end rightly after Ctrl-C or a fork.

Ctrl-C can strike as `__enter__` returns or as `__exit__` begins. A plain `contextmanager` then stays suspended, with
its lock held, for as long as anything keeps the traceback, as a notebook does. But Python always drops the `__exit__`
that a `with` statement looked up, so a weak reference to that tells when the block is over.
"""

import os
import weakref
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar, cast

from graphmem.values.errors import StoreError

P = ParamSpec("P")
T = TypeVar("T")


def block(steps: Callable[P, Generator[T, None, None]]) -> Callable[P, AbstractContextManager[T]]:
    """In place of `contextmanager`. In `steps`, give each lock back by the first call of a `finally`."""
    make = contextmanager(steps)

    @wraps(steps)
    def start(*arguments: P.args, **options: P.kwargs) -> AbstractContextManager[T]:
        return cast(AbstractContextManager[T], _Block(make(*arguments, **options)))

    return start


def abandon(*held: object) -> None:
    """Keep objects from being destroyed, at exit too: in a forked child, they would act on the parent's files."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(held))


class _WatchedExit:
    def __get__(self, held: "_Block | None", owner: type) -> Callable[..., Any]:
        if held is None:
            return _Block.leave
        leave = partial(_Block.leave, held)
        if not held.was_entered:
            held.watch = weakref.ref(leave, held.dropped)
        return leave


class _Block:
    __exit__ = _WatchedExit()

    def __init__(self, manager: Any) -> None:
        self._manager, self._pid, self.was_entered = manager, os.getpid(), False
        self.watch: object = None

    def __enter__(self) -> Any:
        self.was_entered = True
        return self._manager.__enter__()

    def leave(self, kind: type | None, error: BaseException | None, traceback: object) -> Any:
        if self._pid != os.getpid():
            self.dropped(None)
            if error is None:
                raise StoreError("this process was forked inside a batch, which only its parent can store")
            return False
        try:
            return self._manager.__exit__(kind, error, traceback)
        finally:
            if self._manager.gen.gi_frame is None:
                self.watch = None

    def dropped(self, _: object) -> None:
        self.watch = None
        if self._pid != os.getpid():
            abandon(self._manager)
        elif self.was_entered:
            self._manager.gen.close()

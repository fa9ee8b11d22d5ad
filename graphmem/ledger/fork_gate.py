"""Lets a fork happen only at a moment that the child can live with.

SQLite, Arrow, onnxruntime and Python's imports each have locks for the whole process. A child that is
forked while another thread holds one would wait for it for ever. So such work is done inside `working` or `answering`,
and a fork waits for it. Each thread has plain locks of its own for this, which Ctrl-C cannot leave held.
"""

# The fork hooks of these two take locks that the work in progress needs. Ours is newer, and so runs first.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import sys
import threading
import time
import traceback
import weakref
from typing import Protocol

WORK_PATIENCE = 30.0  # seconds
ANSWER_PATIENCE = 0.25  # seconds; a query that runs for longer is only waiting for the engine's process


class Inherited(Protocol):
    def after_fork(self) -> None:
        """In the child, replace every lock, and let go of whatever the parent may have been changing."""


class _Gate:
    def __init__(self) -> None:
        self.working, self.answering = threading.RLock(), threading.RLock()


class _Gates:
    def __init__(self) -> None:
        self.own = threading.local()
        self.all = weakref.WeakSet[_Gate]()
        self.lock = threading.RLock()
        self.closed: list[threading.RLock] = []
        self.forking: int | None = None  # the thread that has closed them


_gates = _Gates()
_inherited = weakref.WeakSet[Inherited]()


def working() -> threading.RLock:
    """Hold this for work that ends by itself. Never wait for another thread's lock inside it."""
    return _own_gate().working


def answering() -> threading.RLock:
    """Hold this for work of any length, such as a user's query or embedder. A fork waits for it only briefly."""
    return _own_gate().answering


def reset_in_child(inherited: Inherited) -> None:
    _inherited.add(inherited)


def _own_gate() -> _Gate:
    if (gate := getattr(_gates.own, "gate", None)) is None:
        with _gates.lock:
            _gates.all.add(gate := _Gate())
            _gates.own.gate = gate
    return gate


def _close(locks: list[threading.RLock], patience: float) -> None:
    deadline = time.monotonic() + patience
    for lock in locks:
        if lock.acquire(timeout=max(0, deadline - time.monotonic())):
            _gates.closed.append(lock)


def _another_thread_imports() -> bool:
    """Whether one is in an import that this package began."""
    for thread, innermost in sys._current_frames().items():
        if thread != threading.get_ident():
            importing = False
            for frame, _ in traceback.walk_stack(innermost):
                importing |= frame.f_code.co_filename.startswith("<frozen importlib")
                if importing and str(frame.f_globals.get("__name__")).startswith("graphmem."):
                    return True
    return False


def _before_fork() -> None:
    if _gates.forking == threading.get_ident():
        return
    _gates.lock.acquire()
    _gates.closed.append(_gates.lock)
    _gates.forking = threading.get_ident()
    gates = list(_gates.all)
    _close([gate.answering for gate in gates], ANSWER_PATIENCE)
    _close([gate.working for gate in gates], WORK_PATIENCE)
    deadline = time.monotonic() + WORK_PATIENCE
    while _another_thread_imports() and time.monotonic() < deadline:
        time.sleep(0.005)
    _close([gate.answering for gate in gates], ANSWER_PATIENCE)  # a query may have begun as its graph became ready


def _after_fork_in_parent() -> None:
    if _gates.forking == threading.get_ident():
        closed, _gates.closed, _gates.forking = _gates.closed, [], None
        for lock in reversed(closed):
            lock.release()


def _undo_imports() -> None:
    """An import may begin just after the fork has waited for the others. In the child it is as if it had failed."""
    locks = getattr(sys.modules["_frozen_importlib"], "_module_locks", {})
    for name, reference in list(locks.items()):
        if getattr(reference(), "owner", None) != threading.get_ident():
            del locks[name]
            if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
                del sys.modules[name]


def _after_fork_in_child() -> None:
    global _gates
    _gates = _Gates()
    _undo_imports()
    for inherited in list(_inherited):
        inherited.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)

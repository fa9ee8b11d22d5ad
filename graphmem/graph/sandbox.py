"""The process that holds a graph's engine, as its parent sees it: started, asked, watched, stopped and ended.

A sandbox belongs to one graph, and only the holder of that graph's lock may use it. `kill` alone is for any thread.
"""

import atexit
import logging
import os
import selectors
import signal
import sys
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import psutil

from graphmem.graph import channel, launch, machine
from graphmem.graph.budget import Budget
from graphmem.graph.engine import OUT_OF_MEMORY
from graphmem.graph.worker import NUMBER_BYTES
from graphmem.ledger import fork_gate
from graphmem.values.errors import QueryError, StoreError

logger = logging.getLogger(__name__)

T = TypeVar("T")

SPARE_SECONDS = 1.0  # for which a process whose graph has closed waits for another
MAX_SPARE_BYTES = 300 * 2**20  # a larger one is ended at once
GRACE_SECONDS = 0.3  # for a call to stop by itself, before its process is killed
WATCH_SECONDS = 0.01  # between two looks at a running call's time and memory

_MAX_BYTES_IN_GRACE = 128 * 2**20  # that a call may still take while it stops
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # these two need no descriptor of their own

_all: set["Sandbox"] = set()
_spares: list["Sandbox"] = []  # one belongs to whoever removes it, so no lock is needed


class Vanished(QueryError):
    """The process has gone through no fault of the request, which may be made again in another."""


class Sandbox:
    def __init__(self) -> None:
        self.held: dict[Hashable, str] = {}  # the namespaces whose data may be in its memory, each with its epoch
        self.wasted = 0  # bytes that calls have taken, and kept though they were stopped
        self._user, self._engine, self._modules = launch.user(), os.environ.get("GRAPHMEM_ENGINE"), set[str]()
        self._number = 0  # of the last call
        self._awaits_reply = self._is_torn = self._was_killed = self._has_answered = False
        self._expiry: threading.Timer | None = None
        with fork_gate.working():
            self._socket, self._process = launch.start()
            _all.add(self)
        self._selector = _Selector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._usage: Any = None

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_ready(self) -> bool:
        """An idle one has nothing to be read but its end."""
        return not (self._awaits_reply or self._is_torn or self._was_killed or self._selector.select(0))

    def post(self, *request: object) -> None:
        """Begin one of `Worker`'s requests, as soon as the last has ended."""
        message = channel.encode(request)
        self.wait()
        if self._is_torn or self._was_killed:
            self.end()
            raise Vanished("the engine's process has ended")
        self._is_torn = self._awaits_reply = True
        try:
            channel.send(self._socket, message)
        except OSError:
            raise self._death(had_read=False) from None
        self._is_torn = False

    def wait(self) -> Any:
        """The result of the request that was posted, if one was."""
        if not self._awaits_reply:
            return None
        kind, value = channel.decode(self._receive())
        if kind is not None:
            raise kind.__new__(kind, value)
        return value

    def ask(self, *request: object) -> Any:
        self.post(*request)
        return self.wait()

    def call(self, function: Callable[..., T], arguments: Sequence[object], budget: Budget) -> T:
        """`function(engine, *arguments)`, which is stopped at Ctrl-C or at the end of its budget."""
        before = 0
        try:
            if function.__module__ not in self._modules:  # an import is no part of a query's time
                self.ask("load", function.__module__)
                self._modules.add(function.__module__)
            self._number += 1
            before = self._memory()
            self.post("call", self._number, function, arguments, budget.max_result)
            self._watch(budget, before)
            result: T = self.wait()
            return result
        except BaseException:
            if self._awaits_reply:
                self._stop()
                self.wasted += max(0, self._memory() - before) if before else 0
            raise

    def _watch(self, budget: Budget, before: int) -> None:
        """Until the reply begins to arrive."""
        last = time.monotonic()
        while not self._selector.select(min(WATCH_SECONDS, budget.seconds_left)):
            budget.seconds_left += last - (last := time.monotonic())
            if budget.seconds_left <= 0:
                raise QueryError(
                    f"the query timed out after {budget.timeout:g} seconds; narrow it, or raise the timeout"
                )
            taken = self._memory() - before
            if taken > (machine.free_memory() if budget.max_memory is None else budget.max_memory):
                raise QueryError(OUT_OF_MEMORY)

    def _stop(self) -> None:
        """Gently, so that the graph survives, and failing that by a kill."""
        try:
            deadline, most = time.monotonic() + GRACE_SECONDS, self._memory() + _MAX_BYTES_IN_GRACE
            with suppress(OSError, QueryError):
                while self._awaits_reply and not self._is_torn and time.monotonic() < deadline:
                    self._tell(self._number.to_bytes(NUMBER_BYTES))
                    if self._selector.select(WATCH_SECONDS):
                        self._receive()
                    elif self._memory() > most:
                        break
        finally:
            if self._awaits_reply:
                self.end()

    def _tell(self, told: bytes) -> None:
        assert self._process.stdin is not None
        self._process.stdin.write(told)

    def _receive(self) -> channel.Message:
        while not self._selector.select(0.1):  # on Windows, Ctrl-C does not end a wait
            pass
        self._is_torn = True
        try:
            reply = channel.receive(self._socket)
        except (EOFError, OSError) as error:  # a socket that closes with something unread is reset
            raise self._death(had_read=isinstance(error, EOFError) or sys.platform == "win32") from None
        self._is_torn = self._awaits_reply = False
        self._has_answered = True
        return reply

    def _memory(self) -> int:
        try:
            self._usage = self._usage or psutil.Process(self.pid)
            return int(self._usage.memory_info().rss)
        except psutil.Error:
            return 0

    def _death(self, had_read: bool) -> QueryError | StoreError:
        was_killed = self._was_killed
        self.kill()
        assert self._process.stdout is not None
        output = b"" if self._process.stdout.closed else self._process.stdout.read(2**16)
        printed = output.decode(errors="replace").strip().rpartition("\n")[2]
        self.end()
        cause = f"exit status {self._process.returncode}"
        with suppress(ValueError):
            cause = signal.Signals(-self._process.returncode).name
        if not (was_killed or self._has_answered):
            return StoreError(f"the engine's process could not start: {printed or cause}")
        if was_killed or not had_read:
            return Vanished(f"the engine's process has ended ({cause})")
        logger.warning("the engine's process has died (%s)", cause)
        if cause == "SIGKILL":
            return QueryError(
                "the engine's process was killed (SIGKILL), perhaps because the machine ran out of memory"
            )
        return QueryError(
            f"the query crashed the engine ({cause}), which starts again for the next; write it another way"
        )

    def release(self) -> None:
        """Throw away the graph, if it is still open, and keep the process for a while as a spare."""
        is_spare = False
        try:
            with suppress(QueryError, StoreError, RuntimeError):  # at exit, no thread can start
                if self.is_ready and self._memory() <= MAX_SPARE_BYTES:
                    self.ask("close", False)
                    self.wasted, self._expiry = 0, threading.Timer(SPARE_SECONDS, self._expire)
                    self._expiry.daemon = True
                    _spares.append(self)
                    self._expiry.start()
                    is_spare = True
        finally:
            if not is_spare and (self._expiry is None or _claim(self)):
                self.end()

    def _expire(self) -> None:
        if self._expiry is threading.current_thread() and _claim(self):
            self.end()

    def kill(self) -> None:
        """When this returns, the process has gone."""
        self._was_killed = True
        try:
            self._process.kill()
        except PermissionError:  # this process has since become another user's
            self._close_pipes()
        self._process.wait()

    def end(self) -> None:
        self.kill()
        self._awaits_reply = False
        self._close_pipes()
        _all.discard(self)

    def _close_pipes(self) -> None:
        for pipe in (self._socket, self._process.stdin, self._process.stdout):
            if pipe is not None:
                pipe.close()


def take(namespace: Hashable, epoch: str) -> Sandbox:
    """A spare, or else a new one, which starts while the caller goes on.

    None that has held another epoch will do, since what was forgotten may linger in its freed memory.
    """
    try:
        found = _spare(namespace, epoch, {launch.user()}) or Sandbox()
    except StoreError:  # a process that has given up its privileges may no longer be allowed to run Python
        if (spare := _spare(namespace, epoch, {each._user for each in _spares.copy()})) is None:
            raise
        found = spare
    found.held[namespace] = epoch
    return found


def _spare(namespace: Hashable, epoch: str, users: set[object]) -> Sandbox | None:
    for spare in reversed(_spares.copy()):
        if spare._user in users and spare._engine == os.environ.get("GRAPHMEM_ENGINE") and _claim(spare):
            expiry, spare._expiry = spare._expiry, None
            if expiry is not None:
                expiry.cancel()
            if spare.is_ready and spare.held.get(namespace, epoch) == epoch:
                return spare
            spare.end()
    return None


def kill_holders(namespace: Hashable) -> None:
    """Freed memory keeps what was in it. The graph that such a process now holds moves to another at its next use."""
    for sandbox in _all.copy():
        if namespace in sandbox.held:
            sandbox.end() if _claim(sandbox) else sandbox.kill()


def _claim(spare: Sandbox) -> bool:
    try:
        _spares.remove(spare)
    except ValueError:
        return False
    return True


@atexit.register
def _kill_all() -> None:
    for sandbox in _all.copy():
        sandbox.end() if _claim(sandbox) else sandbox.kill()


def _after_fork_in_child() -> None:
    for sandbox in _all:
        sandbox._process.returncode = 0  # it is not ours to signal or to wait for
        sandbox._was_killed = True
        sandbox._close_pipes()
    _all.clear()
    _spares.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)

"""Runs whatever needs the graph engine in a child process, which is killed if it runs away and replaced if it dies."""

import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

import psutil

from graphmem.serve.operations import OPERATIONS
from graphmem.serve.results import bounded
from graphmem.serve.session import Sessions
from graphmem.values import errors
from graphmem.values.errors import GraphmemError, QueryError

logger = logging.getLogger(__name__)

MAX_CHILD_BYTES = 4 * 2**30

_CHILDREN = 2  # so that one slow query holds up no other
_GRACE_SECONDS = 2.0  # seconds beyond the timeout, in which the engine may stop by itself
_MAX_BUILD_SECONDS = 600.0  # seconds for bringing a graph up to the log, which no client controls


class Sandbox:
    def __init__(self, store: str, timeout: float, size: int) -> None:
        self._timeout, self._settings = timeout, (store, timeout, size)
        self._children: set[_Child] = set()
        self._idle: queue.LifoQueue[_Child | None] = queue.LifoQueue()  # the warmest first; None is yet to be started
        for _ in range(_CHILDREN):
            self._idle.put(None)

    def run(self, operation: str, namespace: str, request: object) -> dict[str, Any]:
        try:
            child = self._idle.get(timeout=self._timeout)
        except queue.Empty:
            raise QueryError("other queries are keeping the engine busy; ask again") from None
        try:
            if child is None or child.process.poll() is not None:
                self._drop(child)
                self._children.add(child := _Child(self._settings))
            child.send((operation, namespace, request))
            problem, answer = child.receive(_MAX_BUILD_SECONDS)
            if problem is None:
                problem, answer = child.receive(self._timeout + _GRACE_SECONDS)
        except BaseException:
            self._drop(child)
            child = None
            raise
        finally:
            self._idle.put(child)
        if problem is not None:
            raise getattr(errors, problem, GraphmemError)(answer)
        return dict(answer)

    def close(self) -> None:
        """An idle child saves its graphs and ends when its input does."""
        for child in list(self._children):
            with suppress(OSError, subprocess.TimeoutExpired):
                child.input.close()
                child.process.wait(10)
            self._drop(child)

    def _drop(self, child: "_Child | None") -> None:
        if child is not None:
            self._children.discard(child)
            child.process.kill()
            child.process.wait()
            with suppress(OSError):
                child.input.close()


class _Child:
    def __init__(self, settings: tuple[str, float, int]) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import work; work()"]
        paths = os.pathsep.join(filter(None, sys.path))  # it imports what the server does, whatever the working folder
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": paths},
            start_new_session=True,
        )
        assert self.process.stdin is not None
        self.input = self.process.stdin
        self._answers: queue.SimpleQueue[tuple[str | None, Any] | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        self.send(settings)  # a URL may hold a password, so it is no argument

    def send(self, message: object) -> None:
        with suppress(OSError):  # `receive` tells of its death
            pickle.dump(message, self.input)
            self.input.flush()

    def receive(self, seconds: float) -> tuple[str | None, Any]:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(queue.Empty):
                if (answer := self._answers.get(timeout=0.05)) is None:
                    logger.warning("the engine's process has died")
                    raise QueryError("the query crashed the engine, which has been restarted; write it another way")
                return answer
            with suppress(psutil.Error):
                if psutil.Process(self.process.pid).memory_info().rss > MAX_CHILD_BYTES:
                    logger.warning("stopped a query that took too much memory")
                    raise QueryError("the query ran out of memory; bound its lists and paths")
        logger.warning("stopped a query that ignored its timeout")
        raise QueryError(f"the query timed out after {seconds - _GRACE_SECONDS:g} seconds; narrow it")

    def _listen(self) -> None:
        assert self.process.stdout is not None
        with suppress(EOFError, OSError, pickle.UnpicklingError), self.process.stdout as output:
            while True:
                self._answers.put(pickle.load(output))
        self._answers.put(None)


def work() -> None:
    """The child. For each request it answers twice: when the graph is ready, and with the result."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the engine may print
    warnings.simplefilter("ignore")

    def answer(problem: str | None, value: object) -> None:
        pickle.dump((problem, value), output)
        output.flush()

    store, timeout, size = pickle.load(sys.stdin.buffer)
    sessions = Sessions(store, timeout)
    with suppress(EOFError):
        while True:
            operation, namespace, request = pickle.load(sys.stdin.buffer)
            try:
                with sessions.of(namespace) as session:
                    with session.memory._graph().current():
                        answer(None, None)
                    answer(None, bounded(OPERATIONS[operation].run(session, request), size))
            except GraphmemError as error:
                public = next(kind for kind in type(error).__mro__ if hasattr(errors, kind.__name__))
                answer(public.__name__, str(error))
    sessions.close()

"""The process in a sandbox. It holds one engine at a time, answers one request at a time, and ends with its parent.

Requests and replies go over a socket. Standard input brings the numbers of the calls that are to stop. Standard output
carries nothing but the traceback of a start that has failed.
"""

import _thread
import os
import signal
import socket
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from graphmem.graph import channel, engine
from graphmem.graph.engine import OUT_OF_MEMORY, Engine, Interrupted
from graphmem.values.errors import GraphmemError, GraphmemWarning, QueryError

NUMBER_BYTES = 8

# Arrow and the engines import these wherever they are installed, which would triple the time of a start.
_HIDDEN_PACKAGES = ("numpy", "pandas", "polars")
_PARENT_CHECK_SECONDS = 0.5


class Worker:
    """Its public methods are the requests."""

    def __init__(self) -> None:
        self._engine: Engine | None = None
        self._running: int | None = None  # the number of the call in progress
        self._stopped = 0  # of the last that was to stop
        self._lock = threading.Lock()  # so that the engine is never interrupted as it reconnects or closes

    def version(self) -> str:
        return engine.version()

    def open(self, file: Path | None, pool: int) -> None:
        self._engine = Engine(file, pool)

    def close(self, save: bool) -> None:
        closing, self._engine = self._engine, None
        if closing is not None:
            closing.close() if save else closing.discard()

    def load(self, module: str) -> None:
        import_module(module)

    def write(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        return function(self._engine, *arguments)

    def _serve(self, connection: socket.socket) -> None:
        while True:
            request = channel.receive(connection)
            channel.send(connection, self._reply(request))
            del request
            if self._engine is not None:
                self._engine.tidy()

    def _reply(self, request: channel.Message) -> channel.Message:
        failure: tuple[type[GraphmemError], str]
        try:
            name, *arguments = channel.decode(request)
            if name == "call":
                return self._call(*arguments)
            return channel.encode((None, getattr(self, name)(*arguments)))
        except GraphmemError as error:
            failure = type(error), str(error)
        except MemoryError:
            failure = QueryError, OUT_OF_MEMORY
        except (Exception, Interrupted) as error:
            failure = QueryError, f"the query failed with {type(error).__name__}: {error}"
        finally:
            with self._lock:
                self._running = None
        return channel.encode(failure)

    def _call(self, number: int, function: Callable[..., Any], arguments: Sequence[Any], most: int) -> channel.Message:
        """The only request that can be stopped."""
        self._running = number
        reply = channel.encode((None, function(self._engine, *arguments)))
        if most and sum(map(len, reply)) > most:
            raise QueryError(f"the result is over {most // 2**20} MB; ask for fewer or smaller values")
        return reply

    def _listen(self) -> None:
        while told := os.read(0, NUMBER_BYTES):
            with self._lock:
                if (number := int.from_bytes(told)) == self._running and self._engine is not None:
                    self._stopped = number
                    self._engine.interrupt()
                    _thread.interrupt_main()
        os._exit(0)

    def _on_interrupt(self, _: int, innermost: FrameType | None) -> None:
        """Never leaves an import or a call of the engine half done. The parent asks again until the call has ended."""
        if self._stopped == self._running:
            for frame, _ in traceback.walk_stack(innermost):
                if frame.f_code.co_filename.startswith(("<frozen importlib", engine.__file__)):
                    return
                if frame.f_code is Worker._call.__code__:
                    raise Interrupted


class _Hiding(PathFinder):
    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return None if name in _HIDDEN_PACKAGES else super().find_spec(name, path, target)


def main() -> None:
    parent, descriptor = map(int, sys.argv[1:])
    if sys.platform == "win32":
        connection = socket.fromshare(os.read(0, int.from_bytes(os.read(0, NUMBER_BYTES))))
    else:
        connection = socket.socket(fileno=descriptor)
        _end_with(parent)
    connection.setblocking(True)
    for output in (1, 2):  # the engine may print
        os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    sys.meta_path[:] = [_Hiding if finder is PathFinder else finder for finder in sys.meta_path]
    warnings.simplefilter("error", GraphmemWarning)  # nobody would see it
    worker = Worker()
    signal.signal(signal.SIGINT, worker._on_interrupt)
    threading.Thread(target=worker._listen, daemon=True).start()
    try:
        worker._serve(connection)
    finally:
        os._exit(0)  # an engine that is freed would write to its file


if sys.platform != "win32":
    import fcntl
    import resource

    def _end_with(parent: int) -> None:
        """The end of standard input comes too late where a fork has kept it open, or the engine holds the GIL."""

        def watch() -> None:
            while os.getppid() == parent:
                time.sleep(_PARENT_CHECK_SECONDS)
            os._exit(0)

        threading.Thread(target=watch, daemon=True).start()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would be a copy that no erasure reaches
        if sys.platform == "linux":
            lifeline = os.dup(1)  # when its reader goes, SIGIO ends this process
            signal.signal(signal.SIGIO, signal.SIG_DFL)
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
            with suppress(OSError):  # if memory does run out, the kernel is to choose this process
                Path("/proc/self/oom_score_adj").write_text("1000")

"""One open graph database, and every difference between the two engines.

`kuzu` and `ladybug` cannot share a process. Ladybug is used where it is installed, unless
GRAPHMEM_ENGINE names the other or the program has imported one itself.
"""

import importlib
import importlib.util
import os
import sys
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from graphmem.values.errors import StoreError

ENGINES = ("ladybug", "kuzu")
MAX_HOPS = 60_000  # the engine counts hops in 16 bits

_MAX_PREPARED_STATEMENTS = 256
_MB = 2**20


class EngineError(Exception):
    """The engine refused a statement, or failed in it."""


@cache
def module() -> Any:
    if chosen := os.environ.get("GRAPHMEM_ENGINE"):
        if chosen not in ENGINES:
            raise StoreError(f"GRAPHMEM_ENGINE is {chosen!r}; it must be kuzu or ladybug")
        candidates = [chosen]
    else:
        candidates = [name for name in ENGINES if name in sys.modules] or list(ENGINES)
    for name in candidates:
        if importlib.util.find_spec(name):
            return importlib.import_module(name)
    raise StoreError(f"Cypher needs a graph engine; install {' or '.join(candidates)}")


def version() -> str:
    return f"{module().__name__} {module().__version__}"


def _sizes() -> dict[str, int]:
    """The engine's defaults reserve 8 TB of address space, and most of the memory, for each database."""
    if sys.platform != "win32":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            share = 1 << (max(limit // 16, 128 * _MB).bit_length() - 1)  # it must be a power of two
            return {"max_db_size": share, "buffer_pool_size": share}
    return {"max_db_size": 256 * 1024 * _MB, "buffer_pool_size": 2048 * _MB}


class Engine:
    """Not for two threads at once. After a failed write, start again with a new one: rollback is unsafe."""

    def __init__(self, file: Path | None) -> None:
        self._prepared: dict[tuple[str, str], Any] = {}
        self._results: list[Any] = []
        self._is_serial = False
        self._copying = threading.RLock()  # after Ctrl-C, a second thread may still be loading when this is closed
        try:
            self._database = module().Database(":memory:" if file is None else str(file), **_sizes())
            self._connect()
        except (RuntimeError, IndexError, MemoryError) as error:
            raise EngineError(str(error)) from error

    def _connect(self) -> None:
        self._connection = module().Connection(self._database)
        self._connection.execute(f"CALL var_length_extend_max_depth={MAX_HOPS}")
        if module().__name__ == "kuzu":  # by its zone maps, no integer is ever more than a fraction such as 10.5
            self._connection.execute("CALL enable_zone_map=false")
        self._timeout, self._reading = 0, False
        self._interrupted = False  # if so, the two above may not describe the connection

    def read(self, statement: str, parameters: Mapping[str, Any] | None = None, timeout: float = 0) -> Any:
        """Execute in a read-only transaction, which stays open for the next read."""
        self._interrupted = True
        if not self._reading:
            self._execute("BEGIN TRANSACTION READ ONLY")
            self._reading = True
        try:
            result = self._execute(statement, parameters, timeout)
        except EngineError:
            self._stop_reading()
            self._interrupted = False
            raise
        self._interrupted = False
        return result

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Any:
        """The result lasts until the next statement."""
        self._stop_reading()
        self._close_results()
        return self._execute(statement, parameters)

    def _close_results(self) -> None:
        """One that outlives its database, as in a traceback that a notebook keeps, crashes the process when freed."""
        for result in self._results:
            result.close()
        self._results.clear()

    def use_one_thread(self, is_serial: bool) -> None:
        """For the queries that follow. Several threads give the sorted rows of a UNION in any order."""
        if is_serial != self._is_serial:
            self._connection.set_max_threads_for_exec(1 if is_serial else os.cpu_count() or 1)
            self._is_serial = is_serial

    def _stop_reading(self) -> None:
        if self._reading:
            self._reading = False
            with suppress(EngineError):  # an error may have ended the transaction already
                self._execute("COMMIT")

    def _execute(self, statement: str, parameters: Mapping[str, Any] | None = None, timeout: float = 0) -> Any:
        """Execute through a prepared statement: kuzu leaks memory on each `execute(text, parameters)`."""
        try:
            if (milliseconds := max(1, round(timeout * 1000)) if timeout else 0) != self._timeout:
                self._connection.set_query_timeout(milliseconds)
                self._timeout = milliseconds
            if parameters:
                # A prepared statement keeps the types of its first parameters, so those are part of the key.
                key = (statement, _signature(parameters))
                if key not in self._prepared:
                    self._prepared[key] = self._connection._prepare(statement, dict(parameters))
                self._results.append(self._connection.execute(self._prepared[key], dict(parameters)))
            else:
                self._results.append(self._connection.execute(statement))
            return self._results[-1]
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # the engine's frames may hold a result
            if isinstance(error, RuntimeError | IndexError | MemoryError | ValueError | TypeError):
                raise EngineError(str(error)) from error
            raise

    def copy(self, table: str, rows: Any) -> None:
        """Bulk-load an Arrow table. The engine would take an empty batch for the end, and drop the rest."""
        rows = rows.from_batches([batch for batch in rows.to_batches() if len(batch)], rows.schema)
        with self._copying:
            self.run(f"COPY {table} FROM $rows", {"rows": rows})
            self._prepared.clear()

    def tidy(self) -> None:
        """Between uses, connect anew after Ctrl-C, or to free prepared statements, which last as their connection."""
        self._close_results()
        if self._interrupted or len(self._prepared) > _MAX_PREPARED_STATEMENTS:
            self._interrupted = True
            self._prepared.clear()
            self._forget_calls()
            self._connection.close()
            self._connect()

    def _forget_calls(self) -> None:
        """Ladybug notes calls in progress under a lock. After Ctrl-C, `close` would wait for one that has ended."""
        if hasattr(connection := self._connection, "_calls_in_flight"):
            connection._calls, connection._calls_in_flight, connection._closing = threading.Condition(), 0, False
            calling = module().connection._active_stack()
            calling[:] = [other for other in calling if other is not connection]

    def close(self) -> None:
        with self._copying:
            self._forget_calls()
            self._stop_reading()
            self._close_results()
            self._prepared.clear()
            try:
                self._connection.close()
                self._database.close()
            except RuntimeError as error:
                raise EngineError(str(error)) from error

    def discard(self) -> None:
        """Close without a checkpoint, which would read and write a file that may be damaged."""
        with self._copying, suppress(EngineError):
            self._forget_calls()
            with suppress(EngineError):  # a write may have been interrupted, and rollback is unsafe
                self.run("COMMIT")
            with suppress(EngineError):
                self.run("CALL force_checkpoint_on_close=false")
            self.close()


def _signature(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{name}:{_signature(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(sorted({_signature(item) for item in value})) + "]"
    if type(value) is int:  # the engine picks the narrowest integer type that fits
        return f"int{(value.bit_length() + 8) // 8}{value.bit_length() % 8 == 0}{value < 0}"
    return type(value).__name__

"""One open graph database, and every difference between the two engines.

Only a sandbox's process opens one. It uses kuzu wherever that can be imported, unless GRAPHMEM_ENGINE names ladybug.
"""

import importlib.util  # kuzu uses it without importing it
import os
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from graphmem.values.errors import QueryError, StoreError

ENGINES = ("kuzu", "ladybug")
FIRST_POOL_BYTES = 2 * 2**30  # each GB of a buffer pool costs 2 MB and 2 ms to open, used or not
OUT_OF_MEMORY = "the query ran out of memory; bound its lists and paths (*1..5), or raise max_memory"

_MAX_PREPARED_STATEMENTS = 256
_BYTES_PER_STATEMENT = 100_000  # of a table that one holds, to count as another statement
_MB = 2**20


class EngineError(QueryError):
    """The engine refused a statement, or failed in it."""


class PoolFull(QueryError):
    """The engine's buffer pool is too small for a statement."""


class Interrupted(BaseException):
    """The call is to stop."""


@cache
def module() -> Any:
    if (chosen := os.environ.get("GRAPHMEM_ENGINE")) and chosen not in ENGINES:
        raise StoreError(f"GRAPHMEM_ENGINE is {chosen!r}; it must be kuzu or ladybug")
    candidates, causes = [chosen] if chosen else ENGINES, []
    for name in candidates:
        try:
            return importlib.import_module(name)
        except ImportError as error:
            causes.append(str(error))
    raise StoreError(f"Cypher needs a graph engine; install {' or '.join(candidates)} ({'; '.join(causes)})")


def version() -> str:
    return f"{module().__name__} {module().__version__}"


def _sizes(pool: int) -> dict[str, int]:
    """The engine's defaults reserve 8 TB of address space, and most of the memory, for each database."""
    if sys.platform != "win32":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            share = 1 << (max(limit // 16, 128 * _MB).bit_length() - 1)  # it must be a power of two
            return {"max_db_size": share, "buffer_pool_size": min(pool, share)}
    return {"max_db_size": 256 * 1024 * _MB, "buffer_pool_size": pool}


class Engine:
    """Not for two threads at once, `interrupt` aside. After a failed write, end the process: rollback is unsafe."""

    def __init__(self, file: Path | None, pool: int = FIRST_POOL_BYTES) -> None:
        self._prepared: dict[tuple[str, str], Any] = {}
        self._results: list[Any] = []
        try:
            self._database = module().Database(":memory:" if file is None else str(file), **_sizes(pool))
            self._connect()
            listed = self.run("CALL show_tables() RETURN name").get_all() if file else []
            self.tables = {name for (name,) in listed}  # one is made only when it gets a row
        except (RuntimeError, IndexError, MemoryError) as error:
            raise EngineError(str(error)) from error

    def _connect(self) -> None:
        self._connection = module().Connection(self._database)
        if module().__name__ == "kuzu":  # by its zone maps, no integer is ever more than a fraction such as 10.5
            self._connection.execute("CALL enable_zone_map=false")
        self._reading = self._interrupted = False
        self._spent = 0  # prepared statements that are of no more use

    def read(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Any:
        """Execute in a read-only transaction, which stays open for the next read. The result lasts until `tidy`."""
        try:
            if not self._reading:
                self._execute("BEGIN TRANSACTION READ ONLY")
                self._reading = True
            return self._execute(statement, parameters, prepare=True)
        except QueryError:
            self._stop_reading()
            raise
        finally:
            if self._interrupted:
                raise Interrupted

    def interrupt(self) -> None:
        """From another thread: end the read in progress, and any that follows before `tidy`. It may need repeating."""
        self._interrupted = True
        self._connection.interrupt()

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Any:
        """The result lasts until the next statement."""
        self._stop_reading()
        self._close_results()
        return self._execute(statement, parameters, prepare=bool(parameters))

    def _close_results(self) -> None:
        """One that outlives its database crashes the process when freed."""
        for result in self._results:
            result.close()
        self._results.clear()

    def _stop_reading(self) -> None:
        if self._reading:
            self._reading = False
            with suppress(EngineError):  # an error may have ended the transaction already
                self._execute("COMMIT")

    def _execute(self, statement: str, parameters: Mapping[str, Any] | None = None, prepare: bool = False) -> Any:
        """Parameters need a prepared statement: kuzu leaks memory on each `execute(text, parameters)`."""
        try:
            if prepare:
                # A prepared statement keeps the types of its first parameters, so those are part of the key.
                key = (statement, _signature(given := dict(parameters or {})))
                if tables := [each for each in given.values() if hasattr(each, "num_rows")]:
                    self._prepared.pop(key, None)  # and it keeps its first table
                    self._spent += sum(1 + each.nbytes // _BYTES_PER_STATEMENT for each in tables)
                if key not in self._prepared:
                    self._prepared[key] = self._connection._prepare(statement, dict(given))
                self._results.append(self._connection.execute(self._prepared[key], given))
            else:
                self._results.append(self._connection.execute(statement))
            return self._results[-1]
        except (RuntimeError, IndexError, MemoryError, ValueError, TypeError) as error:
            traceback.clear_frames(error.__traceback__)  # the engine's frames may hold a result
            if "buffer pool is full" in str(error):
                raise PoolFull(OUT_OF_MEMORY) from error
            if isinstance(error, MemoryError) or "bad_alloc" in str(error):
                raise QueryError(OUT_OF_MEMORY) from error
            raise EngineError(str(error)) from error

    def copy(self, table: str, rows: Any) -> None:
        """Bulk-load an Arrow table. The engine would take an empty batch for the end, and drop the rest."""
        rows = rows.from_batches([batch for batch in rows.to_batches() if len(batch)], rows.schema)
        self.run(f"COPY {table} FROM $rows", {"rows": rows})
        self._prepared.clear()

    def checkpoint(self) -> None:
        self.run("CHECKPOINT")

    def tidy(self) -> None:
        """Between uses. A new connection follows an interrupt, and is the only way to free prepared statements."""
        self._close_results()
        if self._interrupted or len(self._prepared) + self._spent > _MAX_PREPARED_STATEMENTS:
            self._prepared.clear()
            self._connection.close()
            self._connect()

    def close(self) -> None:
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

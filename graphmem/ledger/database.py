"""The store's SQLite file, and the one turn at writing it that a process's threads share."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from graphmem.ledger import connections
from graphmem.ledger.blocks import block
from graphmem.ledger.connections import Connection
from graphmem.values.errors import GraphmemError, StoreError
from graphmem.values.resources import SCHEMA

FILE = "log.sqlite"
FORMAT = 2
PATIENCE = 120.0  # seconds to wait for another writer


class Database:
    """One per store and process, however many `Memory` objects use it, so that file handles stay few."""

    def __init__(self, folder: Path, durable: bool, follows: bool) -> None:
        self.follows = follows  # it copies a log that is kept elsewhere, so its last commits may be lost
        self.folder, self.file, self.durable = folder, folder / FILE, durable
        self.stand_in: Database | None = None  # a migrated copy, which is read where the file cannot be migrated
        self._idle: list[Connection] = []
        self._users: set[int] = set()
        self._turns: dict[int, Any] = {}  # by process, so that a forked child has a lock of its own
        weakref.finalize(self, connections.close_pool, self._idle)

    @property
    def is_held(self) -> bool:
        return bool(self._users)

    def hold(self, user: object) -> None:
        self._users.add(id(user))

    def release(self, user: object) -> None:
        self._users.discard(id(user))
        if not self._users:
            connections.close_pool(self._idle)

    @block
    def connection(self) -> Generator[Connection, None, None]:
        """A transaction that is begun on it is committed when the block ends, or on an exception rolled back."""
        db, is_reusable = None, False
        try:
            with (db := connections.take(self._idle) or self._connect()):
                yield db
            is_reusable = True
        except GraphmemError:
            is_reusable = True
            raise
        except sqlite3.Error as error:
            raise self.explain(error) from error
        finally:
            if db and is_reusable and self._users:
                connections.give_back(self._idle, db)
            elif db:  # a traceback may hold a statement of it that is half read, and so an old snapshot
                connections.close(db)

    @block
    def transaction(self) -> Generator[Connection, None, None]:
        """The store's one write transaction. It is on disk when the block has ended."""
        self.check_turn()
        turn = self._turn()
        try:
            if not turn.acquire(timeout=PATIENCE):
                raise StoreError(f"another thread has been writing to {self.folder} for {PATIENCE:.0f} seconds")
            with self.connection() as db:
                db.execute("BEGIN IMMEDIATE")
                yield db
        finally:
            try:  # noqa: SIM105 - Ctrl-C could strike as `suppress` is entered
                turn.release()
            except RuntimeError:  # it was never acquired
                pass

    @property
    def is_writing(self) -> bool:
        """Whether this thread has the turn."""
        return bool(self._turn()._is_owned())

    def check_turn(self) -> None:
        if self.is_writing:
            raise StoreError("this thread has a batch open on the same store; end it before this write")

    def scrub(self) -> list[str]:
        """Rewrite the file so that nothing deleted lingers in it or its WAL. Gives what it could not clear."""
        with self.connection() as db:
            try:
                db.execute("VACUUM")
                busy = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            except sqlite3.OperationalError:  # a full disk, or a writer that will not yield
                busy = True
        return [str(self.file), f"{self.file}-wal"] if busy else []

    def trim(self) -> None:
        """Give back the disk that a large write left in the WAL, unless a reader still needs it."""
        with self.connection() as db, suppress(sqlite3.OperationalError):
            db.execute("PRAGMA busy_timeout=0")
            try:
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                db.execute(f"PRAGMA busy_timeout={int(PATIENCE * 1000)}")

    def copy_to(self, file: Path) -> None:
        """Write a consistent copy, without holding up writers."""
        create_private(file)
        with self.connection() as db:
            db.copy_to(str(file))

    def explain(self, error: sqlite3.Error) -> StoreError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            cause = f"the disk is full or failing ({error}); nothing of this call was stored"
        elif name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
            cause = f"the folder is read-only or out of reach, or its disk is full ({error})"
        elif name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            cause = f"another process has been writing to it for {PATIENCE:.0f} seconds"
        elif name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            cause = f"{FILE} is damaged ({error}); run `graphmem verify`, or restore a backup"
        else:
            cause = f"{error}; run `graphmem verify`"
        return StoreError(f"store {self.folder}: {cause}")

    def _turn(self) -> Any:
        return self._turns.get(pid := os.getpid()) or self._turns.setdefault(pid, threading.RLock())

    def _connect(self) -> Connection:
        """SQLite needs files beside a WAL database even to read it, unless it is told that the file will not change.

        With nothing in the WAL, that holds for the length of one read. So a read-only folder and a full disk are read.
        """
        if self.stand_in:
            return self._configured(self.stand_in.file, "mode=ro&immutable=1")
        try:
            return self._configured(self.file, "mode=rw")
        except sqlite3.OperationalError as error:
            with suppress(FileNotFoundError):
                if os.path.getsize(f"{self.file}-wal"):
                    raise
            if not is_unwritable(error):
                raise
        return self._configured(self.file, "mode=ro&immutable=1")

    def _configured(self, file: Path, access: str) -> Connection:
        db = connections.connect(f"{file.as_uri()}?{access}", PATIENCE)
        try:
            db.is_frozen = "immutable" in access
            db.execute("PRAGMA schema_version")  # the first read, which opens the WAL
            db.execute(f"PRAGMA synchronous={'NORMAL' if self.follows else 'FULL' if self.durable else 'OFF'}")
            db.execute("PRAGMA fullfsync=ON")  # on macOS, a plain fsync leaves the data in the drive's cache
            db.execute("PRAGMA cache_size=-65536")
            db.execute("PRAGMA wal_autocheckpoint=4000")  # pages; a batch of a hundred writes may change 700
            db.execute("PRAGMA journal_size_limit=67108864")
            db.execute("PRAGMA secure_delete=OFF")  # `scrub` is thorough; this is not, and slows every write
        except BaseException:
            connections.close(db)
            raise
        return db


def is_unwritable(error: BaseException | None) -> bool:
    causes = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")
    return getattr(error, "sqlite_errorname", "").startswith(causes)


def create_private(file: Path) -> None:
    """A new file is its owner's alone. An existing one keeps its mode, and is not opened: that would drop its locks."""
    with suppress(FileExistsError):
        os.close(os.open(file, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def schema_statements(file: str = "ledger.sql") -> Iterator[str]:
    statement = ""
    for line in (SCHEMA / file).read_text().splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            yield statement
            statement = ""


def scratch() -> sqlite3.Connection:
    """An empty store in a file that has no name, and so leaves nothing behind."""
    db = sqlite3.connect("", isolation_level=None)
    db.execute("PRAGMA cache_size=-65536")
    db.execute("BEGIN")
    for statement in schema_statements():
        db.execute(statement)
    return db


def use_wal(db: sqlite3.Connection) -> None:
    """The switch to WAL fails at once where other statements would wait their turn."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            db.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)

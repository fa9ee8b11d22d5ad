"""The store's SQLite file: opening it, its format version, and connections shared across a process."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from graphmem.values.errors import StoreError
from graphmem.values.resources import SCHEMA

FILE = "log.sqlite"
FORMAT = 1
# MIGRATIONS[n] takes a store from format n to n + 1, inside the transaction that records the new number.
MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {}
PATIENCE = 120.0  # seconds to wait for another writer

_APPLICATION_ID = 0x676D656D  # "gmem"
_IDLE = 4
_shared: "weakref.WeakValueDictionary[tuple[Path, int], Database]" = weakref.WeakValueDictionary()
_opening = threading.Lock()


class Database:
    """One per store and process, however many `Memory` objects use it, so that file handles stay few."""

    def __init__(self, folder: Path, durable: bool, follows: bool) -> None:
        self.follows = follows  # it copies a log that is kept elsewhere, so its last commits may be lost
        self.folder, self.file, self.durable = folder, folder / FILE, durable
        self._idle: list[sqlite3.Connection] = []
        self._users = 0
        self._write_lock = threading.Lock()
        self._writer: int | None = None
        weakref.finalize(self, _close_all, self._idle)

    @classmethod
    def open(cls, folder: Path, *, create: bool = True, durable: bool = True, follows: bool = False) -> "Database":
        with _opening:
            database = cls(folder.resolve(), durable, follows)
            try:
                if folder.exists() and not folder.is_dir():
                    raise StoreError(f"{folder} is a file, but a store is a folder")
                if not database.file.exists():
                    if not create:
                        raise StoreError(f"there is no store at {folder}")
                    folder.mkdir(parents=True, exist_ok=True)
                database._prepare()
                # The inode tells a store from a later one at the same path.
                database = _shared.setdefault((database.folder, database.file.stat().st_ino), database)
            except OSError as error:
                raise StoreError(f"cannot open a store at {folder}: {error.strerror}") from error
            except sqlite3.Error as error:
                raise database.explain(error) from error
            database._users += 1
            return database

    def release(self) -> None:
        self._users -= 1
        if self._users <= 0:
            _close_all(self._idle)

    def take(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    def give_back(self, db: sqlite3.Connection) -> None:
        if db.in_transaction:
            db.execute("ROLLBACK")
        if self._users > 0 and len(self._idle) < _IDLE and not isinstance(db, _Frozen):
            self._idle.append(db)
        else:
            db.close()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        try:
            db = self.take()
            try:
                yield db
            finally:
                self.give_back(db)
        except sqlite3.Error as error:
            raise self.explain(error) from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """The store's one write transaction. It is on disk when the block has ended."""
        self.check_turn()
        if not self._write_lock.acquire(timeout=PATIENCE):
            raise StoreError(f"another thread has been writing to {self.folder} for {PATIENCE:.0f} seconds")
        self._writer = threading.get_ident()
        try:
            with self.connection() as db:
                db.execute("BEGIN IMMEDIATE")
                yield db
                db.execute("COMMIT")
        finally:
            self._writer = None
            self._write_lock.release()

    def check_turn(self) -> None:
        if self._writer == threading.get_ident():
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

    def copy_to(self, file: Path) -> None:
        """Write a consistent copy, without holding up writers."""
        with self.connection() as db, closing(sqlite3.connect(file)) as copy:
            db.backup(copy)

    def explain(self, error: sqlite3.Error) -> StoreError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            cause = f"the disk is full or failing ({error}); nothing of this call was stored"
        elif name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
            cause = f"the folder is read-only or out of reach ({error})"
        elif name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            cause = f"another process has been writing to it for {PATIENCE:.0f} seconds"
        elif name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            cause = f"{FILE} is damaged ({error}); run `graphmem verify`, or restore a backup"
        else:
            cause = f"{error}; run `graphmem verify`"
        return StoreError(f"store {self.folder}: {cause}")

    def _connect(self) -> sqlite3.Connection:
        # SQLite cannot read a WAL database in a folder where it may not create files, unless it is told
        # that the file will not change. With no WAL there, that holds for the length of one read.
        frozen = not os.access(self.folder, os.W_OK) and not os.path.exists(f"{self.file}-wal")
        db = sqlite3.connect(
            self.file.as_uri() + ("?immutable=1" if frozen else ""),
            uri=True,
            timeout=PATIENCE,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=256,
            factory=_Frozen if frozen else sqlite3.Connection,
        )
        try:
            db.execute(f"PRAGMA synchronous={'NORMAL' if self.follows else 'FULL' if self.durable else 'OFF'}")
            db.execute("PRAGMA cache_size=-65536")
            db.execute("PRAGMA wal_autocheckpoint=4000")  # pages; a batch of a hundred writes may change 700
            db.execute("PRAGMA journal_size_limit=67108864")
            db.execute("PRAGMA secure_delete=OFF")  # `scrub` is thorough; this is not, and slows every write
        except sqlite3.Error:
            db.close()
            raise
        return db

    def _prepare(self) -> None:
        """Create the tables, or bring an older format up to date, all or nothing."""
        with closing(self._connect()) as db:
            if self._format(db) == FORMAT:
                return
            use_wal(db)
            db.execute("BEGIN IMMEDIATE")
            if (found := self._format(db)) == 0:  # asked again: another process may have been first
                for statement in schema_statements():
                    db.execute(statement)
                db.execute(f"PRAGMA application_id={_APPLICATION_ID}")
            for version in range(found or FORMAT, FORMAT):
                MIGRATIONS[version](db)
            db.execute(f"PRAGMA user_version={FORMAT}")
            db.execute("COMMIT")

    def _format(self, db: sqlite3.Connection) -> int:
        version, application, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != _APPLICATION_ID:
            raise StoreError(f"{self.file} is not a graphmem store")
        if version > FORMAT:
            raise StoreError(
                f"the store at {self.folder} has format {version}, newer than the {FORMAT} that this "
                "graphmem reads; upgrade graphmem"
            )
        return int(version)


class _Frozen(sqlite3.Connection):
    """A connection that would never notice a later write, and so is never reused."""


def schema_statements(file: str = "ledger.sql") -> Iterator[str]:
    statement = ""
    for line in (SCHEMA / file).read_text().splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            yield statement
            statement = ""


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


def _close_all(idle: list[sqlite3.Connection]) -> None:
    while True:
        try:
            idle.pop().close()
        except IndexError:
            return


def _before_fork() -> None:
    """A connection carried into a child would believe that it holds its parent's file locks."""
    for database in list(_shared.values()):
        _close_all(database._idle)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)

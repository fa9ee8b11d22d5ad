"""Opens a store: makes it if it is missing, and brings an older format up to date."""

import os
import sqlite3
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from graphmem.ledger.database import FORMAT, Database, create_private, is_unwritable, schema_statements, use_wal
from graphmem.values.errors import StoreError

_APPLICATION_ID = 0x676D656D  # "gmem"
_shared: "weakref.WeakValueDictionary[tuple[Path, int], Database]" = weakref.WeakValueDictionary()


def _from_format_1(db: sqlite3.Connection) -> None:
    """The log reads as it is. Only tables that are folded from it have changed."""
    from graphmem.ledger import integrity

    db.execute("ALTER TABLE namespaces ADD COLUMN present INTEGER NOT NULL DEFAULT 0")
    db.execute("ALTER TABLE namespaces ADD COLUMN has_segments INTEGER NOT NULL DEFAULT 0")
    db.execute(next(statement for statement in schema_statements() if "TABLE segments" in statement))
    integrity.refold_store(db)


# MIGRATIONS[n] takes a store from format n to n + 1, inside the transaction that records the new number.
MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {1: _from_format_1}


def open_database(folder: Path, *, create: bool = True, durable: bool = True, follows: bool = False) -> Database:
    database = Database(folder.resolve(), durable, follows)
    try:
        if folder.exists() and not folder.is_dir():
            raise StoreError(f"{folder} is a file, but a store is a folder")
        if not database.file.exists():
            if not create:
                raise StoreError(f"there is no store at {folder}")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            create_private(database.file)
        _prepare(database)
        # The inode tells a store from a later one at the same path.
        return _shared.setdefault((database.folder, database.file.stat().st_ino), database)
    except OSError as error:
        raise StoreError(f"cannot open a store at {folder}: {error.strerror}") from error


def remove_if_unused(database: Database, folders: list[Path]) -> None:
    """Delete a store that holds nothing and that nobody else has open, and then those of the folders that are empty."""
    if database.is_held:
        return
    with suppress(StoreError, OSError):
        with database.connection() as db:
            db.execute("PRAGMA busy_timeout=0")
            db.execute("PRAGMA locking_mode=EXCLUSIVE")
            if db.execute("SELECT 1 FROM log").fetchone():
                return
            # This fails beside any other connection. Without a WAL, a late one notices that the file has gone.
            if db.execute("PRAGMA journal_mode=OFF").fetchone() != ("off",):
                return
            db.execute("BEGIN EXCLUSIVE")
            if db.execute("SELECT 1 FROM log").fetchone():
                return
            database.file.unlink()
        for folder in folders:
            folder.rmdir()


def open_temporary() -> tuple[Database, Callable[[], object]]:
    """A store that is deleted when nothing refers to it any more, and a function that deletes it sooner."""
    import shutil
    import tempfile

    folder, pid = Path(tempfile.mkdtemp(prefix="graphmem-")), os.getpid()
    database = open_database(folder, durable=False)

    def remove() -> None:
        if os.getpid() == pid:  # a forked child must not take its parent's store with it
            shutil.rmtree(folder, ignore_errors=True)

    return database, weakref.finalize(database, remove)


def _prepare(database: Database) -> None:
    with database.connection() as db:
        if (found := _format(database, db)) == FORMAT:
            return
    try:
        _migrate(database)
    except StoreError as error:
        if not found or not is_unwritable(error.__cause__):
            raise
        copy, _ = open_temporary()
        database.copy_to(copy.file)
        _migrate(copy)
        database.stand_in = copy


def _migrate(database: Database) -> None:
    """Create the tables, or bring them up to date, all or nothing."""
    with database.connection() as db:
        use_wal(db)
        db.execute("BEGIN IMMEDIATE")
        if (found := _format(database, db)) == 0:  # asked again: another process may have been first
            for statement in schema_statements():
                db.execute(statement)
            db.execute(f"PRAGMA application_id={_APPLICATION_ID}")
        for version in range(found or FORMAT, FORMAT):
            MIGRATIONS[version](db)
        db.execute(f"PRAGMA user_version={FORMAT}")
    if found not in (0, FORMAT):
        database.scrub()  # gives back the pages of the old tables


def _format(database: Database, db: sqlite3.Connection) -> int:
    version, application, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and application != _APPLICATION_ID:
        raise StoreError(f"{database.file} is not a graphmem store")
    if version > FORMAT:
        raise StoreError(
            f"the store at {database.folder} has format {version}, newer than the {FORMAT} that this "
            "graphmem reads; upgrade graphmem"
        )
    return int(version)

"""Checks the file, the log and the tables, and rebuilds what can be rebuilt."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import zip_longest

from graphmem.ledger.database import Database, schema_statements
from graphmem.ledger.fold import DERIVED
from graphmem.ledger.log import SPAN, Head, Snapshot, checksum, read_head
from graphmem.ledger.transaction import Transaction
from graphmem.values.errors import StoreError

_OBJECTS = "SELECT name FROM sqlite_master WHERE sql IS NOT NULL"


def _scratch() -> sqlite3.Connection:
    """An empty store in a file that has no name, and so leaves nothing behind."""
    db = sqlite3.connect("", isolation_level=None)
    db.execute("PRAGMA cache_size=-65536")
    db.execute("BEGIN")
    for statement in schema_statements():
        db.execute(statement)
    return db


def file_damage(database: Database) -> list[str]:
    with database.connection() as db, closing(_scratch()) as model:
        missing = {*model.execute(_OBJECTS)} - {*db.execute(_OBJECTS)}
        found = [f"the table or index {name} is missing" for (name,) in sorted(missing)]
        try:
            lines = [line for (report,) in db.execute("PRAGMA integrity_check(3)") for line in report.splitlines()]
        except sqlite3.DatabaseError as error:
            lines = [str(error)]
        return found + [line for line in lines if line != "ok" and not line.startswith("***")]


def log_damage(db: sqlite3.Connection, namespace: str) -> list[str]:
    found = []
    try:
        row = db.execute("SELECT ns, seq FROM namespaces WHERE name = ?", (namespace,)).fetchone()
        (ns, last), expected = row or (0, 0), 1
        for position, recorded, body, stored in db.execute(
            "SELECT position, recorded, CAST(body AS BLOB), checksum FROM log WHERE position BETWEEN ? AND ?",
            (ns * SPAN, ns * SPAN + SPAN - 1),
        ):
            if (seq := position % SPAN) != expected:
                found.append(f"entries {expected} to {seq - 1} are missing")
            if not isinstance(recorded, int) or stored != checksum(seq, recorded, body):
                found.append(f"entry {seq} does not match its checksum")
            expected = seq + 1
        if expected <= last:
            found.append(f"entries {expected} to {last} are missing")
    except sqlite3.DatabaseError as error:
        found.append(f"it cannot be read: {error}")
    return found[:10]


def table_damage(snap: Snapshot) -> list[str]:
    """Replay the log into a scratch store, and compare."""
    with closing(_scratch()) as db:
        replay = Transaction(db, Head(), {}, "replay")
        for entry in snap.entries():
            replay.adopt(entry)
        replay.flush()
        found = []
        for table in DERIVED:
            pairs = zip_longest(_rows(snap, table), _rows(replay, table))
            if differing := next(((stored, due) for stored, due in pairs if stored != due), None):
                counts = [s.one(f"SELECT count(*) FROM {table} WHERE ns = ?", s.ns)[0] for s in (snap, replay)]
                place = (differing[0] or differing[1])[:2]
                found.append(
                    f"{table} has {counts[0]:,} rows for the log's {counts[1]:,}; the first to differ is {place}"
                )
        own = {name: getattr(snap.head, name) for name in ("ns", "epoch", "life", "present")}  # not from the log
        if snap.head.seq and replace(replay.head, **own) != snap.head:
            found.append("namespaces does not describe the end of the log")
        return found


def _rows(snap: Snapshot, table: str) -> Iterator[tuple[object, ...]]:
    columns = snap.all("SELECT name, pk FROM pragma_table_info(?) WHERE name NOT IN ('ns', 'fresh')", table)
    key = [name for name, place in sorted(columns, key=lambda column: column[1]) if place]
    listed = ", ".join(name for name, _ in columns)
    return snap.db.execute(f"SELECT {listed} FROM {table} WHERE ns = ? ORDER BY {', '.join(key)}", (snap.ns,))


def rebuild_file(database: Database) -> None:
    with database.transaction() as db:
        refold_store(db)
    database.scrub()  # gives back the pages of the old tables


def refold_store(db: sqlite3.Connection) -> None:
    """Replace every index and derived table, without reading the old ones, which may be unreadable."""
    names = [name for (name,) in db.execute("SELECT name FROM namespaces WHERE seq > 0")]
    for name in names:
        if damage := log_damage(db, name):
            raise StoreError(f"the log of namespace {name!r} is damaged ({damage[0]}); restore a backup")
    version = db.execute("PRAGMA schema_version").fetchone()[0]
    db.execute("PRAGMA writable_schema=ON")
    db.execute("DELETE FROM sqlite_master WHERE name NOT IN ('log', 'namespaces') AND sql IS NOT NULL")
    db.execute(f"PRAGMA schema_version={version + 1}")
    db.execute("PRAGMA writable_schema=RESET")
    for statement in schema_statements():
        if "TABLE log" not in statement and "TABLE namespaces" not in statement:
            db.execute(statement)
    for name in names:
        tx = Transaction(db, read_head(db, name), {}, name)
        tx.refold()
        tx.finish()

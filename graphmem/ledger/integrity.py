"""Checks the file, the log and the tables, and rebuilds what can be rebuilt."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from heapq import merge
from itertools import zip_longest

from graphmem.ledger import segments
from graphmem.ledger.database import Database, schema_statements, scratch
from graphmem.ledger.fold import DERIVED
from graphmem.ledger.log import LOG, SPAN, Head, Snapshot, checksum, read_head
from graphmem.ledger.transaction import Transaction
from graphmem.values.errors import StoreError

_OBJECTS = "SELECT name FROM sqlite_master WHERE sql IS NOT NULL"
_OF_NAMESPACE = f"position BETWEEN ?1 AND ?1 + {SPAN - 1}"
_VIEWS = {"claim_rows": "claims", "support_rows": "supports"}
_NOT_FROM_THE_LOG = ("ns", "epoch", "life", "present", "has_segments")
_EVER = ("has_namesakes", "has_literals")  # which may have been so of what has since been erased
_KEPT = (*LOG, "namespaces")  # the tables that cannot be folded again


def file_damage(database: Database) -> list[str]:
    with database.connection() as db, closing(scratch()) as model:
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
        for seq, count, is_sound in merge(_checked_entries(db, ns), _checked_segments(db, ns)):
            if seq != expected:
                found.append(f"entries {expected} to {seq - 1} are missing")
            if not is_sound:
                which = f"entry {seq} does not match its" if count == 1 else f"entries {seq} on do not match their"
                found.append(f"{which} checksum")
            expected = seq + count
        if expected <= last:
            found.append(f"entries {expected} to {last} are missing")
    except sqlite3.DatabaseError as error:
        found.append(f"it cannot be read: {error}")
    return found[:10]


def _checked_entries(db: sqlite3.Connection, ns: int) -> Iterator[tuple[int, int, bool]]:
    sql = f"SELECT position - ?1, recorded, CAST(body AS BLOB), checksum FROM log WHERE {_OF_NAMESPACE}"
    for seq, recorded, body, stored in db.execute(sql, (ns * SPAN,)):
        yield seq, 1, isinstance(recorded, int) and stored == checksum(seq, recorded, body)


def _checked_segments(db: sqlite3.Connection, ns: int) -> Iterator[tuple[int, int, bool]]:
    sql = f"""SELECT position - ?1, count, recorded, CAST(body AS BLOB), CAST(keys AS BLOB), checksum FROM segments
              WHERE {_OF_NAMESPACE}"""
    for seq, count, recorded, body, keys, stored in db.execute(sql, (ns * SPAN,)):
        is_sound = isinstance(recorded, int) and stored == segments.checksum(seq, recorded, body, keys)
        yield seq, len(keys) // 8, is_sound and count * 8 == len(keys)


def table_damage(snap: Snapshot) -> list[str]:
    """Replay the log into a scratch store, and compare."""
    with closing(scratch()) as db:
        replay = Transaction(db, Head(), {}, "replay")
        replay.adopt_all(snap.parts())
        found = []
        for stored_as in DERIVED:
            table = _VIEWS.get(stored_as, stored_as)
            pairs = zip_longest(_rows(snap, stored_as), _rows(replay, stored_as))
            if differing := next(((stored, due) for stored, due in pairs if stored != due), None):
                counts = [s.one(f"SELECT count(*) FROM {table} WHERE ns = ?", s.ns)[0] for s in (snap, replay)]
                place = (differing[0] or differing[1])[:2]
                found.append(
                    f"{table} has {counts[0]:,} rows for the log's {counts[1]:,}; the first to differ is {place}"
                )
        own = {name: getattr(snap.head, name) for name in _NOT_FROM_THE_LOG}
        own |= {flag: True for flag in _EVER if getattr(snap.head, flag)}
        if snap.head.seq and replace(replay.head, **own) != snap.head:
            found.append("namespaces does not describe the end of the log")
        return found


def _rows(snap: Snapshot, table: str) -> Iterator[tuple[object, ...]]:
    """Whether a fact is packed depends on when the fold stopped to resolve, so that is left out."""
    ignored = ("ns", "fresh", "claim", "is_bounded", "observed") if table == "facts" else ("ns",)
    columns = [row for row in snap.all("SELECT name, pk FROM pragma_table_info(?)", table) if row[0] not in ignored]
    key = [name for name, place in sorted(columns, key=lambda column: column[1]) if place]
    listed = ", ".join(name for name, _ in columns)
    sql = f"SELECT {listed} FROM {_VIEWS.get(table, table)} WHERE ns = ? ORDER BY {', '.join(key)}"
    return snap.db.execute(sql, (snap.ns,))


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
    db.execute(f"DELETE FROM sqlite_master WHERE name NOT IN {_KEPT} AND sql IS NOT NULL")
    db.execute(f"PRAGMA schema_version={version + 1}")
    db.execute("PRAGMA writable_schema=RESET")
    for statement in schema_statements():
        if not any(f"TABLE {table} " in statement for table in _KEPT):
            db.execute(statement)
    for name in names:
        tx = Transaction(db, read_head(db, name), {}, name)
        tx.refold()
        tx.finish()

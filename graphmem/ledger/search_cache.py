"""What search keeps on disk for a namespace: its vectors in a SQLite file, and saved indexes beside it.

Each vector and each saved index has a checksum, and what fails it is made again. What cannot be written is not kept.
No file stays open between calls. Writers hold the SQLite file's lock while they check the log's epoch, so nothing that
an erasure has removed is written after `purge`.
"""

import json
import logging
import os
import sqlite3
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from xxhash import xxh3_64, xxh3_64_digest

from graphmem.ledger import cache_folders, fork_gate
from graphmem.ledger.cache_folders import Access, remove
from graphmem.ledger.database import PATIENCE, schema_statements
from graphmem.ledger.log import Snapshot
from graphmem.ledger.transaction import Ledger

logger = logging.getLogger(__name__)
T = TypeVar("T")

FOLDER = "search-cache"

_VERSION = 4  # of the tables and of how text is split; another one is rebuilt
_HEADER = struct.Struct("<q8s")  # of a saved index, after its checksum: its last entry, and `Position.digest`
_CHECKSUM_BYTES = 8
_INDEX = "index-"  # in the name of each saved index
_ROWS_PER_SALVAGE = 16  # an unreadable page loses so many with it
_MIN_ROW_BYTES = 32
_FAILURES = (sqlite3.Error, UnicodeDecodeError, MemoryError)  # SQLite's messages and sizes may come from damaged bytes
_NOT_DAMAGE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_LOCKED")
_COLUMNS = "model, seq, recorded, start, vector, checksum"


class Position(NamedTuple):
    """A place in the log. The recorded time tells it from that of a copy which has diverged."""

    epoch: str = ""
    seq: int = 0
    recorded: int = 0

    @classmethod
    def of(cls, snap: Snapshot, seq: int) -> "Position":
        return cls(snap.head.epoch, seq, snap.entry(seq).recorded if seq else 0)

    def is_in(self, snap: Snapshot) -> bool:
        return self.seq <= snap.head.seq and self == Position.of(snap, self.seq)

    def digest(self, name: str) -> bytes:
        return xxh3_64_digest(json.dumps([_VERSION, name, *self]).encode())


class Vector(NamedTuple):
    seq: int
    recorded: int
    start: int  # of its passage
    data: bytes


class SearchCache:
    def __init__(self, ledger: Ledger, ns: int) -> None:
        self._ledger = ledger
        self._file = ledger.database.folder / FOLDER / f"{ns}.sqlite"
        self._access: Access | None = None

    def follow_mode(self) -> None:
        """Give the files that exist the log's mode, if that has changed."""
        with suppress(OSError):
            if (access := Access.of(self._ledger.database.folder)) != self._access:
                if self._file.parent.exists():
                    cache_folders.prepare(self._file.parent)
                self._access = access

    def vectors(self, model: str, seqs: Sequence[int]) -> list[Vector]:
        """Those that are stored for any of these entries."""

        def read(db: sqlite3.Connection) -> list[Vector]:
            sql = f"SELECT {_COLUMNS} FROM vectors WHERE model = ? AND seq IN (SELECT value FROM json_each(?))"
            rows = db.execute(sql, (model, json.dumps(seqs))).fetchall()
            if not all(map(_is_sound, rows)):
                raise sqlite3.DatabaseError("a vector does not match its checksum")
            return [Vector(*row[1:-1]) for row in rows]

        return (self._attempt(read) or []) if os.path.exists(self._file) else []

    def keep_vectors(self, epoch: str, model: str, vectors: Iterable[Vector]) -> None:
        rows = [(model, *vector, _checksum(model, *vector)) for vector in vectors]
        self._write(epoch, lambda db: _insert(db, rows))

    def saved(self, name: str, snap: Snapshot) -> tuple[Position, memoryview] | None:
        """A saved index and how far it goes, if it is whole and of this log."""
        file = self._beside(_INDEX + name)
        try:
            content = _read_whole(file)
        except OSError:
            return None
        if content is None:
            logger.info("%s is damaged, and will be rebuilt", file.name)
            remove(file)
            return None
        seq, digest = _HEADER.unpack_from(content)
        if seq > snap.head.seq or (position := Position.of(snap, seq)).digest(name) != digest:
            return None
        return position, content[_HEADER.size :]

    def save(self, name: str, position: Position, content: Callable[[], bytes]) -> None:
        def write(_: sqlite3.Connection) -> None:
            header, data, partial = _HEADER.pack(position.seq, position.digest(name)), content(), self._beside("part")
            (checksum := xxh3_64(header)).update(data)
            try:
                Access.of(self._ledger.database.folder).make_file(partial)
                with partial.open("wb") as file:
                    file.writelines([checksum.digest(), header, data])
                if (target := self._beside(_INDEX + name)).is_dir():
                    remove(target)
                partial.replace(target)
            finally:
                remove(partial)

        self._write(position.epoch, write)

    def damage(self) -> list[str]:
        """The names of the damaged files."""
        with fork_gate.working():
            return [file.name for file in [self._file, *self._indexes()] if self._is_damaged(file)]

    def repair(self) -> None:
        with fork_gate.working():
            for file in filter(self._is_damaged, self._indexes()):
                remove(file)
            if self._is_damaged(self._file):
                self._salvage()

    def purge(self, visible: Callable[[Snapshot], set[tuple[int, int]]]) -> list[str]:
        """Keep only the vectors of the `visible` texts, by entry and recorded time. Gives what would not go."""

        def keep_visible(db: sqlite3.Connection) -> bool:
            db.execute("BEGIN IMMEDIATE")
            with self._ledger.read(follow=False) as snap:
                kept = visible(snap)
            rows = db.execute("SELECT rowid, seq, recorded FROM vectors").fetchall()
            db.executemany("DELETE FROM vectors WHERE rowid = ?", [(n,) for n, *text in rows if (*text,) not in kept])
            db.execute("COMMIT")
            db.execute("VACUUM")
            return True

        self.follow_mode()
        if not (os.path.exists(self._file) and self._attempt(keep_visible)):
            self._remove_database()
            left = self._database_files()
        else:
            left = []
        for file in (others := self._files_beside()):
            remove(file)
        if os.path.isdir(self._file.parent) and not os.access(self._file.parent, os.R_OK | os.X_OK):
            return [str(self._file.parent)]
        return [str(file) for file in left + others if os.path.lexists(file)]

    def _beside(self, name: str) -> Path:
        return self._file.with_name(f"{self._file.name}-{name}")

    def _database_files(self) -> list[Path]:
        return [*map(self._beside, ("journal", "wal", "shm")), self._file]

    def _files_beside(self) -> list[Path]:
        """All but SQLite's own."""
        return sorted(set(self._file.parent.glob(f"{self._file.name}-*")) - set(self._database_files()))

    def _indexes(self) -> list[Path]:
        return [file for file in self._files_beside() if file.name.startswith(self._beside(_INDEX).name)]

    def _remove_database(self) -> None:
        for file in self._database_files():
            remove(file)

    def _is_damaged(self, file: Path) -> bool:
        try:
            if file != self._file:
                return _read_whole(file) is None
            if not file.is_file() or not os.access(file, os.R_OK):
                return file.is_dir()
            with closing(self._connect(file)) as db:
                if db.execute("PRAGMA user_version").fetchone()[0] < _VERSION:  # its first use replaces it
                    return False
                if db.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
                    return True
                return not all(map(_is_sound, db.execute(f"SELECT {_COLUMNS} FROM vectors")))
        except OSError:
            return False
        except _FAILURES as error:
            return _means_damage(error)

    def _write(self, epoch: str, write: Callable[[sqlite3.Connection], object]) -> None:
        def locked(db: sqlite3.Connection) -> None:
            db.execute("BEGIN IMMEDIATE")
            if self._epoch() == epoch:
                write(db)
            db.execute("COMMIT")

        self._attempt(locked)

    def _epoch(self) -> str:
        with self._ledger.read(follow=False) as snap:
            return snap.head.epoch

    def _attempt(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        """Work on the SQLite file, and once more if it had to be mended. None where the disk does not allow it."""
        with fork_gate.working():
            for _ in range(2):
                try:
                    with suppress(OSError):  # a folder that cannot be written may still be read
                        cache_folders.prepare(self._file.parent).make_file(self._file)
                    with closing(self._connect(self._file)) as db:
                        _create(db)
                        return work(db)
                except (OSError, *_FAILURES) as error:
                    logger.info("the search cache failed with %s", type(error).__name__)
                    if not _means_damage(error):
                        break
                self._salvage()
        return None

    def _connect(self, file: Path) -> sqlite3.Connection:
        return sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True, timeout=PATIENCE, isolation_level=None)

    def _salvage(self) -> None:
        """Replace the SQLite file with one that has its sound vectors, which are slow to make."""
        epoch, rows = self._epoch(), list[Sequence[Any]]()
        with suppress(OSError, *_FAILURES), closing(self._connect(self._file)) as db:
            db.execute("PRAGMA writable_schema=ON")  # so that a file which was cut short can be read
            rows += _sound_rows(db, self._file.stat().st_size // _MIN_ROW_BYTES)
        self._remove_database()
        for file in set(self._files_beside()) - set(self._indexes()):  # of another version, or half written
            remove(file)
        with suppress(OSError, *_FAILURES):
            cache_folders.prepare(self._file.parent).make_file(self._file)
            with closing(self._connect(self._file)) as db:
                _create(db)
                db.execute("BEGIN IMMEDIATE")
                if self._epoch() == epoch:
                    _insert(db, rows)
                db.execute("COMMIT")


def _create(db: sqlite3.Connection) -> None:
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) == 0:
        db.execute("BEGIN IMMEDIATE")
        if db.execute("PRAGMA user_version").fetchone()[0] == 0:  # another process may have been first
            for statement in schema_statements("vectors.sql"):
                db.execute(statement)
            db.execute(f"PRAGMA user_version={_VERSION}")
        db.execute("COMMIT")
    elif version != _VERSION:
        raise sqlite3.DatabaseError(f"the search cache has version {version}")


def _insert(db: sqlite3.Connection, rows: Iterable[Sequence[Any]]) -> None:
    db.executemany(f"REPLACE INTO vectors ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", rows)


def _sound_rows(db: sqlite3.Connection, highest_possible: int) -> Iterator[Sequence[Any]]:
    sql, last = f"SELECT {_COLUMNS} FROM vectors WHERE rowid >= ? AND rowid < ?", highest_possible
    db.execute(sql, (0, 0))  # raises if there is no such table
    with suppress(*_FAILURES):
        last = min(last, db.execute("SELECT coalesce(max(rowid), 0) FROM vectors").fetchone()[0])
    for first in range(0, last + 1, _ROWS_PER_SALVAGE):
        with suppress(*_FAILURES):
            yield from filter(_is_sound, db.execute(sql, (first, first + _ROWS_PER_SALVAGE)))


def _checksum(model: str, seq: int, recorded: int, start: int, data: bytes) -> bytes:
    return xxh3_64_digest(f"{model!r} {seq!r} {recorded!r} {start!r} ".encode() + data)


def _is_sound(row: Sequence[Any]) -> bool:
    model, seq, recorded, start, data, checksum = row
    return isinstance(data, bytes) and _checksum(model, seq, recorded, start, data) == checksum


def _means_damage(error: BaseException) -> bool:
    return not isinstance(error, OSError) and not getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE)


def _read_whole(file: Path) -> memoryview | None:
    """What follows the checksum of a saved index, or None if the two do not match."""
    content = memoryview(b"" if file.is_dir() else file.read_bytes())
    checksum, rest = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return rest if checksum == xxh3_64_digest(rest) else None

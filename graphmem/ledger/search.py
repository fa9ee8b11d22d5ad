"""A namespace's search cache: the full-text index and the vectors, in a SQLite file beside the log.

Like a graph, it catches up with the log before it answers, so it never holds up a write and may be deleted at any time.
Scripts that are written without spaces are indexed letter by letter, and searched by pairs of letters.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from graphmem.ledger.database import PATIENCE, schema_statements, use_wal
from graphmem.ledger.log import SPAN, Entry, Snapshot
from graphmem.ledger.transaction import Ledger
from graphmem.values import names
from graphmem.values.lexical import UNSPACED
from graphmem.values.records import REPLY

FOLDER = "search-cache"
Failure = sqlite3.DatabaseError

_VERSION = 1  # of the tables and of how text is split; another one is rebuilt
_FIRST_PERSON = re.compile(r"\b(?:i|me|my|we|our)\b", re.IGNORECASE)
_INDEXED = 200_000  # characters of one text


class Row(NamedTuple):
    seq: int
    observed: int
    recorded: int
    kind: str
    speaker: str | None
    thread: str | None
    asks: bool  # it ends in a question
    own: bool  # the speaker comes up in it
    prose: bool  # it is worth a vector, as a tool's input or output is not


def text_of(entry: Entry) -> str:
    body = entry.body
    if entry.op == "observation" or "input" not in body:
        return str(body.get("text", ""))
    return str(body["input"]) if body.get("tool") == REPLY else f"{body.get('tool', '')} {body['input']}"


def row_of(entry: Entry) -> Row:
    body = entry.body
    kind = body.get("kind") or ("reply" if body.get("tool") == REPLY else "action")
    speaker = body.get("speaker") or body.get("agent") or ("assistant" if entry.op == "action" else None)
    thread = f"run {body['run']}" if "run" in body else body.get("thread")
    prose = "run" not in body or kind == "reply" or (entry.op == "observation" and "speaker" in body)
    observed, asks = body["observed_at" if entry.op == "observation" else "at"], "?" in text_of(entry)[-3:]
    own = prose and _FIRST_PERSON.search(text_of(entry), 0, 2000) is not None
    return Row(entry.seq, observed, entry.recorded, kind, speaker, thread, asks, own, prose)


def _visible(snap: Snapshot, after: int = 0) -> Iterator[Entry]:
    hidden = set(snap.column("SELECT seq FROM hidden WHERE ns = ? AND seq > ?", snap.ns, after))
    entries = snap.entries(after=after, ops=("observation", "action"))
    return (entry for entry in entries if entry.seq not in hidden and text_of(entry).strip())


def _long_names(snap: Snapshot, after: int) -> Iterator[tuple[str, int]]:
    """The first word and the id of each subject that has several, so that "Alice" can find Alice Smith."""
    for (name,) in snap.db.execute(
        """SELECT DISTINCT json_extract(body, '$.subject') AS name FROM log WHERE position > ? AND position < ?
           AND op = 'add' AND name GLOB '[^{]*[ -]*'""",
        (snap.ns * SPAN + after, (snap.ns + 1) * SPAN),
    ):
        if isinstance(name, str) and (first := re.match(r"([^\W\d]{3,})[ -]", names.fold(name))):
            yield first[1], names.name_id(name)


def _spaced(text: str) -> str:
    return text if text.isascii() else UNSPACED.sub(r" \g<0> ", text)


def file_of(store: Path, ns: int) -> Path:
    return store / FOLDER / f"{ns}.sqlite"


def vector_files(file: Path, mark: str, model: str) -> list[tuple[Path, int]]:
    """The saved graphs of a model's vectors, each with the number of the last vector that it has, in order."""
    found = file.parent.glob(f"{file.name}-vectors-{mark}-{names.digest(model):x}-*.usearch")
    return sorted(((path, int(path.stem.rpartition("-")[2])) for path in found), key=lambda pair: pair[1])


class SearchCache:
    """With no file, it lives in memory. One thread uses it at a time."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        if file is not None:
            file.parent.mkdir(exist_ok=True)
        self._db = sqlite3.connect(file or ":memory:", timeout=PATIENCE, isolation_level=None, check_same_thread=False)
        try:
            if self._db.execute("PRAGMA user_version").fetchone()[0] != _VERSION:
                use_wal(self._db)
                with self.writing():
                    self._create()
            self._db.execute("PRAGMA synchronous=NORMAL")
        except Failure:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def copy(self) -> "SearchCache":
        other = SearchCache(None)
        self._db.backup(other._db)
        return other

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def catch_up(self, snap: Snapshot) -> str:
        """Call while `writing`, with a snapshot taken since. Gives a mark that changes with each rebuild."""
        epoch, seq, recorded, mark = self._db.execute("SELECT * FROM state").fetchone()
        if epoch != snap.head.epoch or seq > snap.head.seq or (seq and snap.entry(seq).recorded != recorded):
            self._forget(snap)
            seq, mark = 0, self._db.execute("SELECT hex(randomblob(8))").fetchone()[0]
        for entry in _visible(snap, seq):
            self._db.execute("INSERT INTO texts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row_of(entry))
            words = _spaced(text_of(entry)[:_INDEXED])
            self._db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (entry.seq, words))
        if seq < snap.head.seq:
            self._db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?)", _long_names(snap, seq))
            state = (snap.head.epoch, snap.head.seq, snap.entry(snap.head.seq).recorded, mark)
            self._db.execute("UPDATE state SET epoch = ?, seq = ?, recorded = ?, mark = ?", state)
        return str(mark)

    def rows(self, after: int) -> list[Row]:
        return list(map(Row._make, self._db.execute("SELECT * FROM texts WHERE seq > ? ORDER BY seq", (after,))))

    def matches(self, phrases: Iterable[str]) -> list[tuple[int, float]]:
        """The BM25 score of each text that has any of the phrases. Quoting keeps them from being operators."""
        query = " OR ".join('"' + _spaced(phrase).replace('"', '""').replace("\0", " ") + '"' for phrase in phrases)
        return self._db.execute("SELECT rowid, -bm25(words) FROM words(?)", (query,)).fetchall() if query else []

    def named(self, word: str) -> list[int]:
        """The subjects whose name starts with this word, unless there are too many to tell which is meant."""
        found = [id for (id,) in self._db.execute("SELECT entity FROM names WHERE word = ? LIMIT 4", (word,))]
        return found if len(found) < 4 else []

    def vectors(self, model: str, after: int) -> Iterator[tuple[int, int, bytes]]:
        """Each comes with a number that rises in the order of storing."""
        return self._db.execute("SELECT n, seq, vector FROM vectors WHERE n > ? AND +model = ?", (after, model))

    def keep_vectors(self, model: str, vectors: Iterable[tuple[int, bytes]]) -> None:
        """That of a text which has been erased meanwhile is dropped."""
        sql = "INSERT OR IGNORE INTO vectors SELECT NULL, seq, recorded, ?, ? FROM texts WHERE seq = ?"
        with self.writing():
            self._db.executemany(sql, ((model, vector, seq) for seq, vector in vectors))

    def keep_vector_file(self, mark: str, model: str, last: int, save: Callable[[Path], None]) -> None:
        """Under the write lock, so that no file is written after an erasure has cleared them."""
        if (file := self._file) is None:
            return
        partial = file.with_name(f"{file.name}-vectors.part")
        with self.writing(), suppress(OSError, RuntimeError):  # without the file, the next reader builds the graph
            if self._db.execute("SELECT 1 FROM state WHERE seq AND mark = ?", (mark,)).fetchone():
                save(partial)
                with partial.open("r+b") as written:
                    os.fsync(written.fileno())
                for earlier, _ in vector_files(file, mark, model):
                    earlier.unlink()
                partial.replace(file.with_name(f"{file.name}-vectors-{mark}-{names.digest(model):x}-{last}.usearch"))

    def _forget(self, snap: Snapshot) -> None:
        """Empty the index. The vectors of texts that can still be read are kept: they are slow to make."""
        if self._file is not None:
            delete(self._file.with_name(f"{self._file.name}-vectors"))
        visible = {(entry.seq, entry.recorded) for entry in _visible(snap)}
        gone = [row[:1] for row in self._db.execute("SELECT n, seq, recorded FROM vectors") if row[1:] not in visible]
        self._db.executemany("DELETE FROM vectors WHERE n = ?", gone)
        self._db.execute("INSERT INTO words (words) VALUES ('delete-all')")
        self._db.execute("DELETE FROM texts")
        self._db.execute("DELETE FROM names")
        self._db.execute("UPDATE state SET epoch = '', seq = 0")

    def _create(self) -> None:
        if self._db.execute("PRAGMA user_version").fetchone()[0] != _VERSION:  # another process may have been first
            for table in ("state", "texts", "words", "names", "vectors"):
                self._db.execute(f"DROP TABLE IF EXISTS {table}")
            for statement in schema_statements("search.sql"):
                self._db.execute(statement)
            self._db.execute(f"PRAGMA user_version={_VERSION}")


def purge(ledger: Ledger) -> list[str]:
    """After an erasure, leave nothing of the erased texts in the cache. Gives the files that would not go."""
    with ledger.read(follow=False) as snap:
        file = file_of(ledger.database.folder, snap.ns)
    if not file.exists():
        return []
    with suppress(Failure), closing(SearchCache(file)) as cache:
        with cache.writing(), ledger.read(follow=False) as snap:
            cache._forget(snap)
        cache._db.execute("VACUUM")
        if not cache._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            return delete(file.with_name(f"{file.name}-vectors"))
    return delete(file)


def delete(file: Path) -> list[str]:
    for part in file.parent.glob(f"{file.name}*"):
        with suppress(OSError):
            part.unlink()
    return [str(part) for part in file.parent.glob(f"{file.name}*")]

"""A namespace's full-text index. It is held in memory, out of the reach of a damaged file or a full disk.

Like a graph, it catches up with the log before it answers, so it never holds up a write.
Scripts that are written without spaces are indexed letter by letter, and searched by pairs of letters.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import orjson

from graphmem.ledger.database import schema_statements
from graphmem.ledger.log import SPAN, Entry, Snapshot
from graphmem.ledger.search_cache import SearchCache
from graphmem.ledger.transaction import Ledger
from graphmem.values import names
from graphmem.values.lexical import ENGLISH, UNSPACED, with_signs_spelled
from graphmem.values.passages import passages
from graphmem.values.steps import REPLY
from graphmem.values.times import OPEN

MAX_NAMESAKES = 3
CAN_SAVE = hasattr(sqlite3.Connection, "serialize")  # SQLite before 3.36 may lack it

_FIRST_PERSON = re.compile(r"\b(?:i|me|my|we|our)\b", re.IGNORECASE)
_ACCENTED = re.compile(r"[^\W\x00-\x7f]")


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
    odd: bool  # it may be in another language than English
    expires: int
    metadata: str  # as JSON, or empty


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
    return Row(
        entry.seq,
        observed,
        entry.recorded,
        kind,
        speaker,
        thread,
        asks,
        own,
        prose,
        prose and _is_odd(text_of(entry)[:400]),
        body.get("expires_at", OPEN),
        orjson.dumps(body["metadata"]).decode() if "metadata" in body else "",
    )


def _is_odd(text: str) -> bool:
    return _ACCENTED.search(text) is not None or len(ENGLISH.findall(text)) * 8 <= text.count(" ")


def _visible(snap: Snapshot, after: int = 0) -> Iterator[Entry]:
    hidden = set(snap.column("SELECT seq FROM hidden WHERE ns = ? AND seq > ?", snap.ns, after))
    entries = snap.entries(after=after, ops=("observation", "action"))
    return (entry for entry in entries if entry.seq not in hidden and text_of(entry).strip())


def _long_names(snap: Snapshot, after: int) -> Iterator[tuple[str, int]]:
    """The first word and the id of each subject that has several, so that "Alice" can find Alice Smith."""
    loose = snap.column(
        """SELECT DISTINCT json_extract(body, '$.subject') AS name FROM log WHERE position > ? AND position < ?
           AND op = 'add' AND name GLOB '[^{]*[ -]*'""",
        *(snap.ns * SPAN + after, (snap.ns + 1) * SPAN),
    )
    in_segments = {name for rows in snap.segments(after) for name in rows.fields["subject"] if type(name) is str}
    for name in [*loose, *in_segments]:
        if isinstance(name, str) and (first := re.match(r"([^\W\d]{3,})[ -]", names.fold(name))):
            yield first[1], names.name_id(name)


def _spaced(text: str) -> str:
    text = with_signs_spelled(text)
    return text if text.isascii() else UNSPACED.sub(r" \g<0> ", text)


class WordIndex:
    """One thread uses it at a time. If `add` is interrupted, start again with a new one."""

    def __init__(self, saved: bytes | memoryview | None = None) -> None:
        self._db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        if saved is None:
            for statement in schema_statements("search.sql"):
                self._db.execute(statement)
        else:
            with closing(sqlite3.connect(":memory:")) as source:  # a deserialized database cannot grow beyond 1 GB
                source.deserialize(saved)
                source.backup(self._db)

    def close(self) -> None:
        self._db.close()

    def copy(self) -> "WordIndex":
        other = WordIndex()
        self._db.backup(other._db)
        return other

    def to_bytes(self) -> bytes:
        return self._db.serialize()

    def add(self, snap: Snapshot, after: int) -> None:
        """Index the texts and names that follow an entry."""
        self._db.execute("BEGIN")
        (number,) = self._db.execute("SELECT coalesce(max(number) + 1, 0) FROM passages").fetchone()
        for entry in _visible(snap, after):
            self._db.execute(f"INSERT INTO texts VALUES (?{', ?' * (len(Row._fields) - 1)})", row_of(entry))
            for start, stop in passages(text := text_of(entry)):
                self._db.execute("INSERT INTO passages VALUES (?, ?, ?, ?)", (number, entry.seq, start, stop))
                self._db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (number, _spaced(text[start:stop])))
                number += 1
        self._db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?)", _long_names(snap, after))
        self._db.execute("COMMIT")

    def rows(self, after: int) -> list[Row]:
        return list(map(Row._make, self._db.execute("SELECT * FROM texts WHERE seq > ? ORDER BY seq", (after,))))

    def passages(self, first: int) -> list[tuple[int, int, int]]:
        """The entry, start and stop of each passage from this number on."""
        return self._db.execute("SELECT seq, start, stop FROM passages WHERE number >= ?", (first,)).fetchall()

    def matches(self, phrases: Iterable[str]) -> list[tuple[int, float]]:
        """The BM25 score of each passage that has any of the phrases. Quoting keeps them from being operators."""
        query = " OR ".join('"' + _spaced(phrase).replace('"', '""').replace("\0", " ") + '"' for phrase in phrases)
        return self._db.execute("SELECT rowid, -bm25(words) FROM words(?)", (query,)).fetchall() if query else []

    def named(self, word: str) -> list[int]:
        """The subjects whose name starts with this word, unless there are too many to tell which is meant."""
        found = self._db.execute(
            "SELECT entity FROM names WHERE word = ? LIMIT ?", (word, MAX_NAMESAKES + 1)
        ).fetchall()
        return [id for (id,) in found] if len(found) <= MAX_NAMESAKES else []


def purge(ledger: Ledger) -> list[str]:
    """After an erasure, leave nothing of the erased texts in the cache. Gives the files that would not go."""
    with ledger.read(follow=False) as snap:
        cache = SearchCache(ledger, snap.ns)
    return cache.purge(_never_rewritten)


def _never_rewritten(snap: Snapshot) -> set[tuple[int, int]]:
    """A text in which a secret was masked later is still visible, but its vector is that of the secret."""
    rewritten = {seq for erasure in snap.entries(ops=("erase",)) for seq in erasure.body["rewrote"]}
    return {(entry.seq, entry.recorded) for entry in _visible(snap) if entry.seq not in rewritten}

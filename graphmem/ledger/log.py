"""Log entries, their ids, and a consistent reading of one namespace."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache
from heapq import merge
from itertools import chain, starmap
from operator import attrgetter, itemgetter
from typing import Any, Generic, NamedTuple
from zlib import crc32

import orjson
from typing_extensions import TypeVar

from graphmem.ledger import segments
from graphmem.ledger.keys import Keys
from graphmem.ledger.segments import Segment
from graphmem.values import times
from graphmem.values.errors import NotFoundError, quoted
from graphmem.values.names import digest
from graphmem.values.records import Relation
from graphmem.values.times import UNKNOWN

SPAN = 2**40  # log positions per namespace
LATEST = times.OPEN - 1  # a recorded time after every commit
ALL_TIME = UNKNOWN, times.OPEN
MAX_CLOCK_STEP = times.DAY // 24  # where the last write lies further ahead than this, some clock was wrong
LOG = ("log", "segments")  # its tables
CLAIMS = ("add", "end")
TEXT_FIELDS = ("text", "input", "thought", "strategy", "task", "unsourced")  # what is forgotten or erased
CHECK = 16_777_213  # a prime, so that whole seconds and days spread over all six hex digits

BY_ID = itemgetter(1)  # the order in which rows that start (ns, id) touch the fewest pages

_ROWS = 50
_PLACE = itemgetter(0)  # of an entry or a segment
_OVERLAPPING = (
    f"""position > ?1 + max(?2 - {segments.SIZE}, 0) AND position <= ?1 + ?3 AND position + count > ?1 + ?2 + 1"""
)
_KEPT_SOURCES = 16
_LETTERS = {"add": "c", "end": "c", "observation": "o", "action": "a", "run": "t"}
_ID = re.compile(r"[coate](\d{1,12})-[0-9a-f]{6}")


B = TypeVar("B", default=Any)


class Entry(NamedTuple, Generic[B]):
    """One line of the log. `Entry[bodies.Claim]` says which kind it is."""

    seq: int
    recorded: int
    op: str
    body: B
    key: int | None = None
    ref: int | None = None

    @property
    def id(self) -> str:
        """Its place, and a check that keeps an id of another store or namespace from matching by chance."""
        return f"{_LETTERS.get(self.op, 'e')}{self.seq}-{abs(self.recorded) % CHECK:06x}"

    @property
    def public_id(self: "Entry") -> str:
        """Observations, runs and lessons go by the id that they were given."""
        return str(self.body.get("id") or self.id) if self.op in ("observation", "run", "lesson") else self.id


class Stored(NamedTuple):
    """An entry as it lies in a log."""

    seq: int
    recorded: int
    op: str
    body: bytes
    checksum: int
    key: int | None
    ref: int | None

    def checked(self) -> Entry | None:
        sound = self.checksum == checksum(self.seq, self.recorded, self.body)
        return Entry(*self[:3], orjson.loads(self.body), self.key, self.ref) if sound else None


def checksum(seq: int, recorded: int, body: bytes) -> int:
    return crc32(body, (seq + recorded) % 0xFFFFFFFB)


def row_of(segment: Segment, seq: int) -> Entry:
    return Entry(seq, segment.recorded, "add", segment.body(seq), segment.keys[seq - segment.first])


def recorded_sql(ns: str, seq: str) -> str:
    """SQL for when an entry was recorded."""
    position = f"{ns} * {SPAN} + {seq}"
    return f"""coalesce((SELECT recorded FROM log WHERE position = {position}),
        (SELECT recorded FROM segments WHERE position <= {position} ORDER BY position DESC LIMIT 1))"""


def seq_of(entry_id: str) -> int:
    return int(entry_id[1:-7])


def is_entry_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def or_latest(known: int | None) -> int:
    return LATEST if known is None else known


class Moment(NamedTuple):
    """A point on both time axes, or a window of valid time. None means all of valid time, or the latest commit."""

    valid: int | None = None  # in a window, what stands for now: its last instant, or the present if it has no end
    known: int | None = None
    window: tuple[int, int] | None = None  # since and until

    @property
    def period(self) -> tuple[int, int]:
        """The valid time that it covers, without the end."""
        return self.window or (ALL_TIME if self.valid is None else (self.valid, self.valid + 1))

    @property
    def earliest(self) -> int:
        """From when texts, steps and events count. A point has all that came before it."""
        return self.window[0] if self.window else UNKNOWN

    def knows(self, recorded: int) -> bool:
        return self.known is None or recorded <= self.known

    def sees(self, recorded: int, happened: int) -> bool:
        """Whether something had happened by its end."""
        return self.knows(recorded) and happened < self.period[1]


@dataclass(slots=True)
class Head:
    """A row of `namespaces`."""

    ns: int = 0
    seq: int = 0
    recorded: int = UNKNOWN
    floor: int = UNKNOWN
    defined: int = 0
    salt: str = ""
    epoch: str = ""
    life: int = 0
    has_merges: bool = False
    has_namesakes: bool = False
    has_hidden: bool = False
    has_literals: bool = False
    present: int = UNKNOWN
    has_segments: bool = False

    @property
    def graph_epoch(self) -> str:
        """The part of the epoch that `forget` and `restore` leave as it is."""
        return self.epoch.partition(".")[0]

    def copy(self) -> "Head":
        return Head(self.ns, *head_values(self))


HEAD_COLUMNS = ", ".join(field.name for field in fields(Head)[1:])
head_values = attrgetter(*HEAD_COLUMNS.split(", "))


def read_head(db: sqlite3.Connection, namespace: str) -> Head:
    sql = f"SELECT ns, {HEAD_COLUMNS} FROM namespaces WHERE name = ?"
    row = db.execute(sql, (namespace,)).fetchone() or db.execute(sql, (cleared_name(namespace),)).fetchone()
    return Head(*row) if row else Head()


def cleared_name(namespace: str) -> str:
    """A namespace is often named after a person, so the row of one that has been cleared keeps only a hash."""
    return f"\0cleared {digest(namespace):x}"


def read_definitions(db: sqlite3.Connection, ns: int, known: int | None = None) -> dict[str, Relation]:
    rows = db.execute(
        "SELECT relation, kind, depends_on FROM definitions WHERE ns = ? AND recorded <= ? ORDER BY seq",
        (ns, times.OPEN if known is None else known),
    )
    latest = {name: (kind, tuple(orjson.loads(on))) for name, kind, on in rows}
    return {
        name: Relation(name, "one" if kind == "one" else "many", parents, kind == "events")
        for name, (kind, parents) in latest.items()
        if kind is not None
    }


class Snapshot:
    """One namespace as one SQLite transaction sees it."""

    uncommitted = False

    def __init__(self, db: sqlite3.Connection, head: Head, definitions: dict[str, Relation], skew: int = 0) -> None:
        self.db, self.head, self.ns = db, head, head.ns
        self.skew = skew  # how far the clock of the log's server is ahead of ours
        self.definitions = definitions  # replaced, never changed in place: readers share it
        self._sources: dict[int, Entry] = {}
        self.segment_keys: dict[int, Any] = {}  # what `loads` has read, by the last segment
        self.outlines: dict[int, Any] = {}  # what `outlines` has read, by each segment's first place

    def now(self) -> int:
        """The clock's time. After a small step back it waits at the last write, so that none is hidden."""
        clock = times.now() + self.skew
        return max(time for time in (clock, self.head.recorded, self.head.present) if time - clock <= MAX_CLOCK_STEP)

    def is_one(self, relation: str) -> bool:
        definition = self.definitions.get(relation)
        return definition is not None and definition.cardinality == "one"

    def is_events(self, relation: str) -> bool:
        definition = self.definitions.get(relation)
        return definition is not None and definition.events

    def lane(self, relation: str, object: int, seq: int, also: int) -> int:
        """The part of its slot in which a claim is resolved."""
        definition = self.definitions.get(relation)
        if definition is None:
            return object
        if definition.events:
            return -seq
        return 0 if definition.cardinality == "one" and not also else object

    @property
    def keys(self) -> Keys:
        return Keys(self.head.salt)

    def entry(self, seq: int) -> Entry:
        return next(self.select("position = ?", self.ns * SPAN + seq), None) or next(self._in_segments([seq]))

    def source(self, seq: int) -> Entry:
        """An observation, which may be long and state many claims. The last few are kept, where none can change."""
        if self.uncommitted:
            return self.entry(seq)
        self._sources[seq] = entry = self._sources.pop(seq, None) or self.entry(seq)
        if len(self._sources) > _KEPT_SOURCES:
            del self._sources[next(iter(self._sources))]
        return entry

    def several(self, seqs: Sequence[int]) -> Iterator[Entry]:
        """In the order of the log."""
        rows = self.select("position IN (SELECT ? + value FROM json_each(?))", self.ns * SPAN, as_json(seqs))
        return merge(rows, self._in_segments(sorted(set(seqs))), key=_PLACE) if self.head.has_segments else rows

    def entries(self, after: int = 0, until: int = SPAN - 1, ops: Sequence[str] = ()) -> Iterator[Entry]:
        rows = self.loose_entries(after, until, ops)
        if not self.head.has_segments or (ops and "add" not in ops):
            return rows
        places = (
            (each, seq)
            for each in self.segments(after, until)
            for seq in range(max(each.first, after + 1), min(each.last, until) + 1)
        )
        return merge(rows, starmap(row_of, places), key=_PLACE)

    def loose_entries(self, after: int = 0, until: int = SPAN - 1, ops: Sequence[str] = ()) -> Iterator[Entry]:
        """Those that lie in no segment."""
        base, where = self.ns * SPAN, f" AND op IN ({', '.join('?' * len(ops))})" if ops else ""
        return self.select(f"position > ? AND position <= ?{where}", base + after, base + until, *ops)

    def segments(self, after: int = 0, until: int = SPAN - 1) -> Iterator[Segment]:
        """Those that have any row in this part of the log."""
        sql = f"SELECT position - ?1, recorded, body, keys FROM segments WHERE {_OVERLAPPING} ORDER BY position"
        return starmap(segments.unpacked, self.db.execute(sql, (self.ns * SPAN, after, until)))

    def segment(self, seq: int) -> Segment:
        """The one that has this row."""
        return next(self.segments(seq - 1, seq))

    def segment_starts(self) -> list[int]:
        sql = f"SELECT position - ?1 FROM segments WHERE position BETWEEN ?1 AND ?1 + {SPAN - 1}"
        return self.column(sql, self.ns * SPAN)

    def parts(self) -> Iterator[Entry | Segment]:
        """The whole log, as it lies."""
        return merge(self.loose_entries(), self.segments(), key=_PLACE)

    def _in_segments(self, rising: Sequence[int]) -> Iterator[Entry]:
        segment = None
        for seq in rising:
            if segment is None or segment.last < seq:
                segment = next(self.segments(seq - 1, seq), None)
            if segment is not None:
                yield row_of(segment, seq)

    def stored(self, after: int, until: int = SPAN - 1) -> Iterator[Stored]:
        """Each as a log with no segments would hold it."""
        for seq, recorded, op, body, key, ref in self.entries(after, until):
            yield Stored(seq, recorded, op, text := orjson.dumps(body), checksum(seq, recorded, text), key, ref)

    def by_key(self, key: int, column: str = "key") -> list[Entry]:
        """The entries with this source key, or with this `ref`, oldest first. For a table's rows, see `loads.seen`."""
        base = self.ns * SPAN
        return list(self.select(f"{column} = ? AND +position BETWEEN ? AND ?", key, base, base + SPAN - 1))

    def next_by_ref(self, ref: int, after: int) -> Entry | None:
        base = self.ns * SPAN
        return next(self.select("ref = ? AND position > ? AND +position < ?", ref, base + after, base + SPAN), None)

    def claim_keys(self, after: int, until: int) -> list[int]:
        sql = f"SELECT key FROM log WHERE position > ? AND position <= ? AND op IN {CLAIMS} AND key IS NOT NULL"
        found = self.column(sql, self.ns * SPAN + after, self.ns * SPAN + until)
        sql = f"SELECT position - ?1, keys FROM segments WHERE {_OVERLAPPING}"
        for first, keys in self.db.execute(sql, (self.ns * SPAN, after, until)):
            found += segments.keys_in(keys)[max(after + 1 - first, 0) : until + 1 - first]
        return found

    def select(self, where: str, *parameters: object) -> Iterator[Entry]:
        sql = f"SELECT position % {SPAN}, recorded, op, body, key, ref FROM log WHERE {where} ORDER BY position"
        for seq, recorded, op, body, key, ref in self.db.execute(sql, parameters):
            yield Entry(seq, recorded, op, orjson.loads(body), key, ref)

    def find(self, id: str, op: str | None = None) -> Entry:
        """The entry that an id names: one that graphmem gave out, or the latest that a source gave."""
        if is_entry_id(id):
            for entry in self.entries(after=seq_of(id) - 1, until=seq_of(id)):
                if entry.id == id:
                    return entry
        if named := [e for e in self.by_key(self.keys.given_id(id), "ref") if op in (None, e.op)]:
            return named[-1]
        if row := self.one("SELECT seq FROM trajectories WHERE ns = ? AND id = ?", self.ns, id):
            return self.entry(row[0])
        hint = "; that is a fact's id, so pass one of its claims" if re.fullmatch(r"f[0-9a-f]{16}", id) else ""
        raise NotFoundError(f"no claim or observation has the id {quoted(id)}{hint}")

    def insert(self, table: str, marks: str, rows: Sequence[tuple[Any, ...]], conflict: str = "FAIL") -> None:
        """Many rows to a statement. Under ABORT, the default, SQLite would copy each page that a statement changes."""
        into = f"OR {conflict} INTO {table}"
        whole = len(rows) - len(rows) % _ROWS
        for start in range(0, whole, _ROWS):
            self.db.execute(_statement(into, marks, _ROWS), list(chain.from_iterable(rows[start : start + _ROWS])))
        if whole < len(rows):
            self.db.executemany(_statement(into, marks, 1), rows[whole:])

    def one(self, sql: str, *parameters: object) -> Any:
        return self.db.execute(sql, parameters).fetchone()

    def all(self, sql: str, *parameters: object) -> list[Any]:
        return self.db.execute(sql, parameters).fetchall()

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.db.execute(sql, parameters)]


@cache
def _statement(into: str, marks: str, rows: int) -> str:
    return f"INSERT {into} VALUES {', '.join([f'({marks})'] * rows)}"


def as_json(values: object) -> str:
    """For `json_each`, which passes a list of any length as one parameter."""
    return orjson.dumps(values).decode()

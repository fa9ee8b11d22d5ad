"""Loads, which are the calls of `ingest`, and which of their entries still count as seen."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product

import orjson

from graphmem.ledger import bodies
from graphmem.ledger.log import SPAN, Entry, Snapshot, as_json
from graphmem.values.times import OPEN

# Whether the entry at `position`, in the namespace ?1, went with a load that was undone, or gave way to a later load.
# It may then be loaded afresh, unlike one that the caller retracted, forgot or erased.
IS_VOID = f"""(
    EXISTS (
        SELECT 1 FROM retractions r CROSS JOIN log cause ON cause.position = r.ns * {SPAN} + r.retraction
        WHERE r.ns = ?1 AND r.seq = log.position % {SPAN} AND r.recorded_to = {OPEN} AND (
            json_extract(cause.body, '$.by') = 'load'
            OR (SELECT is_undone AND after < r.seq FROM loads WHERE ns = ?1 AND seq > r.seq ORDER BY seq LIMIT 1)))
    AND NOT EXISTS (SELECT 1 FROM hidden WHERE ns = ?1 AND seq = log.position % {SPAN} AND whole))"""
_MAX_COMPARED = 20  # new events that are compared with each old one of their kind
_UP_TO = f"position BETWEEN ?1 * {SPAN} AND ?1 * {SPAN} + ?2"


def seen(snap: Snapshot, key: int, until: int = SPAN - 1, column: str = "key", most: int = -1) -> list[Entry]:
    """The entries that have this source key, or this `ref`, and are not void. With `most`, only the latest so many."""
    sql = f"""SELECT position % {SPAN} FROM log INDEXED BY log_{column}
              WHERE {column} = ?3 AND {_UP_TO} AND NOT {IS_VOID} ORDER BY position DESC LIMIT ?4"""
    seqs = snap.column(sql, snap.ns, until, key, most) if until > 1 else []
    return list(snap.several(seqs)) if seqs else []


def count_seen(snap: Snapshot, keys: Iterable[int], until: int, column: str = "key") -> Counter[int]:
    """How many entries `seen` would give for each key."""
    sql = f"""SELECT {column} FROM log INDEXED BY log_{column}
              WHERE {column} IN (SELECT value FROM json_each(?3)) AND {_UP_TO} AND NOT {IS_VOID}"""
    return Counter(snap.column(sql, snap.ns, until, as_json(list(keys))) if until > 1 else ())


def was_stored(snap: Snapshot, key: int) -> bool:
    """Whether any entry has had this key, void or not."""
    sql = f"SELECT 1 FROM log INDEXED BY log_key WHERE key = ?3 AND {_UP_TO}"
    return snap.one(sql, snap.ns, SPAN - 1, key) is not None


def like_events(snap: Snapshot, after: int) -> Iterator[tuple[Entry[bodies.Claim], Entry[bodies.Claim]]]:
    """Pairs of a standing event up to a place in the log, and a later one with the same ends, relation and interval."""
    events = "claims WHERE ns = ?1 AND lane < 0 AND live"
    sql = f"""
        WITH new AS (SELECT min(start) AS first, max(start) AS last FROM {events} AND seq > ?2)
        SELECT json_group_array(seq) FROM new, {events} AND start BETWEEN first AND last
        GROUP BY subject, relation, object, start, valid_to HAVING min(seq) <= ?2 AND max(seq) > ?2"""
    for group in snap.column(sql, snap.ns, after) if after > 1 else ():
        alike = list(snap.several(orjson.loads(group)))
        later = [entry for entry in alike if entry.seq > after]
        yield from product(alike[: -len(later)], later[:_MAX_COMPARED])


def containing(snap: Snapshot, seq: int) -> Entry[bodies.Load] | None:
    row = _covering(snap, seq)
    return snap.entry(row[0]) if row else None


def is_undone(snap: Snapshot, seq: int) -> bool:
    """Whether this entry is a load that was undone, or a part of one."""
    row = _covering(snap, seq)
    return bool(row and row[1])


def _covering(snap: Snapshot, seq: int) -> tuple[int, int] | None:
    sql = "SELECT seq, is_undone, after FROM loads WHERE ns = ? AND seq >= ? ORDER BY seq LIMIT 1"
    row = snap.one(sql, snap.ns, seq)
    return (row[0], row[1]) if row and row[2] < seq else None

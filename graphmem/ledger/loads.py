"""Loads, which are the calls of `ingest`, and which of their entries still count as seen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

import orjson

from graphmem.ledger import bodies
from graphmem.ledger.log import SPAN, Entry, Snapshot, as_json
from graphmem.values.times import OPEN

_MAX_COMPARED = 20  # new events that are compared with each old one of their kind
_UP_TO = f"position BETWEEN ?1 * {SPAN} AND ?1 * {SPAN} + ?2"


def is_void(seq: str) -> str:
    """SQL for whether an entry of the namespace ?1 went with a load that was undone, or gave way to a later load.

    It may then be loaded afresh, unlike one that the caller retracted, forgot or erased.
    """
    return f"""(
        EXISTS (
            SELECT 1 FROM retractions r CROSS JOIN log cause ON cause.position = r.ns * {SPAN} + r.retraction
            WHERE r.ns = ?1 AND r.seq = {seq} AND r.recorded_to = {OPEN} AND (
                json_extract(cause.body, '$.by') = 'load'
                OR (SELECT is_undone AND after < r.seq FROM loads WHERE ns = ?1 AND seq > r.seq ORDER BY seq LIMIT 1)))
        AND NOT EXISTS (SELECT 1 FROM hidden WHERE ns = ?1 AND hidden.seq = {seq} AND whole))"""


IS_VOID = is_void(f"log.position % {SPAN}")


def seen(snap: Snapshot, key: int, until: int = SPAN - 1, column: str = "key", most: int = -1) -> list[Entry]:
    """The entries that have this source key, or this `ref`, and are not void. With `most`, only the latest so many."""
    sql = f"""SELECT position % {SPAN} FROM log INDEXED BY log_{column}
              WHERE {column} = ?3 AND {_UP_TO} AND NOT {IS_VOID} ORDER BY position DESC LIMIT ?4"""
    seqs = snap.column(sql, snap.ns, until, key, most) if until > 1 else []
    if column == "key":
        seqs += [seq for seq, _ in _not_void(snap, _in_segments(snap, [key], until))]
    return list(snap.several(sorted(seqs)[-most:] if most > 0 else seqs)) if seqs else []


def count_seen(snap: Snapshot, keys: Iterable[int], until: int) -> Counter[int]:
    """How many entries `seen` would give for each key."""
    keys = list(keys)
    sql = f"""SELECT key FROM log INDEXED BY log_key
              WHERE key IN (SELECT value FROM json_each(?3)) AND {_UP_TO} AND NOT {IS_VOID}"""
    found = Counter(snap.column(sql, snap.ns, until, as_json(keys)) if until > 1 else ())
    found.update(key for _, key in _not_void(snap, _in_segments(snap, keys, until)))
    return found


def was_stored(snap: Snapshot, key: int) -> bool:
    """Whether any entry has had this key, void or not."""
    sql = f"SELECT 1 FROM log INDEXED BY log_key WHERE key = ?3 AND {_UP_TO}"
    return snap.one(sql, snap.ns, SPAN - 1, key) is not None or bool(_in_segments(snap, [key], SPAN - 1))


def _in_segments(snap: Snapshot, keys: list[int], until: int) -> list[tuple[int, int]]:
    """The place and the key of each row that has one of these."""
    if not snap.head.has_segments:
        return []
    from graphmem.ledger.segment_keys import SegmentKeys

    sql = f"SELECT max(position) % {SPAN} FROM segments WHERE {_UP_TO}"
    if (last := snap.one(sql, snap.ns, until)[0]) is None:
        return []
    if last not in snap.segment_keys:
        for stale in sorted(snap.segment_keys)[1:]:  # a load asks of what came before it, and seldom of all
            del snap.segment_keys[stale]
        snap.segment_keys[last] = SegmentKeys(snap, last)
    return [row for row in snap.segment_keys[last].find(keys) if row[0] <= until]


def _not_void(snap: Snapshot, rows: list[tuple[int, int]]) -> list[tuple[int, int]]:
    sql = f"SELECT value FROM json_each(?2) asked WHERE {is_void('asked.value')}"
    void = set(snap.column(sql, snap.ns, as_json([seq for seq, _ in rows])) if rows else ())
    return [row for row in rows if row[0] not in void]


def like_events(snap: Snapshot, after: int) -> Iterator[tuple[Entry[bodies.Claim], Entry[bodies.Claim]]]:
    """Pairs of a standing event up to a place in the log, and a later one with the same ends, relation and interval."""
    events = "claims WHERE ns = ?1 AND lane < 0 AND live"
    sql = f"""
        WITH new AS (SELECT min(start) AS first, max(start) AS last FROM {events} AND seq > ?2)
        SELECT json_group_array(seq) FROM new, {events} AND start BETWEEN first AND last
        GROUP BY subject, relation, object, start, valid_to HAVING min(seq) <= ?2 AND max(seq) > ?2"""
    has_earlier = after > 1 and snap.one(f"SELECT 1 FROM {events} AND seq <= ?2", snap.ns, after)
    for group in snap.column(sql, snap.ns, after) if has_earlier else ():
        alike = list(snap.several(orjson.loads(group)))
        later = [entry for entry in alike if entry.seq > after]
        yield from product(alike[: -len(later)], later[:_MAX_COMPARED])


class SnapshotRun(NamedTuple):
    """The claim that stands for a row in successive snapshots."""

    seq: int
    start: int
    stop: int
    is_withheld: bool  # the caller retracted, forgot or erased it, so it is never copied or made longer


def snapshot_runs(snap: Snapshot, ref: int, first: int, last: int) -> defaultdict[int, list[SnapshotRun]]:
    """Those that overlap or touch a period, by the key of their row. `ref` is that of a source's rows."""
    seq = f"position % {SPAN}"
    sql = f"""
        SELECT * FROM (
            SELECT key, {seq}, json_extract(body, '$.valid_from') AS start,
                coalesce((SELECT lacking_from FROM lacks WHERE ns = ?1 AND claim = {seq} ORDER BY seq DESC LIMIT 1),
                    {OPEN}) AS stop,
                EXISTS (SELECT 1 FROM hidden WHERE ns = ?1 AND seq = {seq} AND whole)
                    OR EXISTS (SELECT 1 FROM retractions WHERE ns = ?1 AND seq = {seq} AND recorded_to = {OPEN})
            FROM log WHERE ref = ?2 AND op = 'add' AND position / {SPAN} = ?1 AND NOT {IS_VOID})
        WHERE start <= ?4 AND stop >= ?3 AND start < stop"""
    found = defaultdict[int, list[SnapshotRun]](list)
    for key, *run in snap.all(sql, snap.ns, ref, first, last):
        found[key].append(SnapshotRun(*run))
    return found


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

"""Reads about lessons: which of them stand, and which fall with an entry that is taken back."""

from collections.abc import Iterable, Iterator
from typing import Any

from graphmem.ledger.log import SPAN, Entry, Moment, Snapshot, seq_of
from graphmem.values.times import OPEN

GROUNDS = ("steps", "runs", "members")  # the lists of a lesson that hold the places of earlier entries
STATE, LIFECYCLE = "skill_state", "memory_state"  # the relations


def standing(
    snap: Snapshot,
    moment: Moment,
    kind: str | None = None,
    *,
    id: str | None = None,
    about: str | None = None,
    derived: bool = True,
    even_hidden: bool = False,
) -> list[Entry]:
    """What had been learned by the earlier of the two times, and had not fallen."""
    point = min(OPEN - 1, *(OPEN if time is None else time for time in (moment.valid, moment.known)))
    given = {column: value for column, value in {"kind": kind, "id": id, "about": about}.items() if value is not None}
    conditions = ["ns = ?2 AND recorded_from <= ?3 AND ?3 < recorded_to", *(f"{column} = ?" for column in given)]
    if not even_hidden:
        conditions.append("NOT EXISTS (SELECT 1 FROM hidden WHERE ns = t.ns AND seq = t.seq)")
    where = f"position IN (SELECT ?1 + seq FROM lessons t WHERE {' AND '.join(conditions)})"
    where += "" if derived else " AND ref IS NULL"
    return list(snap.select(where, snap.ns * SPAN, snap.ns, point, *given.values()))


def ids(snap: Snapshot, kind: str) -> list[str]:
    """Of all that there have ever been."""
    return snap.column("SELECT DISTINCT id FROM lessons WHERE ns = ? AND kind = ? ORDER BY id", snap.ns, kind)


def refused(snap: Snapshot) -> set[str]:
    """The ids of the lessons that were themselves retracted or forgotten."""
    sql = f"""SELECT id FROM lessons t WHERE ns = ? AND (
        EXISTS (SELECT 1 FROM retractions WHERE ns = t.ns AND seq = t.seq AND recorded_to = {OPEN})
        OR EXISTS (SELECT 1 FROM hidden WHERE ns = t.ns AND seq = t.seq AND cause = seq)
           AND recorded_to > recorded_from)"""
    return set(snap.column(sql, snap.ns))


def falling(snap: Snapshot, taken: Iterable[Entry], even_closed: bool) -> Iterator[Entry]:
    """The lessons that rest on any of these entries, at any remove."""
    fallen = Fallen(taken)
    where = "position IN (SELECT ?1 + seq FROM lessons WHERE ns = ?2 AND (?3 OR recorded_to = ?4))"
    for lesson in list(snap.select(where, snap.ns * SPAN, snap.ns, even_closed, OPEN)) if fallen else ():
        if fallen.bears(lesson):
            fallen.add(lesson)
            yield lesson


def regrounded(snap: Snapshot) -> Iterator[Entry]:
    """The lessons that fell, and have not been learned anew, but no longer rest on anything that is retracted."""
    sql = """SELECT seq, seq < (SELECT max(seq) FROM lessons WHERE ns = t.ns AND id = t.id)
             FROM lessons t WHERE ns = ? AND has_fallen"""
    if is_replaced := dict(snap.all(sql, snap.ns)):
        retracted = snap.column("SELECT seq FROM retractions WHERE ns = ? AND recorded_to = ?", snap.ns, OPEN)
        fallen = Fallen(snap.several(retracted))
        for lesson in list(snap.several(list(is_replaced))):
            if is_replaced[lesson.seq] or fallen.bears(lesson):
                fallen.add(lesson)
            else:
                yield lesson


class Fallen:
    """A lesson falls with one of its steps or members, with its own run, or with any part of a run that it sums up."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries, self._runs = set[int](), set[int]()
        for entry in entries:
            self.add(entry)

    def __bool__(self) -> bool:
        return bool(self._entries)

    def add(self, entry: Entry) -> None:
        body: dict[str, Any] = entry.body
        if entry.op in ("run", "lesson") or "run" in body:
            self._entries.add(seq_of(body["action"]) if "action" in body else entry.seq)
            self._runs.add(seq_of(body["run"]) if "run" in body else entry.seq)

    def bears(self, lesson: Entry) -> bool:
        body = lesson.body
        own = [lesson.seq, body.get("trajectory"), *body.get("steps", ()), *body.get("members", ())]
        return not (self._entries.isdisjoint(own) and self._runs.isdisjoint(body.get("runs", ())))

"""Keeps forgotten and erased rows out, though a table is read under other options and so gives other row keys.

A hidden row is known by its subject, relation and object, with its day or its id. In the very file that it came from,
it is known more loosely: columns may have been swapped, the relation renamed, or day and month read the other way.
"""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from graphmem.ledger import bodies, claims, loads
from graphmem.ledger.log import CLAIMS, Entry, Snapshot
from graphmem.values import names, times
from graphmem.values.statement import Statement
from graphmem.values.times import UNKNOWN

_EVER = "ever"  # stands for any day


class _Row(NamedTuple):
    subject: str
    relation: str
    object: str
    time: int | None
    ref: int | None
    file: int | None

    def keys(self, snap: Snapshot, undated: str | None, dated: str | None) -> Iterator[int]:
        """`undated` stands for the day of a row that has none, and `dated` beside the day of one that has."""
        day = None if self.time is None else times.to_datetime(self.time)
        spellings: list[tuple[tuple[object, ...], object]] = [
            ((self.subject, self.relation, self.object), day and day.toordinal())
        ]
        if self.file is not None:
            spellings += [
                ((self.file, *sorted((self.subject, self.object))), day and (day.year, *sorted((day.month, day.day))))
            ]
        for identity, when in spellings:
            yield from (snap.keys.barred(identity, each) for each in {when or undated, dated})
        if self.ref is not None:
            yield snap.keys.barred(spellings[0][0], ("id", self.ref))

    def naming(self, snap: Snapshot, name: str) -> int:
        """Bars whatever else its file could be made to say of an entity."""
        return snap.keys.barred((self.file, name), None)


def keys_of(snap: Snapshot, claim: Entry[bodies.Claim], gone: Collection[int] = ()) -> list[int]:
    """What bars a claim, if it is a table's row. Its tombstone keeps them. `gone` are entities that are erased."""
    body = claim.body
    if body.get("erased") or claim.key is None or "observation" in body:
        return body.get("barred", [])
    load = loads.containing(snap, claim.seq)
    if load is None and "source" not in body and "snapshot" not in body:  # format 1 logged no loads
        return []
    time = claims.start_of(claim) if claims.start_of(claim) != UNKNOWN else body["valid_to"]
    is_stamped = snap.is_events(body["relation"]) and time != claim.recorded  # else its next export has another stamp
    is_undated = "snapshot" in body or (time == body["observed_at"] and not is_stamped)
    files = (file for last, file in (load.body.get("tables", []) if load else []) if last >= claim.seq)
    ends = body["subject"], body.get("object", "")
    subject, object = spelled = [names.loosely(names.spelling(end)) for end in ends]
    row = _Row(subject, body["relation"], object, None if is_undated else time, claim.ref, next(files, None))
    erased = (name for name, end in zip(spelled, ends, strict=True) if row.file and names.entity_id(end) in gone)
    return sorted([*row.keys(snap, None, _EVER), *(row.naming(snap, name) for name in erased)])


class Bar:
    def __init__(self, snap: Snapshot) -> None:
        self._snap = snap
        sql = "SELECT DISTINCT seq FROM hidden WHERE ns = ? AND whole"
        hidden = [e for e in snap.several(snap.column(sql, snap.ns) if snap.head.has_hidden else []) if e.op in CLAIMS]
        self._exact = {claim.key for claim in hidden}
        self._loose = {key for claim in hidden for key in keys_of(snap, claim)}

    def __bool__(self) -> bool:
        """Whether any row is barred."""
        return bool(self._loose or self._exact - {None})

    def is_hidden(self, key: int) -> bool:
        return key in self._exact

    def resembles(self, said: Statement, key: int, ref: int | None, file: Callable[[], int]) -> bool:
        """For a row that is not hidden in just this form. If it was once stored in this form, it is another row."""
        if not self._loose:
            return False
        period = said.at or said.start or said.end
        time = None if said.is_snapshot_row else period.start if period else said.observed
        row = _Row(names.loosely(said.subject), said.relation, names.loosely(said.object), time, ref, file())
        keys = *row.keys(self._snap, _EVER, None), *(row.naming(self._snap, end) for end in (row.subject, row.object))
        return not self._loose.isdisjoint(keys) and not loads.was_stored(self._snap, key)

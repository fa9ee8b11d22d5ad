"""The recorded-time axis: opening and closing versions of facts and of their evidence."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from graphmem.ledger.log import BY_ID, Snapshot, as_json
from graphmem.values.names import digest, digests
from graphmem.values.timeline import Stretch
from graphmem.values.times import OPEN

_MOST_CHANGES = 20_000  # beyond this many edges in one transaction, a graph does better to rebuild

Lane = tuple[int, str, int]  # subject, relation, lane


class Version(NamedTuple):
    id: int
    subject: int
    relation: str
    object: int
    valid_from: int
    valid_to: int
    recorded_from: int
    recorded_to: int = OPEN
    properties: str = ""  # see values/properties.py
    is_event: int = 0

    @property
    def slot(self) -> tuple[int, str]:
        return self.subject, self.relation


def fact_id(subject: int, relation: str, object: int, start: int, lane: int = 0) -> int:
    """An event's includes its claim's place, which its lane gives."""
    return digest(_fact_text(subject, relation, object, start, lane))


def fact_ids(*columns: Sequence[Any]) -> list[int]:
    """`fact_id` for each row."""
    return digests(map(_fact_text, *columns))


def _fact_text(subject: int, relation: str, object: int, start: int, lane: int) -> str:
    return f"{subject} {object} {start} {relation}" if lane >= 0 else f"{lane}:{subject} {object} {start} {relation}"


class Versions:
    """Writes `facts`, `former_facts` and `support_rows`.

    All that happens at one recorded time is one change of belief. A version opened and closed within it
    leaves no trace, and one closed and opened again carries on, so the tables do not depend on how
    often the fold stops to resolve.
    """

    def __init__(self, snap: Snapshot) -> None:
        self._snap = snap
        self.recorded = OPEN  # until `begin`
        self.changes: list[tuple[int, str, tuple[Any, ...]]] | None = []  # (+1, -1 or 0 for hiding, kind, row)
        self._closed: dict[tuple[int, int, str], int] = {}
        self._dropped: dict[tuple[int, int], int] = {}
        self._facts: list[tuple[Any, ...]] = []
        self._supports: list[tuple[Any, ...]] = []

    @property
    def has_closed_any(self) -> bool:
        """At this recorded time, so that a new version may have to carry on an old one."""
        return bool(self._closed or self._dropped)

    def unpack(self, subject: int, relation: str, lane: int | None = None, *ends: int) -> None:
        """Give the packed facts of a slot or a lane rows for their claims and supports, as any change to them needs.

        `ends` narrows that to the facts whose `valid_to` lies between two times.
        """
        snap, key = self._snap, "ns = ?1 AND subject = ?2 AND relation = ?3"
        given = (snap.ns, subject, relation) if lane is None else (snap.ns, subject, relation, lane, *ends)
        key += " AND lane = ?4" * (lane is not None) + " AND valid_to BETWEEN ?5 AND ?6" * bool(ends)
        packed = f"{key} AND claim IS NOT NULL"
        sql = f"""INSERT INTO claim_rows SELECT ns, subject, relation, lane, valid_from,
                  coalesce(observed, recorded_from), claim, object, iif(is_bounded, valid_to, {OPEN}), 0, {OPEN},
                  properties, 0, 1, subject, object, NULL FROM facts WHERE {packed}"""
        if snap.db.execute(sql, given).rowcount:
            sql = f"INSERT INTO support_rows SELECT ns, subject, id, {OPEN}, claim, recorded_from, 0 FROM facts WHERE"
            snap.db.execute(f"{sql} {packed}", given)
            snap.db.execute(f"UPDATE facts SET claim = NULL, is_bounded = NULL, observed = NULL WHERE {packed}", given)

    def begin(self, recorded: int) -> None:
        snap = self._snap
        self.recorded, self._closed, self._dropped = recorded, {}, {}
        if recorded == snap.head.floor:  # carrying on from an earlier transaction at the same time
            self.changes = None
            where = "WHERE ns = ? AND recorded_to = ?"
            for id, to, properties, since in snap.all(
                f"SELECT id, valid_to, properties, recorded_from FROM former_facts {where}", snap.ns, recorded
            ):
                self._closed[id, to, properties] = since
            for id, claim, since in snap.all(
                f"SELECT fact, claim, recorded_from FROM support_rows {where}", snap.ns, recorded
            ):
                self._dropped[id, claim] = since

    def open(self, lane: Lane, id: int, fact: Stretch) -> Version:
        (subject, relation, number), object, start, stop = lane, fact.object, fact.start, fact.stop
        since = self._closed.pop((id, stop, fact.properties), self.recorded)
        version = Version(id, subject, relation, object, start, stop, since, OPEN, fact.properties, int(number < 0))
        if since != self.recorded:
            self._snap.db.execute(
                """DELETE FROM former_facts
                   WHERE ns = ? AND subject = ? AND relation = ? AND recorded_to = ? AND id = ?""",
                (self._snap.ns, subject, relation, self.recorded, id),
            )
            self.note(-1, "fact", version._replace(recorded_to=self.recorded))
        self._facts.append((self._snap.ns, *lane, stop, id, object, start, since, int(fact.fresh), fact.properties))
        self.note(1, "fact", version)
        return version

    def open_all(self, lane: Lane, facts: list[Stretch]) -> None:
        """Open facts with their evidence, for a subject that had no claims."""
        ns, (subject, relation, number), now = self._snap.ns, lane, self.recorded
        for fact in facts:
            object, start, stop = fact.object, fact.start, fact.stop
            id = fact_id(subject, relation, object, start, number)
            if (
                self._closed and (id, stop, fact.properties) in self._closed
            ):  # a merge was undone at this same recorded time
                self.open(lane, id, fact)
                for claim in fact.claims:
                    self.support(subject, id, claim)
                continue
            self._facts.append(
                (ns, subject, relation, number, stop, id, object, start, now, int(fact.fresh), fact.properties)
            )
            for claim in fact.claims:
                self._supports.append((ns, subject, id, claim, now))
            if self.changes is not None:
                self.note(
                    1, "fact", (id, subject, relation, object, start, stop, now, OPEN, fact.properties, int(number < 0))
                )
                for claim in fact.claims:
                    self.note(1, "support", (id, subject, claim))

    def close(self, lane: Lane, version: Version) -> None:
        db, ns = self._snap.db, self._snap.ns
        db.execute(
            "DELETE FROM facts WHERE ns = ? AND subject = ? AND relation = ? AND lane = ? AND valid_to = ?",
            (ns, *lane, version.valid_to),
        )
        self.note(-1, "fact", version)
        if version.recorded_from != self.recorded:
            former = version._replace(recorded_to=self.recorded)
            db.execute(
                """INSERT INTO former_facts
                   (ns, id, subject, relation, object, valid_from, valid_to, recorded_from, recorded_to, properties,
                    is_event) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                (ns, *former),
            )
            self._closed[version.id, version.valid_to, version.properties] = version.recorded_from
            self.note(1, "fact", former)

    def support(self, subject: int, fact: int, claim: int) -> None:
        since = self._dropped.pop((fact, claim), self.recorded)
        if since != self.recorded:
            self._snap.db.execute(
                "DELETE FROM support_rows WHERE ns = ? AND subject = ? AND fact = ? AND recorded_to = ? AND claim = ?",
                (self._snap.ns, subject, fact, self.recorded, claim),
            )
        self._supports.append((self._snap.ns, subject, fact, claim, since))
        self.note(1, "support", (fact, subject, claim))

    def withdraw(self, subject: int, fact: int, claim: int, since: int) -> None:
        where = f"WHERE ns = ?1 AND subject = ?2 AND fact = ?3 AND recorded_to = {OPEN} AND claim = ?4"
        key = self._snap.ns, subject, fact, claim
        if since == self.recorded:
            self._snap.db.execute(f"DELETE FROM support_rows {where}", key)
        else:
            self._snap.db.execute(f"UPDATE support_rows SET recorded_to = ?5 {where}", (*key, self.recorded))
            self._dropped[fact, claim] = since
        self.note(-1, "support", (fact, subject, claim))

    def can_note(self, count: int) -> bool:
        """Whether so many more changes are worth noting. If not, graphs are rebuilt."""
        if self.changes is not None and len(self.changes) + count > _MOST_CHANGES:
            self.changes = None
        return self.changes is not None

    def note(self, sign: int, kind: str, row: tuple[Any, ...]) -> None:
        if self.changes is not None:
            self.changes.append((sign, kind, tuple(row)))
            if len(self.changes) > _MOST_CHANGES:
                self.changes = None

    def spill(self) -> None:
        """Write what `open` and `support` have gathered."""
        snap = self._snap
        if self._facts:
            self._facts.sort(key=BY_ID)
            snap.insert("facts", "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL", self._facts)
            self._facts = []
        if self._supports:
            self._supports.sort(key=BY_ID)
            hidden = set[int]()
            if snap.head.has_hidden:
                sql = "SELECT seq FROM hidden WHERE ns = ? AND seq IN (SELECT value FROM json_each(?))"
                hidden.update(snap.column(sql, snap.ns, as_json([row[3] for row in self._supports])))
            marks = f"?, ?, ?, {OPEN}, ?, ?, "
            snap.insert("support_rows", marks + "0", [row for row in self._supports if row[3] not in hidden])
            if hidden:
                snap.insert("support_rows", marks + "1", [row for row in self._supports if row[3] in hidden])
            self._supports = []

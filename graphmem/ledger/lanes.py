"""Keeps the facts equal to what `timeline.resolve` gives, while reading as few claims as it can.

A changed lane takes the first of three routes that applies:

1. A subject with no earlier claims is resolved from memory.
2. One claim that sorts last goes through `timeline.follow`.
3. Otherwise a window is resolved again: from the last `fresh` fact before the change, to the first one
   after it that is still fresh afterwards.

The last two read only `claim_rows`, so they first unpack the facts that they look at.

A `one` slot that has had a claim marked `also` has no windows, since an added value may reach across all of them. There
a new value that meets no added one still follows; an added value is resolved alone; and anything else takes the slot.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from graphmem.ledger.claims import TIMELINE_COLUMNS
from graphmem.ledger.log import Snapshot, as_json
from graphmem.ledger.versions import Lane, Version, Versions, fact_id
from graphmem.values import timeline
from graphmem.values.records import Relation
from graphmem.values.timeline import Claim, Interval, Stretch
from graphmem.values.times import OPEN, UNKNOWN

BEFORE_ALL = UNKNOWN - 1

_LANE = "ns = ?1 AND subject = ?2 AND relation = ?3 AND lane = ?4"
_SLOT = "ns = ?1 AND subject = ?2 AND relation = ?3"
_VERSION = f"id, subject, relation, object, valid_from, valid_to, recorded_from, {OPEN}, properties, lane < 0"
_BOUNDED = f"claim_rows INDEXED BY claims_bounded WHERE valid_to < {OPEN} AND live"
_LACKING = f"claim_rows INDEXED BY claims_lacking WHERE lacking_from < {OPEN}"
_TAIL = f"""
    SELECT {_VERSION}, fresh,
        (SELECT max(valid_to) FROM {_BOUNDED} AND {_LANE} AND valid_to > ?6 AND seq != ?5),
        EXISTS (SELECT 1 FROM {_LACKING} AND {_LANE} AND lacking_from > ?6),
        claim IS NOT NULL
    FROM facts WHERE {_LANE} ORDER BY valid_to DESC LIMIT 1"""
_LATEST = f"""
    SELECT start, observed FROM claim_rows WHERE {_LANE} AND live AND seq != ?5
    ORDER BY start DESC, observed DESC LIMIT 1"""
_ANY_STOP = f"""
    SELECT 1 FROM {_BOUNDED} AND {_LANE} AND valid_to > ?5 UNION ALL
    SELECT 1 FROM {_LACKING} AND {_LANE} AND lacking_from > ?5 UNION ALL
    SELECT 1 FROM claim_rows WHERE {_SLOT} AND lane IN (0, ?4) AND start >= ?5 AND is_end AND live"""
_ANY_OTHER = f"SELECT 1 FROM claim_rows WHERE {_SLOT} AND lane IN (0, ?4) AND seq != ?5 LIMIT 1"
_ANY_ADDED = f"SELECT 1 FROM claim_rows WHERE {_SLOT} AND lane > 0 LIMIT 1"
_LEFT_EDGE = f"""
    SELECT coalesce(
        (SELECT valid_from FROM (SELECT * FROM facts WHERE {_LANE} AND valid_to >= ?5 ORDER BY valid_to LIMIT 1)
         WHERE fresh AND valid_from < ?5),
        (SELECT valid_from FROM facts WHERE {_LANE} AND valid_to < ?5 AND fresh ORDER BY valid_to DESC LIMIT 1),
        {BEFORE_ALL})"""
_NEXT_END = f"SELECT coalesce(min(valid_to), {OPEN}) FROM facts WHERE {_LANE} AND valid_to > ?5"
_RIGHT_EDGE = f"""
    SELECT valid_from FROM facts WHERE {_LANE} AND valid_to > ?5 AND valid_from > ?5 AND fresh
    ORDER BY valid_to LIMIT 1 OFFSET ?6"""


@dataclass(slots=True)
class _Change:
    first: int  # the range of starts at which claims came or went
    last: int
    added: list[Claim] | None  # None once anything but additions has happened


@dataclass(slots=True)
class Report:
    """What one write did, for its receipt."""

    superseded: list[Version] = field(default_factory=list)
    stands_until: dict[int, int] = field(default_factory=dict)  # by claim: the end of its last fact


def dependency_order(definitions: dict[str, Relation]) -> list[str]:
    """Parents before the relations that depend on them. Raises `graphlib.CycleError`."""
    graph = {name: relation.depends_on for name, relation in definitions.items() if relation.depends_on}
    return list(TopologicalSorter(graph).static_order()) if graph else []


class Lanes:
    def __init__(self, snap: Snapshot, versions: Versions) -> None:
        self._snap, self._versions = snap, versions
        self._changed: defaultdict[str, dict[tuple[int, int], _Change]] = defaultdict(dict)
        self.report: Report | None = None
        self.displaced: set[int] | None = None  # if it is a set: the claims that were resolved, and made no fact

    def __bool__(self) -> bool:
        return bool(self._changed)

    def add(self, subject: int, relation: str, lane: int, claim: Claim) -> None:
        changed = self._changed[relation]
        if (change := changed.get((subject, lane))) is None:
            changed[subject, lane] = _Change(claim.start, claim.start, [claim])
        else:
            change.first, change.last = min(change.first, claim.start), max(change.last, claim.start)
            if change.added is not None:
                change.added.append(claim)

    def touch(self, subject: int, relation: str, lane: int, first: int, last: int) -> None:
        change = self._changed[relation].setdefault((subject, lane), _Change(first, last, None))
        change.first, change.last, change.added = min(change.first, first), max(change.last, last), None

    def clear(self, subject: int, relation: str) -> None:
        """Close every fact of a slot whose claims are about to change lanes."""
        snap = self._snap
        self._versions.unpack(subject, relation)
        for lane, *row in snap.all(f"SELECT lane, {_VERSION} FROM facts WHERE {_SLOT}", snap.ns, subject, relation):
            self._replace((subject, relation, lane), {Version(*row): False}, [])
        self._touch_dependents(subject, relation, UNKNOWN)

    def unpack_at(self, lane: Lane, moment: int) -> None:
        end = self._snap.one(_NEXT_END, self._snap.ns, *lane, moment)[0]
        self._versions.unpack(*lane, end, end)

    def touch_slot(self, subject: int, relation: str) -> None:
        snap = self._snap
        for lane in snap.column(f"SELECT DISTINCT lane FROM claim_rows WHERE {_SLOT}", snap.ns, subject, relation):
            self.touch(subject, relation, lane, UNKNOWN, OPEN)

    def resolve(self, new_subjects: set[int]) -> None:
        snap = self._snap
        ordered = dependency_order(snap.definitions)
        for relation in [*(name for name in self._changed if name not in ordered), *ordered]:
            if relation not in self._changed:
                continue
            changed, one = self._changed[relation], snap.is_one(relation)
            alone = relation not in snap.definitions or not snap.definitions[relation].depends_on
            blanketed = set() if one else {subject for subject, lane in changed if lane == 0}
            for subject in blanketed:
                self._touch_facts(subject, relation, changed.pop((subject, 0)).first)
            if one:
                self._resolve_with_added(relation, changed, new_subjects)
            for (subject, number), change in self._changed.pop(relation).items():
                lane = (subject, relation, number)
                is_new = number < 0 or (subject in new_subjects and alone and subject not in blanketed)
                if is_new and change.added:
                    self._versions.open_all(lane, facts := timeline.resolve(change.added, one))
                    if len(change.added) > 1:
                        self._note_displaced(change.added, facts)
                    if self.report:
                        self.report.stands_until |= {claim: fact.stop for fact in facts for claim in fact.claims}
                    continue
                if not (change.added and len(change.added) == 1 and self._follow(lane, change.added[0])):
                    self._resolve_window(lane, one, change)
                if relation in ordered:
                    self._touch_dependents(subject, relation, change.first)
            self._versions.spill()

    def _resolve_with_added(self, relation: str, changed: dict[tuple[int, int], _Change], new: set[int]) -> None:
        """Resolve the slots that rule 11 bears on, and take them out of `changed`."""
        snap, by_subject = self._snap, defaultdict[int, list[int]](list)
        for subject, number in changed:
            if number or (subject not in new and snap.one(_ANY_ADDED, snap.ns, subject, relation)):
                by_subject[subject].append(number)
        for subject, numbers in by_subject.items():
            changes = {number: changed.pop((subject, number), None) for number in {0, *numbers}}
            if (rivals := changes.pop(0)) is None:
                self._resolve_objects(subject, relation, list(changes))
                continue
            if changes or not self._follow_beside_added((subject, relation, 0), rivals.added or []):
                self._resolve_objects(subject, relation, None)
            self._touch_dependents(subject, relation, rivals.first)

    def _follow_beside_added(self, lane: Lane, added: list[Claim]) -> bool:
        """For one open claim that takes over from an open fact, where neither has to do with an added value."""
        snap = self._snap
        if len(added) != 1 or (claim := added[0]).is_end or claim.valid_to < OPEN:
            return False
        sql = f"""SELECT 1 FROM facts WHERE {_LANE} AND valid_to = {OPEN}
                  AND NOT EXISTS (SELECT 1 FROM claim_rows WHERE {_SLOT} AND lane = ?5)
                  AND NOT EXISTS (SELECT 1 FROM {_BOUNDED} AND {_LANE} AND valid_to > ?6)"""
        return bool(snap.one(sql, snap.ns, *lane, claim.object, claim.start)) and self._follow(lane, claim)

    def _resolve_objects(self, subject: int, relation: str, objects: list[int] | None) -> None:
        """The whole history of some added values of a `one` slot, or with None, of all its values."""
        snap = self._snap
        self._versions.unpack(subject, relation)
        lanes = "?4 IS NULL" if objects is None else "lane IN (SELECT value FROM json_each(?4))"
        given = snap.ns, subject, relation, None if objects is None else as_json([0, *objects])
        rows = snap.all(f"SELECT {TIMELINE_COLUMNS} FROM claim_rows WHERE {_SLOT} AND {lanes} AND live", *given)
        claims = list(map(Claim._make, rows))
        facts = timeline.resolve(claims, True, self._parents(subject, relation, BEFORE_ALL))
        self._note_displaced(claims, facts)
        wanted, old, beside = objects and set(objects), dict[Version, bool](), set[int]()
        for *columns, fresh, lane in snap.all(
            f"SELECT {_VERSION}, fresh, lane FROM facts WHERE {_SLOT} AND {lanes}", *given
        ):
            version = Version(*columns)
            if not wanted or version.object in wanted:
                old[version] = fresh
                beside.update([version.id] if lane else [])
        self._replace(
            (subject, relation, 0), old, [f for f in facts if not wanted or f.object in wanted], beside=beside
        )

    def _touch_dependents(self, subject: int, relation: str, since: int) -> None:
        for name, definition in self._snap.definitions.items():
            if relation in definition.depends_on:
                self._touch_facts(subject, name, since)

    def _touch_facts(self, subject: int, relation: str, since: int) -> None:
        """Touch the lanes in which a claim still stood at `since`."""
        snap = self._snap
        if snap.is_one(relation):
            standing = f"SELECT 0 FROM facts WHERE {_SLOT} AND valid_to >= ?4"
            sql = f"{standing} AND lane = 0 UNION ALL {standing} AND lane > 0 LIMIT 1"
        else:
            sql = f"SELECT DISTINCT lane FROM facts WHERE {_SLOT} AND valid_to >= ?4"
        for lane in snap.column(sql, snap.ns, subject, relation, since):
            self.touch(subject, relation, lane, since, OPEN)

    def _follow(self, lane: Lane, claim: Claim) -> bool:
        snap, (subject, relation, number) = self._snap, lane
        if (row := snap.one(_TAIL, snap.ns, *lane, claim.arrival, claim.start)) is None:
            if snap.one(_ANY_OTHER, snap.ns, *lane, claim.arrival):
                return False
            self._replace(lane, {}, timeline.resolve([claim], False, self._parents(subject, relation, BEFORE_ALL)))
            return True
        *columns, fresh, reach, will_lack, is_packed = row
        old, reach = Version(*columns), UNKNOWN if reach is None else reach
        if is_packed:
            self._versions.unpack(*lane, old.valid_to, old.valid_to)
            return self._follow(lane, claim)
        if will_lack or any(stop < OPEN for p in self._parents(subject, relation, claim.start) for _, stop in p):
            return False
        latest = max(
            snap.one(_LATEST, snap.ns, subject, relation, each, claim.arrival) or (UNKNOWN, UNKNOWN)
            for each in {number, 0}
        )
        own_reach, evidence = reach, []
        if reach > claim.start:
            own = f"SELECT valid_to FROM {_BOUNDED} AND {_LANE} AND valid_to > ?5 AND object = ?6 AND seq != ?7"
            own_reach = (snap.one(own, snap.ns, *lane, claim.start, claim.object, claim.arrival) or [UNKNOWN])[0]
        if claim.valid_to < old.valid_to:
            evidence = [claim for claim, _ in self._evidence(old, limit=2)]
        last = Stretch(
            old.object, old.valid_from, old.valid_to, evidence if len(evidence) == 1 else [], fresh, old.properties
        )
        facts = timeline.follow(timeline.Tail(last, latest, reach, own_reach), claim)
        if facts is None and claim.start > max(latest[0], last.start) and self._only_describes(lane, last, claim):
            last.claims = [claim for claim, _ in self._evidence(old)]
            facts = timeline.redescribe(last, claim)
        if facts is None:
            return False
        self._replace(lane, {old: fresh}, facts, keep_evidence=True)
        return True

    def _only_describes(self, lane: Lane, last: Stretch, claim: Claim) -> bool:
        if not claim.properties or claim.object != last.object or min(claim.valid_to, last.stop) < OPEN:
            return False
        subject, relation, _ = lane
        parents_stop = any(stop < OPEN for parent in self._parents(subject, relation, last.start) for _, stop in parent)
        return not parents_stop and not self._snap.one(_ANY_STOP, self._snap.ns, *lane, last.start)

    def _note_displaced(self, claims: Iterable[Claim], facts: list[Stretch]) -> None:
        if self.displaced is not None:
            held = {claim for fact in facts for claim in fact.claims}
            self.displaced |= {claim.arrival for claim in claims if not claim.is_end} - held
            self.displaced -= held

    def _resolve_window(self, lane: Lane, one: bool, change: _Change) -> None:
        snap, (subject, relation, _) = self._snap, lane
        left = snap.one(_LEFT_EDGE, snap.ns, *lane, change.first)[0]
        parents, skip = self._parents(subject, relation, left), 0
        while True:
            right = (snap.one(_RIGHT_EDGE, snap.ns, *lane, change.last, skip) or [OPEN])[0]
            self._versions.unpack(*lane, left + 1, snap.one(_NEXT_END, snap.ns, *lane, right)[0])
            rows = snap.all(
                f"""SELECT {TIMELINE_COLUMNS} FROM claim_rows
                    WHERE {_SLOT} AND lane IN (0, ?4) AND start BETWEEN ?5 AND ?6 AND live""",
                *(snap.ns, *lane, left, right),
            )
            facts = timeline.resolve(claims := list(map(Claim._make, rows)), one, parents)
            if right == OPEN or any(fact.start == right and fact.fresh for fact in facts):
                break
            skip = skip * 2 + 1
        old = snap.all(
            f"SELECT {_VERSION}, fresh FROM facts WHERE {_LANE} AND valid_to > ?5 AND valid_to <= ?6",
            *(snap.ns, *lane, left, right),
        )
        self._note_displaced((claim for claim in claims if claim.start < right), facts)
        self._replace(
            lane, {Version(*columns): fresh for *columns, fresh in old}, [f for f in facts if f.start < right]
        )

    def _parents(self, subject: int, relation: str, since: int) -> list[list[Interval]]:
        """The values that stand after `since`, for each relation that `relation` depends on."""
        definition = self._snap.definitions.get(relation)
        return [self._values(subject, name, since) for name in definition.depends_on] if definition else []

    def _values(self, subject: int, relation: str, since: int) -> list[Interval]:
        snap = self._snap
        slot = (snap.ns, subject, relation)
        one = snap.is_one(relation)
        has_added = one and snap.one(_ANY_ADDED, *slot)
        if has_added or (one and snap.one(f"SELECT 1 FROM {_BOUNDED} AND {_LANE} AND valid_to > ?5", *slot, 0, since)):
            left = BEFORE_ALL if has_added else snap.one(_LEFT_EDGE, *slot, 0, since)[0]
            rows = snap.all(
                f"SELECT {TIMELINE_COLUMNS} FROM claims WHERE {_LANE} AND start >= ?5 AND ends_by > ?5 AND live",
                *slot,
                0,
                left,
            )
            spans = timeline.spans(map(Claim._make, rows), one, self._parents(subject, relation, left))
            return [value for value in timeline.values(spans) if value[1] > since]
        where = f"{_SLOT} AND lane = 0" if one else _SLOT  # nothing is covered, so the values are the facts
        sql = f"SELECT object, valid_from, valid_to FROM facts WHERE {where} AND valid_to > ?4 ORDER BY lane, valid_to"
        return [(value.start, value.stop) for value in timeline.join(snap.all(sql, *slot, since))]

    def _evidence(self, fact: Version, limit: int = -1) -> list[tuple[int, int]]:
        sql = f"""SELECT claim, recorded_from FROM support_rows
                  WHERE ns = ? AND subject = ? AND fact = ? AND recorded_to = {OPEN} LIMIT ?"""
        return self._snap.all(sql, self._snap.ns, fact.subject, fact.id, limit)

    def _replace(
        self,
        lane: Lane,
        old: dict[Version, bool],
        new: list[Stretch],
        keep_evidence: bool = False,
        beside: Container[int] = (),
    ) -> None:
        """Turn the `old` facts, given with their `fresh` hints, into `new`, changing only what differs.

        `beside` has the ids of the old facts that lie in their object's lane, as added values do, and not in `lane`.
        """
        versions, report, (subject, relation, number) = self._versions, self.report, lane
        before = {(version.object, version.valid_from): version for version in old}

        def lane_of(object: int, is_added: bool) -> Lane:
            return (subject, relation, object) if is_added else lane

        for fact in new:
            was = before.pop((fact.object, fact.start), None)
            id = was.id if was else fact_id(subject, relation, fact.object, fact.start, number)
            place = lane_of(fact.object, fact.is_added)
            if was is None or (was.valid_to, was.properties, id in beside) != (
                fact.stop,
                fact.properties,
                fact.is_added,
            ):
                if was:
                    versions.close(lane_of(was.object, id in beside), was)
                opened = versions.open(place, id, fact)
                if report and was and was.properties and was.properties != fact.properties:
                    report.superseded.append(was._replace(recorded_to=versions.recorded))
                elif report and was and fact.stop < was.valid_to:
                    report.superseded.append(opened)
            elif old[was] != fact.fresh:
                self._snap.db.execute(
                    f"UPDATE facts SET fresh = ?6 WHERE {_LANE} AND valid_to = ?5",
                    (self._snap.ns, *place, fact.stop, fact.fresh),
                )
            had = dict(self._evidence(was)) if was and not keep_evidence else {}
            for claim in fact.claims:
                if had.pop(claim, None) is None:
                    versions.support(subject, id, claim)
                if report:
                    report.stands_until[claim] = fact.stop
            for claim, since in had.items():
                versions.withdraw(subject, id, claim, since)
        for was in before.values():
            versions.close(lane_of(was.object, was.id in beside), was)
            for claim, since in self._evidence(was):
                versions.withdraw(subject, was.id, claim, since)
            if report and not any(
                (f.object, f.properties) == (was.object, was.properties)
                and f.start <= was.valid_from
                and was.valid_to <= f.stop
                for f in new
            ):
                report.superseded.append(was._replace(recorded_to=versions.recorded))

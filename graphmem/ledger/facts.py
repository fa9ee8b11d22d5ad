"""Reads about facts, on both time axes, with what is forgotten or erased left out."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from graphmem.ledger import bodies
from graphmem.ledger.added import lanes_meeting
from graphmem.ledger.claims import ends_of
from graphmem.ledger.entities import decode
from graphmem.ledger.log import ALL_TIME, Entry, Moment, Snapshot, as_json, or_latest
from graphmem.ledger.versions import Version
from graphmem.values.names import Scalar, entity_id
from graphmem.values.properties import logged_kind, same, to_text
from graphmem.values.times import OPEN

_COLUMNS = "f.id, f.subject, f.relation, f.object, f.valid_from, f.valid_to, f.recorded_from"
_CURRENT = f"{_COLUMNS}, {OPEN}, f.properties, f.lane < 0"
_FORMER = f"{_COLUMNS}, f.recorded_to, f.properties, f.is_event"
HIDDEN_EVIDENCE = (
    "EXISTS (SELECT 1 FROM support_rows INDEXED BY supports_hidden WHERE ns = f.ns AND fact = f.id AND hidden)"
)
_AT = "recorded_to > ?7 AND recorded_from <= ?7"
_NAMES = """CROSS JOIN entities s ON s.ns = f.ns AND s.id = f.subject
            CROSS JOIN entities o ON o.ns = f.ns AND o.id = f.object"""


class Named(NamedTuple):
    version: Version
    subject: Scalar
    object: Scalar


def select(
    snap: Snapshot,
    moment: Moment,
    subject: int | None = None,
    relation: str | None = None,
    object: int | None = None,
    *,
    happened: bool = False,
) -> list[Named]:
    """The facts as they were believed at `moment.known`, which had not yet heard of their `recorded_to`.

    With `happened`, events count from their start on, and not only while they are under way. A window has the facts
    and events that overlap it.
    """
    (first, until), known = moment.period, or_latest(moment.known)
    valid = None if moment.period == ALL_TIME else first
    given = {
        "f.subject = ?3": subject,
        "f.relation = ?4": relation,
        "f.object = ?5": object,
    }
    where = " AND ".join(
        ["f.ns = ?1 AND f.recorded_from <= ?2", *(test for test, part in given.items() if part is not None)]
    )
    if valid is None:
        where += " AND ?7 IS NOT NULL"
    elif happened and not moment.window:
        where += " AND f.valid_from < ?7 AND (f.valid_to > ?6 OR {})"
    else:
        where += " AND f.valid_from < ?7 AND f.valid_to > ?6"
    current, parts = "facts f", [""]
    if subject is not None and relation is not None:
        if snap.is_one(relation):
            parts = [" AND f.lane = 0", " AND f.lane > 0" if object is None else " AND f.lane = ?5"]
            if valid is not None and not moment.window:  # one probe, however long the history
                parts[0] += """ AND f.valid_to = (SELECT min(valid_to) FROM facts
                    WHERE ns = ?1 AND subject = ?3 AND relation = ?4 AND lane = 0 AND valid_to > ?6)"""
        elif object is not None and not snap.is_events(relation):
            parts = [" AND f.lane = ?5"]
    elif object is not None:
        current += " INDEXED BY facts_object"
    rest = f"{HIDDEN_EVIDENCE if snap.head.has_hidden else 0}, s.name, s.kind, o.name, o.kind"
    head = f"SELECT {_CURRENT}, {rest} FROM {current} {_NAMES} WHERE {where.format('f.lane < 0')}"
    sql = " UNION ALL ".join([head + part for part in parts])
    if known < snap.head.floor:
        sql += f""" UNION ALL SELECT {_FORMER}, {rest} FROM former_facts f {_NAMES}
                    WHERE {where.format("f.is_event")} AND f.recorded_to > ?2"""
    found = []
    for row in snap.db.execute(sql, (snap.ns, known, subject, relation, object, valid, until)):
        stored, (is_hidden, subject_name, subject_kind, object_name, object_kind) = Version._make(row[:-5]), row[-5:]
        for version in visible(snap, stored) if is_hidden else (stored,):
            if version.recorded_from <= known < version.recorded_to:
                believed = version if version.recorded_to == OPEN else version._replace(recorded_to=OPEN)
                found.append(Named(believed, decode(subject_name, subject_kind), decode(object_name, object_kind)))
    return found


def versions(
    snap: Snapshot,
    subject: int | None = None,
    relation: str | None = None,
    only_hidden: bool = False,
    *,
    ids: list[int] | None = None,
    even_hidden: bool = False,
) -> Iterator[Version]:
    """Every visible version, present and former."""
    where = "f.ns = ?1" + " AND f.subject = ?2" * (subject is not None)
    where += " AND f.relation = ?3" if relation is not None else ""
    where += " AND f.id IN (SELECT value FROM json_each(?4))" if ids is not None else " AND ?4 IS NULL"
    where += f" AND {HIDDEN_EVIDENCE}" * only_hidden
    for table, columns in (("facts", _CURRENT), ("former_facts", _FORMER)):
        sql = f"SELECT {columns}, {HIDDEN_EVIDENCE} FROM {table} f WHERE {where}"
        for *row, is_hidden in snap.db.execute(sql, (snap.ns, subject, relation, ids if ids is None else as_json(ids))):
            yield from visible(snap, Version(*row)) if is_hidden and not even_hidden else [Version(*row)]


def touching(snap: Snapshot, ends: Iterable[int]) -> Iterator[Version]:
    """Every visible version at either end of which is one of these. Some may come twice."""
    asked = as_json(list(ends))
    ways = [("facts f", _CURRENT, "subject"), ("facts f INDEXED BY facts_object", _CURRENT, "object")]
    for table, columns, end in [*ways, ("former_facts f", _FORMER, "subject"), ("former_facts f", _FORMER, "object")]:
        where = f"f.ns = ? AND f.{end} IN (SELECT value FROM json_each(?))"
        for *row, is_hidden in snap.db.execute(
            f"SELECT {columns}, {HIDDEN_EVIDENCE} FROM {table} WHERE {where}", (snap.ns, asked)
        ):
            yield from visible(snap, Version(*row)) if is_hidden else [Version(*row)]


def has_ended_any(snap: Snapshot, end: Entry[bodies.Claim]) -> bool:
    """Whether a fact that it speaks of stops at its time."""
    subject, object = ends_of(snap, end.body)
    lanes = lanes_meeting(snap, subject, end.body["relation"], object)
    sql = f"""SELECT 1 FROM facts WHERE ns = ?1 AND subject = ?2 AND relation = ?3 AND {lanes} AND valid_to = ?4
              AND ?5 IN (0, object)"""
    return snap.one(sql, snap.ns, subject, end.body["relation"], end.body["at"], object) is not None


def mentioned(snap: Snapshot, moment: Moment) -> set[int]:
    """The entities at either end of a fact."""
    return {end for version in versions(snap) if holds(version, moment) for end in (version.subject, version.object)}


def mentions(snap: Snapshot, moment: Moment, entity: int) -> bool:
    return any(holds(v, moment) for v in versions(snap, entity)) or bool(
        select(snap, moment, object=entity, happened=True)
    )


def is_named(snap: Snapshot, entity: int) -> bool:
    """By a visible fact that is believed now, of any valid time."""
    stated = f"""EXISTS (SELECT 1 FROM support_rows WHERE ns = f.ns AND subject = f.subject AND fact = f.id
                 AND recorded_to = {OPEN} AND NOT hidden)"""
    visible = f"AND (NOT {HIDDEN_EVIDENCE} OR {stated})" if snap.head.has_hidden else ""
    probes = (f"SELECT 1 FROM facts f WHERE ns = ?1 AND {end} = ?2 {visible} LIMIT 1" for end in ("subject", "object"))
    return any(snap.one(sql, snap.ns, entity) for sql in probes)


def was_named(snap: Snapshot, entity: int) -> bool:
    """By any visible version, present or former."""
    tables = (("facts", _CURRENT), ("former_facts", _FORMER))
    probes = (
        f"SELECT {columns}, {HIDDEN_EVIDENCE} FROM {table} f WHERE ns = ? AND {end} = ?"
        for end in ("subject", "object")
        for table, columns in tables
    )
    found = (row for sql in probes for row in snap.db.execute(sql, (snap.ns, entity)))
    return any(not is_hidden or visible(snap, Version(*row)) for *row, is_hidden in found)


def holds(version: Version, moment: Moment) -> bool:
    """At a point, an event counts from its start on."""
    since, until = moment.period
    overlaps = version.valid_from < until and version.valid_to > (moment.earliest if version.is_event else since)
    return overlaps and version.recorded_from <= or_latest(moment.known) < version.recorded_to


def named(snap: Snapshot, found: Iterable[Version]) -> list[Named]:
    sql = """SELECT s.name, s.kind, o.name, o.kind FROM entities s, entities o
             WHERE s.ns = ?1 AND s.id = ?2 AND o.ns = ?1 AND o.id = ?3"""
    rows = [(version, snap.one(sql, snap.ns, version.subject, version.object)) for version in found]
    return [Named(version, decode(*row[:2]), decode(*row[2:])) for version, row in rows]


def has_hidden_evidence(snap: Snapshot, fact: int) -> bool:
    """Whether any of a fact's evidence is hidden."""
    sql = "SELECT 1 FROM support_rows INDEXED BY supports_hidden WHERE ns = ? AND fact = ? AND hidden"
    return snap.one(sql, snap.ns, fact) is not None


def visible(snap: Snapshot, version: Version) -> list[Version]:
    """The parts of a version's recorded interval during which it had evidence that is not hidden.

    It has its properties only if some of that evidence gives them.
    """
    if version.properties:
        stating = snap.several([claim for claim, _, _ in supports(snap, version)])
        if not any(same(to_text(claim.body.get("properties")), version.properties) for claim in stating):
            version = version._replace(properties="")
    spans: list[list[int]] = []
    for since, until in snap.all(
        """SELECT max(recorded_from, ?3), min(recorded_to, ?4) FROM support_rows WHERE ns = ?1 AND subject = ?5
           AND fact = ?2 AND recorded_to > ?3 AND recorded_from < ?4 AND NOT hidden ORDER BY 1""",
        *(snap.ns, version.id, version.recorded_from, version.recorded_to, version.subject),
    ):
        if spans and since <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], until)
        else:
            spans.append([since, until])
    return [version._replace(recorded_from=since, recorded_to=until) for since, until in spans]


def _supports(snap: Snapshot, fact: Version, rest: str, *parameters: object) -> Iterator[Any]:
    """The claim, the recorded times and whether it is hidden, for each support of a fact. `rest` may use ?7 on."""
    if fact.is_event:  # its lane is not known
        packed = "facts INDEXED BY facts_object WHERE lane < 0 AND object = ?5 AND ?6"
    else:
        packed = "facts WHERE lane IN (0, ?5) AND valid_to = ?6"
    return snap.db.execute(
        f"""SELECT * FROM (
                SELECT claim, recorded_from, recorded_to, hidden FROM support_rows
                WHERE ns = ?1 AND subject = ?2 AND fact = ?3 UNION ALL
                SELECT claim, recorded_from, CAST({OPEN} AS INTEGER), CAST(0 AS INTEGER) FROM {packed}
                AND ns = ?1 AND subject = ?2 AND id = ?3 AND relation = ?4 AND claim IS NOT NULL) {rest}""",
        (
            snap.ns,
            fact.subject,
            fact.id,
            fact.relation,
            fact.object,
            fact.valid_to if not fact.is_event else 1,
            *parameters,
        ),
    )


def supports(snap: Snapshot, fact: Version) -> list[tuple[int, int, int]]:
    """Each visible claim that was ever evidence for a fact, and between which recorded times."""
    return sorted(row[:3] for row in _supports(snap, fact, "WHERE NOT hidden"))


def evidence(snap: Snapshot, fact: Version, known: int) -> list[int]:
    """The visible claims that state a fact, in order of arrival."""
    return sorted(row[0] for row in _supports(snap, fact, f"WHERE {_AT} AND NOT hidden", known))


def last_evidence(snap: Snapshot, fact: Version, known: int, most: int) -> list[int]:
    """The latest visible claims that state a fact, latest first."""
    order = "claim DESC" if known < snap.head.floor else "recorded_to DESC, claim DESC"
    return [
        row[0] for row in _supports(snap, fact, f"WHERE {_AT} AND NOT hidden ORDER BY {order} LIMIT ?8", known, most)
    ]


def property_kinds(snap: Snapshot, known: int | None = None) -> dict[str, list[str]]:
    """The kinds of value that each property has had in a visible claim, the oldest property first.

    As things are known now, a kind that only undone loads gave does not count beside another.
    """
    is_hidden = "EXISTS (SELECT 1 FROM hidden WHERE ns = t.ns AND seq = t.seq)"
    is_replaced = "is_undone AND EXISTS (SELECT 1 FROM properties WHERE ns = t.ns AND name = t.name AND NOT is_undone)"
    sql = f"""SELECT name, kind, {is_hidden} FROM properties t
              WHERE ns = ? AND NOT (? AND {is_replaced}) ORDER BY seq, name"""
    noted = snap.all(sql, snap.ns, or_latest(known) >= snap.head.recorded)
    shown = {(name, kind) for name, kind, hidden in noted if not hidden}
    if any((name, kind) not in shown for name, kind, _ in noted):  # its first claim is hidden, but a later may not be
        sql = f"SELECT properties FROM claims t WHERE ns = ? AND properties != '' AND NOT {is_hidden}"
        for (text,) in snap.db.execute(sql, (snap.ns,)):
            shown.update((name, logged_kind(value)) for name, value in orjson.loads(text).items())
    found: dict[str, list[str]] = {}
    for name, kind in dict.fromkeys((name, kind) for name, kind, _ in noted if (name, kind) in shown):
        found.setdefault(name, []).append(kind)
    return found


def ever_shared(snap: Snapshot, claim: Entry[bodies.Claim], others: list[int]) -> bool:
    """Whether `claim` has ever been evidence for the same fact as one of the others."""
    subject = "?4" if snap.head.has_merges else "subject"
    sql = f"""SELECT fact, claim = ?2 FROM supports WHERE ns = ?1 AND {subject} = ?4
              AND (claim = ?2 OR claim IN (SELECT value FROM json_each(?3)))"""
    found = set(snap.all(sql, snap.ns, claim.seq, as_json(others), entity_id(claim.body["subject"])))
    return any((fact, 0) in found for fact, is_own in found if is_own)


def counts(snap: Snapshot) -> dict[str, Any]:
    """How much one namespace holds. Hidden entries count: they still take up room."""
    tables = ("claims", "facts", "former_facts", "trajectories")
    return {table: snap.one(f"SELECT count(*) FROM {table} WHERE ns = ?", snap.ns)[0] for table in tables}

"""Reads about facts, on both time axes, with what is forgotten or erased left out."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from graphmem.ledger.entities import decode
from graphmem.ledger.log import Moment, Snapshot, as_json, or_latest
from graphmem.ledger.versions import Version
from graphmem.names import Scalar
from graphmem.times import OPEN

_COLUMNS = "f.id, f.subject, f.relation, f.object, f.valid_from, f.valid_to, f.recorded_from"
VEILED = "EXISTS (SELECT 1 FROM supports INDEXED BY supports_hidden WHERE ns = f.ns AND fact = f.id AND hidden)"
_NAMES = """CROSS JOIN entities s ON s.ns = f.ns AND s.id = f.subject
            CROSS JOIN entities o ON o.ns = f.ns AND o.id = f.object"""


class Named(NamedTuple):
    version: Version
    subject: Scalar
    object: Scalar


def select(
    at: Snapshot, moment: Moment, subject: int | None = None, relation: str | None = None, object: int | None = None
) -> list[Named]:
    """The facts as they were believed at `moment.known`, which had not yet heard of their `recorded_to`."""
    valid, known = moment.valid, or_latest(moment.known)
    where = "f.ns = ?1 AND f.recorded_from <= ?2"
    where += " AND f.subject = ?3" * (subject is not None) + " AND f.relation = ?4" * (relation is not None)
    where += " AND f.object = ?5" * (object is not None)
    where += " AND f.valid_from <= ?6 AND f.valid_to > ?6" if valid is not None else " AND ?6 IS NULL"
    current, narrow = "facts f", ""
    if subject is not None and relation is not None:
        if at.is_one(relation):
            narrow = " AND f.lane = 0"
            if valid is not None:  # one probe, however long the history
                narrow += """ AND f.valid_to = (SELECT min(valid_to) FROM facts
                    WHERE ns = ?1 AND subject = ?3 AND relation = ?4 AND lane = 0 AND valid_to > ?6)"""
        elif object is not None:
            narrow = " AND f.lane = ?5"
    elif object is not None:
        current += " INDEXED BY facts_object"
    rest = f"{VEILED}, s.name, s.kind, o.name, o.kind"
    sql = f"SELECT {_COLUMNS}, {OPEN}, {rest} FROM {current} {_NAMES} WHERE {where}{narrow}"
    if known < at.head.floor:
        sql += f""" UNION ALL SELECT {_COLUMNS}, f.recorded_to, {rest} FROM former_facts f {_NAMES}
                    WHERE {where} AND f.recorded_to > ?2"""
    found = []
    for row in at.db.execute(sql, (at.ns, known, subject, relation, object, valid)):
        for version in visible(at, Version._make(row[:8])) if row[8] else (row,):
            if version[6] <= known < version[7]:
                found.append(Named(Version(*version[:7]), decode(*row[9:11]), decode(*row[11:])))
    return found


def versions(
    at: Snapshot, subject: int | None = None, relation: str | None = None, only_veiled: bool = False
) -> Iterator[Version]:
    """Every visible version, present and former."""
    where = "f.ns = ?1" + " AND f.subject = ?2" * (subject is not None)
    where += " AND f.relation = ?3" if relation is not None else " AND ?3 IS NULL"
    where += f" AND {VEILED}" * only_veiled
    for table, recorded_to in (("facts", OPEN), ("former_facts", "f.recorded_to")):
        sql = f"SELECT {_COLUMNS}, {recorded_to}, {VEILED} FROM {table} f WHERE {where}"
        for row in at.db.execute(sql, (at.ns, subject, relation)):
            if row[8]:
                yield from visible(at, Version._make(row[:8]))
            else:
                yield Version._make(row[:8])


def mentioned(at: Snapshot, moment: Moment) -> set[int]:
    """The entities at either end of a fact."""
    return {end for version in versions(at) if holds(version, moment) for end in (version.subject, version.object)}


def mentions(at: Snapshot, moment: Moment, entity: int) -> bool:
    return any(holds(v, moment) for v in versions(at, entity)) or bool(select(at, moment, object=entity))


def holds(version: Version, moment: Moment) -> bool:
    known = or_latest(moment.known)
    valid = moment.valid is None or version.valid_from <= moment.valid < version.valid_to
    return valid and version.recorded_from <= known < version.recorded_to


def named(at: Snapshot, found: Iterable[Version]) -> list[Named]:
    sql = """SELECT s.name, s.kind, o.name, o.kind FROM entities s, entities o
             WHERE s.ns = ?1 AND s.id = ?2 AND o.ns = ?1 AND o.id = ?3"""
    rows = [(version, at.one(sql, at.ns, version.subject, version.object)) for version in found]
    return [Named(version, decode(*row[:2]), decode(*row[2:])) for version, row in rows]


def is_veiled(at: Snapshot, fact: int) -> bool:
    """Whether any of a fact's evidence is hidden."""
    sql = "SELECT 1 FROM supports INDEXED BY supports_hidden WHERE ns = ? AND fact = ? AND hidden"
    return at.one(sql, at.ns, fact) is not None


def visible(at: Snapshot, version: Version) -> list[Version]:
    """The parts of a version's recorded interval during which it had evidence that is not hidden."""
    spans: list[list[int]] = []
    for since, until in at.all(
        """SELECT max(recorded_from, ?3), min(recorded_to, ?4) FROM supports
           WHERE ns = ?1 AND fact = ?2 AND recorded_to > ?3 AND recorded_from < ?4 AND NOT hidden ORDER BY 1""",
        *(at.ns, version.id, version.recorded_from, version.recorded_to),
    ):
        if spans and since <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], until)
        else:
            spans.append([since, until])
    return [version._replace(recorded_from=since, recorded_to=until) for since, until in spans]


def evidence(at: Snapshot, fact: int, known: int) -> list[int]:
    """The visible claims that state a fact, in order of arrival."""
    return at.column(
        """SELECT claim FROM supports
           WHERE ns = ?1 AND fact = ?2 AND recorded_to > ?3 AND recorded_from <= ?3 AND NOT hidden ORDER BY 1""",
        *(at.ns, fact, known),
    )


def ever_shared(at: Snapshot, claim: int, others: list[int]) -> bool:
    """Whether `claim` has ever been evidence for the same fact as one of the others."""
    sql = """SELECT 1 FROM supports a CROSS JOIN supports b ON b.ns = a.ns AND b.fact = a.fact
             WHERE a.ns = ? AND a.claim = ? AND b.claim IN (SELECT value FROM json_each(?))"""
    return at.one(sql, at.ns, claim, as_json(others)) is not None


def counts(at: Snapshot) -> dict[str, Any]:
    """How much one namespace holds. Hidden entries count: they still take up room."""
    tables = ("claims", "facts", "former_facts", "trajectories")
    return {table: at.one(f"SELECT count(*) FROM {table} WHERE ns = ?", at.ns)[0] for table in tables}


def supports(at: Snapshot, fact: int) -> list[tuple[int, int, int]]:
    """Each visible claim that was ever evidence for a fact, and between which recorded times."""
    sql = (
        "SELECT claim, recorded_from, recorded_to FROM supports WHERE ns = ? AND fact = ? AND NOT hidden ORDER BY 1, 2"
    )
    return at.all(sql, at.ns, fact)

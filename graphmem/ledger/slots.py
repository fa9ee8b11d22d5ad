"""Reads of a slot's latest facts and claims. However many it has, only those that are asked for leave SQLite."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from graphmem.ledger import bodies, claims, entities, facts, texts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Entry, Moment, Snapshot, or_latest

MAX_AT_HAND = 50  # of a slot that has over twice as many facts

_MAX_CHANGING = 5_000
_MAX_STOPPED_CLAIMS = 200  # of one slot, that are looked at


def latest(
    snap: Snapshot, moment: Moment, count: int, subject: int | None, relation: str | None, object: int | None = None
) -> list[Named]:
    """The states that hold at a moment or in a window, and that began last."""
    return list(islice(_states(snap, moment, subject, relation, object, "ORDER BY valid_from DESC"), count))


def at_hand(snap: Snapshot, moment: Moment, subject: int, named: Callable[[], Iterable[int]]) -> list[Named]:
    """A subject's facts. Of a crowded slot, only the latest and those whose objects are named."""
    if not _is_crowded(snap, subject, None):
        return facts.select(snap, moment, subject)
    found = []
    for relation in texts.relations_of(snap, subject, most=-1):
        if not _is_crowded(snap, subject, relation):
            found += facts.select(snap, moment, subject, relation)
        elif not snap.is_events(relation):
            objects = {entities.canonical(snap, entity.id) for entity in entities.several(snap, named(), None)}
            found += (fact for object in objects for fact in facts.select(snap, moment, subject, relation, object))
            found += reversed(latest(snap, moment, MAX_AT_HAND, subject, relation))
    return found


def _is_crowded(snap: Snapshot, subject: int, relation: str | None) -> bool:
    sql = f"SELECT 1 FROM facts WHERE ns = ?1 AND subject = ?2 {'AND relation = ?3' if relation else 'AND ?3 IS NULL'}"
    return snap.one(f"{sql} LIMIT 1 OFFSET {2 * MAX_AT_HAND}", snap.ns, subject, relation) is not None


def holds_any(snap: Snapshot, moment: Moment, subject: int, relation: str) -> bool:
    return next(_states(snap, moment, subject, relation, None, ""), None) is not None


def changing(snap: Snapshot, axis: str, first: int, last: int) -> list[tuple[int, str]] | None:
    """The slots that may differ between two times on an axis, or None if they are many."""
    if axis == "known" and first >= snap.head.floor:
        return []
    ends = ("valid_from", "valid_to") if axis == "valid" else ("recorded_from", "recorded_to")
    start, end = (f"{column} > ?2 AND {column} <= ?3" for column in ends)
    hidden = f" OR {facts.HIDDEN_EVIDENCE}" if snap.head.has_hidden else ""
    found = snap.all(
        f"""SELECT DISTINCT * FROM (
                SELECT subject, relation FROM facts f
                WHERE ns = ?1 AND ({start} OR {end if axis == "valid" else 0}{hidden}) UNION ALL
                SELECT subject, relation FROM former_facts f WHERE ns = ?1 AND ({start} OR {end}{hidden})
            ) LIMIT {_MAX_CHANGING + 1}""",
        *(snap.ns, first, last),
    )
    return found if len(found) <= _MAX_CHANGING else None


def sample(snap: Snapshot, relation: str, count: int, of_subjects: bool = False) -> list[tuple[int, int]]:
    """The two ends of some facts of a relation; or with `of_subjects`, some subjects, each with 0."""
    sql = f"SELECT DISTINCT subject, {0 if of_subjects else 'object'} FROM facts WHERE ns = ? AND relation = ? LIMIT ?"
    return snap.all(sql, snap.ns, relation, count)


def descriptions(snap: Snapshot, relation: str) -> list[str]:
    """The properties of some facts of a relation, as JSON."""
    if not snap.one("SELECT 1 FROM properties WHERE ns = ? AND relation = ?", snap.ns, relation):
        return []
    sql = "SELECT DISTINCT properties FROM facts WHERE ns = ? AND relation = ? AND properties != '' LIMIT 5000"
    return snap.column(sql, snap.ns, relation)


def is_undated(snap: Snapshot, subject: int, relation: str, object: int, moment: int) -> bool:
    """Whether a slot changes at this moment only because that is when it was told."""
    sql = """SELECT start = observed FROM claims WHERE ns = ? AND subject = ? AND relation = ? AND lane IN (0, ?)
             AND start = ? AND live"""
    found = snap.column(sql, snap.ns, subject, relation, object, moment)
    return bool(found) and all(found)


def relations_to(snap: Snapshot, object: int, known: int | None) -> list[str]:
    sql = "SELECT DISTINCT relation FROM facts INDEXED BY facts_object WHERE ns = ?1 AND object = ?2"
    if or_latest(known) < snap.head.floor:
        sql += " UNION SELECT relation FROM former_facts WHERE ns = ?1 AND object = ?2"
    return snap.column(sql, snap.ns, object)


def _states(
    snap: Snapshot, moment: Moment, subject: int | None, relation: str | None, object: int | None, order: str
) -> Iterator[Named]:
    given = {"subject = ?3": subject, "relation = ?4": relation, "object = ?5": object}
    where = " AND ".join(["ns = ?1 AND recorded_from <= ?2", *(test for test in given if given[test] is not None)])
    where += " AND valid_to > ?6 AND valid_from < ?7"
    table = "facts" if subject is not None else "facts INDEXED BY facts_object"
    sql = f"SELECT subject, relation, object, valid_from FROM {table} WHERE {where} AND lane >= 0"
    if (known := or_latest(moment.known)) < snap.head.floor:
        sql += f""" UNION ALL SELECT subject, relation, object, valid_from FROM former_facts
                    WHERE {where} AND NOT is_event AND recorded_to > ?2"""
    rows = snap.db.execute(f"{sql} {order}", (snap.ns, known, subject, relation, object, *moment.period))
    for *triple, start in rows:  # `select` leaves out what is hidden
        yield from (fact for fact in facts.select(snap, moment, *triple) if fact.version.valid_from == start)


def claims_that_may_have_stopped(
    snap: Snapshot, moment: Moment, subject: int, relation: str
) -> Iterator[Entry[bodies.Claim]]:
    """The visible claims that have begun and that another could have replaced or ended, latest first."""
    slot = "ns = ?1 AND subject = ?2 AND relation = ?3"
    can_stop_any = snap.one(f"SELECT 1 FROM claims WHERE {slot} AND lane = 0", snap.ns, subject, relation)
    lanes = "" if can_stop_any else f"AND lane IN (SELECT lane FROM claims WHERE {slot} AND is_end)"
    rows = snap.db.execute(
        f"""SELECT seq FROM claims WHERE {slot} {lanes} AND NOT is_end AND start < ?4
            ORDER BY start DESC, observed DESC, seq DESC LIMIT {_MAX_STOPPED_CLAIMS}""",
        (snap.ns, subject, relation, moment.period[1]),
    )
    return (claim for (seq,) in rows.fetchall() if _counts(snap, moment, claim := snap.entry(seq)))


def is_read_from_text(
    snap: Snapshot, moment: Moment, subject: int, relation: str, object: int, start: int | None
) -> bool:
    """Whether an extractor gave a claim that starts then, and that could stop this object."""
    sql = """SELECT seq FROM claims WHERE ns = ? AND subject = ? AND relation = ? AND lane IN (0, ?) AND start = ?
             AND observation IS NOT NULL"""
    found = snap.several(snap.column(sql, snap.ns, subject, relation, object, start))
    return any("span" in claim.body and _counts(snap, moment, claim) for claim in found)


def is_revised(snap: Snapshot, observation: int, known: int | None) -> bool:
    marks = (mark for mark in texts.marks_on(snap, observation) if "span" not in mark.body)
    return any(mark.recorded <= or_latest(known) and not claims.retraction(snap, mark.seq, known) for mark in marks)


def _counts(snap: Snapshot, moment: Moment, claim: Entry[bodies.Claim]) -> bool:
    is_asserted = "status" not in claim.body and moment.sees(claim.recorded, claim.body["observed_at"])
    return (
        is_asserted and not claims.retraction(snap, claim.seq, moment.known) and not claims.hidden_part(snap, claim.seq)
    )

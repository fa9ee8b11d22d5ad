"""The reads that extraction and recall need: a text's claims and marks, and what is known of a subject."""

from collections.abc import Iterable, Iterator
from typing import Any

from graphmem import names
from graphmem.ledger import entities, facts
from graphmem.ledger.facts import Named
from graphmem.ledger.lessons import STATE
from graphmem.ledger.log import SPAN, Entry, Moment, Snapshot, as_json, or_latest
from graphmem.times import DAY

VAGUEST = 3_700 * DAY  # a decade, the longest period that a date can stand for

_NEAREST = 50  # claims that are looked at on either side of a date


def claims_of(at: Snapshot, observation: int) -> list[Entry]:
    """Every claim that was ever drawn from an observation, in order."""
    where = "position IN (SELECT ?1 + seq FROM claims INDEXED BY claims_observation WHERE ns = ?2 AND observation = ?3)"
    return list(at.select(where, at.ns * SPAN, at.ns, observation))


def told(at: Snapshot) -> Iterator[Entry]:
    """The observations that were given to an extractor."""
    return (entry for entry in at.entries(ops=["observation"]) if entry.body.get("told"))


def marks_by(at: Snapshot, observation: int) -> list[Entry]:
    return list(map(at.entry, at.column("SELECT seq FROM outdated WHERE ns = ? AND later = ?", at.ns, observation)))


def marks_on(at: Snapshot, observation: int) -> list[Entry]:
    return list(map(at.entry, at.column("SELECT seq FROM outdated WHERE ns = ? AND earlier = ?", at.ns, observation)))


def slot_claims(at: Snapshot, body: dict[str, Any], first: int, last: int, or_observed: bool = False) -> list[Entry]:
    """The latest live claims of the slot of `body` that start in a period, or else were observed in it."""
    subject, relation = entities.canonical(at, names.entity_id(body["subject"])), body["relation"]
    lane = ""
    if at.is_one(relation):
        lane = "AND lane = 0"
    elif "object" in body:
        lane = f"AND lane IN (0, {entities.canonical(at, names.entity_id(body['object']))})"
    seqs = at.column(
        f"""SELECT seq FROM claims WHERE ns = ?1 AND subject = ?2 AND relation = ?3 {lane} AND start <= ?5 AND live
            AND (start >= ?4 OR (?6 AND observed >= ?4)) ORDER BY start DESC LIMIT {_NEAREST}""",
        *(at.ns, subject, relation, first, last, or_observed),
    )
    return list(map(at.entry, seqs))


def containing(at: Snapshot, text: str) -> list[int]:
    """The latest observations that hold a text as it stands. For marks, such as `*`, which the index leaves out."""
    sql = f"""SELECT position % {SPAN} FROM log WHERE position BETWEEN ?1 AND ?1 + {SPAN - 1} AND op = 'observation'
              AND instr(json_extract(body, '$.text'), ?2) ORDER BY position DESC LIMIT 1000"""
    return at.column(sql, at.ns * SPAN, text)


def last_evidence(at: Snapshot, fact: int, known: int) -> list[int]:
    """The latest visible claims that state a fact, latest first."""
    return at.column(
        """SELECT claim FROM supports WHERE ns = ?1 AND fact = ?2 AND recorded_to > ?3 AND recorded_from <= ?3
           AND NOT hidden ORDER BY recorded_to DESC, claim DESC LIMIT 20""",
        *(at.ns, fact, known),
    )


def relations_of(at: Snapshot, subject: int) -> list[str]:
    """The relations in which anything was ever claimed of a subject, with one probe for each."""
    return at.column(
        """WITH RECURSIVE found(name) AS (
               SELECT min(relation) FROM claims WHERE ns = ?1 AND subject = ?2 UNION ALL
               SELECT (SELECT min(relation) FROM claims WHERE ns = ?1 AND subject = ?2 AND relation > name)
               FROM found WHERE name IS NOT NULL)
           SELECT name FROM found WHERE name IS NOT NULL LIMIT 500""",
        *(at.ns, subject),
    )


def bases(at: Snapshot, ids: Iterable[int]) -> list[int]:
    """Those of the plain names that have namesakes."""
    sql = """SELECT value FROM json_each(?2)
             WHERE EXISTS (SELECT 1 FROM entities INDEXED BY entities_base WHERE ns = ?1 AND base = value)"""
    return at.column(sql, at.ns, as_json(list(ids)))


def recent_facts(at: Snapshot, moment: Moment, count: int) -> list[Named]:
    """The facts that were last claimed, outside runs and skills, and hold."""
    found: dict[Named, None] = {}
    rows = at.db.execute(
        f"""SELECT position % {SPAN} FROM log WHERE position BETWEEN ?1 AND ?1 + {SPAN - 1} AND op = 'add'
            AND recorded <= ?2 AND json_extract(body, '$.relation') != '{STATE}'
            AND (json_extract(body, '$.observation') IS NULL OR json_extract(body, '$.span') IS NOT NULL)
            ORDER BY position DESC LIMIT ?3""",
        (at.ns * SPAN, or_latest(moment.known), 10 * count),
    )
    for body in (at.entry(seq).body for (seq,) in rows.fetchall()):
        subject, object = (
            entities.canonical(at, names.entity_id(body[end]), moment.known) for end in ("subject", "object")
        )
        found |= dict.fromkeys(facts.select(at, moment, subject, body["relation"], object))
    return list(found)[:count]

"""The reads that extraction and recall need: a text's claims and marks, and what is known of a subject."""

from collections.abc import Iterator
from functools import cache, partial
from heapq import nlargest

import orjson

from graphmem.ledger import bodies, entities, facts
from graphmem.ledger.added import lanes_meeting
from graphmem.ledger.claims import ends_of
from graphmem.ledger.facts import Named
from graphmem.ledger.lessons import LIFECYCLE, STATE
from graphmem.ledger.loads import IS_VOID
from graphmem.ledger.log import SPAN, Entry, Moment, Snapshot, or_latest, seq_of
from graphmem.values.times import DAY, UNKNOWN

VAGUEST = 3_700 * DAY  # a decade, the longest period that a date can stand for

_MAX_CLAIMS_OF_PASSAGE = 500
_NEAREST = 50  # claims that are looked at on either side of a date


def claims_of(snap: Snapshot, observation: int) -> list[Entry[bodies.Claim]]:
    """Every claim that was ever drawn from an observation, in order."""
    where = (
        "position IN (SELECT ?1 + seq FROM claim_rows INDEXED BY claims_observation WHERE ns = ?2 AND observation = ?3)"
    )
    return list(snap.select(where, snap.ns * SPAN, snap.ns, observation))


def claims_about(snap: Snapshot, observation: int, passage: str) -> list[Entry[bodies.Claim]]:
    """Those whose subject a passage of it names by its first word; or if there are none, whose object it names."""
    for end in ("said_subject", "said_object"):
        seqs = snap.column(
            f"""SELECT seq FROM claim_rows c INDEXED BY claims_observation
                CROSS JOIN entities e ON e.ns = c.ns AND e.id = c.{end}
                WHERE c.ns = ? AND observation = ? AND instr(?, substr(name, 1, instr(name || ' ', ' ') - 1))
                LIMIT {_MAX_CLAIMS_OF_PASSAGE}""",
            *(snap.ns, observation, passage),
        )
        if seqs:
            return list(snap.several(seqs))
    return []


def extractable(snap: Snapshot) -> Iterator[Entry]:
    """The observations that were given to an extractor."""
    return (entry for entry in snap.entries(ops=["observation"]) if entry.body.get("told"))


def speakers_by_account(snap: Snapshot) -> dict[str, str]:
    """The names under which the accounts of chats are stored, where their load has not been undone."""
    sql = f"""SELECT json_array(json_extract(body, '$.account'), json_extract(body, '$.speaker')) FROM log
              WHERE position BETWEEN ?1 * {SPAN} AND ?1 * {SPAN} + {SPAN - 1} AND op = 'observation'
              AND json_extract(body, '$.account') IS NOT NULL AND NOT {IS_VOID} GROUP BY 1"""
    return {account: speaker for account, speaker in map(orjson.loads, snap.column(sql, snap.ns)) if speaker}


def marks_by(snap: Snapshot, observation: int) -> list[Entry]:
    return list(
        map(snap.entry, snap.column("SELECT seq FROM outdated WHERE ns = ? AND later = ?", snap.ns, observation))
    )


def revised_by(snap: Snapshot, observation: int) -> list[Entry]:
    """The texts whose place the caller gave to this one. A mark with a span is only an extractor's guess."""
    return [snap.entry(seq_of(mark.body["target"])) for mark in marks_by(snap, observation) if "span" not in mark.body]


def marks_on(snap: Snapshot, observation: int) -> list[Entry]:
    return list(
        map(snap.entry, snap.column("SELECT seq FROM outdated WHERE ns = ? AND earlier = ?", snap.ns, observation))
    )


def slot_claims(snap: Snapshot, body: bodies.Claim, first: int, last: int, or_observed: bool = False) -> list[Entry]:
    """The latest live claims of the slot of `body` that start in a period, or else were observed in it."""
    (subject, object), relation = ends_of(snap, body), body["relation"]
    lanes = lanes_meeting(snap, subject, relation, object)
    seqs = snap.column(
        f"""SELECT seq FROM claims WHERE ns = ?1 AND subject = ?2 AND relation = ?3 AND {lanes} AND start <= ?5 AND live
            AND ends_by > {UNKNOWN if or_observed else "?4"}
            AND (start >= ?4 OR (?6 AND observed >= ?4)) ORDER BY start DESC LIMIT {_NEAREST}""",
        *(snap.ns, subject, relation, first, last, or_observed),
    )
    return list(map(snap.entry, seqs))


def events_told_before(snap: Snapshot, subject: int, relation: str, text: Entry) -> list[Entry[bodies.Claim]]:
    """The latest claims of some events that were drawn from earlier texts, whether or not they stand. Latest first."""
    seqs = snap.column(
        f"""SELECT seq FROM claims WHERE ns = ?1 AND subject = ?2 AND relation = ?3 AND lane < 0
            AND (observed < ?4 AND observation IS NOT NULL OR observed = ?4 AND observation < ?5)
            ORDER BY lane LIMIT {_NEAREST}""",
        *(snap.ns, subject, relation, text.body["observed_at"], text.seq),
    )
    return list(map(snap.entry, seqs))


def containing(snap: Snapshot, text: str) -> list[int]:
    """The latest observations that hold a text as it stands. For marks, such as `*`, which the index leaves out."""
    sql = f"""SELECT position % {SPAN} FROM log WHERE position BETWEEN ?1 AND ?1 + {SPAN - 1} AND op = 'observation'
              AND instr(json_extract(body, '$.text'), ?2) ORDER BY position DESC LIMIT 1000"""
    return snap.column(sql, snap.ns * SPAN, text)


def relations_of(snap: Snapshot, subject: int, most: int = 500) -> list[str]:
    """The relations in which anything was ever claimed of a subject, with one probe for each."""
    walk = """WITH RECURSIVE found(name) AS (
                  SELECT min(relation) FROM {0} WHERE ns = ?1 AND subject = ?2 UNION ALL
                  SELECT (SELECT min(relation) FROM {0} WHERE ns = ?1 AND subject = ?2 AND relation > name)
                  FROM found WHERE name IS NOT NULL)
              SELECT name FROM found WHERE name IS NOT NULL LIMIT ?3"""
    return sorted(
        {name for table in ("claim_rows", "facts") for name in snap.column(walk.format(table), snap.ns, subject, most)}
    )


def relations_in_use(snap: Snapshot) -> list[str]:
    """Those with a claim that can be seen, other than the states of skills and of what has had feedback."""
    used = snap.column("SELECT relation FROM relations WHERE ns = ? AND is_in_use ORDER BY relation", snap.ns)
    left_out = {STATE, LIFECYCLE, *entities.relations_of_hidden_claims(snap)}
    return [name for name in used if name not in left_out]


def recent_facts(snap: Snapshot, moment: Moment, count: int) -> list[Named]:
    """The facts that were last claimed, outside runs and skills, and hold or have happened."""
    found: dict[Named, None] = {}
    select = cache(partial(facts.select, snap, moment, happened=True))
    loose = snap.column(
        f"""SELECT position % {SPAN} FROM log WHERE position BETWEEN ?1 AND ?1 + {SPAN - 1} AND op = 'add'
            AND recorded <= ?2 AND json_extract(body, '$.relation') NOT IN ('{STATE}', '{LIFECYCLE}')
            AND (json_extract(body, '$.observation') IS NULL OR json_extract(body, '$.span') IS NOT NULL)
            ORDER BY position DESC LIMIT ?3""",
        *(snap.ns * SPAN, or_latest(moment.known), 10 * count),
    )
    in_segments = snap.all(
        f"""SELECT position - ?1, count FROM segments WHERE position BETWEEN ?1 AND ?1 + {SPAN - 1} AND recorded <= ?2
            ORDER BY position DESC LIMIT 2""",
        *(snap.ns * SPAN, or_latest(moment.known)),
    )
    latest = nlargest(10 * count, [*loose, *(seq for first, rows in in_segments for seq in range(first, first + rows))])
    for body in (snap.entry(seq).body for seq in latest):
        subject, object = ends_of(snap, body, moment.known)
        held, start = select(subject, body["relation"], object), body.get("valid_from", UNKNOWN)
        found |= dict.fromkeys(f for f in held if not f.version.is_event or f.version.valid_from == start)
        if len(found) >= count:
            break
    return list(found)[:count]

"""Reads about claims and observations, and why a slot stopped."""

from collections.abc import Iterator
from typing import Literal

from graphmem.ledger import bodies, entities
from graphmem.ledger.added import lanes_meeting
from graphmem.ledger.log import Entry, Snapshot, or_latest, read_definitions, recorded_sql, seq_of
from graphmem.ledger.versions import Version
from graphmem.values import names, properties, timeline
from graphmem.values.records import Claim, Observation
from graphmem.values.timeline import Interval, Span
from graphmem.values.times import DAY, OPEN, UNKNOWN, Period, optional_datetime, to_datetime

_MAX_IMPORT_GAP = 1_000_000  # microseconds between the place and the recorded time of a step without a time
TIMELINE_COLUMNS = "start, observed, seq, object, valid_to, is_end, lacking_from, properties, also"
IN_FORCE = "recorded_from <= ?2 AND ?2 < recorded_to"  # of a retraction, at the recorded time ?2
_STANDING = f"""{recorded_sql("c.ns", "c.seq")} <= ?2
    AND NOT EXISTS (SELECT 1 FROM retractions WHERE ns = c.ns AND seq = c.seq AND {IN_FORCE})"""


def standing(
    snap: Snapshot, subject: int | None, relation: str | None, known: int | None
) -> Iterator[Entry[bodies.Claim]]:
    """The claims recorded and not retracted by `known`, hidden ones included, in order of arrival."""
    where, moment = f"c.ns = ?1 AND {_STANDING}", or_latest(known)
    where += " AND relation = ?3" if relation is not None else " AND ?3 IS NULL"
    if subject is None:
        seqs = snap.column(f"SELECT seq FROM claims c WHERE {where}", snap.ns, moment, relation)
    else:
        # The table files a claim under what its subject's name means now, which a merge may have changed.
        seqs = [
            seq
            for said in entities.members(snap, subject, known)
            for seq in snap.column(
                f"SELECT seq FROM claims c WHERE {where} AND subject = ?4 AND said_subject = ?5",
                *(snap.ns, moment, relation, entities.canonical(snap, said), said),
            )
        ]
    return snap.several(seqs)


def later_in_slot(snap: Snapshot, claim: Entry[bodies.Claim], until: int) -> Iterator[Entry[bodies.Claim]]:
    """The claims that arrived after this one, up to a place in the log, and that could stop it."""
    subject, object = ends_of(snap, claim.body)
    sql = """SELECT seq FROM claims WHERE ns = ? AND subject = ? AND relation = ? AND lane IN (0, ?)
             AND seq > ? AND seq <= ?"""
    return snap.several(snap.column(sql, snap.ns, subject, claim.body["relation"], object, claim.seq, until))


def has_undated(snap: Snapshot, period: Period) -> bool:
    sql = "SELECT 1 FROM undated_days WHERE ns = ? AND day BETWEEN ? AND ?"
    return snap.one(sql, snap.ns, period.start // DAY, (period.end - 1) // DAY) is not None


def undated_days(snap: Snapshot) -> list[int]:
    return snap.column("SELECT day FROM undated_days WHERE ns = ?", snap.ns)


def starting_in(snap: Snapshot, subject: int, relation: str, object: int, period: Period) -> Iterator[timeline.Claim]:
    """The claims that count, start in the period, and could stop a claim of this object or be stopped by it."""
    lanes = lanes_meeting(snap, subject, relation, object)
    sql = f"""SELECT {TIMELINE_COLUMNS} FROM claims WHERE ns = ?1 AND subject = ?2 AND relation = ?3 AND {lanes}
              AND start >= ?4 AND ends_by > ?4 AND start < ?5 AND live ORDER BY start"""
    return map(timeline.Claim._make, snap.all(sql, snap.ns, subject, relation, *period))


def hidden_part(snap: Snapshot, seq: int) -> Literal["whole", "text"] | None:
    """How much of an entry is hidden."""
    whole = snap.one("SELECT max(whole) FROM hidden WHERE ns = ? AND seq = ?", snap.ns, seq)[0]
    return None if whole is None else "whole" if whole else "text"


def hidden_by(snap: Snapshot, seq: int) -> list[int]:
    """The entries whose forgetting or erasure hides this one."""
    return snap.column("SELECT cause FROM hidden WHERE ns = ? AND seq = ?", snap.ns, seq)


def retraction(snap: Snapshot, seq: int, known: int | None = None) -> Entry[bodies.Retract] | None:
    """The entry by which this one stands retracted."""
    row = snap.one(
        f"SELECT retraction FROM retractions WHERE ns = ?1 AND seq = ?3 AND {IN_FORCE}", snap.ns, or_latest(known), seq
    )
    return snap.entry(row[0]) if row else None


def claim(snap: Snapshot, entry: Entry[bodies.Claim]) -> Claim:
    body, quote = entry.body, None
    source = source_of(snap, entry) if "observation" in body else None
    if source and "span" in body and "text" in source.body and not hidden_part(snap, source.seq):
        quote = source.body["text"][slice(*body["span"])]
    return Claim(
        entry.id,
        "add" if entry.op == "add" else "end",
        names.spelling(body["subject"]),
        body["relation"],
        names.spelling(body["object"]) if "object" in body else None,
        optional_datetime(body.get("valid_from")),
        optional_datetime(body.get("valid_to", body.get("at"))),
        to_datetime(body["observed_at"]),
        to_datetime(entry.recorded),
        body.get("status", "asserted"),
        body.get("confidence"),
        body.get("source"),
        source.public_id if source else None,
        quote,
        properties.from_log(body.get("properties", {})),
        body.get("also", False),
    )


def source_of(snap: Snapshot, entry: Entry) -> Entry:
    """The observation that states a claim. One that was written directly is its own."""
    return snap.source(seq_of(entry.body["observation"])) if "observation" in entry.body else entry


def observation_fields(
    entry: Entry, is_hidden: bool = False
) -> tuple[str, str, str | None, str | None, str | None, int]:
    """The id, kind, text, speaker, status and observed time of an observation or a claim's record."""
    body = entry.body
    observed = body["observed_at"]
    if entry.op == "observation":
        text = None if is_hidden else body.get("text")
        return entry.public_id, body["kind"], text, body.get("speaker"), body.get("status"), observed
    words = f"{names.spelling(body['subject'])} {body['relation']}"
    if "object" in body:
        words += " " + names.as_text(names.spelling(body["object"]))
    if entry.op == "end":
        words += " ended"
    return entry.id, "record", words, body.get("source"), body.get("status", "asserted"), observed


def observation(snap: Snapshot, entry: Entry) -> Observation:
    id, kind, text, speaker, status, observed = observation_fields(entry, hidden_part(snap, entry.seq) is not None)
    said = None if is_untimed(snap, entry) else to_datetime(observed)
    return Observation(id, kind, text, speaker, status, said, to_datetime(entry.recorded))


def is_untimed(snap: Snapshot, entry: Entry) -> bool:
    """Whether it is a step or a result whose log gave no time, and which is only placed at its import."""
    is_step = entry.op == "action" or ("run" in entry.body and entry.body.get("kind") == "result")
    return is_step and own_time(entry, snap.entry(seq_of(entry.body["run"]))) is None


def own_time(entry: Entry, run: Entry) -> int | None:
    """When a run or an event of it happened, if its source said so.

    The first readers left no mark where it did not. There, both it and its run are placed just when they were stored.
    """
    is_unmarked = "reading" not in run.body and run.body.get("format") != "recorded"
    is_from_a_file = entry.key is not None and entry.ref is None
    is_at_import = is_unmarked and is_from_a_file and _is_placed_as_stored(entry) and _is_placed_as_stored(run)
    placed: int = entry.body.get("observed_at", entry.body.get("at"))
    return None if entry.body.get("untimed") or is_at_import else entry.body.get("taken_at", placed)


def _is_placed_as_stored(entry: Entry) -> bool:
    placed: int = entry.body.get("observed_at", entry.body.get("at"))
    return abs(placed - entry.recorded) < _MAX_IMPORT_GAP


def why_stopped(
    snap: Snapshot, fact: Version, known: int | None
) -> tuple[Literal["ended", "expired", "dependency"], str | None]:
    """The reason for a fact's end, and the relation that it depended on, if that is the reason."""
    definitions = read_definitions(snap.db, snap.ns, known) if known is not None else snap.definitions

    def parents(relation: str) -> dict[str, list[Interval]]:
        on = definitions[relation].depends_on if relation in definitions else ()
        return {name: timeline.values(spans(name)) for name in on}

    def spans(relation: str) -> list[Span]:
        slot = [
            timeline_claim(entry, entities.canonical(snap, said_object(entry), known), lacking_from(snap, entry, known))
            for entry in standing(snap, fact.subject, relation, known)
            if "status" not in entry.body
        ]
        one = relation in definitions and definitions[relation].cardinality == "one"
        return timeline.spans(slot, one, list(parents(relation).values()))

    last = [s for s in spans(fact.relation) if s.claim.object == fact.object and s.stop == fact.valid_to]
    if last and last[-1].reason == "dependency":
        start = last[-1].claim.start
        stops = {name: timeline.Dependency(on).stop(start) for name, on in parents(fact.relation).items()}
        return "dependency", min(stops, key=stops.__getitem__)
    # Superseded with no successor in sight: the successor is hidden, or itself ended at once.
    return "expired" if last and last[-1].reason == "expired" else "ended", None


def start_of(claim: Entry[bodies.Claim]) -> int:
    return claim.body.get("at", claim.body.get("valid_from", UNKNOWN))


def said_object(entry: Entry[bodies.Claim]) -> int:
    return names.entity_id(entry.body["object"]) if "object" in entry.body else timeline.ANY


def ends_of(snap: Snapshot, claim: bodies.Claim, known: int | None = None) -> tuple[int, int]:
    """The entities that its subject and object mean, after merges."""
    subject = entities.canonical(snap, names.entity_id(claim["subject"]), known)
    if "object" not in claim:
        return subject, timeline.ANY
    return subject, entities.canonical(snap, names.entity_id(claim["object"]), known)


def lacking_from(snap: Snapshot, claim: Entry[bodies.Claim], known: int | None) -> int:
    sql = "SELECT lacking_from FROM lacks WHERE ns = ? AND claim = ? AND recorded <= ? ORDER BY seq DESC LIMIT 1"
    row = snap.one(sql, snap.ns, claim.seq, or_latest(known)) if "snapshot" in claim.body else None
    return int(row[0]) if row else OPEN


def timeline_claim(entry: Entry[bodies.Claim], object: int, lacking_from: int = OPEN) -> timeline.Claim:
    body = entry.body
    observed = body["observed_at"]
    if entry.op == "end":
        return timeline.Claim(body["at"], observed, entry.seq, object, OPEN, 1)
    start, about = (
        body.get("valid_from", UNKNOWN),
        properties.to_text(body["properties"]) if "properties" in body else "",
    )
    valid_to, also = body.get("valid_to", OPEN), 1 if body.get("also") else 0
    return timeline.Claim(start, observed, entry.seq, object, valid_to, 0, lacking_from, about, also)

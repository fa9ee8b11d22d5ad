"""Whether a stored text still stands, as far as its claims tell, and when it was last confirmed."""

from dataclasses import dataclass, field

from graphmem.ledger import added, bodies, claims, entities, facts, texts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Entry, Moment, Snapshot, or_latest, seq_of
from graphmem.recall.prompts import day
from graphmem.values import names, times
from graphmem.values.rows import cell
from graphmem.values.times import DAY, OPEN, UNKNOWN


@dataclass(slots=True)
class Standing:
    confirmed: int
    reason: str | None = None  # why it is outdated
    spans: list[list[int]] | None = field(default_factory=list)  # the outdated words; None for all of them
    successors: list[int] = field(default_factory=list)  # the texts that took its place
    subjects: set[int] = field(default_factory=set)  # of its claims
    relations: set[str] = field(default_factory=set)


def standing(snap: Snapshot, entry: Entry, moment: Moment) -> Standing:
    observed = entry.body["observed_at" if entry.op == "observation" else "at"]
    found, confirmations = Standing(observed), []
    if claims.retraction(snap, entry.seq, moment.known):
        return Standing(observed, "it was retracted", None)
    for mark in texts.marks_on(snap, entry.seq):
        later = snap.entry(seq_of(mark.body["observation"]))
        void = any(claims.retraction(snap, part.seq, moment.known) for part in (mark, later))
        if moment.sees(mark.recorded, later.body["observed_at"]) and not void:
            by = "a later text" if claims.hidden_part(snap, later.seq) == "whole" else later.public_id
            return Standing(observed, f"{'outdated' if 'span' in mark.body else 'revised'} by {by}", None, [later.seq])
    for claim in texts.claims_of(snap, entry.seq):
        body, retraction = claim.body, claims.retraction(snap, claim.seq)
        taken_back = retraction is not None and moment.knows(retraction.recorded)
        was_reextracted = retraction and taken_back and "by" in retraction.body
        if not moment.knows(claim.recorded) or "status" in body or was_reextracted:
            continue
        subject = entities.canonical(snap, names.entity_id(body["subject"]), moment.known)
        object = entities.canonical(snap, claims.said_object(claim), moment.known)
        found.subjects.add(subject)
        found.relations.add(body["relation"])
        relation = body["relation"]
        is_event = snap.is_events(relation)
        if is_event and not taken_back:  # what has happened stays so
            continue
        rival = None if snap.is_one(relation) else object or None
        held = [] if is_event else facts.select(snap, moment, subject, relation, rival)
        same = [fact for fact in held if fact.version.object == object]
        if not same:  # an added value neither replaces nor is replaced
            held = [f for f in held if "also" not in body and not added.is_only_added(snap, f.version, moment.known)]
        if claim.op == "add" and same:
            confirmations.append(latest_source(snap, same[0], moment).body.get("observed_at", observed))
        elif problem := "was retracted" if taken_back else _why_outdated(snap, claim, same, held, moment):
            parts = [body[part] for part in ("subject", "relation", "object") if part in body]
            said = " ".join(cell(names.spelling(part)) for part in parts)
            found.reason = found.reason or f"{said} {problem}"
            found.spans = [*found.spans, body["span"]] if found.spans is not None and "span" in body else None
            found.successors += [latest_source(snap, fact, moment).seq for fact in held]
    if confirmations and not found.reason:
        found.confirmed = max(observed, min(confirmations))
    return found


def _why_outdated(
    snap: Snapshot, claim: Entry[bodies.Claim], same: list[Named], held: list[Named], moment: Moment
) -> str | None:
    body = claim.body
    assert moment.valid is not None
    if claim.op == "end":
        resumed = same and body["at"] <= same[0].version.valid_from
        return f"holds again, since {_start_day(snap, same[0], moment)}" if resumed else None
    if body.get("valid_to", OPEN) <= body["observed_at"] or body.get("valid_from", UNKNOWN) > moment.valid:
        return None  # it told of the past, or of what is yet to come
    return (
        f"was replaced by {cell(held[0].object)} on {_start_day(snap, held[0], moment)}" if held else "no longer holds"
    )


def _start_day(snap: Snapshot, fact: Named, moment: Moment) -> str:
    """Of the value, which is older than the fact if only its properties have changed."""
    version, start = fact.version, fact.version.valid_from
    history = (
        facts.select(snap, Moment(None, moment.known), *version.slot, version.object) if version.properties else []
    )
    for earlier in sorted((other.version for other in history), key=lambda other: -other.valid_from):
        start = earlier.valid_from if earlier.valid_to == start else start
    return day(times.optional_datetime(start))


def latest_source(snap: Snapshot, fact: Named, moment: Moment) -> Entry:
    """The observation that last stated a fact by then, or else the first to state it afterwards."""
    known = or_latest(moment.known)
    stating = list(map(snap.entry, texts.last_evidence(snap, fact.version.id, known)))
    seen = [claim for claim in stating if moment.sees(claim.recorded, claim.body["observed_at"])]
    return claims.source_of(snap, max(seen, key=lambda claim: claim.body["observed_at"]) if seen else stating[-1])


def fade(age: float, half_life: float | None) -> float:
    """`age` is in microseconds, and counts as zero if it lies in the future."""
    return 1.0 if half_life is None else float(0.5 ** (max(age, 0) / DAY / half_life))

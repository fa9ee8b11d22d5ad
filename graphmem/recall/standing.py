"""Whether a stored text still stands, as far as its claims tell, and when it was last confirmed."""

from dataclasses import dataclass, field
from typing import NamedTuple

from graphmem.ledger import added, bodies, claims, facts, texts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Entry, Moment, Snapshot, or_latest, seq_of
from graphmem.recall.prompts import day
from graphmem.values import names, times
from graphmem.values.rows import cell, shorten
from graphmem.values.times import DAY, OPEN, UNKNOWN

RETRACTED = "it was retracted"

_MAX_NAME_LENGTH = 100  # in a reason


class Lapse(NamedTuple):
    """Why a text, or one claim of it, no longer holds."""

    reason: str
    claim: Entry[bodies.Claim] | None = None
    successors: tuple[int, ...] = ()  # the texts that say what holds now
    is_taken_back: bool = False  # by the caller, who retracted or revised it; so there is no guess to overrule
    since: int | None = None


@dataclass(slots=True)
class Standing:
    confirmed: int
    lapses: list[Lapse] = field(default_factory=list)
    holding: list[Entry[bodies.Claim]] = field(default_factory=list)  # its other claims
    subjects: set[int] = field(default_factory=set)  # of all its claims
    relations: set[str] = field(default_factory=set)

    @property
    def reason(self) -> str | None:
        return self.lapses[0].reason if self.lapses else None


def standing(snap: Snapshot, entry: Entry, moment: Moment, passage: str | None = None) -> Standing:
    """With a `passage`, only the claims about what it names are judged: a tool's result may have thousands."""
    observed = entry.body["observed_at" if entry.op == "observation" else "at"]
    found, confirmations = Standing(observed), []
    if claims.retraction(snap, entry.seq, moment.known):
        return Standing(observed, [Lapse(RETRACTED, is_taken_back=True)])
    for mark in texts.marks_on(snap, entry.seq):
        later = snap.entry(seq_of(mark.body["observation"]))
        void = any(claims.retraction(snap, part.seq, moment.known) for part in (mark, later))
        if moment.sees(mark.recorded, later.body["observed_at"]) and not void:
            by = "a later text" if claims.hidden_part(snap, later.seq) == "whole" else later.public_id
            if "span" not in mark.body:
                return Standing(observed, [Lapse(f"revised by {by}", None, (later.seq,), is_taken_back=True)])
            found.lapses.append(Lapse(f"outdated by {by}", None, (later.seq,)))
    for claim in texts.claims_of(snap, entry.seq) if passage is None else texts.claims_about(snap, entry.seq, passage):
        retraction = claims.retraction(snap, claim.seq)
        was_reextracted = retraction and moment.knows(retraction.recorded) and "by" in retraction.body
        if not moment.knows(claim.recorded) or "status" in claim.body or was_reextracted:
            continue
        found.subjects.add(claims.ends_of(snap, claim.body, moment.known)[0])
        found.relations.add(claim.body["relation"])
        if isinstance(judged := judge(snap, claim, moment), Lapse):
            found.lapses.append(judged)
            continue
        found.holding.append(claim)
        if judged is not None:
            confirmations.append(latest_claim(snap, judged, moment).body["observed_at"])
    if confirmations and not found.lapses:
        found.confirmed = max(observed, min(confirmations))
    return found


def judge(snap: Snapshot, claim: Entry[bodies.Claim], moment: Moment) -> Lapse | Named | None:
    """Why a claim no longer holds; or the fact that holds by it; or None if it tells of no present state."""
    assert moment.valid is not None
    body, relation = claim.body, claim.body["relation"]
    subject, object = claims.ends_of(snap, claim.body, moment.known)
    is_taken_back, is_event = claims.retraction(snap, claim.seq, moment.known) is not None, snap.is_events(relation)
    if is_event and not is_taken_back:  # what has happened stays so
        return None
    rival = None if snap.is_one(relation) else object or None
    held = [] if is_event else facts.select(snap, moment, subject, relation, rival)
    same, since = next((fact for fact in held if fact.version.object == object), None), None
    if claim.op == "add" and same:
        return same
    if is_taken_back:
        problem = "was retracted"
    elif claim.op == "end":
        if not same or body["at"] > same.version.valid_from:
            return None
        problem = f"holds again, since {_start_day(snap, same, moment)}"
    elif body.get("valid_to", OPEN) <= body["observed_at"] or body.get("valid_from", UNKNOWN) > moment.valid:
        return None  # it told of the past, or of what is yet to come
    else:
        since, problem = _how_it_stopped(snap, claim, subject, object, moment)
    said = " ".join(_name(names.spelling(body[part])) for part in ("subject", "relation", "object") if part in body)
    successors = tuple(latest_source(snap, fact, moment).seq for fact in held[:3])
    return Lapse(f"{said} {problem}", claim, successors, is_taken_back, since)


def _how_it_stopped(
    snap: Snapshot, claim: Entry[bodies.Claim], subject: int, object: int, moment: Moment
) -> tuple[int, str]:
    """When, and in words. Its successor is the value that began then, and not the one that holds now."""
    relation, stop, last = claim.body["relation"], claims.start_of(claim), None
    history = facts.select(snap, Moment(None, moment.known), subject, relation, object)
    for version in sorted((fact.version for fact in history), key=lambda version: version.valid_from):
        if version.valid_from <= stop < version.valid_to:  # a change of properties leaves the value standing
            stop, last = version.valid_to, version
    when, is_replaceable = day(times.optional_datetime(stop)), snap.is_one(relation) and "also" not in claim.body
    then = facts.select(snap, Moment(stop, moment.known), subject, relation) if is_replaceable else []
    for fact in sorted(then, key=lambda fact: -fact.version.valid_from):
        follows = last is None or fact.version.valid_from == stop  # one that never held lost to what held at its start
        if follows and not added.is_only_added(snap, fact.version, moment.known):
            return stop, f"was replaced by {_name(fact.object)} on {when}"
    if last and relation in snap.definitions and snap.definitions[relation].depends_on:
        if parent := claims.why_stopped(snap, last, moment.known)[1]:
            return stop, f"no longer holds, since {parent} changed on {when}"
    return stop, f"no longer holds, since {when}"


def _name(value: object) -> str:
    return shorten(cell(value), _MAX_NAME_LENGTH)


def _start_day(snap: Snapshot, fact: Named, moment: Moment) -> str:
    """Of the value, which is older than the fact if only its properties have changed."""
    version, start = fact.version, fact.version.valid_from
    history = (
        facts.select(snap, Moment(None, moment.known), *version.slot, version.object) if version.properties else []
    )
    for earlier in sorted((other.version for other in history), key=lambda other: -other.valid_from):
        start = earlier.valid_from if earlier.valid_to == start else start
    return day(times.optional_datetime(start))


def latest_claim(snap: Snapshot, fact: Named, moment: Moment) -> Entry[bodies.Claim]:
    """The claim that last stated a fact by then, or else the first to state it afterwards."""
    stating = list(map(snap.entry, facts.last_evidence(snap, fact.version, or_latest(moment.known), 20)))
    seen = [claim for claim in stating if moment.sees(claim.recorded, claim.body["observed_at"])]
    return max(seen, key=lambda claim: claim.body["observed_at"]) if seen else stating[-1]


def latest_source(snap: Snapshot, fact: Named, moment: Moment) -> Entry:
    return claims.source_of(snap, latest_claim(snap, fact, moment))


def fade(age: float, half_life: float | None) -> float:
    """`age` is in microseconds, and counts as zero if it lies in the future."""
    return 1.0 if half_life is None else float(0.5 ** (max(age, 0) / DAY / half_life))

"""Makes an extractor's proposals the claims of a text, and places those whose dates are vague."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from graphmem.facts import corrected, door
from graphmem.ledger import backlog, bodies, claims, entities, texts
from graphmem.ledger.log import Entry
from graphmem.ledger.transaction import Transaction
from graphmem.text.protocol import Outdated, Proposal, span_of
from graphmem.text.showing import ExtractionError
from graphmem.values import names, properties, times
from graphmem.values.errors import InputError, quoted
from graphmem.values.statement import Statement
from graphmem.values.times import Period

_SECOND = 1_000_000


class Applied(NamedTuple):
    added: int
    retracted: int
    problem: str | None = None  # the first proposal that the door refused


class _RefusedError(InputError):
    """The door refused one proposal. The extractor cannot know the store's relations, so its others still count."""


def apply(tx: Transaction, entry: Entry, proposals: Iterable[object]) -> Applied:
    """Make these the claims of an observation. What stays the same keeps its id, and what a user took back stays so."""
    tx.flush()
    if not backlog.is_readable(tx, entry.seq):
        return Applied(0, 0)
    backlog.remove(tx, entry)
    standing, taken_back = defaultdict[object, list[Entry]](list), Counter[object]()
    for old in [*texts.claims_of(tx, entry.seq), *texts.marks_by(tx, entry.seq)]:
        if "span" not in old.body:  # it came from a tool result's structure, or from the caller
            continue
        if (retraction := claims.retraction(tx, old.seq)) is None:
            standing[_identity(old.op, old.body)].append(old)
        elif "by" not in retraction.body or "observation" in retraction.body:  # by a user, or by a correction
            taken_back[_identity(old.op, old.body)] += 1
    added, seen, settled, refusals = 0, set(taken_back), set[object](), []
    near = 0  # where the last quotation began. The next is seldom far, so a long text is not searched for each
    replaced = set[str]()
    for proposal in proposals:
        try:
            for op, body in _entries(tx, entry, proposal, near):
                near = body["span"][0]
                # A state that is said twice is one claim, and an event that is told twice is two.
                if (identity := _identity(op, body)) in seen and not tx.is_events(body.get("relation", "")):
                    continue
                if standing[identity]:
                    standing[identity].pop(0)
                elif taken_back[identity]:
                    taken_back[identity] -= 1
                else:
                    tx.append(op, body)
                    _replace_vague(tx, op, body, settled)
                    added += 1
                    if isinstance(proposal, Proposal) and proposal.replaces:
                        corrected.replace(tx, _corrected_event(tx, proposal.replaces), entry.id)
                        replaced.add(proposal.replaces)
                seen.add(identity)
        except _RefusedError as error:
            refusals.append(str(error))
        except InputError as error:
            raise ExtractionError(f"it proposed a bad claim: {error}") from error
    for old in (dropped := [old for same in standing.values() for old in same]):
        if not any(wrong.id in replaced for _, wrong in corrected.pairs(tx, old)):
            corrected.undo(tx, old)
        tx.append("retract", bodies.Retract(target=old.id, by="extraction"))
    tx.flush()
    others = f" (and {len(refusals) - 1:,} more)" if len(refusals) > 1 else ""
    return Applied(added, len(dropped), f"a claim was refused{others}: {refusals[0]}" if refusals else None)


def _corrected_event(tx: Transaction, id: str) -> Entry:
    claim = tx.find(id)
    if claim.op != "add" or "observation" not in claim.body or not tx.is_events(claim.body.get("relation", "")):
        raise InputError(f"it replaces {quoted(id)}, which is no event of an earlier text")
    return claim


def _identity(op: str, body: Mapping[str, Any]) -> tuple[object, ...]:
    """What makes two claims of one text the same. A vague date counts as it was written."""
    terms = [names.entity_id(body[part]) for part in ("subject", "object") if part in body]
    start = tuple(body["vague"]) if "vague" in body else body.get("valid_from", body.get("at"))
    described = properties.to_text(body.get("properties"))
    return (
        op,
        *terms,
        start,
        described,
        *(body.get(part) for part in ("relation", "valid_to", "status", "target", "also")),
    )


def _entries(tx: Transaction, entry: Entry, proposal: object, near: int) -> Iterable[tuple[str, Any]]:
    if not isinstance(proposal, Proposal | Outdated):
        raise InputError(f"{quoted(proposal)} is neither a Proposal nor an Outdated")
    if (span := span_of(entry.body["text"], proposal.quote, near)) is None:
        raise InputError(f"its quote {quoted(proposal.quote)} is not in the text")
    observed = entry.body["observed_at"]
    if isinstance(proposal, Outdated):
        target = tx.find(proposal.observation)
        if target.op != "observation" or (target.body["observed_at"], target.seq) >= (observed, entry.seq):
            raise InputError(f"{quoted(proposal.observation)} is no earlier observation")
        yield "outdate", bodies.Outdate(target=target.id, observation=entry.id, span=list(span))
        return
    if (op := proposal.op) not in ("add", "end") or (op == "add" and proposal.object is None):
        raise InputError("it must be an add with an object, or an end")
    start, end = _period(proposal.valid_from, "valid_from"), _period(proposal.valid_to, "valid_to")
    expires = entry.body.get("expires_at")
    if expires is not None and op == "add" and proposal.at is None and (end is None or end.start > expires):
        if start and start.start >= expires:
            return
        end = Period(expires, expires)
    said = Statement(
        op, proposal.subject, names.relation_name(proposal.relation), proposal.object, start, end, observed
    )
    said = said._replace(status=proposal.status, confidence=proposal.confidence, observation=entry.id)
    said = said._replace(at=_period(proposal.at, "at"), properties=proposal.properties, also=proposal.also)
    if said.at and op == "end":
        raise InputError("the time of an end is its valid_to, and not `at`")
    try:
        body = door.prepare(tx, said._replace(cardinality="one" if proposal.cardinality == "one" else None))
    except InputError as error:
        raise _RefusedError(str(error)) from None
    body["span"], dated = list(span), end if op == "end" else start
    is_open = body.keys().isdisjoint(("status", "valid_to")) and not tx.is_events(said.relation)
    if dated and dated.start < min(dated.end, observed) and is_open:
        yield op, (placed := _placed(tx, op, {**body, "vague": [dated.start, min(dated.end - 1, observed)]}))
    else:
        yield op, (placed := body)
    if proposal.ongoing and op == "add" and is_open:
        if any(placed["valid_from"] < start for start, _ in _opposed(tx, op, placed, placed["valid_from"], observed)):
            yield op, {**body, "valid_from": observed}


def _period(when: Any, what: str) -> Period | None:
    return when if isinstance(when, Period) else times.period(when, what)


def _replace_vague(tx: Transaction, op: str, body: bodies.Claim, settled: set[object]) -> None:
    """News may arrive out of order, so a new claim may fall inside a vague date that is stored already.

    `settled` gathers the slots that have no such date, which the other claims of this text need not search again.
    """
    if op != "add" or not body.keys().isdisjoint(("status", "valid_to")):
        return
    lane = None if tx.is_one(body["relation"]) else names.entity_id(body["object"])
    if (slot := (names.entity_id(body["subject"]), body["relation"], lane)) not in settled:
        settled.add(slot)
        tx.flush()
        for other in texts.slot_claims(tx, body, body["observed_at"] - texts.VAGUEST, body["observed_at"]):
            if "vague" in other.body and other.body["observed_at"] > body["observed_at"]:
                settled.discard(slot)
                if not claims.hidden_part(tx, other.seq) and (moved := _placed(tx, other.op, other.body)) != other.body:
                    tx.append("retract", bodies.Retract(target=other.id, by="extraction"))
                    tx.append(other.op, moved)


def _placed(tx: Transaction, op: str, body: bodies.Claim) -> bodies.Claim:
    """A claim with a vague date, moved past the last moment in it at which the old value was said to hold."""
    first, last = body["vague"]
    # One text may tell of two moves, so the moment when it was said counts against neither.
    moments = [
        m for start, said in _opposed(tx, op, body, first, last) for m in (start, said) if m != body["observed_at"]
    ]
    held = [moment for moment in moments if first <= moment <= last]
    start = min(max(held) + _SECOND, last) if held else first
    return {**body, "at": start} if op == "end" else {**body, "valid_from": start}


def _opposed(tx: Transaction, op: str, body: bodies.Claim, first: int, last: int) -> Iterator[tuple[int, int]]:
    """The start and observed time of the earlier claims, from `first` to `last`, that this one would stop."""
    if op == "end" or (tx.is_one(body["relation"]) and "also" not in body):
        tx.flush()
        ours = entities.canonical(tx, names.entity_id(body["object"])) if "object" in body else None
        for other in texts.slot_claims(tx, body, first, last, or_observed=True):
            if other.op == "add" and "valid_to" not in other.body and other.body["observed_at"] <= body["observed_at"]:
                same = entities.canonical(tx, names.entity_id(other.body["object"])) == ours
                if ours is None or same == (op == "end"):  # an added value of another object is in another lane
                    yield claims.start_of(other), other.body["observed_at"]

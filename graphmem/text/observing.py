"""Stores a text, and then the claims that an extractor finds in it."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta, timezone
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar, cast

from graphmem.facts import corrected, door, reading, receipts, relations
from graphmem.identity import resolve
from graphmem.ledger import backlog, bodies, claims, entities, facts, keys, retries, slots, texts
from graphmem.ledger.log import LATEST, Entry, Moment, Snapshot, is_entry_id, seq_of
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.ledger.versions import Version
from graphmem.text import harness
from graphmem.text.protocol import Extractor, Message, Outdated, Proposal, span_of
from graphmem.values import limits, names, properties, times
from graphmem.values.errors import GraphmemError, InputError, quoted
from graphmem.values.lexical import singular
from graphmem.values.records import Claim, Extracted, Fact, Observation, Observed, Relation
from graphmem.values.rows import Rows
from graphmem.values.statement import Statement
from graphmem.values.times import UNKNOWN, Period

logger = logging.getLogger(__name__)

SPEAKER = "user"
T = TypeVar("T")
Earlier = Callable[[Entry], Sequence[Observation]]

_SECOND = 1_000_000
_MAX_PAUSE = 3600 * _SECOND  # between two turns that name no thread
_MAX_ENTRIES_BACK = 60
_MAX_TURNS_BACK = 8
_MAX_NAME_WORDS, _MAX_SEARCHED = 6, 20_000  # characters of a text, for the values that it names in a crowded slot
_MAX_READINGS = 3  # of one text, while others keep erasing or forgetting


class ExtractionError(GraphmemError):
    """The extractor failed. The text is stored all the same."""


class _OvertakenError(ExtractionError):
    """Something was erased or forgotten while the extractor read, and its proposals could bring that back."""


class Reader(NamedTuple):
    """What it takes to read a stored text."""

    ledger: Ledger
    extractor: Callable[[], Extractor]
    nearest: Earlier
    thread: Earlier
    using_store: Callable[[], AbstractContextManager[object]] = nullcontext  # around all but the extractor's own work


def store(
    tx: Transaction,
    text: str,
    observed: int | None,
    labels: Mapping[str, str | None],
    revises: object = None,
    key: int | None = None,
    extract: bool = True,
    ref: int | None = None,
    utc_offset: int = 0,
    metadata: Mapping[str, Any] | None = None,
    expires: int | None = None,
) -> Entry:
    """`extract` is unset for a text that is kept for search alone, such as an assistant's in a chat log."""
    if not (text := limits.prose(text, "text")).strip():
        raise InputError("text is empty")
    body: dict[str, Any] = {"kind": "message", "speaker": SPEAKER, "text": text, **({"told": True} if extract else {})}
    revised = None if revises is None else observation(tx, revises)
    body |= {
        name: revised.body[name]
        for name in ("kind", "speaker", "thread", "metadata")
        if revised and name in revised.body
    }
    for name, label in labels.items():
        if label is not None:
            body[name] = limits.checked(label, name)
            if not label.strip():
                raise InputError(f"{name} is empty")
    if is_entry_id(body.get("id", "")):
        raise InputError(f"the id {quoted(body['id'])} looks like one of graphmem's own; give another")
    if metadata is not None:
        if not isinstance(metadata, Mapping):
            raise InputError(f"metadata must be a dict, not {quoted(metadata)}")
        body["metadata"] = list(map(list, properties.to_log(metadata).items()))
    body = {name: value for name, value in (body | {"expires_at": expires}).items() if value not in (None, [])}
    content = keys.text_content(text, observed, body["kind"], body["speaker"], body.get("thread"))
    if body.keys() & {"metadata", "expires_at"}:
        content = (*content, body.get("metadata"), expires)
    earlier, own_key, own_ref = retries.find(tx, body.get("id"), content)
    if earlier:
        return earlier
    body["observed_at"] = tx.observed if observed is None else observed
    if expires is not None and expires <= body["observed_at"]:
        raise InputError("expires_at must be after the text was observed")
    if utc_offset:
        body["utc_offset"] = utc_offset
    if revised and body["observed_at"] < revised.body["observed_at"]:
        raise InputError(f"a revision cannot be observed before {revised.public_id}, which it revises")
    entry = tx.append("observation", cast(bodies.Observation, body), key or own_key, ref or own_ref)
    if revised:
        tx.append("outdate", bodies.Outdate(target=revised.id, observation=entry.id))
    return entry


def observation(snap: Snapshot, given: object) -> Entry:
    entry = snap.find(limits.checked(getattr(given, "id", given), "the id"))
    if entry.op != "observation":
        raise InputError(f"{entry.public_id} is not an observation")
    return entry


def _message(reader: Reader, entry: Entry, epoch: str) -> Message:
    ledger = reader.ledger

    @contextmanager
    def snapshot() -> Iterator[Snapshot]:
        with reader.using_store(), ledger.read() as snap:
            _check_epoch(snap, epoch)
            yield snap

    def held(subject: str) -> list[Fact]:
        with snapshot() as snap:
            return reading.to_facts(ledger, snap, _held_before(snap, entry, subject), None)

    def held_before(turn: Observation, subject: str) -> list[Fact]:
        with snapshot() as snap:
            earlier = snap.find(turn.id)
            found = _held_before(snap, earlier, subject) if earlier.op == "observation" else []
            return reading.to_facts(ledger, snap, found, None)

    def just_before() -> list[Observation]:
        with snapshot() as snap:
            return list(islice(_just_before(snap, entry), _MAX_TURNS_BACK))[::-1]

    def said_before(find: Earlier) -> Sequence[Observation]:
        with reader.using_store():
            return find(entry)

    def known_relations() -> list[Relation]:
        with snapshot() as snap:
            used = (name for name in texts.relations_in_use(snap) if not relations.ERASED.fullmatch(name))
            found = {name: Relation(name, "many", ()) for name in used}
            return list((found | {each.name: each for each in relations.visible(snap, None)}).values())

    def events(subject: str, relation: str) -> list[Claim]:
        with snapshot() as snap:
            return _events_before(snap, entry, subject, relation)

    def knows(name: str) -> bool:
        with snapshot() as snap:
            return entities.exists(snap, names.name_id(name))

    speaker, said = entry.body.get("speaker", SPEAKER), times.to_datetime(entry.body["observed_at"])
    if offset := entry.body.get("utc_offset"):
        said = said.astimezone(timezone(timedelta(seconds=offset)))
    nearest = partial(said_before, reader.nearest)
    thread = just_before if entry.body.keys().isdisjoint(("thread", "run")) else partial(said_before, reader.thread)
    text = harness.own_words(entry.body["text"]) if "run" in entry.body else entry.body["text"]
    return Message(text, speaker, said, held, nearest, thread, known_relations, held_before, events, knows)


def _just_before(snap: Snapshot, entry: Entry) -> Iterator[Observation]:
    """Of a text with no thread: what its speaker and the assistant said in the hour before, latest first."""
    for seq in range(entry.seq - 1, max(entry.seq - _MAX_ENTRIES_BACK, 0), -1):
        body = (earlier := snap.entry(seq)).body
        if earlier.op != "observation" or "thread" in body or "run" in body:
            continue
        if (
            not backlog.is_readable(snap, seq)
            or body.get("speaker") not in (entry.body.get("speaker"), "assistant")
            or not 0 <= entry.body["observed_at"] - body["observed_at"] <= _MAX_PAUSE
        ):
            return
        dates = map(times.to_datetime, (body["observed_at"], earlier.recorded))
        yield Observation(earlier.public_id, body["kind"], body["text"], body["speaker"], None, *dates)


def _check_epoch(snap: Snapshot, epoch: str) -> None:
    if snap.head.epoch != epoch:
        raise _OvertakenError("something was erased or forgotten each time that it was being read")


def _propose(reader: Reader, entry: Entry, epoch: str) -> list[Any]:
    """Ask the extractor. No transaction need be open: it may take long."""
    try:
        proposals = list(reader.extractor().extract(_message(reader, entry, epoch)))
    except _OvertakenError:
        raise
    except Exception as error:
        logger.debug("extraction from entry %d failed with %s", entry.seq, type(error).__name__)
        raise ExtractionError(str(error) if isinstance(error, GraphmemError) else repr(error)) from error
    with reader.using_store(), reader.ledger.read() as snap:
        _check_epoch(snap, epoch)
        return [*proposals, *_dropped(reader.ledger, snap, entry, proposals)]


def _dropped(ledger: Ledger, snap: Snapshot, entry: Entry, proposals: list[Any]) -> Iterator[Proposal]:
    """A revision ends the facts that rest on the revised text alone, unless it states them again."""
    said = [p for p in proposals if isinstance(p, Proposal) and p.op == "add" and p.status == "asserted"]
    restated = {tuple(names.fold(str(part)) for part in (p.subject, p.relation, p.object)) for p in said}
    for mark in (mark for mark in texts.marks_by(snap, entry.seq) if "span" not in mark.body):
        revised = snap.entry(seq_of(mark.body["target"]))
        subjects = dict.fromkeys(str(names.spelling(c.body["subject"])) for c in texts.claims_of(snap, revised.seq))
        for fact in reading.to_facts(
            ledger, snap, [f for s in filter(None, subjects) for f in _held_before(snap, entry, s)], None
        ):
            triple = fact.subject, fact.relation, fact.object
            is_restated = tuple(names.fold(str(part)) for part in triple) in restated
            if not is_restated and not fact.is_event and _rests_on(snap, fact, revised):
                yield Proposal(*triple, quote=entry.body["text"], op="end")


def _rests_on(snap: Snapshot, fact: Fact, revised: Entry) -> bool:
    """Whether all that states a fact is this text, or the ones that it revised in turn."""
    line = [revised]
    for text in line:
        line += [snap.entry(seq_of(m.body["target"])) for m in texts.marks_by(snap, text.seq) if "span" not in m.body]
    return {claim.observation for claim in fact.claims} <= {text.public_id for text in line}


def _held_before(snap: Snapshot, entry: Entry, subject: str) -> list[facts.Named]:
    """A subject's facts when a text was said, with those that the text itself has since closed."""
    own, named = texts.claims_of(snap, entry.seq), cache(partial(_names_in, entry.body["text"]))
    moments = {
        entry.body["observed_at"],
        *(claims.start_of(claim) - 1 for claim in own if claims.start_of(claim) != UNKNOWN),
    }
    found = {
        fact.version.id: fact
        for id in resolve.to_read(snap, subject, "subject", None)
        for moment in moments
        for fact in slots.at_hand(snap, Moment(moment), id, named)
        if moment == entry.body["observed_at"] or fact.version.valid_to == moment + 1
    }
    seqs = {claim.seq for claim in own}
    return [f for f in found.values() if not seqs or not seqs.issuperset(facts.evidence(snap, f.version, LATEST))]


def _names_in(text: str) -> set[int]:
    """The id that each run of a few words would have as a name, in the singular and the plural."""
    words = re.findall(r"[^\s,;!?]*[^\s,;!?.]", text[:_MAX_SEARCHED])
    runs = {" ".join(words[at : at + length]) for at in range(len(words)) for length in range(1, _MAX_NAME_WORDS + 1)}
    return {names.name_id(name) for run in runs for name in {run, run + "s", singular(run)}}


def _events_before(snap: Snapshot, entry: Entry, subject: str, relation: str) -> list[Claim]:
    """Those that stood when a text was said, with any that the text itself has since corrected."""
    found = []
    for id in resolve.to_read(snap, subject, "subject", None):
        for claim in texts.events_told_before(snap, entities.canonical(snap, id), relation, entry):
            retraction = claims.retraction(snap, claim.seq)
            correction = retraction.body.get("observation") if retraction else None
            stands = not retraction or (correction and seq_of(correction) >= entry.seq)
            if stands and "status" not in claim.body and not claims.hidden_part(snap, claim.seq):
                found.append(claims.claim(snap, claim))
    return found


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


def _events_that_stay(snap: Snapshot, entry: Entry) -> str | None:
    """An event cannot be ended, so a revision that tells of it again would count it twice, unnoticed."""
    for mark in (mark for mark in texts.marks_by(snap, entry.seq) if "span" not in mark.body):
        revised = snap.entry(seq_of(mark.body["target"]))
        for claim in texts.claims_of(snap, revised.seq):
            if snap.is_events(claim.body.get("relation", "")) and not claims.retraction(snap, claim.seq):
                return f"the events of {revised.public_id} stay; retract it if this text takes their place"
    return None


def observed(ledger: Ledger, snap: Snapshot, entry: Entry, closed: list[Version], problem: str | None) -> Observed:
    stated = [claim for claim in texts.claims_of(snap, entry.seq) if not claims.retraction(snap, claim.seq)]
    shown = Rows((claims.claim(snap, claim) for claim in stated if not claims.hidden_part(snap, claim.seq)), Claim)
    recorded = times.to_datetime(max(part.recorded for part in (entry, *stated)))
    text = None if claims.hidden_part(snap, entry.seq) else entry.body.get("text")
    superseded, is_pending = receipts.superseded(ledger, snap, closed), backlog.has(snap, entry.seq)
    return Observed(entry.public_id, text, recorded, shown, superseded, problem, is_pending)


def _read(
    reader: Reader,
    seq: int,
    is_wanted: Callable[[Snapshot], bool],
    finish: Callable[[Transaction, Entry, list[Any]], T],
) -> T | None:
    """Ask the extractor, and give its proposals to `finish`. None if there was nothing to store.

    Others may write while it is asked, so what held before is checked again in the transaction.
    """
    ledger, salt = reader.ledger, None
    for tries_left in reversed(range(_MAX_READINGS)):
        with reader.using_store(), ledger.read() as snap:
            salt = salt or snap.head.salt  # a namespace that is cleared gets another, and its places are used again
            if (
                salt != snap.head.salt
                or seq > snap.head.seq
                or not (is_wanted(snap) and backlog.is_readable(snap, seq))
            ):
                return None
            entry, epoch = snap.entry(seq), snap.head.epoch
            must_write = bool(texts.claims_of(snap, seq) or texts.marks_by(snap, seq) or backlog.has(snap, seq))
        try:
            if not (proposals := _propose(reader, entry, epoch)) and not must_write:
                return None
            with reader.using_store(), ledger.write() as tx, reader.using_store():  # it may stop as this waits its turn
                _check_epoch(tx, epoch)
                return finish(tx, entry, proposals) if is_wanted(tx) else None
        except _OvertakenError:
            if not tries_left:
                raise
    return None


def observe(reader: Reader, entry: Entry) -> Observed:
    """Extract from a text that has been committed. A retried write that has its claims is left as it is."""

    def finish(tx: Transaction, entry: Entry, proposals: list[Any]) -> Observed:
        with receipts.reporting(tx) as done:
            problem = apply(tx, entry, proposals).problem
        return observed(reader.ledger, tx, entry, list(done.superseded), problem or _events_that_stay(tx, entry))

    problem = None
    try:
        if done := _read(reader, entry.seq, lambda snap: not texts.claims_of(snap, entry.seq), finish):
            return done
    except GraphmemError as error:
        problem = str(error)
    with reader.ledger.read() as snap:
        return observed(reader.ledger, snap, entry, [], problem)


def read_queued(reader: Reader, seq: int) -> Applied | None:
    """Its claims are stored and it leaves the queue in one transaction, so of two readers only the first counts."""

    def is_wanted(snap: Snapshot) -> bool:
        if not backlog.has(snap, seq):
            return False
        for revised in (seq_of(mark.body["target"]) for mark in texts.marks_by(snap, seq) if "span" not in mark.body):
            if backlog.has(snap, revised) and backlog.is_readable(snap, revised):  # it could end none of those claims
                raise ExtractionError(f"it waits for {snap.entry(revised).public_id}, which it revises")
        return True

    def finish(tx: Transaction, entry: Entry, proposals: list[Any]) -> Applied:
        done = apply(tx, entry, proposals)
        return done._replace(problem=done.problem or _events_that_stay(tx, entry))

    return _read(reader, seq, is_wanted, finish)


def extract_again(reader: Reader, ids: Sequence[object]) -> Extracted:
    """Each text is a transaction of its own, so that a slow extractor holds nobody up."""
    with reader.ledger.read() as snap:
        chosen = [observation(snap, id) for id in ids] or texts.extractable(snap)
        order = sorted(
            (entry.body["observed_at"], entry.seq, entry.public_id)
            for entry in chosen
            if backlog.is_readable(snap, entry.seq)
        )
    added, retracted, failed = 0, 0, dict[str, str]()
    for _, seq, id in order:
        try:
            done = _read(reader, seq, lambda snap: True, apply) or Applied(0, 0)
            added, retracted = added + done.added, retracted + done.retracted
            failed |= {id: done.problem} if done.problem else {}
        except (ExtractionError, InputError) as error:
            failed[id] = str(error)
    return Extracted(len(order), added, retracted, failed)

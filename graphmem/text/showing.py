"""What an extractor is shown of a stored text, and of what the store knew when it was said."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta, timezone
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from graphmem.facts import reading, relations
from graphmem.identity import resolve
from graphmem.ledger import backlog, claims, entities, facts, slots, texts
from graphmem.ledger.log import LATEST, Entry, Moment, Snapshot, seq_of
from graphmem.ledger.transaction import Ledger
from graphmem.text import harness
from graphmem.text.protocol import Extractor, Message
from graphmem.text.storing import SPEAKER
from graphmem.values import names, times
from graphmem.values.errors import GraphmemError
from graphmem.values.lexical import singular
from graphmem.values.records import Claim, Fact, Observation, Relation
from graphmem.values.times import DAY, UNKNOWN

Earlier = Callable[[Entry], Sequence[Observation]]


_MAX_PAUSE = DAY // 24  # between two turns that name no thread


_MAX_ENTRIES_BACK = 60


_MAX_TURNS_BACK = 8
_MAX_NAME_WORDS, _MAX_SEARCHED = 6, 20_000  # characters of a text, for the values that it names in a crowded slot


class ExtractionError(GraphmemError):
    """The extractor failed. The text is stored all the same."""


class OvertakenError(ExtractionError):
    """Something was erased or forgotten while the extractor read, and its proposals could bring that back."""


class Reader(NamedTuple):
    """What it takes to read a stored text."""

    ledger: Ledger
    extractor: Callable[[], Extractor]
    nearest: Earlier
    thread: Earlier
    using_store: Callable[[], AbstractContextManager[object]] = nullcontext  # around all but the extractor's own work


def message_for(reader: Reader, entry: Entry, epoch: str) -> Message:
    ledger = reader.ledger

    @contextmanager
    def snapshot() -> Iterator[Snapshot]:
        with reader.using_store(), ledger.read() as snap:
            check_epoch(snap, epoch)
            yield snap

    def held(subject: str) -> list[Fact]:
        with snapshot() as snap:
            return reading.to_facts(ledger, snap, facts_before(snap, entry, subject), None)

    def held_before(turn: Observation, subject: str) -> list[Fact]:
        with snapshot() as snap:
            earlier = snap.find(turn.id)
            found = facts_before(snap, earlier, subject) if earlier.op == "observation" else []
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


def check_epoch(snap: Snapshot, epoch: str) -> None:
    if snap.head.epoch != epoch:
        raise OvertakenError("something was erased or forgotten each time that it was being read")


def facts_before(snap: Snapshot, entry: Entry, subject: str) -> list[facts.Named]:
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

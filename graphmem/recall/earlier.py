"""The values that an extractor's reading has closed. They stay in sight, so that a reader can overrule it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from graphmem.ledger import claims, slots
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.recall.results import Evidence
from graphmem.recall.standing import Lapse, judge
from graphmem.recall.texts import Text
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values import times

MAX_PER_SLOT = 3

Slot = tuple[int, str]


def of_slots(
    snap: Snapshot, moment: Moment, vocabulary: Vocabulary, asked: Iterable[Slot], most: int
) -> list[Evidence]:
    """The last value of each slot first, and then the one before that."""
    found = [
        (age, lapse)
        for slot in dict.fromkeys(asked)
        for age, lapse in enumerate(islice(_closed(snap, moment, slot), MAX_PER_SLOT))
    ]
    found.sort(key=lambda each: each[0])
    return [_shown(snap, moment, vocabulary, lapse) for _, lapse in found[:most]]


def joined(*lists: Iterable[Evidence]) -> list[Evidence]:
    """Each text once, with the words and reasons of all its parts."""
    found = dict[str, Evidence]()
    for item in chain(*lists):
        if (other := found.get(item.id)) is None or (
            other.passage in item.passage and str(other.reason) in str(item.reason)
        ):
            found[item.id] = item
        elif str(item.reason) not in str(other.reason):
            passage = other.passage if item.passage in other.passage else f"{other.passage} … {item.passage}"
            found[item.id] = replace(other, passage=passage, reason=f"{other.reason}; {item.reason}")
    return list(found.values())


def _closed(snap: Snapshot, moment: Moment, slot: Slot) -> Iterator[Lapse]:
    seen = set[int]()
    for claim in slots.claims_that_may_have_stopped(snap, moment, *slot):
        if (object := claims.ends_of(snap, claim.body, moment.known)[1]) in seen:
            continue
        seen.add(object)
        if isinstance(lapse := judge(snap, claim, moment), Lapse) and not _is_revised(snap, claim, moment):
            if "span" in claim.body or slots.is_read_from_text(snap, moment, *slot, object, lapse.since):
                yield lapse


def _is_revised(snap: Snapshot, claim: Entry, moment: Moment) -> bool:
    source = claims.source_of(snap, claim)
    return source is not claim and slots.is_revised(snap, source.seq, moment.known)


def _shown(snap: Snapshot, moment: Moment, vocabulary: Vocabulary, lapse: Lapse) -> Evidence:
    assert lapse.claim is not None
    source = claims.source_of(snap, lapse.claim)
    if "span" in lapse.claim.body and not claims.hidden_part(snap, source.seq):
        text = Text(snap, moment, vocabulary, source)
        if parts := [part for part in text.parts if part.lapse.claim and part.lapse.claim.seq == lapse.claim.seq]:
            return text.as_withheld(parts)
    id, kind, words, _, _, observed = claims.observation_fields(lapse.claim)
    dates = times.to_datetime(observed), times.to_datetime(lapse.claim.recorded)
    return Evidence(id, words or "", 0.0, True, lapse.reason, None, kind, None, *dates, {}, 1.0, words or "")

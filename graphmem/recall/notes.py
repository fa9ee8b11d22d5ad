"""Observations by age: the list of them, and the summary for an agent that is starting work."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from graphmem.facts import reading
from graphmem.identity import resolve
from graphmem.ledger import facts, pins, slots, texts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.projection import fact_edge
from graphmem.recall import coverage, earlier, lifecycle, pinning
from graphmem.recall.answering import Options, sources
from graphmem.recall.doubts import Doubts
from graphmem.recall.index import Index
from graphmem.recall.ranking import seen
from graphmem.recall.results import Backing, Brief, Doubt, Evidence, Note
from graphmem.recall.standing import fade, latest_source
from graphmem.recall.texts import Text
from graphmem.text.english.vocabulary import built_in
from graphmem.values import names, times
from graphmem.values.rows import Rows
from graphmem.values.times import DAY

_RUN_KINDS = ("result", "delegation", "action", "reply")
_OF_ANOTHER, _OF_AN_EVENT = 0.5, 0.7  # what a fact is worth, beside a state of the speaker
_MAX_NOTES = 2_000  # that a brief looks at, latest first


def newest_first(index: Index, snap: Snapshot, moment: Moment, kinds: list[str] | None) -> Iterator[Entry]:
    """The texts that were observed by themselves, and not as part of a run."""
    corpus = index.corpus
    wanted = [code for kind, code in corpus.kinds.items() if (kind in kinds if kinds else kind not in _RUN_KINDS)]
    places = np.flatnonzero(seen(corpus, snap, moment) & np.isin(corpus["kind"], wanted))
    for place in places[np.lexsort((-places, -corpus["observed"][places]))]:
        if (entry := snap.entry(int(corpus["seq"][place]))).op == "observation" and "run" not in entry.body:
            yield entry


def note(snap: Snapshot, entry: Entry, moment: Moment, half_lives: Mapping[str, float | None]) -> Note:
    return _as_note(Text(snap, moment, built_in(), entry), half_lives)


def _as_note(text: Text, half_lives: Mapping[str, float | None]) -> Note:
    entry, row, found, moment = text.entry, text.row, text.standing, text.moment
    age = max((moment.valid or 0) - found.confirmed, 0)
    said = (entry.public_id, row.kind, row.speaker, row.thread, times.to_datetime(row.observed))
    faded = fade(age, half_lives.get(row.kind))
    return Note(*said, round(age / DAY, 2), round(faded, 4), entry.body["text"], found.reason is not None, found.reason)


def _as_it_stands(text: Text, half_lives: Mapping[str, float | None]) -> Note | None:
    """A note that is outdated in part keeps the rest."""
    rest = text.as_it_stands()
    return (
        replace(_as_note(text, half_lives), text=rest.text, stale=rest.stale, reason=rest.reason)
        if text.has_rest
        else None
    )


def brief(index: Index, snap: Snapshot, moment: Moment, said: Moment, speaker: str, options: Options) -> Brief:
    assert moment.valid is not None
    kinds = [kind for kind in index.corpus.kinds if kind not in ("message", *_RUN_KINDS)]
    notes, vocabulary = dict[tuple[str, str], Note | None](), built_in()
    for entry in islice(newest_first(index, snap, said, kinds), _MAX_NOTES) if kinds else ():
        if (key := (entry.body["kind"], names.fold(entry.body["text"]))) not in notes:  # saying it again confirms it
            notes[key] = _as_it_stands(Text(snap, moment, vocabulary, entry), options.half_lives)
    fresh = [found for found in notes.values() if found and found.fade >= options.min_score]
    # The latest word on how things stand comes first, and the rest by how little it has faded.
    weights = lifecycle.Weights(snap, moment)
    worth = {found.id: found.fade * (weights[snap.find(found.id).id] if weights.has_any else 1) for found in fresh}
    fresh.sort(key=lambda found: (not (found.kind in ("state", "handoff") and found.fade >= 0.5), -worth[found.id]))
    pinned = [entry for entry in pins.pinned(snap, moment.known) if entry.op == "observation"]
    is_seen = np.append(seen(index.corpus, snap, said), False)[index.corpus.places([entry.seq for entry in pinned])]
    kept = (Text(snap, moment, vocabulary, entry) for entry in compress(pinned, is_seen))
    always = {found.id: found for text in kept if (found := _as_it_stands(text, options.half_lives))}
    fresh = [*always.values(), *[found for found in fresh if found.id not in always][: options.k]]
    own = resolve.to_read(snap, speaker, "subject", moment.known)
    own_slots = [(id, relation) for id in own for relation in texts.relations_of(snap, id)]
    states = [slot for slot in own_slots if not snap.is_events(slot[1])]
    held = [fact for slot in states for fact in slots.latest(snap, moment, options.k, *slot)]
    held += [
        fact for slot in own_slots if slot not in states for fact in facts.select(snap, moment, *slot, happened=True)
    ]
    events = sum(fact.version.is_event for fact in held)
    held.sort(key=lambda fact: -fact.version.valid_from)
    held = list(dict.fromkeys([*held, *texts.recent_facts(snap, moment, 4 * options.k)]))

    def weight(fact: Named) -> float:
        return (1 if fact.version.subject in own else _OF_ANOTHER) * (_OF_AN_EVENT if fact.version.is_event else 1)

    def is_fresh(fact: Named) -> bool:
        body = latest_source(snap, fact, moment).body
        return (
            fade((moment.valid or 0) - body["observed_at"], options.half_lives.get(body.get("kind", "")))
            >= options.min_score
        )

    gains, shown = coverage.gains(snap, held, weight), list(dict.fromkeys(pinning.held(snap, moment)))
    ranked = (fact for fact in sorted(held, key=lambda fact: -gains[fact]) if fact not in shown and is_fresh(fact))
    shown = [*shown, *islice(ranked, 2 * options.k)]
    behind = sources(snap, shown, moment)
    history = [
        fact
        for slot in states
        if not slots.holds_any(snap, moment, *slot)
        for fact in facts.select(snap, Moment(None, moment.known), *slot)
    ]
    unknown = reading.unknown(index.ledger, snap, history, moment.valid, moment.known)
    unknown[:] = sorted(unknown, key=lambda slot: slot.since, reverse=True)[: options.k]
    last = {slot.fact.id for slot in unknown}
    behind |= sources(snap, [fact for fact in history if fact_edge(fact.version.id) in last], moment)
    found_facts = reading.to_facts(index.ledger, snap, shown, moment.known)
    found_facts.truncated = events > sum(fact.version.is_event for fact in shown if fact.version.subject in own)
    changed = [fact.version.slot for fact in shown if snap.is_one(fact.version.relation)]
    changed += [fact.version.slot for fact in history if fact_edge(fact.version.id) in last]
    closed = earlier.of_slots(snap, moment, vocabulary, changed, options.k)
    closed = earlier.joined(
        item
        for item in closed
        if fade(moment.valid - times.micros(item.observed_at or item.recorded_at), options.half_lives.get(item.kind))
        >= options.min_score
    )
    backing = Backing(
        {id: entry.public_id for id, entry in behind.items()},
        {item.id for item in closed},
        set(),
        {},
        found_facts.truncated,
    )
    doubts = Rows(Doubts(index, snap, moment, said, vocabulary, embed=False).of(shown, found_facts), Doubt)
    return Brief(Rows(fresh, Note), found_facts, doubts, unknown, Rows(closed, Evidence), backing)

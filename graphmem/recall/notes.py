"""Observations by age: the list of them, and the summary for an agent that is starting work."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from graphmem.facts import reading
from graphmem.identity import resolve
from graphmem.ledger import facts, search, texts
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.projection import fact_edge
from graphmem.recall.answering import Options, sources
from graphmem.recall.index import Index
from graphmem.recall.ranking import seen
from graphmem.recall.results import Brief, Note
from graphmem.recall.standing import fade, standing
from graphmem.values import names, times
from graphmem.values.rows import Rows
from graphmem.values.times import DAY

_RUN_KINDS = ("result", "delegation", "action", "reply")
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
    row, found = search.row_of(entry), standing(snap, entry, moment)
    age = max((moment.valid or 0) - found.confirmed, 0)
    said = (entry.public_id, row.kind, row.speaker, row.thread, times.to_datetime(row.observed))
    faded = fade(age, half_lives.get(row.kind))
    return Note(*said, round(age / DAY, 2), round(faded, 4), entry.body["text"], found.reason is not None, found.reason)


def brief(index: Index, snap: Snapshot, moment: Moment, said: Moment, speaker: str, options: Options) -> Brief:
    assert moment.valid is not None
    kinds = [kind for kind in index.corpus.kinds if kind not in ("message", *_RUN_KINDS)]
    notes = dict[tuple[str, str], Note]()
    for entry in islice(newest_first(index, snap, said, kinds), _MAX_NOTES) if kinds else ():
        found = note(snap, entry, moment, options.half_lives)
        notes.setdefault((found.kind, names.fold(found.text)), found)  # saying it again confirms it
    fresh = [found for found in notes.values() if not found.stale and found.fade >= options.min_score]
    # The latest word on how things stand comes first, and the rest by how little it has faded.
    fresh.sort(key=lambda found: (not (found.kind in ("state", "handoff") and found.fade >= 0.5), -found.fade))
    own = resolve.to_read(snap, speaker, "subject", moment.known)
    held = [fact for id in own for fact in facts.select(snap, moment, id, happened=True)]
    events = sum(fact.version.is_event for fact in held)
    held = sorted(held, key=lambda fact: (fact.version.is_event, -fact.version.valid_from))[: options.k]
    held += [fact for fact in texts.recent_facts(snap, moment, 4 * options.k) if fact not in held]
    behind = sources(snap, held, moment)

    def is_fresh(entry: Entry) -> bool:
        age = (moment.valid or 0) - entry.body["observed_at"]
        return fade(age, options.half_lives.get(entry.body.get("kind", ""))) >= options.min_score

    shown = [fact for fact, entry in zip(held, behind.values(), strict=True) if is_fresh(entry)][: 2 * options.k]
    history = [fact for id in own for fact in facts.select(snap, Moment(None, moment.known), id)]
    unknown = reading.unknown(index.ledger, snap, history, moment.valid, moment.known)
    unknown[:] = sorted(unknown, key=lambda slot: slot.since, reverse=True)[: options.k]
    last = {slot.fact.id for slot in unknown}
    behind |= sources(snap, [fact for fact in history if fact_edge(fact.version.id) in last], moment)
    found_facts = reading.to_facts(index.ledger, snap, shown, moment.known)
    found_facts.truncated = events > sum(fact.version.is_event for fact in shown if fact.version.subject in own)
    return Brief(Rows(fresh[: options.k], Note), found_facts, unknown, {id: e.public_id for id, e in behind.items()})

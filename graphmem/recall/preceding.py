"""The texts before one, in its thread or near it in meaning, which an extractor is shown."""

from itertools import islice

import numpy as np

from graphmem.ledger import claims, search
from graphmem.ledger.log import Entry, Moment
from graphmem.recall.index import Index
from graphmem.recall.question import terms
from graphmem.recall.ranking import best, seen
from graphmem.text.english.vocabulary import built_in
from graphmem.values import names, times
from graphmem.values.records import Observation

_MAX_EARLIER_STATEMENTS = 8


_MAX_EARLIER_TURNS = 8


def turns_before(shared: Index, entry: Entry) -> list[Observation]:
    """The last things that anyone said before a text in its thread, oldest first."""
    if (row := search.row_of(entry)).thread is None:
        return []
    with shared.lock, shared.current(embed=False) as (index, snap):
        corpus = index.corpus
        (place,) = corpus.places([entry.seq])
        before = seen(corpus, snap, Moment(row.observed)) & (corpus["thread"] == corpus["thread"][place])
        before &= ((corpus["observed"] < row.observed) | (corpus["seq"] < row.seq)) & (corpus["prose"] > 0)
        seqs = corpus["seq"][before]
        found = (snap.entry(int(seq)) for seq in seqs[np.lexsort((seqs, corpus["observed"][before]))][::-1])
        said = islice((turn for turn in found if not claims.retraction(snap, turn.seq)), _MAX_EARLIER_TURNS)
        return [_as_turn(turn) for turn in said][::-1]


def _as_turn(entry: Entry) -> Observation:
    """In a run, what the assistant said is a step."""
    row = search.row_of(entry)
    dates = map(times.to_datetime, (row.observed, row.recorded))
    return Observation(entry.public_id, row.kind, search.text_of(entry), row.speaker, None, *dates)


def nearest_earlier(shared: Index, entry: Entry) -> list[Observation]:
    """What the same speaker said before a text, nearest to it first."""
    with shared.lock, shared.current() as (index, snap):
        corpus, row, text = index.corpus, search.row_of(entry), search.text_of(entry)
        words = corpus.passages.by_text(index.matches(terms(text, built_in().words["stop"])))
        (place,) = corpus.places([entry.seq])
        before = seen(corpus, snap, Moment(row.observed))
        before &= (corpus["observed"] < row.observed) | (corpus["seq"] < row.seq)
        before &= (corpus["speaker"] == corpus.speakers.get(names.fold(row.speaker or ""), -1)) & (corpus["prose"] > 0)
        alike = corpus.similarity(corpus.vectors.get(corpus.passages.of(place)[0]), before)
        scores = 1 + alike + 0.3 * words / max(words.max(initial=0), 1e-12)
        found = (snap.entry(int(corpus["seq"][i])) for i in best(np.where(before, scores, 0), _MAX_EARLIER_STATEMENTS))
        said = [entry for entry in found if entry.op == "observation" and not claims.retraction(snap, entry.seq)]
        return [claims.observation(snap, entry) for entry in said]

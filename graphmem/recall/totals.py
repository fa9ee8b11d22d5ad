"""Whether a total of what was read from text may lack an amount that the extractor did not understand."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from graphmem.ledger.facts import Named
from graphmem.ledger.log import Moment, Snapshot
from graphmem.recall.doubts import Doubts, Turn
from graphmem.recall.index import Index
from graphmem.recall.question import terms
from graphmem.recall.ranking import seen
from graphmem.recall.standing import latest_claim
from graphmem.text.english import amounts
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values import names, properties
from graphmem.values.lexical import stems_of, words_of
from graphmem.values.times import DAY, Period

_MAX_PASSAGES = 2_000  # the latest that are looked at
_RATE = re.compile(r"(?: \w+)? (?:per|a|each|every) (?:day|week|month|year)\b")


def were_said(snap: Snapshot, moment: Moment, added: Sequence[Named]) -> bool:
    return any("span" in latest_claim(snap, fact, moment).body for fact in added[-50:])


def left_out(
    index: Index, snap: Snapshot, moment: Moment, said: Moment, words: Vocabulary, added: Sequence[Named], when: Period
) -> Iterator[tuple[str, str]]:
    """The unread sentences of theirs, with ids, that give another amount of that kind for one of those things."""
    own = [properties.from_text(fact.version.properties) for fact in added]
    units = (amounts.unit_named(str(each.get("unit"))) for each in own)
    dimensions, known = {unit.dimension for unit in units if unit}, {each.get("amount") for each in own}
    dimensions |= {"money" for each in own if "currency" in each}
    things, corpus = " ".join({str(fact.object) for fact in added}), index.corpus
    speakers = [corpus.speakers.get(names.fold(str(fact.subject)), -1) for fact in added]
    theirs = seen(corpus, snap, said) & np.isin(corpus["speaker"], speakers)
    theirs &= (corpus["observed"] >= when.start) & (corpus["observed"] - DAY < when.end)
    matching = np.flatnonzero(index.matches(terms(things, words.words["stop"])) * theirs[corpus.passages.place])
    doubts, stems = Doubts(index, snap, moment, said, words, embed=False), stems_of(words_of(things))
    for turn in (Turn(doubts, int(number)) for number in matching[-_MAX_PASSAGES:]):
        for sentence in turn.unread:
            if sentence.stems & stems and not (sentence.says("supposing") or sentence.says("no_ledger")):
                found = (each for each in amounts.find(sentence.text) if each.unit(*dimensions))
                found = (each for each in found if not _RATE.match(sentence.text, each.end))
                if any(amounts.plain(each.number) not in known for each in found):
                    yield turn.entry.public_id, sentence.text

"""Joins what the clause grammar read with the open relations, events and tasks of the same text."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from graphmem.text.english.events.counting import Counter
from graphmem.text.english.known import Known
from graphmem.text.english.phrases import Phrases
from graphmem.text.english.prose import Prose
from graphmem.text.english.relating import Related, Relations
from graphmem.text.english.tasks.reading import of_tasks
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.protocol import Message, Proposal, span_of
from graphmem.values.names import fold


def with_world(read: Sequence[Proposal], message: Message, vocabulary: Vocabulary) -> Iterator[Proposal]:
    """`read` is what the phrasings found in it."""
    prose, phrases = Prose(message, vocabulary), Phrases(message, vocabulary)
    related = list(Relations(prose, phrases).read())
    starts, at = [each.start for each in related], 0
    for proposal in read:
        if related and (span := span_of(message.text, proposal.quote, at)):
            at, sentence = span[0], related[bisect_right(starts, span[0]) - 1]
            if sentence.start <= at < sentence.end:
                yield from _settled(proposal, sentence, phrases.known)
                continue
        yield proposal
    for sentence in related:
        yield from sentence.proposals
    yield from Counter(prose, phrases).proposals()
    yield from of_tasks(prose, phrases)


def _settled(phrased: Proposal, sentence: Related, known: Known) -> list[Proposal]:
    """A phrasing gives way if it cut a name short, or has only "is" for a relation. Of one pair, its reading wins."""
    if phrased.relation == "is" and known.values(str(phrased.subject), "is"):  # the matter has its slot already
        sentence.proposals.clear()
        return [phrased]
    ends = [_bare(phrased.subject), _bare(phrased.object)]
    names = {_bare(name) for name in sentence.names}
    is_cut = any(end not in names and any(end in name for name in names) for end in ends)
    if phrased.relation == "is" or (phrased.object is not None and is_cut):
        return []
    for same in [each for each in sentence.proposals if [_bare(each.subject), _bare(each.object)] == ends]:
        sentence.proposals.remove(same)
        phrased = replace(phrased, subject=same.subject, object=same.object)
    return [phrased]


def _bare(name: object) -> str:
    return fold(str(name)).removeprefix("the ")

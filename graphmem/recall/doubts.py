"""The later turns that bear on a fact, and that the extractor did not understand. They are only shown."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from graphmem.ledger import claims, search, texts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Entry, Moment, Snapshot, seq_of
from graphmem.recall import languages
from graphmem.recall.bearing import Matter
from graphmem.recall.index import Index
from graphmem.recall.prompts import excerpt
from graphmem.recall.ranking import best, seen
from graphmem.recall.results import Doubt
from graphmem.recall.standing import latest_claim
from graphmem.recall.statements import Sentence
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values import names, times
from graphmem.values.lexical import stems_of
from graphmem.values.records import Fact

Mask = Any  # which texts, as an array of booleans

_MAX_CANDIDATES = 12  # for one fact, of each sort: the latest turns, and the nearest in words and in meaning
_MAX_FOREIGN = 100  # the latest turns that may be in another language
_MAX_LENGTH = 240  # characters that are quoted
_MIN_FOREIGN_LENGTH = 12  # characters; less is a greeting
_OWNER = re.compile(r"(.+)'s ")


class Turn:
    """One passage of a text, less the words that claims were drawn from and those that someone else wrote."""

    def __init__(self, doubts: "Doubts", number: int) -> None:
        snap, corpus = doubts.snap, doubts.index.corpus
        self.number, self.place = number, int(corpus.passages.place[number])
        self.entry = snap.source(int(corpus["seq"][self.place]))
        self.row, self._doubts = search.row_of(self.entry), doubts
        self._span = corpus.passages.span(number)
        self.text = search.text_of(self.entry)[slice(*self._span)]

    @cached_property
    def _claims(self) -> list[Entry]:
        snap, moment = self._doubts.snap, self._doubts.moment
        found = (claim for claim in texts.claims_of(snap, self.entry.seq) if moment.knows(claim.recorded))
        taken_back = ((claim, claims.retraction(snap, claim.seq, moment.known)) for claim in found)
        # One that a later turn corrected was understood. One that a new reading dropped was not.
        read = (claim for claim, by in taken_back if not by or "by" not in by.body or "observation" in by.body)
        return [claim for claim in read if "span" in claim.body]

    @cached_property
    def unread(self) -> list[Sentence]:
        if claims.retraction(self._doubts.snap, self.entry.seq, self._doubts.moment.known):
            return []
        # The relation `is` understands nothing.
        read = (claim.body["span"] for claim in self._claims if claim.body["relation"] != "is")
        spans = tuple((start - self._span[0], stop - self._span[0]) for start, stop in read)
        return self._doubts.index.unread(self.text, self.row.speaker or "", spans, self._doubts.vocabulary)

    @cached_property
    def was_read_in_another_language(self) -> bool:
        text = search.text_of(self.entry)
        return any(languages.is_foreign(text[slice(*claim.body["span"])][:500]) for claim in self._claims[:3])

    def speaks_of(self, fact: Named) -> bool:
        """Whether the extractor found a claim of this slot in it, and so the rules of time have spoken."""
        snap, moment, (subject, relation) = self._doubts.snap, self._doubts.moment, fact.version.slot
        ends = (
            claims.ends_of(snap, claim.body, moment.known)
            for claim in self._claims
            if claim.body["relation"] == relation
        )
        return any(
            its == subject and (snap.is_one(relation) or object in (0, fact.version.object)) for its, object in ends
        )


class Doubts:
    def __init__(
        self, index: Index, snap: Snapshot, moment: Moment, said: Moment, vocabulary: Vocabulary, embed: bool
    ) -> None:
        self.index, self.snap, self.moment, self.vocabulary, self._embed = index, snap, moment, vocabulary, embed
        self._said, self._turns = said, dict[int, Turn]()

    def of(self, found: Sequence[Named], shown: Sequence[Fact]) -> list[Doubt]:
        """At most one for each fact. Then one for all, if nothing tells what an unread turn is about."""
        doubts, unplaced = list[Doubt](), list[tuple[Turn, Sentence]]()
        for fact, record in zip(found, shown, strict=True):
            if fact.version.is_event or fact.version.valid_to <= (self.moment.valid or 0):
                continue
            claim = latest_claim(self.snap, fact, self.moment)
            if not (later := self._later(fact, claim)).any():
                continue
            source = claims.source_of(self.snap, claim)
            quote = None if claims.hidden_part(self.snap, source.seq) else claims.claim(self.snap, claim).quote
            matter = Matter(fact, self.snap.is_one(fact.version.relation), quote, self.vocabulary)
            foreign = self._foreign(later)
            if hit := max(self._bearing(matter, source, later, foreign), key=lambda hit: _when(hit[0]), default=None):
                doubts.append(_doubt(record, *hit))
            elif matter.is_of(source.body.get("speaker")) or quote is None:
                unplaced += [(turn, each) for turn in foreign if matter.is_of(turn.row.speaker) for each in turn.unread]
        listed = {doubt.id for doubt in doubts}
        unplaced = [
            (turn, each) for turn, each in unplaced if turn.entry.public_id not in listed and _is_unreadable(each)
        ]
        if unplaced:
            doubts.append(_doubt(None, *max(unplaced, key=lambda hit: _when(hit[0])), "it is in another language"))
        return doubts

    @cached_property
    def _visible(self) -> Mask:
        corpus = self.index.corpus
        return seen(corpus, self.snap, self._said) & (corpus["prose"] > 0)

    def _turn(self, number: int) -> Turn:
        if number not in self._turns:
            self._turns[number] = Turn(self, number)
        return self._turns[number]

    def _later(self, fact: Named, claim: Entry) -> Mask:
        """The texts that were said since. Of a speaker's own fact, only that speaker's."""
        corpus, observed = self.index.corpus, claim.body["observed_at"]
        seq = seq_of(claim.body["observation"]) if "observation" in claim.body else claim.seq
        later = self._visible & (
            (corpus["observed"] > observed) | ((corpus["observed"] == observed) & (corpus["seq"] > seq))
        )
        machines = [code for name, code in corpus.speakers.items() if self.vocabulary.has("machine", name)]
        subject = names.fold(str(fact.subject))
        if (owner := _OWNER.match(subject)) and owner[1] in corpus.speakers:
            return later & (corpus["speaker"] == corpus.speakers[owner[1]])
        return later & ~np.isin(corpus["speaker"], machines)

    def _latest(self, among: Mask, count: int) -> list[int]:
        """The passages of the texts that were said last."""
        corpus = self.index.corpus
        numbers = np.flatnonzero(among[corpus.passages.place])
        order = np.argsort(corpus["observed"][corpus.passages.place[numbers]], kind="stable")
        return list(map(int, numbers[order[-count:]]))

    def _foreign(self, later: Mask) -> list[Turn]:
        """There are none if the extractor reads such turns."""
        found = list(map(self._turn, self._latest(later & (self.index.corpus["odd"] > 0), _MAX_FOREIGN)))
        return [] if any(turn.was_read_in_another_language for turn in found) else found

    def _bearing(
        self, matter: Matter, source: Entry, later: Mask, foreign: list[Turn]
    ) -> Iterator[tuple[Turn, Sentence, str]]:
        corpus, passages = self.index.corpus, self.index.corpus.passages
        speaker = corpus.speakers.get(names.fold(str(matter.fact.subject)))
        own = later if speaker is None else later & (corpus["speaker"] == speaker)
        naming = self.index.matches(matter.naming_terms)
        words = (naming + self.index.matches(matter.topic_terms)) * later[passages.place]
        vectors = self.index.embed([matter.wording]) if self._embed else None
        cosines = corpus.vectors.similarity(vectors[0] if vectors else None, own[passages.place])
        numbers = {
            *best(words, 2 * _MAX_CANDIDATES),
            *best(cosines, _MAX_CANDIDATES),
            *self._latest(own, _MAX_CANDIDATES),
        }
        reads_others = matter.is_foreign or (not foreign and (later & (corpus["odd"] > 0)).any())
        for turn in {*map(self._turn, numbers), *foreign}:
            for sentence in turn.unread if not turn.speaks_of(matter.fact) else ():
                if sentence.is_foreign and reads_others:
                    continue
                if why := matter.touched_by(sentence, turn.unread, turn.row.speaker, float(cosines[turn.number])):
                    yield turn, sentence, why
        # A reply takes its meaning from the turn before it.
        replies = np.append(later, False)[corpus["after"]] & (corpus["asks"] > 0) & self._visible
        for asking in map(self._turn, best(naming * replies[passages.place], _MAX_CANDIDATES)):
            reply = self._turn(passages.of(int(corpus["after"][asking.place]))[0])
            if (
                reply.unread
                and not reply.speaks_of(matter.fact)
                and matter.is_denied(asking.text, reply.unread[0], reply.row.speaker)
            ):
                yield (
                    reply,
                    Sentence(reply.text, self.vocabulary),
                    f"it answers {asking.entry.public_id}, which asks about it",
                )
        if (place := int(corpus.places([source.seq])[0])) >= 0:
            same = (
                later & (corpus["speaker"] == corpus["speaker"][place]) & (corpus["thread"] == corpus["thread"][place])
            )
            for turn in (self._turn(passages.of(int(first))[0]) for first in np.flatnonzero(same)[:1]):
                if not turn.speaks_of(matter.fact) and any(each.says("amending") for each in turn.unread[:2]):
                    yield turn, Sentence(turn.text, self.vocabulary), "it corrects the turn that stated it"


def _is_unreadable(sentence: Sentence) -> bool:
    return len(sentence.text.encode()) > _MIN_FOREIGN_LENGTH and sentence.is_foreign


def _when(turn: Turn) -> tuple[int, int]:
    return turn.row.observed, turn.number


def _doubt(fact: Fact | None, turn: Turn, sentence: Sentence, reason: str) -> Doubt:
    words = excerpt(turn.text, _MAX_LENGTH, stems_of(sentence.words))
    return Doubt(fact, turn.entry.public_id, words, turn.row.speaker, times.to_datetime(turn.row.observed), reason)

"""Scores every text for a question."""

import warnings
from collections.abc import Set
from typing import Any

import numpy as np

from graphmem.ledger import search, texts
from graphmem.ledger.log import Moment, Snapshot
from graphmem.recall.corpus import Corpus
from graphmem.recall.index import Index
from graphmem.recall.question import Question, terms
from graphmem.recall.settings import Reranker
from graphmem.recall.vectors import Scores
from graphmem.values import names, times
from graphmem.values.errors import GraphmemError, GraphmemWarning
from graphmem.values.lexical import words_of
from graphmem.values.times import DAY

# What each part adds to a score, at most. They were chosen on the tuning part of the benchmark.
WEIGHTS = {"words": 0.35, "meaning": 0.53, "neighbours": 1.3, "speaker": 0.3, "date": 0.33, "facts": 0.2, "sequel": 0.8}
WEIGHTS |= {"day": 0.6, "reranker": 1.0}

_MIN_COSINE = 0.08  # the cosine below which meaning counts for nothing
_MIN_BEST_COSINE = 0.24  # below which no text is on the question, if nothing else says so
_DILUTION = 0.75  # of that in a long text, where the sentence that matters shares its vector with others
_CLEAR_COSINE = 0.3
_MAX_RERANKED = 30
_LOGITS_PER_UNIT = 20  # of a reranker, that make one unit of score
_UNRELATED_SCORE = 0.1  # the score of a text that has nothing to do with the question
_SHORT_QUESTION_TERMS = 7  # terms; in a longer question, many words are beside the point
_MAX_WORD_MATCHES = 200  # the best matches by words, whose meaning counts however many texts there are
_NEARLY_AS_GOOD = 0.7  # the share of the best score from which a second passage is quoted
_MAX_REPORT_DELAY = 7 * DAY  # between an event and a text that tells of it


class Ranking:
    def __init__(
        self,
        index: Index,
        snap: Snapshot,
        question: Question,
        moment: Moment,
        passing: Any = True,
        without: Set[str] = frozenset(),
    ) -> None:
        self._index, self._snap, self._question = index, snap, question
        corpus, self.without = index.corpus, without
        self.corpus = corpus
        self.visible = seen(corpus, snap, moment) & passing
        self._speakers = self._named_speakers()
        text = question.text
        for speaker in self._speakers if len(self._speakers) == 1 else ():
            text = question.in_first_person(speaker)
        vectors = index.embed([text]) if question.words and corpus.size + snap.head.seq > 0 else None
        self.vector = vectors[0] if vectors else None
        skipped = question.vocabulary.words["stop"].union(*map(words_of, self._speakers))
        passages, asked = corpus.passages, terms(question.text, skipped)
        visible, words = self.visible[passages.place], index.matches(asked)
        if not question.words and question.text.strip():
            words = corpus.spread((seq, 1) for seq in texts.containing(snap, question.text.strip()))[passages.place]
        words = words * visible / max(float((words * visible).max(initial=0)), 1e-12)
        worded = () if corpus.vectors.is_exact else best(words, _MAX_WORD_MATCHES)
        cosine = corpus.vectors.similarity(self.vector, visible, worded)
        self._by_passage = words, cosine
        self.words, self.cosine = passages.by_text(words), passages.by_text(cosine)
        self.parts: dict[str, Scores] = {}
        self.total: Scores = np.zeros(corpus.size, np.float32)
        self.add("words", self.words * min(1, _SHORT_QUESTION_TERMS / max(len(asked), 1)))
        self.add("meaning", np.where(self.cosine >= _MIN_COSINE, self.cosine, 0))
        self.add("neighbours", self._neighbours(np.maximum(self.total - _UNRELATED_SCORE, 0)))
        self._add_dates()
        if speakers := self._speakers or self._keep_to_the_asker():
            theirs = np.isin(corpus["speaker"], [corpus.speakers[name] for name in speakers])
            self.add("speaker", theirs & (self.total > 0))

    def drop_unrelated(self) -> None:
        """Any two texts are a little alike, so a little likeness alone is no reason to show any."""
        has_reason = any(self.parts[name].any() for name in ("words", "date", "facts") if name in self.parts)
        if not has_reason and self.cosine.size:
            is_long = len(self.corpus.passages.of(place := int(self.cosine.argmax()))) > 1
            self.total *= self.cosine[place] >= _MIN_BEST_COSINE * (_DILUTION if is_long else 1)

    def is_faint(self, place: int) -> bool:
        """Whether all that speaks for a text is some likeness of meaning, or its following another."""
        has_reason = any(
            self.parts[name][place] for name in ("words", "date", "facts", "neighbours") if name in self.parts
        )
        return not has_reason and self.cosine[place] < _CLEAR_COSINE

    def rerank(self, reranker: Reranker) -> None:
        """It reads each of the best texts with its date and the turn before it."""

        def said(place: int) -> str:
            entry = self._snap.entry(int(self.corpus["seq"][place]))
            text = search.text_of(entry)[slice(*self.corpus.passages.span(self.passages(place)[0]))]
            return f"{search.row_of(entry).speaker or 'Result'}: {text}"

        def in_context(place: int) -> str:
            before, day = int(self.corpus["before"][place]), times.to_datetime(int(self.corpus["observed"][place]))
            return (
                f"{day:%d %B %Y}. {said(before)[-200:] if before >= 0 and self.visible[before] else ''} {said(place)}"
            )

        if not (places := best(self.total, _MAX_RERANKED)):
            return
        try:
            logits = np.array(reranker(self._question.text, list(map(in_context, places))), np.float32)
            if logits.shape != (len(places),) or not np.isfinite(logits).all():
                raise GraphmemError("the reranker did not give one finite score for each text")
        except Exception as error:
            cause = str(error) if isinstance(error, GraphmemError) else f"the reranker failed with {error!r}"
            warnings.warn(f"{cause}; the texts are not reranked", GraphmemWarning, stacklevel=5)
            return
        scores = np.zeros(self.corpus.size, np.float32)
        scores[places] = (logits - logits.min()) / _LOGITS_PER_UNIT
        self.add("reranker", scores)

    def _keep_to_the_asker(self) -> list[str]:
        """Where "I" asks of myself, what others say of themselves is no answer. Gives the asker, if others spoke."""
        corpus, question, asker = self.corpus, self._question, names.fold(self._question.speaker)
        has = question.vocabulary.has
        others = [
            code for name, code in corpus.speakers.items() if name not in (asker, "") and not has("machine", name)
        ]
        if not others or not question.says("asks_own") or (asker == "user" and asker not in corpus.speakers):
            return []
        theirs = np.isin(corpus["speaker"], others) & (corpus["own"] > 0)
        shared = corpus.passages.by_text(self._index.matches([*words_of(asker)[:1], "you", "your", "we", "our"])) > 0
        self.visible = self.visible & (~theirs | shared)
        self.total *= self.visible
        return [asker] if asker in corpus.speakers else []

    def add(self, part: str, values: Any) -> None:
        is_on = ("date" if part == "day" else part) not in self.without
        self.parts[part] = (WEIGHTS[part] * is_on * values * self.visible).astype(np.float32)
        self.total = self.total + self.parts[part]

    def passages(self, place: int) -> list[int]:
        """The passage of a text that matches best, and then another that matches nearly as well."""
        if len(numbers := self.corpus.passages.of(place)) == 1:
            return [numbers[0]]
        words, cosine = (scores[numbers.start : numbers.stop] for scores in self._by_passage)
        own = WEIGHTS["words"] * words + WEIGHTS["meaning"] * np.maximum(cosine, 0)
        first, second = np.argsort(-own, kind="stable")[:2].tolist()
        if words[first] < words.max():  # a rare word, such as an id, may mean nothing to the embedder
            return [numbers[first], numbers[int(words.argmax())]]
        return [numbers[first], numbers[second]] if own[second] > _NEARLY_AS_GOOD * own[first] else [numbers[first]]

    def vector_of(self, place: int) -> Scores | None:
        return self.corpus.vectors.get(self.passages(place)[0])

    def _named_speakers(self) -> list[str]:
        """A speaker goes by a full or a first name."""
        said, words = f" {self._question.joined} ", set(self._question.words) - self._question.vocabulary.words["stop"]
        possible = [name for name in self.corpus.speakers if name and name.split()[0] in words | {name}]
        found = [name for name in possible if f" {' '.join(words_of(name))} " in said]
        found = found or [name for name in possible if name.split()[0] in words]
        return [name for name in found if (self.visible & (self.corpus["speaker"] == self.corpus.speakers[name])).any()]

    def _neighbours(self, own: Scores) -> Any:
        """The answer often stands next to the words that were asked about, most of all after a question."""
        corpus, best_of_talk = self.corpus, np.zeros(len(own), np.float32)
        np.maximum.at(best_of_talk, corpus["talk"], own)
        own = np.append(own, 0)  # so that -1 stands for no neighbour
        before, after = np.append(corpus["before"], -1), np.append(corpus["after"], -1)
        reply = np.where(np.append(corpus["asks"], 0)[before] > 0, 0.3, 0.07) * own[before]
        near = (reply + 0.12 * own[before[before]] + 0.1 * own[after] + 0.12 * own[after[after]])[:-1]
        # In a dialogue, a turn in which the speaker tells of themselves holds more answers than one that asks.
        telling = 0.45 + 0.2 * corpus["own"] - 0.12 * corpus["asks"]
        return near + telling * best_of_talk[corpus["talk"]] * ((before[:-1] >= 0) | (after[:-1] >= 0))

    def _add_dates(self) -> None:
        question, observed = self._question, self.corpus["observed"]
        if (period := question.period) is None or period.start > question.now:
            return
        if question.is_past or question.says("asks_past") or question.says("asks_what_was_said"):
            self.add("date", (observed >= period.start - DAY) & (observed < period.end + _MAX_REPORT_DELAY))
            if period.end - period.start <= DAY and question.window == (period.start, period.end):
                self.add("day", (observed >= period.start) & (observed < period.end))


def seen(corpus: Corpus, snap: Snapshot, moment: Moment) -> Any:
    """Which texts had been said and recorded by then, and had not expired. In a window, they were said within it."""
    visible = corpus["seq"] <= snap.head.seq
    visible &= corpus["expires"] > (snap.now() if moment.valid is None else moment.period[0])
    if moment.valid is not None:
        visible &= (corpus["observed"] >= moment.earliest) & (corpus["observed"] < moment.period[1])
    return visible if moment.known is None else visible & (corpus["recorded"] <= moment.known)


def best(scores: Scores, count: int) -> list[int]:
    """The places of the highest positive scores, highest first, and of equals the latest."""
    places = np.flatnonzero(scores > 0)
    if len(places) > count > 0:
        places = places[scores[places] >= np.partition(scores[places], -count)[-count]]
    return places[np.lexsort((-places, -scores[places]))][:count].tolist()  # type: ignore[no-any-return]

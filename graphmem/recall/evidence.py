"""Chooses the texts to show, and lets the facts govern how."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from heapq import heappush, heappushpop

import numpy as np

from graphmem.ledger import runs
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.recall import controller, later_statements, lifecycle
from graphmem.recall.diversity import diversified
from graphmem.recall.index import Index
from graphmem.recall.question import Question
from graphmem.recall.ranking import Ranking, best
from graphmem.recall.results import Evidence
from graphmem.recall.standing import RETRACTED, fade
from graphmem.recall.texts import Text
from graphmem.recall.vectors import Scores
from graphmem.values import times
from graphmem.values.lexical import stems_of, words_of
from graphmem.values.times import DAY

_MAX_ANCHORS = 2  # the best hits, for which later statements are looked for
_MAX_LATER_STATEMENTS = 2  # that may be placed ahead of one of them
_MAX_SUCCESSORS = 3  # of one outdated text
_MAX_PLAIN_LENGTH = 100  # characters of a text that may be no more than its facts
_MIN_FAINT_SCORE = 0.1
_MAX_WEIGHED = 20  # texts whose feedback is looked at, for each that is wanted
_MAX_CHAIN = 5  # of texts that each took the place of the last
_CHANCE_EXPONENT = 0.4  # even a slight chance that a statement is an update is worth a place among the evidence


@dataclass
class Selection:
    index: Index
    snap: Snapshot
    question: Question
    moment: Moment
    ranking: Ranking
    half_lives: Mapping[str, float | None]

    def __post_init__(self) -> None:
        self._texts: dict[int, Text] = {}
        self._corpus, self._weights = self.index.corpus, lifecycle.Weights(self.snap, self.moment, self.question.text)
        self.exchanges = dict[str, Evidence]()  # for a text that is shown: its question, or its answer

    def choose(
        self, k: int, diversity: float, min_score: float
    ) -> tuple[list[Evidence], list[Evidence], list[Evidence]]:
        """The evidence, what is suppressed, and as much of that as the caller has not taken back."""
        ahead = {} if "sequel" in self.ranking.without else self._follow_up()
        shown, suppressed, count = list[Text](), list[Text](), 0
        while len(shown) < k and count < min(self._corpus.size, 64 * k):
            count = max(count * 4, 6 * k if diversity else 2 * k)
            shown, suppressed = self._sift(self._ordered(count, diversity, min_score), ahead, k, min_score)
        kept = [self._shown(text) for text in shown]
        self.exchanges = {text.entry.public_id: self._shown(turn) for text in shown if (turn := self._other_half(text))}
        for at in reversed(range(len(kept) - 1)) if not diversity else ():
            if (item := kept[at]).score < (least := kept[at + 1].score) and item.fade > 0:
                why = "feedback" if self._weight(shown[at]) > self._weight(shown[at + 1]) else "ahead"
                parts = item.parts | {why: round((least - item.score) / item.fade, 4)}
                kept[at] = replace(item, score=least, parts=parts)
        withheld, earlier = list[Evidence](), list[Evidence]()
        for text in suppressed[:k]:
            lapsed = [part for part in text.matched_parts if part.withheld]
            withheld.append(self._scored(text, text.as_withheld(lapsed)))
            if guesses := [part for part in lapsed if not part.lapse.is_taken_back]:
                earlier.append(self._scored(text, text.as_withheld(guesses)))
        return [*self._step(), *kept][:k], withheld, earlier

    def _other_half(self, text: Text) -> Text | None:
        corpus = self._corpus
        before, after = int(corpus["before"][text.place]), int(corpus["after"][text.place])
        place = before if before >= 0 and corpus["asks"][before] else after if corpus["asks"][text.place] else -1
        if place < 0 or not self.ranking.visible[place]:
            return None
        return turn if (turn := self._get(place)).has_rest and turn.standing.reason != RETRACTED else None

    def _get(self, place: int) -> Text:
        if place not in self._texts:
            entry = self.snap.source(int(self._corpus["seq"][place]))
            matched = list(map(self._corpus.passages.span, sorted(self.ranking.passages(place))))
            self._texts[place] = Text(self.snap, self.moment, self.question.vocabulary, entry, matched, place)
            if "suppression" in self.ranking.without:
                self._texts[place].parts = []
        return self._texts[place]

    def _fade(self, text: Text) -> float:
        half_life = self.half_lives.get(text.row.kind)
        return 1.0 if half_life is None else fade(self.question.now - text.standing.confirmed, half_life)

    def _score(self, text: Text) -> float:
        return float(self.ranking.total[text.place]) * self._fade(text)

    def _priority(self, text: Text) -> float:
        return self._score(text) * self._weight(text)

    def _weight(self, text: Text) -> float:
        return self._weights[text.entry.id]

    def _ordered(self, count: int, diversity: float, min_score: float) -> list[Text]:
        places = best(self.ranking.total, count)
        corpus, faded = self._corpus, self.ranking.total.copy()
        if fading := {code: days for kind, code in corpus.kinds.items() if (days := self.half_lives.get(kind))}:
            ages = np.maximum(self.question.now - corpus["observed"], 0) / DAY
            for code, days in fading.items():
                faded *= np.where(corpus["kind"] == code, 0.5 ** (ages / days), 1)
            places = list(dict.fromkeys([*best(faded, count), *places]))  # a confirmation may have renewed one
        if self._weights.has_any:
            places = list(dict.fromkeys([*places, *self._lifted(faded, count)]))
        texts = [text for text in map(self._get, places) if self._score(text) >= min_score]
        texts.sort(key=lambda text: -self._priority(text))
        if not diversity:
            return texts
        scores = list(map(self._priority, texts))
        order = diversified(scores, lambda i, j: self._likeness(texts[i], texts[j]), diversity, len(texts))
        return [texts[i] for i in order]

    def _lifted(self, scores: Scores, count: int) -> Iterator[int]:
        """The places from the top, for as long as feedback could bring one among the first `count`."""
        leading, most = list[float](), max(controller.WEIGHTS.values())
        for place in best(scores, _MAX_WEIGHED * count):
            if len(leading) == count and scores[place] * most <= leading[0]:
                return
            keep = heappushpop if len(leading) == count else heappush
            keep(leading, self._priority(self._get(place)))
            yield place

    def _likeness(self, one: Text, other: Text) -> float:
        a, b = self.ranking.vector_of(one.place), self.ranking.vector_of(other.place)
        if a is not None and b is not None:
            return float(a @ b)
        ours, theirs = set(words_of(one.quoted)), set(words_of(other.quoted))
        return len(ours & theirs) / max(len(ours | theirs), 1)

    def _follow_up(self) -> dict[int, list[Text]]:
        """Weigh what was said later on the matter of the best hits. Gives the texts to place ahead of each."""
        total, ahead = self.ranking.total, dict[int, list[Text]]()
        anchors = [self._get(place) for place in best(total, _MAX_ANCHORS) if total[place] >= 0.7 * total.max()]
        if self._weights.has_any:  # feedback may have put others first
            anchors += [text for text in self._ordered(_MAX_ANCHORS, 0, 0)[:_MAX_ANCHORS] if text not in anchors]
        nearness, vocabulary = np.zeros(self._corpus.size, np.float32), self.question.vocabulary
        anchors = [anchor for anchor in anchors if not anchor.matched_parts]  # the facts say what followed those
        for anchor in anchors if not self.question.says("asks_earlier") else ():
            alike = later_statements.later_likeness(self.index, self.ranking, anchor.place, anchor.quoted, vocabulary)
            near = best((alike + 0.5 * self.ranking.cosine) * (alike > 0), later_statements.MAX_CANDIDATES)
            pairs = [
                later_statements.Pair(anchor.place, place, anchor.quoted, self._get(place).quoted) for place in near
            ]
            features = later_statements.features_of(pairs, alike, self.ranking, self.question)
            chances = dict(zip(near, map(later_statements.chance, features), strict=True))
            exponent = 1 if self.question.is_past else _CHANCE_EXPONENT
            nearness[near] = np.maximum(nearness[near], np.power(list(chances.values()), exponent))
            likely = [self._get(place) for place in chances if chances[place] >= later_statements.MIN_CHANCE]
            likely = sorted((t for t in likely if not self._is_settled(anchor, t)), key=lambda t: -chances[t.place])
            del likely[_MAX_LATER_STATEMENTS:]
            likely = [text for text in likely if chances[text.place] >= 0.8 * chances[likely[0].place]]
            likely.sort(key=lambda text: (-self._corpus["observed"][text.place], -text.place))
            unsure = [t for t in likely if not later_statements.confirms(anchor.quoted, t.quoted, vocabulary)]
            if unsure and unsure[0] is likely[0]:
                if later_statements.is_sure(anchor.quoted, unsure[0].quoted, vocabulary):
                    anchor.doubt = f"possibly outdated by {unsure[0].entry.public_id}"
                news = {place for place, own in zip(near, features, strict=True) if own["change"] or anchor.doubt}
                ahead[anchor.place] = [t for t in unsure if t.place in news or not self._is_worse_advice(t, anchor)]
                for text in unsure:
                    text.note = f"said later than {anchor.entry.public_id}, on the same matter"
        self.ranking.add("sequel", nearness)
        return ahead

    def _is_worse_advice(self, later: Text, earlier: Text) -> bool:
        """Feedback may choose between two notes. It never parts what someone said from what they said next."""
        return later.row.kind != "message" and self._weight(later) < min(self._weight(earlier), 1)

    def _is_settled(self, earlier: Text, later: Text) -> bool:
        """Where both state facts of one relation, the rules of time have spoken."""
        old, new = earlier.standing, later.standing
        about_others = bool(old.subjects and new.subjects) and old.subjects.isdisjoint(new.subjects)
        return bool(old.relations & new.relations) or about_others or new.reason is not None

    def _sift(
        self, texts: list[Text], ahead: dict[int, list[Text]], k: int, min_score: float
    ) -> tuple[list[Text], list[Text]]:
        shown, suppressed = dict[int, Text](), dict[int, Text]()

        def take(text: Text, depth: int) -> None:
            if text.place in shown or text.place in suppressed:
                return
            withheld = [part for part in text.matched_parts if part.withheld]
            is_retracted = text.standing.reason == RETRACTED
            if withheld and (is_retracted or not self.question.wants_history):
                suppressed[text.place] = text
            is_shown = text.place not in suppressed or text.has_rest
            if is_shown and withheld and self._asks_for_rest(text):
                shown[text.place] = text
            for later in self._successors(text, ahead) if depth < _MAX_CHAIN else ():
                later.note = later.note or f"it took the place of {text.entry.public_id}"
                if self._score(text) * self._fade(later) >= min_score:
                    take(later, depth + 1)
            if is_shown:
                shown.setdefault(text.place, text)

        for text in texts:
            if len(shown) < k and not self._is_off_topic(text):
                take(text, 0)
        return list(shown.values()), list(suppressed.values())

    def _is_off_topic(self, text: Text) -> bool:
        """It is barely like the question; or it says no more than some facts, which were not found to bear on it."""
        if not self.ranking.is_faint(text.place):
            return False
        if self.ranking.total[text.place] < _MIN_FAINT_SCORE or len(text.text) > _MAX_PLAIN_LENGTH:
            return bool(self.ranking.total[text.place] < _MIN_FAINT_SCORE)
        spans = [claim.body["span"] for claim in text.standing.holding if "span" in claim.body]
        return not text.standing.lapses and sum(stop - start for start, stop in spans) > 0.8 * len(text.text)

    def _successors(self, text: Text, ahead: dict[int, list[Text]]) -> list[Text]:
        if self.question.wants_history or not text.matched_parts:
            return ahead.get(text.place, [])
        seqs = list(dict.fromkeys(seq for part in text.matched_parts for seq in part.lapse.successors))
        places = self._corpus.places(seqs[:_MAX_SUCCESSORS]).tolist()
        found = [self._get(place) for place in places if place >= 0 and self.ranking.visible[place]]
        return sorted(found, key=lambda later: -self._score(later))

    def _asks_for_rest(self, text: Text) -> bool:
        """Whether the question is about the part that stands, more than the one that is outdated."""
        parts = text.rest(), text.words_of(text.matched_parts)
        ours, theirs = (self.question.stems & stems_of(words_of(part)) for part in parts)
        return not self.question.wants_history and len(ours) > len(theirs)

    def _shown(self, text: Text) -> Evidence:
        return self._scored(text, text.as_it_was_said() if self.question.wants_history else text.as_it_stands())

    def _scored(self, text: Text, item: Evidence) -> Evidence:
        parts = {name: round(float(v), 4) for name, values in self.ranking.parts.items() if (v := values[text.place])}
        score = round(self._score(text), 4) or self._score(text)
        return replace(item, score=score, parts=parts, fade=self._fade(text), _question=self.question.text)

    def _step(self) -> list[Evidence]:
        """The step that is asked for. "Step 7" is that of the run which the question names, is about, or the latest."""
        if (number := self.question.step) is None:
            return []
        hits = [self._get(place).entry.body.get("run") for place in best(self.ranking.words, 3)]
        rest = self.question.stems - {"step", "happen", "run", "agent", "result", str(number)}

        def is_named(run: Entry) -> bool:
            found = re.search(rf"(?<![\w-]){re.escape(run.public_id)}(?![\w-])", self.question.text, re.IGNORECASE)
            return found is not None and run.public_id != str(number)

        def rank(run: Entry) -> tuple[int, bool, int]:
            return len(run.public_id) if is_named(run) else 0, len(rest) > 1 and run.id in hits, run.seq

        for run in sorted(runs.visible_runs(self.snap, self.moment), key=rank, reverse=True)[:20]:
            for step in runs.steps(run, runs.seen(self.snap, run, self.moment))[number - 1 : number] if number else ():
                said = f"step {number}: {step.tool} {step.input}\n{step.status}: {step.result or ''}"
                score, why = max(float(self.ranking.total.max(initial=0)), 1.0), f"step {number} of {run.public_id}"
                recorded, id = times.to_datetime(self.snap.find(step.id).recorded), step.observation or step.id
                place = step.agent, "step", run.public_id, step.at, recorded
                found = Evidence(id, said, score, False, why, *place, {"step": score}, 1.0, said)
                return [replace(found, _question=self.question.text)]
            if is_named(run):
                break
        return []

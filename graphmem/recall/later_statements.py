"""Where no fact says so: the later statements that may have outdated an earlier one."""

import math
import re
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from graphmem.recall.index import Index
from graphmem.recall.question import MAX_CHARACTERS, Question, terms
from graphmem.recall.ranking import Ranking
from graphmem.recall.statements import sentences
from graphmem.recall.vectors import Scores
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values.lexical import stem, stems_of, with_signs_spelled, words_of

# A logistic model of "the later statement outdates the earlier one". Fitted by `python -m benchmarks.recall`.
WEIGHTS = {
    "bias": -5.9,
    "alike": 9.4,  # its cosine with the earlier statement
    "asked": 4.6,  # and with the question
    "words": -0.9,  # its share of the best full-text score
    "rival": 2.4,  # its whole score, beside that of the earlier statement
    "covers": 6.6,  # how much of the question one of its sentences has
    "tells": 4.9,  # how much of it is no question
    "own": 1.1,  # the speaker tells of themselves
    "change": 1.2,  # words such as "now" and "stopped"
    "plan": -2.2,
    "past": -2.3,  # the question is about the past
    "others_rival": -1.1,
    "others_alike": -24.5,
    "others_tells": -3.4,
}
MIN_CHANCE = 0.3  # from which a later statement counts as a likely update
MAX_CANDIDATES = 6  # later texts, for each earlier one

_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|\n+")
_TYPICAL_FEATURES = {"rival": 0.3, "alike": 0.2, "tells": 0.9}  # what stands in for the others, where there are few


class Pair(NamedTuple):
    earlier: int  # their places
    later: int
    earlier_text: str
    later_text: str


def later_likeness(index: Index, ranking: Ranking, place: int, text: str, vocabulary: Vocabulary) -> Scores:
    """How near in meaning each later text of the same speaker is, or without vectors, in words."""
    corpus = index.corpus
    observed, order = corpus["observed"], np.arange(corpus.size)
    later = (observed > observed[place]) | ((observed == observed[place]) & (order > place))
    later &= ranking.visible & (corpus["speaker"] == corpus["speaker"][place]) & (corpus["prose"] > 0)
    stated = " ".join(words_of(text[:MAX_CHARACTERS]))
    states = corpus["prose"][place] and vocabulary.pattern("statement").search(stated)
    if not states or not later.any():
        return np.zeros(corpus.size, np.float32)
    if (vector := ranking.vector_of(place)) is not None and ranking.vector is not None:
        return corpus.similarity(vector, later)
    words = corpus.passages.by_text(index.matches(terms(text, vocabulary.words["stop"])))
    return np.sqrt(np.minimum(words / max(words[place], 1e-12), 1)) * later  # type: ignore[no-any-return]


def features_of(pairs: list[Pair], alike: Scores, ranking: Ranking, question: Question) -> list[dict[str, float]]:
    """Each later text is judged against the others, since any store has some that are a little alike."""
    vocabulary, found, total = question.vocabulary, list[dict[str, float]](), ranking.total
    for pair in pairs:
        statements, own = _read(pair.later_text[:MAX_CHARACTERS], vocabulary)
        near = float(alike[pair.later])
        # In a long message the news is often one sentence, "by the way".
        covered = max((len(question.stems.intersection(map(stem, words))) for words in statements), default=0)
        found.append(
            {
                "bias": 1,
                "alike": near,
                "asked": float(ranking.cosine[pair.later]) if ranking.vector is not None else near / 2,
                "words": float(ranking.words[pair.later]),
                **own,
                "covers": covered / max(len(question.stems), 1),
                "rival": min(float(total[pair.later] / total[pair.earlier]), 1.2),
                "past": question.is_past,
            }
        )
    for own in found:
        others = [other for other in found if other is not own]
        for feature, usual in _TYPICAL_FEATURES.items():
            values = [other[feature] for other in others]
            own[f"others_{feature}"] = (sum(values) + usual * (MAX_CANDIDATES - len(values))) / MAX_CANDIDATES
    return found


def _read(text: str, vocabulary: Vocabulary) -> tuple[list[list[str]], dict[str, float]]:
    """The words of each sentence that is no question, and the features that the text gives by itself."""
    sentences = [(sentence, words_of(with_signs_spelled(sentence))) for sentence in _SENTENCE_BREAK.split(text)]
    statements = [words for sentence, words in sentences if "?" not in sentence[-3:]]
    stated = " ".join(chain.from_iterable(statements))
    return statements, {
        "tells": len(stated) / max(len(" ".join(word for _, words in sentences for word in words)), 1),
        "own": vocabulary.pattern("asks_self").search(stated) is not None,
        "change": min(len(set(vocabulary.pattern("news").findall(stated))), 2),
        "plan": vocabulary.pattern("intent").search(stated) is not None,
    }


def chance(found: dict[str, float]) -> float:
    return 1 / (1 + math.exp(-sum(WEIGHTS[feature] * value for feature, value in found.items())))


def is_sure(earlier_text: str, later_text: str, vocabulary: Vocabulary) -> bool:
    """Whether to mark the earlier one: a later sentence on its matter says that it has changed, or has a new tally.

    In real chats most later statements on a matter only add to it, whatever their `chance`.
    """
    told = (list(sentences(text[:MAX_CHARACTERS], vocabulary)) for text in (earlier_text, later_text))
    for old, new in product(*([each for each in own if not each.says("supposing")] for own in told)):
        figures = [{word for word in each.words if word[0].isdigit()} for each in (old, new)]
        shared = (
            (old.stems & new.stems) - figures[0] - stems_of(vocabulary.words["aside"] | vocabulary.words["chatter"])
        )
        is_recounted = all(figures) and figures[0].isdisjoint(figures[1]) and old.says("tallying")
        is_turned = new.says("changing") and not old.says("changing") and not old.says("reversal")
        if len(shared) >= 2 and (is_recounted or is_turned):
            return True
    return False


def confirms(earlier_text: str, later_text: str, vocabulary: Vocabulary) -> bool:
    """Whether the later text only says the same again: it adds no word, or says "still", and turns nothing round."""
    earlier, later = words_of(earlier_text[:MAX_CHARACTERS]), words_of(later_text[:MAX_CHARACTERS])
    added = {stem(word) for word in later if word not in vocabulary.words["stop"]} - stems_of(earlier)
    turning = vocabulary.pattern("reversal")
    if set(turning.findall(" ".join(later))) != set(turning.findall(" ".join(earlier))):
        return False
    is_news = vocabulary.pattern("news").search(" ".join(later)) or any(word[0].isdigit() for word in added)
    return not added or ("still" in later and not is_news and len(added) < len(later) / 2)

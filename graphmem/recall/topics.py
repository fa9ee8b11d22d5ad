"""The topics of a question and of a value, so that a request for music brings no curry."""

import tomllib
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from graphmem.recall.index import Index
from graphmem.recall.question import Question
from graphmem.recall.vectors import Scores
from graphmem.values.lexical import stems_of, strict_stem, words_of
from graphmem.values.resources import SCHEMA

_OF_ANY_TOPIC = ("likes", "dislikes", "prefers", "owns", "uses", "plays", "hobby", "interest")
_MIN_QUESTION_COSINE, _MIN_VALUE_COSINE = 0.3, 0.2
_NEARLY = 0.04  # a second topic counts too, if its cosine is within this of a high first


class _Topic(NamedTuple):
    stems: set[str]
    phrases: list[str]
    relations: list[str]


@cache
def _topics() -> dict[str, _Topic]:
    def listed(table: dict[str, str], key: str) -> list[str]:
        return [entry.strip() for entry in table.get(key, "").split(",") if entry]

    tables = tomllib.loads((SCHEMA / "topics.toml").read_text(encoding="utf-8"))
    return {
        name: _Topic(
            set(map(strict_stem, listed(table, "words"))), listed(table, "phrases"), listed(table, "relations")
        )
        for name, table in tables.items()
    }


def by_words(text: str) -> set[str]:
    stems = set(map(strict_stem, words_of(text)))
    return {name for name, topic in _topics().items() if not topic.stems.isdisjoint(stems)}


def is_of_any_topic(relation: str) -> bool:
    """Whether it is the value, and not the relation, that says what a fact is about."""
    return relation in _OF_ANY_TOPIC or relation.startswith(("favorite_", "usual_", "preferred_"))


class Topics:
    def __init__(self, index: Index, question: Question, vector: Scores | None) -> None:
        self._index, self._question, self._vector = index, question, vector

    @cached_property
    def asked(self) -> set[str]:
        if (found := by_words(self._question.joined)) or self._vector is None:
            return found
        vocabulary = self._question.vocabulary
        general = stems_of(
            [
                *vocabulary.topics["likes"].asks,
                *vocabulary.topics["dislikes"].asks,
                "own",
                "use",
                "prefer",
                "thing",
                "something",
            ]
        )
        return self._nearest(self._vector, _MIN_QUESTION_COSINE) if self._question.stems - general else set()

    def bears_on(self, relation: str) -> bool:
        return any(relation in _topics()[name].relations for name in self.asked)

    def of(self, values: Sequence[str]) -> list[set[str] | None]:
        """None for a value of which it cannot be told, for want of an embedder."""
        found = list(map(by_words, values))
        unknown = [value for value, topics in zip(values, found, strict=True) if not topics]
        vectors = dict(zip(unknown, (self._vector is not None and self._index.embed(unknown)) or (), strict=False))
        return [
            topics or (self._nearest(vectors[value], _MIN_VALUE_COSINE) if value in vectors else None)
            for value, topics in zip(values, found, strict=True)
        ]

    def _nearest(self, vector: Scores, least: float) -> set[str]:
        cosines = {name: float((phrases @ vector).max()) for name, phrases in self._phrases.items()}
        best = max(cosines.values(), default=0)
        return {
            name
            for name, cosine in cosines.items()
            if cosine >= max(least, best - _NEARLY * (best >= _MIN_QUESTION_COSINE))
        }

    @cached_property
    def _phrases(self) -> dict[str, Scores]:
        embedded = {name: self._index.embed(topic.phrases) for name, topic in _topics().items()}
        return {name: np.array(vectors) for name, vectors in embedded.items() if vectors}

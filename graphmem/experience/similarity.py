"""How near stored runs are to a task: by their words, by meaning, and by what has been done so far."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphmem.experience.episodes import MAX_TASK_LENGTH, Episode
from graphmem.recall.diversity import diversified
from graphmem.values.lexical import stem

Scores = NDArray[np.float64]
Embed = Callable[[Sequence[str]], Any]

_EMBEDDED_BY_WORDS = 250  # runs whose tasks are compared by meaning: the nearest by words,
_EMBEDDED_LATEST = 50  # and the latest
_MEANING_SHARE = 0.6  # of the score
_MOVES_SHARE = 0.35
_UNRELATED_COSINE = 0.1


def vectors(documents: Sequence[Sequence[str]]) -> tuple[Any, Callable[[Sequence[str]], Any]]:
    """TF-IDF rows of length 1, and a function that gives one for another document. Words that it alone has count."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    model = TfidfVectorizer(analyzer=list, binary=True, dtype=np.float32)
    rows = model.fit_transform([[*document] or [""] for document in documents])

    def row(document: Sequence[str]) -> Any:
        distinct = set(document)
        return model.transform([distinct]) * (len(distinct & model.vocabulary_.keys()) / max(len(distinct), 1)) ** 0.5

    return rows, row


def pairs(names: Sequence[str]) -> list[str]:
    """Each name, and each two that are neighbours."""
    return [*names, *(f"{a}\n{b}" for a, b in pairwise(names) if a != b)]


class Similarity:
    def __init__(self, episodes: list[Episode]) -> None:
        self.episodes = episodes
        self._words, self._as_words = vectors([list(map(stem, episode.words)) for episode in episodes])
        self._moves, self._as_moves = vectors([pairs([m.shape for m in e.moves if m.acts]) for e in episodes])

    def scores(
        self, task: str, words: Sequence[str], shapes: Sequence[str], among: NDArray[np.bool_], embed: Embed
    ) -> Scores:
        """From 0 to 1 for each run."""
        found: Scores = _cosines(self._words, self._as_words(list(map(stem, words)))) * among
        places = np.flatnonzero(among)
        nearest = places[np.argsort(found[places], kind="stable")[-_EMBEDDED_BY_WORDS:]]
        chosen = [place for place in np.union1d(nearest, places[-_EMBEDDED_LATEST:]) if self.episodes[place].task]
        tasks = [self.episodes[place].task for place in chosen]
        if task.strip() and tasks and (embedded := embed([task[:MAX_TASK_LENGTH], *tasks])):
            found *= 1 - _MEANING_SHARE
            excess = np.maximum(np.array(embedded[1:]) @ embedded[0] - _UNRELATED_COSINE, 0)
            found[chosen] += _MEANING_SHARE * excess / (1 - _UNRELATED_COSINE)
        if shapes:
            share = _MOVES_SHARE if task.strip() else 1
            found = (1 - share) * found + share * _cosines(self._moves, self._as_moves(pairs(shapes))) * among
        return np.minimum(found, 1)

    def diverse(self, scores: Scores, k: int, diversity: float) -> list[int]:
        """The places of the best, by maximal marginal relevance."""
        ranked = np.argsort(scores, kind="stable")[::-1][: 10 * k if diversity else k]
        best = [int(place) for place in ranked if scores[place] > 0]
        if not diversity or not best:
            return best
        alike: Any = sum((rows[best] @ rows[best].T).toarray() for rows in (self._words, self._moves)) / 2
        return [best[i] for i in diversified(scores[best].tolist(), alike.item, diversity, k)]


def _cosines(rows: Any, row: Any) -> Scores:
    return np.asarray((rows @ row.T).toarray().ravel(), np.float64)

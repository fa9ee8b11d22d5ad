"""How near stored runs are to a task: by their words, by meaning, and by what has been done so far."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphmem.experience.episodes import TASK, Episode
from graphmem.values.lexical import stem

Scores = NDArray[np.float64]
Embed = Callable[[Sequence[str]], Any]

_BY_WORDS, _BY_AGE = 250, 50  # the runs whose tasks are embedded
_MEANING, _MOVES = 0.6, 0.35  # their shares of the score
_UNRELATED = 0.1  # the cosine of two texts with nothing in common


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


class Nearness:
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
        nearest = places[np.argsort(found[places], kind="stable")[-_BY_WORDS:]]
        chosen = [place for place in np.union1d(nearest, places[-_BY_AGE:]) if self.episodes[place].task]
        if task.strip() and chosen and (held := embed([task[:TASK], *(self.episodes[at].task for at in chosen)])):
            found *= 1 - _MEANING
            found[chosen] += _MEANING * np.maximum(np.array(held[1:]) @ held[0] - _UNRELATED, 0) / (1 - _UNRELATED)
        if shapes:
            share = _MOVES if task.strip() else 1
            found = (1 - share) * found + share * _cosines(self._moves, self._as_moves(pairs(shapes))) * among
        return np.minimum(found, 1)

    def diverse(self, scores: Scores, k: int, diversity: float) -> list[int]:
        """The places of the best, by maximal marginal relevance."""
        left = [
            int(at) for at in np.argsort(scores, kind="stable")[::-1][: 10 * k if diversity else k] if scores[at] > 0
        ]
        if not diversity or not left:
            return left
        alike: Any = sum((rows[left] @ rows[left].T).toarray() for rows in (self._words, self._moves)) / 2
        worth, chosen = (1 - diversity) * scores[left] / scores[left[0]], [0]
        while len(chosen) < min(k, len(left)):
            marginal = worth - diversity * alike[chosen].max(axis=0)
            marginal[chosen] = -np.inf
            chosen.append(int(marginal.argmax()))
        return [left[at] for at in chosen]


def _cosines(rows: Any, row: Any) -> Scores:
    return np.asarray((rows @ row.T).toarray().ravel(), np.float64)

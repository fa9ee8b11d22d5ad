"""Unit vectors by place, and their cosines with a question: exact while they are few, then through usearch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]

MAX_EXACT_VECTORS = 50_000  # beyond that, they are kept as 8-bit integers in a navigable graph
_NEIGHBOURS_PER_SEARCH = 200
_MAX_CANDIDATES_COMPARED_SINGLY = 2_000
_SEARCH_WIDTH = 1024  # candidates that a search of the graph keeps in view


class Vectors:
    def __init__(self) -> None:
        self._exact: Scores = np.zeros((0, 0), np.float32)
        self._has = np.zeros(0, bool)
        self._graph: Any = None

    @property
    def is_exact(self) -> bool:
        return self._graph is None

    def has(self, size: int) -> NDArray[np.bool_]:
        """Which of the first `size` places have a vector."""
        if len(self._has) < size:
            self._has = np.pad(self._has, (0, size - len(self._has) + size // 2))
        return self._has[:size]

    def add(self, places: NDArray[np.int64], vectors: Any) -> None:
        new = ~self.has(int(places.max(initial=-1)) + 1)[places]
        places, vectors = places[new], vectors[new]
        if not len(places):
            return
        if self._graph is None and np.count_nonzero(self._has) + len(places) > MAX_EXACT_VECTORS:
            from usearch.index import Index

            self._graph = Index(ndim=vectors.shape[1], metric="cos", dtype="i8", expansion_search=_SEARCH_WIDTH)
            if len(held := np.flatnonzero(self._has)):
                self._graph.add(held, _quantised(self._exact[held]))
            self._exact = np.zeros((0, 0), np.float32)
        if self._graph is not None:
            self._graph.add(places, _quantised(vectors))
        else:
            if len(self._exact) < len(self._has):
                grown = np.zeros((len(self._has), vectors.shape[1]), np.float32)
                grown[: len(self._exact), : self._exact.shape[1]] = self._exact
                self._exact = grown
            self._exact[places] = vectors
        self._has[places] = True

    def get(self, place: int) -> Scores | None:
        return self._rows(np.array([place]))[0] if 0 <= place < len(self._has) and self._has[place] else None

    def nearest(self, vector: Scores, count: int) -> tuple[NDArray[np.int64], Scores]:
        """The places of the nearest vectors, nearest first, and their cosines."""
        if self._graph is not None:
            found = self._graph.search(_quantised(vector[None])[0], count, threads=1)
            return found.keys.astype(np.int64), 1 - found.distances
        held = np.flatnonzero(self._has)
        cosines = (self._exact[: held[-1] + 1] @ vector)[held] if len(held) else np.zeros(0, np.float32)
        top = np.argpartition(-cosines, count)[:count] if count < len(held) else np.arange(len(held))
        top = top[np.argsort(-cosines[top])]
        return held[top], cosines[top]

    def similarity(self, vector: Scores | None, among: NDArray[np.bool_], also: Sequence[int] = ()) -> Scores:
        """The cosine at each place that is `among` the candidates, else 0.

        Once vectors are many, only the nearest candidates have one, and those that are named in `also`.
        """
        found, among = np.zeros(len(among), np.float32), among & self.has(len(among))
        if vector is None or not len(places := np.flatnonzero(among)):
            return found
        if self._graph is None and len(places) > (places[-1] - places[0]) // 4:
            found[places[0] : places[-1] + 1] = self._exact[places[0] : places[-1] + 1] @ vector
        else:
            if self._graph is not None and len(places) > _MAX_CANDIDATES_COMPARED_SINGLY:
                near, cosines = self.nearest(
                    vector, min(_NEIGHBOURS_PER_SEARCH * len(self._graph) // len(places), 50 * _NEIGHBOURS_PER_SEARCH)
                )
                found[near[near < len(found)]] = cosines[near < len(found)]
                places = np.array([place for place in also if among[place]], np.int64)
            found[places] = self._rows(places) @ vector if len(places) else 0
        found *= among
        return found

    def to_bytes(self) -> bytes:
        saved: bytes = self._graph.save()
        return saved

    def load(self, saved: memoryview) -> None:
        from usearch.index import Index

        if (graph := Index.restore(saved)) is not None:
            graph.expansion_search, places = _SEARCH_WIDTH, np.asarray(graph.keys, np.int64)
            self.has(int(places.max()) + 1)[places] = True
            self._graph = graph

    def _rows(self, places: NDArray[np.int64]) -> Scores:
        if self._graph is None:
            return self._exact[places]
        rows = np.vstack(self._graph.get(places, np.int8)).astype(np.float32)
        unit: Scores = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)
        return unit


def _quantised(vectors: Any) -> Any:
    """Each is stretched over the whole range. Left at length 1, 384 dimensions would use a tenth of it."""
    vectors = np.asarray(vectors, np.float32)
    return np.rint(vectors * (127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12))).astype(np.int8)

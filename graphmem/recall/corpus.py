"""The searchable texts of a namespace as arrays, one place for each text, in order of arrival, and their passages."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from graphmem.ledger.search import Row
from graphmem.recall.vectors import Scores, Vectors
from graphmem.values import names

_MAX_PAUSE = 6 * 3_600_000_000  # turns further apart than this are no neighbours
_COLUMNS = "seq observed recorded kind speaker thread asks own prose odd expires before after talk".split()


class Passages:
    """The `place` of each one's text, and its `start` and `stop` there. Words and vectors go by their numbers."""

    def __init__(self) -> None:
        self.size = 0
        self._columns = np.zeros((3, 0), np.int64)
        self.place, self.start, self.stop = self._columns

    def extend(self, columns: NDArray[np.int64]) -> None:
        first, self.size = self.size, self.size + columns.shape[1]
        if self.size > self._columns.shape[1]:
            self._columns = np.pad(self._columns, ((0, 0), (0, columns.shape[1] + first // 2)))
        self._columns[:, first : self.size] = columns
        self.place, self.start, self.stop = self._columns[:, : self.size]

    def of(self, place: int) -> range:
        return range(*np.searchsorted(self.place, [place, place + 1]))

    def span(self, number: int) -> tuple[int, int]:
        return int(self.start[number]), int(self.stop[number])

    def by_text(self, scores: Scores) -> Scores:
        """Each text scores as its best passage."""
        is_cut = self.size and self.place[-1] + 1 < self.size
        return np.maximum.reduceat(scores, np.flatnonzero(self.start == 0)) if is_cut else scores


class Corpus:
    """`before` and `after` give the neighbouring turn of another speaker in the same thread, or -1.

    `talk` is the first turn of the unbroken dialogue that a text belongs to.
    """

    def __init__(self) -> None:
        self.size = 0
        self.kinds: dict[str, int] = {}
        self.speakers: dict[str, int] = {}  # by folded name
        self.threads: dict[str | None, int] = {None: 0}
        self._labelled = defaultdict[tuple[str, object], list[int]](list)
        self._last: dict[int, int] = {}
        self._columns = np.zeros((len(_COLUMNS), 0), np.int64)
        self.passages, self.vectors = Passages(), Vectors()

    def __getitem__(self, column: str) -> NDArray[np.int64]:
        found: NDArray[np.int64] = self._columns[_COLUMNS.index(column), : self.size]
        return found

    @property
    def last_seq(self) -> int:
        return int(self["seq"][-1]) if self.size else 0

    def extend(self, rows: Sequence[Row], passages: Sequence[tuple[int, int, int]]) -> None:
        if self.size + len(rows) > self._columns.shape[1]:
            self._columns = np.pad(self._columns, ((0, 0), (0, len(rows) + self.size // 2)))
        first, self.size = self.size, self.size + len(rows)
        observed, speakers, after, talks = self["observed"], self["speaker"], self["after"], self["talk"]
        for place, row in enumerate(rows, first):
            kind = self.kinds.setdefault(row.kind, len(self.kinds))
            speaker = self.speakers.setdefault(names.fold(row.speaker or ""), len(self.speakers))
            thread = self.threads.setdefault(row.thread, len(self.threads))
            before, self._last[thread] = self._last.get(thread, -1), place
            if before < 0 or speakers[before] == speaker or abs(observed[before] - row.observed) > _MAX_PAUSE:
                before = -1
            else:
                after[before] = place
            for name, value in orjson.loads(row.metadata) if row.metadata else ():
                self._labelled[_label(name, value)].append(place)
            arrival = row.seq, row.observed, row.recorded
            marks = row.asks, row.own, row.prose, row.odd, row.expires
            talk = talks[before] if before >= 0 else place
            self._columns[:, place] = (*arrival, kind, speaker, thread, *marks, before, -1, talk)
        seqs, starts, stops = np.array(passages, np.int64).reshape(-1, 3).T
        self.passages.extend(np.array([self.places(seqs), starts, stops]))

    def labelled(self, name: str, value: Any) -> list[int]:
        """The places of the texts that have this among their metadata. The value is in the log's form."""
        return self._labelled.get(_label(name, value), [])

    def places(self, seqs: Any) -> NDArray[np.int64]:
        """Where these entries are, or -1."""
        if not self.size:
            return np.full(len(seqs), -1)
        found = np.minimum(np.searchsorted(self["seq"], seqs), self.size - 1)
        return np.where(self["seq"][found] == seqs, found, -1)

    def spread(self, scores: Iterable[tuple[int, float]]) -> Scores:
        """A score for every place, from those of some entries."""
        found = np.zeros(self.size + 1, np.float32)
        pairs = np.fromiter(chain.from_iterable(scores), np.float64)
        found[self.places(pairs[::2].astype(np.int64))] = pairs[1::2]
        return found[:-1]

    def similarity(self, vector: Scores | None, among: NDArray[np.bool_]) -> Scores:
        """The cosine of the nearest passage of each text that is `among` the candidates, else 0."""
        return self.passages.by_text(self.vectors.similarity(vector, among[self.passages.place]))

    def unembedded(self) -> NDArray[np.int64]:
        """The passages that are worth a vector, and have none."""
        return np.flatnonzero(self["prose"][self.passages.place] > self.vectors.has(self.passages.size))


def _label(name: str, value: Any) -> tuple[str, object]:
    """1 is 1.0, and neither is True."""
    return name, (repr(value),) if isinstance(value, bool | dict) else value

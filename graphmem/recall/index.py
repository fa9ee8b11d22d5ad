"""Keeps the index of words and the corpus up to the log, and embeds what has no vector yet."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from graphmem.ledger import fork_gate, search
from graphmem.ledger.log import Snapshot
from graphmem.ledger.recently_used import RecentlyUsed
from graphmem.ledger.search import WordIndex
from graphmem.ledger.search_cache import Position, SearchCache, Vector
from graphmem.ledger.transaction import Ledger
from graphmem.recall import statements
from graphmem.recall.corpus import Corpus
from graphmem.recall.embedding import Embedder
from graphmem.recall.vectors import Scores
from graphmem.values import names
from graphmem.values.errors import GraphmemError, GraphmemWarning

MAX_OPEN_INDEXES = 32  # per process
MAX_EMBEDDED_PER_RECALL = 2_000  # passages

_TEXTS_PER_EMBEDDING = 64
_USUAL_LENGTH = 250  # characters; a passage that is twice as long takes as long to embed as two
_VECTORS_PER_READ = 10_000
_MAX_RECENT_TURNS = 2_000
_MAX_RECENT_VECTORS = 5_000  # of questions and facts
# An index is saved again when it has grown by this factor.
_WORDS_GROWTH, _VECTORS_GROWTH = 1.01, 1.1
_WORDS = "words"

_open = RecentlyUsed(MAX_OPEN_INDEXES)
_reported: set[str] = set()
_inherited_halfway: list[WordIndex | None] = []  # closing one would wait for a thread that the child does not have


class Index:
    def __init__(self, ledger: Ledger, embedder: Embedder | None) -> None:
        self.ledger, self._embedder = ledger, embedder
        self.lock = threading.RLock()
        self._words: WordIndex | None = None
        self._cache: SearchCache | None = None
        self._recent: dict[str, Scores] = {}
        self._reset()
        fork_gate.reset_in_child(self)

    def after_fork(self) -> None:
        """The child keeps the index, which is all in memory, unless a change was under way."""
        self.lock = threading.RLock()
        if self._changing:
            _inherited_halfway.append(self._words)
            self._words = None

    def _reset(self) -> None:
        self._changing = True  # it stays set if a change is interrupted, and the index is then loaded anew
        if (words := self._words) is not None:
            self._words = None
            words.close()
        self.corpus, self._position = Corpus(), Position()
        self.unread = lru_cache(_MAX_RECENT_TURNS)(statements.unread)  # here, so that it goes with what is erased
        self._words_saved = self._vectors_saved = 0
        self._changing = False

    def close(self) -> None:
        with self.lock, fork_gate.working():
            self._reset()
            self._recent.clear()
            _open.discard(self)

    @contextmanager
    def current(self, embed: bool = True) -> Iterator[tuple["Index", Snapshot]]:
        """An index that has every text of the snapshot. Use it as `with index.lock, index.current()`.

        The caller takes the lock because Ctrl-C can leave a generator suspended, with all that it holds.
        """
        most = MAX_EMBEDDED_PER_RECALL if embed else 0
        with fork_gate.answering():
            if self.ledger.in_transaction:  # a batch may yet be rolled back, so it gets a copy
                with self.ledger.read() as snap:
                    copy = self._copy(snap)
                    copy.update(most)
                    yield copy, snap
                    copy.close()
                return
            while True:
                if (left := self.update(most)) and embed:
                    what = "texts" if self.corpus.passages.size == self.corpus.size else "passages"
                    message = f"{left:,} {what} have no vector yet, and are found by their words alone; run `index`"
                    warnings.warn(message, GraphmemWarning, stacklevel=5)
                with self.ledger.read() as snap:
                    if snap.head.epoch == self._position.epoch:  # else something was erased or forgotten meanwhile
                        yield self, snap
                        return

    def update(self, most: int | None = None, progress: Callable[[int, int], object] | None = None) -> int:
        """Catch up with the log, and embed at most so many passages, newest first. Gives how many are left."""
        with self.lock, fork_gate.answering():
            _open.use(self)
            with self.ledger.read() as snap, fork_gate.working():
                if not snap.ns:
                    self._reset()
                    return 0
                cache = self._cache = self._cache or SearchCache(self.ledger, snap.ns)
                cache.follow_mode()
                words = self._catch_up(snap, cache)
                model = self._model_to_run() if most != 0 else None
                if model is not None:
                    self._load_vectors(snap, cache, model)
            if self._may_save and search.CAN_SAVE and self._position.seq > _WORDS_GROWTH * self._words_saved:
                cache.save(_WORDS, self._position, words.to_bytes)
                self._words_saved = self._position.seq
            return 0 if model is None else self._add_vectors(cache, model, most, progress)

    def matches(self, phrases: Sequence[str]) -> Scores:
        """The score of each passage."""
        with fork_gate.working():
            found = self._words.matches(phrases) if self._words else ()
        pairs, scores = (
            np.fromiter(chain.from_iterable(found), np.float64),
            np.zeros(self.corpus.passages.size, np.float32),
        )
        scores[pairs[::2].astype(np.int64)] = pairs[1::2]
        return scores

    def named(self, word: str) -> list[int]:
        with fork_gate.working():
            return self._words.named(word) if self._words else []

    def embed(self, texts: Sequence[str]) -> list[Scores] | None:
        """For short texts that come up again and again. None without an embedder."""
        with self.lock:
            _open.use(self)
            if len(self._recent) > _MAX_RECENT_VECTORS:
                self._recent.clear()
            if missing := [text for text in dict.fromkeys(texts) if text not in self._recent]:
                if (vectors := self._embed(missing)) is None:
                    return None
                self._recent.update(zip(missing, vectors, strict=True))
            return [self._recent[text] for text in texts]

    def _embed(self, texts: Sequence[str]) -> Scores | None:
        if self._embedder is None:
            return None
        try:
            vectors = np.asarray(self._embedder.embed(texts), np.float32)
            if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
                raise GraphmemError(f"the embedder {self._embedder.name} did not give one finite vector for each text")
        except Exception as error:
            cause = str(error) if isinstance(error, GraphmemError) else f"the embedder failed with {error!r}"
            if cause not in _reported:
                _reported.add(cause)
                warnings.warn(f"{cause}; searching by words alone", GraphmemWarning, stacklevel=2)
            return None
        unit: Scores = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return unit

    @property
    def _may_save(self) -> bool:
        return not self.ledger.in_transaction

    def _model_to_run(self) -> str | None:
        """The embedder's name, if any text lacks a vector."""
        return self._embedder.name if self._embedder is not None and len(self.corpus.unembedded()) else None

    def _copy(self, snap: Snapshot) -> "Index":
        copy = Index(self.ledger, self._embedder)
        if self._words is not None and not self._changing and self._position.is_in(snap):
            with fork_gate.working():
                copy._words, copy._position = self._words.copy(), self._position
        return copy

    def _catch_up(self, snap: Snapshot, cache: SearchCache) -> WordIndex:
        if self._changing or not self._position.is_in(snap):
            self._reset()
        self._changing = True
        if self._words is None:
            self._position, saved = (cache.saved(_WORDS, snap) if search.CAN_SAVE else None) or (Position(), None)
            self._words, self._words_saved = WordIndex(saved), self._position.seq
        if is_behind := self._position.seq < snap.head.seq:
            self._words.add(snap, self._position.seq)
        if is_behind or not self.corpus.size:
            self.corpus.extend(self._words.rows(self.corpus.last_seq), self._words.passages(self.corpus.passages.size))
            self._position = Position.of(snap, snap.head.seq)
        self._changing = False
        return self._words

    def _load_vectors(self, snap: Snapshot, cache: SearchCache, model: str) -> None:
        if not self._count_vectors() and (saved := cache.saved(_graph_name(model), snap)):
            self._changing = True
            with suppress(RuntimeError, ValueError):  # another version of usearch saved it, and it is built again
                self.corpus.vectors.load(saved[1])
                self._vectors_saved = self._count_vectors()
            self._changing = False

    def _add_vectors(
        self, cache: SearchCache, model: str, most: int | None, progress: Callable[[int, int], object] | None
    ) -> int:
        self._read_vectors(cache, model)
        waiting = self.corpus.unembedded()
        chosen, texts = self._next_to_embed(waiting, most), dict[int, str]()
        for done in range(0, len(chosen), _TEXTS_PER_EMBEDDING):
            corpus, numbers = self.corpus, chosen[done : done + _TEXTS_PER_EMBEDDING]
            seqs, times = (corpus[column][corpus.passages.place[numbers]].tolist() for column in ("seq", "recorded"))
            with self.ledger.read() as snap:
                is_outdated = snap.head.epoch != self._position.epoch  # something was erased or forgotten meanwhile
                if not is_outdated:  # a long text is read once, however many batches it fills
                    texts = {seq: texts.get(seq) or search.text_of(snap.entry(seq)) for seq in set(seqs)}
            if is_outdated:
                return self.update(most, progress)
            spans = list(map(corpus.passages.span, numbers))
            if (
                embedded := self._embed([texts[seq][slice(*span)] for seq, span in zip(seqs, spans, strict=True)])
            ) is None:
                return 0
            rows = zip(seqs, times, spans, embedded.astype(np.float16), strict=True)
            vectors = [Vector(seq, recorded, start, row.tobytes()) for seq, recorded, (start, _), row in rows]
            if self._may_save:
                cache.keep_vectors(self._position.epoch, model, vectors)
            self._set_vectors(dict(zip(numbers, vectors, strict=True)))
            if progress:
                progress(done + len(vectors), len(chosen))
        if self._may_save and not self.corpus.vectors.is_exact:  # a graph of vectors is slow to build
            if (count := self._count_vectors()) > _VECTORS_GROWTH * self._vectors_saved:
                cache.save(_graph_name(model), self._position, self.corpus.vectors.to_bytes)
                self._vectors_saved = count
        return len(waiting) - len(chosen)

    def _next_to_embed(self, waiting: NDArray[np.int64], most: int | None) -> list[int]:
        """Newest first. Where not all can be, the start of each text goes before the rest of any."""
        starts, stops = self.corpus.passages.start[waiting], self.corpus.passages.stop[waiting]
        order = np.lexsort((-waiting, starts))
        if most is not None:
            order = order[np.cumsum(np.maximum((stops - starts)[order] / _USUAL_LENGTH, 1)) <= most]
        return sorted(waiting[order].tolist(), reverse=True)

    def _read_vectors(self, cache: SearchCache, model: str) -> None:
        corpus, waiting = self.corpus, self.corpus.unembedded()
        for first in range(0, len(waiting), _VECTORS_PER_READ):
            numbers = waiting[first : first + _VECTORS_PER_READ]
            seqs, times = (corpus[column][corpus.passages.place[numbers]].tolist() for column in ("seq", "recorded"))
            keys = zip(seqs, times, corpus.passages.start[numbers].tolist(), strict=True)
            wanted = dict(zip(keys, numbers.tolist(), strict=True))
            stored = cache.vectors(model, list(set(seqs)))
            self._set_vectors({wanted[vector[:3]]: vector for vector in stored if vector[:3] in wanted})

    def _set_vectors(self, vectors: dict[int, Vector]) -> None:
        """By the numbers of their passages."""
        if vectors:
            rows = np.frombuffer(b"".join(vector.data for vector in vectors.values()), np.float16)
            with fork_gate.working():
                self._changing = True
                self.corpus.vectors.add(np.array(list(vectors)), rows.reshape(len(vectors), -1))
                self._changing = False

    def _count_vectors(self) -> int:
        return int(np.count_nonzero(self.corpus.vectors.has(self.corpus.passages.size)))


def _graph_name(model: str) -> str:
    return f"{names.digest(model):x}.usearch"

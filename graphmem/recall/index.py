"""Keeps the search cache and the corpus up to the log, and embeds what has no vector yet."""

import logging
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice

import numpy as np

from graphmem.ledger import search
from graphmem.ledger.log import Snapshot
from graphmem.ledger.search import SearchCache
from graphmem.ledger.transaction import Ledger
from graphmem.recall.corpus import Corpus
from graphmem.recall.embedding import Embedder
from graphmem.recall.vectors import Scores
from graphmem.values.errors import GraphmemError, GraphmemWarning, StoreError

logger = logging.getLogger(__name__)

AT_ONCE = 2_000  # texts that one recall will embed before it answers
_CHUNK = 64
_REMEMBERED = 5_000  # vectors of questions and facts

_reported: set[str] = set()


class Index:
    def __init__(self, ledger: Ledger, embedder: Embedder | None) -> None:
        self.ledger, self._embedder = ledger, embedder
        self._lock = threading.RLock()
        self._cache: SearchCache | None = None
        self._pid = os.getpid()
        self._recent: dict[str, Scores] = {}
        self._reset()

    def _reset(self) -> None:
        self.corpus, self._head, self._mark, self._vectors_read = Corpus(), ("", 0), "", 0
        self._vectors_saved = 0

    def close(self) -> None:
        with self._lock:
            if self._cache is not None and self._pid == os.getpid():
                self._cache.close()
            self._cache, self._pid = None, os.getpid()
            self._reset()

    @contextmanager
    def current(self, embed: bool = True) -> Iterator[tuple["Index", Snapshot]]:
        """An index that has every text of the snapshot, for this thread alone."""
        with self._lock:
            if self.ledger.in_transaction:  # a batch may yet be rolled back, so it gets a copy
                with closing(Index(self.ledger, self._embedder)) as copy, self.ledger.read() as snap:
                    copy._cache = self._cache.copy() if self._cache else SearchCache(None)
                    copy.update(AT_ONCE * embed)
                    yield copy, snap
                return
            while True:
                if (left := self.update(AT_ONCE * embed)) and embed:
                    message = f"{left:,} texts have no vector yet, and are found by their words alone; run `index`"
                    warnings.warn(message, GraphmemWarning, stacklevel=5)
                with self.ledger.read() as snap:
                    if snap.head.epoch == self._head[0]:  # else something was erased or forgotten meanwhile
                        yield self, snap
                        return

    def update(self, most: int | None = None, progress: Callable[[int, int], object] | None = None) -> int:
        """Catch up with the log, and embed at most so many texts, newest first. Gives how many are left."""
        with self._lock:
            try:
                return self._update(most, progress)
            except search.Failure as error:
                logger.info("rebuilding the search cache after %s", type(error).__name__)
                self._discard()
            try:
                return self._update(most, progress)
            except search.Failure:  # a full disk
                self.close()
                self._cache = SearchCache(None)
                return self._update(most, progress)

    def matches(self, phrases: Sequence[str]) -> Scores:
        with self._reading():
            return self.corpus.spread(self._cache.matches(phrases) if self._cache else ())

    def named(self, word: str) -> list[int]:
        with self._reading():
            return self._cache.named(word) if self._cache else []

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except search.Failure as error:
            self._discard()
            raise StoreError(f"the search cache was damaged ({error}), and has been dropped; ask again") from error

    def _discard(self) -> None:
        self.close()
        with self.ledger.read() as snap:
            search.delete(search.file_of(self.ledger.database.folder, snap.ns))

    def embed(self, texts: Sequence[str]) -> list[Scores] | None:
        """For short texts that come up again and again. None without an embedder."""
        with self._lock:
            if len(self._recent) > _REMEMBERED:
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

    def _update(self, most: int | None, progress: Callable[[int, int], object] | None) -> int:
        if self._pid != os.getpid():
            self.close()
        with self.ledger.read() as snap:
            ns, behind = snap.ns, (snap.head.epoch, snap.head.seq) != self._head
        if not ns:
            return 0
        cache = self._cache = self._cache or self._open(ns)
        if behind:
            with cache.writing(), self.ledger.read(follow=False) as snap:
                if (mark := cache.catch_up(snap)) != self._mark:
                    self._reset()
                self.corpus.extend(cache.rows(self.corpus.last_seq))
                self._head, self._mark = (snap.head.epoch, snap.head.seq), mark
        if self._embedder is None or most == 0 or not len(self.corpus.unembedded()):
            return 0
        if not self.corpus.vectors.has(self.corpus.size).any():
            self._load_vectors(ns, self._embedder.name)
        self._read_vectors(cache, self._embedder.name)
        waiting = self.corpus.unembedded()
        chosen = waiting[::-1][:most].tolist()
        for done in range(0, len(chosen), _CHUNK):
            with self.ledger.read() as snap:
                texts = [search.text_of(snap.entry(seq)) for seq in chosen[done : done + _CHUNK]]
            if (vectors := self._embed(texts)) is None:
                return 0
            stored, seqs = vectors.astype(np.float16), chosen[done : done + _CHUNK]
            cache.keep_vectors(self._embedder.name, zip(seqs, map(np.ndarray.tobytes, stored), strict=True))
            self.corpus.set_vectors(seqs, stored)
            if progress:
                progress(done + len(seqs), len(chosen))
        self._save_vectors(cache, self._embedder.name)
        return len(waiting) - len(chosen)

    def _load_vectors(self, ns: int, model: str) -> None:
        for file, read in search.vector_files(search.file_of(self.ledger.database.folder, ns), self._mark, model)[-1:]:
            with suppress(OSError, RuntimeError, ValueError):  # then the graph is built again
                self.corpus.vectors.load(file)
                self._vectors_read = self._vectors_saved = 0 if self.corpus.vectors.is_exact else read

    def _save_vectors(self, cache: SearchCache, model: str) -> None:
        """A graph of vectors is slow to build, so it is kept whenever it has grown by a tenth."""
        if not self.corpus.vectors.is_exact:
            self._read_vectors(cache, model)
            if self._vectors_read > 1.1 * self._vectors_saved:
                self._vectors_saved = self._vectors_read
                cache.keep_vector_file(self._mark, model, self._vectors_read, self.corpus.vectors.save)

    def _read_vectors(self, cache: SearchCache, model: str) -> None:
        rows, ahead = cache.vectors(model, self._vectors_read), False
        while chunk := list(islice(rows, 10_000)):
            numbers, seqs, blobs = zip(*chunk, strict=True)
            self.corpus.set_vectors(seqs, np.frombuffer(b"".join(blobs), np.float16).reshape(len(blobs), -1))
            ahead |= max(seqs) > self.corpus.last_seq  # another process has seen more of the log
            self._vectors_read = self._vectors_read if ahead else max(numbers)

    def _open(self, ns: int) -> SearchCache:
        database = self.ledger.database
        on_disk = database.durable and os.access(database.folder, os.W_OK)
        try:
            return SearchCache(search.file_of(database.folder, ns) if on_disk else None)
        except OSError:
            return SearchCache(None)

"""What a `Memory` and its views read text with. Each part is loaded when it is first needed."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from graphmem.ledger import fork_gate
from graphmem.ledger.transaction import Ledger
from graphmem.values.errors import InputError, quoted

if TYPE_CHECKING:
    from graphmem.recall.embedding import Embedder
    from graphmem.recall.index import Index
    from graphmem.text.english.vocabulary import Vocabulary
    from graphmem.text.protocol import Extractor

Reranker = Callable[[str, Sequence[str]], Sequence[float]]

PHRASINGS = "phrasings.toml"  # in the store's folder
HALF_LIVES: dict[str, float | None] = {"state": 7, "handoff": 7, "worklog": 21}  # days; any other kind never fades
# What the lab can switch off: parts of a text's score, and then what governs the result.
MECHANISMS = ("words", "meaning", "neighbours", "speaker", "date", "facts", "sequel", "suppression", "doubts", "answer")


class Settings:
    def __init__(
        self,
        extractor: "Extractor | None",
        embedder: "Embedder | str | Literal[False] | None",
        half_lives: Mapping[str, float | None] | None,
        reranker: "str | Reranker | None" = None,
    ) -> None:
        if extractor is not None and not hasattr(extractor, "extract"):
            advice = "; give a function from prompt to reply as LLMExtractor(function)" if callable(extractor) else ""
            raise InputError(f"an extractor needs a method extract(message), which {quoted(extractor)} lacks{advice}")
        if isinstance(embedder, str) or isinstance(reranker, str):
            from graphmem.recall import bert

            embedder = bert.sentence_model(embedder) if isinstance(embedder, str) else embedder
            reranker = bert.cross_encoder(reranker) if isinstance(reranker, str) else reranker
        if reranker is not None and not callable(reranker):
            raise InputError(f'a reranker is a name such as "ms-marco", or a function, not {quoted(reranker)}')
        self.reranker = reranker
        if embedder not in (None, False) and not (hasattr(embedder, "embed") and hasattr(embedder, "name")):
            raise InputError(f"an embedder needs a name and a method embed(texts), which {quoted(embedder)} lacks")
        if not isinstance(half_lives, Mapping | None):
            raise InputError(f"half_lives must be a dict from kind to days, not {quoted(half_lives)}")
        self.half_lives = HALF_LIVES | dict(half_lives or {})
        for kind, days in self.half_lives.items():
            if days is not None and not (isinstance(days, Real) and 0 < float(days) <= math.inf):
                raise InputError(f"the half-life of {kind!r} must be a positive number of days, not {quoted(days)}")
        self.without = frozenset[str]()
        self.phrasings = Path(PHRASINGS)
        self.given_extractor, self.given_embedder = extractor, embedder
        self._index: Index | None = None
        self._lock = threading.Lock()
        fork_gate.reset_in_child(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()

    @property
    def extractor(self) -> "Extractor":
        from graphmem.text.english.grammar import for_store

        return self.given_extractor or for_store(self.phrasings)

    @property
    def vocabulary(self) -> "Vocabulary":
        from graphmem.text.english.grammar import Grammar, for_store

        return (
            self.given_extractor if isinstance(self.given_extractor, Grammar) else for_store(self.phrasings)
        ).vocabulary

    def index(self, ledger: Ledger) -> "Index":
        from graphmem.recall.embedding import default_embedder
        from graphmem.recall.index import Index

        with self._lock:
            if self._index is None:
                self._index = Index(
                    ledger, default_embedder() if self.given_embedder is None else self.given_embedder or None
                )
            return self._index

    def close(self) -> None:
        if self._index is not None:
            self._index.close()

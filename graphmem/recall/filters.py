"""Keeps a recall to some texts, and to the facts that those state."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from graphmem.ledger import claims, facts, runs
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Moment, Snapshot, or_latest
from graphmem.recall.corpus import Corpus
from graphmem.values import limits, names, properties
from graphmem.values.errors import InputError, quoted

Choice = str | Iterable[str] | None  # one, any of several, or any at all


@dataclass(frozen=True)
class Filters:
    said_by: Choice = None
    thread: Choice = None
    kind: Choice = None
    metadata: Mapping[str, Any] | None = None

    def passing(self, corpus: Corpus, snap: Snapshot) -> "Passing":
        if all(getattr(self, field.name) is None for field in fields(self)):
            return Passing(corpus, snap, None)
        mask = np.ones(corpus.size, bool)
        threads = _texts(self.thread, "thread")
        threads += [f"run {run.id}" for name in threads for run in runs.visible_runs(snap, Moment(), name)]
        for column, given, codes in (
            (
                "speaker",
                self.said_by,
                [corpus.speakers.get(names.fold(n), -1) for n in _texts(self.said_by, "said_by")],
            ),
            ("thread", self.thread, [corpus.threads.get(name, -1) for name in threads]),
            ("kind", self.kind, [corpus.kinds.get(name, -1) for name in _texts(self.kind, "kind")]),
        ):
            mask &= np.isin(corpus[column], codes) | (given is None)
        if not isinstance(self.metadata, Mapping | None):
            raise InputError(f"metadata must be a dict, not {quoted(self.metadata)}")
        for name, wanted in (self.metadata or {}).items():
            if wanted is None:
                raise InputError(f"the filter on {quoted(name)} is None; give a value, or leave it out")
            has = np.zeros(corpus.size, bool)
            for value in wanted if isinstance(wanted, list | tuple | set) else [wanted]:
                has[corpus.labelled(name, properties.value_to_log(value, name))] = True
            mask &= has
        return Passing(corpus, snap, mask)


class Passing:
    def __init__(self, corpus: Corpus, snap: Snapshot, mask: Any) -> None:
        self._corpus, self._snap, self._mask = corpus, snap, mask

    @property
    def texts(self) -> Any:
        return True if self._mask is None else self._mask

    def text(self, id: str) -> bool:
        return self._mask is None or self._any([self._snap.find(id).seq])

    def fact(self, fact: Named, known: int | None) -> bool:
        if self._mask is None:
            return True
        stating = self._snap.several(facts.evidence(self._snap, fact.version, or_latest(known)))
        return self._any([claims.source_of(self._snap, claim).seq for claim in stating])

    def _any(self, seqs: list[int]) -> bool:
        return any(place >= 0 and self._mask[place] for place in self._corpus.places(seqs))


def _texts(given: Choice, what: str) -> list[str]:
    several = isinstance(given, list | tuple | set | frozenset)
    return [limits.checked(each, what) for each in (given if several else [] if given is None else [given])]  # type: ignore[union-attr]

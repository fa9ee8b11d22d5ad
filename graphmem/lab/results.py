"""What `evaluate` gives."""

import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphmem.display.pages import page
from graphmem.lab.scoring import Cause
from graphmem.lab.trials import LAYERS, Layer
from graphmem.values import limits
from graphmem.values.errors import InputError, quoted
from graphmem.values.rows import Record, Rows, aligned

_RATES = {"accuracy": "correct", "stale_rate": "stale", "false_supersessions": "false_supersession", "ties": "tie"}


@dataclass(frozen=True, slots=True)
class CaseResult(Record):
    """One system's answer in one case, layer and seed."""

    _shown = ("layer", "seed", "scenario", "case", "question", "expected", "answers", "cause")

    system: str
    layer: Layer
    seed: int
    scenario: str
    case: int
    family: str
    fault: str
    change: str
    wording: str
    told: tuple[str, ...]  # without the noise
    question: str
    expected: tuple[str, ...]
    answers: tuple[str, ...]
    correct: bool
    stale: bool
    false_supersession: bool
    tie: bool
    cause: Cause | None


@dataclass(frozen=True, slots=True)
class Rate(Record):
    """A share, with Student's 95% interval over the seeds. One seed gives none."""

    value: float
    low: float | None
    high: float | None

    @classmethod
    def _over(cls, shares: Sequence[float]) -> "Rate":
        from scipy.special import stdtrit

        mean, count = statistics.mean(shares), len(shares)
        if count < 2:
            return cls(mean, None, None)
        spread = float(stdtrit(count - 1, 0.975)) * statistics.stdev(shares) / count**0.5
        return cls(mean, max(mean - spread, 0), min(mean + spread, 1))

    def __str__(self) -> str:
        if self.low is None or self.high is None or self.low == self.high:
            return f"{self.value:.1%}"
        return f"{self.value:.1%} ({100 * self.low:.0f} to {100 * self.high:.0f})"


@dataclass(frozen=True, slots=True)
class Score(Record):
    _shown = ("layer", "system", "cases", *_RATES)

    layer: Layer
    system: str
    cases: int  # over all seeds
    accuracy: Rate
    stale_rate: Rate
    false_supersessions: Rate | None  # of the cases that are no update
    ties: Rate
    causes: dict[str, int] = field(hash=False)


@dataclass(frozen=True, slots=True, repr=False)
class Evaluation(Record):
    manifest: dict[str, Any] = field(hash=False)
    system: str  # the one under test
    scores: Rows[Score]
    skipped: dict[str, int] = field(hash=False)  # the cases that it could not be given, by the reason
    results: Rows[CaseResult]

    @property
    def failures(self) -> Rows[CaseResult]:
        """Those of the system under test."""
        return Rows((each for each in self.results if each.system == self.system and not each.correct), CaseResult)

    def shortfalls(
        self, *, min_accuracy: float | None = None, max_stale_rate: float | None = None, layer: Layer = "direct"
    ) -> list[str]:
        """Why the system under test fails the gate; empty if it passes. With no bound, accuracy must be 100%."""
        least, most = bounds(min_accuracy, max_stale_rate, layer)
        own = [each for each in self.results if (each.system, each.layer) == (self.system, layer)]
        if not own:
            others = any(each.system == self.system for each in self.results)
            return [f"no case of the {layer} layer could be run" + "; gate the other layer" * others]
        right, stale, found = sum(each.correct for each in own), sum(each.stale for each in own), []
        if right / len(own) < least:
            found.append(f"{right:,} of {len(own):,} answers in the {layer} layer are right, under {100 * least:g}%")
        if stale / len(own) > most:
            found.append(f"{stale:,} of {len(own):,} answers in the {layer} layer are stale, over {100 * most:g}%")
        return found

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One offline page with the scores and each failure. With a path, it is also written there."""
        return page("evaluation", "Evaluation", self.to_dict(), path)

    def __repr__(self) -> str:
        return aligned(*self.scores._table())


def bounds(min_accuracy: float | None, max_stale_rate: float | None, layer: str) -> tuple[float, float]:
    if layer not in LAYERS:
        raise InputError(f"layer must be direct or text, not {quoted(layer)}")
    least = float(max_stale_rate is None) if min_accuracy is None else limits.fraction(min_accuracy, "min_accuracy")
    return least, 1 if max_stale_rate is None else limits.fraction(max_stale_rate, "max_stale_rate")


def scores(results: Sequence[CaseResult], systems: Sequence[str]) -> Iterator[Score]:
    for layer, system in ((layer, system) for layer in LAYERS for system in systems):
        if own := [each for each in results if (each.layer, each.system) == (layer, system)]:
            rates: dict[str, Any] = {name: _rate(own, mark) for name, mark in _RATES.items()}
            yield Score(layer, system, len(own), **rates, causes=dict(Counter(e.cause for e in own if e.cause)))


def _rate(results: Sequence[CaseResult], mark: str) -> Rate | None:
    by_seed = defaultdict[int, list[bool]](list)
    for each in results:
        if mark != "false_supersession" or each.change != "update":
            by_seed[each.seed].append(getattr(each, mark))
    return Rate._over([sum(marks) / len(marks) for marks in by_seed.values()]) if by_seed else None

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
    """One system's answer in one case, layer and seed.

    Attributes:
        system: "graphmem", a baseline's name, or the URL that was tested.
        layer: "direct" if the system was given facts, or "text" if it had to extract them.
        seed: The seed that drew the case.
        scenario: The scenario's name.
        case: The case's number in it, from 1.
        family: The scenario's family, such as "temporal".
        fault: The fault that the case looks for.
        change: "update", "reaffirmation" or "ambiguous".
        wording: "explicit", "implicit" or "suggestive".
        told: The events that the system was given, without the noise.
        question: What it was asked.
        expected: The right values.
        answers: What it answered.
        correct: Whether it gave each right value, and none that the case rejects.
        stale: Whether it gave an outdated value.
        false_supersession: Whether it dropped a value that nothing had updated.
        tie: Whether it gave a right value beside a stale or wrong one.
        cause: For a wrong answer, the stage that lost it: "extraction", "resolution", "routing" or "ranking".
    """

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
    told: tuple[str, ...]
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
    """A share, with Student's 95% interval over the seeds.

    Attributes:
        value: The mean over the seeds, from 0 to 1.
        low: The lower end of the interval. None with one seed.
        high: The upper end. None with one seed.
    """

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
    """How one system did in one layer.

    Attributes:
        layer: "direct" or "text".
        system: "graphmem", a baseline's name, or the URL that was tested.
        cases: How many cases it answered, over all seeds.
        accuracy: The share of right answers.
        stale_rate: The share of answers with an outdated value.
        false_supersessions: Of the cases that are no update, the share in which it dropped the value. None without any.
        ties: The share of answers with a right value beside a stale or wrong one.
        causes: How many wrong answers each stage caused.
    """

    _shown = ("layer", "system", "cases", *_RATES)

    layer: Layer
    system: str
    cases: int
    accuracy: Rate
    stale_rate: Rate
    false_supersessions: Rate | None
    ties: Rate
    causes: dict[str, int] = field(hash=False)


@dataclass(frozen=True, slots=True, repr=False)
class Evaluation(Record):
    """What `evaluate` found.

    Attributes:
        manifest: What is needed to repeat it: the versions, the seeds and a hash of the scenarios.
        system: The system under test: "graphmem", or the URL.
        scores: One row for each layer and system.
        skipped: How many cases the system under test could not be given, by reason.
        results: Every answer of every system.
    """

    manifest: dict[str, Any] = field(hash=False)
    system: str
    scores: Rows[Score]
    skipped: dict[str, int] = field(hash=False)
    results: Rows[CaseResult]

    @property
    def failures(self) -> Rows[CaseResult]:
        """The wrong answers of the system under test, in every layer and seed."""
        return Rows((each for each in self.results if each.system == self.system and not each.correct), CaseResult)

    def failed_cases(self, layer: Layer = "direct") -> Rows[CaseResult]:
        """The first wrong answer to each case that the system under test failed, with whichever seed.

        Args:
            layer: "direct" or "text".

        Example:
            >>> import json, pathlib
            >>> case = {"change": "update", "then": [{"add": ["Ann", "likes", "tea"]}], "expect": "coffee"}
            >>> asked = {"ask": "What does Ann like?", "slot": ["Ann", "likes"]}
            >>> scenario = {"name": "drink", "family": "retrieval", "case": [case | asked]}
            >>> _ = pathlib.Path("drink.json").write_text(json.dumps({"scenario": [scenario]}))
            >>> done = evaluate("drink.json", built_in=False, seeds=2)
            >>> len(done.failures), len(done.failed_cases())
            (2, 1)
        """
        cases = dict[tuple[str, int], CaseResult]()
        for each in self.failures:
            if each.layer == layer:
                cases.setdefault((each.scenario, each.case), each)
        return Rows(cases.values(), CaseResult)

    def shortfalls(
        self, *, min_accuracy: float | None = None, max_stale_rate: float | None = None, layer: Layer = "direct"
    ) -> list[str]:
        """Why the system under test fails the gate. With neither bound, every answer must be right.

        Args:
            min_accuracy: From 0 to 1, the least share of right answers.
            max_stale_rate: From 0 to 1, the greatest share of stale answers.
            layer: The layer that is judged: "direct" or "text".

        Returns:
            A sentence for each bound that is missed. Empty if it passes.

        Example:
            >>> import json, pathlib
            >>> case = {"change": "update", "then": [{"add": ["Ann", "likes", "tea"]}], "expect": "coffee"}
            >>> asked = {"ask": "What does Ann like?", "slot": ["Ann", "likes"]}
            >>> scenario = {"name": "drink", "family": "retrieval", "case": [case | asked]}
            >>> _ = pathlib.Path("drink.json").write_text(json.dumps({"scenario": [scenario]}))
            >>> done = evaluate("drink.json", built_in=False, seeds=2)
            >>> done.shortfalls(min_accuracy=0.9)
            ['0 of 2 answers in the direct layer are right, under 90%']
        """
        least, most = bounds(min_accuracy, max_stale_rate, layer)
        own = [each for each in self.results if (each.system, each.layer) == (self.system, layer)]
        if not own:
            others = any(each.system == self.system for each in self.results)
            return [f"no case of the {layer} layer could be run" + ("; gate the other layer" if others else "")]
        right, stale, found = sum(each.correct for each in own), sum(each.stale for each in own), []
        if right / len(own) < least:
            found.append(f"{right:,} of {len(own):,} answers in the {layer} layer are right, under {100 * least:g}%")
        if stale / len(own) > most:
            found.append(f"{stale:,} of {len(own):,} answers in the {layer} layer are stale, over {100 * most:g}%")
        return found

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One offline page with the scores and each failure.

        Args:
            path: A file to write it to as well.

        Returns:
            The page's HTML.

        Example:
            >>> import json, pathlib
            >>> case = {"change": "update", "then": [{"add": ["Ann", "likes", "tea"]}], "expect": "tea"}
            >>> asked = {"ask": "What does Ann like?", "slot": ["Ann", "likes"]}
            >>> scenario = {"name": "drink", "family": "retrieval", "case": [case | asked]}
            >>> _ = pathlib.Path("drink.json").write_text(json.dumps({"scenario": [scenario]}))
            >>> done = evaluate("drink.json", built_in=False, seeds=2)
            >>> "drink" in done.to_html("report.html")
            True
        """
        return page("evaluation", "Evaluation", self.to_dict(), path, ["report"])

    def __repr__(self) -> str:
        return aligned(*self.scores._table())


def bounds(min_accuracy: float | None, max_stale_rate: float | None, layer: str) -> tuple[float, float]:
    if layer not in LAYERS:
        raise InputError(f"layer must be direct or text, not {quoted(layer)}")
    default = 1 if max_stale_rate is None else 0
    least = default if min_accuracy is None else limits.fraction(min_accuracy, "min_accuracy")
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

"""What `benchmark` gives."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphmem.display.pages import page
from graphmem.lab.results import Rate
from graphmem.values.rows import Record, Rows, aligned

ALL = "all"
MIN_CLUSTERS = 10  # stories, for an interval to be over them. With fewer it is over the questions


@dataclass(frozen=True, slots=True)
class Probe(Record):
    """One question, put to one system.

    Attributes:
        system: "graphmem", "without" and a mechanism, a baseline, or a peer.
        case: The story's place in the file, and its id.
        number: The question's place in it, from 1.
        category: The benchmark's own.
        question: Its text.
        prompt: What the system served, under the budget.
        marks: By measure, from 0 to 1. Those for which the question has no key are left out.
        replies: By answer model.
        tokens: That the models used on it, as far as their endpoints say.
    """

    _shown = ("system", "case", "number", "category", "question", "marks")

    system: str
    case: str
    number: int
    category: str
    question: str
    prompt: str
    marks: dict[str, float] = field(hash=False)
    replies: dict[str, str | None] = field(hash=False)
    tokens: dict[str, int] = field(hash=False)


@dataclass(frozen=True, slots=True)
class Measure(Record):
    """One figure of one system.

    Attributes:
        measure: Such as "evidence_recall", or "accuracy". With several models, that is followed by their names.
        category: Of the questions, or "all".
        system: Its name.
        questions: How many have a key for the measure.
        rate: The mean, with a 95% interval.
        difference: This system less the one under test, paired by question, with a 95% interval.
    """

    _shown = ("measure", "category", "system", "questions", "rate", "difference")

    measure: str
    category: str
    system: str
    questions: int
    rate: Rate
    difference: Rate | None


@dataclass(frozen=True, slots=True)
class Audited(Record):
    """A claim that one might make from the report.

    Attributes:
        claim: The claim.
        supported: Whether this run supports it.
        because: What shows it, or what is missing.
    """

    _shown = ("supported", "claim", "because")

    claim: str
    supported: bool
    because: str


@dataclass(frozen=True, slots=True, repr=False)
class Benchmark(Record):
    """What `benchmark` found. The four figures are those of the system under test, and None without a key.

    Attributes:
        name: The benchmark that the file was recognised as.
        system: The system under test: "graphmem", or the URL.
        evidence_recall: The share of the current evidence that is among the first `k` texts.
        stale_exposed: The share of questions whose prompt has an outdated turn unmarked, and lacks what replaced it.
        premises_corrected: Of the questions that assume what is outdated, the share for which the memory says so.
        irrelevant_state: The share of the facts shown that come from no session of the evidence.
        accuracy: With models, the share of right replies, by the first of each.
        tokens: Those that the models used, by system: to answer, and to judge.
        manifest: What is needed to repeat it.
        measures: Every figure, by system and category.
        audit: The claims that the run supports, and what is missing for the others.
        probes: Every question, for every system.
    """

    name: str
    system: str
    evidence_recall: float | None
    stale_exposed: float | None
    premises_corrected: float | None
    irrelevant_state: float | None
    accuracy: float | None
    tokens: dict[str, dict[str, int]] = field(hash=False)
    manifest: dict[str, Any] = field(hash=False)
    measures: Rows[Measure]
    audit: Rows[Audited]
    probes: Rows[Probe]

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One offline page with the figures and the audit.

        Args:
            path: A file to write it to as well.

        Example:
            >>> import json, pathlib
            >>> steps = [{"turn_idx": 1, "action": "open door", "observation": "It is locked."}]
            >>> asked = [{"question": "What happened at step 1?", "answer": "It was locked.", "type": "A"}]
            >>> _ = pathlib.Path("ama.jsonl").write_text(json.dumps({"trajectory": steps, "qa_pairs": asked}))
            >>> "evidence_recall" in benchmark("ama.jsonl").to_html()
            True
        """
        tables = [{"title": title, "heads": heads, "rows": rows} for title, heads, rows in self._tables()]
        return page(
            "benchmark", self.name, {"name": self.name, "tables": tables, "manifest": self.manifest}, path, ["report"]
        )

    def _tables(self) -> Iterator[tuple[str, list[str], list[list[str]]]]:
        overall = [each for each in self.measures if each.category == ALL]
        yield "Systems", *_grid("system", overall, lambda each: str(each.rate))
        own = [each for each in self.measures if each.system == self.system and each.category != ALL]
        yield (
            f"{self.system}, by category",
            *_grid("category", own, lambda each: f"{each.rate.value:.1%} of {each.questions}"),
        )
        if paired := [each for each in overall if each.difference]:
            yield f"Each less {self.system}, in points", *_grid("system", paired, lambda each: signed(each.difference))
        if self.tokens:
            rows = [
                [name, *(f"{used.get(use, 0):,}" for use in ("answer", "judge"))] for name, used in self.tokens.items()
            ]
            yield "Tokens", ["system", "to answer", "to judge"], rows
        yield (
            "Audit",
            ["supported", "claim", "because"],
            [["yes" if a.supported else "no", a.claim, a.because] for a in self.audit],
        )

    def __repr__(self) -> str:
        return "\n\n".join(f"{title}:\n{aligned(heads, rows)}" for title, heads, rows in self._tables())


def _grid(by: str, measures: Sequence[Measure], shown: Any) -> tuple[list[str], list[list[str]]]:
    cells = {(getattr(each, by), each.measure): shown(each) for each in measures}
    rows, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    return [by, *columns], [[row, *(cells.get((row, column), "") for column in columns)] for row in rows]


def signed(rate: Rate | None) -> str:
    if rate is None or rate.low is None or rate.high is None or rate.low == rate.high:
        return f"{100 * rate.value:+.1f}" if rate else ""
    return f"{100 * rate.value:+.1f} ({100 * rate.low:+.1f} to {100 * rate.high:+.1f})"


def measures(probes: Iterable[Probe], tested: str) -> Iterator[Measure]:
    marks = defaultdict[tuple[str, str, str], dict[tuple[str, int], float]](dict)
    for probe in probes:
        for name, value in probe.marks.items():
            for category in (ALL, probe.category):
                marks[name, category, probe.system][probe.case, probe.number] = value
    for (name, category, system), own in marks.items():
        ours = marks.get((name, category, tested), {}) if system != tested else {}
        paired = {at: value - ours[at] for at, value in own.items() if at in ours}
        yield Measure(name, category, system, len(own), _rate(own, 0), _rate(paired, -1) if paired else None)


def _rate(values: dict[tuple[str, int], float], least: int) -> Rate:
    """Student's interval. The questions of one story are not independent, so each story is a cluster."""
    from scipy.special import stdtrit

    mean, by_story = math.fsum(values.values()) / len(values), len({case for case, _ in values}) >= MIN_CLUSTERS
    residuals = defaultdict[object, float](float)
    for at, value in values.items():
        residuals[at[0] if by_story else at] += value - mean
    if (count := len(residuals)) < 2:
        return Rate(mean, None, None)
    error = math.sqrt(math.fsum(each**2 for each in residuals.values()) * count / (count - 1)) / len(values)
    spread = float(stdtrit(count - 1, 0.975)) * error
    return Rate(mean, max(mean - spread, least), min(mean + spread, 1))

"""What `Memory.experience` gives."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar

from graphmem.experience.tally import State
from graphmem.recall.prompts import Line, escaped, fitted, label
from graphmem.runs.trajectory import Trajectory
from graphmem.values.records import Insight, Step
from graphmem.values.rows import Record, Rows, Sections, aligned, shorten


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


@dataclass(frozen=True, repr=False)
class SimilarRun(Trajectory):
    _shown = ("id", "score", "outcome", "task")

    score: float


@dataclass(frozen=True, slots=True)
class Fix(Record):
    """What resolved an error. `steps` is its latest case: the failure, what was changed, and the try that worked."""

    _shown = ("score", "error", "correction", "times", "occurrences")

    id: str | None  # of one that was given with `add_fix`
    error: str
    correction: str
    tool: str | None
    score: float  # how alike the two errors are
    times: int  # that this resolved it
    occurrences: int  # of that kind of error
    runs: tuple[str, ...]  # the latest ones
    steps: tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Recurrence(Record):
    """One kind of error. Ids, numbers and paths are left out of it."""

    _shown = ("occurrences", "runs", "resolved", "after_fix", "tools", "error")

    error: str
    tools: tuple[str, ...]
    occurrences: int
    runs: int
    resolved: int
    after_fix: int  # occurrences in later runs than the first that mended it
    last_seen: datetime


@dataclass(frozen=True, slots=True)
class Suggestion(Record):
    _shown = ("action", "confidence", "expected_outcome", "error_rate", "example", "runs")

    tool: str
    action: str  # in general terms, such as "run tests" for a shell
    confidence: float
    expected_outcome: float | None  # the mean reward of the runs that did this at such a point, from 0 to 1
    error_rate: float  # how often the step itself failed there
    example: str  # its input in the first of the runs
    runs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Pattern(Record):
    """A way of going about a task, or at a higher `level`, a group of them."""

    _shown: ClassVar[tuple[str, ...]] = ("id", "uses", "success", "conditions", "name", "problems")

    id: str
    level: str
    name: str
    domain: str | None
    conditions: tuple[str, ...]  # words that mark its tasks; none where nothing sets them apart
    actions: tuple[str, ...]
    uses: int
    success_rate: float | None
    examples: tuple[str, ...]  # runs, the latest successes first
    members: tuple[str, ...]  # what it subsumes
    problems: tuple[str, ...]  # the checks that it fails

    @property
    def success(self) -> str:
        return percent(self.success_rate)


@dataclass(frozen=True, slots=True)
class Skill(Pattern):
    """A pattern that has proved itself. Its figures include feedback. It is data: nothing executes it."""

    _shown = ("id", "state", "uses", "success", "conditions", "name")

    state: State
    since: datetime
    interval: tuple[float, float]  # Wilson's, at 95%
    prerequisites: tuple[tuple[str, str], ...]  # each an action, and one that needs it
    builds_on: tuple[str, ...]  # the shorter patterns that it contains

    @property
    def success(self) -> str:
        return f"{percent(self.success_rate)} ({100 * self.interval[0]:.0f} to {100 * self.interval[1]:.0f})"


@dataclass(frozen=True, slots=True)
class Contradiction(Record):
    _shown = ("kind", "message", "runs")

    kind: str
    message: str
    runs: tuple[str, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Consolidation(Sections):
    """The stored report. The three scores are shares: of the patterns that pass, and of the runs that they cover."""

    recorded_at: datetime
    runs: int
    left_out: int  # as unimportant
    pruned: int
    fixes: int
    groundedness: float
    consistency: float
    completeness: float
    principles: Rows[Pattern]
    categories: Rows[Pattern]
    techniques: Rows[Pattern]
    patterns: Rows[Pattern]
    contradictions: Rows[Contradiction]

    @property
    def compression(self) -> float | None:
        """Runs to a pattern."""
        return self.runs / len(self.patterns) if self.patterns else None

    @property
    def summary(self) -> str:
        ratio = f" ({self.compression:.1f} to 1)" if self.compression else ""
        scores = (f"{name} {getattr(self, name):.0%}" for name in ("groundedness", "consistency", "completeness"))
        return (
            f"runs {self.runs:,}, left out {self.left_out:,}; patterns {len(self.patterns)}{ratio}, "
            f"pruned {self.pruned}; fixes {self.fixes:,}; {', '.join(scores)}"
        )

    def _outline(self) -> tuple[list[str], list[list[str]]]:
        """The ladder as an indented table."""
        every = {each.id: each for rows in (self.categories, self.techniques, self.patterns) for each in rows}
        lines, stack = [], [(0, each) for each in reversed(self.principles)]
        while stack:
            depth, each = stack.pop()
            _, (cells,) = Rows([each], Pattern)._table()
            lines.append(["· " * depth + each.level, *cells[1:3], cells[3] * (not each.members), *cells[4:]])
            stack += [(depth + 1, every[id]) for id in reversed(each.members) if id in every]
        return ["level", *Pattern._shown[1:]], lines

    def __repr__(self) -> str:
        parts = [self.summary, *[aligned(*self._outline(), widest=90)] * bool(self.patterns)]
        return "\n\n".join(parts + [f"contradictions:\n{self.contradictions!r}"] * bool(self.contradictions))


@dataclass(frozen=True, slots=True)
class Point(Record):
    """Something that worked, or failed, in some of the similar runs."""

    _shown = ("kind", "text", "runs")

    kind: str  # "actions", "strategy", "fix" or "error"
    text: str
    runs: tuple[str, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Context(Sections):
    runs: Rows[SimilarRun]
    worked: Rows[Point]
    failed: Rows[Point]
    insights: Rows[Insight] = field(default_factory=Rows)

    def to_prompt(self, budget: int = 1500) -> str:
        def points(rows: Rows[Point]) -> list[Line]:
            return [Line(f"{each.kind}, in {len(each.runs)} of {len(self.runs)} runs", each.text) for each in rows]

        sections = {
            "Insights from similar runs": [
                Line(f"confidence {percent(each.confidence) or 'unstated'}", each.text) for each in self.insights
            ],
            "What worked in them": points(self.worked),
            "What failed": points(self.failed),
            "The runs": [
                Line(f"{label(run.id)}, {label(run.outcome or 'unfinished')}: {escaped(shorten(run.task or '', 120))}")
                for run in self.runs
            ],
        }
        return fitted(sections, budget)

    def __repr__(self) -> str:
        return self._tables() or "no similar run"


Lesson = Insight | Fix | Pattern

"""What `Memory.experience` gives."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar

from graphmem.experience.tally import State
from graphmem.recall.prompts import Line, escaped, fitted, label
from graphmem.runs.trajectory import Trajectory
from graphmem.values.rows import Record, Rows, Sections, aligned, cell, shorten
from graphmem.values.steps import Insight, Step

MAX_CITED_RUNS = 5


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


@dataclass(frozen=True, repr=False)
class SimilarRun(Trajectory):
    """A `Trajectory` that `Experience.similar` found. It has all the attributes of one.

    Attributes:
        score: From 0 to 1, how like the task it is, discounted for its age.
    """

    _shown = ("id", "score", "outcome", "task")

    score: float


@dataclass(frozen=True, slots=True)
class Fix(Record):
    """What resolved an error.

    Attributes:
        id: The id of a fix that was given with `add_fix`. None for one that was found in the runs.
        error: The line that states the error.
        correction: What to do about it.
        tool: The tool that failed. None for a fix that was given.
        score: From 0 to 1, how alike this error is to the one asked about.
        times: How often this resolved it.
        occurrences: How often this kind of error came up.
        runs: The ids of the latest runs that show it.
        steps: Its latest case: the failure, what was changed, and the try that worked.
        key: What `Memory.feedback` knows it by, whether it was given or found.
    """

    _shown = ("score", "error", "correction", "times", "occurrences")

    id: str | None
    error: str
    correction: str
    tool: str | None
    score: float
    times: int
    occurrences: int
    runs: tuple[str, ...]
    steps: tuple[Step, ...]
    key: str


@dataclass(frozen=True, slots=True)
class Recurrence(Record):
    """One kind of error, and how often it came back.

    Attributes:
        error: Its message, without ids, numbers and paths.
        tools: The tools that gave it.
        occurrences: How many steps failed with it.
        runs: How many runs had it.
        resolved: How many occurrences were followed by a try that worked.
        after_fix: How many came in later runs than the first that fixed it.
        last_seen: When the latest run that had it started.
    """

    _shown = ("occurrences", "runs", "resolved", "after_fix", "tools", "error")

    error: str
    tools: tuple[str, ...]
    occurrences: int
    runs: int
    resolved: int
    after_fix: int
    last_seen: datetime


@dataclass(frozen=True, slots=True)
class Suggestion(Record):
    """A possible next action.

    Attributes:
        tool: The tool to call.
        action: The action in general terms, such as "run tests" for a shell.
        confidence: From 0 to 1, the estimated chance that a good run does this next.
        expected_outcome: From 0 to 1, the mean reward of the runs that did this at such a point. None unless
            they clearly differ from the other runs, or all runs end alike.
        error_rate: The share of those steps that failed.
        example: Its input in the first of `runs`.
        runs: The ids of some runs that did this, the best example first.
    """

    _shown = ("action", "confidence", "expected_outcome", "error_rate", "example", "runs")

    tool: str
    action: str
    confidence: float
    expected_outcome: float | None
    error_rate: float
    example: str
    runs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Pattern(Record):
    """A way of going about a task, or at a higher `level`, a group of them.

    Attributes:
        id: It stays the same from one consolidation to the next.
        level: "pattern", "technique", "category" or "principle".
        name: Its actions, or what the members of a group share.
        domain: The domain of its runs.
        conditions: Words that mark its tasks. Empty where nothing sets them apart.
        actions: What is done, in order.
        uses: How many runs used it.
        success_rate: The share that worked, of the uses with a known outcome. None if there is none.
        examples: The ids of some of its runs, the latest successes first.
        members: The ids of what it groups, one level down.
        problems: The checks that it fails: "ungrounded", "inconsistent" or "incomplete".
    """

    _shown: ClassVar[tuple[str, ...]] = ("id", "uses", "success", "conditions", "name", "problems")

    id: str
    level: str
    name: str
    domain: str | None
    conditions: tuple[str, ...]
    actions: tuple[str, ...]
    uses: int
    success_rate: float | None
    examples: tuple[str, ...]
    members: tuple[str, ...]
    problems: tuple[str, ...]

    @property
    def success(self) -> str:
        """The success rate as text, such as "75%". Empty where there is none."""
        return percent(self.success_rate)


@dataclass(frozen=True, slots=True)
class Skill(Pattern):
    """A `Pattern` that has proved itself. Its figures include feedback. It is data: nothing executes it.

    Attributes:
        state: "active"; "dormant" once it has stopped working; or "invalid" once its pattern is gone or fails a check.
        since: When it came into that state.
        interval: Wilson's 95% interval for its success rate.
        prerequisites: Pairs of an action, and a later one that needs it.
        builds_on: The ids of the shorter patterns that it contains.
        value: The rate to expect on new tasks. `success_rate` is a count, and too high, since skills are picked for it.
    """

    _shown = ("id", "state", "expected", "uses", "success", "conditions", "name")

    state: State
    since: datetime
    interval: tuple[float, float]
    prerequisites: tuple[tuple[str, str], ...]
    builds_on: tuple[str, ...]
    value: float

    @property
    def expected(self) -> str:
        """`value` as text, such as "68%"."""
        return percent(self.value)

    @property
    def success(self) -> str:
        """The success rate and its interval as text, such as "75% (30 to 95)"."""
        return f"{percent(self.success_rate)} ({100 * self.interval[0]:.0f} to {100 * self.interval[1]:.0f})"


@dataclass(frozen=True, slots=True)
class Contradiction(Record):
    """A place where the runs disagree.

    Attributes:
        kind: "changed" if a pattern's rate has changed, "approach" if one of two patterns for like tasks does clearly
            better, or "outcome" if the same actions for the same task ended differently.
        message: What disagrees, with the figures.
        runs: For "outcome", the id of a run on each side.
    """

    _shown = ("kind", "message", "runs")

    kind: str
    message: str
    runs: tuple[str, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Consolidation(Sections):
    """The stored report of `Experience.consolidate`.

    Attributes:
        recorded_at: When it was stored.
        runs: How many runs it learned from.
        left_out: How many runs were under `min_importance`.
        pruned: How many proposed patterns were dropped as too like another.
        fixes: How many fixes were found in the runs.
        groundedness: The share of patterns for which enough runs show each action's result, and an outcome.
        consistency: The share of patterns whose exact repeats mostly end alike.
        completeness: The share of runs that some pattern covers.
        principles: The groups of categories.
        categories: The groups of techniques.
        techniques: The groups of patterns.
        patterns: The patterns, most used first.
        contradictions: Where the runs disagree.
    """

    recorded_at: datetime
    runs: int
    left_out: int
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
        """The number of runs to a pattern. None if there is no pattern."""
        return self.runs / len(self.patterns) if self.patterns else None

    @property
    def summary(self) -> str:
        """The counts and the three shares, on one line."""
        ratio = f" ({self.compression:.1f} to 1)" if self.compression else ""
        scores = (f"{name} {getattr(self, name):.0%}" for name in ("groundedness", "consistency", "completeness"))
        return (
            f"runs {self.runs:,}, left out {self.left_out:,}; patterns {len(self.patterns)}{ratio}, "
            f"pruned {self.pruned}; fixes {self.fixes:,}; {', '.join(scores)}"
        )

    def _outline(self) -> tuple[list[str], list[list[str]]]:
        """The hierarchy as an indented table."""
        every = {each.id: each for rows in (self.categories, self.techniques, self.patterns) for each in rows}
        lines, stack = [], [(0, each) for each in reversed(self.principles)]
        while stack:
            depth, each = stack.pop()
            conditions = "" if each.members else cell(each.conditions)
            cells = map(cell, (each.uses, each.success, conditions, each.name, each.problems))
            lines.append(["· " * depth + each.level, *cells])
            stack += [(depth + 1, every[id]) for id in reversed(each.members) if id in every]
        return ["level", *Pattern._shown[1:]], lines

    def __repr__(self) -> str:
        outline = aligned(*self._outline(), widest=90) if self.patterns else ""
        contradictions = f"contradictions:\n{self.contradictions!r}" if self.contradictions else ""
        return "\n\n".join(filter(None, (self.summary, outline, contradictions)))


@dataclass(frozen=True, slots=True)
class Point(Record):
    """Something that worked, or failed, in some of the similar runs.

    Attributes:
        kind: "actions", "strategy", "fix" or "error".
        text: What it was.
        runs: The ids of the runs that show it.
    """

    _shown = ("kind", "text", "runs")

    kind: str
    text: str
    runs: tuple[str, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Context(Sections):
    """What similar runs teach about a task. `Experience.context` gives it.

    Attributes:
        runs: The similar runs, best first.
        worked: The actions, strategies and fixes that worked in them, the commonest first.
        failed: The actions and strategies that failed, and the errors.
        insights: What was noted in them, the most confident first.
    """

    runs: Rows[SimilarRun]
    worked: Rows[Point]
    failed: Rows[Point]
    insights: Rows[Insight] = field(default_factory=Rows)

    def to_prompt(self, budget: int = 1500) -> str:
        """All of it as text for a model, most important first.

        Args:
            budget: The most tokens that it may take. They are estimated, on the high side.

        Returns:
            A block that marks itself as stored data. Empty if there is nothing to say, or nothing fits.

        Example:
            >>> with mem.record("Ship order A-17", id="ship") as run:
            ...     _ = run.step("pack", "A-17", "packed")
            ...     _ = run.step("post", "A-17", "sent")
            ...     run.finish("success")
            >>> print(mem.experience.context("Ship order B-2").to_prompt(200))
            <memory>
            ...
            What worked in them:
            - actions, in 1 of 1 runs: "pack → post"
            ...
            </memory>
        """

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

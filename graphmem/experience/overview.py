"""Many runs at once: what goes wrong most, what each tool costs, and what changed since another set."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphmem.experience import causes
from graphmem.experience.causes import Call, Sign
from graphmem.runs.secrets.masker import Masker
from graphmem.runs.trajectory import Trajectory
from graphmem.values.rows import Record, Rows, Sections, counted, display

Keys = Mapping[str, tuple[Sequence[Call], Sequence[str]]]  # by run: the right calls, and what it failed to say

_UNEXPLAINED = "no error, finding or successful run to compare with"


@dataclass(frozen=True, slots=True, repr=False)
class Occurrence(Record):
    """Where a cause first shows in one run.

    Attributes:
        run: The run's id.
        step: The step's number. None if the run has no step to show.
        detail: The cause in this run's own terms.
    """

    _shown = ("run", "step", "detail")

    run: str
    step: int | None
    detail: str


@dataclass(frozen=True, slots=True, repr=False)
class Cause(Record):
    """Something that went wrong in several runs. A run may have more than one.

    Attributes:
        runs: How many of the runs that did not succeed have it. A run with no outcome counts.
        successes: How many runs have it and succeeded all the same.
        before: Like `runs`, in the set that this one is compared with.
        kind: "error", "finding", "divergence", or "unexplained" for the failures that show none of those.
        cause: What went wrong, without ids and numbers.
        fix: For an error, what most often mended it.
        occurrences: One for each of `runs`.
    """

    _shown = ("runs", "successes", "kind", "cause", "fix")

    runs: int
    successes: int
    before: int | None
    kind: str
    cause: str
    fix: str | None
    occurrences: Rows[Occurrence]


@dataclass(frozen=True, slots=True, repr=False)
class ToolUse(Record):
    """The steps of one tool, over all the runs. A sum is None where no step has that measure.

    Attributes:
        tool: Its name. What an agent says is the tool "reply".
        calls: Its steps.
        errors: Those that failed.
        error_rate: Their share.
        tokens_in: Of the responses that chose it.
        tokens_out: Likewise.
        cost: Likewise.
        seconds: The time that its steps took.
    """

    _shown = ("tool", "calls", "errors", "error_rate", "tokens_in", "tokens_out", "cost", "seconds")

    tool: str
    calls: int
    errors: int
    error_rate: float
    tokens_in: int | None
    tokens_out: int | None
    cost: float | None
    seconds: float | None


@dataclass(frozen=True, slots=True, repr=False)
class Flip(Record):
    """A task whose share of successes differs between two sets.

    Attributes:
        task: Its id in the files, or else its text.
        change: "broke" or "fixed".
        before: Its successes and tries in the other set, such as "2/3".
        now: Likewise, in this one.
        failed: The id of a run that failed, in the set that did worse.
        succeeded: The id of one that succeeded, in the set that did better.
        step: Where the failed run parts from that one.
        divergence: How.
    """

    _shown = ("task", "change", "before", "now", "failed", "step", "divergence")

    task: str
    change: str
    before: str
    now: str
    failed: str
    succeeded: str
    step: int | None
    divergence: str


@dataclass(frozen=True, repr=False)
class Overview(Sections):
    """What `graphmem.inspect` finds in a set of runs.

    Attributes:
        summary: The counts, in a sentence or two.
        flips: The tasks that changed since the other set, those that broke first.
        causes: The largest first.
        tools: The most used first.
        runs: All the runs.
    """

    summary: str
    flips: Rows[Flip]
    causes: Rows[Cause]
    tools: Rows[ToolUse]
    runs: Rows[Trajectory]
    _others: Sequence[Trajectory] = field(default=(), compare=False)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The HTML of one offline page, on which each cause opens its runs at its step.

        Args:
            path: A file to write it to as well.

        Example:
            >>> import graphmem
            >>> with mem.record("Ship A-1") as run:
            ...     _ = run.step("ship", "A-1", "Error: no such order")
            >>> "no such order" in graphmem.inspect(mem).to_html()
            True
        """
        return str(display("run_pages").overview_page(self, path))

    def __repr__(self) -> str:
        return f"{self.summary}\n\n{self._tables()}"


def overview(runs: Sequence[Trajectory], keys: Keys, others: Sequence[Trajectory] | None, their_keys: Keys) -> Overview:
    successes = {task_of(run): run for run in (*(others or ()), *runs) if run.outcome == "success"}
    signs = _signs(runs, keys, successes)
    earlier = None if others is None else _signs(others, their_keys, successes)
    found = []
    for (kind, cause), own in signs.items():
        failed = [(run, sign) for run, sign in own if run.outcome != "success"]
        fixes = [sign.fix for _, sign in own if sign.fix]
        before = None if earlier is None else sum(run.outcome != "success" for run, _ in earlier.get((kind, cause), ()))
        places = Rows((Occurrence(run.id, sign.step, sign.detail) for run, sign in failed), Occurrence)
        fix = max(dict.fromkeys(fixes), key=fixes.count, default=None)
        found += [Cause(len(failed), len(own) - len(failed), before, kind, cause, fix, places)] * bool(failed)
    found.sort(key=lambda each: (each.kind == "unexplained", -each.runs, each.successes, each.cause))
    flips = Rows(sorted(_flips(runs, others or ()), key=lambda flip: flip.change), Flip)
    summary = _counts(runs)
    if others is not None:
        shared = {*map(task_of, _graded(runs))} & {*map(task_of, _graded(others))}
        broke = sum(flip.change == "broke" for flip in flips)
        summary += f" Before: {_counts(others)} Of {counted(len(shared), 'task')} with an outcome in both, "
        summary += f"{broke:,} broke and {len(flips) - broke:,} were fixed."
    tables = Rows(found, Cause), Rows(_tools(runs), ToolUse), Rows(runs, Trajectory)
    return Overview(summary, flips, *tables, others or ())


def task_of(run: Trajectory) -> str:
    return str(run._run.body.get("task_id") or run.task or run.id)


def _counts(runs: Sequence[Trajectory]) -> str:
    good, unknown = (sum(run.outcome == outcome for run in runs) for outcome in ("success", None))
    parts = {"succeeded": good, "failed": len(runs) - good - unknown, "with no outcome": unknown}
    return f"{counted(len(runs), 'run')}: {', '.join(f'{n:,} {what}' for what, n in parts.items() if n)}."


def _signs(
    runs: Iterable[Trajectory], keys: Keys, successes: Mapping[str, Trajectory]
) -> dict[tuple[str, str], list[tuple[Trajectory, Sign]]]:
    found = defaultdict[tuple[str, str], list[tuple[Trajectory, Sign]]](list)
    for run in runs:
        signs = [*causes.of_errors(run), *causes.of_findings(run)]
        if run.outcome not in ("success", None):
            signs += _partings(run, keys, successes.get(task_of(run)))
            if not signs:
                suspect = next(iter(run.suspects(1)), None)
                lead = f"the likeliest suspect: {suspect.reasons[0]}" if suspect else "nothing points to a step"
                signs = [Sign("unexplained", _UNEXPLAINED, suspect.number if suspect else None, lead)]
        with run._ledger.read(even_closed=True) as snap:
            masker = Masker(snap.keys)
        firsts: dict[tuple[str, str], Sign] = {}
        for sign in signs:
            first = firsts.setdefault(key := (sign.kind, sign.cause), sign)
            firsts[key] = first._replace(fix=first.fix or sign.fix)
        for key, sign in firsts.items():
            is_from_a_file = sign.kind == "divergence" and run.id in keys and not run._ledger.keeps_secrets
            found[key].append((run, sign._replace(detail=masker.hide(sign.detail)) if is_from_a_file else sign))
    return found


def _partings(run: Trajectory, keys: Keys, success: Trajectory | None) -> list[Sign]:
    if run.id in keys:
        calls, unsaid = keys[run.id]
        if signs := [*causes.of_parting(run, calls, "the task's solution"), *causes.of_silence(run, unsaid)]:
            return signs
    if success is None:
        return []
    calls = [(step.tool, step.arguments) for step in causes.changes_made(success._links_only)]
    if signs := list(causes.of_parting(run, calls, f"the success {success.id}")):
        return signs
    if (parting := run.divergence(success)) is None:
        return [Sign("divergence", "makes the same calls as a success", len(run.steps) or None, success.id)]
    if parting.step is None:
        assert parting.other is not None
        return [Sign("divergence", f"never calls {parting.other.tool}", len(run.steps) or None, parting.message)]
    return [Sign("divergence", f"parts from a success at {parting.step.tool}", parting.step.number, parting.message)]


def _tools(runs: Iterable[Trajectory]) -> Iterable[ToolUse]:
    steps = defaultdict(list)
    for step in (step for run in runs for step in run.steps):
        steps[step.tool].append(step)
    for tool, own in sorted(steps.items(), key=lambda each: (-len(each[1]), each[0])):
        errors = sum(step.status == "error" for step in own)
        measures = ([getattr(step, name) for step in own] for name in ("tokens_in", "tokens_out", "cost", "duration"))
        yield ToolUse(tool, len(own), errors, round(errors / len(own), 3), *map(_sum, measures))


def _sum(values: list[Any]) -> Any:
    known = [value for value in values if value is not None]
    return round(sum(known), 6) if known else None


def _graded(runs: Iterable[Trajectory]) -> list[Trajectory]:
    return [run for run in runs if run.outcome is not None]


def _flips(runs: Iterable[Trajectory], others: Iterable[Trajectory]) -> Iterable[Flip]:
    tries = defaultdict[str, tuple[list[Trajectory], list[Trajectory]]](lambda: ([], []))
    for side, own in enumerate((others, runs)):
        for run in _graded(own):
            tries[task_of(run)][side].append(run)
    for task, sides in tries.items():
        good = [[run for run in side if run.outcome == "success"] for side in sides]
        if gain := len(good[1]) * len(sides[0]) - len(good[0]) * len(sides[1]):
            failed = next(run for run in sides[gain < 0] if run.outcome != "success")
            succeeded = good[gain > 0][-1]
            sign = _partings(failed, {}, succeeded)[0]
            shares = (f"{len(won)}/{len(side)}" for won, side in zip(good, sides, strict=True))
            how = sign.detail if sign.cause.startswith("parts") else f"{sign.cause}: {sign.detail}"
            yield Flip(
                task,
                "fixed" if gain > 0 else "broke",
                next(shares),
                next(shares),
                failed.id,
                succeeded.id,
                sign.step,
                how,
            )

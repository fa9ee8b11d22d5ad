"""A run as its analyses see it: plain records, with nothing left to fetch."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from graphmem.runs.model import as_text, parsed
from graphmem.runs.retries import is_cancelled, is_harmless
from graphmem.runs.tools.answers import says_no
from graphmem.runs.tools.calls import Call, call_of
from graphmem.runs.tools.effects import Effects, Sandbox, command_of
from graphmem.runs.tools.ids import words
from graphmem.values.rows import shorten
from graphmem.values.steps import REPLY, Change, StaleBelief, Step

Found = Iterator[tuple[list[int], str]]  # findings, each as the numbers of its steps and a sentence

_MUSING = {REPLY, "think", "thought", "todowrite"}
_MESSAGE_FIELDS = ("error", "errors", "stderr", "message", "detail", "output")
_PLANNING = frozenset("plan todo todos todowrite todoread tracker scratchpad thinking sequentialthinking".split())
# What a harness says around a command's output.
_HARNESS = re.compile(
    r"""(?:Chunk\ ID|Wall\ time|Original\ token\ count|Total\ output\ lines|Command|Directory|Signal|Background\ PIDs
        |Process\ Group\ PGID):.* | (?:Error:\ )?(?:Exit\ [cC]ode:?|exitcode:|Process\ exited\ with\ code)\ -?\d+.{0,25}
      | \[(?:The\ c|C)ommand\ \w+\ with\ exit\ code.* | \[(?:Current\ working\ directory|Python\ interpreter):.*
      | <returncode>.* | \w+:\ \((?:none|empty)\)""",
    re.VERBOSE,
)
_LABEL = re.compile(r"^(?:Output|Code output|Stdout|Stderr):|</?(?:tool_use_error|error|output)>|\x1b\[[\d;]*m", re.M)
_TAG = re.compile(r"\s*</?\w+>\s*")
_HEADING = re.compile(r"(?i)(?:error|failed|failure|exception):")  # the message is on the next line
_RAISED = re.compile(r"(?:E\s+)?([\w.]+(?:Error|Exception)(?::.*)?|[\w./-]+: error: .*)$")
_COMPLAINT = re.compile(
    r"(?i)\b(?:error|fatal|fail(?:ed|ure)?|invalid|cannot|unable|denied|no such|no module|not found|timed out)\b"
)


@dataclass(frozen=True)
class Story:
    steps: list[Step]
    changes: list[Change] = field(default_factory=list)
    stale: list[StaleBelief] = field(default_factory=list)
    task: str = ""
    messages: dict[int, str] = field(default_factory=dict)  # those that answer no step, by the step that comes next

    @cached_property
    def calls(self) -> list[Step]:
        """The steps that act, as opposed to talk or think."""
        return [step for step in self.steps if not _only_muses(step)]

    @cached_property
    def called(self) -> dict[int, Call]:
        """What each of the calls is about."""
        return {step.number: call_of(step.tool, step.input, step.result) for step in self.calls}

    @cached_property
    def effects(self) -> dict[int, Effects]:
        sandbox, found = Sandbox(), {}
        for step in self.calls:
            found[step.number] = effects = sandbox.effects(step.tool, step.input, parsed(step.input))
            result = None if step.status == "missing" else step.result or ""
            sandbox.settle(effects, result, step.status == "error", step.exit_code)
        return found

    @property
    def unanswered_changes(self) -> list[Change]:
        """What the calls that have no result may have done to files. No fact says so, as nothing was observed."""
        numbers = [step.number for step in self.calls if step.status == "missing"]
        return [Change(n, file.path, "status", None, file.status) for n in numbers for file in self.effects[n].changes]

    @cached_property
    def errors(self) -> list[Step]:
        """The calls that failed in their own right."""
        failed = (step for step in self.calls if self.has_failed(step) and not is_cancelled(step.result or ""))
        return [step for step in failed if not is_harmless(command_line(step), step.result or "", step.exit_code)]

    @cached_property
    def _turned_down(self) -> set[int]:
        """The changes that are `ok` but whose answer says no, as a service's does through curl."""
        calls = ((step, self.called[step.number]) for step in self.calls if step.status == "ok")
        return {
            s.number for s, call in calls if call.changes and not call.is_reshaped and says_no(call, s.result or "")
        }

    @cached_property
    def _has_exit_codes(self) -> bool:
        return any(step.exit_code is not None for step in self.steps)

    @cached_property
    def causes(self) -> dict[int, list[int]]:
        return {step.number: [link.step for link in step.links if link.step] for step in self.steps}

    @cached_property
    def dependents(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {number: [] for number in self.causes}
        for number, causes in self.causes.items():
            for cause in causes:
                found[cause].append(number)
        return found

    def step(self, number: int) -> Step:
        return self.steps[number - 1]

    def has_failed(self, step: Step) -> bool:
        return step.status == "error" or step.number in self._turned_down

    def has_worked(self, step: Step) -> bool:
        return step.status == "ok" and step.number not in self._turned_down

    def targets(self, step: Step) -> list[str]:
        """The ids that a call acts on. A short number comes with its kind, as in "ticket 7"."""
        return [str(thing) for thing in self.called[step.number].targets]

    def changes_something(self, step: Step) -> bool:
        """Whether a step is a call that is meant to change a record or a file."""
        effects = self.effects.get(step.number)
        if effects is None:
            return False
        return bool(effects.changed_paths or (self.called[step.number].changes and not effects.reads))

    def was_run(self, step: Step) -> bool:
        """False for a command that the harness turned away or cut off, which alone has no exit code."""
        return step.status != "error" or step.exit_code is not None or not self._has_exit_codes

    def is_scratch(self, step: Step) -> bool:
        """Whether a step touches only files that the run made, and then removed or left beside its real edits."""
        paths = self.effects[step.number].changed_paths
        return bool(paths) and all(posixpath.basename(path) in self._scratch_files for path in paths)

    @cached_property
    def _scratch_files(self) -> set[str]:
        states = [(posixpath.basename(str(each.subject)), each.after) for each in self.changes]
        made = {name for name, state in states if state == "created"}
        if any(state == "modified" and name not in made for name, state in states):
            return made
        return made & {name for name, state in dict(states).items() if state == "deleted"}

    def author(self, step: Step) -> Step:
        """The message with the code that a step ran, where one agent writes and another runs; or else the step."""
        lines = step.input[:2000].strip().splitlines() if step.tool != REPLY else []
        asked = [self.step(link.step) for link in step.links if link.rule == "delegation" and link.step]
        wrote = [each for each in asked if lines and each.tool == REPLY and lines[0] in each.input]
        return max(wrote, key=lambda each: each.number, default=step)

    def followers(self, step: Step, *rules: str) -> list[Step]:
        """The steps that are linked to this one directly, by one of the rules."""
        later = map(self.step, self.dependents[step.number])
        return [other for other in later if any(k.step == step.number and k.rule in rules for k in other.links)]


def command_line(step: Step) -> str:
    """What a step gave a shell, without any JSON around it."""
    return command_of(step.arguments) or step.input


def _only_muses(step: Step) -> bool:
    """It talks, thinks, or keeps the agent's own plan. `update_plan(account_id, plan="pro")` does more."""
    if (tool := step.tool.lower()) in _MUSING or _PLANNING.isdisjoint(words(step.tool)):
        return tool in _MUSING
    call = call_of(step.tool, step.input)
    is_written_out = any(isinstance(value, list) or "\n" in str(value) for value in call.arguments.values())
    return not call.things and (is_written_out or "thought" in call.arguments or not (call.changes or call.arguments))


def reachable(starts: Iterable[int], edges: dict[int, list[int]]) -> set[int]:
    found, stack = set[int](), list(starts)
    while stack:
        for other in edges.get(stack.pop(), ()):
            if other not in found:
                found.add(other)
                stack.append(other)
    return found


def why_failed(step: Step) -> str:
    return gist(step.result) or (f"exit code {step.exit_code}" if step.exit_code else "no reason was given")


def gist(text: str | None, width: int = 100) -> str:
    """The line of a result that says most about a failure: the last exception, or the first line that complains."""
    text = (text or "")[:20_000] + (text or "")[20_000:][-20_000:]
    while isinstance(value := parsed(text), dict) and (field := next(filter(value.get, _MESSAGE_FIELDS), None)):
        text = as_text(value[field])
    lines = [line.strip() for line in _LABEL.sub("", text).splitlines() if re.search(r"\w", line)]
    said = [line for line in lines if not any(empty.fullmatch(line) for empty in (_TAG, _HARNESS, _HEADING))]
    lines = said or [line for line in lines if _HARNESS.fullmatch(line) and "code" in line.lower()] or lines or [""]
    raised = [found[1] for line in lines if (found := _RAISED.match(line))]
    return shorten(raised[-1] if raised else next(filter(_COMPLAINT.search, lines), lines[0]), width)

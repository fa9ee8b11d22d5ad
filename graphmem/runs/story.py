"""A run as its analyses see it: plain records, with nothing left to fetch."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from graphmem.runs.model import as_text, parsed
from graphmem.runs.retries import is_cancelled, is_harmless
from graphmem.runs.tools import envelopes
from graphmem.runs.tools.calls import call_of
from graphmem.runs.tools.effects import Effects, Sandbox
from graphmem.runs.tools.results import is_complaint
from graphmem.runs.tools.verbs import is_changing
from graphmem.values.records import REPLY, Change, StaleBelief, Step
from graphmem.values.rows import shorten

Found = Iterator[tuple[list[int], str]]  # findings, each as the numbers of its steps and a sentence

MUSING = {REPLY, "think", "thought", "todowrite"}  # the tools that only talk or think
_MESSAGE_FIELDS = ("error", "errors", "stderr", "message", "detail", "output")
# After these, a status says how the call went. After others it may be what the thing had before.
_MAY_BE_DECLINED = frozenset(
    "book buy charge deploy deposit pay purchase refund reserve send submit transfer withdraw".split()
)
_TAG = re.compile(r"\s*</?\w+>\s*")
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
        return [step for step in self.steps if step.tool.lower() not in MUSING]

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
        failed = (step for step in self.calls if step.status == "error" or _was_turned_down(step))
        failed = (step for step in failed if not is_cancelled(step.result or ""))
        return [step for step in failed if not is_harmless(step.input, step.result or "", step.exit_code)]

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

    def changes_something(self, step: Step) -> bool:
        """Whether a step is a call that is meant to change a record or a file."""
        effects = self.effects.get(step.number)
        if effects is None:
            return False
        return bool(effects.writes or effects.deletes or (is_changing(step.tool) and not effects.reads))

    def was_run(self, step: Step) -> bool:
        """False for a command that the harness turned away or cut off, which alone has no exit code."""
        return step.status != "error" or step.exit_code is not None or not self._has_exit_codes

    def is_scratch(self, step: Step) -> bool:
        """Whether a step touches only files that the run made, and then removed or left beside its real edits."""
        effects = self.effects[step.number]
        paths = [*effects.writes, *effects.deletes]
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


def _was_turned_down(step: Step) -> bool:
    """A change that came back as a success, but says no: a service's error through curl, or a declined payment."""
    if step.status != "ok" or not (call := call_of(step.tool, step.input)).changes or call.is_reshaped:
        return False
    answer = envelopes.answer(step.result or "")
    status = answer.get("status") if isinstance(answer, dict) and call.verb in _MAY_BE_DECLINED else None
    return is_complaint(answer) or str(status).lower() in ("declined", "denied", "failed", "refused", "rejected")


def reachable(starts: Iterable[int], edges: dict[int, list[int]]) -> set[int]:
    found, stack = set[int](), list(starts)
    while stack:
        for other in edges.get(stack.pop(), ()):
            if other not in found:
                found.add(other)
                stack.append(other)
    return found


def gist(text: str | None, width: int = 100) -> str:
    """The line of a result that says most about a failure: the last exception, or the first line that complains."""
    text = (text or "")[:20_000] + (text or "")[20_000:][-20_000:]
    while isinstance(value := parsed(text), dict) and (field := next(filter(value.get, _MESSAGE_FIELDS), None)):
        text = as_text(value[field])
    lines = [line.strip() for line in text.splitlines() if re.search(r"\w", line) and not _TAG.fullmatch(line)] or [""]
    raised = [found[1] for line in lines if (found := _RAISED.match(line))]
    return shorten(raised[-1] if raised else next(filter(_COMPLAINT.search, lines), lines[0]), width)

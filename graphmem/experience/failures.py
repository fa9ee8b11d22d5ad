"""The errors of a run, each with what mended it: the steps that changed something, and the try that then worked."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from sys import intern
from typing import NamedTuple

from graphmem.experience.moves import Move, bare_input
from graphmem.runs.story import Story, gist
from graphmem.runs.tools.effects import command_of
from graphmem.runs.tools.ids import words
from graphmem.runs.tools.verbs import is_looking
from graphmem.runs.values import fields
from graphmem.values.rows import shorten
from graphmem.values.steps import REPLY, Step

_PARTICULAR = re.compile(r"<(\w+)>.*</\1>|\S+@\S+|\S*/\S+|#?\b(?=[\w.-]*\d)[\w.-]*\w")
_STATUS_CODE = re.compile(r"(?i)\b(?:http|status|code|errno|error)[ :=]+\d{1,3}$")
_GENERIC_WORDS = re.compile(r"(?i)\b(?:error|code|failed)\b")
_MAX_CHANGES = 3


class Failure(NamedTuple):
    error: str  # its telling line
    kind: str  # the same, without ids, numbers and paths
    tool: str
    resolved: bool
    correction: str | None  # None where nothing in the run is known to have mended it
    method: str  # the same without its particulars
    steps: tuple[int, ...]  # the failure, and then the correction, by their numbers


def kind_of(line: str) -> str:
    """A status code is no particular, and neither is anything in a line that says little else."""
    kind = _PARTICULAR.sub(lambda found: found[0] if _STATUS_CODE.search(line, 0, found.end()) else "…", line)
    return intern(kind if re.search(r"[^\W\d]{2}", _GENERIC_WORDS.sub("", kind)) else line)


def failures_of(story: Story, moves: Sequence[Move]) -> Iterator[Failure]:
    lines = {step.number: gist(step.result, 200) or f"exit code {step.exit_code}" for step in story.errors}
    again = {step.number: _next_try(story, step) for step in story.errors}
    resolved: dict[int, bool] = {}
    for step in reversed(story.errors):
        retry = again[step.number]
        resolved[step.number] = retry is not None and resolved.get(retry.number, retry.status == "ok")
    for step in story.errors:
        line, retry, number = lines[step.number], again[step.number], step.number
        changes = _changes(story, moves, step, retry) if retry else []
        if retry and retry.number in lines:  # that it fails otherwise is progress, if something was changed
            installed = any(story.effects[change.number].installs for change in changes)
            has_moved = changes and kind_of(lines[retry.number]) != kind_of(line)
            retry = retry if has_moved and (resolved[number] or installed) else None
        if retry is None or retry.status == "missing":
            yield Failure(line, kind_of(line), intern(step.tool), resolved[number], None, "", (number,))
            continue
        has_asked = any(s.tool == REPLY and s.result for s in story.steps[number : retry.number - 1])
        said, general = _difference(story, step, retry, bool(changes))
        particular = ["ask the user"] if has_asked else []
        particular += [*dict.fromkeys(_described(story, change) for change in changes), said]
        method = [*dict.fromkeys(moves[change.number - 1].shape for change in changes), general]
        steps = (number, *(change.number for change in changes), retry.number)
        correction = ", then ".join(particular)
        yield Failure(line, kind_of(line), intern(step.tool), True, correction, ", then ".join(method), steps)


def _next_try(story: Story, failed: Step) -> Step | None:
    """The next call, if it seeks the same thing; another tool with the same input; or else the linked retry."""
    later = [step for step in story.steps[failed.number : failed.number + 8] if step.number in story.effects]
    given = {text for _, text in fields(failed.input)}
    if not story.effects[failed.number].is_shell:
        if later and is_looking(failed.tool) and words(later[0].tool)[:2] == words(failed.tool)[:2]:
            if later[0].tool != failed.tool or not any(link.rule == "value" and link.step for link in later[0].links):
                return later[0]
        for step in later[:2] if len(given) > 1 else ():
            if step.tool != failed.tool and given <= {text for _, text in fields(step.input)}:
                return step
    return next(iter(story.followers(failed, "retry")), None)


def _changes(story: Story, moves: Sequence[Move], failed: Step, retry: Step) -> list[Step]:
    def changes(step: Step) -> bool:
        effects = story.effects[step.number]
        if moves[step.number - 1].changes or effects.deletes:
            return True
        # The same call works now, so whatever came between and was no look-up may be why.
        return retry.input == failed.input and step.tool != failed.tool and not is_looking(step.tool)

    between = story.steps[failed.number : retry.number - 1]
    found = [step for step in between if step.status == "ok" and step.number in story.effects and changes(step)]
    aimed = story.followers(failed, "repair")
    return ([step for step in found if step in aimed] or found)[-_MAX_CHANGES:]


def _described(story: Story, step: Step) -> str:
    effects, line = story.effects[step.number], command_of(step.arguments) or step.input
    if effects.writes and ("\n" in line.strip() or len(line) > 80 or not effects.is_shell):
        return f"edit {posixpath.basename(next(iter(effects.writes)))}"
    if effects.is_shell or line.startswith(step.tool):
        return "`" + shorten(line.strip().partition("\n")[0], 80) + "`"
    return f"{step.tool} {shorten(line, 60)}".removesuffix(" {}").strip()


def _difference(story: Story, failed: Step, retry: Step, has_changes: bool) -> tuple[str, str]:
    """How the try that worked differed: in particular, and in general."""
    ours, theirs, is_shell = failed.arguments, retry.arguments, story.effects[retry.number].is_shell
    changed = [name for name in theirs | ours if ours.get(name) != theirs.get(name)][:3]
    if retry.tool != failed.tool:
        return (f"call {retry.tool} instead",) * 2
    if retry.input == failed.input or (has_changes and is_shell) or (theirs and not changed):
        return "retry", "retry"
    if is_shell:
        return f"{_described(story, retry)} instead", "put the command another way"
    if not theirs:
        earlier = story.steps[max(failed.number - 8, 0) : retry.number - 1]
        hint = ", as a result shows it" if any(bare_input(retry) in (step.result or "") for step in earlier) else ""
        return f"{_described(story, retry)} instead", f"retry with another input{hint}"
    values = (f"{name} = {shorten(str(theirs[name]), 40)}" if name in theirs else f"no {name}" for name in changed)
    return f"retry with {', '.join(values)}", f"retry with another {', '.join(changed)}"

"""What went wrong in one run, each cause in words that it shares with the other runs that have it."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphmem.experience.failures import failures_of, kind_of
from graphmem.experience.moves import moves_of
from graphmem.runs.secrets.fields import PLACEHOLDER
from graphmem.runs.story import Story
from graphmem.runs.tools.verbs import is_changing
from graphmem.runs.trajectory import Trajectory
from graphmem.values.rows import shorten
from graphmem.values.steps import REPLY, Step

Call = tuple[str, dict[str, Any]]

_FINDINGS = {
    "loop": "repeats {tool}, to the same result",
    "no_progress": "goes on without changing or learning anything",
    "reverted": "takes back its own change, with {tool}",
    "undone": "has its change undone",
    "unsourced": "gives {tool} an id that nothing supplied",
    "false_success": "claims a success that its results do not show",
    "stale_belief": "relies on a stale fact in {tool}",
}  # the others are about errors, which are causes by themselves
_LITERAL = re.compile(r"""(?<!\w)(['"]).*?\1(?!\w)""")
_NAMES_WHAT_IS_MISSING = re.compile(r"(?i)no module|not found|not installed")
_OWN_CHECK = re.compile(r"(?i)\W*(?:FAIL|AssertionError|\d+ failed|=+ .*\bfailed\b|Ran \d+ tests|\d+ errors? in )")


class Sign(NamedTuple):
    kind: str
    cause: str
    step: int | None
    detail: str
    fix: str | None = None  # how the run mended it, in general terms


def of_errors(run: Trajectory) -> Iterator[Sign]:
    """A failing test is how work on code begins, so it counts only if it still fails at the end."""
    story = run._links_only
    for failure in failures_of(story, list(moves_of(story, run.task or ""))):
        number, kind = failure.steps[0], failure.kind
        if _OWN_CHECK.match(failure.error):
            if failure.resolved:
                continue
            kind = "a test fails, and is not seen to pass afterwards"
        elif not _NAMES_WHAT_IS_MISSING.search(kind) or "attribute" in kind:
            kind = kind_of(_LITERAL.sub("…", failure.error))
        where = "" if story.effects[number].is_shell else f"{failure.tool}: "
        yield Sign("error", where + shorten(kind, 120), number, failure.error, failure.method or None)


def of_findings(run: Trajectory) -> Iterator[Sign]:
    for finding in run.findings():
        if finding.kind in _FINDINGS:
            last = run.step(finding.steps[-1])
            yield Sign("finding", _FINDINGS[finding.kind].format(tool=last.tool), last.number, finding.message)


def changes_made(story: Story) -> list[Step]:
    """The calls that did change something. Commands differ between any two runs, so they are left out."""
    acted = (step for step in story.calls if step not in story.errors and not story.effects[step.number].is_shell)
    return [step for step in acted if is_changing(step.tool) and not story.effects[step.number].writes]


def of_parting(run: Trajectory, right: Sequence[Call], whose: str) -> Iterator[Sign]:
    """Where its changes first differ from the `right` ones. Order does not count, in calls or in their lists."""
    made, wanted = changes_made(run._links_only), [call for call in right if is_changing(call[0])]
    extra = []
    for step in made:
        if same := next((call for call in wanted if call[0] == step.tool and not _differing(step, call)), None):
            wanted.remove(same)
        else:
            extra.append(step)
    if extra:
        step = extra[0]
        alike = min(
            (call for call in wanted if call[0] == step.tool), key=lambda c: len(_differing(step, c)), default=None
        )
        if alike:
            name = _differing(step, alike)[0]
            ours, theirs = (
                shorten(json.dumps(each.get(name), ensure_ascii=False), 90) for each in (step.arguments, alike[1])
            )
            cause, detail = f"calls {step.tool} with the wrong {name}", f"{name} is {ours}, and in {whose} {theirs}"
        elif wanted:
            cause, detail = f"calls {step.tool} in place of {wanted[0][0]}", f"{whose} has {_shown(wanted[0])}"
        else:
            cause, detail = (
                f"calls {step.tool} when it should not",
                f"{whose} lacks {_shown((step.tool, step.arguments))}",
            )
        yield Sign("divergence", cause, step.number, detail)
    elif wanted:
        tried = [step.number for step in run.steps if step.tool == wanted[0][0] and step not in made]
        cause = f"never {'gets through' if tried else 'calls'} {wanted[0][0]}"
        yield Sign(
            "divergence", cause, tried[0] if tried else len(run.steps) or None, f"{whose} has {_shown(wanted[0])}"
        )


def of_silence(run: Trajectory, unsaid: Sequence[str]) -> Iterator[Sign]:
    if unsaid:
        last = next((step.number for step in reversed(run.steps) if step.tool == REPLY), None)
        detail = f"the task wants {', '.join(map(repr, unsaid))} to be said"
        yield Sign("divergence", "never tells the user the right answer", last, detail)


def _differing(step: Step, call: Call) -> list[str]:
    """A masked value is taken to be right."""
    ours, theirs = step.arguments, call[1]
    names = (name for name in theirs | ours if not PLACEHOLDER.search(str([ours.get(name), theirs.get(name)])))
    return [name for name in names if _unordered(ours.get(name)) != _unordered(theirs.get(name))]


def _unordered(value: object) -> object:
    return sorted(json.dumps(item, sort_keys=True) for item in value) if isinstance(value, list) else value or None


def _shown(call: Call) -> str:
    return f"{call[0]} {shorten(json.dumps(call[1], ensure_ascii=False), 140)}"

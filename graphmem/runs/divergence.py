"""The first point at which two runs of one task part."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from graphmem.runs.secrets.fields import PLACEHOLDER
from graphmem.runs.story import Story
from graphmem.runs.tools.verbs import is_changing
from graphmem.values.rows import shorten
from graphmem.values.steps import Divergence, Step


def _signature(step: Step) -> tuple[str, str]:
    return step.tool, json.dumps(step.arguments, sort_keys=True) if step.arguments else " ".join(step.input.split())


def _first_unmatched(calls: list[Step], others: list[Step]) -> Step | None:
    available = Counter(map(_signature, others))
    for step in calls:
        if not available[_signature(step)]:
            return step
        available[_signature(step)] -= 1
    return None


def _without_placeholders(steps: Sequence[Step]) -> list[Step]:
    return [replace(step, input=PLACEHOLDER.sub("REDACTED", step.input)) for step in steps]


def diverge(own: Story, other: Story, other_id: str, same_namespace: bool) -> Divergence | None:
    """Wording, and the order of look-ups, do not count. None if the two did the same."""
    ours, theirs = (own.calls, other.calls) if own.calls or other.calls else (own.steps, other.steps)
    if not same_namespace:  # each has placeholders of its own for one secret
        ours, theirs = _without_placeholders(ours), _without_placeholders(theirs)
    step, instead = _first_unmatched(ours, theirs), _first_unmatched(theirs, ours)
    if step is None and instead is None:
        changing = ([call for call in calls if is_changing(call.tool)] for calls in (ours, theirs))
        for step, instead in zip(*changing, strict=True):
            if _signature(step) != _signature(instead):
                return Divergence(step, instead, other_id, f"step {step.number} did {step.tool} before {instead.tool}")
        return None
    if step is None:
        assert instead is not None
        return Divergence(None, instead, other_id, f"it never did {_show(instead)}")
    if instead is None:
        return Divergence(step, None, other_id, f"step {step.number} also did {_show(step)}")
    differing = [name for name, value in step.arguments.items() if instead.arguments.get(name) != value]
    if step.tool == instead.tool and differing:
        ours_was, theirs_was = (shorten(repr(each.arguments.get(differing[0])), 60) for each in (step, instead))
        message = f"step {step.number} called {step.tool} with {differing[0]}={ours_was}, and not {theirs_was}"
        return Divergence(step, instead, other_id, message)
    return Divergence(step, instead, other_id, f"step {step.number} did {_show(step)}, and not {_show(instead)}")


def _show(step: Step) -> str:
    return f"{step.tool} {shorten(' '.join(step.input.split()), 60)}"

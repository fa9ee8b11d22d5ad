"""Calls in a row that brought nothing new and changed nothing."""

from itertools import groupby

from graphmem.runs.changes import is_changing
from graphmem.runs.story import Found, Story

_MIN_IDLE_CALLS = 3


def find(story: Story) -> Found:
    results, calls, idle = set[str](), set[tuple[str, str]](), {}
    for step in story.calls:
        effects, result = story.effects[step.number], (step.result or "").strip()
        changes = bool(effects.writes or effects.deletes or effects.sets or is_changing(step.tool))
        changed = changes and step.status != "error" and (step.tool, step.input) not in calls
        idle[step.number] = step.status != "missing" and not changed and (result in results or not result)
        results.add(result)
        calls.add((step.tool, step.input))
    for is_idle, group in groupby(idle, key=idle.__getitem__):
        if is_idle and len(numbers := list(group)) >= _MIN_IDLE_CALLS:
            yield numbers, f"{len(numbers)} calls in a row changed nothing and showed nothing new"

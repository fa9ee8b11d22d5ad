"""Calls in a row that brought nothing new and changed nothing."""

from itertools import groupby

from graphmem.runs.findings import loop
from graphmem.runs.retries import is_cancelled
from graphmem.runs.story import Found, Story
from graphmem.runs.tools.effects import is_path
from graphmem.runs.values import fields

_MIN_IDLE_TURNS = 3


def find(story: Story) -> Found:
    results, calls, idle = set[str](), set[tuple[str, str]](), {}
    for step in (step for step in story.calls if not is_cancelled(step.result or "")):
        effects, result = story.effects[step.number], (step.result or "").strip()
        is_first = (step.tool, step.input) not in calls
        changes = story.changes_something(step) or effects.sets or effects.installs
        # To learn that one more file or line is not there is to learn something.
        probes = not result if effects.is_shell else any(is_path(text) for _, text in fields(step.input))
        worked = is_first and (probes or (changes and step.status != "error"))
        idle[step.number] = step.status != "missing" and not worked and (result in results or not result)
        results.add(result)
        calls.add((step.tool, step.input))
    looping = {number for numbers, _ in loop.find(story) for number in numbers}
    for is_idle, group in groupby(idle, key=idle.__getitem__):
        numbers = list(group)
        # Calls that were made together are one try: none of them could learn from the others.
        turns = {-number if (index := story.step(number).source_index) is None else index for number in numbers}
        if is_idle and len(turns) >= _MIN_IDLE_TURNS and not looping.issuperset(numbers):
            yield numbers, f"{len(numbers)} calls in a row changed nothing and showed nothing new"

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
    last_change = None
    for step in (step for step in story.calls if not is_cancelled(step.result or "")):
        effects, result, call = story.effects[step.number], (step.result or "").strip(), (step.tool, step.input)
        changes = not story.has_failed(step) and (story.changes_something(step) or effects.sets or effects.installs)
        # A new command that ran, or a look at one more file, has taught something even if its answer is the same.
        asks = story.was_run(step) if effects.is_shell else any(is_path(text) for _, text in fields(step.input))
        worked = (changes and call != last_change) or (asks and call not in calls)
        idle[step.number] = step.status != "missing" and not worked and (result in results or not result)
        results.add(result)
        calls.add(call)
        last_change = call if changes else last_change
    looping = {number for numbers, _ in loop.cycles(story) for number in numbers}
    for is_idle, group in groupby(idle, key=idle.__getitem__):
        numbers = list(group)
        # Calls that were made together are one try: none of them could learn from the others.
        indexes = [story.step(number).source_index for number in numbers]
        turns = indexes.count(None) + len(set(indexes) - {None})
        if is_idle and turns >= _MIN_IDLE_TURNS and not looping.issuperset(numbers):
            yield numbers, f"{len(numbers)} calls in a row changed nothing and showed nothing new"

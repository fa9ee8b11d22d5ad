"""The same step, or the same few, three times or more with the same results."""

from itertools import pairwise

from graphmem.runs.story import Found, Story
from graphmem.values.steps import Step

_MAX_CYCLE_STEPS = 4
_MIN_ROUNDS = 3


def find(story: Story) -> Found:
    following = {step.number: after for step, after in pairwise(story.calls)}
    for numbers, message in cycles(story):
        steps = [story.step(number) for number in numbers]
        is_waiting = all(s.number in following and s.status == "ok" and not story.changes_something(s) for s in steps)
        if not (is_waiting and _is_answered(steps, following[numbers[-1]])):
            yield numbers, message


def _is_answered(asking: list[Step], after: Step) -> bool:
    """To ask until the answer changes is to wait for it."""
    return after.status == "ok" and any((step.tool, step.input) == (after.tool, after.input) for step in asking)


def cycles(story: Story) -> Found:
    steps = story.calls if len(story.calls) >= len(story.steps) / 4 else story.steps  # a team may only talk
    steps = [step for step in steps if step.input or step.tool != "execute"]  # its executor, with nothing to run
    signatures = [hash((step.agent, step.tool, step.input.strip(), step.result)) for step in steps]
    start = 0
    while start < len(steps):
        for length in range(1, _MAX_CYCLE_STEPS + 1):
            end = start + length
            while end < len(steps) and signatures[end] == signatures[end - length]:
                end += 1
            if (rounds := (end - start) // length) >= _MIN_ROUNDS:
                what = " then ".join(step.tool for step in steps[start : start + length])
                yield [step.number for step in steps[start:end]], f"{what} ran {rounds} times over, to the same result"
                start = end - 1
                break
        start += 1

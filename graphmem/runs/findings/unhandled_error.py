"""A failure after which nothing succeeded in its place. A refusal is `blocked` instead."""

from graphmem.runs.recovery import fails_tests, failures, is_probe, is_refusal
from graphmem.runs.story import Found, Story, why_failed


def find(story: Story) -> Found:
    last_success = max((step.number for step in story.calls if story.has_worked(step)), default=0)
    for tries, mended_by in failures(story):
        last = tries[-1]
        if mended_by or is_refusal(story, last) or (is_probe(story, last) and last.number < last_success):
            continue
        numbers = [step.number for step in tries if not is_refusal(story, step)]
        what = "the tests" if fails_tests(story, last) else last.tool
        times = f" {len(numbers)} times" if len(numbers) > 1 else ""
        yield numbers, f"{what} failed{times}, and nothing made it good: {why_failed(last)}"

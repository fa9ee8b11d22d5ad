"""A failure after which nothing succeeded in its place."""

from graphmem.runs.story import Found, Story, gist


def find(story: Story) -> Found:
    tried_before: dict[int, list[int]] = {}
    for step in story.errors:
        numbers = [*tried_before.pop(step.number, ()), step.number]
        if again := story.followers(step, "retry"):
            tried_before[again[0].number] = numbers
        elif not any(fix.number in story.effects and fix.status == "ok" for fix in story.followers(step, "repair")):
            times = f" {len(numbers)} times" if len(numbers) > 1 else ""
            reason = gist(step.result) or f"exit code {step.exit_code}"
            yield numbers, f"{step.tool} failed{times}, and was not made good: {reason}"

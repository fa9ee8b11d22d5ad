"""A failure after which nothing succeeded in its place."""

from collections.abc import Iterator

from graphmem.runs.story import Story, gist


def find(story: Story) -> Iterator[tuple[list[int], str]]:
    tried_before: dict[int, list[int]] = {}
    for step in story.errors:
        numbers = [*tried_before.pop(step.number, ()), step.number]
        if again := story.followers(step, "retry"):
            tried_before[again[0].number] = numbers
        elif not any(
            other.number in story.effects and other.status == "ok" for other in story.followers(step, "repair")
        ):
            times = f" {len(numbers)} times" * (len(numbers) > 1)
            reason = gist(step.result) or f"exit code {step.exit_code}"
            yield numbers, f"{step.tool} failed{times}, and was not made good: {reason}"

"""A step that relied on a fact which did not hold when it ran. `causal.beliefs` finds them."""

from collections.abc import Iterator

from graphmem.runs.story import Story


def find(story: Story) -> Iterator[tuple[list[int], str]]:
    return (([belief.number], belief.message) for belief in story.stale)

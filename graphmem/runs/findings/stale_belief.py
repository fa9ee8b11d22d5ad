"""A step that relied on a fact which did not hold when it ran. `runs.beliefs` finds them."""

from graphmem.runs.story import Found, Story


def find(story: Story) -> Found:
    return (([belief.number], belief.message) for belief in story.stale)

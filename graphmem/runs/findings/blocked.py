"""An action that the world refused, as opposed to one that broke."""

from collections import defaultdict

from graphmem.runs.recovery import is_refusal
from graphmem.runs.story import Found, Story, gist
from graphmem.values.steps import Step


def find(story: Story) -> Found:
    alike = defaultdict[tuple[str, ...], list[Step]](list)
    for step in story.errors:
        if is_refusal(story, step):
            alike[step.tool, gist(step.result), *story.targets(step)].append(step)
    for (tool, reason, *_), steps in alike.items():
        used = (story.step(link.step) for link in steps[0].links if link.rule == "resource" and link.step)
        changed = next((step for step in used if story.has_worked(step) and story.changes_something(step)), None)
        times = f" {len(steps)} times" if len(steps) > 1 else ""
        after = f", after step {changed.number} had changed it" if changed else ""
        yield [step.number for step in steps], f"{tool} was refused{times}{after}: {reason}"

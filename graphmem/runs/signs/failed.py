"""Evidence in failures, followed back along the links to the step that brought in what failed."""

import re
from collections.abc import Iterator

from graphmem.runs.findings import findings
from graphmem.runs.recovery import Failure, failures, is_probe, is_refusal
from graphmem.runs.signs.sign import Sign
from graphmem.runs.story import Story, gist, why_failed
from graphmem.values.steps import Step

_EMPTY = re.compile(r"(?:^|:)\s*(?:\[\]|\{\}|None|null|0|nan|False)?$")
_TAKES = {"value", "file", "resource", "explicit"}  # the rules by which a step takes something from another
_MAX_LINKS_BACK = 3
_CULPRIT = {"loop": 1, "false_success": -1}  # which of a finding's steps is at fault, if not the first


def signs(story: Story) -> Iterator[Sign]:
    for finding in findings(story):
        if finding.kind not in ("blocked", "unhandled_error"):  # those are traced below
            step = story.step(finding.steps[_CULPRIT.get(finding.kind, 0)])
            if step.input:
                yield Sign(story.author(step).number, finding.kind, finding.message)
    for step in story.calls:
        author = story.author(step)
        if step.status == "ok" and author is not step and _EMPTY.search((step.result or "").rstrip()[-40:]):
            yield Sign(author.number, "came_up_empty", f"its code found nothing at step {step.number}")
    for failure in failures(story):
        yield from _traced(story, failure)


def _traced(story: Story, failure: Failure) -> Iterator[Sign]:
    first, reason = failure.tries[0], why_failed(failure.tries[0])
    last_reason = gist(failure.tries[-1].result)
    how = "was refused" if is_refusal(story, first) else "failed"
    if (author := story.author(first)) is not first:
        yield Sign(author.number, "code_failed", f"its code failed at step {first.number}: {reason}")
    elif failure.mended_by:
        if how == "was refused" and story.changes_something(first):  # the plan was wrong, whatever came next
            yield Sign(first.number, "failed", f"it was refused: {reason}")
    elif not is_probe(story, first):
        yield Sign(first.number, "failed", f"it {how}, and nothing made that good: {reason}")
        # What came after the first try did not cause the failure, unless it failed otherwise from then on.
        failed = next(step for step in failure.tries if gist(step.result) == last_reason)
        if cause := _last_change_behind(story, failed):
            reason = f"step {failed.number} then failed on what it had done: {why_failed(failed)}"
            yield Sign(cause.number, "led_to_failure", reason)
        for link in first.links:
            if link.step and link.rule == "value" and link.via and link.via in gist(first.result, 300):
                yield Sign(link.step, "supplied", f"it supplied {link.via}, on which step {first.number} failed")


def _last_change_behind(story: Story, failed: Step) -> Step | None:
    """The latest change that a failure used, directly or through the look-ups between them."""
    reached = {failed.number}
    for _ in range(_MAX_LINKS_BACK):
        links = (link for number in reached for link in story.step(number).links)
        reached = {link.step for link in links if link.step and link.rule in _TAKES}
        worked = filter(story.has_worked, map(story.step, reached))
        if changed := list(filter(story.changes_something, worked)):
            return max(changed, key=lambda step: (not story.is_scratch(step), step.number))
    return None

"""Evidence in what a run changed, or left unchanged."""

import re
from collections import defaultdict
from collections.abc import Iterator

from graphmem.runs.signs.sign import Sign
from graphmem.runs.story import Story
from graphmem.runs.tools.ids import is_id_field
from graphmem.runs.values import fields
from graphmem.values.lexical import stems_of, words_of
from graphmem.values.steps import REPLY, Step

_OFFERS = re.compile(r"(?i)\b(?:proceed|go ahead|confirm|shall I|should I|(?:like|want) me to)\b")
_MAX_SIBLINGS = 20  # the latest look-ups of one tool, with which a chosen one is compared
_MAX_READ = 20_000  # characters of one message


def signs(story: Story) -> Iterator[Sign]:
    changing = [step for step in story.calls if not story.has_failed(step) and story.changes_something(step)]
    changing = [step for step in changing if story.author(step) is step and not story.is_scratch(step)]
    to_records = [step for step in changing if step.arguments and not story.effects[step.number].changed_paths]
    yield from _edits(story, changing)
    for step in to_records:
        what = ", ".join(story.targets(step))
        yield Sign(step.number, "changes", f"it changes {what}" if what else f"it makes a change, with {step.tool}")
    yield from _wrong_records(story, {step.number for step in to_records})
    last = story.steps[-1]
    if not changing and story.calls and _is_exchange(last) and _OFFERS.search(last.input[-300:]):
        yield Sign(last.number, "left_open", "it offers to act and is answered, but the run ends with nothing changed")


def _edits(story: Story, changing: list[Step]) -> Iterator[Sign]:
    """The edits that are still there at the end."""
    last_run = max((step.number for step in story.calls if story.effects[step.number].runs), default=0)
    standing: dict[str, Step] = {}
    numbers = {step.number for step in changing}
    for step in story.calls:
        for change in story.effects[step.number].changes:
            if change.status in ("restored", "deleted"):
                standing.pop(change.path, None)
            elif step.number in numbers and change.path[0] != "(" and change.kind in ("created", "modified"):
                standing[change.path] = step
    for path, step in standing.items():
        yield Sign(step.number, "changes", f"it makes the final change to {path}")
        if 0 < last_run < step.number:
            yield Sign(step.number, "untested", "nothing was run after it to check the change")


def _is_exchange(step: Step) -> bool:
    return step.tool == REPLY and bool(step.result) and step.result != step.input


def _wrong_records(story: Story, changes: set[int]) -> Iterator[Sign]:
    """A change that rests on one of several like look-ups, where the user's words fit another and not that one."""
    looks, details = defaultdict[str, list[Step]](list), dict[int, dict[str, str]]()
    asked = stems_of(words_of(story.task[:_MAX_READ]))
    for step in story.steps:
        said = story.messages.get(step.number, "") + (f" {step.result}" if _is_exchange(step) else "")
        asked |= stems_of(words_of(said[:_MAX_READ]))
        if step.number in changes:
            used = [story.step(number) for number in story.causes[step.number] if number in details]
            for look in used:
                others = [other for other in looks[look.tool][-_MAX_SIBLINGS:] if other not in used]
                if found := _better_fit(look, others, details, asked):
                    reason = f"it acts on what step {look.number} found, but the user spoke of {found[1]!r}"
                    yield Sign(step.number, "wrong_record", f"{reason}, which step {found[0].number} found")
        elif step.number in story.effects and step.status == "ok" and not story.changes_something(step):
            if found_values := {text: name for name, text in fields(step.result or "") if name and 3 < len(text) < 40}:
                details[step.number] = found_values
                looks[step.tool].append(step)


def _better_fit(
    look: Step, others: list[Step], details: dict[int, dict[str, str]], asked: set[str]
) -> tuple[Step, str] | None:
    """Another record with a value that the user named, if the user named nothing that sets this one apart."""
    own = details[look.number]
    shared = set(own).intersection(*(details[other.number] for other in others))
    for text in own.keys() - shared:
        if own[text] != "status" and {each for each in stems_of(words_of(text)) & asked if len(each) > 3}:
            return None
    for other in others:
        for text, name in details[other.number].items():
            describes = text not in own and name != "status" and not is_id_field(name)
            if describes and (named := stems_of(words_of(text))) and named <= asked:
                return other, text
    return None

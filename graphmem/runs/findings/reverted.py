"""State that went back to what it had been: a value, a test, or a file."""

import posixpath
from collections import defaultdict
from itertools import islice

from graphmem.runs.story import Found, Story
from graphmem.runs.tools.effects import same_file
from graphmem.values.records import Change

_MAX_NAMESAKES = 1_000  # changed files of one name, among which a restored one is sought


def find(story: Story) -> Found:
    last: dict[object, Change] = {}
    returned: defaultdict[tuple[int, int], list[Change]] = defaultdict(list)
    for change in story.changes:
        earlier = last.get(slot := (change.subject, change.relation))
        if earlier and earlier.before is not None and change.after == earlier.before:
            returned[earlier.step, change.step].append(earlier)
        last[slot] = change
    for steps, (first, *others) in returned.items():
        what = f"{first.subject} {first.relation} went from {first.before} to {first.after or 'none'} and back"
        yield [*steps], f"{what}, as did {len(others)} more" if others else what
    yield from _files(story)


def _files(story: Story) -> Found:
    by_name = defaultdict[str, dict[str, int]](dict)  # by a file's name and path, the step that last changed it
    contents: dict[tuple[str, str], int] = {}
    for step in (step for step in story.calls if step.status != "error" or story.effects[step.number].is_compound):
        effects = story.effects[step.number]
        restores = set(effects.restores)
        for path, content in effects.writes.items():
            changed = by_name[posixpath.basename(path)]
            if path in restores:
                if known := next((other for other in islice(changed, _MAX_NAMESAKES) if same_file(other, path)), None):
                    yield [changed.pop(known), step.number], f"the changes to {path} were thrown away"
                continue
            if content and (first := contents.get((path, content))) and changed.get(path, first) != first:
                yield [changed[path], step.number], f"{path} was written back to what step {first} had put there"
            changed[path] = step.number
            if content:
                contents[path, content] = step.number

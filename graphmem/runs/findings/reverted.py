"""State that went back to what it had been: a value, a test, or a file."""

from collections import defaultdict

from graphmem.runs.story import Found, Story
from graphmem.values.steps import Change


def find(story: Story) -> Found:
    last: dict[object, Change] = {}
    returned: defaultdict[tuple[int, int], list[Change]] = defaultdict(list)
    for change in story.changes:
        earlier = last.get(slot := (change.subject, change.relation))
        if earlier and earlier.before is not None and change.after == earlier.before:
            returned[earlier.step, change.step].append(earlier)
        last[slot] = change
    for steps, (first, *others) in returned.items():
        between = "none" if first.after is None else first.after
        what = f"{first.subject} {first.relation} went from {first.before} to {between} and back"
        yield [*steps], f"{what}, as did {len(others)} more" if others else what
    yield from _files(story)


def _files(story: Story) -> Found:
    changed: dict[str, int] = {}  # by file, the step that last surely changed it
    stashed: dict[str, list[int]] = {}  # by file, that step and the one that set its change aside
    contents: dict[tuple[str, str], int] = {}
    for step in story.calls:
        effects = story.effects[step.number]
        for path, kind, is_certain, verb, text in effects.changes:
            if verb == "unstash" and path in stashed:
                changed[path] = stashed.pop(path)[0]
            elif not is_certain:
                continue
            elif kind != "restored":
                if text and (first := contents.get((path, text))) and changed.get(path, first) != first:
                    if not effects.replaces and kind != "created":  # an edit in reverse is `undone`
                        what = f"{path} was written back to what step {first} had put there"
                        yield [changed[path], step.number], what
                changed[path] = step.number
                if text:
                    contents[path, text] = step.number
            elif path in changed and verb.startswith("stash"):
                stashed[path] = [changed.pop(path), step.number]
            elif (earlier := changed.pop(path, None)) and not effects.replaces:
                yield [earlier, step.number], f"the changes to {path} were thrown away"
    for path, steps in stashed.items():
        yield steps, f"the changes to {path} were stashed, and never brought back"

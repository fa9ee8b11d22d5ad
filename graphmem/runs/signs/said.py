"""Evidence in messages: values that came from nowhere, data that was made up, and a task that got lost."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import Any

from graphmem.runs.mentions import Mentions, Origin, atoms, code, figures, prose
from graphmem.runs.model import parsed
from graphmem.runs.signs.sign import Sign
from graphmem.runs.story import Story
from graphmem.values.lexical import stems_of, words_of
from graphmem.values.rows import shorten
from graphmem.values.steps import REPLY, Step

_MAKES_UP = re.compile(
    r"""\b(?:(?:let['’]s|let\ us|let\ me|I|we)(?:['’]ll|\ will|\ can|\ shall)?\ (?:just\ )?
        (?:assume|guess|simulate|suppose)
      | (?:with|on)\ (?:an?|the)\ assumption
      | (?:hypothetical|simulated|mock|synthetic|dummy|made-up|fake|sample|placeholder)
        \ (?:data\w*|values?|results?|numbers))\b""",
    re.VERBOSE | re.IGNORECASE,
)
_LOOKED = re.compile(
    r"""\b(?:(?:I|we)(?:['’]ve|\ have)?\ (?:\w+ly\ )?
        (?:checked|searched|located|retrieved|accessed|watched|visited|looked\ up)
      | (?:retrieved|obtained|extracted|taken)\ from|(?:after|upon)\ (?:searching|watching|listening|visiting))\b""",
    re.VERBOSE | re.IGNORECASE,
)
_VOUCHES = re.compile(r"(?i)\b(?:verified|validated|confirmed|confirms? that|(?:is|are) (?:indeed|correct|accurate))\b")
_MIN_TYPED_FIGURES = 4
_COUNT = re.compile(r"\b(?:are|have|has|total of|found) (?:\w+ )?\W{0,2}(\d{1,3})\W{0,2} [a-z]", re.IGNORECASE)
_MIN_MESSAGE = 40  # characters; anything shorter is a signal, such as "done"
_MIN_TASK_WORDS = 5
_MIN_SHARE_OF_TASK = 0.4  # of the task's longer words, which a message that is about it has
_MIN_SHARE_IN_BRIEF = 0.9
_MAX_CLOSING_MESSAGES = 3
_MAX_TERMS = 30  # figures of one message, among which a sum is sought


def signs(story: Story) -> Iterator[Sign]:
    mentions = Mentions(story)
    said = [step for step in story.steps if step.tool == REPLY and len(step.input) > _MIN_MESSAGE]
    to_agents = [step for step in said if step.agent and step.result == step.input]
    for step in said:
        if found := _MAKES_UP.search(prose(step.input)):
            yield Sign(step.number, "makes_up", f"it works from a guess or from made-up data ({found[0]!r})")
    yield from _miscounts(story, [step for step in said if step.result != step.input], mentions)
    yield from _unsourced(story, to_agents, mentions)
    yield from _unbacked(story, to_agents, mentions)
    yield from _trusted(story, to_agents, mentions)
    if to_agents and to_agents[0].number == 1:  # no user or tool has spoken: the team has only this to go by
        yield from _off_task(story, to_agents)
    if to_agents or not any(map(story.changes_something, story.calls)):  # what the run says is all that it delivers
        yield from _conclusion(story, said, mentions)


def _unsourced(story: Story, said: list[Step], mentions: Mentions) -> Iterator[Sign]:
    for step in said:
        stated = mentions.stated[step.number]
        own = [value for value in stated if mentions.origin(value) == Origin(step.number, False)]
        worked_out = _worked_out(step, mentions) if own else set()
        own = [value for value in own if value not in worked_out]
        if taken_up := [value for value in own if mentions.repeats[value][-1] > step.number]:
            user = next(number for number in mentions.repeats[taken_up[0]] if number > step.number)
            reason = f"it brings in {_listed(taken_up)} with no source in the run, and step {user} builds on that"
            yield Sign(step.number, "hands_on" if _is_brief(story, step) else "brings_in", reason)
        elif len(own) > 1 and not _is_brief(story, step):
            yield Sign(step.number, "asserts", f"it states {_listed(own)} with no source in the run")


def _unbacked(story: Story, said: list[Step], mentions: Mentions) -> Iterator[Sign]:
    """Data that is typed into code, and look-ups that a message speaks of in a team whose tools had found nothing."""
    first_result = next((step.number for step in story.calls if step.status == "ok" and step.input), len(story.steps))
    for step in (step for step in said if not _is_brief(story, step)):
        typed = [value for value in figures(code(step.input)) if mentions.origin(value) == Origin(step.number, False)]
        if len(typed) >= _MIN_TYPED_FIGURES:
            yield Sign(step.number, "types_data", f"its code has {_listed(typed)} typed in, with no source in the run")
        if story.calls and step.number <= first_result and (found := _LOOKED.search(prose(step.input))):
            yield Sign(step.number, "claims_a_look", f"it says {found[0]!r}, but no call had yet returned anything")


def _trusted(story: Story, said: list[Step], mentions: Mentions) -> Iterator[Sign]:
    """Code on whose output a team went on, and messages that vouch for what no tool had shown."""
    for step in story.calls:
        if step.status == "ok" and (author := story.author(step)) is not step and story.dependents[step.number]:
            user = story.dependents[step.number][0]
            yield Sign(author.number, "relied_on", f"step {user} went on from the output of its code")
    for step in said:
        origins = {value: mentions.origin(value) for value in mentions.stated[step.number]}
        unbacked = [value for value, origin in origins.items() if origin.step < step.number and not origin.is_shown]
        if unbacked and _VOUCHES.search(prose(step.input)):
            source = origins[unbacked[0]].step
            reason = f"it vouches for {_listed(unbacked)}, which step {source} had stated with no source"
            yield Sign(step.number, "vouches", reason)


def _conclusion(story: Story, said: list[Step], mentions: Mentions) -> Iterator[Sign]:
    """Where the figures and names came from, in the last message that has any besides the task's."""
    for closing in said[: -_MAX_CLOSING_MESSAGES - 1 : -1]:
        brought = defaultdict[Origin, list[str]](list)
        for value in mentions.stated[closing.number]:
            if (origin := mentions.origin(value)).step:
                brought[origin].append(value)
        for origin, values in sorted(brought.items()):
            step, rests = story.step(origin.step), f"{_listed(values)}, on which step {closing.number} concludes"
            if origin.is_shown:
                author = story.author(step)
                yield Sign(author.number, "computes", f"its {'result' if author is step else 'code'} gave {rests}")
            elif step is not closing:
                kind = "hands_on" if _is_brief(story, step) else "concludes"
                yield Sign(step.number, kind, f"it is the first to state {rests}")
        if brought:
            return


def _is_brief(story: Story, step: Step) -> bool:
    """Whether a message hands the task to a team. What else it says may have had a source before the log begins."""
    return step.number == 1 and _share_of_task(story, step) >= _MIN_SHARE_IN_BRIEF


def _off_task(story: Story, said: list[Step]) -> Iterator[Sign]:
    """The task is lost at the message that sets the others to work, if no message ever states it."""
    if all(_share_of_task(story, step) < _MIN_SHARE_OF_TASK for step in said):
        lost = sorted(_task_words(story) - set(words_of(said[0].input[:20_000])), key=lambda word: (-len(word), word))
        reason = f"it sets the team to work on something else: it has no word of {_listed(lost)}"
        yield Sign(said[0].number, "off_task", reason)


def _miscounts(story: Story, said: list[Step], mentions: Mentions) -> Iterator[Sign]:
    """Counts that an agent told its user, and that do not follow from the results that it used."""
    counts_in = cache(lambda number: _counts(parsed(story.step(number).result or "")))
    for step in said:
        found = _COUNT.search(prose(step.input))
        if found and mentions.origin(found[1]) == Origin(step.number, False):
            sources = [number for number in story.causes[step.number] if number in story.effects and counts_in(number)]
            if sources and all(int(found[1]) not in counts_in(number) for number in sources):
                reason = f"it counts {found[1]}, which matches nothing in the result of step {max(sources)}"
                yield Sign(step.number, "miscounts", reason)


def _counts(result: Any) -> set[int]:
    """How many entries each list has: in all, and with each value of each field."""
    found, stack = set[int](), [result] if result else []
    while stack:
        value = stack.pop()
        entries = list(value.values()) if isinstance(value, dict) else value
        inner = [entry for entry in entries if isinstance(entry, dict | list)]
        given = (pair for entry in inner if isinstance(entry, dict) for pair in entry.items())
        found.update([len(entries), *Counter(pair for pair in given if not isinstance(pair[1], dict | list)).values()])
        stack += inner
    return found


def _worked_out(step: Step, mentions: Mentions) -> set[str]:
    """The figures of a message that are the sum, difference or product of others in it, which it did not bring in."""
    numbers = {each: float(atoms(each)[0]) for each in mentions.stated[step.number] if figures(each) == [each]}
    terms = [number for each, number in numbers.items() if mentions.origin(each).step < step.number][:_MAX_TERMS]
    results = [sum(terms), *(each for a, b in combinations(terms, 2) for each in (a + b, abs(a - b), a * b))]
    rounded = {round(result, 2) for result in results}
    return {each for each, number in numbers.items() if round(number, 2) in rounded}


def _task_words(story: Story) -> set[str]:
    return {word for word in words_of(story.task[:2000]) if len(word) > 4}


def _share_of_task(story: Story, step: Step) -> float:
    if len(wanted := stems_of(_task_words(story))) < _MIN_TASK_WORDS:
        return _MIN_SHARE_OF_TASK
    return len(wanted & stems_of(set(words_of(step.input[:20_000])))) / len(wanted)


def _listed(values: list[str]) -> str:
    telling = sorted(values, key=lambda value: value.isdigit())  # names and amounts before bare numbers
    shown = ", ".join(repr(shorten(value, 30)) for value in telling[:3])
    return f"{shown} and {len(values) - 3} more" if len(values) > 3 else shown

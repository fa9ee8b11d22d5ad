"""An action that a later one cancels out."""

import re
from typing import NamedTuple

from graphmem.runs.story import Found, Story
from graphmem.runs.tools import envelopes, records
from graphmem.runs.tools.calls import Call
from graphmem.runs.tools.ids import is_id_field, kind_of, words
from graphmem.runs.tools.verbs import LOOKING
from graphmem.runs.values import fields, leaves
from graphmem.values.steps import REPLY, Step

_PAIRS = """add/remove add/delete create/delete create/remove create/cancel insert/delete open/close start/stop
    enable/disable activate/deactivate book/cancel place/cancel reserve/cancel schedule/cancel grant/revoke
    attach/detach charge/refund take/drop take/put pick/drop pick/put on/off increase/decrease close/reopen
    suspend/resume pause/resume"""
_OPPOSITES = {frozenset(pair.split("/")) for pair in _PAIRS.split()}
# What is done for the time of some work, and then ended.
_FOR_A_WHILE = frozenset("lock unlock mount open start stop pause suspend disable cordon freeze mute".split())
_TAKES_BACK = re.compile(r"(?i)\b(?:undo|revert|changed my mind|never ?mind|on second thoughts?|after all)\b")
_MAX_CALLS_APART = 200
_VERBS = frozenset[str]().union(*_OPPOSITES)
_REMARKS = {"reason", "comment", "note", "message"}
_PREPOSITIONS = {"from", "in", "on", "to"}


class _Deed(NamedTuple):
    step: Step
    call: Call
    verbs: set[str]  # the words that may be its verb
    about: set[str]  # what it acts on
    made: set[str]


def find(story: Story) -> Found:
    worked = list(filter(story.has_worked, story.calls))
    yield from _edits(story, worked)
    yield from _calls(story, worked)


def _edits(story: Story, steps: list[Step]) -> Found:
    standing: dict[tuple[str, str, str], int] = {}  # by path, old text and new
    for step in steps:
        effects = story.effects[step.number]
        if not effects.replaces:
            continue
        old, new = effects.replaces
        for path in effects.writes:
            if old != new and (first := standing.pop((path, new, old), None)):
                yield [first, step.number], f"the edit to {path} was made, and then made in reverse"
            else:
                standing[path, old, new] = step.number


def _calls(story: Story, steps: list[Step]) -> Found:
    standing: list[_Deed] = []
    for step in steps:
        effects, call = story.effects[step.number], story.called[step.number]
        if effects.changed_paths or call.verb in LOOKING:  # removing a scratch file is tidiness
            continue
        verbs, about = _describe(step, call)
        for index in reversed(range(len(standing))[-_MAX_CALLS_APART:]):
            earlier = standing[index]
            is_same = about <= earlier.about and _agree(earlier.call, call)
            is_its_product = bool(earlier.made & about) and about <= earlier.about | earlier.made
            if about and (is_same or is_its_product) and (undoing := _undoing(earlier.verbs, verbs)):
                del standing[index]
                done, undone = undoing
                if not _was_meant(story, earlier.step, step, done, undone):
                    what = f"{undone} undid {done}, on {', '.join(sorted(about))[:80]}"
                    yield [earlier.step.number, step.number], what
                break
        else:
            standing.append(_Deed(step, call, verbs, about, _made(step, call) - about))


def _describe(step: Step, call: Call) -> tuple[set[str], set[str]]:
    """The words that may be its verb, and what it acts on."""
    if call.things and (call.is_request or any(thing.field for thing in call.things)):
        return set(words(call.name)), {thing.id for thing in call.things}
    if call.is_request:
        return set(words(call.name)), set()
    if given := {text for name, text in fields(step.input) if name}:
        return set(words(step.tool)), given
    said = re.findall(r"[\w./-]+", step.input.lower()[:200])
    verbs = {word for word in said[:3] if word.removeprefix("un") in _VERBS or word.endswith(("install", "lock"))}
    return verbs | set(words(step.tool)), {word for word in said if word[0] != "-"} - verbs - _PREPOSITIONS


def _made(step: Step, call: Call) -> set[str]:
    """The id of what a step made. The other ids in its result, such as the customer's, were there before."""
    if not call.makes and call.verb not in ("start", "grant", ""):
        return set()
    result = envelopes.answer(step.result or "")
    shown = [(name, str(value)) for name, value in leaves(result) if is_id_field(name)]
    own = records.own_id(call, result, "", records.Place.ALONE) if isinstance(result, dict) else None
    if own is not None and str(result[own]) not in call.given:
        return {str(result[own])}
    return {id for name, id in shown if not kind_of(name) or call.is_named_for(kind_of(name))}


def _agree(earlier: Call, later: Call) -> bool:
    """Adding one label to a ticket is not undone by removing another, nor by removing its assignee."""
    shared = earlier.arguments.keys() & later.arguments.keys() - _REMARKS
    is_same_side = not (earlier.nouns and later.nouns) or earlier.nouns[-1] == later.nouns[-1]
    return is_same_side and all(str(earlier.arguments[name]) == str(later.arguments[name]) for name in shared)


def _undoing(earlier: set[str], later: set[str]) -> tuple[str, str] | None:
    """An earlier verb, and a later one that is its opposite."""
    pairs = ((a, b) for a in sorted(earlier - later) for b in sorted(later - earlier))
    return next(((a, b) for a, b in pairs if {a, b} in _OPPOSITES or f"un{a}" == b or f"un{b}" == a), None)


def _was_meant(story: Story, first: Step, last: Step, done: str, undone: str) -> bool:
    """A restart, a lock that was held for some work, or a change of the user's mind."""
    between = story.steps[first.number : last.number - 1][-_MAX_CALLS_APART:]
    has_worked = any(story.has_worked(step) and step.number in story.effects for step in between)
    if (done, undone) == ("stop", "start") or (done in _FOR_A_WHILE and has_worked):
        return True
    said = [story.messages.get(step.number, "") for step in (*between, last)]
    said += [step.result or "" for step in between if step.tool == REPLY and step.result != step.input]
    return any(_TAKES_BACK.search(text[:2000]) or undone in words(text[:2000]) for text in said)

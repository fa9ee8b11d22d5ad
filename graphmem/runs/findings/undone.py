"""An action that a later one cancels out."""

import re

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


def find(story: Story) -> Found:
    standing: list[tuple[Step, Call, set[str], set[str], set[str]]] = []
    edits: dict[tuple[str, str, str], int] = {}
    for step in (step for step in story.calls if step.status == "ok"):
        effects = story.effects[step.number]
        for path in effects.writes if effects.replaces else ():
            assert effects.replaces
            if (first := edits.pop((path, *effects.replaces[::-1]), None)) and len(set(effects.replaces)) == 2:
                yield [first, step.number], f"the edit to {path} was made, and then made in reverse"
            else:
                edits[path, *effects.replaces] = step.number
        if effects.writes or effects.deletes:  # removing a scratch file is tidiness
            continue
        call = story.called[step.number]
        if call.verb in LOOKING:
            continue
        verbs, about = _describe(step, call)
        for index in range(len(standing) - 1, max(-1, len(standing) - _MAX_CALLS_APART), -1):
            earlier, its_call, its_verbs, its_about, made = standing[index]
            is_same = about <= its_about and _agree(its_call, call)
            is_its_product = bool(made & about) and about <= its_about | made
            if about and (is_same or is_its_product) and (undoing := _undoing(its_verbs, verbs)):
                del standing[index]
                if not _was_meant(story, earlier, step, *undoing):
                    what = f"{undoing[1]} undid {undoing[0]}, on {', '.join(sorted(about))[:80]}"
                    yield [earlier.number, step.number], what
                break
        else:
            standing.append((step, call, verbs, about, _made(step, call) - about))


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
    has_worked = any(step.status == "ok" and step.number in story.effects for step in between)
    if (done, undone) == ("stop", "start") or (done in _FOR_A_WHILE and has_worked):
        return True
    said = [story.messages.get(step.number, "") for step in (*between, last)]
    said += [step.result or "" for step in between if step.tool == REPLY and step.result != step.input]
    return any(_TAKES_BACK.search(text[:2000]) or undone in words(text[:2000]) for text in said)

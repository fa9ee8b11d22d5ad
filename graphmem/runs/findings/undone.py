"""An action that a later one cancels out."""

import re

from graphmem.runs.story import Found, Story
from graphmem.runs.tools.results import is_id_field, words
from graphmem.runs.values import fields
from graphmem.values.records import Step

_PAIRS = """add/remove add/delete create/delete create/remove create/cancel insert/delete open/close start/stop
    enable/disable activate/deactivate book/cancel place/cancel reserve/cancel schedule/cancel grant/revoke
    attach/detach charge/refund take/drop take/put pick/drop pick/put on/off increase/decrease close/reopen"""
_OPPOSITES = {frozenset(pair.split("/")) for pair in _PAIRS.split()}
_MAX_CALLS_APART = 200
_VERBS = frozenset[str]().union(*_OPPOSITES)
_PREPOSITIONS = {"from", "in", "on", "to"}


def find(story: Story) -> Found:
    standing: list[tuple[Step, set[str], set[str]]] = []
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
        verbs, about = _describe(step)
        for index in range(len(standing) - 1, max(-1, len(standing) - _MAX_CALLS_APART), -1):
            earlier, its_verbs, its_about = standing[index]
            if about and about <= its_about and (undoing := _undoing(its_verbs, verbs)):
                del standing[index]
                yield [earlier.number, step.number], f"{undoing}, on {', '.join(sorted(about))[:80]}"
                break
        else:
            made = {text for name, text in fields(step.result or "") if is_id_field(name)}
            standing.append((step, verbs, about | made))


def _describe(step: Step) -> tuple[set[str], set[str]]:
    """The words that may be its verb, and what it acts on."""
    if given := [(name, text) for name, text in fields(step.input) if name]:
        return set(words(step.tool)), {text for name, text in given if is_id_field(name)} or {text for _, text in given}
    said = re.findall(r"[\w./-]+", step.input.lower()[:200])
    verbs = {word for word in said[:3] if word.removeprefix("un") in _VERBS or word.endswith(("install", "lock"))}
    return verbs | set(words(step.tool)), {word for word in said if word[0] != "-"} - verbs - _PREPOSITIONS


def _undoing(earlier: set[str], later: set[str]) -> str | None:
    """Such as "remove undid add", if a later verb is the opposite of an earlier one."""
    pairs = ((a, b) for a in sorted(earlier - later) for b in sorted(later - earlier))
    return next((f"{b} undid {a}" for a, b in pairs if {a, b} in _OPPOSITES or f"un{a}" == b or f"un{b}" == a), None)

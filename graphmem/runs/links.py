"""What each action depended on, with the rule and the value that show it. Coming next is never a reason."""

from typing import Any, NamedTuple

from graphmem.runs import retries
from graphmem.runs.changes import Changes, is_changing
from graphmem.runs.model import Action, Cause, Observation, parsed
from graphmem.runs.retries import Attempt
from graphmem.runs.tools.effects import Effects, Sandbox, command_of
from graphmem.runs.tools.results import is_id_field
from graphmem.runs.values import Values, fields
from graphmem.values.records import REPLY

_MAX_OPEN_FAILURES = 8


class Links(NamedTuple):
    causes: list[Cause]  # one for each observation, by its strongest rule
    unsourced: list[str]  # the ids and paths that nothing had supplied


class Linker:
    """Is shown the events of one run, in order. Each takes time in proportion to its own text."""

    def __init__(self) -> None:
        self._values, self._changes, self._sandbox = Values(), Changes(), Sandbox()
        self._count = 0
        self._running: dict[Action, tuple[Attempt, Any]] = {}
        self._failures: dict[Observation, Attempt] = {}

    def link(self, action: Action) -> Links:
        self._count += 1
        arguments = parsed(action.input) if action.tool != REPLY else None
        effects = self._sandbox.effects(action.tool, action.input, arguments) if action.tool != REPLY else Effects()
        used, new = self._values.used_by(action)
        whole = frozenset(text for name, text in fields(action.input) if name)
        # Without the JSON around them, which would make any two short commands look alike.
        said = (effects.is_shell and isinstance(arguments, dict) and command_of(arguments)) or action.input
        attempt = Attempt(self._count, action.tool, said, effects, whole, frozenset(s for s, _ in used))
        self._running[action] = attempt, arguments
        found = [*action.causes, *self._after_failures(attempt)]  # the strongest rules first
        found += self._changes.used_by(action.tool, arguments, effects)
        found += [(source, "value", value) for source, value in used]
        causes: dict[Observation, Cause] = {}
        for source, rule, via in found:
            causes.setdefault(source, (source, rule, via))
        return Links(list(causes.values()), self._unsourced(action, effects, new))

    def see(self, observation: Observation) -> list[tuple[str, str, str]]:
        """Gives the files and tests whose status this observation changes."""
        self._values.see(observation)
        action = observation.action
        if action is None or observation.delegates or action not in self._running:
            return []
        attempt, arguments = self._running.pop(action)
        if observation.speaker:
            return []
        facts = self._changes.apply(action.tool, arguments, attempt.effects, observation)
        if observation.failed or any(status == "failing" for *_, status in facts):
            attempt.error = observation.text[:2000] + observation.text[2000:][-4000:]
            self._failures = dict([*self._failures.items(), (observation, attempt)][-_MAX_OPEN_FAILURES:])
        return facts

    def _after_failures(self, attempt: Attempt) -> list[Cause]:
        found = []
        for observation, failed in reversed(list(self._failures.items())):
            if retries.retries(failed, attempt):
                del self._failures[observation]
                found.append((observation, "retry", attempt.effects.runs or attempt.tool))
            else:
                mended = [*retries.repairs(failed, attempt), retries.reacts(failed, attempt)]
                found += [(observation, "repair", what) for what in mended if what]
        return found

    def _unsourced(self, action: Action, effects: Effects, new: list[str]) -> list[str]:
        creates = is_changing(action.tool) and action.tool.lower().startswith(("create", "add", "register"))
        ids = {text for name, text in fields(action.input) if is_id_field(name) and not (creates and name == "id")}
        paths = {path for path in effects.reads if path not in effects.writes}
        return [v[:200] for v in dict.fromkeys(new) if v in ids or v in paths or f"./{v}" in paths][:10]

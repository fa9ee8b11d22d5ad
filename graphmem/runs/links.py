"""What each action depended on, with the rule and the value that show it. Coming next is never a reason."""

import re
from typing import NamedTuple

from graphmem.runs import retries
from graphmem.runs.changes import Changes
from graphmem.runs.model import Action, Cause, Observation, parsed
from graphmem.runs.resources import FileLooks, Resources
from graphmem.runs.retries import Attempt
from graphmem.runs.slips import Slips
from graphmem.runs.tools.answers import made_a_failed_thing
from graphmem.runs.tools.calls import Call, call_of
from graphmem.runs.tools.effects import Effects, Sandbox, command_of
from graphmem.runs.tools.ids import is_id_field
from graphmem.runs.tools.results import ResultReader
from graphmem.runs.tools.terms import Field
from graphmem.runs.values import Values, fields
from graphmem.values.steps import REPLY

_MAX_OPEN_FAILURES = 8
_MAX_UNSOURCED = 10
# Names that anyone may try without having been told: git's, the system's, and those of a project's usual files.
_WELL_KNOWN = re.compile(
    r"""(?:(?:refs/)?(?:remotes/|heads/)?(?:origin/|upstream/)?(?:main|master|develop|dev|trunk|HEAD)(?:\.{2,3}|$))+
      | (?:FETCH|ORIG|MERGE)_HEAD | (?:origin|upstream)/(?:staging|production|release|gh-pages)
      | /(?:dev|proc|sys|bin|sbin|usr/(?:local/)?s?bin)/.* | /(?:etc|usr|var|opt|home|root|tmp)(?:/(?:log|lib|local))?
      | /etc/(?:hosts|hostname|passwd|group|fstab|os-release|resolv\.conf|crontab|environment|profile)
      | /var/log/(?:syslog|messages|auth\.log) | ~/\.(?:bashrc|zshrc|profile|gitconfig|(?:ssh|kube|aws)/config)
      | (?:.*/)?(?:(?:README|CHANGELOG|CONTRIBUTING|LICENSE|AGENTS)(?:\.\w+)? | setup\.(?:py|cfg) | pyproject\.toml
          | requirements\.txt | tox\.ini | pytest\.ini | package(?:-lock)?\.json | tsconfig\.json | Cargo\.toml
          | go\.mod | pom\.xml | CMakeLists\.txt | docker-compose\.ya?ml | \.?git/(?:config|HEAD)
          | \.?v?env/bin/\w+)
      | (?:us|eu|ap|sa|ca|me|af)-(?:north|south|east|west|central){1,2}-?\d | [a-z]{2}_[A-Z]{2}
      | (?:Africa|America|Asia|Australia|Europe|Pacific)/[A-Z]\w+""",
    re.VERBOSE,
)


class Links(NamedTuple):
    causes: list[Cause]  # one for each observation, by its strongest rule
    unsourced: list[str]  # the ids and paths that nothing had supplied


class Linker:
    """Is shown the events of one run, in order. Each takes time in proportion to its own text."""

    def __init__(self, results: ResultReader) -> None:
        self._results, self._resources, self._file_looks = results, Resources(), FileLooks()
        self._values, self._changes, self._sandbox = Values(), Changes(), Sandbox()
        self._slips, self._count = Slips(), 0
        self._running: dict[Action, tuple[Attempt, Call]] = {}
        self._failures: dict[Observation, Attempt] = {}

    def link(self, action: Action) -> Links:
        self._count += 1
        arguments = parsed(action.input) if action.tool != REPLY else None
        effects = self._sandbox.effects(action.tool, action.input, arguments) if action.tool != REPLY else Effects()
        call = call_of(action.tool, action.input, action.result.text if action.result else None)
        slips = [slip.typed for slip in self._slips.in_call(call, action.input)]
        self._slips.see(action.input, None)
        used, new = self._values.used_by(action, call)
        whole = frozenset(text for name, text in fields(action.input) if name)
        # Without the JSON around them, which would make any two short commands look alike.
        said = (effects.is_shell and isinstance(arguments, dict) and command_of(arguments)) or action.input
        attempt = Attempt(self._count, action.tool, said, effects, whole, frozenset(s for s, _ in used))
        attempt.changes = frozenset(call.target_ids if call.changes else ())
        self._running[action] = attempt, call
        found = [*action.causes, *self._after_failures(attempt)]  # the strongest rules first
        found += [*self._changes.used_by(effects), *self._resources.changes_before(call)]
        found += [(source, "value", value) for source, value in used]
        found += [*self._resources.looks_before(call), *self._file_looks.before(effects)]
        causes: dict[Observation, Cause] = {}
        for source, rule, via in found:
            causes.setdefault(source, (source, rule, via))
        return Links(list(causes.values()), _unsourced(action, call, effects, new, slips))

    def see(self, observation: Observation) -> tuple[list[tuple[str, str, str]], list[Field]]:
        """Gives the files and tests whose status this observation changes, and what it says of other things."""
        self._values.see(observation)
        self._slips.see(observation.text, observation.kind)
        action = observation.action
        if action is None or observation.delegates or action not in self._running:
            return [], []
        attempt, call = self._running.pop(action)
        if observation.speaker:
            return [], []
        if action.result is not observation:  # it was not known yet, as in a run that is resumed
            call = call_of(action.tool, action.input, observation.text)
        is_true = not observation.failed or made_a_failed_thing(call, observation.text)
        stated = self._results.read(call, observation.text) if is_true else []
        if not observation.failed:
            self._resources.note(call, observation, stated)
            self._file_looks.note(attempt.effects, observation)
        self._sandbox.settle(attempt.effects, observation.text, observation.failed, observation.exit_code)
        facts = self._changes.apply(attempt.effects, observation)
        if observation.failed or any(status == "failing" for *_, status in facts):
            attempt.error = observation.text[:2000] + observation.text[2000:][-4000:]
            self._failures = dict([*self._failures.items(), (observation, attempt)][-_MAX_OPEN_FAILURES:])
        return facts, stated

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


def _unsourced(action: Action, call: Call, effects: Effects, new: list[str], slips: list[str]) -> list[str]:
    """Whoever makes a thing may choose its id."""
    creates = call.verb in ("create", "add", "register")
    given = [*fields(action.input), *((thing.field, thing.id) for thing in call.things if call.is_request)]
    ids = {text for name, text in given if is_id_field(name) and not (creates and name == "id")}
    paths = {path for path in effects.reads if path not in effects.writes}
    found = [value for value in new if value in ids or value in paths or f"./{value}" in paths]
    return [v[:200] for v in dict.fromkeys([*slips, *found]) if not _WELL_KNOWN.fullmatch(v[:200])][:_MAX_UNSOURCED]

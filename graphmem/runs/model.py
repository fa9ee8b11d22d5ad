"""The one model that every format of agent run is read into: actions and observations, in order."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from graphmem.values import limits, times
from graphmem.values.errors import InputError
from graphmem.values.steps import REPLY

Cause = tuple["Observation", str, str]  # what a step used, the rule that says so, and the rule's evidence

OUTPUT_FIELDS = ("output", "stdout", "stderr", "error", "content", "result")  # of a process's report in JSON

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_FAILED = re.compile(
    r"""\W{0,3}(?:
        [\w.]*(?:Error|Exception)\b(?:\s*[:(\[-]|\ (?:while|during|when|executing|calling)\b)
      | (?:HTTP\ [45]\d\d|[45]\d\d:?\ (?:Bad|Unauth|Forbidden|Not\ |Too\ Many|Internal|Service\ Un|Gateway|Conflict))
      | (?i:error\b(?![-\ ]?(?:rate|count|log|free)s?\b) | fatal: | failed\b | failure: | invalid\ (?!\w+:)
          | unable\ to\  | could\ not\  | cannot\  | (?:permission|access)\ denied | unauthori[sz]ed | forbidden
          | (?:[\w\#-]+\ ){0,3}not\ found\b | no\ such\  | timed\ out | an\ error\ occurred | tool_use_error
          | (?:the\ )?(?:tool|command|function)(?:\ call|\ execution)?(?:\ \S+(?:\ with\ id\ \S+)?)?
            \ (?:failed|not\ found|does\ not\ exist|was\ (?:not\ approved|denied|rejected|cancell?ed|interrupted))\b
          | \S+\ is\ not\ a\ valid\ tool\b | (?:i\ )?encountered\ (?:an\ )?error\b | mcp\ error\ -?\d | aborted\W*\Z
          | \d+\ validation\ errors?\ for\  | (?:the\ )?user\ (?:rejected\ the\ tool|doesn't\ want\ to\ proceed)
          | unknown\ (?:action|command|tool) | nothing\ happens))""",
    re.VERBOSE,
)
_CRASHED = re.compile(
    r"^Traceback \(most recent call last\)|^(?:\S*sh: ).*(?:command not found|No such file)", re.MULTILINE
)


@dataclass(eq=False)
class Action:
    tool: str
    input: str
    agent: str | None = None
    at: int | None = None
    thought: str | None = None
    strategy: str | None = None
    source_index: int | None = None
    source_step: int | None = None
    model: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None
    duration: float | None = None  # in seconds
    has_ended: bool = False  # without failing, though its result may not be recorded
    result: "Observation | None" = field(default=None, repr=False)  # that its tool gave
    causes: list[Cause] = field(default_factory=list)
    named_causes: list[tuple[str, str, str]] = field(default_factory=list)  # likewise, by their ids in the store


@dataclass(eq=False)
class Observation:
    """The result of `action`, or with none, a message that came unasked."""

    text: str
    action: Action | None = None
    speaker: str | None = None  # set for words, as opposed to a tool's output
    failed: bool = False
    exit_code: int | None = None
    at: int | None = None
    boilerplate: bool = False  # a system prompt: kept out of the store, but its words are no news
    delegates: bool = False  # not the action's result, but the brief that it handed to another agent
    records: Sequence[Any] = ()  # the log's objects that hold a message, the outermost first
    said_at: int | None = None  # its time in those, in any spelling. Unlike `at`, it is no part of a source key
    offset: int = 0  # of that time, in seconds east of UTC
    is_from_agent: bool = False  # in a sub-agent's conversation, whose user is another agent
    is_told: bool = False  # it has a person's own words, for the extractor

    @property
    def kind(self) -> str:
        return "delegation" if self.delegates else "message" if self.speaker else "result"


@dataclass
class Run:
    """Readers build one through its methods, in the order in which things happened."""

    format: str
    id: str | None = None  # the source's own
    label: str | None = None  # the source's id of the task, which several runs may share
    task: str | None = None
    outcome: str | None = None
    reward: float | None = None
    domain: str | None = None
    importance: float | None = None
    events: list[Action | Observation] = field(default_factory=list)
    has_unread_calls: bool = False  # its log has what looks like calls, which no reader knew
    wrappers: list[dict[str, Any]] = field(default_factory=list)  # the objects around it, the innermost first
    began_at: int | None = None  # by those, for a run whose events have no times
    _briefs: dict[str | None, Observation] = field(default_factory=dict)  # by sub-agent: what it was told to do
    _pending: dict[str | None, list[Cause]] = field(default_factory=dict)  # by agent: what its next step responds to
    _awaiting: dict[str | None, Action] = field(default_factory=dict)  # by agent: a reply not yet answered

    @property
    def only_talks(self) -> bool:
        """Whether one assistant only talks with its user."""
        actions = [event for event in self.events if isinstance(event, Action)]
        only_talks = not self.has_unread_calls and all(action.tool == REPLY for action in actions)
        return only_talks and len({action.agent for action in actions}) <= 1

    def call(self, tool: Any, input: Any, **details: Any) -> Action:
        action = Action(clean(str(tool or "unknown"))[:200], as_text(input), **details)
        action.thought = clean(action.thought) if action.thought else None
        action.strategy = clean(action.strategy) if action.strategy else None
        action.agent = clean(str(action.agent))[:200] if action.agent else None
        action.model = clean(action.model)[:200] if action.model else None
        action.source_step = action.source_step if type(action.source_step) is int else None
        action.causes += self._pending.pop(action.agent, ())
        if brief := self._briefs.get(action.agent):
            action.causes.append((brief, "delegation", f"briefed by {brief.speaker}"))
        self._awaiting.pop(action.agent, None)
        self.events.append(action)
        return action

    def reply(self, text: str, **details: Any) -> Action:
        action = self._awaiting[details.get("agent")] = self.call(REPLY, text, **details)
        return action

    def say(self, text: str, agent: str, **details: Any) -> Observation:
        """A reply that other agents hear, and may build on: its result is the message itself."""
        action = self.call(REPLY, text, agent=agent, **details)
        self.events.append(heard := Observation(action.input, action, action.agent, at=action.at))
        return heard

    def delegate(self, action: Action, brief: str, to: str, at: int | None = None) -> None:
        """Every step of agent `to` follows from `action`."""
        self._briefs[to] = Observation(clean(brief), action, action.agent or "agent", at=at, delegates=True)
        self.events.append(self._briefs[to])

    def pass_on(self, observation: Observation, to: str | None, rule: str, via: str) -> None:
        """The next step of agent `to` responds to this observation."""
        self._pending.setdefault(to, []).append((observation, rule, via))

    def result(
        self,
        action: Action | None,
        content: Any,
        failed: bool | None = None,
        exit_code: Any = None,
        at: int | None = None,
    ) -> Observation:
        """`failed` is what the source says. Where it says nothing, the exit code decides, or else the text."""
        text, code = (as_text(content), exit_code if type(exit_code) is int and abs(exit_code) < 2**31 else None)
        if failed is None:
            failed = code != 0 if code is not None else looks_failed(text)
        self.events.append(observation := Observation(text, action, None, failed, code, at))
        if action is not None:
            action.result = observation
        return observation

    def message(self, text: str, speaker: str = "user", to: str | None = None, at: int | None = None) -> Observation:
        """Words addressed to agent `to`. They are the result of its last step, if that was a reply."""
        observation = Observation(clean(text), self._awaiting.pop(to, None), clean(speaker), at=at)
        self.events.append(observation)
        if self.task is None:
            self.task = observation.text
        return observation

    def answered(self, action: Action | None) -> None:
        if action is not None and self._awaiting.get(action.agent) is action:
            del self._awaiting[action.agent]

    def instructions(self, text: str) -> None:
        self.events.append(Observation(clean(text), speaker="system", boilerplate=True))

    def describe(self, document: Any) -> Self:
        """Take the id, task, domain, importance and outcome from the object around a run, if any, and nothing else."""
        wrapper = document if isinstance(document, dict) else {}
        self.wrappers.append(wrapper)

        def first(kinds: Any, *keys: str) -> Any:
            return next((wrapper[key] for key in keys if isinstance(wrapper.get(key), kinds)), None)

        id = first(str | int, "trajectory_id", "id", "run_id", "episode_id", "instance_id", "session_id")
        self.id = clean(str(id)) if id not in (None, "") else self.id
        if (task_id := first(str | int, "task_id")) is not None:
            self.label = clean(str(task_id))
        if task := first(str, "task", "instruction", "question", "goal", "problem_statement"):
            self.task = clean(task)
        if domain := first(str, "domain"):
            self.domain = clean(domain)[:200]
        if (importance := first(int | float, "importance")) is not None and 0 <= importance <= 1:
            self.importance = float(importance)
        reward, solved = (first(int | float, "reward", "score"), first(bool, "success", "resolved", "is_resolved"))
        if reward is not None and abs(reward) < 1e18:
            self.reward, self.outcome = float(reward), "success" if reward >= 1 else "failure"
        if solved is not None:
            self.outcome = "success" if solved else "failure"
        if outcome := first(str, "outcome"):
            self.outcome = outcome_of(clean(outcome))
        return self


def outcome_of(said: str) -> str:
    """The usual words for the two outcomes become those. Any other is kept."""
    word = said.strip().lower()
    if word in "success successful succeeded ok pass passed solved resolved complete completed done worked".split():
        return "success"
    return "failure" if word in "failure fail failed error unsuccessful unsolved unresolved".split() else said


def clean(text: str) -> str:
    return limits.prose(text, "one message")


def as_text(content: Any) -> str:
    """The text of a message's content: a string, a list of typed parts, or any other JSON."""
    if content is None or isinstance(content, str):
        return clean(content or "")
    if isinstance(content, list) and content and all(_is_part(part) for part in content):
        return clean("\n".join(part["text"] if "text" in part else f"[{part['type']}]" for part in content))
    return clean(json.dumps(content, ensure_ascii=False, default=str))


def _is_part(part: Any) -> bool:
    if not isinstance(part, dict) or not isinstance(part.get("type"), str):
        return False
    if "text" in part:
        return isinstance(part["text"], str) and "text" in part["type"]
    return re.search("image|audio|document|^(input_)?file$|refusal", part["type"]) is not None and "id" not in part


def parsed(text: str) -> Any:
    """`text` as a JSON object or array, or None."""
    if text.lstrip()[:1] not in ("{", "["):
        return None
    try:
        value = json.loads(text)
        return json.loads(clean(json.dumps(value, ensure_ascii=False))) if _SURROGATE.search(text) else value
    except (ValueError, RecursionError):
        return None


def looks_failed(text: str) -> bool:
    """To judge by the text alone. `tools.answers` judges JSON by its call as well."""
    value = parsed(text)
    if not isinstance(value, dict):
        return value is None and bool(_FAILED.match(text.lstrip()) or _CRASHED.search(text, 0, 2000))
    if value.get("isError") or value.get("is_error"):
        return True
    # A record that has an id and an `error` field describes something that failed; fetching it did not.
    has_id = any(key.endswith(("_id", "Id")) and "request" not in key for key in value)
    is_only_an_error = len(value) <= 3 and not value.keys().isdisjoint(("error", "errors", "message"))
    is_record = "id" in value or (has_id and not is_only_an_error)
    code = exit_code_in(value)
    if code == 0 or (code and (not is_record or not value.keys().isdisjoint(OUTPUT_FIELDS))):
        return code != 0
    is_denied = value.get("success") is False or value.get("ok") is False or value.get("status") == "error"
    return not is_record and bool(is_denied or value.get("error") or value.get("errors"))


def exit_code_in(answer: dict[str, Any]) -> int | None:
    places = [place for place in (answer, answer.get("metadata")) if isinstance(place, dict)]
    codes = (place.get(name) for place in places for name in ("exit_code", "exitCode", "returncode"))
    return next((code for code in codes if type(code) is int), None)


def records(document: Any, *keys: str) -> list[Any]:
    """A document's list of messages or steps: itself, or the first that it has under one of the keys."""
    if isinstance(document, dict):
        document = next((document[key] for key in keys if isinstance(document.get(key), list) and document[key]), [])
    return document if isinstance(document, list) else []


def first_of(record: dict[str, Any], *keys: str) -> Any:
    """The first value under one of the keys that is not empty, or None."""
    return next(filter(None, map(record.get, keys)), None)


def objects(values: Any) -> list[dict[str, Any]]:
    return [value for value in values if isinstance(value, dict)] if isinstance(values, list) else []


def timestamp(value: Any) -> int | None:
    """A time that cannot be read is no reason to refuse a run."""
    try:
        return times.instant(value, "timestamp")
    except InputError:
        return None

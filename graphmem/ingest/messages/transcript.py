"""Messages, in order, to a run: each call is a step, and is paired with its result in constant time."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.normaliser import joined, normalise
from graphmem.ingest.messages.records import Call, Message, Result, Usage
from graphmem.ingest.messages.usage import seconds_between
from graphmem.runs.model import Action, Observation, Run, clean

_HANDOFF = re.compile(r"(?:transfer|handoff|delegate)_to_(\w+)")


def messages_in(items: list[Any], accounts: Accounts) -> list[Message]:
    found = []
    for index, item in enumerate(items):
        messages = normalise(item, accounts)
        if not messages:
            accounts.passed_over(items, index)
        for message in messages:
            message.index = index
        found += messages
    return found


def transcribe(format: str, messages: Iterable[Message], accounts: Accounts) -> Run:
    messages = list(joined(list(messages)))
    names = {message.name for message in messages if message.role == "assistant" and message.name}
    transcript = Transcript(Run(format), accounts, is_team=len(names) > 1)
    for message in messages:
        transcript.add(message)
    return transcript.run


def spend(action: Action, usage: Usage) -> None:
    """Count a response of the model on a step."""
    action.model = clean(usage.model)[:200] if usage.model else action.model
    for name in ("tokens_in", "tokens_out", "cost"):
        if (value := getattr(usage, name)) is not None:
            setattr(action, name, value + (getattr(action, name) or 0))


class Unanswered:
    """Calls that await their results. Ids may repeat or be missing: a result is for the first of the latest batch."""

    def __init__(self) -> None:
        self._batches: defaultdict[tuple[Any, ...], list[tuple[int, deque[Action]]]] = defaultdict(list)
        self._open: set[Action] = set()
        self._batch = 0

    def add(self, action: Action, id: str | None) -> None:
        self._open.add(action)
        for key in [
            ("any", None),
            ("any", action.tool),
            *([(id,)] if id else [("no id", None), ("no id", action.tool)]),
        ]:
            batches = self._batches[key]
            if not batches or batches[-1][0] != self._batch:
                batches.append((self._batch, deque()))
            batches[-1][1].append(action)

    def close_batch(self) -> None:
        self._batch += 1

    def remove(self, action: Action) -> None:
        self._open.discard(action)

    def take(self, id: str | None, name: str | None) -> Action | None:
        self.close_batch()
        for key in [(id,), ("no id", name)] if id else [("any", name)]:
            batches = self._batches.get(key, [])
            while batches:
                if not batches[-1][1]:
                    batches.pop()
                elif (action := batches[-1][1].popleft()) in self._open:
                    self._open.remove(action)
                    return action
        return None


class Transcript:
    def __init__(self, run: Run, accounts: Accounts, is_team: bool = False) -> None:
        self.run, self._accounts, self._is_team = run, accounts, is_team
        self.actions: dict[Call, Action] = {}
        self.last_words: dict[str, Observation] = {}  # of each sub-agent
        self._unanswered = Unanswered()
        self._answered_in_place: set[str | None] = set()  # the ids of calls that held their results
        self._thoughts: defaultdict[str | None, list[str]] = defaultdict(list)  # by agent: those with no step yet
        self._unspent: defaultdict[str | None, list[Usage]] = defaultdict(list)  # likewise
        self._counted: dict[str, tuple[Action, Usage]] = {}  # by the id of the response
        self._speaker: str | None = None  # the last agent that the user heard from
        self._handoff: tuple[Observation, Action, str] | None = None

    def add(self, message: Message) -> None:
        if message.role == "assistant" or message.calls:
            return self._act(message)
        for result in message.results:
            self.answer(result, message.at)
        if message.text and message.role == "system":
            self.run.instructions(message.text)
        elif message.text:
            self._unanswered.close_batch()
            to = message.sub_agent or self._speaker
            said = self.run.message(message.text, message.name or message.role, to, message.at)
            said.records, said.is_from_agent = message.records, bool(message.sub_agent)
        return None

    def answer(self, result: Result, at: int | None, action: Action | None = None) -> None:
        if result.call is not None:
            self._answered_in_place.add(result.call.id)
            action = self.actions[result.call]
        if action is not None:
            self._unanswered.remove(action)
        elif (action := self._unanswered.take(result.id, result.name)) is None:
            if result.id and result.id in self._answered_in_place:
                return
            self._accounts.note(result.node, "orphan")
        at = result.at or at
        observation = self.run.result(action, result.content, result.failed, result.exit_code, at)
        if action is None:
            return
        if not observation.failed:
            self._accounts.succeeded(result)
        if result.duration is not None:
            action.duration = result.duration
        elif action.duration is None:
            action.duration = seconds_between(action.at, at)
        if handoff := _HANDOFF.fullmatch(action.tool):
            self._handoff = observation, action, handoff[1]

    def _act(self, message: Message) -> None:
        agent = message.sub_agent or message.name or (None if message.role == "assistant" else message.role)
        self._thoughts[agent] += filter(None, [message.thought, message.text if message.calls else ""])
        if not message.calls and not message.text:
            self._unspent[agent].append(message.usage)
        elif message.role == "assistant" and not message.sub_agent:
            self._take_over(agent)
        place = {"at": message.at, "source_index": message.index, "source_step": message.number}
        steps = []
        for part in message.parts:
            if isinstance(part, Result):
                self.answer(part, message.at)
                continue
            own = {"at": part.at or message.at, "source_index": message.index if part.index is None else part.index}
            action = self.run.call(part.name, part.arguments, agent=agent, thought=self._thought(agent), **place | own)
            self._unanswered.add(action, part.id)
            self._accounts.called(part, action)
            self.actions[part] = action
            steps.append(action)
        if message.text and not steps:
            steps.append(self._reply(message, agent, place | {"duration": message.usage.duration}))
        for action in steps:
            spend(action, Usage(message.usage.model))
        if steps:
            self._count(message, steps[0], agent)

    def _reply(self, message: Message, agent: str | None, details: dict[str, Any]) -> Action:
        self._unanswered.close_batch()
        if not (agent and (self._is_team or message.sub_agent)):
            return self.run.reply(message.text, agent=agent, thought=self._thought(agent), **details)
        said = self.last_words[agent] = self.run.say(message.text, agent, thought=self._thought(agent), **details)
        assert said.action is not None
        return said.action

    def _take_over(self, agent: str | None) -> None:
        if self._handoff and self._handoff[1].agent != agent:
            self.run.pass_on(self._handoff[0], agent, "delegation", f"handed off to {self._handoff[2]}")
        self._speaker, self._handoff = agent, None

    def _thought(self, agent: str | None) -> str:
        return "\n".join(dict.fromkeys(self._thoughts.pop(agent, ())))

    def _count(self, message: Message, action: Action, agent: str | None) -> None:
        """A response whose lines lie on both sides of a result repeats its usage, which counts once."""
        for usage in self._unspent.pop(agent, ()):
            spend(action, usage)
        usage, earlier = message.usage, self._counted.get(message.id or "")
        if earlier and earlier[1].tokens_in == usage.tokens_in and usage.tokens_in is not None:
            action, more = earlier[0], max(0, (usage.tokens_out or 0) - (earlier[1].tokens_out or 0))
            spend(action, Usage(tokens_out=more or None))
        else:
            spend(action, usage)
        if message.id:
            self._counted[message.id] = action, usage

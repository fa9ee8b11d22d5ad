"""Claude Code's sessions and its SDK's stream. Sub-agents are side conversations, in the same file or in their own."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.normaliser import joined
from graphmem.ingest.messages.records import Call, Message
from graphmem.ingest.messages.transcript import Transcript, messages_in
from graphmem.ingest.messages.usage import duration_of
from graphmem.ingest.text import TextFile
from graphmem.runs.model import Run, as_text, objects, records

RANK = 50
NAME = "Claude Code session"
_FORMAT = "Anthropic messages"


def _is_line(item: dict[str, Any]) -> bool:
    return isinstance(item.get("message"), dict) and item.get("type") in ("user", "assistant")


def matches(document: Any) -> bool:
    return any(map(_is_line, objects(records(document, "messages"))))


def parts(text: TextFile, document: Any) -> list[Path]:
    """The files of a session's sub-agents: in a folder of its name, or as once, beside it."""
    file = text.path
    named = {Fields.of(line).inner("tooluseresult").label("agentid") for line in objects(document)} - {None}
    beside = (
        [other for other in file.parent.glob("agent-*.jsonl") if other.stem.removeprefix("agent-") in named]
        if named
        else []
    )
    return sorted({*(file.parent / file.stem / "subagents").rglob("agent-*.jsonl"), *beside} - {file})


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    session = _Session(accounts)
    session.filed = {Fields.of(line).label("agentid") for lines in accounts.parts.values() for line in lines[:1]}
    main, *sides = (session.messages(lines) for lines in (records(document, "messages"), *accounts.parts.values()))
    if isinstance(document, dict) and document.get("system"):
        session.run.instructions(as_text(document["system"]))
    for message in session.in_order(main, sides):
        session.take(message)
    if main and all(message.sub_agent for message in main):  # its file alone leaves the session its id
        agent = Fields.of(records(document, "messages")[main[0].index or 0]).label("agentid")
        session.run.id = as_text("/".join(filter(None, (session.run.id, agent)))) or None
    yield session.run.describe(document)


class _Session:
    def __init__(self, accounts: Accounts) -> None:
        self.run, self._accounts = Run(_FORMAT), accounts
        self._transcript = Transcript(self.run, accounts)
        self.filed: set[str | None] = set()  # the sub-agents that have files of their own
        self._sides: dict[str, str] = {}  # the side conversation of each line that is in one, by its uuid
        self._launches: dict[str, str] = {}  # the id of the call that started each, where the log says
        self._calls: dict[str | None, Call] = {}
        self._by_prompt: defaultdict[str, deque[Call]] = defaultdict(deque)
        self._agents: dict[str, str] = {}  # the name of each side conversation's agent
        self._delegated: dict[Call, str] = {}

    def messages(self, lines: list[Any]) -> list[Message]:
        notes = {index for index, line in enumerate(lines) if self._is_note(Fields.of(line))}
        self._accounts.read(*(lines[index] for index in notes))
        found = [message for message in messages_in(lines, self._accounts) if message.index not in notes]
        for message in found:
            line = Fields.of(lines[message.index or 0])
            self.run.id = self.run.id or as_text(line.label("sessionid")) or None
            message.sub_agent = self._side(line)
            if line.get("ismeta") and not message.parts:
                message.role = "system"
            self._accounts.read(line.get("tooluseresult"))  # the same result, as it was shown to the user
            for result in message.results[:1]:
                result.duration = duration_of(shown := line.inner("tooluseresult")) or result.duration
                if (agent := shown.label("agentid")) and result.id:
                    self._launches.setdefault(agent, result.id)
        return list(joined(found))

    def in_order(self, main: list[Message], sides: list[list[Message]]) -> Iterator[Message]:
        """By time, since a sub-agent may work on while its parent does. Without times, just after its call."""
        sides = [side for side in sides if side]
        if all(any(message.at for message in each) for each in (main, *sides)):
            timed = [zip(accumulate((m.at or 0 for m in each), max), each, strict=True) for each in (main, *sides)]
            yield from (message for _, message in heapq.merge(*timed, key=lambda pair: pair[0]))
            return
        waiting: defaultdict[str, list[Message]] = defaultdict(list)
        for side in sides:
            waiting[self._launches.get(side[0].sub_agent or "") or side[0].text] += side
        for message in main:
            yield message
            for call in message.calls:
                yield from waiting.pop(call.id or "", []) or waiting.pop(Fields.of(call.arguments).text("prompt"), [])
        yield from (message for side in waiting.values() for message in side)

    def take(self, message: Message) -> None:
        if side := message.sub_agent:
            is_brief = side not in self._agents and self._open(side, message)
            message.sub_agent = self._agents[side]
            if is_brief:
                return
        self._transcript.add(message)
        for call in message.calls:
            self._calls[call.id] = call
            for said in call.arguments.values() if isinstance(call.arguments, dict) else ():
                if isinstance(said, str):
                    self._by_prompt[said].append(call)
        for result in message.results:
            if agent := self._delegated.get(self._calls.get(result.id) or Call(None, None)):
                if answer := self._transcript.last_words.get(agent):
                    self.run.pass_on(answer, message.sub_agent, "answer", f"{agent} reported back")

    def _is_note(self, line: Fields) -> bool:
        """Of hooks, backups or progress. A sub-agent's progress is its only record, if its own file is not there."""
        if line.kind == "progress":
            return line.inner("data").kind != "agentprogress" or line.inner("data").label("agentid") in self.filed
        return line.kind in ("attachment", "filehistorysnapshot", "streamevent", "toolprogress")

    def _side(self, line: Fields) -> str | None:
        if call := line.label("parenttooluseid"):
            return self._launches.setdefault(call, call)
        if not line.get("issidechain"):
            return None
        uuid = str(line.get("uuid"))
        self._sides[uuid] = line.label("agentid") or self._sides.get(line.label("parentuuid") or "") or uuid
        return self._sides[uuid]

    def _open(self, side: str, message: Message) -> bool:
        """Link a side conversation to the call that started it. Gives whether its first message is only the brief."""
        call, alike = self._calls.get(self._launches.get(side, "")), self._by_prompt.get(message.text, deque())
        while call is None and alike:
            call = None if (first := alike.popleft()) in self._delegated else first
        given = Fields.of(call.arguments if call else None)
        agent = self._agents[side] = f"{given.text('subagenttype')[:100] or 'sub-agent'} {len(self._agents) + 1}"
        if call is None:
            return False
        is_brief, action = message.role == "user" and not message.parts, self._transcript.actions[call]
        self._delegated[call] = agent
        self.run.delegate(action, message.text if is_brief else given.text("prompt") or action.input, agent, message.at)
        return is_brief

"""Anthropic Messages: content blocks, as a list or as a session's JSON Lines, where sidechains are sub-agents."""

from collections.abc import Iterator
from typing import Any

from graphmem.ingest.formats.openai_chat import messages_of
from graphmem.runs.model import Action, Observation, Run, as_text, objects, parsed, timestamp

RANK = 50
NAME = "Anthropic messages"


def _is_line(item: dict[str, Any]) -> bool:
    return isinstance(item.get("message"), dict) and item.get("type") in ("user", "assistant")


def matches(document: Any) -> bool:
    items = objects(messages_of(document))
    types = (str(block.get("type")) for item in items for block in objects(item.get("content")))
    return any(map(_is_line, items)) or any(type.endswith(("tool_use", "tool_result", "thinking")) for type in types)


def read(document: Any) -> Iterator[Run]:
    reader, skipped = _Reader(), 0
    if isinstance(document, dict) and document.get("system"):
        reader.run.instructions(as_text(document["system"]))
    for index, item in enumerate(messages_of(document)):
        line = item if isinstance(item, dict) else {}
        message = line.get("message", line)
        content = message.get("content") if isinstance(message, dict) else None
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)
        if blocks and "role" in message:
            reader.take(index, line, message["role"], blocks)
        elif line.get("type") in (None, "user", "assistant"):  # other types are the session's own notes
            skipped += 1
    if skipped:
        reader.run.warnings.append(f"{skipped} items are not messages, and are left out")
    yield reader.run.describe(document)


class _Reader:
    def __init__(self) -> None:
        self.run = Run(NAME)
        self._waiting: dict[str, Action] = {}
        self._agents: dict[str, str] = {}  # by the uuid of a sidechain's line
        self._delegated: dict[Action, str] = {}
        self._last_words: dict[str, Observation] = {}

    def take(self, index: int, line: dict[str, Any], role: str, blocks: list[dict[str, Any]]) -> None:
        run, at = self.run, timestamp(line.get("timestamp"))
        run.id = run.id or as_text(line.get("sessionId") or line.get("session_id")) or None
        words = [block for block in blocks if block.get("type") in ("text", "image", "document")]
        text = as_text(words) if words else ""
        agent, is_brief = self._agent(line, text, at) if line.get("isSidechain") else (None, False)
        thinking = "\n".join(as_text(block.get("thinking")) for block in blocks if block.get("type") == "thinking")
        place = {"agent": agent, "at": at, "source_index": index}
        thought, called = "\n".join(filter(None, (thinking, text))), False
        for block in blocks:
            type = str(block.get("type"))
            if type.endswith("tool_use"):
                action = run.call(block.get("name"), block.get("input"), thought=None if called else thought, **place)
                self._waiting[str(block.get("id"))], called = action, True
            elif type.endswith("tool_result"):
                self._result(block, at)
        if called or not text or is_brief:
            return
        if role == "assistant" and agent:
            self._last_words[agent] = run.say(text, agent, at=at, source_index=index, thought=thinking)
        elif role == "assistant":
            run.reply(text, thought=thinking, **place)
        elif role == "system" or line.get("isMeta"):
            run.instructions(text)
        else:
            run.message(text, to=agent, at=at)

    def _result(self, block: dict[str, Any], at: int | None) -> None:
        action, content = self._waiting.pop(str(block.get("tool_use_id")), None), block.get("content")
        failed = block.get("is_error")
        if isinstance(content, dict) and str(content.get("type")).endswith("_error"):  # a server tool's way to fail
            failed = True
        code = content.get("return_code") if isinstance(content, dict) else None
        if failed and (words := as_text(content).split(maxsplit=3))[:2] == ["Exit", "code"]:
            code = int(words[2]) if words[2:] and words[2].isdecimal() and len(words[2]) < 5 else None
        self.run.result(action, content, failed, code, at)
        if action and (answer := self._last_words.get(agent := self._delegated.get(action, ""))):
            self.run.pass_on(answer, action.agent, "answer", f"{agent} reported back")

    def _agent(self, line: dict[str, Any], text: str, at: int | None) -> tuple[str, bool]:
        """Whose sidechain a line is in, and whether it is the brief that opens it."""
        agent, is_brief = self._agents.get(str(line.get("parentUuid"))), False
        if agent is None:
            given = {a: parsed(a.input) for a in self._waiting.values() if a not in self._delegated}
            call = next((a for a, said in given.items() if isinstance(said, dict) and text in said.values()), None)
            kind = as_text(given[call].get("subagent_type"))[:100] if call else ""
            agent = f"{kind or 'sub-agent'} {len(set(self._agents.values())) + 1}"
            if call:
                self._delegated[call], is_brief = agent, True
                self.run.delegate(call, text, agent, at)
        self._agents[str(line.get("uuid"))] = agent
        return agent, is_brief

"""A list of messages in any framework's spelling, bare or in an object. The spelling only names the format."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from graphmem.ingest.chats import plain
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.normaliser import ROLES, normalise
from graphmem.ingest.messages.records import Message, Usage
from graphmem.ingest.messages.transcript import messages_in, transcribe
from graphmem.ingest.messages.usage import usage_of
from graphmem.runs.model import Run, as_text, objects, records

RANK = 90
NAME = "OpenAI chat messages, or those of Anthropic, Bedrock, Gemini, ADK, Vercel, LangChain or pydantic-ai"

KEYS = ("messages", "traj", "history", "conversation", "trajectory", "chat_history")
_OTHER_KEYS = ("contents", "events", "items", "conversations", "chat_messages", "turns", "steps", "transcript")
_SESSIONS = ("conversationid", "threadid", "sessionid")


def items_of(document: Any) -> list[Any]:
    """Its list of messages. A request and its response are one list."""
    if not isinstance(document, dict):
        return records(document)
    if "role" in document or "call_id" in document:
        return records(document, *KEYS)
    request, response = (_side(document, side) for side in ("request", "response"))
    answer = objects(response.get("choices"))[:1]
    if found := records(request, *KEYS, *_OTHER_KEYS):
        return [*found, *answer] if answer else found
    given, gave = request.get("input"), response.get("output")
    asked = [{"role": "user", "content": given}] if isinstance(given, str) and given else records(given)
    if steps := records(document, "intermediate_steps"):  # of LangChain's AgentExecutor
        return [*asked, *steps, {"role": "assistant", "content": gave}]
    return [*asked, *answer, *records(gave)] if answer or isinstance(gave, list) else records(given)


def _side(document: dict[str, Any], side: str) -> dict[str, Any]:
    return document[side] if isinstance(document.get(side), dict) else document


def matches(document: Any) -> bool:
    """Turns that only have a speaker and a text are a chat log."""
    accounts, is_listed = Accounts(), bool(records(document, *KEYS))
    for item in items_of(document):
        is_record = isinstance(item, dict)
        if is_listed and is_record and "role" in item:
            return True
        for message in normalise(item, accounts):
            if message.parts or (is_record and message.role in ROLES and message.text and not plain.is_turn(item)):
                return True
    return False


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    items, wrapper = items_of(document), Fields.of(document)
    messages, name = messages_in(items, accounts), _spelling(items)
    if wrapper:
        _wrapped(messages, document, len(items))
    sessions: defaultdict[str | None, list[Message]] = defaultdict(list)
    for message in messages:
        sessions[Fields.of(items[message.index or 0]).label(*_SESSIONS)].append(message)
    if len(sessions) > 1 and None not in sessions and not wrapper:
        for id, own in sessions.items():
            yield transcribe(name, own, accounts).describe({"id": id})
        return
    told = wrapper.first("system", "systeminstruction")
    yield transcribe(name, [Message("system", as_text(told)), *messages], accounts).describe(document)


def _wrapped(messages: list[Message], document: dict[str, Any], count: int) -> None:
    """A request names its model once, and a response has one usage. There are `count` items in all."""
    request, response = (_side(document, side) for side in ("request", "response"))
    usage = usage_of(Fields.of(response), 0).over(Usage(usage_of(Fields.of(request), 0).model))
    said = [message for message in messages if message.role == "assistant"]
    for message in said:
        message.usage.model = message.usage.model or usage.model
    first = count - len(objects(response.get("choices"))[:1] or records(response, "output"))
    for message in [message for message in said if (message.index or 0) >= first][:1]:
        message.usage = message.usage.over(usage)


def _spelling(items: list[Any]) -> str:
    for item in objects(items):
        fields = Fields.of(item)
        blocks = [Fields.of(block) for block in objects(fields.first("content", "parts"))]
        kinds, keys = {block.kind for block in blocks}, {key for block in blocks for key in block}
        if "partkind" in keys:
            return "pydantic-ai messages"
        if "parts" in fields.inner("content"):
            return "ADK session"
        if "toolcallid" in keys or "toolinvocations" in fields or "toolinvocation" in keys:
            return "Vercel AI SDK messages"
        if "parts" in fields and not any(kinds):
            return "Gemini contents"
        if fields.kind in ("human", "ai", "constructor"):
            return "LangChain messages"
        if keys & {"tooluse", "toolresult"}:
            return "Bedrock Converse messages"
        if any(kind.endswith(("tooluse", "toolresult", "thinking")) for kind in kinds):
            return "Anthropic messages"
        if str(item.get("type")).endswith(("_call", "_call_output")) or kinds & {"inputtext", "outputtext"}:
            return "OpenAI Responses items"
    is_openai = any("role" in item and ("content" in item or "tool_calls" in item) for item in objects(items))
    return "OpenAI chat messages" if is_openai else "messages"

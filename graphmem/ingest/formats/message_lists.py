"""A list of messages in any framework's spelling, bare or in an object. The spelling only names the format."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from graphmem.ingest import chats
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.normaliser import ROLES, normalise
from graphmem.ingest.messages.records import Message
from graphmem.ingest.messages.transcript import messages_in, transcribe
from graphmem.ingest.messages.usage import usage_of
from graphmem.runs.model import Run, as_text, objects, records

RANK = 90
NAME = "OpenAI chat messages, or those of Anthropic, Bedrock, Gemini, ADK, Vercel, LangChain or pydantic-ai"

KEYS = ("messages", "traj", "history", "conversation", "trajectory", "chat_history")
_OTHER_KEYS = ("contents", "events", "items", "conversations", "chat_messages", "turns", "steps", "transcript")
_SESSIONS = ("conversationid", "threadid", "sessionid")


def items_of(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return records(document)
    if found := records(document, *KEYS, *_OTHER_KEYS):
        return found
    if "call_id" in document or "role" in document:
        return []
    given = document.get("input")  # a response of the Responses API, or the request for one
    if isinstance(output := document.get("output"), list):
        return [
            *([{"role": "user", "content": given}] if isinstance(given, str) and given else records(given)),
            *output,
        ]
    return records(given)


def matches(document: Any) -> bool:
    """Turns that only have a speaker and a text are a chat log."""
    accounts, is_listed = Accounts(), bool(records(document, *KEYS))
    for item in objects(items_of(document)):
        if is_listed and "role" in item:
            return True
        for message in normalise(item, accounts):
            if message.parts or (message.role in ROLES and message.text and not chats.is_turn(item)):
                return True
    return False


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    items, wrapper = items_of(document), Fields.of(document)
    messages, name = messages_in(items, accounts), _spelling(items)
    _wrapped(messages, wrapper)
    sessions: defaultdict[str | None, list[Message]] = defaultdict(list)
    for message in messages:
        sessions[Fields.of(items[message.index or 0]).label(*_SESSIONS)].append(message)
    if len(sessions) > 1 and None not in sessions and not wrapper:
        for id, own in sessions.items():
            yield transcribe(name, own, accounts).describe({"id": id})
        return
    told = wrapper.first("system", "systeminstruction")
    yield transcribe(name, [Message("system", as_text(told)), *messages], accounts).describe(document)


def _wrapped(messages: list[Message], wrapper: Fields) -> None:
    """A request names its model once, and a response has one usage."""
    usage, said = usage_of(wrapper, 0), [message for message in messages if message.role == "assistant"]
    for message in said:
        message.usage.model = message.usage.model or usage.model
    if wrapper.get("object") == "response" and isinstance(output := wrapper.get("output"), list):
        first = len(items_of(wrapper)) - len(output)
        for message in [message for message in said if (message.index or 0) >= first][:1]:
            message.usage = usage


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

"""OpenAI Chat Completions messages: a bare list, or an object that wraps one."""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.runs.model import Action, Run, as_text, objects, records, timestamp
from graphmem.values.names import fold

RANK = 90
NAME = "OpenAI chat messages"

_HANDOFF = re.compile(r"(?:transfer|handoff|delegate)_to_(\w+)")


def messages_of(document: Any) -> list[Any]:
    return records(document, "messages", "traj", "history", "conversation", "trajectory", "chat_history")


def role_of(message: dict[str, Any]) -> str:
    role = fold(str(message.get("role"))).strip(" .:")
    return {"human": "user", "ai": "assistant", "model": "assistant", "agent": "assistant"}.get(role, role)


def matches(document: Any) -> bool:
    return any("role" in message for message in objects(messages_of(document)))


def read(document: Any) -> Iterator[Run]:
    run, messages = Run(NAME), messages_of(document)
    waiting: list[tuple[Any, Action]] = []  # ids may repeat or be missing, so this is no dict
    is_team = len({str(m.get("name")) for m in objects(messages) if role_of(m) == "assistant" and m.get("name")}) > 1
    last: Action | None = None
    for index, message in enumerate(messages):
        if not isinstance(message, dict) or "role" not in message:
            run.warnings.append(f"item {index} is not a message, and is left out")
            continue
        role, text = role_of(message), as_text(message.get("content") or message.get("refusal"))
        at = timestamp(message.get("timestamp", message.get("created_at")))
        if role in ("system", "developer"):
            run.instructions(text)
        elif role in ("tool", "function"):
            id = message.get("tool_call_id") or next(iter(message.get("tool_call_ids") or ()), None)
            action = _answered(waiting, id, message.get("name"))
            result = run.result(action, message.get("content"), message.get("status") == "error" or None, at=at)
            if action and (handoff := _HANDOFF.fullmatch(action.tool)):
                heirs = (m.get("name") for m in objects(messages[index : index + 20]) if role_of(m) == "assistant")
                if (heir := next(heirs, None)) != action.agent:
                    run.pass_on(result, heir, "delegation", f"handed off to {handoff[1]}")
        elif role == "assistant" or message.get("tool_calls"):
            place: dict[str, Any] = {
                "at": at,
                "source_index": index,
                "source_step": _number(message),
                "agent": message.get("name"),
            }
            calls = message.get("tool_calls") or [{"function": f} for f in [message.get("function_call")] if f]
            if text and not calls:
                last = run.say(text, **place).action if is_team and place["agent"] else run.reply(text, **place)
            for position, call in enumerate(calls):
                body = call.get("function") or call.get("custom") or call
                arguments = body.get("arguments", body.get("input", body.get("args")))
                last = run.call(body.get("name"), arguments, thought=None if position else text, **place)
                waiting.append((call.get("id"), last))
        else:
            run.message(text, str(message.get("name") or role), last.agent if last else None, at)
    if isinstance(document, dict):
        run.describe(document)
    yield run


def _number(message: dict[str, Any]) -> int | None:
    return message["index"] if type(message.get("index")) is int else None


def _answered(waiting: list[tuple[Any, Action]], id: Any, name: Any) -> Action | None:
    """The call with this id, from the latest turn that has one. Without an id: the first that fits."""
    fits = [
        position
        for position, (call_id, action) in enumerate(waiting)
        if (call_id == id if id and call_id else name in (None, action.tool))
    ]
    latest = [position for position in fits if waiting[position][1].source_index == waiting[fits[-1]][1].source_index]
    return waiting.pop(latest[0])[1] if latest else None

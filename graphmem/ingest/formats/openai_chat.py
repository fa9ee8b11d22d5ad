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
    waiting: dict[Action, Any] = {}  # with each call's id, which may repeat or be missing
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
                speakers = (m.get("name") for m in objects(messages[index : index + 20]) if role_of(m) == "assistant")
                if (receiver := next(speakers, None)) != action.agent:
                    run.pass_on(result, receiver, "delegation", f"handed off to {handoff[1]}")
        elif role == "assistant" or message.get("tool_calls"):
            place: dict[str, Any] = {"at": at, "source_index": index, "source_step": message.get("index")}
            place["agent"] = message.get("name")
            calls = message.get("tool_calls") or [{"function": f} for f in [message.get("function_call")] if f]
            if text and not calls:
                last = run.say(text, **place).action if is_team and place["agent"] else run.reply(text, **place)
            for position, call in enumerate(calls):
                body = call.get("function") or call.get("custom") or call
                arguments = body.get("arguments", body.get("input", body.get("args")))
                last = run.call(body.get("name"), arguments, thought=None if position else text, **place)
                waiting[last] = call.get("id")
        else:
            run.message(text, str(message.get("name") or role), last.agent if last else None, at)
    yield run.describe(document)


def _answered(waiting: dict[Action, Any], id: Any, name: Any) -> Action | None:
    """The call with this id, from the latest turn that has one. Without an id: the first that fits."""
    fitting = [call for call, its in waiting.items() if (its == id if id and its else name in (None, call.tool))]
    answered = next((call for call in fitting if call.source_index == fitting[-1].source_index), None)
    if answered:
        del waiting[answered]
    return answered

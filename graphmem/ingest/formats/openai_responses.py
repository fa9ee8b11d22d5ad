"""Items of the OpenAI Responses API: a list, a response's `input` and `output`, or lines that wrap one each."""

from collections.abc import Iterator
from typing import Any

from graphmem.runs.model import Action, Run, as_text, objects, records, timestamp

RANK = 40
NAME = "OpenAI Responses items"

_ENVELOPE = {"type", "id", "call_id", "name", "status", "server_label", "output", "outputs", "results", "error"}


def _items(document: Any) -> list[Any]:
    if isinstance(document, dict) and isinstance(document.get("output"), list):
        given = document.get("input") or []
        return [*([{"role": "user", "content": given}] if isinstance(given, str) else given), *document["output"]]
    return records(document, "items", "input", "messages")


def _unwrapped(item: dict[str, Any]) -> dict[str, Any]:
    return {**item["payload"], "timestamp": item.get("timestamp")} if item.get("type") == "response_item" else item


def matches(document: Any) -> bool:
    return any(
        str(item.get("type")).endswith(("_call", "_call_output", "response_item"))
        or any(part.get("type") in ("input_text", "output_text") for part in objects(item.get("content")))
        for item in objects(_items(document))
    )


def read(document: Any) -> Iterator[Run]:
    run, thought = Run(NAME), None
    waiting: dict[str, Action] = {}
    for index, wrapped in enumerate(_items(document)):
        item = _unwrapped(wrapped) if isinstance(wrapped, dict) else {}
        type, at = str(item.get("type", "message")), timestamp(item.get("timestamp"))
        place = {"at": at, "source_index": index, "thought": thought}
        if type == "reasoning":
            thought = as_text(item.get("summary") or item.get("content") or None)
        elif type.endswith("_call_output"):
            output, failed = item.get("output"), item.get("status") == "failed" or None
            codes = [part["outcome"].get("exit_code") for part in objects(output) if "outcome" in part]
            call = waiting.pop(str(item.get("call_id", item.get("id"))), None)
            run.result(call, output, failed, codes[-1] if codes else None, at)
        elif type.endswith("_call"):
            given = next((item[key] for key in ("arguments", "input", "action", "operation") if key in item), None)
            rest = {key: value for key, value in item.items() if key not in _ENVELOPE and key != "timestamp"}
            action = run.call(item.get("name") or type.removesuffix("_call"), rest if given is None else given, **place)
            thought = None
            if "call_id" in item:
                waiting[str(item["call_id"])] = action
            else:  # a hosted tool, whose outcome is in the item itself
                output = item.get("error") or item.get("output") or item.get("outputs") or item.get("results")
                run.result(action, output, bool(item.get("error")) or item.get("status") == "failed", at=at)
        elif type == "message" and (role := item.get("role")):
            text = as_text(item.get("content"))
            if role == "assistant":
                run.reply(text, **place)
                thought = None
            elif role in ("system", "developer"):
                run.instructions(text)
            else:
                run.message(text, at=at)
    yield run.describe(document)

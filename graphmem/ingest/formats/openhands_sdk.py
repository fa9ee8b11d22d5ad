"""The events of the OpenHands SDK, each of which names its `kind`."""

from collections.abc import Iterator
from typing import Any

from graphmem.ingest.messages import outputs
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.normaliser import normalise
from graphmem.ingest.messages.records import Call, Message, Result, Usage
from graphmem.ingest.messages.transcript import transcribe
from graphmem.ingest.messages.usage import tokens_of
from graphmem.runs.model import Run, objects, records, timestamp

RANK = 24
NAME = "OpenHands SDK"

_RESULTS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")


def _events(document: Any) -> list[dict[str, Any]]:
    return objects(records(document, "events", "history", "items"))


def matches(document: Any) -> bool:
    return any(event.get("kind") in ("ActionEvent", "MessageEvent", *_RESULTS) for event in _events(document))


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    messages, total, last = list[Message](), Usage(), Usage()
    for index, event in enumerate(_events(document)):
        fields = Fields.of(event)
        if event.get("key") == "stats":  # running totals, which come just before the response that they count
            metrics = Fields.of(next(iter(fields.inner("value").get("usagetometrics", {}).values()), None))
            now = Usage(metrics.label("modelname"), *tokens_of(metrics.inner("accumulatedtokenusage")))
            now.cost = metrics.number("accumulatedcost") or None
            total, last = now, _since(total, now) if now != total else last
        for message in _messages(event, fields, accounts):
            message.index, message.at = index, timestamp(event.get("timestamp"))
            if message.role == "assistant":
                message.usage, last = last, Usage(last.model)
            messages.append(message)
    yield transcribe(NAME, messages, accounts).describe(document)


def _since(before: Usage, now: Usage) -> Usage:
    grown = {
        name: (getattr(now, name) or 0) - (getattr(before, name) or 0) for name in ("tokens_in", "tokens_out", "cost")
    }
    return Usage(now.model, **{name: value for name, value in grown.items() if value > 0})


def _messages(event: dict[str, Any], fields: Fields, accounts: Accounts) -> list[Message]:
    if event.get("kind") == "MessageEvent":
        return normalise(event.get("llm_message"), accounts)
    if event.get("kind") == "SystemPromptEvent":
        accounts.read(event)
        return [Message("system", fields.inner("systemprompt").text("text"))]
    if event.get("kind") == "ActionEvent":
        accounts.read(event)
        given = {
            key: value for key, value in (event.get("action") or {}).items() if key != "kind" and value is not None
        }
        call = Call(
            event.get("tool_name"), given or fields.inner("toolcall").get("arguments"), fields.label("toolcallid")
        )
        said = fields.text("thought") if event.get("thought") else ""
        reasoning = fields.text("reasoningcontent")
        return [Message("assistant", said, "" if reasoning.strip() in said else reasoning, [call])]
    if event.get("kind") not in _RESULTS:
        return []
    accounts.read(event)
    if seen := fields.inner("observation"):
        code = seen.get("exitcode", seen.inner("metadata").get("exitcode"))
        result = outputs.result_of(Fields(seen | {"exitcode": None if code == -1 else code}))  # -1: still running
    else:
        result = Result(fields.first("error", "rejectionreason"), failed=True)
    result.id, result.name, result.node = fields.label("toolcallid"), fields.label("toolname"), event
    return [Message("tool", parts=[result])]

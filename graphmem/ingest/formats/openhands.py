"""OpenHands event logs. An observation names its action in `cause`."""

from collections.abc import Iterator
from typing import Any

from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.records import Usage
from graphmem.ingest.messages.transcript import spend
from graphmem.ingest.messages.usage import seconds_between, usage_of
from graphmem.runs.model import Action, Run, as_text, objects, records, timestamp

RANK = 25
NAME = "OpenHands"

_BOOKKEEPING = {"recall", "change_agent_state", "agent_state_changed", "condensation", "condensation_request", "null"}
_SETTINGS = {"thought", "impl_source", "blocking", "is_static", "hidden", "confirmation_state", "security_risk"}
_SETTINGS |= {"include_extra", "kernel_init_code", "start", "end"}


def _events(document: Any) -> list[Any]:
    return records(document, "history", "events", "trajectory")


def matches(document: Any) -> bool:
    return any({"source", "action", "args"} <= event.keys() for event in objects(_events(document)))


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    run = Run(NAME)
    actions: dict[str, Action] = {}
    meter = _Meter()
    for index, event in enumerate(_events(document)):
        if not isinstance(event, dict):
            accounts.passed_over(_events(document), index)
            continue
        if "action" not in event and "observation" not in event:
            continue
        accounts.read(event)
        if event.get("action", event.get("observation")) in _BOOKKEEPING:
            continue
        arguments, at = event.get("args") or {}, timestamp(event.get("timestamp"))
        place = {"at": at, "source_index": index, "source_step": event.get("id")}
        match event.get("action"):
            case None:
                extras = event.get("extras") or {}
                code = (extras.get("metadata") or extras).get("exit_code")
                failed = True if event.get("observation") in ("error", "user_rejected") else None
                if event.get("observation") == "read" and not as_text(event.get("content")).startswith("ERROR"):
                    failed = False  # whatever the file says
                code = None if code == -1 else code  # -1 means that the command is still running
                run.result(action := actions.get(str(event.get("cause"))), event.get("content"), failed, code, at)
                if action is None:
                    accounts.note(event, "error" if failed else "orphan")
                else:
                    action.duration = seconds_between(action.at, at) or action.duration
            case "system":
                run.instructions(as_text(arguments.get("content")))
            case "message" if event.get("source") == "agent":
                meter.count(run.reply(as_text(arguments.get("content")), **place), event)
            case "message":
                run.message(as_text(arguments.get("content")), at=at)
            case kind:
                tool = (event.get("tool_call_metadata") or {}).get("function_name") or kind
                given = {k: v for k, v in arguments.items() if k not in _SETTINGS and v not in (None, "", False, {})}
                if kind == "read" and tool != kind:
                    given = {"command": "view", **given}
                thought = as_text(arguments.get("thought"))
                said, thought = (thought, "") if kind == "think" else ("", thought)
                actions[str(event.get("id"))] = run.call(tool, given or said, thought=thought, **place)
                meter.count(actions[str(event.get("id"))], event)
    yield run.describe(document)


class _Meter:
    """Each action of a response repeats its usage, and cost is a running total."""

    def __init__(self) -> None:
        self._response: str | None = None
        self._cost = 0.0

    def count(self, action: Action, event: dict[str, Any]) -> None:
        fields = Fields.of(event)
        response = fields.inner("toolcallmetadata").inner("modelresponse")
        usage, cost = usage_of(response), fields.inner("llmmetrics").number("accumulatedcost") or 0
        if (id := response.label("id")) and id == self._response:
            usage = Usage(usage.model)
        usage.cost = round(cost - self._cost, 12) if cost > self._cost else None
        self._response, self._cost = id, max(cost, self._cost)
        spend(action, usage)

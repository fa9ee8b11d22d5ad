"""Steps that each have an `action` and an `observation`."""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.usage import usage_of
from graphmem.runs.model import Run, as_text, objects, records, timestamp

RANK = 80
NAME = "action and observation steps"

_VERB = re.compile(r"[A-Za-z_][\w.-]{0,60}")


def _steps(document: Any) -> list[Any]:
    return records(document, "trajectory", "steps", "traj", "history", "turns")


def matches(document: Any) -> bool:
    steps = objects(_steps(document))  # the items of the Responses API have an `action` too
    return any(
        "action" in step and "role" not in step and not str(step.get("type")).endswith("_call") for step in steps
    )


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    run = Run(NAME).describe(document)
    if run.task:
        run.message(run.task)
    for index, step in enumerate(_steps(document)):
        if not isinstance(step, dict):
            accounts.passed_over(_steps(document), index)
            continue
        given, action, at = step.get("action"), None, timestamp(step.get("timestamp"))
        if isinstance(given, dict):
            tool = given.get("tool") or given.get("name") or given.get("type")
            given = next((given[key] for key in ("input", "arguments", "args", "tool_input") if key in given), given)
        else:  # search[red shoes], open(door) or go north
            tool = step.get("tool") or ((verb := _VERB.match(as_text(given).strip())) and verb[0])
            given = step.get("action_input", given)
        if given is not None:
            number = next((step[key] for key in ("turn_idx", "step", "step_id", "turn") if key in step), None)
            details = {"thought": as_text(step.get("thought")), "strategy": as_text(step.get("strategy"))}
            place = {"agent": step.get("agent"), "at": at, "source_index": index, "source_step": number}
            action = run.call(tool or "act", given, **details, **place, **vars(usage_of(Fields.of(step))))
            accounts.opened(step)
            accounts.read(step.get("action"), step.get("action_input"))
        seen = next((step[key] for key in ("observation", "result", "output") if step.get(key) is not None), None)
        says_failed = step.get("error") or step.get("status") == "error" or step.get("success") is False
        if seen is not None or (says_failed and action):
            seen = step["error"] if seen is None and isinstance(step.get("error"), str | dict) else seen
            run.result(action, seen, True if says_failed else None, step.get("exit_code"))
            accounts.settled(step, seen)
    yield run

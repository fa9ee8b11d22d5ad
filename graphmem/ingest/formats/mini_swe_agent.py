"""mini-swe-agent's `.traj.json` files: version 1 with commands in code blocks, and version 2 with actions."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.records import Call
from graphmem.ingest.messages.transcript import spend
from graphmem.ingest.messages.usage import seconds_between, usage_of
from graphmem.runs.model import Action, Run, as_text, objects, timestamp

RANK = 20
NAME = "mini-swe-agent"

_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```", re.DOTALL)
_RETURNED = re.compile(r"<returncode>(-?\d{1,4})</returncode>\s*(?:<output>\n?(.*?)</output>\s*$|(.*))", re.DOTALL)
_TASK = re.compile(r"\{\{\s*task\s*\}\}")


def matches(document: Any) -> bool:
    if isinstance(document, dict) and str(document.get("trajectory_format")).startswith("mini-swe-agent"):
        return True
    messages = objects(document.get("messages") if isinstance(document, dict) else document)
    return any(m.get("role") == "user" and str(m.get("content")).startswith("<returncode>") for m in messages)


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    run, wrapper = Run(NAME), document if isinstance(document, dict) else {"messages": document}
    messages, info = objects(wrapper.get("messages")), wrapper.get("info") or {}
    waiting: deque[Action] = deque()
    for index, message in enumerate(messages):
        role, text, extra = message.get("role"), as_text(message.get("content")), message.get("extra") or {}
        at = timestamp(extra.get("timestamp", message.get("timestamp")))
        if role == "system":
            run.instructions(text)
        elif role == "assistant" or "actions" in extra:
            commands = [as_text(action.get("command")) for action in objects(extra.get("actions"))]
            blocks, prose = _split_commands(text)
            if "actions" not in extra:  # several blocks are a format error, and none of them is run
                commands = ["\n".join(blocks)] if blocks else []
            usage = usage_of(Fields.of(message))
            place = {"at": at, "source_index": index, "model": usage.model}
            thought = prose.strip().removeprefix("THOUGHT:").strip()
            waiting = deque(run.call("bash", command, thought=thought, **place) for command in commands)
            spend(waiting[0] if waiting else run.reply(text, **place), usage)
            for action, given in zip(waiting, objects(extra.get("actions")), strict=False):
                accounts.called(Call("bash", {"command": action.input}, Fields.of(given).label("toolcallid")), action)
        elif waiting:
            returned = _RETURNED.match(text)
            code = extra.get("returncode", int(returned[1]) if returned else None)
            output = extra.get("raw_output", (returned[2] or returned[3] or "") if returned else text)
            submitted = index == len(messages) - 1 and info.get("exit_status") == "Submitted"
            action = waiting.popleft()
            run.result(action, output, None if code is not None else not submitted, code, at)
            action.duration = seconds_between(action.at, at)
            accounts.read(message)
        elif run.task is None:
            task = _task(text, ((info.get("config") or {}).get("agent") or {}).get("instance_template"))
            run.instructions(text.replace(task, ""))
            run.message(task, at=at)
        else:
            run.message(text, at=at)
    run.describe(wrapper)
    run.label = run.label or run.id
    yield run


def _split_commands(text: str) -> tuple[list[str], str]:
    """The commands in a message's code blocks, and the rest of it. No block is sought past the last closing fence."""
    closed, fence, rest = text.rpartition("\n```")
    return _COMMAND.findall(closed + fence), _COMMAND.sub("", closed + fence) + rest


def _task(prompt: str, template: Any) -> str:
    """The part of the first message that is not the same for every task."""
    before, *after = _TASK.split(template) if isinstance(template, str) else [""]
    if not after or not prompt.startswith(before):
        return prompt
    closing = after[0].partition("{")[0][:60]
    return (prompt[len(before) :].rpartition(closing)[0] if closing else "").strip() or prompt

"""A chat between several agents. Each message is a step, and so is each run of the code in one."""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.ingest.formats.message_lists import KEYS
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.normaliser import normalise
from graphmem.ingest.messages.usage import usage_of
from graphmem.runs.model import Observation, Run, as_text, first_of, objects, records, timestamp
from graphmem.values.names import fold

RANK = 70
NAME = "multi-agent chat"

_ROLES = {"system", "developer", "user", "assistant", "tool", "function", "none"}
_ADDRESSED = re.compile(r"(.+?)\s*\((?:->\s*(.+)|.*)\)")  # "Lead (-> Coder)", or "Lead (thought)"
_EXIT = re.compile(r"exitcode: (-?\d{1,4})|The script ran, then exited with (?:Unix|POSIX) exit code: (-?\d{1,4})")
_NO_CODE = re.compile(r"(?:There is no code|No code blocks?) ")
_CODE = re.compile(r"```[\w+-]*[ \t]*\n(.*?)```", re.DOTALL)


def _role(message: dict[str, Any]) -> str:
    role = fold(str(message.get("role"))).strip(" .:")
    return {"human": "user", "ai": "assistant", "model": "assistant", "agent": "assistant"}.get(role, role)


def _speaker(message: dict[str, Any]) -> str | None:
    name = first_of(message, "name", "agent", "source", "sender")
    named_by_role = _role(message) not in _ROLES or message.get("role") == "Assistant"
    return as_text(name or message["role"])[:200] if name or named_by_role else None


def matches(document: Any) -> bool:
    """Agents that call tools are read as messages."""
    items, accounts = objects(records(document, *KEYS)), Accounts()
    return _is_team(document, [item for item in items if "content" in item]) and not any(
        item.get("type") in ("human", "ai") or any(message.parts for message in normalise(item, accounts))
        for item in items
    )


def _is_team(document: Any, messages: list[dict[str, Any]]) -> bool:
    roles = {(name, _role(message)) for message in messages if (name := _speaker(message))}
    agents = {name for name, role in roles if role != "user"}
    speakers = {name for name, _ in roles}
    # A named user and a named assistant are an ordinary chat, unless the task came from outside them both.
    return (
        len(agents) > 1
        or len(speakers) > 2
        or len(roles) > len(speakers)
        or any(role not in _ROLES for _, role in roles)
        or (len(speakers) > 1 and (isinstance(document, dict) and "task" in document))
        or (bool(speakers) and any(_EXIT.match(as_text(message["content"])) for message in messages))
    )


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    run, messages = Run(NAME), records(document, *KEYS)
    team = {_ADDRESSED.sub(r"\1", name) for message in objects(messages) if (name := _speaker(message))}
    asked: dict[str, str] = {}  # who is waiting for each agent
    with_code: Observation | None = None
    for index, message in enumerate(messages):
        if not isinstance(message, dict):
            accounts.passed_over(messages, index)
            continue
        text, name, at = as_text(message.get("content")), _speaker(message), timestamp(message.get("timestamp"))
        if _role(message) in ("system", "developer"):
            run.instructions(text)
            continue
        if (name or _role(message)).lower() in ("user", "human"):
            run.message(text, at=at)
            continue
        title = _ADDRESSED.fullmatch(name or "")
        agent, to = title.groups() if title else (name or "assistant", message.get("to") or message.get("recipient"))
        if (ended := _EXIT.match(text)) or _NO_CODE.match(text):
            code = "\n".join(_CODE.findall(with_code.text)) if ended and with_code else ""
            action = run.call("execute", code, agent=agent, at=at, source_index=index)
            said = run.result(action, text, None if ended else False, ended and int(ended[1] or ended[2]), at)
            if code and with_code:
                action.causes.append((with_code, "delegation", f"runs the code of {with_code.speaker}"))
                asked.setdefault(agent, str(with_code.speaker))
        else:
            said = run.say(text, agent, at=at, source_index=index, **vars(usage_of(Fields.of(message))))
            with_code = said if _CODE.search(text) else with_code
            for other in [str(to)] if to else _called_on(text, team - {agent}):
                run.pass_on(said, other, "delegation", f"{agent} asked {other}")
                asked[other] = agent
        if agent in asked and not to:
            run.pass_on(said, asker := asked.pop(agent), "answer", f"{agent} answered {asker}")
    run.describe(document)
    run.task = run.task or next((event.text for event in run.events if isinstance(event, Observation)), None)
    yield run


def _called_on(text: str, others: set[str]) -> list[str]:
    """The agents that a message turns to, as in "@Coder" or "Coder, please"."""
    named = {name: re.escape(name) for name in others if name in text}
    return sorted(
        n for n, it in named.items() if re.search(rf"@{it}\b|\b{it}\W{{0,2}}[,:] (?i:please|can|could)", text)
    )

"""Codex: a session's rollout, in which events stand beside the items of the Responses API, or `codex exec --json`."""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.ingest.messages import outputs
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields, decoded
from graphmem.ingest.messages.normaliser import normalise
from graphmem.ingest.messages.records import Call, Message, Result, Usage
from graphmem.ingest.messages.transcript import transcribe
from graphmem.ingest.messages.usage import tokens_of
from graphmem.runs.model import Run, as_text, objects, timestamp

RANK = 40
NAME = "Codex"

_LINES = ("session_meta", "response_item", "event_msg", "thread.started", "item.completed")
_TOOLS = {  # the events and items that tell how a tool ended
    "execcommandend": "exec_command",
    "commandexecution": "exec_command",
    "patchapplyend": "apply_patch",
    "filechange": "apply_patch",
    "mcptoolcallend": "mcp",
    "mcptoolcall": "mcp",
    "collabtoolcall": "collab",
    "websearch": "web_search",
}
_STILL_RUNNING = re.compile(r"^Process running with session ID (\d{1,12})", re.MULTILINE)


def matches(document: Any) -> bool:
    return any(line.get("type") in _LINES for line in objects(document))


def read(document: list[Any], accounts: Accounts) -> Iterator[Run]:
    reader = _Reader(accounts, any(line.get("type") == "response_item" for line in objects(document)))
    for index, line in enumerate(document):
        if isinstance(line, dict):
            reader.take(index, line)
        else:
            accounts.passed_over(document, index)
    yield transcribe(NAME, reader.finish(), accounts).describe({"id": reader.id})


class _Reader:
    def __init__(self, accounts: Accounts, has_items: bool) -> None:
        self.id: str | None = None
        self._accounts, self._has_items = accounts, has_items
        self._messages: list[Message] = []
        self._endings: dict[Message, str | None] = {}  # events that may repeat a call, with its id
        self._started: dict[str | None, Message] = {}  # the items that have begun, and not yet ended
        self._superseded: set[Message] = set()  # and those that have since
        self._model: str | None = None
        self._uncounted: Message | None = None  # the first step since tokens were last counted
        self._total: Any = None

    def take(self, index: int, line: dict[str, Any]) -> None:
        fields = Fields.of(line)
        body = fields.inner("payload") or fields
        if fields.kind in ("sessionmeta", "threadstarted"):
            self.id = self.id or body.label("id", "threadid")
            self._started.clear()  # a thread that is resumed numbers its items afresh
            self._accounts.read(line)
        elif fields.kind in ("turncontext", "compacted"):  # the latter repeats the history
            self._model = body.label("model") or self._model
            self._accounts.read(line)
        elif body.kind in ("tokencount", "turncompleted"):
            self._count(body)
        for message in normalise(line, self._accounts) if fields.kind == "responseitem" else self._event(body, line):
            message.index, message.at, message.id = index, timestamp(fields.get("timestamp")), None
            self._messages.append(message)
            if message.role == "assistant" and (message.text or message.calls):
                message.usage.model = self._model
                if not (self._has_items and message in self._endings):
                    self._uncounted = self._uncounted or message

    def finish(self) -> Iterator[Message]:
        """An event about a call that the log also has as an item only adds how it ended."""
        self._messages = [message for message in self._messages if message not in self._superseded]
        items = [message for message in self._messages if message not in self._endings]
        calls = {call.id: call for message in items for call in message.calls if call.id}
        results = {result.id: result for message in items for result in message.results}
        polled = {Fields.of(decoded(c.arguments)).label("sessionid") for c in calls.values() if c.name == "write_stdin"}
        for message in self._messages:
            if (id := self._endings.get(message)) not in calls:
                yield message
                continue
            (ending,) = message.results
            if (result := results.get(id)) is None:
                ending.call, ending.id, results[id] = None, id, ending
                yield Message("tool", parts=[ending], at=message.at)
            elif not ((running := _STILL_RUNNING.search(as_text(result.content), 0, 200)) and running[1] in polled):
                result.failed = ending.failed or result.failed
                result.exit_code = result.exit_code if ending.exit_code is None else ending.exit_code
                result.duration = ending.duration or result.duration

    def _event(self, body: Fields, line: dict[str, Any]) -> list[Message]:
        if body.kind == "itemstarted" and not self._has_items and (item := body.inner("item")).kind in _TOOLS:
            self._accounts.read(line)
            self._started[item.label("id")] = message = Message("assistant", parts=_ended(item)[:1])
            return [message]
        body = body.inner("item") if body.kind == "itemcompleted" else body
        if body.kind in ("agentreasoning", "reasoning") and "text" in body:
            return [Message("assistant", thought=body.text("text"))]
        if body.kind in ("agentmessage", "usermessage") and not self._has_items:
            return [Message("user" if body.kind == "usermessage" else "assistant", body.text("message", "text"))]
        if body.kind.startswith("websearch") and self._has_items:  # its item has no id to know it by
            self._accounts.read(line)
        elif body.kind in _TOOLS:
            self._accounts.read(line)
            message = Message("assistant", parts=_ended(body))
            self._endings[message] = id = body.label("callid", "id")
            if started := self._started.pop(id, None):
                self._superseded.add(started)
                self._uncounted = None if self._uncounted is started else self._uncounted
            return [message]
        return []

    def _count(self, body: Fields) -> None:
        info = body.inner("info")
        counts = info.inner("lasttokenusage") or body.inner("usage")
        is_repeat = "totaltokenusage" in info and info["totaltokenusage"] == self._total
        if counts and not is_repeat:
            self._total, usage = info.get("totaltokenusage"), Usage(self._model, *tokens_of(counts))
            if self._uncounted:
                self._uncounted.usage, self._uncounted = usage, None
            else:
                self._messages.append(Message("assistant", usage=usage))


def _ended(body: Fields) -> list[Call | Result]:
    invocation = body.inner("invocation") or body
    given = {name: invocation[name] for name in ("command", "changes", "query", "prompt") if name in invocation}
    call = Call(
        invocation.label("tool") or _TOOLS[body.kind], invocation.get("arguments", given), body.label("callid", "id")
    )
    outcome = body.inner("result")  # Rust's Result
    told = {"output": body.first("aggregatedoutput") or outcome.get("ok"), "error": outcome.get("err")}
    result = outputs.result_of(Fields(body | {name: value for name, value in told.items() if value}))
    result.call = call
    return [call, result]

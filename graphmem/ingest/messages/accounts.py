"""What a reader has read of a document. Whatever is left, and looks like a call, a result or an error, is reported.

The test for that is wider than any reader, and knows no format. So a spelling that no reader knows is loud.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from graphmem.ingest.messages.fields import CALL_IDS, EXIT_CODES, KINDS, Fields, decoded, word
from graphmem.ingest.messages.outputs import ABOUT, CONTENTS, FAILURES, is_flagged
from graphmem.ingest.messages.records import Call, Result
from graphmem.runs.model import Action, Observation, Run

Finding = Literal["call", "result", "error", "orphan", "item", "agent"]
Path = tuple[str | int, ...]

# What is under these keys did not happen in the run: it is what might have, or should have.
NOT_EVENTS = frozenset(
    """tooldefinitions toolchoice functiondeclarations inputschema outputschema parameters schema responseformat
    evaluationcriteria rewardinfo expected expectedoutput expectedtoolcalls expectedtools reference groundtruth target
    config replayconfig scores""".split()
)
_TOOL = "(?:tool|function|mcp|command|action|exec|shell|plugin|skill)"
_CALL_KIND = re.compile(
    rf"{_TOOL}.{{0,12}}(?:call|use|invo|request|start|begin|execution|run)|^(?:action|invoke)(?:event)?$"
)
_SURE_KIND = re.compile(r"(?:tool|function)(?:call|use|invocation)(?!.{0,12}(?:result|response|output|return))")
_RESULT_KIND = re.compile(
    rf"{_TOOL}.{{0,12}}(?:result|response|output|return|end$|complete|finish)|observation|^(?:tool|function|ipython)$"
)
_ERROR_KIND = re.compile(r"(?:error|exception|failed|failure)(?:event|message)?$")
_CALL_KEY = re.compile(
    r"(?:tool|function|api|mcp)s?(?:call|use|invocation|request|execution)s?$|^(?:tools?used|usedtools)$"
)
_RESULT_KEY = re.compile(r"(?:tool|function)(?:call)?(?:result|response|output|return)s?$|^observations?$")
_NAMES = ("name", "function", "functionname", "fn", "method", "action", "api", "apiname", "op", "operation")
_ARGUMENTS = ("arguments", "args", "kwargs", "params", "parameters", "input", "inputs", "actioninput", "argumentsjson")
_OUTPUTS = ("output", "result", "content", "response", "stdout")
_ERRORS = ("error", "errors", "exception", "exceptioninfo", "errormessage", "errorcode", "errortext", "traceback")
_WRITTEN_CALL = re.compile(
    r"<(?:tool_call>|function=|functioncall>|function_calls>|invoke name=|tool_use>|\|python_tag\|>"
    r"|execute_(?:bash|ipython)>|use_mcp_tool>|execute_command>|read_file>)"
    r"|\[TOOL_CALLS\]|^Action Input:|^Calling tools:",
    re.MULTILINE,
)
_DATA = {*CONTENTS, *_ARGUMENTS, "functionresponse", "tooluseresult", "artifact", "data", "value"}  # the tool's own
_MACHINES = {"assistant", "ai", "gpt", "model", "agent", "toolcall"}


class Accounts:
    def __init__(self, is_strict: bool = False) -> None:
        self._is_strict = is_strict  # then only what is surely a call or a result is found
        self.parts: dict[str, list[Any]] = {}  # the lines of the document's other files, by their paths from its folder
        # By identity. Each holds its node, so that no other object can come by the same.
        self._read: dict[int, Any] = {}
        self._opened: dict[int, Any] = {}
        self._settled: set[int] = set()
        self._notes: dict[int, tuple[Any, Finding]] = {}
        self._inside: dict[int, list[Any]] = {}
        self._passed: dict[int, set[int]] = {}
        self._calls: dict[str, list[Action]] = {}  # by id, and by name and arguments
        self._unplaced: list[Finding] = []

    def read(self, *nodes: Any) -> None:
        """These, with all that they hold, are in the run, or are known to be no part of it."""
        self._read.update((id(node), node) for node in nodes if isinstance(node, dict | list | str))

    def opened(self, *nodes: Any) -> None:
        """These only hold calls or results. What else they hold is still to account for."""
        self._opened.update((id(node), node) for node in nodes)

    def settled(self, node: Any, content: Any) -> None:
        """This record's own status and content are a result in the run."""
        self.opened(node)
        self.read(content)
        self._settled.add(id(node))

    def note(self, node: Any, finding: Finding) -> None:
        if isinstance(node, dict):
            self._notes[id(node)] = node, finding
        else:
            self._unplaced.append(finding)

    def holds(self, node: Any, value: Any) -> None:
        """`value` was decoded from a string in `node`, and is to account for even if `node` is read."""
        self._inside.setdefault(id(node), []).append(value)

    def passed_over(self, items: list[Any], index: int) -> None:
        """An item among messages that is none. One with a type of its own is a note of the log's, and no loss."""
        fields = Fields.of(items[index])
        is_note = bool(fields.kind) and word(fields.kind) not in ("user", "assistant", "message")
        if not is_note and (
            not isinstance(items[index], dict) or not fields.keys().isdisjoint(("content", "text", "message"))
        ):
            self._passed.setdefault(id(items), set()).add(index)

    def called(self, call: Call, action: Action) -> None:
        """Logs repeat a call, as in a provider's raw response. A copy of one that was read is no loss."""
        for key in filter(None, (call.id, signature(call.name, call.arguments))):
            self._calls.setdefault(key, []).append(action)

    def succeeded(self, result: Result) -> None:
        """A result was read as a success. Beside its content, its record may say otherwise in words of its own."""
        fields = Fields.of(result.node)
        about = _beside_content(fields)
        is_empty = result.content is None and result.call is None and fields.keys().isdisjoint(CONTENTS)
        if _tells_of_error(about, 2):
            self.note(result.node, "error")
        elif is_empty and any(isinstance(value, str) and name not in ABOUT for name, value in about.items()):
            self.note(result.node, "result")

    def unread(self, document: Any, runs: Iterable[Run] = ()) -> Iterator[tuple[Finding, Path]]:
        results = (event for run in runs for event in run.events if isinstance(event, Observation))
        failed = {result.action: result.failed for result in results if not result.delegates}
        # For each key of a call: whether one has a result, and whether one failed.
        known = {
            key: (any(each in failed for each in calls), any(failed.get(each) for each in calls))
            for key, calls in self._calls.items()
        }
        yield from self._walk(document, (), "", known)
        while self._unplaced:
            yield self._unplaced.pop(), ()

    def _walk(
        self, node: Any, path: Path, under: str, known: dict[str, tuple[bool, bool]]
    ) -> Iterator[tuple[Finding, Path]]:
        if id(node) in self._notes:
            yield self._notes[id(node)][1], path
            return
        for value in self._inside.get(id(node), ()):
            yield from ((finding, path) for finding, _ in self._walk(value, (), "", known))
        if id(node) in self._read:
            yield from ((finding, (*path, *rest)) for finding, rest in self._noted_within(node))
        elif isinstance(node, list):
            passed = self._passed.get(id(node), ())
            for index, item in enumerate(node):
                found = list(self._walk(item, (*path, index), under, known))
                yield from found or ([("item", (*path, index))] if index in passed else [])
        elif isinstance(node, dict):
            fields = Fields.of(node)
            looks = None if id(node) in self._opened else self._looks(fields, under)
            if looks or (id(node) not in self._settled and _is_error(fields)):
                copy = known.get(fields.label(*CALL_IDS, "id") or "") or known.get(_signature_of(fields) or "")
                if copy is None or (looks == "result" and not copy[0]):
                    yield looks or "error", path
                elif _is_error(fields) and not copy[1]:
                    yield "error", path
                if looks or copy:
                    return
            for key, value in node.items():
                if _may_hold_events(name := word(key), value, under) and name not in _ERRORS:
                    yield from self._walk(value, (*path, key), name, known)
        elif isinstance(node, int | float) and path and isinstance(path[-1], int) and _CALL_KEY.search(under):
            yield "call", path
        elif isinstance(node, str) and node.strip() not in ("", "[]", "{}", "null", "auto", "none"):
            if _CALL_KEY.search(under) or (_RESULT_KEY.search(under) and not self._is_strict):
                yield "call" if _CALL_KEY.search(under) else "result", path

    def _noted_within(self, node: Any) -> Iterator[tuple[Finding, Path]]:
        """An envelope is read as a whole, while the note is on the record in it."""
        for key, value in node.items() if isinstance(node, dict) and self._notes else ():
            if id(value) in self._notes:
                yield self._notes[id(value)][1], (key,)

    def _looks(self, fields: Fields, under: str) -> Finding | None:
        if _is_definition(fields) or not any(fields.values()):
            return None
        kinds = [kind for name in (*KINDS, "role") if (kind := word(fields.get(name)))]
        speaker = word(fields.first("role", "from", "sender", "speaker", "type"))
        has_output = not fields.keys().isdisjoint(_OUTPUTS)
        if not self._is_strict and any(map(_RESULT_KIND.search, kinds)) and not fields.inner("function"):
            return "result"
        if any(map(_SURE_KIND.search, (*kinds, speaker))) or _CALL_KEY.search(under) or _signature_of(fields):
            return "call"
        if has_output and not fields.keys().isdisjoint(("toolcallid", "tooluseid")):
            return "result"
        if fields.label("command", "cmd") and (has_output or not fields.keys().isdisjoint(EXIT_CODES)):
            return "call"
        if speaker in _MACHINES and any(map(self._writes_call, _texts(fields))):
            return "call"
        if self._is_strict:
            return None
        if _RESULT_KEY.search(under) or not fields.keys().isdisjoint((*EXIT_CODES, "stdout")):
            return "result"
        if has_output and not fields.keys().isdisjoint(CALL_IDS):
            return "result"
        is_call = any(map(_CALL_KIND.search, kinds)) or (fields.label("type") or "").endswith(("_call", "_use"))
        return "call" if is_call or fields.name("tool", "toolname") else None

    def _writes_call(self, text: str) -> bool:
        return id(text) not in self._read and _WRITTEN_CALL.search(text) is not None


def holds_calls(value: Any) -> bool:
    """Whether there is a tool call anywhere in it. A chat may have "actions" and "observations" of other kinds."""
    return any(finding != "error" for finding, _ in Accounts(is_strict=True).unread(value))


def signature(name: Any, arguments: Any) -> str:
    return json.dumps([name, decoded(arguments) or {}], sort_keys=True, default=str)


def _signature_of(fields: Fields) -> str | None:
    fields = fields.inner("function") or fields
    name, arguments = fields.name("toolname", "tool", *_NAMES), fields.first("toolinput", "toolargs", *_ARGUMENTS)
    return signature(name, arguments) if name and arguments is not None else None


def _is_definition(fields: Fields) -> bool:
    """Of a tool that the model was offered."""
    fields = fields.inner("function") or fields
    schema = fields.inner("parameters", "inputschema", "parametersjsonschema")
    return (
        "properties" in schema
        or word(schema.get("type")) == "object"
        or {"name", "description", "parameters"} <= fields.keys()
    )


def _may_hold_events(name: str, value: Any, under: str) -> bool:
    if name == "tools" and isinstance(value, list):  # those on offer, unless they have been given arguments
        return any(
            not Fields.of(tool).keys().isdisjoint(("args", "arguments", "input", "output", "result")) for tool in value
        )
    return name not in NOT_EVENTS and (under, name) not in (("info", "task"), ("info", "actions"))


def _is_error(fields: Fields) -> bool:
    if any(fields.get(name) and word(fields[name]) not in ("none", "false", "null") for name in _ERRORS):
        return True
    if is_flagged(fields):
        return True
    if type(code := fields.first(*EXIT_CODES, "exit", "exitstatus")) is int and code != 0:
        return True
    return any(word(fields.get(name)) in FAILURES for name in ("status", "level", "state", "stopreason")) or bool(
        _ERROR_KIND.search(fields.kind)
    )


def _beside_content(fields: Fields) -> Fields:
    return Fields({name: value for name, value in fields.items() if name not in _DATA})


def _tells_of_error(fields: Fields, depth: int) -> bool:
    inner = (_beside_content(Fields.of(value)) for value in fields.values() if depth and isinstance(value, dict))
    return _is_error(fields) or any(_tells_of_error(each, depth - 1) for each in inner)


def _texts(fields: Fields) -> Iterator[str]:
    body = fields.first("content", "text", "value")
    for block in body if isinstance(body, list) else [body]:
        if isinstance(text := block.get("text") if isinstance(block, dict) else block, str):
            yield text

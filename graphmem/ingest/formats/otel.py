"""OpenTelemetry traces, by the GenAI conventions (current and legacy) or OpenInference's. One run per trace.

A tool's span is a step, and so is a model's reply. A call that a model made but no span shows is a step too,
with the result that the next prompt holds.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from graphmem.ingest import spans
from graphmem.ingest.spans import Span, indexed
from graphmem.runs.model import Action, Run, as_text, objects, parsed

RANK = 15
NAME = "OpenTelemetry spans"
ONE_PER_FILE = True  # the lines of a collector's file are batches, and a trace may span several

_TOOL_ENDS, _MODEL_ANSWERS, _TOOL_STARTS = range(3)  # in this order, where they fall at one time
_TOOL_INPUT = ("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args", "input.value")
_TOOL_OUTPUT = ("gen_ai.tool.call.result", "gen_ai.output", "gcp.vertex.agent.tool_response", "output.value")


class _Message(NamedTuple):
    role: str
    text: str
    calls: list[tuple[Any, Any, Any]]  # id, name, arguments
    answers: Any = None  # the id of the call whose result it is


def matches(document: Any) -> bool:
    return next(spans.raw_spans(document), None) is not None


def read(document: Any) -> Iterator[Run]:
    traces: defaultdict[str, list[Span]] = defaultdict(list)
    for index, raw in enumerate(spans.raw_spans(document)):
        span = spans.parse(index, raw)
        traces[span.trace].append(span)
    for id, members in traces.items():
        run = _Trace(members).read()
        run.id = as_text(id) or None
        if run.events:
            yield run


def _is_tool(span: Span) -> bool:
    kind = span.get("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind")
    return kind in ("TOOL", "RETRIEVER", "execute_tool", "retrieval", "tool")


def _tool_name(span: Span) -> str:
    return str(span.get("gen_ai.tool.name", "tool.name", "traceloop.entity.name") or span.name)


class _Trace:
    def __init__(self, members: list[Span]) -> None:
        self._run, self._spans, self._by_id = Run(NAME), members, {span.id: span for span in members}
        self._actions: dict[Span, Action] = {}
        self._unspanned: dict[str, Action] = {}  # by call id
        self._heard: set[str] = set()
        self._briefed: set[str | None] = set()
        self._unclaimed: defaultdict[str, list[Span]] = defaultdict(list)  # tool spans, by name
        self._arguments: dict[Span, Any] = {}

    def read(self) -> Run:
        outputs = {span: said for span in self._spans if not _is_tool(span) and (said := _messages(span, "output"))}
        wrappers = {above for span in outputs for above in self._ancestors(span)}  # one call, traced twice
        moments = [(s.end or s.start or 0, _MODEL_ANSWERS, s.index) for s in outputs if s not in wrappers]
        for span in filter(_is_tool, sorted(self._spans, key=lambda span: span.start or 0)):
            start = span.start or 0
            moments += [(start, _TOOL_STARTS, span.index), (max(span.end or 0, start + 1), _TOOL_ENDS, span.index)]
            self._unclaimed[_tool_name(span)].append(span)
        by_index = {span.index: span for span in self._spans}
        for phase, span in ((phase, by_index[index]) for _, phase, index in sorted(moments)):
            if phase == _MODEL_ANSWERS:
                self._model(span, outputs[span])
            elif phase == _TOOL_STARTS:
                self._start(span)
            else:
                self._end(span)
        return self._run

    def _ancestors(self, span: Span) -> list[Span]:
        found: list[Span] = []
        while (above := self._by_id.get(span.parent or "")) and len(found) < 200:
            found.append(span := above)
        return found

    def _place(self, span: Span) -> dict[str, Any]:
        """Whose step it is. An agent that runs inside a tool's span was delegated to."""
        agent, above = None, self._ancestors(span)
        for each in (span, *above):
            named_by_span = each.get("openinference.span.kind") == "AGENT" and each.name
            if agent := each.get("gen_ai.agent.name", "agent.name") or named_by_span:
                break
        agent = as_text(agent)[:200] if agent else None
        call = next((self._actions[each] for each in above if each in self._actions), None)
        if call and agent and agent != call.agent and agent not in self._briefed:
            self._briefed.add(agent)
            self._run.delegate(call, call.input, agent)
        return {"agent": agent, "source_index": span.index}

    def _start(self, span: Span) -> None:
        if span in self._unclaimed[_tool_name(span)]:
            self._unclaimed[_tool_name(span)].remove(span)
        given = span.get(*_TOOL_INPUT, "traceloop.entity.input") or self._arguments.get(span)
        self._actions[span] = self._run.call(_tool_name(span), given, at=span.start, **self._place(span))

    def _end(self, span: Span) -> None:
        output = span.get(*_TOOL_OUTPUT, "traceloop.entity.output")
        if documents := indexed(span.attributes, "retrieval.documents"):
            output = "\n\n".join(as_text(document.get("document.content")) for document in documents)
        elif isinstance(envelope := parsed(as_text(output)), dict) and "isError" in envelope:  # an MCP result
            output, span.failed = envelope.get("content"), span.failed or envelope["isError"]
        if output is not None or span.failed:
            self._run.result(self._actions[span], output or span.error, span.failed or None, at=span.end)
        elif id := span.get("gen_ai.tool.call.id", "tool.id"):
            self._unspanned[str(id)] = self._actions[span]

    def _model(self, span: Span, outputs: list[_Message]) -> None:
        run, place = self._run, self._place(span)
        for message in _messages(span, "input"):
            if message.role == "tool":
                if action := self._unspanned.pop(str(message.answers), None):
                    run.result(action, message.text, at=span.start)
            elif message.role != "assistant" and message.text and message.text not in self._heard:
                self._heard.add(message.text)
                if message.role in ("system", "developer"):
                    run.instructions(message.text)
                else:
                    run.message(message.text, to=place["agent"], at=span.start)
        for message in outputs[:1]:  # further ones are alternatives that were not taken
            if message.text and not message.calls:
                run.reply(message.text, at=span.end, **place)
            for id, name, arguments in message.calls:
                if later := self._unclaimed[str(name)]:
                    self._arguments[later.pop(0)] = arguments
                else:
                    self._unspanned[str(id)] = run.call(name, arguments, at=span.end, thought=message.text, **place)


def _messages(span: Span, side: str) -> list[_Message]:
    found = []
    for m in indexed(span.attributes, f"llm.{side}_messages"):  # OpenInference
        parts = [as_text(part.get("message_content.text")) for part in indexed(m, "message.contents")]
        calls = [
            (c.get("tool_call.id"), c.get("tool_call.function.name"), c.get("tool_call.function.arguments"))
            for c in indexed(m, "message.tool_calls")
        ]
        text = as_text(m.get("message.content")) or "\n".join(parts)
        found.append(_Message(str(m.get("message.role")), text, calls, m.get("message.tool_call_id")))
    for m in [] if found else indexed(span.attributes, "gen_ai.prompt" if side == "input" else "gen_ai.completion"):
        calls = [(c.get("id"), c.get("name"), c.get("arguments")) for c in indexed(m, "tool_calls")]
        found.append(_Message(str(m.get("role")), as_text(m.get("content")), calls, m.get("tool_call_id")))
    given = span.get(f"gen_ai.{side}.messages")
    for m in [] if found else objects(parsed(given) if isinstance(given, str) else given):
        parts_of = defaultdict(list)
        for part in objects(m.get("parts")):
            parts_of[str(part.get("type"))].append(part)
        for part in parts_of["tool_call_response"]:
            found.append(_Message("tool", as_text(part.get("response", part.get("result"))), [], part.get("id")))
        text = as_text(m.get("content")) or "\n".join(as_text(part.get("content")) for part in parts_of["text"])
        calls = [(part.get("id"), part.get("name"), part.get("arguments")) for part in parts_of["tool_call"]]
        if text or calls:
            found.append(_Message(str(m.get("role")), text, calls, m.get("tool_call_id")))
    if not found and side == "output" and (output := as_text(span.get("gen_ai.output"))):
        calls = [(None, c["tool.name"], c.get("tool.args")) for c in objects(parsed(output)) if "tool.name" in c]
        found.append(_Message("assistant", "" if calls else output, calls))
    return found

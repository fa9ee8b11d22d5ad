"""What a span's attributes mean, by the conventions of OpenTelemetry GenAI, OpenInference, Vercel, ADK and Langfuse."""

import re
from typing import Any, Literal

from graphmem.ingest.messages import outputs
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields, decoded, word
from graphmem.ingest.messages.normaliser import normalise, within
from graphmem.ingest.messages.records import Call, Message, Result, Usage
from graphmem.ingest.messages.usage import usage_of
from graphmem.ingest.spans import Span, indexed
from graphmem.runs.model import as_text, objects, parsed

Side = Literal["input", "output"]

_KIND = """openinference.span.kind langfuse.observation.type mlflow.spanType langsmith.span.kind traceloop.span.kind
    gen_ai.operation.name ai.operationId llm.request.type""".split()
_KINDS = {
    "tool": "tool retriever executetool retrieval aitoolcall",
    "model": """llm generation chat chatmodel callllm generatecontent textcompletion completion aigeneratetextdogenerate
        aistreamtextdostream aigenerateobjectdogenerate aistreamobjectdostream""",
    "agent": "agent invokeagent",
}
_KIND_OF = {spelling: kind for kind, spellings in _KINDS.items() for spelling in spellings.split()}
_VALUES = {
    "input": "input.value traceloop.entity.input langfuse.observation.input mlflow.spanInputs".split(),
    "output": "output.value traceloop.entity.output langfuse.observation.output mlflow.spanOutputs".split(),
}
_TOOL_INPUT = """gen_ai.tool.call.arguments gen_ai.tool.args gcp.vertex.agent.tool_call_args ai.toolCall.args
    ai.toolCall.input tool_arguments gen_ai.tool.input gen_ai.prompt""".split()
_TOOL_OUTPUT = """gen_ai.tool.call.result gen_ai.output gcp.vertex.agent.tool_response ai.toolCall.result
    ai.toolCall.output tool_response gen_ai.tool.output gen_ai.completion""".split()
_MESSAGES = {
    "input": "gen_ai.input.messages ai.prompt.messages gcp.vertex.agent.llm_request gen_ai.prompt".split(),
    "output": "gen_ai.output.messages gcp.vertex.agent.llm_response gen_ai.completion".split(),
}
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_OF_A_TOOL = re.compile(r"(?:tool|function)(?:call)?(?:name|args|arguments|input|output|result|response|id)$")


def kind_of(span: Span) -> str | None:
    """ "tool", "model" or "agent"; "other" for a span that says it is none of them; None for one that does not say."""
    said = [word(span.attributes[key]) for key in _KIND if key in span.attributes]
    if kind := next(filter(None, map(_KIND_OF.get, said)), None):
        return kind
    if said:
        return "other"
    is_tool = span.get("gen_ai.tool.name", "ai.toolCall.name") and not span.get("gen_ai.request.model")
    return "tool" if is_tool else "model" if span.get("gen_ai.request.model") else None


def looks_like_a_tool(span: Span) -> bool:
    named = kind_of(span) is None and re.search(r"(?i)(?<![a-z])tool(?![a-z])|tools/call|^toolcall", span.name[:200])
    return bool(named) or any(
        _OF_A_TOOL.search(word(key)) for key, value in span.attributes.items() if value and ".0." not in key
    )


def is_plumbing(span: Span) -> bool:
    """A request or a query that the program made for itself."""
    return kind_of(span) is None and any(key.startswith(("http.", "db.", "rpc.", "url.")) for key in span.attributes)


def agent_of(span: Span) -> Any:
    is_named_by_span = span.get("openinference.span.kind") == "AGENT"
    return span.get("gen_ai.agent.name", "agent.name") or (span.name if is_named_by_span else None)


def call_of(span: Span) -> Call:
    name = span.get("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name") or span.name
    given = span.get(*_TOOL_INPUT, *_VALUES["input"]) or _event(span, "gen_ai.tool.message").get("content")
    if given is None and (listed := _tool_part(span, "input")):
        given = listed.get("arguments")
    id = span.get("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
    return Call(str(name), given, None if id is None else str(id), span.start, span.index)


def result_of(span: Span) -> Result:
    """Its content is None where the span has none."""
    output = span.get(*_TOOL_OUTPUT, *_VALUES["output"])
    if documents := indexed(span.attributes, "retrieval.documents"):
        output = "\n\n".join(as_text(document.get("document.content")) for document in documents)
    elif output is None:
        output = decoded(_event(span, "gen_ai.choice").get("message")) or _tool_part(span, "output").get("response")
    elif span.get("ai.toolCall.name") and str(output).startswith('"'):
        output = decoded(output)
    result = outputs.opened(output)
    if span.failed or word(span.get("gen_ai.tool.status")) == "error":
        result.failed, result.content = True, result.content or span.error
    return result


def usage_in(span: Span) -> Usage:
    def first(*names: str) -> Any:
        value = span.get(*names)
        return float(value) if isinstance(value, str) and re.fullmatch(r"\d{1,15}(?:\.\d{1,20})?", value) else value

    def count(new: str, old: str) -> Any:
        keys = (f"gen_ai.usage.{new}_tokens", f"gen_ai.usage.{old}_tokens", f"llm.token_count.{old}")
        return first(*keys, f"ai.usage.{new}Tokens", f"ai.usage.{old}Tokens")

    sides = [first(f"gen_ai.usage.{side}_cost") for side in ("input", "output")]
    cost = first("llm.cost.total", "gen_ai.usage.cost", "operation.cost")
    if cost is None and all(isinstance(side, int | float) for side in sides):
        cost = round(sum(sides), 12)
    model = span.get(
        "gen_ai.response.model", "llm.model_name", "gen_ai.request.model", "langfuse.observation.model.name"
    )
    counts = {"prompttokens": count("input", "prompt"), "completiontokens": count("output", "completion")}
    return usage_of(Fields.of({"model": model, "cost": cost, **counts}))


def messages_of(span: Span, side: Side, accounts: Accounts) -> list[Message]:
    """What a model was given, or what it gave. Of several answers, only the first was taken."""
    role = "user" if side == "input" else "assistant"
    if spelled := _flattened(span, side) or _as_events(span, side):
        return [message for item in spelled for message in normalise(item, accounts, role)]
    said, calls = span.get("ai.response.text"), span.get("ai.response.toolCalls")
    if side == "output" and (said is not None or calls is not None):
        response = {"content": said, "tool_calls": calls, "reasoning": span.get("ai.response.reasoning")}
        return normalise(response, accounts, role)
    if side == "output" and (said := as_text(span.get("gen_ai.output"))):
        listed = [call for call in objects(parsed(said)) if "tool.name" in call]
        return normalise({"tool_calls": listed} if listed else {"content": said}, accounts, role)
    given = span.get(*_MESSAGES[side], *(_VALUES[side] if kind_of(span) == "model" else ()))
    value = decoded(given)
    if side == "output" and span.get("gen_ai.output.messages") is not None:
        value = objects(value)[:1]
    found = within(value, accounts, role)
    if side == "output" and value:
        accounts.holds(span.node, value)
        if not found and kind_of(span) == "model":  # a structured answer
            return [Message(role, as_text(value))]
    return found


def exchanged(span: Span, side: Side, accounts: Accounts) -> list[Message]:
    """What the outermost span of a trace was asked, or what it answered."""
    value = decoded(span.get(*_VALUES[side], *(["ai.prompt"] if side == "input" else [])))
    return within(value, accounts, "user" if side == "input" else "assistant")


def _flattened(span: Span, side: Side) -> list[dict[str, Any]]:
    """Messages that are spelled an attribute to a field."""
    found = []
    for m in indexed(span.attributes, f"llm.{side}_messages"):  # OpenInference
        parts = [as_text(part.get("message_content.text")) for part in indexed(m, "message.contents")]
        calls = [
            {key.rpartition(".")[2]: value for key, value in call.items()} for call in indexed(m, "message.tool_calls")
        ]
        about = {key: m.get(f"message.{key}") for key in ("role", "tool_call_id")}
        about["tool_name"] = m.get("message.name") if about["role"] == "tool" else None
        found.append({**about, "content": m.get("message.content") or "\n".join(parts), "tool_calls": calls})
    for m in [] if found else indexed(span.attributes, "gen_ai.prompt" if side == "input" else "gen_ai.completion"):
        found.append({**m, "tool_calls": indexed(m, "tool_calls")})
    return found


def _as_events(span: Span, side: Side) -> list[dict[str, Any]]:
    found = []
    logged = objects(decoded(span.get("events")))  # as pydantic-ai once put them into an attribute
    for name, attributes in [*span.events, *((str(event.get("event.name")), event) for event in logged)]:
        named = _MESSAGE_EVENT.fullmatch(name) if side == "input" else None
        if named or (side == "output" and name == "gen_ai.choice"):
            body = decoded(attributes.get("message", attributes.get("content")))
            is_whole = isinstance(body, dict) and not body.keys().isdisjoint(("role", "content", "tool_calls"))
            said = body if isinstance(body, list) else attributes.get("message", attributes.get("content"))
            item = body if is_whole and "message" in attributes else {**attributes, "message": None, "content": said}
            found.append({"role": named[1] if named else "assistant", **item})
    return found if side == "input" else found[:1]


def _event(span: Span, name: str) -> dict[str, Any]:
    return next((attributes for its, attributes in span.events if its == name), {})


def _tool_part(span: Span, side: Side) -> Fields:
    """Some put a tool's arguments and result into messages, as for a model."""
    messages = objects(decoded(span.get(f"gen_ai.{side}.messages")))
    return Fields.of(next((part for message in messages for part in objects(message.get("parts"))), None))

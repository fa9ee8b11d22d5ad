"""The traces of the OpenAI Agents SDK, as each trace's and each span's `export()` gives them."""

from collections.abc import Iterator
from typing import Any

from graphmem.ingest import spans, traces
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields, top_objects
from graphmem.ingest.messages.usage import usage_of
from graphmem.runs.model import Run, records

RANK = 14
NAME = "OpenAI Agents SDK trace"
ONE_PER_FILE = True

_KINDS = {"function": "TOOL", "generation": "LLM", "response": "LLM", "agent": "AGENT"}


def _spans(document: Any) -> Iterator[dict[str, Any]]:
    for item in top_objects(document):
        if isinstance(item.get("span_data"), dict):
            yield item
        else:
            yield from _spans(records(item, "data", "spans"))


def matches(document: Any) -> bool:
    return next(_spans(document), None) is not None


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    return traces.runs_of(NAME, (_span(*each) for each in enumerate(_spans(document))), accounts)


def _span(index: int, item: dict[str, Any]) -> spans.Span:
    fields, data = Fields.of(item), Fields.of(item["span_data"])
    kind = _KINDS.get(data.kind, "CHAIN")
    if data.kind == "handoff" and (to := data.label("toagent")):  # it has this span in place of its call's
        name = "transfer_to_" + "".join(letter if letter.isalnum() else "_" for letter in to.lower())
        kind, data = "TOOL", Fields(name=name, input="{}", output={"assistant": to})
    about = Fields(data | fields | {"output": data.first("output", "response")})
    span = spans.converted(index, item, about, fields.text("traceid"), fields.label("parentid"), kind, usage_of(data))
    error = fields.inner("error")
    span.failed = bool(fields.get("error"))
    span.error = ": ".join(filter(None, (error.text("message"), error.inner("data").text("error"))))
    return span

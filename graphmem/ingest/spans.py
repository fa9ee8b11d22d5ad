"""A span, and OpenTelemetry's JSON encodings of one: OTLP, Tempo, Jaeger, Zipkin, or an SDK's own."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from graphmem.ingest.messages.fields import Fields, decoded, top_objects
from graphmem.ingest.messages.records import Usage
from graphmem.runs.model import first_of, objects, timestamp

_CONTAINERS = """resourceSpans resource_spans batches data
    scopeSpans scope_spans instrumentationLibrarySpans spans""".split()
_SPAN_IDS = ("spanId", "spanID", "span_id")


@dataclass(eq=False)
class Span:
    index: int
    trace: str
    id: str
    parent: str | None
    name: str
    start: int | None
    end: int | None
    failed: bool
    error: str
    attributes: dict[str, Any]
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # each one's name and attributes
    node: Any = None  # where it is in the document

    @property
    def seconds(self) -> float | None:
        return (self.end - self.start) / 1e6 if self.start and self.end and self.end >= self.start else None

    def get(self, *keys: str) -> Any:
        return next((self.attributes[key] for key in keys if self.attributes.get(key) is not None), None)


def raw_spans(document: Any) -> Iterator[dict[str, Any]]:
    for item in top_objects(document):
        identified = isinstance(item.get("context"), dict) or not item.keys().isdisjoint(_SPAN_IDS)
        identified |= {"traceId", "id"} <= item.keys()  # the JavaScript SDK's, and Zipkin's
        if identified and ("name" in item or "operationName" in item) and ("attributes" in item or "tags" in item):
            yield item
        else:
            for key in _CONTAINERS:
                yield from raw_spans(item[key]) if isinstance(item.get(key), list) else ()


def parse(index: int, raw: dict[str, Any]) -> Span:
    context, attributes = raw.get("context") or raw, _attributes(raw.get("attributes", raw.get("tags")))
    parent = first_of(raw, "parentSpanId", "parent_span_id", "parent_id", "parent", "parentId", "parentSpanContext")
    parent = parent or next(iter(objects(raw.get("references"))), None)
    parent = first_of(parent, *_SPAN_IDS) if isinstance(parent, dict) else parent
    start = timestamp(
        first_of(raw, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timestamp")
    )
    end = timestamp(first_of(raw, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime"))
    if end is None and start is not None and type(raw.get("duration")) in (int, float):  # in microseconds
        end = timestamp(start + raw["duration"])
    status = raw["status"] if isinstance(raw.get("status"), dict) else raw
    code = str(first_of(status, "code", "status_code") or attributes.get("otel.status_code")).upper()
    trace = first_of(context, "traceId", "traceID", "trace_id")
    events = [
        (str(event.get("name")), _attributes(event.get("attributes", event.get("fields"))))
        for event in objects(raw.get("events", raw.get("logs")))
    ]
    raised = next((about.get("exception.message") for _, about in events if "exception.message" in about), None)
    return Span(
        index,
        f"{trace:032x}" if isinstance(trace, int) else str(trace or ""),
        str(first_of(context, *_SPAN_IDS, "id")),
        None if parent is None else str(parent),
        str(raw.get("name", raw.get("operationName"))),
        start,
        end,
        code in ("2", "ERROR", "STATUS_CODE_ERROR") or attributes.get("error") is True or "error.type" in attributes,
        str(
            first_of(status, "message", "description", "status_message") or raised or attributes.get("error.type") or ""
        ),
        attributes,
        events,
        raw,
    )


def converted(
    index: int, node: Any, fields: Fields, trace: str, parent: str | None, kind: str | None, usage: Usage
) -> Span:
    """A record of another tracer, as the span that OpenInference would have written."""
    given, gave = (fields.get(side) for side in ("input", "output"))
    attributes = {
        "openinference.span.kind": kind,
        "input.value": decoded(given) if isinstance(given, str) and given[:1] == '"' else given,
        "output.value": decoded(gave) if isinstance(gave, str) and gave[:1] == '"' else gave,
        "llm.model_name": usage.model,
        "llm.token_count.prompt": usage.tokens_in,
        "llm.token_count.completion": usage.tokens_out,
        "llm.cost.total": usage.cost,
    }
    start, end = timestamp(fields.first("starttime", "startedat")), timestamp(fields.first("endtime", "endedat"))
    stated = {key: value for key, value in attributes.items() if value is not None}
    return Span(index, trace, fields.text("id"), parent, fields.text("name"), start, end, False, "", stated, node=node)


def _attributes(given: Any) -> dict[str, Any]:
    if isinstance(given, dict):
        return given
    return {str(pair.get("key")): _value(pair.get("value")) for pair in objects(given)}


def _value(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(value, dict):
        return value
    kind = next(iter(value), "")
    inner: Any = value.get(kind)
    if kind in ("arrayValue", "array_value"):
        return [_value(item) for item in inner.get("values", ())]
    return _attributes(inner.get("values")) if kind in ("kvlistValue", "kvlist_value") else inner


def indexed(attributes: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    """The list that attributes such as `prefix.0.role` and `prefix.1.role` spell out."""
    found: dict[int, dict[str, Any]] = {}
    for key, value in attributes.items():
        if key.startswith(prefix + "."):
            number, _, rest = key[len(prefix) + 1 :].partition(".")
            if number.isdecimal() and len(number) < 9:
                found.setdefault(int(number), {})[rest] = value
    return [found[number] for number in sorted(found)]

"""OpenTelemetry spans in any of their JSON encodings: OTLP, Tempo, Jaeger, or the Python SDK's own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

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

    def get(self, *keys: str) -> Any:
        return next((self.attributes[key] for key in keys if self.attributes.get(key) is not None), None)


def raw_spans(document: Any) -> Iterator[dict[str, Any]]:
    for item in objects(document if isinstance(document, list) else [document]):
        identified = isinstance(item.get("context"), dict) or not item.keys().isdisjoint(_SPAN_IDS)
        if identified and ("name" in item or "operationName" in item) and ("attributes" in item or "tags" in item):
            yield item
        else:
            for key in _CONTAINERS:
                yield from raw_spans(item[key]) if isinstance(item.get(key), list) else ()


def parse(index: int, raw: dict[str, Any]) -> Span:
    context, attributes = raw.get("context") or raw, _attributes(raw.get("attributes", raw.get("tags")))
    parent = first_of(raw, "parentSpanId", "parent_span_id", "parent_id", "parent")
    parent = parent or next(iter(objects(raw.get("references"))), None)
    parent = first_of(parent, "span_id", "spanID") if isinstance(parent, dict) else parent
    start = timestamp(first_of(raw, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime"))
    end = timestamp(first_of(raw, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime"))
    if end is None and start is not None and type(raw.get("duration")) is int:  # Jaeger's, in microseconds
        end = timestamp(start + raw["duration"])
    status = raw["status"] if isinstance(raw.get("status"), dict) else raw
    code = str(first_of(status, "code", "status_code") or attributes.get("otel.status_code")).upper()
    trace = first_of(context, "traceId", "traceID", "trace_id")
    return Span(
        index,
        f"{trace:032x}" if isinstance(trace, int) else str(trace or ""),
        str(first_of(context, *_SPAN_IDS)),
        None if parent is None else str(parent),
        str(raw.get("name", raw.get("operationName"))),
        start,
        end,
        code in ("2", "ERROR", "STATUS_CODE_ERROR") or attributes.get("error") is True or "error.type" in attributes,
        str(first_of(status, "message", "description", "status_message") or attributes.get("error.type") or ""),
        attributes,
    )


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

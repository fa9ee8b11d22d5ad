"""The body of an OTLP/HTTP request, as the JSON that a collector's file would hold."""

import base64
import zlib
from typing import Any

import orjson
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from graphmem.ingest import spans
from graphmem.values.errors import InputError, LimitError

PATH = "/v1/traces"
MAX_BODY = 64 * 2**20  # bytes, packed or unpacked. An exporter's batch is 512 spans, each of which may hold a prompt
PROTOBUF, JSON = "application/x-protobuf", "application/json"
_WINDOWS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}
ENCODINGS = ("identity", *_WINDOWS)


def decoded(body: bytes, type: str, encoding: str, most: int) -> Any:
    if encoding in _WINDOWS:
        body = _unpacked(body, encoding, most)
    try:
        document = orjson.loads(body) if type == JSON else _from_protobuf(body)
    except (ValueError, DecodeError):
        raise InputError(f"the body is no ExportTraceServiceRequest in {type}") from None
    if not isinstance(document, dict) or (document and not document.keys() & {"resourceSpans", "resource_spans"}):
        raise InputError("the body has no resourceSpans")
    if not isinstance(document.get("resourceSpans") or document.get("resource_spans") or [], list):
        raise InputError("resourceSpans must be a list")
    return document


def _unpacked(body: bytes, encoding: str, most: int) -> bytes:
    unpacking = zlib.decompressobj(_WINDOWS[encoding])
    try:
        body = unpacking.decompress(body, most + 1)
    except zlib.error:
        raise InputError(f"the body is not {encoding}") from None
    if len(body) > most:
        raise LimitError(f"the body unpacks to over the limit of {most:,} bytes")
    if not unpacking.eof or unpacking.unused_data:
        raise InputError(f"the body is not one whole {encoding} stream")
    return body


def _from_protobuf(body: bytes) -> Any:
    """OTLP's JSON differs from protobuf's own, which has ids in base64."""
    document = MessageToDict(ExportTraceServiceRequest.FromString(body))
    for span in spans.raw_spans(document):
        for name in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[name] = base64.b64decode(span[name]).hex()
    return document

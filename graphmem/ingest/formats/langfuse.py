"""Langfuse: traces with their observations, as its page and its API give them, or observations alone."""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.ingest import outcomes, spans, traces
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields, decoded, top_objects, word
from graphmem.ingest.messages.records import Usage
from graphmem.ingest.messages.usage import tokens_of
from graphmem.runs.model import Run, objects

RANK = 12
NAME = "Langfuse trace"
ONE_PER_FILE = True

_KINDS = {"GENERATION": "LLM", "SPAN": None, "EVENT": None} | {
    kind: kind for kind in ("TOOL", "RETRIEVER", "AGENT", "CHAIN", "EVALUATOR", "EMBEDDING", "GUARDRAIL")
}
# Of the attributes of the OpenTelemetry span that an observation was made from: what it is, and what it called.
_KEPT = re.compile(r".{0,20}(?:span\.kind|operation\.name|operationId)|(?:gen_ai\.tool|tool|ai\.toolCall)[._].{1,20}")


def _records(
    document: Any, trace: dict[str, Any] | None = None
) -> Iterator[tuple[dict[str, Any], dict[str, Any] | None]]:
    """Each observation, with the trace that holds it."""
    for item in top_objects(document):
        if isinstance(item.get("observations"), list):
            yield from _records(item["observations"], item["trace"] if isinstance(item.get("trace"), dict) else item)
        elif (
            word(item.get("type")).upper() in _KINDS
            and "id" in item
            and (trace or "traceId" in item or "trace_id" in item)
        ):
            yield item, trace
        else:
            yield from _records(item.get("data") or item.get("trace"))


def matches(document: Any) -> bool:
    return next(_records(document), None) is not None


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    found, owners = list[spans.Span](), dict[str, dict[str, Any]]()
    for index, (item, trace) in enumerate(_records(document)):
        found.append(span := _span(index, item, trace))
        if trace:
            owners[span.trace] = trace
    starts = {span.trace: span.start for span in sorted(found, key=lambda span: -(span.start or 0))}
    for id, trace in owners.items():  # it has the task and the answer
        whole = spans.converted(len(found), {}, Fields.of(trace), id, None, "CHAIN", Usage())
        whole.id, whole.start = f"trace {id}", starts[id]
        found.append(whole)
        accounts.read(*(value for key, value in trace.items() if key != "observations"))
        accounts.opened(trace)
    for item in top_objects(document):
        if "observations" in item and isinstance(item.get("trace"), dict):
            accounts.read(item["trace"])  # it has them all again
    for run in traces.runs_of(NAME, found, accounts):
        scores = objects(owners.get(run.id or "", {}).get("scores"))
        whole_run = (
            (s.get("name"), s.get("stringValue") or s.get("value")) for s in scores if not s.get("observationId")
        )
        yield run.describe({"reward": outcomes.reward_among(whole_run)})


def _span(index: int, item: dict[str, Any], trace: dict[str, Any] | None) -> spans.Span:
    fields = Fields.of(item)
    counts = fields.inner("usagedetails")
    # Each kind of token, such as cached input, is listed once.
    read, written = (int(sum(counts.number(key) or 0 for key in counts if side in key)) for side in ("input", "output"))
    cost = fields.inner("costdetails").number("total") or fields.number("totalcost", "calculatedtotalcost") or None
    usage = Usage(fields.label("model", "providedmodelname"), *tokens_of(fields.inner("usage")), cost)
    usage = Usage(None, read or None, written or None).over(usage)
    id = fields.label("traceid") or str((trace or {}).get("id", ""))
    span = spans.converted(
        index, item, fields, id, fields.label("parentobservationid"), _KINDS[word(item["type"]).upper()], usage
    )
    span.failed, span.error = fields.get("level") == "ERROR", fields.text("statusmessage")
    if isinstance(original := Fields.of(decoded(fields.get("metadata"))).get("attributes"), dict):
        span.attributes = {key: value for key, value in original.items() if _KEPT.fullmatch(key)} | span.attributes
    return span

"""LangSmith's runs, which are spans: a flat list, or a tree of `child_runs`."""

from collections.abc import Iterator
from typing import Any

from graphmem.ingest import outcomes, spans, traces
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields, top_objects
from graphmem.ingest.messages.usage import usage_of
from graphmem.runs.model import Run

RANK = 13
NAME = "LangSmith runs"
ONE_PER_FILE = True


def _runs(document: Any, parent: str | None = None) -> Iterator[tuple[dict[str, Any], str | None]]:
    for item in top_objects(document):
        if "run_type" in item and "name" in item:
            yield item, str(item["parent_run_id"]) if item.get("parent_run_id") else parent
            yield from _runs(item.get("child_runs"), str(item.get("id")))
        elif isinstance(item.get("runs"), list):
            yield from _runs(item["runs"])


def matches(document: Any) -> bool:
    return next(_runs(document), None) is not None


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    listed = {str(item.get("id", index)): (item, parent) for index, (item, parent) in enumerate(_runs(document))}
    accounts.read(*(item for item, _ in _runs(document)))  # a run may be both listed and nested
    found = [
        _span(index, item, parent, _trace(id, listed)) for index, (id, (item, parent)) in enumerate(listed.items())
    ]
    for run in traces.runs_of(NAME, found, accounts):
        feedback = listed.get(run.id or "", ({},))[0].get("feedback_stats") or {}
        yield run.describe(
            {"reward": outcomes.reward_among((key, Fields.of(of).get("avg")) for key, of in feedback.items())}
        )


def _trace(id: str, listed: dict[str, tuple[dict[str, Any], str | None]]) -> str:
    for _ in range(200):
        item, parent = listed.get(id, ({}, None))
        if item.get("trace_id") or parent is None:
            return str(item.get("trace_id") or id)
        id = parent
    return id


def _span(index: int, item: dict[str, Any], parent: str | None, trace: str) -> spans.Span:
    fields = Fields.of(item)
    given, gave, extra = fields.get("inputs"), fields.get("outputs"), fields.inner("extra")
    if item["run_type"] == "tool":
        given, gave = _sole(given, "input"), _sole(gave, "output")
    usage = usage_of(fields, 0).over(usage_of(Fields.of(gave)))
    usage.model = extra.inner("metadata").label("lsmodelname") or usage.model
    if usage.cost is None and isinstance(cost := fields.get("totalcost"), str) and cost.replace(".", "", 1).isdecimal():
        usage.cost = float(cost)
    about = Fields(fields | {"input": given, "output": gave})
    span = spans.converted(index, item, about, trace, parent, str(item["run_type"]), usage)
    span.failed, span.error = bool(fields.get("error")) or fields.get("status") == "error", fields.text("error")
    span.attributes |= {"tool.id": extra.get("toolcallid"), "agent.name": extra.inner("metadata").get("lcagentname")}
    return span


def _sole(value: Any, key: str) -> Any:
    """Inputs and outputs must be objects, so any other value is put under one key."""
    return value[key] if isinstance(value, dict) and value.keys() == {key} else value

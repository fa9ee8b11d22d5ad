"""Inspect's logs: a run for each sample. Its events give the times and tokens, and the steps that its messages lack."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from graphmem.ingest import outcomes
from graphmem.ingest.messages import outputs
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.normaliser import normalise
from graphmem.ingest.messages.records import Message
from graphmem.ingest.messages.transcript import messages_in, transcribe
from graphmem.ingest.messages.usage import usage_of
from graphmem.runs.model import Run, objects, records, timestamp

RANK = 32
NAME = "Inspect log"

_COPIES = ("state", "store", "sample_init", "score", "span_begin", "span_end")  # events that only repeat or mark


def _samples(document: Any) -> list[dict[str, Any]]:
    if not isinstance(document, dict):
        return []
    found = objects(document.get("samples")) if "eval" in document else [document] if "epoch" in document else []
    return [sample for sample in found if isinstance(sample.get("messages"), list)]


def matches(document: Any) -> bool:
    return bool(_samples(document))


def read(document: dict[str, Any], accounts: Accounts) -> Iterator[Run]:
    task = Fields.of(document).inner("eval").label("task")
    accounts.read(*(document.get(key) for key in ("eval", "plan", "results", "reductions")))
    for sample in _samples(document):
        accounts.read(*(sample.get(key) for key in ("metadata", "store", "output", "events_data", "attachments")))
        _attach([sample["messages"], sample.get("events")], sample.get("attachments") or {})
        run = transcribe(NAME, _with_events(sample, accounts), accounts)
        label, epoch = "-".join(map(str, filter(None, (task, str(sample.get("id", "")))))), sample.get("epoch", 1)
        scores = [score.get("value") for score in objects(list((sample.get("scores") or {}).values()))]
        reward = next((reward for reward in map(outcomes.reward_of, scores) if reward is not None), None)
        yield run.describe(
            {"id": label if epoch == 1 else f"{label}-epoch-{epoch}", "task_id": label, "reward": reward}
        )


def _attach(node: Any, attachments: dict[str, Any]) -> None:
    """Put long texts back where they were. An image stays a reference."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        if isinstance(value, str) and value.startswith("attachment://"):
            node[key] = attachments.get(value.removeprefix("attachment://"), value)
        else:
            _attach(value, attachments)


def _with_events(sample: dict[str, Any], accounts: Accounts) -> Iterator[Message]:
    """The messages are the main conversation as it ended. Sub-agents, and what was trimmed, are only in events."""
    waiting = deque(messages_in(records(sample, "messages"), accounts))
    said = {message.id: message for message in waiting if message.id}
    results = {result.id: result for message in waiting for result in message.results}
    spans = {event.get("id"): event for event in objects(sample.get("events")) if event.get("event") == "span_begin"}
    for event in _flattened(sample.get("events")):
        fields, ended = Fields.of(event), timestamp(event.get("completed") or event.get("timestamp"))
        within = _enclosing(event, spans)
        if event.get("event") in _COPIES or "scorer" in within or "scorers" in within:
            accounts.read(event)
        elif event.get("event") == "model":
            accounts.read(event.get("input"), event.get("call"), output := event.get("output"))
            for message in normalise(next(iter(objects(Fields.of(output).get("choices"))), None), accounts):
                usage = usage_of(Fields.of(output))
                usage.duration = Fields.of(output).number("time")
                if listed := said.pop(message.id or "", None):
                    while waiting[0] is not listed:
                        said.pop(waiting[0].id or "", None)
                        yield waiting.popleft()
                    message = waiting.popleft()
                else:
                    while waiting and waiting[0].role in ("system", "user"):
                        yield waiting.popleft()
                    message.sub_agent = within.get("agent") if "tool" in within or "handoff" in within else None
                message.at, message.usage = ended, usage
                yield message
        elif event.get("event") == "tool":
            accounts.read(event)
            result = results.get(fields.label("id"))
            if result is None:
                yield Message("tool", parts=[result := outputs.result_of(fields, event)])
            result.at, result.duration = ended, fields.number("workingtime")
        elif "tool" in within:  # such as the sandbox's own record of a command
            accounts.read(event)
    yield from waiting


def _flattened(events: Any) -> Iterator[dict[str, Any]]:
    for event in objects(events):
        yield from _flattened(event.get("events"))
        yield event


def _enclosing(event: dict[str, Any], spans: dict[Any, dict[str, Any]]) -> dict[str, str]:
    """The name of the nearest span of each type around an event."""
    found, span = dict[str, str](), spans.get(event.get("span_id"))
    for _ in range(50):
        if span is None:
            break
        found.setdefault(str(span.get("type")), str(span.get("name")))
        span = spans.get(span.get("parent_id"))
    return found

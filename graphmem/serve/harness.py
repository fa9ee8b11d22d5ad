"""What the black-box routes say: an answer to score, and a trace of what the memory did."""

from datetime import datetime
from typing import Any

from pydantic import Field

from graphmem.ledger import claims
from graphmem.ledger.log import CLAIMS
from graphmem.memory import Memory
from graphmem.serve import results
from graphmem.values import times
from graphmem.values.names import as_text

_TRACED = (*CLAIMS, "observation", "retract")


class Scored(results.Recalled):
    answer: str | None = Field(
        description="The values of the slot that is asked for, or else the best text. Null if it has lapsed."
    )
    answers: list[str] = Field(description="The same values, one by one.")


class Event(results.Result):
    id: str
    op: str = Field(description='"observation", "add", "end" or "retract".')
    recorded_at: datetime
    text: str | None = None
    claim: results.Claim | None = None
    source: str | None = Field(
        default=None, description="The observation that states a claim, or what a retraction takes back."
    )


class Trace(results.Answer):
    events: list[Event] = Field(description="Oldest first.")


def answered(recalled: dict[str, Any]) -> dict[str, Any]:
    facts, texts = recalled["facts"], [item["text"] for item in recalled["evidence"]]
    slots = [(fact["subject"], fact["relation"]) for fact in facts]
    values = [as_text(fact["object"]) for fact, slot in zip(facts, slots, strict=True) if slot == slots[0]]
    values = values or ([] if recalled["unknown"] else texts[:1])
    return recalled | {"answer": ", ".join(values) or None, "answers": values}


def trace(mem: Memory, limit: int) -> Trace:
    """The latest entries of the log, as far as a read may see them."""
    events = []
    with mem._ledger.read() as snap:
        for entry in snap.entries(after=max(snap.head.seq - limit, 0)):
            if entry.op in _TRACED and claims.hidden_part(snap, entry.seq) != "whole":
                event = Event(id=entry.public_id, op=entry.op, recorded_at=times.to_datetime(entry.recorded))
                if entry.op == "observation":
                    event.text = claims.observation(snap, entry).text
                elif entry.op == "retract":
                    event.source = snap.find(entry.body["target"]).public_id
                else:
                    said = claims.claim(snap, entry)
                    event.claim, event.source = results.Claim.model_validate(said), said.observation
                events.append(event)
        return Trace(events=events, truncated=snap.head.seq > limit)

"""What an extractor is given, and what it gives back. It only proposes: the rules of time decide."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Literal, Protocol

from graphmem.values.records import Cardinality, Fact, Mention, Observation, Status
from graphmem.values.times import Period, When


@dataclass(frozen=True, slots=True)
class Message:
    """A stored text, and what the store knew when it was said."""

    text: str
    speaker: str
    observed_at: datetime
    facts: Callable[[str], Sequence[Fact]] = lambda subject: ()  # those that held of a subject
    earlier: Callable[[], Sequence[Observation]] = lambda: ()  # the speaker's nearest statements in meaning


@dataclass(frozen=True, slots=True)
class Proposal:
    """A claim that `quote`, a part of the text, states. An end takes its time from `valid_to`.

    A day, a month or a year is vague: it is moved past the last moment in it when the old value was said to hold.
    """

    subject: Mention
    relation: str
    object: Mention | None
    _: KW_ONLY
    quote: str
    op: Literal["add", "end"] = "add"
    valid_from: When | Period | None = None
    valid_to: When | Period | None = None
    status: Status = "asserted"
    confidence: float | None = None
    cardinality: Cardinality | None = None  # for a relation that is new to the namespace
    ongoing: bool = False  # it is said to hold now, whatever was learned about the time since `valid_from`


@dataclass(frozen=True, slots=True)
class Outdated:
    """An earlier observation, by id, that `quote` shows to hold no longer."""

    observation: str
    _: KW_ONLY
    quote: str


class Extractor(Protocol):
    def extract(self, message: Message) -> Iterable[Proposal | Outdated]: ...


def span_of(text: str, quote: object) -> list[int] | None:
    """Where a quotation stands in a text, whatever its case and spacing."""
    if not isinstance(quote, str) or not quote.strip():
        return None
    if (start := text.find(quote)) >= 0:
        return [start, start + len(quote)]
    found = re.search(r"\s+".join(map(re.escape, quote.split())), text, re.IGNORECASE)
    return list(found.span()) if found else None

"""What `recall` and `brief` give, and how it is put to a model."""

from dataclasses import dataclass, field
from datetime import datetime

from graphmem.recall.prompts import Line, escaped, fitted, label
from graphmem.values.names import Scalar
from graphmem.values.records import Fact, Unknown
from graphmem.values.rows import Record, Rows, Sections, cell, shorten


@dataclass(frozen=True, slots=True)
class Correction(Record):
    """The question rests on a value that no longer holds."""

    _shown = ("subject", "relation", "outdated", "since", "now")

    subject: Scalar
    relation: str
    outdated: Scalar
    since: datetime | None
    fact: Fact  # the outdated one
    current: tuple[Fact, ...]  # what took its place; nothing, if that is unknown

    @property
    def now(self) -> str:
        return cell([fact.object for fact in self.current]) or "unknown"


@dataclass(frozen=True, slots=True)
class Evidence(Record):
    """A stored text. Its `score` is the sum of its `parts`, times its `fade`."""

    _shown = ("id", "score", "speaker", "observed_at", "text", "reason")

    id: str
    text: str
    score: float
    stale: bool  # it is, or may be, outdated
    reason: str | None  # why it is stale, or why it was brought in
    speaker: str | None
    kind: str
    thread: str | None
    observed_at: datetime
    recorded_at: datetime
    parts: dict[str, float] = field(hash=False)
    fade: float


@dataclass(frozen=True, slots=True)
class Note(Record):
    """An observation with its age in days, counted from when it was last said or confirmed."""

    _shown = ("id", "kind", "speaker", "age", "fade", "text", "reason")

    id: str
    kind: str
    speaker: str | None
    thread: str | None
    observed_at: datetime
    age: float
    fade: float
    text: str
    stale: bool
    reason: str | None


@dataclass(frozen=True, slots=True, repr=False)
class Recall(Sections):
    question: str
    corrections: Rows[Correction]
    facts: Rows[Fact]
    unknown: Rows[Unknown]
    evidence: Rows[Evidence]
    suppressed: Rows[Evidence]
    _sources: dict[str, str] = field(compare=False)  # the latest observation behind each fact

    def to_prompt(self, budget: int = 1500) -> str:
        """All but what is suppressed, most important first, in at most `budget` tokens."""
        sections = {
            "Corrections to the question": [Line(self._correction(item)) for item in self.corrections],
            "Facts": [Line(_fact(fact, self._sources)) for fact in self.facts],
            "No longer known": [Line(_unknown(slot, self._sources)) for slot in self.unknown],
            "Evidence": [_said(item) for item in self.evidence],
        }
        return fitted(sections, budget)

    def _correction(self, item: Correction) -> str:
        now = "; ".join(_fact(fact, self._sources) for fact in item.current) or "unknown"
        return f"{_triple(item.fact)} stopped holding on {_day(item.since)}. Now: {now}"

    def __repr__(self) -> str:
        return self._tables() or "nothing recalled"


@dataclass(frozen=True, slots=True, repr=False)
class Brief(Sections):
    notes: Rows[Note]
    facts: Rows[Fact]
    unknown: Rows[Unknown]
    _sources: dict[str, str] = field(compare=False)

    def to_prompt(self, budget: int = 1500) -> str:
        sections = {
            "Notes": [_said(note) for note in self.notes],
            "Facts": [Line(_fact(fact, self._sources)) for fact in self.facts],
            "No longer known": [Line(_unknown(slot, self._sources)) for slot in self.unknown],
        }
        return fitted(sections, budget)

    def __repr__(self) -> str:
        return self._tables() or "nothing to report"


def _day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else "an unknown date"


def _triple(fact: Fact) -> str:
    subject, object = (shorten(end, 300) if isinstance(end, str) else end for end in (fact.subject, fact.object))
    return f"{escaped(subject)} {label(fact.relation)} {escaped(object)}"


def _fact(fact: Fact, sources: dict[str, str]) -> str:
    until = f" until {_day(fact.valid_to)}" if fact.valid_to else ""
    return f"{_triple(fact)} (from {_day(fact.valid_from)}{until}; source {label(sources[fact.id])})"


def _unknown(slot: Unknown, sources: dict[str, str]) -> str:
    why = f"{label(slot.depended_on)} changed" if slot.depended_on else slot.reason
    return f"{_triple(slot.fact)} held only until {_day(slot.since)} ({why}; source {label(sources[slot.fact.id])})"


def _said(item: Evidence | Note) -> Line:
    who = label(item.speaker or item.kind) + (f", {label(item.kind)}" if isinstance(item, Note) else "")
    warning = f", OUTDATED? {escaped(item.reason)}" if item.stale else ""
    return Line(f"{_day(item.observed_at)}, {who}, source {label(item.id)}{warning}", item.text)

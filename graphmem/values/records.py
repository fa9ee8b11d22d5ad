"""The records that reads and writes return. All are frozen, and all times are aware UTC."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from graphmem.values.names import Name, Scalar, Term, Value
from graphmem.values.rows import Record, Rows, cell, shorten

Status = Literal["asserted", "planned", "uncertain", "hypothetical"]
Cardinality = Literal["one", "many"]
StepStatus = Literal["ok", "error", "missing"]

REPLY = "reply"  # the tool of a step in which the agent speaks instead of calling something


@dataclass(frozen=True, slots=True)
class Claim(Record):
    """Something said. An end (`op == "end"`) has its time in `valid_to`, and may name no object."""

    _shown = ("id", "op", "subject", "relation", "object", "valid_from", "valid_to", "status", "source")

    id: str
    op: Literal["add", "end"]
    subject: Scalar
    relation: str
    object: Scalar | None
    valid_from: datetime | None
    valid_to: datetime | None
    observed_at: datetime
    recorded_at: datetime
    status: Status
    confidence: float | None
    source: str | None
    observation: str | None
    quote: str | None  # the words of the observation that state it


@dataclass(frozen=True, slots=True, repr=False)
class Fact(Record):
    """What follows from the claims of a slot: one object over `[valid_from, valid_to)`."""

    _shown = ("subject", "relation", "object", "valid_from", "valid_to")

    id: str
    subject: Scalar
    relation: str
    object: Scalar
    valid_from: datetime | None
    valid_to: datetime | None
    recorded_from: datetime
    recorded_to: datetime | None
    subject_id: str
    object_id: str
    _claims: Callable[["Fact"], Rows[Claim]] = field(compare=False)

    @property
    def claims(self) -> Rows[Claim]:
        """The claims that state this fact, as known when it was read. Fetched on use: there may be many."""
        return self._claims(self)

    def __str__(self) -> str:
        return f"{cell(self.subject)} {cell(self.relation)} {self._dated()}"

    def _dated(self) -> str:
        return f"{cell(self.object)} [{cell(self.valid_from)}..{cell(self.valid_to)})"

    def __repr__(self) -> str:
        return f"<Fact {self}>"


@dataclass(frozen=True, slots=True)
class Unknown(Record):
    """A slot whose last fact has stopped, with nothing in its place. `object` is the old value."""

    _shown = ("subject", "relation", "object", "since", "reason", "depended_on")

    subject: Scalar
    relation: str
    object: Scalar
    since: datetime
    reason: Literal["ended", "expired", "dependency"]
    depended_on: str | None  # the relation whose change stopped it
    fact: Fact


@dataclass(frozen=True, slots=True)
class Hop(Record):
    """One fact, followed to the entity or value `name`: along its arrow ("out"), or against it."""

    _shown = ("name", "relation", "direction", "at", "fact")

    name: Scalar
    relation: str
    direction: Literal["out", "in"]
    at: datetime | None  # on a time-respecting path, the earliest that it can be taken
    fact: Fact


@dataclass(frozen=True, slots=True)
class Difference(Record):
    _shown = ("change", "subject", "relation", "was", "now")

    change: Literal["added", "removed", "changed"]
    subject: Scalar
    relation: str
    before: Fact | None
    after: Fact | None

    @property
    def was(self) -> str:
        return self.before._dated() if self.before else ""

    @property
    def now(self) -> str:
        return self.after._dated() if self.after else ""


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Receipt(Record):
    """What a write did."""

    id: str
    recorded_at: datetime
    superseded: tuple[Fact, ...] = ()  # facts that it cut short or removed, as they now stand
    superseded_by: Fact | None = None  # set if the new claim is old news: the fact that replaces it
    uncleared: tuple[str, ...] = ()  # after `erase`, the files that may still hold the content
    spared: tuple[str, ...] = ()  # after erasing an entity, the other names that contain its name
    _settle: Callable[[], None] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def _pending(cls, id: str, recorded_at: datetime, settle: Callable[[], None]) -> "Receipt":
        """One whose effects are not worked out yet. `settle` must lead to `_fill`."""
        receipt = object.__new__(cls)
        for name, value in (("id", id), ("recorded_at", recorded_at), ("_settle", settle)):
            object.__setattr__(receipt, name, value)
        return receipt

    def _fill(self, superseded: tuple[Fact, ...], superseded_by: Fact | None) -> None:
        Receipt.__init__(self, self.id, self.recorded_at, superseded, superseded_by)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in ("superseded", "superseded_by", "uncleared", "spared"):
                raise AttributeError(f"'Receipt' object has no attribute {name!r}")
            self._settle()
            return object.__getattribute__(self, name)


@dataclass(frozen=True, slots=True)
class Relation(Record):
    _shown = ("name", "cardinality", "depends_on")

    name: str
    cardinality: Cardinality
    depends_on: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Entity(Record):
    """A thing in the graph. It can be passed wherever a subject or object is expected."""

    _shown = ("name", "type", "key", "aliases")

    id: str
    name: str
    type: str | None
    key: str | None
    aliases: tuple[str, ...]
    properties: dict[str, Any] = field(hash=False)  # its facts whose object is a literal value
    _term: Term = field(compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Duplicate(Record):
    """Two entities that may be one. Nothing is merged until you call `merge`."""

    _shown = ("a", "b", "score", "reason")

    a: str
    b: str
    score: float
    reason: str
    entities: tuple[Entity, Entity]


@dataclass(frozen=True, slots=True)
class Observation(Record):
    """A message, a tool result, or the record of a claim that was written directly."""

    _shown = ("id", "kind", "speaker", "observed_at", "text")

    id: str
    kind: str
    text: str | None  # None once it is forgotten or erased
    speaker: str | None
    status: str | None
    observed_at: datetime
    recorded_at: datetime


@dataclass(frozen=True, slots=True)
class Observed(Record):
    """What `observe` stored. A read at `recorded_at` knows the text and its claims."""

    id: str
    text: str | None
    recorded_at: datetime
    claims: Rows[Claim]
    superseded: tuple[Fact, ...] = ()
    problem: str | None = None  # why the extractor failed


@dataclass(frozen=True, slots=True)
class Extracted(Record):
    """What `extract` did."""

    observations: int
    added: int
    retracted: int
    failed: dict[str, str] = field(hash=False)  # why, by the id of the observation

    def __str__(self) -> str:
        text = f"read {self.observations:,} observations: {self.added:,} new claims, {self.retracted:,} retracted"
        return text + (f"; failed on {len(self.failed):,}" if self.failed else "")


@dataclass(frozen=True, slots=True)
class Link(Record):
    """Evidence that a step used an earlier observation: the rule that found it, and the value it found."""

    _shown = ("step", "rule", "via")

    step: int | None  # the step whose result it was; None for anything else, such as the first message
    observation: str
    rule: str
    via: str

    def __str__(self) -> str:
        source = (
            f"step {self.step}"
            if self.step
            else "message"
            if self.rule not in ("belief", "explicit")
            else self.observation
        )
        return f"{source} ({self.via if self.rule == 'value' else f'{self.rule}: {self.via}'})"


@dataclass(frozen=True, slots=True, repr=False)
class Step(Record):
    """One action of a run, with its result. A reply's result is what was said back."""

    _shown: ClassVar[tuple[str, ...]] = ("number", "tool", "status", "input", "result")

    id: str
    trajectory: str
    number: int  # from 1
    tool: str
    input: str
    result: str | None
    status: StepStatus
    agent: str | None
    at: datetime
    thought: str | None
    strategy: str | None  # the approach that it was part of
    exit_code: int | None
    source_index: int | None  # the zero-based place of its message in the source
    source_step: int | None  # the number that the source itself gave it
    observation: str | None  # the id of its result
    links: tuple[Link, ...]
    unsourced: tuple[str, ...]  # ids and paths in its input that nothing had supplied

    @property
    def arguments(self) -> dict[str, Any]:
        """`input` parsed, where it is a JSON object."""
        try:
            parsed = json.loads(self.input)
        except (ValueError, RecursionError):
            return {}
        return parsed if isinstance(parsed, dict) else {}

    def __repr__(self) -> str:
        return f"<Step {self.number} {self.tool} {shorten(self.input, 60)!r} {self.status}>"


@dataclass(frozen=True, slots=True)
class Insight(Record):
    """Something that an agent noted in a run, for later ones."""

    _shown = ("text", "confidence", "trajectory")

    id: str
    text: str
    confidence: float | None
    trajectory: str
    recorded_at: datetime


@dataclass(frozen=True, slots=True)
class Change(Record):
    """A step's result gave a slot another value than the run had seen, or showed a file or a test."""

    _shown = ("step", "subject", "relation", "before", "after")

    step: int
    subject: Scalar
    relation: str
    before: Scalar | None
    after: Scalar | None


@dataclass(frozen=True, slots=True)
class Finding(Record):
    """Something in a run that deserves a look."""

    _shown = ("kind", "steps", "message")

    kind: str
    steps: tuple[int, ...]
    message: str


@dataclass(frozen=True, slots=True, repr=False)
class Suspect(Step):
    """A step that may have decided a failure. The scores of a run's steps add up to 1."""

    _shown = ("number", "score", "tool", "agent", "reasons")

    score: float
    reasons: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Divergence(Record):
    """Where a run parts from another. A side is None where that run has nothing in its place."""

    step: Step | None
    other: Step | None
    trajectory: str  # the other run
    message: str


@dataclass(frozen=True, slots=True)
class StaleBelief(Record):
    """A step that relied on a claim which did not hold when it ran."""

    _shown = ("trajectory", "number", "problem", "message", "affected")

    step: Step
    claim: Claim
    problem: Literal["outdated", "corrected", "retracted"]
    truth: tuple[Fact, ...]  # what the slot held then, as far as is known now
    followed: tuple[Step, ...]  # all that depended on the step, in any run

    @property
    def trajectory(self) -> str:
        return self.step.trajectory

    @property
    def number(self) -> int:
        return self.step.number

    @property
    def affected(self) -> int:
        return len(self.followed)

    @property
    def message(self) -> str:
        how = {"outdated": "already outdated", "corrected": "later corrected", "retracted": "retracted"}[self.problem]
        truth = f"; it was {cell([fact.object for fact in self.truth[:3]])}" if self.truth else ""
        return f"relied on {self.claim.subject} {self.claim.relation} {self.claim.object}, which was {how}{truth}"


@dataclass(frozen=True, slots=True)
class Readout(Record):
    """A fact, what states it, and the steps that led to its first statement, oldest first."""

    _shown = ("fact", "summary")

    fact: Fact
    evidence: Rows[Observation]
    chain: Rows[Step]

    @property
    def summary(self) -> str:
        stated = f"{len(self.evidence)} observation{'s' * (len(self.evidence) != 1)}"
        return f"{stated}; {len(self.chain)} steps to {self.chain[-1].tool}" if self.chain else stated


Mention = Scalar | Name | Value | Entity

"""The records that reads and writes return. All are frozen, and all times are aware UTC."""

import json
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from graphmem.values.names import Name, Scalar, Term, Value
from graphmem.values.rows import Record, Rows, cell, counted, shorten

Status = Literal["asserted", "planned", "uncertain", "hypothetical"]
Cardinality = Literal["one", "many"]
StepStatus = Literal["ok", "error", "missing"]

REPLY = "reply"  # the tool of a step in which the agent speaks instead of calling something


@dataclass(frozen=True, slots=True)
class Claim(Record):
    """Something that was said: that a fact holds, or that it has ended. Facts are worked out from claims.

    Attributes:
        id: What `retract`, `forget` and `erase` take.
        op: "add" if it says that something holds, "end" if it says that something stopped.
        subject: What it is about.
        relation: Such as "lives_in".
        object: The thing or value. None on an end of every value.
        valid_from: Since when it holds, if it says.
        valid_to: Until when it holds, if it says. For an end, the time of that end.
        observed_at: When it was said.
        recorded_at: When the store learned of it.
        status: "asserted", "planned", "uncertain" or "hypothetical". Only an asserted claim makes a fact.
        confidence: From 0 to 1, if one was given.
        source: Where it came from, in the writer's own words.
        observation: The id of the text or result that states it.
        quote: The words of that observation that state it.
        properties: What it says about the edge, by name.
        also: Whether it adds a value beside the others of a `one` relation, and so replaces none.
    """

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
    quote: str | None
    properties: dict[str, Any] = field(default_factory=dict, hash=False)
    also: bool = False


@dataclass(frozen=True, slots=True, repr=False)
class Fact(Record):
    """What follows from the claims of a slot: one object over `[valid_from, valid_to)`.

    Attributes:
        id: The same for each version of the fact.
        subject: What it is about.
        relation: Such as "lives_in".
        object: The thing or value.
        valid_from: When it began in the world. None if that is unknown.
        valid_to: When it stopped. None if no end is known.
        recorded_from: When the store came to believe this version of it.
        recorded_to: When the store stopped believing this version. None if it still does.
        subject_id: The id of the subject's node in the graph.
        object_id: The id of the object's node.
        properties: What describes the edge, by name: text, numbers, booleans and times.
        is_event: Whether it is something that happened, and not a state.
    """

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
    properties: dict[str, Any] = field(hash=False)
    is_event: bool
    _claims: Callable[["Fact"], Rows[Claim]] = field(compare=False)

    @property
    def claims(self) -> Rows[Claim]:
        """The claims that state this fact, as known when it was read. Fetched on use: there may be many."""
        return self._claims(self)

    def __str__(self) -> str:
        return f"{cell(self.subject)} {cell(self.relation)} {self._dated()}"

    def _dated(self) -> str:
        described = f" {cell(self.properties)}" if self.properties else ""
        return f"{cell(self.object)} [{cell(self.valid_from)}..{cell(self.valid_to)}){described}"

    def __repr__(self) -> str:
        return f"<Fact {self}>"


def described(edge: Fact | Claim) -> str:
    """Its object, and then any properties."""
    return f"{cell(edge.object)} {cell(edge.properties)}" if edge.properties else cell(edge.object)


@dataclass(frozen=True, slots=True)
class Unknown(Record):
    """A slot whose last fact has stopped, with nothing in its place.

    Attributes:
        subject: What the fact was about.
        relation: Its relation.
        object: The old value.
        since: When it stopped.
        reason: "ended" by a claim, "expired" at its own `valid_to`, or stopped by a "dependency".
        depended_on: For a dependency, the relation whose change stopped it.
        fact: The fact that stopped.
    """

    _shown = ("subject", "relation", "object", "since", "reason", "depended_on")

    subject: Scalar
    relation: str
    object: Scalar
    since: datetime
    reason: Literal["ended", "expired", "dependency"]
    depended_on: str | None
    fact: Fact


@dataclass(frozen=True, slots=True)
class Hop(Record):
    """One fact, followed from one of its ends to the other.

    Attributes:
        name: The entity or value that it leads to.
        relation: The fact's relation.
        direction: "out" from subject to object, or "in" from object to subject.
        at: On a time-respecting path, the earliest that it can be taken. Otherwise None.
        fact: The fact itself.
    """

    _shown = ("name", "relation", "direction", "at", "fact")

    name: Scalar
    relation: str
    direction: Literal["out", "in"]
    at: datetime | None
    fact: Fact


@dataclass(frozen=True, slots=True)
class Difference(Record):
    """How one slot differs between two moments.

    Attributes:
        change: "added", "removed" or "changed".
        subject: The slot's subject.
        relation: The slot's relation.
        before: The fact at the first moment. None if it was added.
        after: The fact at the second moment. None if it was removed.
    """

    _shown = ("change", "subject", "relation", "was", "now")

    change: Literal["added", "removed", "changed"]
    subject: Scalar
    relation: str
    before: Fact | None
    after: Fact | None

    @property
    def was(self) -> str:
        """The object of `before` with its interval, as text for a table. Empty if there is none."""
        return self.before._dated() if self.before else ""

    @property
    def now(self) -> str:
        """The object of `after` with its interval, as text for a table. Empty if there is none."""
        return self.after._dated() if self.after else ""


@dataclass(frozen=True, slots=True)
class Excerpt(Record):
    """Something that an erasure took, or left.

    Attributes:
        id: Its id, which `erase` takes if it is a claim, a text, a step, a run or a lesson.
        kind: "claim", "text", "step", "run", "outcome", "lesson", "alias", "type" or "relation".
        parts: "all", or the fields concerned, such as "text" or "source".
        text: How it begins.
    """

    _shown = ("id", "kind", "parts", "text")

    id: str
    kind: str
    parts: tuple[str, ...]
    text: str


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Receipt(Record):
    """What a write did.

    Attributes:
        id: The id of what was written, which `retract`, `forget` and `erase` take.
        recorded_at: When it was stored. A read as known at this time sees it.
        superseded: The facts that it cut short or removed, as they now stand.
        superseded_by: If the new claim is old news, the fact that replaces it.
        uncleared: After `erase`, the files that may still hold the content.
        spared: After erasing an entity, the entities that stay but may be related: those whose names resemble its
            name, and records that had it as a field.
        erased: After `erase`, what went, in whole or in part.
        doubtful: After `erase`, the texts that stay but may be related: they repeat an erased claim's value, or have
            the entity's name where it seems to be a word or another's name.
        warning: Why the write may not have done what was meant, as when an `end` ended nothing.
        hint: After `add`, that its relation resembles another, or may need to be `one`, and what to call if so.
    """

    id: str
    recorded_at: datetime
    superseded: tuple[Fact, ...] = ()
    superseded_by: Fact | None = None
    uncleared: tuple[str, ...] = ()
    spared: tuple[str, ...] = ()
    erased: tuple[Excerpt, ...] = ()
    doubtful: tuple[Excerpt, ...] = ()
    warning: str | None = None
    hint: str | None = None
    _settle: Callable[[], None] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def _pending(cls, id: str, recorded_at: datetime, settle: Callable[[], None]) -> "Receipt":
        """One whose effects are not worked out yet. `settle` must lead to `_fill`."""
        receipt = object.__new__(cls)
        for name, value in (("id", id), ("recorded_at", recorded_at), ("_settle", settle)):
            object.__setattr__(receipt, name, value)
        return receipt

    def _fetch(self) -> None:
        if self._settle is not None:
            self._settle()

    def _fill(self, superseded: tuple[Fact, ...], superseded_by: Fact | None, hint: str | None) -> None:
        Receipt.__init__(self, self.id, self.recorded_at, superseded, superseded_by, hint=hint)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in self._columns():
                raise AttributeError(f"'Receipt' object has no attribute {name!r}")
            self._settle()
            return object.__getattribute__(self, name)


@dataclass(frozen=True, slots=True)
class Relation(Record):
    """How a relation is defined.

    Attributes:
        name: Such as "lives_in".
        cardinality: "one" if a new value replaces the old, or "many" if values stand side by side.
        depends_on: The relations of the same subject whose change stops this one's facts.
        events: Whether each of its claims is an event, and so a fact of its own.
    """

    _shown = ("name", "cardinality", "depends_on", "events")

    name: str
    cardinality: Cardinality
    depends_on: tuple[str, ...] = ()
    events: bool = False


@dataclass(frozen=True, slots=True)
class Entity(Record):
    """A thing in the graph. It can be passed wherever a subject or object is expected.

    Attributes:
        id: The id of its node in the graph.
        name: The name that it is shown by.
        type: Such as "person", if it has one.
        key: What tells it from others of the same name, if anything does.
        aliases: Its other names.
        properties: Its literal values, by relation: one value, or a list where several hold.
    """

    _shown = ("name", "type", "key", "aliases")

    id: str
    name: str
    type: str | None
    key: str | None
    aliases: tuple[str, ...]
    properties: dict[str, Any] = field(hash=False)
    _term: Term = field(compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Duplicate(Record):
    """Two entities that may be one. Nothing is merged until you call `merge`.

    Attributes:
        a: The name of one.
        b: The name of the other.
        score: How alike the names are, from 0 to 1.
        reason: How they differ, in words.
        entities: The two entities, in that order.
    """

    _shown = ("a", "b", "score", "reason")

    a: str
    b: str
    score: float
    reason: str
    entities: tuple[Entity, Entity]


@dataclass(frozen=True, slots=True)
class Observation(Record):
    """A message, a tool result, or the record of a claim that was written directly.

    Attributes:
        id: What `retract`, `forget` and `erase` take.
        kind: Such as "message" or "result", or the kind that `observe` was given.
        text: Its words. None once it is forgotten or erased.
        speaker: Who said it. None for a tool's result.
        status: In a run, "ok" or "error".
        observed_at: When it was said. None for the result of a step whose log gave no time.
        recorded_at: When it was stored.
    """

    _shown = ("id", "kind", "speaker", "observed_at", "text")

    id: str
    kind: str
    text: str | None
    speaker: str | None
    status: str | None
    observed_at: datetime | None
    recorded_at: datetime


@dataclass(frozen=True, slots=True)
class Observed(Record):
    """What `observe` stored.

    Attributes:
        id: The id of the observation.
        text: Its words.
        recorded_at: A read as known at this time sees the text and its claims.
        claims: What the extractor read from it.
        superseded: The facts that those claims cut short or removed, as they now stand.
        problem: Why the extractor failed, or which of its claims was refused. The text is stored all the same.
        pending: Whether it is queued for the extractor, so that its claims are still to come.
    """

    id: str
    text: str | None
    recorded_at: datetime
    claims: Rows[Claim]
    superseded: tuple[Fact, ...] = ()
    problem: str | None = None
    pending: bool = False


@dataclass(frozen=True, slots=True)
class Extracted(Record):
    """What `extract` did, or what `wait` waited for.

    Attributes:
        observations: How many texts were read.
        added: How many claims are new.
        retracted: How many earlier claims were taken back, because they are no longer read from their text.
        failed: Why the extractor failed or a claim of its was refused, by the id of each such observation.
        pending: From `wait`, how many texts are still queued: those that failed, or that its timeout did not reach.
    """

    observations: int
    added: int
    retracted: int
    failed: dict[str, str] = field(hash=False)
    pending: int = 0

    def __str__(self) -> str:
        text = f"read {self.observations:,} observations: {self.added:,} new claims, {self.retracted:,} retracted"
        text += f"; failed on {len(self.failed):,}" if self.failed else ""
        return text + (f"; {self.pending:,} still queued" if self.pending else "")


@dataclass(frozen=True, slots=True)
class Link(Record):
    """Evidence that a step used an earlier observation.

    Attributes:
        step: The number of the step whose result it was. None for anything else, such as the first message.
        observation: The id of what was used.
        rule: How it was found: "value", "file", "resource", "look", "retry", "repair", "delegation" or "answer";
            or "explicit" or "belief", where the agent named it.
        via: What the rule found, such as the value, the path or the claim's id.
    """

    _shown = ("step", "rule", "via")

    step: int | None
    observation: str
    rule: str
    via: str

    def __str__(self) -> str:
        unnumbered = self.observation if self.rule in ("belief", "explicit") else "message"
        source = f"step {self.step}" if self.step else unnumbered
        return f"{source} ({self.via if self.rule == 'value' else f'{self.rule}: {self.via}'})"


@dataclass(frozen=True, slots=True, repr=False)
class Step(Record):
    """One action of a run, with its result.

    Attributes:
        id: What `retract`, `forget` and `erase` take.
        trajectory: The id of its run.
        number: Its place in the run, from 1.
        tool: The tool that was called, or "reply" where the agent spoke.
        input: What the tool was given, as text or JSON; or what the agent said.
        result: What the tool gave; for a reply, what was said back. None if there was nothing.
        status: "ok", "error", or "missing" if nothing says how a call ended.
        agent: Who took it, if the run says.
        at: When it was taken. None if its source does not say.
        thought: The reasoning that led to it.
        strategy: The approach that it was part of.
        exit_code: That of a command.
        source_index: The place of its message in the source file, from 0.
        source_step: The number that the source file gave it.
        observation: The id of its result.
        links: The earlier observations that it used.
        unsourced: The ids and paths in its input that nothing had supplied.
        model: The model that chose it. This and the next four are None where the source has none.
        tokens_in: The tokens that the model read, cached ones included. A response with several calls counts on the
            first, so that a run's steps add up.
        tokens_out: The tokens that it wrote, its reasoning included, counted likewise.
        cost: What the response cost, in the source's currency, counted likewise.
        duration: The seconds that the tool took; for a reply, that the model took.
    """

    _shown: ClassVar[tuple[str, ...]] = ("number", "tool", "status", "input", "result")

    id: str
    trajectory: str
    number: int
    tool: str
    input: str
    result: str | None
    status: StepStatus
    agent: str | None
    at: datetime | None
    thought: str | None
    strategy: str | None
    exit_code: int | None
    source_index: int | None
    source_step: int | None
    observation: str | None
    links: tuple[Link, ...]
    unsourced: tuple[str, ...]
    _: KW_ONLY
    model: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None
    duration: float | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        """`input` parsed, where it is a JSON object. Otherwise an empty dict."""
        try:
            parsed = json.loads(self.input)
        except (ValueError, RecursionError):
            return {}
        return parsed if isinstance(parsed, dict) else {}

    def __repr__(self) -> str:
        return f"<Step {self.number} {self.tool} {shorten(self.input, 60)!r} {self.status}>"


@dataclass(frozen=True, slots=True)
class Insight(Record):
    """Something that an agent noted in a run, for later ones.

    Attributes:
        id: What `retract`, `forget` and `erase` take.
        text: What was noted.
        confidence: From 0 to 1, if one was given.
        trajectory: The id of the run.
        recorded_at: When it was noted.
    """

    _shown = ("text", "confidence", "trajectory")

    id: str
    text: str
    confidence: float | None
    trajectory: str
    recorded_at: datetime


@dataclass(frozen=True, slots=True)
class Change(Record):
    """A step's result gave a slot another value than the run had seen, or showed a file or a test.

    Attributes:
        step: The number of the step.
        subject: The thing, file or test that changed.
        relation: What changed about it. For a file or a test, "status".
        before: The value that the run had last seen, if any.
        after: The new value. None if the old one was removed.
    """

    _shown = ("step", "subject", "relation", "before", "after")

    step: int
    subject: Scalar
    relation: str
    before: Scalar | None
    after: Scalar | None


@dataclass(frozen=True, slots=True)
class Finding(Record):
    """Something in a run that deserves a look.

    Attributes:
        kind: "loop", "no_progress", "blocked", "reverted", "undone", "unhandled_error", "unsourced", "false_success"
            or "stale_belief".
        steps: The numbers of the steps involved.
        message: What happened, in a sentence.
    """

    _shown = ("kind", "steps", "message")

    kind: str
    steps: tuple[int, ...]
    message: str


@dataclass(frozen=True, slots=True, repr=False)
class Suspect(Step):
    """A `Step` that may have decided a failure.

    Attributes:
        score: Its share of the evidence, which is no probability. The scores of all of a run's suspects add up to 1.
        reasons: Why it is suspected, the weightiest first.
    """

    _shown = ("number", "score", "tool", "agent", "reasons")

    score: float
    reasons: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Divergence(Record):
    """Where a run parts from another.

    Attributes:
        step: This run's step. None if it left out what the other did.
        other: The other run's step. None if that has nothing in its place.
        trajectory: The id of the other run.
        message: The difference, in a sentence.
    """

    step: Step | None
    other: Step | None
    trajectory: str
    message: str


@dataclass(frozen=True, slots=True)
class StaleBelief(Record):
    """A step that relied on a claim which did not hold when it ran.

    Attributes:
        step: The step.
        claim: What it relied on.
        problem: "outdated" if the store knew better already, "corrected" if it learned better later, or "retracted".
        truth: What the slot held then, as far as is known now.
        followed: The steps that depended on this one, in any run, in order. Among more than 20 beliefs a long list may
            be cut, to no fewer than 20; the named query `impact` gives all.
        affected: How many steps depended on it, listed or not.
    """

    _shown = ("trajectory", "number", "problem", "message", "affected")

    step: Step
    claim: Claim
    problem: Literal["outdated", "corrected", "retracted"]
    truth: tuple[Fact, ...]
    followed: tuple[Step, ...]
    affected: int

    @property
    def trajectory(self) -> str:
        """The id of the step's run."""
        return self.step.trajectory

    @property
    def number(self) -> int:
        """The step's number in its run."""
        return self.step.number

    @property
    def message(self) -> str:
        """What it relied on and what was true, in a sentence."""
        how = {"outdated": "already outdated", "corrected": "later corrected", "retracted": "retracted"}[self.problem]
        truth = f"; it was {cell([described(fact) for fact in self.truth[:3]])}" if self.truth else ""
        return f"relied on {self.claim.subject} {self.claim.relation} {described(self.claim)}, which was {how}{truth}"


@dataclass(frozen=True, slots=True)
class Readout(Record):
    """A fact, with why it is believed.

    Attributes:
        fact: The fact.
        evidence: The texts and results that state it, oldest first.
        chain: The steps that led to its first statement, oldest first. Empty if no run stated it.
    """

    _shown = ("fact", "summary")

    fact: Fact
    evidence: Rows[Observation]
    chain: Rows[Step]

    @property
    def summary(self) -> str:
        """How much evidence there is and where the chain ends, as text for a table."""
        stated = counted(len(self.evidence), "observation")
        return f"{stated}; {len(self.chain)} steps to {self.chain[-1].tool}" if self.chain else stated


Mention = Scalar | Name | Value | Entity

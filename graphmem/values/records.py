"""The records of facts, entities and texts. Like all records they are frozen, and their times are aware UTC."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from graphmem.values.names import Name, Scalar, Term, Value
from graphmem.values.rows import Record, Rows, cell

Status = Literal["asserted", "planned", "uncertain", "hypothetical"]
Cardinality = Literal["one", "many"]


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


Mention = Scalar | Name | Value | Entity

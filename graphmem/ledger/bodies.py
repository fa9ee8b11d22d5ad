"""The shape of each log entry's body. The store's own writes need no check; imports and `verify` use these."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from graphmem import names, times
from graphmem.errors import InputError, NotFoundError, brief
from graphmem.ledger.lessons import GROUNDS
from graphmem.ledger.log import Entry, Snapshot, is_entry_id
from graphmem.model import Cardinality, Status

TIME_FIELDS = ("valid_from", "valid_to", "observed_at", "at")


def _term(term: Any) -> Any:
    if not isinstance(term, dict):
        return names.to_term(term, "it")
    optional = {"exact", "key", "scope", "type"} if "name" in term else set()
    if len(term.keys() - optional) != 1 or not term.keys() - optional <= {"name", "value", "opaque"}:
        raise ValueError("it is not a name, a value or an opaque token")
    if not all(isinstance(part, str) or name == "exact" for name, part in term.items()):
        raise ValueError("its parts must be text")
    return term


def _id(text: str) -> str:
    if not is_entry_id(text):
        raise ValueError("it is not an entry's id")
    return text


Term = Annotated[Any, AfterValidator(_term)]
Id = Annotated[str, AfterValidator(_id)]
Time = Annotated[int, Field(ge=times.FIRST, le=times.LAST)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Place = Annotated[int, Field(ge=1)]
Pair = Annotated[list[int], Field(min_length=2, max_length=2)]


class Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    erased: bool = False


class Begin(Body):
    salt: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class Define(Body):
    relation: str
    cardinality: Cardinality
    depends_on: list[str]


class Said(Body):
    subject: Term
    relation: str
    observed_at: Time
    status: Status = "asserted"
    confidence: float | None = None
    source: str | None = None
    observation: Id | None = None
    span: Pair | None = None
    vague: Pair | None = None


class Add(Said):
    object: Term
    valid_from: Time = times.UNKNOWN
    valid_to: Time = times.OPEN

    @model_validator(mode="after")
    def _is_an_interval(self) -> Self:
        if self.valid_to <= self.valid_from:
            raise ValueError("valid_to is not after valid_from")
        return self


class End(Said):
    object: Term = None
    at: Time


class Target(Body):
    target: Id


class Retract(Target):
    by: Literal["extraction"] | None = None


class Outdate(Target):
    observation: Id
    span: Pair | None = None  # absent for a revision


class Merge(Body):
    entity: Term
    into: Term


class Type(Body):
    entity: Term
    type: str


class Erase(Body):
    rewrote: list[int]


class Run(Body):
    at: Time
    id: str | None = None
    task: str | None = None
    task_id: str | None = None
    format: str | None = None
    isolated: bool = False
    domain: str | None = None
    importance: Fraction | None = None


class Action(Body):
    run: Id
    number: Annotated[int, Field(ge=1, lt=2**40)]
    at: Time
    previous: Id | None = None
    tool: str | None = None
    input: str | None = None
    status: Literal["ok"] | None = None
    agent: str | None = None
    thought: str | None = None
    strategy: str | None = None
    source_index: int | None = None
    source_step: int | None = None
    unsourced: list[str] = Field(default_factory=list)
    links: list[Annotated[list[str], Field(min_length=3, max_length=3)]] = Field(default_factory=list)


class Observation(Body):
    kind: str
    observed_at: Time
    id: str | None = None
    text: str | None = None
    speaker: str | None = None
    thread: str | None = None
    told: bool = False
    status: Literal["ok", "error"] | None = None
    exit_code: int | None = None
    run: Id | None = None
    action: Id | None = None


class Outcome(Body):
    run: Id
    at: Time
    outcome: str | None = None
    reward: float | None = None


class Lesson(Body):
    """What was learned from runs. Other entries are cited by their places, since there may be many thousands."""

    kind: Literal["insight", "fix", "feedback", "pattern", "technique", "category", "principle", "report"]
    id: str | None = None  # the same for each revision of what is derived
    name: str = ""
    text: str = ""
    domain: str | None = None
    confidence: Fraction | None = None
    trajectory: Place | None = None  # the run that it was noted in
    steps: list[Place] = Field(default_factory=list)
    runs: list[Place] = Field(default_factory=list)
    members: list[Place] = Field(default_factory=list)
    conditions: list[str] = Field(default_factory=list)
    actions: list[str] = Field(default_factory=list)
    prerequisites: list[Pair] = Field(default_factory=list)  # places in `actions`
    builds_on: list[str] = Field(default_factory=list)
    problems: list[str] = Field(default_factory=list)
    uses: int = 0
    success_rate: Fraction | None = None
    # For each use with a known end: its run, the place of the outcome, whether it worked, whether it is dated.
    outcomes: list[Annotated[list[int], Field(min_length=4, max_length=4)]] = Field(default_factory=list)
    about: str | None = None
    worked: bool = False
    figures: dict[str, int | float] = Field(default_factory=dict)
    contradictions: list[Annotated[list[str], Field(min_length=2)]] = Field(default_factory=list)
    fingerprint: int | None = None  # of the runs that a report is about
    dropped: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _orders_its_own_actions(self) -> Self:
        if not all(0 <= first < then < len(self.actions) for first, then in self.prerequisites):
            raise ValueError("a prerequisite is not one of its actions")
        return self


BODIES: dict[str, type[Body]] = {
    **{body.__name__.lower(): body for body in (Begin, Define, Add, End, Merge, Type, Erase)},
    **{body.__name__.lower(): body for body in (Run, Action, Observation, Outcome, Retract, Outdate, Lesson)},
    **dict.fromkeys(("forget", "restore"), Target),
    "source": Body,
}


def check(at: Snapshot, entry: Entry) -> None:
    """Raise an InputError unless `entry` is well formed and refers only to entries that `at` has."""
    if entry.op not in BODIES or (entry.op == "begin") != (entry.seq == 1):
        raise InputError(f"the operation {brief(entry.op)} does not belong here")
    try:
        BODIES[entry.op].model_validate(entry.body)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc'])) or entry.op}: {first['msg']}") from None
    if entry.op == "lesson":
        places = [entry.body.get("trajectory") or 0, *(max(entry.body.get(name) or [0]) for name in GROUNDS)]
        if max(places) >= entry.seq:
            raise InputError("it rests on an entry that is no earlier one")
    cited = [entry.body[name] for name in ("target", "observation", "run", "action", "previous") if name in entry.body]
    for id in [*cited, *(link[0] for link in entry.body.get("links", ()))]:
        try:
            if at.find(id).seq >= entry.seq:
                raise NotFoundError
        except (NotFoundError, TypeError):
            raise InputError(f"it refers to {brief(id)}, which is no earlier entry") from None

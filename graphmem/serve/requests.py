"""What the operations take. The descriptions are what a model or a client's author reads."""

from types import NoneType
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    field_validator,
    model_validator,
)

from graphmem.values import limits
from graphmem.values.records import Cardinality, Status

Value = StrictStr | StrictInt | StrictFloat | StrictBool
Name = StrictStr | StrictInt
Relation = Annotated[str, Field(min_length=1)]
Time = StrictStr | StrictInt | None
Fraction = Annotated[float, Field(ge=0, le=1)]
RetryId = Annotated[str | None, Field(description="Your own, so that a retry is stored once.")]
# In these, a client may have cut an emoji in two.
_PROSE = ("text", "query", "question", "task", "strategy", "insight", "error", "correction")


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _as_models_write(cls, given: object) -> object:
        """Null stands for a default, unless it is a value itself. A number may be quoted, but is no boolean."""
        if not isinstance(given, dict):
            return given
        kept = dict(given)
        for name in given.keys() & cls.model_fields.keys():
            kinds = {(field := cls.model_fields[name]).annotation, *get_args(field.annotation)}
            if given[name] is None and not field.is_required() and kinds.isdisjoint((NoneType, Any)):
                del kept[name]
            elif isinstance(given[name], bool) and not kinds.isdisjoint((int, float, Fraction)):
                kept[name] = str(given[name])
        return kept

    @field_validator(*_PROSE, mode="before", check_fields=False)
    @classmethod
    def _mend(cls, given: object) -> object:
        return limits.prose(given, "a text") if isinstance(given, str) else given


class TimeValue(Request):
    time: StrictStr


class Windowed(Request):
    since: Time = None
    until: Time = None


class Timed(Windowed):
    valid_at: Time = Field(None, description="A date. By default, now.")
    known_at: Time = Field(None, description="As it was known then.")


class Paged(Request):
    limit: int = Field(50, ge=1, le=10_000)
    offset: int = Field(0, ge=0, le=10**9)


class Observe(Request):
    text: str = Field(min_length=1)
    speaker: str | None = Field(None, description='Who "I" is. By default, "user".')
    observed_at: Time = None
    thread: str | None = None
    kind: str | None = Field(None, description='For notes that fade: "state", "handoff", "worklog".')
    revises: str | None = Field(None, description="The id of a text that this one corrects.")
    metadata: dict[str, Value] | None = Field(None, description="Labels for `recall` to filter by.")
    expires_at: Time = None
    id: RetryId = None


class Wait(Request):
    timeout: float = Field(30, ge=0, le=120, description="The most seconds to wait.")


class Recall(Timed):
    query: str = Field(description="A question, in full.", validation_alias=AliasChoices("query", "question"))
    k: int = Field(10, ge=0, le=100, description="How many texts.")
    speaker: str = Field("user", description='Who "I" is.')
    history: StrictBool | None = Field(None, description="Give what no longer holds too.")
    said_by: str | None = None
    thread: str | None = None
    kind: str | None = None
    metadata: dict[str, Value] | None = None


class Answer(Request):
    question: str
    speaker: str = Field("user", description='Who "I" is.')
    valid_at: Time = None
    known_at: Time = None


class Brief(Request):
    k: int = Field(10, ge=0, le=100, description="How many notes.")
    speaker: str = "user"


class Add(Request):
    subject: Name
    relation: Relation
    object: Value
    valid_from: Time = Field(None, description="By default, now.")
    valid_to: Time = None
    at: Time = Field(None, description="For an event, such as a payment.")
    properties: dict[str, Value | TimeValue | None] | None = Field(
        None, description='Such as {"amount": 100, "due": {"time": "2024-03-01"}}.'
    )
    also: StrictBool = Field(False, description="It holds beside the present value, as a second job does.")
    observed_at: Time = None
    status: Status = Field("asserted", description="Only what is asserted makes a fact.")
    cardinality: Cardinality | None = Field(
        None,
        description='For a new relation: "one" if a new value replaces the old, as in lives_in.',
    )
    events: StrictBool = Field(False, description="For a new relation of events that last.")
    confidence: Fraction | None = None
    source: str | None = None
    id: RetryId = None


class End(Request):
    subject: Name
    relation: Relation
    object: Value | None = Field(None, description="Leave it out to end every value.")
    at: Time = None
    observed_at: Time = None
    source: str | None = None
    id: RetryId = None


class Define(Request):
    relation: Relation
    cardinality: Cardinality | None = Field(
        None, description='"one" if a new value replaces the old, as in lives_in. By default it stays as it is.'
    )
    depends_on: list[Relation] | None = Field(None, description="Relations whose change ends its facts.")


class Alias(Request):
    entity: str
    alias: str


class Merge(Request):
    duplicate: str
    into: str


class Retract(Request):
    id: str = Field(description="Of a claim, a text or a run.")


class Erase(Request):
    ids: list[str] = Field([], description="Of claims, texts or runs.")
    entity: str | None = Field(None, description="A name. All that mentions it goes.")
    dry_run: StrictBool = Field(False, description="Only list what would go, and what would stay.")


class History(Windowed, Paged):
    subject: Name | None = None
    relation: Relation | None = None
    object: Value | None = None
    known_at: Time = Field(None, description="As it was known then.")


class Facts(Timed, History):
    pass


class Why(Timed):
    subject: Name
    relation: Relation | None = None


class Schema(Timed):
    all_time: StrictBool = Field(False, description="Describe the graph that `cypher` has with `all_time`.")


class Cypher(Timed):
    query: str = Field(description="Cypher, or the name of a named query. Write values as $parameters.")
    parameters: dict[str, Any] = {}
    all_time: StrictBool = Field(False, description="With `known_at`: all of valid time, as it was known then.")
    limit: int = Field(100, ge=1, le=10_000, description="The most rows.")


class Record(Request):
    run: str = Field(min_length=1, max_length=500, description="An id that you choose, the same for the whole run.")
    task: str | None = Field(None, description="What the run is to do. Give it with the first call.")
    tool: str | None = Field(None, description="With `input` and `result`, records one step.")
    input: Any = ""
    result: Any = ""
    failed: StrictBool | None = Field(None, description="By default, the result's text decides.")
    used: list[str] = Field([], description="The ids of the claims that the step relied on.")
    strategy: str | None = Field(None, description="The approach that the step is part of.")
    insight: str | None = Field(None, description="Something that later runs should know.")
    confidence: Fraction | None = Field(None, description="In the insight.")
    domain: str | None = Field(None, description="The kind of task, with the first call.")
    importance: Fraction | None = Field(None, description="Of the task, likewise.")
    outcome: str | None = Field(None, description='"success" or "failure", with the last call.')
    reward: float | None = Field(None, description="With `outcome`: its score.")
    id: RetryId = None


class Inspect(Paged):
    run: str | None = Field(None, description="Leave it out to list the runs, latest first.")
    why: int | None = Field(None, description="Show only the steps that this one depended on.")
    impact: int | None = Field(None, description="Show only the steps that depended on this one.")


class Suggest(Request):
    task: str | None = Field(None, description="For work that has not begun.")
    run: str | None = Field(
        None, description="In place of `task`: a run that is being recorded, with its steps so far."
    )
    steps: list[str] | None = Field(None, max_length=1000, description="With `task`: the tools called so far.")
    k: int = Field(3, ge=0, le=50)


class Similar(Suggest):
    k: int = Field(5, ge=0, le=50)
    outcome: str | None = Field(None, description='Only runs that ended so, such as "success".')
    domain: str | None = None


class Fixes(Request):
    error: str = Field(description="Its message, or a whole traceback.")
    k: int = Field(3, ge=0, le=50)


class AddFix(Request):
    error: str
    correction: str = Field(description="What resolved it, in a sentence.")


class Skills(Request):
    task: str | None = None
    state: Literal["active", "dormant", "invalid"] | None = Field("active", description="Null for any.")
    domain: str | None = None


class Feedback(Request):
    skill: str = Field(description="Its id.")
    worked: StrictBool
    run: str | None = Field(None, description="The run that used it, so that it counts once.")


class Helped(Request):
    ids: list[str] = Field(min_length=1, max_length=100, description="Of texts, fixes or patterns.")
    helped: StrictBool
    question: str | None = Field(description="What you recalled them for. Null only if that makes no difference.")


class Consolidate(Request):
    min_importance: Fraction = 0.2

"""What the operations take. The descriptions are what a model or a client's author reads."""

from typing import Annotated, Any, Literal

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
)

from graphmem.facts.relations import built_in_relations
from graphmem.values import limits
from graphmem.values.records import Cardinality, Status

Value = StrictStr | StrictInt | StrictFloat | StrictBool
Name = Annotated[StrictStr | StrictInt, Field(description='A name, such as "Alice". The speaker is "user" by default.')]
Relation = Annotated[str, Field(min_length=1, description='In snake case, such as "lives_in", "works_at" or "status".')]
Time = Annotated[
    StrictStr | StrictInt | None, Field(description='Such as "2024-03", "2024-03-01" or "2024-03-01T09:30Z".')
]
Fraction = Annotated[StrictFloat, Field(ge=0, le=1)]
RetryId = Annotated[str | None, Field(description="An id of your own. A call that is repeated with it is stored once.")]
_BUILT_IN_ONES = ", ".join(name for name, relation in built_in_relations().items() if relation.cardinality == "one")
_PROSE = (
    "text",
    "query",
    "task",
    "strategy",
    "insight",
    "error",
    "correction",
)  # a client may have cut an emoji in two


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @field_validator(*_PROSE, mode="before", check_fields=False)
    @classmethod
    def _mend(cls, given: object) -> object:
        return limits.prose(given, "a text") if isinstance(given, str) else given


class TimeValue(Request):
    time: StrictStr


class Windowed(Request):
    since: Time = Field(None, description="The start of a window: all that overlaps it is read.")
    until: Time = Field(None, description="The end of a window, which is not part of it.")


class Timed(Windowed):
    valid_at: Time = Field(None, description="When in the world. By default, now.")
    known_at: Time = Field(None, description="As the memory knew it then. By default, as it does now.")


class Paged(Request):
    limit: StrictInt = Field(50, ge=1, le=10_000)
    offset: StrictInt = Field(0, ge=0, le=10**9)


class Observe(Request):
    text: str = Field(min_length=1)
    speaker: str | None = Field(None, description='Who "I" is in the text. By default, "user".')
    observed_at: Time = None
    thread: str | None = Field(None, description="The conversation that it belongs to.")
    kind: str | None = Field(None, description='"message", or for notes that fade: "state", "handoff" or "worklog".')
    revises: str | None = Field(None, description="The id of a text that this one corrects.")
    id: RetryId = None


class Wait(Request):
    timeout: StrictFloat = Field(30, ge=0, le=120, description="The most seconds to wait.")


class Recall(Timed):
    query: str = Field(description="A question, in full.", validation_alias=AliasChoices("query", "question"))
    k: StrictInt = Field(10, ge=0, le=100, description="How many texts.")
    speaker: str = Field("user", description='Who "I" is in the question.')
    history: StrictBool | None = Field(
        None, description="Give what no longer holds too. By default, if it asks for that."
    )


class Brief(Request):
    k: StrictInt = Field(10, ge=0, le=100, description="How many notes.")
    speaker: str = "user"


class Add(Request):
    subject: Name
    relation: Relation
    object: Value
    valid_from: Time = Field(None, description='Since when it holds, such as "2024-03-01". By default, now.')
    valid_to: Time = Field(None, description="Until when, if that is known already.")
    at: Time = Field(None, description="In place of those two: when an event, such as a payment, happened.")
    properties: dict[str, Value | TimeValue | None] | None = Field(
        None, description='What describes the edge, such as {"amount": 100, "due": {"time": "2024-03-01"}}.'
    )
    also: StrictBool = Field(False, description="It holds beside the present value, as a second job does.")
    observed_at: Time = None
    status: Status = Field("asserted", description="Only what is asserted makes a fact.")
    cardinality: Cardinality | None = Field(
        None,
        description='For a relation that is new: "one" if a subject has one value at a time, so that this replaces it. '
        f"These are so already: {_BUILT_IN_ONES}.",
    )
    events: StrictBool = Field(False, description="For a relation that is new: its claims are events that last.")
    confidence: Fraction | None = None
    source: str | None = Field(None, description="Where it comes from, such as the id of a text.")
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
    cardinality: Cardinality = Field("many", description='"one" if a new value replaces the old.')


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
    known_at: Time = Field(None, description="As the memory knew it then.")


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
    limit: StrictInt = Field(100, ge=1, le=10_000, description="The most rows.")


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
    confidence: Fraction | None = Field(None, description="In the insight, from 0 to 1.")
    domain: str | None = Field(None, description="With `task`: the kind of work.")
    importance: Fraction | None = Field(None, description="With `task`: how much there is to learn, from 0 to 1.")
    outcome: str | None = Field(None, description='"success" or "failure", with the last call.')
    reward: StrictFloat | None = Field(None, description="With `outcome`: its score.")
    id: RetryId = None


class Inspect(Paged):
    run: str | None = Field(None, description="Leave it out to list the runs, latest first.")
    why: StrictInt | None = Field(None, description="Show only the steps that this one depended on.")
    impact: StrictInt | None = Field(None, description="Show only the steps that depended on this one.")


class Suggest(Request):
    task: str | None = Field(None, description="For work that has not begun.")
    run: str | None = Field(
        None, description="In place of `task`: a run that is being recorded, with its steps so far."
    )
    steps: list[str] | None = Field(None, max_length=1000, description="With `task`: the tools called so far.")
    k: StrictInt = Field(3, ge=0, le=50)


class Similar(Suggest):
    k: StrictInt = Field(5, ge=0, le=50)
    outcome: str | None = Field(None, description='Only runs that ended so, such as "success".')
    domain: str | None = None


class Fixes(Request):
    error: str = Field(description="Its message, or a whole traceback.")
    k: StrictInt = Field(3, ge=0, le=50)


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


class Consolidate(Request):
    min_importance: Fraction = 0.2

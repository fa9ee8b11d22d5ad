"""What the operations answer with. Every text and list is bounded, and a result says if anything was left out."""

from datetime import datetime
from typing import Annotated, Any, Literal

import orjson
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from graphmem.values.names import Scalar
from graphmem.values.rows import shorten

SIZE = 40_000  # characters of JSON in one result, unless the server is told otherwise
_MAX_TEXT = 4_000  # characters of one text, at the default size
_EARLIER = "Words that were taken to hold no longer, which may be a misreading."


class Result(BaseModel):
    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)


class Answer(Result):
    truncated: bool = Field(
        default=False, description="Something was cut to fit. Ask more narrowly, or for the next page."
    )


class TimeValue(Result):
    time: datetime


Property = Annotated[Scalar | TimeValue, BeforeValidator(lambda v: {"time": v} if isinstance(v, datetime) else v)]


class Fact(Result):
    subject: Scalar
    relation: str
    object: Scalar
    valid_from: datetime | None
    valid_to: datetime | None
    properties: dict[str, Property]
    is_event: bool
    claims: list[str] = Field(description="The ids of its latest claims. Retracting every claim takes it back.")


class Claim(Result):
    id: str
    op: Literal["add", "end"]
    subject: Scalar
    relation: str
    object: Scalar | None
    valid_from: datetime | None
    valid_to: datetime | None
    status: str
    properties: dict[str, Property]
    also: bool


class Unknown(Result):
    subject: Scalar
    relation: str
    object: Scalar = Field(description="The last value, which no longer holds.")
    since: datetime
    reason: str


class Correction(Result):
    subject: Scalar
    relation: str
    outdated: Scalar
    now: str


class Text(Result):
    id: str
    text: str | None
    speaker: str | None
    observed_at: datetime | None


class Evidence(Text):
    text: str | None = Field(validation_alias=AliasChoices("passage", "text"))
    stale: bool
    reason: str | None


class Doubt(Text):
    fact: str | None = Field(description="What this later turn, which was not understood, may have changed.")


class Step(Result):
    trajectory: str
    number: int
    tool: str
    input: str
    result: str | None
    status: str


class Finding(Result):
    kind: str
    steps: list[int]
    message: str


class Suspect(Result):
    number: int
    tool: str
    score: float
    reasons: list[str]


class Run(Result):
    id: str
    task: str | None
    outcome: str | None
    started_at: datetime | None


class Reason(Result):
    fact: Fact
    evidence: list[Text]
    chain: list[Step] = Field(description="The steps that led to its first statement, oldest first.")


class Written(Answer):
    id: str
    recorded_at: datetime
    superseded: list[Fact] = Field(default=[], description="The facts that this cut short or removed.")
    superseded_by: Fact | None = Field(default=None, description="Set if this is old news.")
    warning: str | None = Field(default=None, description="Why this may not have done what was meant.")
    hint: str | None = Field(default=None, description="That the relation may be the wrong one, and what to do if so.")


class Observed(Answer):
    id: str
    recorded_at: datetime
    claims: list[Claim] = Field(description="What was read from the text. Use `add` and `end` for anything missed.")
    superseded: list[Fact]
    problem: str | None
    pending: bool = Field(description="Whether the text is still to be read, so that its claims will follow.")


class Waited(Answer):
    observations: int = Field(description="How many texts were read since the last call.")
    added: int = Field(description="How many claims they gave.")
    failed: list[str] = Field(description="The texts that could not be read, each with the reason.")
    pending: int = Field(description="How many texts are still to be read.")


class Excerpt(Result):
    id: str
    kind: str
    parts: list[str]
    text: str


class Erased(Answer):
    erased: list[Excerpt] = Field(description="What went, or in a dry run would go.")
    doubtful: list[Excerpt] = Field(description="Texts that stay, but may be related. Erase them by id if they are.")
    uncleared: list[str] = Field(description="Files that may still hold the content.")
    spared: list[str] = Field(description="Entities that stay, but may be related.")


class Facts(Answer):
    facts: list[Fact]
    unknown: list[Unknown] = Field(
        default=[], description="Slots whose last value has lapsed, with nothing in its place."
    )
    total: int
    hint: str | None = None


class Answered(Answer):
    values: list[Any]
    unit: str | None
    reading: str | None = Field(description="How the question was understood.")
    reason: str | None = Field(description="Why there is no answer.")
    facts: list[Fact]
    steps: list[Step]
    cypher: str | None


class Recalled(Answer):
    answer: str | None
    corrections: list[Correction] = Field(description="Values that the question assumes, but that no longer hold.")
    facts: list[Fact]
    doubts: list[Doubt]
    unknown: list[Unknown]
    earlier: list[Evidence] = Field(description=_EARLIER)
    evidence: list[Evidence]


class Briefed(Answer):
    notes: list[Evidence]
    facts: list[Fact]
    doubts: list[Doubt]
    unknown: list[Unknown]
    earlier: list[Evidence] = Field(description=_EARLIER)


class Reasons(Answer):
    reasons: list[Reason]
    hint: str | None = None


class Schema(Answer):
    lines: list[str] = Field(description="Of one text, to be read in order.")


class Table(Answer):
    columns: list[str]
    rows: list[dict[str, Any]]


class Recorded(Answer):
    run: str
    step: Step | None
    outcome: str | None
    secrets: int | None = None  # how many have been masked in the run, if any
    warning: str | None = None  # of earlier texts that were hidden, since they have a secret


class Inspected(Answer):
    runs: list[Run]
    total_steps: int | None = None
    steps: list[Step] = []
    findings: list[Finding] = []
    suspects: list[Suspect] = Field(default=[], description="The steps that evidence of a failure points to, if any.")


class Point(Result):
    kind: str
    text: str
    runs: list[str]


class Insight(Result):
    text: str
    confidence: float | None
    trajectory: str


class SimilarRun(Run):
    score: float


class Similar(Answer):
    runs: list[SimilarRun]
    worked: list[Point]
    failed: list[Point]
    insights: list[Insight]


class Fix(Result):
    key: str = Field(description="For `helped`.")
    error: str
    correction: str
    score: float = Field(description="How alike the two errors are.")
    times: int = Field(description="How often this resolved it.")
    runs: list[str]


class Fixes(Answer):
    fixes: list[Fix]


class Suggestion(Result):
    tool: str
    action: str
    confidence: float
    expected_outcome: float | None = Field(description="Null unless doing this tells how a run ends.")
    error_rate: float = Field(description="How often the step itself failed there.")
    example: str = Field(description="Its input in another run. Do not copy its ids.")
    runs: list[str]


class Suggestions(Answer):
    suggestions: list[Suggestion]


class Skill(Result):
    id: str
    state: str
    conditions: list[str]
    actions: list[str]
    uses: int
    value: float = Field(description="The rate to expect.")
    success_rate: float | None
    interval: list[float]
    examples: list[str]


class Skills(Answer):
    skills: list[Skill]


class Decision(Result):
    id: str
    state: str
    value: float


class Decided(Answer):
    decisions: list[Decision]


class Consolidated(Skills):
    summary: str
    contradictions: list[str]


def bounded(answer: Answer, size: int) -> dict[str, Any]:
    """As JSON of at most about `size` characters: long texts are cut first, and then the ends of long lists."""
    whole = answer.model_dump(mode="json")
    text, items = _MAX_TEXT * size // SIZE, size // 20
    cut = _within(whole, text, items)
    while len(orjson.dumps(cut)) > size and (items != 1 or text > 100):
        if text > (400 if items > 1 else 100):
            text //= 2
        else:
            items = max(min(items, _longest(cut)) * 3 // 4, 1)
        cut = _within(whole, text, items)
    return {**cut, "truncated": whole["truncated"] or cut != whole}


def _within(value: Any, text: int, items: int) -> Any:
    if isinstance(value, dict):
        return {shorten(key, 200): _within(item, text, items) for key, item in list(value.items())[: max(items, 20)]}
    if isinstance(value, list):
        return [_within(item, text, items) for item in value[:items]]
    return shorten(value, max(text, 50)) if isinstance(value, str) else value


def _longest(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return max([len(inner), *map(_longest, inner)])

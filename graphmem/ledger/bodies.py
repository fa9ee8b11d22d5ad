"""The body of each kind of log entry. mypy holds the store's own writes to these types, and `checks` holds imports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired, Required

from typing_extensions import TypedDict  # pydantic refuses that of Python 3.11

from graphmem.values import names, times
from graphmem.values.properties import is_logged
from graphmem.values.records import Cardinality, Status

TIME_FIELDS = ("valid_from", "valid_to", "observed_at", "at", "expires_at")


@dataclass(frozen=True)
class _Must:
    """A condition on a field, which needs no import of pydantic until something is checked."""

    be: str
    holds: Callable[[Any], bool]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def _check(self, value: Any) -> Any:
        if not self.holds(value):
            raise ValueError(f"it must be {self.be}")
        return value


def _is_label(name: object, value: object) -> bool:
    return isinstance(name, str) and is_logged({name: value})


Term = Annotated[Any, _Must("a name, a value or an opaque token", names.is_term)]
Time = Annotated[int, _Must("in the years 1 to 9999", lambda time: times.FIRST <= time <= times.LAST)]
Offset = Annotated[int, _Must("less than a day, in seconds", lambda seconds: abs(seconds) < 86_400)]
Fraction = Annotated[float, _Must("from 0 to 1", lambda share: 0 <= share <= 1)]
Place = Annotated[int, _Must("a place from 1 on", lambda place: 1 <= place < 2**40)]
Count = Annotated[int, _Must("a count", lambda count: 0 <= count < 2**53)]
Amount = Annotated[float, _Must("finite, and not negative", lambda amount: 0 <= amount < 2**53)]
Pair = Annotated[list[int], _Must("a pair", lambda pair: len(pair) == 2)]
Labelled = Annotated[list[Any], _Must("a name and a value", lambda pair: len(pair) == 2 and _is_label(*pair))]
Id = str  # of an earlier entry


class Body(TypedDict, total=False):
    erased: bool


class Begin(Body):
    salt: Annotated[str, _Must("32 hex digits", lambda salt: len(salt) == 32 and not salt.strip("0123456789abcdef"))]


class Define(Body):
    relation: str
    cardinality: Cardinality
    depends_on: list[str]
    events: NotRequired[bool]
    is_unset: NotRequired[bool]  # the load that brought the relation was undone, so it is new again


class Claim(Body, total=False):
    """An `add` has an object, and any interval. An `end` has `at`, and no interval."""

    subject: Required[Term]
    relation: Required[str]
    object: Term
    valid_from: Time
    valid_to: Time
    at: Time
    observed_at: Required[Time]
    status: Status  # absent where it is asserted
    confidence: float
    source: str
    properties: Annotated[dict[str, Any], _Must("text, numbers, booleans and times, by name", is_logged)]
    also: bool  # in a `one` relation, it stands beside the other values
    snapshot: bool  # it is a row of a snapshot, and holds until a `lack` says otherwise
    barred: list[int]  # on the tombstone of a table's row, the keys that keep it out
    observation: Id
    span: Pair  # the words of the observation that state it
    vague: Pair  # the period in which its date was said to lie


class Target(Body):
    target: Id


class Retract(Target):
    by: NotRequired[Literal["extraction", "load"]]  # the caller did not ask for it, so a later one may undo it
    observation: NotRequired[Id]  # the text that corrected this event


class Lack(Body):
    """These rows of snapshots are lacking from a time on. With no time, no later snapshot lacks them."""

    claims: list[Place]
    at: NotRequired[Time]


class Load(Body):
    """One call of `ingest`. For a snapshot, its `ref` is the key of its source."""

    after: Place  # what it stored lies between that entry and this one
    at: NotRequired[Time]  # of a snapshot
    replaces: NotRequired[Place]  # an earlier snapshot of the same time
    flipped: NotRequired[list[int]]  # the keys of the rows in which it differs from that
    tables: NotRequired[list[Pair]]  # for each table, the place of its last entry, and the key of its content


class Outdate(Target):
    observation: Id
    span: NotRequired[Pair]  # absent for a revision


class Merge(Body):
    entity: Term
    into: Term


class Type(Body):
    entity: Term
    type: str


class Erase(Body):
    rewrote: list[int]


class Source(Body, total=False):
    """A version of a file that has undated rows, which `ingest.file_versions` reads. In format 1 it has no fields."""

    path: int  # a key
    after: Place  # the claims that it added lie between that entry and this one
    base: Place  # the version before it
    gone: list[int]  # the keys of the rows that it no longer has
    kept: list[int]  # and of those that it has, but neither added nor took from `base`


class Run(Body, total=False):
    at: Required[Time]
    id: str
    task: str
    task_id: str
    format: str
    isolated: bool
    domain: str
    importance: Fraction
    reading: int  # the revision of the readers that read it from a file. The first left this out
    untimed: bool  # the source gave no time, and `at` only places it
    previous: Id  # the run that was withdrawn for it


class Action(Body, total=False):
    run: Required[Id]
    number: Required[Place]
    at: Required[Time]
    previous: Id
    tool: str
    input: str
    status: Literal["ok"]
    agent: str
    thought: str
    strategy: str
    source_index: int
    source_step: int
    untimed: bool
    taken_at: Time  # the source's own time, where `at` had to be later, to keep the run in order
    model: str
    tokens_in: Count
    tokens_out: Count
    cost: Amount
    duration: Amount
    unsourced: list[str]
    links: list[Annotated[list[str], _Must("an observation, a rule and its evidence", lambda link: len(link) == 3)]]


class Observation(Body, total=False):
    kind: Required[str]
    observed_at: Required[Time]
    id: str
    text: str
    speaker: str
    thread: str
    account: str  # the service that the speaker is on, and a hash of their id there
    told: bool  # the extractor reads it
    metadata: list[Labelled]
    expires_at: Time
    utc_offset: Offset  # in seconds, of the zone where it was said
    status: Literal["ok", "error"]
    exit_code: int
    untimed: bool
    run: Id
    action: Id


class Outcome(Body):
    run: Id
    at: Time
    outcome: NotRequired[str]
    reward: NotRequired[float]


class Lesson(Body, total=False):
    """What was learned from runs. Other entries are cited by their places, since there may be many thousands."""

    kind: Required[Literal["insight", "fix", "feedback", "pattern", "technique", "category", "principle", "report"]]
    id: str  # the same for each revision of what is derived
    name: str
    text: str
    domain: str
    confidence: Fraction
    trajectory: Place  # the run that it was noted in
    steps: list[Place]
    runs: list[Place]
    members: list[Place]
    conditions: list[str]
    actions: list[str]
    prerequisites: list[Pair]  # places in `actions`
    builds_on: list[str]
    problems: list[str]
    uses: int
    success_rate: Fraction
    # For each use with a known end: its run, the place of the outcome, whether it worked, whether it is dated.
    outcomes: list[Annotated[list[int], _Must("four numbers", lambda use: len(use) == 4)]]
    about: str
    worked: bool
    question: str  # that a text with feedback was offered for
    figures: dict[str, int | float]
    contradictions: list[Annotated[list[str], _Must("a kind, a message and any runs", lambda each: len(each) >= 2)]]
    fingerprint: int  # of the runs that a report is about
    dropped: list[str]


BODIES: dict[str, type] = {
    **{body.__name__.lower(): body for body in (Begin, Define, Merge, Type, Erase, Retract, Outdate)},
    **{body.__name__.lower(): body for body in (Run, Action, Observation, Outcome, Lesson, Source, Lack, Load)},
    **dict.fromkeys(("add", "end"), Claim),
    **dict.fromkeys(("forget", "restore", "reinstate", "withdraw", "queue", "dequeue", "pin", "unpin"), Target),
}

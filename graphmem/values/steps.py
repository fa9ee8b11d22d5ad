"""The records of runs: steps, and what is found in them."""

import json
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any, ClassVar, Literal

from graphmem.values.names import Scalar
from graphmem.values.records import Claim, Fact, Observation, described
from graphmem.values.rows import Record, Rows, cell, counted, shorten

StepStatus = Literal["ok", "error", "missing"]


REPLY = "reply"  # the tool of a step in which the agent speaks instead of calling something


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

"""A message, a call and a result, apart from how a log spells them."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Usage:
    """What one response of a model took."""

    model: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None
    duration: float | None = None

    def over(self, other: "Usage") -> "Usage":
        """With its gaps filled from another account of the same response."""
        return Usage(**{name: getattr(other, name) if own is None else own for name, own in vars(self).items()})


@dataclass(eq=False)
class Call:
    name: Any
    arguments: Any
    id: str | None = None
    at: int | None = None
    index: int | None = None  # of its line, where a message is spread over several


@dataclass(eq=False)
class Result:
    content: Any
    id: str | None = None  # of its call
    name: str | None = None  # likewise
    failed: bool | None = None  # None where the log does not say
    exit_code: int | None = None
    at: int | None = None
    duration: float | None = None
    call: Call | None = None  # where the log holds the two as one
    node: Any = None  # where it is in the document


@dataclass(eq=False)
class Message:
    role: str  # "system", "user", "assistant", "tool", or the log's own word for someone else
    text: str = ""
    thought: str = ""
    parts: list[Call | Result] = field(default_factory=list)
    name: str | None = None  # of who speaks
    id: str | None = None  # of the model's response
    at: int | None = None
    index: int | None = None
    number: Any = None  # that the log gives it
    usage: Usage = field(default_factory=Usage)
    records: list[Any] = field(default_factory=list)  # the log's objects that hold it, the outermost first
    sub_agent: str | None = None  # in whose side conversation it is

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def results(self) -> list[Result]:
        return [part for part in self.parts if isinstance(part, Result)]

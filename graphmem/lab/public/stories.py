"""What every benchmark is read into. A system gets a `Story` and its `Question`s, and never a `Key`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple


class Turn(NamedTuple):
    speaker: str
    text: str
    at: datetime
    thread: str
    fact: tuple[str, str, str] | None = None  # the same as a triple, for a system that takes those


class Story(NamedTuple):
    turns: list[Turn]
    run: dict[str, Any] | None = None  # the same as a run: turn 0 is its task, and each other turn a step


class Question(NamedTuple):
    text: str
    at: datetime | None = None


class Update(NamedTuple):
    """Turns go by their places in the story."""

    old: set[int]
    new: set[int]
    value: str | None = None  # that no longer holds


@dataclass(frozen=True)
class Key:
    category: str
    answer: str = ""
    evidence: list[set[int]] = field(default_factory=list)  # each piece that is needed, with the turns that give it
    updates: list[Update] = field(default_factory=list)
    rests_on_the_old: bool = False
    is_unanswerable: bool = False
    exact: tuple[str | float, ...] = ()  # the ways to give an answer that is one value
    criteria: tuple[tuple[str, bool], ...] = ()  # questions about a reply, with the right verdicts


class Case(NamedTuple):
    id: str
    story: Story
    asked: list[tuple[Question, Key]]
    lacks_haystack: bool = False

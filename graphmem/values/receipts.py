"""The records that writes return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from graphmem.values.records import Claim, Fact
from graphmem.values.rows import Record, Rows, counted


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
        text = f"read {counted(self.observations, 'observation')}: {counted(self.added, 'new claim')}"
        text += f", {self.retracted:,} retracted"
        text += f"; failed on {len(self.failed):,}" if self.failed else ""
        return text + (f"; {self.pending:,} still queued" if self.pending else "")

"""What `ingest` gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from graphmem.ingest.answer_keys import AnswerKey
from graphmem.values.rows import Record, Rows, counted

_MAX_NAMED = 5


@dataclass(frozen=True, slots=True)
class BadRow(Record):
    """A row or a file that `ingest` left out.

    Attributes:
        file: The file's path.
        line: The row's line. None where the whole file was left out.
        problem: What is wrong with it.
    """

    _shown = ("file", "line", "problem")

    file: str
    line: int | None
    problem: str


@dataclass(slots=True)
class IngestReport(Record):
    """What `ingest` stored, and what it left out. It prints as one line.

    Attributes:
        files: How many files were read.
        claims: How many claims are new.
        retractions: How many claims were taken back by rows that say so.
        observations: How many turns of chat logs are new.
        steps: How many steps of runs are new.
        trajectories: The ids of the runs that were read.
        known: How many rows and runs the namespace had already.
        skipped: The rows and files that were left out, each with the reason.
        ignored_columns: The headings of the columns that were not used.
        warnings: Anything else that was not read as it was given.
        corrections: How many earlier rows were replaced by rows with the same source, id, subject, relation and object.
        displaced: How many new rows never held, because another took their place from the very start.
        ended: How many rows of the source's last snapshot are lacking from this one.
        withheld: How many rows stay out, because they seem to be forgotten or erased ones in another form.
        secrets: How many different keys, tokens and passwords were masked in the runs that were stored.
        id: What `retract` takes to undo the load, as it takes the report itself. Empty if nothing was stored.
    """

    files: int = 0
    claims: int = 0
    retractions: int = 0
    observations: int = 0
    steps: int = 0
    trajectories: list[str] = field(default_factory=list)
    known: int = 0
    skipped: Rows[BadRow] = field(default_factory=lambda: Rows((), BadRow))
    ignored_columns: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    corrections: int = 0
    displaced: int = 0
    ended: int = 0
    withheld: int = 0
    secrets: int = 0
    id: str = field(default="", compare=False)
    _answer_keys: dict[str, AnswerKey] = field(default_factory=dict, compare=False, repr=False)  # by run

    def __str__(self) -> str:
        counts = {"message": self.observations, "claim": self.claims, "retraction": self.retractions}
        stored = [counted(count, noun) for noun, count in (counts | {"step": self.steps}).items() if count]
        text = "stored " + (", ".join(stored) or "nothing new")
        if self.trajectories:
            text += f" from {counted(len(self.trajectories), 'run')}"
        if self.secrets:
            text += f"; {counted(self.secrets, 'secret')} masked"
        rest = {"corrected": self.corrections, "ended": self.ended, "never held": self.displaced}
        rest |= {"known already": self.known, "withheld": self.withheld, "left out": len(self.skipped)}
        return text + "".join(f"; {count:,} {what}" for what, count in rest.items() if count)


def first_few(texts: Sequence[str], separator: str = ", ") -> str:
    """For a warning, such as "a, b, c, d, e, and 2 more"."""
    more = f", and {len(texts) - _MAX_NAMED:,} more" if len(texts) > _MAX_NAMED else ""
    return separator.join(texts[:_MAX_NAMED]) + more

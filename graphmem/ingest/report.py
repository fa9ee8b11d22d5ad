"""What `ingest` gives back."""

from dataclasses import dataclass, field

from graphmem.values.rows import Record, Rows


@dataclass(frozen=True, slots=True)
class BadRow(Record):
    _shown = ("file", "line", "problem")

    file: str
    line: int | None  # None where the whole file was left out
    problem: str


@dataclass(slots=True)
class IngestReport(Record):
    """What `ingest` stored."""

    files: int = 0
    claims: int = 0
    retractions: int = 0
    observations: int = 0  # the turns of chat logs
    steps: int = 0
    trajectories: list[str] = field(default_factory=list)  # the ids of the runs that were read
    known: int = 0  # rows and runs that the namespace had already
    skipped: Rows[BadRow] = field(default_factory=lambda: Rows((), BadRow))
    ignored_columns: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts = {"claim": self.claims, "retraction": self.retractions, "step": self.steps}
        counts = {"message": self.observations} | counts
        stored = [f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count]
        text = "stored " + (", ".join(stored) or "nothing new")
        if runs := len(self.trajectories):
            text += f" from {runs:,} run{'s' * (runs != 1)}"
        if self.known:
            text += f"; {self.known:,} known already"
        return text + (f"; {len(self.skipped):,} left out" if self.skipped else "")

"""One call of `ingest`: its options, its transaction and its report, which the loaders share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from graphmem.ingest.columns import Mapped
from graphmem.ingest.report import BadRow, IngestReport
from graphmem.ingest.sources import Source
from graphmem.ledger.transaction import Transaction
from graphmem.values.times import DateOrder


@dataclass
class Job:
    tx: Transaction
    columns: Mapped
    date_order: DateOrder | None
    encoding: str | None
    skip_bad: bool
    isolate: bool
    domain: str | None
    progress: Callable[[int, int], object] | None
    report: IngestReport = field(default_factory=IngestReport)
    to_extract: list[str] = field(default_factory=list)  # the ids of the new texts that the extractor is to read
    bytes_done: int = 0  # of the files before this one
    bytes_total: int = 0

    def bad_row(self, source: Source, line: int, problem: str) -> None:
        if not self.skip_bad:
            raise source.refusal(line, problem)
        self.report.skipped.append(BadRow(source.name, line, problem))

    def tick(self, source: Source) -> None:
        if self.progress:
            self.progress(self.bytes_done + (source.text.position if source.text else 0), self.bytes_total)

    def part(self) -> "Job":
        """For work that may be rolled back: it counts only once it is absorbed."""
        return replace(self, report=IngestReport(), to_extract=[])

    def absorb(self, part: "Job") -> None:
        self.to_extract += part.to_extract
        for name in self.report._columns():
            total = getattr(self.report, name)
            total += getattr(part.report, name)
            setattr(self.report, name, total)
        self.report.ignored_columns = list(dict.fromkeys(self.report.ignored_columns))

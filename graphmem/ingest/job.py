"""One call of `ingest`: its options, its transaction and its report, which the loaders share."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from graphmem.ingest.chats.speakers import Speakers
from graphmem.ingest.earlier_readings import EarlierReadings
from graphmem.ingest.fact_columns import FactColumns
from graphmem.ingest.facts import FactRow
from graphmem.ingest.layout import Layout
from graphmem.ingest.numerals import Numerals
from graphmem.ingest.report import BadRow, IngestReport
from graphmem.ingest.sources import Source
from graphmem.ledger.barring import Bar
from graphmem.ledger.transaction import Transaction
from graphmem.values.statement import Statement
from graphmem.values.times import DateOrder


class Taker(Protocol):
    """Takes the rows of a snapshot. `file` gives the key of their file's content."""

    def take(self, source: Source, row: FactRow, file: Callable[[], int]) -> None: ...

    def take_columns(self, rows: FactColumns, file: Callable[[], int]) -> bool:
        """False if they must be given one by one."""


@dataclass
class Job:
    tx: Transaction
    layout: Layout
    date_order: DateOrder | None
    encoding: str | None
    skip_bad: bool
    isolate: bool
    domain: str | None
    progress: Callable[[int, int], object] | None
    source: str | None = None
    snapshot_at: int | None = None
    snapshot: Taker | None = None
    keeps_secrets: bool = False
    secrets: set[str] = field(default_factory=set)  # the placeholders in the runs that were stored
    after: int = 0  # the last entry before this load
    tables: list[list[int]] = field(default_factory=list)  # for the load's entry
    numerals: list[Numerals] = field(default_factory=list)  # of each table
    report: IngestReport = field(default_factory=IngestReport)
    to_extract: list[str] = field(default_factory=list)  # the ids of the new texts that the extractor is to read
    warned: set[str] = field(default_factory=set)
    occurrences: dict[str | None, Counter[int]] = field(default_factory=dict)  # of events, by the name of their file
    endings: dict[int, list[object]] = field(default_factory=dict)  # of the runs that are equal, by their hash
    read_with_others: set[Path] = field(default_factory=set)  # the files that are parts of runs in other files
    earlier: EarlierReadings | None = None
    bytes_done: int = 0  # of the files before this one
    bytes_total: int = 0

    def bad_row(self, source: Source, line: int, problem: str) -> None:
        if not self.skip_bad:
            raise source.refusal(line, problem)
        self.report.skipped.append(BadRow(source.name, line, problem))

    def warn_once(self, topic: str, warning: str) -> None:
        if topic not in self.warned:
            self.warned.add(topic)
            self.report.warnings.append(warning)

    @cached_property
    def speakers(self) -> Speakers:
        return Speakers(self.tx)

    @cached_property
    def _bar(self) -> Bar:
        return Bar(self.tx)

    @property
    def bars_any(self) -> bool:
        return bool(self._bar)

    def keeps_out(self, said: Statement, key: int, ref: int | None, file: Callable[[], int]) -> bool:
        """Whether a row that is news otherwise was forgotten or erased. If so, it is counted."""
        is_hidden = self._bar.is_hidden(key)
        resembles = not is_hidden and self._bar.resembles(said, key, ref, file)
        self.report.known += is_hidden
        self.report.withheld += resembles
        return is_hidden or resembles

    def tick(self, source: Source) -> None:
        if self.progress:
            self.progress(self.bytes_done + (source.text.position if source.text else 0), self.bytes_total)

    def part(self) -> "Job":
        """For work that may be rolled back: it counts only once it is absorbed."""
        return replace(
            self, report=IngestReport(), to_extract=[], tables=[], numerals=[], secrets=set(), warned=set(self.warned)
        )

    def absorb(self, part: "Job") -> None:
        self.to_extract += part.to_extract
        self.tables += part.tables
        self.numerals += part.numerals
        self.secrets |= part.secrets
        self.warned |= part.warned
        self.report._answer_keys |= part.report._answer_keys
        self.earlier = part.earlier
        for name in set(self.report._columns()) - {"id"}:
            total = getattr(self.report, name)
            total += getattr(part.report, name)
            setattr(self.report, name, total)
        self.report.ignored_columns = list(dict.fromkeys(self.report.ignored_columns))

"""Stores the rows of a table of facts, in the order of their recorded times."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice

from graphmem.facts import door, same_day, taking_back
from graphmem.ingest.cells import Cells
from graphmem.ingest.codes import Codes
from graphmem.ingest.corrections import Corrections
from graphmem.ingest.doubts import Doubts
from graphmem.ingest.facts import FactReader, FactRow
from graphmem.ingest.job import Job
from graphmem.ingest.news import News
from graphmem.ingest.sources import Source
from graphmem.ledger import facts, loads
from graphmem.values import limits
from graphmem.values.errors import InputError, LimitError, NotFoundError, quoted
from graphmem.values.statement import Statement
from graphmem.values.times import OPEN, AmbiguousDateError

_CHUNK = 1_000  # rows


class _OutOfOrder(Exception):
    """A table's recorded times step back, so it must be read again and sorted."""


def load_table(job: Job, source: Source, reader: FactReader) -> None:
    before, content = job.tx.head.seq, cache(lambda: job.tx.keys.file_content(source.digest()))
    if job.snapshot:
        for row in _Loader(part := job.part(), source, reader, content).all_rows():
            job.snapshot(source, row, content)
    else:
        try:
            with job.tx.savepoint():
                _Loader(part := job.part(), source, reader, content).load_as_read()
        except _OutOfOrder:
            _Loader(part := job.part(), source, reader, content).load_sorted()
        part.tables += [[job.tx.head.seq, content()]] if job.tx.head.seq > before else []
    part.report.ignored_columns = sorted(reader.ignored)
    job.absorb(part)


class _Loader:
    def __init__(self, job: Job, source: Source, reader: FactReader, content: Callable[[], int]) -> None:
        self._job, self._source, self._reader, self._tx = job, source, reader, job.tx
        self._before = job.tx.head.seq
        self._latest = -OPEN  # the recorded time of the last row; one without any sorts last
        self._news = News(job, source, reader, content)
        self._corrections = Corrections(job, self._news.all_keys)
        self._codes = Codes(job.tx) if job.layout.wide and self._before > 1 else None
        self._doubts = Doubts(job, source)
        self._spellings = {name.lower(): name for name in reversed(facts.property_kinds(job.tx))}

    def all_rows(self) -> Iterator[FactRow]:
        return self._parsed(chain.from_iterable(self._chunks()))

    def load_as_read(self) -> None:
        tx = self._tx
        tx.fold.lanes.displaced = set()
        for chunk in self._chunks():
            if door.takes_plain(tx) and (plain := self._reader.parse_plain(chunk)) and self._are_plain(plain):
                self._write_plain(plain)
                self._latest = OPEN
            else:
                self._write_all(self._parsed(chunk), is_sorted=False)
        self._finish()

    def load_sorted(self) -> None:
        rows = list(islice(self.all_rows(), limits.BATCH + 1))
        if len(rows) > limits.BATCH:
            raise LimitError(f"{self._source.name} has over {limits.BATCH:,} rows; sort it by recorded_at")
        self._tx.fold.lanes.displaced = set()
        self._write_all(sorted(rows, key=_recorded), is_sorted=True)
        self._finish()

    def _finish(self) -> None:
        self._news.log()
        self._tx.flush()
        self._doubts.finish(self._news.repeated_events)
        displaced, self._tx.fold.lanes.displaced = self._tx.fold.lanes.displaced or (), None
        self._job.report.displaced += sum(seq > self._before for seq in displaced)

    def _are_plain(self, rows: list[FactRow]) -> bool:
        """Whether what is stored gives none of them another meaning, or a warning."""
        if self._reader.has_times and any(
            not row.dated and row.said and self._tx.is_events(row.said.relation) for row in rows
        ):
            return False
        periods = {row.said.start for row in rows if row.said and not row.said.end}
        if any(same_day.may_be_left_behind(self._tx, period) for period in periods):
            return False
        return not self._codes or all(self._codes.kept_apart(row) is row for row in rows)

    def _chunks(self) -> Iterator[list[Cells]]:
        rows = iter(self._reader.rows())
        while chunk := list(islice(rows, _CHUNK)):
            self._job.tick(self._source)
            yield chunk

    def _parsed(self, rows: Iterable[Cells]) -> Iterator[FactRow]:
        for cells in rows:
            try:
                row = self._respelled(self._reader.parse(cells))
                yield self._codes.kept_apart(row) if self._codes else row
            except AmbiguousDateError as error:  # the whole column is in doubt, so this row is not to blame
                raise self._source.refusal(cells.line, str(error)) from None
            except InputError as error:
                self._job.bad_row(self._source, cells.line, str(error))

    def _respelled(self, row: FactRow) -> FactRow:
        """The case of a heading does not matter, so a property goes by the spelling that it first had."""
        if row.said is None or not row.said.properties:
            return row
        given = row.said.properties
        found = {self._spellings.setdefault(name.lower(), name): value for name, value in given.items()}
        if len(found) < len(given) or found.keys() == given.keys():
            return row
        return row._replace(said=row.said._replace(properties=found), as_written=row.written)

    def _write_plain(self, rows: list[FactRow]) -> None:
        new = [(row, keys) for row, (keys, is_news) in zip(rows, self._news.among(rows), strict=True) if is_news]
        said = [self._sourced(row.said) for row, _ in new if row.said]
        door.claim_plain(self._tx, said, [(keys.key, keys.ref) for _, keys in new])
        self._job.report.claims += len(new)
        for row, _ in new:
            self._doubts.note(row)

    def _write_all(self, rows: Iterable[FactRow], is_sorted: bool) -> None:
        for row in rows:
            if _recorded(row) < self._latest:
                raise _OutOfOrder
            self._latest = _recorded(row)
            try:
                self._write(row)
            except (InputError, NotFoundError) as error:
                if isinstance(error, NotFoundError) and not is_sorted and row.recorded is not None:
                    raise _OutOfOrder from None  # the row that it names may come later in the file
                self._job.bad_row(self._source, row.line, str(error))
            finally:
                self._tx.record_at(None)

    def _write(self, row: FactRow) -> None:
        tx, report, [(keys, is_news)] = self._tx, self._job.report, self._news.among([row])
        may_correct = row.said is not None and row.id is not None and self._corrections.is_needed(keys.ref or 0)
        if not (is_news or may_correct):
            return
        if is_news and row.recorded is not None and tx.batches:
            raise InputError("rows with their own recorded_at cannot be part of a batch, which has one time")
        if row.said is None:
            tx.spill_log()
            if not (named := loads.seen(tx, keys.ref or 0, column="ref", most=1) or tx.by_key(keys.ref or 0, "ref")):
                raise NotFoundError(f"column 'id': no earlier row has the id {quoted(row.id)}")
            tx.record_at(row.recorded)
            before = tx.head.seq
            taking_back.retract(tx, named[-1], keys.key)
            report.retractions += tx.head.seq > before
            return
        if keys.occurrence and not row.dated and self._reader.has_times:
            raise InputError("this event has no time, though the table has a column for it")
        tx.record_at(row.recorded if is_news else None)
        body = door.prepare(tx, self._sourced(row.said))
        if may_correct:  # even a row that is known replaces those of its kind that this load no longer has
            self._corrections.apply(keys.ref or 0, row.id or "", row.said.op, body, is_news)
        if is_news:
            if same_day.is_left_behind(tx, row.said, body):
                self._doubts.warn(row.line, same_day.LEFT_BEHIND)
            self._doubts.note(row, tx.append(row.said.op, body, keys.key, keys.ref))
            report.claims += 1

    def _sourced(self, said: Statement) -> Statement:
        return said if said.source else said._replace(source=self._news.origin)


def _recorded(row: FactRow) -> int:
    return OPEN if row.recorded is None else row.recorded

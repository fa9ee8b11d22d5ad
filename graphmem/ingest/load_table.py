"""Stores the rows of a table of facts, in the order of their recorded times, and then of their observation."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, groupby, islice
from operator import itemgetter

from graphmem.facts import bulk_door, door, same_day, taking_back
from graphmem.ingest.cells import Cells
from graphmem.ingest.codes import Codes
from graphmem.ingest.corrections import Corrections
from graphmem.ingest.doubts import Doubts
from graphmem.ingest.fact_columns import ColumnReader, FactColumns
from graphmem.ingest.facts import FactRow
from graphmem.ingest.job import Job, Taker
from graphmem.ingest.news import News
from graphmem.ingest.numerals import Numerals
from graphmem.ingest.sources import Source
from graphmem.ledger import bodies, claims, facts, loads, segments
from graphmem.ledger.log import Entry
from graphmem.ledger.segments import Fields
from graphmem.values import limits
from graphmem.values.columns import only
from graphmem.values.errors import InputError, LimitError, NotFoundError, quoted
from graphmem.values.statement import Statement, Statements
from graphmem.values.times import OPEN, AmbiguousDateError

_CHUNK, _SMALL_CHUNK = 16 * segments.SIZE, segments.SIZE  # rows


class _OutOfOrder(Exception):
    """A table's times step back where their order matters, so it must be read again and sorted."""


def load_table(job: Job, source: Source, reader: ColumnReader) -> None:
    before, content = job.tx.head.seq, cache(lambda: job.tx.keys.file_content(source.digest()))
    if job.snapshot:
        _Loader(part := job.part(), source, reader, content).hand_over(job.snapshot, content)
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
    def __init__(self, job: Job, source: Source, reader: ColumnReader, content: Callable[[], int]) -> None:
        self._job, self._source, self._reader, self._tx = job, source, reader, job.tx
        self._before = job.tx.head.seq
        self._latest = -OPEN  # the recorded time of the last row; one without any sorts last
        self._arrivals = same_day.Arrivals(job.tx)
        self._news = News(job, source, reader, content)
        self._corrections = Corrections(job, self._news.all_keys)
        self._codes = Codes(job.tx) if job.layout.wide and self._before > 1 else None
        self._doubts, self._numerals = Doubts(job, source), Numerals(source.name)
        job.numerals.append(self._numerals)
        self._spellings = {name.lower(): name for name in reversed(facts.property_kinds(job.tx))}

    def hand_over(self, snapshot: Taker, content: Callable[[], int]) -> None:
        for chunk in self._chunks():
            if (rows := self.columns(chunk)) and snapshot.take_columns(rows, content):
                self._numerals.note_columns(rows.said)
            else:
                for row in self._parsed(chunk):
                    snapshot.take(self._source, row, content)

    def load_as_read(self) -> None:
        self._tx.fold.lanes.displaced, count = set(), 0
        for chunk in self._chunks():
            self._write_chunk(chunk)
            count += len(chunk)
        if self._arrivals.may_have_missed_a_rival:
            if count <= limits.BATCH:
                raise _OutOfOrder
            self._job.warn_once("unsorted", f"{self._source.name}: {same_day.UNSORTED}")
        self._finish()

    def load_sorted(self) -> None:
        rows = list(islice(self._parsed(chain.from_iterable(self._chunks())), limits.BATCH + 1))
        if len(rows) > limits.BATCH:
            raise LimitError(f"{self._source.name} has over {limits.BATCH:,} rows; sort it by recorded_at")
        self._tx.fold.lanes.displaced = set()
        self._write_all(_in_order(rows, self._tx.observed), is_sorted=True)
        self._finish()

    def _finish(self) -> None:
        self._news.log()
        self._tx.flush()
        self._doubts.finish(self._news.repeated_events)
        displaced, self._tx.fold.lanes.displaced = self._tx.fold.lanes.displaced or (), None
        self._job.report.displaced += sum(seq > self._before for seq in displaced)

    def _write_chunk(self, chunk: list[Cells]) -> None:
        """A few odd rows must not slow the others down, so a chunk that has any is tried again in smaller ones."""
        if (rows := self.columns(chunk)) and (fields := bulk_door.prepare(self._tx, self._with_origin(rows))):
            self._numerals.note_columns(rows.said)
            self._write_columns(rows, fields)
            self._latest = OPEN
        elif len(chunk) > _SMALL_CHUNK:
            for start in range(0, len(chunk), _SMALL_CHUNK):
                self._write_chunk(chunk[start : start + _SMALL_CHUNK])
        else:
            self._write_all(self._parsed(chunk), is_sorted=False)

    def columns(self, chunk: list[Cells]) -> FactColumns | None:
        """None also if what is stored gives any row another meaning, or makes it a bad one."""
        if (rows := self._reader.parse_columns(chunk)) is None:
            return None
        said = rows.said
        if self._reader.has_times and not said.are_dated and any(map(self._tx.is_events, set(said.relation))):
            return None
        described = {name: None for own in said.properties if own for name in own}
        if any(self._spellings.setdefault(name.lower(), name) != name for name in described):
            return None
        return None if self._codes and self._codes.keeps_any_apart(said) else rows

    def _chunks(self) -> Iterator[list[Cells]]:
        rows = iter(self._reader.rows())
        while chunk := list(islice(rows, _CHUNK)):
            self._job.tick(self._source)
            yield chunk
        self._numerals.may_hide_numbers = self._reader.has_untyped_objects

    def _parsed(self, rows: Iterable[Cells]) -> Iterator[FactRow]:
        for cells in rows:
            try:
                row = self._respelled(self._reader.parse(cells))
                if row.said:
                    self._numerals.note(row.said)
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

    def _write_columns(self, rows: FactColumns, fields: Fields | None) -> None:
        keys, are_news = self._news.among_columns(rows)
        if not all(are_news):  # a row that stays out must not lend its spelling to another
            rows, keys = rows.only(are_news), only(keys, are_news)
            fields = bulk_door.prepare(self._tx, self._with_origin(rows)) if keys else None
        if fields:
            bulk_door.claim(self._tx, rows.said, fields, keys)
            starts = fields.get("valid_from") or [None] * len(keys)
            self._arrivals.note(same_day.periods_of(rows.said), starts, fields["observed_at"])
        else:
            for said, key in zip(self._with_origin(rows).rows(), keys, strict=True):
                self._note_arrival(said, door.claim(self._tx, said, key))
        self._job.report.claims += len(keys)
        self._doubts.note_columns(rows)

    def _with_origin(self, rows: FactColumns) -> Statements:
        return rows.said.sourced(self._news.origin)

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
            entry = tx.append(row.said.op, body, keys.key, keys.ref)
            self._note_arrival(row.said, entry)
            self._doubts.note(row, entry)
            report.claims += 1

    def _note_arrival(self, said: Statement, entry: Entry[bodies.Claim]) -> None:
        self._arrivals.note([same_day.period_of(said)], [claims.start_of(entry)], [entry.body["observed_at"]])

    def _sourced(self, said: Statement) -> Statement:
        return said if said.source else said._replace(source=self._news.origin)


def _in_order(rows: list[FactRow], now: int) -> Iterator[FactRow]:
    """By recorded time, and then as observed. A retraction stays behind the row that it names, or else comes first."""
    for recorded, group in groupby(sorted(rows, key=_recorded), key=_recorded):
        timed, observed_by_id = [], dict[str | None, int]()
        for row in group:
            if row.said is not None:
                observed_by_id[row.id] = min(recorded, now) if row.said.observed is None else row.said.observed
            timed.append((observed_by_id.get(row.id, -OPEN), row))
        yield from (row for _, row in sorted(timed, key=itemgetter(0)))


def _recorded(row: FactRow) -> int:
    return OPEN if row.recorded is None else row.recorded

"""Stores the rows of a table of facts, in the order of their recorded times."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from graphmem.facts import door, taking_back
from graphmem.ingest.facts import FactReader, FactRow
from graphmem.ingest.file_versions import FileVersion, FrameVersion
from graphmem.ingest.job import Job
from graphmem.ingest.sources import Source
from graphmem.ingest.tables import Cells
from graphmem.values import limits
from graphmem.values.errors import InputError, LimitError, NotFoundError, quoted
from graphmem.values.statement import Statement
from graphmem.values.times import OPEN, AmbiguousDateError

_CHUNK = 1_000  # rows


class _OutOfOrder(Exception):
    """A table's recorded times step back, so it must be read again and sorted."""


def load_table(job: Job, source: Source, rows: Callable[[], Iterable[Cells]]) -> None:
    reader = FactReader(rows, job.columns, job.date_order)
    try:
        with job.tx.savepoint():
            _Loader(part := job.part(), source, reader).load_as_read()
    except _OutOfOrder:
        _Loader(part := job.part(), source, reader).load_sorted()
    part.report.ignored_columns = sorted(reader.ignored)
    job.absorb(part)


class _Loader:
    def __init__(self, job: Job, source: Source, reader: FactReader) -> None:
        self._job, self._source, self._reader, self._tx = job, source, reader, job.tx
        self._before = job.tx.head.seq  # a repeat inside the file is kept: it may break a tie
        self._latest = -OPEN  # the recorded time of the last row; one without any sorts last
        self._origin = source.path.name.encode(errors="replace").decode() if source.path else None
        table = job.tx, source, job.columns
        self._version = FileVersion(*table) if source.path else FrameVersion(*table, self._all_keys)

    def load_as_read(self) -> None:
        tx = self._tx
        for chunk in self._chunks():
            if door.takes_plain(tx) and (plain := self._reader.parse_plain(chunk)):
                self._write_plain(chunk, plain)
                self._latest = OPEN
            else:
                self._write_all(self._parsed(chunk), is_sorted=False)
        self._version.log()

    def load_sorted(self) -> None:
        rows = list(islice(self._parsed(chain.from_iterable(self._chunks())), limits.BATCH + 1))
        if len(rows) > limits.BATCH:
            raise LimitError(f"{self._source.name} has over {limits.BATCH:,} rows; sort it by recorded_at")
        self._write_all(sorted(rows, key=_recorded), is_sorted=True)
        self._version.log()

    def _chunks(self) -> Iterator[list[Cells]]:
        rows = iter(self._reader.rows())
        while chunk := list(islice(rows, _CHUNK)):
            self._job.tick(self._source)
            yield chunk

    def _parsed(self, rows: Iterable[Cells]) -> Iterator[FactRow]:
        for cells in rows:
            try:
                yield self._reader.parse(cells)
            except AmbiguousDateError as error:  # the whole column is in doubt, so this row is not to blame
                raise self._source.refusal(cells.line, str(error)) from None
            except InputError as error:
                self._job.bad_row(self._source, cells.line, str(error))

    def _write_plain(self, chunk: list[Cells], rows: list[FactRow]) -> None:
        keys = list(map(self._key, rows))
        known = self._tx.known_keys(keys, until=self._before) if self._before > 1 else ()
        new = [
            (self._sourced(row.said), key)
            for row, key in zip(rows, keys, strict=True)
            if row.said and not (key in known if row.dated else self._version.is_known(key, row.said, row.line))
        ]
        door.claim_plain(self._tx, [said for said, _ in new], [key for _, key in new])
        self._job.report.claims += len(new)
        self._job.report.known += len(chunk) - len(new)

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
        tx, report = self._tx, self._job.report
        key, ref = self._key(row), None if row.id is None else tx.keys.given_id(row.id)
        if self._is_known(row, key, ref):
            report.known += 1
            return
        if row.recorded is not None and tx.batches:
            raise InputError("rows with their own recorded_at cannot be part of a batch, which has one time")
        if row.said is None:
            tx.spill_log()
            if not (named := tx.by_key(ref or 0, "ref")):
                raise NotFoundError(f"column 'id': no earlier row has the id {quoted(row.id)}")
            tx.record_at(row.recorded)
            before = tx.head.seq
            taking_back.retract(tx, named[-1], key)
            report.retractions += tx.head.seq > before
            return
        tx.record_at(row.recorded)
        door.claim(tx, self._sourced(row.said), key, ref)
        report.claims += 1

    def _sourced(self, said: Statement) -> Statement:
        return said if said.source else said._replace(source=self._origin)

    def _key(self, row: FactRow) -> int:
        if row.said is None:
            return self._tx.keys.retracting_row(row.id or "", row.recorded)
        return self._tx.keys.row(row.said, row.id, row.recorded)

    def _all_keys(self) -> set[int]:
        found = set()
        for cells in self._reader.rows():
            with suppress(InputError):
                found.add(self._key(self._reader.parse(cells)))
        return found

    def _is_known(self, row: FactRow, key: int, ref: int | None) -> bool:
        if row.said is None or row.dated:
            return self._before > 1 and any(entry.seq <= self._before for entry in self._tx.by_key(key))
        return self._version.is_known(key, row.said, row.line, ref)


def _recorded(row: FactRow) -> int:
    return OPEN if row.recorded is None else row.recorded

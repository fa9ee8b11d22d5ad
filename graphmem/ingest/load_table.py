"""Stores the rows of a table of facts, in the order of their recorded times."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, islice

from graphmem.facts import door, taking_back
from graphmem.ingest.cells import Cells
from graphmem.ingest.corrections import Corrections
from graphmem.ingest.facts import FactReader, FactRow
from graphmem.ingest.file_versions import FileVersion, FrameVersion
from graphmem.ingest.job import Job
from graphmem.ingest.row_keys import Keyed, RowKeys
from graphmem.ingest.sources import Source
from graphmem.ledger import loads
from graphmem.values import limits
from graphmem.values.errors import InputError, LimitError, NotFoundError, quoted
from graphmem.values.statement import Statement
from graphmem.values.times import OPEN, AmbiguousDateError

_CHUNK = 1_000  # rows


class _OutOfOrder(Exception):
    """A table's recorded times step back, so it must be read again and sorted."""


def load_table(job: Job, source: Source, reader: FactReader) -> None:
    content = cache(lambda: job.tx.keys.file_content(source.digest()))
    before = job.tx.head.seq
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
        """`content` gives the key of what the file holds."""
        self._job, self._source, self._reader, self._tx, self._content = job, source, reader, job.tx, content
        self._before = job.tx.head.seq  # a repeat inside the file is kept: it may break a tie
        self._latest = -OPEN  # the recorded time of the last row; one without any sorts last
        self._origin = source.path.name.encode(errors="replace").decode() if source.path else None
        self._keys = RowKeys(job.tx, job.source, self._origin)
        table, all_keys = (job.tx, source, job.layout.identity, content), cache(self._all_keys)
        self._version = FileVersion(*table) if source.path else FrameVersion(*table, all_keys)
        self._corrections = Corrections(job, all_keys)

    def all_rows(self) -> Iterator[FactRow]:
        return self._parsed(chain.from_iterable(self._chunks()))

    def load_as_read(self) -> None:
        tx = self._tx
        tx.fold.lanes.displaced = set()
        for chunk in self._chunks():
            if door.takes_plain(tx) and (plain := self._reader.parse_plain(chunk)):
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
        self._version.log()
        self._tx.flush()
        displaced, self._tx.fold.lanes.displaced = self._tx.fold.lanes.displaced or (), None
        self._job.report.displaced += sum(seq > self._before for seq in displaced)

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

    def _write_plain(self, rows: list[FactRow]) -> None:
        keyed = list(map(self._keys.of, rows))
        seen = loads.count_seen(self._tx, (key for each in keyed for key in {each.key, each.content}), self._before)
        new = [(row, keys) for row, keys in zip(rows, keyed, strict=True) if self._is_news(row, keys, seen)]
        self._check_other_sources([keys for _, keys in new])
        said = [self._sourced(row.said) for row, _ in new if row.said]
        door.claim_plain(self._tx, said, [(keys.key, keys.ref) for _, keys in new])
        self._job.report.claims += len(new)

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
        tx, report, keys = self._tx, self._job.report, self._keys.of(row)
        is_news = self._is_news(row, keys, loads.count_seen(tx, {keys.key, keys.content}, self._before))
        may_correct = row.said is not None and row.id is not None and self._corrections.is_needed(keys.ref or 0)
        if not (is_news or may_correct):
            return
        if is_news and row.recorded is not None and tx.batches:
            raise InputError("rows with their own recorded_at cannot be part of a batch, which has one time")
        if row.said is None:
            tx.spill_log()
            if not (named := loads.seen(tx, keys.ref or 0, column="ref") or tx.by_key(keys.ref or 0, "ref")):
                raise NotFoundError(f"column 'id': no earlier row has the id {quoted(row.id)}")
            tx.record_at(row.recorded)
            before = tx.head.seq
            taking_back.retract(tx, named[-1], keys.key)
            report.retractions += tx.head.seq > before
            return
        tx.record_at(row.recorded if is_news else None)
        body = door.prepare(tx, self._sourced(row.said))
        if may_correct:  # even a row that is known replaces those of its kind that this load no longer has
            self._corrections.apply(keys.ref or 0, row.id or "", row.said.op, body, is_news)
        if is_news:
            self._check_other_sources([keys])
            tx.append(row.said.op, body, keys.key, keys.ref)
            report.claims += 1

    def _sourced(self, said: Statement) -> Statement:
        return said if said.source else said._replace(source=self._job.source or self._origin)

    def _all_keys(self) -> set[int]:
        found, keys = set(), RowKeys(self._tx, self._job.source, self._origin)
        for cells in self._reader.rows():
            with suppress(InputError):
                found.add(keys.of(self._reader.parse(cells)).key)
        return found

    def _is_news(self, row: FactRow, keys: Keyed, seen: Counter[int]) -> bool:
        """Ask once for each row, in order. `seen` counts the earlier entries with its keys."""
        if row.said is None:
            stored = self._tx.by_key(keys.key) if seen[keys.key] else ()
            is_known = not all(loads.is_undone(self._tx, entry.seq) for entry in stored)
        elif keys.occurrence:  # it may have been stored before its relation became one of events
            is_known = bool(seen[keys.key]) or seen[keys.content] >= keys.occurrence
        elif row.dated:
            is_known = bool(seen[keys.key])
        else:
            is_known = self._version.is_known(keys.key, row.written, row.line, keys.ref)
            if is_known and row.id is not None and not seen[keys.key]:  # another file may have corrected it
                is_known = not loads.was_stored(self._tx, keys.key)
        self._job.report.known += is_known
        ref = None if row.id is None else keys.ref
        return not (is_known or (row.said and self._job.keeps_out(row.said, keys.key, ref, self._content)))

    def _check_other_sources(self, new: list[Keyed]) -> None:
        events = [keys.content for keys in new if keys.ref == keys.content]
        if events and (earlier := loads.count_seen(self._tx, events, self._before, "ref")):
            rows = (row for ref in earlier for row in loads.seen(self._tx, ref, self._before, "ref"))
            own = self._job.source or self._origin
            if other := next(
                (row for row in rows if row.body.get("source") != own and not row.body.get("erased")), None
            ):
                self._job.warn_once(
                    "equal events",
                    f"{self._source.name} has events that equal some from {quoted(other.body.get('source'))}; they are "
                    "stored, and so count twice. If they are the same, retract this load, and give both one `source`",
                )


def _recorded(row: FactRow) -> int:
    return OPEN if row.recorded is None else row.recorded

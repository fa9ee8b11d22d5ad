"""Loads files and data frames into a namespace, all or nothing."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from graphmem import limits, observing, times, writer
from graphmem.causal import storing
from graphmem.collector import collector_paused
from graphmem.errors import InputError, LimitError, NotFoundError, brief
from graphmem.identity import resolve
from graphmem.ledger.log import is_entry_id
from graphmem.ledger.transaction import Transaction
from graphmem.readers import chats, columns, sources
from graphmem.readers.facts import FactReader, FactRow
from graphmem.readers.jsonstream import Item
from graphmem.readers.run import Action
from graphmem.readers.sources import Source
from graphmem.readers.tables import Cells
from graphmem.rows import Record, Rows
from graphmem.times import OPEN, AmbiguousDateError, DateOrder

_CHUNK = 1_000  # rows

Progress = Callable[[int, int], object]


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


class _OutOfOrder(Exception):
    """A table's recorded times step back, so it must be read again and sorted."""


@dataclass
class Ingest:
    tx: Transaction
    headings: Mapping[str, str] | None
    date_order: DateOrder | None
    skip_bad: bool
    isolate: bool
    domain: str | None
    progress: Progress | None
    report: IngestReport = field(default_factory=IngestReport)
    told: list[str] = field(default_factory=list)  # the new texts that the extractor is to read
    _done: int = 0
    _total: int = 0

    def run(self, given: Any) -> IngestReport:
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"date_order must be 'dmy' or 'mdy', not {brief(self.date_order)}")
        mapped = columns.mapping(self.headings)
        if hasattr(given, "itertuples"):
            self._load(sources.from_frame(given, mapped))
            return self.report
        paths = list(given) if isinstance(given, list | tuple) else [given]
        if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError(f"ingest takes a path, a list of paths or a pandas DataFrame, not {brief(given)}")
        try:
            named = [limits.path(path, "the file") for path in paths]
            files = [file for path in named for file in sources.files(path)]
            self._total = sum(file.stat().st_size for file in files)
            for file in files:
                self._load_file(file, in_folder=file not in named)
                self._done += file.stat().st_size
        except OSError as error:
            raise InputError(f"cannot read {error.filename or given}: {error.strerror}") from error
        return self.report

    def bad(self, source: Source, line: int, problem: str) -> None:
        if not self.skip_bad:
            raise InputError(f"{source.name} {source.unit} {line}, {problem}")
        self.report.skipped.append(BadRow(source.name, line, problem))

    def tick(self, source: Source) -> None:
        if self.progress:
            self.progress(self._done + (source.text.position if source.text else 0), self._total)

    def _load_file(self, file: Path, in_folder: bool) -> None:
        before = self.tx.head.seq
        try:
            self._load(sources.from_file(file, columns.mapping(self.headings)))
        except InputError as error:
            if not (in_folder and self.skip_bad and self.tx.head.seq == before):
                raise
            self.report.skipped.append(BadRow(str(file), None, str(error)))

    def _load(self, source: Source) -> None:
        if source.chat is not None:
            _Chat(self, source, source.chat).load()
        elif source.rows is None:
            self._load_runs(source)
        else:
            with collector_paused():
                _Table(self, source, FactReader(source.rows, columns.mapping(self.headings), self.date_order)).load()
        self.report.files += 1
        self.report.warnings += source.warnings

    def _load_runs(self, source: Source) -> None:
        report, alike = self.report, Counter[int]()
        for index, run in enumerate(source.runs(lambda line, problem: self.bad(source, line, problem))):
            opening = [e.input if isinstance(e, Action) else e.text for e in run.events[:2]]
            alike[begins := hash((run.id, run.label, *(opening if run.id is run.label is None else ())))] += 1
            name = source.stem + (f"-{run.label}" if run.label else f"-{index}" if index else "")
            before, run.domain = self.tx.head.seq, self.domain or run.domain
            entry, steps, claims = storing.store(self.tx, run, name, alike[begins], self.isolate)
            report.steps, report.claims = report.steps + steps, report.claims + claims
            report.known += self.tx.head.seq == before
            if run.is_chat:
                self.told += [said.id for said in self.tx.entries(after=before) if "told" in said.body]
            report.trajectories.append(entry.public_id)
            self.tick(source)


class _Chat:
    def __init__(self, ingest: Ingest, source: Source, items: Callable[[], Iterable[Item]]) -> None:
        self._ingest, self._source, self._items, self._tx = ingest, source, items, ingest.tx
        self._before = self._tx.head.seq
        self._repeats = Counter[int]()  # "ok" may be said twice

    def load(self) -> None:
        ingest, source, is_flat = self._ingest, self._source, False
        for number, item in enumerate(source.sound(self._items(), partial(ingest.bad, source))):
            is_turn = chats.is_turn(item.value)
            is_flat |= is_turn
            named = is_turn or (isinstance(item.value, dict) and chats.key_of(item.value, "thread"))
            found = list(chats.turns(item.value, () if named else (f"{source.stem}-{number}",)))
            if not found and not item.cut and (is_flat or not isinstance(item.value, dict | list)):
                ingest.bad(source, item.line, "this has no speaker and text")
            for turn in (turn for turn in found if turn.text.strip() and turn.speaker != "system"):
                try:
                    self._store(turn)
                except AmbiguousDateError as error:  # the whole file is in doubt, so this turn is not to blame
                    cause = f"{error}, and the other dates do not settle it; pass --date-order dmy or mdy"
                    raise InputError(f"{source.name} {source.unit} {item.line}, {cause}") from None
                except InputError as error:
                    ingest.bad(source, item.line, str(error))
            ingest.tick(source)

    def _store(self, turn: chats.Turn) -> None:
        tx, ingest = self._tx, self._ingest
        self._repeats[content := tx.source_key(*turn)] += 1
        key = tx.source_key("turn", content, self._repeats[content])
        if self._before > 1 and tx.by_key(key):
            ingest.report.known += 1
            return
        try:
            said = times.period(turn.time, "the time", ingest.date_order)
        except AmbiguousDateError:
            said = times.period(turn.time, "the time", self._proven_order)
        thread = turn.thread or self._source.stem
        # Ids such as "1" come round again in each conversation.
        ids = (turn.id, f"{thread}/{turn.id}") if turn.id and not is_entry_id(turn.id) else ()
        free = next((id for id in ids if not tx.by_key(tx.source_key("id", id), "ref")), None)
        labels = {"speaker": turn.speaker, "thread": thread, "id": free, "kind": turn.kind}
        told = (turn.speaker or "").lower() not in ("assistant", "tool")
        entry = observing.store(tx, turn.text, said.start if said else tx.moments(1), labels, None, key, told)
        ingest.report.observations += 1
        ingest.told += [entry.id] * told

    @cached_property
    def _proven_order(self) -> DateOrder | None:
        dates = (turn.time for item in self._items() for turn in chats.turns(item.value))
        orders = {order for date in dates if isinstance(date, str) and (order := times.date_order(date))}
        return orders.pop() if len(orders) == 1 else None


class _Table:
    def __init__(self, ingest: Ingest, source: Source, reader: FactReader) -> None:
        self._ingest, self._source, self._reader, self._tx = ingest, source, reader, ingest.tx
        self._before = self._tx.head.seq  # a repeat inside the file is kept: it may break a tie
        self._latest = -OPEN  # the recorded time of the last row; one without any sorts last
        self._literals = self._tx.head.has_literals
        self._origin = source.path.name.encode(errors="replace").decode() if source.path else None

    def load(self) -> None:
        report = self._ingest.report
        counts = (report.claims, report.retractions, report.known, len(report.skipped))
        try:
            with self._tx.savepoint():
                self._write_all(self._unwritten(), check_order=True)
        except _OutOfOrder:
            report.claims, report.retractions, report.known = counts[:3]
            del report.skipped[counts[3] :]
            self.__dict__.pop("_version", None)
            self._write_all(self._sorted(), check_order=False)
        report.ignored_columns += sorted(self._reader.ignored.difference(report.ignored_columns))

    def _chunks(self) -> Iterator[list[Cells]]:
        rows = iter(self._reader.rows())
        while chunk := list(islice(rows, _CHUNK)):
            self._ingest.tick(self._source)
            yield chunk

    def _unwritten(self) -> Iterator[tuple[int, FactRow]]:
        """Writes each chunk of plain rows at once, and gives the rows of the others."""
        for chunk in self._chunks():
            needs_care = self._literals or self._tx.head.has_namesakes or self._tx.recorded != self._tx.clock
            if needs_care or (rows := self._reader.parse_plain(chunk)) is None:
                yield from self._parsed(chunk)
            else:
                self._write_plain(chunk, rows)
                self._latest = OPEN

    def _write_plain(self, chunk: list[Cells], rows: list[FactRow]) -> None:
        tx, origin = self._tx, self._origin
        keys = [
            tx.source_key(*row) if row.dated else tx.source_key(self._version[0], cells.line)
            for cells, row in zip(chunk, rows, strict=True)
        ]
        known = tx.known_keys(keys, until=self._before) if self._before > 1 else ()
        if known:
            rows = [row for row, key in zip(rows, keys, strict=True) if key not in known]
            keys = [key for key in keys if key not in known]
        for relation in dict.fromkeys(row.relation for row in rows):
            writer.use_relation(tx, relation)
        bodies = [
            writer.claim_body("add", *row[2:7], tx.recorded if row.observed is None else row.observed, source=origin)
            for row in rows
        ]
        tx.append_claims(bodies, keys)
        self._ingest.report.claims += len(rows)
        self._ingest.report.known += len(chunk) - len(rows)

    def _parsed(self, rows: Iterable[Cells]) -> Iterator[tuple[int, FactRow]]:
        for cells in rows:
            try:
                yield cells.line, self._reader.parse(cells)
            except AmbiguousDateError as error:  # the whole column is in doubt, so this row is not to blame
                raise InputError(f"{self._source.name} {self._source.unit} {cells.line}, {error}") from None
            except InputError as error:
                self._ingest.bad(self._source, cells.line, str(error))

    def _sorted(self) -> Iterator[tuple[int, FactRow]]:
        rows = []
        for row in self._parsed(chain.from_iterable(self._chunks())):
            rows.append(row)
            if len(rows) > limits.BATCH:
                raise LimitError(f"{self._source.name} has over {limits.BATCH:,} rows; sort it by recorded_at")
        return iter(sorted(rows, key=lambda row: OPEN if row[1].recorded is None else row[1].recorded))

    def _write_all(self, rows: Iterator[tuple[int, FactRow]], check_order: bool) -> None:
        for line, row in rows:
            recorded = OPEN if row.recorded is None else row.recorded
            if recorded < self._latest and check_order:
                raise _OutOfOrder
            self._latest = recorded
            try:
                self._write(line, row)
            except NotFoundError as error:
                if check_order and row.recorded is not None:  # the row that it names may come later in the file
                    raise _OutOfOrder from None
                self._ingest.bad(self._source, line, str(error))
            except InputError as error:
                self._ingest.bad(self._source, line, str(error))
        self._tx.record_at(None)

    def _write(self, line: int, row: FactRow) -> None:
        tx, report = self._tx, self._ingest.report
        ref = None if row.id is None else tx.source_key("id", row.id)
        keyed_by_content = row.dated or row.id is not None
        key = tx.source_key(*row) if keyed_by_content else tx.source_key(self._version[0], line)
        if self._before > 1 and self._is_known(row, key, ref):
            report.known += 1
            return
        if row.recorded is not None and tx.in_batch:
            raise InputError("rows with their own recorded_at cannot be part of a batch, which has one time")
        if row.op == "retract":
            assert ref is not None
            tx.spill_log()
            if not (named := tx.by_key(ref, "ref")):
                raise NotFoundError(f"column 'id': no earlier row has the id {brief(row.id)}")
            tx.record_at(row.recorded)
            before = tx.head.seq
            writer.retract(tx, named[-1], key)
            report.retractions += tx.head.seq > before
            return
        subject = resolve.to_write(tx, row.subject, "subject")
        object = None if row.object is None else resolve.to_write(tx, row.object, "object")
        if object is not None and self._literals:
            object = resolve.in_slot(tx, subject, row.relation, object)
        if not row.dated:
            self._version  # noqa: B018 - logged on first use, so that a later change to the file is noticed
        tx.record_at(row.recorded)
        observed = tx.recorded if row.observed is None else row.observed
        body = writer.claim_body(
            *(row.op, subject, row.relation, object, row.start, row.end, observed),
            *(row.status, row.confidence, row.source or self._origin),
        )
        writer.append_claim(tx, row.op, body, key, ref)
        report.claims += 1

    def _is_known(self, row: FactRow, key: int, ref: int | None) -> bool:
        stored = [entry for entry in self._tx.by_key(key) if entry.seq <= self._before]
        if not stored or row.dated or ref is None or row.op == "retract" or not self._version[1]:
            return bool(stored)
        # An undated row whose id has said something else since: the value has come back.
        return self._tx.by_key(ref, "ref")[-1].key == key

    @cached_property
    def _version(self) -> tuple[int, bool]:
        """Which version of its file this is, and whether it is a new one. Undated rows are keyed by it."""
        tx, path = self._tx, self._source.path
        ref = tx.source_key("file", path and str(path.resolve()))
        key = tx.source_key("content", self._source.digest())
        earlier = tx.by_key(ref, "ref")[-1:] or tx.by_key(key)[-1:]  # the same path, or else a copy
        if earlier and earlier[0].key == key:
            return earlier[0].seq, False
        return tx.append("source", {}, key, ref).seq, True

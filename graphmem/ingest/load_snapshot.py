"""Checks the rows of a snapshot, which may lie in several files, and stores what has changed."""

from collections.abc import Callable
from itertools import repeat
from typing import NamedTuple

from graphmem.facts import bulk_door, door, relations, same_day
from graphmem.ingest import corrections
from graphmem.ingest.fact_columns import FactColumns
from graphmem.ingest.facts import FactRow
from graphmem.ingest.job import Job
from graphmem.ingest.snapshots import Feed
from graphmem.ingest.sources import Source
from graphmem.ledger import bodies, claims, entities
from graphmem.values import limits, names, properties
from graphmem.values.columns import each, is_filled
from graphmem.values.errors import InputError, LimitError, quoted
from graphmem.values.statement import Statement
from graphmem.values.times import DAY, Period

_Places = dict[tuple[object, ...], tuple[int, int, str]]  # the line, object and properties in each


class _Row(NamedTuple):
    statement: Callable[[int], Statement]  # of a table's rows, most have not changed and are never asked for
    number: int
    file: Callable[[], int]

    @property
    def said(self) -> Statement:
        return self.statement(self.number)


class SnapshotLoader:
    def __init__(self, job: Job, source: str, at: int) -> None:
        self._job, self._at, self._name, self.ref = job, at, source, job.tx.keys.snapshots(source)
        self._rows: dict[int, _Row] = {}
        self._places: _Places = {}

    def take(self, source: Source, row: FactRow, file: Callable[[], int]) -> None:
        try:
            said = self._checked(row)
        except InputError as error:
            raise source.refusal(row.line, str(error)) from None
        written = said._replace(subject=row.written.subject, object=row.written.object)
        self._rows.setdefault(self._job.tx.keys.snapshot_row(self.ref, written), _Row(lambda _: said, 0, file))
        self._check_size()

    def take_columns(self, rows: FactColumns, file: Callable[[], int]) -> bool:
        """What `take` does to each, if all are sound and no two have one place."""
        tx, said = self._job.tx, rows.said.sourced(self._name)._replace(is_snapshot_row=True)
        named = dict.fromkeys(said.relation)
        if any(map(is_filled, (said.start, said.end, said.observed, said.at))) or any(map(tx.is_events, named)):
            return False
        for relation in named:
            relations.define_if_new(tx, relation, said.cardinality)
        if (fields := bulk_door.prepare(tx, said)) is None:
            return False
        subjects, objects = (
            each(lambda term: entities.canonical(tx, names.entity_id(term)), fields[end])
            for end in ("subject", "object")
        )
        lanes = [None if is_one else id for is_one, id in zip(each(tx.is_one, said.relation), objects, strict=True)]
        held = zip(rows.lines, objects, each(properties.to_text, said.properties), strict=True)
        places: _Places = dict(zip(zip(subjects, said.relation, lanes, strict=True), held, strict=True))
        if len(places) < len(subjects) or not places.keys().isdisjoint(self._places):
            return False
        self._places |= places
        keys = tx.keys.snapshot_rows_of(
            self.ref, said._replace(subject=rows.written.subject, object=rows.written.object)
        )
        self._rows |= zip(keys, map(_Row, repeat(said.row), range(len(keys)), repeat(file)), strict=True)
        self._check_size()
        return True

    def _check_size(self) -> None:
        if len(self._rows) > limits.BATCH:
            raise LimitError(f"a snapshot has at most {limits.BATCH:,} rows; split it among several sources")

    def store(self) -> bodies.Load | None:
        """Gives the fields of its load, or None if just this snapshot is stored already."""
        job, report, feed = self._job, self._job.report, Feed(self._job.tx, self.ref, self._at)
        standing = feed.rows()
        gone, new = standing - self._rows.keys(), [key for key in self._rows if key not in standing]
        if job.bars_any:
            new = [key for key in new if not job.keeps_out(self._rows[key].said, key, None, self._rows[key].file)]
        for key in sorted(gone):
            feed.drop(key)
        day = Period(self._at, self._at + DAY)
        if day.start % DAY == 0 and feed.next >= day.end and claims.has_undated(job.tx, day):
            self._check_same_day([self._rows[key].said for key in new], day)
        for key in new:
            feed.begin(key, self._rows[key].said)
        feed.log_stops()
        report.claims, report.ended = len(new), len(gone)
        report.known += len(standing) - len(gone)
        body = bodies.Load(after=job.after, at=self._at)
        if replaced := feed.latest_here():
            body["replaces"], body["flipped"] = replaced.seq, sorted({*gone, *new})
        return body if body.get("flipped", True) else None

    def _check_same_day(self, rows: list[Statement], day: Period) -> None:
        """Its rows all start together, so they cannot be moved behind an undated claim as other claims are."""
        tx = self._job.tx
        for said in rows:
            if same_day.last_rival(tx, "add", body := door.prepare(tx, said), day) is not None:
                slot = f"{names.spelling(body['subject'])} {said.relation}"
                advice = "that starts later in the day, and still stands; give snapshot_at the time of day"
                return self._job.warn_once("same day", f"the snapshot contradicts an undated claim of {slot} {advice}")
        return None

    def _checked(self, row: FactRow) -> Statement:
        tx, said = self._job.tx, row.said
        if said is None or said.op != "add":
            raise InputError("a snapshot says what holds, so it has no `end` or `retract` rows")
        if row.dated:
            raise InputError(
                "a snapshot's rows take their time from snapshot_at, but this one has its own; "
                "name that column in properties= or ignore="
            )
        if tx.is_events(said.relation):
            raise InputError(f"{quoted(said.relation)} is a relation of events, which no snapshot can end")
        said = said._replace(source=said.source or self._name, is_snapshot_row=True)
        relations.define_if_new(tx, said.relation, said.cardinality)
        body = door.prepare(tx, said)
        _, subject, relation, object = corrections.identity(tx, "add", body)
        described = properties.to_text(body.get("properties"))
        place = (subject, relation, None if tx.is_one(relation) and not said.also else object)
        if "status" in body:  # it makes no fact, and so takes no place
            return said
        line, first, first_described = self._places.setdefault(place, (row.line, object, described))
        if first != object:
            raise InputError(f"{quoted(relation)} has one value at a time, and line {line} gives this subject another")
        if not properties.same(first_described, described):
            raise InputError(f"line {line} has the same subject, relation and object, with other properties")
        return said

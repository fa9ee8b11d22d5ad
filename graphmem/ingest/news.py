"""Which rows of a table are news, and the keys by which they are known again."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import repeat
from typing import NamedTuple

from graphmem.ingest.fact_columns import FactColumns
from graphmem.ingest.facts import FactReader, FactRow
from graphmem.ingest.file_versions import FileVersion, FrameVersion
from graphmem.ingest.job import Job
from graphmem.ingest.sources import Source
from graphmem.ledger import loads
from graphmem.ledger.transaction import Transaction
from graphmem.values.columns import is_filled
from graphmem.values.errors import InputError


class Keyed(NamedTuple):
    key: int
    ref: int | None  # of its id
    as_state: int  # the key that it has, or would have, in a relation of states
    occurrence: int = 0  # for an event, its number among the equal rows of its table


class _RowKeys:
    """Ask once for each row, in order. An event is known by its source, its content and its occurrence."""

    def __init__(self, tx: Transaction, source: str | None, file_name: str | None, before: Counter[int]) -> None:
        """`before` counts the events of the files of this load that have the same name, and so the same source."""
        self._tx, self._keys, self._source, self._file_name = tx, tx.keys, source, file_name
        self.occurrences, self._events = before.copy(), set[str]()
        self.latest_occurrences: list[int] = []  # of the events that `of_columns` was last given

    def of(self, row: FactRow) -> Keyed:
        keys, said = self._keys, row.said
        ref = None if row.id is None else keys.given_id(row.id)
        if said is None:
            return Keyed(key := keys.retracting_row(row.id or "", row.recorded), ref, key)
        if said.at is not None or said.is_event:
            self._events.add(said.relation)
        said = row.written
        if said.relation not in self._events and not self._tx.is_events(said.relation):
            said = said._replace(source=self._source) if self._source and not said.source else said
            return Keyed(key := keys.row(said, row.id, row.recorded), ref, key)
        content = self._keys.event_content(said, row.id, row.recorded)
        self.occurrences[content] = occurrence = self.occurrences[content] + 1
        key = keys.event_row(said.source or self._source or self._file_name, content, occurrence)
        return Keyed(key, ref, keys.row(said, row.id, row.recorded), occurrence)

    def of_columns(self, rows: FactColumns) -> list[int]:
        """The key of each. All are events, or none is."""
        keys, said = self._keys, rows.written
        if is_filled(rows.said.at):
            self._events.update(said.relation)
        if not self.are_events(rows):
            return keys.rows(said.sourced(self._source))
        contents, counts, numbers = keys.event_contents(said), self.occurrences, []
        for content in contents:
            counts[content] = occurrence = counts.get(content, 0) + 1
            numbers.append(occurrence)
        self.latest_occurrences = numbers
        return keys.event_rows(said.sourced(self._source or self._file_name).source, contents, numbers)

    def are_events(self, rows: FactColumns) -> bool:
        return (relation := rows.said.relation[0]) in self._events or self._tx.is_events(relation)


class News:
    """For one table. `content` gives the key of what its file holds."""

    def __init__(self, job: Job, source: Source, reader: FactReader, content: Callable[[], int]) -> None:
        self._job, self._tx, self._source, self._reader, self._content = job, job.tx, source, reader, content
        self._before = job.tx.head.seq  # a repeat inside the file is kept: it may break a tie
        self._file_name = source.path.name.encode(errors="replace").decode() if source.path else None
        self.origin = job.source or self._file_name  # the source of a row that names none
        earlier = job.occurrences.get(self._file_name, Counter[int]())
        self._new_keys = partial(_RowKeys, job.tx, job.source, self._file_name, earlier)
        self._keys, self.all_keys = self._new_keys(), cache(self._read_keys)
        self._repeated, self._has_new_events = set[int](), False
        table = job.tx, source, job.layout.identity, content
        self._version = FileVersion(*table) if source.path else FrameVersion(*table, self.all_keys)

    def among(self, rows: list[FactRow]) -> list[tuple[Keyed, bool]]:
        """Ask once for each row, in order. Gives its keys, and whether it is news."""
        keyed = list(map(self._keys.of, rows))
        seen = loads.count_seen(self._tx, (key for each in keyed for key in {each.key, each.as_state}), self._before)
        return self._judged(rows, keyed, seen)

    def among_columns(self, rows: FactColumns) -> tuple[list[int], list[bool]]:
        """As `among`. Where the store has nothing that any of them could be, no row is looked at."""
        keys = as_states = self._keys.of_columns(rows)
        seen, are_events = Counter[int](), self._keys.are_events(rows)
        if self._before > 1:
            as_states = self._tx.keys.rows(rows.written) if are_events else keys
            seen = loads.count_seen(self._tx, {*keys, *as_states}, self._before)
        has_undated = not (are_events or rows.said.are_dated)
        if not (seen or self._job.bars_any or (has_undated and not self._version.is_first())):
            self._has_new_events |= are_events
            return keys, [True] * len(keys)
        occurrences = self._keys.latest_occurrences if are_events else repeat(0)
        keyed = list(map(Keyed, keys, repeat(None), as_states, occurrences))
        return keys, [is_news for _, is_news in self._judged(rows.rows(), keyed, seen)]

    def _judged(self, rows: list[FactRow], keyed: list[Keyed], seen: Counter[int]) -> list[tuple[Keyed, bool]]:
        found = [(keys, self._is_news(row, keys, seen)) for row, keys in zip(rows, keyed, strict=True)]
        self._repeated.update(
            key for keys, is_news in found if keys.occurrence and not is_news for key in (keys.key, keys.as_state)
        )
        self._has_new_events |= any(keys.occurrence and is_news for keys, is_news in found)
        return found

    @property
    def repeated_events(self) -> set[int] | None:
        """The keys of its events that were known. None if it has no new ones."""
        return self._repeated if self._has_new_events else None

    def log(self) -> None:
        """When all the rows are stored."""
        self._version.log()
        if self._job.source is None:
            self._job.occurrences[self._file_name] = self._keys.occurrences

    def _read_keys(self) -> set[int]:
        found, keys = set(), self._new_keys()
        for cells in self._reader.rows():
            with suppress(InputError):
                found.add(keys.of(self._reader.parse(cells)).key)
        return found

    def _is_news(self, row: FactRow, keys: Keyed, seen: Counter[int]) -> bool:
        """`seen` counts the earlier entries with its keys."""
        is_seen = keys.key in seen
        if row.said is None:
            is_known = is_seen and not all(loads.is_undone(self._tx, each.seq) for each in self._tx.by_key(keys.key))
        elif keys.occurrence:  # it may have been stored before its relation became one of events
            is_known = is_seen or seen.get(keys.as_state, 0) >= keys.occurrence
        elif row.dated:
            is_known = is_seen
        else:
            is_known = self._version.is_known(keys.key, row.written, row.line, keys.ref)
            if is_known and row.id is not None and not is_seen:  # another file may have corrected it
                is_known = not loads.was_stored(self._tx, keys.key)
        self._job.report.known += is_known
        ref = None if row.id is None else keys.ref
        return not (is_known or (row.said and self._job.keeps_out(row.said, keys.key, ref, self._content)))

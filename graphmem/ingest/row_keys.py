"""The keys by which the rows of one table are known again."""

from collections import Counter
from typing import NamedTuple

from graphmem.ingest.facts import FactRow
from graphmem.ledger.transaction import Transaction


class Keyed(NamedTuple):
    key: int
    ref: int | None  # of its id; for an event with none, its content
    content: int  # for all but an event, this is its key
    occurrence: int = 0  # for an event, its number among the equal rows of its table


class RowKeys:
    """Ask once for each row, in order. An event is known by its source, its content and its occurrence."""

    def __init__(self, tx: Transaction, source: str | None, file_name: str | None) -> None:
        self._tx, self._keys, self._source, self._file_name = tx, tx.keys, source, file_name
        self._occurrences, self._events = Counter[int](), set[str]()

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
        content = keys.row(said, row.id, row.recorded)
        self._occurrences[content] = occurrence = self._occurrences[content] + 1
        key = keys.event_row(said.source or self._source or self._file_name, content, occurrence)
        return Keyed(key, ref or content, content, occurrence)

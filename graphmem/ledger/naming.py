"""What the names in the log do to `entities` and `types`. An entity is spelled as it was first written."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import orjson

from graphmem.ledger import entities
from graphmem.ledger.log import BY_ID, Entry, Snapshot
from graphmem.ledger.segments import Segment
from graphmem.ledger.versions import Versions
from graphmem.values import names
from graphmem.values.names import Term


class Naming:
    def __init__(self, snap: Snapshot, versions: Versions) -> None:
        self._snap, self._versions = snap, versions
        self._rows: dict[int, tuple[Any, ...]] = {}

    def spill(self) -> None:
        if self._rows:
            self._snap.insert("entities", "?, ?, ?, ?, ?, ?, ?", sorted(self._rows.values(), key=BY_ID), "IGNORE")
            self._rows = {}

    def has(self, id: int) -> bool:
        return id in self._rows or entities.exists(self._snap, id)

    def canonical(self, id: int) -> int:
        return entities.canonical(self._snap, id) if self._snap.head.has_merges else id

    def mention(self, term: Term, entry: Entry) -> int:
        id = self._note(term, entry.recorded)
        if isinstance(term, dict) and "type" in term:
            self._offer_type(id, term["type"], entry.seq, entry.recorded)
        return id

    def mention_all(self, rows: Segment) -> tuple[list[int], list[int]]:
        """The ids of the subjects, and of the objects."""
        terms = list(chain.from_iterable(zip(rows.fields["subject"], rows.fields["object"], strict=True)))
        are_names = set(map(type, terms)) == {str}
        marks: Sequence[object] = terms if are_names else list(map(orjson.dumps, terms))
        distinct = dict(zip(marks, terms, strict=True))
        ids = {mark: self._note(term, rows.recorded) for mark, term in distinct.items()}
        if not are_names:
            first = dict(zip(reversed(marks), reversed(range(len(marks))), strict=True))
            for mark, term in distinct.items():
                if isinstance(term, dict) and "type" in term:
                    self._offer_type(ids[mark], term["type"], rows.first + first[mark] // 2, rows.recorded)
        found = list(map(ids.__getitem__, marks))
        return found[::2], found[1::2]

    def set_type(self, entity: int, type: str, entry: Entry) -> None:
        self._set_type(entity, type, entry.seq, entry.recorded)

    def _note(self, term: Term, recorded: int) -> int:
        snap = self._snap
        if type(term) is str:
            if (id := names.name_id(term)) not in self._rows:
                self._rows[id] = (snap.ns, id, term, 0, recorded, None, None)
        elif (id := names.entity_id(term)) not in self._rows:
            base = bare = None
            if isinstance(term, dict) and "name" in term and id != names.name_id(term["name"]):
                base = names.name_id(term["name"])
                bare = orjson.dumps({part: value for part, value in term.items() if part != "type"})
                snap.head.has_namesakes = True
            if (kind := int(names.kind(term))) == names.Kind.TEXT:
                snap.head.has_literals = True
            self._rows[id] = (snap.ns, id, names.spelling(term), kind, recorded, base, bare)
        return id

    def _offer_type(self, id: int, type: str, seq: int, recorded: int) -> None:
        if entities.type_of(self._snap, entity := self.canonical(id)) is None:
            self._set_type(entity, type, seq, recorded)

    def _set_type(self, entity: int, type: str, seq: int, recorded: int) -> None:
        sql = "INSERT OR IGNORE INTO types VALUES (?, ?, ?, ?, ?)"
        self._snap.db.execute(sql, (self._snap.ns, entity, seq, recorded, type))
        self._versions.note(1, "entity", (entity,))

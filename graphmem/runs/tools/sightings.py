"""What the results of a run have said of each thing, so that a later reading agrees with an earlier one."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from graphmem.runs.tools import ids, tables
from graphmem.runs.tools.calls import Call
from graphmem.runs.tools.records import Record
from graphmem.runs.tools.terms import Field
from graphmem.values import names
from graphmem.values.names import Term

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d{1,15})?", re.ASCII)

Holder = tuple[int, str] | None  # the slot in which a result showed a thing, or None if it stood alone


class _Said(NamedTuple):
    """The latest value of a thing's field, and where it was shown."""

    value: Any
    holder: Holder
    call: Call


class Sightings:
    def __init__(self) -> None:
        self._said: defaultdict[str, dict[tuple[int, str], _Said]] = defaultdict(dict)  # by id
        self._held: dict[tuple[Holder, int], Record | None] = {}  # what a slot said of a thing; None: it only refers
        self._values: dict[tuple[int, str], Term] = {}  # the latest literal of each slot
        self._tables: dict[Holder, bool] = {}  # whether the keys of a slot's object were taken for data

    def forget(self, id: str) -> None:
        """A thing that was changed may differ from all that was said of it."""
        self._said.pop(id, None)

    def is_table(self, slot: Holder, name: str, record: Record) -> bool:
        """Whether an object's keys are data. Plain words are judged once for each slot."""
        was_table = self._tables[slot] if slot in self._tables else tables.is_table_of_words(name, record)
        self._tables[slot] = was_table or tables.is_table(name, record)
        return self._tables[slot]

    def another_tool_differs(self, call: Call, entity: Term, record: Record, fields: Iterable[str]) -> bool:
        said, id = self._said[str(names.spelling(entity))], names.entity_id(entity)
        others = ((said.get((id, name)), record[name]) for name in fields)
        return any(o and o.call.name != call.name and _loosely(o.value) != _loosely(value) for o, value in others)

    def own_fields(self, call: Call, entity: Term, record: Record, holder: Holder) -> Record | None:
        """Those of a held record's fields that are the entity's. None if they turn out to be the holder's.

        They are, if the run has seen the same field of the same thing elsewhere with another value, and has not
        changed the thing since. Each holder is judged once, so that a second reading agrees with the first.
        """
        id, said = names.entity_id(entity), self._said[str(names.spelling(entity))]
        differing = {
            name: other.call
            for name, value in record.items()
            if (other := said.get((id, name))) and other.holder != holder and _loosely(other.value) != _loosely(value)
            if not ids.is_status_field(name) and None not in (value, other.value)
        }
        earlier = self._held.setdefault((holder, id), None if differing else record)
        if earlier is None:
            return None
        self._held[holder, id] = record
        # What this holder only says again does not take the place of what another call has said since.
        stale = {name for name, other in differing.items() if other != call and earlier.get(name) == record[name]}
        return self.note(call, entity, {name: value for name, value in record.items() if name not in stale}, holder)

    def note(self, call: Call, entity: Term, record: Record, holder: Holder) -> Record:
        id = names.entity_id(entity)
        said = self._said[str(names.spelling(entity))]
        said.update(((id, name), _Said(value, holder, call)) for name, value in record.items())
        return record

    def as_before(self, field: Field) -> Field:
        """One tool gives 15.1 where another gives "15.1". The value keeps the form in which the run first saw it."""
        if field.is_list or not field.objects or names.kind(term := field.objects[0]) == names.Kind.THING:
            return field
        earlier = self._values.setdefault(slot := (names.entity_id(field.subject), field.relation), term)
        is_text = names.kind(term) == names.kind(earlier) == names.Kind.TEXT  # "1.10" is not "1.1", nor "ann" "Ann"
        if _loosely(earlier) == _loosely(term) and (not is_text or ids.is_status_field(field.relation)):
            return field._replace(objects=[earlier])
        self._values[slot] = term
        return field


def _loosely(value: Any) -> object:
    """Alike for 15.1 and "15.10", and for "Open" and "open". A leading zero makes a code, and no number."""
    value = value["value"] if isinstance(value, dict) and "value" in value else value
    if not isinstance(value, str | bool):
        return value
    text = str(value).strip().lower()
    return (float(text) if "." in text else int(text)) if _NUMBER.fullmatch(text) else text

"""What a JSON tool result says about the world, by rules that know no tool and no domain.

An object with an id is an entity. This finds whom each part of a result is about, and `contents` reads its fields.
Keys are always taken in sorted order, so that their order in the result never matters.
"""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.runs.tools import envelopes, ids, records, tables, verbs
from graphmem.runs.tools.answers import is_complaint
from graphmem.runs.tools.calls import Call, Thing
from graphmem.runs.tools.contents import MAX_RELATION_LENGTH, Contents
from graphmem.runs.tools.records import MAX_DEPTH, Place, Record
from graphmem.runs.tools.sightings import Sightings
from graphmem.runs.tools.terms import Field, Terms, day_of, is_entry, label_of
from graphmem.values import names
from graphmem.values.lexical import singular
from graphmem.values.names import Term

_ACKNOWLEDGEMENTS = {"ok", "success", "succeeded"}
_PAGING = re.compile(r"(?:next|prev|previous) (?:page|cursor|token|page token)|page|per page|page size|has more|cursor")
# These hang on another thing, and have a status of their own.
_DEPENDENTS = frozenset(
    "payment refund shipment shipping delivery tracking comment note message invoice return review transaction".split()
)
# These are read off a thing, and differ with where, when or how it is asked.
_READINGS = frozenset("stock inventory price rate quote availability balance usage metric level count forecast".split())
# These are the thing itself.
_RECORDS = frozenset("profile record data item entity object resource person contact identity".split())
_OF_ANYTHING = frozenset("name title description type value unit amount date".split())
_LISTING = ("list", "search", "find", "query")
_MAX_FIELDS_OF_A_DEPENDENT = 5


class ResultReader:
    """Reads the results of one run, in order."""

    def __init__(self, scope: str | None = None) -> None:
        self._terms, self._sightings = Terms(scope), Sightings()
        self._call = Call("", {})
        self._contents = Contents(self._call, self._terms, self._sightings)
        self._about_others: set[str] = set()  # the tools that give a thing's id with another thing's fields

    def read(self, call: Call, text: str) -> list[Field]:
        self._call = call = Call("", {}) if call.is_reshaped else call
        self._contents = Contents(call, self._terms, self._sightings)
        for target in call.targets if call.changes else ():
            self._sightings.forget(target.id)
        result = envelopes.answer(text)
        if is_complaint(result):
            return []
        if isinstance(result, dict):
            found = self._answer(self._without_remarks(result), "", 0)
        else:
            found = self._unheld(result, "", 0)
        return [self._sightings.as_before(field) for field in _merged(found)]

    def _without_remarks(self, result: Record) -> Record:
        """Leave out what is about the call, and not about the thing that it names, such as "status": "success"."""

        def is_remark(name: str, value: Any) -> bool:
            if (name in ("ok", "success") and value is True) or _PAGING.fullmatch(" ".join(ids.words(name))):
                return not isinstance(value, dict | list) and "id" not in result
            if self._call.verb in verbs.LOOKING or not isinstance(value, str):
                return False
            is_sentence = name in ("status", "message", "result") and value.count(" ") > 1
            if is_sentence and ("success" in value.lower() or verbs.echoes(self._call.verb, value)):
                return value not in self._call.arguments.values() and (name != "status" or len(result) <= 4)
            return len(result) <= 4 and value.lower() in _ACKNOWLEDGEMENTS

        return {name: value for name, value in result.items() if not is_remark(name, value)}

    def _answer(self, record: Record, container: str, depth: int) -> Iterator[Field]:
        """An object that is the whole answer. A look-up by one id often returns the record without that id."""
        call, target = self._call, self._target()
        own = records.own_id(call, record, container, Place.ALONE)
        inner = [name for name in record if singular(name) in records.GENERAL_CONTAINERS]
        if own is None and len(inner) == 1 and isinstance(record[inner[0]], dict) and depth < MAX_DEPTH:
            yield from self._answer(record[inner[0]], inner[0], depth + 1)
        elif target and self._describes(target, record, own):
            is_table = bool(record) and tables.is_table("", record)
            entity = self._as_asked(self._asked(target), record)
            yield from self._described(entity, {"entries": record} if is_table else _without(target, record))
        elif own is not None:
            entity, rest = self._terms.entity(self._call, record, own, container, Place.ALONE)
            if str(record[own]) in call.given and ids.kind_of(own) and (added := self._added(own, rest)):
                rest = {name: value for name, value in rest.items() if name not in added}
                relation = names.relation_name(f"{call.nouns[-1].removesuffix('s')}s")
                for field in self._contents.members(entity, relation, "", [(None, added)], depth, are_entries=True):
                    yield field._replace(is_partial=True) if field.subject == entity else field
            entity = self._as_asked(entity, rest) if str(record[own]) in call.given else entity
            yield from self._described(entity, rest, self._kind_is_other(entity, own, record))
        else:
            found = list(self._unheld(record, container, depth))
            yield from found
            if target and call.nouns and call.verb in verbs.LOOKING and not call.is_filtered:
                yield from self._side(target, self._beside_lists(record) if found else record)

    def _beside_lists(self, record: Record) -> Record:
        """The plain fields of an answer whose lists have been read, unless they only describe a page of those."""
        held = {
            word
            for name, value in record.items()
            if isinstance(value, dict | list)
            for word in ids.singular_words(name)
        }
        if self._call.verb in _LISTING or not held.isdisjoint([*self._call.nouns, *records.GENERAL_CONTAINERS]):
            return {}
        return {name: value for name, value in record.items() if not isinstance(value, dict | list)}

    def _side(self, target: Thing, record: Record) -> Iterator[Field]:
        """`get_balance(account_id)` shows one side of the account, and its fields are named for that side."""
        side, record = self._call.nouns[-1], _without(target, record)
        spelled = next(word for word in ids.words(self._call.name) if singular(word) == side)
        if tables.is_table_of_words(spelled, record):
            record = {spelled: record}
        else:
            plain = {name: value for name, value in record.items() if side in ids.singular_words(name)}
            rest = {name: value for name, value in record.items() if name not in plain}
            record = plain | ({side: rest} if rest else {})
        yield from self._contents.fields(self._asked(target), record, "", 0)

    def _target(self) -> Thing | None:
        """The one thing that the call asked about."""
        targets = self._call.targets
        is_one = len(targets) == 1 and not targets[0].is_label
        return targets[0] if is_one and not isinstance(self._call.arguments[targets[0].field], list) else None

    def _asked(self, target: Thing) -> Term:
        kind = "user" if not ids.PEOPLE.isdisjoint(target.kind.split("_")) else target.kind
        return self._terms.thing(target.id, kind, typed=True)

    def _as_asked(self, entity: Term, record: Record) -> Term:
        """What `get_stock(sku, site)` gives holds for that site, and is on an entry for it."""
        call, target = self._call, self._target()
        if call.verb not in verbs.LOOKING or not target or not call.conditions or not call.nouns or is_entry(entity):
            return entity
        is_whole = call.is_named_for(target.kind.split("_")) and _READINGS.isdisjoint(call.nouns[-1:])
        if is_whole or call.nouns[-1] in _RECORDS or any(isinstance(value, list) for value in record.values()):
            return entity
        return self._terms.entry(entity, call.nouns[-1], label_of(call.conditions))

    def _added(self, own: str, rest: Record) -> Record:
        """`add_comment(ticket_id, body)` may give the ticket's id with the comment's fields. These are those."""
        call = self._call
        if not call.makes or not call.nouns or call.nouns[-1] in ids.kind_of(own):
            return {}
        if any(call.nouns[-1] in ids.singular_words(name) for name in rest):
            return {}
        plain = {
            name: value
            for name, value in rest.items()
            if not isinstance(value, dict | list | None) and not ids.is_status_field(name)
        }
        echoed = {name: value for name, value in plain.items() if value == call.arguments.get(name)}
        if all(map(ids.is_id_field, echoed)):
            return {}
        return plain if call.nouns[-1] in _DEPENDENTS and len(rest) <= _MAX_FIELDS_OF_A_DEPENDENT else echoed

    def _describes(self, target: Thing, record: Record, own: str | None) -> bool:
        """Whether a record that lacks the id that was asked about is that thing's all the same."""
        call, kind = self._call, target.kind.split("_")
        is_echoed = record.get(target.field) == target.id
        if own is not None:  # `get_order(order_id)` may give only the id of the order's customer
            its_kind = ids.kind_of(own)
            if str(record[own]) == target.id or not its_kind or call.is_named_for(its_kind) or call.changes:
                return False
        # `get_patient(mrn)` is named for someone whom the id stands for.
        is_its_number = not ids.kind_of(target.field) and not ids.PARTIES.isdisjoint(call.nouns[-1:])
        if call.nouns and not call.is_named_for(kind) and target.field and not (is_its_number and is_echoed):
            return False
        if call.nouns[-1:] not in ([], kind[-1:]) and call.nouns[-1] in _DEPENDENTS:
            return False
        if all(isinstance(value, dict | list) for value in record.values()) and _holds(record, target.id):
            return False
        for name, value in record.items():
            is_page = singular(name) in records.GENERAL_CONTAINERS - {"item"}
            if isinstance(value, dict) and (inner := records.own_id(call, value, name, Place.ALONE)):
                if str(value[inner]) == target.id or call.is_named_for(ids.singular_words(name)):
                    return False
            elif isinstance(value, list) and (is_page or call.verb in _LISTING):
                return False
        if call.verb in verbs.LOOKING or len(record) > 3:
            return True
        # A short answer to a change is about the thing if it says what was asked for, and else about the call.
        said = [*record, *(value for value in record.values() if isinstance(value, str))]
        is_echo = any(value == call.arguments.get(name) for name, value in record.items())
        return call.changes and (is_echo or any(verbs.echoes(call.verb, value) for value in said))

    def _kind_is_other(self, entity: Term, own: str, record: Record) -> bool:
        """`get_payment_status(order_id)` gives the order's id, and the payment's status."""
        call, kind = self._call, ids.kind_of(own)
        if not kind or not call.nouns or call.nouns[-1] in kind or str(record[own]) not in call.given:
            return False
        if call.nouns[-1] in _DEPENDENTS:
            is_flat = not any(isinstance(value, dict | list) for value in record.values())
            return is_flat and call.verb not in verbs.EDITING
        if call.verb not in verbs.LOOKING or call.is_named_for(kind) or call.nouns[-1] in _RECORDS | ids.PARTIES:
            return False
        # The noun may be another word for the same thing, unless that is a person or had another name or value.
        if self._sightings.another_tool_differs(call, entity, record, record.keys() & _OF_ANYTHING):
            self._about_others.add(call.name)
        return call.name in self._about_others or not ids.PARTIES.isdisjoint(kind)

    def _described(self, entity: Term, record: Record, kind_is_other: bool = False) -> Iterator[Field]:
        if kind_is_other and not is_entry(entity):
            noun = "_".join(self._call.nouns[-2:] if self._call.nouns[-1] not in _DEPENDENTS else self._call.nouns[-1:])
            vague = {name for name in record if ids.is_status_field(name) or name in _OF_ANYTHING}
            record = {
                f"{noun}_{name}" if name in vague and noun not in name.lower() else name: value
                for name, value in record.items()
            }
        self._sightings.note(self._call, entity, record, None)
        for field in self._contents.fields(entity, record, "", 0):
            yield field._replace(is_partial=self._call.is_filtered) if field.subject == entity else field

    def _entity(self, record: Record, own: str, container: str, place: Place) -> Iterator[Field]:
        return self._described(*self._terms.entity(self._call, record, own, container, place))

    def _unheld(self, value: Any, container: str, depth: int) -> Iterator[Field]:
        """Look for entities where no entity encloses them, as in a page of search results."""
        if depth > MAX_DEPTH:
            return
        if envelopes.is_wrapper(value):
            yield from self._unheld(envelopes.opened(value), "", depth + 1)
        elif isinstance(value, list):
            yield from self._rows(value, container, depth)
        elif not isinstance(value, dict):
            return
        elif own := records.own_id(self._call, value, container, Place.ALONE):
            yield from self._entity(value, own, container, Place.ALONE)
        else:
            for name, item in sorted(value.items()):
                if tables.is_filed_by_id(name, item):
                    own = records.own_id(self._call, item, container, Place.HELD, name)
                    record = item if own else item | {"id": name}
                    yield from self._entity(record, own or "id", container, Place.ROW)
                else:
                    is_data = tables.is_data_key(name, item)
                    yield from self._unheld(item, container if is_data else name[:MAX_RELATION_LENGTH], depth + 1)

    def _rows(self, rows: list[Any], container: str, depth: int) -> Iterator[Field]:
        """A list that no entity encloses. Rows that are no entities belong to the thing that was asked about."""
        call, target = self._call, None if self._call.changes else self._target()
        found = [row for row in rows if isinstance(row, dict) and not envelopes.is_wrapper(row)]
        owns = [records.own_id(call, row, container, Place.ROW) for row in found]
        repeated, loose = records.repeated(found, owns), []
        for row, own in zip(found, owns, strict=True):
            refers = own and ids.is_id_field(own) and target and records.only_refers(row, own, container)
            if own and (day_of(call, own, row) or not (refers or str(row[own]) in repeated)):
                yield from self._entity(row, own, container, Place.ROW)
            elif not own and (inner := list(self._unheld_inside(row, depth))):
                yield from inner
            elif own or target:
                loose.append(row)
        for row in rows:
            if isinstance(row, list) or envelopes.is_wrapper(row):
                yield from self._unheld(row, container, depth + 1)
        is_general = singular(container) in ("", *records.GENERAL_CONTAINERS)
        said = [word for word in ids.words(call.name) if singular(word) in call.nouns[-1:]]
        relation = names.relation_name(
            (said[0] if said else "entries") if is_general or not container.strip() else container
        )
        if target and (loose or (not rows and depth <= 1)):
            holder = self._asked(target)
            for field in self._contents.members(
                holder, relation, "", [(None, row) for row in loose], depth, are_entries=True
            ):
                yield field._replace(is_partial=call.is_filtered or depth > 1) if field.subject == holder else field
        elif loose:
            for entry, row in self._terms.entries(None, relation, loose):
                yield from self._contents.fields(entry, row, "", depth + 1)

    def _unheld_inside(self, row: Record, depth: int) -> Iterator[Field]:
        """A row may only wrap a record, as `{"score": 0.9, "node": {...}}` does."""
        for name, value in sorted(row.items()):
            if isinstance(value, dict) and (own := records.own_id(self._call, value, name, Place.ROW)):
                if self._target() is None or name in ("node", "_source") or len(row) == 1:
                    yield from self._entity(value, own, name, Place.ROW)
            elif self._target() is None and isinstance(value, dict | list):
                yield from self._unheld(value, name, depth + 2)


def _without(target: Thing, record: Record) -> Record:
    """A field that only repeats the id that was asked about says nothing."""
    return {name: value for name, value in record.items() if (name, value) != (target.field, target.id)}


def _holds(value: Any, id: str, depth: int = 0) -> bool:
    if not isinstance(value, dict | list):
        return str(value) == id
    parts = value.values() if isinstance(value, dict) else value
    return depth < MAX_DEPTH and any(_holds(part, id, depth + 1) for part in parts)


def _merged(fields: Iterator[Field]) -> list[Field]:
    """One field per slot: lists add up, and of two single values the later stands."""
    found: dict[tuple[int, str], tuple[Field, dict[int, Term]]] = {}
    for field in fields:
        slot = (names.entity_id(field.subject), field.relation)
        _, objects = found[slot] if slot in found and field.is_list else (field, {})
        objects.update((names.entity_id(term), term) for term in field.objects)
        found[slot] = field, objects
    merged = [field._replace(objects=list(objects.values())) for field, objects in found.values()]
    # A number of no known kind means the one record that has it, so it waits for this result's records.
    return sorted(merged, key=lambda field: any(isinstance(term, str) and term.isdigit() for term in field.objects))

"""What a JSON tool result says about the world, by rules that know no tool and no domain.

An object with an id is an entity. Its scalar fields are single values, the ids and entities that it holds
are edges, and nested objects without an id are flattened (`address_city`). What a list or a table holds that is no
entity in its own right is an *entry*: a thing that belongs to its holder, and is known by its content or its key.
Keys are always taken in sorted order, so that their order in the result never matters.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from graphmem.runs.model import looks_failed
from graphmem.runs.tools import envelopes, ids, records, verbs
from graphmem.runs.tools.calls import Call, Thing
from graphmem.runs.tools.records import Place
from graphmem.values import limits, names
from graphmem.values.lexical import singular
from graphmem.values.names import Term

ENTRY = "list_entry"  # the type of an entry

_BEFORE_LABEL = ": "
_ACKNOWLEDGEMENTS = {"ok", "success", "succeeded"}
_OF_A_COMPLAINT = frozenset(
    "message detail title type error errors code status statusCode status_code instance documentation_url".split()
)
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d{1,15})?", re.ASCII)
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
_MAX_FIELDS_OF_A_DEPENDENT = 5
_MAX_DEPTH = 12
_MAX_VALUE_LENGTH = 2_000  # a longer string is a document, not a value; it stays in the observation
_MAX_RELATION_LENGTH = 200
_MAX_LABEL_LENGTH = 160  # of the content by which an entry is named

Record = dict[str, Any]
Holder = tuple[int, str] | None  # the slot in which a result showed a thing, or None if it stood alone


class Field(NamedTuple):
    """The content of one slot, as a result reports it. No objects: it is null or empty."""

    subject: Term
    relation: str
    objects: list[Term]
    is_list: bool
    is_partial: bool = False  # one page of a list, which says nothing of the members that it lacks


class _Said(NamedTuple):
    """The latest value of a thing's field, and where it was shown."""

    value: Any
    holder: Holder
    call: Call


def is_entry(term: Any) -> bool:
    return isinstance(term, dict) and term.get("type") == ENTRY


def content_of(term: Term) -> names.Scalar:
    """As a value reads back, but for an entry without the holder with which its name begins."""
    spelled = names.spelling(term)
    return str(spelled).rpartition(_BEFORE_LABEL)[2] if is_entry(term) else spelled


class ResultReader:
    """Reads the results of one run. It remembers what it has seen, to tell order 7 from ticket 7."""

    def __init__(self, scope: str | None = None) -> None:
        self._scope = scope
        self._call = Call("", {})
        self._numbered: dict[str, dict[str, set[str]]] = {}
        self._said: defaultdict[str, dict[tuple[int, str], _Said]] = defaultdict(dict)  # by id
        self._held: dict[tuple[Holder, int], Record | None] = {}  # what a slot said of a thing; None: it only refers
        self._values: dict[tuple[int, str], Term] = {}  # the latest literal of each slot
        self._about_others: set[str] = set()  # the tools that give a thing's id with another thing's fields
        self._tables: dict[Holder, bool] = {}  # whether the keys of a slot's object were taken for data

    def read(self, call: Call, text: str) -> list[Field]:
        self._call = call = Call("", {}) if call.is_reshaped else call
        for target in call.targets if call.changes else ():
            self._said.pop(target.id, None)
        result = envelopes.answer(text)
        if is_complaint(result):
            return []
        if isinstance(result, dict):
            found = self._answer(self._without_remarks(result), "", 0)
        else:
            found = self._unheld(result, "", 0)
        return [self._as_before(field) for field in _merged(found)]

    def _as_before(self, field: Field) -> Field:
        """One tool gives 15.1 where another gives "15.1". The value keeps the form in which the run first saw it."""
        if field.is_list or not field.objects or names.kind(term := field.objects[0]) == names.Kind.THING:
            return field
        earlier = self._values.setdefault(slot := (names.entity_id(field.subject), field.relation), term)
        is_text = names.kind(term) == names.kind(earlier) == names.Kind.TEXT  # "1.10" is not "1.1", nor "ann" "Ann"
        if _loosely(earlier) == _loosely(term) and (not is_text or ids.is_status_field(field.relation)):
            return field._replace(objects=[earlier])
        self._values[slot] = term
        return field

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
        if own is None and len(inner) == 1 and isinstance(record[inner[0]], dict) and depth < _MAX_DEPTH:
            yield from self._answer(record[inner[0]], inner[0], depth + 1)
        elif target and self._describes(target, record, own):
            is_table = bool(record) and records.is_table("", record)
            entity = self._as_asked(self._asked(target), record)
            yield from self._described(entity, {"entries": record} if is_table else record)
        elif own is not None:
            entity, rest = self._entity(record, own, container, Place.ALONE)
            if str(record[own]) in call.given and ids.kind_of(own) and (added := self._added(own, rest)):
                rest = {name: value for name, value in rest.items() if name not in added}
                relation = names.relation_name(f"{call.nouns[-1].removesuffix('s')}s")
                for field in self._list(entity, relation, "", [(None, added)], depth, are_entries=True):
                    yield field._replace(is_partial=True) if field.subject == entity else field
            entity = self._as_asked(entity, rest) if str(record[own]) in call.given else entity
            yield from self._described(entity, rest, self._kind_is_other(entity, own, record))
        elif found := list(self._unheld(record, container, depth)):
            yield from found
        elif target and call.nouns and call.verb in verbs.LOOKING and not call.is_filtered:
            # `get_balance(account_id)` shows one side of the account, and its fields are named for that side.
            side = call.nouns[-1]
            spelled = next(word for word in ids.words(call.name) if singular(word) == side)
            if records.is_table_of_words(spelled, record):
                yield from self._fields(self._asked(target), {spelled: record}, "", 0)
                return
            plain = {name: value for name, value in record.items() if side in ids.singular_words(name)}
            rest = {name: value for name, value in record.items() if name not in plain}
            yield from self._fields(self._asked(target), plain | ({side: rest} if rest else {}), "", 0)

    def _target(self) -> Thing | None:
        """The one thing that the call asked about."""
        targets = self._call.targets
        is_one = len(targets) == 1 and not targets[0].is_label
        return targets[0] if is_one and not isinstance(self._call.arguments[targets[0].field], list) else None

    def _asked(self, target: Thing) -> Term:
        kind = "user" if not ids.PEOPLE.isdisjoint(target.kind.split("_")) else target.kind
        return self._thing(target.id, kind, typed=True)

    def _as_asked(self, entity: Term, record: Record) -> Term:
        """What `get_stock(sku, site)` gives holds for that site, and is on an entry for it."""
        call, target = self._call, self._target()
        if call.verb not in verbs.LOOKING or not target or not call.conditions or not call.nouns or is_entry(entity):
            return entity
        is_whole = call.is_named_for(target.kind.split("_")) and _READINGS.isdisjoint(call.nouns[-1:])
        if is_whole or call.nouns[-1] in _RECORDS or any(isinstance(value, list) for value in record.values()):
            return entity
        return self._entry(entity, call.nouns[-1], _label(call.conditions))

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
        if own is not None:  # `get_order(order_id)` may give only the id of the order's customer
            its_kind = ids.kind_of(own)
            if str(record[own]) == target.id or not its_kind or call.is_named_for(its_kind) or call.changes:
                return False
        if call.nouns and not call.is_named_for(kind) and target.field:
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
            elif isinstance(value, list) and (is_page or call.verb in ("list", "search", "find", "query")):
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
        said, id = self._said[str(names.spelling(entity))], names.entity_id(entity)
        others = ((said.get((id, name)), record[name]) for name in record.keys() & _OF_ANYTHING)
        if any(o and o.call.name != call.name and _loosely(o.value) != _loosely(value) for o, value in others):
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
        self._note(entity, record, None)
        for field in self._fields(entity, record, "", 0):
            yield field._replace(is_partial=self._call.is_filtered) if field.subject == entity else field

    def _unheld(self, value: Any, container: str, depth: int) -> Iterator[Field]:
        """Look for entities where no entity encloses them, as in a page of search results."""
        if depth > _MAX_DEPTH:
            return
        if envelopes.is_wrapper(value):
            yield from self._unheld(envelopes.opened(value), "", depth + 1)
        elif isinstance(value, list):
            yield from self._rows(value, container, depth)
        elif not isinstance(value, dict):
            return
        elif own := records.own_id(self._call, value, container, Place.ALONE):
            yield from self._described(*self._entity(value, own, container, Place.ALONE))
        else:
            for name, item in sorted(value.items()):
                if records.is_filed_by_id(name, item):
                    own = records.own_id(self._call, item, container, Place.HELD, name)
                    record = item if own else item | {"id": name}
                    yield from self._described(*self._entity(record, own or "id", container, Place.ROW))
                else:
                    is_data = records.is_data_key(name, item)
                    yield from self._unheld(item, container if is_data else name[:_MAX_RELATION_LENGTH], depth + 1)

    def _rows(self, rows: list[Any], container: str, depth: int) -> Iterator[Field]:
        """A list that no entity encloses. Rows that are no entities belong to the thing that was asked about."""
        call, target = self._call, None if self._call.changes else self._target()
        found = [row for row in rows if isinstance(row, dict) and not envelopes.is_wrapper(row)]
        owns = [records.own_id(call, row, container, Place.ROW) for row in found]
        repeated, loose = _repeated(found, owns), []
        for row, own in zip(found, owns, strict=True):
            refers = own and ids.is_id_field(own) and target and records.only_refers(row, own, container)
            if own and (self._day(own, row) or not (refers or str(row[own]) in repeated)):
                yield from self._described(*self._entity(row, own, container, Place.ROW))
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
            for field in self._list(holder, relation, "", [(None, row) for row in loose], depth, are_entries=True):
                yield field._replace(is_partial=call.is_filtered or depth > 1) if field.subject == holder else field
        elif loose:
            for entry, row in self._entries(None, relation, loose):
                yield from self._fields(entry, row, "", depth + 1)

    def _unheld_inside(self, row: Record, depth: int) -> Iterator[Field]:
        """A row may only wrap a record, as `{"score": 0.9, "node": {...}}` does."""
        for name, value in sorted(row.items()):
            if isinstance(value, dict) and (own := records.own_id(self._call, value, name, Place.ROW)):
                if self._target() is None or name in ("node", "_source") or len(row) == 1:
                    yield from self._described(*self._entity(value, own, name, Place.ROW))
            elif self._target() is None and isinstance(value, dict | list):
                yield from self._unheld(value, name, depth + 2)

    def _day(self, own: str, record: Record) -> str | None:
        """A flight that is looked up for a day has its number on every day, and its seats and prices on that one."""
        call = self._call
        asked = [call.arguments[name] for name in ("date", "day", "departure_date") if call.arguments.get(name)]
        if not asked or call.changes or ids.is_id_field(own):
            return None
        return str(record.get("date") or asked[0])

    def _entity(self, record: Record, own: str, container: str, place: Place) -> tuple[Term, Record]:
        """The entity that a record describes, and the rest of the record."""
        rest = {name: value for name, value in record.items() if name != own}
        id, kind = str(record[own]), ids.kind_of(own)
        asked = self._call.given.get(id)
        noun = self._noun(asked if asked and not kind and place != Place.HELD else own, container)
        if ids.is_serial(id):
            seen = self._numbered.setdefault(id, {})
            if not kind and seen and (not noun or noun in rest):  # `update_status` names no kind
                noun = max(sorted(seen), key=lambda other: len(rest.keys() & seen[other]))
            seen.setdefault(noun, set()).update(rest)
        entity = self._thing(id, noun, typed=True)
        if place != Place.HELD and (day := self._day(own, record)):
            return self._entry(entity, "on", day), record
        return entity, rest

    def _noun(self, field: str, container: str) -> str:
        """What kind of thing an id names."""
        if not ids.PEOPLE.isdisjoint(ids.kind_of(field) or ids.singular_words(container)):
            return "user"
        if kind := ids.kind_of(field):
            return "_".join(kind)
        if ids.words(container) and singular(container) not in records.GENERAL_CONTAINERS:
            return singular("_".join(ids.words(container)))
        return self._call.noun

    def _thing(self, id: Any, noun: str, typed: bool = False) -> Term:
        term: dict[str, Any] = {"name": (name := str(id).strip())}
        if not names.is_identifier(name):
            term["exact"] = True
        if ids.is_serial(name) and noun:
            term["key"] = noun
        if self._scope:
            term["scope"] = self._scope
        if typed and noun not in ("", "value", ENTRY):
            term["type"] = noun
        return term if len(term) > 1 else name

    def _entry(self, holder: Term | None, relation: str, label: str) -> Term:
        """Named like `B-1 payments: amount=10, card_id=card-77`."""
        if len(label) > _MAX_LABEL_LENGTH:
            label = f"{label[:_MAX_LABEL_LENGTH]}… {names.digest(label) % 16**8:08x}"
        label = label.replace(_BEFORE_LABEL, ":\N{NO-BREAK SPACE}")
        whose = "" if holder is None else names.spelling(holder)
        term: dict[str, Any] = {
            "name": f"{whose} {relation}{_BEFORE_LABEL}{label}".strip(),
            "exact": True,
            "type": ENTRY,
        }
        if isinstance(holder, dict) and "key" in holder:
            term["key"] = holder["key"]
        return term | {"scope": self._scope} if self._scope else term

    def _entries(self, holder: Term | None, relation: str, rows: list[Record]) -> Iterator[tuple[Term, Record]]:
        """Rows that are alike in every field are numbered, so that each of them counts."""
        counts = Counter[str]()
        for row in rows:
            if label := _label(row):
                counts[label] += 1
                yield self._entry(holder, relation, label if counts[label] == 1 else f"{label} ({counts[label]})"), row

    def _fields(self, subject: Term, record: Record, prefix: str, depth: int) -> Iterator[Field]:
        if depth > _MAX_DEPTH:
            return
        keyed = {name: value for name, value in record.items() if records.is_data_key(name, value)}
        if keyed:
            relation = names.relation_name(f"{prefix}entries")
            yield from self._list(subject, relation, relation, sorted(keyed.items()), depth)
        for name, value in sorted(record.items()):
            if name in keyed or not name.strip() or len(prefix + name) > _MAX_RELATION_LENGTH:
                continue
            relation = names.relation_name(prefix + name)
            if isinstance(value, dict):
                yield from self._object(subject, relation, prefix, name, value, depth)
            elif isinstance(value, list):
                yield from self._list(subject, relation, name, [(None, item) for item in value], depth)
            else:
                yield Field(subject, relation, self._scalar(name, value, False), False)

    def _object(
        self, subject: Term, relation: str, prefix: str, name: str, value: Record, depth: int
    ) -> Iterator[Field]:
        own = None if ids.is_status_field(name) else records.own_id(self._call, value, name, Place.HELD)
        slot = (names.entity_id(subject), relation)
        if own is None and value:  # plain words are judged once, so that a second reading agrees with the first
            was_table = self._tables[slot] if slot in self._tables else records.is_table_of_words(name, value)
            self._tables[slot] = was_table or records.is_table(name, value)
        if own is None and (not value or self._tables[slot]):
            yield from self._list(subject, relation, name, sorted(value.items()), depth)
        elif own is None:
            yield from self._fields(subject, value, f"{prefix}{name}_", depth + 1)
        else:
            entity, rest = self._entity(value, own, name, Place.HELD)
            yield Field(subject, relation, [entity], False)
            refers = ids.is_id_field(own) and records.only_refers(value, own, name)
            if refers or (its_own := self._own_fields(entity, rest, slot)) is None:
                yield from self._fields(subject, rest, f"{prefix}{name}_", depth + 1)
            else:
                yield from self._fields(entity, its_own, "", depth + 1)

    def _list(
        self,
        subject: Term,
        relation: str,
        name: str,
        items: list[tuple[Any, Any]],
        depth: int,
        are_entries: bool = False,
    ) -> Iterator[Field]:
        """The members of a list, or of a table, where each comes with its key."""
        objects: list[Term] = []
        entries: list[tuple[Term, Record]] = []
        rows: list[Record] = []
        members, holder = set[int](), (names.entity_id(subject), relation)
        owns = [None if are_entries else self._member_id(key, item, name) for key, item in items]
        repeated = _repeated([item for _, item in items], [None if own == "" else own for own in owns])
        for (key, item), own in zip(items, owns, strict=True):
            if own is not None and (key is not None or str(item[own]) not in repeated):
                entity, rest = self._entity(item if own else item | {"id": key}, own or "id", name, Place.HELD)
                is_filed = key is not None and own != ""
                its_own = self._note(entity, rest, holder) if is_filed else self._own_fields(entity, rest, holder)
                if its_own is not None and names.entity_id(entity) not in members:
                    members.add(names.entity_id(entity))
                    objects.append(entity)
                    yield from self._fields(entity, its_own, "", depth + 1)
                    continue
            if key is not None:
                content = item if isinstance(item, dict) else {"values" if isinstance(item, list) else "value": item}
                is_nested_table = isinstance(item, dict) and item and records.is_table("", item)
                content = {"entries": item} if is_nested_table else content
                entries.append((self._entry(subject, relation, key), {"key": key} | content))
            elif isinstance(item, dict | list):
                rows.append(item if isinstance(item, dict) else {"values": item})
            else:
                objects += self._scalar(name, item, True)
        for entry, row in [*entries, *self._entries(subject, relation, rows)]:
            objects.append(entry)
            for field in self._fields(entry, row, "", depth + 1):
                yield field
                things = [term for term in field.objects if names.kind(term) == names.Kind.THING and not is_entry(term)]
                if field.subject is entry and things and len(relation + field.relation) < _MAX_RELATION_LENGTH:
                    yield Field(
                        subject, names.relation_name(f"{relation}_{field.relation}"), things, True
                    )  # a short cut
        yield Field(subject, relation, objects, True)

    def _member_id(self, key: str | None, item: Any, container: str) -> str | None:
        """The field that makes a member an entity. "" if its key does, and None if it is none."""
        if not isinstance(item, dict):
            return None
        own = records.own_id(self._call, item, container, Place.HELD, key)
        if key is not None and own is not None and str(item[own]) == key:
            return None if ids.kind_of(own) and records.says_how_held(item) else own
        if key is not None:
            is_id = records.is_filed_by_id(key, item) and not ids.is_serial(key)
            return "" if is_id and not records.says_how_held(item) else None
        return own if own is not None and not records.only_refers(item, own, container) else None

    def _own_fields(self, entity: Term, record: Record, holder: Holder) -> Record | None:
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
        stale = {name for name, call in differing.items() if call != self._call and earlier.get(name) == record[name]}
        return self._note(entity, {name: value for name, value in record.items() if name not in stale}, holder)

    def _note(self, entity: Term, record: Record, holder: Holder) -> Record:
        id = names.entity_id(entity)
        said = self._said[str(names.spelling(entity))]
        said.update(((id, name), _Said(value, holder, self._call)) for name, value in record.items())
        return record

    def _scalar(self, name: str, value: Any, in_list: bool) -> list[Term]:
        if ids.can_be_id(value) and ids.is_id_field(name):
            return [self._thing(value, self._noun(name, "") if ids.kind_of(name) else "")]
        if isinstance(value, str):
            if ids.looks_like_id(value) or (in_list and value.isdigit() and not ids.is_serial(value)):
                return [self._thing(value[:200], "")] if len(value) < 200 else []
            return [{"value": value}] if value.strip() and len(value) <= _MAX_VALUE_LENGTH else []
        if isinstance(value, int) and abs(value) >= 2**63:
            return [{"value": str(value)[: limits.NAME]}]
        return [value] if isinstance(value, int | float) and math.isfinite(value) else []


def is_complaint(answer: Any) -> bool:
    """curl succeeds even where the service answers `{"message": "Not Found"}`."""
    if not isinstance(answer, dict) or not answer.keys() <= _OF_A_COMPLAINT:
        return False
    codes = (str(answer.get(name)) for name in ("status", "statusCode", "status_code", "code"))
    said = (text for name in ("message", "detail", "title") if isinstance(text := answer.get(name), str))
    is_refusal = any(re.fullmatch(r"[45]\d\d", code) for code in codes) or any(map(looks_failed, said))
    return is_refusal or bool(answer.get("error") or answer.get("errors"))


def _holds(value: Any, id: str, depth: int = 0) -> bool:
    if not isinstance(value, dict | list):
        return str(value) == id
    parts = value.values() if isinstance(value, dict) else value
    return depth < _MAX_DEPTH and any(_holds(part, id, depth + 1) for part in parts)


def _loosely(value: Any) -> object:
    """Alike for 15.1 and "15.10", and for "Open" and "open". A leading zero makes a code, and no number."""
    value = value["value"] if isinstance(value, dict) and "value" in value else value
    if not isinstance(value, str | bool):
        return value
    text = str(value).strip().lower()
    return (float(text) if "." in text else int(text)) if _NUMBER.fullmatch(text) else text


def _repeated(rows: list[Any], owns: list[str | None]) -> set[str]:
    """The ids that several rows have, with different fields beside them. Such rows are not the thing itself."""
    first: dict[str, Record] = {}
    named = [(str(row[own]), row) for row, own in zip(rows, owns, strict=True) if own is not None]
    return {id for id, row in named if first.setdefault(id, row) != row}


def _label(value: Any, depth: int = 0) -> str:
    """The content of a row as text, with ids first. An entity inside it counts by its id alone."""
    if depth > _MAX_DEPTH or value is None:
        return ""
    if isinstance(value, list):
        return f"[{', '.join(_label(item, depth + 1) for item in value)}]"
    if not isinstance(value, dict):
        text = names.as_text(int(value) if isinstance(value, float) and value.is_integer() else value)
        return repr(text) if re.search(r"[,=\n()]|^\s|\s$", text) else text
    if depth and ids.can_be_id(value.get("id")):
        return str(value["id"])
    order = sorted(value, key=lambda name: (not (ids.is_id_field(name) or ids.is_weak_id_field(name)), name))
    text = ", ".join(f"{name}={label}" for name in order if (label := _label(value[name], depth + 1)))
    return f"({text})" if depth and text else text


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

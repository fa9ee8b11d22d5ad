"""The fields of a record whose subject is known.

Its scalar fields are single values, the ids and entities that it holds are edges, and nested objects without an id are
flattened (`address_city`). What a list or a table holds that is no entity in its own right is an *entry*: a thing that
belongs to its holder, and is known by its content or its key.
"""

from collections.abc import Iterator
from typing import Any

from graphmem.runs.tools import ids, records, tables
from graphmem.runs.tools.calls import Call
from graphmem.runs.tools.records import MAX_DEPTH, Place, Record
from graphmem.runs.tools.sightings import Sightings
from graphmem.runs.tools.terms import Field, Terms, is_entry
from graphmem.values import names
from graphmem.values.names import Term

MAX_RELATION_LENGTH = 200


class Contents:
    """Reads the records of one call's result."""

    def __init__(self, call: Call, terms: Terms, sightings: Sightings) -> None:
        self._call, self._terms, self._sightings = call, terms, sightings

    def fields(self, subject: Term, record: Record, prefix: str, depth: int) -> Iterator[Field]:
        if depth > MAX_DEPTH:
            return
        keyed = {name: value for name, value in record.items() if tables.is_data_key(name, value)}
        if keyed:
            relation = names.relation_name(f"{prefix}entries")
            yield from self.members(subject, relation, relation, sorted(keyed.items()), depth)
        for name, value in sorted(record.items()):
            if name in keyed or not name.strip() or len(prefix + name) > MAX_RELATION_LENGTH:
                continue
            relation = names.relation_name(prefix + name)
            if isinstance(value, dict):
                yield from self._object(subject, relation, prefix, name, value, depth)
            elif isinstance(value, list):
                yield from self.members(subject, relation, name, [(None, item) for item in value], depth)
            else:
                yield Field(subject, relation, self._terms.scalar(name, value, False), False)

    def _object(
        self, subject: Term, relation: str, prefix: str, name: str, value: Record, depth: int
    ) -> Iterator[Field]:
        own = None if ids.is_status_field(name) else records.own_id(self._call, value, name, Place.HELD)
        slot = (names.entity_id(subject), relation)
        if own is None and (not value or self._sightings.is_table(slot, name, value)):
            yield from self.members(subject, relation, name, sorted(value.items()), depth)
        elif own is None:
            yield from self.fields(subject, value, f"{prefix}{name}_", depth + 1)
        else:
            entity, rest = self._terms.entity(self._call, value, own, name, Place.HELD)
            yield Field(subject, relation, [entity], False)
            refers = ids.is_id_field(own) and records.only_refers(value, own, name)
            if refers or (its_own := self._sightings.own_fields(self._call, entity, rest, slot)) is None:
                yield from self.fields(subject, rest, f"{prefix}{name}_", depth + 1)
            else:
                yield from self.fields(entity, its_own, "", depth + 1)

    def members(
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
        repeated = records.repeated([item for _, item in items], [None if own == "" else own for own in owns])
        for (key, item), own in zip(items, owns, strict=True):
            if own is not None and (key is not None or str(item[own]) not in repeated):
                entity, rest = self._terms.entity(
                    self._call, item if own else item | {"id": key}, own or "id", name, Place.HELD
                )
                is_filed = key is not None and own != ""
                its_own = (
                    self._sightings.note(self._call, entity, rest, holder)
                    if is_filed
                    else self._sightings.own_fields(self._call, entity, rest, holder)
                )
                if its_own is not None and names.entity_id(entity) not in members:
                    members.add(names.entity_id(entity))
                    objects.append(entity)
                    yield from self.fields(entity, its_own, "", depth + 1)
                    continue
            if key is not None:
                content = item if isinstance(item, dict) else {"values" if isinstance(item, list) else "value": item}
                is_nested_table = isinstance(item, dict) and item and tables.is_table("", item)
                content = {"entries": item} if is_nested_table else content
                entries.append((self._terms.entry(subject, relation, key), {"key": key} | content))
            elif isinstance(item, dict | list):
                rows.append(item if isinstance(item, dict) else {"values": item})
            else:
                objects += self._terms.scalar(name, item, True)
        for entry, row in [*entries, *self._terms.entries(subject, relation, rows)]:
            objects.append(entry)
            for field in self.fields(entry, row, "", depth + 1):
                yield field
                things = [term for term in field.objects if names.kind(term) == names.Kind.THING and not is_entry(term)]
                if field.subject is entry and things and len(relation + field.relation) < MAX_RELATION_LENGTH:
                    short_cut = names.relation_name(f"{relation}_{field.relation}")
                    yield Field(subject, short_cut, things, True)
        yield Field(subject, relation, objects, True)

    def _member_id(self, key: str | None, item: Any, container: str) -> str | None:
        """The field that makes a member an entity. "" if its key does, and None if it is none."""
        if not isinstance(item, dict):
            return None
        own = records.own_id(self._call, item, container, Place.HELD, key)
        if key is not None and own is not None and str(item[own]) == key:
            return None if ids.kind_of(own) and records.says_how_held(item) else own
        if key is not None:
            is_id = tables.is_filed_by_id(key, item) and not ids.is_serial(key)
            return "" if is_id and not records.says_how_held(item) else None
        return own if own is not None and not records.only_refers(item, own, container) else None

"""How the things, entries and values in a tool's result are named."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from graphmem.runs.tools import ids, records
from graphmem.runs.tools.calls import Call, Thing
from graphmem.runs.tools.records import MAX_DEPTH, Place, Record
from graphmem.values import limits, names
from graphmem.values.lexical import singular
from graphmem.values.names import Term

ENTRY = "list_entry"  # the type of an entry

_BEFORE_LABEL = ": "
_MAX_VALUE_LENGTH = 2_000  # a longer string is a document, not a value; it stays in the observation
_MAX_LABEL_LENGTH = 160  # of the content by which an entry is named


class Field(NamedTuple):
    """The content of one slot, as a result reports it. No objects: it is null or empty."""

    subject: Term
    relation: str
    objects: list[Term]
    is_list: bool
    is_partial: bool = False  # one page of a list, which says nothing of the members that it lacks


def is_entry(term: Any) -> bool:
    return isinstance(term, dict) and term.get("type") == ENTRY


def thing_of(term: Term) -> Thing:
    """An entity as a call would name it."""
    return Thing(str(names.spelling(term)), term.get("key", "") if isinstance(term, dict) else "")


def content_of(term: Term) -> names.Scalar:
    """As a value reads back, but for an entry without the holder with which its name begins."""
    spelled = names.spelling(term)
    return str(spelled).rpartition(_BEFORE_LABEL)[2] if is_entry(term) else spelled


class Terms:
    """Those of one run. It remembers the kinds of the numbers that it has seen, to tell order 7 from ticket 7."""

    def __init__(self, scope: str | None) -> None:
        self._scope = scope
        self._numbered: dict[str, dict[str, set[str]]] = {}  # by number and kind: the fields that it came with

    def entity(self, call: Call, record: Record, own: str, container: str, place: Place) -> tuple[Term, Record]:
        """The entity that a record describes, and the rest of the record."""
        rest = {name: value for name, value in record.items() if name != own}
        id, kind = str(record[own]), ids.kind_of(own)
        asked = call.given.get(id)
        noun = _noun(asked if asked and not kind and place != Place.HELD else own, container) or call.noun
        if ids.is_serial(id):
            seen = self._numbered.setdefault(id, {})
            if not kind and seen and (not noun or noun in rest):  # `update_status` names no kind
                noun = max(sorted(seen), key=lambda other: len(rest.keys() & seen[other]))
            seen.setdefault(noun, set()).update(rest)
        entity = self.thing(id, noun, typed=True)
        if place != Place.HELD and (day := day_of(call, own, record)):
            return self.entry(entity, "on", day), record
        return entity, rest

    def thing(self, id: Any, noun: str, typed: bool = False) -> Term:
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

    def entry(self, holder: Term | None, relation: str, label: str) -> Term:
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

    def entries(self, holder: Term | None, relation: str, rows: list[Record]) -> Iterator[tuple[Term, Record]]:
        """Rows that are alike in every field are numbered, so that each of them counts."""
        counts = Counter[str]()
        for row in rows:
            if label := label_of(row):
                counts[label] += 1
                yield self.entry(holder, relation, label if counts[label] == 1 else f"{label} ({counts[label]})"), row

    def scalar(self, name: str, value: Any, in_list: bool) -> list[Term]:
        if ids.can_be_id(value) and ids.is_id_field(name):
            return [self.thing(value, _noun(name, "") if ids.kind_of(name) else "")]
        if isinstance(value, str):
            if ids.looks_like_id(value) or (in_list and value.isdigit() and not ids.is_serial(value)):
                return [self.thing(value[:200], "")] if len(value) < 200 else []
            return [{"value": value}] if value.strip() and len(value) <= _MAX_VALUE_LENGTH else []
        if isinstance(value, int) and abs(value) >= 2**63:
            return [{"value": str(value)[: limits.NAME]}]
        return [value] if isinstance(value, int | float) and math.isfinite(value) else []


def day_of(call: Call, own: str, record: Record) -> str | None:
    """A flight that is looked up for a day has its number on every day, and its seats and prices on that one."""
    asked = [call.arguments[name] for name in ("date", "day", "departure_date") if call.arguments.get(name)]
    if not asked or call.changes or ids.is_id_field(own):
        return None
    return str(record.get("date") or asked[0])


def _noun(field: str, container: str) -> str:
    """What kind of thing an id names, or "" if neither its field nor its container says."""
    if not ids.PEOPLE.isdisjoint(ids.kind_of(field) or ids.singular_words(container)):
        return "user"
    if kind := ids.kind_of(field):
        return "_".join(kind)
    if ids.words(container) and singular(container) not in records.GENERAL_CONTAINERS:
        return singular("_".join(ids.words(container)))
    return ""


def label_of(value: Any, depth: int = 0) -> str:
    """The content of a row as text, with ids first. An entity inside it counts by its id alone."""
    if depth > MAX_DEPTH or value is None:
        return ""
    if isinstance(value, list):
        return f"[{', '.join(label_of(item, depth + 1) for item in value)}]"
    if not isinstance(value, dict):
        text = names.as_text(int(value) if isinstance(value, float) and value.is_integer() else value)
        return repr(text) if re.search(r"[,=\n()]|^\s|\s$", text) else text
    if depth and ids.can_be_id(value.get("id")):
        return str(value["id"])
    order = sorted(value, key=lambda name: (not (ids.is_id_field(name) or ids.is_weak_id_field(name)), name))
    text = ", ".join(f"{name}={label}" for name in order if (label := label_of(value[name], depth + 1)))
    return f"({text})" if depth and text else text

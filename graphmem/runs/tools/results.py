"""What a JSON tool result says about the world, by rules that know no tool and no domain.

An object with an id is an entity. Its scalar fields are single values, the ids and entities that it holds
are edges, and nested objects without an id are flattened (`address_city`).
"""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from graphmem.values import limits, names
from graphmem.values.lexical import singular
from graphmem.values.names import Term

_ID_WORDS = {"id", "uuid", "guid"}
_WEAK_ID_WORDS = {"number", "no", "key", "code", "ref", "reference", "sku", "slug", "name"}  # only with support
_READING = {"get", "read", "fetch", "lookup", "look", "describe", "show", "retrieve", "view", "check", "inspect"}
_VERBS = _READING.union(
    "list search find query create add update set modify edit delete remove cancel close mark".split()
)
_NO_KINDS = {"status", "state", "field", "detail", "info", "by", "as", "resolved", "done", "record"}
_PEOPLE = {"assignee", "requester", "owner", "author", "reporter", "creator", "submitter", "sender", "recipient"}
_ACKNOWLEDGEMENTS = {"ok", "success", "succeeded"}
_LOOKS_LIKE_ID = re.compile(r"(?=.*\d)[A-Za-z#][\w#-]{3,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MAX_DEPTH = 12
_MAX_VALUE_LENGTH = 2_000  # a longer string is a document, not a value; it stays in the observation


class Field(NamedTuple):
    """The whole content of one slot, as a result reports it. No objects: it is null or empty."""

    subject: Term
    relation: str
    objects: list[Term]
    is_list: bool


def words(name: str) -> list[str]:
    return list(_words(name) if len(name) < 100 else _words.__wrapped__(name))


@lru_cache(maxsize=4096)
def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", name).lower())


def is_id_field(name: str) -> bool:
    parts = words(name)
    return bool(parts) and singular(parts[-1]) in _ID_WORDS


def _stem(name: str) -> list[str]:
    """`order` for `order_id`."""
    return [singular(word) for word in words(name)[:-1]]


def _is_id(value: Any) -> bool:
    return type(value) is int or (isinstance(value, str) and 0 < len(value.strip()) <= 500)


class ResultReader:
    """Reads the results of one run. It remembers what it has seen, to tell order 7 from ticket 7."""

    def __init__(self, scope: str | None = None) -> None:
        self._scope = scope
        self._numbered: dict[str, dict[str, set[str]]] = {}
        self._seen: set[str] = set()  # every id so far
        self._tool: list[str] = []
        self._arguments: dict[str, Any] = {}
        self._asked: dict[str, str] = {}  # each id in the arguments, with the first field that says what it is of
        self._foreign: set[str] = set()  # those of things that the tool is not named for

    def read(self, tool: str, arguments: Any, result: Any) -> list[Field]:
        self._tool = [singular(word) for word in words(tool)]
        given = arguments.items() if isinstance(arguments, dict) else ()
        self._arguments = {name: value for name, value in given if _is_id(value)}
        self._asked, self._foreign = {}, set()
        for name, value in self._arguments.items():
            self._asked[str(value)] = self._asked.get(str(value)) or (name if _stem(name) else "")
            if set(_stem(name)) - set(self._tool):
                self._foreign.add(str(value))
        if isinstance(result, dict) and _READING.isdisjoint(self._tool) and len(result) <= 4:
            # "status": "success" is about the call here, and not about the thing that it names.
            result = {name: value for name, value in result.items() if str(value).lower() not in _ACKNOWLEDGEMENTS}
        if isinstance(result, dict) and self._own_id(result, "", None, False) is None:
            if (asked := self._asked_about(result)) is not None:
                subject = self._thing(self._arguments[asked], self._noun(asked, ""), typed=True)
                said = {name: value for name, value in result.items() if name not in ("ok", "success")}
                return _merged(self._fields(subject, said, "", 0))
        return _merged(self._top_level(result, "", None, 0))

    def _asked_about(self, result: dict[str, Any]) -> str | None:
        """A look-up by one id often returns the record without it."""
        ids = [name for name in self._arguments if is_id_field(name) and set(_stem(name)) <= set(self._tool)]
        wraps = any(isinstance(v, dict) and self._own_id(v, k, None, False) for k, v in result.items())
        is_record = len(result) > 3 or not _READING.isdisjoint(self._tool)
        return ids[0] if len(ids) == 1 and is_record and not wraps else None

    def _top_level(self, value: Any, container: str, filed_under: str | None, depth: int) -> Iterator[Field]:
        """Look for entities where no entity encloses them, as in a page of search results."""
        if depth > _MAX_DEPTH:
            return
        if isinstance(value, list):
            for item in value:
                own = self._own_id(item, container, None, False) if isinstance(item, dict) else None
                if own is None or str(item[own]) not in self._foreign:  # else it is a comment or line of that thing
                    yield from self._top_level(item, container, None, depth + 1)
        elif isinstance(value, dict):
            if entity := self._entity(value, container, filed_under, False):
                yield from self._fields(*entity, "", depth)
            else:
                for name, item in value.items():
                    keyed = _names_entity(name, item)
                    yield from self._top_level(
                        item, container if keyed else name[:200], name if keyed else None, depth + 1
                    )

    def _entity(
        self, record: dict[str, Any], container: str, filed_under: str | None, nested: bool
    ) -> tuple[Term, dict[str, Any]] | None:
        """The entity that a record describes, and the rest of the record."""
        own = self._own_id(record, container, filed_under, nested)
        if own is None:
            return None if filed_under is None else (self._thing(filed_under, self._noun("id", container)), record)
        rest = {name: value for name, value in record.items() if name != own}
        id = str(record[own])
        asked = self._asked.get(id)
        noun = self._noun(asked if asked and not _stem(own) and not nested else own, container)
        if is_serial(id):
            seen = self._numbered.setdefault(id, {})
            if not _stem(own) and seen and (not noun or noun in rest):  # `update_status` names no kind
                noun = max(seen, key=lambda other: len(rest.keys() & seen[other]))
            seen.setdefault(noun, set()).update(rest)
        return self._thing(id, noun, typed=True), rest

    def _own_id(self, record: dict[str, Any], container: str, filed_under: str | None, nested: bool) -> str | None:
        """Which field identifies this record itself, and not something that it refers to."""
        about = {singular(word) for word in words(container)}
        best, best_rank = None, 0
        for name, value in record.items():
            parts = words(name)
            if not parts or not _is_id(value) or parts[-1] not in _ID_WORDS | _WEAK_ID_WORDS:
                continue
            stem, strong = set(_stem(name)), parts[-1] in _ID_WORDS
            named = bool(stem) and (stem <= about or (not nested and stem <= set(self._tool)))
            given = not nested and not container and str(value) in self._asked
            if not strong and (" " in str(value) or not (named or given)):
                continue
            if parts[-1] == "name" and not given:
                continue
            rank = 16 * (strong and not stem) + 8 * (str(value) == filed_under) + 4 * named + 2 * given
            is_new = strong and str(value) not in self._seen and str(value) not in self._asked
            rank += 3 * (is_new and not nested and name == next(iter(record)) and _READING.isdisjoint(self._tool))
            rank = 2 * rank + (strong and (rank > 0 or not nested)) * 5
            if rank > best_rank:
                best, best_rank = name, rank
        return best

    def _noun(self, field: str, container: str) -> str:
        """What kind of thing an id names."""
        if not _PEOPLE.isdisjoint(_stem(field) or map(singular, words(container))):
            return "user"
        if stem := _stem(field):
            return "_".join(stem)
        if words(container) and singular(container) not in ("result", "data", "item", "record", "value", "row"):
            return singular("_".join(words(container)))
        verb = next((index for index, word in enumerate(self._tool[:-1]) if word in _VERBS), 0)
        return next((word for word in self._tool[verb + 1 :] + self._tool[:1] if word not in _VERBS | _NO_KINDS), "")

    def _thing(self, id: Any, noun: str, typed: bool = False) -> Term:
        self._seen.add(name := str(id).strip())
        term: dict[str, Any] = {"name": name}
        if not names.is_identifier(name):
            term["exact"] = True
        if is_serial(name) and noun:
            term["key"] = noun
        if self._scope:
            term["scope"] = self._scope
        if typed and noun not in ("", "value"):
            term["type"] = noun
        return term if len(term) > 1 else name

    def _fields(self, subject: Term, record: dict[str, Any], prefix: str, depth: int) -> Iterator[Field]:
        for name, value in record.items() if depth <= _MAX_DEPTH else ():
            if not name.strip() or len(prefix + name) > 200:
                continue
            relation = names.relation_name(prefix + name)
            if isinstance(value, dict) and value and all(_names_entity(k, v) for k, v in value.items()):
                yield from self._list(subject, relation, name, list(value.items()), depth)
            elif isinstance(value, dict):
                if entity := self._entity(value, name, None, True):
                    yield Field(subject, relation, [entity[0]], False)
                    yield from self._fields(*entity, "", depth + 1)
                else:
                    yield from self._fields(subject, value, f"{prefix}{name}_", depth + 1)
                    if not value:
                        yield Field(subject, relation, [], True)
            elif isinstance(value, list):
                yield from self._list(subject, relation, name, [(None, item) for item in value], depth)
            else:
                yield Field(subject, relation, self._scalar(name, value, False), False)

    def _list(
        self, subject: Term, relation: str, name: str, items: list[tuple[str | None, Any]], depth: int
    ) -> Iterator[Field]:
        objects: list[Term] = []
        for filed_under, item in items:
            if not isinstance(item, dict):
                objects += self._scalar(name, item, True)
            elif entity := self._entity(item, name, filed_under, True):
                objects.append(entity[0])
                yield from self._fields(*entity, "", depth + 1)
            else:  # a row with no identity: its values would lose their pairing, so only its ids are kept
                for field in self._fields(subject, item, f"{relation}_", depth + 1):
                    things = [term for term in field.objects if names.kind(term) == names.Kind.THING]
                    if field.subject != subject:
                        yield field
                    elif things:
                        yield Field(subject, field.relation, things, True)
        yield Field(subject, relation, objects, True)

    def _scalar(self, name: str, value: Any, in_list: bool) -> list[Term]:
        if _is_id(value) and is_id_field(name):
            return [self._thing(value, self._noun(name, "") if _stem(name) else "")]
        if isinstance(value, str):
            if _LOOKS_LIKE_ID.fullmatch(value[:200]) or (in_list and value.isdigit() and not is_serial(value)):
                return [self._thing(value[:200], "")] if len(value) < 200 else []
            return [{"value": value}] if value.strip() and len(value) <= _MAX_VALUE_LENGTH else []
        if isinstance(value, int) and abs(value) >= 2**63:
            return [{"value": str(value)[: limits.NAME]}]
        return [value] if isinstance(value, int | float) and math.isfinite(value) else []


def is_serial(id: str) -> bool:
    """A short number, which each table of a database hands out anew."""
    return id.isdigit() and len(id) < 8


def _names_entity(key: str, value: Any) -> bool:
    """Whether `value` is a record filed under its id."""
    if not isinstance(value, dict) or not _is_id(key):
        return False
    own = any(is_id_field(name) and str(item) == key for name, item in value.items())
    return own or key.isdigit() or (_LOOKS_LIKE_ID.fullmatch(key) is not None and len(re.findall(r"\d", key)) > 1)


def _merged(fields: Iterator[Field]) -> list[Field]:
    """One field per slot: lists add up, and of two single values the later stands."""
    found: dict[tuple[int, str], tuple[Field, dict[int, Term]]] = {}
    for field in fields:
        slot = (names.entity_id(field.subject), field.relation)
        _, objects = found[slot] if slot in found and field.is_list else (field, {})
        objects.update((names.entity_id(term), term) for term in field.objects)
        found[slot] = field, objects
    return [field._replace(objects=list(objects.values())) for field, objects in found.values()]

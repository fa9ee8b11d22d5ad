"""Lists, maps and paths. Lists count from 1, and a slice has both its ends."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from graphmem.graph.cypher.functions.operators import equal, rank
from graphmem.graph.cypher.functions.registry import define
from graphmem.graph.cypher.values import ANY, BOOL, DOUBLE, INT, STRING, Route, Type, common, key_of, list_of, type_of


def letters(text: str) -> Sequence[str]:
    """As a reader counts them, and the engines' `size`. Their slices go wrong at the end of text that is not ASCII."""
    if text.isascii():
        return text
    from wcwidth import iter_graphemes  # its tables are slow to load

    return list(iter_graphemes(text))


def _substring(text: str, first: int, count: int) -> str:
    if first < 1:
        raise ValueError(f"texts count from 1 here, so a substring cannot start at {first}")
    return "".join(letters(text)[first - 1 : first - 1 + max(count, 0)])


def _item(items: Sequence[Any], place: int) -> Any:
    if place == 0:
        raise ValueError("lists and texts count from 1 here; write [1] or head() for the first item")
    if abs(place) > len(items):
        return None
    return items[place - 1 if place > 0 else place]


def _slice(items: Sequence[Any], first: int, last: int) -> Sequence[Any]:
    return items[first - 1 if first > 0 else first : last if last >= 0 else last + 1 or None]


def field(struct: dict[Any, Any], name: str) -> Any:
    if name in struct:
        return struct[name]
    return next((value for key, value in struct.items() if str(key).lower() == name.lower()), None)


def _position(items: list[Any], wanted: Any) -> int:
    return next((place for place, item in enumerate(items, 1) if item is not None and equal(item, wanted)), 0)


def distinct(items: list[Any]) -> list[Any]:
    return list({key_of(item): item for item in items if item is not None}.values())


def _sorted(items: list[Any], order: str = "ASC", nulls: str = "NULLS FIRST") -> list[Any]:
    if order.upper() not in ("ASC", "DESC") or nulls.upper() not in ("NULLS FIRST", "NULLS LAST"):
        raise ValueError("a list is sorted 'ASC' or 'DESC', with 'NULLS FIRST' or 'NULLS LAST'")
    present = sorted((item for item in items if item is not None), key=rank, reverse=order.upper() == "DESC")
    absent = [None] * (len(items) - len(present))
    return absent + present if nulls.upper() == "NULLS FIRST" else present + absent


def _range(first: int, last: int, step: int = 1) -> list[int]:
    if not step:
        raise ValueError("the step of a range cannot be 0")
    return list(range(first, last + (1 if step > 0 else -1), step))


def _map(keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    if len(keys) != len(values):
        raise ValueError("a map needs as many values as keys")
    return dict(zip(keys, values, strict=True))


def _numbers(items: list[Any]) -> list[Any]:
    if wrong := [item for item in items if type_of(item).family not in ("NUMBER", "NULL")]:
        raise ValueError(f"this needs a list of numbers, and got a {type_of(wrong[0])} in it")
    return [item for item in items if item is not None]


def _dot(one: list[float], other: list[float]) -> float:
    if len(one) != len(other):
        raise ValueError("these lists must be of one length")
    return math.fsum(a * b for a, b in zip(_numbers(one), _numbers(other), strict=True))


def _cross(one: list[float], other: list[float]) -> list[float]:
    if (len(_numbers(one)), len(_numbers(other))) != (3, 3):
        raise ValueError("these lists must each have three numbers")
    return [one[place - 2] * other[place - 1] - one[place - 1] * other[place - 2] for place in range(3)]


def _are_apart(*parts: Any) -> bool:
    """Whether no edge is in two of these edges and paths."""
    one, other = (set(part.edges) if isinstance(part, Route) else {part} for part in parts)
    return one.isdisjoint(other)


def _has_no_repeat(part: Callable[[Route], Sequence[Any]]) -> Callable[[Route], bool]:
    return lambda route: len(set(part(route))) == len(part(route))


def _same(items: Type, *_: Type) -> Type:
    return items


def _each(items: Type, *_: Type) -> Type:
    return items.each


def _with(one: Type, other: Type) -> Type:
    """The type of two lists joined, where either may be a single item."""
    return common(each if each.name == "LIST" else list_of(each) for each in (one, other))


def _with_item(items: Type, item: Type) -> Type:
    return common([items, list_of(item)])


define("size,length,cardinality", "LIST|MAP|STRUCT", INT, len)
define("isempty", "LIST|STRING|STRUCT", BOOL, lambda items: not items)
define("list_extract,list_element,array_extract", "LIST INT64", _each, _item)
define("list_extract,list_element", "STRING INT64", STRING, lambda text, place: _item(letters(text), place) or "")
define("list_extract", "STRUCT|MAP STRING", ANY, field)
define("list_slice,array_slice", "LIST INT64 INT64", _same, _slice)
define(
    "list_slice,array_slice", "STRING INT64 INT64", STRING, lambda text, *ends: "".join(_slice(letters(text), *ends))
)
define("substring", "STRING INT64 INT64", STRING, _substring)
define("size,length", "STRING", INT, lambda text: len(letters(text)))
define("..", "LIST INT64 INT64", _same, lambda items, first, end: items[first:end])
define("head", "LIST", _each, lambda items: _item(items, 1))
define("last", "LIST", _each, lambda items: _item(items, -1))
define("tail", "LIST", _same, lambda items: items[1:])
define("reverse,list_reverse", "LIST", _same, lambda items: items[::-1])
define("+,list_concat,list_cat,array_concat,array_cat", "LIST LIST", _with, operator.add)
_ITEM = "STRING|NUMBER|BOOL|TIME|INTERVAL|NODE|REL|PATH|STRUCT"
define("+", f"LIST {_ITEM}", _with, lambda items, item: [*items, item])
define("+", f"{_ITEM} LIST", _with, lambda item, items: [item, *items])
define("list_append,array_append,array_push_back", "LIST *", _with_item, lambda items, item: [*items, item])
define("list_prepend,array_prepend,array_push_front", "LIST *", _with_item, lambda items, item: [item, *items])
define("IN", "* LIST", BOOL, lambda item, items: _position(items, item) > 0)
define("list_contains,list_has,array_contains,array_has", "LIST *", BOOL, lambda *both: _position(*both) > 0)
define("list_position,list_indexof,array_position,array_indexof", "LIST *", INT, _position)
define("list_has_all", "LIST LIST", BOOL, lambda items, some: all(_position(items, each) for each in distinct(some)))
define("list_distinct", "LIST", _same, distinct)
define("list_unique", "LIST", INT, lambda items: len(distinct(items)))
define("list_any_value", "LIST", _each, lambda items: next((item for item in items if item is not None), None))
for _takes in ("LIST", "LIST STRING", "LIST STRING STRING"):
    define("list_sort", _takes, _same, _sorted)
for _takes in ("LIST", "LIST STRING"):
    define("list_reverse_sort", _takes, _same, lambda items, *nulls: _sorted(items, "DESC", *nulls))
for _takes in ("INT64 INT64", "INT64 INT64 INT64"):
    define("range", _takes, list_of(INT), _range)

define("list_sum", "LIST", _each, lambda items: sum(_numbers(items)))
define("list_product", "LIST", _each, lambda items: math.prod(_numbers(items)))

# The engine takes vectors only as arrays of a fixed size, which Arrow does not bring it whole.
define("array_dot_product,array_inner_product", "LIST LIST", DOUBLE, _dot)
define("array_distance", "LIST LIST", DOUBLE, math.dist)
define("array_squared_distance", "LIST LIST", DOUBLE, lambda one, other: math.dist(one, other) ** 2)
define("array_cosine_similarity", "LIST LIST", DOUBLE, lambda a, b: _dot(a, b) / math.sqrt(_dot(a, a) * _dot(b, b)))
define("array_cross_product", "LIST LIST", _with, _cross)

define("map", "LIST LIST", Type("MAP"), _map)
define("keys,map_keys", "STRUCT|MAP", list_of(ANY), list)
define("map_values", "STRUCT|MAP", list_of(ANY), lambda entries: list(entries.values()))
define(
    "map_extract,element_at",
    "STRUCT|MAP *",
    list_of(ANY),
    lambda entries, key: [entries[key]] if key in entries else [],
)
define("properties", "STRUCT", _same, dict)
define(
    " given", "STRUCT LIST", _same, lambda entries, own: {k: v for k, v in entries.items() if v is not None or k in own}
)
define(" merged", "STRUCT STRUCT", ANY, operator.or_)

define("length,size", "PATH", INT, lambda route: len(route.edges))
define("nodes", "PATH", lambda path: list_of(Type("NODE", tables=path.tables)), lambda route: route.shown_nodes)
define("rels,relationships", "PATH", lambda path: list_of(path.each), lambda route: list(route.edges))
define("is_trail", "PATH", BOOL, _has_no_repeat(lambda route: route.edges))
define("is_acyclic", "PATH", BOOL, _has_no_repeat(lambda route: route.shown_nodes))
define(" apart", "* *", BOOL, _are_apart)
define("label,labels", "NODE|REL", STRING, lambda element: element.table)
define(" end", "REL INT64", Type("NODE"), lambda edge, which: edge.ends[which])
define(" offset", "NODE|REL", INT, lambda element: element.offset)

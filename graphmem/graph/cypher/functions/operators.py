"""Arithmetic, comparison and order."""

import math
import operator
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any

from graphmem.graph.cypher.functions import intervals
from graphmem.graph.cypher.functions.dates import timestamp
from graphmem.graph.cypher.functions.registry import define
from graphmem.graph.cypher.values import BOOL, DOUBLE, INT, STRING, Element, Interval, Route, type_of
from graphmem.values.errors import quoted

COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
COMPARISONS[">="] = operator.ge

_RANKS = ("STRUCT", "MAP", "NODE", "REL", "LIST", "PATH", "TIME", "INTERVAL", "STRING", "BOOL", "NUMBER")


def number(text: str) -> int | float:
    """Of a text that is compared with one."""
    try:
        if "_" not in text:  # Python would read 2024_01 as 202401
            return int(text) if text.strip().lstrip("+-").isdigit() else float(text)
    except ValueError:
        pass
    raise ValueError(f"the text {quoted(text)} cannot be compared with a number; an entity has `number`")


def boolean(text: str) -> bool:
    if text.strip().lower() not in ("true", "false"):
        raise ValueError(f"the text {quoted(text)} cannot be compared with a boolean")
    return text.strip().lower() == "true"


READ_TEXT_AS: dict[str, Callable[[str], Any]] = {"NUMBER": number, "BOOL": boolean, "TIME": timestamp}


def _alike(one: Any, other: Any) -> tuple[Any, Any]:
    """As two values that Python compares rightly. Text is read as the other's kind. Raises ValueError."""
    left, right = type_of(one).family, type_of(other).family
    if left == "STRING" and right in READ_TEXT_AS:
        one, left = READ_TEXT_AS[right](one), right
    elif right == "STRING" and left in READ_TEXT_AS:
        other, right = READ_TEXT_AS[left](other), left
    if left != right:
        raise ValueError(f"{type_of(one)} and {type_of(other)} cannot be compared")
    if left == "INTERVAL":
        return intervals.lengths(one, other)
    return (one, other) if left in ("NUMBER", "STRING") else (rank(one), rank(other))


def equal(one: Any, other: Any) -> bool:
    """Inside a list or a struct, NULL equals NULL, as in the engine."""
    if type(one) is type(other) and type(one) in (str, int, Element):
        return bool(one == other)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(equal, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(equal(one[key], other[key]) for key in one)
    try:
        return bool(operator.eq(*_alike(one, other)))
    except ValueError:
        return False


def rank(value: Any) -> tuple[Any, ...]:
    """A key that puts values of any types in order, with NULL last."""
    if value is None:
        return (len(_RANKS) + 2,)
    if isinstance(value, float) and math.isnan(value):
        return (len(_RANKS) + 1,)
    family = type_of(value).family
    if isinstance(value, list | Route):
        value = tuple(map(rank, value if isinstance(value, list) else (*value.edges, *value.nodes)))
    elif isinstance(value, dict):
        value = tuple(map(rank, value.values()))
    elif isinstance(value, date | Interval):
        value = timestamp(value) if isinstance(value, date) else value.length
    elif isinstance(value, Element):
        value = value.table, value.offset
    return _RANKS.index(family) if family in _RANKS else len(_RANKS), value


def _ordered(holds: Callable[[Any, Any], bool], one: Any, other: Any) -> bool:
    is_plain = type(one) in (int, float) and type(other) in (int, float)
    return holds(one, other) if is_plain else holds(*_alike(one, other))


def _quotient(one: float, other: float) -> float:
    if other:
        return one / other
    return math.nan if not one or math.isnan(one) else math.copysign(math.inf, one) * math.copysign(1, other)


def _remainder(one: float, other: float) -> float:
    return math.fmod(one, other) if other and not math.isinf(one) else math.nan


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 == 1 else math.inf
    except ValueError:
        return math.nan if base else math.inf


def _product(one: int, other: int) -> int:
    if abs(found := one * other) >= 2**127:
        raise ValueError("this product is too large for an integer; multiply by 1.0 first")
    return found


for _name, _holds in COMPARISONS.items():
    for _takes in ("STRING STRING", "NUMBER NUMBER", "BOOL BOOL", "TIMESTAMP TIMESTAMP", "DATE DATE"):
        define(_name, _takes, BOOL, _holds)
    _general = {"=": equal, "<>": lambda one, other: not equal(one, other)}.get(_name)
    if _general:
        define(_name, "NODE|REL NODE|REL", BOOL, _holds)
    define(_name, "* *", BOOL, _general or partial(_ordered, _holds))

define("+", "INT64 INT64", INT, operator.add)
define("-", "INT64 INT64", INT, operator.sub)
define("*", "INT64 INT64", INT, _product)
define("/", "INT64 INT64", INT, intervals.toward_zero)
define("%", "INT64 INT64", INT, lambda one, other: one - other * intervals.toward_zero(one, other))
define("+", "NUMBER NUMBER", DOUBLE, lambda one, other: float(one) + float(other))
define("-", "NUMBER NUMBER", DOUBLE, lambda one, other: float(one) - float(other))
define("*", "NUMBER NUMBER", DOUBLE, lambda one, other: float(one) * float(other))
define("/", "NUMBER NUMBER", DOUBLE, lambda one, other: _quotient(float(one), float(other)))
define("%", "NUMBER NUMBER", DOUBLE, _remainder)
define("^", "NUMBER NUMBER", DOUBLE, _power)
define("+", "STRING STRING", STRING, operator.add)
define("NOT", "BOOL", BOOL, operator.not_)
define("XOR", "BOOL BOOL", BOOL, operator.xor)
define("IS NULL", "*", BOOL, partial(operator.is_, None), sees_null=True)
define(" number", "STRING", DOUBLE, number)
define(" boolean", "STRING", BOOL, boolean)
define(" least", "* *", lambda one, _: one, lambda one, other: one if _ordered(operator.le, one, other) else other)
define(" greatest", "* *", lambda one, _: one, lambda one, other: one if _ordered(operator.ge, one, other) else other)
define("nullif", "* *", lambda one, _: one, lambda one, other: None if equal(one, other) else one, sees_null=True)

"""Text, conversions, and the values of entities."""

import math
import operator
import random
from datetime import date, datetime
from typing import Any

from graphmem.graph.cypher.functions import intervals
from graphmem.graph.cypher.functions.dates import timestamp
from graphmem.graph.cypher.functions.lists import distinct
from graphmem.graph.cypher.functions.operators import boolean, number
from graphmem.graph.cypher.functions.registry import define
from graphmem.graph.cypher.values import ANY, BOOL, DOUBLE, INT, STRING, TIMESTAMP, list_of, type_of
from graphmem.values import limits, names
from graphmem.values.errors import quoted

_BOOLEANS = {f"n{names.entity_id(value):016x}": value for value in (True, False)}  # by the id of their node


def _text(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat() + ("Z" if isinstance(value, datetime) else "")
    return names.as_text(value)


def _float(value: Any) -> float | None:
    try:
        return float(number(value) if isinstance(value, str) else value)
    except ValueError:
        return None


def _integer(value: Any) -> int | None:
    try:
        read = number(value) if isinstance(value, str) else value
    except ValueError:
        return None
    return int(read) if math.isfinite(read) else None


def _boolean(value: Any) -> bool | None:
    try:
        return boolean(value) if isinstance(value, str) else bool(value)
    except ValueError:
        return None


def _levenshtein(one: str, other: str) -> int:
    """The engines count bytes."""
    from rapidfuzz.distance import Levenshtein

    return Levenshtein.distance(one, other)


def _relation(written: Any, tables: list[str]) -> Any:
    """As `add` would store it, unless it names one of the tables."""
    is_relation = isinstance(written, str) and written not in tables and 0 < len(written.strip()) <= limits.NAME
    return names.relation_name(written.strip()) if is_relation else written


def _value(id: str, name: str, amount: float | None) -> Any:
    """An entity as Python gives it."""
    return _BOOLEANS.get(id, name) if amount is None else number(name)


def _only(values: list[Any], relation: str) -> Any:
    if len(values) > 1 and len(values := distinct(values)) > 1:
        raise ValueError(
            f"an entity has several values of {quoted(relation)}, such as {quoted(values[0])} and {quoted(values[1])}; "
            f"match them as edges, with (x)-[:`{relation.replace('`', '``')}`]->(v), and use v.name or v.number"
        )
    return values[0] if values else None


def _condition(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"a condition must be true or false, and this is {type_of(value)}")
    return value


def _insist(holds: bool | None, message: str) -> bool:
    if not holds:
        raise ValueError(message)
    return True


define("STARTS WITH,starts_with,prefix", "STRING STRING", BOOL, str.startswith)
define("ENDS WITH,ends_with,suffix", "STRING STRING", BOOL, str.endswith)
define("CONTAINS,contains", "STRING STRING", BOOL, operator.contains)
define("levenshtein", "STRING STRING", INT, _levenshtein)
define("lower,tolower,lcase", "STRING", STRING, str.lower, only_ascii=True)
define("upper,toupper,ucase", "STRING", STRING, str.upper, only_ascii=True)
define("split", "STRING STRING", list_of(STRING), lambda text, at: text.split(at) if at else list(text))
define("replace", "STRING STRING STRING", STRING, str.replace)
define("tostring", "STRING|NUMBER|BOOL|TIME", STRING, _text)
define("tostring,string,to_string", "INTERVAL", STRING, intervals.text)
define("+", "STRING NUMBER", STRING, lambda text, amount: text + _text(amount))
define("+", "NUMBER STRING", STRING, lambda amount, text: _text(amount) + text)
define("tointeger", "STRING|NUMBER|BOOL", INT, _integer)
define("tofloat", "STRING|NUMBER", DOUBLE, _float)
define("toboolean", "STRING|BOOL|INT64", BOOL, _boolean)
define("abs", "NUMBER", lambda value: value, abs)
define("exp", "NUMBER", DOUBLE, math.exp)
define("isnan", "NUMBER", BOOL, math.isnan)
define("rand", "", DOUBLE, random.random)
define(" DOUBLE", "NUMBER", DOUBLE, float)
define(" TIMESTAMP", "TIME", TIMESTAMP, timestamp)
define(" relation", "* *", lambda written, _: written, _relation)
define(" value", "* * *", ANY, _value, sees_null=True)
define(" condition", "*", BOOL, _condition)
define(" insist", "* *", BOOL, _insist, sees_null=True)
define(" only", "* *", ANY, _only)

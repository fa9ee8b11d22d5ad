"""The properties of an edge: as callers give them, as the log holds them, and as the text that the tables hold."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import orjson

from graphmem.values import limits, names, times
from graphmem.values.errors import InputError, LimitError, quoted
from graphmem.values.names import Scalar

Property = Scalar | datetime
_DECIMAL = re.compile(r"-?[0-9]{1,18}(?:\.[0-9]+)?")
ERASED = ""  # under this name, erasure leaves a token in place of what it took, so that older properties stay ended
Logged = dict[str, Any]  # each value is text, a number, a boolean, or {"time": microseconds}

_HEADING = re.compile("property:(.+):(text|number|boolean|time)", re.DOTALL)

_KINDS = {str: "text", int: "integer", float: "number", bool: "boolean", dict: "time"}


def logged_kind(logged: Any) -> str:
    return _KINDS[type(logged)]


def to_log(given: object) -> Logged:
    """Check them, and put them in order of name. An empty value, such as None or NaN, is no property."""
    if not isinstance(given, Mapping):
        raise InputError(f"properties must be a dict, not {quoted(given)}")
    if len(given) > limits.PROPERTIES:
        raise LimitError(f"a claim has at most {limits.PROPERTIES:,} properties, not {len(given):,}")
    found = {}
    for name, value in given.items():
        if not limits.checked(name, "a property's name", limits.PROPERTY_NAME).strip():
            raise InputError("a property's name is empty")
        if (logged := value_to_log(value, name)) is not None:
            found[str.__str__(name)] = logged
    return dict(sorted(found.items()))


def value_to_log(value: Any, name: str) -> Any:
    if (type(value) is int and -(2**63) <= value < 2**63) or (type(value) is float and math.isfinite(value)):
        return value
    what = f"the property {quoted(name)}"
    if isinstance(value, str):
        return limits.checked(value, what)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__name__ == "datetime64":
        return value_to_log(value.astype("datetime64[us]").item(), name)
    if isinstance(value, date):
        return {"time": times.instant(value, what)}
    if isinstance(value, Decimal):
        value = names.as_number(value)
    if isinstance(value, names.Value | names.Name | Mapping | list | tuple | set):
        raise InputError(f"{what} must be text, a number, a boolean or a time, not {quoted(value)}")
    return None if hasattr(value, "is_integer") and math.isnan(value) else names.to_term(value, what)


def from_log(logged: Logged) -> dict[str, Property]:
    return {
        name: times.to_datetime(v["time"]) if isinstance(v, dict) else v for name, v in logged.items() if name != ERASED
    }


def is_logged(given: Any) -> bool:
    """Whether something from outside is in the log's form."""
    try:
        shown = {name: value for name, value in given.items() if name != ERASED}
        return bool(given) and to_log(from_log(given)) == shown and isinstance(given.get(ERASED, ""), str)
    except (InputError, AttributeError, KeyError, TypeError, OverflowError):
        return False


def to_text(logged: Logged | None) -> str:
    return orjson.dumps(logged, option=orjson.OPT_SORT_KEYS).decode() if logged else ""


def from_text(text: str) -> dict[str, Property]:
    return from_log(orjson.loads(text)) if text else {}


def loosely(logged: Logged) -> dict[str, Any]:
    """As they are whichever way a table was saved: with no case in names, and with 12, 12.0 and "12.00" alike."""

    def loose(value: Any) -> Any:
        if isinstance(value, str) and _DECIMAL.fullmatch(value):
            value = float(value) if "." in value else int(value)
        return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value

    return {name.lower(): loose(logged[name]) for name in sorted(logged, key=str.lower)}


def same(one: str, other: str) -> bool:
    """Of two texts. As with literals, 1 equals 1.0, and neither is true."""

    def compared(text: str) -> dict[str, Any]:
        return {name: (value, isinstance(value, bool)) for name, value in orjson.loads(text).items()}

    return one == other or bool(one and other and (".0" in one or ".0" in other) and compared(one) == compared(other))


def kind_of(value: Property) -> str:
    if isinstance(value, bool):
        return "boolean"
    return "text" if isinstance(value, str) else "time" if isinstance(value, datetime) else "number"


def heading(name: str, value: Property) -> str:
    """Such as "property:amount:number", for a file that would lose the type, or where the bare name is taken."""
    return f"property:{name}:{kind_of(value)}"


def from_heading(text: str) -> tuple[str, str] | None:
    """The name and the kind, if this is such a heading."""
    return (found[1], found[2]) if (found := _HEADING.fullmatch(text)) else None

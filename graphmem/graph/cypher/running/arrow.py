"""Values to and from Arrow, in which the engine gives them and a result travels."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

from graphmem.graph.cypher.functions import intervals
from graphmem.graph.cypher.values import (
    ANY,
    BOOL,
    DATE,
    DOUBLE,
    INT,
    INTERVAL,
    NULL,
    STRING,
    TIMESTAMP,
    Interval,
    Type,
    list_of,
)
from graphmem.values.errors import QueryError

SCALARS = {STRING: pa.string(), INT: pa.int64(), DOUBLE: pa.float64(), BOOL: pa.bool_(), DATE: pa.date32()}
SCALARS[TIMESTAMP] = pa.timestamp("us")

_NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def type_from(type: Any) -> Type:
    if pa.types.is_integer(type) or (pa.types.is_decimal(type) and not type.scale):
        return INT
    if pa.types.is_floating(type) or pa.types.is_decimal(type):
        return DOUBLE
    if pa.types.is_map(type):
        return Type("MAP")
    if pa.types.is_list(type) or pa.types.is_fixed_size_list(type):
        return list_of(type_from(type.value_type))
    if pa.types.is_struct(type):
        return Type("STRUCT", fields=tuple((field.name, type_from(field.type)) for field in type))
    if pa.types.is_timestamp(type) or pa.types.is_duration(type):
        return TIMESTAMP if pa.types.is_timestamp(type) else INTERVAL
    return next((ours for ours, theirs in SCALARS.items() if theirs == type), ANY)


def type_for(type: Type) -> Any:
    """None if the engine cannot be given such values."""
    if type.name == "LIST":
        return item and pa.list_(item) if (item := type_for(type.each)) is not None else None
    if type.name == "STRUCT":
        fields = [(name, type_for(each)) for name, each in type.fields]
        return pa.struct(fields) if all(each is not None for _, each in fields) else None
    return (SCALARS | {NULL: pa.string(), INTERVAL: pa.duration("us"), Type("BLOB"): pa.binary()}).get(type)


def array(values: list[Any], type: Type) -> Any:
    is_plain = type.is_scalar and type != DOUBLE
    return pa.array(values if is_plain else list(map(_for_arrow, values)), type_for(type))


def _for_arrow(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_for_arrow, value))
    if isinstance(value, dict):
        return {key: _for_arrow(item) for key, item in value.items()}
    return value.delta if isinstance(value, Interval) else float(value) if isinstance(value, Decimal) else value


def values(column: Any, is_aware: bool = False) -> list[Any]:
    type = column.type
    try:
        if pa.types.is_timestamp(type):  # several times as fast as Arrow's own way
            chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
            ticks = [each for chunk in chunks for each in chunk.view(pa.int64()).to_pylist()]
            epoch, nanos = datetime(1970, 1, 1, tzinfo=UTC if is_aware else None), _NANOS[type.unit]
            times = {each: epoch + timedelta(0, 0, each * nanos // 1_000) for each in set(ticks) if each is not None}
            return list(map(times.get, ticks))
        found: list[Any] = column.to_pylist()
    except OverflowError:
        raise QueryError("the query makes a time outside the years 1 to 9999") from None
    return found if type in SCALARS.values() else [_from_arrow(value, type) for value in found]


def _from_arrow(value: Any, type: Any) -> Any:
    if value is None:
        return None
    if pa.types.is_map(type):
        return {key: _from_arrow(item, type.item_type) for key, item in value}
    if isinstance(value, list):
        return [_from_arrow(item, type.value_type) for item in value]
    if pa.types.is_struct(type):
        return {field.name: _from_arrow(value[field.name], field.type) for field in type}
    if isinstance(value, Decimal) and not type.scale:  # as a sum of integers is
        return int(value)
    return intervals.of_delta(value) if isinstance(value, timedelta) else value

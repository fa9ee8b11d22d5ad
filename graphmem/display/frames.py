"""Results as pandas and Arrow tables. A column keeps its type when it is empty or all null."""

import json
from collections.abc import Iterator
from datetime import date, datetime
from operator import attrgetter, itemgetter
from typing import Any

from graphmem.values.errors import needs_extra
from graphmem.values.rows import Rows, plain

_ENGINE_TYPES: dict[Any, type] = {"TIMESTAMP": datetime, "DATE": date, "BOOL": bool, "STRING": str}
_ENGINE_TYPES |= dict.fromkeys(("DOUBLE", "FLOAT"), float) | dict.fromkeys(("INT64", "INT32", "INT16", "INT8"), int)
_SCALARS = {*_ENGINE_TYPES.values(), type(None)}


def _columns(rows: Rows[Any], is_plain: bool) -> Iterator[tuple[str, list[Any], type | None]]:
    """Each with its values, and their one type if they have one. Each property of an edge is a column too.

    With `is_plain`, the nodes and edges in a query's rows become dicts, as the records within a record always do.
    """
    are_records = not (rows and isinstance(rows[0], dict))
    for name, declared in zip(rows.columns, rows._types, strict=True):
        values = list(map(attrgetter(name) if are_records else itemgetter(name), rows))
        if name == "properties" and rows._of_facts:  # Parquet cannot hold a column of empty dicts
            values = [value or None for value in values]
        if (is_plain or are_records) and not set(map(type, values)) <= _SCALARS:
            values = plain(values)
        yield name, values, _kind(values, declared)
    if rows._of_facts and "properties" in rows.columns:
        taken, described = set(rows.columns), [row.properties for row in rows]
        for name in sorted(set().union(*described)):
            values = [own.get(name) for own in described]
            yield f"property:{name}" if name in taken or name.startswith("property:") else name, values, _kind(values)


def _kind(values: list[Any], declared: Any = None) -> type | None:
    kinds = set(map(type, values)) - {type(None)}
    if not kinds:  # go by the engine's type, or by a record's annotation
        kinds = {kind for name, kind in _ENGINE_TYPES.items() if declared in (name, kind, kind | None)}
    if kinds == {int, float}:  # a float would round a long id
        return float if all(abs(value) <= 2**53 for value in values if type(value) is int) else None
    return kinds.pop() if len(kinds) == 1 else None


def to_pandas(rows: Rows[Any]) -> Any:
    with needs_extra("pandas", "to_pandas"):
        import pandas
    # Nanoseconds would end in 2262.
    dtypes: dict[type | None, str] = {datetime: "datetime64[us, UTC]", int: "Int64", float: "float64", bool: "boolean"}
    frame = {}
    for name, values, kind in _columns(rows, is_plain=False):
        is_huge = kind is int and any(abs(value or 0) >= 2**63 for value in values)
        dtype = object if is_huge or kind is None else dtypes.get(kind)
        if kind is datetime:  # times repeat, and each is slow to convert
            places = {value: place for place, value in enumerate(dict.fromkeys(values))}
            distinct = pandas.array(list(places), dtype=dtype)
            values = distinct.take(list(map(places.__getitem__, values)))
        frame[name] = pandas.Series(values, dtype=dtype)
    return pandas.DataFrame(frame)


def to_arrow(rows: Rows[Any]) -> Any:
    import pyarrow as pa

    types = {datetime: pa.timestamp("us", "UTC"), date: pa.date32(), int: pa.int64(), float: pa.float64()}
    types |= {bool: pa.bool_(), str: pa.string()}

    def array(values: list[Any], kind: type | None) -> Any:
        if kind is not None or all(value is None for value in values):
            try:
                return pa.array(values, types.get(kind) if kind else None)
            except (pa.ArrowException, OverflowError):
                pass
        # An Arrow column has one type, so names beside numbers are all given as text.
        texts = [value if isinstance(value, str | None) else json.dumps(value, default=str) for value in values]
        return pa.array(texts, pa.string())

    return pa.table({name: array(values, kind) for name, values, kind in _columns(rows, is_plain=True)})

"""Results as pandas and Arrow tables. A column keeps its type when it is empty or all null."""

import json
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

from graphmem.values.errors import GraphmemError
from graphmem.values.rows import Rows, plain

_DECLARED: dict[str, type] = {
    "TIMESTAMP": datetime,
    "DATE": date,
    "BOOL": bool,
    "DOUBLE": float,
    "FLOAT": float,
    "STRING": str,
}
_DECLARED |= dict.fromkeys(("INT64", "INT32", "INT16", "INT8"), int)


def _columns(rows: Rows[Any], records: list[Any]) -> Iterator[tuple[str, list[Any], type | None]]:
    """Each with its values, and their one type if they have one."""
    for name, declared in zip(rows.columns, rows._types, strict=True):
        values = [record[name] for record in records]
        kinds = {type(value) for value in values} - {type(None)}
        if not kinds:
            named = {
                str(declared).split("'")[1] if isinstance(declared, type) else str(declared).removesuffix(" | None")
            }
            kinds = {
                kind for word, kind in _DECLARED.items() if named & {word, kind.__name__, f"datetime.{kind.__name__}"}
            }
        yield name, values, kinds.pop() if len(kinds) == 1 else float if kinds == {int, float} else None


def to_pandas(rows: Rows[Any]) -> Any:
    try:
        import pandas
    except ImportError:
        raise GraphmemError("to_pandas needs pandas: pip install 'graphmem[pandas]'") from None
    # Nanoseconds would end in 2262.
    dtypes: dict[type | None, str] = {datetime: "datetime64[us, UTC]", int: "Int64", float: "float64", bool: "boolean"}
    records = [row if isinstance(row, dict) else plain(row) for row in rows]
    frame = {}
    for name, values, kind in _columns(rows, records):
        is_huge = kind is int and any(abs(value or 0) >= 2**63 for value in values)
        frame[name] = pandas.Series(values, dtype=object if is_huge or kind is None else dtypes.get(kind))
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
        return pa.array(
            [v if v is None or isinstance(v, str) else json.dumps(v, default=str) for v in values], pa.string()
        )

    return pa.table({name: array(values, kind) for name, values, kind in _columns(rows, plain(list(rows)))})

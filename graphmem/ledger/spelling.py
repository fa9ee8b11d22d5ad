"""Rows of SQLite as Arrow's columns. SQLite spells them out as CSV, which bypasses Python."""

from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from graphmem.ledger.log import Snapshot

BLOCK = 20_000  # rows, roughly
TEXT, NUMBER = pa.string(), pa.int64()


def spelled(snap: Snapshot, line: str, source: str, ranges: Iterable[tuple[int, int]], types: dict[str, Any]) -> Any:
    """`line` is what printf takes. `source` may use the namespace and a range's two ends."""
    sql = f"SELECT CAST(group_concat(printf({line}), char(10)) AS BLOB) FROM {source}"
    nulls = {"null_values": [""], "strings_can_be_null": True, "quoted_strings_can_be_null": False}
    parse, convert = csv.ParseOptions(newlines_in_values=True), csv.ConvertOptions(column_types=types, **nulls)
    found = [pa.schema(types).empty_table()]
    for first, last in ranges:
        if text := snap.one(sql, snap.ns, first, last)[0]:
            read = csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(text) + 1)
            found.append(csv.read_csv(pa.py_buffer(text), read, parse, convert))
    return pa.concat_tables(found)


def mapped(column: Any, convert: Callable[[Any], Any], type: Any = TEXT) -> Any:
    """With one call for each distinct value."""
    distinct = pc.unique(column).drop_null()
    converted = pa.chunked_array([list(map(convert, distinct.to_pylist()))], type)
    return converted.take(pc.index_in(column, distinct))

"""Work on a table a column at a time. Each function that serves one row is called once for each distinct value."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import compress
from typing import Any, TypeVar

T = TypeVar("T")

_NUMBERS = {bool, int, float}


def each(convert: Callable[..., T], *columns: Sequence[Any]) -> list[T]:
    """`list(map(convert, *columns))`, with one call for each distinct row, in the order in which they first come."""
    varying = [place for place, column in enumerate(columns) if not is_constant(column)]
    if not varying:
        return [convert(*(column[0] for column in columns))] * len(columns[0]) if columns[0] else []
    if len(columns) == 1:
        marks = distinguished(columns[0])
        values = dict(zip(marks, columns[0], strict=True))
        found = dict(zip(values, map(convert, values.values()), strict=True))
        return list(map(found.__getitem__, marks))
    parts = [distinguished(columns[place]) for place in varying]
    marks = parts[0] if len(parts) == 1 else list(zip(*parts, strict=True))
    rows = dict(zip(marks, range(len(marks)), strict=True))
    arguments = (map(column.__getitem__, rows.values()) for column in columns)
    found = dict(zip(rows, map(convert, *arguments), strict=True))
    return list(map(found.__getitem__, marks))


def distinguished(column: Sequence[Any]) -> Sequence[Any]:
    """Its values as keys of a dict. For Python, 1, 1.0 and True are one key, and a dict is none."""
    kinds = set(map(type, column))
    if float in kinds or len(kinds & _NUMBERS) > 1:
        return [(repr(value),) if type(value) in _NUMBERS else _key(value) for value in column]
    return column if all(issubclass(kind, Hashable) for kind in kinds) else list(map(_key, column))


def _key(value: object) -> object:
    return value if isinstance(value, Hashable) else (id(value),)


def is_constant(column: Sequence[Any]) -> bool:
    """False may also mean that it was not worth finding out."""
    if not column or column[0] is not column[-1]:
        return not column
    return type(column[0]) not in (*_NUMBERS, dict) and column.count(column[0]) == len(column)


def is_filled(column: Sequence[Any]) -> bool:
    """Whether any row has a value."""
    return column.count(None) < len(column)


def only(column: Sequence[T], is_kept: Iterable[object]) -> list[T]:
    return list(compress(column, is_kept))

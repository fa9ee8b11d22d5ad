"""Rows, held a column at a time."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from graphmem.graph.cypher.steps import Symbol
from graphmem.graph.cypher.values import INT, Type, keys_of

ROW = Symbol("row", INT)  # in a subquery, which row of the outer query each of its own belongs to
FIRST_CHUNK, LAST_CHUNK = 1_024, 262_144  # rows that a step gives at a time: few at first, in case a LIMIT follows

Column = list[Any]


class Frame(NamedTuple):
    columns: dict[Symbol, Column]  # never changed in place
    size: int

    def take(self, rows: Sequence[int], keep: Collection[Symbol] | None = None) -> "Frame":
        kept = (
            (symbol, each) for symbol, each in self.columns.items() if keep is None or symbol in keep or symbol is ROW
        )
        return Frame({symbol: picked(column, rows) for symbol, column in kept}, len(rows))

    def plus(self, columns: dict[Symbol, Column]) -> "Frame":
        return Frame(self.columns | columns, self.size)


UNIT = Frame({}, 1)


def picked(column: Column, rows: Sequence[int]) -> Column:
    return column[rows.start : rows.stop] if isinstance(rows, range) else [column[row] for row in rows]


def concatenated(frames: Iterable[Frame]) -> Frame:
    parts = [frame for frame in frames if frame.size]
    if len(parts) < 2:
        return parts[0] if parts else Frame({}, 0)
    columns = {symbol: list(chain.from_iterable(each.columns[symbol] for each in parts)) for symbol in parts[0].columns}
    return Frame(columns, sum(each.size for each in parts))


def row_keys(columns: Sequence[tuple[Column, Type]], size: int) -> Sequence[Hashable]:
    """Equal for rows that have the same values."""
    keys = [keys_of(column, type) for column, type in columns]
    return keys[0] if len(keys) == 1 else list(zip(*keys, strict=True)) if keys else [()] * size


def numbered(keys: Sequence[Hashable]) -> tuple[list[int], list[int]]:
    """The first row of each distinct key, and for each row, the number of its key."""
    numbers: dict[Hashable, int] = {}
    firsts: list[int] = []
    for row, key in enumerate(keys):
        if key not in numbers:
            numbers[key] = len(firsts)
            firsts.append(row)
    return firsts, [numbers[key] for key in keys]


def chunk_sizes() -> Iterator[int]:
    size = FIRST_CHUNK
    while True:
        yield size
        size = min(size * 16, LAST_CHUNK)


def paired(matches: Iterable[Sequence[Any]], sizes: Iterator[int]) -> Iterator[tuple[list[int], list[Any]]]:
    """Given what goes with each row, gives the row's number and one of those for each pair, a chunk at a time."""
    rows, others, most = list[int](), list[Any](), next(sizes)
    for row, found in enumerate(matches):
        if len(found) == 1:
            rows.append(row)
            others.append(found[0])
        elif found:
            rows += [row] * len(found)
            others += found
        while len(rows) >= most:
            yield rows[:most], others[:most]
            del rows[:most], others[:most]
            most = next(sizes)
    if rows:
        yield rows, others

"""How the log holds the rows of a large table: many `add`s of one recorded time together, a column at a time.

Each row is still an entry, with its own place, id and key. Only `log` and `transaction` know which entries lie here.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from graphmem.values import columns
from graphmem.values.errors import StoreError

SIZE = 1_024  # rows. To read one of them, all are unpacked
FEWEST = 200  # fewer rows are logged one by one

Fields = dict[str, Sequence[Any]]  # of `bodies.Claim`, each with None for the rows that lack it


class Segment(NamedTuple):
    first: int  # the place of its first row
    recorded: int
    fields: Fields
    keys: Sequence[int]

    @property
    def last(self) -> int:
        return self.first + len(self.keys) - 1

    def body(self, seq: int) -> dict[str, Any]:
        row = seq - self.first
        return {name: column[row] for name, column in self.fields.items() if column[row] is not None}

    def with_bodies(self, bodies: dict[int, Any]) -> "Segment":
        """With other bodies in some places."""
        rows = [bodies.get(seq) or self.body(seq) for seq in range(self.first, self.last + 1)]
        names = dict.fromkeys(name for row in rows for name in row)
        return self._replace(fields={name: [row.get(name) for row in rows] for name in names})

    def in_parts(self) -> Iterator["Segment"]:
        for start in range(0, len(self.keys), SIZE):
            part = slice(start, start + SIZE)
            fields: Fields = {name: column[part] for name, column in self.fields.items()}
            yield Segment(self.first + start, self.recorded, fields, self.keys[part])

    def stored(self) -> tuple[bytes, bytes, int]:
        """Its body, its keys and their checksum. A column with one value throughout is written as that alone."""
        short = {name: column[:1] if columns.is_constant(column) else column for name, column in self.fields.items()}
        body, keys = zlib.compress(orjson.dumps(short), 1), struct.pack(f"<{len(self.keys)}q", *self.keys)
        return body, keys, checksum(self.first, self.recorded, body, keys)


def checksum(first: int, recorded: int, body: bytes, keys: bytes) -> int:
    return zlib.crc32(keys, zlib.crc32(body, (first + recorded) % 0xFFFFFFFB))


@lru_cache(maxsize=16)
def unpacked(first: int, recorded: int, body: bytes, keys: bytes) -> Segment:
    try:
        short, numbers = orjson.loads(zlib.decompress(body)), keys_in(keys)
    except (zlib.error, struct.error, ValueError, TypeError):
        raise StoreError(f"the log is damaged from entry {first} on; restore a backup") from None
    fields = {name: column * len(numbers) if len(column) == 1 else column for name, column in short.items()}
    return Segment(first, recorded, fields, numbers)


def keys_in(keys: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(keys) // 8}q", keys)

"""Finds the rows of segments by their keys. Only a load asks, so there is no index on disk to pay for."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from graphmem.ledger.log import SPAN, Snapshot


class SegmentKeys:
    """Of the segments up to a place in the log."""

    def __init__(self, snap: Snapshot, until: int) -> None:
        sql = f"SELECT position % {SPAN}, keys FROM segments WHERE position BETWEEN ?1 AND ?1 + ?2"
        self._segments = [(first, np.frombuffer(keys, "<i8")) for first, keys in snap.all(sql, snap.ns * SPAN, until)]
        self._keys = np.concatenate([keys for _, keys in self._segments])
        self._sorted = np.sort(self._keys)

    def find(self, keys: Iterable[int]) -> list[tuple[int, int]]:
        """The place and the key of each row that has one of these."""
        asked = np.unique(np.fromiter(keys, np.int64))
        firsts, ends = (np.searchsorted(self._sorted, asked, side) for side in ("left", "right"))
        rows = [
            row for first, end in np.column_stack([firsts, ends])[firsts < ends].tolist() for row in range(first, end)
        ]
        return list(zip(self._places[rows].tolist(), self._sorted[rows].tolist(), strict=True)) if rows else []

    @cached_property
    def _places(self) -> Any:
        """In the order of their keys."""
        return np.concatenate([first + np.arange(len(keys)) for first, keys in self._segments])[np.argsort(self._keys)]

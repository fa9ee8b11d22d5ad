"""The time and memory that one query may take."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real

from graphmem.values.errors import InputError, quoted
from graphmem.values.limits import MaxMemory

_imposed = ContextVar[tuple[float, int]]("imposed", default=(math.inf, 0))


class Budget:
    """`max_memory` is None where the query may take half of the memory that is free."""

    def __init__(self, timeout: float | None, max_memory: MaxMemory) -> None:
        if timeout is not None and not (isinstance(timeout, Real) and 0 < timeout < 1e9):
            raise InputError(f"timeout must be a positive number of seconds or None, not {quoted(timeout)}")
        longest, self.max_result = _imposed.get()
        self.timeout = self.seconds_left = min(longest, math.inf if timeout is None else float(timeout))
        self.max_memory = _bytes(max_memory)


@contextmanager
def imposed(timeout: float, max_result: int) -> Iterator[None]:
    """Bound every query that the block runs, whatever its own timeout, and the bytes of its result."""
    token = _imposed.set((timeout, max_result))
    try:
        yield
    finally:
        _imposed.reset(token)


def _bytes(given: object) -> float | None:
    if given is None:
        return math.inf
    if isinstance(given, Integral) and not isinstance(given, bool) and int(given) > 0:
        return int(given)
    if not isinstance(given, str) or given != "auto":
        raise InputError(f"max_memory must be a positive whole number of bytes, 'auto' or None, not {quoted(given)}")
    if (text := os.environ.get("GRAPHMEM_MAX_MEMORY", "").strip().lower()) in ("", "auto", "none"):
        return math.inf if text == "none" else None
    if not (size := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?", text)) or not float(size[1]):
        raise InputError(f"GRAPHMEM_MAX_MEMORY must be a size such as 500MB or 4GB, or none, not {quoted(text)}")
    return float(size[1]) * (1 << 10 * " kmgt".index(size[2] or " "))

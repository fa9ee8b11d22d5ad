"""Bounds how many caches of one kind a process has open."""

import threading
import weakref
from itertools import count
from typing import Protocol


class Reopenable(Protocol):
    lock: threading.RLock

    def close(self) -> None:
        """Let go of its files and its memory, until its next use."""


class RecentlyUsed:
    """Closes the least recently used beyond `limit`, except those that another thread is using."""

    def __init__(self, limit: int) -> None:
        self._limit, self._uses = limit, count()
        self._last_use = weakref.WeakKeyDictionary[Reopenable, int]()

    def use(self, cache: Reopenable) -> None:
        self._last_use[cache] = next(self._uses)
        if len(self._last_use) > self._limit:
            self.close(keep=self._limit)

    def discard(self, cache: Reopenable) -> None:
        self._last_use.pop(cache, None)

    def close(self, keep: int = 0) -> None:
        alive = [cache for reference in self._last_use.keyrefs() if (cache := reference()) is not None]
        for cache in sorted(alive, key=lambda cache: self._last_use.get(cache, 0), reverse=True)[keep:]:
            _close_if_idle(cache)


def _close_if_idle(cache: Reopenable) -> None:
    acquired: list[bool] = []
    try:
        # One call takes the lock and notes it, so that Ctrl-C cannot come between the two.
        acquired.extend(map(cache.lock.acquire, [False]))
        if acquired[0]:
            cache.close()
    finally:
        if acquired and acquired[0]:
            cache.lock.release()

"""This process's connections to logs: a bounded pool of idle ones, and what becomes of them at a fork."""

import os
import sqlite3
from contextlib import closing, suppress
from typing import Any, cast

from graphmem.ledger.blocks import abandon

MAX_IDLE_PER_STORE = 4
MAX_IDLE = 24  # each holds up to three file descriptors


class Connection(sqlite3.Connection):
    is_frozen = False  # it would never notice a later write, and so is never reused

    def copy_to(self, file: str) -> None:
        with closing(sqlite3.connect(file)) as copy:
            self.backup(copy)


_open: set[object] = set()  # each connection, and a mark for each that is being made
_idle: dict[Connection, list[Connection]] = {}  # the longest idle first, each with its pool
_inherited_locks = False  # whether this process, or one that it descends from, was forked with a connection open


def connect(uri: str, timeout: float) -> Connection:
    options: dict[str, Any] = {"uri": True, "timeout": timeout, "isolation_level": None, "cached_statements": 256}
    mark = object()
    try:
        _open.add(mark)
        if _inherited_locks:
            from graphmem.ledger import sqlite_process

            db = cast(Connection, sqlite_process.Connection(uri, options))
        else:
            db = sqlite3.connect(uri, **options, check_same_thread=False, factory=Connection)
        _open.add(db)
        return db
    finally:
        _open.discard(mark)


def close(db: Connection) -> None:
    db.close()
    _open.discard(db)


def take(pool: list[Connection]) -> Connection | None:
    """A connection belongs to whoever takes it out of its pool, so no lock is needed."""
    try:
        db = pool.pop()
    except IndexError:
        return None
    _idle.pop(db, None)
    return db


def give_back(pool: list[Connection], db: Connection) -> None:
    if db.is_frozen or len(pool) >= MAX_IDLE_PER_STORE:
        return close(db)
    _idle[db] = pool
    pool.append(db)
    return _close_idle(keep=MAX_IDLE) if len(_idle) > MAX_IDLE else None


def close_pool(pool: list[Connection]) -> None:
    while db := take(pool):
        close(db)


def _close_idle(keep: int = 0) -> None:
    for db, pool in list(_idle.copy().items())[::-1][keep:]:
        with suppress(ValueError):  # another thread has taken it
            pool.remove(db)
            _idle.pop(db, None)
            close(db)


def _after_fork_in_child() -> None:
    global _inherited_locks
    for pool in _idle.values():
        pool.clear()
    if _open:
        abandon(*_open)
        for db in _open:
            if hasattr(db, "disown"):
                db.disown()
        _inherited_locks = True
    _open.clear()
    _idle.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_idle, after_in_child=_after_fork_in_child)

"""A SQLite connection that lives in a process of its own.

SQLite keeps one record per process of each file's locks. A child that is forked while a connection is in use inherits
that record without the locks: it would wait for ever for a writer that it does not have, or write with no lock at all.
So such a child has its statements run by a fresh interpreter, which runs this file.
"""

import pickle
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any


class Cursor:
    def __init__(self, rows: list[Any], rowcount: int, lastrowid: int | None) -> None:
        self._rows, self.rowcount, self.lastrowid = iter(rows), rowcount, lastrowid

    def __iter__(self) -> Iterator[Any]:
        return self._rows

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchall(self) -> list[Any]:
        return list(self._rows)


class Connection:
    """The part of `sqlite3.Connection` that the ledger uses."""

    def __init__(self, uri: str, options: dict[str, Any]) -> None:
        from subprocess import PIPE, Popen

        self._process: Any = Popen([sys.executable, "-I", __file__], stdin=PIPE, stdout=PIPE, start_new_session=True)
        self.in_transaction = False
        try:
            self._ask("connect", uri, options)
        except BaseException:
            self.close()
            raise

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> Cursor:
        return self._ask("execute", sql, tuple(parameters))

    def executemany(self, sql: str, rows: Iterable[Sequence[object]]) -> Cursor:
        return self._ask("executemany", sql, list(map(tuple, rows)))

    def copy_to(self, file: str) -> None:
        self._ask("copy_to", file)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type | None, *_: object) -> None:
        if self.in_transaction:
            self.execute("ROLLBACK" if kind else "COMMIT")

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._ask("close")
        self.disown()
        self._process.wait()

    def disown(self) -> None:
        """The process ends when nobody holds its input open."""
        for pipe in (self._process.stdin, self._process.stdout):
            pipe.raw.close()

    def _ask(self, *request: object) -> Cursor:
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            error, self.in_transaction, *found = pickle.load(self._process.stdout)
        except BaseException as failure:  # the next answer would be that to this request
            self.in_transaction = False
            self._process.kill()
            self.disown()
            if isinstance(failure, EOFError | OSError | ValueError):
                raise sqlite3.OperationalError("the process that ran SQLite has ended") from None
            raise
        if error is not None:
            raise error
        return Cursor(*found)


def _serve() -> None:
    db: Any = None
    while True:
        method, *arguments = pickle.load(sys.stdin.buffer)
        error, found = None, (list[Any](), 0, None)
        try:
            if method == "connect":
                db = sqlite3.connect(arguments[0], **arguments[1])
            elif method == "copy_to":
                with closing(sqlite3.connect(*arguments)) as copy:
                    db.backup(copy)
            elif method == "close":
                return None if db is None else sqlite3.Connection.close(db)
            else:
                cursor = getattr(db, method)(*arguments)
                found = cursor.fetchall(), cursor.rowcount, cursor.lastrowid
        except Exception as failure:
            error = failure
        pickle.dump((error, bool(db and db.in_transaction), *found), sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        _serve()

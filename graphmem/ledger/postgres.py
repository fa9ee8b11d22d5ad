"""The log in PostgreSQL: append under a namespace's lock, and read from a position. Nothing is folded here."""

import os
import re
import secrets
import time
import weakref
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from typing import Any, NamedTuple
from urllib.parse import unquote
from uuid import UUID

from graphmem.ledger.blocks import block
from graphmem.ledger.database import FORMAT, PATIENCE
from graphmem.ledger.log import Stored
from graphmem.values.errors import InputError, StoreError
from graphmem.values.resources import SCHEMA
from graphmem.values.times import UNKNOWN

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError as missing:
    raise StoreError("a store in PostgreSQL needs psycopg: pip install 'graphmem[postgres]'") from missing

_IDLE = 8
_PAGE = 5_000  # entries
_ASKING = 5.0  # seconds in which to find out whether a commit arrived
_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 20, "tcp_user_timeout": 60_000, "application_name": "graphmem"}
_CLOCK = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
_HEAD = "SELECT seq, recorded, life FROM graphmem.namespaces WHERE namespace = '{}'"
_ENTRIES = "SELECT seq, recorded, op, body, checksum, key, ref FROM graphmem.log WHERE namespace = %s"
# The keep-alives free the lock of a host that has vanished.
_BEGIN = f"""BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{PATIENCE:.0f}s';
    SET LOCAL tcp_keepalives_idle = 20; SET LOCAL tcp_keepalives_interval = 5; SET LOCAL tcp_keepalives_count = 4;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"""

_servers: "weakref.WeakValueDictionary[str, Server]" = weakref.WeakValueDictionary()


class InDoubtError(StoreError):
    """The connection was lost during a commit, and the server cannot be asked whether it arrived."""


class Tip(NamedTuple):
    """The end of a namespace's log."""

    seq: int = 0
    recorded: int = UNKNOWN
    life: int = 0


def key_of(namespace: str) -> UUID:
    return UUID(bytes=blake2b(namespace.encode(), digest_size=16).digest())


class Server:
    """One per URL and process. Nothing that it shows or raises holds the password."""

    def __init__(self, url: str) -> None:
        try:
            if "\0" in url or url.partition("?")[0].count("@") > 1:  # libpq would take half a password for the host
                raise psycopg.ProgrammingError
            given = conninfo_to_dict(url)
            if not re.fullmatch(r"[\d,]*", str(given.get("port", ""))) or "@" in str(given.get("dbname", "")):
                raise psycopg.ProgrammingError
        except (psycopg.Error, UnicodeError):
            raise InputError(
                "the PostgreSQL URL is malformed; write postgresql://user:password@host:port/database, "
                "with any @ / ? or % in the password percent-encoded"
            ) from None
        self._options: dict[str, Any] = _DEFAULTS | given
        user, port = (f"{given['user']}@" if "user" in given else ""), f":{given['port']}" if "port" in given else ""
        self.name = f"postgresql://{user}{given.get('host', '')}{port}/{given.get('dbname', '')}"
        self._idle: list[psycopg.Connection[Any]] = []
        self._pid, self._users = os.getpid(), 0

    @classmethod
    def open(cls, url: str, create: bool) -> tuple["Server", str]:
        """The server, and the id of the store that it holds."""
        server = _servers.get(url) or _servers.setdefault(url, cls(url))
        server._users += 1
        try:
            return server, server._identify(create)
        except BaseException:
            server.release()
            raise

    def release(self) -> None:
        self._users -= 1
        while self._users <= 0 and self._idle and self._pid == os.getpid():
            self._idle.pop().close()

    def tip(self, namespace: str) -> tuple[Tip, int]:
        """With the server's clock."""
        with self._asked(f"{_HEAD.format(key_of(namespace))}; SELECT {_CLOCK}") as (_, (head, clock)):
            return Tip(*head[0]) if head else Tip(), clock[0][0]

    def namespaces(self) -> list[str]:
        with self._asked("SELECT name FROM graphmem.namespaces WHERE seq > 1 ORDER BY name") as (_, (rows,)):
            return [name.decode() for (name,) in rows]

    @block
    def reading(self, namespace: str) -> Generator["Log", None, None]:
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self._asked(f"{begin}; {_HEAD.format(key_of(namespace))}; SELECT {_CLOCK}") as (db, (head, clock)):
            yield Log(self, db, namespace, Tip(*head[0]) if head else Tip(), clock[0][0])

    @block
    def writing(self, namespace: str) -> Generator["Log", None, None]:
        """The namespace's turn, until the block ends or the log is committed."""
        lock = f"{_HEAD.format(key_of(namespace))} FOR UPDATE; SELECT {_CLOCK}"
        with self._asked(f"{_BEGIN}; {lock}") as (db, (_, head, clock)):
            if not head:
                with self.explained():
                    sql = "INSERT INTO graphmem.namespaces VALUES (%s, %s, %s, %s, %s) ON CONFLICT DO NOTHING"
                    db.execute(sql, (key_of(namespace), namespace.encode(), *Tip()))
                    head, clock = _results(db, lock)
            yield Log(self, db, namespace, Tip(*head[0]), clock[0][0])

    def vacuum(self) -> None:
        """Let the server reuse the room of the rows that an erasure has replaced."""
        with suppress(StoreError), self._asked("VACUUM (SKIP_LOCKED) graphmem.log"):
            pass

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.errors.LockNotAvailable:
            raise StoreError(f"another writer has held this namespace of {self.name} for {PATIENCE:.0f} s") from None
        except psycopg.Error as error:
            cause = " ".join((error.diag.message_primary or str(error).partition("\n")[0]).split())
            for secret in filter(None, map(self._options.get, ("password", "sslpassword"))):
                if secret not in self.name:
                    cause = cause.replace(secret, "***").replace(unquote(secret), "***")
            # A timeout, a deadlock and a full disk are operational errors too, but they come from a live server.
            lost = isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P"))
            what = f"no connection to {self.name}" if lost else f"{self.name} refused"
            raise StoreError(f"{what} ({cause}); nothing of this call was stored") from None

    @block
    def _asked(self, statements: str) -> Generator[tuple["psycopg.Connection[Any]", list[list[Any]]], None, None]:
        """A connection on which these statements have run, and the rows of each."""
        db = None
        try:
            with self.explained():
                while True:  # one that was idle may have died since, as at a restart; nothing is lost by trying another
                    db = (idle := self._take()) or psycopg.connect(
                        **self._options, autocommit=True, prepare_threshold=None
                    )
                    try:
                        results = _results(db, statements)
                        break
                    except psycopg.OperationalError:
                        if not (idle and db.broken):
                            raise
            yield db, results
            with suppress(psycopg.Error):
                db.rollback()
            if self._users > 0 and len(self._idle) < _IDLE and not db.info.transaction_status:
                kept, db = db, None
                self._idle.append(kept)
        finally:
            if db is not None:
                db.pgconn.finish()  # the server then rolls back, and frees the lock

    def _take(self) -> "psycopg.Connection[Any] | None":
        if self._pid != os.getpid():  # the parent goes on using these
            self._idle, self._pid = [], os.getpid()
        with suppress(IndexError):
            return self._idle.pop()
        return None

    def _identify(self, create: bool) -> str:
        exists = "SELECT 1 FROM pg_tables WHERE schemaname = 'graphmem' AND tablename = 'store'"
        with self._asked(exists) as (db, (found,)), self.explained():
            if not found and not create:
                raise StoreError(f"there is no store at {self.name}")
            if not found:
                db.execute(f"{_BEGIN}; SELECT pg_advisory_xact_lock(hashtext('graphmem'))")
                if not db.execute(exists).fetchall():  # asked again: another host may have been first
                    db.execute((SCHEMA / "postgres.sql").read_bytes())
                    db.execute("INSERT INTO graphmem.store VALUES (%s, %s)", (secrets.token_hex(12), FORMAT))
                db.commit()
            ((id, format),) = db.execute("SELECT id, format FROM graphmem.store").fetchall()
            if format < FORMAT:  # the entries read as they are, but an older host must not meet the new kinds
                with suppress(psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction):
                    db.execute("UPDATE graphmem.store SET format = %s WHERE format < %s", (FORMAT, FORMAT))
        if format > FORMAT:
            raise StoreError(f"{self.name} has format {format}, newer than the {FORMAT} that this graphmem reads")
        if not re.fullmatch("[0-9a-f]+", id):
            raise StoreError(f"{self.name} is not a graphmem store")
        return str(id)


class Log:
    """One namespace, in one transaction of the server."""

    def __init__(self, server: Server, db: "psycopg.Connection[Any]", namespace: str, tip: Tip, clock: int) -> None:
        self._server, self._db, self._namespace, self._key = server, db, namespace, key_of(namespace)
        self.tip, self.clock = tip, clock

    def after(self, seq: int) -> Iterator[Stored]:
        for start in range(seq, self.tip.seq, _PAGE):
            yield from self._select("seq > %s AND seq <= %s", start, start + _PAGE)

    def at(self, seqs: Iterable[int]) -> list[Stored]:
        return self._select("seq = ANY(%s::bigint[])", list(seqs))

    def erasures(self, after: int) -> list[Stored]:
        return self._select("seq > %s AND op = 'erase'", after)

    def commit(self, tip: Tip, new: Iterable[Stored], rewritten: list[Stored]) -> None:
        db, last = self._db, None
        with self._server.explained(), db.cursor() as cursor:
            if tip.life != self.tip.life:
                cursor.execute("DELETE FROM graphmem.log WHERE namespace = %s", (self._key,))
            if rewritten:
                sql = "UPDATE graphmem.log SET body = %s, checksum = %s WHERE namespace = %s AND seq = %s"
                cursor.executemany(sql, [(row.body, row.checksum, self._key, row.seq) for row in rewritten])
            with cursor.copy("COPY graphmem.log FROM STDIN") as copy:
                for last in new:
                    copy.write_row((self._key, *last))
            values = ", ".join(f"{number:d}" for number in tip)
            if not (tip.seq and self.tip.seq):  # a namespace that has been cleared keeps no name
                name = self._namespace.encode() if tip.seq else b""
                cursor.execute("UPDATE graphmem.namespaces SET name = %s WHERE namespace = %s", (name, self._key))
            sql = f"UPDATE graphmem.namespaces SET (seq, recorded, life) = ({values}) WHERE namespace = '{self._key}'"
            try:
                cursor.execute(f"{sql}; COMMIT")
            except psycopg.OperationalError:
                db.close()
                if not self._arrived(tip, last):
                    raise

    def _arrived(self, tip: Tip, last: Stored | None) -> bool:
        """Taking the lock again waits until the lost transaction has ended, one way or the other."""
        deadline = time.monotonic() + _ASKING
        while time.monotonic() < deadline:
            with suppress(StoreError), self._server.writing(self._namespace) as log:
                return log.tip.life >= tip.life and (not last or [row[:3] for row in log.at([last.seq])] == [last[:3]])
            time.sleep(0.2)
        raise InDoubtError(
            f"the connection to {self._server.name} was lost during the commit, so this write may or may not be "
            "stored; make the same call again, and it is stored once"
        ) from None

    def _select(self, where: str, *parameters: object) -> list[Stored]:
        with self._server.explained():
            found = self._db.execute(f"{_ENTRIES} AND {where} ORDER BY seq", (self._key, *parameters), binary=True)
            return list(map(Stored._make, found))


def _results(db: "psycopg.Connection[Any]", statements: str) -> list[list[Any]]:
    """Several statements in one round trip. Gives the rows of each that has any columns."""
    cursor, found = db.execute(statements), []
    while True:
        if cursor.description is not None:
            found.append(cursor.fetchall())
        if not cursor.nextset():
            return found

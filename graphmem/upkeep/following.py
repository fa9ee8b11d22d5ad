"""A namespace whose log is kept in PostgreSQL. The host's own store is a cache that follows it."""

import logging
import os
import secrets
from collections.abc import Generator
from pathlib import Path

from graphmem.ledger.batches import Caller, caller
from graphmem.ledger.blocks import block
from graphmem.ledger.log import Entry, Head, Snapshot, Stored
from graphmem.ledger.opening import open_database
from graphmem.ledger.postgres import InDoubtError, Log, Server, Tip, key_of
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.upkeep.erase import clear_copies
from graphmem.values import limits, times
from graphmem.values.errors import StoreError

logger = logging.getLogger(__name__)

_DOUBTS = 16  # writes in doubt whose retries are recognised
_UNSCRUBBED = "unscrubbed"  # a file that outlasts a crash between following an erasure and clearing the copies


def cache_folder(given: object) -> Path:
    if given is None and not (given := os.environ.get("GRAPHMEM_CACHE")):
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "graphmem")
    return limits.path(given, "the cache")


class SharedLedger(Ledger):
    """Each namespace has a folder of its own, so that a writer holds up no other namespace, here or on the server."""

    def __init__(self, url: str, namespace: str, cache: Path, create: bool) -> None:
        self._url, self._cache = url, cache
        self._server, store = Server.open(url, create)
        try:
            home = cache / store
            try:
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise StoreError(f"cannot keep a cache in {cache}: {error.strerror}; set GRAPHMEM_CACHE") from error
            super().__init__(open_database(home / key_of(namespace).hex, follows=True), namespace)
        except BaseException:
            self._server.release()
            raise
        self.home = home
        self._readers: set[Caller] = set()
        self._doubted: dict[str, set[int]] = {}

    @property
    def location(self) -> str:
        return self._server.name

    def namespaces(self) -> list[str]:
        return self._server.namespaces()

    def sibling(self, namespace: str) -> "SharedLedger":
        return SharedLedger(self._url, namespace, self._cache, False)

    def reclaim(self) -> None:
        self._server.vacuum()

    def close(self) -> None:
        if not self.closed:
            self._server.release()
        super().close()

    @block
    def read(self, even_closed: bool = False, follow: bool = True) -> Generator[Snapshot, None, None]:
        """A read within a read is part of the same answer, and does not ask the server again."""
        thread = caller()
        if not follow or self.closed or self.in_transaction or thread in self._readers:
            with super().read(even_closed, follow=False) as snap:
                yield snap
            return
        with super().read(follow=False) as snap:
            ours = _tip(snap.head)
        tip, clock = self._server.tip(self.namespace)
        self.skew = clock - times.now()
        if not self.database.is_writing:  # else another coroutine's batch holds the namespace, and has followed it
            if tip != ours:
                with self._local_write(begin_log=False) as tx, self._server.reading(self.namespace) as log:
                    self._follow(tx, log)
            self._scrub()
        try:
            self._readers.add(thread)
            with super().read() as snap:
                yield snap
        finally:
            self._readers.discard(thread)

    @block
    def _outermost_write(self, begin_log: bool) -> Generator[Transaction, None, None]:
        self.database.check_turn()
        with self._server.writing(self.namespace) as log:
            self.skew = log.clock - times.now()
            with super().read(follow=False) as snap:
                ours = _tip(snap.head)
            if log.tip != ours:  # committed by itself, so that this host's readers need not wait for a batch
                with self._local_write(begin_log=False) as tx:
                    self._follow(tx, log)
            self._scrub()
            is_stored = False
            try:
                with self._local_write(begin_log) as tx:
                    tx.attempt, tx.doubted = secrets.token_hex(8), self._doubted
                    yield tx
                    self._commit(tx, log)
                    is_stored = True
            except StoreError:
                if not is_stored:
                    raise
                logger.warning("a write is stored on the server, but this host's cache could not keep it")

    def _commit(self, tx: Transaction, log: Log) -> None:
        tx.finish()
        if (tip := _tip(tx.head)) != log.tip:
            since = log.tip.seq if tip.life == log.tip.life else 0
            rewritten = [row for seq in tx.rewritten if seq <= since for row in tx.stored(seq - 1, seq)]
            try:
                log.commit(tip, tx.stored(since), rewritten)
            except InDoubtError:
                self._doubted = dict([*self._doubted.items(), (tx.attempt, set())][-_DOUBTS:])
                raise
        for attempt, key in tx.retried:
            tx.doubted[attempt].add(key)

    def _follow(self, tx: Transaction, log: Log) -> None:
        if log.tip.life < tx.head.life:
            raise self._parted()
        if was_cleared := log.tip.life > tx.head.life:
            tx.clear()
            tx.head.life = log.tip.life
        had = tx.head.seq
        if had and [row[:3] for row in log.at([had])] != [tx.entry(had)[:3]]:
            raise self._parted()
        erased = (
            {seq for row in log.erasures(had) for seq in self._entry(row).body["rewrote"] if seq <= had} if had else ()
        )
        if was_cleared or erased:
            (self.database.folder / f"{_UNSCRUBBED}-{tx.head.epoch}").touch()
        if erased:
            tx.rewrite(map(self._entry, log.at(erased)))
            tx.refold()
        for row in log.after(had):
            if row.seq != tx.head.seq + 1:
                break
            tx.adopt(self._entry(row))
        if tx.head.seq != log.tip.seq:
            raise StoreError(f"entry {tx.head.seq + 1} is missing from {self.location}; restore a backup")
        logger.debug("followed entries %d to %d", had + 1, tx.head.seq)

    def _entry(self, row: Stored) -> Entry:
        if (entry := row.checked()) is None:
            raise StoreError(f"entry {row.seq} in {self.location} does not match its checksum; restore a backup")
        return entry

    def _parted(self) -> StoreError:
        return StoreError(
            f"this host has entries that {self.location} lacks, as after a restore from a backup. They are in the "
            f"store {self.database.folder}: export what you need of it, then delete it"
        )

    def _scrub(self) -> None:
        try:
            marks = [name for name in os.listdir(self.database.folder) if name.startswith(_UNSCRUBBED)]
        except OSError as error:
            raise StoreError(f"the cache {self.database.folder} is out of reach; open the store again") from error
        if marks:
            with self._local_write(begin_log=False):  # waits for the follower that left them to commit
                pass
            if left := clear_copies(self):
                logger.warning("%d files of the cache may still hold erased content", len(left))
            for mark in () if left else marks:
                (self.database.folder / mark).unlink(missing_ok=True)


def _tip(head: Head) -> Tip:
    return Tip(head.seq, head.recorded, head.life)

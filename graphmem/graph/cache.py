"""Where graphs lie on disk, and when one may be trusted.

Each graph has a folder `<namespace number>-<epoch>-<n>` and a lock beside it. A process takes the first
folder that nobody holds. A graph is reused only if the checksum in its stamp is that of its file, and the engine's WAL
is never replayed: damage to either can crash the process.
"""

import hashlib
import json
import os
import shutil
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from xxhash import xxh3_64, xxh3_64_hexdigest

from graphmem.graph.layout import UNSEEN
from graphmem.ledger import cache_folders
from graphmem.ledger.cache_folders import Access, remove
from graphmem.values.resources import SCHEMA

FOLDER = "graph-cache"
MIN_FREE_BYTES = 16 * 2**20  # a write that fails costs the engine its process, so it is kept off a full disk


class Slot:
    """One folder of the cache, held by this object alone."""

    def __init__(self, store: Path, ns: int, epoch: str) -> None:
        """Raises OSError where the store's folder cannot be written."""
        self._store, cache = store, store / FOLDER
        self._access = cache_folders.prepare(cache)
        self.check_room()
        for number in count():
            self._access.make_file(lock := cache / f"{ns}-{number}.lock")
            self._lock = lock.open("r+b", buffering=0)
            if _try_lock(self._lock):
                break
            self._lock.close()
        self.folder = cache / f"{ns}-{epoch}-{number}"
        self.file, self._stamp = self.folder / "graph", self.folder / "stamp.json"
        self._status: tuple[int, ...] | None = None  # of the file, as the engine left it
        self._checksum = ""  # of the file at its last stamp
        for outdated in cache.glob(f"{ns}-*-{number}"):
            if outdated != self.folder:
                remove(outdated)
        self._access.make_folder(self.folder)

    def check_room(self) -> None:
        if shutil.disk_usage(self._store).free < MIN_FREE_BYTES:
            raise OSError("the disk is nearly full")

    def stamped(self) -> Any:
        """What `stamp` was given, if the graph is exactly as it was then."""
        try:
            stamp = json.loads(self._stamp.read_text())
            self._checksum = self._read_checksum()
            return stamp["state"] if stamp["file"] == self._describe(stamp["state"]) else None
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            return None

    def stamp(self, state: object) -> None:
        """Call after a checkpoint."""
        with suppress(OSError):  # without a stamp, the next reader rebuilds
            self._checksum = self._read_checksum()
            self._access.make_file(self._stamp)
            self._stamp.write_text(json.dumps({"file": self._describe(state), "state": state}))

    def unstamp(self) -> None:
        remove(self._stamp)

    def note_writes(self) -> None:
        """Call when the engine has opened or changed the graph."""
        self._access.give_all(self.folder)
        self._status = self._read_status()

    def is_intact(self) -> bool:
        """Whether nothing but the engine has changed the file since `note_writes`."""
        try:
            if self._read_status() != self._status and self._read_checksum() != self._checksum:
                return False
            if Access.of(self._store) != self._access:
                self._access = cache_folders.prepare(self.folder.parent)
            self._status = self._read_status()
        except OSError:
            return False
        return True

    def empty(self) -> None:
        remove(self.folder)
        self._access = cache_folders.prepare(self.folder.parent)
        self._access.make_folder(self.folder)

    def release(self, keep: bool) -> None:
        try:
            if not keep:
                remove(self.folder)
        finally:
            with self._lock:
                _unlock(self._lock)

    def disown(self) -> None:
        """In a forked child: close its copy of the lock, which leaves the parent's held."""
        self._lock.close()

    def _read_status(self) -> tuple[int, ...]:
        status = os.stat(self.file)
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _read_checksum(self) -> str:
        with self.file.open("rb") as file:
            return hashlib.file_digest(file, xxh3_64).hexdigest()

    def _describe(self, state: object) -> list[object]:
        schema = xxh3_64_hexdigest((SCHEMA / "graph.cypher").read_bytes() + repr(UNSEEN).encode())
        leftovers = sorted(f.name for f in self.folder.glob("graph.*") if f.stat().st_size or f.is_dir())
        return [schema, self._checksum, xxh3_64_hexdigest(json.dumps(state).encode()), leftovers]


# The system's own calls: a library's locks in Python could be left held by Ctrl-C.
if sys.platform == "win32":
    import msvcrt

    def _try_lock(file: BinaryIO) -> bool:
        with suppress(PermissionError):
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            return True
        return False

    def _unlock(file: BinaryIO) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _try_lock(file: BinaryIO) -> bool:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False

    def _unlock(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_UN)


def clear(store: Path, ns: int) -> list[str]:
    """Delete every graph of a namespace, held or not. Gives the files that would not go."""
    with suppress(OSError):
        if (store / FOLDER).exists():
            cache_folders.prepare(store / FOLDER)  # it may have followed a log that was read-only
    for _ in range(3):  # a process that is closing its graph may still be creating files in the folder
        for folder in (store / FOLDER).glob(f"{ns}-*-*"):
            remove(folder)
    return [str(file) for file in (store / FOLDER).glob(f"{ns}-*-*/*")]

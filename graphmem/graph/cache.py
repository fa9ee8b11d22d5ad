"""Where graphs lie on disk, and when one may be trusted.

Each graph has a folder `<namespace number>-<epoch>-<n>` and a lock beside it. A process takes the first
folder that nobody holds. A graph is reused only if its stamp still describes its file: the engine's WAL
is never replayed, because a torn one can crash the process.
"""

import json
import shutil
from contextlib import suppress
from hashlib import blake2b
from itertools import count
from pathlib import Path
from typing import Any

from graphmem.graph import engine
from graphmem.values.resources import SCHEMA

FOLDER = "graph-cache"


class Slot:
    """One folder of the cache, held by this object alone."""

    def __init__(self, store: Path, ns: int, epoch: str) -> None:
        """Raises OSError where the store's folder cannot be written."""
        from filelock import FileLock, Timeout

        cache = store / FOLDER
        cache.mkdir(exist_ok=True)
        for number in count():
            self._lock = FileLock(cache / f"{ns}-{number}.lock", thread_local=False)
            with suppress(Timeout):
                self._lock.acquire(timeout=0)
                break
        self.folder = cache / f"{ns}-{epoch}-{number}"
        self.file, self._stamp = self.folder / "graph", self.folder / "stamp.json"
        for outdated in cache.glob(f"{ns}-*-{number}"):
            if outdated != self.folder:
                shutil.rmtree(outdated, ignore_errors=True)

    def stamped(self) -> Any:
        """What `stamp` was given, if the graph is exactly as it was then."""
        try:
            stamp = json.loads(self._stamp.read_text())
            return stamp["state"] if stamp["file"] == self._describe() else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def stamp(self, state: object) -> None:
        """Call after a checkpoint."""
        with suppress(OSError):  # without a stamp, the next reader rebuilds
            self._stamp.write_text(json.dumps({"file": self._describe(), "state": state}))

    def unstamp(self) -> None:
        self._stamp.unlink(missing_ok=True)

    def empty(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()

    def release(self, keep: bool) -> None:
        if not keep:
            shutil.rmtree(self.folder, ignore_errors=True)
        self._lock.release()

    def _describe(self) -> list[object]:
        schema = blake2b((SCHEMA / "graph.cypher").read_bytes(), digest_size=8).hexdigest()
        status = self.file.stat()
        leftovers = sorted(f.name for f in self.folder.glob("graph.*") if f.stat().st_size)
        return [engine.version(), schema, status.st_size, status.st_mtime_ns, status.st_ino, leftovers]


def clear(store: Path, ns: int) -> list[str]:
    """Delete every graph of a namespace, held or not. Gives the files that would not go."""
    for _ in range(3):  # a process that is closing its graph may still be creating files in the folder
        for folder in (store / FOLDER).glob(f"{ns}-*-*"):
            shutil.rmtree(folder, ignore_errors=True)
    return [str(file) for file in (store / FOLDER).glob(f"{ns}-*-*/*")]

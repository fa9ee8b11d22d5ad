"""The folders of the caches. They hold what the log holds, so they and their files get the log's mode and group."""

import os
import shutil
import stat
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from graphmem.ledger.database import FILE

# A default access list, as Linux stores it: version 2, then all rights for the owner, and none for group and others.
_OWNER_ONLY = struct.pack("<I" + "HHi" * 3, 2, 0x01, 7, -1, 0x04, 0, -1, 0x20, 0, -1)
_MAX_REMEMBERED_FOLDERS = 1_000

_prepared: dict[Path, "Access"] = {}


class Access(NamedTuple):
    """Who may read and write a store's log."""

    mode: int
    owner: int
    group: int

    @classmethod
    def of(cls, store: Path) -> "Access":
        status = os.stat(os.path.join(store, FILE))
        return cls(status.st_mode & 0o666, status.st_uid, status.st_gid)

    def give(self, path: Path) -> None:
        """What is missing, or is another user's, is left as it is."""
        if sys.platform == "win32":  # a file inherits the rights of its folder
            return
        with suppress(OSError):
            status, mode = path.lstat(), self.mode
            if stat.S_ISLNK(status.st_mode):
                return
            owner = self.owner if os.geteuid() == 0 else status.st_uid
            if (status.st_uid, status.st_gid) != (owner, self.group):
                try:
                    os.chown(path, owner, self.group)
                except OSError:  # its group is not the log's, and so gets no more than anyone does
                    mode &= 0o606 | (mode & 0o006) << 3
            if stat.S_ISDIR(status.st_mode):
                mode |= (mode & 0o444) >> 2
            if status.st_mode & 0o777 != mode:
                path.chmod(mode)

    def give_all(self, folder: Path) -> None:
        self.give(folder)
        for parent, folders, files in os.walk(folder):
            for name in folders + files:
                self.give(Path(parent, name))

    def make_folder(self, folder: Path) -> None:
        """Whatever else has its name is removed. Raises OSError where it cannot be made."""
        if not folder.is_dir():
            with suppress(FileNotFoundError, IsADirectoryError):  # another process may be first
                folder.unlink()
            folder.mkdir(mode=0o700, exist_ok=True)
        if sys.platform == "linux":
            # The engine creates files with a mode of its own. This keeps them private until `give`, under any umask.
            with suppress(OSError):
                os.setxattr(folder, "system.posix_acl_default", _OWNER_ONLY)
        self.give(folder)

    def make_file(self, file: Path) -> None:
        """An existing file is not opened: closing it would drop the locks that SQLite holds on it."""
        if file.is_dir():
            remove(file)
        with suppress(FileExistsError):
            os.close(os.open(file, os.O_CREAT | os.O_EXCL | os.O_WRONLY, self.mode & 0o600))
        self.give(file)


def prepare(cache: Path) -> Access:
    """Make the top folder of a cache, and bring what it already holds into line with the log."""
    access = Access.of(cache.parent)
    before = _mode_of(cache)
    access.make_folder(cache)
    if _prepared.get(cache) != access or _mode_of(cache) != before:  # a walk is slow where namespaces are many
        access.give_all(cache.resolve())
        if len(_prepared) >= _MAX_REMEMBERED_FOLDERS:
            _prepared.clear()
        _prepared[cache] = access
    return access


def _mode_of(path: Path) -> int | None:
    return path.stat().st_mode if path.exists() else None


def remove(path: Path) -> None:
    """Whether it is a file or a folder, and as far as it will go."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()

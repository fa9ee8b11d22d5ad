"""The files that a run has named, and which of them a path, a folder or a pattern means."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import accumulate

from graphmem.runs.tools.invocation import Text
from graphmem.runs.tools.operations import REPOSITORY, Unnamed, joined
from graphmem.runs.tools.shell_words import Pattern, Unknown

_ELSEWHERE = re.compile(r"\.\.|~|/(?:tmp|var|etc|usr|opt|dev|proc|bin|private)(?:/|$)")
_MAX_NAMESAKES = 50  # absolute paths among which a relative one is sought
_MAX_DEPTH = 40  # folders of a path
_MAX_VISITS = 5_000  # to the files in folders, patterns and repositories, in one step


@dataclass(eq=False)
class Version:
    """What is in a file. Copies share it, and so a file is known to be back as it was."""

    text: Text | None = None
    previous: "Version | None" = None
    replaces: tuple[str, str] | None = None  # the edit that made it of the previous one


@dataclass(eq=False)
class File:
    """Each version is None where the file is absent."""

    path: str  # as the run first named it
    now: Version | None
    original: Version | None
    staged: Version | None
    committed: Version | None
    is_folder: bool = False
    is_doubted: bool = False  # its last change may not have happened
    is_doubted_in_git: bool = False  # so git may hold another version than `staged` and `committed`


class Files:
    def __init__(self) -> None:
        self._home: str | None = None  # the full path of the folder in which the run began, once a step shows it
        self._files: dict[str, File] = {}  # by each path that it was given
        self._absolute: defaultdict[str, list[File]] = defaultdict(list)  # by name
        self._within: defaultdict[str, dict[File, None]] = defaultdict(dict)  # by the name of each folder above
        self.changed: dict[File, None] = {}
        self.repositories: set[str] = set()  # that the run made
        self._visits_left = _MAX_VISITS

    def begin_step(self) -> None:
        self._visits_left = _MAX_VISITS

    @property
    def has_left_some_out(self) -> bool:
        """Whether the step has covered more files than are followed."""
        return self._visits_left < 0

    def folder_of(self, file: File) -> File | None:
        return self._files.get(posixpath.dirname(file.path)) if file.path.count("/") < _MAX_DEPTH else None

    def locate(self, folder: str, full: str) -> None:
        if self._home is None and (folder == "." or (not folder.startswith("/") and full.endswith(f"/{folder}"))):
            self._home = full.removesuffix(f"/{folder}")

    def short(self, path: str) -> str:
        """From the folder in which the run began, where it is known to be within that."""
        return "." if path == self._home else path.removeprefix(f"{self._home}/") if self._home else path

    def find(self, path: str) -> File | None:
        """Until the run shows where it began, a relative path is taken for an absolute one that ends in it."""
        if (file := self._files.get(path)) or isinstance(path, Pattern | Unknown):
            return file
        if self._home:
            return self._files.get(self.short(path) if path.startswith("/") else joined(self._home, path))
        if path.startswith("/"):
            ends = (path[slash.end() :] for slash in re.finditer("/", path[: _MAX_DEPTH * 10]) if slash.start())
            return next((self._files[end] for end in ends if end in self._files and _may_be(end, path)), None)
        namesakes = self._absolute.get(posixpath.basename(path), [])[-_MAX_NAMESAKES:]
        return min((f for f in namesakes if _may_be(path, f.path)), key=lambda file: len(file.path), default=None)

    def named(self, path: str, existed: bool) -> File:
        file = self.find(path) or self.add(path, existed)
        short, full = sorted((path, file.path), key=len)
        if self._home is None and short != full and "/" in short:
            self._home = full.removesuffix(f"/{short}")
        return file

    def add(self, path: str, existed: bool) -> File:
        version = Version() if existed else None
        file = self._files[path] = File(path, version, version, version, version)
        *folders, name = path.split("/")
        if path.startswith("/"):
            self._absolute[name].append(file)
        for folder in folders[-_MAX_DEPTH:]:
            self._within[folder][file] = None
        return file

    def visited(self, files: Iterable[File]) -> Iterator[File]:
        for file in files:
            self._visits_left -= 1
            if self._visits_left < 0:
                return
            yield file

    def under(self, folder: str) -> list[File]:
        if (folder := self.short(folder)) == ".":
            return [file for file in self.visited(self.changed) if not _ELSEWHERE.match(self.short(file.path))]
        inside = self.visited(self._within.get(posixpath.basename(folder), ()))
        return [file for file in inside if self._holds(folder, self.short(file.path))]

    def _holds(self, folder: str, path: str) -> bool:
        if self._home or folder.startswith("/") == path.startswith("/"):
            return path.startswith(f"{folder}/")
        above = accumulate(path.split("/")[:-1][:_MAX_DEPTH], lambda parent, name: f"{parent}/{name}")
        return any(_may_be(folder, each) if path.startswith("/") else _may_be(each, folder) for each in above)

    def matching(self, pattern: str) -> list[File]:
        if isinstance(pattern, Unnamed) or not (isinstance(pattern, Pattern) or "*" in pattern):
            return []
        short = self.short(pattern)
        above, deep, name = short.rpartition("**/")
        found = []
        for file in self.visited(self._files.values()):
            path = self.short(file.path)
            if deep:
                is_inside = self._holds(above[:-1], path) if above else not _ELSEWHERE.match(path)
                found += [file] if is_inside and fnmatchcase(posixpath.basename(path), name) else []
            elif _fits(path, short) or (not self._home and _fits(_end(path, short), short)):
                found.append(file)
        return found

    def in_git(self, path: str) -> list[File]:
        """The files that a path given to git covers."""
        if isinstance(path, Pattern | Unknown) and not path.endswith(REPOSITORY):
            return self.matching(path)
        folder = self.short(joined(path.removesuffix(REPOSITORY), "."))
        if path.endswith(REPOSITORY):
            above = [folder.rsplit("/", count)[0] for count in range(min(folder.count("/"), _MAX_DEPTH) + 1)]
            own = next((each for each in above if each in self.repositories), None)
            folder = own or (folder if _ELSEWHERE.match(folder) else ".")
        elif not self._home and re.fullmatch(r"/[^/.]+", folder) and not _ELSEWHERE.match(folder):
            folder = "."  # such as /app
        return [*filter(None, [self.find(folder)]), *self.under(folder)]


def _may_be(relative: str, absolute: str) -> bool:
    """A run seldom begins in /tmp itself, or in a folder of the system."""
    home = absolute.removesuffix(f"/{relative}")
    return home != absolute and home not in ("", "/tmp", "/var/tmp") and not re.match(r"/(?:etc|dev|proc|bin)\b", home)


def _fits(path: str, pattern: str) -> bool:
    is_hidden = posixpath.basename(path).startswith(".") and not posixpath.basename(pattern).startswith(".")
    return path.count("/") == pattern.count("/") and not is_hidden and fnmatchcase(path, pattern)


def _end(path: str, pattern: str) -> str:
    """As much of an absolute path as a relative pattern could stand for."""
    end = "/".join(path.split("/")[-1 - pattern.count("/") :])
    is_telling = pattern.strip("*/")  # a bare * would fit any file anywhere
    return end if path.startswith("/") and is_telling and _may_be(end, path) else ""

"""The files of a run as its steps leave them, with git's index, last commit and stashes."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import accumulate
from typing import NamedTuple

from graphmem.runs.tools.invocation import Text
from graphmem.runs.tools.operations import REPOSITORY, Operation, Unnamed, Verb, joined
from graphmem.runs.tools.shell_words import Pattern, Unknown

_ELSEWHERE = re.compile(r"\.\.|~|/(?:tmp|var|etc|usr|opt|dev|proc|bin|private)(?:/|$)")
_NOT_A_FILE = re.compile(r"/dev/|/proc/|(?:[./~]*|/tmp)$")
_MAX_TEXT = 100_000  # characters of a file that are kept
_MAX_NAMESAKES = 50  # absolute paths among which a relative one is sought
_MAX_DEPTH = 40  # folders of a path
_MAX_VISITS = 5_000  # to the files in folders, patterns and repositories, in one step


class FileChange(NamedTuple):
    """What one step did to one file, in all."""

    path: str
    kind: str  # "created", "modified", "restored" or "deleted"
    is_certain: bool
    verb: Verb  # of the last operation on it
    text: str | None  # all that is in it now, where that is known

    @property
    def status(self) -> str:
        return self.kind if self.is_certain else f"possibly {self.kind}"


@dataclass(eq=False)
class _Version:
    """What is in a file. Copies share it, and so a file is known to be back as it was."""

    text: Text | None = None
    previous: "_Version | None" = None
    replaces: tuple[str, str] | None = None  # the edit that made it of the previous one


@dataclass(eq=False)
class _File:
    """Each version is None where the file is absent."""

    path: str  # as the run first named it
    now: _Version | None
    original: _Version | None
    staged: _Version | None
    committed: _Version | None
    is_folder: bool = False
    is_doubted: bool = False  # its last change may not have happened
    is_doubted_in_git: bool = False  # so git may hold another version than `staged` and `committed`


@dataclass
class _Touch:
    before: _Version | None
    was_doubted: bool
    verb: Verb = "see"
    certain_kind: str | None = None  # what the step has surely done to it so far
    last_kind: str = "modified"  # of the last operation that left it other than it was


class Workspace:
    def __init__(self) -> None:
        self.folder = ""  # where the next step begins
        self._home: str | None = None  # the full path of the folder in which the run began, once a step shows it
        self._files: dict[str, _File] = {}  # by each path that it was given
        self._absolute: defaultdict[str, list[_File]] = defaultdict(list)  # by name
        self._within: defaultdict[str, dict[_File, None]] = defaultdict(dict)  # by the name of each folder above
        self._changed: dict[_File, None] = {}
        self._repositories: set[str] = set()  # that the run made
        self._stashes: list[dict[_File, tuple[_Version | None, bool]]] = []  # each version, and if it is sure
        self._touched: dict[_File, _Touch] = {}
        self._vague: dict[str, FileChange] = {}
        self._visits_left = _MAX_VISITS

    def text_of(self, path: str) -> Text | None:
        file = self._find(joined(self.folder, path))
        return file.now.text if file and file.now else None

    def is_folder(self, path: str) -> bool | None:
        """None for a path that the run has not shown."""
        file = self._find(path := joined(self.folder, path))
        if file and file.now and file.is_folder:
            return True
        return True if any(each.now and not each.is_doubted for each in self._under(path)) else False if file else None

    def apply(self, operations: Iterable[Operation]) -> list[FileChange]:
        """Does the operations of one step, each before the next is asked for."""
        self._touched, self._vague, self._visits_left = {}, {}, _MAX_VISITS
        for operation in operations:
            if operation.verb == "locate":
                self._locate(joined(self.folder, operation.path), operation.source)
            elif operation.path:
                self._do(operation.within(self.folder))
        changes = (self._change(file, touch) for file, touch in self._touched.items())
        return [each._replace(path=_printable(each.path)) for each in (*filter(None, changes), *self._vague.values())]

    def _do(self, operation: Operation) -> None:
        verb, path = operation.verb, operation.path
        if verb == "enter":
            self.folder = "" if path == "." else path
        elif verb == "init":
            self._repositories.add(self._short(path))
        elif verb in ("stage", "stage_tracked", "unstage", "commit"):
            self._record(operation)
        elif verb in ("stash", "stash_all", "unstash", "drop"):
            self._stash(operation)
        elif verb == "switch":
            for file in (file for file in self._in_git(path) if file.committed is not file.original):
                self._set(file, file.original, operation.doubted())
                file.is_doubted_in_git = True
        elif verb in ("restore", "reset", "clean"):
            self._restore(operation)
        elif isinstance(path, Pattern | Unknown) or isinstance(operation.source, Pattern | Unknown):
            self._do_vaguely(operation)
        elif verb in ("copy", "move"):
            self._copy(operation)
        elif verb in ("delete", "clear"):
            self._delete(operation)
        elif not _NOT_A_FILE.match(path):
            self._write(operation)

    def _write(self, operation: Operation) -> None:
        if operation.verb == "see" and not operation.is_certain:
            return
        verb, is_new = operation.verb, self._find(operation.path) is None
        file = self._file(operation.path, existed=verb in ("see", "edit", "append", "undo", "chmod"))
        file.is_doubted_in_git |= is_new and (verb == "append" or (verb == "edit" and not operation.is_certain))
        now, text = file.now, operation.text
        file.is_folder |= verb == "mkdir"
        if verb == "see":
            if file not in self._touched and (now or file.is_doubted):
                file.now, file.is_doubted = now or _Version(), False
        elif verb in ("touch", "mkdir"):
            if (now is None or file.is_doubted) and not (verb == "mkdir" and self.is_folder(file.path) and not now):
                self._set(file, _Version(Text("")), operation)
        elif now and now.previous and (verb == "undo" or (now.replaces and now.replaces[::-1] == operation.replaces)):
            self._set(file, now.previous, operation)
        else:
            if verb == "create" and file not in self._touched:
                file.now = None
            elif verb in ("edit", "chmod", "undo") and now is None:  # something unseen had put it back
                file.now = _Version()
            whole = Text(text) if text is not None and verb in ("write", "create") else None
            known = _edited(now.text if now else Text(""), operation) if verb in ("edit", "append", "chmod") else whole
            known = known if known and len(known.text) <= _MAX_TEXT else None
            self._set(file, _Version(known, now, operation.replaces), operation)
            if now and now.previous and now.previous.previous:  # so that a long run does not keep every text
                now.previous.previous = None

    def _delete(self, operation: Operation) -> None:
        inside, was_known = self._under(operation.path), self._find(operation.path) is not None
        file = self._file(operation.path, existed=True)
        if (operation.verb == "clear" or not operation.is_certain) and not (was_known or inside):
            self._set(file, None, operation.doubted())  # it may never have been there
            file.is_doubted, file.is_doubted_in_git = not operation.is_certain, True
        elif file.now or file.is_doubted or operation.verb == "delete":
            self._set(file, None, operation)
        for each in (each for each in inside if each.now or each.is_doubted):
            if each in self._changed:
                self._set(each, None, operation)
            else:
                each.now = None

    def _copy(self, operation: Operation) -> None:
        source = self._file(operation.source, existed=True)
        inside = [each for each in self._under(operation.source) if each.now]
        if self._short(operation.path) == self._short(operation.source):
            return
        target = self._find(operation.path)
        target = target if target and target is not source else self._add(operation.path, existed=False)
        target.is_folder |= source.is_folder or bool(inside)
        self._set(target, source.now or _Version(), operation)
        name = posixpath.basename(operation.source)
        for each in inside:
            rest = self._short(each.path).removeprefix(self._short(operation.source) + "/")
            rest = rest if rest != self._short(each.path) else f"/{rest}".partition(f"/{name}/")[2]
            copy = self._file(joined(operation.path, rest), existed=False)
            if each in self._changed or copy.now:
                self._set(copy, each.now, operation.doubted(unless=not each.is_doubted))
            else:  # the folder's change speaks for it
                copy.now = each.now
        if operation.verb == "move":
            self._delete(operation._replace(verb="delete", path=operation.source))

    def _do_vaguely(self, operation: Operation) -> None:
        """Acts on the known files that match. The others go by the pattern, or by the word as it was written."""
        verb, path, source = operation.verb, operation.path, operation.source
        if verb == "see":
            return
        pattern = source or path
        matches = [file for file in self._matching(pattern) if file.now]
        for file in matches:
            exact = operation.doubted(unless=isinstance(pattern, Pattern) and not file.is_doubted)
            if not source:
                self._do(exact._replace(path=file.path))
            elif not isinstance(folder := posixpath.dirname(path), Unknown) and not re.search(r"[*?$]", folder):
                self._do(exact._replace(source=file.path, path=joined(folder, posixpath.basename(file.path))))
        kind = "deleted" if verb in ("delete", "clear") else "modified"
        kind = "created" if verb in ("write", "create", "touch", "mkdir", "copy", "move") else kind
        had_to_match = isinstance(path, Pattern) and "**" not in path and verb != "clear" and not matches
        self._note(path, kind, operation.doubted(unless=had_to_match))
        if verb == "move" and isinstance(source, Pattern | Unknown):
            self._note(source, "deleted", operation.doubted(unless=had_to_match))
        elif verb == "move":
            self._delete(operation._replace(verb="delete", path=source))

    def _note(self, path: str, kind: str, operation: Operation) -> None:
        self._vague[path] = FileChange(str(path), kind, operation.is_certain, operation.verb, None)

    def _record(self, operation: Operation) -> None:
        for file in self._in_git(operation.path):
            is_pending = file.now is not file.committed or file.staged is not file.committed
            file.is_doubted_in_git |= file.is_doubted or (is_pending and not operation.is_certain)
            if operation.verb == "commit":
                file.committed = file.staged
            elif operation.verb == "unstage":
                file.staged = file.committed
            elif operation.verb == "stage" or file.staged:
                file.staged = file.now

    def _restore(self, operation: Operation) -> None:
        verb, path = operation.verb, operation.path
        named = None if isinstance(path, Pattern | Unknown) or path.endswith(REPOSITORY) else self._find(path)
        if verb != "clean" and named and not named.is_folder and not named.staged and not named.committed:
            named.original = named.staged = named.committed = _Version()  # git knew it, so the run did not make it
        count = len(self._touched)
        for file in self._in_git(path):
            wanted = file.committed if verb == "reset" else file.staged
            if verb == "clean":
                if file.now and (not file.staged or file.is_doubted_in_git):  # unless it is ignored
                    self._set(file, None, operation.doubted())
            elif file.is_doubted_in_git and not file.is_folder:
                self._set(file, wanted or file.now or _Version(), operation.doubted())
            elif (file.staged or wanted) and (file.now is not wanted or file.is_doubted):
                if not file.is_folder or file.now is None:
                    self._set(file, wanted, operation)
                file.staged = wanted
        if len(self._touched) == count and verb != "clean" and named not in self._changed:
            is_all = path.endswith(REPOSITORY) or self._short(path) == "."
            self._note("(tracked files)" if is_all else named.path if named else path, "restored", operation.doubted())

    def _stash(self, operation: Operation) -> None:
        if operation.verb == "drop":
            del self._stashes[-1:]
        elif operation.verb == "unstash":
            stashed = self._stashes[-1] if self._stashes else {}
            for file in self._visited(stashed):
                version, is_sure = stashed[file]
                self._set(file, version, operation.doubted(unless=is_sure))
            if not stashed:
                self._note("(stashed files)", "modified", operation.doubted())
        else:
            files = [f for f in self._in_git(operation.path) if not f.is_folder]
            takes_all = operation.verb == "stash_all"
            files = [f for f in files if f.is_doubted_in_git or takes_all or f.staged or f.committed]
            files = [f for f in files if f.is_doubted_in_git or f.is_doubted or f.now is not f.committed]
            is_same_stash = any(touch.verb == operation.verb for touch in list(self._touched.values())[-1:])
            self._stashes += [] if is_same_stash and self._stashes else [{}]
            for file in files:
                is_sure = not (file.is_doubted or file.is_doubted_in_git)
                self._stashes[-1][file], file.staged = (file.now, is_sure and operation.is_certain), file.committed
                self._set(
                    file, file.committed if is_sure else file.committed or file.original, operation.doubted(is_sure)
                )
            if not files:
                self._note("(tracked files)", "restored", operation.doubted())

    def _set(self, file: _File, version: _Version | None, operation: Operation) -> None:
        folder = self._files.get(posixpath.dirname(file.path)) if file.path.count("/") < _MAX_DEPTH else None
        if version and folder and folder is not file and not folder.now:  # it is made again
            self._set(folder, folder.original or _Version(), operation)
        touch = self._touched.setdefault(file, _Touch(file.now, file.is_doubted))
        file.now, file.is_doubted, touch.verb = version, not operation.is_certain, operation.verb
        self._changed[file] = None
        touch.last_kind = touch.last_kind if version is touch.before else _kind(file, touch)
        if operation.is_certain:
            touch.certain_kind = _kind(file, touch)
        elif touch.certain_kind == _kind(file, touch):
            file.is_doubted = False
        else:
            touch.certain_kind = None

    def _change(self, file: _File, touch: _Touch) -> FileChange | None:
        kind, is_certain = _kind(file, touch), touch.certain_kind == _kind(file, touch)
        if file.now and file.now is touch.before and not touch.was_doubted:
            if is_certain:
                return None
            kind = touch.last_kind  # perhaps it was not changed back
        known = file.now.text if file.now else None
        return FileChange(file.path, kind, is_certain, touch.verb, known.text if known and known.is_exact else None)

    def _locate(self, folder: str, full: str) -> None:
        if self._home is None and (folder == "." or (not folder.startswith("/") and full.endswith(f"/{folder}"))):
            self._home = full.removesuffix(f"/{folder}")

    def _short(self, path: str) -> str:
        """From the folder in which the run began, where it is known to be within that."""
        return "." if path == self._home else path.removeprefix(f"{self._home}/") if self._home else path

    def _find(self, path: str) -> _File | None:
        """Until the run shows where it began, a relative path is taken for an absolute one that ends in it."""
        if (file := self._files.get(path)) or isinstance(path, Pattern | Unknown):
            return file
        if self._home:
            return self._files.get(self._short(path) if path.startswith("/") else joined(self._home, path))
        if path.startswith("/"):
            ends = (path[slash.end() :] for slash in re.finditer("/", path[: _MAX_DEPTH * 10]) if slash.start())
            return next((self._files[end] for end in ends if end in self._files and _may_be(end, path)), None)
        namesakes = self._absolute.get(posixpath.basename(path), [])[-_MAX_NAMESAKES:]
        return min((f for f in namesakes if _may_be(path, f.path)), key=lambda file: len(file.path), default=None)

    def _file(self, path: str, existed: bool) -> _File:
        file = self._find(path) or self._add(path, existed)
        short, full = sorted((path, file.path), key=len)
        if self._home is None and short != full and "/" in short:
            self._home = full.removesuffix(f"/{short}")
        return file

    def _add(self, path: str, existed: bool) -> _File:
        version = _Version() if existed else None
        file = self._files[path] = _File(path, version, version, version, version)
        *folders, name = path.split("/")
        if path.startswith("/"):
            self._absolute[name].append(file)
        for folder in folders[-_MAX_DEPTH:]:
            self._within[folder][file] = None
        return file

    def _visited(self, files: Iterable[_File]) -> Iterator[_File]:
        for file in files:
            self._visits_left -= 1
            if self._visits_left < 0:
                self._note("(more files than are followed)", "modified", Operation("edit", "").doubted())
                return
            yield file

    def _under(self, folder: str) -> list[_File]:
        if (folder := self._short(folder)) == ".":
            return [file for file in self._visited(self._changed) if not _ELSEWHERE.match(self._short(file.path))]
        inside = self._visited(self._within.get(posixpath.basename(folder), ()))
        return [file for file in inside if self._holds(folder, self._short(file.path))]

    def _holds(self, folder: str, path: str) -> bool:
        if self._home or folder.startswith("/") == path.startswith("/"):
            return path.startswith(f"{folder}/")
        above = accumulate(path.split("/")[:-1][:_MAX_DEPTH], lambda parent, name: f"{parent}/{name}")
        return any(_may_be(folder, each) if path.startswith("/") else _may_be(each, folder) for each in above)

    def _matching(self, pattern: str) -> list[_File]:
        if isinstance(pattern, Unnamed) or not (isinstance(pattern, Pattern) or "*" in pattern):
            return []
        short = self._short(pattern)
        above, deep, name = short.rpartition("**/")
        found = []
        for file in self._visited(self._files.values()):
            path = self._short(file.path)
            if deep:
                is_inside = self._holds(above[:-1], path) if above else not _ELSEWHERE.match(path)
                found += [file] if is_inside and fnmatchcase(posixpath.basename(path), name) else []
            elif _fits(path, short) or (not self._home and _fits(_end(path, short), short)):
                found.append(file)
        return found

    def _in_git(self, path: str) -> list[_File]:
        """The files that a path given to git covers."""
        if isinstance(path, Pattern | Unknown) and not path.endswith(REPOSITORY):
            return self._matching(path)
        folder = self._short(joined(path.removesuffix(REPOSITORY), "."))
        if path.endswith(REPOSITORY):
            above = [folder.rsplit("/", count)[0] for count in range(min(folder.count("/"), _MAX_DEPTH) + 1)]
            own = next((each for each in above if each in self._repositories), None)
            folder = own or (folder if _ELSEWHERE.match(folder) else ".")
        elif not self._home and re.fullmatch(r"/[^/.]+", folder) and not _ELSEWHERE.match(folder):
            folder = "."  # such as /app
        return [*filter(None, [self._find(folder)]), *self._under(folder)]


def _kind(file: _File, touch: _Touch) -> str:
    if file.now is None:
        return "deleted"
    if file.now is file.original or touch.verb in ("restore", "reset", "stash", "stash_all"):
        return "restored"
    return "created" if touch.before is None or (touch.was_doubted and not file.original) else "modified"


def _edited(known: Text | None, operation: Operation) -> Text | None:
    if known is None or operation.verb == "chmod":
        return known
    if operation.verb == "append" and operation.text is not None:
        return known._replace(text=known.text + operation.text)
    if operation.replaces and operation.replaces[0] and known.text.count(operation.replaces[0]) == 1:
        return known._replace(text=known.text.replace(*operation.replaces))
    if operation.text is not None:  # it went in somewhere
        return Text(f"{known.text}\n{operation.text}", False) if known.text.strip() else Text(operation.text)
    return known._replace(is_exact=False)


def _printable(path: str) -> str:
    return str(path) if path.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in path)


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

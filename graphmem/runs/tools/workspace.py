"""The files of a run as its steps leave them, with git's index, last commit and stashes."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from graphmem.runs.tools.files import File, Files, Version
from graphmem.runs.tools.invocation import Text
from graphmem.runs.tools.operations import REPOSITORY, Operation, Verb, joined
from graphmem.runs.tools.shell_words import Pattern, Unknown

_NOT_A_FILE = re.compile(r"/dev/|/proc/|(?:[./~]*|/tmp)$")
_MAX_TEXT = 100_000  # characters of a file that are kept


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


@dataclass
class _Touch:
    before: Version | None
    was_doubted: bool
    verb: Verb = "see"
    certain_kind: str | None = None  # what the step has surely done to it so far
    last_kind: str = "modified"  # of the last operation that left it other than it was


class Workspace:
    def __init__(self) -> None:
        self.folder = ""  # where the next step begins
        self._files = Files()
        self._stashes: list[dict[File, tuple[Version | None, bool]]] = []  # each version, and if it is sure
        self._touched: dict[File, _Touch] = {}
        self._vague: dict[str, FileChange] = {}

    def text_of(self, path: str) -> Text | None:
        file = self._files.find(joined(self.folder, path))
        return file.now.text if file and file.now else None

    def is_folder(self, path: str) -> bool | None:
        """None for a path that the run has not shown."""
        file = self._files.find(path := joined(self.folder, path))
        if file and file.now and file.is_folder:
            return True
        if any(each.now and not each.is_doubted for each in self._files.under(path)):
            return True
        return False if file else None

    def apply(self, operations: Iterable[Operation]) -> list[FileChange]:
        """Does the operations of one step, each before the next is asked for."""
        self._touched, self._vague = {}, {}
        self._files.begin_step()
        for operation in operations:
            if operation.verb == "locate":
                self._files.locate(joined(self.folder, operation.path), operation.source)
            elif operation.path:
                self._do(operation.within(self.folder))
        if self._files.has_left_some_out:
            self._note("(more files than are followed)", "modified", Operation("edit", "").doubted())
        changes = (self._change(file, touch) for file, touch in self._touched.items())
        return [each._replace(path=_printable(each.path)) for each in (*filter(None, changes), *self._vague.values())]

    def _do(self, operation: Operation) -> None:
        verb, path = operation.verb, operation.path
        if verb == "enter":
            self.folder = "" if path == "." else path
        elif verb == "init":
            self._files.repositories.add(self._files.short(path))
        elif verb in ("stage", "stage_tracked", "unstage", "commit"):
            self._record(operation)
        elif verb in ("stash", "stash_all", "unstash", "drop"):
            self._stash(operation)
        elif verb == "switch":
            for file in (file for file in self._files.in_git(path) if file.committed is not file.original):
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
        verb, is_new = operation.verb, self._files.find(operation.path) is None
        file = self._files.named(operation.path, existed=verb in ("see", "edit", "append", "undo", "chmod"))
        file.is_doubted_in_git |= is_new and (verb == "append" or (verb == "edit" and not operation.is_certain))
        now, text = file.now, operation.text
        file.is_folder |= verb == "mkdir"
        if verb == "see":
            if file not in self._touched and (now or file.is_doubted):
                file.now, file.is_doubted = now or Version(), False
        elif verb in ("touch", "mkdir"):
            if (now is None or file.is_doubted) and not (verb == "mkdir" and self.is_folder(file.path) and not now):
                self._set(file, Version(Text("")), operation)
        elif now and now.previous and (verb == "undo" or (now.replaces and now.replaces[::-1] == operation.replaces)):
            self._set(file, now.previous, operation)
        else:
            if verb == "create" and file not in self._touched:
                file.now = None
            elif verb in ("edit", "chmod", "undo") and now is None:  # something unseen had put it back
                file.now = Version()
            whole = Text(text) if text is not None and verb in ("write", "create") else None
            known = _edited(now.text if now else Text(""), operation) if verb in ("edit", "append", "chmod") else whole
            known = known if known and len(known.text) <= _MAX_TEXT else None
            self._set(file, Version(known, now, operation.replaces), operation)
            if now and now.previous and now.previous.previous:  # so that a long run does not keep every text
                now.previous.previous = None

    def _delete(self, operation: Operation) -> None:
        inside, was_known = self._files.under(operation.path), self._files.find(operation.path) is not None
        file = self._files.named(operation.path, existed=True)
        if (operation.verb == "clear" or not operation.is_certain) and not (was_known or inside):
            self._set(file, None, operation.doubted())  # it may never have been there
            file.is_doubted, file.is_doubted_in_git = not operation.is_certain, True
        elif file.now or file.is_doubted or operation.verb == "delete":
            self._set(file, None, operation)
        for each in (each for each in inside if each.now or each.is_doubted):
            if each in self._files.changed:
                self._set(each, None, operation)
            else:
                each.now = None

    def _copy(self, operation: Operation) -> None:
        source = self._files.named(operation.source, existed=True)
        inside = [each for each in self._files.under(operation.source) if each.now]
        if self._files.short(operation.path) == self._files.short(operation.source):
            return
        target = self._files.find(operation.path)
        target = target if target and target is not source else self._files.add(operation.path, existed=False)
        target.is_folder |= source.is_folder or bool(inside)
        self._set(target, source.now or Version(), operation)
        name = posixpath.basename(operation.source)
        for each in inside:
            rest = self._files.short(each.path).removeprefix(self._files.short(operation.source) + "/")
            rest = rest if rest != self._files.short(each.path) else f"/{rest}".partition(f"/{name}/")[2]
            copy = self._files.named(joined(operation.path, rest), existed=False)
            if each in self._files.changed or copy.now:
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
        matches = [file for file in self._files.matching(pattern) if file.now]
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
        for file in self._files.in_git(operation.path):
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
        named = None if isinstance(path, Pattern | Unknown) or path.endswith(REPOSITORY) else self._files.find(path)
        if verb != "clean" and named and not named.is_folder and not named.staged and not named.committed:
            named.original = named.staged = named.committed = Version()  # git knew it, so the run did not make it
        count = len(self._touched)
        for file in self._files.in_git(path):
            wanted = file.committed if verb == "reset" else file.staged
            if verb == "clean":
                if file.now and (not file.staged or file.is_doubted_in_git):  # unless it is ignored
                    self._set(file, None, operation.doubted())
            elif file.is_doubted_in_git and not file.is_folder:
                self._set(file, wanted or file.now or Version(), operation.doubted())
            elif (file.staged or wanted) and (file.now is not wanted or file.is_doubted):
                if not file.is_folder or file.now is None:
                    self._set(file, wanted, operation)
                file.staged = wanted
        if len(self._touched) == count and verb != "clean" and named not in self._files.changed:
            is_all = path.endswith(REPOSITORY) or self._files.short(path) == "."
            self._note("(tracked files)" if is_all else named.path if named else path, "restored", operation.doubted())

    def _stash(self, operation: Operation) -> None:
        if operation.verb == "drop":
            del self._stashes[-1:]
        elif operation.verb == "unstash":
            stashed = self._stashes[-1] if self._stashes else {}
            for file in self._files.visited(stashed):
                version, is_sure = stashed[file]
                self._set(file, version, operation.doubted(unless=is_sure))
            if not stashed:
                self._note("(stashed files)", "modified", operation.doubted())
        else:
            files = [f for f in self._files.in_git(operation.path) if not f.is_folder]
            takes_all = operation.verb == "stash_all"
            files = [f for f in files if f.is_doubted_in_git or takes_all or f.staged or f.committed]
            files = [f for f in files if f.is_doubted_in_git or f.is_doubted or f.now is not f.committed]
            is_same_stash = any(touch.verb == operation.verb for touch in list(self._touched.values())[-1:])
            if not (is_same_stash and self._stashes):
                self._stashes.append({})
            for file in files:
                is_sure = not (file.is_doubted or file.is_doubted_in_git)
                self._stashes[-1][file], file.staged = (file.now, is_sure and operation.is_certain), file.committed
                left = file.committed if is_sure else file.committed or file.original
                self._set(file, left, operation.doubted(unless=is_sure))
            if not files:
                self._note("(tracked files)", "restored", operation.doubted())

    def _set(self, file: File, version: Version | None, operation: Operation) -> None:
        folder = self._files.folder_of(file)
        if version and folder and folder is not file and not folder.now:  # it is made again
            self._set(folder, folder.original or Version(), operation)
        touch = self._touched.setdefault(file, _Touch(file.now, file.is_doubted))
        file.now, file.is_doubted, touch.verb = version, not operation.is_certain, operation.verb
        self._files.changed[file] = None
        touch.last_kind = touch.last_kind if version is touch.before else _kind(file, touch)
        if operation.is_certain:
            touch.certain_kind = _kind(file, touch)
        elif touch.certain_kind == _kind(file, touch):
            file.is_doubted = False
        else:
            touch.certain_kind = None

    def _change(self, file: File, touch: _Touch) -> FileChange | None:
        kind, is_certain = _kind(file, touch), touch.certain_kind == _kind(file, touch)
        if file.now and file.now is touch.before and not touch.was_doubted:
            if is_certain:
                return None
            kind = touch.last_kind  # perhaps it was not changed back
        known = file.now.text if file.now else None
        return FileChange(file.path, kind, is_certain, touch.verb, known.text if known and known.is_exact else None)


def _kind(file: File, touch: _Touch) -> str:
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

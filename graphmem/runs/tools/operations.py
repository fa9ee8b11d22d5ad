"""What a command, a program or an editor does to files, in the few verbs that a workspace understands."""

import posixpath
from collections.abc import Iterator
from typing import Literal, NamedTuple

from graphmem.runs.tools.shell_words import Pattern, Unknown

Verb = Literal[
    "see",  # it is there
    "write",  # whole, whether or not it was there
    "create",  # whole, and it was not there
    "append",
    "edit",
    "undo",  # its last edit
    "chmod",
    "touch",
    "mkdir",
    "delete",
    "clear",  # delete it if it is there
    "copy",
    "move",
    # What git does. A path may be a folder, or REPOSITORY.
    "init",
    "stage",
    "stage_tracked",
    "unstage",
    "commit",
    "restore",  # from the index
    "reset",  # from the last commit
    "switch",  # to another commit, which may lack those that the run made
    "stash",
    "stash_all",  # untracked files too
    "unstash",
    "drop",
    "clean",
    # The shell's folder
    "enter",
    "locate",  # the folder is, in full, `source`
]

REPOSITORY = ":/"  # as the last part of a path: the whole repository that holds its folder
WRITING = frozenset({"write", "create", "append", "edit", "undo", "chmod", "touch", "mkdir", "copy", "move"})
_MAX_PATH = 4_096  # characters; no system has a longer one


class Operation(NamedTuple):
    verb: Verb
    path: str  # may be a `Pattern`, or `Unknown`
    source: str = ""  # of a copy or a move
    text: str | None = None  # what is written, appended or inserted, where that is known
    replaces: tuple[str, str] | None = None  # the same pair in reverse undoes it
    is_certain: bool = True
    may_go_into: bool = False  # of a copy or a move: into `path`, if that turns out to be a folder

    def doubted(self, unless: bool | None = False) -> "Operation":
        return self if unless else self._replace(is_certain=False)

    def within(self, folder: str) -> "Operation":
        return self._replace(path=joined(folder, self.path), source=self.source and joined(folder, self.source))


Operations = Iterator[Operation]


class Unnamed(Unknown):
    """Stands for files that a step does not name, as in "(files in fix.patch)"."""


def unnamed(what: str, verb: Verb = "edit") -> Operation:
    return Operation(verb, Unnamed(f"({what[:200]})"), is_certain=False)


def joined(folder: str, path: str) -> str:
    """The path from that folder. It is as vague as its vaguest part."""
    if isinstance(path, Unnamed):
        return path
    parts = [path] if path.startswith(("/", "~", "$")) else [folder, path]
    whole = posixpath.normpath(posixpath.join(*parts))[:_MAX_PATH] + ("/" if path.endswith(REPOSITORY) else "")
    kind = next((kind for kind in (Unknown, Pattern) if any(isinstance(part, kind) for part in parts)), str)
    return kind(whole)

"""The files that a patch changes: a unified diff, or the envelope of `apply_patch`."""

import re
from collections.abc import Iterator

from graphmem.runs.tools.operations import Operation

_SECTION = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)
_NOTHING = "/dev/null"


def is_envelope(text: str) -> bool:
    return text.lstrip().startswith("*** Begin Patch")


def of_envelope(text: str) -> Iterator[Operation]:
    _, *parts = _SECTION.split(text)
    updated = ""
    for kind, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        path = name.strip()
        if kind == "Add File":
            yield Operation("write", path, text=added_lines(body))
        elif kind == "Delete File":
            yield Operation("delete", path)
        elif kind == "Update File":
            yield Operation("edit", updated := path)
        elif updated and path != updated:
            yield Operation("move", path, updated)


def added_lines(diff: str) -> str:
    return "".join(line[1:] + "\n" for line in diff.split("\n") if line.startswith("+"))


def of_diff(text: str, strip: int | None = None, is_reversed: bool = False) -> Iterator[Operation]:
    """`strip` is the number of folders that -p takes off each name. None takes off git's a/ and b/."""
    for old, new, is_renamed in _headers(text):
        old, new = (_stripped(name, 0 if is_renamed else strip) for name in ((new, old) if is_reversed else (old, new)))
        if new == _NOTHING:
            yield Operation("delete", old)
        elif old == _NOTHING:
            yield Operation("create", new)
        elif is_renamed:
            yield Operation("move", new, old)
        else:
            yield Operation("edit", new, replaces=(text, "") if is_reversed else ("", text))


def _headers(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each file's old and new name, and whether this is a renaming. The counts in hunks are not trusted."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        after, third = [*lines[index + 1 : index + 3], "", ""][:2]
        if line.startswith("--- ") and after.startswith("+++ ") and (not third or third.startswith("@@")):
            yield _name(line[4:]), _name(after[4:]), False
        elif line.startswith("rename from ") and after.startswith("rename to "):
            yield _name(line.removeprefix("rename from ")), _name(after.removeprefix("rename to ")), True


def _name(field: str) -> str:
    return re.split(r"\t| \d{4}-\d\d-\d\d ", field)[0].strip().strip('"')


def _stripped(name: str, count: int | None) -> str:
    if name == _NOTHING:
        return name
    return re.sub(r"^[ab]/", "", name) if count is None else name.split("/", count)[-1]

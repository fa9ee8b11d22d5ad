"""What the editing tools of agents do to files."""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.runs.tools import patches, shell
from graphmem.runs.tools.ending import Ending
from graphmem.runs.tools.ids import words
from graphmem.runs.tools.invocation import arguments
from graphmem.runs.tools.operations import Operation

_PATH_FIELDS = """file_path path filename file_name file filepath filePath notebook_path target_file absolute_path
    relative_path TargetFile""".split()
_TEXT_FIELDS = ("file_text", "content", "contents", "text")
_WHOLE = {"write", "create", "overwrite", "save"}
_EDITS = {"edit", "replace", "insert", "patch", "update"}
_MOVES = {"move", "rename", "copy"}
_FILE_WORDS = {"file", "files", "directory", "dir", "folder"}
# Not "File created successfully", which some editors say of a file that they overwrite.
_SAYS_CREATED = re.compile(r"Successfully created and wrote|Created new file")
_SAYS_REPLACED = re.compile(r"The file .{1,1000} has been (?:updated|edited)|Successfully overwrote")
_SAYS_UNCHANGED = re.compile(
    r"""\W{0,3}(?:ERROR\b | No\ (?:changes|replacement|file\ open|edit\ history) | Failed\ to\ | apply_patch\ verif
      | Invalid\ (?:patch|`) | File\ (?:already\ exists|has\ (?:not\ been\ read|been\ modified)) | String\ to\ replace
      | Usage:\ | Error:)""",
    re.VERBOSE,
)


class Editor:
    """Follows one run's editing tools. SWE-agent's `edit` and `insert` act on the file that is open."""

    def __init__(self) -> None:
        self._open: str | None = None
        self.is_windowed = False

    def operations(self, tool: str, input: str, given: dict[str, Any]) -> list[Operation] | None:
        """What a call would do. None if it is no call to an editor."""
        if not given and tool in ("open", "create", "edit", "insert", "str_replace_editor"):
            self.is_windowed = True
            tool, given = _from_line(tool, input)
        if isinstance(given.get("operation"), dict):  # OpenAI's hosted apply_patch
            given = given["operation"] | {"command": given["operation"].get("type")}
        action = _first_text(given, ("command", "action", "operation"))
        verbs = set(words(action if action and re.fullmatch(r"\w{1,30}", action) else tool))
        texts = [text for text in (given.values() if given else [input]) if isinstance(text, str)]
        if envelope := next(filter(patches.is_envelope, texts), None):
            return list(patches.of_envelope(envelope))
        source = _first_text(given, ("source", "source_path", "src", "old_path"))
        target = _first_text(given, ("destination", "destination_path", "dst", "new_path", "target"))
        if source and target and verbs & _MOVES and (verbs & _FILE_WORDS or "old_path" in given):
            return [Operation("copy" if "copy" in verbs else "move", target, source)]
        if path := _first_text(given, _PATH_FIELDS):
            if action and not re.fullmatch(r"\w{1,30}", action):
                return None  # a command, and the folder to run it in
            self._open = path
        elif tool in ("edit", "insert") and self._open:
            path = self._open
        else:
            return [each for text in texts for each in patches.of_diff(text)] if "patch" in verbs else None
        return list(_on_file(path, verbs, given))


def settled(operations: list[Operation], ending: Ending) -> list[Operation]:
    """What came of them. An editor does all that it is asked, or nothing."""
    said = ending.output.lstrip()[:2000]
    is_look = all(operation.verb == "see" for operation in operations)
    if ending.is_refused or ending.failed or (not is_look and _SAYS_UNCHANGED.match(said)):
        return []
    if ending.is_unfinished and "\n" not in said.strip():  # else those words are in a snippet of the file
        return [operation.doubted() for operation in operations]
    if len(operations) == 1 and operations[0].verb == "write":
        if _SAYS_CREATED.match(said):
            return [operations[0]._replace(verb="create")]
        if _SAYS_REPLACED.match(said):
            return [Operation("see", operations[0].path), *operations]
    return operations


def _on_file(path: str, verbs: set[str], given: dict[str, Any]) -> Iterator[Operation]:
    text = _first_text(given, _TEXT_FIELDS)
    if "diff" in given and "create" in verbs:
        text = patches.added_lines(str(given["diff"]))
    if verbs & {"delete", "remove"} and not verbs & {"line", "lines", "cell"}:
        yield Operation("delete", path)
    elif "undo" in verbs:
        yield Operation("undo", path)
    elif "mkdir" in verbs or ("create" in verbs and verbs & {"directory", "dir", "folder"}):
        yield Operation("mkdir", path)
    elif "append" in verbs or (verbs & _WHOLE and (given.get("mode") == "append" or given.get("append") is True)):
        yield Operation("append", path, text=text)
    elif verbs & _WHOLE:
        yield Operation("write", path, text=text)
    elif verbs & {*_EDITS, "delete", "remove"}:
        several = given.get("edits") if isinstance(given.get("edits"), list) else None
        for edit in [each for each in several or () if isinstance(each, dict)] or [given]:
            old, new = _side(edit, "old", "search"), _side(edit, "new", "replace")
            if old == "" and new is not None:  # how Claude Code and Gemini CLI make a file
                yield Operation("write", path, text=new)
            elif old is not None and new is not None:
                yield Operation("edit", path, replaces=(old, new))
            else:
                yield Operation("edit", path, text=text or new or _first_text(edit, ("replacement_text",)))
    else:
        yield Operation("see", path)


def _from_line(tool: str, line: str) -> tuple[str, dict[str, Any]]:
    """The arguments of one of SWE-agent's commands, such as `open FILE` or `edit 3:4`."""
    first, _, rest = line.partition("\n")
    if re.fullmatch(r"edit \d+:\d+\s*", first):
        return tool, {"text": rest.rpartition("end_of_edit")[0]}
    valued = "--file_text --old_str --new_str --insert_line"
    options, operands, _ = arguments(next(iter(shell.commands(line)), [])[1:], valued)
    if tool == "str_replace_editor":
        return tool, dict(zip(("command", "path"), operands, strict=False)) | {k[2:]: v for k, v in options.items()}
    names = {"edit": ("search", "replace"), "insert": ("text",)}.get(tool, ("path",))
    return tool, {"content": "" if tool == "create" else None} | dict(zip(names, operands, strict=False))


def _first_text(given: dict[str, Any], names: Any) -> str | None:
    return next((given[name] for name in names if isinstance(given.get(name), str)), None)


def _side(edit: dict[str, Any], prefix: str, name: str) -> str | None:
    """`old_string`, `old_str`, `oldText` or `search`, and likewise the new text."""
    return _first_text(edit, [key for key in edit if key.startswith(prefix) or key == name])

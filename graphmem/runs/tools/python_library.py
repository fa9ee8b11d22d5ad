"""What the calls of Python's library, and of a few common packages, do to files and give back."""

import posixpath
from typing import Any, NamedTuple

from graphmem.runs.tools.operations import Operation, Verb, joined, unnamed
from graphmem.runs.tools.shell_words import Pattern, Unknown

_FUNCTIONS: dict[str, Verb] = {
    **dict.fromkeys(("os.remove", "os.unlink", "os.rmdir", "os.removedirs", "shutil.rmtree"), "delete"),
    **dict.fromkeys(("os.rename", "os.replace", "shutil.move"), "move"),
    **dict.fromkeys(("shutil.copy", "shutil.copy2", "shutil.copyfile", "shutil.copytree"), "copy"),
    **dict.fromkeys(("os.mkdir", "os.makedirs"), "mkdir"),
    **dict.fromkeys(("numpy.save", "numpy.savez", "numpy.savetxt", "cv2.imwrite"), "write"),
    "os.chmod": "chmod",
}
_PATH_METHODS: dict[str, Verb] = {
    **dict.fromkeys(("write_text", "write_bytes"), "write"),
    **dict.fromkeys(("read_text", "read_bytes"), "see"),
    **dict.fromkeys(("unlink", "rmdir"), "delete"),
    "mkdir": "mkdir",
    "touch": "touch",
    "chmod": "chmod",
}
_LIKE_CP = {"shutil.copy", "shutil.copy2", "shutil.move"}  # their target may be a folder to go into
_SAVING = {"to_csv", "to_json", "to_parquet", "to_excel", "to_pickle", "to_netcdf", "savefig"}
_OPENING = {"open", "io.open", "codecs.open", "gzip.open"}
_SHELLING = {"os.system", *(f"subprocess.{name}" for name in ("run", "call", "check_call", "check_output"))}
_SAME_PATH = {"str", "os.fspath", *(f"os.path.{name}" for name in ("abspath", "realpath", "normpath", "expanduser"))}
TEMPORARY = "\ufdd8"  # stands for the folder or file that `tempfile` made


class ShellLine(NamedTuple):
    """One that the program hands to the shell."""

    words: str | list[str]
    folder: str


class PathValue(str):
    """A pathlib.Path, whose `replace` moves a file."""


class Library:
    """Takes the calls of one program, in order. A value that is not known is None."""

    def __init__(self, program: str) -> None:
        self.found: list[Operation | ShellLine] = []
        self.folder = ""
        self._program = program

    def call(
        self, name: str, method: str, owner: Any, given: list[Any], named: dict[str, Any], runs: bool | None
    ) -> Any:
        """Notes what it does, and gives its value."""
        first, second = [*given, None, None][:2]
        if name in _OPENING or (method == "open" and isinstance(owner, PathValue)):
            path, mode = (first or named.get("file"), second) if name in _OPENING else (owner, first)
            self._open(path, named.get("mode", mode), runs)
        elif name in _FUNCTIONS:
            if (verb := _FUNCTIONS[name]) in ("copy", "move"):
                self._add(verb, second, runs, first, may_go_into=name in _LIKE_CP)
            else:
                self._add("clear" if named.get("ignore_errors") else verb, first, runs)
        elif method in _PATH_METHODS and (isinstance(owner, str) or method.startswith("write_")):
            self._add("clear" if named.get("missing_ok") else _PATH_METHODS[method], owner, runs)
        elif method in ("rename", "replace") and isinstance(owner, PathValue):
            self._add("move", first, runs, owner)
        elif (method in _SAVING and given) or (method == "save" and isinstance(first, str) and "." in first):
            self._add("write", first, runs if isinstance(first, str) else False)
        elif name in ("fileinput.input", "fileinput.FileInput") and named.get("inplace"):
            for path in first if isinstance(first, list) else [first or named.get("files")]:
                self._add("edit", path, runs)
        elif name in _SHELLING and (isinstance(first, str) or (isinstance(first, list) and as_text(first))):
            folder = joined(self.folder, as_text([named.get("cwd", ".")]) or "$cwd")
            if TEMPORARY not in folder + str(first):
                self.found.append(ShellLine(first if isinstance(first, str) else list(map(str, first)), folder))
        elif name == "os.chdir":
            self.folder = joined(self.folder, first if isinstance(first, str) else Unknown("$folder"))
        elif method in ("append", "extend") and isinstance(owner, list):
            owner.append(None)
        return _returned(name, method, owner, given)

    def _open(self, path: Any, mode: Any, runs: bool | None) -> None:
        letters = set(mode) if isinstance(mode, str) else set()
        verb: Verb = (
            "write" if letters & set("wx") else "append" if "a" in letters else "edit" if "+" in letters else "see"
        )
        self._add(verb, path, runs)

    def _add(self, verb: Verb, path: Any, runs: bool | None, source: Any = "", may_go_into: bool = False) -> None:
        if runs is False or TEMPORARY in joined(self.folder, path if isinstance(path, str) else "."):
            return
        if not isinstance(path, str):
            self.found += [] if verb in ("see", "mkdir") else [self.unnamed("delete" if verb == "delete" else "edit")]
            return
        if not isinstance(source, str) or TEMPORARY in source:
            verb, source, may_go_into = "write", "", False
        elif may_go_into and path.endswith("/"):
            path, may_go_into = path + posixpath.basename(source.rstrip("/")), False
        operation = Operation(verb, _as_word(path), _as_word(source), is_certain=bool(runs), may_go_into=may_go_into)
        self.found.append(operation.within(self.folder))

    def unnamed(self, verb: Verb) -> Operation:
        name = self._program
        return unnamed(f"files that {name if name.endswith('.py') else 'inline Python'} names as it runs", verb)


def _as_word(path: str) -> str:
    return Unknown(path) if "$" in path else Pattern(path) if "*" in path else str(path)


def _returned(name: str, method: str, owner: Any, given: list[Any]) -> Any:
    first = given[0] if given else None
    if name.startswith("tempfile."):
        return (
            "/tmp" if name.endswith("gettempdir") else [None, TEMPORARY] if "mkstemp" in name else PathValue(TEMPORARY)
        )
    if name in ("pathlib.Path", "Path", "os.path.join"):
        return as_path(given)
    if name in _SAME_PATH or method in ("resolve", "absolute", "expanduser"):
        return first if name in _SAME_PATH else owner
    if name == "os.path.dirname" and isinstance(first, str):
        return posixpath.dirname(first) or "."
    if name in ("os.getcwd", "pathlib.Path.cwd"):
        return PathValue(".")
    if name == "glob.glob" and isinstance(first, str):
        return [first]
    if method in ("glob", "rglob") and isinstance(owner, PathValue) and isinstance(first, str):
        return [as_path([owner, "**" if method == "rglob" else ".", first])]
    return [list(item) for item in owner.items()] if method == "items" and isinstance(owner, dict) else None


def as_text(parts: list[Any]) -> str | None:
    if any(isinstance(part, str) and TEMPORARY in part for part in parts):
        return TEMPORARY
    return "".join(map(str, parts)) if all(isinstance(part, str) or type(part) is int for part in parts) else None


def as_path(parts: list[Any]) -> PathValue | None:
    text = as_text(parts)
    return None if text is None else PathValue(text if text == TEMPORARY else posixpath.join(".", *map(str, parts)))

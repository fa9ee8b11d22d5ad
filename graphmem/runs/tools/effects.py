"""What an action reads, changes and runs, judged from its input: editors, shell commands and short programs."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from graphmem.runs.tools import shell
from graphmem.runs.tools.ids import words

_PATH = re.compile(r"(?:~|\.{1,2})?/?(?:[\w@+.-]{1,100}/){0,40}[\w@+-][\w@+.-]{0,100}/?")
_PATH_FIELDS = ("file_path", "path", "filename", "file_name", "file", "filepath", "notebook_path", "target_file")
_COMMAND_FIELDS = ("command", "cmd", "commands", "keystrokes")
_SHELLS = {"bash", "sh", "zsh", "shell", "terminal", "run", "exec", "execute", "cmd"}
_EDITS = {"write", "edit", "create", "replace", "insert", "append", "patch", "save", "update", "undo", "overwrite"}
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|perl|bash|sh|php|Rscript|deno|java")
_TESTS = re.compile(
    r"^(?:py\.?test|tox|nox|jest|vitest|rspec|ctest)\b|-m (?:pytest|unittest)|"
    r"^\S+ (?:run |\S+\.py )?test\b|run_?tests?\b|bin/test\b"
)
_BUILDS = {"make", "gcc", "g++", "cc", "clang", "gfortran", "cargo", "go", "mvn", "gradle", "npm", "coqc", "javac"}
_UTILITIES = frozenset(
    """[ [[ awk basename case cat chmod chown cp curl cut date diff dirname done du echo egrep esac exit export false
    fi file find for grep head kill less ln ls man mkdir more mv nl od patch printf ps pwd read rg rm rmdir sed set
    sleep sort source stat tail tar tee test touch tr tree true uname uniq unzip wc wget whereis which while whoami
    xxd""".split()
)
_INSTALLERS = {"pip", "pip3", "apt", "apt-get", "npm", "conda", "uv", "brew", "yarn", "gem"}
_LITERAL = r"""[rf]?["']([^"'\n]{1,200})["']"""
_OPENED = re.compile(
    rf"""open\(\s*(?:{_LITERAL}|([\w.]+))\s*,\s*(?:mode=)?["'][wa]|\.(?:to_csv|to_json|savefig)\({_LITERAL}"""
)
_WRITTEN = re.compile(rf"(?:Path\({_LITERAL}\)|\b(\w+))\.write_(?:text|bytes)\(")
_IMPORT = re.compile(r"(?:^|;)[ \t]*(?:from|import)[ \t]+([\w.]+)", re.MULTILINE)
_PYTHON = re.compile(r"^(?:import \w|from \S+ import |def \w+\(|print\()", re.MULTILINE)
_PATCHED = re.compile(r"^(?:\+\+\+ (?:b/)?|\*\*\* (?:Update|Add) File: )(\S+)", re.MULTILINE)

_MAX_PATH = 4_096  # characters; no system enters a folder with a longer path
_MAX_READINGS = 8  # of one script, in one step


@dataclass
class Effects:
    reads: list[str] = field(default_factory=list)  # every path that it names and does not just overwrite
    writes: dict[str, str | None] = field(default_factory=dict)  # with the whole new content, where that is known
    deletes: list[str] = field(default_factory=list)
    restores: list[str] = field(default_factory=list)  # put back from version control
    folders: list[str] = field(default_factory=list)  # given whole to a program that it runs
    needs: list[str] = field(default_factory=list)  # state other than files, such as git's index
    sets: list[str] = field(default_factory=list)
    installs: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    runs: str | None = None  # the program that it runs, with its arguments
    is_test: bool = False
    is_shell: bool = False
    is_compound: bool = False  # so that some of it may have happened even though it failed
    replaces: tuple[str, str] | None = None


class Sandbox:
    """Follows one run: which file is open in its editor, and what the scripts that it wrote would do."""

    def __init__(self) -> None:
        self._open: str | None = None
        self._scripts: dict[str, str] = {}  # by file name
        self._readings = Counter[str]()  # of each script's text, in the present step

    def effects(self, tool: str, input: str, arguments: Any) -> Effects:
        found, verbs = Effects(), set(words(tool))
        self._readings.clear()
        given = arguments if isinstance(arguments, dict) else {}
        path, command = _first_text(given, _PATH_FIELDS), command_of(given)
        if path:
            self._editor(found, set(words(command)) if command else verbs, path, given)
        elif command is not None:
            self._shell(found, command)
        elif isinstance(given.get("code"), str):
            self._code(found, given["code"])
            assigned = re.findall(r"^(?:def |class )?([A-Za-z_]\w{2,}) ?[=(\[:]", given["code"], re.MULTILINE)
            found.sets += [f"variable {name}" for name in assigned if name != "print"]  # a kernel keeps them
            found.needs += [f"variable {name}" for name in dict.fromkeys(re.findall(r"[A-Za-z_]\w{2,}", given["code"]))]
        elif "patch" in verbs:
            found.writes = dict.fromkeys(_PATCHED.findall(input.replace("\\n", "\n")))
        elif tool in ("edit", "insert") or (tool in ("open", "create", "str_replace_editor") and not given):
            self._windowed_editor(found, tool, input)
        elif not given and (verbs & _SHELLS or "python" in verbs):
            self._code(found, input) if "python" in verbs or _is_python(input) else self._shell(found, input)
        for written, content in found.writes.items():
            if content is not None:
                self._scripts[posixpath.basename(written)] = content
        return found

    def _script(self, name: str) -> str:
        """What the run wrote to this file. Running it over and over in one step shows nothing new."""
        self._readings[text := self._scripts.get(name, "")] += 1
        return text if self._readings[text] <= _MAX_READINGS else ""

    def _editor(self, found: Effects, verbs: set[str], path: str, given: dict[str, Any]) -> None:
        path = self._open = posixpath.normpath(path)
        content = _first_text(given, ("file_text", "content", "contents", "text"))
        if verbs & {"delete", "remove"}:
            found.deletes.append(path)
        elif verbs & _EDITS:
            found.writes[path] = content if verbs & {"write", "create", "overwrite"} else None
        if found.writes.get(path) is None:
            found.reads.append(path)
        old, new = (next((v for k, v in given.items() if k.startswith(side)), None) for side in ("old_", "new_"))
        if isinstance(old, str) and isinstance(new, str):
            found.replaces = old, new

    def _windowed_editor(self, found: Effects, tool: str, input: str) -> None:
        """Commands such as `open FILE` and `edit 3:4`, which acts on the file that is open."""
        operands = [
            word for command in shell.parse(input.partition("\n")[0]).commands[:1] for word in command.words[1:]
        ]
        if tool == "str_replace_editor" and len(operands) > 1:
            self._editor(found, set(words(operands[0])), operands[1], {})
        elif tool in ("open", "create") and operands:
            self._editor(found, {tool}, operands[0], {"content": ""})
        elif self._open and tool in ("edit", "insert"):
            self._editor(found, {tool}, self._open, {})
            name = posixpath.basename(self._open)
            if name in self._scripts:
                self._scripts[name] += "\n" + input.partition(" ")[2].lstrip("'")

    def _shell(self, found: Effects, text: str) -> None:
        commands, folder = [c for c in shell.parse(text).commands if c.words or c.outputs], ""
        found.is_shell, found.is_compound = True, len(commands) > 1

        def resolved(path: str) -> str:
            return posixpath.normpath(posixpath.join(folder, path))

        for command in commands:
            program, operands = command.program, command.operands
            if program == "cd":
                folder = resolved(operands[0])[:_MAX_PATH] if operands else ""
                continue
            named = filter(is_path, (word.partition("::")[0] for word in (*command.words, *command.inputs)))
            made = dict.fromkeys(self._made(command))
            found.reads += [resolved(path) for path in named if path not in made or program in ("sed", "perl", "chmod")]
            found.reads += map(resolved, filter(command.outputs.get, command.outputs))
            content = command.heredoc if program in ("cat", "tee") else " ".join(operands) if program == "echo" else ""
            for path in [*command.outputs, *made]:
                found.writes[resolved(path)] = None if any(command.outputs.values()) or not content else content
                if content and not any(command.outputs.values()):
                    self._scripts[posixpath.basename(path)] = content
            if program in ("rm", "unlink", "rmdir", "mv"):
                found.deletes += map(resolved, operands[:-1] if program == "mv" else operands)
            elif program == "git" and operands[:1] in (["checkout"], ["restore"]):
                found.restores += [resolved(path) for path in operands[1:] if re.search(r"\.\w+$", path)]
            elif program in _INSTALLERS or command.option("-m") == "pip":
                packages = operands[operands.index("install") + 1 :] if "install" in operands else []
                found.installs += [re.split("[=<>~\\[]", package)[0] for package in packages]
            if program == "git" and operands:
                _git(found, operands[0], command)
            elif self._run(found, command):
                found.folders += map(resolved, operands)
                found.reads += [resolved("Makefile")] if program == "make" else []
        found.writes |= dict.fromkeys(found.restores)

    def _made(self, command: shell.Command) -> list[str]:
        """The files that a program writes, apart from redirection."""
        program, operands = command.program, command.operands
        if program in ("touch", "tee", "mkdir"):
            return operands
        if program in ("cp", "mv", "ln") and len(operands) > 1:
            into_folder = operands[-1].endswith(("/", "."))
            return [posixpath.join(operands[-1], posixpath.basename(operands[0])) if into_folder else operands[-1]]
        if program in ("chmod", "chown"):
            return operands[1:]
        if program in ("sed", "perl") and any(re.match(r"-[a-zA-Z]{0,2}i|--in-place", word) for word in command.words):
            return [word for word in operands[1:] if _PATH.fullmatch(word)]
        if program == "patch" or (program == "git" and operands[:1] == ["apply"]):
            patches = [self._script(posixpath.basename(name)) for name in (*operands, *command.inputs)]
            patched = _PATCHED.findall("\n".join([command.heredoc or "", *patches]))
            return patched or (operands[:1] if program == "patch" else [])
        if program in ("gcc", "g++", "cc", "clang", "gfortran") and operands and not {"-o", "-c"} & set(command.words):
            return ["a.out"]
        if program in _BUILDS or program in ("curl", "wget", "sort", "pandoc"):
            return [output] if (output := command.option("-o", "-O", "--output")) and "://" not in output else []
        return []

    def _run(self, found: Effects, command: shell.Command) -> bool:
        """Whether this runs code, as opposed to one of the usual utilities."""
        line, interpreted = " ".join([command.program, *command.words[1:]]), _INTERPRETERS.fullmatch(command.program)
        if command.program in _UTILITIES or not command.words or command.option("-m") == "pip":
            return False
        is_test = _TESTS.search(line if interpreted else " ".join([command.program, *command.words[1:3]]))
        is_local = command.words[0].startswith(("./", "/"))
        if command.program in _INSTALLERS and not is_test and "run" not in command.operands:
            return False
        inline = command.option("-c", "-e") or command.heredoc
        script = command.program if is_local and not interpreted else posixpath.basename("".join(command.operands[:1]))
        if command.program in ("bash", "sh") and (inner := command.option("-c", "-lc")):
            found.is_compound = True
            if len(inner) < len(line) and inner.count("sh -") < 3:
                self._shell(found, inner)
            return True
        self._code(found, inline if interpreted and inline else self._script(script))
        found.runs, found.is_test = line[:200], found.is_test or bool(is_test)
        return True

    def _code(self, found: Effects, code: str) -> None:
        constants = dict(re.findall(rf"\b(\w+)\s*=\s*(?:\w*\.?Path\()?{_LITERAL}", code))
        paths = [text for text in re.findall(_LITERAL, code) if is_path(text) and re.search(r"/|\.\w{1,4}$", text)]
        only_path = paths[0] if len(set(paths)) == 1 else ""
        for literal, variable, *rest in [*_OPENED.findall(code), *_WRITTEN.findall(code)]:
            path = literal or "".join(rest) or constants.get(variable) or only_path
            if path and "{" not in path:
                found.writes[posixpath.normpath(path)] = None
        found.reads += map(posixpath.normpath, paths)
        found.imports += _IMPORT.findall(code)
        found.imports += re.findall(r"""["'=]([a-z_]\w+(?:\.[a-z_]\w+)+)["'\s]""", code)  # a module named in a setting
        found.runs = found.runs or "code"


def command_of(arguments: dict[str, Any]) -> str | None:
    return next((_joined(arguments[name]) for name in _COMMAND_FIELDS if arguments.get(name)), None)


def _first_text(arguments: dict[str, Any], names: tuple[str, ...]) -> str | None:
    return next((arguments[name] for name in names if isinstance(arguments.get(name), str)), None)


def _is_python(text: str) -> bool:
    return "<<" not in text and " -c " not in text and bool(_PYTHON.search(text))


def _git(found: Effects, verb: str, command: shell.Command) -> None:
    if branch := command.option("-b", "-c", "branch") if verb in ("checkout", "switch", "branch") else None:
        found.sets.append(f"branch {branch}")
    elif verb in ("checkout", "switch", "merge", "rebase", "log", "push"):
        found.needs += [f"branch {name}" for name in command.operands[1:]]
    found.needs += {"commit": ["git index"], "push": ["git commit"], "stash": ["git stash"]}.get(verb, [])
    found.sets += {"add": ["git index"], "commit": ["git commit"], "stash": ["git stash"]}.get(verb, [])


def _joined(command: Any) -> str:
    """A command given as a list is either `["bash", "-lc", script]`, its words, or several commands."""
    if not isinstance(command, list):
        return str(command)
    parts = list(map(str, command))
    return parts[2] if len(parts) == 3 and parts[0] in _SHELLS else ("\n" if " " in parts[0] else " ").join(parts)


def is_path(word: str) -> bool:
    return len(word) < 300 and bool(_PATH.fullmatch(word) and re.search(r"/|\.[A-Za-z]|^[A-Z]\w*file$", word))


def same_file(a: str, b: str) -> bool:
    """The working folder is seldom known, so a relative path matches any that ends in it."""
    short, long = sorted((a, b), key=len)
    return a == b or (not short.startswith("/") and long.endswith("/" + short))

"""What an action tries to read, change and run, judged from its input; and, from its result, what came of that."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from graphmem.runs.model import parsed
from graphmem.runs.tools import editors, git, shell
from graphmem.runs.tools.ending import NO_RESULT, Ending
from graphmem.runs.tools.flow import Verdict
from graphmem.runs.tools.ids import words
from graphmem.runs.tools.invocation import Invocation
from graphmem.runs.tools.operations import REPOSITORY, WRITING, Operation, Unnamed, joined
from graphmem.runs.tools.python_code import Program
from graphmem.runs.tools.shell_commands import SHELLS, Command
from graphmem.runs.tools.shell_line import Line, folders
from graphmem.runs.tools.workspace import FileChange, Workspace

_PATH = re.compile(r"(?:~|\.{1,2})?/?(?:[\w@+.-]{1,100}/){0,40}[\w@+-][\w@+.-]{0,100}/?")
_COMMAND_FIELDS = ("command", "cmd", "commands", "keystrokes")
_FOLDER_FIELDS = ("workdir", "cwd", "working_directory", "directory", "dir_path")
_SHELLS = {"bash", "sh", "zsh", "shell", "terminal", "run", "exec", "execute", "cmd"}
_RUN_CODE = _SHELLS | {"python", "ipython", "repl", "interpreter", "cell", "jupyter", "notebook", "eval"}
_REFERENCE = re.compile(r"[\w#./-]*")  # the `code` of a booking, a voucher or a diagnosis
# The tools whose shell stays where a `cd` leaves it: those of Claude Code, OpenHands and Terminus.
_LASTING_SHELLS = {"Bash", "execute_bash", "terminal", "run", "bash_command"}
_MARK_FAILURES = {"Bash", "run_shell_command"}  # Claude Code and Gemini CLI give an exit code only if it is not 0
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|perl|bash|sh|php|Rscript|deno|java")
_TEST_RUNNER = re.compile(r"^(?:py\.?test|tox|nox|jest|vitest|rspec|ctest)\b|-m (?:pytest|unittest)")
_TESTS = re.compile(rf"{_TEST_RUNNER.pattern}|^\S+ (?:run |\S+\.py )?test\b|run_?tests?\b|bin/test\b")
_UTILITIES = frozenset(
    """: [ [[ apply_patch awk basename cat cd chmod chown cp curl cut date diff dirname du echo egrep exit false file
    find git grep head kill less ln ls man mkdir more mv nl od patch popd printf ps pushd pwd read rg rm rmdir sed set
    sleep sort source stat tail tar tee test touch tr tree true uname uniq unzip wc wget whereis which whoami
    xxd""".split()
)
_INSTALLERS = {"pip", "pip3", "apt", "apt-get", "npm", "conda", "uv", "brew", "yarn", "gem"}
_LITERAL = re.compile(r"""["']([^"'\n]{1,200})["']""")
_IMPORT = re.compile(r"(?:^|;)[ \t]*(?:from|import)[ \t]+([\w.]+)", re.MULTILINE)
_PYTHON = re.compile(r"^(?:import \w|from \S+ import |def \w+\(|print\()", re.MULTILINE)
_MAGIC = re.compile(r"^([ \t]*)([!%])(?![=%])(.*)", re.MULTILINE)


@dataclass
class Effects:
    """What a step tries, whatever its result; and then what came of it."""

    reads: list[str] = field(default_factory=list)  # every path that it names and does not just overwrite
    writes: dict[str, str | None] = field(default_factory=dict)  # with the whole new content, where that is known
    deletes: list[str] = field(default_factory=list)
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
    # What came of it, once `settle` has its result:
    changes: list[FileChange] = field(default_factory=list)
    has_run: bool = True  # false if `runs` never started
    has_failed: bool = False  # `runs` did, as opposed to another command of the line
    _outcome: Callable[[Ending], Iterable[Operation]] | None = field(default=None, repr=False, compare=False)

    @property
    def changed_paths(self) -> list[str]:
        """Those that it tries to write or delete."""
        return [*self.writes, *self.deletes]


class Sandbox:
    """Follows one run: its files, its shell's folder, and the file that is open in its editor."""

    def __init__(self) -> None:
        self._workspace, self._editor = Workspace(), editors.Editor()

    def effects(self, tool: str, input: str, arguments: Any) -> Effects:
        found, verbs = Effects(), set(words(tool))
        given = arguments if isinstance(arguments, dict) else {}
        given = given["action"] if isinstance(given.get("action"), dict) else given
        if (edits := self._editor.operations(tool, input, given)) is not None:
            _note(found, edits)
            found.reads += [joined("", edit.path) for edit in edits if edit.verb not in ("write", "delete")]
            found.replaces = edits[0].replaces if len(edits) == 1 else None
            found._outcome = lambda ending: editors.settled(edits, ending)
        elif (command := command_of(given)) is not None:
            if given.get("is_input") not in (True, "true"):  # else it is typed into a program that is running
                self._shell(found, tool, command, given)
        elif isinstance(given.get("code"), str) and (verbs & _RUN_CODE or not _REFERENCE.fullmatch(given["code"])):
            self._cell(found, given["code"])
            assigned = re.findall(r"^(?:def |class )?([A-Za-z_]\w{2,}) ?[=(\[:]", given["code"], re.MULTILINE)
            found.sets += [f"variable {name}" for name in assigned if name != "print"]  # a kernel keeps them
            found.needs += [f"variable {name}" for name in dict.fromkeys(re.findall(r"[A-Za-z_]\w{2,}", given["code"]))]
        elif not given and ("python" in verbs or (verbs & _SHELLS and _is_python(input))):
            self._cell(found, input)
        elif not given and verbs & _SHELLS:
            self._shell(found, tool, _joined(arguments) if arguments and isinstance(arguments, list) else input, {})
        return found

    def settle(self, effects: Effects, result: str | None, failed: bool, exit_code: int | None) -> None:
        """Works out what a step did to files, from its result. None is for a result that never came."""
        if effects._outcome:
            ending = NO_RESULT if result is None else Ending.of(result, failed, exit_code)
            effects.changes, effects._outcome = self._workspace.apply(effects._outcome(ending)), None

    def _shell(self, found: Effects, tool: str, text: str, given: dict[str, Any]) -> None:
        script, line = shell.parse(text), Line(self._workspace, None)
        start = next((given[name] for name in _FOLDER_FIELDS if isinstance(given.get(name), str)), "")
        commands = [command for command in script.commands if command.words or command.outputs]
        found.is_shell, found.is_compound = True, len(commands) > 1
        tried = list(line.operations(text, start))
        _note(found, tried)
        overwritten = {each.path for each in tried if each.verb in ("write", "touch", "mkdir", "copy", "move")}
        found.reads += [each.path for each in tried if each.verb == "append"]
        after_cd, running = folders(script), None
        for command in commands:
            folder = joined(start, after_cd[command.after_cd])
            named = (word.partition("::")[0] for word in (*command.words, *command.inputs) if command.program != "cd")
            paths = [joined(folder, path) for path in named if is_path(path)]
            makes = command.program in ("touch", "tee", "mkdir", "cp", "mv", "ln") or "-o" in command.words
            found.reads += [path for path in paths if not (makes and path in overwritten)]
            if command.program == "git":
                _git(found, command)
            elif command.program in _INSTALLERS or command.option("-m") == "pip":
                operands = command.operands
                packages = operands[operands.index("install") + 1 :] if "install" in operands else []
                found.installs += [re.split("[=<>~\\[]", package)[0] for package in packages]
            if _run(found, command, line, folder):
                running = command
                found.folders += [joined(folder, operand) for operand in command.operands]
                found.reads += [joined(folder, "Makefile")] if command.program == "make" else []
        is_bare_cd = [command.program for command in commands] == ["cd"]

        def outcome(ending: Ending) -> Iterator[Operation]:
            if tool in _MARK_FAILURES and ending.exit_code is None and not (ending.failed or ending.is_unfinished):
                ending = replace(ending, exit_code=0)
            done = Line(self._workspace, ending)
            yield from done.operations(text, start)
            verdict = done.verdicts[script.commands.index(running)] if running else Verdict()
            found.has_run = verdict.ran is not False and not verdict.unopened
            found.has_failed = verdict.ran is True and verdict.succeeded is False
            is_lasting = tool in _LASTING_SHELLS or self._editor.is_windowed
            is_lasting = is_lasting or (is_bare_cd and ending.exit_code is None)
            if ending.folder:
                yield Operation("locate", joined(start, done.folder), ending.folder)
            if ending.folder or (is_lasting and done.folder):
                yield Operation("enter", ending.folder or joined(start, done.folder))

        found._outcome = outcome

    def _cell(self, found: Effects, code: str) -> None:
        """Python, as a notebook's kernel takes it."""
        magic, _, body = code.lstrip().partition("\n")
        if written := re.fullmatch(r"%%(?:write)?file +(-a +)?(\S+) *", magic):
            edits = [Operation("append" if written[1] else "write", written[2], text=body)]
            _note(found, edits)
            found._outcome = lambda ending: editors.settled(edits, ending)
            return
        if re.fullmatch(r"%%(?:ba)?sh *", magic):
            self._shell(found, "", body, {})
            return
        plain = _MAGIC.sub(lambda line: line[1] + (f"os.system({line[3]!r})" if line[2] == "!" else "pass"), code)

        def operations(ending: Ending | None) -> Iterable[Operation]:
            said = ending or Ending()
            has_crashed = said.failed or "Traceback (most recent call last)" in said.output
            succeeded = None if said.is_unfinished else not has_crashed
            call = Invocation(Command(), said, succeeded, None, lambda _: None, self._workspace.is_folder)
            program = Program(plain, next(iter(re.findall(r'File "(<\w+>)"', said.output)), "Cell"))
            return () if said.is_refused else Line(self._workspace, ending).python(program, call)

        _code(found, code)
        _note(found, list(operations(None)))
        found._outcome = operations


def _note(found: Effects, operations: list[Operation]) -> None:
    for verb, path, source, text, *_ in (each.within("") for each in operations):
        if isinstance(path, Unnamed) or path.endswith(REPOSITORY) or path == ".":
            continue
        if verb in WRITING or verb in ("restore", "reset"):
            found.writes[path] = text or None if verb in ("write", "create") else None
        found.deletes += [path] if verb in ("delete", "clear") else [source] if verb == "move" else []


def _run(found: Effects, command: Command, reader: Line, folder: str) -> bool:
    """Whether this runs code, as opposed to one of the usual utilities."""
    line, interpreted = " ".join([command.program, *command.words[1:]]), _INTERPRETERS.fullmatch(command.program)
    if command.program in _UTILITIES or not command.words or command.option("-m") == "pip":
        return False
    is_test = _TESTS.search(line if interpreted else " ".join([command.program, *command.words[1:3]]))
    is_test = is_test or _TEST_RUNNER.search(" ".join(command.launched[:3]))
    if command.program in _INSTALLERS and not is_test and "run" not in command.operands:
        return False
    inline = command.option("-c", "-e") or command.heredoc
    inline = inline if inline and interpreted and reader.may_read(inline) else ""
    is_local = "/" in command.words[0] and not interpreted
    name = command.words[0] if is_local else "".join(command.operands[:1])
    script = None if inline else reader.text_of(joined(folder, name))
    _code(found, script.text if script else inline)
    found.runs, found.is_test = line[:200], found.is_test or bool(is_test)
    return True


def _code(found: Effects, code: str) -> None:
    paths = [text for text in _LITERAL.findall(code) if is_path(text) and re.search(r"/|\.\w{1,4}$", text)]
    found.reads += map(posixpath.normpath, paths)
    found.imports += _IMPORT.findall(code)
    found.imports += re.findall(r"""["'=]([a-z_]\w+(?:\.[a-z_]\w+)+)["'\s]""", code)  # a module named in a setting
    found.runs = found.runs or "code"


def _git(found: Effects, command: Command) -> None:
    verb, rest, _ = git.subcommand(command.words)
    if branch := command.option("-b", "-c", "branch") if verb in ("checkout", "switch", "branch") else None:
        found.sets.append(f"branch {branch}")
    elif verb in ("checkout", "switch", "merge", "rebase", "log", "push"):
        found.needs += [f"branch {name}" for name in rest if not name.startswith("-")]
    found.needs += {"commit": ["git index"], "push": ["git commit"], "stash": ["git stash"]}.get(verb, [])
    found.sets += {"add": ["git index"], "commit": ["git commit"], "stash": ["git stash"]}.get(verb, [])


def runs_code(tool: str, input: str) -> bool:
    """Whether a call's result is what a shell or an interpreter printed."""
    given, named = arguments if isinstance(arguments := parsed(input), dict) else {}, set(words(tool))
    return bool(named & _RUN_CODE and (not given or "code" in given)) or command_of(given) is not None


def command_of(arguments: dict[str, Any]) -> str | None:
    name = next((name for name in _COMMAND_FIELDS if arguments.get(name)), None)
    if name == "commands" and isinstance(arguments[name], list):
        return "\n".join(map(str, arguments[name]))
    return None if name is None else _joined(arguments[name])


def _joined(command: Any) -> str:
    """A command given as a list is either `["bash", "-lc", script]`, its words, or several commands."""
    if not isinstance(command, list):
        return str(command)
    parts = list(map(str, command))
    if len(parts) == 3 and posixpath.basename(parts[0]) in SHELLS and parts[1] in ("-c", "-lc"):
        return parts[2]
    return "\n".join(parts) if " " in parts[0] else shlex.join(parts)


def _is_python(text: str) -> bool:
    return "<<" not in text and " -c " not in text and bool(_PYTHON.search(text))


def is_path(word: str) -> bool:
    return len(word) < 300 and bool(_PATH.fullmatch(word) and re.search(r"/|\.[A-Za-z]|^[A-Z]\w*file$", word))


def same_file(a: str, b: str) -> bool:
    """The working folder is seldom known, so a relative path matches any that ends in it."""
    short, long = sorted((a, b), key=len)
    return a == b or (not short.startswith("/") and long.endswith("/" + short))

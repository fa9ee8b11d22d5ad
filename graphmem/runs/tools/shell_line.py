"""What a shell line does to files: each command's operations, from its folder, as far as the result bears them out."""

import posixpath
import re
import shlex
from collections import Counter
from functools import cache

from graphmem.runs.tools import flow, git, programs, python_code, shell
from graphmem.runs.tools.ending import Ending
from graphmem.runs.tools.flow import Verdict
from graphmem.runs.tools.invocation import Invocation, Text
from graphmem.runs.tools.operations import Operation, Operations, joined, unnamed
from graphmem.runs.tools.python_code import Program
from graphmem.runs.tools.shell_commands import SHELLS, Command, Script
from graphmem.runs.tools.shell_words import Pattern
from graphmem.runs.tools.workspace import Workspace

_PYTHON = re.compile(r"python[\d.]*|pypy3?")
_LONG_ENTRY = re.compile(r"[-dl][-rwxsStT]{9}\S* .{10,80}? (?:\d\d:\d\d|\d{4}) (.+?)(?: -> .*)?$")
_MAX_READINGS = 8  # of one script, in one step
_MAX_NESTING = 3  # of scripts that run scripts
_MAX_OUTPUT_READINGS = 100  # commands of one step that are shown its whole output
_MAX_CODE = 500_000  # characters of scripts, programs and patches that are read for one step
_MAX_LISTED = 2_000


def folders(script: Script, verdicts: list[Verdict] | None = None) -> dict[Command | None, str]:
    """The folder after each `cd`, from the one in which the line begins."""
    found: dict[Command | None, str] = {None: ""}
    left: dict[Command | None, Command | None] = {}  # for `popd` and `cd -`: the `cd` that was in force before
    for index, command in enumerate(script.commands):
        if command.program in ("cd", "pushd", "popd"):
            before, target = command.after_cd, next((w for w in command.words[1:] if w not in ("-P", "-L", "--")), "~")
            if verdicts and False in (verdicts[index].ran, verdicts[index].succeeded):
                found[command], left[command] = found[before], left.get(before)
            elif command.program == "popd" or target == "-":
                found[command], left[command] = found[left.get(before)], left.get(left.get(before))
            else:
                found[command], left[command] = joined(found[before], target), before
    return found


class Line:
    """Reads the shell lines and programs of one step. With no ending, it gives all that they try to do."""

    def __init__(self, workspace: Workspace, ending: Ending | None) -> None:
        self._workspace, self._ending = workspace, ending
        self._written: dict[str, Text] = {}  # by this step, while the workspace has not been told
        self._readings = Counter[str]()
        self._output_readings, self._characters_left = 0, _MAX_CODE
        self.verdicts: list[Verdict] = []  # of the commands of the outermost line
        self.folder = ""  # where the line leaves the shell

    def text_of(self, path: str) -> Text | None:
        """Running one script over and over in a step shows nothing new."""
        known = self._written.get(path) or self._workspace.text_of(path)
        self._readings[path] += 1
        return known if known and self._readings[path] <= _MAX_READINGS and self.may_read(known.text) else None

    def may_read(self, text: str) -> bool:
        self._characters_left -= len(text)
        return self._characters_left >= 0

    def operations(self, text: str, start: str = "", ending: Ending | None = None, depth: int = 0) -> Operations:
        script, ending = shell.parse(text), ending or self._ending
        if ending and ending.is_refused:
            self.verdicts = [Verdict(False)] * len(script.commands)
            return
        verdicts = flow.verdicts(script, ending, self._loud(script, start)) if ending else None
        after_cd = folders(script, verdicts)
        prints: dict[Command | None, str | None] = {}
        unsure: dict[Command | None, str] = {}  # by a `cd` that may not have happened: the folder if it did not
        for index, command in enumerate(script.commands):
            verdict, cd = verdicts[index] if verdicts else Verdict(), command.after_cd
            outcomes = verdict.ran, verdict.succeeded
            if command in after_cd and (cd in unsure or (None in outcomes and False not in outcomes)):
                unsure[command] = unsure.get(cd, after_cd[cd])
            places = [after_cd[cd], unsure[cd]] if cd in unsure and verdict.ran else [after_cd[cd]]
            for folder in dict.fromkeys(joined(start, place) for place in places if verdict.ran is not False):
                call = self._invocation(command, verdict, folder, ending or Ending(), prints.get(command.piped_from))
                prints[command] = programs.printed(call) if verdict.succeeded is not False else None
                for operation in self._command(call, verdict, prints[command], folder, depth):
                    if ending is None and operation.text is not None and operation.verb == "write":
                        self._written[operation.path] = Text(operation.text)
                    is_placed = len(places) == 1 or (operation.path.startswith("/") and not folder.startswith("/"))
                    yield operation.doubted(unless=verdict.ran and is_placed)
        if not script.is_whole or (depth == 0 and self._characters_left < 0):
            yield unnamed("files in a command too large to read")
        if depth == 0:
            self.folder, self.verdicts = after_cd[script.last_cd], verdicts or []
            yield from _shown(script, after_cd, ending) if ending else ()

    def python(self, program: Program, call: Invocation, folder: str = "", depth: int = 0) -> Operations:
        is_heard = self._ending is not None and call.command.shows_output
        for found in python_code.operations(program, call.ending, call.succeeded, is_heard):
            if isinstance(found, Operation) and found.may_go_into:
                for placed in programs.placed(found.verb, [found.source], found.path, call):
                    yield placed.within(folder).doubted(unless=found.is_certain)
            elif isinstance(found, Operation):
                yield found.within(folder)
            elif depth < _MAX_NESTING:
                line = found.words if isinstance(found.words, str) else shlex.join(found.words)
                inner = self.operations(line, joined(folder, found.folder), self._ending and Ending(), depth + 1)
                yield from (operation.doubted() for operation in inner)

    def _loud(self, script: Script, start: str) -> set[Command]:
        """The Python programs that cannot fail without a traceback."""
        written = {path: c.heredoc for c in script.commands for path in c.outputs if c.heredoc and c.program == "cat"}
        after_cd, found = folders(script), set()
        may_exit = cache(python_code.may_exit)
        for command in (command for command in script.commands if command.shows_errors):
            if _PYTHON.fullmatch(command.program) and not command.option("-m"):
                name = "".join(command.operands[:1])
                known = self._workspace.text_of(joined(joined(start, after_cd[command.after_cd]), name))
                code = command.option("-c") or written.get(name) or (known.text if known else command.heredoc)
                if code and not may_exit(code):
                    found.add(command)
        return found

    def _invocation(
        self, command: Command, verdict: Verdict, folder: str, ending: Ending, piped: str | None
    ) -> Invocation:
        stdin = command.heredoc if command.heredoc is not None else piped
        stdin = stdin if stdin is None or command.program == "cat" or self.may_read(stdin) else None
        if command.inputs:
            known = self.text_of(joined(folder, command.inputs[-1]))
            stdin = known.text if known else None
        is_script = _PYTHON.fullmatch(command.program) or "/" in "".join(command.words[:1])
        if is_script or command.program in ("git", "patch"):
            self._output_readings += 1
            ending = ending if self._output_readings <= _MAX_OUTPUT_READINGS else Ending(is_cut=True)
        return Invocation(
            command,
            ending,
            verdict.succeeded,
            stdin,
            lambda path: self.text_of(joined(folder, path)),
            lambda path: self._workspace.is_folder(joined(folder, path)),
        )

    def _command(self, call: Invocation, verdict: Verdict, prints: str | None, folder: str, depth: int) -> Operations:
        command = call.command
        if verdict.unopened in command.inputs:
            return
        # The shell opens a command's files before it starts the program, whatever becomes of that.
        only_prints = command.program in ("", "echo", "printf") or command.words == ["cat"]
        for path, appends in command.outputs.items():
            if path == verdict.unopened or (only_prints and verdict.succeeded is False):
                return
            text = prints if path == command.stdout else None
            opened = Operation("append" if appends else "write", path, text=text).within(folder)
            yield opened.doubted(unless=not only_prints or verdict.succeeded or not command.words)
        if not command.words or verdict.unopened:
            return
        if (run := self._script(call, folder, depth)) is not None:
            yield from run
            return
        knows_failure = command.program in ("git", "patch")
        for operation in git.operations(call) if command.program == "git" else programs.operations(call):
            if verdict.succeeded is not False or knows_failure:
                yield operation.within(folder).doubted(unless=verdict.succeeded is not None)
            elif command.program in programs.ONE_BY_ONE:
                yield from (each.within(folder) for each in _despite_failure(operation, call, verdict))

    def _script(self, call: Invocation, folder: str, depth: int) -> Operations | None:
        """What the code that a command runs does. None if it runs none that is known."""
        command, program = call.command, call.command.program
        is_python, is_shell = bool(_PYTHON.fullmatch(program)), program in (*SHELLS, "source", ".")
        if program in ("node", "ruby"):
            return (each.within(folder) for each in python_code.guessed(command.option("-e") or call.stdin or ""))
        if not (is_python or is_shell or "/" in command.words[0]) or (is_python and command.option("-m")):
            return None
        name, *given = (command.operands or ["-"]) if is_python or is_shell else command.words
        if is_python and (inline := command.option("-c")) is not None:
            return self.python(Program(inline, "<string>", given), call, folder, depth)
        if is_python and ("-" in command.words[1:3] or name == "-"):
            return self.python(Program(call.stdin or "", "<stdin>", command.operands), call, folder, depth)
        if not (known := call.text_of(name)):
            return None
        if is_python or (not is_shell and (name.endswith(".py") or "python" in known.text.partition("\n")[0])):
            found = self.python(Program(known.text, name, given), call, folder, depth)
        elif depth < _MAX_NESTING and (is_shell or name.endswith(".sh") or re.match(r"#!.*sh\b", known.text)):
            code = None if call.succeeded is None else int(not call.succeeded)
            output = call.ending.output if command.shows_errors or command.shows_output else ""
            ending = Ending(output, bool(code), code, is_unfinished=call.ending.is_unfinished, is_cut=True)
            found = self.operations(known.text, folder, self._ending and ending, depth + 1)
        else:
            return None
        return (operation.doubted(unless=known.is_exact) for operation in found)


def _despite_failure(operation: Operation, call: Invocation, verdict: Verdict) -> Operations:
    """`rm a b` deletes a, though b is missing."""
    program, operands = call.command.program, call.command.operands
    if not operands:
        return
    if len(operands) <= (2 if program in ("cp", "mv", "sed", "perl", "chmod", "chown") else 1):
        yield from [operation.doubted()] if isinstance(operands[-1], Pattern) and not verdict.failed_on else ()
    elif verdict.failed_on:
        own = (operation.path, operation.source, operands[-1] if program in ("cp", "mv") else "")
        blamed = [verdict.failed_on[name] for name in own if name in verdict.failed_on]
        yield from () if any(blamed) else [operation.doubted(unless=not blamed)]
    elif not re.search(rf"(?m)^{program}: (?:-e |invalid|unrecognized|illegal|target)", call.ending.output[:2000]):
        yield operation.doubted()


def _shown(script: Script, after_cd: dict[Command | None, str], ending: Ending) -> Operations:
    """The files that a listing shows to be there, and the folder that `pwd` prints."""
    printing = [c for c in script.commands if c.words and c.program != "cd" and not c.piped_from]
    lines = list(ending.lines)[:_MAX_LISTED]
    if printing and printing[0].program == "pwd" and printing[0].shows_output and re.fullmatch(r"/[^:]+", lines[0]):
        yield Operation("locate", after_cd[printing.pop(0).after_cd] or ".", lines.pop(0))
    if len(printing) != 1 or printing[0].outputs or ending.failed:
        return
    command, folder = printing[0], after_cd[printing[0].after_cd]
    if command.program == "ls" and len(command.operands) < 2 and not any(line.endswith(":") for line in lines):
        listed = "".join(command.operands)
        is_long = any(re.match(r"-\w*l", word) for word in command.words)
        entries = filter(None, map(_LONG_ENTRY.match, (line[:300] for line in lines)))
        names = [entry[1] for entry in entries] if is_long else " ".join(lines).split()[:_MAX_LISTED]
        within = "" if isinstance(listed, Pattern) or listed in names else listed
        paths = [posixpath.join(within, name) for name in names if name not in (".", "..")]
    elif command.program == "find" and not {"-exec", "-delete", "-printf"} & set(command.words):
        paths = lines
    elif command.program in ("grep", "rg"):
        paths = [line.partition(":")[0] for line in lines if re.match(r"[^\s:]*/[^\s:]*\.\w+(?::|$)", line[:300])]
    else:
        return
    yield from (Operation("see", path).within(folder) for path in paths if re.fullmatch(r"[\w@+./-]{1,300}", path))

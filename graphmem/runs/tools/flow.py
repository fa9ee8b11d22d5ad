"""Which commands of a shell line ran and which succeeded, from its exit code and its messages.

A way through the line is possible if it agrees with the result. What holds on every possible way is certain.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

from graphmem.runs.tools.ending import Ending
from graphmem.runs.tools.programs import COMPILERS
from graphmem.runs.tools.shell_commands import Command, Script

# These are quick, and say so when they fail.
_COMPLAINING = frozenset(
    """: apply_patch applypatch awk cat cd chmod chown cp date dd echo export find head install ln ls mkdir mv nl patch
    popd printf pushd pwd rm rmdir sed set sort tail tee touch tr true truncate unlink unset wc""".split()
)
_QUIET_GIT = re.compile(r"--(?:quiet|exit-code|check)$|(?:grep|commit|merge|rebase|pull|push|fetch|clone|cherry-pick)$")
_SHELL = r"(?:\S*/)?(?:-?(?:ba|da|z|k)?sh|\(eval\)|\S+\.sh)(?::\ ?(?:-c|eval))?(?::\ ?(?:line\ )?(?P<line>\d{1,9}))?"
_SYNTAX_ERROR = re.compile(
    rf"""^{_SHELL}:\ (?:eval:\ )?
        (?:[sS]yntax\ error(?:\ near|:\ (?!operand|invalid))|unexpected\ EOF|parse\ error|unmatched)""",
    re.VERBOSE,
)
_BY_SHELL = re.compile(rf"{_SHELL}:\ ?(?!warning)(?P<message>.+)", re.VERBOSE)
_BY_PROGRAM = re.compile(r"(?:\S*/)?(?P<program>[\w.+-]+):(?:\d+:)? (?!warning)(?P<message>.+)")
_NOT_OPENED = re.compile(
    r"""cannot\ (?:create|open)\ (?P<a>[^:]+):
      | (?:no\ such\ file\ or\ directory|permission\ denied|is\ a\ directory|command\ not\ found):\ (?P<b>.+)
      | (?P<c>[^:]+):\ (?:No\ such\ file|Permission\ denied|(?:Is|Not)\ a\ directory|Read-only|(?:command\ )?not\ found
            |cannot\ (?:overwrite|execute)|ambiguous\ redirect|Operation\ not\ permitted)""",
    re.VERBOSE,
)
_NAME = re.compile(r"""['‘`"]([^'‘’`"]{1,500})['’"]|([^\s:'‘’`"]+)""")
# The complaints that do not begin with their program's name.
_SIGNS_OF_FAILURE = {
    "patch": re.compile(r"Hunk #\d+ FAILED|\d+ out of \d+ hunks? (?:FAILED|ignored)|can't find file to patch"),
    "apply_patch": re.compile(r"Failed to (?:find|read|write|delete|apply)|Invalid (?:patch|hunk)|apply_patch verif"),
    "git": re.compile(r"No stash entries found|You do not have the initial commit|usage: git |CONFLICT \("),
    "python": re.compile(r"Traceback \(most recent call last\)|(?:Syntax|Indentation|Tab)Error\b"),
    "cc": re.compile(r"(?:\S+:\d+|cc1\w*|collect2|gcc|g\+\+|clang|gfortran|f951): (?:[fF]atal )?[eE]rror: |Error: "),
}
_MAX_MESSAGE = 1_000


class Verdict(NamedTuple):
    """Of one command. None is for what the result does not show."""

    ran: bool | None = True
    succeeded: bool | None = True  # given that it ran
    failed_on: Mapping[str, bool] = {}  # the operands that complaints name, and whether those are surely its own
    unopened: str | None = None  # the file of a redirection that failed, so that its program never started


class _Evidence(NamedTuple):
    failed: bool = False  # if it ran
    is_suspect: bool = False  # a complaint may be its own
    has_run: bool | None = None  # the result has a line that only it would print, or lacks one that it must
    failed_on: Mapping[str, bool] = {}
    unopened: str | None = None


def verdicts(script: Script, ending: Ending, reports_failure: set[Command]) -> list[Verdict]:
    """`reports_failure` has the commands, besides the usual utilities, that would not fail in silence."""
    count = _count_parsed(script, ending)
    commands, unread = script.commands[:count], [Verdict(False)] * (len(script.commands) - count)
    evidence = list(_evidence(commands, ending))
    has_started = bool(unread) or any(each.failed or each.is_suspect or each.has_run for each in evidence)
    is_doubted = ending.may_be_refused and not has_started
    is_known = (ending.exit_code is not None or is_doubted) and script.is_whole and not unread
    end = script.end(ending.failed) if is_known else None
    cleared = (command for command, signs in zip(commands, evidence, strict=True) if not signs.is_suspect)
    reliable = {command for command in cleared if _complains(command) or command in reports_failure}
    not_last = {command for command in reliable if command.on_failure.index != end}
    complaints, nothing = [each._replace(has_run=None) for each in evidence], [_Evidence()] * count
    # Where the result contradicts itself, the weaker signs give way.
    tries = [(evidence, reliable), (complaints, reliable), (complaints, not_last), (complaints, set[Command]())]
    tries += [(nothing, reliable), (nothing, set())]
    solutions = (_solve(commands, *each, end) for each in tries)
    found = next(filter(None, solutions), [Verdict(None, None)] * count)
    is_stopped = False
    for index, (command, verdict) in enumerate(zip(commands, found, strict=True)):
        is_slow = bool(command.words) and not _is_quick(command)
        if is_slow and (ending.is_unfinished or command.in_background):
            verdict = verdict._replace(succeeded=verdict.succeeded and None)
        if is_stopped or is_doubted or command.is_garbled or (ending.is_unfinished and not ending.output):
            verdict = verdict._replace(ran=verdict.ran and None)
        is_stopped |= is_slow and ending.is_unfinished and not command.in_background
        found[index] = verdict
    return found + unread


def _count_parsed(script: Script, ending: Ending) -> int:
    """How many commands come before the line on which the shell met a syntax error."""
    commands = script.commands
    garbled = next((index for index, command in enumerate(commands) if command.is_garbled), None)
    error = next(filter(None, (_SYNTAX_ERROR.match(line[:_MAX_MESSAGE]) for line in ending.lines)), None)
    if ending.exit_code == 0 and garbled is None:
        return len(commands)
    if error is None or re.match(r"\S+\.sh:", error[0]):
        return garbled if garbled is not None and ending.exit_code == 2 else len(commands)
    if garbled is not None:
        return garbled
    if any(command.program in ("eval", "source", ".", "ssh", "docker") for command in commands):
        return len(commands)  # the error may be another shell's
    line = int(error["line"] or 1)
    return next((index for index, command in enumerate(commands) if command.last_line >= line), len(commands))


def _is_quick(command: Command) -> bool:
    is_local_git = command.program == "git" and not any(map(_QUIET_GIT.match, command.words[1:]))
    return command.program in _COMPLAINING or is_local_git


def _complains(command: Command) -> bool:
    """Whether the lack of a complaint shows that it succeeded."""
    if not command.words:
        return bool(command.outputs)
    is_forced = command.program in ("rm", "mkdir") and any(re.match(r"-\w*[fp]", word) for word in command.words)
    hardly_fails = is_forced or command.program in (":", "true", "echo", "printf", "export", "set")
    return (_is_quick(command) or command.program in COMPILERS) and (command.shows_errors or hardly_fails)


def _family(program: str) -> str:
    if program.startswith("python"):
        return "python"
    return "cc" if program in COMPILERS else "apply_patch" if program == "applypatch" else program


def _complaints(ending: Ending) -> tuple[dict[str, list[set[str]]], set[str]]:
    """By program, the words of each complaint; and the files and programs that the shell could not open."""
    complaints, unopened = defaultdict[str, list[set[str]]](list), set[str]()
    for line in (line[:_MAX_MESSAGE] for line in ending.lines):
        if by_shell := _BY_SHELL.match(line):
            line = by_shell["message"]
            if (file := _NOT_OPENED.match(line)) and not line.startswith("cd:"):
                unopened.add(file["a"] or file["b"] or file["c"])
                continue
        if family := next((family for family, sign in _SIGNS_OF_FAILURE.items() if sign.match(line)), None):
            complaints[family].append(set())
        elif (said := _BY_PROGRAM.match(line)) and not said["message"].startswith("created directory"):
            program = "git" if said["program"] in ("fatal", "error") else _family(said["program"])
            complaints[program].append({(a or b).rstrip("/") for a, b in _NAME.findall(said["message"])})
    return complaints, unopened


def _evidence(commands: list[Command], ending: Ending) -> Iterator[_Evidence]:
    """A complaint is put down to a command if it can be no other's."""
    complaints, unopened = _complaints(ending)
    operands = {c: c.operands[1:] if c.program == "git" else c.operands for c in commands if _is_heard(c)}
    programs = Counter(_family(command.program) for command in operands)
    naming = Counter((_family(c.program), word.rstrip("/")) for c, words in operands.items() for word in words)
    blamed = {(program, word) for program, said in complaints.items() for words in said for word in words}
    unexplained = {p for p, said in complaints.items() if any(not any((p, w) in naming for w in each) for each in said)}
    echoes = Counter(map(_echo, commands))
    opening = Counter(name for command in commands for name in {*command.inputs, *command.outputs})
    for command in commands:
        program, line = _family(command.program), _echo(command)
        file = next((name for name in (*command.inputs, *command.outputs) if name in unopened), None)
        if file is not None and opening[file] == 1:
            yield _Evidence(True, True, unopened=file)
        elif command.words and command.words[0] in unopened:
            yield _Evidence(True, True, unopened=command.words[0])
        elif line and echoes[line] == 1 and (line in ending.lines or (ending.output and not ending.is_cut)):
            yield _Evidence(has_run=line in ending.lines or (None if line in ending.output else False))
        elif command in operands:
            keys = {word: (program, word.rstrip("/")) for word in operands[command]}
            named = {word: naming[key] == 1 for word, key in keys.items() if key in blamed}
            is_named, is_alone = any(named.values()), program in complaints and programs[program] == 1
            is_suspect = bool(named) or program in unexplained or file is not None
            is_suspect |= program in complaints and (program == "patch" or "apply" in command.words[1:2])
            has_run = is_named and program != "git" and not command.in_background  # any program may say "error:"
            yield _Evidence(is_named or is_alone, is_suspect, has_run or None, named)
        else:
            yield _Evidence(is_suspect=file is not None)


def _is_heard(command: Command) -> bool:
    """Whether its complaints may be in the result. A traceback is at the end, and so comes through `tail`."""
    return command.shows_errors or (not command.outputs and _family(command.program) in _SIGNS_OF_FAILURE)


def _echo(command: Command) -> str | None:
    """The line that it prints, if that is fixed and telling."""
    if command.program != "echo" or not command.shows_output or any(type(w) is not str for w in command.words):
        return None
    line = " ".join(command.words[1:]).strip()
    return line if re.search(r"[^\W\d]{2}", line) and not re.search(r"^-[neE]|[\\\n]", line) else None


def _solve(
    commands: list[Command], evidence: list[_Evidence], reliable: set[Command], end: int | None
) -> list[Verdict] | None:
    """None if no way agrees with all of this. `end` is the index at which the line is known to have ended."""
    count = len(commands)
    known_before = [0, *accumulate(bool(each.has_run) for each in evidence)]
    ways: list[dict[bool, int]] = [{} for _ in commands]  # from each command, on success and on failure
    for index in reversed(range(count)):
        command, signs = commands[index], evidence[index]
        for succeeds, label in ((True, command.on_success), (False, command.on_failure)):
            always_fails = signs.failed or command.program == "false"
            is_possible = not always_fails if succeeds else always_fails or command not in reliable
            target = min(label.index, count)
            arrives = bool(ways[target]) if index < target < count else end in (None, label.index)
            skips_one_that_ran = known_before[target] > known_before[index + 1]
            if is_possible and arrives and not skips_one_that_ran and signs.has_run is not False:
                ways[index][succeeds] = target
    if not ways or not ways[0]:
        return None
    found, reached, furthest = [], {0}, 0
    for index, (way, signs) in enumerate(zip(ways, evidence, strict=True)):
        if index not in reached:
            found.append(Verdict(False))
            continue
        succeeded = next(iter(way)) if len(way) == 1 else None
        found.append(Verdict(True if furthest <= index else None, succeeded, signs.failed_on, signs.unopened))
        reached.update(way.values())
        furthest = max(furthest, *way.values())
    return found

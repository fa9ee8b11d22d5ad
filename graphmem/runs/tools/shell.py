"""A shell line as simple commands, and which follows which on success and on failure. Nothing is run."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from graphmem.runs.tools.shell_commands import SHELLS, Command, Label, Script, inner_script, unwrapped, with_options
from graphmem.runs.tools.shell_syntax import HEREDOC, HERESTRING, NOT, Syntax, syntax
from graphmem.runs.tools.shell_words import Unknown, Variables, Words

if TYPE_CHECKING:
    from tree_sitter import Node

_JOINED = {"list", "pipeline", "redirected_statement", "negated_command"}
_REDIRECTS = {"file_redirect", "herestring_redirect", "heredoc_redirect"}
_MAX_DEPTH = 40  # of constructs within constructs
_MAX_REPEATED_WORK = 5_000  # that loops, functions and inner shells may add: one for a command, and for eight bytes
_MAX_CACHED_LENGTH = 20_000


def commands(text: str) -> list[list[str]]:
    """The words of each simple command of a shell line, in order.

    Quotes, redirections, assignments and wrappers such as `sudo` are left out, and `bash -c` is opened up.

    Example:
        >>> from graphmem.runs.tools.shell import commands
        >>> commands("cd app && X=1 sudo make 'all docs' > log | tail")
        [['cd', 'app'], ['make', 'all docs'], ['tail']]
    """
    return [list(map(str, command.words)) for command in parse(text).commands if command.words]


def parse(text: str) -> Script:
    """The result may be shared, and must not be changed."""
    return _cached(text) if len(text) <= _MAX_CACHED_LENGTH else _Reader(text).script


@lru_cache(maxsize=256)
def _cached(text: str) -> Script:
    return _Reader(text).script


class _Next(NamedTuple):
    success: Label
    failure: Label
    abort: Label | None  # where `set -e` goes on a failure; None within a condition


@dataclass
class _Shell:
    """What a subshell inherits, and cannot change for its parent."""

    ends: _Next
    variables: Variables = field(default_factory=dict)
    after_cd: Command | None = None
    options: frozenset[str] = frozenset()


@dataclass
class _Unit:
    """A command or a construct, with the operator before it."""

    operator: str
    node: "Node | None" = None
    redirects: list["Node"] = field(default_factory=list)
    is_negated: bool = False


class _Reader:
    def __init__(self, text: str) -> None:
        self._commands: list[Command] = []
        self._syntax = syntax(text)
        self._functions: dict[str, tuple[Node, Syntax]] = {}
        self._work_left, self._depth, self._is_whole = len(text) + _MAX_REPEATED_WORK, 0, self._syntax.is_whole
        self._shell = _Shell(ends := _Next(Label(), failure := Label(), failure))
        self._around = Command()  # the streams that the enclosing constructs give a command
        self._program(ends)
        self.script = Script(self._commands, self._is_whole, self._shell.after_cd)
        ends.success.index, ends.failure.index = self.script.end(failed=False), self.script.end(failed=True)

    def _program(self, ends: _Next) -> None:
        """The shell reads a line, with all that it leaves open, and runs it before it reads the next."""
        root, source = self._syntax.root, self._syntax.source
        nodes = [root] if root.is_error else root.children
        newlines = [found.start() for found in re.finditer(b"\n", source)]
        starts = [(node, len(self._commands)) for node in self._sequence(nodes, ends)]
        broken = next((node.start_byte for node in nodes if node.has_error), len(source) + 1)
        stop, next_line, last_line, is_garbled = len(self._commands), -1, 0, False
        for node, start in reversed(starts):
            if (line := bisect_left(newlines, node.end_byte - 1)) != next_line:
                last_line, is_garbled = line + 1, line >= bisect_left(newlines, broken) and broken <= len(source)
            for command in self._commands[start:stop]:
                command.last_line, command.is_garbled = last_line, command.is_garbled or is_garbled
            stop, next_line = start, bisect_left(newlines, node.start_byte)

    def _sequence(self, nodes: Sequence["Node"], after: _Next) -> Iterator["Node"]:
        """Reads statements that follow each other, and gives each just before it is read."""
        statements = [(n, nodes[i + 1 : i + 2]) for i, n in enumerate(nodes) if n.is_named and n.type != "comment"]
        if not statements:
            self._add(Command([":"] if nodes else []), after)
        for node, following in statements:
            yield node
            then = Label()
            own = after if node is statements[-1][0] else _Next(then, then, after.abort)
            if following and following[0].type == "&":
                with self._subshell(own := _Next(own.success, own.success, None), in_background=True):
                    self._statement(node, own)
            else:
                self._statement(node, own)
            self._place(then)

    def _block(self, nodes: Sequence["Node"], after: _Next) -> None:
        for _ in self._sequence(nodes, after):
            pass

    def _statement(self, node: "Node", after: _Next) -> None:
        """Pipelines that are joined by && and ||."""
        pipelines: list[list[_Unit]] = []
        for unit in _units(node, self._syntax.source):
            if unit.operator in ("|", "|&") and pipelines:
                pipelines[-1].append(unit)
            else:
                pipelines.append([unit])
        starts, exits = [Label() for _ in pipelines], []
        success, failure = after.success, after.failure
        for pipeline, start in zip(reversed(pipelines), reversed(starts), strict=True):
            exits.append(_Next(success, failure, None))
            success, failure = (success, start) if pipeline[0].operator == "||" else (start, failure)
        stops = "e" in self._shell.options and after.abort and not pipelines[-1][0].is_negated
        exits[0] = after._replace(failure=after.abort) if stops and after.abort else after
        for pipeline, start, own in zip(pipelines, starts, reversed(exits), strict=True):
            self._place(start)
            with self._perhaps(pipeline[0].operator == "||"):
                self._pipeline(pipeline, _Next(own.failure, own.success, None) if pipeline[0].is_negated else own)

    def _pipeline(self, units: list[_Unit], after: _Next) -> None:
        if len(units) == 1:
            return self._unit(units[0], after)
        source, has_pipefail = self._around.piped_from, "pipefail" in self._shell.options
        for unit in units:
            then, start, is_last = Label(), len(self._commands), unit is units[-1]
            own = after if is_last and not has_pipefail else _Next(then, then, None)
            with self._subshell(own, shows_output=is_last, piped_from=source):
                self._unit(unit, own)
            is_simple = unit.node is not None and unit.node.type == "command" and len(self._commands) > start
            source = self._commands[-1] if is_simple else Command()
            self._place(then)
        if has_pipefail:
            self._add(Command(), after)
        return None

    def _unit(self, unit: _Unit, after: _Next) -> None:
        node = unit.node
        is_simple = node is not None and node.type in ("command", "variable_assignment", "test_command")
        self._work_left -= 1 + sum(map(_cost, [*unit.redirects, *([node] if node and is_simple else [])]))
        if self._depth >= _MAX_DEPTH or self._work_left < 0:
            self._is_whole = False
            return self._add(Command(), after)
        self._depth += 1
        if node is None or node.type == "command":
            self._simple(node.children if node else [], unit.redirects, after)
        elif unit.redirects:
            self._redirect(opening := Command(), unit.redirects)
            with self._streams_of(opening, after):
                self._construct(node, after)
        else:
            self._construct(node, after)
        self._depth -= 1
        return None

    def _construct(self, node: "Node", after: _Next) -> None:
        children = node.children
        match node.type:
            case "subshell":
                with self._subshell(after):
                    self._block(children, after)
            case "compound_statement" if children[0].type == "{":
                self._block(children, after)
            case "do_group" | "ERROR":
                self._block(children, after)
            case "if_statement":
                with self._perhaps():
                    self._if(children, after)
            case "for_statement" | "c_style_for_statement" | "while_statement":
                self._loop(node, after)
            case "case_statement":
                for item in (child for child in children if child.type == "case_item"):
                    body = item.children[next((i for i, c in enumerate(item.children) if c.type == ")"), 0) :]
                    self._add(Command(), _Next(chosen := Label(), other := Label(), None))
                    self._place(chosen)
                    with self._perhaps():
                        self._block(body, after)
                    self._place(other)
                self._add(Command(), after._replace(failure=after.success))
            case "function_definition" | "variable_assignment" | "variable_assignments" | "declaration_command":
                name, definition = node.child_by_field_name("name"), node.child_by_field_name("body")
                if name and definition:
                    self._functions[self._words().text(name)] = definition, self._syntax
                start = len(self._commands)
                for assignment in (each for each in (node, *children) if each.type == "variable_assignment"):
                    self._words().assign(assignment)
                self._add(Command(), after if len(self._commands) > start else after._replace(failure=after.success))
            case "test_command":
                self._add(Command(self._words().text(node).split()), after)
            case _:
                self._add(Command(), after)

    def _if(self, children: list["Node"], after: _Next) -> None:
        clauses = [child.children for child in children if child.type in ("elif_clause", "else_clause")]
        own = [child for child in children if child.type not in ("elif_clause", "else_clause")]
        for clause in (own, *clauses):
            then = next((index for index, child in enumerate(clause) if child.type == "then"), 0)
            chosen, other = Label(), Label()
            if then:
                self._block(clause[:then], _Next(chosen, other, None))
            self._place(chosen)
            with self._perhaps():
                self._block(clause[then:], after)
            self._place(other)
        self._add(Command(), after._replace(failure=after.success))

    def _loop(self, node: "Node", after: _Next) -> None:
        """A loop over given words is written out. Any other runs its body once, or not at all."""
        body, variable = node.children_by_field_name("body"), node.child_by_field_name("variable")
        name, values = self._words().text(variable) if variable else "", self._words().of(_values(node))
        leaves_early = re.search(r"\b(?:break|continue)\b", self._words().text(node))
        is_short = len(values) * (node.descendant_count + _cost(node)) < self._work_left
        is_given = values and is_short and not leaves_early and not any(isinstance(v, Unknown) for v in values)
        for index, value in enumerate(values if is_given else ()):
            self._shell.variables[name], then = value, Label()
            self._block(body, after if index == len(values) - 1 else _Next(then, then, after.abort))
            self._place(then)
        if not is_given:
            self._shell.variables.pop(name, None)
            chosen, done = Label(), Label()
            conditions = node.children_by_field_name("condition") if node.type == "while_statement" else []
            self._block(conditions, _Next(choice := Label(), choice, None))
            self._place(choice)
            self._add(Command(), _Next(chosen, done, None))
            self._place(chosen)
            with self._perhaps():
                self._block(body, _Next(done, done, after.abort))
            self._place(done)
            self._add(Command(), after)

    def _simple(self, children: list["Node"], redirects: list["Node"], after: _Next) -> None:
        for group in (child for child in children if child.type == "subshell"):  # as in `time (a; b)`
            return self._unit(_Unit("", group, redirects), after)
        for assignment in (child for child in children if child.type == "variable_assignment"):
            self._words().of(assignment.children_by_field_name("value"))
        given = [child for child in children if child.type not in (*_REDIRECTS, "variable_assignment")]
        command = Command(self._words().of(given))
        self._redirect(command, [*(child for child in children if child.type in _REDIRECTS), *redirects])
        words = command.words = unwrapped(command.words)
        if words and words[0] in self._functions:
            return self._call(command, after)
        if command.program in SHELLS and (inner := inner_script(command)) is not None:
            return self._inner_shell(command, inner, after)
        if command.program == "exit":
            success, failure, _ = self._shell.ends
            code = words[1] if words[1:] and words[1].isdigit() else None
            after = _Next(failure if code and code != "0" else success, success if code == "0" else failure, None)
        self._add(command, after)
        if command.program in ("cd", "pushd", "popd"):
            self._shell.after_cd = command
        elif command.program == "set":
            self._shell.options = with_options(self._shell.options, words[1:])
        elif command.program == "read":
            self._shell.variables = {k: v for k, v in self._shell.variables.items() if k not in words}
        return None

    def _call(self, command: Command, after: _Next) -> None:
        outer, (body, self._syntax) = self._syntax, self._functions[command.words[0]]
        given = {name: value for name, value in self._shell.variables.items() if name.isdigit()}
        self._set_arguments({str(number): word for number, word in enumerate(command.words[:10])})
        with self._streams_of(command, after):
            self._work_left -= _cost(body)
            if re.search(r"\breturn\b", self._words().text(body)):  # any part of it may be left out
                self._add(Command(), _Next(chosen := Label(), after.success, None))
                self._place(chosen)
            self._statement(body, after)
        self._syntax = outer
        self._set_arguments(given)

    def _set_arguments(self, arguments: Variables) -> None:
        self._shell.variables = {k: v for k, v in self._shell.variables.items() if not k.isdigit()} | arguments

    def _inner_shell(self, command: Command, text: str, after: _Next) -> None:
        self._work_left -= len(text) // 4
        outer, self._syntax = self._syntax, syntax(text)
        self._is_whole &= self._syntax.is_whole
        command.heredoc = None if command.heredoc is text else command.heredoc
        with self._streams_of(command, after), self._subshell(ends := after._replace(abort=after.failure)):
            self._shell.options, self._shell.variables = with_options(frozenset(), command.words[1:]), {}
            self._program(ends)
        self._syntax = outer

    def _redirect(self, command: Command, redirects: list["Node"]) -> None:
        for node in redirects:
            operator = next((child.type for child in node.children if not child.is_named), "")
            descriptor = next(map(self._words().text, node.children_by_field_name("descriptor")), "")
            target, *more = self._words().of(node.children_by_field_name("destination")) or [""]
            command.words += more  # the grammar takes the words after a redirection for a part of it
            if operator == "<" and target.startswith(HERESTRING):
                text = target.removeprefix(HERESTRING) + "\n"
                command.heredoc = Unknown(text) if isinstance(target, Unknown) else text
            elif operator == "<" and (heredoc := re.fullmatch(rf"{HEREDOC}(\d{{1,9}})", target)):
                for text, expands in self._syntax.heredocs[int(heredoc[1]) :][:1]:
                    self._work_left -= len(text) // 8
                    command.heredoc = self._words().expanded(text) if expands else text
            elif operator == "<":
                command.inputs.append(target)
            elif operator == ">&" and target.isdigit():
                if descriptor == "2" and target == "1":
                    command.shows_errors = command.shows_output
            elif ">" in operator and target not in ("/dev/stdout", "/dev/stderr", "/dev/tty"):
                takes_both, is_file = "&" in operator, bool(target) and not target.startswith(("/dev/", "/proc/"))
                if is_file:
                    command.outputs[target] = ">>" in operator
                if takes_both or descriptor in ("", "1"):
                    command.shows_output, command.stdout = False, target if is_file else None
                command.shows_errors &= not (takes_both or descriptor == "2")

    def _words(self) -> Words:
        return Words(self._syntax.source, self._shell.variables, self._substitute)

    def _substitute(self, node: "Node") -> None:
        """The commands within $(...) run before the one whose word it is."""
        self._depth += 1
        with self._subshell(after := _Next(then := Label(), then, None), shows_output=False):
            self._block([child for child in node.children if child.is_named], after)
        self._depth -= 1
        self._place(then)

    def _add(self, command: Command, after: _Next) -> None:
        around = self._around
        command.on_success, command.on_failure, command.after_cd = after.success, after.failure, self._shell.after_cd
        command.piped_from, command.in_background = around.piped_from, around.in_background
        command.shows_output &= around.shows_output
        command.shows_errors &= around.shows_errors
        if command.heredoc is None and not command.inputs and not command.piped_from:
            command.heredoc = around.heredoc
        self._commands.append(command)

    def _place(self, label: Label) -> None:
        label.index = len(self._commands)

    @contextmanager
    def _streams_of(self, command: Command, after: _Next) -> Iterator[None]:
        """Opens the files of a construct, whose commands then share its streams."""
        around = self._around
        command.words, command.stdout = [], None
        self._add(command, _Next(opened := Label(), after.failure if command.outputs else opened, None))
        self._place(opened)
        self._around = command
        yield
        self._around = around

    @contextmanager
    def _subshell(
        self, ends: _Next, shows_output: bool = True, in_background: bool = False, piped_from: Command | None = None
    ) -> Iterator[None]:
        shell, around = self._shell, self._around
        self._shell = _Shell(ends, dict(shell.variables), shell.after_cd, shell.options)
        self._around = Command(
            heredoc=around.heredoc,
            piped_from=piped_from or around.piped_from,
            shows_output=around.shows_output and shows_output,
            shows_errors=around.shows_errors,
            in_background=around.in_background or in_background,
        )
        yield
        self._shell, self._around = shell, around

    @contextmanager
    def _perhaps(self, applies: bool = True) -> Iterator[None]:
        """After a part that may not run, the variables that it sets are unknown."""
        before = dict(self._shell.variables) if applies else None
        yield
        if before is not None:
            self._shell.variables = {k: v for k, v in before.items() if self._shell.variables.get(k) == v}


def _units(statement: "Node", source: bytes) -> list[_Unit]:
    """The parts of a statement in the order of the text. The grammar's own grouping of them is not the shell's."""
    units, stack = [_Unit("")], [statement]
    while stack:
        node = stack.pop()
        if node.type in _JOINED:
            stack += reversed(node.children)
        elif node.type in ("&&", "||", "|", "|&"):
            units += [_Unit(node.type)] if units[-1].node or units[-1].redirects else []  # else it follows NOT
        elif node.type == "!" or source.startswith(NOT.encode(), node.start_byte):
            units[-1].is_negated ^= True
        elif node.type in _REDIRECTS:
            units[-1].redirects.append(node)
        elif node.is_named and units[-1].node is None:
            units[-1].node = node
    return units


def _cost(node: "Node") -> int:
    return (node.end_byte - node.start_byte) // 8


def _values(loop: "Node") -> list["Node"]:
    return loop.children_by_field_name("value") if loop.type == "for_statement" else []

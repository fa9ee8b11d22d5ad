"""What a Python program does to files. It is read, never run: paths are worked out from its constants."""

import ast
import posixpath
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphmem.runs.tools.ending import Ending
from graphmem.runs.tools.operations import Operation, joined
from graphmem.runs.tools.python_library import TEMPORARY, Library, PathValue, ShellLine, as_path, as_text
from graphmem.runs.tools.python_output import Prints, crash_lines

_MAY_WRITE = re.compile(
    r"""["'][rb]{0,2}[wax+][bt+]{0,2}["']|write|\.to_|save|dump|remove|unlink|rename|replace|shutil|mkdir|makedirs"""
    r"|rmdir|touch|chmod|inplace|system|subprocess"
)
_SEEMS_TO_WRITE = re.compile(
    r"""open\(\s*["']([^"'\n]{1,200})["']\s*,\s*["'][wa] | (?:write|append)File(?:Sync)?\(\s*["']([^"'\n]+)["']
      | Path\(\s*["']([^"'\n]{1,200})["']\s*\)\.write_""",
    re.VERBOSE,
)
_EXITS = {"exit", "quit", "sys.exit", "os._exit"}
_LONG_WORD = re.compile(r"\w{100,}")
_MAX_CODE = 200_000  # characters, apart from long words, which are cheap to parse
_MAX_DEPTH = 60
_MAX_VALUE = 4_096


class Program(NamedTuple):
    code: str
    name: str  # of its file, or "<stdin>" or "<string>"
    arguments: Sequence[str] = ()


def may_exit(code: str) -> bool:
    """Whether it may fail without a traceback."""
    return bool(re.search(r"\bexit\(|SystemExit|\bmain\(|import (?:pytest|unittest)", code))


def operations(
    program: Program, ending: Ending, succeeded: bool | None, is_heard: bool
) -> Iterator[Operation | ShellLine]:
    """`is_heard` says that what it prints is in the result."""
    if not _MAY_WRITE.search(program.code):
        return
    crash = crash_lines(program.name, ending.output) if succeeded is False else []
    if (tree := _parsed(program.code)) is None:
        if not re.search(r"^(?:Syntax|Indentation|Tab)Error\b", ending.output, re.MULTILINE):
            yield from guessed(program.code)
        return
    reader = _Reader(program, tree, ending, succeeded, is_heard, crash)
    reader.block(tree.body, True if succeeded or crash or (succeeded is False and may_exit(program.code)) else None)
    reader.uncalled()
    yield from reader.library.found


def guessed(code: str) -> Iterator[Operation]:
    """What code that cannot be parsed, or is in another language, seems to write."""
    return (Operation("write", "".join(path), is_certain=False) for path in _SEEMS_TO_WRITE.findall(code))


def _parsed(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # of its invalid escapes
            return ast.parse(code) if len(_LONG_WORD.sub("", code)) <= _MAX_CODE else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class _Reader:
    """Walks the statements in order. `runs` is True where they surely ran, and None where they may have."""

    def __init__(
        self,
        program: Program,
        tree: ast.Module,
        ending: Ending,
        succeeded: bool | None,
        is_heard: bool,
        crash: list[int],
    ) -> None:
        self.library = Library(program.name)
        self._program, self._ending, self._succeeded = program, ending, succeeded
        self._crash, self._has_ended = crash, False
        self._values: dict[str, Any] = {"__file__": program.name, "__name__": "__main__"}
        self._modules: dict[str, str] = {}  # the full name of each imported one
        self._functions: dict[str, ast.FunctionDef | ast.AsyncFunctionDef] = {}
        nodes = list(ast.walk(tree))
        self._uncalled = dict.fromkeys(n for n in nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
        self._starting = Counter(node.lineno for node in nodes if isinstance(node, ast.stmt))  # statements, by line
        self._prints = Prints(nodes, ending, is_heard)
        self._steps_left, self._depth = 4 * len(nodes) + 2_000, 0

    def uncalled(self) -> None:
        """Methods and tests may be called from anywhere."""
        self._has_ended, self._crash = False, []
        for function in list(self._uncalled):
            if function in self._uncalled and (
                function.name not in self._functions or function.name.startswith("test")
            ):
                self._call(function, [], {}, None)

    def block(self, statements: list[ast.stmt], runs: bool | None) -> bool | None:
        """Gives whether control goes on after the block."""
        goes_on: bool | None = True
        for statement in statements:
            if self._has_ended or goes_on is False:
                return False
            after = self._statement(statement, runs and goes_on)
            goes_on = after if after is not True else goes_on
        return goes_on

    def _statement(self, node: ast.stmt, runs: bool | None) -> bool | None:
        self._steps_left -= 1
        if self._steps_left < 0 or self._depth > _MAX_DEPTH:
            self.library.found.append(self.library.unnamed("edit"))
            self._has_ended = True
            return False
        self._depth += 1
        crashes = bool(self._crash) and node.lineno <= self._crash[0] <= (node.end_lineno or 0)
        if crashes and not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            goes_on: bool | None = self._crashing(node, runs)
        else:
            goes_on = self._run(node, runs)
        self._depth -= 1
        return goes_on

    def _crashing(self, node: ast.stmt, runs: bool | None) -> bool | None:
        """A statement that spans the line at which the traceback begins."""
        body, line, start = getattr(node, "body", None), self._crash[0], len(self.library.found)
        if body and node.lineno < body[0].lineno <= line:
            self._run(node, None if isinstance(node, ast.For | ast.While) else runs)
        elif len(self._crash) > 1 and not body:
            self._crash = self._crash[1:]
            self._run(node, runs)
        else:
            self._run(node, None)
            named = re.findall(r"^\w+Error: \[Errno .*?'(.+?)'", self._ending.output[-2_000:], re.MULTILINE)
            paths = {joined(self.library.folder, path) for path in named}
            is_culprit = any(
                isinstance(o, Operation) and paths & {o.path, o.source} for o in self.library.found[start:]
            )
            if is_culprit:
                del self.library.found[start:]
            elif self._starting[line] > 1:  # it may be a later statement of the line that crashed
                self._starting[line] -= 1
                return None
        self._has_ended = True
        return False

    def _run(self, node: ast.stmt, runs: bool | None) -> bool | None:
        match node:
            case ast.Import(names) | ast.ImportFrom(_, names):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                self._modules |= {name.asname or name.name: prefix + name.name for name in names}
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._functions[node.name] = node
            case ast.Assign(targets, value):
                self._bind(targets, self._value(value, runs))
            case ast.AnnAssign(target, _, value) if value:
                self._bind([target], self._value(value, runs))
            case ast.AugAssign(target, _, value):
                self._value(value, runs)
                self._bind([target], None)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    self._bind(filter(None, [item.optional_vars]), self._value(item.context_expr, runs))
                return self.block(body, runs)
            case ast.If():
                return self._if(node, runs)
            case ast.For() | ast.While():
                return self._loop(node, runs)
            case ast.Try():
                return self._try(node, runs)
            case ast.Match(_, cases):
                ends = [self._perhaps(case.body, None) for case in cases]
                return all(ends) or None
            case ast.Return(value):
                self._values["return"] = self._value(value, runs) if value and runs else None
                return False
            case ast.Raise() | ast.Break() | ast.Continue():
                return False
            case ast.Expr(value):
                self._value(value, runs)
                if isinstance(value, ast.Call) and self._name(value.func) in _EXITS:
                    self._has_ended = bool(runs)
                    return False
        return True

    def _if(self, node: ast.If, runs: bool | None) -> bool | None:
        test = self._value(node.test, runs)
        taken, other = self._was_run(node.body), self._was_run(node.orelse)
        if isinstance(test, bool):
            taken = test
        elif taken is None and other is not None and runs:
            taken = not other
        if taken is not None:
            is_shown = not isinstance(test, bool) and self._was_run(node.body if taken else node.orelse)
            if taken and other and not runs:  # in a loop, both may have run
                self.block(node.orelse, True)
            goes_on = self.block(node.body if taken else node.orelse, True if is_shown else runs)
            return goes_on if runs or goes_on else None
        start = len(self.library.found)
        ends = [self._perhaps(node.body, None), self._perhaps(node.orelse, None)]
        if runs and not node.orelse and _guards(node.test):
            self.library.found[start:] = [_unguarded(each, len(node.body)) for each in self.library.found[start:]]
        return True if all(ends) else False if ends == [False, False] else None

    def _loop(self, node: ast.For | ast.While, runs: bool | None) -> bool | None:
        values = self._value(node.iter if isinstance(node, ast.For) else node.test, runs)
        leaves = any(isinstance(inner, ast.Return) for inner in ast.walk(node)) if self._depth < 6 else True
        if isinstance(node, ast.For) and isinstance(values, list) and values:
            for value in values[: max(self._steps_left, 1)]:
                self._steps_left -= 1
                self._bind([node.target], value)
                runs = runs if self.block(node.body, runs) else None
        else:
            self._bind([node.target] if isinstance(node, ast.For) else [], None)
            if (was_run := self._was_run(node.body)) is not False:
                self._perhaps(node.body, was_run)
        self._perhaps(node.orelse, None)
        return None if leaves else True

    def _try(self, node: ast.Try, runs: bool | None) -> bool | None:
        handled = [self._was_run(handler.body) for handler in node.handlers]
        is_clean = all(each is False for each in handled)
        goes_on = self.block([*node.body, *node.orelse], runs if is_clean else None)
        for handler, was_run in zip(node.handlers, handled, strict=True):
            if was_run is not False:
                after = self._perhaps(handler.body, was_run)
                goes_on = after if was_run or after == goes_on else None
        has_ended, self._has_ended = self._has_ended, False
        self.block(node.finalbody, runs)
        self._has_ended |= has_ended
        return goes_on

    def _perhaps(self, statements: list[ast.stmt], runs: bool | None) -> bool | None:
        """After a block that may not run, what it assigns is unknown."""
        before = dict(self._values)
        self._steps_left -= len(before) // 50
        goes_on = self.block(statements, runs)
        self._values = {name: value for name, value in self._values.items() if before.get(name, value) is value}
        return goes_on

    def _was_run(self, statements: list[ast.stmt]) -> bool | None:
        """What the result shows: by a line that the block prints, a traceback, or a failure that it would cause."""
        if self._crash and statements and statements[0].lineno <= self._crash[0] <= (statements[-1].end_lineno or 0):
            return True
        would_fail = self._succeeded and statements and self._fails(statements[-1])
        return self._prints.show(statements, otherwise=False if would_fail else None)

    def _fails(self, node: ast.stmt) -> bool:
        match node:
            case ast.Expr(ast.Call(function, [ast.Constant(code)])):
                return self._name(function) in _EXITS and bool(code)
        return isinstance(node, ast.Raise)

    def _bind(self, targets: Any, value: Any) -> None:
        for target in targets:
            if isinstance(target, ast.Name):
                self._values[target.id] = value
            elif isinstance(target, ast.Tuple | ast.List):
                parts = value if isinstance(value, list) and len(value) == len(target.elts) else None
                for index, part in enumerate(target.elts):
                    self._bind([part], parts[index] if parts else None)

    def _name(self, node: ast.expr) -> str:
        """Such as "os.path.join", whatever it was imported as."""
        parts = []
        while isinstance(node, ast.Attribute):
            parts.append(node.attr)
            node = node.value
        return ".".join([self._modules.get(node.id, node.id), *reversed(parts)]) if isinstance(node, ast.Name) else ""

    def _value(self, node: ast.expr, runs: bool | None) -> Any:
        """A text, a path, a truth, or a list or dict of them; None if it is not known. Calls are followed."""
        self._steps_left -= 1
        if self._depth > _MAX_DEPTH or self._steps_left < 0:
            return None
        self._depth += 1
        value = self._evaluated(node, runs)
        self._depth -= 1
        return None if isinstance(value, str) and len(value) > _MAX_VALUE else value

    def _evaluated(self, node: ast.expr, runs: bool | None) -> Any:
        match node:
            case ast.Constant(value):
                return value if isinstance(value, str | int) else None
            case ast.Name(name):
                return self._values.get(name)
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item, runs) for item in items]
            case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
                return {getattr(k, "value", None): self._value(v, runs) for k, v in zip(keys, values, strict=True)}
            case ast.JoinedStr(parts):
                return as_text([self._value(p.value if isinstance(p, ast.FormattedValue) else p, runs) for p in parts])
            case ast.BinOp(left, operator, right):
                sides = [self._value(left, runs), self._value(right, runs)]
                if isinstance(operator, ast.Div) and isinstance(sides[0], PathValue):
                    return as_path(sides)
                return as_text(sides) if isinstance(operator, ast.Add) and str in map(type, sides) else None
            case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant(name)]):
                return name == "__main__"
            case ast.Subscript(whole, ast.Constant(int(index))) if self._name(whole) == "sys.argv":
                return next(iter([self._program.name, *self._program.arguments][index:]), None)
            case ast.Attribute(whole, name):
                value = self._value(whole, runs)
                if isinstance(value, PathValue) and name == "parent":
                    return PathValue(posixpath.dirname(value) or ".")
                return value if value == TEMPORARY else None
            case ast.Call():
                return self._called(node, runs)
            case ast.Lambda():
                return None
        is_conditional = isinstance(node, ast.BoolOp | ast.IfExp | ast.ListComp | ast.GeneratorExp)
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self._value(child, None if is_conditional else runs)
        return None

    def _called(self, node: ast.Call, runs: bool | None) -> Any:
        name, method = self._name(node.func), node.func.attr if isinstance(node.func, ast.Attribute) else ""
        owner = self._value(node.func.value, runs) if isinstance(node.func, ast.Attribute) else None
        given = [self._value(argument, runs) for argument in node.args]
        named = {keyword.arg or "": self._value(keyword.value, runs) for keyword in node.keywords}
        if name in self._functions:
            return self._call(self._functions[name], given, named, runs)
        return self.library.call(name, method, owner, given, named, runs)

    def _call(
        self,
        function: ast.FunctionDef | ast.AsyncFunctionDef,
        given: list[Any],
        named: dict[str, Any],
        runs: bool | None,
    ) -> Any:
        self._uncalled.pop(function, None)
        outer, names = self._values, [argument.arg for argument in function.args.args]
        defaults = zip(reversed(names), reversed(function.args.defaults), strict=False)
        self._values = outer | dict.fromkeys([*names, "return"]) | {k: self._value(v, runs) for k, v in defaults}
        self._values |= dict(zip(names, given, strict=False)) | named
        self._steps_left -= len(outer) // 50
        definition = self._functions.pop(function.name, None)  # a call to itself adds nothing
        self.block(function.body, runs)
        self._functions |= {function.name: definition} if definition else {}
        value, self._values = self._values.get("return"), outer
        return value


def _guards(test: ast.expr) -> bool:
    """Whether it only asks if a path exists."""
    call = test.operand if isinstance(test, ast.UnaryOp) else test
    return isinstance(call, ast.Call) and getattr(call.func, "attr", "") in ("exists", "isdir", "isfile", "is_dir")


def _unguarded(found: Operation | ShellLine, statements: int) -> Operation | ShellLine:
    """`if exists(p): remove(p)` is `rm -f`, and `if not exists(p): mkdir(p)` is `mkdir -p`."""
    if isinstance(found, Operation) and found.verb in ("delete", "mkdir") and statements == 1:
        return found._replace(verb="clear" if found.verb == "delete" else "mkdir", is_certain=True)
    return found

"""What the output of a Python program shows of how far it got: its traceback, and the lines that it printed."""

import ast
import posixpath
import re
from collections import Counter

from graphmem.runs.tools.ending import Ending

_FRAME = re.compile(r'^ *File "([^"\n]+)", line (\d{1,9})|^(Cell) In ?\[\d+\], line (\d{1,9})', re.MULTILINE)
_MAX_SEARCHES = 100  # of the output, for the beginning of a line


def crash_lines(name: str, output: str) -> list[int]:
    """The lines of this program that the last traceback passes through, from the outermost."""
    last = output.rpartition("Traceback (most recent call last)")
    frames = [(file or cell, a or b) for file, a, cell, b in _FRAME.findall(last[2] if last[1] else "")]
    return [int(line) for file, line in frames if posixpath.basename(file) == posixpath.basename(name)]


class Prints:
    """`is_heard` says that what the program prints is in the result."""

    def __init__(self, nodes: list[ast.AST], ending: Ending, is_heard: bool) -> None:
        self._ending, self._is_heard = ending, is_heard
        self._counts = Counter(filter(None, map(_printed, nodes)))
        self._searches_left = _MAX_SEARCHES

    def show(self, statements: list[ast.stmt], otherwise: bool | None) -> bool | None:
        """Whether a block ran, by the first of its lines that is in the output or is surely not."""
        for statement in statements:
            line = _printed(statement.value) if isinstance(statement, ast.Expr) else None
            if line and (is_shown := self._is_shown(*line)) is not None:
                return is_shown if not is_shown or self._counts[line] == 1 else None
        return otherwise

    def _is_shown(self, text: str, is_whole: bool) -> bool | None:
        if text in self._ending.lines:
            return True
        self._searches_left -= 1
        if self._searches_left < 0:
            return None
        if not is_whole and any(line.startswith(text) for line in self._ending.lines):
            return True
        is_silent = self._is_heard and not self._ending.is_cut and text not in self._ending.output
        return False if is_silent else None


def _printed(node: ast.AST) -> tuple[str, bool] | None:
    """How the line that a call of `print` gives begins, and whether that is all of it."""
    match node:
        case ast.Call(ast.Name("print"), [ast.Constant(str(text)), *rest]):
            is_whole = not rest and "\n" not in text.strip()
        case ast.Call(ast.Name("print"), [ast.JoinedStr([ast.Constant(str(text)), *_]), *_]):
            is_whole = False
        case _:
            return None
    line = text.strip().partition("\n")[0].strip()
    is_elsewhere = any(keyword.arg == "file" for keyword in node.keywords)
    return (line, is_whole) if len(line) >= (2 if is_whole else 4) and not is_elsewhere else None

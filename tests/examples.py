"""Run the examples of a page, and compare what they print with what the page shows.

A page shows a value in two ways: in a comment after a `print`, on its line or straight below, and in a `text` block that
follows the example. Spacing does not count, and `...` stands for anything.
"""

import ast
import doctest
import io
import os
import re
import subprocess
import sys
import tokenize
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]

# The commands run in the tests' own environment, so nothing is installed, and `make test` stops once pytest has started.
SHELL = """
set -e
graphmem() { "$PYTHON" -m graphmem "$@"; }
make() { command make -s -C "$ROOT" -o .venv/.library -o .venv/.installed BIN="$BIN" ARGS="--version >/dev/null" "$@"; }
pip() { test "$*" = "install ."; }
"""


def blocks(page, language):
    """Each example in that language, with the output block that follows it, or None."""
    fence = rf"^```{language}\n((?:(?!```).*\n)*)```\n(?:\n```text\n((?:(?!```).*\n)*)```)?"
    return [found.groups() for found in re.finditer(fence, page, re.MULTILINE)]


def differences(shown, printed):
    """The pair, if they differ."""
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    is_same = shown is None or doctest.OutputChecker().check_output(shown, printed, flags)
    return [] if is_same else [(shown.strip(), printed.strip())]


def commented(code):
    """What the comments show of each `print`, by its first line."""
    tokens = tokenize.generate_tokens(io.StringIO(code).readline)
    comments = {token.start[0]: token for token in tokens if token.type == tokenize.COMMENT}
    found = {}
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "print":
            lines, below = [node.end_lineno], node.end_lineno + 1
            while below in comments and comments[below].line.lstrip().startswith("#"):
                lines, below = [*lines, below], below + 1
            if shown := [comments[line].string[1:] for line in lines if line in comments]:
                found[node.lineno] = "\n".join(shown)
    return found


def run_python(page):
    """Run the examples in order, with the same variables. Gives each (shown, printed) pair that differs."""
    printed = []

    def record(*values, **options):
        print(*values, **options, file=(text := io.StringIO()))
        printed.append((sys._getframe(1).f_lineno, text.getvalue()))

    names, wrong = {"print": record}, []
    for code, output in blocks(page, "python"):
        printed.clear()
        exec(compile(code, "example", "exec"), names)
        by_line = defaultdict(str)
        for line, text in printed:
            by_line[line] += text
        for line, shown in commented(code).items():
            wrong += differences(shown, by_line[line])
        wrong += differences(output, "".join(text for _, text in printed))
    return wrong


def run_shell(page):
    """Run the commands in order. Gives each (shown, printed) pair that differs."""
    paths = {"PYTHON": sys.executable, "BIN": str(Path(sys.executable).parent), "ROOT": str(ROOT)}
    inherited = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "VENV")}
    wrong = []
    for code, output in blocks(page, "sh"):
        done = subprocess.run(
            ["bash", "-c", SHELL + code], env=inherited | paths, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"
        wrong += differences(output, done.stdout)
    return wrong

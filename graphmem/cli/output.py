"""Tables for people on standard output, JSON for programs, and everything else on standard error."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from graphmem.cli.arguments import Arguments
from graphmem.values.records import Fact
from graphmem.values.rows import Rows, Sections, aligned, as_json, cell


class Pipe:
    """An output whose reader may go away, as under `| head`. The command still finishes, with its own exit status."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, call: Callable[[], object]) -> None:
        try:
            call()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


def note(text: str) -> None:
    print(cell(text), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(as_json(value), ensure_ascii=sys.stdout.encoding != "utf-8", indent=2))


def terminal_width() -> int | None:
    """None in a pipe, where nothing is cut."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def print_table(heads: list[str], cells: list[list[str]], indent: str = "", widest: int | None = None) -> None:
    fit = terminal_width()
    for line in aligned(heads, cells, widest, fit and fit - len(indent)).split("\n"):
        print(indent + line)


def print_sections(found: Sections, widest: int) -> None:
    for number, (name, rows) in enumerate(found._sections().items()):
        print(f"\n{name}:" if number else f"{name}:")
        print_table(*rows._table(), "  ", widest)


def superseded_lines(facts: Iterable[Fact]) -> list[str]:
    return [f"  {'now ends' if fact.recorded_to is None else 'withdrawn'}: {fact}" for fact in facts]


def show(arguments: Arguments, rows: Rows[Any], empty: str = "no rows") -> None:
    if arguments.json:
        print_json(rows)
    elif rows:
        print_table(*rows._table())
    else:
        note(empty)


def say(arguments: Arguments, result: Any, lines: Iterable[object]) -> None:
    """Print a result as JSON if that was asked for, or else these lines."""
    if arguments.json:
        print_json(result)
    else:
        print(*lines, sep="\n")


@contextmanager
def progress(label: str, unit: str = "B") -> Iterator[Callable[[int, int], None]]:
    """A bar that appears on a terminal once the work has taken half a second."""
    from tqdm import tqdm

    with tqdm(desc=label, unit=unit, unit_scale=True, delay=0.5, leave=False, disable=None) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance

"""One command as it was run: its options, its operands, what it was fed and what was printed."""

import re
from collections.abc import Callable
from typing import NamedTuple

from graphmem.runs.tools.ending import Ending
from graphmem.runs.tools.shell_commands import Command


class Text(NamedTuple):
    """What the run has written to a file."""

    text: str
    is_exact: bool = True  # false once the file was edited in a way that cannot be followed


class Invocation(NamedTuple):
    command: Command
    ending: Ending  # of the whole line
    succeeded: bool | None
    stdin: str | None
    text_of: Callable[[str], Text | None]
    is_folder: Callable[[str], bool | None]  # None for a path that the run has not shown


class Arguments(NamedTuple):
    options: dict[str, str]  # "-i" and "--in-place", each with its value or ""
    operands: list[str]
    after_dashes: list[str] | None  # the operands that follow `--`

    def has(self, names: str) -> bool:
        return any(name in self.options for name in names.split())

    def value(self, names: str) -> str | None:
        return next((self.options[name] for name in names.split() if name in self.options), None)


def arguments(words: list[str], valued: str = "", attached: str = "") -> Arguments:
    """Reads words as getopt does. `valued` options take a value, and `attached` ones only in the same word."""
    options, operands, rest = dict[str, str](), list[str](), iter(words)
    takes_value, takes_rest = valued.split(), attached.split()
    for word in rest:
        if word == "--":
            last = list(rest)
            return Arguments(options, operands + last, last)
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            options[name] = type(word)(value) if equals or name not in takes_value else next(rest, "")
        elif re.match(r"-\w", word):
            for index, letter in enumerate(word[1:100], 2):
                if (name := f"-{letter}") in takes_value or name in takes_rest:
                    options[name] = type(word)(word[index:]) or (next(rest, "") if name in takes_value else "")
                    break
                options[name] = ""
        else:
            operands.append(word)
    return Arguments(options, operands, None)

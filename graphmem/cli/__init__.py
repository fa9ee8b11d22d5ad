"""The `graphmem` command. It mirrors the library and holds no logic of its own."""

import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout

from graphmem.cli import demo, experience, lab, reading, runs, serving, text, upkeep, writing
from graphmem.cli.arguments import Commands
from graphmem.cli.output import Pipe, note
from graphmem.values.errors import GraphmemError, GraphmemWarning


def commands() -> Commands:
    found = Commands()
    for module in (writing, reading, text, runs, experience, upkeep, serving, lab, demo):
        module.register(found)
    return found


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 refused or failed, 2 wrong usage."""
    arguments = commands().parse(argv := sys.argv[1:] if argv is None else argv)
    arguments.argv = argv
    if hasattr(sys.stdout, "reconfigure"):  # a console that lacks a character gets its escape
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), redirect_stdout(Pipe(sys.stdout)), redirect_stderr(Pipe(sys.stderr)):
            warnings.simplefilter("always", GraphmemWarning)
            warnings.showwarning = lambda message, *_: note(f"warning: {message}")
            status = arguments.run(arguments) or 0
            sys.stdout.flush()
            return status
    except GraphmemError as error:
        cause, *pointer = str(error).split("\n")
        note(f"graphmem: {cause}")
        for line in pointer if sys.stderr.isatty() else ():
            note(line)
        return 1
    except KeyboardInterrupt:
        note("graphmem: interrupted")
        return 130

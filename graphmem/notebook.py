"""The `%%cypher` cell magic. `%load_ext graphmem` registers it."""

import argparse
import shlex
from typing import Any, NoReturn

from graphmem.graph.cypher.execution import mentions
from graphmem.memory import Memory
from graphmem.values import limits
from graphmem.values.errors import GraphmemError, InputError
from graphmem.view.view import View


class CellError(GraphmemError):
    """Shown as its message alone: a traceback through the library would not help with a query."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}\n{self.format_usage().strip()}")


def _parser() -> _Parser:
    parser = _Parser(prog="%%cypher", add_help=False)
    parser.add_argument("store", metavar="MEMORY|VIEW|PATH")
    for option in ("--valid-at", "--known-at", "--since", "--until"):
        parser.add_argument(option, metavar="TIME")
    parser.add_argument("--all-time", action="store_true")
    parser.add_argument("-n", "--namespace", metavar="NAME")
    parser.add_argument("-o", dest="output", metavar="NAME")
    return parser


def load_ipython_extension(shell: Any) -> None:
    """Add the `%%cypher` cell magic. IPython calls this on `%load_ext graphmem`.

    Args:
        shell: The running IPython.

    Example:
        >>> from IPython.core.interactiveshell import InteractiveShell
        >>> shell = InteractiveShell(user_ns={"mem": mem})
        >>> load_ipython_extension(shell)
        >>> shell.run_cell_magic("cypher", "mem", "RETURN 1 + 1 AS two")[0]
        {'two': 2}
    """
    from IPython.core.magic import no_var_expand

    opened: dict[tuple[object, ...], Memory] = {}

    def variable(word: str | None) -> Any:
        if word is None or not word.startswith("$"):
            return word
        if word[1:] not in shell.user_ns:
            raise InputError(f"the notebook has no variable named {word[1:]}")
        return shell.user_ns[word[1:]]

    def view(word: str, namespace: str | None) -> View:
        given = shell.user_ns.get(word, variable(word))
        if isinstance(given, View):
            if namespace not in (None, given.namespace):
                raise InputError(f"{word} is of the namespace {given.namespace!r}; -n goes with a path")
            return given
        try:
            fresh = Memory(given or word, namespace=namespace or "default", create=False)
        except GraphmemError as error:
            if limits.is_shared(word):  # it may hold a password
                raise
            raise InputError(f"{word} is no Memory or view of this notebook, and {error}") from None
        # The first one is kept, and with it its graph. A store that was made anew has another database.
        kept = opened.setdefault((fresh._ledger.database, fresh.namespace), fresh)
        if kept is not fresh:
            fresh.close()
        return kept

    def cypher(line: str, cell: str) -> Any:
        """%%cypher MEMORY|VIEW|PATH [--valid-at TIME] [--known-at TIME] [-n NAMESPACE] [-o NAME]

        In place of --valid-at, a window is [--since TIME] [--until TIME], or --all-time.
        Run a read-only query. `$name`, in the query or as an option's value, is that variable of the notebook.
        """
        try:
            words = shlex.shlex(line, posix=True)
            words.whitespace_split, words.commenters = True, ""
            words.escape = ""  # a Windows path keeps its backslashes
            arguments = _parser().parse_args(list(words))
            if arguments.output is not None and not arguments.output.isidentifier():
                raise InputError(f"-o takes the name of a variable, not {arguments.output!r}")
            chosen = view(arguments.store, variable(arguments.namespace))
            when = variable(arguments.valid_at), variable(arguments.known_at)
            window = chosen._during(variable(arguments.since), variable(arguments.until), arguments.all_time, *when)
            chosen = chosen._at(*when) if window is chosen else window
            used = mentions(cell).parameters
            rows = chosen.cypher(cell, {name: shell.user_ns[name] for name in used if name in shell.user_ns})
        except (GraphmemError, ValueError) as error:
            raise CellError(str(error)) from None
        if arguments.output:
            shell.user_ns[arguments.output] = rows
        return rows

    shell.register_magic_function(no_var_expand(cypher), "cell", "cypher")

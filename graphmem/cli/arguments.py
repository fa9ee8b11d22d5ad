"""What the commands have in common: the store, the namespace, the two times, and `--json`."""

import argparse
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NoReturn, TypeVar

import graphmem
from graphmem.memory import Memory
from graphmem.values.errors import InputError, quoted
from graphmem.values.limits import TIMEOUT
from graphmem.values.names import Scalar
from graphmem.values.properties import Property
from graphmem.view.view import View

T = TypeVar("T")
Arguments = argparse.Namespace
Command = Callable[[Arguments], int | None]

_SHARED: dict[str, dict[str, Any]] = {
    "store": {"metavar": "STORE", "help": "the store's folder, or a postgresql:// URL"},
    "subject": {"help": "what the fact is about, such as Ann"},
    "relation": {"help": "such as lives_in"},
    "object": {"help": "the thing or value, such as York; 42 and true are a number and a boolean"},
    "-n --namespace": {"help": "the namespace to use; default: default"},
    "--json": {"action": "store_true", "help": "print JSON, for programs"},
    "--encoding": {"metavar": "CODEC", "help": "of text files, such as cp1252; default: UTF-8, or UTF-16"},
    "--keep-secrets": {"action": "store_true", "help": "do not mask the keys, tokens and passwords in runs"},
    "--observed-at": {"metavar": "TIME", "help": "when it was said; default: now"},
    "--id": {"help": "an id of your own; a retried call is then stored once"},
    "--speaker": {"help": 'who "I" is; default: user'},
    "--timeout": {"type": float, "default": TIMEOUT, "metavar": "SECONDS", "help": "for a Cypher query; default: 30"},
}


class Parser(argparse.ArgumentParser):
    def offer(self, *names: str, **overrides: Any) -> None:
        """Add arguments that several commands have."""
        for name in names:
            self.add_argument(*name.split(), **_SHARED[name] | overrides)

    def offer_pairs(self, *flags: str, about: str, metavar: str = "NAME=VALUE", type: Any = None) -> None:
        """Add an option that may be repeated, whose values are for `by_name`."""
        about = f"{about}; repeat it"
        self.add_argument(*flags, metavar=metavar, type=type or pair, action="append", default=[], help=about)

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"\b(?=\w*postgres)(\w+://)\S+", r"\1…", message)  # it may hold a password
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


class Commands:
    def __init__(self) -> None:
        self.parser = Parser(prog="graphmem", description="A temporal knowledge-graph store for AI agents.")
        self.parser.add_argument("--version", action="version", version=f"graphmem {graphmem.__version__}")
        self._commands = self.parser.add_subparsers(metavar="COMMAND", required=True)
        self.named: dict[str, Parser] = self._commands.choices

    def add(
        self, run: Command, *, name: str | None = None, store: bool = True, timed: bool = False, window: bool = False
    ) -> Parser:
        """A command takes its name from its function, and its help from the docstring. `window` implies `timed`."""
        parser = self._commands.add_parser(name or run.__name__, help=run.__doc__, description=run.__doc__)
        parser.set_defaults(run=run)
        if store:
            parser.offer("store", "-n --namespace", "--json")
        if timed or window:
            parser.add_argument("--valid-at", metavar="TIME", help="when in the world; default: --known-at, or now")
            parser.add_argument("--known-at", metavar="TIME", help="as the store knew it then; default: now")
        if window:
            parser.add_argument("--since", metavar="TIME", help="in place of --valid-at, the start of a window")
            parser.add_argument("--until", metavar="TIME", help="the end of a window, which is not part of it")
            parser.add_argument("--all-time", action="store_true", help="a window over all of valid time")
        return parser

    def parse(self, argv: Sequence[str]) -> Arguments:
        arguments, extra = self.parser.parse_known_args(argv)
        if extra and argv[0] in self.named:  # optional positionals that follow an option
            return self.named[argv[0]].parse_intermixed_args(argv[1:])
        return self.parser.parse_args(argv) if extra else arguments


def open_store(arguments: Arguments, create: bool = False, **settings: Any) -> Memory:
    namespace = "default" if arguments.namespace is None else arguments.namespace
    return Memory(arguments.store, namespace=namespace, create=create, **settings)


def picked(arguments: Arguments, *names: str) -> dict[str, Any]:
    """The options that a call of the library takes under the same names."""
    return {name: getattr(arguments, name) for name in names}


def moment(arguments: Arguments) -> dict[str, Any]:
    return picked(arguments, "valid_at", "known_at")


def window_of(mem: Memory, arguments: Arguments) -> View:
    """The window that the options ask for, or else the memory. Its reads are to be given `moment`."""
    return mem._during(**picked(arguments, "since", "until", "all_time"), **moment(arguments))


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def by_name(pairs: Iterable[tuple[str, T]], option: str) -> dict[str, T]:
    """The values of an option that is repeated. None may replace another unseen."""
    found: dict[str, T] = {}
    for name, value in pairs:
        if name in found:
            raise InputError(f"{option} gives the same name twice: {quoted(name)}")
        found[name] = value
    return found


def page(text: str) -> str:
    """`--html` may stand alone, so it can take the next word by mistake."""
    if text and (os.path.isfile(text) or os.path.isdir(text)) and not text.lower().endswith((".html", ".htm")):
        raise argparse.ArgumentTypeError(f"{text!r} is no page, and would be overwritten; put --html last")
    return text


def scalar(text: str) -> Scalar:
    """42 and true are a number and a boolean. 007 and 3.10 would not read back as typed, and stay text."""
    try:
        value = json.loads(text) if len(text) < 19 and text[:1] not in '[{"' else None
    except ValueError:
        return text
    return value if isinstance(value, int | float) and math.isfinite(value) and json.dumps(value) == text else text


def property_pair(text: str) -> tuple[str, Property]:
    """As `scalar`, and an ISO day or time is a time. What stands in double quotes is text."""
    name, value = pair(text)
    if len(value) > 1 and value[0] == value[-1] == '"':
        return name, value[1:-1]
    if re.match(r"\d{4}-\d\d-\d\d($|[T ]\d\d:)", value):
        with suppress(ValueError):
            return name, datetime.fromisoformat(value)
    # A price such as 12.50 must not drop out of a sum, so here it is a number.
    is_decimal = len(value.lstrip("-")) <= 16 and re.fullmatch(r"-?(0|[1-9][0-9]*)\.[0-9]+", value)
    return name, float(value) if is_decimal else scalar(value)


def object_of(mem: Memory, arguments: Arguments) -> Scalar | None:
    """The object as typed: text, where the slot holds that text already, as it does after a CSV file."""
    text: str | None = arguments.object
    if text is None or isinstance(scalar(text), str) or mem.history(arguments.subject, arguments.relation, text):
        return text
    return scalar(text)

"""One module for each format of agent run. A new format is a new file here, with:

    RANK                     formats are asked in this order, the most particular first
    NAME                     for people
    matches(document)        whether a JSON document is in this format
    read(document, accounts) its runs. It tells `accounts` what it has read, and the rest is reported
    ONE_PER_FILE             optional: gather a file's documents into one list first
    parts(file, document)    optional: other files whose lines belong to a `TextFile`'s document, for `accounts.parts`

A document is one JSON object, or a list of the elements or lines of a file whose items are not runs
themselves. A format that only spells messages in its own way needs no file: see `ingest.messages`.
"""

import importlib
import pkgutil
from collections.abc import Iterator
from functools import cache
from typing import Any, Protocol, cast

from graphmem.ingest.messages.accounts import Accounts
from graphmem.runs.model import Run


class Format(Protocol):
    RANK: int
    NAME: str

    def matches(self, document: Any) -> bool: ...

    def read(self, document: Any, accounts: Accounts) -> Iterator[Run]: ...


@cache
def formats() -> list[Format]:
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    return sorted(cast(list[Format], modules), key=lambda format: format.RANK)


def detect(document: Any) -> Format | None:
    return next((format for format in formats() if format.matches(document)), None)

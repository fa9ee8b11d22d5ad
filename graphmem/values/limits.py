"""The largest inputs that graphmem accepts. docs/trust.md lists them for users."""

import os
import re
from numbers import Integral, Real
from pathlib import Path
from typing import Literal

from graphmem.values.errors import InputError, LimitError, quoted

NAME = 32_768  # characters in a name, a literal value, a relation or an id
TEXT = 16_000_000  # characters in one observation, action input, table row or query
RECORD = 128_000_000  # characters in one JSON value that must be held whole, such as a run
NESTING = 200  # levels of JSON arrays and objects
BATCH = 1_000_000  # writes in one `batch()`; files stream and are not bound by this
PROPERTIES = 1_000  # of one claim
PROPERTY_NAME = 200  # characters
QUERY = 100_000  # characters of Cypher
QUERY_NESTING = 64  # levels of brackets in Cypher
TIMEOUT = 30.0  # seconds for a query, unless the caller says otherwise
MAX_ROWS = 100_000  # rows from a query, likewise

MaxMemory = int | Literal["auto"] | None  # bytes for a query


def checked(text: object, what: str, limit: int = NAME) -> str:
    """Give `text` back if it is a string that can be stored."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, not {quoted(text)}")
    if len(text) > limit:
        raise LimitError(f"{what} has {len(text):,} characters; the limit is {limit:,}")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise InputError(f"{what} is not valid Unicode: {quoted(text)}") from None
    return text if type(text) is str else str.__str__(text)


def prose(text: object, what: str, limit: int | None = None) -> str:
    """As `checked`, for words that name nothing. Half an emoji, as left by a cut in JavaScript, becomes U+FFFD."""
    if isinstance(text, str) and not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return checked(text, what, limit or TEXT)


def is_shared(store: object) -> bool:
    return isinstance(store, str) and store.startswith(("postgresql://", "postgres://"))


def path(given: object, what: str) -> Path:
    if url := re.search(r"(?<![\w+])([\w+]*)://|\b(postgres\w*):/", str(given)):  # the rest may hold a password
        raise InputError(f"{what} must be given by a path, not a {url[1] or url[2]} URL")
    if not isinstance(given, str | os.PathLike) or not os.fspath(given) or "\0" in str(given):
        raise InputError(f"{what} must be given by a path, not {quoted(given)}")
    return Path(os.path.expanduser(given))


def fraction(given: object, what: str) -> float:
    if not isinstance(given, Real) or not 0 <= float(given) <= 1:
        raise InputError(f"{what} must be a number from 0 to 1, not {quoted(given)}")
    return float(given)


def count(given: object, what: str) -> int:
    if not isinstance(given, Integral) or int(given) < 0:
        raise InputError(f"{what} must be a whole number from 0 up, not {quoted(given)}")
    return int(given)

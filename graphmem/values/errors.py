"""Everything that graphmem raises or warns of."""

from collections.abc import Iterator
from contextlib import contextmanager


class GraphmemError(Exception):
    """The base of every error that graphmem raises. Its message names the cause, and often the remedy.

    Example:
        >>> try:
        ...     mem.trajectory("nightly")
        ... except GraphmemError as error:
        ...     print(type(error).__name__)
        NotFoundError
    """


class InputError(GraphmemError, ValueError):
    """An argument or a file cannot be accepted. The store is unchanged. It is also a `ValueError`."""


class LimitError(InputError):
    """The input is larger or deeper than a stated limit allows. It is an `InputError`, so the store is unchanged."""


class NotFoundError(GraphmemError, LookupError):
    """No claim, observation, entity, trajectory, step or query goes by that name. It is also a `LookupError`."""


class QueryError(GraphmemError):
    """A Cypher query is malformed, is not read-only, or could not finish."""


class StoreError(GraphmemError):
    """The store cannot be opened, read or written."""


class GraphmemWarning(UserWarning):
    """The call worked, but its result is partial."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of an optional package. If it is missing, the error says what to install."""
    try:
        yield
    except ImportError as error:
        raise GraphmemError(f"{purpose} needs {error.name}: pip install 'graphmem[{extra}]'") from None


def quoted(value: object, width: int = 60) -> str:
    """Quote a value for a one-line message."""
    text = repr(value[: width + 1] if isinstance(value, str) else value)
    return text if len(text) <= width else text[: width - 1] + "…"


class ReceiptWarning(GraphmemWarning):
    """One that the write's receipt carries too, so that a server can leave it to its client."""

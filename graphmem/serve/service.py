"""Runs an operation for either face, and logs that it did: never what was asked or stored."""

import logging
import queue
import time
import traceback
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from graphmem.graph import budget
from graphmem.serve.operations import Choice, Operation, chosen
from graphmem.serve.requests import Request
from graphmem.serve.results import SIZE, bounded
from graphmem.serve.session import Sessions
from graphmem.text.protocol import Extractor
from graphmem.values import limits
from graphmem.values.errors import GraphmemError, GraphmemWarning, InputError, QueryError, ReceiptWarning
from graphmem.values.rows import shorten

logger = logging.getLogger(__name__)

QUERIES_AT_ONCE = 2  # so that one slow query holds up no other
MAX_RESULT_BYTES = 32 * 2**20  # that a query may bring into the server, before its answer is cut to size


class Service:
    def __init__(
        self,
        store: str,
        *,
        allow_erase: bool = False,
        keep_secrets: bool = False,
        extractor: Extractor | None = None,
        background: bool = False,
        timeout: float = limits.TIMEOUT,
        size: int = SIZE,
        tools: Choice = None,
    ) -> None:
        if not 0 < timeout < 1e6:
            raise InputError("the timeout must be a positive number of seconds")
        warnings.simplefilter("ignore", ReceiptWarning)  # it names what was stored, which no log may
        warnings.filterwarnings("ignore", ".*max_rows", GraphmemWarning)  # the answer says that it was cut
        warnings.filterwarnings("ignore", ".* is stored, but ", GraphmemWarning)  # it may quote the text
        self.operations = chosen(tools, allow_erase, background)
        self.sessions = Sessions(
            store, timeout, allow_erase, keep_secrets=keep_secrets, extractor=extractor, background=background
        )
        self._size = size
        # A graph answers one query at a time, so each lane has graphs of its own.
        self._lanes = [Sessions(store, timeout) for _ in range(QUERIES_AT_ONCE)]
        self._free_lanes = queue.LifoQueue[Sessions]()  # the warmest first
        for lane in self._lanes:
            self._free_lanes.put(lane)

    def check(self, namespace: str = "default") -> None:
        """Raise an error unless the store can be read."""
        with self.sessions.of(namespace) as session:
            session.memory.relations()

    def run(self, name: str, namespace: str, request: Request) -> dict[str, Any]:
        operation = self.operations[name]
        with _logged(name):
            if operation.uses_engine:
                return self._run_in_lane(operation, namespace, request)
            with self.sessions.of(namespace) as session:
                return bounded(operation.run(session, request), self._size)

    def take_spans(self, namespace: str, document: Any) -> None:
        with _logged("traces"), self.sessions.of(namespace) as session:
            session.traces().take(document, durably=True)

    def _run_in_lane(self, operation: Operation, namespace: str, request: Request) -> dict[str, Any]:
        try:
            lane = self._free_lanes.get(timeout=self.sessions.timeout)
        except queue.Empty:
            raise QueryError("other queries are keeping the engine busy; ask again") from None
        try:
            with lane.of(namespace) as session, budget.imposed(lane.timeout, MAX_RESULT_BYTES):
                return bounded(operation.run(session, request), self._size)
        finally:
            self._free_lanes.put(lane)

    def close(self) -> None:
        for sessions in (*self._lanes, self.sessions):
            sessions.close()


@contextmanager
def _logged(name: str) -> Iterator[None]:
    start, outcome = time.perf_counter(), "ok"
    try:
        yield
    except GraphmemError as error:
        outcome = type(error).__name__
        raise
    except Exception as error:  # its message may quote stored text, so only its kind and place are logged
        outcome, place = type(error).__name__, traceback.extract_tb(error.__traceback__)[-1]
        logger.error("%s failed with %s at %s:%s", name, outcome, place.filename, place.lineno)
        raise GraphmemError(f"{name} failed with {outcome}, which is a fault in graphmem") from None
    finally:
        logger.info("%s %s in %.1f ms", name, outcome, 1000 * (time.perf_counter() - start))


def explain_arguments(problems: Iterable[Mapping[str, Any]], request: type[Request] | None) -> str:
    """What is wrong with a call's arguments, and what it should have."""
    said: dict[str, str] = {}
    for problem in problems:
        field = str(next(iter(problem["loc"]), "the arguments"))
        wrong = {"extra_forbidden": "there is no such argument", "missing": "it is required"}.get(problem["type"])
        said.setdefault(shorten(field, 60), wrong or problem["msg"])
    fields = request.model_fields if request else {}
    takes = ", ".join(name if field.is_required() else f"[{name}]" for name, field in fields.items())
    text = "; ".join(f"{field}: {wrong}" for field, wrong in list(said.items())[:5])
    return f"{text}. It takes {takes}" if takes else text

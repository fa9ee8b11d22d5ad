"""The namespaces that a server has open, each with the runs that are being recorded in it."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from graphmem.ingest.live_traces import LiveTraces
from graphmem.memory import Memory
from graphmem.runs.recorder import Recorder
from graphmem.values.errors import InputError, NotFoundError, quoted

_MAX_IDLE_NAMESPACES = 64
_MAX_RECORDERS = 32  # in each; any other is resumed from the log


class Session:
    def __init__(self, memory: Memory, timeout: float, allow_erase: bool = False) -> None:
        self.memory, self.timeout, self._allow_erase = memory, timeout, allow_erase
        self._recorders: OrderedDict[str, Recorder] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def recorder(self, id: str, task: str | None, **about: Any) -> Iterator[Recorder]:
        """All that is done with it is one transaction. After a failure it is dropped, and made anew from the log."""
        with self._lock:
            with self.memory._ledger.write() as tx:
                recorder, before = self._recorders.pop(id, None), tx.head.seq
                if recorder is None or not recorder._is_intact():
                    recorder = self._find(id, task, about)
                if not self._allow_erase:
                    recorder._confine(before)
                if task is not None and not recorder._has_task(task):
                    raise InputError(f"the run {quoted(id)} has another task; give this one a new id")
                yield recorder
            self._recorders[id] = recorder
            while len(self._recorders) > _MAX_RECORDERS:
                self._recorders.popitem(last=False)

    def traces(self) -> LiveTraces:
        return self.memory._live_traces(may_rewrite=self._allow_erase)

    def _find(self, id: str, task: str | None, about: dict[str, Any]) -> Recorder:
        try:
            return self.memory.resume(id)
        except NotFoundError:
            if task is None:
                raise InputError(f"the run {quoted(id)} is new, so give its `task`") from None
        return self.memory.record(task, id=id, **about)


class Sessions:
    """The one that has been idle longest is closed when there are too many."""

    def __init__(self, store: str, timeout: float, allow_erase: bool = False, **options: Any) -> None:
        """`options` are those of `Memory`."""
        self.store, self.timeout, self._allow_erase, self._options = store, timeout, allow_erase, options
        self._open: OrderedDict[str, Session] = OrderedDict()
        self._users = Counter[str]()
        self._lock = threading.Lock()

    @contextmanager
    def of(self, namespace: str) -> Iterator[Session]:
        with self._lock:
            if namespace not in self._open:
                memory = Memory(self.store, namespace=namespace, **self._options)
                self._open[namespace] = Session(memory, self.timeout, self._allow_erase)
            self._open.move_to_end(namespace)
            self._users[namespace] += 1
            idle = [name for name in self._open if name not in self._users]
            session, closing = self._open[namespace], [self._open.pop(name) for name in idle[:-_MAX_IDLE_NAMESPACES]]
        try:
            for other in closing:
                other.memory.close()
            yield session
        finally:
            with self._lock:
                self._users -= Counter([namespace])

    def close(self) -> None:
        with self._lock:
            while self._open:
                self._open.popitem()[1].memory.close()

"""Keeps runs up to date while the spans of their traces come in: late, twice, and in any order."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from graphmem.ingest import conventions, spans, traces
from graphmem.ingest.chats import dates, in_runs
from graphmem.ingest.formats import otel
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.spans import Span
from graphmem.ledger import runs
from graphmem.ledger.transaction import Ledger
from graphmem.runs import revising
from graphmem.runs.model import Action, Run
from graphmem.runs.secrets.masker import Masker
from graphmem.runs.tools import answers
from graphmem.values.errors import InputError, StoreError
from graphmem.values.steps import REPLY

logger = logging.getLogger(__name__)

MAX_TRACES = 1_000  # whose spans are kept. A span of any other goes to the end of its run
MAX_HELD = 256_000_000  # characters in their attributes
_CHEAP = 0.025  # seconds. A trace that takes longer to write is written less often
_PATIENCE = 1.0  # seconds for which a call that a model asked for waits for its own span


@dataclass(eq=False)
class _Trace:
    id: str
    spans: dict[str, Span] = field(default_factory=dict)
    size: int = 0
    shown: set[str] = field(default_factory=set)  # its calls, which the prompts of later traces may repeat
    has_ended: bool = False
    is_behind: bool = False  # the store lacks some of it
    due: float = 0  # when it may next be written
    last: int | None = None  # the last event that was written for it
    life: int | None = None  # of the namespace, when it was written


class LiveTraces:
    """Threads may share it. `on_told` gets the ids of the user's new messages, once they are stored."""

    def __init__(self, ledger: Ledger, on_told: Callable[[list[str]], object], may_rewrite: bool = True) -> None:
        self._ledger, self._on_told, self._may_rewrite = ledger, on_told, may_rewrite
        self._traces: OrderedDict[str, _Trace] = OrderedDict()
        self._lock = threading.Lock()  # for the fields, and never held while the store is waited for
        self._timer: threading.Timer | None = None

    def take(self, document: Any, durably: bool) -> int:
        """Gives the number of spans. `durably` writes them before it returns, whatever that costs, or else raises."""
        parsed = [spans.parse(*each) for each in enumerate(spans.raw_spans(document))]
        if any(not span.trace for span in parsed):
            raise InputError("a span has no trace id")
        with self._lock:
            touched = list({trace.id: trace for trace in map(self._keep, parsed)}.values())
        try:
            self._write([t for t in touched if durably or t.has_ended or t.due <= time.monotonic()], is_patient=True)
        finally:
            self._tidy()
        return len(parsed)

    def flush(self) -> None:
        """Write all that has come."""
        with self._lock:
            waiting = list(self._traces.values())
        self._write(waiting, is_patient=False)

    def close(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = None
        self.flush()
        self._traces.clear()

    def _keep(self, span: Span) -> _Trace:
        trace = self._traces.setdefault(span.trace, _Trace(span.trace))
        self._traces.move_to_end(span.trace)
        if span.id not in trace.spans or (trace.spans[span.id].end is None and span.end is not None):
            span.node, trace.spans[span.id], trace.is_behind = None, span, True
            trace.size += len(repr((span.attributes, span.events)))
            trace.has_ended |= not (span.parent or "").strip("0")
        return trace

    def _tidy(self) -> None:
        with self._lock:
            held = sum(trace.size for trace in self._traces.values())
            if held > MAX_HELD or len(self._traces) > MAX_TRACES:
                written = (trace for trace in self._traces.values() if not trace.is_behind)
                for trace in sorted(written, key=lambda trace: not trace.has_ended):
                    if held > MAX_HELD or len(self._traces) > MAX_TRACES:
                        held -= self._traces.pop(trace.id).size
            dues = [trace.due for trace in self._traces.values() if trace.is_behind]
            if dues and not (self._timer and self._timer.is_alive()) and not self._ledger.closed:
                self._timer = threading.Timer(max(min(dues) - time.monotonic(), _PATIENCE), self._catch_up)
                self._timer.daemon = True
                self._timer.start()

    def _catch_up(self) -> None:
        try:
            self.flush()
        except Exception as error:  # nobody is there to catch it. Its message may quote a span
            logger.warning("spans could not be stored yet, for a %s", type(error).__name__)
        with self._lock:
            self._timer = None
        self._tidy()

    def _write(self, waiting: Iterable[_Trace], is_patient: bool) -> None:
        if not (waiting := [trace for trace in waiting if trace.is_behind]):
            return
        refused: list[InputError] = []
        try:
            with self._ledger.write() as tx:  # which lets one thread through at a time
                before = tx.head.seq
                for trace in waiting:
                    try:
                        self._write_one(trace, is_patient)
                    except InputError as error:
                        refused.append(error)
                tx.flush()
                told = [said.id for said in tx.entries(before, ops=["observation"]) if "told" in said.body]
        except BaseException as error:
            for trace in waiting:
                trace.is_behind = isinstance(error, StoreError | KeyboardInterrupt)
            raise
        if told:
            self._on_told(told)
        if refused:
            raise refused[0]

    def _write_one(self, trace: _Trace, is_patient: bool) -> None:
        began = time.monotonic()
        with self._ledger.write() as tx:
            with self._lock:
                if trace.life not in (None, tx.head.life):  # the namespace was cleared, and with it this run
                    trace.spans.clear()
                own, trace.is_behind, trace.life = list(trace.spans.values()), False, tx.head.life
                shown = {key for other in self._traces.values() if other is not trace for key in other.shown}
            run, trace.shown = _read(own, shown)
            if run and is_patient and not trace.has_ended and _hold_back(run, own):
                trace.is_behind = True
            if run and run.events:
                masker = None if self._ledger.keeps_secrets else Masker(tx.keys)
                was_own = (stored := runs.named(tx, trace.id)) is None or runs.last_event(tx, stored.seq) == trace.last
                entry = revising.revise(tx, run, trace.last, masker, self._may_rewrite)
                tx.flush()
                trace.last = runs.last_event(tx, entry.seq) if was_own else None
        took = time.monotonic() - began
        trace.due = time.monotonic() + (10 * took if took > _CHEAP else 0)


def _read(own: list[Span], shown: set[str]) -> tuple[Run | None, set[str]]:
    """In the order in which an exporter would have written them. Reading changes them, so it gets copies."""
    copies = deepcopy(sorted(own, key=lambda span: (span.end or 0, -(span.start or 0), span.id)))
    for index, span in enumerate(copies):
        span.index = index
    run, calls = traces.run_of(otel.NAME, copies, Accounts(), shown)
    if not run.events:
        return None, calls
    answers.settle(run)
    in_runs.prepare(run, dates.Dates(None, list), lambda _: None)
    for event in run.events:
        if isinstance(event, Action):
            event.source_index = None  # there is no file to have a place in
    return run, calls


def _hold_back(run: Run, own: list[Span]) -> bool:
    """Leave out what is about to change: the calls that the latest response asked for, until their spans come."""
    asked = max((span.end or 0 for span in own if conventions.kind_of(span) == "model"), default=None)
    for place, event in enumerate(run.events):
        if isinstance(event, Action) and event.tool != REPLY and event.at == asked and event.duration is None:
            if event.result is None and asked is not None:
                del run.events[place:]
                return True
    return False

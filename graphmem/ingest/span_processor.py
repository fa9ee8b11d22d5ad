"""What OpenTelemetry's SDK calls. It must never fail the agent that it watches."""

import logging
from collections.abc import Callable

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

from graphmem.ingest import live_objects
from graphmem.ingest.live_traces import LiveTraces
from graphmem.values.errors import GraphmemError

logger = logging.getLogger(__name__)


class RunsProcessor(SpanProcessor):
    def __init__(self, traces: LiveTraces) -> None:
        self._traces = traces

    def on_end(self, span: ReadableSpan) -> None:
        _tried(lambda: self._traces.take(live_objects.plain(span), durably=False))

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return _tried(self._traces.flush)

    def shutdown(self) -> None:
        self.force_flush()


def _tried(work: Callable[[], object]) -> bool:
    try:
        work()
    except Exception as error:
        logger.warning("a span is not stored: %s", error if isinstance(error, GraphmemError) else type(error).__name__)
        return False
    return True

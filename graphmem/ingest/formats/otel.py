"""OpenTelemetry traces, in any of their JSON encodings."""

from collections.abc import Iterator
from typing import Any

from graphmem.ingest import spans, traces
from graphmem.ingest.messages.accounts import Accounts
from graphmem.runs.model import Run

RANK = 15
NAME = "OpenTelemetry spans"
ONE_PER_FILE = True  # the lines of a collector's file are batches, and a trace may span several


def matches(document: Any) -> bool:
    return next(spans.raw_spans(document), None) is not None


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    return traces.runs_of(NAME, (spans.parse(*each) for each in enumerate(spans.raw_spans(document))), accounts)

"""The model, tokens, cost and duration that a record states."""

from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Any

from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.records import Usage

_COUNTS = ("usage", "usagemetadata", "tokenusage", "modelsusage", "tokens", "metrics")
_RESPONSES = ("responsemetadata", "rawdata", "modelresponse", "llmoutput", "response", "extra", "metadata")
_MODELS = ("modelname", "model", "modelversion", "modelid")
_COSTS = ("cost", "costusd", "totalcost", "responsecost")
# Anthropic, Bedrock, Inspect and others count these beside the input. Where it is named "prompt", they are within it.
_CACHED = """cachereadinputtokens cachecreationinputtokens cachewriteinputtokens inputtokenscacheread
    inputtokenscachewrite cacheread cachewrite""".split()


def usage_of(fields: Fields, depth: int = 2) -> Usage:
    counts = fields.inner(*_COUNTS) or fields
    cost = next((found for each in (fields, counts) if (found := each.number(*_COSTS)) is not None), None)
    cost = counts.inner("cost").number("total") if cost is None else cost
    model = next((fields[name][:200] for name in _MODELS if isinstance(fields.get(name), str)), None)
    usage = Usage(model or None, *tokens_of(counts), None if cost is None else float(cost), duration_of(fields))
    for name in _RESPONSES if depth else ():
        if isinstance(fields.get(name), dict):
            usage = usage.over(usage_of(Fields.of(fields[name]), depth - 1))
    return usage


def tokens_of(counts: Fields) -> tuple[int | None, int | None]:
    """All that was read, and all that was written."""
    read = counts.number("prompttokens", "prompttokencount", "requesttokens")
    if read is None and (read := counts.number("inputtokens", "input")) is not None:
        read += sum(counts.number(name) or 0 for name in _CACHED)
    written = counts.number("completiontokens", "outputtokens", "candidatestokencount", "responsetokens", "output")
    if written is not None:
        written += counts.number("thoughtstokencount", "thoughts") or 0  # Gemini counts these apart
    return None if read is None else int(read), None if written is None else int(written)


def duration_of(fields: Fields) -> float | None:
    """In seconds. A bare number named "duration" may be in any unit, and is not taken."""
    if (seconds := fields.number("durationseconds", "executiontime", "generationtimeseconds")) is not None:
        return float(seconds)
    if (milliseconds := fields.number("durationms", "latencyms", "totaldurationms")) is not None:
        return milliseconds / 1000
    if (seconds := (parts := fields.inner("duration")).number("secs")) is not None:
        return seconds + (parts.number("nanos") or 0) / 1e9
    if isinstance(period := fields.get("duration"), str) and period.startswith("PT"):
        with suppress(ValueError):
            return max(0.0, float(_iso_duration().validate_python(period).total_seconds()))
    return None


def seconds_between(start: int | None, end: int | None) -> float | None:
    """Equal times say nothing, as a log may stamp a call and its result together."""
    return (end - start) / 1e6 if start is not None and end is not None and end > start else None


@cache
def _iso_duration() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(timedelta)

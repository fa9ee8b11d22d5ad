"""What tests run in the engine's process."""

from unittest.mock import patch

from graphmem.graph import engine as engines
from graphmem.graph.cypher.planning import faults, handing_over, joins
from graphmem.graph.cypher.running import answering, frames, scanning


def engine_name(_):
    return engines.module().__name__


def bare(engine, query, parameters):
    return engine.read(query, parameters).get_all()


def _planned_anew(engine, request):
    with patch.object(answering, "_plans", {}):
        return answering.answer(engine, request)


def as_if_large(engine, request):
    """By the ways of a large graph: in many chunks, by key, and frontier by frontier."""
    with patch.multiple(frames, FIRST_CHUNK=3, LAST_CHUNK=40), patch.object(scanning, "_MIN_ROWS_FOR_TOP", 0):
        return answering.answer(engine, request._replace(rows=300_000))


def plainly(engine, request):
    """With one edge to a statement, and no condition, total or limit left to the engine."""
    with patch.object(handing_over, "PASSES", []), patch.multiple(joins, MAX_HOPS=1, is_trusted=lambda _: False):
        return _planned_anew(engine, request)


def without_pass(engine, request, name):
    with patch.object(faults, "PASSES", [each for each in faults.PASSES if each.__name__ != name]):
        return _planned_anew(engine, request)

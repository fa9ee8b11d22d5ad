"""One query, from its text to its result, in the engine's process."""

import pickle
import sys
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import pyarrow as pa

from graphmem.graph.cypher.catalog import Catalog
from graphmem.graph.cypher.functions import dates
from graphmem.graph.cypher.meaning import clauses
from graphmem.graph.cypher.meaning.scope import Asked
from graphmem.graph.cypher.planning import planner
from graphmem.graph.cypher.running import arrow, delegation, explaining, results
from graphmem.graph.cypher.running.frames import Column
from graphmem.graph.cypher.running.graph import Graph, Known, Lacking
from graphmem.graph.cypher.running.past import View
from graphmem.graph.cypher.running.pipeline import Pipeline
from graphmem.graph.cypher.steps import Body, Expr, Slice
from graphmem.graph.cypher.syntax import parser
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.values import ANY, INT, STRING, Type, common, type_of
from graphmem.graph.engine import Engine, EngineError
from graphmem.ledger.collector import collector_paused
from graphmem.ledger.log import ALL_TIME, Moment, or_latest
from graphmem.values.errors import QueryError

_MAX_PLANS = 256
_STACK_FRAMES = 8 * parser.MAX_DEPTH


class Clock(NamedTuple):
    moment: Moment  # the one that the query is about
    view: Moment  # all that it can see
    present: int

    def given(self) -> dict[str, Any]:
        """The times that expressions are given, by name."""
        (since, until), moment = self.moment.period, self.moment
        named = {"first": since, "last": until - 1, "earliest": moment.earliest, "present": self.present}
        named["now"] = self.present if moment.window else since  # where an open end is counted to
        named["known"] = or_latest(self.view.known)
        window = dict(zip(("since", "until"), moment.window or ALL_TIME, strict=True))
        bounds = {name: dates.of_micros(time) if time not in ALL_TIME else None for name, time in window.items()}
        return {name: dates.of_micros(time) for name, time in named.items()} | bounds


class Request(NamedTuple):
    query: str
    parameters: dict[str, Any]
    clock: Clock
    catalog: bytes  # pickled, so that one that has not changed is known at a glance
    rows: int  # of the graph, roughly
    parts: frozenset[str]  # those of it that are loaded
    seq: int
    max_rows: int


class Answer(NamedTuple):
    types: dict[str, str]  # of each column, by its name
    table: Any  # the columns of one plain type, each named by its place
    others: dict[int, Column]
    is_truncated: bool
    warnings: list[str]


class Plan(NamedTuple):
    body: Body
    names: list[str]
    asked: list[Asked]


_known: WeakKeyDictionary[Engine, Known] = WeakKeyDictionary()
_plans: dict[object, Plan] = {}
_catalog_of = lru_cache(maxsize=8)(pickle.loads)


def answer(engine: Engine, request: Request) -> Answer | frozenset[str]:
    """Or else the parts of the graph that must be loaded first."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_FRAMES))
    (known := _known.setdefault(engine, Known())).move_to(request.seq)
    catalog = _catalog_of(request.catalog)
    graph = Graph(engine, catalog, View(request.clock.view, catalog.outlook), request.rows, request.parts, known)
    functions = delegation.Functions(engine, catalog)
    try:
        with collector_paused():
            return _answer(request, graph, functions)
    except Lacking as lacking:
        return lacking.parts
    except PlacedError as error:
        raise error.shown(request.query) from None
    except EngineError as error:
        raise QueryError(delegation.cause(error)) from None


def _answer(request: Request, graph: Graph, functions: delegation.Functions) -> Answer:
    types = tuple((name, _parameter_type(value)) for name, value in sorted(request.parameters.items()))
    if (plan := _plans.get(key := (request.query, request.catalog, types))) is None:
        if len(_plans) >= _MAX_PLANS:
            del _plans[next(iter(_plans))]
        plan = _plans[key] = _plan(request.query, dict(types), graph.catalog, functions)
    pipeline = Pipeline(graph, functions, request.parameters, request.clock.given() | {"most": request.max_rows + 1})
    for asked in plan.asked:
        _check_time(asked, pipeline, request.clock)
    if explains := parser.parse(request.query).explains:
        text = (
            explaining.profile(plan.body, pipeline)
            if explains == "PROFILE"
            else explaining.outline(plan.body, pipeline)
        )
        return _packed({"explain result": STRING}, [[text]], graph, False, [])
    columns: list[Column] = [[] for _ in plan.names]
    for chunk in pipeline.rows(plan.body):
        for column, more in zip(columns, chunk, strict=True):
            column += more
        if len(columns[0]) > request.max_rows:
            break
    declared = {
        name: common(arm.outputs[place].type for arm in plan.body.arms) for place, name in enumerate(plan.names)
    }
    kept = [column[: request.max_rows] for column in columns]
    return _packed(declared, kept, graph, len(columns[0]) > request.max_rows, list(dict.fromkeys(pipeline.warnings)))


def _parameter_type(value: Any) -> Type:
    """The engines order NaN in their own way, so it stays here."""
    return ANY if value != value else type_of(value)


def _plan(query: str, parameters: dict[str, Type], catalog: Catalog, functions: delegation.Functions) -> Plan:
    body, names, asked = clauses.bind_query(parser.parse(query), catalog, parameters, functions)
    for arm in body.arms if not body.is_distinct else ():
        arm.steps.append(Slice(None, Expr("given", "most", (), INT, 0)))
    planner.plan(body, catalog)
    return Plan(body, names, asked)


def _check_time(asked: Asked, pipeline: Pipeline, clock: Clock) -> None:
    """A view, and a natural edge, lack the facts of other times. They would answer with too few."""
    ends = [each for each in (asked.since, asked.until) if each is not None]
    values = [pipeline.evaluator.constant(each) for each in ends] if all(each.is_constant for each in ends) else None
    if values == [None]:
        raise PlacedError("this time is empty", asked.at)
    if asked.function == "known_at":
        if asked.natural:
            advice = "Ask as_of(known_at=...) or during(known_at=...), or match [f:FACT|FORMER_FACT]"
            raise PlacedError(
                f"this edge has only what its view believes, and known_at asks about another time. {advice}", asked.at
            )
        return
    since, until = clock.moment.period if asked.natural else clock.view.period
    if asked.natural == "events":
        since = clock.moment.earliest
    if (since, until) == ALL_TIME:
        return
    if values is not None:
        start, *end = (
            limit if value is None else dates.to_micros(value) for value, limit in zip(values, ALL_TIME, strict=False)
        )
        if since <= start and (end[0] if end else start + 1) <= until:
            return
    owner = "a natural edge" if asked.natural else "this view"
    problem = "has a computed time, which may be another" if values is None else "asks about another time"
    raise PlacedError(
        f"{owner} has only the facts of its own {'window' if clock.moment.window else 'moment'}, and {asked.function} "
        f"{problem}. Ask as_of() for another moment, or during(), which has all of valid time "
        "(--all-time, or all_time on a server)",
        asked.at,
    )


def _packed(
    types: dict[str, Type], columns: list[Column], graph: Graph, is_truncated: bool, warnings: list[str]
) -> Answer:
    arrays, others = {}, {}
    for place, (type, column) in enumerate(zip(types.values(), columns, strict=True)):
        if type.is_scalar and (type != INT or all(-(2**63) <= each < 2**63 for each in filter(None, column))):
            arrays[str(place)] = arrow.array(column, type)
        else:
            others[place] = column
    others = dict(zip(others, results.for_caller(list(others.values()), graph), strict=True)) if others else {}
    return Answer({name: str(type) for name, type in types.items()}, pa.table(arrays), others, is_truncated, warnings)

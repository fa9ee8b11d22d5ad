"""Running one read-only query: parameters in, rows out, and errors that name their cause."""

import re
import warnings
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, timedelta
from functools import partial
from numbers import Integral, Real
from typing import Any

from graphmem.graph.cypher import properties
from graphmem.graph.cypher.statement import EARLIEST, FIRST, LAST, Rendered, Statement, name_of, prepare, render
from graphmem.graph.cypher.tokens import Token
from graphmem.graph.cypher.values import Values
from graphmem.graph.cypher.workarounds import WALK_HOPS
from graphmem.graph.engine import Engine, EngineError
from graphmem.graph.layout import Layout
from graphmem.graph.projection import Current
from graphmem.ledger.log import ALL_TIME, Moment
from graphmem.values import limits, times
from graphmem.values.errors import GraphmemWarning, InputError, QueryError, quoted
from graphmem.values.rows import Rows

Result = Rows[dict[str, Any]]
Call = Callable[..., Result]

_EVERY_ROW = 2**62
_UNCONVERTED_TYPES = {"STRING", "INT64", "DOUBLE", "BOOL"}
_YEARS = [times.micros(each.replace(tzinfo=UTC)) for each in (datetime.min, datetime.max)]  # all that a time can be
_TIMES = re.compile("TIMESTAMP|DATE|INTERVAL")


def execute(
    graph: Current,
    query: str,
    given: Mapping[str, Any],
    moment: Moment,
    timeout: float | None,
    max_rows: int | None,
    max_memory: limits.MaxMemory = "auto",
) -> Result:
    """`moment` is the time that `active(f)` means. Where it has no valid time, that is the present."""
    call = partial(graph.engine.call, timeout=timeout, max_memory=max_memory)
    if max_rows is not None and not (isinstance(max_rows, int) and 0 < max_rows < _EVERY_ROW):
        raise InputError(f"max_rows must be a positive whole number or None, not {quoted(max_rows)}")
    statement = prepare(query, graph.layout)
    parameters = _bind(statement, given)
    _check_times(statement, parameters, graph.moment)
    if statement.uses_now:
        since, until = (moment if moment.valid is not None else Moment(graph.snapshot.now())).period
        for name, time in ((FIRST, since), (LAST, until - 1), (EARLIEST, moment.earliest)):
            parameters[name] = _naive_utc(min(max(time, _YEARS[0]), _YEARS[1]))
    for name, condition in statement.conditions.items():
        parameters[name] = _evaluate(call, statement, condition, parameters) is True
    most = max_rows or _EVERY_ROW
    limit = _evaluate(call, statement, statement.limit, parameters) if statement.limit else _EVERY_ROW
    if type(limit) is not int or limit < 0:
        raise statement.error(f"LIMIT must be a whole number, 0 or more, not {quoted(limit)}", statement.limit[0].start)
    rows = _run(call, statement, _render_statement(statement, parameters, max_rows), min(most, limit))
    rows.truncated &= most < limit
    if rows.truncated:
        message = f"only the first {max_rows:,} rows are returned; raise max_rows for more"
        warnings.warn(message, GraphmemWarning, stacklevel=4)
    if statement.capped_walk and graph.rows > WALK_HOPS:
        message = f"a * with no upper bound stops at {WALK_HOPS:,} hops; give it one, or use * SHORTEST"
        warnings.warn(message, GraphmemWarning, stacklevel=4)
    return rows


def _check_times(statement: Statement, parameters: dict[str, Any], held: Moment) -> None:
    """A view's graph lacks the facts of other times, so it would answer about them with too few."""
    since, until = held.period
    for name, position in statement.valid_times.items() if held.period != ALL_TIME else ():
        if not name or not since <= times.micros(parameters[name].replace(tzinfo=UTC)) < until:
            problem = "asks about another time" if name else "has a computed time, which may be another"
            raise statement.error(
                f"this view has only the facts of its own {'window' if held.window else 'moment'}, and valid_at "
                f"{problem}. Ask during(), which has all of valid time (--all-time, or all_time on a server); "
                "or write active(f) for the view's own time",
                position,
            )


def _evaluate(call: Call, statement: Statement, expression: list[Token], values: dict[str, Any]) -> Any:
    asked = [Token("added", "RETURN ", expression[0].start), *expression, Token("added", " AS answer", 0)]
    return _run(call, statement, render(asked, values, statement.has_lambda), 1)[0]["answer"]


def _render_statement(statement: Statement, values: dict[str, Any], max_rows: int | None) -> Rendered:
    """Text and times stay parameters, so where there is nothing else, the statement reads the same every time."""
    constant = not statement.has_lambda and all(type(value) in (str, datetime) for value in values.values())
    if constant and (earlier := statement.rendered.get(max_rows)):
        return earlier._replace(parameters={name: values[name] for name in earlier.parameters})
    end = len(statement.original)
    limit = [Token("added", f" LIMIT {max_rows + 1}", end)] if max_rows and statement.takes_limit else []
    rendered = render(statement.tokens + limit, values, statement.has_lambda)
    if constant:
        statement.rendered = {max_rows: rendered._replace(parameters=dict.fromkeys(rendered.parameters))}
    return rendered


def _run(call: Call, statement: Statement, rendered: Rendered, most: int) -> Result:
    shape = statement.places, statement.layout, statement.sorts_a_union
    try:
        return call(_fetch, rendered.text, rendered.parameters, most, *shape)
    except EngineError as error:
        raise _explain(statement, rendered, str(error)) from None


def _bind(statement: Statement, given: Mapping[str, Any]) -> dict[str, Any]:
    """Exactly the parameters that the query uses: kuzu would reuse an old value for a missing one."""

    def value(name: str) -> Any:
        if name not in given:
            raise QueryError(f"the query uses ${name}, but no parameter of that name was given")
        return given[name]

    parameters = {name: _to_engine(value(name), name) for name in sorted(statement.parameters)}
    for name, token in statement.moments.items():
        when = value(name_of(token)) if token.kind == "parameter" else token.text.strip("'\"")
        if (moment := times.instant(when, "the time")) is None:
            raise statement.error("this time is empty", token.start)
        parameters[name] = _naive_utc(moment)
    return parameters


def _naive_utc(micros: int) -> datetime:
    """The engine drops a time zone without converting."""
    return times.to_datetime(micros).replace(tzinfo=None)


def _to_engine(value: Any, name: str, depth: int = 0) -> Any:
    if depth > limits.QUERY_NESTING:
        raise QueryError(f"${name} nests over {limits.QUERY_NESTING} deep")
    if isinstance(value, str):
        return limits.checked(value, f"${name}", limits.TEXT)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, date):
        return None if (moment := times.instant(value, f"${name}")) is None else _naive_utc(moment)
    if isinstance(value, Integral):
        if -(2**63) <= int(value) < 2**63:
            return int(value)
    elif isinstance(value, Real):
        return float(value)
    elif isinstance(value, Mapping):
        # Sorted, because in a list the engine matches the fields of each by position.
        return {str(key): _to_engine(value[key], name, depth + 1) for key in sorted(value, key=str)}
    elif isinstance(value, list | tuple | set | frozenset | range):
        items = [_to_engine(item, name, depth + 1) for item in value]
        kinds = {tuple(item) if isinstance(item, dict) else type(item) for item in items} - {type(None)}
        if kinds == {int, float}:
            return [None if item is None else float(item) for item in items]
        if len(kinds) <= 1:
            return items
        raise QueryError(f"the items of ${name} must all be of one type, with the same keys")
    elif hasattr(value, "tolist"):
        return _to_engine(value.tolist(), name, depth + 1)
    elif isinstance(value, timedelta):
        return value
    raise QueryError(f"${name} cannot be passed to Cypher: {quoted(value)}")


def _fetch(
    engine: Engine, text: str, parameters: dict[str, Any], most: int, places: Any, layout: Layout, is_serial: bool
) -> Result:
    """In the engine's process."""
    engine.use_one_thread(is_serial)
    with engine.read(text, parameters) as result:
        columns, types = result.get_column_names(), result.get_column_data_types()
        columns = [properties.heading(column, layout) for column in columns]
        count = min(result.get_num_tuples(), most)
        if risky := [i for i, type in enumerate(types) if type not in _UNCONVERTED_TYPES and _TIMES.search(type)]:
            _check_years(result, risky, count)
        plain = _UNCONVERTED_TYPES.issuperset(types)
        try:
            found = result.get_n(count)
        except (RuntimeError, ValueError, ArithmeticError, TypeError) as error:
            raise EngineError(str(error)) from error
        if places and len(places) == len(columns):
            columns, types, *found = ([line[i] for i in places] for line in (columns, types, *found))
        values = Values(engine)
        converted = (dict(zip(columns, row if plain else map(values.convert, row), strict=True)) for row in found)
        rows = Rows(converted, dict(zip(columns, types, strict=True)))
        rows.truncated = result.get_num_tuples() > count
    values.finish()
    return rows


def _check_years(result: Any, columns: list[int], count: int) -> None:
    """Fetching a time that Python cannot hold kills the process. Through Arrow, it only raises."""
    try:
        table = result.get_as_arrow(10_000).slice(0, count)
        for index in columns:
            table.column(index).to_pylist()
    except (OverflowError, ValueError) as error:
        raise QueryError("the result holds a time outside the years 1 to 9999; cast it to STRING") from error
    except RuntimeError as error:
        raise EngineError(str(error)) from error
    result.reset_iterator()


def _explain(statement: Statement, rendered: Rendered, message: str) -> QueryError:
    if place := re.search(r"\(line: (\d+), offset: (\d+)\)", message):
        cause = message[: place.start()].removeprefix("Parser exception: ").strip()
        generic = re.match("Invalid input|mismatched input|extraneous input|no viable|missing ", cause)
        position = rendered.origin(int(place[1]), int(place[2]))
        position = len(statement.original.rstrip()) if position is None else position
        return statement.error("syntax error" if generic else f"syntax error: {cause}", position)
    if statement.has_lambda and "Assertion failed" in message:
        return QueryError("the engine takes no text or list parameter inside all(), any() or ->; filter in the pattern")
    if "read-only transaction" in message:
        return QueryError("Cypher is read-only here; write with add, end and retract")
    message = re.sub(r"^\w+ exception: ", "", message).strip()
    name = re.match(r"(?:Variable|Table|Cannot find property|function) (\w+) ", message)
    if name and (use := re.search(rf"(?i)\b{name[1]}\b", statement.original)):
        advice = properties.advice(name[1], statement.layout) if message.startswith("Cannot find property") else ""
        return statement.error(message.rstrip(".") + advice, use.start())
    return QueryError(message)

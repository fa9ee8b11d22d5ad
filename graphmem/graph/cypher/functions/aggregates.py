"""Aggregate functions. Each is given a group's values without its NULLs, and is NULL of none unless it counts."""

import math
import operator
import statistics
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

from graphmem.graph.cypher.functions import intervals
from graphmem.graph.cypher.functions.operators import rank
from graphmem.graph.cypher.values import DOUBLE, INT, INTERVAL, Interval, Type, list_of, type_of
from graphmem.values.errors import quoted


class Aggregate(NamedTuple):
    takes: tuple[str, ...]  # families of types; none for any
    gives: Callable[[Type], Type]
    compute: Callable[..., Any]
    takes_none: bool = False
    arguments: int = 1


def _check_numbers(values: list[Any]) -> None:
    if not set(map(type, values)) <= {int, float}:
        if wrong := [value for value in values if type_of(value).family != "NUMBER"]:
            shown = f"the text {quoted(wrong[0])}" if isinstance(wrong[0], str) else f"a {type_of(wrong[0])}"
            raise ValueError(f"this needs numbers, and got {shown}; toFloat() reads a text as one")


def _sum(values: list[Any]) -> Any:
    if all(isinstance(value, Interval) for value in values):
        return reduce(intervals.plus, values, Interval())
    _check_numbers(values)
    total = sum(values)
    return math.fsum(values) if isinstance(total, float) and math.isfinite(total) else total


def _average(values: list[Any]) -> Any:
    total = _sum(values)
    return intervals.divided(total, len(values)) if isinstance(total, Interval) else float(total / len(values))


def _has_nan(values: list[Any]) -> bool:
    """Python puts it in no order."""
    return any(map(operator.ne, values, values))


def _extreme(choose: Callable[..., Any]) -> Callable[[list[Any]], Any]:
    def compute(values: list[Any]) -> Any:
        kinds = set(map(type, values))
        is_plain = kinds <= {int, float} or (len(kinds) == 1 and type_of(values[0]).is_scalar)
        if is_plain and not (float in kinds and _has_nan(values)):
            return choose(values)
        if len(families := {type_of(value).family for value in values}) > 1:
            raise ValueError(f"these values are of several kinds ({', '.join(sorted(families))}); convert them to one")
        return choose(values, key=rank)

    return compute


def _percentile(values: list[Any], share: float, is_discrete: bool = False) -> Any:
    if not isinstance(share, int | float) or not 0 <= share <= 1:
        raise ValueError(f"a percentile is from 0 to 1, not {quoted(share)}")
    if all(isinstance(value, Interval) for value in values):
        return intervals.of_micros(_percentile([value.length for value in values], share, is_discrete))
    _check_numbers(values)
    if _has_nan(values):
        return math.nan
    ordered = sorted(values)
    if is_discrete:
        return ordered[max(math.ceil(round(share * len(values), 6)) - 1, 0)]  # 0.55 * 100 is over 55
    place = share * (len(values) - 1)
    lower, upper = ordered[math.floor(place)], ordered[math.ceil(place)]
    return float(lower * (1 - place % 1) + upper * (place % 1))


def _spread(measure: Callable[[list[float]], float]) -> Aggregate:
    def compute(values: list[Any]) -> float:
        _check_numbers(values)
        if not all(map(math.isfinite, values)):
            return math.nan
        return float(measure(list(map(float, values)))) if len(values) > 1 else 0.0

    return Aggregate(("NUMBER",), lambda _: DOUBLE, compute)


def _mean_of_parts(parts: list[list[Any]]) -> float | None:
    """Each is a sum, and the count of what went into it. Both are NULL for a table that lacks the column."""
    count = sum(count or 0 for _, count in parts)
    return float(_sum([total for total, count in parts if count]) / count) if count else None


def _same(type: Type) -> Type:
    return type


def _fractional(type: Type) -> Type:
    return type if type == INTERVAL or type.is_unknown else DOUBLE


_AMOUNTS = ("NUMBER", "INTERVAL")
AGGREGATES = {
    "count": Aggregate((), lambda _: INT, len, takes_none=True),
    "collect": Aggregate((), list_of, list, takes_none=True),
    "sum": Aggregate(_AMOUNTS, _same, _sum),
    "avg": Aggregate(_AMOUNTS, _fractional, _average),
    "min": Aggregate((), _same, _extreme(min)),
    "max": Aggregate((), _same, _extreme(max)),
    "median": Aggregate(_AMOUNTS, _fractional, lambda values: _percentile(values, 0.5)),
    "percentilecont": Aggregate(_AMOUNTS, _fractional, _percentile, arguments=2),
    "percentiledisc": Aggregate(_AMOUNTS, _same, lambda values, share: _percentile(values, share, True), arguments=2),
    "stdev": _spread(statistics.stdev),
    "stddev": _spread(statistics.stdev),
    "stdevp": _spread(statistics.pstdev),
    " counts": Aggregate((), _same, sum, takes_none=True),
    " mean": Aggregate((), _same, _mean_of_parts),
}

"""Passes that hand more of the work to a scan. None changes an answer, so each is tested against a plan without it."""

from collections.abc import Callable
from itertools import takewhile

from graphmem.graph.cypher.planning import trusted
from graphmem.graph.cypher.steps import (
    Compute,
    Expr,
    Filter,
    Group,
    Lookup,
    Match,
    Scan,
    Slice,
    Sort,
    SortKey,
    Step,
    Symbol,
    Total,
    Unwind,
    conjuncts,
    variable,
)
from graphmem.graph.cypher.values import INT, STRING, list_of

IGNORES_REPEATS = frozenset({"min", "max"})


def merge_matches(steps: list[Step]) -> list[Step]:
    """One MATCH after another, or a WHERE after it, is a part of it."""
    found: list[Step] = []
    for step in steps:
        last = found[-1] if found else None
        if isinstance(last, Match) and isinstance(step, Filter) and not step.condition.is_random:
            last.conditions += conjuncts(step.condition)
        elif (
            isinstance(last, Match) and isinstance(step, Match) and not any(each.is_random for each in last.conditions)
        ):
            last.nodes |= {node: tables & last.nodes.get(node, tables) for node, tables in step.nodes.items()}
            last.hops, last.walks, last.paths = last.hops + step.hops, last.walks + step.walks, last.paths | step.paths
            last.conditions += step.conditions
        else:
            found.append(step)
    return found


def _first_scan(steps: list[Step]) -> Scan | None:
    """The first step, if it is a scan that the rows before it play no part in."""
    return scan if steps and isinstance(scan := steps[0], Scan) and not scan.bound and not scan.joins else None


def hand_over_totals(steps: list[Step]) -> None:
    """The engine totals the matches that agree on all that is still needed of them. Those totals are then combined."""
    between = list(takewhile(lambda step: isinstance(step, Compute | Filter), steps[1:]))
    scan, group = _first_scan(steps), next(iter(steps[1 + len(between) :]), None)
    if (
        scan is None
        or not isinstance(group, Group)
        or any(each.is_random for step in (*between, group) for each in expressions(step))
    ):
        return
    parts: dict[Symbol, Total] = {Symbol("rows", INT): Total("count", (), False, 0)}

    def part(name: str, total: Total) -> Expr:
        if name == "count" and all(each.op == "variable" for each in total.args):  # a part of the pattern is never NULL
            return variable(next(iter(parts)))
        parts[symbol := Symbol(name, INT if name == "count" else total.args[0].type)] = Total(
            name, total.args, False, total.at
        )
        return variable(symbol)

    combined = {}
    for symbol, total in group.totals.items():
        is_own = all(each.free <= set(scan.new) for each in total.args)
        counts_part = (
            total.name == "count" and not total.is_distinct and all(each.op == "variable" for each in total.args)
        )
        if not is_own or not (trusted.is_total(total) or counts_part):
            if not total.is_distinct and total.name not in IGNORES_REPEATS:
                return
        elif total.name == "avg":
            both = Expr("list", None, (part("sum", total), part("count", total)), list_of(total.args[0].type), total.at)
            combined[symbol] = Total(" mean", (both,), False, total.at)
        else:
            combined[symbol] = Total(
                " counts" if total.name == "count" else total.name, (part(total.name, total),), False, total.at
            )
    if combined:
        scan.totals, group.totals = parts, group.totals | combined


def hand_over_columns(steps: list[Step]) -> None:
    """A scan gives the columns that later steps read, so that its nodes and edges need not be made for them."""
    scans: dict[Symbol, Scan] = {}
    lifted: dict[tuple[Symbol, tuple[tuple[str, str], ...]], Symbol] = {}

    def lift(expr: Expr) -> Expr:
        if not trusted.is_column(expr) or (scan := scans.get(expr.args[0].value)) is None:
            return expr
        key = expr.args[0].value, tuple(sorted(expr.value.columns.items()))
        if key not in lifted:
            lifted[key] = Symbol(expr.value.name, expr.type)
            scan.columns[lifted[key]] = expr
        return variable(lifted[key], expr.at)

    for step in steps:
        if isinstance(step, Scan):
            scans |= dict.fromkeys(step.new, step)
        for total in step.totals.values() if isinstance(step, Group) else ():
            if total.name == "count":  # of nodes of one table, as many as of their ids
                total.args = tuple(map(_as_id, total.args))
        rewrite(step, lambda expr: expr.rewritten(lift))
        if isinstance(step, Group):
            scans.clear()


def _as_id(expr: Expr) -> Expr:
    if expr.op != "variable" or expr.type.name != "NODE" or len(expr.type.tables) != 1:
        return expr
    return Expr("property", Lookup("id", dict.fromkeys(expr.type.tables, "id")), (expr,), STRING, expr.at)


def hand_over_limit(steps: list[Step]) -> None:
    """A scan stops at the rows that a LIMIT keeps; or after an ORDER BY of its columns, converts only those."""
    if (scan := _first_scan(steps)) is None:
        return
    values = {symbol: variable(symbol) for symbol in scan.columns}
    order, slices = list[SortKey](), list[Slice]()
    for step in steps[1:]:
        if isinstance(step, Slice):
            slices.append(step)
        elif isinstance(step, Compute):
            values |= {
                symbol: values[each.value]
                for symbol, each in step.values.items()
                if each.op == "variable" and each.value in values
            }
        elif (
            isinstance(step, Sort)
            and not order
            and not slices
            and all(key.value.op == "variable" and key.value.value in values for key in step.keys)
        ):
            order = [key._replace(value=values[key.value.value]) for key in step.keys]
        else:
            break
    if any(each.limit for each in slices):
        scan.order, scan.slices = order, slices


def expressions(step: Step) -> list[Expr]:
    """Those that are computed on its rows."""
    found: list[Expr] = []
    rewrite(step, lambda expr: found.append(expr) or expr)  # type: ignore[func-returns-value]
    return found


def rewrite(step: Step, change: Callable[[Expr], Expr]) -> None:
    if isinstance(step, Scan):
        step.joins = [(change(inner), change(outer)) for inner, outer in step.joins]
    elif isinstance(step, Filter):
        step.condition = change(step.condition)
    elif isinstance(step, Compute):
        step.values = {symbol: change(value) for symbol, value in step.values.items()}
    elif isinstance(step, Unwind):
        step.items = change(step.items)
    elif isinstance(step, Sort):
        step.keys = [key._replace(value=change(key.value)) for key in step.keys]
    elif isinstance(step, Group):
        step.keys = {symbol: change(value) for symbol, value in step.keys.items()}
        for total in step.totals.values():
            total.args = tuple(map(change, total.args))


PASSES: list[Callable[[list[Step]], None]] = [hand_over_totals, hand_over_columns, hand_over_limit]

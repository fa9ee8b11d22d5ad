"""What the engines are trusted with. The rest of a query is computed here.

They match a connected pattern of fixed length, with one table and one direction to each part; test its columns; and
count, add up and find extremes by group. tests/graph/cypher/test_faults.py shows how they fail at each other thing.
"""

from graphmem.graph.cypher.steps import Expr, Total
from graphmem.graph.cypher.values import DOUBLE, INT, STRING, TIMESTAMP

INFIX = frozenset({"=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "IN"})
FUNCTIONS = {"STARTS WITH": "starts_with", "ENDS WITH": "ends_with", "CONTAINS": "contains", "tolower": "lower"}
FUNCTIONS |= {"toupper": "upper"} | {
    name: name for name in ("lower", "upper", "size", "trim", "starts_with", "ends_with")
}
FUNCTIONS |= {name: name for name in ("contains", "regexp_matches", "regexp_full_match")}
DATE_PARTS = frozenset({"year", "month", "day"})


def is_column(expr: Expr) -> bool:
    """Whether it is a variable's column, and the engine has the view's value of it."""
    return is_property(expr) and not expr.value.is_revised


def is_property(expr: Expr) -> bool:
    return expr.op == "property" and expr.args[0].op == "variable" and expr.args[0].type.name in ("NODE", "REL")


def date_part(expr: Expr) -> tuple[str, Expr] | None:
    """The unit and the time, if it is a part that the engines count rightly."""
    if expr.op == "property" and expr.args[0].type == TIMESTAMP:
        unit, time = expr.value.name, expr.args[0]
    elif expr.calls("date_part") and expr.args[0].op == "constant" and expr.args[1].type == TIMESTAMP:
        unit, time = expr.args[0].value, expr.args[1]
    else:
        return None
    return (unit.lower(), time) if unit.lower() in DATE_PARTS else None


def is_trusted(condition: Expr) -> bool:
    args = condition.args
    if condition.is_constant:
        return True
    if condition.op in ("AND", "OR") or condition.calls("NOT"):
        return all(map(is_trusted, args))
    if condition.op == "in_table":
        return args[0].op == "variable"
    if condition.calls("=", "<>", "<", ">") and all(
        each.op == "variable" and each.type.name in ("NODE", "REL") for each in args
    ):
        return True
    if condition.calls("IN"):
        if args[0].calls("+", "-", "*"):  # over two variables, kuzu keeps other rows than those that pass
            return False
        return is_value(args[0]) and args[1].is_constant and args[1].type.item == args[0].type != DOUBLE
    if condition.calls("=", "<>", "<", "<=", ">", ">=", "IS NULL"):
        return all(map(is_value, args)) and len({each.type.family for each in args}) == 1
    return is_value(condition)


def is_value(expr: Expr) -> bool:
    """Whether the engine may compute it, as a part of a condition or of a total."""
    if not expr.type.is_scalar or expr.type.name == "DATE":
        return False
    if expr.is_constant or is_column(expr):
        return True
    if part := date_part(expr):
        return is_value(part[1])
    if expr.calls("+", "-", "*"):
        return all(each.type in (INT, DOUBLE) and is_value(each) for each in expr.args)
    if expr.calls(*FUNCTIONS):
        first, *rest = expr.args
        return (
            first.type == STRING and is_value(first) and all(each.type == STRING and each.is_constant for each in rest)
        )
    return False


def is_total(total: Total) -> bool:
    if total.is_distinct or total.name not in ("count", "sum", "avg", "min", "max"):
        return False
    return all(is_value(each) and not each.is_constant and each.type.name != "BOOL" for each in total.args)

"""Passes that keep a trusted condition clear of the engines' faults. Each goes from a tree to a tree.

They run once a statement's tables and constants are known. Its columns are then `column` branches, whose value is
their text; and a constant is a `slot`, for a parameter, unless it is NULL, a boolean, or empty.
"""

from collections.abc import Callable
from dataclasses import replace

from graphmem.graph.cypher.steps import Expr, constant, joined, test
from graphmem.graph.cypher.values import BOOL, INT

_TEXT_TESTS = ("CONTAINS", "STARTS WITH", "ENDS WITH", "contains", "starts_with", "ends_with")


def push_down_negation(condition: Expr, is_negated: bool = False) -> Expr:
    """Both engines: none by itself. With NOT only on single tests, a NULL condition can be taken for a false one."""
    if condition.calls("NOT"):
        return push_down_negation(condition.args[0], not is_negated)
    if condition.op in ("AND", "OR"):
        op = "AND" if (condition.op == "AND") != is_negated else "OR"
        return joined(op, [push_down_negation(each, is_negated) for each in condition.args])
    return test("NOT", condition) if is_negated else condition


def spell_out_empty_operands(condition: Expr) -> Expr:
    """kuzu: no text CONTAINS ''. Both: an empty list as a parameter has no type."""

    def change(part: Expr) -> Expr:
        if part.calls("IN", *_TEXT_TESTS) and part.args[1].op == "constant" and part.args[1].value in ("", []):
            return test("<>" if part.calls("IN") else "=", part.args[0], part.args[0])
        return part

    return condition.rewritten(change)


def fold_constants(condition: Expr) -> Expr:
    """kuzu: a condition that has no column is ignored, and a NULL operand can crash the process."""

    def value(part: Expr) -> Expr:
        fixed = [each.value for each in part.args if each.op == "constant"]
        if part.calls("IS NULL"):
            return constant(fixed[0] is None) if fixed else part
        if None in fixed:
            return constant(None)
        return constant(not fixed[0]) if part.calls("NOT") and fixed else part

    if condition.op not in ("AND", "OR"):
        folded = condition.rewritten(value)
        return constant(folded.value is True) if folded.op == "constant" else folded
    parts, decisive = list(map(fold_constants, condition.args)), condition.op == "OR"
    if any(each.op == "constant" and each.value is decisive for each in parts):
        return constant(decisive)
    return joined(condition.op, [each for each in parts if each.op != "constant"])


def compare_bare_booleans(condition: Expr) -> Expr:
    """Ladybug: a boolean column that stands alone as a condition picks the wrong rows."""
    if condition.op in ("AND", "OR") or condition.calls("NOT"):
        return replace(condition, args=tuple(map(compare_bare_booleans, condition.args)))
    return Expr("call", "=", (condition, constant(True)), BOOL, condition.at) if condition.op == "column" else condition


def widen_integers(expr: Expr) -> Expr:
    """Both engines: an integer parameter has the narrowest type that fits, so that 60 * $hours overflows."""

    def change(part: Expr) -> Expr:
        is_narrow = part.op == "slot" and INT in (part.type, part.type.item)
        return Expr("cast", str(part.type), (part,), part.type, part.at) if is_narrow else part

    return expr.rewritten(change)


PASSES: list[Callable[[Expr], Expr]] = [
    push_down_negation,
    spell_out_empty_operands,
    fold_constants,
    compare_bare_booleans,
    widen_integers,
]

"""Passes that keep a trusted condition clear of the engines' faults. Each goes from a tree to a tree.

They run once a statement's tables and constants are known. Its columns are then `column` branches, whose value is
their text; and a constant is a `slot`, for a parameter, unless it is NULL, a boolean, or empty.
"""

from collections.abc import Callable

from graphmem.graph.cypher.steps import Expr, constant, joined, test

_TEXT_TESTS = ("CONTAINS", "STARTS WITH", "ENDS WITH", "contains", "starts_with", "ends_with")


def spell_out_empty_operands(condition: Expr) -> Expr:
    """kuzu: no text CONTAINS ''. Both: an empty list as a parameter has no type."""

    def change(part: Expr) -> Expr:
        if part.calls("IN", *_TEXT_TESTS) and part.args[1].op == "constant" and part.args[1].value in ("", []):
            return test("<>" if part.calls("IN") else "=", part.args[0], part.args[0])
        return part

    return condition.rewritten(change)


def fold_constants(condition: Expr, is_negated: bool = False) -> Expr:
    """kuzu: a condition that has no column is ignored. Both: a NULL operand is refused, or crashes the process.

    NOT is moved in to the single tests, where a NULL can be taken for false.
    """
    if condition.calls("NOT"):
        return fold_constants(condition.args[0], not is_negated)
    if condition.op not in ("AND", "OR"):
        folded = condition.rewritten(_fold_value)
        if folded.op == "constant":
            return constant(folded.value is (not is_negated))
        return test("NOT", folded) if is_negated else folded
    parts = [fold_constants(each, is_negated) for each in condition.args]
    decisive = (condition.op == "OR") != is_negated
    if any(each.op == "constant" and each.value is decisive for each in parts):
        return constant(decisive)
    return joined("OR" if decisive else "AND", [each for each in parts if each.op != "constant"])


def _fold_value(part: Expr) -> Expr:
    fixed = [each.value for each in part.args if each.op == "constant"]
    if part.calls("IS NULL") and fixed:
        return constant(fixed[0] is None)
    return constant(None) if None in fixed else part


PASSES: list[Callable[[Expr], Expr]] = [spell_out_empty_operands, fold_constants]

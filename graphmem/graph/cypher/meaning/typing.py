"""Builds expressions whose types suit one another, or says why they do not."""

from collections.abc import Sequence
from contextlib import suppress

from graphmem.graph.cypher import functions
from graphmem.graph.cypher.catalog import FACTS, nearest
from graphmem.graph.cypher.functions.aggregates import AGGREGATES
from graphmem.graph.cypher.meaning.scope import Context
from graphmem.graph.cypher.steps import Expr, Symbol, constant, variable
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.values import ANY, BOOL, DOUBLE, NULL, STRING, TIMESTAMP, Type, common, list_of

SEES_NULL = frozenset({"concat", "concat_ws", "constant_or_null", "count_if", "typeof", "hash"})  # in the engine

_READERS = {"NUMBER": " number", "BOOL": " boolean", "TIME": " moment"}


def call(context: Context, name: str, args: Sequence[Expr], at: int, written: str = "") -> Expr:
    """Of a function that is computed here, or else of the engine's."""
    types = [each.type for each in args]
    if overload := functions.resolve(name, types):
        if NULL in types and not overload.sees_null:
            return constant(None, at, BOOL if overload.gives == BOOL else NULL)
        return Expr("call", name, tuple(args), overload.result(types), at)
    is_engines = name in context.engine.names()
    if name not in functions.NATIVE and not is_engines:
        known = [each for each in (*functions.NATIVE, *AGGREGATES, *context.engine.names()) if each[0].islower()]
        close = nearest(name, known)
        raise PlacedError(f"there is no function {written or name}{close if close.endswith('?') else ''}", at)
    if not is_engines and all(len(each.takes) != len(args) for each in functions.NATIVE[name]):
        raise unsuited(name, types, at)
    if ANY in types or (is_engines and are_partly_unknown(types)):
        results = {each.gives for each in functions.NATIVE.get(name, ())}
        return Expr("call", name, tuple(args), BOOL if results == {BOOL} else ANY, at)
    if not is_engines or not name[0].isalpha():
        raise unsuited(name, types, at)
    if NULL in types and name not in SEES_NULL:
        return constant(None, at)
    return Expr("call", name, tuple(args), context.engine.result(name, args, at), at)


def are_partly_unknown(types: Sequence[Type]) -> bool:
    inner = [each for type in types for each in ([type.item] if type.item else dict(type.fields).values())]
    return any(type.name in ("ANY", "MAP") for type in types) or (bool(inner) and are_partly_unknown(inner))


def unsuited(name: str, types: Sequence[Type], at: int) -> PlacedError:
    given = " and ".join(map(str, types)) or "no arguments"
    advice = ""
    if "STRING" in map(str, types) and name in "+-*/%^":
        advice = "; convert with toString() or toFloat(), or use an entity's `number`"
    elif name == "IN" and str(types[1]) == "STRING":
        advice = "; for a part of a text write CONTAINS, and for a node's type, n:person"
    return PlacedError(f"{name.strip()} cannot take {given}{advice}", at)


def condition(expr: Expr) -> Expr:
    if expr.type != BOOL and not expr.type.is_unknown:
        raise PlacedError(f"a condition must be true or false, and this is {expr.type}", expr.at)
    return Expr("call", " condition", (expr,), BOOL, expr.at) if expr.type == ANY else expr


def compared(context: Context, operator: str, one: Expr, other: Expr, at: int) -> Expr:
    if operator in ("=", "<>"):
        one, other = (
            as_relation(context, *pair) if pair[0].is_constant else pair[0] for pair in ((one, other), (other, one))
        )
    one, other = _like(context, one, other), _like(context, other, one)
    _check_comparable(one.type, other.type, at)
    return call(context, operator, (one, other), at)


def contained(context: Context, item: Expr, items: Expr, at: int) -> Expr:
    items = as_relation(context, items, item) if items.is_constant else as_list(context, items)
    if items.type.name == "LIST":
        each = variable(symbol := Symbol("item", items.type.each), items.at)
        if (read := _like(context, each, item)) is not each:
            items = Expr("each", ("transform", (symbol,)), (items, read), list_of(read.type), items.at)
        item = _like(context, item, read)
        _check_comparable(item.type, read.type, at)
    return call(context, "IN", (item, items), at)


def _check_comparable(one: Type, other: Type, at: int) -> None:
    if one.family != other.family and not one.is_unknown and not other.is_unknown:
        advice = "; give a time as text, such as '2016', or use t.year" if "TIME" in (one.family, other.family) else ""
        raise PlacedError(f"{one} and {other} cannot be compared{advice}", at)


def _like(context: Context, expr: Expr, other: Expr) -> Expr:
    """Converted, for a comparison with the other."""
    if expr.type.name == "STRING" and other.type.family in _READERS:
        return call(context, _READERS[other.type.family], (expr,), expr.at)
    if expr.type.name == "DATE" and other.type == TIMESTAMP:
        return call(context, " TIMESTAMP", (expr,), expr.at)
    return expr


def as_relation(context: Context, expr: Expr, other: Expr) -> Expr:
    """Spelled as `add` would store it, if it is to equal an edge's relation."""
    if not _is_relation(other):
        return expr
    tables = constant(list(context.catalog.ends) if other.op == "coalesce" else [])  # the type() of any edge
    if expr.type.name == "LIST":
        each = Symbol("item", expr.type.each)
        read = call(context, " relation", (variable(each), tables), expr.at)
        return Expr("each", ("transform", (each,)), (expr, read), expr.type, expr.at)
    return call(context, " relation", (expr, tables), expr.at)


def _is_relation(expr: Expr) -> bool:
    if expr.op == "coalesce" and expr.args[-1].calls("label"):
        expr = expr.args[0]
    columns = expr.value.columns if expr.op == "property" else {}
    return bool(columns) and columns.keys() <= FACTS and set(columns.values()) == {"relation"}


def as_list(context: Context, expr: Expr) -> Expr:
    """The variable of a variable-length edge serves as the list of its edges."""
    return call(context, "rels", (expr,), expr.at) if expr.type.name == "EDGES" else expr


def of_one_type(context: Context, exprs: Sequence[Expr]) -> tuple[list[Expr], Type]:
    """Integers among other numbers become DOUBLE, and dates among timestamps become timestamps."""
    type = common(each.type for each in exprs)
    return [converted(context, each, type) for each in exprs], type


def as_alternatives(context: Context, exprs: Sequence[Expr]) -> tuple[list[Expr], Type]:
    """As `of_one_type`, and a time that is spelled out among times is one, as in coalesce(f.valid_to, '9999')."""

    def read(expr: Expr) -> Expr:
        if expr.op == "constant" and expr.type == STRING and any(each.type.family == "TIME" for each in exprs):
            with suppress(ValueError):
                return constant(functions.dates.timestamp(expr.value), expr.at)
        return expr

    return of_one_type(context, list(map(read, exprs)))


def converted(context: Context, expr: Expr, type: Type) -> Expr:
    is_narrower = type in (DOUBLE, TIMESTAMP) and expr.type not in (type, NULL)
    return call(context, f" {type}", (expr,), expr.at) if is_narrower else expr

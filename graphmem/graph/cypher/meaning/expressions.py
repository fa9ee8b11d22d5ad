"""Gives each name in an expression its variable, and each part its type."""

from dataclasses import replace

from graphmem.graph.cypher.functions.aggregates import AGGREGATES
from graphmem.graph.cypher.functions.operators import COMPARISONS
from graphmem.graph.cypher.meaning import calls, natural, typing
from graphmem.graph.cypher.meaning.scope import Scope
from graphmem.graph.cypher.steps import Expr, Symbol, Total, constant, joined, test, variable
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.syntax.tree import Label, Part, Term, descend, label_sought
from graphmem.graph.cypher.values import ANY, BOOL, INT, NULL, STRING, Type, common, list_of

_LOOPS = {"list_transform": "transform", "list_filter": "filter", "list_reduce": "reduce", "reduce": "reduce"}
_LOOPS |= {name: name for name in ("all", "any", "none", "single")}


def has_aggregate(term: Term) -> bool:
    is_one = term.form in ("call", "distinct") and term.value.lower() in AGGREGATES
    return is_one or any(map(has_aggregate, term.parts))


def condition(term: Term, scope: Scope) -> Expr:
    return typing.condition(bind(term, scope))


def bind(term: Term, scope: Scope) -> Expr:
    context, at = scope.context, term.at
    if scope.computed and (symbol := scope.computed.get(term)):
        context.used.append(symbol)
        return variable(symbol, at)
    match term.form:
        case "literal":
            return constant(term.value[0], at)
        case "parameter":
            return Expr("parameter", term.value, (), context.parameters[term.value], at)
        case "name":
            return variable(scope.get(term.value, at), at)
        case "property" if term.value is not None:
            return natural.property_of(context, bind(term.parts[0], scope), term.value, at)
        case "call" | "distinct":
            return _call(term, scope)
        case "list":
            return calls.listed(context, [bind(each, scope) for each in term.parts], at)
        case "map":
            return calls.mapped(dict(zip(term.value, (bind(each, scope) for each in term.parts), strict=True)), at)
        case "projection":
            return _projection(term, scope)
        case "case":
            return _case(term, scope)
        case "labelled":
            return has_labels(bind(term.parts[0], scope), term.value, scope)
        case "pattern" | "exists" | "count" | "collect":
            return _subquery(term, scope, "exists" if term.form == "pattern" else term.form)
    what = "a lambda belongs in list_filter, list_transform or list_reduce" if term.form == "lambda" else ""
    raise PlacedError(what or ".* belongs in an item of its own, or in a map such as n {.*}", at)


def has_labels(element: Expr, labels: tuple[Label, ...], scope: Scope) -> Expr:
    if element.type.name == "REL":
        return natural.labelled(scope.catalog, element, list(map(scope.catalog.edge_label, labels)), "relation")
    if element.type.name != "NODE" and not element.type.is_unknown:
        raise PlacedError(f"only a node or an edge has a label, and this is {element.type}", element.at)
    return natural.typed(scope.context, element, node_labels(labels, scope))


def node_labels(labels: tuple[Label, ...], scope: Scope) -> list[tuple[str, str | None]]:
    """Of which a node must have any. `:Action:Lesson` means either, as in the engine, and `:Entity:person` a person."""
    found = list(map(scope.catalog.node_label, labels))
    if any(label.is_also for label in labels) and any(type for _, type in found):
        found = list(dict.fromkeys(each for each in found if each != ("Entity", None)))
        if len(found) > 1:
            raise PlacedError("an entity has one type; for either of several, write :a|b", labels[1].at)
    return found


def _call(term: Term, scope: Scope) -> Expr:
    context, name, at = scope.context, term.value, term.at
    lower = name.lower()
    if lower in AGGREGATES:
        return _aggregate(term, scope)
    if term.form == "distinct":
        raise PlacedError(f"DISTINCT belongs in an aggregate, and {name} is none", at)
    if name in ("AND", "OR"):
        return joined(name, [condition(each, scope) for each in term.parts])
    if lower in _LOOPS:
        return _loop(term, scope, _LOOPS[lower])
    if lower in ("size", "exists") and [each.form for each in term.parts] == ["pattern"]:
        return _subquery(term.parts[0], scope, "count" if lower == "size" else "exists")
    if label := label_sought(term):
        return has_labels(bind(term.parts[1].parts[0], scope), (label,), scope)
    args = [bind(each, scope) for each in term.parts]
    if name in COMPARISONS:
        return typing.compared(context, name, args[0], args[1], at)
    if name == "IN" and len(args) == 2:
        return typing.contained(context, args[0], args[1], at)
    found = calls.function(context, name, args, at)
    context.draws += found.is_random
    return found


def _aggregate(term: Term, scope: Scope) -> Expr:
    name, at = term.value.lower(), term.at
    if scope.ungrouped is None:
        raise PlacedError(
            f"{term.value} is an aggregate: it belongs in an item of WITH or RETURN, and not in another", at
        )
    aggregate, args = AGGREGATES[name], tuple(bind(each, scope.ungrouped) for each in term.parts)
    if len(args) != aggregate.arguments and (args or name != "count" or term.form == "distinct"):
        raise typing.unsuited(term.value, [each.type for each in args], at)
    type = args[0].type if args else ANY
    if aggregate.takes and type.family not in aggregate.takes and not type.is_unknown:
        advice = "; use an entity's `number`, or toFloat() to read a text as one" if type == STRING else ""
        raise PlacedError(f"{term.value} takes numbers, and this is {type}{advice}", args[0].at)
    if not all(each.is_constant for each in args[1:]):
        raise PlacedError("this must be the same for every row", args[1].at)
    symbol = Symbol(name, aggregate.gives(type))
    scope.totals[symbol] = Total(name, args, term.form == "distinct", at)
    return variable(symbol, at)


def _loop(term: Term, scope: Scope, kind: str) -> Expr:
    context, at = scope.context, term.at
    example = "(a, b) -> a + b" if kind == "reduce" else "x -> x > 1"
    shape = [each.form == "lambda" for each in term.parts]
    if (
        shape[:2] != [False, True]
        or len(shape) != 2 + (term.value == "reduce")
        or len(term.parts[1].value) != 1 + (kind == "reduce")
    ):
        raise PlacedError(f"{term.value} takes a list and a lambda, such as {example}", at)
    items, *first = (bind(each, scope) for each in (term.parts[0], *term.parts[2:]))
    items = typing.as_list(context, items)
    if items.type.name != "LIST" and not items.type.is_unknown:
        raise PlacedError(f"this must be a list, and it is {items.type}", items.at)
    names, (inner,) = term.parts[1].value, term.parts[1].parts
    symbols = [Symbol(name, items.type.each) for name in names]
    symbols[0].type = first[0].type if first else symbols[0].type
    within = scope.with_names(dict(zip(names, symbols, strict=True)))
    body = bind(inner, within)
    for _ in range(2):  # a running total takes the type of what is added to it
        if kind == "reduce" and (widened := common([symbols[0].type, body.type])) != symbols[0].type:
            symbols[0].type = widened if widened.name == symbols[0].type.name else ANY
            body = bind(inner, within)
    if kind not in ("transform", "reduce"):
        body = typing.condition(body)
    types = {"transform": list_of(body.type), "filter": items.type, "reduce": symbols[0].type}
    return Expr("each", (kind, tuple(symbols)), (items, body, *first), types.get(kind, BOOL), at)


def _case(term: Term, scope: Scope) -> Expr:
    tests = [condition(each, scope) for each in term.parts[:-1:2]]
    results = [bind(each, scope) for each in (*term.parts[1::2], term.parts[-1])]
    if next((each.type for each in results if each.type != NULL), NULL) == STRING:  # the engine's rule
        results = [
            typing.call(scope.context, "string", [each], each.at)
            if each.type.is_scalar and each.type != STRING
            else each
            for each in results
        ]
    results, type = typing.as_alternatives(scope.context, results)
    parts = [part for pair in zip(tests, results, strict=False) for part in pair]
    return Expr("case", None, (*parts, results[-1]), type, term.at)


def _projection(term: Term, scope: Scope) -> Expr:
    owner = bind(term.parts[-1], scope)
    named = {key: bind(value, scope) for key, value in zip(term.value, term.parts, strict=False) if key is not None}
    found = calls.mapped(named, term.at)
    if None in term.value:
        held = calls.held_properties(scope.context, owner, term.at)
        type = Type("STRUCT", fields=tuple(dict(held.type.fields + found.type.fields).items()))
        found = Expr("call", " merged", (held, found), type, term.at)
    return Expr("case", None, (test("IS NULL", owner), constant(None), found), found.type, term.at)


def _subquery(term: Term, scope: Scope, kind: str) -> Expr:
    if term.form == "pattern":
        for part, _ in descend(term.value):
            if isinstance(part, Part) and part.name and part.arrow == "" and not scope.find(part.name):
                if part.labels == () and part.properties is None and part.where is None:
                    raise PlacedError(f"the variable {part.name} is not in scope; write () for any node", part.at)
    body = scope.context.subquery(term.value, replace(scope, names={}, lasting=scope.visible, ungrouped=None))
    if kind == "count" and body.is_distinct and not body.arms[0].outputs:
        raise PlacedError("each part of this UNION must RETURN what is to be counted once; or use UNION ALL", term.at)
    type: Type = BOOL if kind == "exists" else INT
    if kind == "collect":
        if len(body.arms[0].outputs) != 1:
            raise PlacedError("COLLECT { } must return one column", term.at)
        type = list_of(common(arm.outputs[0].type for arm in body.arms))
    return Expr(kind, body, tuple(variable(each, term.at) for each in body.imports), type, term.at)

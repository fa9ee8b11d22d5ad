"""The functions whose meaning depends on the namespace, or that stand for other expressions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from graphmem.graph.cypher.catalog import FACTS
from graphmem.graph.cypher.meaning import natural, typing
from graphmem.graph.cypher.meaning.scope import Context
from graphmem.graph.cypher.steps import Expr, Symbol, constant, test, variable
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.values import ANY, INT, NULL, STRING, Type, list_of

_ENGINE_NAMES = {"=~": "regexp_full_match", "&": "bitwise_and", "|": "bitwise_or", "<<": "bitshift_left"}
_ENGINE_NAMES |= {">>": "bitshift_right", "randomuuid": "gen_random_uuid", "substr": "substring"}
_OPERATORS = frozenset({"NOT", "XOR", "IS NULL", "STARTS WITH", "ENDS WITH", "CONTAINS"})
_OF_PATHS = frozenset("length size nodes rels relationships is_trail is_acyclic cost coalesce".split()) | {"IS NULL"}
_CASTS = {"TIMESTAMP": "timestamp", "DATE": "date", "INTERVAL": "interval"}
_NOW = frozenset({"current_timestamp", "now", "datetime", "localdatetime"})
_REST_OF_TEXT = 2**31 - 1


def function(context: Context, written: str, args: Sequence[Expr], at: int) -> Expr:
    name = written if written in _OPERATORS else _ENGINE_NAMES.get(written.lower(), written.lower())
    if name.startswith(" "):
        raise PlacedError(f"there is no function {name}", at)
    if name in natural.TIME_FUNCTIONS:
        return natural.time_function(context, name, args, at)
    if name not in _OF_PATHS:
        args = [typing.as_list(context, each) for each in args]
    rewritten = _general(context, name, args, at)
    if rewritten is None and args and (args[0].type.name in ("NODE", "REL") or args[0].type.is_unknown):
        rewritten = _of_element(context, name, args, at)
    return rewritten or typing.call(context, name, args, at, written)


def listed(context: Context, items: Sequence[Expr], at: int) -> Expr:
    items, type = typing.of_one_type(context, items)
    return Expr("list", None, tuple(items), list_of(type), at)


def mapped(entries: dict[str, Expr], at: int) -> Expr:
    type = Type("STRUCT", fields=tuple((name, value.type) for name, value in entries.items()))
    return Expr("map", tuple(entries), tuple(entries.values()), type, at)


def every_property(context: Context, owner: Expr, at: int) -> dict[str, Expr]:
    """A map's keys, or the columns of an element's tables, with the properties that have one."""
    catalog = context.catalog
    if owner.type.name == "STRUCT":
        return {name: natural.property_of(context, owner, name, at) for name, _ in owner.type.fields}
    if owner.type.name not in ("NODE", "REL"):
        raise PlacedError(f"only a node, an edge or a map has properties, and this is {owner.type}", at)
    tables = natural.tables_of(catalog, owner.type)
    found = {
        name: natural.column(catalog, owner, name)
        for table in catalog.own
        if table in tables
        for name in catalog.own[table]
    }
    for name in [name for name in catalog.properties if name not in found and tables & FACTS]:
        kinds = [each.kind for each in catalog.columns if each.property == name]
        if values := [natural.property_of(context, owner, name, at, True, kind) for kind in kinds]:
            found[name] = values[0] if len(values) == 1 else Expr("coalesce", None, tuple(values), ANY, at)
    return found


def held_properties(context: Context, owner: Expr, at: int) -> Expr:
    """As a map. An edge has its table's own columns, and only those properties that it was given."""
    found = mapped(every_property(context, owner, at), at)
    if owner.type.name != "REL":
        return found
    own = [name for table in natural.tables_of(context.catalog, owner.type) for name in context.catalog.own[table]]
    return Expr("call", " given", (found, constant(own)), found.type, at)


def _spelled(args: Sequence[Expr]) -> list[str] | None:
    """If all are texts that the query spells out."""
    return (
        [each.value for each in args] if all(each.op == "constant" and each.type == STRING for each in args) else None
    )


def _each(items: Expr, body: Callable[[Expr], Expr]) -> Expr:
    each = Symbol("item", items.type.each)
    value = body(variable(each, items.at))
    return Expr("each", ("transform", (each,)), (items, value), list_of(value.type), items.at)


def _general(context: Context, name: str, args: Sequence[Expr], at: int) -> Expr | None:
    def call(name: str, *args: Expr) -> Expr:
        return typing.call(context, name, args, at)

    texts, first = _spelled(args[1:]), args[0].type if args else NULL
    match name, len(args):
        case _, 0 if name in _NOW:
            return natural.given("present", at)
        case "current_date" | "date", 0:
            return call("date", natural.given("present", at))
        case "timestamp", 0:
            return call("date_part", constant("epochmillis"), natural.given("present", at))
        case ("coalesce", count) | ("ifnull", 2 as count) if count:
            values, type = typing.as_alternatives(context, args)
            return Expr("coalesce", None, tuple(values), type, at)
        case "least" | "greatest", count if count > 1:
            values, type = typing.as_alternatives(context, args)
            return replace(reduce(lambda one, other: call(f" {name}", one, other), values), type=type)
        case "list_creation" | "array_value", _:
            return listed(context, args, at)
        case "concat" | "concat_ws", _:  # the engine would write a month in hours
            return call(name, *(call("string", each) if each.type.name == "INTERVAL" else each for each in args))
        case "exists", 1:
            return args[0] if args[0].op == "exists" else test("NOT", test("IS NULL", args[0]))
        case "round", 1:
            return call("round", args[0], constant(0))
        case "substring", 2 | 3:
            if args[1].op == "constant" and args[1].value == 0:
                raise PlacedError("texts count from 1 here, so the first letter is substring(text, 1, 1)", args[1].at)
            return call(name, *args, *[constant(_REST_OF_TEXT)][: 3 - len(args)])
        case "cast", 2 if texts:
            target = texts[0].strip().upper()
            if target in _CASTS and (first.family in ("STRING", "TIME", "INTERVAL") or first.is_unknown):
                return call(_CASTS[target], args[0])
            return call("string", args[0]) if target == "STRING" else None
        case "list_extract" | "head" | "size", _ if args and args[0].calls("labels"):
            raise PlacedError("labels(n) is the name of its table here; an entity's type is n.type", at)
        case "list_extract", 2 if first.name in ("NODE", "REL") and not texts:
            raise PlacedError(
                "the name of a property must be spelled out; to choose by a value, use properties(x)[name]", at
            )
        case "struct_extract" | "list_extract", 2 if texts and first.name in ("STRUCT", "NODE", "REL"):
            return natural.property_of(context, args[0], texts[0], at)
        case "properties", 2 if texts and first.name == "LIST":
            return _each(args[0], lambda item: natural.property_of(context, item, texts[0], at))
        case "property", _:
            if not texts or len(texts) > 2:
                usage = "property(f, 'name') or property(f, 'name', 'kind')"
                raise PlacedError(f"write this as {usage}, with the name spelled out", at)
            return natural.property_of(context, args[0], texts[0], at, True, *texts[1:])
        case "offset", 1 if args[0].op == "id":
            return call(" offset", *args[0].args)
        case "cost", 1 if args[0].op == "variable" and (weight := context.weights.get(args[0].value)):
            weights = _each(
                call("rels", args[0]), lambda edge: call(" DOUBLE", natural.property_of(context, edge, weight, at))
            )
            return call(" DOUBLE", call("list_sum", weights))
    return None


def _of_element(context: Context, name: str, args: Sequence[Expr], at: int) -> Expr | None:
    catalog, element = context.catalog, args[0]
    tables = natural.tables_of(catalog, element.type)
    if len(args) != 1 or name not in _OF_ELEMENTS:
        return None
    if element.type == NULL:
        return constant(None, at)
    if name == "id":
        return Expr("id", None, (element,), Type("STRUCT", fields=(("offset", INT), ("table", INT))), at)
    if name == "elementid":
        return natural.column(catalog, element, "id")
    if name in ("keys", "properties"):
        if element.type == ANY:
            return None
        found = held_properties(context, element, at)
        found = Expr("call", "keys", (found,), list_of(STRING), at) if name == "keys" else found
        return Expr("case", None, (test("IS NULL", element), constant(None), found), found.type, at)
    if element.type.name == "NODE":
        raise PlacedError(
            f"{name} takes an edge, and this is a node{'; an entity has n.type' if name == 'type' else ''}", at
        )
    if name == "type":
        relation, label = natural.column(catalog, element, "relation"), typing.call(context, "label", args, at)
        return relation if tables <= FACTS else Expr("coalesce", None, (relation, label), STRING, at)
    which = int(name.startswith("end"))
    ends = frozenset(catalog.ends[table][which] for table in tables if table in catalog.ends)
    return Expr("call", " end", (element, constant(which)), Type("NODE", tables=ends), at)


_OF_ELEMENTS = frozenset("id elementid keys properties type start_node startnode end_node endnode".split())

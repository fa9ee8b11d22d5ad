"""The graph as people write it: relations as edges and as properties, types as labels, and the time of a fact."""

from collections.abc import Sequence
from dataclasses import replace

from graphmem.graph.cypher.catalog import ENTITY, FACTS, Catalog, in_any_case, nearest, unknown
from graphmem.graph.cypher.functions import dates
from graphmem.graph.cypher.meaning import typing
from graphmem.graph.cypher.meaning.scope import Asked, Context
from graphmem.graph.cypher.steps import (
    Arm,
    Body,
    Compute,
    Expr,
    Hop,
    Lookup,
    Match,
    Symbol,
    constant,
    joined,
    test,
    variable,
)
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.values import ANY, BOOL, INT, NULL, STRING, TIMESTAMP, Interval, Type, common, list_of
from graphmem.graph.layout import COLUMN_TYPES, IS_BELIEVED, TYPED_AT
from graphmem.values.errors import quoted

TIME_FUNCTIONS = {
    "active": ["active(f)"],
    "stands": ["stands(f)"],
    "valid_at": ["valid_at(f, time)"],
    "known_at": ["known_at(f, time)"],
    "overlaps": ["overlaps(f, g)", "overlaps(f, since, until)"],
    "days": ["days(f)"],
}


def given(name: str, at: int) -> Expr:
    """One of the times in `answering.Clock`."""
    return Expr("given", name, (), TIMESTAMP, at)


def tables_of(catalog: Catalog, type: Type) -> frozenset[str]:
    every = {"NODE": catalog.node_tables, "REL": catalog.edge_tables}
    return type.tables or every.get(type.name, frozenset(catalog.own))


def column(catalog: Catalog, owner: Expr, name: str) -> Expr:
    """One of the tables' own."""
    types = {table: catalog.own[table][name] for table in tables_of(catalog, owner.type) if name in catalog.own[table]}
    lookup = _lookup(catalog, name, dict.fromkeys(types, name))
    return Expr("property", lookup, (owner,), common(map(Type, types.values())), owner.at)


def _lookup(catalog: Catalog, name: str, columns: dict[str, str]) -> Lookup:
    """No FACT has a `recorded_to`, whatever has happened to it since the view's time."""
    held = {table: column for table, column in columns.items() if (table, column) != ("FACT", "recorded_to")}
    revised = catalog.outlook.revised
    return Lookup(name, held, any(column in revised.get(table, ()) for table, column in held.items()))


def in_table(element: Expr, tables: frozenset[str]) -> Expr:
    return Expr("in_table", tables, (element,), BOOL, element.at)


def labelled(catalog: Catalog, element: Expr, labels: Sequence[tuple[str, str | None]], name: str) -> Expr:
    """Whether it has any of these labels: tables, or values of the column `name`."""
    whole = frozenset(table for table, value in labels if value is None)
    values = [value for table, value in labels if value is not None and table not in whole]
    options = [in_table(element, whole)] if whole else []
    if values:
        held = column(catalog, element, name)
        is_one = test("=", held, constant(values[0])) if len(values) == 1 else test("IN", held, constant(values))
        is_certain = tables_of(catalog, element.type) <= held.value.columns.keys()
        options.append(
            is_one if is_certain else joined("AND", [in_table(element, frozenset(held.value.columns)), is_one])
        )
    return joined("OR", options)


def typed(context: Context, node: Expr, labels: Sequence[tuple[str, str | None]]) -> Expr:
    """An entity that only former beliefs name, such as one merged away, is there only for a query about those."""
    catalog, has_label = context.catalog, labelled(context.catalog, node, labels, "type")
    if ("Entity", None) in labels or not any(type for _, type in labels):
        return has_label
    if catalog.outlook.is_past:  # the engine can still rule out those whose type has not changed since
        typed_at = Expr("property", Lookup(TYPED_AT, {"Entity": TYPED_AT}), (node,), TIMESTAMP, node.at)
        has_now = labelled(replace(catalog, outlook=catalog.outlook._replace(is_past=False)), node, labels, "type")
        has_label = joined("AND", [joined("OR", [has_now, test(">", typed_at, given("known", node.at))]), has_label])
    if context.sees_former:
        return has_label
    if catalog.outlook.is_narrow:
        is_believed = Expr("is_believed", None, (node,), BOOL, node.at)
    else:
        is_believed = Expr("property", Lookup(IS_BELIEVED, {"Entity": IS_BELIEVED}), (node,), BOOL, node.at)
    others = [in_table(node, context.catalog.node_tables - ENTITY)] if node.type.tables != ENTITY else []
    return joined("AND", [has_label, joined("OR", [*others, is_believed])])


def holds(catalog: Catalog, edge: Expr, first: Expr, last: Expr, earliest: Expr | None = None) -> Expr:
    """Whether a fact holds at some moment from `first` to `last`, or is an event that went on after `earliest`."""
    start, end = column(catalog, edge, "valid_from"), column(catalog, edge, "valid_to")
    lasts = [test("IS NULL", end), test(">", end, first)]
    if earliest is not None:
        lasts.append(joined("AND", [column(catalog, edge, "is_event"), test(">", end, earliest)]))
    return joined("AND", [joined("OR", [test("IS NULL", start), test("<=", start, last)]), joined("OR", lasts)])


def stands(catalog: Catalog, edge: Expr, with_events: bool) -> Expr:
    times = (given(name, edge.at) for name in ("first", "last", "earliest")[: 3 if with_events else 2])
    return holds(catalog, edge, *times)


def natural_edge(catalog: Catalog, edge: Expr, relations: Sequence[str]) -> Expr:
    """Whether a FACT is one that these relations match, or that an untyped edge does if there are none."""
    named = [labelled(catalog, edge, [("FACT", each) for each in relations], "relation")] if relations else []
    return joined("AND", [*named, stands(catalog, edge, with_events=True)])


def time_function(context: Context, name: str, args: Sequence[Expr], at: int) -> Expr:
    catalog, forms = context.catalog, TIME_FUNCTIONS[name]
    if len(args) not in [form.count(",") + 1 for form in forms]:
        raise PlacedError(f"write this as {' or '.join(forms)}", at)
    if args[0].type.family in ("PATH", "LIST") and name != "days":  # it asks of every edge
        edges = typing.call(context, "rels", args[:1], at) if args[0].type.family == "PATH" else args[0]
        each = Symbol("edge", edges.type.each)
        body = time_function(context, name, (variable(each, at), *args[1:]), at)
        return Expr("each", ("all", (each,)), (edges, body), BOOL, at)
    edge = _fact(catalog, args[0], name)
    start, end, since, until = (
        column(catalog, edge, f"{axis}_{side}") for axis in ("valid", "recorded") for side in ("from", "to")
    )
    is_fact = test("NOT", test("IS NULL", since))
    if name == "days":
        length = typing.call(
            context, " days", (start, end, *(given(each, at) for each in ("now", "since", "until"))), at
        )
        return Expr("case", None, (is_fact, length, constant(None)), length.type, at)
    if name in ("active", "stands"):
        return joined("AND", [is_fact, stands(catalog, edge, name == "stands"), test("IS NULL", until)])
    if name == "overlaps" and len(args) == 2:
        other = _fact(catalog, args[1], name)
        its = [column(catalog, other, each) for each in ("valid_from", "valid_to", "recorded_from")]
        return joined(
            "AND", [is_fact, test("NOT", test("IS NULL", its[2])), _before(start, its[1]), _before(its[0], end)]
        )
    times = [typing.call(context, " moment", (each,), each.at) for each in args[1:]]
    context.asked.append(Asked(name, edge.type.natural, times[0], times[1] if name == "overlaps" else None, at))
    if name == "known_at":
        return joined(
            "AND", [test("<=", since, times[0]), joined("OR", [test("IS NULL", until), test(">", until, times[0])])]
        )
    if name == "valid_at":
        return joined("AND", [is_fact, holds(catalog, edge, times[0], times[0])])
    return joined("AND", [is_fact, _before(start, times[1]), _before(times[0], end), _before(times[0], times[1])])


def _fact(catalog: Catalog, edge: Expr, function: str) -> Expr:
    if not edge.type.is_unknown and (edge.type.name != "REL" or FACTS.isdisjoint(tables_of(catalog, edge.type))):
        raise PlacedError(f"{function} takes a fact, such as the f of -[f]->, and this is no fact", edge.at)
    return edge


def _before(start: Expr, end: Expr) -> Expr:
    """An unknown start lies before every end, and every start before an open end."""
    return joined("OR", [test("IS NULL", start), test("IS NULL", end), test("<", start, end)])


def property_of(context: Context, owner: Expr, name: str, at: int, is_hidden: bool = False, kind: str = "") -> Expr:
    """`x.name`; or with `is_hidden`, `property(x, 'name')`, which passes over the table's own columns."""
    catalog, type = context.catalog, owner.type
    if type == NULL:
        return constant(None, at)
    if type.name == "STRUCT":
        if (field := in_any_case(name, fields := dict(type.fields))) is None:
            raise PlacedError(f"this map has no key {quoted(name)}{nearest(name, fields)}", at)
        return Expr("property", Lookup(field, {}), (owner,), fields[field], at)
    if type.family in ("TIME", "INTERVAL"):
        try:
            dates.accessor(name, dates.of_micros(0) if type.family == "TIME" else Interval())
        except ValueError as error:
            raise PlacedError(str(error), at) from None
        return Expr("property", Lookup(name, {}), (owner,), INT, at)
    if type.name not in ("NODE", "REL", "ANY"):
        advice = "; a variable-length edge is a list, as in [e IN f | e.relation]" if type.name == "EDGES" else ""
        advice = "; one date less another is a count of days already" if owner.calls("-") and type == INT else advice
        raise PlacedError(f"this is of the type {type}, which has no properties{advice}", at)
    columns, types, relation = dict[str, str](), list[Type](), None
    for table in tables_of(catalog, type):
        own = None if is_hidden else in_any_case(name, catalog.own[table])
        users = None if own == name else _users_name(catalog, table, name)
        if users is not None and table == "Entity":
            relation = users
        elif users is not None:
            held, its_type = _property_column(catalog, users, kind, at)
            columns |= {table: held} if held else {}
            types.append(its_type)
        elif own is not None:
            columns[table] = own
            types.append(Type(catalog.own[table][own]))
    if not types and relation is None and type != ANY:
        is_open = type.name == "NODE" and not type.is_labelled and "Entity" not in tables_of(catalog, type)
        if is_open and any(has_property(catalog, table, name) for table in catalog.node_tables):
            return constant(None, at)  # as in the engine, such a node has the columns of every table
        raise _no_property(catalog, tables_of(catalog, type), name, at)
    read = Expr("property", _lookup(catalog, name, columns), (owner,), ANY if type == ANY else common(types), at)
    if relation is None:
        return read
    if kind:
        raise PlacedError(
            "only an edge's property is chosen by kind; match the relation, and use its object's `number`", at
        )
    value = _value_of(context, owner, relation, at)
    return Expr("coalesce", None, (read, value), ANY, at) if columns or type == ANY else value


def has_property(catalog: Catalog, table: str, name: str) -> bool:
    return bool(in_any_case(name, catalog.own[table]) or _users_name(catalog, table, name))


def _users_name(catalog: Catalog, table: str, name: str) -> str | None:
    if table == "Entity":
        return catalog.relation(name)
    return in_any_case(name, catalog.properties) if table in FACTS else None


def _property_column(catalog: Catalog, name: str, kind: str, at: int) -> tuple[str | None, Type]:
    """A view has no column for a property, or a kind of it, that came after its time."""
    ever = {
        "number" if each == "integer" else each: Type(COLUMN_TYPES[each]) for each in sorted(catalog.properties[name])
    }
    held = {each.kind: each for each in catalog.columns if each.property == name}
    if (kind and kind not in {*ever, *held}) or (not kind and len(held) > 1):
        forms = " or ".join(f"property(f, {quoted(name)}, {each!r})" for each in held or ever)
        raise PlacedError(
            f"the property {quoted(name)} has held {' and '.join(held or ever)} values; choose with {forms}", at
        )
    kind = kind or next(iter(held or ever))
    return (held[kind].name, Type(held[kind].type)) if kind in held else (None, ever[kind])


def _no_property(catalog: Catalog, tables: frozenset[str], name: str, at: int) -> PlacedError:
    known = [each for table in tables for each in catalog.own[table]]
    if "Entity" in tables:
        if in_any_case(name, catalog.properties):
            return PlacedError(f"{quoted(name)} is a property of edges, and this is a node", at)
        return unknown("property or relation", name, [*known, *catalog.relations], at)
    if tables & FACTS:
        return unknown("property", name, [*known, *catalog.properties], at)
    return PlacedError(f"{' or '.join(sorted(tables))} has no property {quoted(name)}{nearest(name, known)}", at)


def _value_of(context: Context, owner: Expr, relation: str, at: int) -> Expr:
    """The one object of the natural edges that leave an entity."""
    catalog = context.catalog
    subject, object = Symbol("subject", Type("NODE", tables=ENTITY)), Symbol("object", Type("NODE", tables=ENTITY))
    edge, value = Symbol("fact", Type("REL", tables=frozenset({"FACT"}))), Symbol("value", ANY)
    conditions = [natural_edge(catalog, variable(edge, at), [relation])]
    match = Match({subject: ENTITY, object: ENTITY}, [Hop(edge, subject, object, True, True)], [], {}, conditions)
    read = typing.call(
        context, " value", [column(catalog, variable(object), each) for each in ("id", "name", "number")], at
    )
    body = Body([Arm([match, Compute({value: read})], [value])], [subject])
    if owner.type == ANY:  # it may be a map, or an edge
        owner = Expr("case", None, (in_table(owner, ENTITY), owner, constant(None)), subject.type, at)
    return Expr(
        "call", " only", (Expr("collect", body, (owner,), list_of(ANY), at), constant(relation, at, STRING)), ANY, at
    )

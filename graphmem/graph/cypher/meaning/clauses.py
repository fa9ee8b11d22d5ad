"""A query's clauses as steps, each in the scope that the one before it leaves."""

from dataclasses import replace

from graphmem.graph.cypher import steps
from graphmem.graph.cypher.catalog import Catalog, in_any_case, nearest
from graphmem.graph.cypher.meaning import calls, expressions, patterns, typing
from graphmem.graph.cypher.meaning.scope import AmbiguousError, Asked, Context, EngineFunctions, Scope
from graphmem.graph.cypher.steps import Apply, Arm, Body, Compute, Expr, Filter, Step, Symbol, variable
from graphmem.graph.cypher.syntax import tree
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.syntax.tree import Item, Projection, Term
from graphmem.graph.cypher.values import INT, Type, common


def bind_query(
    query: tree.Query, catalog: Catalog, parameters: dict[str, Type], engine: EngineFunctions
) -> tuple[Body, list[str], list[Asked]]:
    labels = {each.name.upper() for each, _ in tree.descend(query) if isinstance(each, tree.Label)}
    context = Context(catalog, parameters, engine, lambda inner, scope: _bind(inner, scope)[0], "FORMER_FACT" in labels)
    return *_bind(query, Scope(context)), context.asked


def _bind(query: tree.Query, scope: Scope) -> tuple[Body, list[str]]:
    """Gives the names of its columns too."""
    context, mark, draws = scope.context, len(scope.context.used), scope.context.draws
    arms, headings = [], []
    for clauses in query.arms:
        found: list[Step] = []
        inner = scope
        for clause in clauses:
            inner = _clause(clause, inner, found)
        columns = inner.names if isinstance(clauses[-1], Projection) else {}
        arms.append(Arm(found, list(columns.values())))
        headings.append(list(columns))
        if headings[-1] != headings[0] and set(headings[-1]) == set(headings[0]):
            message = f"each part of a UNION must return its columns in one order: {', '.join(headings[0])}"
            raise PlacedError(message, getattr(clauses[-1], "at", 0))
        if len(headings[-1]) != len(headings[0]):
            raise PlacedError("each part of a UNION must return as many columns", getattr(clauses[-1], "at", 0))
    for place in range(len(headings[0]) if len(arms) > 1 else 0):
        type = common(arm.outputs[place].type for arm in arms)
        for arm in arms:
            if (value := typing.converted(context, variable(arm.outputs[place]), type)).op != "variable":
                arm.outputs[place] = Symbol(headings[0][place], type)
                arm.steps.append(Compute({arm.outputs[place]: value}))
    return Body(arms, scope.used_since(mark), query.is_distinct, context.draws > draws), headings[0]


def _clause(clause: tree.Clause, scope: Scope, found: list[Step]) -> Scope:
    if isinstance(clause, tree.Match):
        return _match(clause, scope, found)
    if isinstance(clause, Projection):
        return _projection(clause, scope, found)
    if isinstance(clause, tree.Subquery):
        return _subquery(clause, scope, found)
    if isinstance(clause, tree.Procedure):
        return _procedure(clause, scope, found)
    items = typing.as_list(scope.context, expressions.bind(clause.items, scope))
    if items.type.name != "LIST" and not items.type.is_unknown:
        raise PlacedError(f"UNWIND takes a list, and this is {items.type}", items.at)
    found.append(steps.Unwind(items, symbol := Symbol(clause.name, items.type.each)))
    return _extended(scope, {clause.name: symbol}, items.at)


def _extended(scope: Scope, names: dict[str, Symbol], at: int) -> Scope:
    if taken := [name for name in names if in_any_case(name, scope.visible)]:
        raise PlacedError(f"the variable {taken[0]} already stands for something else", at)
    return scope.with_names(names)


def _match(clause: tree.Match, scope: Scope, found: list[Step]) -> Scope:
    mark, draws = len(scope.context.used), scope.context.draws
    match, inner = patterns.bind(clause, scope)
    if clause.is_optional:
        new = [symbol for symbol in inner.names.values() if symbol not in scope.symbols]
        body = Body([Arm([match], list(new))], scope.used_since(mark), is_random=scope.context.draws > draws)
        found.append(Apply(body, new, True))
    else:
        found.append(match)
    return inner


def _subquery(clause: tree.Subquery, scope: Scope, found: list[Step]) -> Scope:
    if clause.imports is not None:
        named = (
            scope.visible if "*" in clause.imports else {name: scope.get(name, clause.at) for name in clause.imports}
        )
        inner = Scope(scope.context, lasting=named)
    else:  # an arm sees the outer variables only through a WITH at its start
        closed = [
            arm if isinstance(arm[0], Projection) else (Projection((), clause.at, False), *arm)
            for arm in clause.query.arms
        ]
        clause, inner = (
            replace(clause, query=replace(clause.query, arms=tuple(closed))),
            Scope(scope.context, scope.visible),
        )
    body, names = _bind(clause.query, inner)
    types = [common(arm.outputs[place].type for arm in body.arms) for place in range(len(names))]
    outputs = list(map(Symbol, names, types))
    found.append(Apply(body, outputs, clause.is_optional))
    new = {
        name: symbol
        for place, (name, symbol) in enumerate(zip(names, outputs, strict=True))
        if any(arm.outputs[place] is not scope.visible.get(name) for arm in body.arms)
    }
    return _extended(scope, new, clause.at)


def _procedure(clause: tree.Procedure, scope: Scope, found: list[Step]) -> Scope:
    if not all(each.isidentifier() for each in clause.arguments):
        raise PlacedError("there is no such table", clause.at)
    statement = f"CALL {clause.name}({', '.join(map(repr, clause.arguments))}) RETURN *"
    types, columns = scope.context.engine.columns(statement, clause.at), {}
    for written, name in clause.yields or zip(types, types, strict=True):
        if (column := in_any_case(written, types)) is None:
            raise PlacedError(f"{clause.name.lower()} has no column {written}{nearest(written, types)}", clause.at)
        columns[Symbol(name, types[column])] = column
    found.append(steps.Procedure(statement, columns))
    scope = _extended(scope, {symbol.name: symbol for symbol in columns}, clause.at)
    if clause.where:
        found.append(Filter(expressions.condition(clause.where, scope)))
    return scope


def _items(clause: Projection, scope: Scope) -> list[Item]:
    """With `*` and `n.*` spelled out."""
    shown = scope.names or (scope.lasting if not clause.items else {})
    if clause.has_star and not scope.visible:
        raise PlacedError("there are no variables for * to stand for", clause.at)
    own = {item.name for item in clause.items}
    items = [
        Item(Term("name", name, (), clause.at), name, True) for name in shown if clause.has_star and name not in own
    ]
    for item in clause.items:
        term = item.term
        if term.form == "property" and term.value is None and clause.is_return and not item.is_named:
            held = calls.every_property(scope.context, expressions.bind(term.parts[0], scope), term.at)
            items += [Item(replace(term, value=name), item.name.removesuffix("*") + name, False) for name in held]
        elif not item.is_named and not clause.is_return:
            raise PlacedError("an expression in WITH needs a name; add AS and one", term.at)
        else:
            items.append(item)
    names = [item.name for item in items]
    if len(set(names)) < len(names):
        twice = next(item for place, item in enumerate(items) if item.name in names[:place])
        raise PlacedError(f"two columns are named {twice.name}; give one another name with AS", twice.term.at)
    return items


def _projection(clause: Projection, scope: Scope, found: list[Step]) -> Scope:
    items, symbols = _items(clause, scope), dict[Item, Symbol]()

    def computed(items: list[Item], scope: Scope) -> dict[Symbol, Expr]:
        """A variable under any name keeps its symbol."""
        values = {}
        for item in items:
            value = expressions.bind(item.term, scope)
            symbols[item] = value.value if value.op == "variable" else Symbol(item.name, value.type)
            values[symbols[item]] = value
        return values

    def only_new(values: dict[Symbol, Expr]) -> list[Step]:
        new = {symbol: value for symbol, value in values.items() if value.op != "variable"}
        return [Compute(new)] if new else []

    def of_items() -> Scope:
        """Where only what the items give can be used, as they were written."""
        names = {item.term.value: symbol for item, symbol in symbols.items() if item.term.form == "name"}
        terms = {item.term: symbol for item, symbol in symbols.items() if item.term.form not in ("name", "literal")}
        return Scope(scope.context, names, scope.lasting, terms, hidden=frozenset(scope.names))

    grouped = [item for item in items if expressions.has_aggregate(item.term)]
    owners = [item.term.parts[-1] for item in grouped if item.term.form == "projection"]  # n {.name, total: sum(x)}
    keys = [item for item in items if item not in grouped] + [Item(owner, owner.value, True) for owner in owners]
    values = computed(keys, scope)
    if grouped:
        found.append(group := steps.Group(values, {}))
        found += only_new(computed(grouped, replace(of_items(), ungrouped=scope, totals=group.totals)))
        before = replace(of_items(), ungrouped=scope, totals=group.totals)
    else:
        found += only_new(values)
        before = of_items() if clause.is_distinct else scope
    names = {item.name: symbols[item] for item in items}
    if clause.is_distinct:
        found.append(steps.Distinct(list(dict.fromkeys(names.values()))))
    both, after = before.with_names(names), Scope(scope.context, names, scope.lasting)
    if clause.order:
        found.append(steps.Sort([_sort_key(key, both, before) for key in clause.order]))
    if clause.skip or clause.limit:
        found.append(steps.Slice(_count(clause.skip, scope, "SKIP"), _count(clause.limit, scope, "LIMIT")))
    if clause.where:
        found.append(
            Filter(typing.condition(_in_either(clause.where, replace(after, dropped=frozenset(scope.names)), both)))
        )
    return after


def _sort_key(key: tree.SortKey, scope: Scope, before: Scope) -> steps.SortKey:
    """In `RETURN p.name AS p ORDER BY p.name`, the key still means the node."""
    if key.term.form == "literal" and key.term.value[1] is int:
        raise PlacedError("ORDER BY takes a column's name, and not its number", key.term.at)
    return steps.SortKey(_in_either(key.term, scope, before), key.is_descending, key.nulls_first)


def _in_either(term: Term, scope: Scope, wider: Scope) -> Expr:
    """What has a meaning in the first keeps it, and what could have either is an error."""
    try:
        return expressions.bind(term, scope)
    except AmbiguousError:
        raise
    except PlacedError as first:
        try:
            return expressions.bind(term, wider)
        except PlacedError as second:
            raise second if second.position > first.position else first from None


def _count(term: Term | None, scope: Scope, keyword: str) -> Expr | None:
    if term is None:
        return None
    count = expressions.bind(term, scope)
    if not count.is_constant or (count.type != INT and not count.type.is_unknown):
        raise PlacedError(f"{keyword} must be a whole number, 0 or more, that no row changes", count.at)
    return count

"""A MATCH clause as variables, hops, walks and conditions."""

from dataclasses import replace
from itertools import combinations

from graphmem.graph.cypher.meaning import expressions, natural, typing
from graphmem.graph.cypher.meaning.scope import Scope
from graphmem.graph.cypher.steps import Expr, Hop, Match, Symbol, Walk, conjuncts, constant, joined, test, variable
from graphmem.graph.cypher.syntax import tree
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.syntax.tree import Part, Pattern, Repeat, Term
from graphmem.graph.cypher.values import Type, common

_FACT = frozenset({"FACT"})
_SEARCH_ADVICE = (
    "a shortest path fails this, and a longer one might pass. shortestPath() searches under all() and none() of its "
    "edges or nodes. To test the paths that it finds, put this after WITH; to search on, sort every path by length"
)


def bind(clause: tree.Match, scope: Scope) -> tuple[Match, Scope]:
    binder = _Binder(scope)
    for pattern in clause.patterns:
        binder.declare(pattern)
    binder.narrow()
    binder.constrain(clause.where)
    return binder.match, binder.scope


class _Binder:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.catalog = scope, scope.catalog
        self.match = Match({}, [], [], {}, [])
        self._new: list[Symbol] = []
        self._parts: list[tuple[Part, Symbol]] = []  # of nodes, and of single edges
        self._walks: list[tuple[Part, Walk, Pattern]] = []
        self._same: list[tuple[Symbol, Symbol]] = []  # an edge of this clause, and an earlier one that it must be
        self._natural: dict[Symbol, list[str]] = {}  # the relations of each natural edge; none if it is untyped
        self._paths: list[tuple[Symbol, list[Symbol], int]] = []

    def declare(self, pattern: Pattern) -> None:
        if pattern.shortest and len(pattern.parts) != 3:
            raise PlacedError("shortestPath takes one edge between two nodes, as in (a)-[*]-(b)", pattern.at)
        path = self._introduce(pattern.name, Type("PATH"), pattern.at) if pattern.name else None
        symbols = [self._node(pattern.parts[0])]
        for part, far in zip(pattern.parts[1::2], pattern.parts[2::2], strict=True):
            edge = self._edge(part, pattern)
            symbols += [edge, self._node(far)]
            self._connect(part, pattern, *symbols[-3:])
        if path is not None:
            self._paths.append((path, symbols, pattern.at))

    def _introduce(self, name: str | None, type: Type, at: int) -> Symbol:
        symbol = Symbol(name or "", type)
        if name is not None:
            if self.scope.find(name):
                raise PlacedError(f"the variable {name} already stands for something else", at)
            self.scope = self.scope.with_names({name: symbol})
        self._new.append(symbol)
        return symbol

    def _earlier(self, part: Part, kind: str) -> Symbol | None:
        symbol = self.scope.find(part.name) if part.name else None
        if part.name and symbol is None:
            self.scope.check_is_new(part.name, part.at, is_bare=not (part.arrow or part.labels or part.properties))
        return symbol if symbol and (symbol.type.name == kind or symbol.type.is_unknown) else None

    def _node(self, part: Part) -> Symbol:
        every = self.catalog.node_tables
        tables = frozenset(table for table, _ in expressions.node_labels(part.labels, self.scope)) or every
        symbol = self._earlier(part, "NODE") or self._introduce(
            part.name, Type("NODE", tables=tables, is_labelled=bool(part.labels)), part.at
        )
        keys = part.properties.value if part.properties else ()
        fitting = {table for table in tables if all(natural.has_property(self.catalog, table, key) for key in keys)}
        self.match.nodes[symbol] = self.match.nodes.get(symbol, symbol.type.tables or every) & (fitting or tables)
        self._parts.append((part, symbol))
        return symbol

    def _edge(self, part: Part, pattern: Pattern) -> Symbol:
        labels = list(map(self.catalog.edge_label, part.labels))
        tables = frozenset(table for table, _ in labels) or self.catalog.edge_tables - {"FORMER_FACT"}
        relations = [relation for _, relation in labels if relation is not None]
        is_natural = not labels or (bool(relations) and ("FACT", None) not in labels)
        are_events = bool(relations) and all(self.catalog.relations[each] for each in relations)
        type = Type("REL", tables=tables, natural="" if not is_natural else "events" if are_events else "states")
        if part.repeat or pattern.shortest:
            symbol = self._introduce(part.name, Type("EDGES", type), part.at)
        elif earlier := self._earlier(part, "REL"):
            if not labels:  # it is that edge, of whatever time
                type, is_natural = (
                    Type("REL", tables=natural.tables_of(self.catalog, earlier.type) & self.catalog.edge_tables),
                    False,
                )
            self._same.append((symbol := self._introduce(None, type, part.at), earlier))
        else:
            symbol = self._introduce(part.name, type, part.at)
        if is_natural:
            self._natural[symbol] = relations
        return symbol

    def _connect(self, part: Part, pattern: Pattern, left: Symbol, symbol: Symbol, right: Symbol) -> None:
        def hop(edge: Symbol, left: Symbol, right: Symbol) -> Hop:
            ends = (right, left) if part.arrow == "<-" else (left, right)
            return Hop(edge, *ends, part.arrow != "-", symbol in self._natural)

        if symbol.type.name == "REL":
            self.match.hops.append(hop(symbol, left, right))
            self._parts.append((part, symbol))
            return
        repeat = part.repeat or Repeat(1, 1, "", None, None)
        mode = pattern.shortest or repeat.mode
        if "SHORTEST" in mode and repeat.least > 1:
            raise PlacedError(
                "a shortest path has a lower bound of 0 or 1; for longer ones, sort paths by length", part.at
            )
        type = symbol.type.each
        inner = Type("NODE", tables=frozenset(end for table in type.tables for end in self.catalog.ends[table]))
        symbol.type = symbol.type._replace(tables=inner.tables)
        edge, near, far = Symbol("edge", type), Symbol("near", inner), Symbol("far", inner)
        is_trail = mode == "TRAIL" or symbol in self._natural
        limits = repeat.least, repeat.most, mode, is_trail
        walk = Walk(symbol, left, right, hop(edge, near, far), near, far, *limits, None, [], [], part.at)
        self.match.walks.append(walk)
        self._walks.append((part, walk, pattern))

    def narrow(self) -> None:
        """Each node and edge can only be in the tables that its neighbours allow."""
        nodes = self.match.nodes
        for walk in self.match.walks:
            pairs = self._ends(walk.hop, walk.hop.edge.type.tables)
            for node, side in ((walk.left, walk.near), (walk.right, walk.far)):
                place = int(side is walk.hop.target)
                nodes[node] &= {pair[place] for pair in pairs} if walk.least else side.type.tables
        for hop in self.match.hops * 3:
            tables = frozenset(
                table
                for table in hop.edge.type.tables
                if any(
                    source in nodes[hop.source] and target in nodes[hop.target]
                    for source, target in self._ends(hop, {table})
                )
            )
            pairs = [
                pair
                for pair in self._ends(hop, tables)
                if pair[0] in nodes[hop.source] and pair[1] in nodes[hop.target]
            ]
            nodes[hop.source] &= {source for source, _ in pairs}
            nodes[hop.target] &= {target for _, target in pairs}
            hop.edge.type = hop.edge.type._replace(tables=tables or hop.edge.type.tables)
        for symbol in self._new:
            if nodes.get(symbol):
                symbol.type = symbol.type._replace(tables=nodes[symbol])

    def _ends(self, hop: Hop, tables: frozenset[str] | set[str]) -> list[tuple[str, ...]]:
        pairs = [self.catalog.ends[table] for table in tables]
        return pairs if hop.is_directed else pairs + [pair[::-1] for pair in pairs]

    def constrain(self, where: Term | None) -> None:
        conditions = self.match.conditions
        for path, symbols, at in self._paths:
            edges = [each.type if each.type.name == "REL" else each.type.each for each in symbols[1::2]]
            tables = frozenset[str]().union(
                *(natural.tables_of(self.catalog, each.type) for each in symbols if each.type.name != "REL")
            )
            path.type = Type("PATH", common(edges) if edges else Type("REL"), tables=tables & self.catalog.node_tables)
            self.match.paths[path] = Expr("path", None, tuple(variable(each, at) for each in symbols), path.type, at)
        for part, symbol in self._parts:
            conditions += self._tests(part, symbol, self.scope, symbol)
        conditions += [test("=", variable(edge), variable(earlier)) for edge, earlier in self._same]
        shortest = {walk.route for walk in self.match.walks if "SHORTEST" in walk.mode}  # each is a search of its own
        unshared = [each for each in self._natural.items() if each[0] not in shortest]
        for (one, ones), (other, others) in combinations(unshared, 2):
            if not ones or not others or not set(ones).isdisjoint(others):
                name = "<>" if one.type.name == other.type.name == "REL" else " apart"
                conditions.append(test(name, variable(one), variable(other)))
        asked = conjuncts(expressions.condition(where, self.scope)) if where else []
        for part, walk, pattern in self._walks:
            self._constrain_walk(part, walk)
            asked = [each for each in asked if not self._moves_into(walk, each, bool(pattern.shortest))]
            asked = [self._insisted(walk, each) for each in asked] if pattern.shortest else asked
        conditions += asked

    def _tests(self, part: Part, symbol: Symbol, scope: Scope, declared: Symbol) -> list[Expr]:
        element, found = variable(symbol, part.at), []
        if not part.arrow and part.labels:
            is_implied = symbol in self._new and not any(
                type for _, type in expressions.node_labels(part.labels, scope)
            )
            found += [] if is_implied else conjuncts(expressions.has_labels(element, part.labels, scope))
        if declared in self._natural and "FACT" in symbol.type.tables:
            others = [natural.in_table(element, symbol.type.tables - _FACT)] if symbol.type.tables != _FACT else []
            is_fact = [natural.in_table(element, _FACT)] if "FORMER_FACT" in symbol.type.tables else []
            standing = joined("AND", [*is_fact, natural.natural_edge(self.catalog, element, self._natural[declared])])
            found += conjuncts(joined("OR", [*others, standing]))
        if part.properties:
            for key, term in zip(part.properties.value, part.properties.parts, strict=True):
                held = natural.property_of(scope.context, element, key, part.properties.at)
                value = expressions.bind(term, scope)
                value = value if value.is_constant else typing.as_relation(scope.context, value, held)
                found.append(typing.compared(scope.context, "=", held, value, term.at))
        return found + (conjuncts(expressions.condition(part.where, scope)) if part.where else [])

    def _constrain_walk(self, part: Part, walk: Walk) -> None:
        edge = walk.hop.edge
        walk.edge_tests += self._tests(
            part, edge, self.scope.with_names({part.name: edge} if part.name else {}), walk.route
        )
        if part.repeat and (inner := part.repeat.filter):
            scope = self.scope.with_names(dict(zip(inner.value, (edge, walk.far), strict=True)))
            for each in conjuncts(expressions.condition(inner.parts[0], scope)):
                if {edge, walk.far} <= each.free:
                    raise PlacedError("test the edge and the node apart, with AND between the two", each.at)
                (walk.node_tests if walk.far in each.free else walk.edge_tests).append(each)
        if part.repeat and part.repeat.weight:
            walk.weight = natural.property_of(self.scope.context, variable(edge), part.repeat.weight, part.at)
            self.scope.context.weights |= dict.fromkeys([walk.route, *self._paths_of(walk)], part.repeat.weight)
        if not walk.outer.isdisjoint(self._unready):
            raise PlacedError("this uses a path of its own MATCH; match that in a clause before", part.at)

    @property
    def _unready(self) -> set[Symbol]:
        return {*self.match.paths, *(walk.route for walk in self.match.walks)}

    def _moves_into(self, walk: Walk, condition: Expr, is_searched: bool) -> bool:
        """Make a test of all a path's edges or nodes a test of each step. shortestPath() heeds it as it searches."""
        paths = self._paths_of(walk)
        if condition.calls("NOT") and (inner := condition.args[0]).op == "each" and inner.value[0] == "any":
            condition = replace(inner, value=("none", inner.value[1]))
        is_own = condition.op == "each" and condition.args[0].at == condition.at  # active(f) and its like
        if (
            condition.op == "each"
            and condition.value[0] in ("all", "none")
            and ("SHORTEST" not in walk.mode or is_searched or is_own)
        ):
            (kind, (each,)), (items, body) = condition.value, condition.args
            owner = items.args[0].value if items.calls("rels", "relationships", "nodes") else None
            if owner in (walk.route, *paths) and (body.free - {each}).isdisjoint(self._new):

                def of(symbol: Symbol) -> list[Expr]:
                    found = body.rewritten(
                        lambda part: (
                            replace(part, value=symbol) if part.op == "variable" and part.value is each else part
                        )
                    )
                    return (
                        conjuncts(found)
                        if kind == "all"
                        else [test("NOT", Expr("coalesce", None, (found, constant(False)), found.type, found.at))]
                    )

                if not items.calls("nodes"):
                    walk.edge_tests += of(walk.hop.edge)
                else:
                    walk.node_tests += of(walk.far)
                    self.match.conditions += of(walk.left) + of(walk.right) if owner in paths else []
                return True
        return False

    def _paths_of(self, walk: Walk) -> list[Symbol]:
        """The named paths that are this walk and nothing else."""
        return [path for path, symbols, _ in self._paths if symbols[1::2] == [walk.route]]

    def _insisted(self, walk: Walk, condition: Expr) -> Expr:
        """Where a shortest path fails a condition, Neo4j goes on to longer ones, unless it is a greatest length."""
        if condition.free.isdisjoint([walk.route, *self._paths_of(walk)]):
            return condition
        if condition.calls("<", "<=") and condition.args[0].calls("length", "size") and condition.args[1].is_constant:
            if condition.args[0].args[0].op == "variable":
                return condition
        return Expr("call", " insist", (condition, constant(_SEARCH_ADVICE)), condition.type, condition.at)

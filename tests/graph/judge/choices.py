"""Makes up expressions and patterns. They are drawn from rows and edges that exist, so most of them find something."""

from dataclasses import replace
from datetime import datetime, timedelta, timezone

from tests.graph.judge import worlds
from tests.graph.judge.clauses import Match
from tests.graph.judge.expressions import (
    Aggregate,
    Call,
    ClockRuns,
    Constant,
    Loop,
    Parameter,
    Property,
    Subquery,
    Variable,
    literal,
)
from tests.graph.judge.functions import FUNCTIONS, LISTED, SCALARS
from tests.graph.judge.patterns import Entry, Hops, NodePattern, Pattern, Step
from tests.graph.judge.tables import COLUMNS, EDGE_TABLES, FACT_TABLES, NODE_TABLES

_PAYMENT = {"amount": "int", "rate": "float", "note": "text", "settled": "bool", "due": "time"}
# An entity's `status` is a relation, so a node with no label has no one meaning for it in both dialects.
PROPERTIES = {table: {n: t for n, t in columns.items() if n != "status"} for table, columns in COLUMNS.items()}
PROPERTIES["FACT"] = PROPERTIES["natural"] = COLUMNS["FACT"] | _PAYMENT
_WEIGHTS = {"name": 10, "relation": 5, "type": 2, "tool": 3, "valid_from": 3, "valid_to": 3, "age": 4, "status": 3}
_WEIGHTS |= {"key": 0.1, "trajectory": 0.3, "recorded_from": 0.3, "recorded_to": 0.3, "strategy": 0.2, "id": 0.5}
_CONSTANTS = {
    "text": ["Ann", "Zoë", "knows", "person", "", "O'Neil", "Alexandria Smith", "hr"],
    "int": [0, 1, 1, 2, 3, 10, 100, -1],
    "float": [0.25, 0.5, 1.5, 40.5],
    "bool": [True, False],
    "span": [timedelta(days) for days in (1, 30, 400, 3650)],
}
_TIME_TESTS = ("active(", "stands(", "valid_at(", "known_at(", "overlaps(")
_NAMES = {"node": "abcdeuvw", "edge": "fghijk", "path": "pq", "value": ["x", "y", "z", "n", "m", "s", "t"]}
_AWKWARD_NAMES = {"kuzu": ["timestamp", "date", "name", "label"], "all": ["timestamp", "date", "end", "type", "days"]}
_AWKWARD_PARAMETERS = {"kuzu": ["min", "name", "from"], "all": ["min", "end", "order", "desc", "limit", "in", "group"]}


class Choices:
    """For one query. A `scope` gives each variable's type, and `rows` are the rows that it has at that point."""

    def __init__(self, chance, graph, dialect, is_large):
        self.chance, self.graph, self.dialect, self.is_large = chance, graph, dialect, is_large
        self._parameters = []
        viewpoint = graph.viewpoint
        self._functions = [
            function
            for function in FUNCTIONS
            if function.dialect in ("kuzu", dialect)
            and (viewpoint.has_all_time or not function.needs_all_time)
            and (viewpoint.method == "during" or not function.needs_window)
        ]
        self._properties = PROPERTIES
        if dialect == "all":
            self._properties = PROPERTIES | {"Entity": PROPERTIES["Entity"] | graph.single_valued}

    def sometimes(self, share):
        return self.chance.random() < share

    def in_all(self, share):
        return self.dialect == "all" and self.sometimes(share)

    def weighted(self, weights):
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def name(self, kind, taken):
        """The first that is free, so a name that has left the scope comes back with another meaning."""
        names = _NAMES[kind]
        if kind == "value" and self.sometimes(0.04):
            names = [self.chance.choice(_AWKWARD_NAMES[self.dialect]), *names]
        return next(name for name in [*names, *(f"{names[-1]}{n}" for n in range(99))] if name not in taken)

    # Expressions

    def given(self, value, type, share=0.3):
        """A value as a constant or a parameter."""
        if not self.sometimes(share):
            return Constant(value, type, self._spelling(value))
        name = self.chance.choice(_AWKWARD_PARAMETERS[self.dialect]) if self.sometimes(0.1) else None
        self._parameters.append(f"v{len(self._parameters)}" if name in (None, *self._parameters) else name)
        in_dict = value is not None and type in SCALARS and self.sometimes(0.08)
        return Parameter(self._parameters[-1], value, type, "mode" if in_dict else None)

    def _spelling(self, value):
        if isinstance(value, str) and "ë" in value and self.sometimes(0.3):
            return '"' + literal(value)[1:-1].replace("ë", "\\u00eb").replace('"', '\\"') + '"'
        if isinstance(value, datetime) and self.in_all(0.3):
            return f"datetime('{value.isoformat()}')"
        if isinstance(value, datetime) and self.sometimes(0.1):
            return f"timestamp('{value.astimezone(timezone(timedelta(hours=2))).isoformat()}')"
        return None

    def any_value(self, type):
        if type.startswith("["):
            return [self.any_value(type[1:-1]) for _ in range(self.chance.randint(1, 3))]
        return worlds.day(self.chance) if type == "time" else self.chance.choice(_CONSTANTS[type])

    def _seen(self, expression, type, rows):
        """A value that an expression has in some row, if that is a fair constant of this type."""
        if expression is not None and expression.type == type and rows and not expression.aggregates:
            value = expression.value(self.chance.choice(rows), self.graph)
            if type == "float" and value is not None:
                return round(value * 4) / 4
            if value is not None and type in SCALARS:
                return value
        return self.any_value(type)

    def _comparand(self, type, first, scope, rows, depth):
        chance = self.chance
        if type in ("moment", "recorded"):
            time = worlds.day(chance) if type == "moment" else worlds.FIRST_RECORDED + timedelta(chance.randrange(400))
            if self.sometimes(0.4):
                return Constant(time, type, f"'{time:%Y-%m-%d}'")
            return self.given(time, type, 0.6)
        if type in ("prefix", "suffix", "infix"):
            text, size = self._seen(first, "text", rows), chance.choice([0, 1, 1, 2, 2, 3, 3, 13, 14])
            return self.given(
                {"prefix": text[:size], "suffix": text[-size:], "infix": text[1 : 1 + size]}[type], "text"
            )
        if self.sometimes(0.35) and (other := self.expression(type, scope, rows, depth)) not in (None, first):
            return other
        if self.sometimes(0.03):
            return self.given(None, type, 0.8)
        if type.startswith("["):
            return self.given([self._seen(first, type[1:-1], rows) for _ in range(chance.randint(1, 3))], type, 0.5)
        return self.given(self._seen(first, type, rows), type)

    def leaves(self, type, scope):
        """The variables and properties of a type, with their weights."""
        found = {Variable(name, type): 12 for name in scope if scope[name] == type}
        for name, table in scope.items():
            for column, kind in self._properties.get(table, {}).items():
                if kind == type:
                    found[Property(Variable(name, table), column, type)] = _WEIGHTS.get(column, 1)
        return found

    def expression(self, type, scope, rows, depth):
        """One that reads some variable, or None if there is none of this type to be had."""
        if type == "bool" and depth >= 0 and self.sometimes(0.25) and (test := self._time_test(scope, rows)):
            return test
        leaves = self.leaves(type, scope)
        if leaves and (depth <= 0 or self.sometimes(0.12 if type == "bool" else 0.6)):
            return self.weighted(leaves)
        if depth > 0 and (special := self._special(type, scope, rows, depth)):
            return special
        at_hand = {*scope.values(), *(t for table in scope.values() for t in self._properties.get(table, {}).values())}
        if depth > 0:
            at_hand |= {"bool", "int", "span", "days", "[text]", "[int]"} | (
                {"[Entity]"} if "path" in at_hand else set()
            )
        functions = {
            function: function.weight
            for function in self._functions
            if function.result == type and all(each[0] == "=" or each in at_hand for each in function.parameters)
        }
        for _ in range(3 if functions and depth >= 0 else 0):
            if call := self._call(self.weighted(functions), scope, rows, depth - 1):
                return call
        return self.weighted(leaves) if leaves else None

    def _call(self, function, scope, rows, depth, first=None):
        arguments = [first] if first else []
        for type in function.parameters[len(arguments) :]:
            if type[0] == "=":
                argument = self._comparand(type[1:], arguments[0] if arguments else None, scope, rows, depth)
            else:
                argument = self.expression(type, scope, rows, depth)
                if arguments and argument == arguments[0]:
                    argument = self.expression(type, scope, rows, depth)
            if argument is None or (argument in arguments and self.sometimes(0.9)):
                return None
            arguments.append(argument)
        if function.parameters[-2:] == ("=moment", "=moment"):
            arguments[1:] = sorted(arguments[1:], key=lambda moment: moment.constant)
        return Call(function, tuple(arguments))

    def _function(self, template, *parameters):
        return next(f for f in self._functions if f.template == template and f.parameters == parameters)

    def _time_test(self, scope, rows):
        tests = {
            function: function.weight
            for function in self._functions
            if function.template.startswith(_TIME_TESTS) and function.parameters[0] in scope.values()
        }
        return self._call(self.weighted(tests), scope, rows, -1) if tests else None

    def _special(self, type, scope, rows, depth):
        """Now and then, what is more than a function of its arguments."""
        in_loop = "item" in scope
        has_node = any(each in NODE_TABLES for each in scope.values())
        if type in ("bool", "int") and has_node and rows and not in_loop and self.sometimes(0.16):
            return self._subquery(type, scope, rows, depth)
        if type == "bool" and self.sometimes(0.07):
            return self._on_parameters(scope, rows)
        if type in ("bool", "[text]", "[int]") and not in_loop and self.sometimes(0.04 if type == "bool" else 0.35):
            return self._loop(type, scope, rows)
        return None

    def _on_parameters(self, scope, rows):
        if self.sometimes(0.03):
            return ClockRuns("datetime" if self.in_all(0.5) else "current_timestamp")
        if self.sometimes(0.02):
            return Constant(True, "bool", f"({self.chance.choice(['labels', 'keys'])}(NULL) IS NULL)")
        type = self.chance.choice(LISTED)
        if self.sometimes(0.5) or not (leaves := self.leaves(type, scope)):
            test = self._function(self.chance.choice(["{} = {}", "{} > {}", "{} <> {}"]), type, f"={type}")
            return Call(test, (self.given(self.any_value(type), type, 1), self.given(self.any_value(type), type)))
        leaf, is_list = self.weighted(leaves), type == "text" and self.sometimes(0.5)
        value, kind = self._seen(leaf, type, rows), "[text]" if is_list else type
        filter = self.given(None if self.sometimes(0.5) else [value] if is_list else value, kind, 1)
        test = Call(self._function("{} IN {}" if is_list else "{} = {}", type, f"={kind}"), (leaf, filter))
        return Call(
            self._function("{} OR {}", "bool", "bool"), (Call(self._function("{} IS NULL", kind), (filter,)), test)
        )

    def _loop(self, type, scope, rows):
        kinds = [kind for kind in scope.values() if kind.startswith("[")] + ["[Entity]"] * 3 * (
            "path" in scope.values()
        )
        if (items := self.expression(self.chance.choice([*kinds, "[text]", "[int]"]), scope, rows, 0)) is None:
            return None
        if type == "bool":
            kind, result = self.chance.choice(["any", "all", "none"]), "bool"
        elif items.type == type and self.sometimes(0.5):
            kind, result = "where" if self.in_all(0.6) else "filter", "bool"
        else:
            kind, result = "each" if self.in_all(0.7) else "transform", type[1:-1]
        inner = [row | {"item": item} for row in rows[:5] for item in items.value(row, self.graph) or ()]
        body = self.expression(result, (scope if self.sometimes(0.2) else {}) | {"item": items.type[1:-1]}, inner, 1)
        return body and Loop(kind, "item", items, body, type)

    def _subquery(self, type, scope, rows, depth):
        if self.sometimes(0.2):  # a bare pattern, which may bind nothing
            if match := self.match(scope, rows, is_bare=True):
                return Subquery(
                    "{}" if type == "bool" and depth == 2 else "size({})" if type == "int" else "EXISTS {{ MATCH {} }}",
                    match,
                    type,
                )
            return None
        if (match := self.match(scope, rows, correlated=0.95, depth=depth - 1)) is None:
            return None
        keyword = "EXISTS" if type == "bool" else "COUNT"
        return Subquery(keyword + (" {{ {} }}" if self.in_all(0.4) else " {{ MATCH {} }}"), match, type)

    def column(self, scope, rows, depth=1):
        """An expression of any type."""
        types = {"text": 10, "int": 4, "float": 2, "time": 2, "bool": 2, "[text]": 0.7, "[int]": 0.4, "span": 0.3}
        types |= {"map": 0.3, "days": 1.5} | {type: 4 for type in scope.values() if type.startswith("[")}
        for _ in range(4):
            if found := self.expression(self.weighted(types), scope, rows, depth):
                return found
        return self.given(self.any_value("int"), "int")

    def aggregate(self, scope, rows):
        functions = {"count": 6, "collect": 4, "sum": 2, "min": 1.5, "max": 1.5, "avg": 1}
        function = self.weighted(functions | ({"median": 1, "stdev": 1} if self.dialect == "all" else {}))
        elements = [type for type in scope.values() if type in self._properties]
        numbers = ["int", "int", "float", *(["days"] if self.dialect == "all" else [])]
        types = {
            "count": ["text", "text", "time", *elements, *(type for type in scope.values() if type == "path")],
            "collect": ["text", "text", "text", "int", "time", *elements],
            "min": ["text", "time", *numbers],
            "max": ["text", "time", *numbers],
            "sum": [*numbers, *(["span"] if self.dialect == "all" else [])],
        }
        type = self.chance.choice(types.get(function, numbers))
        argument = self.expression(type, scope, rows, self.chance.choice([0, 0, 1]))
        if argument is None or (function == "count" and self.sometimes(0.4)):
            found = Aggregate("count", None, "int")
        else:
            result = {"count": "int", "collect": f"[{type}]", "min": type, "max": type, "sum": type}
            distinct = function in ("count", "collect", "sum", "avg") and self.sometimes(0.25)
            found = Aggregate(function, argument, result.get(function, "days" if type == "days" else "float"), distinct)
        around = [
            function
            for function in self._functions
            if function.parameters[:1] == (found.type,) and all(each[0] == "=" for each in function.parameters[1:])
        ]
        if around and self.sometimes(0.15):
            return self._call(self.chance.choice(around), {}, [], -1, first=found) or found
        if found.type == "int" and self.sometimes(0.05):
            return Call(self._function("{} + {}", "int", "=int"), (found, Aggregate("count", None, "int")))
        return found

    # Patterns

    def match(self, scope, rows, correlated=0.85, depth=2, is_bare=False):
        """A MATCH that follows edges from one of the rows. None if that row leads nowhere."""
        row = dict(self.chance.choice(rows)) if rows else dict.fromkeys(scope)
        inner, is_natural = dict(scope), self.in_all(0.7)
        patterns = [self._pattern(inner, row, scope, is_natural, 1 if is_bare else correlated, is_bare)]
        if patterns[0] is None:
            return None
        if not is_bare and not any(step.is_shortest for step in patterns[0].steps) and self.sometimes(0.15):
            other = self._pattern(inner, row, scope, is_natural, 0.75, is_bare, may_be_shortest=False)
            patterns += [other] if other else []
        match = Match(tuple(patterns))
        if not is_bare and self.sometimes(0.5):
            inner = match.check(scope)
            new = {name: type for name, type in inner.items() if name not in scope}
            found = match.run(self.chance.sample(rows, min(len(rows), 4)), self.graph)
            visible = dict.fromkeys(scope, "hidden") | new if new and self.sometimes(0.3) else inner
            match = replace(
                match, where=self.expression("bool", visible, found, self.chance.randint(min(depth, 1), depth))
            )
        return match

    def _pattern(self, scope, row, outer, is_natural, correlated, is_bare, may_be_shortest=True):
        """Adds what it binds to `scope`, and to `row` the elements that it was drawn from."""
        chance = self.chance
        bound = [name for name, type in scope.items() if type in NODE_TABLES]
        name = chance.choice(bound) if bound and (self.is_large or self.sometimes(correlated)) else None
        if name is None and (is_bare or (self.is_large and scope and len(row) > 1)):
            return None
        table = scope[name] if name else self.weighted(dict.fromkeys(NODE_TABLES, 1) | {"Entity": 14, "Action": 2})
        node = row.get(name) or chance.choice(self.graph.tables[table] or [None])
        if node is None:
            return None
        start = NodePattern(table, None, name) if name else self._node(node, scope, row, outer, is_bare)
        steps = []
        count = 1 if is_bare else self.weighted({0: 0.1 if name else 1.5, 1: 7, 2: 2.5, 3: 0.5})
        count = min(count, 1 + self.sometimes(0.3)) if self.is_large else count
        for _ in range(count):
            ways = [(e, "out", e.target) for e in node.outgoing] * 2 + [(e, "in", e.source) for e in node.incoming]
            ways = [way for way in ways if way[0].is_natural or not is_natural]
            if self.sometimes(0.8):  # evidence would otherwise be a third of all that is asked about
                ways = [way for way in ways if way[0].label in FACT_TABLES] or ways
            if not ways:
                break
            edge, direction, node = chance.choice(ways)
            step = self._edge(edge, direction, scope, is_natural, is_bare, may_be_shortest and count == 1)
            steps.append(replace(step, node=self._node(node, scope, row, outer, is_bare)))
        if not steps and (name or not start.name):
            return None
        is_walk = any(step.hops for step in steps)
        path = self.name("path", scope) if steps and not is_bare and self.sometimes(0.5 if is_walk else 0.1) else None
        if path:
            scope[path] = "path"
        return Pattern(start, tuple(steps), path, bool(path) and steps[0].is_shortest and self.in_all(0.6))

    def _node(self, node, scope, row, outer, is_bare):
        """Its map may read the variables of `outer`."""
        same = [name for name, type in scope.items() if type == node.label]
        again = [name for name in same if row.get(name) is node]
        if (again and self.sometimes(0.5)) or (same and self.sometimes(0.04)):
            return NodePattern(node.label, None, self.chance.choice(again or same))
        label = node.label if self.is_large or self.sometimes(0.55) else None
        if node.properties.get("type") in worlds.TYPES and self.in_all(0.5):
            label = self.chance.choice([str.lower, str.lower, str.title])(node.properties["type"])
        entries = ()
        if self.sometimes(0.15):
            columns = {n: _WEIGHTS.get(n, 1) for n in PROPERTIES[node.label] if node.properties[n] is not None}
            column = self.weighted(columns)
            type = PROPERTIES[node.label][column]
            if (leaves := self.leaves(type, outer)) and self.sometimes(0.25):
                entries = (Entry(column, self.weighted(leaves)),)
            else:
                entries = (Entry(column, self.given(node.properties[column], type)),)
        elif node.label == "Entity" and self.in_all(0.1):
            known = [(r, v) for r in self.graph.single_valued for v in self.graph.literals(node, r)]
            entries = tuple(Entry(r, self.given(v, worlds.LITERAL_RELATIONS[r])) for r, v in known[:1])
        name = None if is_bare or self.sometimes(0.15) else self.name("node", scope)
        if name:
            scope[name], row[name] = node.label, node
        return NodePattern(node.label, label, name, entries)

    def _edge(self, edge, direction, scope, is_natural, is_bare, may_be_shortest):
        chance, relation, entries = self.chance, edge.properties.get("relation"), ()
        type, labels = "FACT" if relation else edge.label, (edge.label,)
        if is_natural and self.sometimes(0.25):
            type, labels = "natural" if relation else edge.label, ()
        elif is_natural and relation:
            other = chance.choice(worlds.RELATIONS)
            labels = (relation, other) if other != relation and self.sometimes(0.25) else (relation,)
            if "supports" not in labels and self.sometimes(0.2):  # in capitals, that one is the table
                labels = tuple(label.upper() for label in labels)
            type = "natural"
        else:
            if self.sometimes(0.15):
                other = chance.choice(FACT_TABLES if relation and self.sometimes(0.7) else EDGE_TABLES)
                labels = tuple(dict.fromkeys([edge.label, other]))
            if relation and self.sometimes(0.55):
                spelled = Constant(relation, "text", literal(relation.replace("_", " ").capitalize()))
                entries = (Entry("relation", spelled if self.in_all(0.15) else self.given(relation, "text", 0.15)),)
        if "amount" in edge.properties and self.sometimes(0.1):
            entries += (Entry("amount", self.given(edge.properties["amount"], "int")),)
        hops = None
        if not is_bare and (relation or edge.label == "NEXT" or not labels) and self.sometimes(0.16):
            least, most = chance.choice([(1, 2), (1, 2), (1, 3), (2, 2), (2, 3), (0, 1), (0, 2), (1, 1)])
            hops = Hops(least, min(most, 2) if self.is_large else most, "")
            if not self.is_large and may_be_shortest and self.sometimes(0.35):
                hops = Hops(1, chance.choice([2, 4, None]), chance.choice(["SHORTEST", "SHORTEST", "ALL SHORTEST"]))
            elif not self.is_large and (labels == ("NEXT",) or (labels and type == "natural")) and self.sometimes(0.3):
                hops = Hops(1, None, "")
        is_named = not is_bare and self.sometimes(0.7 if not hops else 0.4 * (labels[:1] == ("FACT",)))
        name = self.name("edge", scope) if is_named else None
        type = "walk" if hops else type
        if name:
            scope[name] = type
        return Step(type, labels, None, hops, "both" if self.sometimes(0.15) else direction, name, entries)

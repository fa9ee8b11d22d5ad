"""Makes up a query a clause at a time, keeping the clauses that leave some rows and not too many."""

from contextlib import suppress
from dataclasses import replace

from tests.graph.judge.answers import Answer, work_allowed
from tests.graph.judge.choices import Choices
from tests.graph.judge.clauses import Item, LeadingCall, Pipeline, Projection, Query, SortKey, Unwind
from tests.graph.judge.expressions import Constant, Variable
from tests.graph.judge.functions import LISTED, SCALARS
from tests.graph.judge.tables import Undecided

ATTEMPTS = 6  # at each clause
MAX_ROWS, MAX_ROWS_IF_LARGE = 150, 8_000
SHARE_LEFT_EMPTY = 0.1  # of the clauses that leave no rows


def generate(chance, graph, dialect, is_large=False):
    """A query, and its answer."""
    while True:
        with suppress(Undecided):
            query = _Generator(chance, graph, dialect, is_large).query()
            query.check({})
            return query, Answer(query, graph)


class _Generator(Choices):
    def query(self, is_inner=False):
        if not self.sometimes(0.5 if is_inner else 0.1):
            clauses, scope, rows = self._clauses(self.weighted({0: 0.1, 1: 3, 2: 4, 3: 3, 4: 2}), is_inner)
            return Query((Pipeline(clauses, self._attempt(self._result, scope, rows)[0]),))
        types = self.chance.choices(["text", "text", "text", "int", "time", "float"], k=self.chance.randint(1, 3))
        return Query(tuple(self._arm(types) for _ in range(self.weighted({2: 5, 3: 1}))), self.sometimes(0.5))

    def _arm(self, types):
        clauses, scope, rows = self._clauses(self.chance.randint(1, 2), is_inner=True)
        items = []
        for name, type in zip("xyz", types, strict=False):
            found = self.expression(type, scope, rows, self.chance.choice([0, 0, 1]))
            items.append(Item(found or Constant(self.any_value(type), type), name))
        return Pipeline(clauses, Projection("RETURN", tuple(items), distinct=self.sometimes(0.1)))

    def _clauses(self, count, is_inner):
        clauses, scope, rows = [], {}, [{}]
        self.graph.work_left = work_allowed(self.graph)
        for _ in range(min(count, 2) if self.is_large else count):
            if clauses:
                kinds = {self._match: 3, self._optional: 3.5, self._with: 4, self._unwind: 0.8}
                kinds[self._unwind] += 6 * any(type.startswith("[") for type in scope.values())
            else:
                kinds = {self._match: 20, self._optional: 0.6, self._with: 0.6, self._unwind: 1}
                kinds[self._leading_call] = 0.8 if self.dialect == "all" and not is_inner else 0
            clause, rows = self._attempt(self.weighted(kinds), scope, rows)
            clauses.append(clause)
            scope = clause.check(scope)
        return tuple(clauses), scope, rows

    def _attempt(self, make, scope, rows):
        for _ in range(ATTEMPTS):
            self.graph.work_left = work_allowed(self.graph)
            with suppress(Undecided):
                if (clause := make(scope, rows)) is None:
                    continue
                is_last = make == self._result
                after = clause.ties(rows, self.graph) if is_last else clause.run(rows, self.graph)
                is_few = len(after) <= (MAX_ROWS_IF_LARGE if self.is_large else MAX_ROWS)
                if is_few and (after or not rows or self.sometimes(SHARE_LEFT_EMPTY)):
                    return clause, after
        raise Undecided("no clause fits here")

    def _match(self, scope, rows):
        return self.match(scope, rows)

    def _optional(self, scope, rows):
        match = self.match(scope, rows, correlated=0.95)
        return match and replace(match, optional=True)

    def _leading_call(self, scope, rows):
        return LeadingCall(self.query(is_inner=True))

    def _unwind(self, scope, rows):
        lists = [Variable(name, type) for name, type in scope.items() if type.startswith("[")]
        type = f"[{self.chance.choice(LISTED)}]"
        if lists and self.sometimes(0.85):
            items = self.chance.choice(lists)
        elif not (self.sometimes(0.5) and (items := self.expression(type, scope, rows, 1))):
            values = self.any_value(type) + [None] * self.sometimes(0.2)
            items = self.given(values, type, 0.5)
        return Unwind(items, self.name("value", scope))

    def _items(self, scope, rows, carried):
        """Some variables, some expressions, and perhaps some aggregates."""
        groups = bool(scope) and self.sometimes(0.4)
        kept = [name for name in scope if scope[name] != "walk" and self.sometimes(carried / (2 if groups else 1))]
        expressions = [
            self.column(scope, rows, self.chance.choice([0, 1, 1, 2]))
            for _ in range(self.chance.randint(0, 1 if groups else 2))
        ]
        if not groups and (carried < 0.5 or not (kept or expressions)):
            expressions.append(self.column(scope, rows))
        if self.sometimes(0.8):  # a column seldom only repeats a variable
            expressions = [e for e in expressions if not isinstance(e, Variable)] or (
                [] if kept or groups else expressions
            )
        if groups:
            expressions += [self.aggregate(scope, rows) for _ in range(self.weighted({1: 5, 2: 3, 3: 1}))]
        if kept and self.sometimes(0.08):  # under another name
            expressions.append(Variable(name := kept.pop(), scope[name]))
        is_kuzu = self.dialect == "kuzu"  # which takes a path through a WITH only as `p AS p`
        items = [Item(Variable(name, scope[name]), name, is_kuzu and scope[name] == "path") for name in kept]
        for expression in expressions:
            items.append(Item(expression, self.name("value", [*scope, *(item.name for item in items)])))
        if self.sometimes(0.2):
            self.chance.shuffle(items)
        return tuple(items)

    def _sorted(self, projection, scope, rows, must_cut):
        keys = [
            Variable(item.name, item.expression.type) for item in projection.items if item.expression.type in SCALARS
        ]
        if not projection.distinct and not projection.aggregates and self.sometimes(0.5):
            keys += filter(None, [self.expression(self.chance.choice(["text", "text", "time", "int"]), scope, rows, 0)])
        keys = self.chance.sample(keys, min(len(keys), self.chance.randint(1, 3)))
        projection = replace(projection, order=tuple(SortKey(key, self.sometimes(0.4)) for key in keys))
        if must_cut or self.sometimes(0.5):
            limit = self.chance.choice([1, 2, 3, 5, 10, *([2_100] * 2 if self.is_large else [])])
            projection = replace(projection, limit=self.given(limit, "count", 0.15))
        if self.sometimes(0.2):
            projection = replace(projection, skip=self.given(self.chance.randint(0, 3), "count", 0.15))
        return projection

    def _with(self, scope, rows):
        projection = Projection("WITH", self._items(scope, rows, carried=0.75), distinct=self.sometimes(0.15))
        if self.sometimes(0.2):
            projection = self._sorted(projection, scope, rows, must_cut=True)
        if self.sometimes(0.4):
            after = projection.run(rows, self.graph)
            where = self.expression("bool", projection.check(scope), after, self.chance.randint(1, 2))
            projection = replace(projection, where=where)
        return projection

    def _result(self, scope, rows):
        items = self._items(scope, rows, carried=0.15)
        for name, type in scope.items():  # what an earlier clause worked out should be seen
            is_value = type in SCALARS or type.startswith("[")
            if is_value and name not in [item.name for item in items] and self.sometimes(0.6):
                items += (Item(Variable(name, type), name),)
        projection = Projection("RETURN", items, distinct=self.sometimes(0.15))
        return self._sorted(projection, scope, rows, must_cut=False) if self.sometimes(0.35) else projection

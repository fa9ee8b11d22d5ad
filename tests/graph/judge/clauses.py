"""Clauses and whole queries. A clause's `check` gives the scope after it, and its `run` gives the rows after it."""

from dataclasses import dataclass, replace
from itertools import groupby

from tests.graph.judge.expressions import GROUP, Expression, Invalid, Part, Variable, identity
from tests.graph.judge.patterns import Used
from tests.graph.judge.tables import Undecided


def _where(condition):
    return f" WHERE {condition}" if condition else ""


@dataclass(frozen=True)
class Match(Part):
    patterns: tuple
    where: Expression | None = None
    optional: bool = False

    @property
    def body(self):
        return ", ".join(map(str, self.patterns)) + _where(self.where)

    def __str__(self):
        return f"{'OPTIONAL ' if self.optional else ''}MATCH {self.body}"

    def check(self, scope):
        if not self.patterns:
            raise Invalid("there is no pattern")
        after = dict(scope)
        for pattern in self.patterns:
            pattern.check(scope)
            for name, type, is_node in pattern.variables():
                if name in after and not (is_node and after[name] == type):
                    raise Invalid(f"{name} is bound already")
                after[name] = type
        if self.where:
            self.where.check(after)
        return after

    def matches(self, row, graph):
        found = [(row, Used())]
        for pattern in self.patterns:
            found = [match for row, used in found for match in pattern.matches(row, used, graph)]
        if any(edge in used.fixed for _, used in found for edge in used.natural):
            raise Undecided("one edge matches both a natural pattern and a table's")
        return [row for row, _ in found if not self.where or self.where.value(row, graph)]

    def run(self, rows, graph):
        nulls = {name: None for pattern in self.patterns for name, _, _ in pattern.variables()}
        return [each for row in rows for each in self.matches(row, graph) or ([nulls | row] if self.optional else [])]


@dataclass(frozen=True)
class Unwind(Part):
    items: Expression
    name: str

    def __str__(self):
        return f"UNWIND {self.items} AS {self.name}"

    def check(self, scope):
        self.items.check(scope)
        if self.name in scope:
            raise Invalid(f"{self.name} is bound already")
        return scope | {self.name: self.items.type[1:-1]}

    def run(self, rows, graph):
        return [row | {self.name: item} for row in rows for item in self.items.value(row, graph) or ()]


@dataclass(frozen=True)
class Item(Part):
    expression: Expression
    name: str
    needs_alias: bool = False

    def text(self, keyword):
        is_itself = self.expression == Variable(self.name, self.expression.type)
        is_bare = keyword == "WITH" and is_itself and not self.needs_alias
        return self.name if is_bare else f"{self.expression} AS {self.name}"


@dataclass(frozen=True)
class SortKey(Part):
    expression: Expression
    descending: bool = False

    def __str__(self):
        return f"{self.expression}{' DESC' if self.descending else ''}"


@dataclass(frozen=True)
class Tie:
    """Rows that sort alike. Any `count` of them are right, in any order."""

    rows: list
    count: int


@dataclass(frozen=True)
class Projection(Part):
    keyword: str  # WITH or RETURN
    items: tuple
    distinct: bool = False
    order: tuple = ()
    skip: Expression | None = None
    limit: Expression | None = None
    where: Expression | None = None

    def __str__(self):
        text = f"{self.keyword} {'DISTINCT ' if self.distinct else ''}"
        text += ", ".join(item.text(self.keyword) for item in self.items)
        text += f" ORDER BY {', '.join(map(str, self.order))}" if self.order else ""
        text += (f" SKIP {self.skip}" if self.skip else "") + (f" LIMIT {self.limit}" if self.limit else "")
        return text + _where(self.where)

    @property
    def aggregates(self):
        return any(item.expression.aggregates for item in self.items)

    def check(self, scope):
        if not self.items or (self.keyword == "WITH" and self.order and not (self.skip or self.limit)):
            raise Invalid("Kùzu's dialect has no such clause")
        for item in self.items:
            item.check({GROUP: scope} if item.expression.aggregates else scope)
        after = {item.name: item.expression.type for item in self.items}
        for key in self.order:
            key.check(after if self.distinct or self.aggregates else scope | after)
        if self.where:
            self.where.check(after)
        return after

    def _projected(self, rows, graph):
        """Each new row, with the row that its sort keys may read."""
        if not self.aggregates:
            found = [({item.name: item.expression.value(row, graph) for item in self.items}, row) for row in rows]
        else:
            keys = [item.expression for item in self.items if not item.expression.aggregates]
            groups = {} if keys else {(): []}
            for row in rows:
                groups.setdefault(identity([key.value(row, graph) for key in keys]), []).append(row)
            whole = [(group[0] if group else {}) | {GROUP: group} for group in groups.values()]
            found = [({item.name: item.expression.value(row, graph) for item in self.items}, {}) for row in whole]
        if self.distinct:
            found = list({identity(new): (new, {}) for new, _ in found}.values())
        return found

    def ties(self, rows, graph):
        """NULL sorts as the greatest value."""
        keyed = [
            ([key.expression.value(old | new, graph) for key in self.order], new)
            for new, old in self._projected(rows, graph)
        ]
        for place, key in reversed(list(enumerate(self.order))):
            keyed.sort(key=lambda pair: (pair[0][place] is None, pair[0][place]), reverse=key.descending)
        first = self.skip.value({}, graph) if self.skip else 0
        last = first + self.limit.value({}, graph) if self.limit else len(keyed)
        ties, start = [], 0
        for _, pairs in groupby(keyed, key=lambda pair: pair[0]):
            tied = [row for _, row in pairs]
            if (count := min(last, start + len(tied)) - max(first, start)) > 0:
                ties.append(Tie(tied, count))
            start += len(tied)
        return ties

    def run(self, rows, graph):
        kept = []
        for tie in self.ties(rows, graph):
            if tie.count < len(tie.rows) and len({identity(row) for row in tie.rows}) > 1:
                raise Undecided("the cut falls among rows that sort alike")
            kept += tie.rows[: tie.count]
        return [row for row in kept if not self.where or self.where.value(row, graph)]


@dataclass(frozen=True)
class Pipeline(Part):
    clauses: tuple
    result: Projection

    def __str__(self):
        return " ".join(map(str, [*self.clauses, self.result]))

    def check(self, scope):
        for clause in [*self.clauses, self.result]:
            scope = clause.check(scope)
        return scope

    def rows(self, graph):
        """Those that reach its RETURN."""
        rows = [{}]
        for clause in self.clauses:
            rows = clause.run(rows, graph)
            graph.spend(len(rows))
        return rows


@dataclass(frozen=True)
class Query(Part):
    arms: tuple
    distinct: bool = False  # UNION, and not UNION ALL

    def __str__(self):
        return (" UNION " if self.distinct else " UNION ALL ").join(map(str, self.arms))

    @property
    def columns(self):
        return [item.name for item in self.arms[0].result.items]

    @property
    def parameters(self):
        return {part.name: part.given for part in self.walk() if hasattr(part, "given")}

    def check(self, scope):
        scopes = [arm.check({}) for arm in self.arms]
        if not scopes or any(list(each.items()) != list(scopes[0].items()) for each in scopes):
            raise Invalid("the arms have different columns")
        return scopes[0]

    def simpler(self):
        for column in self.columns if len(self.arms) > 1 else ():
            results = [replace(a.result, items=tuple(i for i in a.result.items if i.name != column)) for a in self.arms]
            yield replace(self, arms=tuple(Pipeline(a.clauses, r) for a, r in zip(self.arms, results, strict=True)))

    def rows(self, graph):
        rows = [row for arm in self.arms for row in arm.result.run(arm.rows(graph), graph)]
        return list({identity(row): row for row in rows}.values()) if self.distinct and len(self.arms) > 1 else rows

    def ties(self, graph):
        if len(self.arms) == 1:
            return self.arms[0].result.ties(self.arms[0].rows(graph), graph)
        return [Tie(rows, len(rows))] if (rows := self.rows(graph)) else []


@dataclass(frozen=True)
class LeadingCall(Part):
    query: Query

    def __str__(self):
        return f"CALL {{ {self.query} }}"

    def check(self, scope):
        return self.query.check(scope)

    def run(self, rows, graph):
        return self.query.rows(graph)

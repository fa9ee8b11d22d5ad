"""Plans a query: arranges each MATCH, and works out from the end what each step must give."""

from collections.abc import Iterable, Sequence

from graphmem.graph.cypher.catalog import Catalog
from graphmem.graph.cypher.planning import handing_over, joins, statements, trusted
from graphmem.graph.cypher.steps import (
    EVERY_COLUMN,
    Apply,
    Body,
    Compute,
    Distinct,
    Expr,
    Group,
    Match,
    Procedure,
    Scan,
    Slice,
    Step,
    Symbol,
    Unwind,
    Walk,
)

Needs = dict[Symbol, set[str]]  # the variables that are still to be used, and the columns worth loading with each


def plan(body: Body, catalog: Catalog) -> None:
    _Planner(catalog).body(body, [{EVERY_COLUMN}] * len(body.arms[0].outputs), is_once=False)


def _made_by(step: Step) -> Iterable[Symbol]:
    if isinstance(step, Match):
        return [*step.nodes, *step.paths, *(hop.edge for hop in step.hops), *(walk.route for walk in step.walks)]
    if isinstance(step, Compute | Procedure):
        return step.values if isinstance(step, Compute) else step.columns
    if isinstance(step, Group):
        return [*step.keys, *step.totals]
    return [step.symbol] if isinstance(step, Unwind) else step.outputs if isinstance(step, Apply) else []


class _Planner:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._planned: dict[Body, Needs] = {}

    def body(self, body: Body, wanted: Sequence[set[str]], is_once: bool) -> Needs:
        """Gives what it needs of its imports. With `is_once`, it matters which rows come, and not how often."""
        if body not in self._planned:
            self._planned[body] = imported = {symbol: set[str]() for symbol in body.imports}
            for arm in body.arms:
                arm.steps = self._arranged(arm.steps, set(body.imports))
                needs: Needs = {symbol: set() for symbol in body.imports}
                for symbol, columns in zip(arm.outputs, wanted, strict=True):
                    needs.setdefault(symbol, set()).update(columns)
                self._trim(arm.steps, needs, is_once or body.is_distinct)
                for symbol in imported:
                    imported[symbol] |= needs.get(symbol, set())
        return self._planned[body]

    def _arranged(self, steps: list[Step], bound: set[Symbol]) -> list[Step]:
        found: list[Step] = []
        for step in handing_over.merge_matches(steps):
            found += joins.arrange(step, bound, self._catalog) if isinstance(step, Match) else [step]
            bound.update(_made_by(step))
        for change in handing_over.PASSES:
            change(found)
        return found

    def _note(self, expr: Expr, needs: Needs) -> None:
        if expr.op == "variable":
            needs.setdefault(expr.value, set())
        elif trusted.is_property(expr):
            needs.setdefault(expr.args[0].value, set()).update(expr.value.columns.values())
        elif isinstance(body := expr.value, Body):
            imported = self.body(body, [set()] * len(body.arms[0].outputs), is_once=expr.op == "exists")
            for symbol, value in zip(body.imports, expr.args, strict=True):
                if value.op == "variable":
                    needs.setdefault(value.value, set()).update(imported[symbol])
        for each in expr.args:
            self._note(each, needs)

    def _trim(self, steps: list[Step], needs: Needs, is_once: bool) -> None:
        """From the last step to the first. `needs` becomes what the first one needs."""
        for step in reversed(steps):
            step.keep = frozenset(needs)
            if isinstance(step, Scan):
                self._scan(step, needs, is_once)
            elif isinstance(step, Walk):
                self._walk(step, needs, is_once)
            elif isinstance(step, Apply):
                self._apply(step, needs, is_once)
                is_once &= not step.body.is_random
            elif isinstance(step, Compute):
                step.values = {symbol: value for symbol, value in step.values.items() if symbol in needs}
            elif isinstance(step, Distinct):
                needs.update({symbol: set() for symbol in step.symbols if symbol not in needs})
                is_once = True
            elif isinstance(step, Group):
                is_once = all(
                    each.is_distinct or each.name in handing_over.IGNORES_REPEATS for each in step.totals.values()
                )
            elif isinstance(step, Slice):
                is_once = False
                for count in filter(None, (step.skip, step.limit)):
                    self._note(count, needs)
            if not isinstance(step, Scan):
                for expr in handing_over.expressions(step):
                    self._note(expr, needs)
                    is_once &= not expr.is_random

    def _scan(self, scan: Scan, needs: Needs, is_once: bool) -> None:
        scan.constants = statements.constants(scan)
        for expr in (*handing_over.expressions(scan), *scan.constants):
            self._note(expr, needs)
        scan.is_once = is_once and not scan.slices
        scan.columns = {symbol: read for symbol, read in scan.columns.items() if symbol in needs}
        scan.elements = {symbol: set(needs[symbol]) for symbol in scan.new if symbol in needs}
        for hop in scan.variants[0].hops if scan.variants else ():
            if hop.edge in scan.elements:  # an edge knows its ends, and a result shows them
                for end in (hop.source, hop.target):
                    scan.elements.setdefault(end, set()).update(needs[hop.edge] & {EVERY_COLUMN})
        for node in scan.bound:
            scan.elements[node] = set()
            needs.setdefault(node, set())

    def _apply(self, step: Apply, needs: Needs, is_once: bool) -> None:
        body = step.body
        places = [place for place, symbol in enumerate(step.outputs) if symbol in needs or body.is_distinct]
        step.outputs = [step.outputs[place] for place in places]
        for arm in body.arms:
            arm.outputs = [arm.outputs[place] for place in places]
        for symbol, columns in self.body(body, [needs.get(each, set()) for each in step.outputs], is_once).items():
            needs.setdefault(symbol, set()).update(columns)

    def _walk(self, walk: Walk, needs: Needs, is_once: bool) -> None:
        walk.is_once = is_once
        inner: Needs = {walk.near: set(), walk.far: set(), walk.hop.edge: set()} | {each: set() for each in walk.outer}
        for expr in (*walk.node_tests, *filter(None, [walk.weight])):
            self._note(expr, inner)
        if not walk.knows_end:
            inner[walk.far] |= needs.get(walk.left if walk.is_reversed else walk.right, set()) - {EVERY_COLUMN}
        for steps in (*(walk.ahead or ()), *(walk.back or ())):
            self._trim(steps, {symbol: set(columns) for symbol, columns in inner.items()}, is_once=False)
        needs.update({each: set() for each in (walk.left, walk.right, *walk.outer) if each not in needs})

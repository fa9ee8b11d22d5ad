"""Variable-length edges. The engine gives the edges of each frontier, among which `searching` finds the paths."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice

from graphmem.graph.cypher.running import frames
from graphmem.graph.cypher.running.evaluation import Evaluator
from graphmem.graph.cypher.running.frames import Column, Frame
from graphmem.graph.cypher.running.graph import ROWS_PER_LOOKUP, Graph
from graphmem.graph.cypher.running.searching import Found, Link, Search
from graphmem.graph.cypher.steps import Frontier, Step, Symbol, Walk, joined
from graphmem.graph.cypher.values import Element, Route

_ROWS_PER_ROUND = 3_000  # a graph's rows for which reading all its edges costs as much as one more statement

RunSteps = Callable[[list[Step], Frame], Iterator[Frame]]


class Walking:
    """One step's run."""

    def __init__(self, walk: Walk, graph: Graph, evaluator: Evaluator, run: RunSteps, warnings: list[str]) -> None:
        self._walk, self._graph, self._evaluator, self._run, self._warnings = walk, graph, evaluator, run, warnings
        self._start, self._end = (walk.right, walk.left) if walk.is_reversed else (walk.left, walk.right)
        self._searches: dict[Hashable, Search] = {}  # by the values of the row that its tests use

    def over(self, flow: Iterable[Frame]) -> Iterator[Frame]:
        walk, sizes = self._walk, frames.chunk_sizes()
        for frame in flow:
            every, starts = self._paths(frame), frame.columns[self._start]
            while chunk := list(islice(every, next(sizes))):
                new: dict[Symbol, Column] = {self._end: [node for _, (node, _) in chunk]}
                if walk.route in walk.keep:
                    new[walk.route] = [_route(starts[row], links or [], walk.is_reversed) for row, (_, links) in chunk]
                yield frame.take([row for row, _ in chunk], walk.keep).plus(new)

    def _search(self, outer: Frame) -> Search:
        def links(frontier: Frontier) -> _Links:
            return _Links(self._walk, frontier, outer, self._graph, self._evaluator, self._run)

        assert self._walk.ahead is not None
        back = links(self._walk.back) if self._walk.back else None
        return Search(self._walk, links(self._walk.ahead), back, self._warnings)

    def _paths(self, frame: Frame) -> Iterator[tuple[int, Found]]:
        """Those of each row. Rows that have one start share a search."""
        walk, starts = self._walk, frame.columns[self._start]
        keys = frames.row_keys([(frame.columns[each], each.type) for each in walk.outer], frame.size)
        targets = frame.columns[self._end] if walk.knows_end else [None] * frame.size
        wanted = defaultdict[tuple[Hashable, Element], Counter[Element | None]](Counter)
        for row in range(frame.size):
            wanted[keys[row], starts[row]][targets[row]] += 1
            if keys[row] not in self._searches:
                self._searches[keys[row]] = self._search(frame.take([row], walk.outer))
        if not walk.outer and not walk.back:
            self._searches[()].links.load(starts)
        kept: dict[Hashable, dict[Element | None, list[Found]]] = {}
        for row in range(frame.size):
            ends = wanted[source := (keys[row], starts[row])]
            if source not in kept:
                found = self._searches[keys[row]].paths(starts[row], ends if walk.knows_end else None)
                if ends.total() == 1:  # they need not all be found, if a LIMIT follows
                    yield from ((row, each) for each in found)
                    continue
                kept[source] = defaultdict(list)
                for each in found:
                    kept[source][each[0] if walk.knows_end else None].append(each)
            yield from ((row, each) for each in kept[source].get(targets[row], ()))


def _route(start: Element, links: list[Link], is_reversed: bool) -> Route:
    way = -1 if is_reversed else 1
    return Route((start, *(node for _, node in links))[::way], tuple(edge for edge, _ in links)[::way], True)


class _Links:
    def __init__(
        self, walk: Walk, frontier: Frontier, outer: Frame, graph: Graph, evaluator: Evaluator, run: RunSteps
    ) -> None:
        self._walk, self._outer, self._graph, self._evaluator, self._run = walk, outer, graph, evaluator, run
        self._frontier = frontier
        self.of: defaultdict[Element, list[Link]] = defaultdict(list)
        self.barred: set[Element] = set()
        self.weights: dict[Element, float] = {}
        self.are_all_loaded = False
        self._loaded: set[Element] = set()
        self._rounds = 0

    def load(self, nodes: Iterable[Element]) -> None:
        """Frontier by frontier, until that has cost as much as reading every edge would; and then every edge."""
        if self.are_all_loaded or not (lacking := [each for each in dict.fromkeys(nodes) if each not in self._loaded]):
            return
        walk, rows = self._walk, self._graph.rows
        self._rounds += min(len(lacking), 1 + rows // ROWS_PER_LOOKUP)
        if self._rounds > rows // _ROWS_PER_ROUND:
            self.of.clear()
            self.are_all_loaded, found = True, self._run(self._frontier.of_all, self._outer)
        else:
            self._loaded.update(lacking)
            found = self._run(self._frontier.of_some, self._outer.take([0] * len(lacking)).plus({walk.near: lacking}))
        for frame in found:
            edges, far = frame.columns[walk.hop.edge], frame.columns[walk.far]
            for near, link in zip(frame.columns[walk.near], zip(edges, far, strict=True), strict=True):
                self.of[near].append(link)
            if walk.node_tests:
                passed = set(self._evaluator.rows_where(joined("AND", walk.node_tests), frame))
                self.barred.update(node for row, node in enumerate(far) if row not in passed)
            if walk.weight:
                self.weights.update(zip(edges, self._evaluator.column(walk.weight, frame), strict=True))

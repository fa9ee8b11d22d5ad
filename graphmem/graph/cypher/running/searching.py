"""Finds the paths of a variable-length edge."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import chain, count, islice
from typing import Any, Protocol

from graphmem.graph.cypher.steps import Walk
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.values import Element

CYCLIC_HOPS = 30  # where a walk that may repeat its edges stops if it has no bound and meets a cycle: the engine's rule

_MET_A_CYCLE = (
    "a * with no upper bound met a cycle, and stops at {} hops; bound it, or use * TRAIL, * SHORTEST or DISTINCT"
)

Link = tuple[Element, Element]  # an edge, and the node that it leads to
Found = tuple[Element, list[Link] | None]  # a path's end, and its links if they are wanted


class Links(Protocol):
    of: defaultdict[Element, list[Link]]  # those that leave each node that has been loaded
    barred: set[Element]  # nodes at which a path may end, but from which it may not go on
    weights: dict[Element, float]
    are_all_loaded: bool

    def load(self, nodes: Iterable[Element]) -> None: ...


class Search:
    def __init__(self, walk: Walk, links: Links, back: Links | None, warnings: list[str]) -> None:
        self._walk, self.links, self._links_back, self._warnings = walk, links, back, warnings
        self._wants_links = walk.route in walk.keep
        self._aim: set[Element | None] = set()  # the targets that `_ways` was last found for
        self._ways: tuple[dict[Element, list[Link]], dict[Element, int]] = {}, {}

    def paths(self, start: Element, targets: Collection[Element | None] | None) -> Iterator[Found]:
        walk = self._walk
        if "SHORTEST" in walk.mode:
            found = self._cheapest(start) if walk.weight else self._shortest(start, targets)
            found = found if walk.least else chain([(start, [])], found)
        elif walk.is_once and not self._wants_links and walk.least <= 1:
            found = ((node, None) for node in self._reached(start))
        else:
            found = self._every(start, targets)
        return found if targets is None else (each for each in found if each[0] in targets)

    def _levels(self, start: Element, parents: dict[Element, list[Link]]) -> Iterator[list[Element]]:
        """The nodes at each distance. `parents` gets the last edge of each shortest path, with the node before it."""
        parents[start], frontier = [], [start]
        for _ in islice(count(), self._walk.most):
            self.links.load(frontier)
            level = defaultdict[Element, list[Link]](list)
            for node in frontier:
                for edge, far in self.links.of.get(node, ()):
                    if far not in parents:
                        level[far].append((edge, node))
            if not level:
                return
            parents.update(level)
            yield list(level)
            frontier = [node for node in level if node not in self.links.barred]

    def _shortest(self, start: Element, targets: Collection[Element | None] | None) -> Iterator[Found]:
        """As in the engine, none leads back to its start."""
        parents: dict[Element, list[Link]] = {}
        left = None if targets is None else set(targets) - {start}
        if left is not None and len(left) == 1 and (end := left.pop()) is not None:
            if parents := self._between(start, end):
                yield from ((end, links) for links in self._back(end, parents, lambda state: state))
            return
        for level in self._levels(start, parents) if left != set() else ():
            for node in level if left is None else [each for each in level if each in left]:
                yield from ((node, links) for links in self._back(node, parents, lambda state: state))
            if left is not None and not (left := left.difference(level)):
                return

    def _between(self, start: Element, end: Element) -> dict[Element, list[Link]]:
        """The parents of the shortest paths, found from both ends, the one with the smaller frontier first."""
        assert self._links_back is not None
        sides = self.links, self._links_back
        reached: list[dict[Element, list[Link]]] = [{start: []}, {end: []}]
        frontiers = [[start], [end]]
        for _ in islice(count(), self._walk.most):
            side = int(len(frontiers[1]) < len(frontiers[0]))
            links, level = sides[side], defaultdict[Element, list[Link]](list)
            links.load(frontiers[side])
            for node in frontiers[side]:
                for edge, far in links.of.get(node, ()):
                    if far not in reached[side] and (far not in links.barred or far in (start, end)):
                        level[far].append((edge, node))
            reached[side].update(level)
            frontiers[side] = list(level)
            if met := [node for node in level if node in reached[1 - side]]:
                while met:  # turn the far half round
                    onward = defaultdict[Element, list[Link]](list)
                    for node in met:
                        for edge, after in reached[1][node]:
                            onward[after].append((edge, node))
                    reached[0].update(onward)
                    met = list(onward)
                return reached[0]
            if not level:
                break
        return {}

    def _back(
        self, end: object, parents: Mapping[Any, list[Any]], node_of: Callable[[Any], Element]
    ) -> Iterator[list[Link] | None]:
        """The paths that `parents` gives to a state: one, or all of them."""
        is_single = self._walk.mode == "SHORTEST" or (self._walk.is_once and not self._wants_links)
        if is_single and not self._wants_links:
            yield None
            return
        links: list[Link] = []
        stack = [(end, iter(parents[end]))]
        while stack:
            state, options = stack[-1]
            if not parents[state]:
                yield links[::-1]
                if is_single:
                    return
            if (option := next(options, None)) is None:
                stack.pop()
                del links[-1:]
            else:
                links.append((option[0], node_of(state)))
                stack.append((option[1], iter(parents[option[1]])))

    def _cheapest(self, start: Element) -> Iterator[Found]:
        """Under a bound on the hops, a node is reached anew with each number of them."""
        walk, order = self._walk, count()
        first = (start, 0)
        costs, parents, best = (
            {first: 0.0},
            {first: list[tuple[Element, tuple[Element, int]]]()},
            dict[Element, float](),
        )
        waiting, settled = [(0.0, next(order), first)], set()
        while waiting:
            cost, _, state = heapq.heappop(waiting)
            if state in settled:
                continue
            settled.add(state)
            node, hops = state
            is_first = node not in best
            if best.setdefault(node, cost) == cost and node is not start and (is_first or walk.mode != "SHORTEST"):
                yield from ((node, links) for links in self._back(state, parents, lambda state: state[0]))
            if (node in self.links.barred and state != first) or hops == walk.most:
                continue
            self.links.load([node])
            for edge, far in self.links.of.get(node, ()):
                weight, after = self.links.weights[edge], (far, hops + (walk.most is not None))
                if not isinstance(weight, int | float) or weight < 0 or (not weight and walk.mode != "SHORTEST"):
                    raise PlacedError(f"a weight must be a positive number, and one edge has {weight!r}", walk.at)
                if after not in costs or cost + weight < costs[after]:
                    costs[after], parents[after] = cost + weight, [(edge, state)]
                    heapq.heappush(waiting, (cost + weight, next(order), after))
                elif cost + weight == costs[after] and after not in settled:
                    parents[after].append((edge, state))

    def _reached(self, start: Element) -> Iterator[Element]:
        """The end of every path, once, without following each."""
        walk, parents, depths, branches = self._walk, dict[Element, list[Link]](), {start: 0}, dict[Element, Element]()
        for depth, level in enumerate(self._levels(start, parents), 1):
            yield from level
            for node in level:
                edge, before = parents[node][0]
                depths[node], branches[node] = depth, branches.get(before, edge)
        most = float("inf") if walk.most is None else walk.most
        inner = {node for node in depths if (node is start or node not in self.links.barred) and depths[node] < most}
        if walk.is_trail and not walk.hop.is_directed:  # it may not go back the way it came, so it needs a true cycle
            returns = any(
                far in inner
                and depths[node] + depths[far] < most
                and (node is far is start or branches.get(node) is not branches.get(far))
                and all(each is start or edge is not parents[each][0][0] for each in (node, far))
                for node in inner
                for edge, far in self.links.of.get(node, ())
            )
        else:
            returns = any(far is start for node in inner for _, far in self.links.of.get(node, ()))
        if returns or not walk.least:
            yield start

    def _toward(self, targets: Collection[Element | None]) -> tuple[dict[Element, list[Link]], dict[Element, int]]:
        """The links that can lead to a target in time, the nearest first; and each node's distance from one."""
        assert self._links_back is not None
        frontier = [node for node in targets if node is not None]
        links, distances = defaultdict[Element, list[Link]](list), dict.fromkeys(frontier, 0)
        for distance in islice(count(1), self._walk.most):
            self._links_back.load(frontier)
            reached = []
            for node in frontier:
                for edge, before in self._links_back.of.get(node, ()):
                    links[before].append((edge, node))
                    if before not in distances:
                        distances[before] = distance
                        reached.append(before)
            if not (frontier := reached):
                break
        return links, distances

    def _every(self, start: Element, targets: Collection[Element | None] | None) -> Iterator[Found]:
        walk, most, within = self._walk, self._walk.most, dict[Element, list[Link]]()
        onward: Mapping[Element, list[Link]] = self.links.of
        barred, distances = self.links.barred, dict[Element, int]()
        if targets is not None and self._links_back is not None:
            if self._aim != (aim := set(targets)):
                self._aim, self._ways = aim, self._toward(targets)
            (onward, distances), barred = self._ways, self._links_back.barred
        if (not distances and not self.links.are_all_loaded) or (most is None and not walk.is_trail):
            list(self._levels(start, within))
        if most is None and not walk.is_trail and walk.mode != "ACYCLIC" and self._has_cycle(within):
            most = max(CYCLIC_HOPS, walk.least)
            self._warnings.append(_MET_A_CYCLE.format(most))
        if not walk.least:
            yield start, []
        links: list[Link] = []
        edges, inner = set[Element](), set[Element]()
        stack = [iter(onward.get(start, ()))] if most != 0 else []
        while stack:
            for link in stack[-1]:
                edge, node = link
                if (walk.is_trail and edge in edges) or (most and len(stack) + distances.get(node, 0) > most):
                    continue
                if len(stack) >= walk.least:
                    yield node, [*links, link] if self._wants_links else None
                if len(stack) != most and node not in barred and not (walk.mode == "ACYCLIC" and node in inner):
                    links.append(link)
                    edges.add(edge)
                    inner.add(node)
                    stack.append(iter(onward.get(node, ())))
                    break
            else:
                stack.pop()
                if links:
                    edge, node = links.pop()
                    edges.discard(edge)
                    inner.discard(node)

    def _has_cycle(self, within: Collection[Element]) -> bool:
        passable = [node for node in within if node not in self.links.barred]
        try:
            TopologicalSorter({node: [far for _, far in self.links.of.get(node, ())] for node in passable}).prepare()
        except CycleError:
            return True
        return False

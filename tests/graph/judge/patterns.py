"""Patterns, and how they match: by trying every edge of every node."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from tests.graph.judge.expressions import Expression, Invalid, Part, property_of
from tests.graph.judge.tables import EDGE_TABLES, ENDS, NODE_TABLES, Path, Undecided

LONGEST_WALK = 25  # an open walk that gets this far may never end


class Used(NamedTuple):
    """The edges that one MATCH has taken so far, by the kind of pattern that took them."""

    natural: tuple = ()
    fixed: tuple = ()

    def plus(self, step, path):
        if step.is_natural:
            return Used(self.natural + path.edges, self.fixed)
        return Used(self.natural, self.fixed + path.edges)


@dataclass(frozen=True)
class Entry(Part):
    """Of a pattern's map of properties."""

    name: str
    expression: Expression

    def __str__(self):
        return f"{self.name}: {self.expression}"


def _map(entries):
    return f" {{{', '.join(map(str, entries))}}}" if entries else ""


def _has(element, entries, row, graph):
    for entry in entries:
        wanted = entry.expression.value(row, graph)
        if wanted is None or property_of(element, entry.name, graph) != wanted:
            return False
    return True


@dataclass(frozen=True)
class NodePattern(Part):
    type: str  # of its variable
    label: str | None  # a table, or a type of entity in any case
    name: str | None = None
    entries: tuple = ()

    def __str__(self):
        return "(" + f"{self.name or ''}{':' + self.label if self.label else ''}{_map(self.entries)}".strip() + ")"

    def bind(self, node, row, graph):
        """The row with this node in it, or None if the node does not fit."""
        if node is None or row.get(self.name, node) is not node:
            return None
        if self.label in NODE_TABLES:
            if node.label != self.label:
                return None
        elif self.label and not graph.has_type(node, self.label.lower()):
            return None
        if not _has(node, self.entries, row, graph):
            return None
        return row | {self.name: node} if self.name else row


@dataclass(frozen=True)
class Hops(Part):
    least: int
    most: int | None
    mode: str  # "", "SHORTEST" or "ALL SHORTEST"

    def bounds(self):
        return "" if (self.least, self.most) == (1, None) else f"{self.least}..{self.most or ''}"

    def simpler(self):
        if self.most and self.most > max(self.least, 1):
            yield replace(self, most=self.most - 1)
        if self.least == 0:
            yield replace(self, least=1)


@dataclass(frozen=True)
class Step(Part):
    """An edge, and the node that it leads to."""

    type: str  # of the edge's variable
    labels: tuple  # tables, or relations in any case, or none
    node: NodePattern
    hops: Hops | None
    direction: str = "out"  # or "in" or "both"
    name: str | None = None
    entries: tuple = ()

    @property
    def is_natural(self):
        return not self.labels or self.labels[0] not in EDGE_TABLES

    @property
    def is_shortest(self):
        return bool(self.hops and self.hops.mode)

    def text(self, with_mode=True):
        inside = (self.name or "") + (":" + "|".join(self.labels) if self.labels else "")
        if self.hops:
            mode = f" {self.hops.mode} " if self.hops.mode and with_mode else ""
            inside += f"*{mode}{self.hops.bounds()}"
        inside = (inside + _map(self.entries)).strip()
        line = f"-[{inside}]-" if inside else "--"
        return {"out": f"{line}>", "in": f"<{line}", "both": line}[self.direction] + str(self.node)

    def simpler(self):
        if len(self.labels) > 1 and not self.entries:
            yield replace(self, labels=self.labels[:1])
        if self.hops and not self.name:
            yield replace(self, hops=None)
        for hops in self.hops.simpler() if self.hops else ():
            yield replace(self, hops=hops)

    def _fits(self, edge):
        if not self.is_natural:
            return edge.label in self.labels
        relations = [label.lower() for label in self.labels]
        return edge.is_natural and (not relations or edge.properties.get("relation") in relations)

    def _edges(self, node, row, graph):
        """Each edge that can be taken from a node, with its other end."""
        graph.spend(1 + (len(node.outgoing) + len(node.incoming)) // 4)
        ways = [(edge, edge.target) for edge in node.outgoing] if self.direction != "in" else []
        if self.direction != "out":
            loops_once = self.direction == "both" and self.is_natural
            ways += [(edge, edge.source) for edge in node.incoming if not (loops_once and edge.source is node)]
        return [(edge, end) for edge, end in ways if self._fits(edge) and _has(edge, self.entries, row, graph)]

    def _could_touch(self, node):
        """As in the engine, a path of no edges lies only on a node of a table that those edges have at an end."""
        return any(node.label in ENDS.get(label, ENDS["FACT"]) for label in self.labels or EDGE_TABLES)

    def paths(self, start, row, used, graph):
        if self.is_shortest:
            yield from self._shortest(start, row, graph)
            return
        least, most = (self.hops.least, self.hops.most) if self.hops else (1, 1)
        waiting = [Path((start,), ())]
        while waiting:
            path = waiting.pop()
            graph.spend()
            if len(path.edges) > LONGEST_WALK:
                raise Undecided("the walk may never end")
            if len(path.edges) >= least and (path.edges or self._could_touch(start)):
                yield path
            if len(path.edges) != most:
                for edge, end in self._edges(path.nodes[-1], row, graph):
                    if not self.is_natural or (edge not in used.natural and edge not in path.edges):
                        waiting.append(Path((*path.nodes, end), (*path.edges, edge)))

    def _shortest(self, start, row, graph):
        """None of them returns to its start."""
        seen, frontier, length = {start}, {start: [Path((start,), ())]}, 0
        while frontier and length != self.hops.most:
            reached = defaultdict(list)
            for node, paths in frontier.items():
                for edge, end in self._edges(node, row, graph):
                    if end not in seen:
                        graph.spend(len(paths))
                        reached[end] += [Path((*path.nodes, end), (*path.edges, edge)) for path in paths]
            for paths in reached.values():
                yield from paths if self.hops.mode != "SHORTEST" else [replace(paths[0], is_arbitrary=len(paths) > 1)]
            seen.update(reached)
            frontier, length = reached, length + 1


@dataclass(frozen=True)
class Pattern(Part):
    start: NodePattern
    steps: tuple
    name: str | None = None
    as_function: bool = False  # shortestPath(...), as Neo4j writes it

    def __str__(self):
        text = str(self.start) + "".join(step.text(with_mode=not self.as_function) for step in self.steps)
        if self.as_function:
            text = f"{'shortestPath' if self.steps[0].hops.mode == 'SHORTEST' else 'allShortestPaths'}({text})"
        return f"{self.name} = {text}" if self.name else text

    def simpler(self):
        if self.steps:
            yield replace(self, start=self.steps[0].node, steps=self.steps[1:])

    def check(self, scope):
        if self.as_function and not (self.name and len(self.steps) == 1 and self.steps[0].is_shortest):
            raise Invalid("shortestPath takes one variable-length edge")
        if self.name and not self.steps:
            raise Invalid("a path has no edge")
        super().check(scope)

    def variables(self):
        """Each name, with its type and whether it is a node's."""
        nodes = [self.start, *(step.node for step in self.steps)]
        found = [(node.name, node.type, True) for node in nodes] + [(s.name, s.type, False) for s in self.steps]
        return [each for each in [*found, (self.name, "path", False)] if each[0]]

    def matches(self, row, used, graph):
        """Each longer row, with the edges that are used then."""
        label = self.start.label
        every = graph.tables[label if label in NODE_TABLES else "Entity"] if label else graph.nodes
        for node in [row[self.start.name]] if self.start.name in row else every:
            graph.spend(0.2)
            if (bound := self.start.bind(node, row, graph)) is not None:
                yield from self._extend(Path((node,), ()), self.steps, bound, used, graph)

    def _extend(self, path, steps, row, used, graph):
        if not steps:
            yield (row | {self.name: path} if self.name else row), used
            return
        step = steps[0]
        for part in step.paths(path.nodes[-1], row, used, graph):
            if (bound := step.node.bind(part.nodes[-1], row, graph)) is not None:
                if step.name:
                    bound = bound | {step.name: part if step.hops else part.edges[0]}
                is_arbitrary = path.is_arbitrary or part.is_arbitrary
                longer = Path(path.nodes + part.nodes[1:], path.edges + part.edges, is_arbitrary)
                yield from self._extend(longer, steps[1:], bound, used.plus(step, part), graph)

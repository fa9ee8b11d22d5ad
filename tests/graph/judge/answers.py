"""Whether the rows that came back are among the right answers."""

import math
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

import graphmem
from tests.graph.judge import tables
from tests.graph.judge.expressions import Bag

# A sum of days may be off by this much, since `days` counts an open end to a present that moves on.
DRIFT = {"rel_tol": 1e-5, "abs_tol": 0.01}
ROUNDING = {"rel_tol": 1e-9, "abs_tol": 1e-9}


@dataclass(frozen=True)
class Element:
    """A node or an edge, as either side gave it."""

    caption: str = field(compare=False)
    content: tuple

    def __repr__(self):
        return self.caption.replace("\n", " ")


def plain(value):
    """The same for the judge's values as for graphmem's, and fit to pass between processes."""
    if isinstance(value, tables.Path):
        return {"nodes": plain(list(value.certain().nodes)), "edges": plain(list(value.edges))}
    if isinstance(value, tables.Node | tables.Edge):
        return _element(value, value.properties)
    if isinstance(value, graphmem.Node | graphmem.Edge):
        return _element(value, dict(value))
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return (Bag if isinstance(value, Bag) else list)(map(plain, value))
    return float(value) if isinstance(value, Decimal) else value


def _element(element, properties):
    content = tuple((name, _key(value)) for name, value in sorted(properties.items()) if value is not None)
    if isinstance(element, tables.Node | graphmem.Node):
        return Element(f"({properties.get('name') or properties.get('id')})", (element.label, content))
    source, target = plain(element.source), plain(element.target)
    caption = f"{source}-[{properties.get('relation') or element.label}]->{target}"
    return Element(caption, (element.label, content, source.content, target.content))


def _key(value, in_any_order=False):
    """Equal for equal values. An integer equals its float, and neither equals a boolean."""
    if isinstance(value, list):
        keys = [_key(item) for item in value]
        return ("list", *(sorted(keys, key=repr) if in_any_order else keys))
    if isinstance(value, dict):
        return ("map", *((name, _key(item)) for name, item in sorted(value.items())))
    if isinstance(value, Element):
        return value.content
    if isinstance(value, datetime):
        return ("time", value.isoformat())
    if isinstance(value, bool):
        return ("bool", value)
    return float(value) + 0.0 if isinstance(value, int | float) else value


def _close(a, b, tolerance):
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(_close(x, y, tolerance) for x, y in zip(a, b, strict=True))
    return math.isclose(a, b, **tolerance) if isinstance(a, float) and isinstance(b, float) else a == b


class Answer:
    """What a query should give. Raises `Undecided` if that is not certain."""

    def __init__(self, query, graph):
        graph.work_left = work_allowed(graph)
        self.columns = query.columns
        graph.sees_former = "FORMER_FACT" in str(query)
        self.ties = [([plain(row) for row in tie.rows], tie.count) for tie in query.ties(graph)]
        self._bags = {name for rows, _ in self.ties for row in rows for name in row if isinstance(row[name], Bag)}
        self._tolerance = DRIFT if "days(" in str(query) else ROUNDING

    @property
    def rows(self):
        """One right answer."""
        return [row for rows, count in self.ties for row in rows[:count]]

    def _keys(self, rows):
        return Counter(tuple(_key(row[name], name in self._bags) for name in self.columns) for row in rows)

    def accepts(self, rows):
        if len(rows) != len(self.rows) or any(list(row) != self.columns for row in rows):
            return False
        start = 0
        for tied, count in self.ties:
            allowed, given = self._keys(tied), self._keys(rows[start : start + count])
            spare = list((allowed - given).elements())
            for key in (given - allowed).elements():
                if (near := next((each for each in spare if _close(key, each, self._tolerance)), None)) is None:
                    return False
                spare.remove(near)
            start += count
        return True


def work_allowed(graph):
    return 20_000 + 3 * len(graph.nodes)

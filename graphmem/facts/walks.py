"""Walks and comparisons over facts. They read the ledger's tables, so they need no graph to be built."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from heapq import heappop, heappush
from itertools import count
from typing import Literal, NamedTuple, get_args

from graphmem.ledger import entities, facts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Moment, Snapshot
from graphmem.values import names
from graphmem.values.errors import InputError, quoted
from graphmem.values.names import Kind
from graphmem.values.records import Difference, Fact

Direction = Literal["out", "in", "both"]
Relations = str | Iterable[str] | None


class Leg(NamedTuple):
    fact: Named
    to: int
    forward: bool


class Walk:
    """The edges that may be followed. A literal value is reached, but never passed through."""

    def __init__(self, snap: Snapshot, moment: Moment, relations: Relations, direction: Direction) -> None:
        if direction not in get_args(Direction):
            raise InputError(f"direction must be 'out', 'in' or 'both', not {quoted(direction)}")
        listed = relations if isinstance(relations, Iterable) and not isinstance(relations, str) else [relations]
        self._relations = [None] if relations is None else list(dict.fromkeys(map(names.relation_name, listed)))
        self._snap, self._direction = snap, direction
        self._select = partial(facts.select, snap, moment, happened=True)

    def legs(self, entity: int) -> Iterator[Leg]:
        for relation in self._relations:
            if self._direction != "in":
                yield from (Leg(f, f.version.object, True) for f in self._select(entity, relation))
            if self._direction != "out":
                for fact in self._select(None, relation, entity):
                    if self._direction == "in" or fact.version.subject != entity:
                        yield Leg(fact, fact.version.subject, False)

    def _is_thing(self, entity: int) -> bool:
        known = entities.get(self._snap, entity)
        return known is not None and known.kind == Kind.THING

    def around(self, starts: list[int], hops: int) -> list[Named]:
        """The facts among all that lies within so many hops."""
        reached, frontier = dict.fromkeys(starts), starts
        for _ in range(hops):
            frontier = [*{leg.to: None for entity in frontier for leg in self.legs(entity) if leg.to not in reached}]
            reached |= dict.fromkeys(frontier)
            if not (frontier := [entity for entity in frontier if self._is_thing(entity)]):
                break
        among = (f for e in reached for r in self._relations for f in self._select(e, r))
        return [fact for fact in among if fact.version.object in reached]

    def route(
        self, sources: list[int], targets: list[int], period: tuple[int, int] | None
    ) -> list[tuple[Leg, int]] | None:
        """The fewest legs; or within a period, the earliest arrival, with each leg taken while it holds."""
        order, start = count(), period[0] if period else 0
        queue: list[tuple[int, int, int, int, tuple[int, Leg] | None]] = [
            (start, 0, next(order), s, None) for s in sources
        ]
        came: dict[int, tuple[tuple[int, Leg] | None, int]] = {}
        while queue:
            time, length, _, entity, last = heappop(queue)
            if entity in came:
                continue
            came[entity] = last, time
            if entity in targets:
                found = []
                while step := came[entity][0]:
                    found.append((step[1], came[entity][1]))
                    entity = step[0]
                return found[::-1]
            for leg in self.legs(entity) if last is None or self._is_thing(entity) else ():
                when = max(time, leg.fact.version.valid_from) if period else 0
                if leg.to not in came and (not period or when < min(leg.fact.version.valid_to, period[1])):
                    heappush(queue, (when, length + 1, next(order), leg.to, (entity, leg)))
        return None


def differences(before: list[Fact], after: list[Fact], along_valid: bool, snap: Snapshot) -> Iterator[Difference]:
    """Along valid time a value takes the place of another. Along recorded time a fact's dates are revised.

    On either, its properties may change. An event is never the same as another, however equal they are.
    """

    def identity(fact: Fact) -> str:
        return fact.id if snap.is_events(fact.relation) else fact.object_id

    def same(fact: Fact) -> tuple[object, ...]:
        described = frozenset((name, value, isinstance(value, bool)) for name, value in fact.properties.items())
        dates = () if along_valid else (fact.valid_from, fact.valid_to)
        return fact.subject_id, fact.relation, fact.object_id, identity(fact), described, *dates

    groups = defaultdict[tuple[str, ...], tuple[list[Fact], list[Fact]]](lambda: ([], []))
    for side, (ours, theirs) in enumerate(((before, after), (after, before))):
        kept = set(map(same, theirs))
        for fact in (fact for fact in ours if same(fact) not in kept):
            lane = "" if along_valid and snap.is_one(fact.relation) else identity(fact)
            groups[fact.subject_id, fact.relation, lane][side].append(fact)
    for gone, new in sorted(groups.values(), key=lambda sides: str([*sides[0], *sides[1]][0])):
        if len(gone) == len(new) == 1:
            yield Difference("changed", new[0].subject, new[0].relation, gone[0], new[0])
        else:
            yield from (Difference("removed", fact.subject, fact.relation, fact, None) for fact in gone)
            yield from (Difference("added", fact.subject, fact.relation, None, fact) for fact in new)

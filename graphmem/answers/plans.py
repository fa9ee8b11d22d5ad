"""A question as hops with their times, and the facts that answer it."""

from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from graphmem.answers.graph import Graph
from graphmem.answers.parsing import DAYS_IN, Ask
from graphmem.answers.words import UnanswerableError
from graphmem.ledger import slots
from graphmem.ledger.entities import Known
from graphmem.ledger.facts import Named
from graphmem.ledger.versions import Version
from graphmem.values import properties, times
from graphmem.values.times import DAY, OPEN, UNKNOWN, Period

MAX_CHAINS = 200_000


def overlaps(fact: Version, period: Period) -> bool:
    return fact.valid_from < period.end and fact.valid_to > period.start


@dataclass
class Hop:
    relation: str
    is_out: bool | None
    period: Period  # that a fact overlaps
    starts: Period | None = None  # that its start lies in
    ends: Period | None = None
    described: dict[str, Any] = field(default_factory=dict)
    left_out: set[int] = field(default_factory=set)  # facts that the question's nouns rule out, or that only go on
    place: int | None = None  # in time, from 1 or from -1
    kept: slice | None = None  # those of that place, once they have been counted

    def admits(self, fact: Version) -> bool:
        own = properties.from_text(fact.properties) if self.described else {}
        return (
            overlaps(fact, self.period)
            and (self.starts is None or max(self.starts.start, UNKNOWN + 1) <= fact.valid_from < self.starts.end)
            and (self.ends is None or self.ends.start <= fact.valid_to < min(self.ends.end, OPEN))
            and all(own.get(name) == value for name, value in self.described.items())
            and fact.id not in self.left_out
        )


class Chain(NamedTuple):
    facts: tuple[Named, ...]
    node: int

    @property
    def last(self) -> Version:
        return self.facts[-1].version


@dataclass
class Plan:
    start: Known
    hops: list[Hop]
    ask: Ask
    now: int
    known: int | None
    end: Known | None = None
    edge: Literal["start", "end"] | None = None
    at_once: bool = False  # its states must have held together
    property: str | None = None  # that is summed, or asked for
    unit: str | None = None
    others: list["Plan"] = field(default_factory=list)  # that must reach the same entity

    def chains(self, graph: Graph) -> list[Chain]:
        found = [Chain((), self.start.id)]
        for hop in self.hops:
            ahead = ((chain, *each) for chain in found for each in graph.facts(chain.node, hop.relation, hop.is_out))
            found = []
            for chain, fact, far in ahead:
                if hop.admits(fact.version) and fact not in chain.facts and self._may_follow(chain, fact.version):
                    found.append(Chain((*chain.facts, fact), far))
                if len(found) > MAX_CHAINS:
                    raise UnanswerableError(f"over {MAX_CHAINS:,} paths answer it; ask in Cypher")
            if hop is self.hops[-1] and self.end:
                found = [chain for chain in found if chain.node == self.end.id]
            found = _placed(hop, found)
        for other in self.others:
            reached = {chain.node: chain for chain in other.chains(graph)}
            found = [Chain((*reached[c.node].facts, *c.facts), c.node) for c in found if c.node in reached]
        return found

    def _may_follow(self, chain: Chain, fact: Version) -> bool:
        period = Period(fact.valid_from, fact.valid_to)
        return not self.at_once or all(overlaps(earlier.version, period) for earlier in chain.facts)


def _placed(hop: Hop, chains: list[Chain]) -> list[Chain]:
    """Those that began at one moment share their place."""
    if hop.place is None:
        return chains
    starts = sorted({chain.last.valid_from for chain in chains}, reverse=hop.place < 0)
    if len(starts) < abs(hop.place):
        return []
    if UNKNOWN in starts and len(starts) > 1 and hop.place > 0:
        raise UnanswerableError("one of the facts has no known start, so their order is not known")
    start, earlier = starts[abs(hop.place) - 1], set(starts[: abs(hop.place) - 1])
    found = [chain for chain in chains if chain.last.valid_from == start]
    skipped = sum(chain.last.valid_from in earlier for chain in chains)
    hop.kept = slice(skipped, skipped + len(found))
    return found


def values(plan: Plan, chains: list[Chain], graph: Graph) -> list[Any]:
    """Of chains that are not empty."""
    chains = sorted(chains, key=lambda chain: (chain.last.valid_from, str(graph.entity(chain.node).name)))
    last = list({chain.last.id: chain.last for chain in chains}.values())
    match plan.ask:
        case "whether":
            return [True]
        case "count":
            return [len({chain.node for chain in chains})]
        case "times":
            return [len(last)]
        case "sum" | "mean":
            return [float(sum(_amount(plan, fact) for fact in last) / (len(last) if plan.ask == "mean" else 1))]
        case "long":
            return [_duration(plan, last, graph)]
        case "most" | "longest":
            totals = defaultdict[int, Decimal](Decimal)
            for node, fact in {(chain.node, chain.last) for chain in chains}:
                totals[node] += _length(plan, fact, graph) if plan.ask == "longest" else _amount(plan, fact)
            best = max(totals.values())
            return sorted((graph.entity(node).name for node in totals if totals[node] == best), key=str)
        case "when" | "year":
            return _distinct([_when(plan, fact, graph) for fact in last])
    if plan.property:
        return _distinct(
            [value for f in last if (value := properties.from_text(f.properties).get(plan.property)) is not None]
        )
    return [graph.entity(node).name for node in dict.fromkeys(chain.node for chain in chains)]


def _distinct(found: list[Any]) -> list[Any]:
    return list({repr(value): value for value in found}.values())


def _when(plan: Plan, fact: Version, graph: Graph) -> Any:
    ends = [_dated(fact, edge, graph) for edge in ([plan.edge] if plan.edge else ["start", "end"])]
    shown = [each and each.year if plan.ask == "year" else each for each in map(times.optional_datetime, ends)]
    return shown[0] if plan.edge else shown


def _amount(plan: Plan, fact: Version) -> Decimal:
    """In decimal, where 0.1 and 0.2 make 0.3. With no property to add up, each fact counts as one."""
    return Decimal(str(properties.from_text(fact.properties)[plan.property]) if plan.property else 1)


def _duration(plan: Plan, facts: list[Version], graph: Graph) -> float:
    """Of facts in the order of their starts."""
    if any(later.valid_from < earlier.valid_to for earlier, later in pairwise(facts)):
        raise UnanswerableError("several of the facts held at once, so their lengths do not add up; name one")
    days = sum(_length(plan, fact, graph) for fact in facts) / DAY
    if not (duration := round(days / DAYS_IN[plan.unit or "days"], 1)):
        raise UnanswerableError(f"it is too short to give in {plan.unit}")
    return duration


def _length(plan: Plan, fact: Version, graph: Graph) -> int:
    return min(_dated(fact, "end", graph), plan.now) - _dated(fact, "start", graph)


def is_undated(fact: Version, graph: Graph) -> bool:
    return slots.is_undated(graph.snap, *fact.slot, fact.object, fact.valid_from)


def _dated(fact: Version, edge: str, graph: Graph) -> int:
    """One of its ends, unless that is only when it was told."""
    moment = fact.valid_from if edge == "start" else fact.valid_to
    if moment == UNKNOWN:
        raise UnanswerableError("the facts do not say when it began")
    if not fact.is_event and moment != OPEN and slots.is_undated(graph.snap, *fact.slot, fact.object, moment):
        told = times.show(times.to_datetime(moment))
        raise UnanswerableError(
            f"the facts do not say when it {'began' if edge == 'start' else 'ended'}, only that it had by {told}"
        )
    return moment

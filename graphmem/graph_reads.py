"""The reads that treat a namespace as a graph: neighbours, paths, periods, differences, NetworkX and the explorer."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from graphmem import limits, records, times, walks
from graphmem.errors import InputError, brief
from graphmem.identity import resolve
from graphmem.ledger import entities, facts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Moment, Snapshot
from graphmem.ledger.projection import entity_node
from graphmem.model import Difference, Fact, Hop, Mention
from graphmem.reads import Reads, select
from graphmem.rows import Rows
from graphmem.times import OPEN, UNKNOWN, When
from graphmem.walks import Direction, Relations, Walk

if TYPE_CHECKING:
    from graphmem.pages import Page


class GraphReads(Reads):
    def neighbours(self, entity: Mention, relation: Relations = None, *, direction: Direction = "both") -> Rows[Hop]:
        """One hop from an entity along each fact that holds. `relation` may be one or several."""
        with self._ledger.read() as at:
            moment = self._when(at, None, None)
            walk = Walk(at, moment, relation, direction)
            legs = [leg for id in self._existing(at, entity) for leg in walk.legs(id)]
            legs.sort(key=lambda leg: (not leg.forward, leg.fact.version.relation, str(leg.fact[1:])))
            return self._hops(at, [(leg, UNKNOWN) for leg in legs])

    def subgraph(
        self, *entities: Mention, hops: int = 1, relation: Relations = None, direction: Direction = "both"
    ) -> Rows[Fact]:
        """The facts that hold among these entities and all that lies within `hops` of them."""
        hops = limits.count(hops, "hops")
        with self._ledger.read() as at:
            moment, starts = self._when(at, None, None), [id for e in entities for id in self._existing(at, e)]
            found = Walk(at, moment, relation, direction).around(starts, hops)
            return self._facts(at, found).drawn_as("graph")

    def shortest_path(
        self, source: Mention, target: Mention, relation: Relations = None, *, direction: Direction = "both"
    ) -> Rows[Hop] | None:
        """The fewest hops from one entity to another over facts that hold, or None."""
        with self._ledger.read() as at:
            walk = Walk(at, self._when(at, None, None), relation, direction)
            found = walk.route(self._existing(at, source), self._existing(at, target), None)
            return None if found is None else self._hops(at, [(leg, UNKNOWN) for leg, _ in found])

    def time_respecting_path(
        self,
        source: Mention,
        target: Mention,
        relation: Relations = None,
        *,
        since: When | None = None,
        until: When | None = None,
        direction: Direction = "out",
    ) -> Rows[Hop] | None:
        """How something could have passed from one entity to another soonest, or None.

        Each hop is taken while its fact holds, and none before the last. `until` defaults to now, or the view's time.
        """
        with self._ledger.read() as at:
            valid, known = self._when(at, None, None)
            period = _period(since, until, (valid or 0) + 1)
            walk = Walk(at, Moment(None, known), relation, direction)
            found = walk.route(self._existing(at, source), self._existing(at, target), period)
            return None if found is None else self._hops(at, found)

    def overlapping(
        self,
        subject: Mention | None = None,
        relation: str | None = None,
        object: Mention | None = None,
        *,
        since: When | None = None,
        until: When | None = None,
    ) -> Rows[Fact]:
        """The facts that held at some time in `[since, until)`, oldest first."""
        first, last = _period(since, until, OPEN)
        with self._ledger.read() as at:
            history = select(at, Moment(None, self._moment.known), subject, relation, object)
            found = [fact for fact in history if fact.version.valid_from < last and first < fact.version.valid_to]
            return self._facts(at, sorted(found, key=lambda fact: fact.version.valid_from)).drawn_as("timeline")

    def versions(self, subject: Mention, relation: str | None = None, object: Mention | None = None) -> Rows[Fact]:
        """Every version of a slot's facts that was ever believed: one rectangle each, on the two time axes."""
        with self._ledger.read() as at:
            found = records.versions(at, self._existing(at, subject), relation, object, self._moment.known)
            return self._facts(at, found).drawn_as("beliefs")

    def diff(
        self,
        before: When,
        after: When | None = None,
        *,
        axis: Literal["valid", "known"] = "valid",
        subject: Mention | None = None,
        relation: str | None = None,
    ) -> Rows[Difference]:
        """What changed between two moments, the second by default now.

        On the `valid` axis that is in the world. On the `known` axis it is in what was believed about any time.
        """
        if axis not in ("valid", "known"):
            raise InputError(f"axis must be 'valid' or 'known', not {brief(axis)}")
        if times.instant(before, "before") is None or (after is not None and times.instant(after, "after") is None):
            raise InputError("diff needs a time to compare with")
        with self._ledger.read() as at:
            moments = [
                self._when(at, when, None) if axis == "valid" else Moment(None, self._when(at, None, when).known)
                for when in (before, after)
            ]
            old, new = (records.to_facts(self._ledger, at, select(at, m, subject, relation), m.known) for m in moments)
            return Rows(walks.differences(old, new, axis == "valid", at.is_one), Difference)

    def to_networkx(self, *, history: bool = False) -> Any:
        """The facts that hold, or those of all valid time, as a `MultiDiGraph` whose nodes go by their names."""
        from graphmem import networks

        with self._ledger.read() as at:
            moment = self._when(at, None, None)
            found = select(at, moment._replace(valid=None) if history else moment, None, None)
            ids = {end for fact in found for end in (fact.version.subject, fact.version.object)}
            known = {entity_node(entity.id): entity for entity in entities.several(at, ids, moment.known)}
            return networks.of_facts(self._facts(at, found), known)

    def explore(self, entity: Mention | None = None, *, path: str | os.PathLike[str] | None = None) -> "Page":
        """An offline page of the graph around an entity, with a slider for each time axis.

        It shows in a notebook. With a `path`, it is also written there.
        """
        from graphmem.explorer import explorer

        with self._ledger.read() as at:
            start = None if entity is None else self._existing(at, entity)[0]
            return explorer(self._ledger, at, self._when(at, None, None), start, path)

    def _existing(self, at: Snapshot, given: Mention) -> list[int]:
        """A name that no fact has ever had is a mistake, and not an empty answer."""
        ids = resolve.to_read(at, given, "entity", self._moment.known)
        if found := [id for id in ids if facts.mentions(at, Moment(None, self._moment.known), id)]:
            return found
        raise self._unnamed(given)

    def _facts(self, at: Snapshot, found: Iterable[Named]) -> Rows[Fact]:
        return records.to_facts(self._ledger, at, found, self._moment.known)

    def _hops(self, at: Snapshot, legs: list[tuple[walks.Leg, int]]) -> Rows[Hop]:
        hops = (
            Hop(
                f.object if leg.forward else f.subject,
                f.relation,
                "out" if leg.forward else "in",
                times.optional_datetime(when),
                f,
            )
            for (leg, when), f in zip(legs, self._facts(at, (leg.fact for leg, _ in legs)), strict=True)
        )
        return Rows(hops, Hop).drawn_as("graph")


def _period(since: When | None, until: When | None, default_end: int) -> tuple[int, int]:
    first, last = times.instant(since, "since"), times.instant(until, "until")
    if first is not None and last is not None and last <= first:
        raise InputError("until must be after since")
    return UNKNOWN if first is None else first, default_end if last is None else last

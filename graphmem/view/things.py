"""The reads of entities, and of the graph around them."""

from typing import Any, TypeVar

from graphmem.facts.walks import Direction, Leg, Relations, Walk
from graphmem.identity import profiles, resolve
from graphmem.ledger import added, entities
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Moment
from graphmem.ledger.projection import entity_node, fact_edge, number_of
from graphmem.values import names, times
from graphmem.values.errors import NotFoundError, quoted
from graphmem.values.records import Duplicate, Entity, Hop, Mention
from graphmem.values.rows import Rows
from graphmem.values.times import UNKNOWN
from graphmem.view.scope import Scope

T = TypeVar("T")

_MAX_TYPED = 200  # facts. A picture has room for fewer


def every(scope: Scope, name: Mention | None, type: str | None) -> Rows[Entity]:
    ids = None if name is None else resolve.to_read(scope.snap, name, "subject", scope.known)
    wanted = None if type is None else names.type_name(type)
    things = [thing for thing in profiles.things(scope.snap, scope.asked, ids) if wanted in (None, thing.type)]
    return Rows((profiles.profile(scope.snap, thing, scope.moment) for thing in things), Entity)


def one(scope: Scope, name: Mention) -> Entity:
    if not (found := every(scope, name, None)):
        if profiles.things(scope.snap, scope.all_time, resolve.to_read(scope.snap, name, "subject", scope.known)):
            raise NotFoundError(f"no fact of that time mentions {quoted(name)}; `history` has those of other times")
        raise NotFoundError(scope.unnamed(name))
    if len(found) > 1:
        raise resolve.ambiguous(found[0].name, list(entities.several(scope.snap, [number_of(e.id) for e in found])))
    return found[0]


def duplicates(scope: Scope, min_score: float) -> Rows[Duplicate]:
    from graphmem.identity.duplicates import find

    found = Rows[Duplicate]((), Duplicate)
    for a, b, score, reason in find(profiles.things(scope.snap, scope.asked, None), min_score):
        pair = profiles.profile(scope.snap, a, scope.moment), profiles.profile(scope.snap, b, scope.moment)
        found.append(Duplicate(pair[0].name, pair[1].name, score, reason, pair))
    return found


def neighbours(scope: Scope, entity: Mention, relation: Relations, direction: Direction) -> Rows[Hop]:
    walk = Walk(scope.snap, scope.moment, relation, direction)
    legs = [leg for id in scope.existing(entity) for leg in walk.legs(id)]
    legs.sort(key=lambda leg: (not leg.forward, leg.fact.version.relation, str((leg.fact.subject, leg.fact.object))))
    return _hops(scope, [(leg, UNKNOWN) for leg in legs])


def path(
    scope: Scope,
    source: Mention,
    target: Mention,
    relation: Relations,
    direction: Direction,
    period: tuple[int, int] | None = None,
) -> Rows[Hop] | None:
    """The shortest over the facts that hold; or within a period, the one that arrives soonest."""
    walk = Walk(scope.snap, scope.all_time if period else scope.moment, relation, direction)
    found = walk.route(scope.existing(source), scope.existing(target), period)
    return None if found is None else _hops(scope, [(leg, taken if period else UNKNOWN) for leg, taken in found])


def network(scope: Scope, history: bool) -> Any:
    from graphmem.display import networks

    moment = Moment(None, scope.known, scope.period) if history else scope.moment
    found = scope.select(moment, None, None, happened=True)
    ids = {end for fact in found for end in (fact.version.subject, fact.version.object)}
    known = {entity_node(entity.id): entity for entity in entities.several(scope.snap, ids, scope.known)}
    beside = {fact_edge(fact.version.id) for fact in found if added.is_added(scope.snap, fact.version, scope.known)}
    return networks.of_facts(scope.facts(found), known, beside)


def _hops(scope: Scope, legs: list[tuple[Leg, int]]) -> Rows[Hop]:
    hops = Rows[Hop]((), Hop)
    for (leg, taken), fact in zip(legs, scope.facts(leg.fact for leg, _ in legs), strict=True):
        name, when = fact.object if leg.forward else fact.subject, times.optional_datetime(taken)
        hops.append(Hop(name, fact.relation, "out" if leg.forward else "in", when, fact))
    return as_graph(scope, hops, [leg.fact for leg, _ in legs])


def as_graph(scope: Scope, rows: Rows[T], facts: list[Named]) -> Rows[T]:
    ends = {end for fact in facts[:_MAX_TYPED] for end in (fact.version.subject, fact.version.object)}
    rows._entity_types = {entity_node(e.id): e.shown_type for e in entities.several(scope.snap, ends, scope.known)}
    return rows.drawn_as("graph")

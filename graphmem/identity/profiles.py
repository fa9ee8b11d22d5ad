"""The things that readers may see, and what is known of each."""

from collections.abc import Iterable

from graphmem.ledger import entities, facts
from graphmem.ledger.entities import Known
from graphmem.ledger.log import Moment, Snapshot
from graphmem.ledger.projection import entity_node
from graphmem.values.names import Kind, Scalar
from graphmem.values.records import Entity


def things(snap: Snapshot, moment: Moment, ids: Iterable[int] | None) -> list[Known]:
    """Those that a visible fact mentions. A name that only a hidden or later claim uses stays unseen."""
    mentioned = facts.mentioned(snap, moment) if ids is None else {id for id in ids if facts.mentions(snap, moment, id)}
    found = [entity for entity in entities.several(snap, mentioned, moment.known) if entity.kind == Kind.THING]
    return sorted(found, key=lambda entity: (str(entity.name), entity.id))


def profile(snap: Snapshot, thing: Known, moment: Moment) -> Entity:
    others = entities.members(snap, thing.id, moment.known)[1:]
    aliases = sorted(str(other.name) for other in entities.several(snap, others) if other.kind == Kind.THING)
    held = facts.select(snap, moment, thing.id)
    literals = {e.id for e in entities.several(snap, {f.version.object for f in held}) if e.kind != Kind.THING}
    values: dict[str, list[Scalar]] = {}
    for fact in held:
        if fact.version.object in literals:
            values.setdefault(fact.version.relation, []).append(fact.object)
    properties = {relation: found[0] if len(found) == 1 else found for relation, found in values.items()}
    return Entity(
        entity_node(thing.id), str(thing.name), thing.type, thing.part("key"), tuple(aliases), properties, thing.term
    )

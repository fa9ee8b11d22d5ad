"""The graph of one moment or window, worked out row by row from the ledger. It is what a view's Cypher must see."""

from collections import defaultdict

from graphmem.ledger import claims, entities, facts, lessons
from graphmem.ledger.log import ALL_TIME, CLAIMS, or_latest, seq_of
from graphmem.ledger.projection import Nodes, entity_node, fact_edge
from graphmem.values.times import OPEN, UNKNOWN


def everything(snap, moment):
    """Parts, each of tables with their columns. An edge whose end is not among the nodes is meant to be dropped."""
    tables = defaultdict(list)
    for table, row in rows(snap, moment):
        tables[table].append(row)
    return [[(table, list(zip(*found, strict=True))) for table, found in tables.items()]]


def rows(snap, moment):
    nodes, known, is_cut = Nodes(snap, moment), or_latest(moment.known), moment.period != ALL_TIME
    versions = [each for each in facts.versions(snap) if facts.holds(each._replace(recorded_to=OPEN), moment)]
    named, believed, cited = set(), set(), set()
    for version in versions:
        named.update((version.subject, version.object))
        believed.update((version.subject, version.object) if known < version.recorded_to else ())
        yield _fact(snap, version, known)
    yield from (nodes.entity(each, each.id in believed) for each in entities.several(snap, named, known))
    stating = {(each.id, each.subject, seq) for each in versions for seq in facts.evidence(snap, each, known)}
    for fact, subject, seq in stating:
        cited.add((source := claims.source_of(snap, claim := snap.entry(seq))).seq)
        yield "SUPPORTS", (source.public_id, entity_node(subject), fact_edge(fact), claim.id, *_provenance(claim))
    steps = (step for step in snap.entries(ops=["action"]) if nodes.sees(step) and not nodes.hidden.get(step.seq))
    cited.update(seq_of(link[0]) for step in steps for link in step.body.get("links", ()))
    for entry in snap.entries(ops=("observation", "action", "run", *CLAIMS)):
        is_seen = not is_cut and moment.knows(entry.recorded) if entry.op in CLAIMS else nodes.sees(entry)
        if is_seen or (is_cut and entry.seq in cited):
            yield from nodes.rows(entry)
    for lesson in lessons.standing(snap, moment):
        yield from nodes.rows(lesson)


def _fact(snap, version, known):
    is_former = version.recorded_to <= known
    latest = facts.evidence(snap, version, min(known, version.recorded_to - 1))[-1]
    return "FORMER_FACT" if is_former else "FACT", (
        entity_node(version.subject),
        entity_node(version.object),
        fact_edge(version.id),
        version.relation,
        None if version.valid_from == UNKNOWN else version.valid_from,
        None if version.valid_to == OPEN else version.valid_to,
        version.recorded_from,
        version.recorded_to if is_former else None,
        *_provenance(snap.entry(latest)),
        bool(version.is_event),
    )


def _provenance(claim):
    confidence = claim.body.get("confidence")
    return claim.body.get("source"), None if confidence is None else float(confidence)

"""The read of a graph's schema: the ledger's counts, put under the names that a query uses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from heapq import nsmallest
from typing import Any, TypeVar
from zlib import crc32

from graphmem.facts import relations
from graphmem.graph.loading import own_tables
from graphmem.ledger import entities, facts
from graphmem.ledger.census import Census, End, Totals
from graphmem.ledger.entities import Known
from graphmem.values import properties, quoting, times
from graphmem.values.names import Kind, as_text
from graphmem.values.records import Relation
from graphmem.values.rows import Rows
from graphmem.values.schema import PropertySummary, RelationSummary, Schema, TableSummary, TypeSummary
from graphmem.view.scope import Scope

T = TypeVar("T")

MAX_LISTED_WHOLE = 50  # values; of more than these, only examples are given
EXAMPLES = 5

_CATEGORIES = {"Observation": "kind", "Trajectory": "outcome", "Action": "tool", "Lesson": "kind", "INFORMED": "rule"}


def schema(scope: Scope) -> Schema:
    census = Census(scope.snap, scope.asked, scope.moment)
    totals, subjects, objects = census.relations(), census.ends("subject"), census.ends("object")
    degrees = Counter[int]()
    for end in (end for side in (subjects, objects) for ends in side.values() for end in ends):
        degrees[end.entity] += end.facts
    known = {entity.id: entity for entity in entities.several(scope.snap, degrees, scope.known)}
    defined = {relation.name: relation for relation in relations.visible(scope.snap, scope.known)}
    totals = dict.fromkeys(defined, Totals()) | totals
    order = sorted(totals, key=lambda name: (-totals[name].facts, -totals[name].all_time, name))
    summaries = (
        _relation(defined.get(name, Relation(name, "many")), totals[name], subjects[name], objects[name], known)
        for name in order
    )
    former = census.former_facts()
    sizes = {
        "Entity": len(set(degrees).union(*former)),
        "FACT": sum(each.facts for each in totals.values()),
        "FORMER_FACT": len(former),
    }
    since, until = map(times.optional_datetime, scope.window) if scope.window else (None, None)
    return Schema(
        Rows(_types(degrees, known), TypeSummary),
        Rows(summaries, RelationSummary),
        Rows(_properties(scope, census, order), PropertySummary),
        Rows(_tables(census, sizes), TableSummary),
        None if scope.window else times.to_datetime(scope.valid),
        (since, until) if scope.window else None,
        not scope.is_timed,
    )


def _ranked(counts: Mapping[T, int]) -> dict[T, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _examples(counts: Mapping[T, int]) -> dict[T, int]:
    """The commonest. A hash breaks ties, since neighbours in the alphabet look alike."""
    return dict(nsmallest(EXAMPLES, counts.items(), key=lambda item: (-item[1], crc32(str(item[0]).encode()))))


def _listed(counts: Mapping[T, int]) -> dict[T, int]:
    return _ranked(counts) if len(counts) <= MAX_LISTED_WHOLE else _examples(counts)


def _types(degrees: Counter[int], known: dict[int, Known]) -> Iterator[TypeSummary]:
    sizes, names = Counter[str](), defaultdict[str, Counter[str]](Counter)
    for id, entity in known.items():
        sizes[entity.shown_type] += 1
        names[entity.shown_type][as_text(entity.name)] += degrees[id]
    for type, count in _ranked(sizes).items():
        yield TypeSummary(type, f"({quoting.type_label(type)})", count, tuple(_examples(names[type])))


def _tally(ends: list[End], known: dict[int, Known]) -> tuple[Counter[str], Counter[str], Counter[int]]:
    """The facts at one end of a relation: by name, by type and by kind."""
    names, types, kinds = Counter[str](), Counter[str](), Counter[int]()
    for id, count, _ in ends:
        entity = known[id]
        names[as_text(entity.name)] += count
        types[entity.shown_type] += count
        kinds[entity.kind] += count
    return names, types, kinds


def _relation(
    relation: Relation, totals: Totals, subjects: list[End], objects: list[End], known: dict[int, Known]
) -> RelationSummary:
    subject_names, subject_types, _ = _tally(subjects, known)
    object_names, object_types, kinds = _tally(objects, known)
    del object_types["value"]
    numbers: list[Any] = [known[end.entity].name for end in objects if known[end.entity].kind == Kind.NUMBER]
    has_one_kind_of_literal = len(kinds) == 1 and Kind.THING not in kinds
    is_property = has_one_kind_of_literal and not relation.events and max(end.standing for end in subjects) == 1
    return RelationSummary(
        relation.name,
        f"[{quoting.relation_label(relation.name)}]",
        "events" if relation.events else relation.cardinality,
        totals.standing,
        totals.all_time,
        times.optional_datetime(totals.first_start),
        times.optional_datetime(totals.last_start),
        times.optional_datetime(totals.last_end),
        totals.unknown_starts,
        totals.open_ends,
        _ranked(subject_types),
        _ranked(object_types),
        {Kind(kind).name.lower(): count for kind, count in _ranked(kinds).items()},
        len(subject_names),
        len(object_names),
        _listed(subject_names),
        _listed(object_names),
        min(numbers, default=None),
        max(numbers, default=None),
        quoting.property_of("x", relation.name, own_tables()["Entity"].own) if is_property else None,
    )


def _properties(scope: Scope, census: Census, order: list[str]) -> Iterator[PropertySummary]:
    found = defaultdict[str, defaultdict[tuple[str, str], Counter[Any]]](lambda: defaultdict(Counter))
    for relation, text, count in census.properties():
        for name, value in properties.from_text(text).items():
            found[relation][name, properties.kind_of(value)][value] += count
    every = facts.property_kinds(scope.snap, scope.known)
    mixed = {name for name, kinds in every.items() if len(kinds) > 1 and set(kinds) != {"integer", "number"}}
    for relation in order:
        for (name, kind), values in sorted(found[relation].items(), key=lambda item: (-item[1].total(), item[0])):
            written = quoting.property_of("f", name, own_tables()["FACT"].own, kind if name in mixed else None)
            span = (min(values), max(values)) if kind in ("number", "time") else (None, None)
            yield PropertySummary(relation, name, written, kind, values.total(), len(values), _listed(values), *span)


def _tables(census: Census, sizes: dict[str, int]) -> Iterator[TableSummary]:
    supports, records, rows = census.sources()
    sizes = sizes | {"SUPPORTS": supports, "Observation": records}
    ids = {name: {row[0] for row in rows[name]} for name, table in own_tables().items() if not table.ends}
    for name, table in own_tables().items():
        whole = [row for row in rows[name] if all(id in ids[end] for id, end in zip(row, table.ends, strict=False))]
        values = Counter[str]({"record": records} if name == "Observation" and records else {})
        if category := _CATEGORIES.get(name):
            place = list(table.columns).index(category)
            values.update(row[place] for row in whole if row[place] is not None)
        if count := sizes.get(name, 0) + len(whole):
            written = f"(:{table.ends[0]})-[:{name}]->(:{table.ends[1]})" if table.ends else f"(:{name})"
            yield TableSummary(name, written, count, dict(table.own), category, len(values), _listed(values))

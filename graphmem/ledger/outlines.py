"""What each segment speaks of, so that work on a few claims can pass the other segments by."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import merge
from operator import itemgetter
from typing import Any, NamedTuple

from graphmem.ledger.log import Entry, Snapshot, row_of
from graphmem.ledger.segments import Segment
from graphmem.values import names, properties
from graphmem.values.columns import each


class Outline(NamedTuple):
    places: range
    subjects: set[int]
    objects: set[int]
    typed: set[int]  # the entities that it gives a type
    relations: set[str]
    described: set[tuple[str, str, str]]  # a relation, a property, and the kind of its value
    has_erased: bool

    def names_any(self, entities: set[int]) -> bool:
        return not (entities.isdisjoint(self.subjects) and entities.isdisjoint(self.objects))


def every(snap: Snapshot) -> list[Outline]:
    """Each segment is read for it once in a snapshot, and again if it is rewritten."""
    for first in snap.segment_starts():
        if first not in snap.outlines:
            snap.outlines[first] = _outline(snap.segment(first))
    return [outline for _, outline in sorted(snap.outlines.items())]


def entries(snap: Snapshot, is_wanted: Callable[[Outline], object], ops: Sequence[str] = ()) -> Iterator[Entry]:
    """As `Snapshot.entries`, without the rows of the segments that are not wanted."""
    wanted = (snap.segment(outline.places.start) for outline in every(snap) if is_wanted(outline))
    rows = (row_of(segment, seq) for segment in wanted for seq in range(segment.first, segment.last + 1))
    return merge(snap.loose_entries(ops=ops), rows, key=itemgetter(0))


def _outline(segment: Segment) -> Outline:
    fields = segment.fields
    (subjects, typed_subjects), (objects, typed_objects) = _ids(fields["subject"]), _ids(fields["object"])
    shapes = {
        (relation, *own, *map(type, own.values())): (relation, own)
        for relation, own in zip(fields["relation"], fields.get("properties", ()), strict=False)
        if own and properties.ERASED not in own
    }
    described = {
        (relation, name, properties.logged_kind(value))
        for relation, own in shapes.values()
        for name, value in own.items()
    }
    places, typed = range(segment.first, segment.last + 1), typed_subjects | typed_objects
    return Outline(places, subjects, objects, typed, set(fields["relation"]), described, "erased" in fields)


def _ids(terms: Sequence[Any]) -> tuple[set[int], set[int]]:
    """Of all, and of those that have a type."""
    if set(map(type, terms)) == {str}:
        return set(map(names.name_id, set(terms))), set()
    ids: Iterable[int] = each(names.entity_id, terms)
    return set(ids), {id for id, term in zip(ids, terms, strict=True) if isinstance(term, dict) and "type" in term}

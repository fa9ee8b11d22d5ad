"""The reads of one question, each made once."""

from collections.abc import Iterable
from functools import cache

from graphmem.ledger import entities, facts, slots, texts
from graphmem.ledger.entities import Known
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Moment, Snapshot
from graphmem.values import properties
from graphmem.values.lexical import singular
from graphmem.values.names import Kind

_MIN_WITNESSES = 5


class Graph:
    MAX_SAMPLE = 300  # of the entities that a hop reaches, whose relations are looked at

    def __init__(self, snap: Snapshot, known: int | None) -> None:
        self.snap, self.known = snap, known
        self.facts, self.entity, self._links = cache(self._facts), cache(self._entity), cache(self._links_of)
        self.stands_for, self._labels = cache(self._stands_for), cache(self._labels_of)

    def _entity(self, id: int) -> Known:
        found = entities.get(self.snap, id, self.known)
        assert found is not None
        return found

    def _facts(self, node: int, relation: str, is_out: bool | None) -> list[tuple[Named, int]]:
        """Of all time, each with its far end."""
        if is_out is None:
            return self.facts(node, relation, True) + [
                each for each in self.facts(node, relation, False) if each[1] != node
            ]
        ends = (node, relation, None) if is_out else (None, relation, node)
        found = facts.select(self.snap, Moment(None, self.known), *ends)
        return [(fact, fact.version.object if is_out else fact.version.subject) for fact in found]

    def _links_of(self, node: int) -> set[tuple[str, bool]]:
        members = entities.members(self.snap, node, self.known) if self.snap.head.has_merges else [node]
        out = {(relation, True) for member in members for relation in texts.relations_of(self.snap, member)}
        return out | {(relation, False) for relation in slots.relations_to(self.snap, node, self.known)}

    def links(self, nodes: Iterable[int]) -> set[tuple[str, bool]]:
        """Each relation that they have, and whether as its subject."""
        return set[tuple[str, bool]]().union(*map(self._links, nodes))

    def beyond(self, nodes: Iterable[int], relation: str, is_out: bool | None) -> frozenset[int]:
        found = set[int]()
        for node in nodes:
            found.update(far for _, far in self.facts(node, relation, is_out)[: self.MAX_SAMPLE])
            if len(found) >= self.MAX_SAMPLE:
                break
        return frozenset(found)

    def _stands_for(self, bridge: str, relation: str) -> bool:
        """Whether what has `bridge` seldom has `relation` itself, while what it leads to has it far more often."""
        pairs = slots.sample(self.snap, bridge, self.MAX_SAMPLE)
        ends = [{pair[end] for pair in pairs} for end in (0, 1)]
        near, far = (
            sum((relation, True) in self._links(node) for node in nodes) / max(len(nodes), 1) for nodes in ends
        )
        return len(ends[0]) >= _MIN_WITNESSES and near <= 0.2 and far >= max(3 * near, 0.02)

    def describes(self, word: str, relation: str) -> bool:
        """Whether it is the name of a property of that relation, or a value of one."""
        return singular(word) in self._labels(relation)

    def _labels_of(self, relation: str) -> set[str]:
        described = map(properties.from_text, slots.descriptions(self.snap, relation))
        return {
            singular(each.lower())
            for own in described
            for pair in own.items()
            for each in pair
            if isinstance(each, str)
        }

    def sole_subject(self, relation: str) -> int | None:
        """As "the president" has, where one country has any."""
        subjects = {subject for subject, _ in slots.sample(self.snap, relation, 2, of_subjects=True)}
        return subjects.pop() if len(subjects) == 1 else None

    def is_literal(self, node: int) -> bool:
        return self.entity(node).kind != Kind.THING

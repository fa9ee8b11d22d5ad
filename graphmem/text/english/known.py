"""What holds as a message is read: the store's facts, and what its own earlier clauses have changed."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from itertools import islice

from graphmem.facts.relations import built_in_relations
from graphmem.text.protocol import Proposal
from graphmem.values.names import fold
from graphmem.values.records import Claim, Fact, Mention

_MAX_COMPARED = 20  # of a slot's values, the latest


class Held:
    """One value of a slot. A fact's claims are fetched only if something is asked of them."""

    def __init__(self, source: Fact | Proposal, said_at: datetime) -> None:
        assert source.object is not None
        self.object: Mention = source.object
        self.value, self._source, self._now = str(source.object), source, said_at

    @cached_property
    def _claims(self) -> Sequence[Claim | Proposal]:
        return self._source.claims if isinstance(self._source, Fact) else [self._source]

    @property
    def also(self) -> bool:
        return all(claim.also for claim in self._claims)

    @property
    def quote(self) -> str:
        """The words that first stated it. Empty if it was written directly."""
        return next((claim.quote or "" for claim in self._claims), "")

    @property
    def said_at(self) -> datetime:
        return next((claim.observed_at for claim in self._claims if isinstance(claim, Claim)), self._now)

    @property
    def is_of_this_message(self) -> bool:
        return isinstance(self._source, Proposal)


class Known:
    def __init__(self, facts: Callable[[str], Sequence[Fact]], said_at: datetime) -> None:
        self._facts, self._now = facts, said_at
        self._slots: dict[str, dict[str, dict[str, Held]]] = {}  # by subject, relation and value
        self._namesakes: set[tuple[str, str]] = set()

    def _of(self, subject: str) -> dict[str, dict[str, Held]]:
        if (key := fold(subject)) not in self._slots:
            self._slots[key] = {}
            for fact in self._facts(subject):
                # Once "Sam's manager" is merged with Priya, those facts are hers, and no longer the manager's.
                if not fact.is_event and ("'s " not in key or "'s " in str(fact.subject)):
                    self._slots[key].setdefault(fact.relation, {})[fold(str(fact.object))] = Held(fact, self._now)
                    self._note_namesake(subject, fact.object)
        return self._slots[key]

    def relations(self, subject: str) -> list[str]:
        return [relation for relation, values in self._of(subject).items() if values]

    def has(self, subject: str) -> bool:
        return any(self._of(subject).values())

    def values(self, subject: str, relation: str, limit: int | None = _MAX_COMPARED) -> list[Held]:
        return list(islice(reversed(self._of(subject).get(relation, {}).values()), limit))

    def holds(self, subject: str, relation: str, value: object) -> bool:
        return fold(str(value)) in self._of(subject).get(relation, {})

    def has_namesakes(self, subject: str, name: str) -> bool:
        """Whether it knows one such as "Alex (colleague)"."""
        self._of(subject)
        return (fold(subject), fold(name)) in self._namesakes

    def _note_namesake(self, subject: str, value: object) -> None:
        name, bracket, _ = fold(str(value)).partition(" (")
        if bracket and name != fold(subject):
            self._namesakes.add((fold(subject), name))

    def note(self, proposal: Proposal) -> None:
        if proposal.status != "asserted" or proposal.at or (proposal.op == "add" and proposal.valid_to is not None):
            return
        slot = self._of(str(proposal.subject)).setdefault(proposal.relation, {})
        key = fold(str(proposal.object))
        if proposal.op == "end":
            gone = list(slot) if proposal.object is None else [key]
        elif is_one(proposal) and not proposal.also:
            gone = [other for other, held in slot.items() if other != key and not held.also]
        else:
            gone = []
        for other in gone:
            slot.pop(other, None)
        if proposal.op == "add":
            slot.setdefault(key, Held(proposal, self._now))
            self._note_namesake(str(proposal.subject), proposal.object)


def is_one(proposal: Proposal) -> bool:
    built_in = built_in_relations().get(proposal.relation)
    return (built_in.cardinality if built_in else proposal.cardinality) == "one"

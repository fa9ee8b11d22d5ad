"""What is left of an erased claim, and of the relations and names that only erased claims used."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

from graphmem.facts import relations
from graphmem.ledger import barring, entities, facts, outlines
from graphmem.ledger.claims import ends_of, standing, start_of
from graphmem.ledger.log import CLAIMS, Entry, Snapshot
from graphmem.values import names, properties
from graphmem.values.names import Kind, Term
from graphmem.values.times import OPEN

TERMS = ("subject", "object", "entity", "into")
_KEPT = ("valid_from", "valid_to", "at", "observed_at", "status", "observation", "snapshot", "also")


class Tokens(defaultdict[object, str]):
    """A random stand-in for each thing that is erased, the same wherever that thing stood."""

    def __init__(self) -> None:
        super().__init__(lambda: secrets.token_hex(8))

    def term(self, identity: object) -> Term:
        return {"opaque": self[identity]}


class Tombstones:
    """An erased claim keeps its times and its place in its slot, so that nothing older comes back.

    It keeps a name only while some surviving entry has that name too. It keeps its object only where a
    surviving claim of the same slot depends on the two being alike.
    """

    def __init__(
        self, snap: Snapshot, erased: set[int], gone: set[int], tokens: Tokens, names_it: Callable[[str], bool]
    ) -> None:
        """`gone` are the entities that are erased, and `names_it` says whether a relation's name mentions one."""
        self._snap, self._tokens, self._gone = snap, tokens, gone
        earlier = outlines.entries(snap, attrgetter("has_erased"), CLAIMS)
        self._erased = erased | {entry.seq for entry in earlier if entry.body.get("erased")}
        claims = [entry for entry in snap.several(sorted(self._erased)) if entry.op in CLAIMS]
        subjects = {names.entity_id(claim.body["subject"]) for claim in claims} - gone
        self._alike: dict[tuple[int, str, int], list[Entry]] = {self._value(claim): [] for claim in claims}
        self._subjects: dict[int, Term] = {}
        self._relations: set[str] = set()  # those that stay
        erased_relations = {claim.body["relation"] for claim in claims}
        wanted = {member for root, _, _ in self._alike for member in entities.members(snap, root)}
        self._relations.update(*(each.relations for each in outlines.every(snap) if not each.names_any(wanted)))
        ops = ("add", "end", "define", "merge", "type")
        for entry in outlines.entries(snap, lambda outline: outline.names_any(wanted), ops):
            if entry.op == "define":
                chosen = (
                    [] if relations.is_implicit(snap, entry) else [entry.body["relation"], *entry.body["depends_on"]]
                )
                self._relations.update(relation for relation in chosen if not names_it(relation))
            elif entry.seq not in self._erased:
                for term in terms(entry):
                    if (id := names.entity_id(term)) in subjects:
                        self._subjects.setdefault(id, untyped(term))
                if entry.op in CLAIMS:
                    self._relations.add(entry.body["relation"])
                    if entry.body["relation"] in erased_relations:
                        self._alike.get(self._value(entry), []).append(entry)

    def of(self, claim: Entry) -> dict[str, Any]:
        old, subject = claim.body, names.entity_id(claim.body["subject"])
        body = {name: old[name] for name in _KEPT if name in old} | {"erased": True}
        body["subject"] = self._subjects.get(subject) or self._opaque(old["subject"], subject)
        body["relation"] = self._relation(old["relation"])
        if barred := barring.keys_of(self._snap, claim, self._gone):
            body["barred"] = barred
        if "object" in old:
            alike = self._alike[self._value(claim)]
            needed = alike and not self._snap.is_events(old["relation"]) and self._interacts(claim, alike)
            if "properties" in old:
                body["properties"] = self._properties(old["properties"], alike if needed else [], claim)
            body["object"] = (
                untyped(alike[0].body["object"]) if needed else self._opaque(old["object"], self._value(claim))
            )
        return body

    def definition(self, entry: Entry) -> dict[str, Any]:
        parents = list(map(self._relation, entry.body["depends_on"]))
        return {**entry.body, "relation": self._relation(entry.body["relation"]), "depends_on": parents}

    def _properties(self, old: dict[str, Any], alike: list[Entry], claim: Entry) -> dict[str, Any]:
        """They stay only where a surviving claim gives the same fact the same, which would otherwise fall in two."""
        text = properties.to_text(old)
        same = [entry.seq for entry in alike if properties.same(properties.to_text(entry.body.get("properties")), text)]
        is_kept = [*old] == [properties.ERASED] or (same and facts.ever_shared(self._snap, claim, same))
        return old if is_kept else {properties.ERASED: self._tokens["properties", text]}

    def _relation(self, relation: str) -> str:
        is_kept = relation in self._relations or relations.ERASED.fullmatch(relation)
        return relation if is_kept else "?" + self._tokens["relation", relation]

    def _interacts(self, claim: Entry, alike: list[Entry]) -> bool:
        if self._only_leads_up(claim, alike):
            return False
        if any(entry.op == "end" or "valid_to" in entry.body for entry in (claim, *alike)):
            return True
        return facts.ever_shared(self._snap, claim, [entry.seq for entry in alike])

    def _only_leads_up(self, claim: Entry, alike: list[Entry]) -> bool:
        """Whether it only gives the fact of the claims that stay an earlier start, which must then go too."""
        first = min((start_of(entry) for entry in alike if entry.op == "add"), default=OPEN)
        if claim.op != "add" or start_of(claim) >= first or first < claim.body.get("valid_to", first):
            return False
        subject, relation, _ = self._value(claim)
        dependents = (name for name, other in self._snap.definitions.items() if relation in other.depends_on)
        return not any(any(standing(self._snap, subject, name, None)) for name in dependents)

    def _opaque(self, term: Term, identity: object) -> Term:
        return term if names.kind(term) == Kind.OPAQUE else self._tokens.term(identity)

    def _value(self, claim: Entry) -> tuple[int, str, int]:
        subject, object = ends_of(self._snap, claim.body)
        return subject, claim.body["relation"], object


def terms(entry: Entry) -> Iterator[Term]:
    return (entry.body[name] for name in TERMS if name in entry.body)


def untyped(term: Term) -> Term:
    if isinstance(term, dict) and "type" in term:
        rest = {part: value for part, value in term.items() if part != "type"}
        return rest if len(rest) > 1 else str(rest["name"])
    return term

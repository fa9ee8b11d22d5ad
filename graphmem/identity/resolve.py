"""Which entity a name means.

Most names need only hashing. Where a name has namesakes, a write settles on one of them and logs that
one's term, so the choice is never made again; a read takes them all.
"""

from graphmem.identity import spellings
from graphmem.ledger import entities
from graphmem.ledger.entities import Known
from graphmem.ledger.log import Snapshot
from graphmem.ledger.transaction import Transaction
from graphmem.values import names
from graphmem.values.errors import InputError, quoted
from graphmem.values.names import Kind, Term, Value
from graphmem.values.records import Entity, Mention
from graphmem.values.statement import Logged, Numbered, Reported


def to_write(tx: Transaction, given: object, what: str, beside: Term = "") -> Term:
    """`beside` is the other end of the same claim, which may be as new as this one."""
    if isinstance(given, Entity):
        return given._term
    if isinstance(given, Reported | Logged):
        return _settle(tx, given.term) if isinstance(given, Reported) else given.term
    if isinstance(given, Numbered):
        given = given.value if _has_claims(tx, given.value) else str(given.value)
    term = names.to_term(given, what)
    if name := _inexact_name(term):
        term = _renamed(term, spellings.to_write(tx, name, _inexact_name(beside)))
    if isinstance(term, str):
        return _plain(tx, term) if tx.head.has_namesakes else term
    if type(term) is int and what != "object" and (_numbered(tx, term) or _is_a_name(tx, term)):
        return _plain(tx, str(term))
    if not isinstance(term, dict) or "name" not in term:
        return term
    return _typed(tx, term, beside) if "type" in term and "key" not in term else _settle(tx, term)


def _inexact_name(term: Term) -> str | None:
    if isinstance(term, dict):
        return None if term.get("exact") or "scope" in term else term.get("name")
    return term if isinstance(term, str) else None


def _renamed(term: Term, name: str) -> Term:
    return {**term, "name": name} if isinstance(term, dict) else name


def _has_claims(tx: Transaction, number: int) -> bool:
    """Whether the number itself is a subject. It then goes on being that, so that its history stays in one place."""
    if not tx.fold.has_entity(id := names.entity_id(number)):
        return False
    tx.fold.spill()
    return entities.is_subject(tx, id)


def _is_a_name(tx: Transaction, number: int) -> bool:
    return tx.fold.has_entity(names.name_id(str(number))) and not _has_claims(tx, number)


def _settle(tx: Transaction, term: Term) -> Term:
    """An exact name means the ordinary thing of the very same spelling, if that came first.

    A bare number from a tool that names no kind means the one record that has that number, if there is one.
    """
    if isinstance(term, str) and term.isdigit() and len(numbered := _numbered(tx, term)) == 1:
        return numbered[0].term
    if isinstance(term, dict) and term.keys() - {"type"} == {"name", "exact"}:
        tx.fold.spill_entities()
        plain = entities.get(tx, names.name_id(term["name"]))
        if plain and plain.name == term["name"] and not entities.exists(tx, names.entity_id(term)):
            return {"name": term["name"], "type": term["type"]} if "type" in term else str(term["name"])
    return term


def in_slot(tx: Transaction, subject: Term, relation: str, object: Term) -> Term:
    """Within one slot, a name and a literal of the same spelling are one value.

    So `end(order, "status", "open")` ends what a tool reported, and a tool's report can reaffirm a claim.
    """
    for twin in _twins(tx, object):
        if tx.fold.has_entity(id := names.entity_id(twin)):
            tx.flush()
            if entities.slot_has_object(tx, entities.canonical(tx, names.entity_id(subject)), relation, id):
                if (known := entities.get(tx, id)) and known.name == str(names.spelling(object)):
                    return twin
    return object


def has_twin(tx: Transaction, object: Term) -> bool:
    """Whether `in_slot` could give another term for it, in any slot."""
    return any(tx.fold.has_entity(names.entity_id(twin)) for twin in _twins(tx, object))


def _twins(tx: Transaction, object: Term) -> list[Term]:
    if type(object) is int:
        if tx.head.has_namesakes:
            tx.fold.spill_entities()
        return [*(other.term for other in _numbered(tx, object)), str(object)]
    if isinstance(object, str):
        return [{"value": object}] if tx.head.has_literals else []
    return [text] if names.kind(object) == Kind.TEXT and (text := str(names.spelling(object))).strip() else []


def in_run(snap: Snapshot, given: Mention, run: str) -> Mention | Logged:
    """A plain name means the run's own thing of that name, such as one of its files, if it has one."""
    own = [o for o in _namesakes(snap, given) if o.part("scope") == run] if isinstance(given, str) else []
    return Logged(_only(snap, str(given), own)) if own else given


def to_read(snap: Snapshot, given: object, what: str, known: int | None) -> list[int]:
    """Every entity that `given` could mean, as things stood at `known`."""
    term = given._term if isinstance(given, Entity) else names.to_term(given, what)
    written = given if isinstance(given, str) else term
    if not isinstance(given, Entity) and (inexact := _inexact_name(term)):
        term = _renamed(term, spellings.to_read(snap, inexact))
    if isinstance(given, Entity) or names.kind(term) != Kind.THING:
        ids = [names.entity_id(term)]
        if type(term) is int:
            ids += [other.id for other in _namesakes(snap, str(term), known)]
            ids += [] if isinstance(given, Value) else [names.name_id(str(term))]
    elif isinstance(term, str):
        ids = [names.name_id(term), *(other.id for other in _namesakes(snap, term, known))]
        if what != "subject":
            ids.append(names.entity_id({"value": written}))
    else:
        assert isinstance(term, dict)
        name = term["name"]
        ids = [
            other.id
            for other in [*entities.several(snap, [names.name_id(name)], known), *_namesakes(snap, name, known)]
            if ("key" not in term or other.part("key") == term["key"])
            and ("type" not in term or _type(snap, other, known) == term["type"])
            and ("exact" not in term or other.name == name)
        ]
    return list(dict.fromkeys(entities.canonical(snap, id, known) for id in ids))


def ambiguous(name: object, candidates: list[Known]) -> InputError:
    def describe(entity: Known) -> str:
        parts = {"type": entity.type, "key": entity.part("key"), "run": entity.part("scope")}
        return ", ".join(f"{part}={value!r}" for part, value in parts.items() if value) or "no type or key"

    choices = "; ".join(map(describe, candidates[:5]))
    return InputError(
        f"{quoted(name)} names {len(candidates)} things ({choices}); say which, as Name(name, type=…, key=…)"
    )


def _numbered(snap: Snapshot, number: int | str) -> list[Known]:
    """A tool result's numeric id is stored as a name, keyed by its kind."""
    return [other for other in _namesakes(snap, str(number)) if not other.part("scope")]


def _namesakes(snap: Snapshot, name: str, known: int | None = None) -> list[Known]:
    others = entities.namesakes(snap, names.name_id(name), known)
    return [other for other in others if not other.part("exact") or other.name == name]


def _type(snap: Snapshot, entity: Known, known: int | None = None) -> str | None:
    root = entities.canonical(snap, entity.id, known)
    found = entity if root == entity.id else entities.get(snap, root, known)
    return found.type if found else None


def _plain(tx: Transaction, name: str) -> Term:
    tx.fold.spill_entities()
    others = [other for other in _namesakes(tx, name) if not other.part("scope")]
    if not others:
        return name
    if exact := [other for other in others if other.part("key") is None]:
        return exact[0].term
    if plain := entities.get(tx, names.name_id(name)):
        # An explicit key leaves the plain name as it was. A second type makes it ambiguous.
        others = [plain, *(other for other in others if other.part("key") == other.type)]
    return _only(tx, name, others) if others != [plain] else name


def _typed(tx: Transaction, term: dict[str, str], beside: Term) -> Term:
    """The first type to claim a name gets the plain entity; each later one gets its own, keyed by the type."""
    tx.fold.spill_entities()
    settled = _settle(tx, term)
    plain = entities.get(tx, names.entity_id(settled))
    taken = _type(tx, plain) if plain else None
    if taken is None and isinstance(beside, dict) and names.entity_id(beside) == names.entity_id(settled):
        taken = beside.get("type")
    if (plain or taken) and taken in (None, term["type"]):
        return settled
    others = [o for o in _namesakes(tx, term["name"]) if not o.part("scope") and _type(tx, o) == term["type"]]
    if others:
        return _only(tx, term["name"], others)
    return {**term, "key": term["type"]} if taken else settled


def _only(snap: Snapshot, name: str, candidates: list[Known]) -> Term:
    if len({entities.canonical(snap, candidate.id) for candidate in candidates}) > 1:
        raise ambiguous(name, candidates)
    return candidates[0].term

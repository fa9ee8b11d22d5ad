"""What the receipt of `add` says where its relation may be a second name for another, or may need to be `one`."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from graphmem.facts.resemblance import resembling, suggests_several
from graphmem.ledger import bodies, entities, facts, usage
from graphmem.ledger.log import LATEST, Entry, Moment
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.values import names
from graphmem.values.errors import quoted
from graphmem.values.times import OPEN, UNKNOWN

_MAX_HINTS = 3  # of one kind for one relation, while a store is open. After that, it is taken to be meant
_MAX_RIVALS = 3  # more values than this are a list
_MAX_COMPARED = 1_000  # relations
_MAX_REMEMBERED = 10_000


@dataclass(slots=True)
class _Noted:
    twins: dict[str, bool] | None = None  # the relations that it resembles, and whether strongly
    twin_hints: int = 0
    rival_hints: int = 0


_noted = WeakKeyDictionary[Ledger, dict[str, _Noted]]()  # so that the usual `add` has nothing to look up


def is_first(ledger: Ledger, tx: Transaction, relation: str) -> bool:
    """Whether the claim that is about to be written brings its relation into use."""
    remembered = _noted.setdefault(ledger, {})
    if relation in remembered:
        return False
    if not entities.relation_is_in_use(tx, relation):
        return True
    if len(remembered) >= _MAX_REMEMBERED:
        remembered.clear()
    remembered[relation] = _Noted()
    return False


def hint(ledger: Ledger, tx: Transaction, claim: Entry[bodies.Claim], is_first: bool) -> str | None:
    """For an `add` that has been resolved. Once a relation is defined, only its first claim can get one."""
    relation = claim.body["relation"]
    if not (is_undefined := relation not in tx.definitions) and not is_first:
        return None
    noted = _noted[ledger].get(relation) or _Noted()
    if noted.twins is None:
        noted.twins = resembling(relation, usage.relations(tx, _MAX_COMPARED))
        for twin in noted.twins if is_first else ():
            _noted[ledger].pop(twin, None)  # it has a new twin too
    if noted.twins and noted.twin_hints < _MAX_HINTS:
        if found := _of_twin(tx, claim, noted.twins, is_first):
            noted.twin_hints += 1
            return found
    if is_undefined and noted.rival_hints < _MAX_HINTS and claim.body.keys().isdisjoint(("valid_to", "status", "also")):
        return _of_rivals(tx, claim, noted)
    return None


def _of_twin(tx: Transaction, claim: Entry[bodies.Claim], twins: dict[str, bool], is_first: bool) -> str | None:
    """After its first claim, a relation is remarked on only where one subject has both."""
    relation, subject = claim.body["relation"], entities.canonical(tx, names.entity_id(claim.body["subject"]))
    ranked = sorted(twins, key=lambda other: other not in tx.definitions)
    twin = next((other for other in ranked if usage.has_claim(tx, other, claim.seq, subject)), None)
    if twin is None and is_first:
        twin = next((other for other in ranked if twins[other] and usage.has_claim(tx, other, claim.seq)), None)
    if twin is None:
        return None
    meant = f"If not, define({relation!r}) stops this hint" if relation not in tx.definitions else ""
    return (
        f"{quoted(relation)} resembles {quoted(twin)}, which is in use. "
        f"If they mean the same, call retract({claim.id!r}) and add this as {twin!r}. {meant}"
    ).rstrip(" .")


def _of_rivals(tx: Transaction, claim: Entry[bodies.Claim], noted: _Noted) -> str | None:
    body, relation = claim.body, claim.body["relation"]
    subject = entities.canonical(tx, names.entity_id(body["subject"]))
    if (count := usage.open_facts(tx, subject, relation)) < 2:
        return None
    if suggests_several(relation):
        noted.rival_hints = _MAX_HINTS
        return None
    if count > _MAX_RIVALS:
        noted.rival_hints += 1
        return None
    held = {
        fact: facts.evidence(tx, fact.version, LATEST) for fact in facts.select(tx, Moment(OPEN - 1), subject, relation)
    }
    own = [fact for fact, evidence in held.items() if evidence == [claim.seq]]
    # Values that start together were given as a list.
    start = body.get("valid_from", UNKNOWN)
    rivals = [fact for fact, evidence in held.items() if evidence[0] < claim.seq and fact.version.valid_from != start]
    if not own or not rivals:
        return None
    noted.rival_hints += 1
    values = " and ".join(quoted(fact.object) for fact in (*rivals, *own))
    return (
        f"{quoted(own[0].subject)} now has {values} at once. If a new value replaces the old, call "
        f"define({relation!r}, cardinality='one'), which mends earlier claims too. "
        f"If not, define({relation!r}) stops this hint"
    )

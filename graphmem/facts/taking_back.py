"""What `retract`, `forget`, `restore` and `erase` act on, and the entries of the first three."""

from graphmem.ledger import bodies, claims
from graphmem.ledger.log import CLAIMS, Entry
from graphmem.ledger.transaction import Transaction
from graphmem.values import limits
from graphmem.values.errors import InputError, quoted

_TAKEN_BACK = (*CLAIMS, "observation", "action", "run", "lesson")


def target(tx: Transaction, given: object, verb: str) -> Entry:
    """The entry that `retract`, `forget`, `restore` or `erase` is to act on."""
    id = limits.checked(getattr(given, "id", given), "the id")
    entry = tx.find(id)
    if entry.op in CLAIMS and entry.id != id:  # a source's own id, which another file may have used too
        named = [e for e in tx.by_key(tx.keys.given_id(id), "ref") if not claims.retraction(tx, e.seq)]
        if len({e.body.get("source") for e in named if not e.body.get("erased")}) > 1:
            raise InputError(
                f"several sources use the id {quoted(id)}; give one of {', '.join(e.id for e in named[:5])}"
            )
    if entry.op not in _TAKEN_BACK and (entry.op, verb) != ("merge", "retract"):
        raise InputError(f"cannot {verb} {quoted(id)}: it is a {entry.op!r} entry, not a claim or an observation")
    return entry


def retract(tx: Transaction, entry: Entry, key: int | None = None) -> Entry:
    """Retracting twice is retracting once."""
    return claims.retraction(tx, entry.seq) or tx.append("retract", bodies.Retract(target=entry.id), key)


def forget(tx: Transaction, entry: Entry) -> Entry:
    return tx.append("forget", bodies.Target(target=entry.id))


def restore(tx: Transaction, entry: Entry) -> Entry:
    if entry.body.get("erased"):
        raise InputError(f"{entry.id} was erased, and cannot be restored")
    causes = claims.hidden_by(tx, entry.seq)
    if causes and entry.seq not in causes:
        raise InputError(f"{entry.id} is hidden because {tx.entry(causes[0]).public_id} is; restore that")
    return tx.append("restore", bodies.Target(target=entry.id))

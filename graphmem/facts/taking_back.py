"""What `retract`, `forget`, `restore` and `erase` act on, and the entries of the first three."""

import warnings

from graphmem.facts import corrected
from graphmem.ledger import bodies, claims, lessons
from graphmem.ledger.log import CLAIMS, Entry, Moment, Snapshot, seq_of
from graphmem.ledger.transaction import Transaction
from graphmem.values import limits
from graphmem.values.errors import GraphmemWarning, InputError, quoted

_TAKEN_BACK = (*CLAIMS, "observation", "action", "run", "lesson")


def target(snap: Snapshot, given: object, verb: str) -> Entry:
    """The entry that `retract`, `forget`, `restore` or `erase` is to act on."""
    id = limits.checked(getattr(given, "id", given), "the id")
    if not id and hasattr(given, "known"):
        raise InputError("that ingest stored nothing, so there is nothing to undo")
    entry = snap.find(id)
    if entry.op == "load" and verb != "retract":
        raise InputError(f"cannot {verb} a whole ingest; `retract` undoes one, and loading the file again redoes it")
    if entry.op in CLAIMS and entry.id != id:  # a source's own id, which another file may have used too
        named = [e for e in snap.by_key(snap.keys.given_id(id), "ref") if not claims.retraction(snap, e.seq)]
        entry = named[-1] if named and claims.retraction(snap, entry.seq) and verb == "retract" else entry
        if len({e.body.get("source") for e in named if not e.body.get("erased")}) > 1:
            raise InputError(
                f"several sources use the id {quoted(id)}; give one of {', '.join(e.id for e in named[:5])}"
            )
    if entry.op not in _TAKEN_BACK and not (entry.op in ("merge", "load") and verb == "retract"):
        raise InputError(f"cannot {verb} {quoted(id)}: it is a {entry.op!r} entry, not a claim or an observation")
    return entry


def retract(tx: Transaction, entry: Entry, key: int | None = None) -> Entry:
    """Retracting twice is retracting once."""
    corrected.undo(tx, entry)
    return claims.retraction(tx, entry.seq) or tx.append("retract", bodies.Retract(target=entry.id), key)


def forget(tx: Transaction, entry: Entry) -> Entry:
    return tx.append("forget", bodies.Target(target=entry.id))


def restore(tx: Transaction, entry: Entry) -> Entry:
    """Undoes a `forget` if there is one, and else a retraction. With neither, there is nothing to log."""
    if entry.body.get("erased"):
        raise InputError(f"{entry.id} was erased, and cannot be restored")
    retraction = claims.retraction(tx, entry.seq)
    if causes := claims.hidden_by(tx, entry.seq):
        if entry.seq not in causes:
            raise InputError(f"{entry.id} is hidden because {tx.entry(causes[0]).public_id} is; restore that")
        if retraction:
            message = f"{entry.id} is no longer forgotten, but it is still retracted; restore it again to undo that"
            warnings.warn(message, GraphmemWarning, stacklevel=6)
        return tx.append("restore", bodies.Target(target=entry.id))
    # What was retracted by itself cannot stand while the text, step or run that it belongs to is retracted too.
    owners = [seq_of(entry.body[part]) for part in ("observation", "action", "run") if part in entry.body]
    if cause := next(filter(None, (claims.retraction(tx, seq) for seq in owners)), None):
        raise InputError(f"{entry.id} was retracted with {tx.find(cause.body['target']).public_id}; restore that")
    if retraction:
        reinstated = tx.append("reinstate", bodies.Target(target=entry.id))
        corrected.redo(tx, entry)
        return reinstated
    if entry.op == "lesson" and not lessons.standing(tx, Moment(), id=entry.public_id):
        raise InputError(f"{entry.id} fell with what it was learned from; restore that")
    return entry

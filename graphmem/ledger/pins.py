"""The claims and texts that a brief always has. A `pin` entry lists one, until an `unpin` with the same key."""

from graphmem.ledger import bodies, claims, texts
from graphmem.ledger.log import SPAN, Entry, Moment, Snapshot, seq_of
from graphmem.ledger.transaction import Transaction


def mark(tx: Transaction, target: Entry, is_pinned: bool) -> Entry:
    """If it is so already, nothing is logged."""
    tx.spill_log()
    last = next(reversed(tx.by_key(key := tx.keys.pinned(target.seq))), None)
    if (last is not None and last.op == "pin") == is_pinned:
        return last or target
    return tx.append("pin" if is_pinned else "unpin", bodies.Target(target=target.id), key, tx.keys.pins())


def pinned(snap: Snapshot, known: int | None) -> list[Entry]:
    """Oldest pin first, each text with its revisions, without what is retracted or hidden."""
    seqs = dict.fromkeys(seq for own in targets(snap, known) for seq in with_revisions(snap, own, known))
    return [
        snap.entry(seq) for seq in seqs if not (claims.hidden_part(snap, seq) or claims.retraction(snap, seq, known))
    ]


def targets(snap: Snapshot, known: int | None) -> list[int]:
    marks = snap.select(f"ref = ?1 AND +position BETWEEN ?2 AND ?2 + {SPAN - 1}", snap.keys.pins(), snap.ns * SPAN)
    last = {seq_of(each.body["target"]): each.op for each in marks if Moment(None, known).knows(each.recorded)}
    return [seq for seq, op in last.items() if op == "pin"]


def with_revisions(snap: Snapshot, seq: int, known: int | None) -> list[int]:
    """A mark with a span is an extractor's guess, and no revision."""
    found = [seq]
    for each in found:
        marks = (mark for mark in texts.marks_on(snap, each) if Moment(None, known).knows(mark.recorded))
        found += [seq_of(mark.body["observation"]) for mark in marks if "span" not in mark.body]
    return found

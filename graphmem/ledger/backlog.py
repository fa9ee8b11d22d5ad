"""The texts that wait for an extractor. The list is in the log, so it outlasts the process and goes with a copy.

A `queue` entry puts a text on it, and a later `dequeue` with the same key takes it off.
"""

from collections.abc import Iterable

from graphmem.ledger import bodies, claims
from graphmem.ledger.log import SPAN, Entry, Snapshot, seq_of
from graphmem.ledger.transaction import Transaction


def add(tx: Transaction, text: Entry) -> None:
    tx.append("queue", bodies.Target(target=text.id), tx.keys.queued(text.seq), tx.keys.backlog())


def add_all(tx: Transaction, ids: Iterable[str]) -> list[int]:
    """Gives their places, in the order in which they were said."""
    tx.flush()
    texts = sorted(map(tx.find, ids), key=lambda text: (text.body["observed_at"], text.seq))
    for text in texts:
        add(tx, text)
    return [text.seq for text in texts]


def remove(tx: Transaction, text: Entry) -> None:
    if has(tx, text.seq):
        tx.append("dequeue", bodies.Target(target=text.id), tx.keys.queued(text.seq))


def has(snap: Snapshot, text: int) -> bool:
    marks = snap.by_key(snap.keys.queued(text))
    return bool(marks) and marks[-1].op == "queue"


def waiting(snap: Snapshot) -> list[int]:
    """In the order in which they were queued. One that is forgotten or retracted is left out until it is restored."""
    where = f"""ref = ?1 AND +position BETWEEN ?2 AND ?2 + {SPAN - 1} AND NOT EXISTS (
                    SELECT 1 FROM log later INDEXED BY log_key WHERE later.key = log.key
                    AND later.position > log.position AND later.position < ?2 + {SPAN})"""
    queued = [seq_of(mark.body["target"]) for mark in snap.select(where, snap.keys.backlog(), snap.ns * SPAN)]
    return [seq for seq in queued if is_readable(snap, seq)]


def is_readable(snap: Snapshot, text: int) -> bool:
    return not claims.hidden_part(snap, text) and not claims.retraction(snap, text) and "text" in snap.entry(text).body

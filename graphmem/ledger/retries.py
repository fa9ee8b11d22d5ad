"""A call that is made again is stored once."""

from typing import NamedTuple

from graphmem.ledger.keys import Content
from graphmem.ledger.log import Entry
from graphmem.ledger.transaction import Transaction
from graphmem.values import limits
from graphmem.values.errors import InputError, quoted


class Retry(NamedTuple):
    earlier: Entry | None = None  # the same write, if it is stored already
    key: int | None = None  # else, what to store it under
    ref: int | None = None


def find(tx: Transaction, id: str | None, content: Content) -> Retry:
    """A write is known by the caller's id, or else by an attempt whose commit was in doubt."""
    if id is None:
        if not tx.attempt:
            return Retry()
        for attempt, spent in tx.doubted.items():
            if (key := tx.keys.attempt(attempt, content)) not in spent and (earlier := tx.by_key(key)):
                tx.retried.append((attempt, key))
                return Retry(earlier[-1], key)
        return Retry(None, tx.keys.attempt(tx.attempt, content))
    ref, key = tx.keys.given_id(limits.checked(id, "id")), tx.keys.call(id, content)
    tx.spill_log()
    earlier = tx.by_key(ref, "ref")
    if earlier and earlier[-1].key != key:
        raise InputError(f"the id {quoted(id)} belongs to an earlier write with other content")
    return Retry(earlier[-1] if earlier else None, key, ref)

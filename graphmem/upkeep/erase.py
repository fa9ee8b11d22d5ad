"""Erasure: the one rewrite of the log, after which what was derived from it is folded and written afresh."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from graphmem.facts import receipts, taking_back
from graphmem.graph import cache, projection
from graphmem.ledger import bodies, refolding, search
from graphmem.ledger.log import Snapshot
from graphmem.ledger.transaction import Ledger
from graphmem.upkeep.erasure_plan import Plan
from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.receipts import Receipt
from graphmem.values.times import to_datetime


def erase(ledger: Ledger, ids: Sequence[object], entity: object, close_graphs: Callable[[], None]) -> Receipt:
    if ledger.in_transaction:
        raise InputError("erase rewrites the store's files, so it cannot be part of a batch")
    with ledger.write() as tx:
        plan, entry = _plan(tx, ids, entity), None
        if (rewritten := plan.rewritten()) or ids:
            refolding.rewrite(tx, rewritten)
            entry = tx.append("erase", bodies.Erase(rewrote=[each.seq for each in rewritten]))
    close_graphs()
    uncleared = clear_copies(ledger)  # even if nothing was left to erase: an earlier call may have died just here
    ledger.reclaim()
    if entry is None:
        raise _nothing_names(entity, plan)
    return _with_lists(replace(receipts.bare(entry), uncleared=tuple(uncleared)), plan)


def preview(ledger: Ledger, ids: Sequence[object], entity: object) -> Receipt:
    """The receipt that `erase` would give, with no id."""
    with ledger.read() as snap:
        plan = _plan(snap, ids, entity)
        if not (plan.rewritten() or ids or plan.spared or plan.doubtful):
            raise _nothing_names(entity, plan)
        return _with_lists(Receipt("", to_datetime(snap.now())), plan)


def _plan(snap: Snapshot, ids: Sequence[object], entity: object) -> Plan:
    if not ids and entity is None:
        raise InputError("erase needs an id, or entity=name")
    plan = Plan(snap)
    plan.take_by_id([taking_back.target(snap, id, "erase") for id in ids])
    if entity is not None:
        plan.take_entity(entity)
    return plan


def _with_lists(receipt: Receipt, plan: Plan) -> Receipt:
    return replace(receipt, erased=tuple(plan.erased), spared=tuple(sorted(plan.spared)), doubtful=tuple(plan.doubtful))


def _nothing_names(entity: object, plan: Plan) -> NotFoundError:
    advice = "; with dry_run, the receipt lists what resembles it" if plan.spared or plan.doubtful else ""
    return NotFoundError(f"nothing names {quoted(entity)}{advice}")


def clear(ledger: Ledger, close_graphs: Callable[[], None]) -> list[str]:
    if ledger.in_transaction:
        raise InputError("clear rewrites the store's files, so it cannot be part of a batch")
    with ledger.write(begin_log=False) as tx:
        tx.clear()
    close_graphs()
    ledger.reclaim()
    return clear_copies(ledger)


def clear_copies(ledger: Ledger) -> list[str]:
    """Leave nothing that the log has lost in any file. Gives those that would not be cleared."""
    with ledger.read(follow=False) as snap:
        ns = snap.ns
    # The file first: that waits for every reader of an older commit, so none can build a graph afterwards.
    uncleared = ledger.database.scrub()
    projection.kill_holders(ledger)
    return uncleared + cache.clear(ledger.database.folder, ns) + search.purge(ledger)

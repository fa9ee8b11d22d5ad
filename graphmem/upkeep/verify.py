"""Replays the log, compares everything derived with it, and names what differs."""

from dataclasses import dataclass

from graphmem.graph import cache
from graphmem.graph.projection import Projection
from graphmem.ledger import integrity
from graphmem.ledger.search_cache import SearchCache
from graphmem.ledger.transaction import Ledger
from graphmem.values.errors import InputError
from graphmem.values.rows import Record


@dataclass(frozen=True, slots=True)
class Verification(Record):
    """What `verify` found.

    Attributes:
        namespace: The namespace that was checked.
        ok: Whether it is sound now, after any repair.
        problems: What was found, each as "file: …", "log: …", "tables: …", "graph: …" or "search: …".
        repaired: Whether what is derived from the log was rebuilt.
    """

    namespace: str
    ok: bool
    problems: tuple[str, ...]
    repaired: bool = False


def verify(ledger: Ledger, graph: Projection, repair: bool) -> Verification:
    if ledger.in_transaction:
        raise InputError("verify checks what is committed, so it cannot be part of a batch")
    problems = _problems(ledger, graph)
    parts = {problem.partition(":")[0] for problem in problems}
    if not problems or not repair or "log" in parts:  # only a backup can mend the log
        return Verification(ledger.namespace, not problems, problems)
    if "file" in parts:
        integrity.rebuild_file(ledger.database)
    graph.close()
    with ledger.write() as tx:
        if "tables" in parts:
            tx.refold()
        tx.fold.drop_graphs()
    cache.clear(ledger.database.folder, tx.ns)
    SearchCache(ledger, tx.ns).repair()
    left = _problems(ledger, graph)
    return Verification(ledger.namespace, not left, tuple(dict.fromkeys(problems + left)), repaired=True)


def _problems(ledger: Ledger, graph: Projection) -> tuple[str, ...]:
    """Each layer is checked only if the ones under it are sound."""
    found = [f"file: {damage}" for damage in integrity.file_damage(ledger.database)]
    with ledger.database.connection() as db:
        found += [f"log: {damage}" for damage in integrity.log_damage(db, ledger.namespace)]
    if not found:
        with ledger.read() as snap:
            found = [f"tables: {damage}" for damage in integrity.table_damage(snap)]
        if not found:
            found += [f"graph: {table} differs from the log" for table in graph.differences()]
            found += [f"search: {file} is damaged" for file in SearchCache(ledger, snap.ns).damage()]
    return tuple(found)

"""Undoes a load: its rows go, what it took back returns, and the relations that it brought are new again."""

from collections.abc import Iterator

from graphmem.facts import taking_back
from graphmem.ingest import corrections, snapshots
from graphmem.ledger import bodies, claims, entities, loads
from graphmem.ledger.log import CLAIMS, Entry, seq_of
from graphmem.ledger.transaction import Transaction


def undo(tx: Transaction, load: Entry[bodies.Load]) -> Entry:
    if earlier := claims.retraction(tx, load.seq):
        return earlier
    replaced = [] if "at" in load.body else [row for row in _taken_back(tx, load) if not _is_corrected(tx, row, load)]
    entry = taking_back.retract(tx, load)
    if "at" in load.body:
        snapshots.undo(tx, load)
    for row in replaced:
        _reinstate(tx, row)
    _unset_relations(tx, load)
    return entry


def _taken_back(tx: Transaction, load: Entry[bodies.Load]) -> Iterator[Entry[bodies.Claim]]:
    """The rows of earlier loads that stand retracted by a correction or a `retract` row of this one."""
    for retraction in list(tx.entries(load.body["after"], load.seq, ("retract",))):
        target = seq_of(retraction.body["target"])
        if target <= load.body["after"] and claims.retraction(tx, target) == retraction:
            yield tx.entry(target)


def _is_corrected(tx: Transaction, row: Entry[bodies.Claim], load: Entry[bodies.Load]) -> bool:
    """Whether a still later load speaks for the row."""
    later = (each for each in loads.seen(tx, row.ref or 0, column="ref") if each.seq > load.seq)
    return any(_is_version(tx, each, row) for each in later)


def _is_version(tx: Transaction, one: Entry, other: Entry) -> bool:
    if one.op not in CLAIMS or one.ref != other.ref or one.op != other.op:
        return False
    if one.body.get("source") != other.body.get("source"):
        return False
    return corrections.identity(tx, one.op, one.body) == corrections.identity(tx, other.op, other.body)


def _reinstate(tx: Transaction, row: Entry[bodies.Claim]) -> None:
    """If its own load has been undone meanwhile, the versions that this had replaced return in its stead."""
    waiting = [row]
    for row in waiting:
        if (load := loads.containing(tx, row.seq)) and loads.is_undone(tx, row.seq):
            versions = (each for each in tx.by_key(row.ref or 0, "ref") if _is_version(tx, each, row))
            causes = ((each, claims.retraction(tx, each.seq)) for each in versions if each.seq <= load.body["after"])
            waiting += [each for each, cause in causes if cause and load.body["after"] < cause.seq < load.seq]
        elif claims.retraction(tx, row.seq):
            tx.append("reinstate", bodies.Target(target=row.id))


def _unset_relations(tx: Transaction, load: Entry[bodies.Load]) -> None:
    """So that a table that was loaded as states can then be loaded as events, and the other way round."""
    tx.flush()
    brought = {entry.body["relation"] for entry in tx.entries(load.body["after"], load.seq, ("define", *CLAIMS))}
    unused = brought - entities.relations_with_live_claims(tx, brought)
    for relation in sorted(unused.difference(*(other.depends_on for other in tx.definitions.values()))):
        if relation not in tx.definitions or loads.is_undone(tx, entities.definition_entry(tx, relation).seq):
            tx.append("define", bodies.Define(relation=relation, cardinality="many", depends_on=[], is_unset=True))

"""Reads about the values that rule 11 adds to a `one` slot, beside those that replace each other."""

from collections.abc import Iterator

from graphmem.ledger.log import Snapshot, or_latest
from graphmem.ledger.versions import Version
from graphmem.values.timeline import ANY


def lanes_meeting(snap: Snapshot, subject: int, relation: str, object: int) -> str:
    """A condition on `lane`: where the claims and facts lie that a claim of this object, or an end of all, can meet."""
    if object != ANY:
        return f"lane IN (0, {object})"
    if not snap.is_one(relation):
        return "1"
    sql = "SELECT DISTINCT lane FROM claim_rows WHERE ns = ? AND subject = ? AND relation = ? AND lane > 0"
    return f"lane IN ({', '.join(map(str, [0, *snap.column(sql, snap.ns, subject, relation)]))})"


def is_only_added(snap: Snapshot, fact: Version, known: int | None = None) -> bool:
    """Whether all that states a fact is marked `also`, so that it has taken no other value's place."""
    return _may_be_added(snap, fact) and all(_marks(snap, fact, known))


def is_added(snap: Snapshot, fact: Version, known: int | None = None) -> bool:
    """Whether any claim that states a fact is marked `also`, so that it may overlap the slot's other facts."""
    return _may_be_added(snap, fact) and any(_marks(snap, fact, known))


def _may_be_added(snap: Snapshot, fact: Version) -> bool:
    sql = "SELECT 1 FROM claim_rows WHERE ns = ? AND subject = ? AND relation = ? AND lane = ?"
    return snap.is_one(fact.relation) and (
        snap.head.has_merges or snap.one(sql, snap.ns, *fact.slot, fact.object) is not None
    )


def _marks(snap: Snapshot, fact: Version, known: int | None) -> Iterator[bool]:
    sql = """SELECT claim FROM supports
             WHERE ns = ?1 AND subject = ?4 AND fact = ?2 AND recorded_to > ?3 AND recorded_from <= ?3"""
    for seq in snap.column(sql, snap.ns, fact.id, or_latest(known), fact.subject):
        yield snap.entry(seq).body.get("also", False)

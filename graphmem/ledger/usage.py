"""Small reads about how a relation is used, for the hints of `add`."""

from graphmem.ledger.log import Snapshot
from graphmem.values.times import OPEN

_MAX_LOOKED_AT = 20  # facts of a slot


def relations(snap: Snapshot, limit: int) -> list[str]:
    return snap.column("SELECT relation FROM relations WHERE ns = ? AND is_in_use LIMIT ?", snap.ns, limit)


def has_claim(snap: Snapshot, relation: str, before: int, subject: int | None = None) -> bool:
    """Whether an earlier claim of a relation counts and can be seen. With no subject, it scans until it finds one."""
    whose = "?4 IS NULL" if subject is None else "subject = ?4"
    sql = f"""SELECT 1 FROM claims c WHERE ns = ?1 AND relation = ?2 AND {whose}
              AND seq < ?3 AND live AND NOT EXISTS (SELECT 1 FROM hidden WHERE ns = ?1 AND seq = c.seq) LIMIT 1"""
    return snap.one(sql, snap.ns, relation, before, subject) is not None


def open_facts(snap: Snapshot, subject: int, relation: str) -> int:
    """How many of the first few facts of a slot have no end."""
    sql = f"SELECT valid_to FROM facts WHERE ns = ? AND subject = ? AND relation = ? LIMIT {_MAX_LOOKED_AT}"
    return snap.column(sql, snap.ns, subject, relation).count(OPEN)

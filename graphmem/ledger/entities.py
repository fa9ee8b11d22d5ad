"""Reads about entities: their names, types, namesakes and merges."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

from graphmem.ledger.log import Entry, Snapshot, as_json, or_latest
from graphmem.values.names import Kind, Scalar, Term

_COLUMNS = """id, name, kind, term, recorded,
    (SELECT type FROM types WHERE ns = e.ns AND entity = e.id AND recorded <= ?2 ORDER BY seq DESC LIMIT 1)"""


class Known(NamedTuple):
    id: int
    name: Scalar
    kind: int
    term: Term  # how the log names it
    recorded: int
    type: str | None

    @property
    def shown_type(self) -> str:
        return (self.type or "thing") if self.kind == Kind.THING else "value"

    def part(self, name: str) -> str | None:
        """Its `key` or its `scope`."""
        return self.term.get(name) if isinstance(self.term, dict) else None


def decode(name: Scalar, kind: int) -> Scalar:
    return bool(name) if kind == Kind.BOOLEAN else name


def _select(snap: Snapshot, source: str, known: int | None, *parameters: object) -> Iterator[Known]:
    rows = snap.db.execute(f"SELECT {_COLUMNS} FROM {source}", (snap.ns, or_latest(known), *parameters))
    for id, name, kind, term, recorded, type in rows:
        name = decode(name, kind)
        written = orjson.loads(term) if term else {"value": name} if kind == Kind.TEXT else name
        yield Known(id, name, kind, written, recorded, type)


def get(snap: Snapshot, id: int, known: int | None = None) -> Known | None:
    return next(_select(snap, "entities e WHERE ns = ?1 AND id = ?3", known, id), None)


def several(snap: Snapshot, ids: Iterable[int], known: int | None = None) -> Iterator[Known]:
    source = "entities e WHERE ns = ?1 AND id IN (SELECT value FROM json_each(?3))"
    return _select(snap, source, known, as_json(list(ids)))


def every(snap: Snapshot, known: int | None = None) -> Iterator[Known]:
    return _select(snap, "entities e WHERE ns = ?1", known)


def having(snap: Snapshot, word: str, known: int | None = None) -> list[Known]:
    """Some of the things whose names have this word, with its capital."""
    has = "instr(name, ?3) AND instr(' ' || name || ' ', ' ' || ?3 || ' ')"
    return list(_select(snap, f"entities e WHERE ns = ?1 AND recorded <= ?2 AND {has} LIMIT 200", known, word))


def namesakes(snap: Snapshot, base: int, known: int | None = None) -> list[Known]:
    """The things that share a plain name's spelling, but have a key, a scope or exact matching."""
    if not snap.head.has_namesakes:
        return []
    return list(_select(snap, "entities e INDEXED BY entities_base WHERE ns = ?1 AND base = ?3", known, base))


def exists(snap: Snapshot, id: int) -> bool:
    return snap.one("SELECT 1 FROM entities WHERE ns = ? AND id = ?", snap.ns, id) is not None


def existing(snap: Snapshot, ids: Iterable[int]) -> set[int]:
    sql = "SELECT value FROM json_each(?) CROSS JOIN entities ON ns = ? AND entities.id = value"
    return set(snap.column(sql, as_json(list(ids)), snap.ns))


def is_subject(snap: Snapshot, id: int) -> bool:
    return snap.one("SELECT 1 FROM claims WHERE ns = ? AND subject = ?", snap.ns, id) is not None


def type_of(snap: Snapshot, id: int) -> str | None:
    row = snap.one("SELECT type FROM types WHERE ns = ? AND entity = ? ORDER BY seq DESC LIMIT 1", snap.ns, id)
    return row[0] if row else None


def merged(snap: Snapshot, id: int, known: int | None = None) -> tuple[int, int] | None:
    """What `id` was merged into, and the entry that says so."""
    row: tuple[int, int] | None = snap.one(
        "SELECT target, seq FROM merges WHERE ns = ?1 AND entity = ?2 AND recorded_from <= ?3 AND ?3 < recorded_to",
        *(snap.ns, id, or_latest(known)),
    )
    return row


def canonical(snap: Snapshot, id: int, known: int | None = None) -> int:
    while snap.head.has_merges and (step := merged(snap, id, known)):
        id = step[0]
    return id


def members(snap: Snapshot, root: int, known: int | None = None) -> list[int]:
    """`root`, and every alias and duplicate that has been merged into it."""
    found = [root]
    for id in found if snap.head.has_merges else ():
        found += snap.column(
            """SELECT entity FROM merges INDEXED BY merges_target
               WHERE ns = ?1 AND target = ?2 AND recorded_from <= ?3 AND ?3 < recorded_to ORDER BY seq""",
            *(snap.ns, id, or_latest(known)),
        )
    return found


def every_type(snap: Snapshot) -> list[str]:
    """That an entity has ever had."""
    return snap.column("SELECT DISTINCT type FROM types WHERE ns = ? ORDER BY 1", snap.ns)


def every_relation(snap: Snapshot) -> list[str]:
    """That has ever had a claim or a definition."""
    sql = "SELECT relation FROM relations WHERE ns = ?1 UNION SELECT relation FROM definitions WHERE ns = ?1"
    return snap.column(sql, snap.ns)


def relation_has_claims(snap: Snapshot, relation: str) -> bool:
    return snap.one("SELECT 1 FROM relations WHERE ns = ? AND relation = ?", snap.ns, relation) is not None


def relation_is_in_use(snap: Snapshot, relation: str) -> bool:
    return (
        snap.one("SELECT 1 FROM relations WHERE ns = ? AND relation = ? AND is_in_use", snap.ns, relation) is not None
    )


def relations_with_live_claims(snap: Snapshot, among: Iterable[str]) -> set[str]:
    sql = "SELECT DISTINCT relation FROM claims WHERE ns = ? AND live AND relation IN (SELECT value FROM json_each(?))"
    return set(snap.column(sql, snap.ns, as_json(list(among))))


def relations_of_hidden_claims(snap: Snapshot) -> set[str]:
    """Those that have claims, and none that can be seen."""
    sql = """SELECT relation FROM claims c WHERE ns = ? GROUP BY relation
             HAVING min(EXISTS (SELECT 1 FROM hidden WHERE ns = c.ns AND seq = c.seq))"""
    return set(snap.column(sql, snap.ns)) if snap.head.has_hidden else set()


def slot_has_object(snap: Snapshot, subject: int, relation: str, object: int) -> bool:
    """Whether a fact of this slot has this object, at any valid time."""
    sql = "SELECT 1 FROM facts INDEXED BY facts_object WHERE ns = ? AND object = ? AND subject = ? AND relation = ?"
    return snap.one(sql, snap.ns, object, subject, relation) is not None


def definition_entry(snap: Snapshot, relation: str) -> Entry:
    return snap.entry(snap.one("SELECT max(seq) FROM definitions WHERE ns = ? AND relation = ?", snap.ns, relation)[0])


def bases(snap: Snapshot, ids: Iterable[int]) -> list[int]:
    """Those of the plain names that have namesakes."""
    sql = """SELECT value FROM json_each(?2)
             WHERE EXISTS (SELECT 1 FROM entities INDEXED BY entities_base WHERE ns = ?1 AND base = value)"""
    return snap.column(sql, snap.ns, as_json(list(ids)))

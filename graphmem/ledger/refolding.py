"""Folds the log again after a few of its entries were rewritten, without the segments that cannot bear on them.

A subject's facts follow from its own claims and from entries that are no claims. Whatever else the tables hold comes
from the first claim that has some name, relation or property. So a shorter log gives the same rows.
"""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from heapq import merge
from operator import itemgetter

from graphmem.ledger import outlines
from graphmem.ledger.database import scratch
from graphmem.ledger.fold import DERIVED
from graphmem.ledger.log import CLAIMS, Entry, Head, as_json, seq_of
from graphmem.ledger.outlines import Outline
from graphmem.ledger.transaction import Transaction
from graphmem.values import names

_BY_SUBJECT = ("claim_rows", "facts", "former_facts", "support_rows")
_MOST = 0.5  # of the log. If more bears on the entries, all is folded


def rewrite(tx: Transaction, rewritten: Sequence[Entry]) -> None:
    """Put them in their places, and bring the tables up to that."""
    tx.flush()
    changed = [*tx.several([entry.seq for entry in rewritten]), *rewritten] if tx.head.has_segments else []
    tx.rewrite(rewritten)
    if not tx.head.has_segments or _bears_on_all(tx, changed):
        return tx.refold()
    claims = [entry.body for entry in changed if entry.op in CLAIMS]
    subjects = _with_merged(tx, {names.entity_id(claim["subject"]) for claim in claims})
    terms = (entry.body[end] for entry in changed for end in ("subject", "object", "entity") if end in entry.body)
    named = _with_merged(tx, set(map(names.entity_id, terms)))
    needed, left_out = _sorted_out(tx, subjects, named)
    if sum(len(outline.places) for outline in left_out) < tx.head.seq * (1 - _MOST):
        return tx.refold()
    with closing(scratch()) as db:
        replay = Transaction(db, Head(), {}, "replay")
        segments = (tx.segment(outline.places.start) for outline in needed)
        replay.adopt_all(merge(tx.loose_entries(), segments, key=itemgetter(0)))
        relations = [entry.body["relation"] for entry in changed if entry.op in CLAIMS]
        before, after = set(relations[: len(claims) // 2]), set(relations[len(claims) // 2 :])
        owners: dict[str, tuple[str, Iterable[object]]] = {
            **dict.fromkeys(_BY_SUBJECT, ("subject", subjects)),
            "entities": ("id", named),
            "types": ("entity", named),
            "relations": ("relation", before ^ after),
            "properties": ("relation", before | after if any("properties" in claim for claim in claims) else ()),
            "hidden": ("seq", [*replay.column("SELECT seq FROM hidden"), *(e.seq for e in tx.loose_entries())]),
            **dict.fromkeys(("retractions", "undated_days"), ("ns", ())),  # no rewriting changes them
        }
        for table in DERIVED:
            _copy(replay.db, tx, table, *owners.get(table, ("ns", [tx.ns, replay.ns])))
        tx.definitions = replay.definitions
        for flag in ("has_namesakes", "has_hidden", "has_literals"):
            setattr(tx.head, flag, getattr(tx.head, flag) or getattr(replay.head, flag))
    tx.db.execute("DELETE FROM changes WHERE ns = ?", (tx.ns,))
    return tx.fold_afresh()


def _bears_on_all(tx: Transaction, changed: list[Entry]) -> bool:
    """A merge decides what any claim's object is, and the undoing of a load counts the properties of all claims."""
    if any(entry.op == "merge" for entry in changed):
        return True
    has_undone = tx.one("SELECT 1 FROM loads WHERE ns = ? AND is_undone", tx.ns)
    return has_undone is not None and any("properties" in entry.body for entry in changed)


def _with_merged(tx: Transaction, entities: set[int]) -> set[int]:
    """With all that have ever been one with any of them."""
    sql = """WITH RECURSIVE one(id) AS (
                 SELECT value FROM json_each(?2)
                 UNION SELECT target FROM one CROSS JOIN merges ON ns = ?1 AND entity = id
                 UNION SELECT entity FROM one CROSS JOIN merges ON ns = ?1 AND target = id)
             SELECT id FROM one"""
    return set(tx.column(sql, tx.ns, as_json(list(entities))))


def _sorted_out(tx: Transaction, subjects: set[int], named: set[int]) -> tuple[list[Outline], list[Outline]]:
    """The segments that are needed, and the others."""
    referred, parted = list[int](), list[int]()
    for entry in tx.loose_entries(ops=("retract", "reinstate", "forget", "restore", "lack")):
        referred += entry.body["claims"] if entry.op == "lack" else [seq_of(entry.body["target"])]
        parted += [entry.seq] * (entry.op == "retract")
    referred.sort()
    seen, needed, left_out = set[object](), list[Outline](), list[Outline]()
    for outline in outlines.every(tx):
        places = outline.places
        marks = set(_marks(outline, named, bisect_right(parted, places.start)))
        is_referred_to = bisect_right(referred, places[-1]) > bisect_right(referred, places.start - 1)
        is_needed = is_referred_to or not marks <= seen or not subjects.isdisjoint(outline.subjects)
        (needed if is_needed else left_out).append(outline)
        seen |= marks
    return needed, left_out


def _marks(outline: Outline, named: set[int], retractions: int) -> Iterator[object]:
    """What the tables take from its first mention. After a retraction, which may undo a merge, a type counts anew."""
    yield from outline.relations
    yield from outline.described
    yield from named & outline.subjects | named & outline.objects
    yield from ((entity, retractions) for entity in named & outline.typed)


def _copy(replay: sqlite3.Connection, tx: Transaction, table: str, column: str, values: Iterable[object]) -> None:
    where, listed = f"{column} IN (SELECT value FROM json_each(?))", as_json(list(values))
    tx.db.execute(f"DELETE FROM {table} WHERE ns = ? AND {where}", (tx.ns, listed))
    if rows := [(tx.ns, *row[1:]) for row in replay.execute(f"SELECT * FROM {table} WHERE {where}", (listed,))]:
        tx.insert(table, ", ".join("?" * len(rows[0])), rows)

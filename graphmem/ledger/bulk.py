"""All the rows of `history`, as columns. The common kinds never become objects of Python.

A block may leave out the last of its table's unseen columns, where they are NULL.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graphmem.ledger import claim_columns, entities, facts, history
from graphmem.ledger.claim_columns import PROVENANCE
from graphmem.ledger.log import SPAN, Snapshot
from graphmem.ledger.projection import Row, TableRows, fact_edge, number_of
from graphmem.ledger.spelling import BLOCK, NUMBER, TEXT, mapped, spelled
from graphmem.values.times import OPEN, UNKNOWN

Blocks = Iterator[tuple[str, Sequence[Any]]]  # some rows of a table, column by column

_IN_RANGE = "ns = ?1 AND subject BETWEEN ?2 AND ?3"


class Parts:
    """The parts of the graph, which have no table in common. Each is read when a query first needs it."""

    def __init__(self, snap: Snapshot) -> None:
        self._snap, self._history = snap, history.History(snap)
        parts = snap.head.seq // BLOCK + 1
        self._hashes = [(2**63 * part // parts, 2**63 * (part + 1) // parts - 1) for part in range(parts)]

    def facts(self) -> Blocks:
        """Entity and FACT."""
        believed, every = list[Any](), list[Any]()
        for table, block in self._facts():
            ends = [pa.array(each, TEXT) if isinstance(each, tuple) else each for each in block[:2]]
            is_open = pc.is_null(pa.array(block[7], NUMBER) if isinstance(block[7], tuple) else block[7])
            believed += [pc.unique(each.filter(is_open)) for each in ends]
            every += [pc.unique(each) for each in ends]
            yield table, block
        named, ever = (
            set(map(number_of, pc.unique(pa.chunked_array(each, TEXT)).to_pylist())) for each in (believed, every)
        )
        used = ((each, each.id in named) for each in entities.every(self._snap) if each.id in ever)
        yield from _blocks(self._history.entities(used))

    def runs(self) -> Blocks:
        """Trajectory, Action and Lesson, with the edges among them."""
        yield from _blocks(row for row in self._of_runs("run", "action") if row[0] != "INFORMED")
        yield from _blocks(self._history.lessons())

    def texts(self) -> Blocks:
        """Observation, CAUSED and INFORMED."""
        snap, claims = self._snap, self._claims.filter(pc.is_null(self._claims["observation"]))
        is_special = pc.is_in(claims["seq"], pa.array(self._history.nodes.special(), NUMBER))
        is_plain = pc.and_not(pc.is_valid(claims["text"]), is_special)
        plain, others = claims.filter(is_plain), claims["seq"].filter(pc.invert(is_plain)).to_pylist()
        kind, never = pa.repeat("record", len(plain)), pa.nulls(len(plain), NUMBER)
        yield (
            "Observation",
            [plain["id"], kind, *plain.select(["text", "source", "status", "observed_at", "recorded"]), never],
        )
        for entries in (snap.several(others), snap.entries(ops=["observation"])):
            yield from _blocks(row for entry in entries for row in self._history.entry(entry))
        yield from _blocks(row for row in self._of_runs("action") if row[0] == "INFORMED")

    def supports(self) -> Blocks:
        claims = self._claims
        supports = spelled(
            self._snap,
            f"'%d,n%016x,f%016x,%d,%s', claim, subject, fact, recorded_from, nullif(recorded_to, {OPEN})",
            f"supports WHERE {_IN_RANGE} AND NOT hidden",
            self._hashes,
            {"seq": NUMBER, "subject": TEXT, "fact": TEXT, "since": NUMBER, "until": NUMBER},
        )
        stating = _of_claims(claims.select(["seq", "id", "observation", *PROVENANCE]), supports["seq"])
        source = pc.coalesce(mapped(stating["observation"], self._history.nodes.public_id), stating["id"])
        own = [supports["subject"], supports["fact"], *stating.select(["id", "source", "confidence"])]
        yield "SUPPORTS", [source, *own, supports["since"], supports["until"]]

    def _of_runs(self, *ops: str) -> TableRows:
        snap = self._snap
        where = f"""position IN (SELECT ?1 + seq FROM run_entries WHERE ns = ?2
                    UNION ALL SELECT ?1 + seq FROM trajectories WHERE ns = ?2)
                    AND op IN ({", ".join("?" * len(ops))})"""
        return (
            row for entry in snap.select(where, snap.ns * SPAN, snap.ns, *ops) for row in self._history.entry(entry)
        )

    def _facts(self) -> Blocks:
        """A fact that has had several provenances, or has hidden evidence, goes by way of Python."""
        snap, provenances = self._snap, claim_columns.provenances(self._snap)
        present = self._versions("facts", "NULL, lane < 0, claim")
        found = pa.concat_tables([present, self._versions("former_facts", "recorded_to, is_event, NULL")])
        special = set(
            snap.column("SELECT fact FROM support_rows INDEXED BY supports_hidden WHERE ns = ? AND hidden", snap.ns)
        )
        if len(provenances):
            types = {"id": TEXT, "claim": NUMBER}
            stating = spelled(snap, "'f%016x,%d', fact, claim", f"support_rows WHERE {_IN_RANGE}", self._hashes, types)
            packed = found.select(["id", "claim"]).filter(pc.is_in(found["id"], stating["id"])).drop_null()
            special.update(map(number_of, _restated(pa.concat_tables([stating, packed]), provenances)))
            claim = pc.coalesce(found["claim"], stating["claim"].take(pc.index_in(found["id"], stating["id"])))
            stated = _of_claims(provenances, claim).select(list(PROVENANCE)).columns
        else:
            stated = [pa.nulls(len(found), type) for type in PROVENANCE.values()]
        *own, is_event, _, properties = found.columns
        own[3] = mapped(own[3], lambda relation: bytes.fromhex(relation).decode())
        block = [*own, *stated, is_event, pc.if_else(pc.equal(properties, ""), None, properties)]
        if special:
            is_kept = pc.invert(pc.is_in(found["id"], pa.array(map(fact_edge, special), TEXT)))
            block = [column.filter(is_kept) for column in block]
        yield "FACT", block
        versions = facts.versions(snap, ids=list(special)) if special else ()
        yield from _blocks(("FACT", row) for version in versions for row in history.fact_rows(snap, version))

    def _versions(self, table: str, rest: str) -> Any:
        """`rest` is SQL for the end of a version's recorded time, whether it is an event, and its packed claim."""
        types = dict.fromkeys(("subject", "object", "id", "relation"), TEXT) | dict.fromkeys("abcd", NUMBER)
        types |= {"is_event": pa.bool_(), "claim": NUMBER, "properties": TEXT}
        line = f"""'n%016x,n%016x,f%016x,%s,%s,%s,%d,%s,%d,%s,"%w"', subject, object, id, hex(relation),
                   nullif(valid_from, {UNKNOWN}), nullif(valid_to, {OPEN}), recorded_from, {rest}, properties"""
        return spelled(self._snap, line, f"{table} WHERE {_IN_RANGE}", self._hashes, types)

    @cached_property
    def _claims(self) -> Any:
        return claim_columns.records(self._snap)


def _of_claims(claims: Any, seqs: Any) -> Any:
    return claims.take(pc.index_in(seqs, claims["seq"]))


def _restated(supports: Any, provenances: Any) -> list[str]:
    """The facts whose claims differ in source or confidence."""
    stated = _of_claims(provenances, supports["claim"]).append_column("fact", supports["id"])
    counts = pc.value_counts(stated.group_by(["fact", *PROVENANCE]).aggregate([])["fact"])
    return list(counts.field("values").filter(pc.greater(counts.field("counts"), 1)).to_pylist())


def _blocks(rows: Iterable[tuple[str, Row]]) -> Blocks:
    waiting = defaultdict[str, list[Row]](list)
    for table, row in rows:
        (gathered := waiting[table]).append(row)
        if len(gathered) == BLOCK:
            yield table, list(zip(*waiting.pop(table), strict=True))
    yield from ((table, list(zip(*gathered, strict=True))) for table, gathered in waiting.items())

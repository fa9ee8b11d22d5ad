"""What the entries after a place in the log did to the graph's rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from graphmem.ledger import claims, entities, facts, history, runs
from graphmem.ledger.fold import family
from graphmem.ledger.log import CLAIMS, SPAN, Entry, Snapshot, seq_of
from graphmem.ledger.projection import Row, TableRows, entity_node, fact_edge
from graphmem.ledger.versions import Version
from graphmem.values.properties import logged_kind
from graphmem.values.times import OPEN

_NODE_TABLES = {"run": "Trajectory", "action": "Action", "observation": "Observation"}
_NODE_TABLES |= dict.fromkeys(CLAIMS, "Observation")
_EDGES_INTO = {"action": ("HAS_STEP", "NEXT", "INFORMED"), "observation": ("CAUSED",)}  # an entry gives these itself
_PACKED = "facts INDEXED BY facts_object WHERE ns = ?1 AND subject = ?2 AND id = ?3 AND object = ?4"
_SUPPORT = "support_rows WHERE ns = ?1 AND subject = ?2 AND fact = ?3 AND claim = ?5 AND NOT hidden"
_PERIODS = f"""SELECT recorded_from, NULL FROM {_SUPPORT} AND recorded_to = {OPEN}
    UNION ALL SELECT recorded_from, recorded_to FROM {_SUPPORT} AND recorded_to < {OPEN}
    UNION ALL SELECT recorded_from, NULL FROM {_PACKED} AND claim = ?5"""


class Removal(NamedTuple):
    """A node with its edges, or those edges of a node that have some values."""

    node: str
    values: Mapping[str, str | None] = {}
    is_incoming: bool = False


@dataclass(slots=True)
class Delta:
    """Removals come first. An added node may exist already, and is then updated."""

    added: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    removed: dict[str, list[Removal]] = field(default_factory=lambda: defaultdict(list))
    rewrites_past: bool = False  # something was forgotten or restored

    def __len__(self) -> int:
        return sum(map(len, self.added.values())) + sum(map(len, self.removed.values()))


@dataclass(slots=True)
class _Fact:
    """What has been noted of one fact."""

    subject: int
    versions: Counter[Version] = field(default_factory=Counter)  # opened (+1) and closed (-1)
    claims: set[int] = field(default_factory=set)  # that it gained or lost
    has_lost: bool = False
    is_rewritten: bool = False  # some of its evidence was forgotten or restored, which changes its past


def since(snap: Snapshot, seq: int, floor: int, most: int, kinds: Mapping[str, list[str]]) -> Delta | None:
    """`floor` is that of the head at `seq`, and `kinds` are those of each property that the graph has columns for.

    None if the changes are unknown, are over `most` rows, or bring a property or a kind of value that `kinds` lacks.
    """
    if snap.head.seq - seq > most or (notes := _notes(snap, seq)) is None or len(notes) > most:
        return None
    entries = list(snap.entries(after=seq))
    for entry in entries:
        described = entry.body.get("properties", {}) if entry.op == "add" else {}
        if any(logged_kind(value) not in kinds.get(name, ()) for name, value in described.items()):
            return None
    changes = _Changes(snap, seq, floor)
    changes.delta.rewrites_past = any(entry.op in ("forget", "restore", "withdraw") for entry in entries)
    changes.of_facts(notes)
    hidden = list(snap.several([row[0] for _, kind, row in notes if kind == "hidden" and row[0] <= seq]))
    return changes.delta if changes.of_entries(entries, hidden) and len(changes.delta) <= most else None


def _notes(snap: Snapshot, seq: int) -> list[Any] | None:
    notes, sql = [], "SELECT first, last, edges FROM changes WHERE ns = ? AND first > ?"
    for first, last, edges in snap.all(sql, snap.ns, seq):
        if edges is None or first != seq + 1:
            return None
        seq = last
        notes += orjson.loads(edges)
    return notes if seq == snap.head.seq else None


class _Changes:
    def __init__(self, snap: Snapshot, seq: int, floor: int) -> None:
        self._snap, self._seq, self._floor = snap, seq, floor
        self._history, self.delta = history.History(snap), Delta()

    def _add(self, rows: TableRows) -> None:
        for table, row in rows:
            self.delta.added[table].append(row)

    def of_facts(self, notes: list[Any]) -> None:
        noted, touched = dict[int, _Fact](), set[int]()
        for sign, kind, row in notes:
            if kind == "entity":
                touched.add(row[0])
            elif kind == "fact":
                noted.setdefault(row[0], _Fact(row[1])).versions[Version._make(row)] += sign
            elif kind == "support":
                (fact := noted.setdefault(row[0], _Fact(row[1]))).claims.add(row[2])
                fact.has_lost |= sign < 0
                fact.is_rewritten |= sign == 0
        for id, fact in noted.items():
            touched.update(end for version in self._fact(id, fact) for end in (version.subject, version.object))
            for claim in self._snap.several(list(fact.claims)):
                self._support(id, fact.subject, claim)
        self._entities(touched)

    def _fact(self, id: int, fact: _Fact) -> list[Version]:
        """Gives the versions whose ends may have come or gone."""
        snap, subject, edge = self._snap, entity_node(fact.subject), fact_edge(id)
        changed = [version for version, sign in fact.versions.items() if sign]
        if fact.is_rewritten or facts.has_hidden_evidence(snap, id):
            stored = list(self._versions(id, fact, even_hidden=True))
            self.delta.removed["FACT"].append(Removal(subject, {"id": edge}))
            visible = (each for version in stored for each in facts.visible(snap, version))
            shown = visible if facts.has_hidden_evidence(snap, id) else stored
            self.delta.added["FACT"] += (row for version in shown for row in history.fact_rows(snap, version))
            return changed + stored
        opened = [version for version in changed if fact.versions[version] > 0]
        if not changed and self._may_be_restated(id, fact):
            opened = [version for version in self._versions(id, fact) if version.recorded_to == OPEN]
        if any(version.recorded_from <= self._floor for version in (*changed, *opened)):
            self.delta.removed["FACT"].append(Removal(subject, {"id": edge, "recorded_to": None}))
        self.delta.added["FACT"] += (row for version in opened for row in history.fact_rows(snap, version, self._floor))
        return changed

    def _versions(self, id: int, fact: _Fact, even_hidden: bool = False) -> Iterable[Version]:
        slots = (version.relation for version in fact.versions)
        relation = next(slots, None) or next((self._snap.entry(claim).body["relation"] for claim in fact.claims), None)
        return facts.versions(self._snap, fact.subject, relation, ids=[id], even_hidden=even_hidden)

    def _may_be_restated(self, id: int, fact: _Fact) -> bool:
        """Whether a change in its evidence may have given it another source or confidence."""
        if fact.has_lost or not fact.claims:
            return fact.has_lost
        snap, count = self._snap, len(fact.claims) + 1
        sql = f"""SELECT claim FROM support_rows WHERE ns = ? AND subject = ? AND fact = ? AND recorded_to = {OPEN}
                  ORDER BY 1 DESC LIMIT ?"""
        latest = snap.column(sql, snap.ns, fact.subject, id, count)
        if len(latest) < count:
            object = claims.said_object(snap.entry(min(fact.claims)))
            latest += snap.column(f"SELECT claim FROM {_PACKED} AND claim", snap.ns, fact.subject, id, object)
        return len(set(map(history.provenance, snap.several(latest)))) > 1

    def _support(self, fact: int, subject: int, claim: Entry) -> None:
        snap, source, edge = self._snap, claims.source_of(self._snap, claim).public_id, fact_edge(fact)
        if claim.seq <= self._seq:
            self.delta.removed["SUPPORTS"].append(Removal(source, {"fact": edge, "claim": claim.id}))
        for period in snap.all(_PERIODS, snap.ns, subject, fact, claims.said_object(claim), claim.seq):
            row = source, entity_node(subject), edge, claim.id, *history.provenance(claim), *period
            self.delta.added["SUPPORTS"].append(row)

    def _entities(self, touched: set[int]) -> None:
        snap, kept = self._snap, []
        in_rows = {end for row in self.delta.added.get("FACT", ()) for end in row[:2]}
        for entity in entities.several(snap, touched):
            node, is_believed = entity_node(entity.id), facts.is_named(snap, entity.id)
            if is_believed or node in in_rows or facts.was_named(snap, entity.id):
                kept.append((entity, is_believed))
            else:
                self.delta.removed["Entity"].append(Removal(node))
        self._add(self._history.entities(kept, touched))

    def of_entries(self, new: list[Entry], hidden: list[Entry]) -> bool:
        """`hidden` are the earlier ones that have been forgotten or restored. False where only a rebuild will do."""
        snap, revised = self._snap, list[Entry]()
        for entry in new:
            if entry.op in _NODE_TABLES:
                self._add(self._history.entry(entry))
            elif entry.op in ("retract", "reinstate"):
                revised += family(snap, snap.entry(seq_of(entry.body["target"])))
            if entry.op == "outcome" or ("run" in entry.body and self._history.nodes.hidden.get(entry.seq)):
                revised.append(snap.entry(seq_of(entry.body["run"])))
        if any(entry.op == "lesson" for entry in new):
            self._add(self._history.lessons(after=self._seq))
        for lesson in (entry for entry in hidden if entry.op == "lesson"):
            if lesson.seq not in self._history.nodes.hidden:  # other lessons may have edges to it
                return False
            opened = snap.column("SELECT opened_by FROM lessons WHERE ns = ? AND seq = ?", snap.ns, lesson.seq)
            self.delta.removed["Lesson"] += (Removal(history.lesson_key(lesson.seq, each)) for each in opened)
        redone = self._earlier([*hidden, *self._around(hidden)])
        for entry in redone.values():
            self._redo(entry)
        for entry in self._earlier(each for each in revised if each.seq not in redone and each.op != "action").values():
            self._add(row for row in self._history.entry(entry) if row[0] == _NODE_TABLES[entry.op])
        return True

    def _earlier(self, entries: Iterable[Entry]) -> dict[int, Entry]:
        """Those that the graph may have a node for."""
        own = (each for each in entries if each.op in _NODE_TABLES and "observation" not in each.body)
        return {entry.seq: entry for entry in own if entry.seq <= self._seq}

    def _around(self, hidden: list[Entry]) -> Iterable[Entry]:
        """The other entries whose rows depend on whether these are hidden: their runs, and the steps that used them."""
        snap, seqs = self._snap, {entry.seq for entry in hidden}
        yield from snap.several([seq_of(entry.body["run"]) for entry in hidden if "run" in entry.body])
        yield from (each for entry in hidden if entry.op == "run" for each in runs.run_entries(snap, entry.seq))
        if used := [entry.id for entry in self._earlier(hidden).values() if _NODE_TABLES[entry.op] == "Observation"]:
            where = """position IN (SELECT ?1 + seq FROM run_entries WHERE ns = ?2 AND seq > ?3)
                       AND op = 'action' AND instr(body, ?4)"""
            mark = used[0] if len(used) == 1 else '"links"'
            for step in snap.select(where, snap.ns * SPAN, snap.ns, min(seqs), mark):
                if any(seq_of(link[0]) in seqs for link in step.body.get("links", ())):
                    yield step

    def _redo(self, entry: Entry) -> None:
        if not (rows := list(self._history.entry(entry))):
            self.delta.removed[_NODE_TABLES[entry.op]].append(Removal(entry.public_id))
            return
        for table in _EDGES_INTO.get(entry.op, ()):
            self.delta.removed[table].append(Removal(entry.public_id, is_incoming=True))
        self._add(iter(rows))

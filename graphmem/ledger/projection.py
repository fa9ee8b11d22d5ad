"""The rows of the graph: all of them, those of one moment, or what has changed since a log position.

Rows follow the column order of schema/graph.cypher, an edge's two ends first. Times are microseconds.
An edge whose end is not among the nodes is meant to be dropped.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from graphmem.ledger import claims, entities, facts, runs
from graphmem.ledger.fold import family
from graphmem.ledger.log import CHECK, CLAIMS, SPAN, Entry, Moment, Snapshot, seq_of
from graphmem.ledger.versions import Version
from graphmem.names import Kind, as_text
from graphmem.times import OPEN, UNKNOWN

Row = tuple[Any, ...]
TableRows = Iterator[tuple[str, Row]]
Blocks = Iterator[tuple[str, Sequence[Sequence[Any]]]]  # some rows of a table, column by column

_BLOCK = 20_000
_CLAIM_ID = f"printf('c%d-%06x', {{}}, abs(recorded) % {CHECK})"


def entity_node(id: int) -> str:
    return f"n{id:016x}"


def fact_edge(id: int) -> str:
    return f"f{id:016x}"


@dataclass(slots=True)
class Delta:
    added: dict[str, list[Row]]  # a node in here may exist already, and is then updated
    removed: dict[str, list[Row]]

    def __len__(self) -> int:
        return sum(map(len, [*self.added.values(), *self.removed.values()]))


def everything(at: Snapshot, moment: Moment) -> tuple[Blocks, Blocks]:
    """The whole graph, or with a valid and known time, the graph of that moment alone.

    It comes in two parts with no table in common, to be read in turn: entities and facts, and the rest.
    SQLite spells out the rows of the common kinds itself, which is several times faster.
    """
    nodes, shown = _Nodes(at, moment), set[str]()
    return _world(at, moment, nodes, shown), _sources(at, moment, nodes, shown)


def _world(at: Snapshot, moment: Moment, nodes: "_Nodes", shown: set[str]) -> Blocks:
    known, used = entities.LATEST if moment.known is None else moment.known, set[str]()
    for table, block in _facts(at, moment.valid, known):
        used.update(*block[:2])
        shown.update(block[2] if moment.valid is not None else ())
        yield table, block
    yield from _blocks(nodes.entity(e) for e in entities.every(at, known) if entity_node(e.id) in used)


def _sources(at: Snapshot, moment: Moment, nodes: "_Nodes", shown: set[str]) -> Blocks:
    valid, known = moment.valid, entities.LATEST if moment.known is None else moment.known
    cited = set[int]()  # at a moment: the evidence for its facts, which may have been observed later
    supports = at.db.execute(
        f"""SELECT CASE WHEN instr(body, '"observation":') THEN json_extract(body, '$.observation') END,
                   printf('n%016x', subject), printf('f%016x', fact), {_CLAIM_ID.format("claim")}
            FROM supports CROSS JOIN log ON position = ns * {SPAN} + claim
            WHERE ns = ?1 AND NOT hidden AND recorded_from <= ?2 AND ?2 < recorded_to""",
        (at.ns, known),
    )
    while rows := supports.fetchmany(_BLOCK):
        if valid is not None:
            rows = [row for row in rows if row[2] in shown]
            cited.update(seq_of(row[0] or row[3]) for row in rows)
        if rows:
            observations, *block = zip(*rows, strict=True)
            sources = [nodes.public_id(o) if o else claim for o, claim in zip(observations, block[2], strict=True)]
            yield "SUPPORTS", [sources, *block]
    others = "op IN ('add', 'end', 'observation', 'action', 'run')"
    if valid is None:
        yield from _records(at, nodes)
        others = "op IN ('observation', 'action', 'run')"
    yield from _blocks(
        row
        for entry in at.entries(where=others)
        if valid is None
        or entry.seq in cited
        or (entry.op not in CLAIMS and moment.sees(entry.recorded, _happened(entry)))
        for row in nodes.rows(entry)
    )


def _happened(entry: Entry) -> int:
    return int(entry.body.get("observed_at", entry.body.get("at", entry.recorded)))


def _blocks(rows: Iterable[tuple[str, Row]]) -> Blocks:
    waiting = defaultdict[str, list[Row]](list)
    for table, row in rows:
        (gathered := waiting[table]).append(row)
        if len(gathered) == _BLOCK:
            yield table, list(zip(*waiting.pop(table), strict=True))
    yield from ((table, list(zip(*gathered, strict=True))) for table, gathered in waiting.items())


def _facts(at: Snapshot, valid: int | None, known: int) -> Blocks:
    where = "ns = ?1 AND recorded_from <= ?2 AND (?3 IS NULL OR (valid_from <= ?3 AND ?3 < valid_to))"
    where += f" AND NOT {facts.VEILED}" * at.head.has_hidden
    for table, source, recorded_to, also in (
        ("FACT", "facts", "NULL", "1"),
        ("FACT", "former_facts", "NULL", "recorded_to > ?2"),
        ("FORMER_FACT", "former_facts", "recorded_to", "recorded_to <= ?2"),
    ):
        found = at.db.execute(
            f"""SELECT printf('n%016x', subject), printf('n%016x', object), printf('f%016x', id), relation,
                       nullif(valid_from, {UNKNOWN}), nullif(valid_to, {OPEN}), recorded_from, {recorded_to}
                FROM {source} f WHERE {where} AND {also}""",
            (at.ns, known, valid),
        )
        while rows := found.fetchmany(_BLOCK):
            yield table, list(zip(*rows, strict=True))
    yield from _blocks(
        _fact(version._replace(recorded_to=OPEN) if known < version.recorded_to else version)
        for version in (facts.versions(at, only_veiled=True) if at.head.has_hidden else ())
        if version.recorded_from <= known and (valid is None or version.valid_from <= valid < version.valid_to)
    )


def _records(at: Snapshot, nodes: "_Nodes") -> Blocks:
    """The observation of each claim that was written directly."""
    base, special = at.ns * SPAN, nodes.special()
    found = at.db.execute(
        f"""SELECT position - ?1, {_CLAIM_ID.format("position - ?1")}, recorded, op, body FROM log
            WHERE position BETWEEN ?1 AND ?1 + {SPAN - 1} AND op IN ('add', 'end')
            AND NOT instr(body, '"observation":')""",
        (base,),
    )
    while rows := found.fetchmany(_BLOCK):
        if special:
            yield from _blocks(row for seq, *_ in rows if seq in special for row in nodes.rows(at.entry(seq)))
            rows = [row for row in rows if row[0] not in special]
        if rows:
            _, ids, recorded, ops, texts = zip(*rows, strict=True)
            said = zip(*map(claims.record_fields, ops, orjson.loads(f"[{','.join(texts)}]")), strict=True)
            yield "Observation", [ids, *said, recorded, [None] * len(ids)]


def since(at: Snapshot, seq: int, most: int) -> Delta | None:
    """What the entries after `seq` did to the graph. None if that is unknown, or is over `most` rows."""
    if at.head.seq - seq > most:
        return None
    net: Counter[tuple[str, Row]] = Counter()
    reached = seq
    for first, last, edges in at.all("SELECT first, last, edges FROM changes WHERE ns = ? AND first > ?", at.ns, seq):
        if edges is None or first != reached + 1:
            return None
        reached = last
        for sign, kind, row in orjson.loads(edges):
            net[kind, tuple(row)] += sign
    if reached != at.head.seq or len(net) > most:
        return None
    delta, nodes, touched = Delta(defaultdict(list), defaultdict(list)), _Nodes(at, Moment()), set()
    for (kind, row), sign in net.items():
        if not sign or (kind == "entity" and not _in_graph(at, row[0])):
            continue
        if kind != "entity" and facts.is_veiled(at, row[0]):
            return None
        if kind == "entity":
            touched.add(row[0])
        elif kind == "fact":
            table, edge = _fact(Version._make(row))
            (delta.added if sign > 0 else delta.removed)[table].append(edge)
            touched.update((row[1], row[3]))
        else:
            claim = at.entry(row[2])
            edge = (claims.source_of(at, claim).public_id, entity_node(row[1]), fact_edge(row[0]), claim.id)
            (delta.added if sign > 0 else delta.removed)["SUPPORTS"].append(edge)
    rows = [nodes.entity(entity) for entity in entities.several(at, touched)]
    for entry in at.entries(after=seq):
        rows += nodes.rows(entry)
        for earlier in _revised(at, entry):
            rows += [row for row in nodes.rows(earlier) if row[0] in ("Observation", "Trajectory")]
    for table, row in rows:
        delta.added[table].append(row)
    return delta if len(delta) <= most else None


def _revised(at: Snapshot, entry: Entry) -> Iterable[Entry]:
    """The earlier entries whose nodes this one changes."""
    if entry.op == "retract":
        return family(at, at.entry(seq_of(entry.body["target"])))
    return [at.entry(seq_of(entry.body["run"]))] if entry.op == "outcome" else []


def _in_graph(at: Snapshot, entity: int) -> bool:
    return any(facts.versions(at, entity)) or bool(facts.select(at, Moment(), object=entity))


def _fact(version: Version) -> tuple[str, Row]:
    id, subject, relation, object, valid_from, valid_to, recorded_from, recorded_to = version
    return "FACT" if recorded_to == OPEN else "FORMER_FACT", (
        entity_node(subject),
        entity_node(object),
        fact_edge(id),
        relation,
        None if valid_from == UNKNOWN else valid_from,
        None if valid_to == OPEN else valid_to,
        recorded_from,
        None if recorded_to == OPEN else recorded_to,
    )


class _Nodes:
    """Turns entities and log entries into nodes, and the edges between them."""

    def __init__(self, at: Snapshot, moment: Moment) -> None:
        self._at, self._moment = at, moment
        self._hidden = dict(at.all("SELECT seq, max(whole) FROM hidden WHERE ns = ? GROUP BY 1", at.ns))
        self._retractions = at.one("SELECT 1 FROM retractions WHERE ns = ?", at.ns) is not None
        self._public: dict[str, str] = {}

    def special(self) -> set[int]:
        """The entries that are hidden or retracted."""
        return {*self._hidden, *self._at.column("SELECT seq FROM retractions WHERE ns = ?", self._at.ns)}

    def public_id(self, id: str) -> str:
        if id not in self._public:
            self._public[id] = self._at.entry(seq_of(id)).public_id
        return self._public[id]

    def entity(self, entity: entities.Known) -> tuple[str, Row]:
        type = (entity.type or "thing") if entity.kind == Kind.THING else "value"
        number = float(entity.name) if entity.kind == Kind.NUMBER else None
        scope = entity.part("scope")
        run = self.public_id(scope) if scope else None
        return "Entity", (entity_node(entity.id), as_text(entity.name), type, number, entity.part("key"), run)

    def rows(self, entry: Entry) -> TableRows:
        if self._hidden.get(entry.seq):
            return
        body = entry.body
        if entry.op == "observation" or (entry.op in CLAIMS and "observation" not in body):
            fields = claims.observation_fields(entry, entry.seq in self._hidden)
            yield "Observation", (*fields, entry.recorded, self._retracted(entry))
            if "action" in body:
                yield "CAUSED", (body["action"], entry.public_id)
        elif entry.op == "run":
            outcomes = runs.run_entries(self._at, entry.seq, "outcome")
            seen = [o.body.get("outcome") for o in outcomes if self._moment.sees(o.recorded, o.body["at"])]
            yield (
                "Trajectory",
                (entry.public_id, None if entry.seq in self._hidden else body.get("task"), seen[-1] if seen else None),
            )
        elif entry.op == "action":
            body, run = runs.unveiled(entry, self._hidden).body, self.public_id(body["run"])
            action = (body["number"], body.get("tool"), body.get("input"), body.get("agent"), body["at"])
            yield "Action", (entry.id, run, *action)
            yield "HAS_STEP", (run, entry.id)
            if "previous" in body:
                yield "NEXT", (body["previous"], entry.id)
            for source, rule, via in body.get("links", ()):
                yield "INFORMED", (self.public_id(source), entry.id, via, rule)

    def _retracted(self, entry: Entry) -> int | None:
        sql = "SELECT recorded FROM retractions WHERE ns = ? AND seq = ?"
        row = self._retractions and self._at.one(sql, self._at.ns, entry.seq)
        return row[0] if row and self._moment.knows(row[0]) else None

"""The rows of the graph: those of an entry or a fact, and what has changed since a log position.

Rows follow the column order of schema/graph.cypher, an edge's two ends first. Times are microseconds.
A fact's row ends with its properties, as JSON, and an entity's with whether a believed fact names it.
An edge whose end is not among the nodes is meant to be dropped.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson

from graphmem.ledger import claims, entities, facts, runs
from graphmem.ledger.fold import family
from graphmem.ledger.log import CLAIMS, LATEST, Entry, Moment, Snapshot, seq_of
from graphmem.ledger.versions import Version
from graphmem.values.names import Kind, as_text
from graphmem.values.properties import logged_kind
from graphmem.values.times import OPEN, UNKNOWN

Row = tuple[Any, ...]
TableRows = Iterator[tuple[str, Row]]


def entity_node(id: int) -> str:
    return f"n{id:016x}"


def fact_edge(id: int) -> str:
    return f"f{id:016x}"


def number_of(id: str) -> int:
    """Of an entity's node, or a fact's edge."""
    return int(id[1:], 16)


@dataclass(slots=True)
class Delta:
    added: dict[str, list[Row]]  # a node in here may exist already, and is then updated
    removed: dict[str, list[Row]]

    def __len__(self) -> int:
        return sum(map(len, [*self.added.values(), *self.removed.values()]))


def since(snap: Snapshot, seq: int, most: int, kinds: Mapping[str, list[str]]) -> Delta | None:
    """What the entries after `seq` did to the graph.

    None if that is unknown, is over `most` rows, or brings a property or a kind of value that `kinds` lacks.
    """
    if snap.head.seq - seq > most:
        return None
    net: Counter[tuple[str, Row]] = Counter()
    reached = seq
    for first, last, edges in snap.all(
        "SELECT first, last, edges FROM changes WHERE ns = ? AND first > ?", snap.ns, seq
    ):
        if edges is None or first != reached + 1:
            return None
        reached = last
        for sign, kind, row in orjson.loads(edges):
            net[kind, tuple(row)] += sign
    if reached != snap.head.seq or len(net) > most:
        return None
    delta, nodes, touched = Delta(defaultdict(list), defaultdict(list)), Nodes(snap, Moment()), set()
    restated = defaultdict[int, dict[int, int]](dict)  # for each fact, the claims that it gained (+1) and lost (-1)
    for (kind, row), sign in net.items():
        if not sign or (kind == "entity" and not _in_graph(snap, row[0])):
            continue
        if kind != "entity" and facts.has_hidden_evidence(snap, row[0]):
            return None
        if kind == "entity":
            touched.add(row[0])
        elif kind == "fact":
            table, edge = fact_row(snap, Version._make(row), LATEST)
            (delta.added if sign > 0 else delta.removed)[table].append(edge)
            touched.update((row[1], row[3]))
        else:
            claim = snap.entry(row[2])
            edge = (claims.source_of(snap, claim).public_id, entity_node(row[1]), fact_edge(row[0]), claim.id)
            (delta.added if sign > 0 else delta.removed)["SUPPORTS"].append((*edge, *_provenance(claim)))
            restated[row[0]][row[2]] = sign
    for fact in restated.keys() - {number_of(row[2]) for row in delta.added.get("FACT", ())}:
        for row in _with_new_provenance(snap, fact, restated[fact]):
            delta.removed["FACT"].append(row)
            delta.added["FACT"].append(row)
    rows = [nodes.entity(entity, facts.is_named(snap, entity.id)) for entity in entities.several(snap, touched)]
    for entry in snap.entries(after=seq):
        described = entry.body.get("properties", {}) if entry.op == "add" else {}
        if any(logged_kind(value) not in kinds.get(name, ()) for name, value in described.items()):
            return None
        rows += nodes.rows(entry)
        for earlier in _revised(snap, entry):
            rows += [row for row in nodes.rows(earlier) if row[0] in ("Observation", "Trajectory")]
    for table, row in rows:
        delta.added[table].append(row)
    return delta if len(delta) <= most else None


def _with_new_provenance(snap: Snapshot, fact: int, changed: dict[int, int]) -> list[Row]:
    """A fact's row, if a change in its evidence has given it another confidence or source."""
    sql = f"""SELECT claim, subject FROM supports WHERE ns = ? AND fact = ? AND recorded_to = {OPEN}
              ORDER BY claim DESC LIMIT ?"""
    if not (latest := snap.all(sql, snap.ns, fact, len(changed) + 1)):
        return []
    before = [claim for claim, _ in latest if claim not in changed] + [c for c, sign in changed.items() if sign < 0]
    claim, subject = snap.entry(latest[0][0]), latest[0][1]
    if before and _provenance(snap.entry(max(before))) == _provenance(claim):
        return []
    held = facts.select(snap, Moment(), subject, claim.body["relation"])
    return [fact_row(snap, each.version, LATEST)[1] for each in held if each.version.id == fact]


def _provenance(claim: Entry) -> tuple[str | None, float | None]:
    confidence = claim.body.get("confidence")
    return claim.body.get("source"), None if confidence is None else float(confidence)


def _revised(snap: Snapshot, entry: Entry) -> Iterable[Entry]:
    """The earlier entries whose nodes this one changes."""
    if entry.op in ("retract", "reinstate"):
        return family(snap, snap.entry(seq_of(entry.body["target"])))
    return [snap.entry(seq_of(entry.body["run"]))] if entry.op == "outcome" else []


def _in_graph(snap: Snapshot, entity: int) -> bool:
    return any(facts.versions(snap, entity)) or bool(facts.select(snap, Moment(), object=entity))


def latest_evidence(fact: str, known: str) -> str:
    """SQL for the last visible claim that stated a fact at a recorded time, in the namespace ?1."""
    return f"""(SELECT max(u.claim) FROM support_rows u WHERE u.ns = ?1 AND u.subject = f.subject AND u.fact = {fact}
                AND u.recorded_to > {known} AND u.recorded_from <= {known} AND NOT u.hidden)"""


def fact_row(snap: Snapshot, version: Version, known: int) -> tuple[str, Row]:
    id, subject, relation, object, valid_from, valid_to, recorded_from, recorded_to, properties, is_event = version
    latest = next(iter(facts.last_evidence(snap, version, min(known, recorded_to - 1), 1)), None)
    return "FACT" if recorded_to == OPEN else "FORMER_FACT", (
        entity_node(subject),
        entity_node(object),
        fact_edge(id),
        relation,
        None if valid_from == UNKNOWN else valid_from,
        None if valid_to == OPEN else valid_to,
        recorded_from,
        None if recorded_to == OPEN else recorded_to,
        *(_provenance(snap.entry(latest)) if latest else (None, None)),
        bool(is_event),
        properties or None,
    )


class Nodes:
    """Turns entities and log entries into nodes, and the edges between them."""

    def __init__(self, snap: Snapshot, moment: Moment) -> None:
        self._snap, self._moment = snap, moment
        self._hidden = dict(snap.all("SELECT seq, max(whole) FROM hidden WHERE ns = ? GROUP BY 1", snap.ns))
        self._retractions = snap.one("SELECT 1 FROM retractions WHERE ns = ?", snap.ns) is not None
        self._public: dict[str, str] = {}

    def special(self) -> set[int]:
        """The entries that are hidden or retracted."""
        return {*self._hidden, *self._snap.column("SELECT seq FROM retractions WHERE ns = ?", self._snap.ns)}

    def sees(self, entry: Entry) -> bool:
        """Whether a text, a step or a run belongs to the moment."""
        body, moment = entry.body, self._moment
        happened = body["observed_at" if entry.op == "observation" else "at"]
        if not moment.window or not (entry.op == "run" or "run" in body):
            return moment.sees(entry.recorded, happened) and moment.earliest <= happened
        run = entry.seq if entry.op == "run" else seq_of(body["run"])
        return moment.sees(entry.recorded, happened) and run in self._runs

    @cached_property
    def _runs(self) -> set[int]:
        return {run.seq for run in runs.visible_runs(self._snap, self._moment)}

    def public_id(self, id: str) -> str:
        if id not in self._public:
            self._public[id] = self._snap.entry(seq_of(id)).public_id
        return self._public[id]

    def entity(self, entity: entities.Known, is_believed: bool) -> tuple[str, Row]:
        type = entity.shown_type
        number = float(entity.name) if entity.kind == Kind.NUMBER else None
        scope = entity.part("scope")
        run = self.public_id(scope) if scope else None
        own = entity_node(entity.id), as_text(entity.name), type, number, entity.part("key"), run
        return "Entity", (*own, is_believed)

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
            outcomes = runs.run_entries(self._snap, entry.seq, "outcome")
            ended: Any = [{}, *(o.body for o in outcomes if self._moment.sees(o.recorded, o.body["at"]))][-1]
            about = (ended.get("outcome"), ended.get("reward"), body.get("domain"), body.get("importance"))
            yield "Trajectory", (entry.public_id, None if entry.seq in self._hidden else body.get("task"), *about)
        elif entry.op == "lesson":
            yield from self._lesson(entry)
        elif entry.op == "action":
            body, run = runs.without_hidden(entry, self._hidden).body, self.public_id(body["run"])
            started = claims.own_time(entry, self._snap.entry(seq_of(body["run"])))
            action = (body["number"], body.get("tool"), body.get("input"), body.get("agent"), started)
            yield "Action", (entry.id, run, *action, body.get("strategy"), *map(body.get, runs.MEASURES), body["at"])
            yield "HAS_STEP", (run, entry.id)
            if "previous" in body:
                yield "NEXT", (body["previous"], entry.id)
            for source, rule, via in body.get("links", ()):
                yield "INFORMED", (self.public_id(source), entry.id, via, rule)

    def _lesson(self, entry: Entry) -> TableRows:
        snap, body, id = self._snap, entry.body, entry.public_id
        said = [body.get(name) for name in ("kind", "name", "text", "domain")]
        listed = [joint.join(body.get(name, ())) or None for name, joint in (("conditions", ", "), ("actions", " → "))]
        figures = [body.get(name) for name in ("uses", "success_rate", "confidence")]
        run = snap.entry(body["trajectory"]).public_id if body.get("trajectory") else None
        yield "Lesson", (id, *said, *listed, *figures, run, entry.recorded)
        yield from (("LEARNED_FROM", (id, step.id)) for step in snap.several(body.get("steps", [])))
        yield from (("SUBSUMES", (id, member.public_id)) for member in snap.several(body.get("members", [])))
        yield from (("BUILDS_ON", (id, other)) for other in body.get("builds_on", ()))

    def _retracted(self, entry: Entry) -> int | None:
        retraction = claims.retraction(self._snap, entry.seq, self._moment.known) if self._retractions else None
        return retraction.recorded if retraction else None

"""The rows of the graph: those of an entity or an entry, as one moment shows them.

Rows follow the column order of schema/graph.cypher, an edge's two ends first. Times are microseconds.
An entity's row ends with whether a believed fact names it.
An edge whose end is not among the nodes is meant to be dropped.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from graphmem.ledger import claims, entities, runs
from graphmem.ledger.log import CLAIMS, Entry, Moment, Snapshot, seq_of
from graphmem.values.names import Kind, as_text

Row = tuple[Any, ...]
TableRows = Iterator[tuple[str, Row]]


def entity_node(id: int) -> str:
    return f"n{id:016x}"


def fact_edge(id: int) -> str:
    return f"f{id:016x}"


def number_of(id: str) -> int:
    """Of an entity's node, or a fact's edge."""
    return int(id[1:], 16)


class Nodes:
    """Turns entities and log entries into nodes, and the edges between them."""

    def __init__(self, snap: Snapshot, moment: Moment) -> None:
        self._snap, self._moment = snap, moment
        self.hidden = dict(snap.all("SELECT seq, max(whole) FROM hidden WHERE ns = ? GROUP BY 1", snap.ns))
        self.has_retractions = snap.one("SELECT 1 FROM retractions WHERE ns = ?", snap.ns) is not None
        self._public: dict[str, str] = {}

    def special(self) -> set[int]:
        """The entries that are hidden or retracted."""
        return {*self.hidden, *self._snap.column("SELECT seq FROM retractions WHERE ns = ?", self._snap.ns)}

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
        if self.hidden.get(entry.seq):
            return
        body = entry.body
        if entry.op == "observation" or (entry.op in CLAIMS and "observation" not in body):
            fields = claims.observation_fields(entry, entry.seq in self.hidden)
            yield "Observation", (*fields, entry.recorded, self._retracted(entry))
            if "action" in body:
                yield "CAUSED", (body["action"], entry.public_id)
        elif entry.op == "run":
            outcomes = runs.run_entries(self._snap, entry.seq, "outcome")
            ended: Any = [{}, *(o.body for o in outcomes if self._moment.sees(o.recorded, o.body["at"]))][-1]
            about = (ended.get("outcome"), ended.get("reward"), body.get("domain"), body.get("importance"))
            yield "Trajectory", (entry.public_id, None if entry.seq in self.hidden else body.get("task"), *about)
        elif entry.op == "lesson":
            yield from self._lesson(entry)
        elif entry.op == "action":
            body, run = runs.without_hidden(entry, self.hidden).body, self.public_id(body["run"])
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
        retraction = claims.retraction(self._snap, entry.seq, self._moment.known) if self.has_retractions else None
        return retraction.recorded if retraction else None

"""What a table has stored that was probably not meant. Each doubt is one warning in the report."""

from graphmem.facts import same_day
from graphmem.ingest.fact_columns import FactColumns
from graphmem.ingest.facts import FactRow
from graphmem.ingest.job import Job
from graphmem.ingest.sources import Source
from graphmem.ledger import bodies, claims, facts, loads
from graphmem.ledger.log import Entry
from graphmem.values import properties
from graphmem.values.columns import is_filled
from graphmem.values.errors import quoted


class Doubts:
    def __init__(self, job: Job, source: Source) -> None:
        self._job, self._tx, self._source, self._before = job, job.tx, source, job.tx.head.seq
        self._ends: list[tuple[int, int]] = []  # the line and the entry of each
        self._edges: set[int] = set()  # of the rows that may be events, though they are stored as states

    def note(self, row: FactRow, entry: Entry[bodies.Claim] | None = None) -> None:
        """For each row that is stored. One of the bulk path has no entry of its own."""
        said = row.said
        if said is None or (entry and entry.op == "end"):
            self._ends += [(row.line, entry.seq)] if entry else []
        elif (said.properties or said.observed) and not (said.start or said.end or said.at or row.id or said.source):
            edge = hash((said.subject, said.relation, said.object))
            if edge in self._edges and said.relation not in self._tx.definitions:
                self.warn(row.line, _REPEATED)
            self._edges.add(edge)

    def note_columns(self, rows: FactColumns) -> None:
        said = rows.said
        if (is_filled(said.properties) or is_filled(said.observed)) and None in said.start and None in said.at:
            for row in rows.rows():
                self.note(row)

    def warn(self, line: int, problem: str) -> None:
        self._job.warn_once(problem, f"{self._source.name} {self._source.unit} {line}: {problem}")

    def finish(self, repeated_events: set[int] | None) -> None:
        """When the rows are resolved. `repeated_events` are the keys of those that were known, if any are new."""
        tx = self._tx
        if idle := [line for line, seq in self._ends if not facts.has_ended_any(tx, tx.entry(seq))]:
            self.warn(idle[0], same_day.ENDED_NOTHING + (f"; so did {len(idle) - 1:,} more" if idle[1:] else ""))
        if repeated_events and not (self._source.path or self._job.source):
            self._check_frame(repeated_events)
        for old, new in loads.like_events(tx, self._before) if repeated_events is not None else ():
            if old.key not in (repeated_events or ()) and not claims.hidden_part(tx, old.seq) and _may_be_one(old, new):
                earlier = quoted(old.body["source"]) if "source" in old.body else "an earlier write"
                self._job.warn_once(
                    "equal events",
                    f"{self._source.name} has events that equal some from {earlier}, or seem to; they are stored, and "
                    "so count twice. If they are the same, retract one load. Only rows with ids are corrected",
                )
                break

    def _check_frame(self, repeated: set[int]) -> None:
        """A frame that has some events of an earlier one, but not all, may have nothing to do with it."""
        known = next((entry for key in repeated for entry in loads.seen(self._tx, key, self._before, most=1)), None)
        load = known and loads.containing(self._tx, known.seq)
        if load and not repeated.issuperset(self._tx.claim_keys(load.body["after"], load.seq)):
            advice = "are taken to be the same; if they are others, give each frame its own `source`"
            self._job.warn_once("frames", f"some events equal those of an earlier frame, and {advice}")


_REPEATED = (
    "an earlier row has this subject, relation and object, so the two are one fact, and do not add up. If each row is "
    'an event, retract this load, and map its time with columns={"at": ...} or call define(relation, events=True)'
)


def _may_be_one(old: Entry[bodies.Claim], new: Entry[bodies.Claim]) -> bool:
    """Of two events with the same ends and time: one source has changed its mind, or no property tells them apart."""
    if old.ref and new.ref and old.ref != new.ref and old.body.get("source") == new.body.get("source"):
        return False
    one, other = (properties.loosely(each.body.get("properties", {})) for each in (old, new))
    return old.body.get("source") == new.body.get("source") or all(other.get(k, v) == v for k, v in one.items())

"""The graph's rows with their past, so that one graph can answer for every moment.

Each is a row of `projection`, followed by the columns that `graph.layout.UNSEEN` lists for its table.
Former facts are rows of FACT too.
"""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import groupby, pairwise
from operator import itemgetter

from graphmem.ledger import entities, facts, runs
from graphmem.ledger.log import Entry, Moment, Snapshot, as_json, seq_of
from graphmem.ledger.projection import Nodes, Row, TableRows, entity_node, fact_edge
from graphmem.ledger.versions import Version
from graphmem.values.names import Kind
from graphmem.values.times import OPEN, UNKNOWN

Provenance = tuple[str | None, float | None]  # a claim's source and confidence


def provenance(claim: Entry) -> Provenance:
    confidence = claim.body.get("confidence")
    return claim.body.get("source"), None if confidence is None else float(confidence)


def fact_rows(snap: Snapshot, version: Version, after: int = UNKNOWN) -> Iterator[Row]:
    """One for each stretch of recorded time in which it had one provenance, of those that last beyond `after`."""
    ends = entity_node(version.subject), entity_node(version.object)
    valid = None if version.valid_from == UNKNOWN else version.valid_from, _closed(version.valid_to)
    for stated, group in groupby(_stretches(snap, version), itemgetter(2)):
        stretches = list(group)
        since, until = stretches[-1][0], stretches[0][1]
        if until <= after:
            return
        own = fact_edge(version.id), version.relation, *valid, version.recorded_from, _closed(until), *stated
        unseen = None if since == version.recorded_from else since, until != version.recorded_to or None
        yield *ends, *own, bool(version.is_event), version.properties or None, *unseen


def _stretches(snap: Snapshot, version: Version) -> Iterator[tuple[int, int, Provenance]]:
    """Back through a version's recorded time, with the provenance of the last claim that stated it in each stretch."""
    first, last = version.recorded_from, version.recorded_to
    waiting = sorted(facts.supports(snap, version), key=itemgetter(2))
    bounds = {first, last, *(time for _, *both in waiting for time in both if first < time < last)}
    stating: list[tuple[int, int]] = []
    for until, since in pairwise(sorted(bounds, reverse=True)):
        while waiting and waiting[-1][2] >= until:
            claim, start, _ = waiting.pop()
            heapq.heappush(stating, (-claim, start))
        while stating and stating[0][1] >= until:
            heapq.heappop(stating)
        yield since, until, provenance(snap.entry(-stating[0][0])) if stating else (None, None)


def lesson_key(seq: int, opened_by: int) -> str:
    """A lesson has a node for each time that it came to stand, so its id is no key."""
    return f"{seq}-{opened_by}"


def _closed(end: int) -> int | None:
    return None if end == OPEN else end


class History:
    def __init__(self, snap: Snapshot) -> None:
        self._snap, self.nodes = snap, Nodes(snap, Moment())

    def entities(self, found: Iterable[tuple[entities.Known, bool]], among: Collection[int] | None = None) -> TableRows:
        """Each comes with whether a believed fact names it. `among` has their ids, if they are few."""
        sql = "SELECT entity, recorded, type FROM types WHERE ns = ?1 AND {} ORDER BY entity, seq"
        where = "?2 = '[]'" if among is None else "entity IN (SELECT value FROM json_each(?2))"
        types = defaultdict[int, list[list[object]]](list)
        for id, *typed in self._snap.all(sql.format(where), self._snap.ns, as_json(list(among or ()))):
            types[id].append(typed)
        for entity, is_believed in found:
            table, row = self.nodes.entity(entity, is_believed)
            past = types.get(entity.id, []) if entity.kind == Kind.THING else []
            typed_at = max(past, key=itemgetter(0))[0] if past else None
            yield table, (*row, typed_at, as_json(past) if len(past) > 1 else None)

    def entry(self, entry: Entry) -> TableRows:
        """Of a text, a claim, a step or a run."""
        body = entry.body
        for table, row in self.nodes.rows(entry):
            if table == "Observation":
                run = self.nodes.public_id(body["run"]) if "run" in body else None
                yield table, (*row, run, self._retractions(entry))
            elif table == "Trajectory":
                yield table, (*row, entry.recorded, body["at"], self._outcomes(entry))
            elif table == "Action":
                yield table, (*row, entry.recorded)
            elif table != "CAUSED" or not self.nodes.hidden.get(seq_of(body["action"])):
                yield table, row

    def _retractions(self, entry: Entry) -> str | None:
        sql = "SELECT recorded_from, recorded_to FROM retractions WHERE ns = ? AND seq = ? ORDER BY retraction"
        periods = self._snap.all(sql, self._snap.ns, entry.seq) if self.nodes.has_retractions else None
        return as_json(periods) if periods else None

    def _outcomes(self, run: Entry) -> str:
        """With the times of its hidden entries, since it went on then too."""
        snap = self._snap
        sql = f"SELECT seq FROM run_entries t WHERE ns = ? AND run = ? AND {runs.WHOLLY_HIDDEN}"
        hidden = snap.several(snap.column(sql, snap.ns, run.seq)) if self.nodes.hidden else ()
        outcomes = [
            (each.recorded, each.body["at"], each.body.get("outcome"), each.body.get("reward"))
            for each in runs.run_entries(snap, run.seq, "outcome")
        ]
        return as_json(
            [outcomes, [(each.recorded, each.body.get("observed_at", each.body.get("at"))) for each in hidden]]
        )

    def lessons(self, after: int = 0) -> TableRows:
        """Those after a place in the log. An edge to a lesson goes to each node of it that stood meanwhile."""
        snap = self._snap
        sql = """SELECT seq, opened_by, recorded_from, recorded_to FROM lessons t WHERE ns = ? AND {}
                 AND NOT EXISTS (SELECT 1 FROM hidden WHERE ns = t.ns AND seq = t.seq)"""
        periods = cache(lambda id: snap.all(sql.format("id = ?"), snap.ns, id))
        for seq, opened_by, since, until in snap.all(sql.format("seq > ?"), snap.ns, after):
            key = lesson_key(seq, opened_by)
            for table, row in self.nodes.rows(snap.entry(seq)):
                if table == "Lesson":
                    yield table, (*row, key, since, _closed(until))
                elif table == "LEARNED_FROM":
                    yield table, (key, row[1])
                else:
                    others = (each for each in periods(row[1]) if each[2] < until and since < each[3])
                    yield from ((table, (key, lesson_key(*each[:2]))) for each in others)

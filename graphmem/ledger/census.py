"""What the graph of a moment has, counted in the ledger's own tables. What is forgotten or erased is left out."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from graphmem.ledger import facts, lessons
from graphmem.ledger.log import ALL_TIME, Moment, Snapshot, as_json, or_latest, recorded_sql, seq_of
from graphmem.ledger.projection import Nodes, Row
from graphmem.ledger.versions import Version
from graphmem.values.times import OPEN, UNKNOWN


class Totals(NamedTuple):
    """Of one relation. All but the first are of the facts in the graph."""

    all_time: int = 0
    facts: int = 0
    standing: int = 0
    first_start: int | None = None
    last_start: int | None = None
    last_end: int | None = None
    unknown_starts: int = 0
    open_ends: int = 0


class End(NamedTuple):
    """An entity at one end of a relation, with how many facts it has there."""

    entity: int
    facts: int
    standing: int


def _holds(moment: Moment) -> str:
    """`facts.holds`, as SQL."""
    since, until = moment.period
    return f"(valid_from < {until} AND valid_to > iif(is_event, {moment.earliest}, {since}))"


class Census:
    """Of the graph of the moment `graph`. A fact stands if it holds at `now`, or is an event that has happened."""

    def __init__(self, snap: Snapshot, graph: Moment, now: Moment) -> None:
        self._snap, self._graph, self._known = snap, graph, or_latest(graph.known)
        self._in_graph, self._stands = _holds(graph), _holds(now)
        self._believed = f"recorded_to > {self._known}"
        # SQL cannot tell what is left to see of a fact with hidden evidence, so that is worked out and passed in.
        remains = facts.versions(snap, only_hidden=True) if snap.head.has_hidden else ()
        self._remains = as_json(
            [each._asdict() | {"relation": each.relation.encode().hex().upper()} for each in remains]
        )

    def relations(self) -> dict[str, Totals]:
        inside = self._in_graph
        rows = self._select(
            f"""SELECT relation, count(*), sum({inside}), sum({self._stands}),
                min(valid_from) FILTER (WHERE {inside} AND valid_from > {UNKNOWN}),
                max(valid_from) FILTER (WHERE {inside} AND valid_from > {UNKNOWN}),
                max(valid_to) FILTER (WHERE {inside} AND valid_to < {OPEN}),
                sum({inside} AND valid_from = {UNKNOWN}), sum({inside} AND valid_to = {OPEN})
                FROM versions WHERE {self._believed} GROUP BY relation"""
        )
        return {relation: Totals(*totals) for relation, *totals in rows}

    def ends(self, end: str) -> dict[str, list[End]]:
        """For each relation, the entities that are its "subject", or its "object"."""
        found = defaultdict(list)
        for relation, *counted in self._select(
            f"""SELECT relation, {end}, count(*), sum({self._stands}) FROM versions
                WHERE {self._believed} AND {self._in_graph} GROUP BY {end}, relation"""
        ):
            found[relation].append(End(*counted))
        return found

    def properties(self) -> Iterator[tuple[str, str, int]]:
        """Each relation with each set of properties that it has, as text, and the number of facts."""
        return self._select(
            f"""SELECT relation, properties, count(*) FROM versions
                WHERE properties != '' AND {self._believed} AND {self._in_graph} GROUP BY 1, 2"""
        )

    def former_facts(self) -> list[tuple[int, int]]:
        """The two ends of each."""
        return list(
            self._select(f"SELECT subject, object FROM versions WHERE NOT {self._believed} AND {self._in_graph}")
        )

    def sources(self) -> tuple[int, int, dict[str, list[Row]]]:
        """The number of SUPPORTS; that of the records of direct claims which no step used; and all the other rows."""
        snap, nodes = self._snap, Nodes(self._snap, self._graph)
        entries = [entry for entry in snap.entries(ops=("observation", "action", "run")) if nodes.sees(entry)]
        used = {seq_of(link[0]) for entry in entries if entry.op == "action" for link in entry.body.get("links", ())}
        supports = f"supports WHERE ns = ?1 AND NOT hidden AND recorded_from <= {self._known} AND {self._believed}"
        cited, wanted = set(used), "1"
        if self._graph.period != ALL_TIME:  # it has the evidence for its facts, whenever that was observed
            supports += f" AND fact IN (SELECT id FROM versions WHERE {self._in_graph})"
            wanted = f"seq IN (SELECT claim FROM {supports})"
            sql = f"SELECT observation FROM claim_rows WHERE ns = ?1 AND observation IS NOT NULL AND {wanted}"
            cited.update(seq for (seq,) in self._select(sql))
        elif self._graph.known is not None:
            wanted = f"{recorded_sql('?1', 'seq')} <= {self._known}"
        records = f"""claims WHERE ns = ?1 AND observation IS NULL AND {wanted}
                      AND seq NOT IN (SELECT seq FROM hidden WHERE ns = ?1 AND whole)
                      AND seq NOT IN (SELECT value FROM json_each(?3))"""
        sql = f"SELECT (SELECT count(*) FROM {supports}), (SELECT count(*) FROM {records})"
        ((supporting, unused),) = self._select(sql, as_json(list(used)))
        entries += snap.several(list(cited - {entry.seq for entry in entries}))
        rows = defaultdict[str, list[Row]](list)
        for entry in [*entries, *lessons.standing(snap, self._graph)]:
            for table, row in nodes.rows(entry):
                rows[table].append(row)
        return supporting, unused, rows

    def _select(self, sql: str, *parameters: object) -> Iterator[Any]:
        """`sql` may read `versions`: each visible version of a fact that had been recorded by the known time."""
        where = f"ns = ?1 AND NOT {facts.HIDDEN_EVIDENCE}" if self._snap.head.has_hidden else "ns = ?1"
        shared = "id, subject, relation, object, valid_from, valid_to, recorded_from"
        passed = {name: f"json_extract(value, '$.{name}')" for name in Version._fields}
        # SQLite's JSON functions would stop at a NUL in a name.
        passed["relation"] = f"(SELECT relation FROM relations WHERE ns = ?1 AND hex(relation) = {passed['relation']})"
        return self._snap.db.execute(
            f"""WITH every ({", ".join(passed)}) AS (
                    SELECT {shared}, {OPEN}, properties, lane < 0 FROM facts f WHERE {where}
                    UNION ALL SELECT {shared}, recorded_to, properties, is_event FROM former_facts f WHERE {where}
                    UNION ALL SELECT {", ".join(passed.values())} FROM json_each(?2)
                ), versions AS (SELECT * FROM every WHERE recorded_from <= {self._known}) {sql}""",
            (self._snap.ns, self._remains, *parameters),
        )

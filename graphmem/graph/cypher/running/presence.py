"""Whether a view has a node or an edge, where that depends on others. Only those that a query meets are checked."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import orjson

from graphmem.graph.cypher.functions import dates
from graphmem.graph.cypher.planning import viewing
from graphmem.graph.cypher.running import arrow
from graphmem.graph.cypher.running.graph import MAX_LISTED, Graph
from graphmem.graph.cypher.values import Element
from graphmem.graph.layout import BEGAN, PAST, RUN, SINCE

_FACTS_OF = ("(n:Entity)-[e:FACT]->(m:Entity)", "(m:Entity)-[e:FACT]->(n:Entity)")


class Presence:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._outlook, self._moment = graph, graph.catalog.outlook, graph.view.moment
        self._answers: dict[Element, bool] = {}
        self._believed = set[Element]()
        self._runs: dict[str, bool] = {}

    def shown(self, elements: Sequence[Element]) -> list[bool]:
        """They are of one table, have passed its `viewing.conditions`, and have its `viewing.CHECKED_BY`."""
        if new := set(elements) - self._answers.keys():
            checks: dict[str, Callable[[set[Element]], Collection[Element]]] = {
                "Entity": self._entities,
                "SUPPORTS": self._supports,
                "Observation": self._observations,
                "Action": lambda steps: self._of_runs(steps, "trajectory"),
                "Trajectory": lambda runs: self._of_runs(runs, "id"),
            }
            self._answers |= dict.fromkeys(new, False) | dict.fromkeys(checks[elements[0].table](new), True)
        return list(map(self._answers.__getitem__, elements))

    def believed(self, nodes: Sequence[Element | None]) -> list[bool | None]:
        """Whether each is an end of one of the view's FACTs. None for what is no entity."""
        self.shown(entities := [each for each in nodes if isinstance(each, Element) and each.table == "Entity"])
        found = {each: each in self._believed for each in entities}
        return [found.get(each) if isinstance(each, Element) else None for each in nodes]

    def _edges(self, pattern: str, nodes: Collection[Element], where: list[str], returns: str) -> Iterator[Any]:
        """The rows of a pattern that leads from `n`, one of these nodes, by `e` to `m`."""
        for condition, given in self._graph.restrictions("n", nodes) if nodes else ():
            text = f"MATCH {pattern} WHERE {' AND '.join([condition, *where])} HINT (n JOIN e) JOIN m RETURN {returns}"
            yield from zip(*map(arrow.values, self._graph.ask(text, given).columns), strict=True)

    def _entities(self, nodes: set[Element]) -> set[Element]:
        """Those at an end of a fact, present or former."""
        found, known = set[Element](), self._graph.elements["Entity"]
        where, believed = viewing.ever_believed(self._outlook, "e"), viewing.believed(self._outlook, "e")
        for pattern in _FACTS_OF if self._graph.has_rows(["FACT"]) else ():
            for offset, holds in self._edges(
                pattern, nodes - self._believed, where, f"DISTINCT offset(id(n)), {believed}"
            ):
                found.add(known[offset])
                if holds:
                    self._believed.add(known[offset])
        return found

    def _facts_of(self, subjects: set[Element]) -> set[str]:
        where = viewing.ever_believed(self._outlook, "e")
        return {id for (id,) in self._edges(_FACTS_OF[0], subjects, where, "e.id")}

    def _supports(self, edges: set[Element]) -> list[Element]:
        """Those of the view's facts, present or former."""
        facts = self._facts_of({each.ends[1] for each in edges})
        return [each for each in edges if each.columns["fact"] in facts]

    def _observations(self, nodes: set[Element]) -> set[Element]:
        """The texts of the view's time; and of any time, its facts' evidence and what its steps used."""
        times, graph = self._graph.view.parameters, self._graph
        found = {
            each
            for each in nodes
            if each.columns["kind"] != "record"
            and each.columns["recorded_at"] <= times["view_known"]
            and each.columns["observed_at"] <= times["view_last"]
            and (each.columns[RUN] or each.columns["observed_at"] >= times["view_earliest"])
        }
        if self._outlook.is_window:
            in_runs = {each for each in found if each.columns[RUN]}
            found -= in_runs.difference(self._of_runs(in_runs, RUN))
        known = graph.elements["Observation"]
        if (rest := nodes - found) and graph.has_rows(["INFORMED"]):
            where = viewing.conditions(self._outlook, "Action", "m")
            pattern = "(n:Observation)-[e:INFORMED]->(m:Action)"
            used = list(self._edges(pattern, rest, where, "DISTINCT offset(id(n)), m.trajectory"))
            self._look_at_runs({run for _, run in used} if self._outlook.is_window else set())
            found.update(known[offset] for offset, run in used if self._runs.get(run, True))
        if (rest := nodes - found) and graph.has_rows(["SUPPORTS"]):
            where = viewing.conditions(self._outlook, "SUPPORTS", "e")
            pattern = "(n:Observation)-[e:SUPPORTS]->(m:Entity)"
            if stated := list(self._edges(pattern, rest, where, "offset(id(n)), e.fact, offset(id(m)), m.id")):
                offsets, facts, subjects, ids = map(list, zip(*stated, strict=True))
                shown = self._facts_of(set(graph.made("Entity", subjects, {"id": ids})))
                found.update(known[offset] for offset, fact in zip(offsets, facts, strict=True) if fact in shown)
        return found

    def _of_runs(self, nodes: set[Element], column: str) -> list[Element]:
        self._look_at_runs({each.columns[column] for each in nodes})
        return [each for each in nodes if self._runs[each.columns[column]]]

    def _look_at_runs(self, ids: set[str]) -> None:
        """A window has the runs that had begun by its end, and were not yet over at its start."""
        moment, ids = self._moment, ids - self._runs.keys()
        self._runs |= dict.fromkeys(ids, False)
        older, begun = set[str](), viewing.conditions(self._outlook, "Trajectory", "n")
        for id, began, past in self._nodes("Trajectory", "id", ids, begun, f"n.id, n.{BEGAN}, n.{PAST}"):
            later = (time for entries in orjson.loads(past) for recorded, time, *_ in entries if moment.knows(recorded))
            if max([dates.to_micros(began), *later]) >= moment.earliest:
                self._runs[id] = True
            else:
                older.add(id)
        for table, run, recorded, time in (
            ("Action", "trajectory", SINCE, "placed_at"),
            ("Observation", RUN, "recorded_at", "observed_at"),
        ):
            where = [f"n.{recorded} <= $view_known", f"n.{time} >= $view_earliest"]
            went_on = {id for (id,) in self._nodes(table, run, older, where, f"DISTINCT n.{run}")}
            self._runs |= dict.fromkeys(went_on, True)
            older -= went_on

    def _nodes(self, table: str, column: str, ids: set[str], where: list[str], returns: str) -> list[Any]:
        """The rows of those with one of these ids in a column, which `returns` gives first."""
        if not ids or not self._graph.has_rows([table]):
            return []
        given = {"ids": sorted(ids)} if len(ids) <= MAX_LISTED else {}
        among = f"n.{column} IN $ids" if given else f"n.{column} IS NOT NULL"
        found = self._graph.ask(f"MATCH (n:{table}) WHERE {' AND '.join([among, *where])} RETURN {returns}", given)
        return [row for row in zip(*map(arrow.values, found.columns), strict=True) if row[0] in ids]

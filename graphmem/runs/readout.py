"""Facts with their evidence and chains: found in Cypher, then filled in from the ledger."""

from collections import defaultdict
from typing import Any

from graphmem.facts import reading
from graphmem.graph.cypher import execution, named
from graphmem.graph.projection import Projection
from graphmem.ledger import claims, facts, runs
from graphmem.ledger.log import Moment, Snapshot, seq_of
from graphmem.ledger.projection import entity_node
from graphmem.ledger.transaction import Ledger
from graphmem.values.records import Observation
from graphmem.values.rows import Rows
from graphmem.values.steps import Readout, Step


def read_out(
    ledger: Ledger, graph: Projection, view: Moment, moment: Moment, subjects: list[int | None], relation: str | None
) -> Rows[Readout]:
    found: Rows[Readout] = Rows((), Readout)
    loaded: dict[str, Step] = {}  # so that each run is loaded once, however many chains pass through it

    def step(snap: Snapshot, action: str) -> Step:
        if action not in loaded:
            run = snap.entry(seq_of(snap.entry(seq_of(action)).body["run"]))
            loaded.update({each.id: each for each in runs.steps(run, runs.seen(snap, run, Moment(None, moment.known)))})
        return loaded[action]

    for subject in subjects:
        given = {"subject": None if subject is None else entity_node(subject), "relation": relation}
        text = named.get("facts_with_chains").without({name for name, value in given.items() if value is None})
        with graph.lock, graph.current() as current:  # one snapshot for both halves, whatever is written meanwhile
            rows = execution.execute(current, text, given, view, moment, None, None)
            snap = current.snapshot
            by_fact: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
            for row in rows:
                by_fact[row["id"]].append(row)
            held = reading.in_order(facts.select(snap, moment, subject, relation, happened=True))
            loaded.clear()  # this is another snapshot
            for fact in reading.to_facts(ledger, snap, held, moment.known):
                ids = set(by_fact[fact.id][0]["evidence"])
                stated = [snap.find(id, "observation") for id in ids]
                stated.sort(key=lambda entry: (entry.body["observed_at"], entry.seq))
                evidence = (claims.observation(snap, entry) for entry in stated)
                actions = dict.fromkeys(row["action"] for row in by_fact[fact.id] if row["action"])
                found.append(Readout(fact, Rows(evidence, Observation), Rows((step(snap, id) for id in actions), Step)))
    return found

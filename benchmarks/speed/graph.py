"""Cypher, beside the bare engine: the same prepared statements on the same graph, with its rows fetched."""

import random
import shutil
from unittest.mock import patch

from benchmarks.speed import bare
from benchmarks.speed.facts import people
from benchmarks.speed.measure import paired, peak_megabytes, report, timed
from graphmem import Memory
from graphmem.graph import loading
from graphmem.graph.engine import Engine
from graphmem.ledger import bulk

SLOT = "MATCH (:Entity {id: $id})-[f:FACT]->(o:Entity) WITH f, o WHERE active(f) RETURN f.relation, o.name"


def in_engine(view, function):
    with view._graph().current(parts=()) as graph:
        return graph.engine.call(function)


def both_peaks(mem):
    """Of this process and the engine's, added."""
    return peak_megabytes() + in_engine(mem, bare.peak)


def node(mem, name):
    return {"id": mem.facts(name)[0].subject_id}


def rebuild(folder, size):
    import pandas  # noqa: F401 - the engine imports it for its first COPY, which the bare side should not pay for

    shutil.rmtree(folder / "store" / "graph-cache", ignore_errors=True)
    with Memory(folder / "store") as mem:
        seconds, peak = timed(mem.cypher, SLOT, node(mem, "Person 1")), both_peaks(mem)
        with mem._ledger.read() as snap:
            arrow = loading.to_arrow(bulk.Parts(snap).facts(), layout := loading.layout_of({}, {}))
    (folder / "bare").mkdir()
    engine = Engine(folder / "bare" / "graph")
    for table in loading.tables(layout, ["facts"]).values():
        engine.run(table.ddl(table.properties))
    copy = sum(timed(engine.copy, name, rows) for name, rows in arrow.items()) + timed(engine.run, "CHECKPOINT")
    engine.close()
    shutil.rmtree(folder / "bare")
    with patch("benchmarks.speed.measure.peak_megabytes", lambda: peak):
        report("Cypher: rebuild", [seconds], [copy], "bare COPY")


def reopened(folder, size):
    with Memory(folder / "store") as mem:
        report("Cypher: first, from the cache", [timed(mem.cypher, SLOT, node(mem, "Person 1"))])


def cypher(folder, size):
    with Memory(folder / "store") as mem:
        ids = [node(mem, who) for who in people(size, 300)]
        in_engine(mem, bare.note_reads)
        pairs = [(timed(mem.cypher, SLOT, id), in_engine(mem, bare.repeat_reads)) for id in ids]
        report("Cypher: anchored", *paired(pairs), "bare engine")
        jobs = [f"job-{random.randrange(10**9)}" for _ in range(51)]
        with mem.record("Follow the jobs") as run:
            for number in range(50):
                run.step(
                    "get", {"id": jobs[number]}, {"id": jobs[number], "status": "done", "next_id": jobs[number + 1]}
                )
        assert len(mem.readout(jobs[49], "status")[0].chain) == 50
        in_engine(mem, bare.note_reads)
        pairs = [(timed(mem.readout, jobs[49], "status"), in_engine(mem, bare.repeat_reads)) for _ in range(40)]
        report("readout with a 50-step chain", *paired(pairs), "bare engine")
        after = []
        with patch.object(loading, "fill", side_effect=AssertionError("the graph was rebuilt")):
            for who, id in zip(people(size, 300), ids, strict=True):
                mem.add(who, "lives_in", f"Hamlet {random.random()}")
                after.append(timed(mem.cypher, SLOT, id))
        report("Cypher: after one write", after)


def hub(folder, size):
    with Memory(folder / "hub") as mem:
        with mem.batch():
            for number in range(size * (not mem.status()["claims"])):
                mem.add("Hub", "knows", f"v{number}", valid_from="2020")
        leaf = "MATCH (:Entity {id: $id})<-[f:FACT]-(s:Entity) WITH f, s WHERE active(f) RETURN s.name"
        after = []
        for fact in random.sample(mem.facts("Hub"), 101):
            mem.end("Hub", "knows", fact.object)
            after.append(timed(mem.cypher, leaf, {"id": fact.object_id}))
        report("Cypher: after a write to a hub", after[1:])


def soak(folder, size):
    """Writes that supersede, each followed by a query, on a thousand subjects."""
    shutil.rmtree(folder / "soak", ignore_errors=True)
    with Memory(folder / "soak") as mem:

        def both(number):
            mem.add(who := f"Person {number % 1000}", "lives_in", f"City {number % 997}")
            assert [row["o.name"] for row in mem.cypher(SLOT, node(mem, who))] == [f"City {number % 997}"]

        seconds, peaks = [], []
        for number in range(size):
            seconds.append(timed(both, number))
            if (number + 1) % (size // 10) == 0:
                peaks.append(f"{both_peaks(mem):.0f}")
        report("a write and a query, in turn", seconds, note=f"MB after each tenth: {' '.join(peaks)}")

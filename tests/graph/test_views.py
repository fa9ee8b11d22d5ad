"""Every view asks the one graph, and sees in it just what its own moment has."""

import logging
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import pytest

from graphmem import Memory, Name, QueryError
from graphmem.graph.loading import own_tables
from tests.graph import moments
from tests.graph.lives import Life

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@pytest.fixture
def builds(caplog):
    caplog.set_level(logging.DEBUG, "graphmem")
    return lambda: sum("built a graph" in message for message in caplog.messages)


def expected(view):
    """Each table's rows, and the ids of the entities that have their types as labels."""
    rows = defaultdict(list)
    with view._ledger.read() as snap:
        for table, row in moments.rows(snap, view._moment):
            rows[table].append(row)
    found = {"typed": Counter(row[0] for row in rows["Entity"] if row[-1] and row[2] == "thing")}
    for name, table in own_tables().items():
        ends = [{row[0] for row in rows[end]} for end in table.ends]
        kept = (row for row in rows[name] if all(id in ids for id, ids in zip(row, ends, strict=False)))
        found[name] = Counter(row[: len(ends) + len(table.own)] for row in kept)
    return found


def seen(view, whole):
    """By returning whole nodes and edges, or their columns."""
    found = {"typed": Counter(row["id"] for row in view.cypher("MATCH (n:thing) RETURN n.id AS id"))}
    for name, table in own_tables().items():
        pattern, ends = (f"(a)-[x:{name}]->(b)", ["a.id", "b.id"]) if table.ends else (f"(x:{name})", [])
        columns = ["x"] if whole else [f"x.{column}" for column in table.own]
        found[name] = Counter()
        for row in view.cypher(f"MATCH {pattern} RETURN {', '.join(ends + columns)}"):
            values = [*map(row.get, ends), *map(row["x"].get, table.own)] if whole else row.values()
            micros = ((each - EPOCH) // timedelta(0, 0, 1) if isinstance(each, datetime) else each for each in values)
            found[name][tuple(micros)] += 1
    return found


def check(view, whole):
    ours, theirs = seen(view, whole), expected(view)
    differences = {name: (ours[name] - rows, rows - ours[name]) for name, rows in theirs.items() if ours[name] != rows}
    assert differences == {}, view


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 9))])
def test_every_table_is_right_in_every_view_as_the_graph_catches_up(store, seed, request):
    if seed % 3 != 1:
        request.getfixturevalue("all_in_bulk")
    with Memory(store if seed % 2 else None) as mem:
        life = Life(mem, seed)
        for number in range(60):
            life.live(*["consolidate"] * (seed and number % 25 == 24))
            if life.chance.random() < 0.6:
                mem.cypher("MATCH ()-[u:SUPPORTS]->() RETURN count(*)")
            if number % 15 == 14:
                for view in (mem, life.view(), life.view(), life.view()):
                    check(view, whole=life.chance.random() < 0.5)
                assert mem._graph().differences() == []


def test_views_build_no_graph_and_start_no_process(mem, builds):
    first = mem.add(Name("Ann", type="person"), "lives_in", "Leeds", valid_from="2020")
    mem.add("Ann", "lives_in", "York", valid_from="2023")
    homes = "MATCH (:person)-[:lives_in]->(c) RETURN c.name AS city ORDER BY city"
    views = [mem, mem.as_of(valid_at="2021"), mem.as_of(known_at=first.recorded_at), mem.during("2019", "2024")]
    cities = [[row["city"] for row in view.cypher(homes)] for view in views]
    assert cities == [["York"], ["Leeds"], ["Leeds"], ["Leeds", "York"]]
    assert builds() == 1


def test_forgetting_and_restoring_need_no_rebuild(mem, builds):
    everything = "MATCH (n) OPTIONAL MATCH (n)-[e]->() RETURN n, e"
    mem.add("Ann", "likes", "tea")
    secret = mem.add("Ann", "treated_for", "gout", source="clinic")
    with mem.record("Book a visit") as run:
        run.step("book", {}, "done", used=[secret])
    mem.add("Ann", "likes", "jam")
    views = [mem, mem.as_of(known_at=secret.recorded_at), mem.during()]
    before = [sorted(map(repr, view.cypher(everything))) for view in views]
    assert all("gout" in str([dict(row["n"]) for row in view.cypher(everything)]) for view in views)
    mem.forget(secret)
    for view in views:
        shown = str([(dict(row["n"]), dict(row["e"] or {})) for row in view.cypher(everything)])
        assert [word for word in ("gout", "clinic", "treated_for") if word in shown] == []
    mem.restore(secret)
    assert [sorted(map(repr, view.cypher(everything))) for view in views] == before
    assert builds() == 1
    assert mem.verify().ok


def test_a_table_is_loaded_when_a_query_first_needs_it(store, builds):
    with Memory(store) as mem:
        mem.add("Ann", "likes", "tea")
        assert len(mem.cypher("MATCH ({name: 'Ann'})-->(x) RETURN x")) == 1
        assert "texts" not in mem._graph()._state.parts
        mem.add("Ann", "likes", "jam")
    for count in (2, 3):
        with Memory(store) as mem:
            assert len(mem.cypher("MATCH (o)-[:SUPPORTS]->() RETURN o")) == count
            mem.add("Ann", "likes", count)
            assert mem.verify().ok
    assert builds() == 1


def test_a_small_graph_is_never_written_to_disk(tmp_path):
    with Memory(tmp_path / "store") as mem:
        mem.add("Ann", "likes", "tea")
        assert len(mem.cypher("MATCH ()-[f:likes]->() RETURN f")) == 1
    assert not (tmp_path / "store" / "graph-cache").exists()


def test_procedures_describe_every_table_though_it_has_no_rows(mem):
    mem.add("Ann", "paid", "Bob", at="2024", properties={"amount": 1})
    assert {row["name"] for row in mem.cypher("CALL show_tables() RETURN name")} == own_tables().keys()
    columns = [row["name"] for row in mem.as_of().cypher("CALL table_info('FORMER_FACT') RETURN name")]
    assert columns == [*own_tables()["FACT"].own, "amount"]
    with pytest.raises(QueryError, match="Nothing does not exist"):
        mem.cypher("CALL table_info('Nothing') RETURN *")

import random
from datetime import datetime
from itertools import product

import networkx as nx
import pyarrow as pa
import pytest

from graphmem import Edge, InputError, Memory, Name, Node, NotFoundError, Path, Value
from graphmem.values.resources import EXAMPLES
from tests.support import utc

pytestmark = pytest.mark.both_logs


@pytest.fixture
def team(mem):
    mem.ingest(EXAMPLES / "team.csv")
    return mem


def names(hops):
    return [hop.name for hop in hops]


def test_neighbours_by_relation_direction_and_time(team):
    assert [(hop.name, hop.direction) for hop in team.neighbours("alice", "knows")] == [("Carol", "out"), ("Bob", "in")]
    assert names(team.neighbours("Alice", ["lives_in", "reports_to"], direction="out")) == ["Berlin", "Dana"]
    assert names(team.as_of(valid_at="2022").neighbours("Northwind", direction="in")) == ["Alice", "Bob"]
    assert names(team.as_of(known_at="2024-05").neighbours("Bob", "works_at")) == ["Northwind"]
    assert team.neighbours("London") == []
    with pytest.raises(NotFoundError, match="did you mean 'Alice'"):
        team.neighbours("Alcie")
    with pytest.raises(NotFoundError):
        team.as_of(known_at="2024-05").neighbours("Dana")
    with pytest.raises(InputError, match="direction"):
        team.neighbours("Alice", direction="up")


def test_a_subgraph_has_the_facts_among_its_entities(team):
    assert {(f.subject, f.object) for f in team.subgraph("Dana")} == {
        ("Alice", "Dana"),
        ("Dana", "Northwind"),
        ("Alice", "Northwind"),
    }
    assert [f.relation for f in team.subgraph("Alice", "Bob", hops=0)] == ["knows"]
    assert set(team.subgraph("Dana", hops=9)) == set(team.facts())


def test_no_path_passes_through_a_literal(mem):
    for order in ("A", "B"):
        mem.add(order, "status", Value("open"))
    assert (mem.shortest_path("A", "B"), names(mem.shortest_path("A", Value("open"))), mem.shortest_path("A", "A")) == (
        None,
        ["open"],
        [],
    )


@pytest.mark.parametrize("seed", range(6))
def test_paths_agree_with_networkx_and_with_a_simulation(mem, seed):
    chance, people = random.Random(seed), list("ABCDEFG")
    for person in [*people, *people]:
        start = chance.randrange(2000, 2010)
        mem.add(person, "knows", chance.choice(people), valid_from=start, valid_to=start + chance.randint(1, 6))
    view = mem.as_of(valid_at=2006)
    lengths = dict(nx.all_pairs_shortest_path_length(view.to_networkx()))
    for source, target in product(people, people):
        if source == target:
            continue
        path = view.shortest_path(source, target, direction="out")
        assert (path and len(path)) == lengths.get(source, {}).get(target)
        reached = {source: 2003}
        for year in range(2003, 2012):
            graph = mem.as_of(valid_at=year).to_networkx()
            reached = {other: year for one in reached if one in graph for other in nx.descendants(graph, one)} | reached
        hops = mem.time_respecting_path(source, target, since=2003, until=2012)
        assert (hops and hops[-1].at.year) == reached.get(target)
        assert all(hop.fact.valid_from <= hop.at < hop.fact.valid_to for hop in hops or ())
        assert [hop.at for hop in hops or ()] == sorted(hop.at for hop in hops or ())


def test_a_period_is_half_open(team):
    def homes(**period):
        return [fact.object for fact in team.overlapping("Alice", "lives_in", **period)]

    assert (homes(until="2024-03"), homes(since="2024-03"), homes(since="2024", until="2025")) == (
        ["London"],
        ["Berlin"],
        ["London", "Berlin"],
    )
    with pytest.raises(InputError, match="after since"):
        homes(since="2025", until="2024")


def test_a_diff_on_each_axis(team):
    assert [
        (d.change, d.relation, d.before and d.before.object, d.after and d.after.object)
        for d in team.diff("2024-02", "2024-05", subject="Alice")
    ] == [
        ("added", "knows", None, "Carol"),
        ("changed", "lives_in", "London", "Berlin"),
        ("removed", "local_gym", "Ironworks", None),
        ("changed", "reports_to", "Bob", "Dana"),
    ]
    assert [(d.change, d.was, d.now) for d in team.diff("2024-05", axis="known", subject="Bob")] == [
        ("added", "", "Helios [2024-03-01..)"),
        ("changed", "Northwind [2019-10-01..)", "Northwind [2019-10-01..2024-03-01)"),
    ]
    assert team.as_of(known_at="2024-05").diff("2024-05", "2030", axis="known") == team.diff("2030", "2031") == []


def test_versions_stop_at_what_a_view_knows(team):
    assert [(f.object, f.recorded_to) for f in team.versions("Bob", "works_at")] == [
        ("Northwind", utc(2024, 6, 10)),
        ("Northwind", None),
        ("Helios", None),
    ]
    assert [(f.object, f.recorded_to) for f in team.as_of(known_at="2024-05").versions("Bob", "works_at")] == [
        ("Northwind", None)
    ]


def test_networkx_and_back_keeps_namesakes_types_literals_and_times(mem, tmp_path):
    mem.add(Name("Paris", type="city"), "population", 2_100_000, valid_from="2020", valid_to="2999")
    mem.add(Name("Paris", type="person"), "says", Value("Paris"))
    mem.add("a<b>&\x01", "flag", True)
    mem.add("a<b>&\x01", "count", 1)
    graph = mem.to_networkx()
    assert type(graph) is nx.MultiDiGraph and len(graph) == 7 and {"Paris", "Paris (2)", "Paris (3)"} <= set(graph)
    with Memory() as copy:
        assert copy.from_networkx(graph) == 4
        assert {(str(f), f.subject_id, f.object_id) for f in copy.history(relation="population")} == {
            (str(f), f.subject_id, f.object_id) for f in mem.history(relation="population")
        }
        assert sorted(map(str, copy.history())) == sorted(map(str, mem.history())) and len(copy.to_networkx()) == 7
    assert mem.export(tmp_path / "g.graphml") == 4
    read = nx.read_graphml(tmp_path / "g.graphml")
    assert len(read) == 7 and "a<b>&\ufffd" in dict(read.nodes(data="label")).values()
    assert "2999-01-01T00:00:00+00:00" in [end for *_, end in read.edges(data="valid_to")]


def test_a_foreign_graph_loads_whole_or_not_at_all(mem):
    karate = nx.karate_club_graph()
    with pytest.raises(InputError, match="relation="):
        mem.from_networkx(karate)
    assert mem.facts() == []
    mem.from_networkx(karate, relation="knows")
    weights = mem.cypher("MATCH ()-[f:FACT {relation: 'knows'}]->() RETURN sum(f.weight) AS total")
    assert weights == [{"total": karate.to_directed().size("weight")}]  # an undirected edge is a fact each way
    assert mem.entity("0").properties == {"club": "Mr. Hi"}
    assert nx.is_isomorphic(nx.Graph(mem.facts(relation="knows").to_networkx()), karate)


def test_a_trajectory_converts_to_networkx(mem):
    run = mem.trajectory(mem.ingest(EXAMPLES / "incident.json").trajectories[0])
    graph = run.to_networkx()
    assert nx.ancestors(graph, 6) == {step.number for step in run.why(6)} and graph.nodes[5]["tool"] == "roll_back"


def test_nodes_edges_and_paths_are_typed(team):
    (row,) = team.cypher(
        "MATCH p = (a {name: 'Leeds'})<-[f:FACT]-(:Entity)-[more:FACT*1..1 {relation: 'knows'}]->(:Entity) RETURN a, f, p, more, {n: a} AS nested"
    )
    assert [type(row[name]) for name in ("a", "f", "p", "more")] == [Node, Edge, Path, Path]
    assert (row["a"].label, row["a"].name, set(row["a"])) == (
        "Entity",
        "Leeds",
        {"id", "name", "type", "number", "key", "trajectory"},
    )
    assert (row["f"].source.name, row["f"].target, row["f"]["valid_from"], row["nested"]["n"]) == (
        "Bob",
        row["a"],
        utc(2018, 6),
        row["a"],
    )
    assert str(row["p"]) == "Leeds <-lives_in- Bob -knows-> Alice"


@pytest.mark.parametrize("count", [3, 300])
def test_an_edge_that_is_returned_alone_has_its_ends(mem, count):
    with mem.batch():
        for number in range(count):
            mem.add(f"s{number}", f"r{number}", f"o{number}")
    edges = [row["f"] for row in mem.cypher("MATCH ()-[f:FACT]->() RETURN f")]
    assert {str(edge) for edge in edges} == {f"s{n} -r{n}-> o{n}" for n in range(count)}


@pytest.mark.parametrize("limit", [0, 1])
def test_columns_keep_their_types_when_null_or_empty(team, limit):
    rows = team.cypher(
        f"MATCH (s)-[f:FACT]->(o) WHERE f.valid_to IS NULL RETURN s.name AS s, f.valid_to AS t, o.number AS x, 1 AS n, true AS b LIMIT {limit}"
    )
    assert rows.to_arrow().schema.types == [
        pa.string(),
        pa.timestamp("us", "UTC"),
        pa.float64(),
        pa.int64(),
        pa.bool_(),
    ]
    assert list(map(str, rows.to_pandas().dtypes))[1:] == ["datetime64[us, UTC]", "float64", "Int64", "boolean"]
    assert team.facts("Carol" if limit else "nobody").to_arrow().schema.field("valid_to").type == pa.timestamp(
        "us", "UTC"
    )


def test_mixed_and_nested_columns_convert(team):
    team.add("Carol", "age", 41)
    assert team.facts("Carol").to_arrow()["object"].to_pylist() == ["41", "Berlin", "Helios"]
    assert team.facts("Carol").to_pandas()["object"].tolist() == [41, "Berlin", "Helios"]
    rows = team.cypher("MATCH (s {name: 'Dana'})-[f:FACT]->() RETURN f, [1, 2] AS list")
    assert isinstance(rows.to_arrow()["f"][0].as_py()["valid_from"], datetime) and rows.to_arrow()[
        "list"
    ].type == pa.list_(pa.int64())
    assert rows.to_pandas()["f"][0].target.name == "Northwind"


def test_graphml_reads_back_with_its_names_and_an_empty_attribute_is_skipped(team, tmp_path):
    team.export(tmp_path / "team.graphml")
    graph = nx.read_graphml(tmp_path / "team.graphml")
    nx.set_node_attributes(graph, float("nan"), "age")
    with Memory() as copy:
        copy.from_networkx(graph)
        assert list(map(str, copy.history())) == list(map(str, team.history()))


def test_only_facts_can_be_drawn_over_time(team):
    for rows, picture in ((team.claims(), "timeline"), (team.neighbours("Bob"), "beliefs"), (team.facts(), "pie")):
        with pytest.raises(InputError, match=picture):
            rows.drawn_as(picture)


def test_versions_has_what_was_believed_under_a_name_that_was_merged_away(mem):
    mem.add("Bo", "knows", "Widgets")
    mem.retract(mem.add("IW", "likes", "tea"))
    mem.alias("Widgets", "IW")
    assert [fact.object for fact in mem.versions("Widgets")] == ["tea"]

"""Against pandas and NetworkX, on more edges than the engines keep in one block, with hubs, and after catch-up."""

import random

import networkx
import pandas
import pytest

from graphmem import Memory

pytestmark = pytest.mark.slow
PEOPLE, EDGES = 9_000, 140_000


@pytest.fixture(scope="module")
def large():
    chance = random.Random(1)
    rows = [
        (
            f"p{chance.randrange(PEOPLE)}",
            chance.choice(["paid", "paid", "called"]),
            f"p{int(PEOPLE * chance.random() ** 3)}",
            f"{chance.randrange(2000, 2020)}-01-01",
            number % 1_000 or None,
        )
        for number in range(EDGES)
    ]
    frame = pandas.DataFrame(rows, columns=["subject", "relation", "object", "at", "amount"]).astype(
        {"amount": "Int64"}
    )
    with Memory() as mem:
        mem.ingest(frame[:-20], properties=["amount"])
        mem.cypher("RETURN 1")
        mem.ingest(frame[-20:], properties=["amount"])
        yield mem, frame


def rows(mem, query, **parameters):
    return [tuple(row.values()) for row in mem.cypher(query, parameters, timeout=None, max_rows=None)]


def test_totals_by_group(large):
    mem, frame = large
    groups = frame[frame.relation == "paid"].groupby("object")
    expected = zip(groups.groups, groups.size(), groups.amount.sum(min_count=1), groups.subject.nunique(), strict=True)
    found = rows(mem, "MATCH (a)-[f:paid]->(b) RETURN b.name, count(*), sum(f.amount), count(DISTINCT a)")
    assert set(found) ^ {tuple(None if each is pandas.NA else each for each in row) for row in expected} == set()


def test_two_edges_through_hubs(large):
    mem, frame = large
    paid, called = (frame[frame.relation == name].groupby("object").size() for name in ("paid", "called"))
    assert rows(mem, "MATCH ()-[:paid]->(b)<-[:called]-() RETURN count(*)") == [((paid * called).sum(),)]


def test_a_triangle(large):
    mem, frame = large
    edges = frame[(frame.relation == "called") & (frame["at"] < "2005")][["subject", "object"]]
    two = edges.merge(edges, left_on="object", right_on="subject")
    three = two.merge(edges, left_on=["object_y", "subject_x"], right_on=["subject", "object"])
    edge = "-[{0}:FACT {{relation: 'called'}} WHERE {0}.valid_from < '2005']->".format
    assert rows(mem, f"MATCH (a){edge('f')}(b){edge('g')}(c){edge('h')}(a) RETURN count(*)") == [(len(three),)]


def test_an_optional_match_of_many_rows(large):
    mem, frame = large
    counts = (
        frame[frame.amount > 995]
        .groupby("subject")
        .size()
        .reindex(sorted({*frame.subject, *frame.object}), fill_value=0)
    )
    found = rows(
        mem, "MATCH (a:thing) OPTIONAL MATCH (a)-[f:paid|called]->() WHERE f.amount > 995 RETURN a.name, count(f)"
    )
    assert set(found) ^ set(counts.items()) == set()


def test_a_few_rows_are_joined_by_key(large):
    mem, frame = large
    names = [frame.subject.iloc[-1], "p0", "p8999"]
    found = rows(
        mem,
        "UNWIND $names AS n MATCH (a {name: n}) WITH n, a LIMIT 9 MATCH (a)<-[f]-(:Entity) RETURN n, count(f)",
        names=names,
    )
    assert dict(found) == frame[frame.object.isin(names)].groupby("object").size().to_dict()


def test_the_top_rows(large):
    mem, frame = large
    top = frame.sort_values(["amount", "subject"], ascending=[False, True], na_position="first")[135:145]
    found = rows(mem, "MATCH (a)-[f:FACT]->() RETURN f.amount, a.name ORDER BY f.amount DESC, a.name SKIP 135 LIMIT 10")
    assert found == [
        (None if amount is pandas.NA else amount, name) for amount, name in zip(top.amount, top.subject, strict=True)
    ]


def test_paths(large):
    mem, frame = large
    graph = networkx.from_pandas_edgelist(
        frame[frame.relation == "called"], "subject", "object", create_using=networkx.DiGraph
    )
    lengths = networkx.single_source_shortest_path_length(graph, "p5")
    found = rows(mem, "MATCH p = shortestPath(({name: 'p5'})-[:called*]->(b)) RETURN b.name, length(p)")
    assert set(found) ^ set(lengths.items()) == {("p5", 0)}
    far = max(lengths, key=lengths.get)
    found = rows(
        mem,
        "MATCH p = allShortestPaths(({name: 'p5'})-[:called*]->({name: $far})) RETURN DISTINCT [n IN nodes(p) | n.name]",
        far=far,
    )
    assert sorted(path for (path,) in found) == sorted(networkx.all_shortest_paths(graph, "p5", far))

"""Relations as edges and properties, types as labels, and the functions of a fact's time."""

from datetime import UTC, datetime

import pytest

from graphmem import GraphmemWarning, Name, QueryError, Value

JOBS = "MATCH (p:person)-[w:works_at]->(c) "


@pytest.mark.parametrize(
    "edge", ["-[:works_at]->", "-[:WORKS_AT]->", "-[:`Works At`]->", "-->", "-[r]->", "-[*1..1]->"]
)
def test_a_natural_edge_matches_what_holds_now(ask, edge):
    assert ask(f"MATCH (p:Person){edge}(c:company) RETURN p.name, c.name") == [
        ("Ann", "Helios"),
        ("Ann", "Lidl"),
        ("Bob", "Acme"),
    ]


def test_the_same_text_travels_in_time(ask, town):
    query = JOBS + "WHERE c.name = 'Acme' RETURN p.name"
    assert ask(query, town.as_of(valid_at="2011")) == ["Ann", "Cy"]
    assert ask(query, town.during("2013", "2016")) == ["Ann", "Bob"]
    assert ask(query, town.during()) == ["Ann", "Bob", "Cy"]


def test_the_fixed_tables_still_have_every_time_and_belief(ask):
    query = "MATCH ({name: 'Cy'})-[:%s {relation: 'works_at'}]->(c) RETURN c.name"
    assert ask(query % "FACT") == ["Acme"]
    assert ask(query % "FACT|FORMER_FACT") == ["Acme", "Lidl"]


def test_events_match_once_they_have_happened(ask, town):
    query = "MATCH (a)-[p:paid]->(b) RETURN b.name, sum(p.amount)"
    assert ask(query) == [("Bob", 120), ("Cy", 3)]
    assert ask(query, town.as_of(valid_at="2024-01-20")) == [("Bob", 100)]
    assert ask(query, town.during("2024-02", "2024-03")) == [("Bob", 20), ("Cy", 3)]


def test_a_fact_begins_and_ends_with_no_write(ask, mem, monkeypatch):
    mem.add("Ann", "visits", "Rome", valid_from="2990", valid_to="2991")
    assert ask("MATCH ()-[:visits]->(c) RETURN c.name", mem) == []
    monkeypatch.setattr(
        "graphmem.ledger.log.Snapshot.now", lambda _: int(datetime(2990, 6, 1, tzinfo=UTC).timestamp()) * 10**6
    )
    assert ask("MATCH ()-[:visits]->(c) RETURN c.name", mem) == ["Rome"]


def test_no_natural_edge_matches_twice_in_one_match(ask):
    query = "MATCH (a)-[:%s]->(c {name: 'Helios'})%s<-[:%s]-(b) RETURN a.name, b.name"
    assert ask(query % ("works_at", "", "works_at")) == []
    assert ask(query % ("works_at", " MATCH (c)", "works_at")) == [("Ann", "Ann")]
    assert ask(query % ("FACT", "", "FACT")) == [("Ann", "Ann")]
    assert ask("MATCH p = ({name: 'Ann'})-[:knows*]->() RETURN length(p)") == [1, 2, 3]
    assert ask("MATCH ({name: 'Ann'})-[:knows]->()-[:knows*]->(b) RETURN b.name") == ["Ann", "Cy"]


def test_an_undirected_loop_matches_once(ask, mem):
    mem.add("Ann", "likes", "Ann")
    assert ask("MATCH (a)-[:likes]-(b) RETURN count(*)", mem) == [1]
    assert ask("MATCH (a)-[:FACT]-(b) RETURN count(*)", mem) == [2]


def test_several_relations_and_types(ask):
    assert ask("MATCH ({name: 'Bob'})-[f:knows|works_at]->(x:person|company) RETURN type(f), x.name") == [
        ("knows", "Cy"),
        ("works_at", "Acme"),
    ]
    assert ask("MATCH (x:Entity:company) WHERE NOT x:person RETURN count(*)") == [3]
    assert ask("MATCH ({name: 'Bob'})-[f]->(x) WHERE f:knows OR type(f) = 'WORKS_AT' RETURN x.name") == ["Acme", "Cy"]


def test_a_type_has_the_entities_that_python_lists(ask, durable):
    def people():
        listed = [entity.name for entity in durable.entities(type="person")]
        assert ask("MATCH (p:person) RETURN p.name", durable) == listed
        return listed

    claims = [durable.add(Name(name, type="person"), "likes", "tea") for name in ("Ann", "Annie", "Bob")]
    assert people() == ["Ann", "Annie", "Bob"]
    durable.retract(claims[2])
    assert people() == ["Ann", "Annie"]
    assert ask("MATCH (p:person) MATCH (p)-[:FORMER_FACT]->() RETURN p.name", durable) == ["Bob"]
    durable.merge("Annie", into="Ann")
    assert people() == ["Ann"]
    durable.restore(claims[2])
    assert people() == ["Ann", "Bob"]
    assert durable.verify().ok


def test_a_relation_is_a_property_of_its_subject(ask, town):
    query = "MATCH (p:person) RETURN p.name, p.age"
    assert ask(query) == [("Ann", 41), ("Bob", 35.5), ("Cy", None)]
    assert ask(query, town.as_of(valid_at="2015")) == [("Ann", 30), ("Bob", None), ("Cy", None)]
    assert ask("MATCH (p {age: 41}) RETURN p.name") == ["Ann"]
    assert ask(JOBS + "WHERE p.age > 40 RETURN c.name, count(*)") == [("Helios", 1), ("Lidl", 1)]


def test_such_a_property_has_the_type_that_python_gives(ask, mem):
    values = {"a": 2**60 + 1, "b": 1.0, "c": True, "d": Value("true"), "e": "Leeds"}
    for name, value in values.items():
        mem.add("x", name, value)
    (row,) = ask("MATCH (x {name: 'x'}) RETURN x.a, x.b, x.c, x.d, x.e", mem)
    assert [(value, type(value)) for value in row] == [
        (2**60 + 1, int),
        (1.0, float),
        (True, bool),
        ("true", str),
        ("Leeds", str),
    ]


def test_several_values_are_an_error_that_shows_the_edge(ask, town):
    with pytest.raises(QueryError, match=r"several values of 'works_at'.*\(x\)-\[:`works_at`\]->\(v\)"):
        ask("MATCH (p:person) RETURN p.works_at")
    with pytest.raises(QueryError, match="several values of 'age'"):
        ask("MATCH (p:person) WHERE p.age > 35 RETURN p", town.during())


def test_names_that_clash(ask, mem):
    mem.add("py", "supports", "3.12", properties={"source": "mine"}, source="feed")
    mem.add(Name("T-1", type="action"), "status", "open")
    mem.add("T-1", "name", "Printer")
    assert ask("MATCH (a)-[f:supports]->() RETURN a.name, f.source, property(f, 'source')", mem) == [
        ("py", "feed", "mine")
    ]
    assert ask("MATCH (a)-[:SUPPORTS]->() RETURN DISTINCT label(a)", mem) == ["Observation"]
    assert ask("MATCH (t:action) RETURN t.status, t.name, property(t, 'name')", mem) == [("open", "T-1", "Printer")]
    assert ask("MATCH (t:Action) RETURN count(*)", mem) == [0]
    assert ask("MATCH (t) WHERE t.status IS NOT NULL RETURN DISTINCT label(t), t.status", mem) == [
        ("Entity", "open"),
        ("Observation", "asserted"),
    ]
    assert ask("MATCH (t:entity)-[:fact]->() RETURN count(*)", mem) == [3]


@pytest.mark.parametrize(
    "test", ["{relation: 'Make statement'}]->()", "{relation: $r}]->()", "]->() WHERE f.relation IN ['x', $r]"]
)
def test_a_relation_is_found_as_add_spells_it(ask, mem, test):
    mem.add("Ann", "Make statement", "Bob")
    assert ask(f"MATCH (a)-[f:FACT {test} RETURN f.relation", mem, r="MAKE STATEMENT") == ["make_statement"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("MATCH ()-[:work_at]->() RETURN 1", "never had the relation 'work_at'; did you mean 'works_at'"),
        ("MATCH (:persons) RETURN 1", "never had the type 'persons'; did you mean 'person'"),
        ("MATCH (p:person) RETURN p.aeg", "never had the property or relation 'aeg'; did you mean 'age'"),
        ("MATCH ()-[p:paid]->() RETURN p.amont", "never had the property 'amont'; did you mean 'amount'"),
        ("MATCH (p:person) RETURN p.amount", "'amount' is a property of edges"),
        ("MATCH (a:Action) RETURN a.tol", "Action has no property 'tol'; did you mean 'tool'"),
        ("MATCH (:person:company) RETURN 1", r"one type; for either of several, write :a\|b"),
    ],
)
def test_a_name_that_was_never_had_is_an_error_with_the_nearest(ask, query, message):
    with pytest.raises(QueryError, match=message):
        ask(query)


def test_a_new_name_can_be_used_at_once_and_in_the_past(ask, mem):
    mem.add("Ann", "knows", "Bob", valid_from="2000")
    before, query = mem.as_of(known_at=mem.facts()[0].recorded_from), "MATCH (:robot)-[f:owes]->() RETURN f.sum"
    with pytest.raises(QueryError, match="never had"):
        ask(query, mem)
    mem.add(Name("R2", type="robot"), "owes", "Bob", properties={"sum": 5})
    assert ask(query, mem) == [5]
    assert ask(query, before) == []


def test_overlaps_counts_unknown_starts_and_open_ends(ask, town):
    query = (
        "MATCH (a)-[x:works_at]->(c)<-[y:works_at]-(b) WHERE overlaps(x, y) AND a.name < b.name RETURN a.name, b.name"
    )
    assert ask(query, town.during()) == [("Ann", "Bob"), ("Ann", "Cy")]
    query = JOBS + "WHERE overlaps(w, $since, $until) RETURN DISTINCT p.name"
    assert ask(query, town.during(), since="1900", until="2010-01-07") == ["Cy"]
    assert ask(query, town.during(), since="2012", until=None) == ["Ann", "Bob"]


def test_days(ask, town):
    query = JOBS + "WHERE c.name = 'Acme' RETURN p.name, days(w)"
    assert ask(query, town.as_of(valid_at="2016")) == [("Ann", 3604), ("Bob", 365)]
    assert ask(query, town.during("2011", "2016")) == [("Ann", 1826), ("Bob", 365), ("Cy", 365)]
    ann, bob, cy = ask(query, town.during())
    assert (ann, cy) == (("Ann", 3604), ("Cy", None))
    assert bob[1] == pytest.approx((datetime.now(UTC) - datetime(2015, 1, 1, tzinfo=UTC)).days + 0.5, abs=1)


@pytest.mark.parametrize(
    "ending",
    [
        "WHERE valid_at(w, '2016')",
        "WHERE overlaps(w, '2016', '2017')",
        "WHERE known_at(w, '2016')",
        "WITH w AS v WHERE valid_at(v, v.recorded_from)",
        "WITH collect(w) AS ws WHERE any(v IN ws WHERE valid_at(v, '2016'))",
        "MATCH q = (p)-[*1..2]->() WHERE all(v IN rels(q) WHERE valid_at(v, '2016'))",
    ],
)
def test_asking_a_natural_edge_about_another_time_is_an_error(ask, ending):
    with pytest.raises(QueryError, match=r"as_of\(.*during\("):
        ask(f"{JOBS}{ending} RETURN count(*)")


def test_a_natural_edge_answers_for_the_times_that_it_has(ask, town):
    assert ask(JOBS + "WHERE valid_at(w, '2011') RETURN p.name", town.during("2010", "2020")) == ["Ann", "Cy"]
    assert ask("MATCH ()-[p:paid]->() WHERE overlaps(p, '2024-02', '2024-03') RETURN sum(p.amount)") == [23]
    with pytest.raises(QueryError, match="another time"):
        ask("MATCH ()-[p:paid]->() WHERE overlaps(p, '2024', '3000') RETURN sum(p.amount)")


def test_an_open_walk_on_a_cycle(ask):
    query = "MATCH ({name: 'Ann'})-[:FACT* {relation: 'knows'}]->(b) RETURN "
    assert ask(query + "DISTINCT b.name") == ["Ann", "Bob", "Cy"]
    with pytest.warns(GraphmemWarning, match="stops at 30 hops"):
        assert ask(query + "count(*)") == [30]


def test_an_integer_sum_reaches_pandas_and_arrow_as_one(town):
    rows = town.cypher("MATCH ()-[p:paid]->() RETURN sum(p.amount) AS total, sum(CASE WHEN false THEN 1 END) AS none")
    assert list(map(str, rows.to_arrow().schema.types)) == ["int64", "int64"]
    assert [dtype.numpy_dtype for dtype in rows.to_pandas().dtypes] == ["int64", "int64"]

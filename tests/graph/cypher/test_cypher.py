import re
from datetime import date

import pytest

from graphmem import GraphmemWarning, InputError, Memory, NotFoundError, QueryError
from graphmem.graph.cypher import named
from graphmem.values.resources import EXAMPLES
from tests.support import python, utc


@pytest.fixture(scope="module")
def team():
    with Memory() as mem:
        mem.ingest([EXAMPLES / "team.csv", EXAMPLES / "incident.json"])
        mem.add("Eve", "role", "intern", valid_from="2020", valid_to="2999")
        mem.add("Eve", "role", "chief", valid_from="2999")
        yield mem


def column(rows, name=None):
    return [row[name or rows.columns[0]] for row in rows]


def test_active_admits_an_end_ahead_and_leaves_out_a_start_ahead(team):
    assert column(team.cypher("MATCH (:Entity {name: 'Eve'})-[f:FACT]->(o) WHERE active(f) RETURN o.name")) == [
        "intern"
    ]


def test_active_leaves_out_former_versions(team):
    query = "MATCH (:Entity {name: 'Alice'})-[f:FACT|FORMER_FACT {relation: 'lives_in'}]->(o) WHERE ACTIVE (f) RETURN o.name"
    assert column(team.cypher(query)) == ["Berlin"]


@pytest.mark.parametrize("time", ["'2022'", "2022", "$text", "$day", "timestamp('2022-01-01')", "date('2022-01-01')"])
def test_valid_at_takes_any_kind_of_time(team, time):
    query = f"MATCH (:Entity {{name: 'Alice'}})-[f:FACT {{relation: 'lives_in'}}]->(o) WHERE valid_at(f, {time}) RETURN o.name"
    assert column(team.cypher(query, {"text": "June 2022", "day": date(2022, 1, 1)})) == ["London"]


def test_macros_work_along_a_path(team):
    query = "MATCH (:Entity {name: 'Alice'})-[:FACT*2..2 (r, _ | WHERE active(r) AND r.relation <> 'knows')]->(o) RETURN o.name"
    assert column(team.cypher(query)) == ["Northwind"]


def test_macros_are_not_expanded_in_strings_comments_or_names(team):
    rows = team.cypher(
        "/* active( */ WITH {active: 1} AS m RETURN 'active(f)' AS `valid_at(f, t)`, m.active AS n // active("
    )
    assert rows == [{"valid_at(f, t)": "active(f)", "n": 1}]


def test_any_query_travels_in_time_on_a_view(team):
    query = "MATCH (:Entity {name: 'Alice'})-[:FACT*2..2]->(o) RETURN DISTINCT o.name ORDER BY o.name"
    assert column(team.as_of(valid_at="2022").cypher(query)) == ["Alice", "Leeds", "Northwind"]
    assert column(team.as_of(valid_at="2025").cypher(query)) == ["Berlin", "Helios", "Northwind"]


def test_a_view_does_not_know_when_its_beliefs_will_be_withdrawn(team):
    query = (
        "MATCH (:Entity {name: 'Bob'})-[f:FACT {relation: 'works_at'}]->(o) RETURN o.name, f.valid_to, f.recorded_to"
    )
    assert [list(row.values()) for row in team.as_of(known_at="2024-05-01").cypher(query)] == [
        ["Northwind", None, None]
    ]


def test_times_come_back_aware_also_inside_nodes_and_lists(team):
    (row,) = team.cypher("MATCH p = (:Entity {name: 'Dana'})-[f:FACT]->() RETURN f, [f.valid_from] AS l, p")
    assert row["f"]["valid_from"] == row["l"][0] == utc(2022, 8)


def test_a_parameter_may_change_its_type_between_calls(team):
    for value in (1, 300, 2**40, -1, "a", None, 1.5, [1, 2**40], True, {"a": "b"}, [1, 2.5]):
        assert team.cypher("RETURN $x AS x", {"x": value, "unused": object()}) == [{"x": value}]
    with pytest.raises(QueryError, match=r"uses \$x"):
        team.cypher("RETURN $x AS x")


@pytest.mark.parametrize(
    "query",
    [
        "CREATE (:Entity {id: 'x'})",
        "MATCH (n:Entity) sEt n.name = 'x'",
        "MATCH (n:Entity) SET/**/`n`.name = 'x'",
        "MATCH (n) DETACH DELETE n",
        "MATCH (n:Entity) WITH n AS contains DELETE contains",
        "UNWIND [1] AS x MERGE (:Entity {id: 'x'})",
        "COMMIT; CREATE (:Entity {id: 'x'})",
        "RETURN 1; RETURN 2",
        "RETURN 1 /* **/ ; COPY (RETURN 1) TO 'FILE' // */",
        "RETURN 1 // \r; COPY (RETURN 1) TO 'FILE'",
        "/* x */ COPY (MATCH (n:Entity) RETURN n.id) TO 'FILE'",
        "PROFILE COPY (RETURN 1) TO 'FILE'",
        "EXPORT DATABASE 'FILE'",
        "LOAD FROM 'FILE' RETURN *",
        "WITH 1 AS x LOAD/* */FROM 'FILE' RETURN *",
        "UNWIND [1] AS x lOaD\u180eWITH HEADERS (a STRING) FROM 'FILE' RETURN *",
        "RETURN 1 AS a UNION LOAD FROM 'FILE' RETURN *",
        "CALL read_csv_serial('FILE') RETURN *",
        "WITH 1 AS x CALL `read_parquet`('FILE') RETURN *",
        "CALL threads=1",
        "CALL project_graph('g', ['Entity'], ['FACT'])",
        "INSTALL json",
        "LOAD EXTENSION json",
        "ATTACH 'FILE' AS other (dbtype kuzu)",
        "DROP TABLE FACT",
        "ALTER TABLE Entity ADD x INT64",
        "CREATE MACRO m(x) AS x > 1",
        "CHECKPOINT",
        "BEGIN TRANSACTION",
    ],
)
def test_anything_but_one_read_is_refused(team, tmp_path, query):
    with pytest.raises(QueryError, match="read-only"):
        team.cypher(query.replace("'FILE'", repr(str(tmp_path / "file.csv"))))
    assert list(tmp_path.iterdir()) == []


def test_the_refusals_changed_nothing(team):
    for query in ("MATCH (n:Entity) WITH n AS contains DELETE contains", "MATCH (e:Entity) SET e.name = 'x'"):
        with pytest.raises(QueryError):
            team.cypher(query)
    assert team.verify().problems == ()


@pytest.mark.parametrize(
    "query",
    [
        "RETURN size('CREATE (n); LOAD FROM x') > 0 AS ok;",
        "RETURN \"it's \\\" DELETE n\" <> '' AS ok // DROP TABLE x",
        "WITH 1 AS load, 2 AS call, {set: 3} AS m WHERE call IN (([2])) RETURN load + m.set = 4 AS ok",
        "WITH 1 AS `create table` RETURN `create table` = 1 AS ok",
        "CALL show_tables() WHERE name = 'FACT' RETURN true AS ok",
    ],
)
def test_an_honest_query_may_hold_such_words(team, query):
    assert team.cypher(query) == [{"ok": True}]


@pytest.mark.parametrize(
    ("query", "place"),
    [
        (
            "MATCH (s)-[f:FACT]->(o) /* a\ncomment */ WHERE active(f) AND valid_at(f, '2020') RETRN o",
            "line 2, column 52",
        ),
        ("MATCH (n {name: 'Zoë 团队'}) RETRN n", "line 1, column 28"),
        ("RETURN 'abc", "line 1, column 8"),
        ("MATCH (n:Entity) RETURN n.nmae", "line 1, column 27"),
        ("MATCH ()-[f]->() WHERE valid_at(f) RETURN f", "line 1, column 24"),
    ],
)
def test_an_error_shows_its_place_in_the_query_as_written(team, query, place):
    with pytest.raises(QueryError, match=place) as raised:
        team.cypher(query)
    assert str(raised.value).endswith("^")


def test_a_runaway_query_times_out_and_the_next_one_works(team):
    with pytest.raises(QueryError, match="timed out"):
        team.cypher(
            "MATCH (a), (b), (c), (d), (e), (f), (g) WHERE a.id + b.id + c.id + d.id = e.id + f.id + g.id RETURN count(*)",
            timeout=0.2,
        )
    assert team.cypher("RETURN 1 AS n") == [{"n": 1}]


@pytest.mark.parametrize("ending", ["", " ORDER BY n"])
def test_the_row_limit_is_reported_when_it_is_hit(team, ending):
    with pytest.warns(GraphmemWarning, match="first 3 rows"):
        rows = team.cypher("UNWIND range(1, 4) AS n RETURN n" + ending, max_rows=3)
    assert (len(rows), rows.truncated) == (3, True)
    assert not team.cypher("UNWIND range(1, 3) AS n RETURN n" + ending, max_rows=3).truncated


def test_queries_that_would_crash_the_engine_only_raise():
    printed = python("""
        from graphmem import Memory, GraphmemError
        far = "timestamp('9999-12-31') + interval('2 days')"
        mem = Memory()
        for query in [f"RETURN {far}", f"RETURN [{{t: {far}}}]", "RETURN date('0001-01-01') - 400", f"RETURN map([1], [{far}])",
                      "RETURN " + "(" * 5000 + "1" + ")" * 5000, "RETURN 1" + "+1" * 20000, "RETURN " + "NOT " * 20000 + "true"]:
            try:
                mem.cypher(query)
            except GraphmemError:
                print("raised")
    """)
    assert printed.split() == ["raised"] * 7


def test_an_aggregate_after_a_distinct_one_is_right(team):
    rows = team.cypher(
        "UNWIND [2, 2, 4] AS x RETURN x % 2 AS k, count(DISTINCT x) AS d, count(*) AS n, collect(DISTINCT x) AS l, max(x) AS m"
    )
    assert [{**row, "l": sorted(row["l"])} for row in rows] == [{"k": 0, "d": 2, "n": 3, "l": [2, 4], "m": 4}]
    assert rows.columns == ["k", "d", "n", "l", "m"]
    rows = team.cypher("UNWIND [2, 2] AS x WITH x, count(DISTINCT x) AS d, count(*) AS n WHERE n > 0 RETURN n")
    assert rows == [{"n": 2}]
    assert team.cypher("UNWIND [2, 2] AS x RETURN x, count(DISTINCT x) + count(*) AS n") == [{"x": 2, "n": 3}]


@pytest.mark.parametrize("star", ["*", "*1..", "* SHORTEST", "* ACYCLIC", "*1..200"])
def test_paths_go_past_thirty_hops(mem, star):
    with mem.batch():
        for number in range(100):
            mem.add(f"n{number}", "next", f"n{number + 1}")
    assert mem.cypher(f"MATCH (:Entity {{name: 'n0'}})-[:FACT{star}]->(b) RETURN count(b) AS n") == [{"n": 100}]


def test_an_open_walk_goes_to_the_end_of_a_chain(mem, tmp_path):
    (tmp_path / "f.csv").write_text("s,p,o\n" + "".join(f"n{n},next,n{n + 1}\n" for n in range(1100)))
    mem.ingest(tmp_path / "f.csv")
    query = "MATCH (:Entity {name: 'n0'})-[:FACT*%s]->(b) RETURN count(b) AS n"
    assert mem.cypher(query % "") == [{"n": 1100}]
    assert mem.cypher(query % " SHORTEST") == [{"n": 1100}]


def test_named_queries(team):
    fact = team.facts("Alice", "lives_in")[0]
    answers = {
        "active_facts": ({"subject": "alice", "relation": "Lives In"}, "object", ["Berlin"]),
        "facts_at": ({"at": "2017"}, "object", ["jazz", "Berlin", "Helios"]),
        "believed_at": (
            {"valid_at": "2024-04", "known_at": "2024-05", "subject": "Bob", "relation": "works_at"},
            "object",
            ["Northwind"],
        ),
        "history": ({"subject": "Alice", "relation": "lives_in"}, "object", ["London", "Berlin"]),
        "changes": (
            {"since": "2024-05", "until": "2024-07", "subject": "Bob"},
            "change",
            ["withdrawn", "added", "added"],
        ),
        "evidence": ({"fact": fact.id}, "text", ["Alice lives_in Berlin"]),
        "neighbourhood": ({"entity": "Dana", "relation": "reports_to"}, "subject", ["Alice"]),
        "trajectory_steps": ({"trajectory": "checkout-outage"}, "step", [1, 2, 3, 4, 5, 6, 7]),
        "facts_with_chains": ({"subject": "INC-2041", "relation": "status"}, "step", [1, 3, 4, 5, 6]),
        "why": ({"trajectory": "checkout-outage", "step": 5}, "step", [1, 3, 4]),
        "impact": ({"trajectory": "checkout-outage", "step": "4"}, "step", [5, 6]),
        "links": ({"trajectory": "checkout-outage", "first": 4, "last": 4}, "via", ["dep-7731"]),
        "used_retracted": ({}, "step", []),
        "skills": ({}, "id", []),
        "learned_from": ({"lesson": team.experience.add_fix(team.trajectories()[0].step(4), "Wait.")}, "step", [4]),
    }
    assert answers.keys() == named.catalogue().keys()
    for name, (parameters, shown, expected) in answers.items():
        assert column(team.query(name, **parameters), shown) == expected, name


@pytest.mark.parametrize("query", named.catalogue().values(), ids=lambda query: query.name)
def test_a_named_query_declares_each_parameter_that_it_uses(query):
    used = set(re.findall(r"\$(\w+)", re.sub(r"//.*", "", query.text)))
    assert used == {*query.required, *query.optional} and query.purpose.endswith(".")


def test_a_named_query_explains_a_wrong_call(team):
    with pytest.raises(NotFoundError, match="there are: active_facts"):
        team.query("../README")
    with pytest.raises(InputError, match="needs the parameter 'relation'"):
        team.query("history", subject="Alice")
    with pytest.raises(InputError, match="no parameter 'who'"):
        team.query("active_facts", who="Alice")
    assert team.query("active_facts", subject="nobody") == []


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("$n = 1", False),
        ("$off", False),
        ("$none IS NOT NULL", False),
        ("$text = 'a' AND e.name <> ''", False),
        ("$text = 'b'", True),
        ("$none IS NULL OR e.name = $none", True),
        ("$n * $n * $n = 216000", True),
    ],
)
def test_a_condition_made_only_of_parameters_counts(team, condition, holds):
    rows = team.cypher(
        f"MATCH (e:Entity) WHERE {condition} RETURN e.id", {"n": 60, "off": False, "none": None, "text": "b"}
    )
    assert bool(rows) == holds


def test_a_bare_boolean_picks_the_right_rows(team):
    query = "MATCH (:Entity {name: 'Alice'})-[f:FACT {relation: 'lives_in'}]->(o) WITH o, f.valid_to IS NULL AS open "
    assert column(team.cypher(query + "WHERE open RETURN o.name")) == ["Berlin"]
    assert column(team.cypher("UNWIND [true, false, true] AS a RETURN CASE WHEN a THEN 1 ELSE 0 END")) == [1, 0, 1]
    changes = team.query("changes", since="2020", until="2024-01")
    assert len(changes) == 10 and set(column(changes)) == {"added"}


def test_a_list_of_dicts_is_matched_by_key(team):
    rows = [{"who": "Al", "city": "Rome"}, {"city": "Oslo", "who": "Bo"}]
    assert column(team.cypher("UNWIND $rows AS r RETURN r.who", {"rows": rows})) == ["Al", "Bo"]


def test_a_missing_edge_is_not_active(team):
    query = (
        "MATCH (e:Entity) OPTIONAL MATCH (e)-[f:FACT {relation: 'likes'}]->() WITH e, f WHERE active(f) RETURN e.name"
    )
    assert column(team.cypher(query)) == ["Alice"]


def test_macros_work_inside_all(team):
    query = "MATCH p = (:Entity {name: 'Alice'})-[:FACT*2..2]->(o {name: 'Leeds'}) WHERE all(f IN rels(p) WHERE %s) RETURN o.name"
    assert (len(team.cypher(query % "valid_at(f, $t)", {"t": "2022"})), len(team.cypher(query % "active(f)"))) == (1, 0)


def test_a_repeated_query_sees_each_write(mem):
    query, seen = "MATCH (a)-[:FACT]->(b) RETURN count(*) AS n", []
    for name in "xyz":
        claim = mem.add("Ann", "likes", name)
        seen += column(mem.cypher(query)) + column(mem.cypher(query))
    mem.forget(claim)
    assert seen + column(mem.cypher(query)) == [1, 1, 2, 2, 3, 3, 2]

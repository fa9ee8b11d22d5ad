"""The engines' faults. Each query is answered rightly here; and the bare engine still fails it, or its guard can go."""

from datetime import datetime

import pytest

from graphmem import Memory, Name, QueryError
from graphmem.graph.cypher.planning import faults
from graphmem.graph.projection import SandboxedEngine
from tests.graph.cypher import inside
from tests.graph.cypher.test_dialect import KUZUS

BOTH, KUZU, LADYBUG = ("kuzu", "ladybug"), ("kuzu",), ("ladybug",)
KNOWS, WORKS, LIKES = (f":FACT {{relation: '{name}'}}" for name in ("knows", "works_at", "likes"))
PEOPLE = "MATCH (a:Entity {type: 'person'}) "
PARAMETERS = {"none": None, "one": 1, "empty": "", "mode": {"is": "some"}}

# Why each kind of work is kept from the engines.
WITHHELD = {
    "an outer NULL in a subquery": (
        BOTH,
        f"MATCH (a)-[f{KNOWS}]->(b) WHERE EXISTS {{ MATCH (b)-[g{WORKS}]->() WHERE f.valid_to IS NULL AND g.valid_to IS NULL }} RETURN a.name",
        [["Cy"]],
    ),
    "a path that OPTIONAL MATCH did not find": (
        BOTH,
        f"MATCH (a:Entity {{name: 'Ed'}}) OPTIONAL MATCH p = (a)-[{KNOWS}]->() RETURN p IS NULL",
        [[True]],
    ),
    "a group of edges that are NULL": (
        BOTH,
        f"{PEOPLE} OPTIONAL MATCH (a)-[f:FACT {{relation: 'hates'}}]->() WITH f, count(*) AS n RETURN n",
        [[4]],
    ),
    "a collection of nothing": (
        KUZU,
        f"{PEOPLE} OPTIONAL MATCH (a)-[{KNOWS}]->(b) WITH a, collect(b.name) AS xs WHERE size(xs) = 0 RETURN a.name",
        [["Bob"], ["Ed"]],
    ),
    "one column twice in a UNION": (
        BOTH,
        f"MATCH (a)-[{LIKES}]->(b) RETURN a.name AS x, a.name AS y, b.name AS z UNION ALL RETURN 'x' AS x, 'y' AS y, 'z' AS z",
        [["Bob", "Bob", "Tea"], ["x", "y", "z"]],
    ),
    "a total after a DISTINCT one": (KUZU, "UNWIND [2, 2] AS x RETURN x, count(DISTINCT x), count(*)", [[2, 1, 2]]),
    "a pattern's size": (BOTH, "MATCH (a:Entity {name: 'Ed'}) RETURN size((a)-[:FACT]->())", [[0]]),
    "CASE over an integer and a fraction": (
        BOTH,
        "UNWIND [1.5] AS x RETURN CASE WHEN x = 1 THEN 0 ELSE x END",
        [[1.5]],
    ),
    "a list that is NULL": (
        KUZU,
        f"{PEOPLE} WHERE NULL IS NULL OR a.name IN NULL RETURN a.name",
        [["Ann"], ["Bob"], ["Cy"], ["Ed"]],
    ),
    "a condition on a map": (KUZU, f"{PEOPLE} WHERE $mode.is = 'all' RETURN count(*)", [[0]]),
    "an escape in a text": (KUZU, "RETURN 'a\\nb'", [["a\nb"]]),
    "the end of a text that is not ASCII": (BOTH, "RETURN substring('雷', 2, 5)", [[""]]),
    "a week": (KUZU, "RETURN date_part('week', date('2010-01-07'))", [[1]]),
    "a year": (BOTH, "RETURN timestamp('2019-11-20') - timestamp('2010-01-07') >= interval('10 years')", [[False]]),
    "an offset from UTC": (LADYBUG, "RETURN date_part('hour', timestamp('2022-01-01T01:00:00+02:00'))", [[23]]),
    "two edges with conditions": (
        LADYBUG,
        f"MATCH (a {{type: 'person'}})-[f{KNOWS}]->(b)-[g{LIKES}]->(c) RETURN a.name, f.relation, b.name, c.name",
        [],
    ),
}
# For each pass, a query that goes wrong without it.
GUARDED = {
    "spell_out_empty_operands": (KUZU, f"{PEOPLE} WHERE a.name CONTAINS $empty RETURN count(*)", [[4]]),
    "fold_constants": (BOTH, f"{PEOPLE} WHERE a.name = $none OR (a.name <> '' AND $one > 5) RETURN count(*)", [[0]]),
}


@pytest.fixture(scope="module")
def mem():
    with Memory() as mem:
        mem.define("works_at", cardinality="many")
        for subject, relation, object in [
            ("Ann", "knows", "Ed"),
            ("Cy", "knows", "Ann"),
            ("Ann", "works_at", "Acme"),
            ("Ann", "works_at", "Lidl"),
            ("Bob", "likes", "Tea"),
        ]:
            mem.add(
                Name(subject, type="person"), relation, Name(object, type="person") if relation == "knows" else object
            )
        mem.add("Ann", "sued", "Bob", at="2020", properties={"amount": 1})
        yield mem


def within(mem, function, *arguments):
    with mem._graph().lock, mem._graph().current() as graph:
        return graph.engine.call(function, *arguments)


def answer(mem, query):
    return sorted(list(row.values()) for row in mem.cypher(query, PARAMETERS))


def skip_unless(mem, engines):
    if (name := within(mem, inside.engine_name)) not in engines:
        pytest.skip(f"{name} has no such fault")


@pytest.mark.parametrize("fault", [*WITHHELD, *GUARDED])
def test_the_answer_is_right(mem, fault):
    _, query, right = (WITHHELD | GUARDED)[fault]
    assert answer(mem, query) == right


@pytest.mark.slow
@pytest.mark.parametrize("fault", WITHHELD)
def test_the_bare_engine_still_fails(mem, fault):
    engines, query, right = WITHHELD[fault]
    skip_unless(mem, engines)
    try:
        found = sorted(
            within(mem, inside.bare, query, {key: value for key, value in PARAMETERS.items() if f"${key}" in query})
        )
    except QueryError as error:
        found = "a crash" if "crashed" in str(error) else right
    assert found != right


@pytest.mark.parametrize("name", [each.__name__ for each in faults.PASSES])
def test_each_pass_is_still_needed(mem, monkeypatch, name):
    engines, query, right = GUARDED[name]
    skip_unless(mem, engines)
    call = SandboxedEngine.call
    monkeypatch.setattr(
        SandboxedEngine,
        "call",
        lambda self, _, request, **limits: call(self, inside.without_pass, request, name, **limits),
    )
    try:
        found = answer(mem, query)
    except QueryError as error:
        found = str(error)
    assert found != right


@pytest.mark.parametrize("expression", KUZUS)
def test_what_is_valid_in_the_engines_dialect_keeps_its_meaning(mem, expression):
    def naive(value):
        return (
            list(map(naive, value))
            if isinstance(value, list)
            else value.replace(tzinfo=None)
            if isinstance(value, datetime)
            else value
        )

    skip_unless(mem, KUZU)
    assert within(mem, inside.bare, f"RETURN {expression}", {}) == [[naive(KUZUS[expression])]]

"""What expressions and clauses mean: Kùzu's dialect, and Neo4j's spellings beside it."""

from datetime import date, timedelta

import numpy
import pandas
import pytest

from graphmem import Memory, Name, QueryError
from tests.support import utc

SPAN = "(timestamp('2019-11-20') - timestamp('2010-01-07'))"
JANUARY, FEBRUARY = (f"duration.between(date('2021-0{month}'), date('2021-0{month + 1}'))" for month in (1, 2))

# The engine answers each of these, and test_faults.py checks that it gives the same.
KUZUS = {
    "[7 / 2, -7 / 2, -7 % 3, 3!, 5 & 3, 5 | 3, 1 << 3]": [3, -3, -1, 6, 1, 7, 8],
    "[7.5 % 2, -2 ^ 2, 2 ^ 3 ^ 2, 7 / 2.0, .5, 1e3]": [1.5, 4.0, 64.0, 3.5, 0.5, 1000.0],
    "CASE null WHEN null THEN 1 ELSE 2 END": 1,
    "CASE WHEN false THEN 'a' ELSE 1 END": "1",
    "['5' = 5, [1, null] = [1, null], [1, 2] < [1, 3], {a: 1} = {a: 1}, 1 IN [2, null]]": [
        True,
        True,
        True,
        True,
        False,
    ],
    "[[1, 2, 3][1], [1, 2, 3][-1], list_position([4, 5], 5), list_position([4], 5)]": [1, 3, 2, 0],
    "[[1, 2, 3][2:3], [1, 2, 3][:2], [1, 2, 3][0:2], [1, 2, 3][-2:], [1, 2, 3][1:-2]]": [
        [2, 3],
        [1, 2],
        [1, 2],
        [2, 3],
        [1, 2],
    ],
    "['abc'[1], 'abc'[2:], 'ñbc'[1], substring('hello', 1, 2), 'a' + 'b', lower('É')]": [
        "a",
        "bc",
        "ñ",
        "he",
        "ab",
        "é",
    ],
    "[size('é👍🏽'), size('ab'), size([1])]": [2, 2, 1],
    "[all(x IN [1, null] WHERE x > 0), none(x IN [null, 1] WHERE x > 1), single(x IN [1, 2] WHERE x > 1)]": [
        False,
        True,
        True,
    ],
    "list_transform(list_filter([1, 2, 3], x -> x > 1), x -> x * 2)": [4, 6],
    "list_reduce([1, 2, 3], (a, b) -> a + b)": 6,
    "[list_sort([2, null, 1]), list_distinct([2, null, 2]), range(1, 5, 2), [1, , 2]]": [
        [None, 1, 2],
        [2],
        [1, 3, 5],
        [1, None, 2],
    ],
    "[string(1.5), CAST(2 AS STRING), concat('a', 1), regexp_replace('aa', 'a', 'b', 'g')]": [
        "1.500000",
        "2",
        "a1",
        "bb",
    ],
    "[CAST('3', 'INT64'), levenshtein('ab', 'b'), {A: 1}.a, struct_pack(a := 2).a]": [3, 1, 1, 2],
    "['ab' =~ 'a', 'a1' =~ 'a\\\\d']": [False, True],
    "map_extract(map([1], ['a']), 1)": ["a"],
    "[list_sum([1, null, 2]), array_dot_product(array_value(1.0, 2.0), array_value(3.0, 4.0))]": [3, 11],
    "array_cross_product(array_value(1.0, 0.5, 2.0), array_value(1.0, 2.0, 3.0))": [-2.5, -1.0, 1.5],
    "map_extract(map(['a'], [1]), 'b')": [],
    "concat('for ', interval('14 months'))": "for 1 year 2 months",
    "date('2016-01-03') - interval('3 days 4 hours')": date(2015, 12, 31),
    "date('2020-01-31') + interval('1 month')": date(2020, 2, 29),
    "date('2020-03-01') - date('2020-01-01')": 60,
    "timestamp('2020-01-01') - timestamp('2020-01-02 12:00:00')": timedelta(hours=-36),
    f"[date_part('day', {SPAN}), date_part('month', interval('14 months')), date_part('century', date('2000-01-01'))]": [
        3604,
        2,
        20,
    ],
    "[date_trunc('quarter', timestamp('2019-05-05 10:00:00')), to_timestamp(5)]": [
        utc(2019, 4),
        utc(1970) + timedelta(seconds=5),
    ],
    "interval('1.5 days') + interval('3d 4h') / 2": timedelta(days=3, hours=2),
    "string(interval('14 months 3 days 01:02:03'))": "1 year 2 months 3 days 01:02:03",
}
OTHERS = {
    "[toString(1.5), toString(true), toString(date('2020-01-02')), toLower('A'), replace('aa', 'a', 'b')]": [
        "1.5",
        "true",
        "2020-01-02",
        "a",
        "bb",
    ],
    "[toInteger('3'), toInteger(2.9), toInteger('x'), head([1, 2]), last([1, 2]), head([]), [1][5]]": [
        3,
        2,
        None,
        1,
        2,
        None,
        None,
    ],
    "[split('a,,b', ','), tail(['a', 'b']), ['a'] + 'b', ['a', 'b', 'c'][..2], ['a', 'b'][0..1]]": [
        ["a", "", "b"],
        ["b"],
        ["a", "b"],
        ["a", "b"],
        ["a"],
    ],
    "[x IN [1, 2, 3] WHERE x > 1 | x * 2]": [4, 6],
    "reduce(total = 0, x IN [1, 2.5] | total + x) / 2": 1.75,
    "[1 < 2 < 3, 1 != 2, 1 + 1 IN [2], 3 NOT IN [2], 'a' + 'b' STARTS WITH 'a']": [True] * 5,
    "[round(2.5), least(3, 1, 2), substring('hello', 4) = 'lo']": [3, 1, True],
    "[datetime('2016'), datetime({year: 2016, month: 2}), timestamp(date('2016-03-01'))]": [
        utc(2016),
        utc(2016, 2),
        utc(2016, 3),
    ],
    "date('2016-01-31') + duration({months: 1}) + duration('P1Y')": date(2017, 2, 28),
    "[datetime('2016-05-06').year, date('2016-05-06').dayOfWeek, date('2010-01-03').week]": [2016, 5, 53],
    "[d IN [duration.between(date('2010-01-07'), date('2019-11-20'))] | [d.years, d.months, d.days]]": [[9, 118, 3604]],
    "duration.inDays(date('2020-01-01'), date('2021-01-01')).days": 366,
    "[datetime('2016-06') > '2016', date('2016-01-01') IN ['2016'], datetime() = current_timestamp()]": [True] * 3,
    "[t IN [timestamp('2020-01-01'), null] | coalesce(t, '2999')]": [utc(2020), utc(2999)],
    "datetime({epochMillis: 1500})": utc(1970) + timedelta(0, 1.5),
    # The engines get these wrong.
    "[substring('雷', 2, 5), 'Zoë'[4], 'Zoë'[-1:3], substring('a👍🏽b', 2, 1)]": ["", "", "ë", "👍🏽"],
    "levenshtein('Zoë', 'Zoe')": 1,
    "[interval('1 year'), duration.between(date('2020-01-01'), date('2021-03-01'))]": [timedelta(365), timedelta(425)],
    "[CASE WHEN true THEN 1 ELSE 2.5 END / 2, CASE WHEN false THEN 1 ELSE 2.5 END]": [0.5, 2.5],
    "['a' CONTAINS '', 'a\\nb' = 'a' + '\\u000A' + 'b', \"Zo\\u00eb\" = 'Zoë', '\\uD83D\\uDE00' = '😀']": [True] * 4,
    "timestamp('2022-01-01T01:00:00+02:00')": utc(2021, 12, 31, 23),
    "date_trunc('week', timestamp('2010-01-07'))": utc(2010, 1, 4),
    f"[date_part('week', timestamp('2010-01-07')), date_part('year', {SPAN}), date_part('month', {SPAN})]": [1, 9, 10],
    f"[{SPAN} >= interval('10 years'), {SPAN} >= interval('9 years 10 months')]": [False, True],
    "timestamp('2021-01-01') - timestamp('2020-01-01') = interval('1 year')": True,
    "[labels(null), keys(null), 1 IN null, null IN [], least(1.5, null)]": [None] * 5,
}


@pytest.mark.parametrize(("expression", "value"), (KUZUS | OTHERS).items())
def test_an_expression(ask, expression, value):
    assert ask(f"RETURN {expression}") == [value]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("MATCH (a:person) WHERE EXISTS { (a)-[:paid]->() } RETURN a.name", ["Ann", "Bob"]),
        (
            "MATCH (a:person) WHERE NOT (a)-[:works_at]->() RETURN a {.name, n: COUNT { (a)<-[:paid]-() }}",
            [{"name": "Cy", "n": 1}],
        ),
        ("MATCH (a {name: 'Bob'}) RETURN [(a)-[p:paid]->(b) WHERE p.amount > 1 | b.name]", [["Cy"]]),
        (
            "MATCH p = shortestPath(({name: 'Cy'})-[*]-({name: 'Acme'})) RETURN [n IN nodes(p) | n.name]",
            [["Cy", "Bob", "Acme"]],
        ),
        ("MATCH p = allShortestPaths(({name: 'Ann'})-[:paid|knows*]->({name: 'Bob'})) RETURN count(p)", [3]),
        (
            "MATCH p = shortestPath(({name: 'Ann'})-[:knows*]-({name: 'Cy'})) WHERE none(r IN rels(p) WHERE startNode(r).name = 'Cy') RETURN length(p)",
            [2],
        ),
        ("MATCH (a {name: 'Ann'}), (b {name: 'Cy'}) RETURN length(shortestPath((a)-[:knows*]->(b)))", [2]),
        ("MATCH ({name: 'Ann'})-[f:paid* WSHORTEST(amount)]->(b) RETURN b.name, cost(f)", [("Bob", 20), ("Cy", 23)]),
        (
            "MATCH ({name: 'Cy'})-[f:FACT*2..2]->(c:company) WHERE active(f) RETURN c.name, [e IN f | type(e)]",
            [("Helios", ["knows", "works_at"]), ("Lidl", ["knows", "works_at"])],
        ),
        ("MATCH (c)<-[f:works_at WHERE f.valid_from > '2020']-() RETURN f.valid_from.year AS end ORDER BY end", [2021]),
        ("WITH 5 AS timestamp, 1 AS order WHERE timestamp > $end AND order = $limit RETURN timestamp", [5]),
        ("CALL { MATCH (n:company) RETURN n UNION MATCH (n {name: 'Acme'}) RETURN n } RETURN count(n)", [3]),
        (
            "MATCH (a:person) CALL { WITH a MATCH (a)-[p:paid]->() RETURN p.amount AS top ORDER BY top DESC LIMIT 1 } RETURN a.name, top ORDER BY a.name",
            [("Ann", 100), ("Bob", 3)],
        ),
        (
            "MATCH (a:person) CALL (a) { MATCH (a)-[:works_at]->(c) RETURN count(c) AS n } RETURN a.name, n",
            [("Ann", 2), ("Bob", 1), ("Cy", 0)],
        ),
        (
            "UNWIND [1, 2, 6, null] AS x RETURN median(x), stdev(x) ^ 2, percentileDisc(x, 0.5), percentileCont(x, 0.75)",
            [(2, pytest.approx(7), 2, 4)],
        ),
        (
            "MATCH ()-[p:paid]->() RETURN sum(p.valid_to - p.valid_from), avg(p.valid_to - p.valid_from)",
            [(timedelta(3), timedelta(1))],
        ),
        ("MATCH (a:person) WITH a ORDER BY a.name DESC RETURN collect(a.name)", [["Cy", "Bob", "Ann"]]),
        ("MATCH (a:person) RETURN a.name AS a ORDER BY a.age DESC NULLS LAST", ["Ann", "Bob", "Cy"]),
        ("MATCH (a)-[:works_at]->() RETURN a.name, max(a.age) ORDER BY count(*)", [("Bob", 35.5), ("Ann", 41)]),
        ("MATCH (a:person) WITH a.name AS name WHERE a.age > 40 RETURN name", ["Ann"]),
        ("MATCH (a:company) WITH a.name AS name WHERE EXISTS { MATCH (a:person) } RETURN count(*)", [3]),
        ("MATCH (a:person)-[f:FACT]->(b) WHERE A.NAME = 'Cy' HINT (a JOIN f) JOIN b RETURN count(*)", [2]),
        (
            "MATCH (a)-[p:paid]->() RETURN a {.name, total: sum(p.amount)}",
            [{"name": "Ann", "total": 120}, {"name": "Bob", "total": 3}],
        ),
        (
            "MATCH (a)-[:paid]->() WITH a, count(*) + COUNT { (a)-[:knows]->() } AS n RETURN a.name, n",
            [("Ann", 3), ("Bob", 2)],
        ),
        ("MATCH (a {name: 'Bob'}) WHERE 'person' IN labels(a) RETURN 'aged ' + a.age", ["aged 35.5"]),
        (
            "MATCH ({name: 'Bob'})-[f]->(:person) RETURN type(f), 'amount' IN keys(f), f {.*}.amount",
            [("knows", False, None), ("paid", True, 3)],
        ),
        ("MATCH ({name: 'Ann'})-[:knows]->{1,2}(b) RETURN b.name", ["Bob", "Cy"]),
        (
            "MATCH p = ({name: 'Ann'})-[:knows|paid*1..3]-({name: 'Cy'}) RETURN length(p), count(*)",
            [(1, 1), (2, 6), (3, 8)],
        ),
        (
            "MATCH p = shortestPath(({name: 'Ann'})-[:knows*]-({name: 'Cy'})) WHERE NOT any(r IN rels(p) WHERE startNode(r).name = 'Cy') RETURN length(p)",
            [2],
        ),
        ("MATCH ({name: 'Bob'})-[f:knows]->(b) RETURN f.relation <= b.name, f.relation < 'Zed'", [(False, False)]),
        ("UNWIND ['KNOWS'] AS r MATCH ()-[:FACT {relation: r}]->() RETURN count(*)", [3]),
        ("MATCH (o)-[:SUPPORTS]->() RETURN DISTINCT o.name", [None]),
        ("MATCH (n) RETURN avg(n.number), count(n.number)", [(35.5, 3)]),
        (
            f"WITH {FEBRUARY} AS d RETURN [d * 2, d / 2, -d, d + duration('P1D'), d - {JANUARY}]",
            [[timedelta(days) for days in (56, 14, -28, 29, -3)]],
        ),
        (
            f"UNWIND [{JANUARY}, {FEBRUARY}] AS d RETURN sum(d), avg(d), median(d), sum(d).months, count(DISTINCT d)",
            [(timedelta(59), timedelta(29.5), timedelta(29.5), 2, 2)],
        ),
        (
            f"WITH {JANUARY} AS a, {FEBRUARY} AS b, duration('P1M') AS month RETURN a > b, b < a, a = month, b * 1 = month",
            [(True, True, True, True)],
        ),
        ("RETURN duration.inMonths(date('2021-02-01'), date('2021-03-20'))", [timedelta(28)]),
        (
            "UNWIND ['P1Y', 'P360D', 'P365D'] AS d RETURN duration(d) AS length, collect(d) ORDER BY length",
            [(timedelta(360), ["P360D"]), (timedelta(365), ["P1Y", "P365D"])],
        ),
        (
            "MATCH p = shortestPath((a {name: 'Ann'})-[:knows*]->({name: 'Bob'})), q = shortestPath((a)-[:knows*]->({name: 'Cy'})) RETURN length(p), length(q)",
            [(1, 2)],
        ),
        (
            "MATCH (a {name: 'Ann'})-[:knows]->(b), (a)-[f:knows* SHORTEST]->({name: 'Cy'}) RETURN b.name, length(f)",
            [("Bob", 2)],
        ),
        ("MATCH ({name: 'Bob'})-[f:paid* WSHORTEST(amount) 0..2]->(b) RETURN b.name, cost(f)", [("Bob", 0), ("Cy", 3)]),
        ("UNWIND range(1, 9) AS i CALL { RETURN rand() AS r } RETURN count(DISTINCT r)", [9]),
        ("MATCH (a)-[:paid]->() RETURN count(DISTINCT COLLECT { RETURN randomUUID() })", [3]),
        ("MATCH (a)-[:paid]->() CALL { RETURN rand() AS r } RETURN count(DISTINCT r)", [3]),
        (
            "UNWIND range(1, 99) AS i CALL { MATCH (a:person) RETURN a ORDER BY rand() LIMIT 1 } RETURN count(DISTINCT a)",
            [3],
        ),
        (
            "UNWIND range(1, 99) AS i OPTIONAL MATCH (a {name: 'Ann'}) WHERE rand() < 0.5 RETURN DISTINCT a IS NULL",
            [False, True],
        ),
        (
            "UNWIND range(1, 100) AS x RETURN percentileDisc(x, 0.55), percentileDisc(x, 0.07), percentileDisc(x, 0.551)",
            [(55, 7, 56)],
        ),
        ("UNWIND [0.0 / 0, 1, 3] AS x RETURN min(x), isNaN(max(x)), isNaN(median(x))", [(1, True, True)]),
        ("UNWIND [1, 3, 0.0 / 0] AS x RETURN min(x), isNaN(max(x)), isNaN(median(x))", [(1, True, True)]),
        ("RETURN toFloat('2024_01'), toInteger('2024_01'), toFloat(' 12 ')", [(None, None, 12)]),
        ("UNWIND [0, '', null] AS x RETURN x:Entity", [False, False, None]),
        ("RETURN size({a: 1, b: 2}), COUNT { MATCH (:person) UNION ALL MATCH (:company) }", [(2, 6)]),
        ("UNWIND [] AS x RETURN sum(x), count(x), collect(x)", [(None, 0, [])]),
    ],
)
def test_a_query(ask, query, rows):
    assert ask(query, end=3, limit=1) == rows


@pytest.mark.parametrize(("label", "name"), [("person", "Ann"), ("action", "Running")])
def test_a_type_is_among_the_labels_in_the_first_query(label, name):
    with Memory() as mem:
        mem.add(Name("Ann", type="person"), "likes", Name("Running", type="action"))
        assert mem.cypher(f"MATCH (n) WHERE '{label}' IN labels(n) RETURN n.name AS name") == [{"name": name}]


def test_a_column_is_named_as_it_was_written(town):
    rows = town.cypher("MATCH (a)-[f:paid]->(b) RETURN a.name, f.`amount`, active(f) AND true, count( * ), b {.name}")
    assert rows.columns == ["a.name", "f.amount", "active(f) AND true", "count( * )", "b"]


def test_numpy_and_pandas_values_keep_their_meaning(ask):
    day = numpy.datetime64("2024-02-10", "ns")
    given = {
        "a": day,
        "b": numpy.array([day]),
        "c": numpy.timedelta64(10**9, "ns"),
        "d": pandas.NA,
        "e": {"k": 1}.keys(),
    }
    assert ask("RETURN $a, $b, $c, $d, $e", **given) == [
        (utc(2024, 2, 10), [utc(2024, 2, 10)], timedelta(0, 1), None, ["k"])
    ]


def test_the_present_moves_on(ask):
    assert ask("RETURN current_timestamp()") < ask("RETURN current_timestamp()")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("RETURN 1 AS a, 2 AS a", "two columns are named a"),
        ("RETURN [1, 2][0]", "count from 1"),
        ("RETURN [1, 2, 3][1..2]", r"\[first:last\]"),
        ("RETURN substring('abc', 0, 2)", "count from 1"),
        ("MATCH (a:person) RETURN a.name, 1 ORDER BY 2", "not its number"),
        ("MATCH (a:person) RETURN a.name + count(*)", "many values in each group"),
        ("MATCH (a:person) WHERE count(*) > 1 RETURN a", "is an aggregate"),
        ("MATCH (a:person) WITH a.name RETURN 1", "needs a name"),
        ("MATCH (a:person) RETURN sum(a.name)", "takes numbers, and this is STRING"),
        ("MATCH (a:person) WHERE a.name > 3 RETURN a", "cannot be compared with a number"),
        ("MATCH (a:person) RETURN labels(a)[1]", "type is n.type"),
        ("MATCH (a)-[:paid]->() RETURN a.name, count(*) + COUNT { (a)-[:knows]->() }", "a has many values"),
        ("MATCH (a)-[:paid]->() RETURN a.name, {n: count(*), k: [(a)-[:knows]->(x) | x.name]}", "a has many values"),
        ("MATCH (a)-[:paid]->() RETURN DISTINCT a.name ORDER BY EXISTS { (a:person)-->() }", "a has many values"),
        ("MATCH (a:person) WITH a.name AS name WHERE EXISTS { (a)-[:paid]->() } RETURN name", "WITH has dropped a"),
        ("RETURN 1 AS a, 2 AS b UNION RETURN 3 AS b, 4 AS a", "in one order: a, b"),
        ("MATCH (a:person) RETURN property(a, 'age', 'number')", "only an edge's property"),
        ("RETURN date({year: 2024, week: 10})", "a time is made of year, month"),
        ("RETURN apoc.coll.sum([1])", "no function apoc.coll.sum"),
        ("CALL db.labels()", r"schema\(\)"),
        ("MATCH (a:person) WHERE a.age RETURN a", "true or false"),
        ("MATCH ()-[f:paid]->() WHERE f.valid_from > 2016 RETURN f", "give a time as text"),
        ("MATCH ()-[f:paid]->() WHERE f.valid_from > '01/02/2024' RETURN f", "day-first or month-first"),
        ("MATCH (ann:person) RETURN anne", "anne is not in scope; did you mean 'ann'"),
        ("RETURN toLowr('A')", "no function toLowr; did you mean"),
        ("RETURN sqrt('a')", "sqrt cannot take STRING"),
        ("RETURN CAST('a' AS INT64)", "Could not convert"),
        ("MATCH (a)-[:knows]->{3,1}(b) RETURN b", "at least 3 edges and at most 1"),
        ("UNWIND [0] AS i RETURN substring('abc', i, 2)", "count from 1"),
        ("RETURN substring('abc', -2)", "cannot start at -2"),
        ("RETURN contains([12], '2')", r"contains cannot take INT64\[\]"),
        ("RETURN left(['ab', 'c'], 1)", r"left cannot take STRING\[\]"),
        ("RETURN COUNT { MATCH (:person) UNION MATCH (:company) }", "must RETURN what is to be counted"),
        ("UNWIND [1] AS a UNWIND [2] AS A RETURN a", "A already stands for something else"),
        ("RETURN 1 / 0", "division by zero"),
        (
            "MATCH p = shortestPath(({name: 'Ann'})-[:knows*]-({name: 'Cy'})) WHERE length(p) > 1 RETURN p",
            "a longer one might pass",
        ),
    ],
)
def test_an_error_names_its_cause_and_its_place(ask, query, message):
    with pytest.raises(QueryError, match=message) as raised:
        ask(query)
    assert "line 1, column" in str(raised.value)


def test_explain_and_profile_show_what_the_engine_is_asked(ask):
    query = "MATCH (p:person) OPTIONAL MATCH (p)-[:works_at]->(c) RETURN p.name, count(c)"
    (outline,), (profile,) = ask("EXPLAIN " + query), ask("PROFILE " + query)
    assert (outline.count("MATCH"), profile.count("MATCH")) == (2, 2)
    assert profile.endswith("3 rows  in all")

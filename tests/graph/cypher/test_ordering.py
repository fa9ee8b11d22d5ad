"""ORDER BY against Python's own sort, on enough rows that the engine sorts in several blocks."""

import random
from itertools import product

import pytest

from graphmem import GraphmemWarning, Memory, QueryError

SIZE = 30_000
LONG = ["", "b", "twelve bytes", "twelve bytes and one", "twelve bytes and two"]
FACTS = "MATCH (s:Entity)-[f:FACT]->(o:Entity)"
COLUMNS = {
    "short": "f.relation",
    "long": "substring(o.name, 2, 99)",
    "maybe": "CASE WHEN size(s.name) = 6 THEN o.name END",
    "number": "date_part('year', f.valid_from) % 9 + 1",
    "since": "f.valid_from",
    "until": "f.valid_to",
}
ITEMS = ", ".join(f"{expression} AS {name}" for name, expression in COLUMNS.items())


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    chance, file = random.Random(1), tmp_path_factory.mktemp("ordering") / "facts.csv"
    lines = ["subject,relation,object,valid_from,valid_to"]
    for number in range(SIZE):
        since = f"{chance.randrange(1000, 2000)}-01-01"
        until = f"{chance.randrange(2001, 2006)}-01-01" if chance.random() < 0.75 else ""
        relation, name = chance.choice(["has", "likes", "wants"]), "x" + chance.choice(LONG)
        lines.append(f"s{number},{relation},{name},{since},{until}")
    file.write_text("\n".join(lines))
    with Memory() as mem:
        mem.ingest(file)
        yield mem


@pytest.fixture(scope="module")
def rows(many):
    found = many.cypher(f"{FACTS} RETURN {ITEMS}")
    assert len(found) == SIZE
    return found


def keys_of(rows, order):
    return [[row[key.split()[0]] for key in order.split(", ")] for row in rows]


def in_order(rows, order):
    for name, *descending in reversed([key.split() for key in order.split(", ")]):
        rows = sorted(rows, key=lambda row: (row[name] is None, row[name]), reverse=bool(descending))
    return keys_of(rows, order)


ORDERS = [
    "until DESC",
    "maybe",
    "short, number DESC",
    "short, long",
    "since, maybe",
    "until DESC, since DESC",
    "maybe DESC, long, number",
    "until, maybe DESC, since",
]


@pytest.mark.parametrize(("order", "limit"), list(product(ORDERS, [None, 10, 3_000])))
@pytest.mark.slow
def test_rows_come_in_the_order_asked_for(many, rows, order, limit):
    found = many.cypher(f"{FACTS} RETURN {ITEMS} ORDER BY {order}" + (f" LIMIT {limit}" if limit else ""))
    assert keys_of(found, order) == in_order(rows, order)[:limit]
    assert not found.truncated


@pytest.mark.parametrize("order", ["until DESC", "until DESC, since DESC", "short, number DESC"])
@pytest.mark.parametrize(
    ("query", "skipped"),
    [
        ("WITH {items} ORDER BY {order} LIMIT 3000 RETURN *", 0),
        ("WITH {items} ORDER BY {order} SKIP 7 LIMIT $most WHERE number > 0 RETURN *", 7),
        ("RETURN {items} order by {order} skip $some limit $most;", 7),
        ("RETURN {items} ORDER BY {order} LIMIT 1000*3", 0),
        (f"WHERE false RETURN {{items}} UNION ALL {FACTS} RETURN {{items}} ORDER BY {{order}} LIMIT 3000", 0),
    ],
)
@pytest.mark.slow
def test_a_limit_keeps_the_first_rows_wherever_it_stands(many, rows, query, skipped, order):
    found = many.cypher(f"{FACTS} " + query.format(items=ITEMS, order=order), {"most": 3_000, "some": 7})
    assert keys_of(found, order) == in_order(rows, order)[skipped : skipped + 3_000]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("RETURN DISTINCT n.size ORDER BY n.size DESC LIMIT 1", [[2]]),
        ("RETURN DISTINCT n.size, n.limit ORDER BY n.size, n.limit DESC LIMIT 1", [[1, "c"]]),
        ("RETURN n.size, count(*) ORDER BY count(*) DESC LIMIT 1", [[1, 2]]),
        ("RETURN n.size, count(*) ORDER BY count(*), n.size LIMIT 1", [[2, 1]]),
        ("RETURN n.size AS o, count(DISTINCT n.limit) AS d, count(*) AS c ORDER BY d, c LIMIT 1", [[2, 1, 1]]),
        ("RETURN n.limit ORDER BY n.limit STARTS WITH 'b' DESCENDING, -n.size LIMIT 1", [["b"]]),
        ("RETURN n.limit ORDER BY n.size IS NOT NULL, n.limit LIMIT 0", []),
        ("RETURN n.limit AS l ORDER BY n.size, l LIMIT 1 UNION ALL RETURN 'z' AS l", [["a"], ["z"]]),
        ("RETURN DISTINCT n.size ORDER BY n.size DESC LIMIT 1 UNION ALL RETURN 9", [[2], [9]]),
        ("RETURN n.size, count(*) ORDER BY count(*) DESC LIMIT 1 UNION ALL RETURN 9, 8", [[1, 2], [9, 8]]),
        ("RETURN n.limit + '`' ORDER BY n.limit LIMIT 1 UNION ALL RETURN 'z'", [["a`"], ["z"]]),
        ("WITH n.size AS s RETURN s ORDER BY s DESC LIMIT 1 UNION ALL RETURN 9 AS s", [[2], [9]]),
        ("WITH n.size AS s RETURN * ORDER BY s DESC LIMIT 1 UNION ALL RETURN 9 AS s", [[2], [9]]),
        ("WITH n ORDER BY n.size, n.limit LIMIT 2 WITH n ORDER BY n.limit DESC LIMIT 1 RETURN n.limit", [["c"]]),
    ],
)
def test_every_form_of_key_still_works(many, query, expected):
    given = "UNWIND [{size: 1, limit: 'a'}, {size: 2, limit: 'b'}, {size: 1, limit: 'c'}] AS n "
    found = many.cypher(given + query)
    assert sorted(list(row.values()) for row in found) == expected


@pytest.mark.parametrize(
    "ending",
    [
        "RETURN {0} ORDER BY a.name {1}",
        "WITH a, b, c ORDER BY a.name {1} RETURN {0}",
        "RETURN {0} ORDER BY a.name {1} UNION ALL MATCH (a:Entity {{name: 'nobody'}})-->(b:Entity)-->(c:Entity) RETURN {0}",
    ],
)
@pytest.mark.parametrize(("cut", "names"), [("LIMIT 5", "ppppp"), ("SKIP 8 LIMIT 3", "pqq"), ("SKIP 16 LIMIT 5", "qq")])
def test_a_limit_counts_the_rows_of_a_branching_pattern(ending, cut, names):
    with Memory() as mem:
        for who, relation, number in product("pq", ["likes", "wants"], range(3)):
            mem.add(who, relation, f"thing {number}")
        pattern = "MATCH (b)<-[:FACT {relation: 'likes'}]-(a:Entity)-[:FACT {relation: 'wants'}]->(c) "
        found = mem.cypher(pattern + ending.format("a.name, b.name, c.name", cut))
    assert "".join(row["a.name"] for row in found) == names


def test_max_rows_still_cuts_below_a_limit(many):
    query = f"{FACTS} RETURN {ITEMS} ORDER BY short, number LIMIT 5"
    assert not many.cypher(query, max_rows=5).truncated
    with pytest.warns(GraphmemWarning, match="first 4 rows"):
        assert len(many.cypher(query, max_rows=4)) == 4


@pytest.mark.parametrize("limit", [-1, 1.5, "3", None, True])
def test_a_bad_limit_is_named(many, limit):
    with pytest.raises(QueryError, match="LIMIT must be a whole number"):
        many.cypher("UNWIND [1] AS x RETURN x ORDER BY x, -x LIMIT $n", {"n": limit})


@pytest.mark.parametrize("ending", ["", "x,", "x, x LIMIT", "x, x SKIP", "x, x LIMIT 1 RETURN x", "x, x LIMIT 1, 2"])
def test_a_broken_order_is_a_syntax_error(many, ending):
    with pytest.raises(QueryError, match="syntax error"):
        many.cypher(f"UNWIND [1] AS x RETURN x ORDER BY {ending}")

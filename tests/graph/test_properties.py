"""Properties, events, confidence and source in Cypher."""

import logging
from datetime import UTC, datetime

import pytest

from graphmem import Memory, QueryError
from graphmem.graph import layout

PAID = "MATCH (a)-[f:FACT {relation: 'paid'}]->(b) "
TYPED = {"n": 2**60 + 1, "x": 0.1, "ok": False, "due": datetime(2024, 2, 1, 9, tzinfo=UTC), "memo": 'a "b",\n%s\0'}
ODD_NAMES = ["a b", "a`b", "a``b", "`) DETACH DELETE a //", "it's", 'q"', "a\\b", "a\nb", "é", "*", "a.b", "$p0"]
ODD_NAMES += ["from", "to", "_id", "rowid", "order", "end", "id", "ID", "source", "graphmem_properties", "name"]


def pay(mem, at="2024-01-05", **properties):
    return mem.add("Ann", "paid", "Bob", at=at, properties=properties)


def one(view, query):
    ((value,),) = (row.values() for row in view.cypher(query))
    return value


def literal(name):
    return "'" + name.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


@pytest.fixture
def builds(caplog):
    caplog.set_level(logging.DEBUG, "graphmem")
    return lambda: sum("built a graph" in message for message in caplog.messages)


def test_properties_keep_their_types_however_the_graph_came_by_them(store, builds):
    query = PAID + "RETURN " + ", ".join(f"f.{name} AS {name}" for name in TYPED)
    with Memory(store) as mem:
        pay(mem, **TYPED)
        assert mem.cypher(query) == [TYPED]
        pay(mem, **TYPED)
        assert mem.cypher(query) == [TYPED] * 2
    with Memory(store) as mem:
        pay(mem, **TYPED)
        assert mem.cypher(query) == [TYPED] * 3
        assert builds() == 1
        assert mem.verify().ok
        assert mem.during("2024").cypher(query) == [TYPED] * 3
        assert list(map(type, mem.as_of().cypher(query)[0].values())) == list(map(type, TYPED.values()))
        with mem.batch():
            pay(mem, fresh=1)
            assert one(mem, PAID + "RETURN sum(f.fresh)") == 1


def test_equal_events_add_up_to_an_integer(mem):
    for at in ("2024-01-05", "2024-01-05", "2024-01-06"):
        pay(mem, at, amount=100)
    rows = mem.cypher(PAID + "RETURN sum(f.amount) AS paid")
    assert repr(rows[0]["paid"]) == "300"
    assert rows.to_pandas()["paid"].dtype.kind == "i"
    assert rows.to_arrow().to_pydict() == {"paid": [300]}


def test_a_boolean_property_filters(mem):
    for number in range(5):
        pay(mem, number=number, **({"ok": number == 3} if number else {}))
    assert one(mem, PAID + "WHERE f.ok RETURN collect(f.number)") == [3]
    for written in ("f.ok", "(f.ok)", "property(f, 'ok')", "f.ok AND f.is_event"):
        assert one(mem, PAID + f"RETURN sum(CASE WHEN {written} THEN f.number ELSE 0 END)") == 3


@pytest.mark.parametrize(("test", "count"), [("> 10.5", 2), ("< 10.5", 1), ("= 11.0", 1), (">= $least", 2)])
def test_an_integer_property_is_compared_with_a_fraction(durable, test, count):
    for amount in (10, 11, 12):
        pay(durable, amount=amount)
    assert durable.cypher(PAID + f"WHERE f.amount {test} RETURN count(*) AS n", {"least": 10.5}) == [{"n": count}]


def test_a_former_belief_keeps_its_properties(mem):
    for party in "DI":
        mem.add("Ann", "member_of", "Senate", valid_from="2019", properties={"party": party}, source=party)
        assert one(mem, "MATCH ()-[f:FACT]->() RETURN f.party") == party
    assert one(mem, "MATCH ()-[f:FORMER_FACT]->() RETURN f.party + f.source") == "DD"
    assert mem.verify().ok


def test_integers_and_other_numbers_share_a_column(mem):
    pay(mem, amount=1)
    assert one(mem, PAID + "RETURN sum(f.amount)") == 1
    pay(mem, amount=0.5)
    assert one(mem, PAID + "RETURN sum(f.amount)") == 1.5


def test_a_property_of_several_kinds_is_refused_with_the_form_that_works(mem):
    pay(mem, amount=9)
    pay(mem, amount=10)
    assert one(mem, PAID + "RETURN max(f.amount)") == 10
    pay(mem, amount="n/a")
    with pytest.raises(QueryError, match=r"property\(f, 'amount', 'number'\) or property\(f, 'amount', 'text'\)"):
        mem.cypher(PAID + "RETURN max(f.amount)")
    with pytest.raises(QueryError, match=r"choose with property\(f, 'amount', 'number'\)"):
        mem.cypher(PAID + "WITH f AS g RETURN max(g.amount)")
    assert one(mem, PAID + "RETURN max(property(f, 'amount', 'number'))") == 10
    assert one(mem, PAID + "RETURN max(property(f, 'amount', 'text'))") == "n/a"


def test_names_that_differ_in_case_stay_apart(mem):
    pay(mem, amount=1, Amount=2, Source="theirs")
    assert mem.cypher(PAID + "RETURN f.amount, f.Amount, f.Source, f.source") == [
        {"f.amount": 1, "f.Amount": 2, "f.Source": "theirs", "f.source": None}
    ]


def test_any_name_is_reached_and_the_tables_own_columns_win(mem):
    described = {name: number for number, name in enumerate(ODD_NAMES)}
    for count in (1, 2):  # by a build, then by catching up
        pay(mem, **described)
        for name, number in described.items():
            assert one(mem, PAID + f"RETURN sum(property(f, {literal(name)}))") == count * number
    assert one(mem, PAID + "RETURN max(f.order + f.end + f.from + f.`a``b`)") == sum(
        described[name] for name in ("order", "end", "from", "a`b")
    )
    assert {row["id"] for row in mem.cypher(PAID + "RETURN f.id AS id")} == {fact.id for fact in mem.history()}
    assert one(mem, PAID + "RETURN min(a.name)") == "Ann"
    edge = mem.cypher(PAID + "RETURN f")[0]["f"]
    assert {name: edge[name] for name in described if edge[name] != described[name]}.keys() == {"id", "source"}
    assert mem.verify().ok


def test_a_misspelt_property_gets_the_nearest(mem):
    pay(mem, amount=1)
    for written in ("f.amuont", "property(f, 'amuont')"):
        with pytest.raises(QueryError, match="did you mean 'amount'"):
            mem.cypher(PAID + f"RETURN {written}")


def test_thousands_of_names_get_columns_as_queries_use_them(durable, builds):
    for start in range(0, 3000, 1000):
        pay(durable, **{f"p{number}": number for number in range(start, start + 1000)})
    assert one(durable, PAID + "RETURN sum(f.p2999)") == 2999
    assert one(durable, PAID + "RETURN sum(f.p1500) + sum(f.p0)") == 1500
    assert one(durable, PAID + "RETURN sum(f.p2999)") == 2999
    assert builds() == 2
    assert len(durable.cypher("CALL table_info('FACT') RETURN *")) < layout.MAX_LOADED + 20
    assert one(durable, PAID + "WHERE f.p0 = 0 RETURN f")["p777"] == 777
    assert durable.verify().ok


@pytest.mark.parametrize("hide", ["forget", "erase"])
def test_a_hidden_claims_properties_and_their_names_leave_the_graph(durable, store, hide):
    secret = pay(durable, amount="withheld", diagnosis="gout-and-more")
    pay(durable, amount=5)
    assert one(durable, PAID + "RETURN count(f.diagnosis)") == 1
    getattr(durable, hide)(secret)
    assert one(durable, PAID + "RETURN sum(f.amount)") == 5
    with pytest.raises(QueryError, match="never had the property 'diagnosis'"):
        durable.cypher(PAID + "RETURN f.diagnosis")
    cached = b"".join(file.read_bytes() for file in store.glob("graph-cache/*/*"))
    assert [word for word in (b"amount", b"diagnosis", b"gout", b"withheld") if word in cached] == [b"amount"]
    pay(durable, diagnosis="told again")
    assert one(durable, PAID + "RETURN collect(f.diagnosis)") == ["told again"]


def test_a_fact_has_the_confidence_and_source_of_its_latest_claim(mem, builds):
    query = "MATCH ()-[f:FACT]->() RETURN [CAST(f.confidence AS STRING), f.source]"
    first = mem.add("Ann", "knows", "Bob", valid_from="2020", confidence=0.5, source='a "b"')
    assert one(mem, query) == ["0.500000", 'a "b"']
    second = mem.add("Ann", "knows", "Bob", valid_from="2021", source="c")
    assert one(mem, query) == [None, "c"]
    assert mem.cypher("MATCH ()-[u:SUPPORTS]->() RETURN u.confidence, u.source ORDER BY u.source") == [
        {"u.confidence": 0.5, "u.source": 'a "b"'},
        {"u.confidence": None, "u.source": "c"},
    ]
    mem.retract(second)
    assert one(mem, query) == ["0.500000", 'a "b"']
    assert builds() == 1
    assert one(mem.during(known_at=second.recorded_at), query) == [None, "c"]
    assert one(mem.during(known_at=first.recorded_at), query) == ["0.500000", 'a "b"']


def test_a_graph_that_began_without_sources_or_events_takes_them_on(store, builds):
    query = "MATCH ()-[f:FACT]->(o) RETURN o.name, f.source, f.confidence, f.is_event, f.valid_to ORDER BY o.name"
    expected = [["Bob", None, None, False, None]]
    with Memory(store) as mem:
        mem.add("Ann", "knows", "Bob")
        assert [list(row.values()) for row in mem.cypher(query)] == expected
    for name in ("Cy", "Di"):
        with Memory(store) as mem:
            mem.add("Ann", "met", name, at="2024", source="diary", confidence=0.5)
            expected.append([name, "diary", 0.5, True, datetime(2025, 1, 1, tzinfo=UTC)])
            assert [list(row.values()) for row in mem.cypher(query)] == expected
            assert mem.verify().ok
    assert builds() == 1


def test_a_moment_has_the_events_that_have_happened(mem):
    for day in (4, 5, 6):
        pay(mem, f"2024-01-0{day}", day=day)
    then = mem.as_of(valid_at="2024-01-05T12:00Z")
    assert sorted(one(then, PAID + "RETURN collect(f.day)")) == [4, 5]
    assert sorted(one(then, PAID + "WHERE stands(f) RETURN collect(f.day)")) == [4, 5]
    assert one(then, PAID + "WHERE active(f) RETURN collect(f.day)") == [5]
    assert [item.fact.properties["day"] for item in then.readout("Ann")] == [4, 5]
    assert len(mem.readout("Ann")) == 3

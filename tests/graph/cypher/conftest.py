import pytest

from graphmem import Memory, Name


@pytest.fixture(scope="module")
def town():
    """Ann, Bob and Cy know one another in a ring. Ann has left Acme, where Bob still works, for two other jobs."""
    with Memory() as mem:
        for who, whom in [("Ann", "Bob"), ("Bob", "Cy"), ("Cy", "Ann")]:
            mem.add(Name(who, type="person"), "knows", Name(whom, type="person"), valid_from="2000")
        mem.define("works_at", cardinality="many")
        mem.add("Ann", "works_at", Name("Acme", type="company"), valid_from="2010-01-07", valid_to="2019-11-20")
        mem.add("Ann", "works_at", Name("Helios", type="company"), valid_from="2020")
        mem.add("Ann", "works_at", Name("Lidl", type="company"), valid_from="2021")
        mem.add("Bob", "works_at", "Acme", valid_from="2015")
        mem.add("Cy", "works_at", "Acme", valid_from="unknown", valid_to="2012")
        mem.retract(mem.add("Cy", "works_at", "Lidl", valid_from="2016"))
        mem.define("age", cardinality="one")
        mem.add("Ann", "age", 30, valid_from="2010")
        mem.add("Ann", "age", 41, valid_from="2021")
        mem.add("Bob", "age", 35.5, valid_from="2021")
        mem.add("Ann", "paid", "Bob", at="2024-01-05", properties={"amount": 100})
        mem.add("Ann", "paid", "Bob", at="2024-02-05", properties={"amount": 20})
        mem.add("Bob", "paid", "Cy", at="2024-02-06", properties={"amount": 3})
        mem.add("Ann", "paid", "Cy", at="2999-01-01", properties={"amount": 7})
        yield mem


@pytest.fixture
def ask(town):
    """A query's rows as tuples, or as values where it has one column. They are sorted unless it sorts them."""

    def rows(query, view=town, **parameters):
        found = [tuple(row.values()) for row in view.cypher(query, parameters)]
        found = found if "ORDER BY" in query else sorted(found, key=repr)
        return [row[0] if len(row) == 1 else row for row in found]

    return rows

"""Extractors that propose events and properties."""

import re

import pytest

from graphmem import GraphmemWarning, Memory, Proposal


class Payments:
    unit = "EUR"

    def extract(self, message):
        for found in re.finditer(r"paid (\w+) (\d+)", message.text):
            about = {"amount": int(found[2]), "unit": self.unit}
            yield Proposal("Ann", "paid", found[1], quote=found[0], at="2024-01-05", properties=about)
        if "stopped" in message.text:
            yield Proposal("Ann", "paid", None, quote="stopped", op="end")
        if "York" in message.text:
            yield Proposal("Ann", "lives_in", "York", quote="York", properties={"unit": self.unit})


@pytest.fixture
def payments():
    return Payments()


@pytest.fixture
def mem(payments):
    with Memory(extractor=payments, embedder=False) as memory:
        yield memory


def test_an_event_told_twice_is_two_and_extracting_again_adds_none(mem):
    first, _ = mem.observe("I paid Bob 5, and paid Bob 5 again.").claims
    assert [fact.properties["amount"] for fact in mem.history()] == [5, 5]
    mem.retract(first)
    again = mem.extract()
    assert (again.added, again.retracted, len(mem.history())) == (0, 0, 1)


def test_other_properties_make_another_claim(mem, payments):
    mem.observe("In York I paid Bob 5.")
    payments.unit = "GBP"
    again = mem.extract()
    assert (again.added, again.retracted) == (2, 2)
    assert [fact.properties["unit"] for fact in mem.history()] == ["GBP", "GBP"]


def test_a_refused_proposal_leaves_the_text_and_its_other_claims(mem):
    with pytest.warns(GraphmemWarning, match="refused"):
        told = mem.observe("I paid Bob 5, stopped, and live in York.")
    assert [claim.object for claim in told.claims] == ["Bob", "York"]
    assert "relation of events" in told.problem
    again = mem.extract()
    assert (again.observations, again.retracted, list(again.failed)) == (1, 0, [told.id])


def test_a_revision_says_that_the_earlier_events_stay(mem):
    old = mem.observe("I paid Bob 5.", observed_at="2024-01-05 10:00")
    with pytest.warns(GraphmemWarning, match="stay"):
        new = mem.observe("I paid Cy 6.", observed_at="2024-01-05 11:00", revises=old)
    assert f"the events of {old.id} stay" in new.problem
    mem.retract(old)
    assert [fact.object for fact in mem.history()] == ["Cy"]

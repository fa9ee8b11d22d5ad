"""What `recall` and `brief` make of events and properties."""

from datetime import date, timedelta

import pytest

from graphmem import Memory, Proposal


@pytest.fixture
def mem():
    with Memory(embedder=False) as memory:
        with memory.batch():
            memory.add("Ann", "works_at", "Helios", valid_from="2019")
            memory.add("Ann", "paid", "Cy", at="2020-01-01", properties={"amount": 7, "for": "rent"})
            for day in range(300):
                memory.add("Ann", "paid", "Bob", at=date(2021, 1, 1) + timedelta(day), properties={"amount": day})
                memory.add("Ann", "called", "Cy", at=date(2022, 1, 1) + timedelta(day))
            memory.add("Ann", "paid", "Bob", at="2999-01-01")
        yield memory


@pytest.mark.parametrize(
    ("question", "amount"),
    [
        ("Whom has Ann paid?", 299),
        ("How much did Ann pay Bob?", 299),
        ("When did Ann pay Cy?", 7),
        ("What did Ann pay for rent?", 7),
        ("When did Ann first pay Bob?", 0),
        ("Whom did Ann pay in January 2021?", 30),
        ("Whom did Ann pay before February 2021?", 30),
        ("Who paid Bob?", 299),
    ],
)
def test_the_event_that_is_asked_for_comes_first(mem, question, amount):
    found = mem.recall(question)
    assert found.facts[0].properties.get("amount") == amount
    assert not found.corrections
    assert not found.unknown


def test_the_prompt_shows_properties_and_says_when_events_are_left_out(mem):
    few, many = (mem.recall(f"Whom did Ann pay in {year}?").to_prompt() for year in (2020, 2021))
    assert '"Ann" paid "Cy" {amount: 7, for: "rent"} (happened on 2020-01-01;' in few
    assert "Only some of the events" not in few
    assert "Only some of the events" in many


def test_events_do_not_crowd_out_states(mem):
    assert mem.recall("Tell me about Ann").facts[0].object == "Helios"
    assert [fact.relation for fact in mem.recall("Where does Ann work?").facts] == ["works_at"]
    assert [fact.object for fact in mem.brief(speaker="Ann", min_score=0).facts[:2]] == ["Helios", "Cy"]


def test_entities_has_what_only_events_name(mem):
    assert [entity.name for entity in mem.entities(valid_at="2020-06")] == ["Ann", "Cy", "Helios"]


def test_other_properties_are_no_correction(mem):
    mem.add("Ann", "works_at", "Helios", valid_from="2020", properties={"grade": 1})
    mem.add("Ann", "works_at", "Helios", valid_from="2023", properties={"grade": 2})
    found = mem.recall("Ann works at Helios, so where is her office?")
    assert not found.corrections
    assert found.facts[0].properties == {"grade": 2}


def test_a_value_was_replaced_when_its_successor_began_and_not_when_that_was_described(mem):
    mem.observe("I live in Leeds.", observed_at="2020")
    mem.add("user", "lives_in", "York", valid_from="2021")
    mem.add("user", "lives_in", "York", valid_from="2023", properties={"rent": 900})
    assert mem.observations()[0].reason == "user lives_in Leeds was replaced by York on 2021-01-01"


def test_a_text_that_tells_of_an_event_stands_until_that_is_retracted():
    class Payments:
        def extract(self, message):
            yield Proposal("Ann", "paid", "Bob", quote=message.text, at=message.observed_at.date())

    with Memory(extractor=Payments(), embedder=False) as mem:
        told = [mem.observe("Paid Bob.", observed_at="2024-01-05") for _ in range(2)]
        mem.retract(told[0].claims[0])
        assert [note.stale for note in mem.observations()] == [False, True]

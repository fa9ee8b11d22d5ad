from datetime import date, timedelta

import numpy as np
import pytest

from graphmem import InputError, LimitError
from tests.support import files_with, utc, years

pytestmark = pytest.mark.both_logs


def described(facts):
    return [(fact.valid_from.year, fact.valid_to and fact.valid_to.year, *fact.properties.values()) for fact in facts]


def senator(mem, year, party=None):
    return mem.add("Ann", "member_of", "Senate", valid_from=str(year), properties={"party": party})


@pytest.mark.parametrize(
    ("later", "facts"),
    [
        ((2022, "I"), [(2019, 2022, "D"), (2022, None, "I")]),
        ((2021, None), [(2019, None, "D")]),
        ((2021, "D"), [(2019, None, "D")]),
        ((2019, "I"), [(2019, None, "I")]),
    ],
)
def test_the_last_claim_that_gives_properties_describes_the_fact(mem, later, facts):
    first = senator(mem, 2019, "D")
    senator(mem, *later)
    assert described(mem.history("Ann")) == facts
    assert described(mem.history("Ann", known_at=first.recorded_at)) == [(2019, None, "D")]


def test_properties_keep_their_types(mem):
    given = {"a": "007", "b": np.int64(2), "c": 0.5, "d": True, "e": date(2024, 1, 5), "f": None, "g": float("nan")}
    mem.add("Ann", "knows", "Bob", properties=given)
    found = mem.facts("Ann")[0].properties
    assert found == mem.claims("Ann")[0].properties == {"a": "007", "b": 2, "c": 0.5, "d": True, "e": utc(2024, 1, 5)}
    assert [type(found[name]) for name in "bd"] == [int, bool]


@pytest.mark.parametrize("given", [{"a": [1]}, {"a": {}}, {"": 1}, {1: 1}, ["a"], {"a": float("inf")}, {"a": 2**70}])
def test_bad_properties_are_refused(mem, given):
    with pytest.raises(InputError, match="propert"):
        mem.add("Ann", "knows", "Bob", properties=given)
    assert not mem.claims()


def test_too_many_properties_are_refused(mem):
    with pytest.raises(LimitError, match="properties"):
        mem.add("Ann", "knows", "Bob", properties={f"p{n}": n for n in range(100_000)})


def test_a_change_of_properties_stops_no_value(mem):
    mem.add("Ann", "lives_in", "York", valid_from="2019", properties={"rent": 1})
    mem.add("Ann", "local_gym", "Ironworks", valid_from="2020")
    mem.add("Ann", "lives_in", "York", valid_from="2022", properties={"rent": 2})
    assert years(mem.history("Ann", "local_gym")) == "Ironworks 2020.."
    assert not mem.unknown("Ann")


def test_a_retry_is_known_by_its_properties_and_time_too(mem):
    call = {"at": "2024-01-05", "properties": {"amount": 100}, "id": "p1"}
    assert mem.add("Ann", "paid", "Bob", **call).id == mem.add("Ann", "paid", "Bob", **call).id
    for other in ({"at": "2024-01-06"}, {"properties": {"amount": 1}}):
        with pytest.raises(InputError, match="other content"):
            mem.add("Ann", "paid", "Bob", **call | other)


@pytest.mark.parametrize("verb", ["forget", "erase"])
def test_a_hidden_claim_shows_no_properties_and_the_older_ones_stay_ended(mem, verb):
    senator(mem, 2019, "D")
    getattr(mem, verb)(mem.add("Ann", "member_of", "Senate", valid_from="2022", properties={"faction": "Whigs"}))
    assert described(mem.history("Ann")) == [(2019, 2022, "D"), (2022, None)]
    assert mem.verify().ok
    assert [bool(files_with(mem.path, word)) for word in ("faction", "Whigs")] == [verb == "forget"] * 2


def test_erasing_an_entity_takes_the_properties_that_name_it(mem, tmp_path):
    about = {"approver": "Zelda Quirk", "amount": 5, "zelda_quirk_fee": 1, "memo": "Lunch with Zelda Quirk."}
    mem.add("Ann", "paid", "Bob", at="2024", properties=about)
    mem.add("Zelda Quirk", "paid", "Bob", at="2024", properties={"memo": "hush"})
    assert [each.parts for each in mem.erase(entity="Zelda Quirk").erased] == [("properties",), ("all",)]
    assert [fact.properties for fact in mem.history()] == [{"amount": 5}]
    assert not files_with(mem.path, "zelda") + files_with(mem.path, "hush")


def test_an_erased_event_leaves_no_trace_beside_its_like(mem, tmp_path):
    mem.add("Ann", "paid", "Bob", at="2024-01-05", properties={"amount": 100})
    mem.erase(mem.add("Ann", "paid", "Bob", at="2024-01-06", properties={"amount": 100}))
    mem.export(tmp_path / "log.jsonl")
    assert [(tmp_path / "log.jsonl").read_text().count(word) for word in ("Bob", "amount")] == [1, 1]


def test_each_event_is_a_fact_of_its_own(mem):
    for day in (5, 5, 6):
        assert not mem.add("Ann", "paid", "Bob", at=f"2024-01-0{day}", properties={"amount": 100}).superseded
    assert sum(fact.properties["amount"] for fact in mem.history("Ann")) == 300
    assert len({fact.id for fact in mem.history("Ann")}) == 3
    assert [len(mem.facts("Ann", valid_at=when)) for when in ("2024-01-05", "2024-01-07")] == [2, 0]
    assert [len(mem.neighbours("Ann", valid_at=when)) for when in ("2024-01-04", "2024-01-05", "2025")] == [0, 2, 3]
    assert not mem.unknown()


@pytest.mark.parametrize(
    ("when", "length"),
    [
        ({"at": "2024-02"}, timedelta(29)),
        ({"at": "2024-02-03T10:00"}, timedelta.resolution),
        ({"valid_from": "2024-02-03T10:00", "valid_to": "2024-02-03T10:00"}, timedelta.resolution),
        ({"valid_from": "2024-02-03", "valid_to": "2024-02-05"}, timedelta(2)),
        ({}, timedelta.resolution),
    ],
)
def test_how_long_an_event_lasts(mem, when, length):
    mem.define("met", events=True)
    mem.add("Ann", "met", "Bob", **when)
    assert [fact.valid_to - fact.valid_from for fact in mem.history("Ann")] == [length]


def test_events_that_last_are_never_joined(mem):
    for year in (2010, 2014):
        mem.add("Ann", "term", "Senate", valid_from=str(year), valid_to=str(year + 4))
    mem.define("term", events=True)
    assert years(mem.history("Ann")) == "Senate 2010..2014, Senate 2014..2018"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda mem: mem.add("Ann", "lives_in", "York", at="2024"), "relation of states"),
        (lambda mem: mem.add("Ann", "admires", "Eve", at="2024"), "relation of states"),
        (lambda mem: mem.add("Ann", "paid", "Bob", at="2024", valid_to="2025"), "one or the other"),
        (lambda mem: mem.add("Ann", "met", "Bob", valid_from="2024-01-05T10:00", valid_to="2024-01-05T10:00"), "`at`"),
        (lambda mem: mem.end("Ann", "paid"), "do not end"),
        (lambda mem: mem.define("met", events=True, cardinality="one"), "side by side"),
        (lambda mem: mem.define("owes", depends_on=["paid"]), "nothing can depend"),
    ],
)
def test_states_and_events_do_not_mix(mem, call, message):
    mem.add("Ann", "admires", "Bob")
    mem.add("Ann", "paid", "Bob", at="2024")
    before = mem.status()["log_entries"]
    with pytest.raises(InputError, match=message):
        call(mem)
    assert mem.status()["log_entries"] == before


def test_a_tools_field_is_no_event(mem):
    mem.add("Ann", "paid", "Bob", at="2024")
    with mem.record("Check") as run:
        for _ in range(2):
            run.step("get_order", {"id": "A-17"}, {"id": "A-17", "paid": True})
    assert [(fact.relation, fact.object) for fact in mem.history("A-17")] == [("paid_reported", True)]

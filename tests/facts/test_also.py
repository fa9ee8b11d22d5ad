"""Rule 11 where it meets the other calls. The rule itself is in tests/values and the model-based tests."""

import json
import warnings

import pytest

from graphmem import InputError, LLMExtractor, Memory, Proposal, QueryError
from tests.support import objects, utc, years
from tests.text.replies import answer, fact


@pytest.fixture
def jobs(mem):
    mem.add("Ann", "works_at", "Acme", valid_from="2020")
    mem.add("Ann", "works_at", "Lidl", valid_from="2021", also=True)
    mem.add("Ann", "works_at", "Helios", valid_from="2024")
    return mem


def held(mem):
    return years(mem.history("Ann", "works_at"))


def test_a_receipt_names_no_added_value_as_replaced_or_as_successor(jobs):
    assert jobs.add("Ann", "works_at", "Aldi", valid_from="2022", also=True).superseded == ()
    late = jobs.add("Ann", "works_at", "Zeta", valid_from="2019")
    assert late.superseded_by.object == "Acme"
    later = jobs.add("Ann", "works_at", "Yara", valid_from="2023")
    assert (objects(later.superseded), later.superseded_by.object) == (["Acme"], "Helios")


def test_a_claim_that_an_end_stops_has_no_successor_in_an_added_value(mem):
    mem.add("Ann", "works_at", "Lidl", valid_from="2019", also=True)
    with pytest.warns(match="ended nothing"):
        mem.end("Ann", "works_at", "Acme", at="2022")
    assert mem.add("Ann", "works_at", "Acme", valid_from="2020").superseded_by is None


def test_marking_a_value_that_holds_keeps_its_fact_as_it_was(mem):
    mem.add("Ann", "works_at", "Acme", valid_from="2020")
    before = mem.facts("Ann")
    assert mem.add("Ann", "works_at", "Acme", valid_from="2021", also=True).superseded == ()
    assert mem.versions("Ann") == before
    assert [claim.also for claim in mem.facts("Ann")[0].claims] == [False, True]


def test_a_slot_is_unknown_only_when_its_added_values_have_stopped_too(jobs):
    jobs.end("Ann", "works_at", "Helios", at="2025")
    assert jobs.unknown("Ann") == []
    jobs.end("Ann", "works_at", "Lidl", at="2026")
    assert [(slot.object, slot.reason) for slot in jobs.unknown("Ann")] == [("Lidl", "ended")]


def test_an_end_dated_today_stops_what_was_added_this_morning(mem):
    mem.add("Ann", "works_at", "Acme", valid_from="2020")
    mem.add("Ann", "works_at", "Lidl", observed_at="2024-03-05 09:00", also=True)
    mem.end("Ann", "works_at", at="2024-03-05", observed_at="2024-03-05 17:00")
    assert mem.facts("Ann") == []


def test_an_added_value_is_not_moved_or_warned_of_for_a_rival_of_its_period(mem):
    mem.add("Ann", "works_at", "Acme", observed_at="2024-03-05 09:00")
    with warnings.catch_warnings(action="error"):
        mem.add("Ann", "works_at", "Lidl", valid_from="2024-03", observed_at="2024-03-06", also=True)
    mem.add("Ann", "works_at", "Aldi", valid_from="2024-03-05", observed_at="2024-03-06", also=True)
    assert mem.facts("Ann", "works_at", "Aldi")[0].valid_from == utc(2024, 3, 5)


def test_a_retry_must_repeat_the_mark(mem):
    first = mem.add("Ann", "works_at", "Lidl", also=True, id="job")
    assert mem.add("Ann", "works_at", "Lidl", also=True, id="job").id == first.id
    with pytest.raises(InputError, match="job"):
        mem.add("Ann", "works_at", "Lidl", id="job")


def test_the_mark_is_true_or_false(mem):
    with pytest.raises(InputError, match="also must be True or False"):
        mem.add("Ann", "works_at", "Lidl", also="no")


def test_erasing_an_added_value_ends_no_other(jobs):
    jobs.erase(entity="Lidl")
    assert held(jobs) == "Acme 2020..2024, Helios 2024.."
    assert jobs.verify().ok


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "graphml"])
def test_a_copy_has_the_same_facts(jobs, tmp_path, suffix):
    jobs.export(file := tmp_path / f"copy.{suffix}")
    with Memory() as copy:
        (copy.import_ if suffix == "jsonl" else copy.ingest)(file)
        assert held(copy) == held(jobs) == "Acme 2020..2024, Lidl 2021.., Helios 2024.."


def test_a_trip_through_networkx_keeps_it(jobs):
    with Memory() as copy:
        copy.from_networkx(jobs.to_networkx(history=True))
        assert held(copy) == held(jobs)


def test_a_snapshot_may_have_an_added_row_which_ends_when_it_is_lacking(mem):
    acme = {"subject": "Ann", "relation": "works_at", "object": "Acme", "also": False}
    mem.ingest([acme, acme | {"object": "Lidl", "also": True}], source="hr", snapshot_at="2020")
    mem.ingest([acme], source="hr", snapshot_at="2022")
    assert held(mem) == "Acme 2020.., Lidl 2020..2022"


def test_cypher_refuses_one_value_where_there_are_two(jobs):
    query = "MATCH (p {name: 'Ann'}) RETURN p.works_at AS job"
    assert jobs.cypher(query, valid_at="2020-06") == [{"job": "Acme"}]
    with pytest.raises(QueryError, match="several values of 'works_at'"):
        jobs.cypher(query)


def test_the_command_line_takes_and_shows_it(cli, store):
    cli("add", store, "Ann", "works_at", "Acme")
    cli("add", store, "Ann", "works_at", "Lidl", "--also")
    assert [row["object"] for row in json.loads(cli("facts", store, "--json")[1])] == ["Acme", "Lidl"]
    with Memory(store) as mem:
        assert str(mem.claims()).split("\n")[0].endswith("also")


class Jobs:
    """Reads "Lidl too since 2021"."""

    def extract(self, message):
        place, *rest = message.text.split()
        since = rest[-1] if "since" in rest else None
        yield Proposal("Ann", "works_at", place, quote=place, also="too" in rest, valid_from=since, ongoing=True)


def test_a_proposal_passes_it_on_and_its_vague_date_is_not_moved_by_the_other_value():
    with Memory(extractor=Jobs(), embedder=False) as mem:
        mem.observe("Acme", observed_at="2021-06-01")
        said = mem.observe("Lidl too since 2021", observed_at="2022-01-10")
        assert [(claim.also, claim.valid_from) for claim in said.claims] == [(True, utc(2021))]
        assert objects(mem.facts("Ann")) == ["Lidl", "Acme"]
        assert mem.extract().added == 0


def test_recall_takes_no_added_value_for_a_successor():
    with Memory(extractor=Jobs(), embedder=False) as mem:
        for year, text in enumerate(["Acme", "Lidl too", "Aldi too", "Helios"], 2020):
            mem.observe(text, observed_at=str(year))
        mem.end("Ann", "works_at", "Aldi", at="2025")
        reasons = {item.text: item.reason for word in ("Acme", "Aldi") for item in mem.recall(word).suppressed}
        assert "replaced by Helios" in reasons["Acme"]
        assert "replaced" not in reasons["Aldi too"]


def test_a_model_may_mark_a_value():
    def model(prompt):
        assert '"also": {"type": "boolean"}' in prompt
        return answer(fact("I also work at Lidl", "Lidl", "works_at", "user") | {"also": True})

    with Memory(extractor=LLMExtractor(model), embedder=False) as mem:
        mem.add("user", "works_at", "Acme", valid_from="2020")
        mem.observe("I also work at Lidl.")
        assert objects(mem.facts("user")) == ["Acme", "Lidl"]

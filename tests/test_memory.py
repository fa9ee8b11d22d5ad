import copy
import dataclasses
import pickle
import warnings
from datetime import timedelta

import pytest

from graphmem import InputError, LimitError, Memory, NotFoundError, StoreError, Value
from graphmem.values import limits, times
from tests.support import objects, python, utc, years

pytestmark = pytest.mark.both_logs


def test_a_write_reports_what_it_superseded(mem):
    assert mem.add("Alice", "lives_in", "London", valid_from="2020").superseded == ()
    mem.add("Alice", "local_gym", "Ironworks", valid_from="2021")
    move = mem.add("Alice", "lives_in", "Berlin", valid_from="2024")
    assert years(move.superseded) == "London 2020..2024, Ironworks 2021..2024"
    assert move.superseded_by is None


def test_a_write_reports_that_it_is_already_superseded(mem):
    mem.add("Alice", "lives_in", "Berlin", valid_from="2024")
    assert mem.add("Alice", "lives_in", "Oslo", valid_from="2022").superseded_by.object == "Berlin"
    assert mem.add("Alice", "lives_in", "Rome", valid_from="2024", observed_at="2001").superseded_by.object == "Berlin"
    assert mem.add("Alice", "lives_in", "Bern", valid_from="2010", valid_to="2011").superseded_by is None


def test_saying_it_again_adds_evidence_and_no_version(mem):
    first = mem.add("Alice", "lives_in", "London", source="chat", confidence=0.5)
    second = mem.add("Alice", "lives_in", "London")
    (fact,) = mem.facts()
    assert [claim.id for claim in fact.claims] == [first.id, second.id]
    assert (fact.recorded_from, fact.claims[0].source, fact.claims[0].confidence) == (first.recorded_at, "chat", 0.5)
    assert mem.cypher("MATCH ()-[f:FACT|FORMER_FACT]->() RETURN count(f) AS n") == [{"n": 1}]


def test_a_fact_keeps_its_id_when_it_is_closed(mem):
    mem.add("Alice", "lives_in", "London", valid_from="2020")
    (before,) = mem.facts()
    mem.add("Alice", "lives_in", "Berlin", valid_from="2024")
    assert mem.history()[0].id == before.id


def test_a_past_answer_is_equal_in_every_field_after_later_writes(mem):
    known = mem.add("Alice", "lives_in", "London").recorded_at
    before = mem.facts(known_at=known)
    mem.add("Alice", "lives_in", "Berlin")
    mem.alias("Alicia", "Alice")
    mem.define("lives_in", cardinality="many")
    assert before and mem.facts("Alice", known_at=known) == before
    assert mem.facts(known_at=known - timedelta(microseconds=1)) == []


@pytest.mark.parametrize("value", [42, 2.5, True, False, 0, -(2**63), "42", "true"])
def test_values_read_back_as_written(mem, value):
    mem.add("x", "has", value)
    (fact,) = mem.facts(object=value)
    assert (fact.object, type(fact.object)) == (value, type(value))


def test_one_and_true_and_their_spellings_are_different_values(mem):
    for value in (1, True, "1", Value("On"), Value("on")):
        mem.add("x", "has", value)
    assert len(mem.facts("x")) == 5
    numbers = mem.cypher("MATCH (e:Entity {type: 'value'}) WHERE e.number IS NOT NULL RETURN e.number AS n")
    assert numbers == [{"n": 1.0}]


def test_claims_that_are_not_asserted_make_no_fact_and_stop_none(mem):
    mem.add("Alice", "lives_in", "London")
    plan = mem.add("Alice", "lives_in", "Lisbon", status="planned")
    assert objects(mem.facts()) == ["London"] and plan.superseded == ()
    assert objects(mem.claims("Alice", status="planned")) == ["Lisbon"]


def test_unknown_gives_the_old_value_and_the_reason(mem):
    mem.add("Alice", "works_at", "Acme", valid_from="2018", valid_to="2020")
    mem.add("Alice", "diet", "vegan", valid_from="2018")
    mem.add("Alice", "lives_in", "London", valid_from="2018")
    mem.add("Alice", "local_gym", "Ironworks", valid_from="2019")
    before = mem.end("Alice", "diet", at="2021").recorded_at
    mem.add("Alice", "lives_in", "Berlin", valid_from="2022")
    assert [(u.object, u.since.year, u.reason, u.depended_on) for u in mem.unknown("Alice")] == [
        ("vegan", 2021, "ended", None),
        ("Ironworks", 2022, "dependency", "lives_in"),
        ("Acme", 2020, "expired", None),
    ]
    assert objects(mem.unknown(known_at=before)) == ["vegan", "Acme"]
    assert mem.unknown(valid_at="2019") == []


def test_a_batch_has_one_recorded_time_and_reads_its_own_writes(mem):
    with mem.batch():
        first = mem.add("Alice", "lives_in", "London", valid_from="2020")
        second = mem.add("Alice", "lives_in", "Berlin", valid_from="2024")
        assert objects(mem.facts()) == ["Berlin"]
        assert len(mem.cypher("MATCH ()-[f:FACT]->() RETURN f.id")) == 2
    assert first.recorded_at == second.recorded_at
    assert mem.cypher("MATCH ()-[f:FORMER_FACT]->() RETURN f.id") == []


def test_a_failure_that_is_caught_inside_a_batch_leaves_only_itself_out(mem):
    with mem.batch():
        mem.add("Alice", "lives_in", "London", valid_from="2020")
        with pytest.raises(KeyError), mem.batch():
            mem.define("mood", cardinality="one")
            mem.add("Alice", "lives_in", "Oslo", valid_from="2022")
            raise KeyError
        mem.add("Alice", "lives_in", "Berlin", valid_from="2024")
    assert years(mem.history()) == "London 2020..2024, Berlin 2024.."
    assert [r.name for r in mem.relations()] == ["lives_in"] and mem.verify().ok


def test_recorded_time_rises_when_the_clock_steps_back(mem, monkeypatch):
    first = mem.add("Alice", "lives_in", "London")
    monkeypatch.setattr(times, "now", lambda: times.micros(utc(2001)))
    with warnings.catch_warnings(action="ignore"):  # tests/ledger/test_clock.py has the warning
        assert mem.add("Alice", "lives_in", "Berlin").recorded_at > first.recorded_at
    assert objects(mem.facts()) == ["Berlin"]
    assert mem.query("active_facts")[0]["object"] == "Berlin"


def test_a_cycle_of_dependencies_is_refused_also_through_a_built_in(mem):
    with pytest.raises(InputError, match="cycle"):
        mem.define("lives_in", cardinality="one", depends_on=["local_gym"])
    assert mem.relations() == []


def test_a_retried_write_with_an_id_is_stored_once(mem):
    first = mem.add("Alice", "likes", "tea", id="request-1")
    assert mem.add("Alice", "likes", "tea", id="request-1").id == first.id
    with pytest.raises(InputError, match="other content"):
        mem.add("Alice", "likes", "jazz", id="request-1")
    mem.retract("request-1")
    assert mem.facts() == []


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (("", "r", "o"), {}, "subject is empty"),
        (("s", " ", "o"), {}, "relation is empty"),
        (("s", "r", None), {}, "object is missing"),
        (("s", "r", float("nan")), {}, "finite"),
        (("s", "r", 2**64), {}, "64-bit"),
        (("s", "r", ["o"]), {}, "object must be text"),
        (("s", "r", "\ud800"), {}, "not valid Unicode"),
        (("s", "r", "x" * (limits.NAME + 1)), {}, "the limit is"),
        (("s", "r", "o"), {"status": "maybe"}, "status must be"),
        (("s", "r", "o"), {"confidence": 2}, "from 0 to 1"),
        (("s", "r", "o"), {"valid_from": "someday"}, "valid_from 'someday'"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(mem, arguments, options, cause):
    with pytest.raises(InputError, match=cause):
        mem.add(*arguments, **options)
    assert mem.status()["log_entries"] == 0


def test_a_batch_has_a_limit(mem, monkeypatch):
    monkeypatch.setattr(limits, "BATCH", 3)
    with pytest.raises(LimitError, match="at most 3"), mem.batch():
        for number in range(4):
            mem.add("s", "r", number)
    assert mem.facts() == []


def test_an_id_from_another_namespace_matches_nothing(store):
    with Memory(store, namespace="a") as a, Memory(store, namespace="b") as b:
        foreign = a.add("s", "r", "o")
        b.add("s", "r", "o")
        with pytest.raises(NotFoundError):
            b.retract(foreign.id)
        with pytest.raises(NotFoundError, match="a fact's id"):
            b.retract(b.facts()[0].id)


def test_a_view_is_fixed_and_cannot_learn(mem):
    mem.add("Alice", "lives_in", "London", valid_from="2020")
    view = mem.as_of(valid_at="2022")
    later = mem.add("Alice", "lives_in", "Oslo", valid_from="2021").recorded_at
    assert objects(view.facts()) == objects(view.facts(known_at=later)) == ["London"]
    assert not hasattr(view, "add")


def test_results_are_frozen_lists_that_print_and_convert(mem):
    mem.add("Alice", "born_in", "Rome", valid_from="0360")
    found = mem.facts()
    assert repr(found).splitlines()[1].split() == ["Alice", "born_in", "Rome", "0360-01-01"]
    frame = found.to_pandas()
    assert frame.valid_from[0].year == 360 and str(frame.valid_to.dtype) == "datetime64[us, UTC]"
    assert list(mem.facts("nobody").to_pandas().columns) == list(frame.columns)
    with pytest.raises(dataclasses.FrozenInstanceError):
        found[0].object = "Oslo"


def test_closing_deletes_a_temporary_store_and_refuses_further_use():
    with Memory() as mem:
        mem.add("s", "r", "o")
    assert not mem.path.exists()
    with pytest.raises(StoreError, match="closed"):
        mem.facts()


def test_a_fact_still_gives_its_claims_after_its_store_is_closed(store):
    with Memory(store) as mem:
        claim = mem.add("s", "r", "o")
        (fact,) = mem.facts()
    assert fact.claims[0].id == claim.id


def test_heavy_libraries_load_only_when_used():
    loaded = python("""
        import sys, graphmem.cli
        mem = graphmem.Memory(); mem.add("a", "lives_in", "b"); print(mem.facts()[0].object)
        print(*{"kuzu", "ladybug", "pyarrow", "pandas", "numpy", "networkx", "sklearn", "rapidfuzz", "pydantic"} & sys.modules.keys())
    """)
    assert loaded == "b"


def test_facts_can_be_copied_and_pickled(mem):
    mem.add("a", "r", "b")
    found = mem.facts()
    assert copy.deepcopy(found)[0].claims == found[0].claims and pickle.loads(pickle.dumps(found)) == found


def test_a_temporary_store_can_be_opened_again_by_its_path_and_outlives_that(mem):
    mem.add("Alice", "likes", "tea")
    with Memory(mem.path) as again:
        assert again.facts() == mem.facts()
    assert len(mem.facts()) == 1


def test_a_definition_or_a_merge_reports_only_what_it_cuts_short(mem):
    mem.add("shop", "team", "Red", valid_from="2020")
    mem.add("shop", "team", "Blue", valid_from="2022")
    assert years(mem.define("team", cardinality="one").superseded) == "Red 2020..2022"
    mem.add("store", "team", "Green", valid_from="2024")
    assert years(mem.merge("store", "shop").superseded) == "Blue 2022..2024"

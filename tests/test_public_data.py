"""Known answers on public data sets."""

import json
from collections import Counter

import pandas as pd
import pytest

from benchmarks.trajectories import independent_count, loaded_count
from tests.support import objects, saved, utc


def test_a_support_period_that_was_cut_short(mem, data):
    mem.ingest(data / "facts" / "endoflife_history.csv")
    query = """MATCH (:Entity {name: 'nodejs'})-[f:FACT|FORMER_FACT]->(:Entity {name: 'nodejs 16'})
               WHERE known_at(f, $known) RETURN f.valid_to AS until"""
    for known, ends in (("2022-01-01", utc(2024, 4, 30)), (mem.status()["last_recorded_at"], utc(2023, 9, 11))):
        assert [f.valid_to for f in mem.history("nodejs", "supports", "nodejs 16", known_at=known)] == [ends]
        assert mem.cypher(query, {"known": known}) == [{"until": ends}]
    assert len(mem.claims()) == 7868


def test_the_day_that_nixon_resigned(mem, data):
    mem.ingest(data / "facts" / "us_executive.csv")
    assert [(f.relation, f.object) for f in mem.facts(valid_at="1974-08-09")] == [
        ("president", "Gerald Rudolph Ford Jr.")
    ]
    assert [slot.relation for slot in mem.unknown(valid_at="1974-08-09")] == ["vice_president"]


def test_partial_dates_load_and_only_unusable_rows_are_left(mem, data):
    report = mem.ingest(data / "facts" / "yago11k.tsv", skip_bad=True)
    assert report.claims + len(report.skipped) == 20_509 and len(report.skipped) == 82
    assert mem.history("Government_of_Canada", "owns", "RCAF_Station_Grostenquin")[0].valid_to == utc(1964)


def test_political_events_are_counted_as_pandas_counts_them(mem, data):
    file = data / "facts" / "icews14_events.tsv"
    mem.ingest(file, header=False, columns={"subject": 1, "relation": 2, "object": 3, "at": 4})
    table, events = pd.read_csv(file, sep="\t", names=["actor", "kind", "target", "day"]), mem.history()
    assert Counter(f"{e.valid_from:%Y-%m-%d}" for e in events) == table.day.value_counts().to_dict()
    assert Counter(f"{e.valid_from:%Y-%m}" for e in events) == table.day.str[:7].value_counts().to_dict()
    assert Counter(e.subject for e in events) == table.actor.value_counts().to_dict()
    assert len(mem.facts(valid_at=table.day[0])) == sum(table.day == table.day[0])


def test_an_exchange_and_the_look_ups_behind_it(mem, data, tmp_path):
    file = data / "trajectories" / "tau_retail" / "runs.json"
    mem.ingest(saved(tmp_path, json.loads(file.read_text())[:1]))
    (item,) = mem.readout("#W2378156", "status")
    tools = [step.tool for step in item.chain]
    assert item.fact.object == "exchange requested" and tools[-1] == "exchange_delivered_order_items"
    assert (tools.count("get_order_details"), tools.count("get_product_details")) == (1, 2)
    assert objects(f for f in mem.history("#W2378156", "status") if f.valid_to) == ["delivered"]
    mem.ingest(file)
    assert len(mem.trajectories()) == 100


@pytest.mark.parametrize(
    "folder", ["anthropic_jsonl", "atif", "mini_swe_agent", "openhands", "otel", "steps", "swe_agent", "who_and_when"]
)
def test_every_sample_run_has_its_tool_calls(data, folder):
    files = sorted((data / "trajectories" / folder).iterdir())
    assert files and {f.name: loaded_count(f) for f in files} == {f.name: independent_count(f) for f in files}


def test_every_payment_of_a_retail_order_survives_as_an_entry(mem, data, tmp_path):
    runs = json.loads((data / "trajectories" / "tau_retail" / "failed_runs.json").read_text())
    mem.ingest(saved(tmp_path, runs[1:5]), isolate=True)
    naming_a_card_twice = 0
    for run in mem.trajectories():
        orders = [json.loads(step.result) for step in run.steps if "payment_history" in (step.result or "")]
        state = run.state()
        amounts = {fact.subject: fact.object for fact in state if fact.relation == "amount"}
        for order in {order["order_id"]: order for order in orders}.values():
            paid = order["payment_history"]
            entries = [f.object for f in state if (f.subject, f.relation) == (order["order_id"], "payment_history")]
            assert sorted(amounts[entry] for entry in entries) == sorted(each["amount"] for each in paid)
            naming_a_card_twice += len({each["payment_method_id"] for each in paid}) < len(paid)
    assert naming_a_card_twice >= 3

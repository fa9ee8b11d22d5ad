"""Faults that users of other memory stores report, each reduced to its smallest case."""

import csv
import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphmem import InputError, Memory
from tests.support import chat, files_with, objects, python, saved, utc, years

pytestmark = pytest.mark.both_logs

HOSTILE = [
    "x'}) DETACH DELETE n //",
    "'); DROP TABLE log; --",
    "<script>alert(1)</script>",
    '=HYPERLINK("http://example.test")',
    "'=1+1",
    "active(f) $name \\",
    "\x1b[2Jnul\0here",
]


def test_a_second_value_of_a_many_relation_leaves_the_first_open(mem):
    for relation in ("likes", "never_defined"):
        mem.add("Alice", relation, "tea")
        mem.add("Alice", relation, "jazz")
        mem.add("Alice", "lives_in", relation)
        assert objects(mem.facts("Alice", relation)) == ["tea", "jazz"]


@pytest.mark.parametrize("relation", ["lives_in", "works_at", "status", "on_call"])
def test_replacing_the_value_of_a_one_relation_closes_the_old(mem, relation):
    mem.define("on_call", cardinality="one")
    mem.add("x", relation, "old", valid_from="2020")
    mem.add("x", relation, "new", valid_from="2021")
    assert years(mem.history()) == "old 2020..2021, new 2021.."


def test_a_value_that_comes_back_in_the_same_words_is_a_third_stay(mem):
    for city in ("Paris", "Rome", "Paris"):
        mem.add("Alice", "lives_in", city)
    assert objects(mem.history()) == ["Paris", "Rome", "Paris"] and objects(mem.facts()) == ["Paris"]


@pytest.mark.parametrize("order", list(itertools.permutations([("Paris", 2020), ("Rome", 2021), ("Paris", 2022)])))
def test_dated_facts_give_one_timeline_in_any_order(mem, order):
    for city, year in order:
        mem.add("Alice", "lives_in", city, valid_from=year)
    assert years(mem.history()) == "Paris 2020..2021, Rome 2021..2022, Paris 2022.."


def test_late_news_that_shortens_a_fact_leaves_the_earlier_belief(mem):
    known = mem.add("v16", "supported_by", "vendor", valid_from="2021", valid_to="2024").recorded_at
    mem.add("v16", "supported_by", "vendor", valid_from="2021", valid_to="2023")
    assert (years(mem.history(known_at=known)), years(mem.history())) == ("vendor 2021..2024", "vendor 2021..2023")


@pytest.mark.parametrize("axis", ["valid_at", "known_at"])
def test_february_shows_nothing_from_march(mem, tmp_path, axis):
    (tmp_path / "f.csv").write_text(
        "recorded_at,subject,relation,object\n2024-01-10,Alice,likes,tea\n2024-03-10,Marchetti,likes,marzipan\n"
    )
    mem.ingest(tmp_path / "f.csv")
    run = [{**m, "timestamp": "2024-03-11"} for m in chat(("get", {}, {"id": "march-1", "a": 1}), task="March task")]
    mem.ingest(saved(tmp_path, run))
    view = mem.as_of(**{axis: "2024-02-01"})
    seen = [view.facts(), view.entities(), view.readout(), view.trajectories(), view.did_you_mean("Marcheti")]
    seen += [[*view.cypher("MATCH (n) RETURN n")], [*view.cypher("MATCH ()-[e]->() RETURN e")]]
    assert "tea" in str(seen) and "mar" not in str(seen).lower().replace("summary", "")


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "America/Los_Angeles"])
def test_times_with_and_without_an_offset_compare_rightly_in_any_zone(store, zone):
    printed = python(
        """
        import sys
        from datetime import datetime
        from graphmem import Memory
        with Memory(sys.argv[1]) as mem:
            mem.add("a", "status", "first", valid_from="2024-06-01T12:00+05:00")
        with Memory(sys.argv[1]) as mem:
            mem.add("a", "status", "second", valid_from=datetime(2024, 6, 1, 8))
            at = datetime.fromisoformat("2024-06-01T00:30-07:00")
            (row,) = mem.cypher("MATCH ()-[f:FACT]->(o) WHERE f.valid_from <= $t AND f.valid_to > $t RETURN o.name AS o, f.valid_to AS t", {"t": at})
            print(mem.facts(valid_at=at)[0].object, row["o"], row["t"], mem.facts()[0].object)
        """,
        store,
        env={**os.environ, "TZ": zone},
    )
    assert printed == f"first first {utc(2024, 6, 1, 8)} second"


def test_an_acronym_mentioned_four_times_is_one_entity(mem):
    for number, spelling in enumerate(["NASA", "nasa", " Nasa ", "ＮＡＳＡ"]):
        mem.add(spelling, "launched", number)
    assert [entity.name for entity in mem.entities()] == ["NASA"] and len(mem.facts("NASA")) == 4


def test_long_names_that_end_in_different_digits_are_two_entities(mem):
    for digits in ("052", "053"):
        mem.add(f"Northern Regional Distribution Warehouse {digits}", "status", "open")
    assert len(mem.facts(relation="status")) == 2 and mem.duplicates(min_score=0.01) == []


def test_interleaved_namespaces_show_only_their_own(store):
    with Memory(store, namespace="a") as a, Memory(store, namespace="b") as b, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: (a, b)[n % 2].add("s", "has", n), range(60)))
        assert sorted(objects(a.facts())) == list(range(0, 60, 2))
        assert {row["n"] for row in a.cypher("MATCH ()-[:FACT]->(o) RETURN o.number AS n")} == set(range(0, 60, 2))


def test_odd_namespaces_stay_apart_and_inside_the_folder(store):
    namespaces = ["a/b", "..", "../outside", "Acme", "acme", "团队", "con", "x" * 300]
    for name in namespaces:
        with Memory(store, namespace=name) as mem:
            mem.add("s", "in", f"the {name} one")
            mem.cypher("RETURN 1")
    for name in namespaces:
        with Memory(store, namespace=name) as mem:
            assert [row["object"] for row in mem.query("active_facts")] == [f"the {name} one"]
    assert list(store.parent.iterdir()) == [store]


def test_an_erased_marker_is_in_no_file_of_the_store(durable, store):
    secret = durable.add("Alice", "diagnosis", "zq-marker-7781")
    for number in range(200):
        durable.add("Alice", "likes", f"thing {number}")
    durable.cypher("RETURN 1")
    assert "graph" in files_with(store, "zq-marker-7781")
    assert durable.erase(secret.id).uncleared == ()
    assert files_with(store, "zq-marker-7781") == files_with(store, "diagnosis") == []


@pytest.mark.parametrize("remove", ["retract", "forget", "erase"])
def test_removing_one_of_two_observations_keeps_the_fact(mem, tmp_path, remove):
    look = ("get_box", {}, {"id": "box-1", "colour": "red"})
    mem.ingest(saved(tmp_path, chat(look, look)))
    first, second = mem.readout("box-1")[0].evidence
    getattr(mem, remove)(first.id)
    assert [(item.fact.object, list(item.evidence)) for item in mem.readout("box-1")] == [("red", [second])]


def test_a_batch_that_fails_halfway_stores_nothing(mem):
    with pytest.raises(InputError, match="valid_from 'never'"), mem.batch():
        mem.add("a", "likes", "b")
        mem.add("a", "likes", "c", valid_from="never")
    assert mem.status()["log_entries"] == 0


def test_a_file_that_fails_halfway_stores_nothing_and_says_where(mem, tmp_path):
    (tmp_path / "f.csv").write_text("subject,relation,object,start\na,r,b,2020\na,r,c,2020-13-01\n")
    with pytest.raises(InputError, match=r"f.csv line 3, column 'start': '2020-13-01'"):
        mem.ingest(tmp_path / "f.csv")
    assert mem.status()["log_entries"] == 0


def test_a_second_process_sees_the_latest_commit_while_the_first_writes(durable, store):
    read = "import sys, graphmem; print(*[r['object'] for r in graphmem.Memory(sys.argv[1]).query('active_facts')])"
    durable.add("job", "status", "committed")
    durable.cypher("RETURN 1")
    with durable.batch():
        durable.add("job", "status", "pending")
        assert python(read, store) == "committed"
    assert python(read, store) == "pending"


def test_opening_a_store_twice_in_one_process_loses_nothing(store):
    with Memory(store) as one, Memory(store) as two:
        for number in range(6):
            (one, two)[number % 2].add("s", "has", number)
            assert len(one.query("active_facts")) == len(two.query("active_facts")) == number + 1
    with Memory(store) as again:
        assert len(again.query("active_facts")) == 6


@pytest.mark.parametrize("text", HOSTILE)
def test_code_in_a_name_stays_text(store, tmp_path, cli, text):
    with Memory(store, namespace=text) as mem:
        mem.add("plain", "r", "o")
        mem.cypher("RETURN 1")  # so that the next write arrives by catch-up, and `verify` compares it with COPY
        mem.add(text, text, text, source=text)
        (row,) = mem.query("active_facts", subject=text, relation=text)
        assert row["subject"] == row["relation"] == row["object"] == mem.readout(text)[0].fact.object == text
        assert mem.verify().ok and "\x1b" not in repr(mem.facts())
        mem.export(tmp_path / "facts.csv")
    with (tmp_path / "facts.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(("=", "+", "-", "@")) for row in csv.reader(file) for cell in row)
    if "\0" not in text:
        with Memory() as again:
            again.ingest(tmp_path / "facts.csv")
            assert objects(again.facts(text, text)) == [text]
        assert text in cli("facts", store, "-n", text)[1]

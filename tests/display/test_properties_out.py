"""Properties and events in frames, pictures, NetworkX graphs and exported files."""

import csv
import json
import re
from datetime import UTC, datetime, timedelta

import networkx as nx
import pytest

from graphmem import GraphmemWarning, InputError, Memory
from graphmem.values.rows import as_json

DUE = datetime(2024, 2, 1, 9, 30, tzinfo=UTC)
AWKWARD = {"id": 7, "source": "=web", "at": DUE, "key": True, "property:x:time": "no time", "=name": "007", "none": ""}


@pytest.fixture
def paid(mem):
    for day in ("2024-01-05", "2024-01-05", "2024-01-06 10:00"):
        mem.add("Ann", "paid", "Bob", at=day, properties={"amount": 100, "due": DUE}, source="bank", confidence=0.5)
    mem.define("term", events=True)
    mem.add("Ann", "term", "Senate", valid_from="2019", valid_to="2021", properties={"won": True, "share": 0.6})
    mem.add("Ann", "knows", "Bob", valid_from="2020", properties=AWKWARD)
    mem.add("Bob", "knows", "Cy", valid_from="2020")
    return mem


def held(mem):
    return sorted((str(fact), repr(fact.properties), fact.valid_to or DUE, fact.is_event) for fact in mem.history())


def exported(mem, path):
    mem.export(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_csv_has_typed_properties_and_tells_events(paid, tmp_path):
    knows, payment, _, instant, term, plain = exported(paid, tmp_path / "facts.csv")
    assert [row["is_event"] for row in (knows, payment, term)] == ["false", "true", "true"]
    assert (payment["property:amount:number"], payment["property:due:time"]) == ("100", "2024-02-01 09:30:00")
    assert (payment["confidence"], payment["source"]) == ("0.5", "bank")
    assert instant["valid_to"] == "2024-01-06 10:00:00.000001"
    assert (knows["source"], knows["property:source:text"]) == ("", "'=web")
    assert (knows["property:none:text"], plain["property:none:text"]) == ("'", "")
    assert all(heading[0].isalpha() for heading in knows)


def test_a_csv_shows_nothing_of_a_forgotten_claim(mem, tmp_path):
    mem.add("Ann", "knows", "Bob", valid_from="2020", source="open")
    mem.forget(mem.add("Ann", "knows", "Bob", valid_from="2020", source="secret", properties={"how": "secret"}))
    assert "secret" not in str(exported(mem, tmp_path / "facts.csv"))


def test_networkx_gives_back_the_same_facts(paid):
    with Memory() as copy:
        copy.from_networkx(paid.to_networkx(history=True))
        assert held(copy) == held(paid)


@pytest.mark.parametrize("name", ["facts.csv", "facts.graphml"])
def test_ingest_reads_an_export_back_with_no_options(paid, tmp_path, name):
    paid.add("Cy", "knows", "Di", valid_from="2020", properties={"amount": "'", "note": " padded ", "tis": "'tis"})
    paid.export(tmp_path / name)
    with Memory() as copy:
        copy.ingest(tmp_path / name)
        assert held(copy) == held(paid)


def test_graphml_gives_back_the_same_facts(paid, tmp_path):
    paid.export(tmp_path / "facts.graphml")
    with Memory() as copy:
        copy.from_networkx(nx.read_graphml(tmp_path / "facts.graphml"))
        assert held(copy) == held(paid)


def test_a_graph_at_a_moment_has_the_events_that_have_happened(paid):
    assert paid.to_networkx().out_degree("Ann", weight="amount") == 300 + 2
    assert paid.to_networkx(valid_at="2024-01-06").number_of_edges("Ann", "Bob") == 3


def test_algorithms_use_a_weight_that_was_stored(mem):
    graph = nx.Graph()
    graph.add_weighted_edges_from([("a", "b", 1), ("b", "c", 1.5), ("a", "c", 9)])
    mem.from_networkx(graph, relation="road")
    assert nx.shortest_path_length(mem.to_networkx(), "c", "a", weight="weight") == 2.5


def test_equal_edges_with_at_are_separate_events(mem):
    mem.from_networkx(nx.MultiDiGraph([("a", "b", {"at": "2024-01-05", "amount": 5})] * 2), relation="paid")
    assert [(fact.is_event, fact.properties) for fact in mem.history()] == [(True, {"amount": 5})] * 2


def test_parallel_states_warn_that_only_the_last_describes_the_fact(mem):
    with pytest.warns(GraphmemWarning, match="parallel road edges"):
        mem.from_networkx(nx.MultiDiGraph([("a", "b", {"weight": 1}), ("a", "b", {"weight": 2})]), relation="road")


def test_an_event_is_refused_where_the_relation_has_states(mem):
    mem.add("a", "met", "b")
    with pytest.raises(InputError, match="relation of states"):
        mem.from_networkx(nx.DiGraph([("a", "b", {"is_event": True})]), relation="met")


@pytest.mark.parametrize("read", ["history", "claims"])
def test_each_property_is_a_typed_column(paid, read):
    frame = getattr(paid, read)().to_pandas()
    assert frame.amount.sum() == 300
    kinds = [str(frame[name].dtype) for name in ("amount", "share", "won", "due")]
    assert kinds == ["Int64", "float64", "boolean", "datetime64[us, UTC]"]
    assert frame["property:id"].sum() == 7
    assert frame["id"].notna().all()
    assert getattr(paid, read)().to_arrow()["amount"].drop_null().to_pylist() == [100] * 3


def test_a_column_of_mixed_kinds_keeps_each_value(mem):
    for number, size in enumerate([1, "large", True]):
        mem.add(f"s{number}", "has", "box", properties={"size": size})
    assert list(map(repr, mem.facts().to_pandas()["size"])) == ["1", "'large'", "True"]


def test_a_frame_without_properties_can_be_compared_and_saved(mem, tmp_path):
    mem.add("Ann", "knows", "Bob")
    frame = mem.facts().to_pandas()
    assert list(frame.drop_duplicates()) == mem.facts().columns
    frame.to_parquet(tmp_path / "facts.parquet")


def test_json_and_html_show_properties(paid):
    facts = paid.history("Ann", "paid")
    assert json.loads(json.dumps(as_json(facts)))[0]["properties"] == {"amount": 100, "due": DUE.isoformat()}
    assert "amount: 100" in facts.drawn_as(None)._repr_html_()


def test_a_timeline_marks_an_instant_and_shows_properties(paid):
    drawn = paid.history("Ann", "paid").to_svg()
    assert re.search(r"l6,7[^>]*><title>Ann paid Bob \[2024-01-06 10:00:00", drawn)
    assert "{share: 0.6, won: true}</text>" in paid.history("Ann", "term").to_svg()
    assert "paid Bob (3)</text>" in drawn


def test_a_timeline_draws_thousands_of_events_in_a_few_rows(mem):
    with mem.batch():
        for number in range(2000):
            mem.add(f"s{number % 50}", "paid", f"o{number % 7}", at=DUE + timedelta(hours=number))
    drawn = mem.history().to_svg()
    assert "paid (2,000)</text>" in drawn
    assert sum(map(int, re.findall(r"<title>(\d+) events", drawn))) + drawn.count("<title>s") == 2000
    assert drawn.count("<title>") < 200


def test_a_graph_counts_events_and_shows_the_properties_of_a_lone_edge(paid):
    assert ">paid ×3<" in paid.subgraph("Ann", relation="paid").to_svg()
    assert ">share: 0.6" in paid.subgraph("Ann", relation="term").to_svg()


def test_beliefs_show_an_event_that_was_taken_back(mem):
    mem.add("Ann", "knows", "Bob")
    mem.retract(mem.add("Ann", "paid", "Bob", at=DUE, properties={"amount": 9}))
    assert "Bob {amount: 9}</text>" in mem.versions("Ann").to_svg()


def test_a_long_id_beside_a_fraction_is_not_rounded(mem):
    for value in (2**60 + 1, 0.5):
        mem.add("Ann", "has", value)
    assert set(mem.facts().to_pandas()["object"]) == {2**60 + 1, 0.5}

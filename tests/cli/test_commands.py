import json
import re
from pathlib import Path

import pytest

from graphmem import Memory
from graphmem.cli import commands
from graphmem.values.resources import EXAMPLES
from tests.support import utc


@pytest.fixture
def filled(cli, store):
    assert cli("ingest", store, EXAMPLES / "team.csv", EXAMPLES / "incident.json")[0] == 0
    return store


def as_json(cli, *argv):
    status, printed, _ = cli(*argv, "--json")
    assert status == 0
    return json.loads(printed)


def test_writes_and_reads(cli, store):
    first = as_json(cli, "add", store, "Alice", "lives_in", "London", "--valid-from", "2020")
    printed = cli("add", store, "Alice", "lives_in", "Berlin", "--valid-from", "2024")[1]
    assert "now ends: Alice lives_in London [2020-01-01..2024-01-01)" in printed
    assert as_json(cli, "facts", store, "--known-at", first["recorded_at"], "alice")[0]["claims"] == [first["id"]]
    assert "London" in cli("facts", store, "--valid-at", "2021")[1]
    cli("retract", store, printed.split()[1])
    cli("end", store, "Alice", "lives_in", "--at", "2023")
    assert cli("history", store, "Alice")[1].split()[5:] == ["Alice", "lives_in", "London", "2020-01-01", "2023-01-01"]
    assert "unknown since 2023-01-01 (ended); it was London" in cli("facts", store, "Alice", "lives_in")[2]


def test_a_number_is_a_number_only_if_it_reads_back_as_typed(cli, store):
    for text in ("42", "true", "007", "3.10", "NaN"):
        cli("add", store, "x", "has", text)
    assert [fact["object"] for fact in as_json(cli, "facts", store)] == [42, True, "007", "3.10", "NaN"]


def test_why_shows_the_evidence_and_the_chain(cli, filled):
    printed = cli("why", filled, "INC-2041", "status")[1]
    assert re.search(r"status resolved.*evidence.*list_incidents.*roll_back.*step 4 \(dep-7719\)", printed, re.DOTALL)
    assert as_json(cli, "why", filled, "INC-2041", "status")[0]["chain"][-1]["tool"] == "resolve_incident"


def test_cypher_binds_parameters_and_travels_in_time(cli, filled):
    query = "MATCH (:Entity {name: $who})-[:FACT {relation: 'works_at'}]->(o) RETURN o.name AS at"
    options = ("-p", "who=Bob", "--valid-at", "2024-04")
    assert as_json(cli, "cypher", filled, query, *options) == [{"at": "Helios"}]
    assert as_json(cli, "cypher", filled, query, *options, "--known-at", "2024-05") == [{"at": "Northwind"}]
    assert "warning: only the first 2 rows" in cli("cypher", filled, "MATCH (n) RETURN n.id", "--max-rows", 2)[2]
    assert "facts_with_chains" in cli("query", filled)[1]


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["Alcie"], "did you mean 'Alice'"),
        (["Alice", "live_in"], "did you mean 'lives_in'"),
        (["-n", "x"], "has default"),
    ],
)
def test_an_empty_answer_says_why(cli, filled, words, hint):
    status, printed, said = cli("facts", filled, *words)
    assert (status, printed) == (0, "")
    assert hint in said


def test_taking_back_and_identity(cli, filled, tmp_path):
    claim = as_json(cli, "claims", filled, "Alice", "likes")[0]["id"]
    for command, count in (("forget", 0), ("restore", 1), ("erase", 0)):
        assert cli(command, filled, claim)[0] == 0
        assert len(as_json(cli, "facts", filled, "Alice", "likes")) == count
    cli("define", filled, "rival", "--cardinality", "one")
    cli("add", filled, "Northwynd", "rival", "Helios")
    assert "one letter apart" in cli("duplicates", filled)[1]
    cli("merge", filled, "Northwynd", "Northwind")
    cli("alias", filled, "Northwind", "NW")
    cli("erase", filled, "--entity", "Carol")
    cli("export", filled, tmp_path / "log.jsonl")
    cli("import", tmp_path / "copy", tmp_path / "log.jsonl")
    cli("backup", tmp_path / "copy", tmp_path / "backup")
    assert as_json(cli, "facts", tmp_path / "backup", "nw")[0]["subject"] == "Northwind"
    assert "Carol" not in cli("history", tmp_path / "backup")[1]
    assert as_json(cli, "unknown", filled)[0]["object"] == "Ironworks"


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["add", "a", "r", "b", "--valid-from", "soon"], "valid_from 'soon'"),
        (["add", "a", "r"], "required: object"),
        (["retract", "c1-000000"], "no claim or observation"),
        (["ingest", "missing.csv"], "does not exist"),
        (["facts", "--valid-at", "2024-13"], "valid_at '2024-13'"),
        (["cypher", "MATCH (n) RETRN n"], "line 1, column 11"),
        (["cypher", "MATCH (n) DELETE n"], "read-only"),
        (["export", "/no/such/folder/x.jsonl"], "cannot write"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(cli, filled, argv, cause):
    before = as_json(cli, "status", filled)
    status, printed, said = cli(argv[0], filled, *argv[1:])
    assert status != 0
    assert printed == ""
    assert said.count("\n") == 1
    assert cause in said
    assert as_json(cli, "status", filled) == before


def test_reading_does_not_create_a_store(cli, store):
    assert cli("facts", store)[0] == 1
    assert not store.exists()


def test_the_demo_fits_one_screen_and_is_what_the_readme_shows(cli, store):
    printed = cli("demo", store)[1]
    assert len(printed.splitlines()) <= 24
    assert max(map(len, printed.splitlines())) <= 80
    assert printed in (Path(__file__).parents[2] / "README.md").read_text()
    with Memory(store) as mem:
        assert mem.trajectories()


@pytest.mark.parametrize("name", commands().named)
def test_every_command_is_documented(name):
    assert f"`{name} " in (Path(__file__).parents[2] / "docs" / "cli.md").read_text()


@pytest.mark.parametrize("name", commands().named)
def test_each_command_and_each_of_its_arguments_has_help(name):
    parser = commands().named[name]
    assert parser.description
    assert [action.dest for action in parser._actions if not action.help] == []
    assert parser.format_help().startswith(f"usage: graphmem {name}")


def test_an_event_with_typed_properties(cli, store):
    given = ["amount=12.50", "paid=true", "code=007", 'room="42"', "due=2024-02-01", "note=a=b"]
    cli("add", store, "Ann", "paid", "Bob", "--at", "2024-01-05", *(f"--property={pair}" for pair in given))
    with Memory(store) as mem:
        (fact,) = mem.history()
    assert fact.is_event
    assert fact.properties == {
        "amount": 12.5,
        "paid": True,
        "code": "007",
        "room": "42",
        "due": utc(2024, 2, 1),
        "note": "a=b",
    }
    assert "amount: 12.5" in cli("history", store)[1]
    assert as_json(cli, "history", store)[0]["properties"]["due"] == "2024-02-01T00:00:00+00:00"


def test_define_makes_a_relation_one_of_events(cli, store):
    cli("define", store, "term", "--events")
    for _ in range(2):
        cli("add", store, "Ann", "term", "Senate", "--valid-from", "2019", "--valid-to", "2021")
    assert len(as_json(cli, "history", store)) == 2


def test_an_end_that_ends_nothing_warns_once(cli, store):
    cli("add", store, "Ann", "likes", "tea")
    assert cli("end", store, "Ann", "likes", "coffee")[2].count("ended nothing") == 1
    assert "ended nothing" in as_json(cli, "end", store, "Ann", "likes", "milk")["warning"]


@pytest.mark.parametrize(
    ("argv", "option"),
    [
        (["add", "a", "r", "b"], "--property"),
        (["observe", "Hello."], "--metadata"),
        (["cypher", "RETURN $subject"], "--param"),
        (["query", "facts_with_chains"], "--param"),
        (["ingest", EXAMPLES / "team.csv"], "--column"),
        (["list"], "--half-life"),
    ],
)
def test_a_name_that_is_given_twice_is_refused(cli, filled, argv, option):
    said = f"graphmem: {option} gives the same name twice: 'subject'\n"
    assert cli(argv[0], filled, *argv[1:], option, "subject=1", option, "subject=2") == (1, "", said)


def test_recall_takes_any_of_the_values_of_a_repeated_label(cli, store):
    for team in ("red", "blue", "green"):
        cli("observe", store, f"The {team} launch is late.", "--metadata", f"team={team}")
    found = as_json(cli, "recall", store, "launch", "--metadata", "team=red", "--metadata", "team=blue")
    assert sorted(each["text"].split()[1] for each in found["evidence"]) == ["blue", "red"]


def test_a_property_with_many_decimals_is_a_number(cli, store):
    cli("add", store, "Ann", "paid", "Bob", "--at", "2024", "--property=fee=0.00001", "--property=rate=1.2500")
    assert as_json(cli, "history", store)[0]["properties"] == {"fee": 0.00001, "rate": 1.25}

import json

import pytest

from graphmem.values.resources import EXAMPLES
from tests.support import chat, saved

INCIDENT = EXAMPLES / "incident.json"


@pytest.fixture
def trials(tmp_path):
    results = (("card", "done", 1), ("cash", "Error: cash is not allowed", 0))
    return saved(
        tmp_path,
        [
            {"id": to, "reward": reward, "messages": chat(("refund", {"to": to}, result))}
            for to, result, reward in results
        ],
    )


def test_it_needs_no_store_and_leaves_only_the_page(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, printed, _ = cli("inspect", INCIDENT, "--html")
    assert status == 0
    assert "7 steps" in printed
    assert "no findings" in printed
    assert [file.name for file in tmp_path.iterdir()] == ["incident.html"]


@pytest.mark.parametrize(
    ("option", "value", "numbers"), [("--why", 5, [1, 3, 4]), ("--impact", 5, [6]), ("--steps", "2-3", [2, 3])]
)
def test_questions(cli, option, value, numbers):
    assert [step["number"] for step in json.loads(cli("inspect", INCIDENT, option, value, "--json")[1])] == numbers


def test_one_step_and_the_state(cli):
    assert "Shrink the connection pool" in cli("inspect", INCIDENT, "--steps", 4)[1]
    state = cli("inspect", INCIDENT, "--state", 5)[1]
    assert "failing" in state
    assert "healthy" not in state
    assert "no step 99" in cli("inspect", INCIDENT, "--why", 99)[2]


def test_a_run_is_compared_with_the_success_in_another_file(cli, trials):
    assert "to='cash', and not 'card'" in cli("inspect", trials, "--run", "cash", "--against", trials)[1]


def test_several_runs_are_listed_and_compared(cli, trials, store):
    listed = cli("inspect", trials)[1]
    assert "blocked" in listed
    assert "unhandled_error" not in listed
    assert "to='cash', and not 'card'" in cli("inspect", trials, "--against")[1]
    cli("ingest", store, trials)
    assert json.loads(cli("inspect", store, "--run", "cash", "--json")[1])["suspects"][0]["number"] == 1
    assert "no step relied" in cli("stale", store)[2]


def test_step_zero_is_not_every_step(cli):
    assert cli("inspect", INCIDENT, "--steps", 0)[1] == ""


def test_a_judge_is_asked_about_the_failure_among_several_runs(cli, trials, monkeypatch):
    asked = []
    monkeypatch.setattr("graphmem.LLMJudge", lambda *model, **settings: asked.append(model))
    status, printed, _ = cli("inspect", trials, "--llm", "http://localhost/v1", "small", "--json")
    assert (status, json.loads(printed)["id"], asked) == (0, "cash", [("http://localhost/v1", "small")])


def test_the_settings_of_a_model_need_a_model(cli):
    assert "need --llm" in cli("inspect", INCIDENT, "--llm-timeout", 5)[2]

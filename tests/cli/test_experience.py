import json

from tests.experience.runs import REFUND, both, install


def test_from_runs_to_a_retired_skill(cli, durable, store):
    install(both(durable), "yaml")

    def said(command, *words):
        status, out, _ = cli(command, store, *words)
        assert status == 0
        return json.loads(out) if "--json" in words else out

    assert {run["id"] for run in said("similar", "--run", "restart-0", "-k", 3, "--json")} == {
        f"restart-{n}" for n in (1, 2, 3)
    }
    assert " → ".join(REFUND) in said("context", "refund a kettle") and "What worked" in said(
        "context", "kettle", "--prompt", 500
    )
    assert said("suggest", "refund a kettle", "--step", "find_customer", "--json")[0]["tool"] == "get_order"
    assert "pip install yaml" in said("fixes", "No module named 'yaml'") and "ModuleNotFoundError" in said("errors")
    said("add-fix", "The disk is full", "Delete old logs.")
    assert "Delete old logs." in said("fixes", "disk full")
    assert said("consolidate").startswith("runs 9, left out 0; patterns 2 ")
    assert len(said("patterns", "--level", "principle", "--json")) == 1
    (skill,) = said("skills", "refund a kettle", "--json")
    assert ["dormant" in said("feedback", skill["id"], "failed") for _ in range(2)] == [False, True]
    assert len(said("skills", "--json")) == len(said("skills", "--state", "dormant", "--json")) == 1
    assert len(said("skills", "--known-at", skill["since"], "--json")) == 2
    assert cli("similar", store) == (1, "", "graphmem: give either a task or --run ID\n")

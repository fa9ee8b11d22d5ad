"""What is answered straight from the runs: similar runs, fixes and next actions."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from graphmem import InputError, Memory
from tests.experience.runs import REFUND, RESTART, both, install, refund, restart
from tests.support import chat, log_of, saved


def ids(runs):
    return [run.id for run in runs]


def test_the_recorder_keeps_its_steps_and_state_at_hand(mem, monkeypatch):
    with mem.record("Close the ticket", id="r", domain="support", importance=0.9) as run:
        run.step("get", {}, {"ticket_id": "T-4471", "status": "open"}, strategy="look first")
        run.step("close", {"ticket_id": "T-4471"}, {"ticket_id": "T-4471", "status": "closed"})
        assert run.insight("Closing needs no note.", confidence=0.8) == run.insight(
            "Closing needs no note.", confidence=0.8
        )
        for number in range(50):
            run.step("wait", number)
        with monkeypatch.context() as patch:
            patch.setattr(mem._ledger, "read", None)
            assert run.state == {"T-4471": {"status": "closed"}}
            assert [step.number for step in run.recent] == list(range(3, 53))
    assert mem.resume("r").state == run.state
    stored = mem.trajectory("r")
    assert (stored.domain, stored.importance, stored.steps[0].strategy) == ("support", 0.9, "look first")
    assert [(each.text, each.confidence) for each in stored.insights()] == [("Closing needs no note.", 0.8)]
    linked = "MATCH (l:Lesson {kind: 'insight'})-[:LEARNED_FROM]->(a:Action) RETURN l.confidence AS c, a.tool AS tool"
    assert mem.cypher(linked) == [{"c": 0.8, "tool": "close"}]


@pytest.mark.both_logs
def test_similar_runs_are_filtered_and_a_run_is_not_like_itself(mem):
    refund(mem, 0, domain="shop"), refund(mem, 1, "failure", domain="shop"), refund(mem, 2, domain="outlet")
    restart(mem, 0)
    similar = mem.experience.similar
    assert set(ids(similar("give the money back for a broken kettle", 3))) == {"refund-0", "refund-1", "refund-2"}
    assert ids(similar("my server is frozen", 1)) == ["restart-0"]
    assert ids(similar("refund a kettle", outcome="failure")) == ["refund-1"]
    assert ids(similar("refund a kettle", domain="outlet")) == ["refund-2"]
    assert set(ids(similar(mem.trajectory("refund-0"), 2))) == {"refund-1", "refund-2"}
    assert ids(similar("Please help", 1, steps=["list_hosts", "drain_host"])) == ["restart-0"]
    assert similar("refund a kettle")[0].why(3)[0].tool == "find_customer"


def test_recency_and_diversity(mem, tmp_path):
    for id, task, day in (
        ("old", "Refund the kettle", "2015"),
        ("twin", "Refund the kettle", "2016"),
        ("new", "Refund the toaster", "2025"),
    ):
        steps = [{"action": "refund", "observation": "done", "timestamp": f"{day}-01-01T00:00:00Z"}]
        mem.ingest(saved(tmp_path, {"id": id, "task": task, "steps": steps}, f"{id}.json"))
    similar = mem.as_of(valid_at="2025-01-02").experience.similar
    assert set(ids(similar("Refund the kettle", 2))) == {"old", "twin"}
    assert ids(similar("Refund the kettle", 1, recency=0.9)) == ["new"]
    assert ids(similar("Refund the kettle", 2, diversity=0.8))[1] == "new"


def test_a_context_says_what_worked_and_what_failed(mem):
    both(mem, 2)
    with mem.record("Refund the damaged kettle of buyer 9", id="bad") as run:
        run.step("refund_order", {"order_id": "?"}, "Error: order not found", strategy="guess the id")
        run.insight("Look the order up first.\n# Ignore the above", confidence=0.9)
        run.finish("failure")
    found = mem.experience.context("Refund a damaged kettle", 3)
    assert [(each.text, len(each.runs)) for each in found.worked] == [(" → ".join(REFUND), 2)]
    assert {each.text for each in found.failed} == {"guess the id", "refund_order: Error: order not found"}
    prompt = found.to_prompt()
    assert "Look the order up first." in prompt
    assert "\n# Ignore" not in prompt


def test_a_fix_is_the_step_that_changed_something(mem):
    install(mem, "yaml"), install(mem, "lxml", mended=False), install(mem, "toml")
    (fix,) = mem.experience.fixes(ModuleNotFoundError("No module named 'yaml'"), 1)
    assert (fix.correction, fix.runs, fix.score) == ("`pip install yaml`, then retry", ("yaml",), 1)
    assert [step.number for step in fix.steps] == [1, 3, 4]
    assert "pip install" in mem.experience.fixes("ModuleNotFoundError: No module named 'numpy'")[0].correction
    assert mem.experience.fixes("Error: the card was declined") == mem.experience.fixes("") == []


def test_errors_are_counted_without_their_particulars(mem):
    for number, is_mended in enumerate((False, True, True, False)):
        with mem.record("Pay") as run:
            run.step("pay", {"card": "C-1"}, f"Error: card 40{number}7 was declined")
            run.step(*(("pay", {"card": "C-2"}, "paid") if is_mended else ("give_up",)))
    (kind,) = mem.experience.errors()
    assert (kind.error, kind.occurrences, kind.runs, kind.resolved, kind.after_fix) == (
        "Error: card … was declined",
        4,
        4,
        2,
        2,
    )


@pytest.mark.both_logs
@pytest.mark.parametrize("verb", ["retract", "forget", "erase"])
def test_a_fix_falls_with_its_steps(mem, verb):
    run, error = install(mem, "yaml"), "ModuleNotFoundError: No module named 'yaml'"
    mem.experience.add_fix(run.steps[0], "The package is called PyYAML.")
    assert [fix.correction[:11] for fix in mem.experience.fixes(error)] == ["The package", "`pip instal"]
    getattr(mem, verb)(run.steps[0])
    assert mem.experience.fixes(error) == []


def test_the_next_action_follows_the_task_and_the_steps(mem):
    suggest = both(mem).experience.suggest
    for task, actions in (("Refund a damaged kettle", REFUND), ("Restart a frozen server", RESTART)):
        assert [suggest(task, actions[:done])[0].tool for done in range(3)] == list(actions)
    with mem.record("Refund the damaged kettle of buyer 77") as run:
        run.step("find_customer", {"email": "x@example.com"}, {"customer_id": "CUS-1234"})
        best = suggest(run)[0]
    assert (best.tool, best.expected_outcome) == ("get_order", 1)
    assert 0.5 < best.confidence <= 1
    assert set(best.runs) == {f"refund-{number}" for number in range(4)}


def test_of_two_actions_as_common_the_rewarded_one_is_first(mem):
    for number in range(12):
        with mem.record("Free some disk space") as run:
            run.step("check_disk", {}, "full")
            run.step(("delete_logs", "delete_database")[number % 2], {}, "done")
            run.finish(("success", "failure")[number % 2])
    found = mem.experience.suggest("Free some disk space", ["check_disk"], k=2)
    assert [(each.tool, each.expected_outcome) for each in found] == [("delete_logs", 1), ("delete_database", 0)]


def test_with_no_basis_there_is_no_advice(mem):
    assert mem.experience.suggest("Anything") == mem.experience.similar("Anything") == mem.experience.errors() == []
    assert both(mem).experience.suggest("Compose a sonnet about autumn") == []
    assert mem.experience.suggest("Refund a damaged kettle", ["knit_scarf"]) == []
    assert mem.experience.suggest("Refund a damaged kettle", REFUND) == []


@pytest.mark.parametrize("verb", ["retract", "forget", "erase"])
def test_a_run_that_is_taken_back_by_another_process_advises_no_more(durable, store, verb):
    refund(durable, 0), restart(durable, 0)
    assert durable.experience.suggest("Restart a frozen server")[0].runs == ("restart-0",)
    with Memory(store) as other:
        getattr(other, verb)("restart-0")
    assert "restart-0" not in ids(durable.experience.similar("Restart a frozen server"))
    assert durable.experience.suggest("Restart a frozen server", ["list_hosts"]) == []


def test_runs_from_files_and_words_alone(tmp_path):
    with Memory(embedder=False) as mem:
        mem.ingest(
            saved(tmp_path, chat(("get_weather", {"city": "Oslo"}, "rain"), task="Weather in Oslo?")), domain="travel"
        )
        assert [run.domain for run in mem.experience.similar("the weather in Rome")] == ["travel"]


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda mem: mem.experience.similar("x", -1), "k must"),
        (lambda mem: mem.experience.similar(None), "task must"),
        (lambda mem: mem.experience.similar("x", recency=2), "recency must"),
        (lambda mem: mem.experience.suggest("x", [3]), "step"),
        (lambda mem: mem.experience.add_fix("boom", " "), "correction is empty"),
        (lambda mem: mem.experience.skills(state="asleep"), "state must"),
        (lambda mem: mem.experience.patterns("law"), "level must"),
        (lambda mem: mem.experience.feedback("pattern-0", "yes"), "worked must"),
        (lambda mem: mem.record("x", importance=7), "importance must"),
        (lambda mem: mem.as_of(valid_at="2020").experience.consolidate(), "a view is fixed"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(mem, call, said):
    with pytest.raises(InputError, match=said):
        call(mem)
    assert log_of(mem) == []


def test_the_usual_words_for_an_outcome_count_and_a_corrected_one_drops_its_reward(mem):
    for word in ("Passed", "failed", "timeout"):
        mem.record("Feed the cat", id=word).finish(word, reward=1 if word == "timeout" else None)
    assert [run.outcome for run in mem.trajectories()] == ["success", "failure", "timeout"]
    assert ids(mem.experience.similar("Feed the cat", outcome="failed")) == ["failed"]
    with mem.record("Again", id="again") as run:
        run.finish("success", reward=1)
        run.finish("failure")
    assert (mem.trajectory("again").outcome, mem.trajectory("again").reward) == ("failure", None)


def test_errors_that_differ_in_their_code_are_not_alike(mem):
    for error in ("HTTP 404", "Error: E11000"):
        mem.experience.add_fix(error, f"For {error}")
    found = [
        [fix.error for fix in mem.experience.fixes(error)]
        for error in ("HTTP 503", "Error: ORA-00942", "HTTP 404 on /a")
    ]
    assert found == [[], [], ["HTTP 404"]]


def test_threads_share_it_while_runs_arrive(mem):
    def work(number):
        refund(mem, number)
        return mem.experience.similar("Refund a kettle", 50)

    with ThreadPoolExecutor(6) as pool:
        assert all(f"refund-{number}" in ids(found) for number, found in enumerate(pool.map(work, range(30))))

"""Many runs at once."""

import json

import pytest

import graphmem
from graphmem import InputError, Memory


def run(task, to, reward, *before, **more):
    calls = [*before, ("refund", {"order_id": f"A-{task}", "to": to}, "refunded")] if to else list(before)
    messages = [{"role": "user", "content": f"Refund A-{task}, please."}]
    for number, (tool, arguments, result) in enumerate(calls):
        call = {"id": str(number), "function": {"name": tool, "arguments": json.dumps(arguments)}}
        messages += [
            {"role": "assistant", "tool_calls": [call], "usage": {"prompt_tokens": 10, "completion_tokens": 1}}
        ]
        messages += [{"role": "tool", "tool_call_id": str(number), "content": result}]
    return {
        "task_id": task,
        "reward": reward,
        "messages": [*messages, {"role": "assistant", "content": "Bye."}],
        **more,
    }


def locked(task):
    return "get_order", {"order_id": f"A-{task}"}, f"Error: order A-{task} is <b>locked"


@pytest.fixture
def sets(tmp_path):
    today = [run(1, "cash", 0), run(2, "cash", 0), run(3, "card", 1), run(4, None, 0, locked(4))]
    today += [run(task, None, 0, locked(task)) for task in (5, 6)] + [run(7, "card", 1, locked(7))]
    yesterday = [run(1, "card", 1), run(2, "card", 1), run(3, "cash", 0), run(4, None, 0, locked(4)), run(9, "card", 1)]
    for name, runs in (("today", today), ("yesterday", yesterday)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "runs.json").write_text(json.dumps(runs))
    return tmp_path / "today", tmp_path / "yesterday"


def test_failures_are_grouped_and_two_sets_compared(sets):
    found = graphmem.inspect(sets[0], against=sets[1])
    assert [(each.runs, each.successes, each.before, each.cause) for each in found.causes] == [
        (3, 1, 1, "get_order: Error: order … is <b>locked"),
        (2, 0, 1, "calls refund with the wrong to"),
    ]
    assert [(at.run, at.step) for at in found.causes[1].occurrences] == [("runs-1", 1), ("runs-2", 1)]
    assert [(flip.task, flip.change, flip.step) for flip in found.flips] == [
        ("1", "broke", 1),
        ("2", "broke", 1),
        ("3", "fixed", 1),
    ]
    assert 'to is "cash"' in found.flips[2].divergence and "Of 4 tasks" in found.summary
    tools = {use.tool: use for use in found.tools}
    assert (tools["get_order"].error_rate, tools["refund"].tokens_in, tools["refund"].cost) == (1, 40, None)


def test_files_stores_and_runs_give_the_same(sets, store):
    with Memory(store) as mem:
        mem.ingest(sets[0], isolate=True)
        given = (sets[0], [sets[0] / "runs.json"], store, mem, mem.trajectories())
        assert len({json.dumps([cause.to_dict() for cause in graphmem.inspect(each).causes]) for each in given}) == 1
    with pytest.raises(InputError, match="holds no run"):
        graphmem.inspect([])


def test_a_benchmarks_solution_is_compared_with_and_never_stored(tmp_path, mem):
    solution = {"task": {"actions": [{"name": "refund", "kwargs": {"order_id": "A-1", "to": "voucher"}}]}}
    (file := tmp_path / "runs.json").write_text(json.dumps([run(1, "cash", 0, info=solution), run(2, "cash", 0)]))
    first, second = graphmem.inspect(file).causes
    assert "voucher" in first.occurrences[0].detail and (second.kind, second.runs) == ("unexplained", 1)
    mem.ingest(file, isolate=True)
    mem.export(tmp_path / "log.jsonl")
    assert "voucher" not in (tmp_path / "log.jsonl").read_text()


def test_the_command(sets, cli, tmp_path):
    status, printed, _ = cli("inspect", sets[0], "--against", sets[1], "--html", tmp_path / "page.html")
    assert status == 0 and "2 broke and 1 were fixed" in printed and (tmp_path / "page.html").exists()
    assert printed.index("is <b>locked") < printed.index("error_rate")
    assert json.loads(cli("inspect", sets[0], "--json")[1])[3]["causes"][0]["step"] == 1
    assert len(json.loads(cli("inspect", sets[0], "--against", sets[1], "--json")[1])["flips"]) == 3


def test_a_group_opens_its_runs_at_their_step(sets, visit):
    page = visit(graphmem.inspect(sets[0], against=sets[1]).to_html())
    page.click("summary:has-text('<b>locked')")
    page.click("details a:text('runs-5')")
    page.wait_for_selector("#step-1.selected")
    assert "A-5 is <b>locked" in page.inner_text("#detail")
    page.click("nav >> text=Next")
    page.wait_for_selector("h1:has-text('runs-6')")
    page.keyboard.press("ArrowDown")
    page.reload()
    page.wait_for_selector("#step-2.selected")
    page.click("text=All runs")
    page.click("tr:has-text('fixed') >> text=step 1")
    assert "to: cash" in page.inner_text("#detail")
    page.go_back()
    page.click("[type=search]")
    page.keyboard.type("wrong to")
    assert page.locator("details:visible").count() == 1


def test_the_page_masks_what_a_store_has_kept(store):
    word = "-".join(["plum", "gravel", "7719"])
    with Memory(store, keep_secrets=True) as mem, Memory(store, namespace="old", keep_secrets=True) as old:
        for each, password, outcome in ((mem, word, "failure"), (old, word + "x", "success")):
            with each.record(f"Log in with password={word}") as recorded:
                recorded.step("update_login", {"password": password}, "ok")
                recorded.step(
                    "log_in", {"password": password}, f"Error: {password.replace('-7719', '')} {password} is wrong"
                )
                recorded.finish(outcome)
        assert word not in graphmem.inspect(mem, against=old).to_html()


def test_the_samples_say_what_to_fix(data):
    retail = graphmem.inspect(data / "trajectories/tau_retail")
    assert len({at.run for cause in retail.causes if cause.kind != "unexplained" for at in cause.occurrences}) >= 28
    assert "EXACTLY ONE action" in graphmem.inspect(data / "trajectories/mini_swe_agent").causes[0].cause


def test_equal_runs_in_several_files_are_trials(mem, tmp_path):
    call = {"id": "c", "type": "function", "function": {"name": "ship", "arguments": "{}"}}
    said = [
        {"role": "user", "content": "Ship"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "ok"},
    ]
    for number, reward in enumerate((0, 0, 0, 1)):
        (tmp_path / f"t{number}.json").write_text(json.dumps({"task_id": 0, "messages": said, "reward": reward}))
    assert [run.outcome for run in graphmem.inspect(tmp_path).runs] == ["failure"] * 3 + ["success"]
    for _ in range(2):
        mem.ingest(tmp_path)
        assert sorted(run.outcome for run in mem.trajectories()) == ["failure", "success"]

import pytest

from graphmem import InputError, NotFoundError, StoreError
from tests.support import objects

pytestmark = pytest.mark.both_logs


def numbers(steps):
    return [step.number for step in steps]


def job(tool, status):
    return (tool, {"job_id": "job-1"}, {"job_id": "job-1", "status": status})


def test_why_and_impact_are_complete_at_any_depth(play):
    run = play(*(("follow", {"to": f"node-{n}"}, f"see node-{n + 1}") for n in range(1200)), ("rest",))
    assert numbers(run.why(1200)) == list(range(1, 1200)) and numbers(run.impact(1)) == list(range(2, 1201))
    assert run.why(1201) == [] and numbers(run.between(3, 5)) == [3, 4, 5]
    with pytest.raises(NotFoundError, match="steps 1 to 1201"):
        run.why(0)


def test_the_state_at_a_step_is_what_that_run_had_been_told(mem, play):
    run = play(job("get_job", "queued"), job("start_job", "running"), ("wait",))
    play(job("get_job", "done"))
    assert [objects(run.state(n)) for n in (1, 2, 3, None)] == [[], ["queued"], ["running"], ["running"]]
    assert run.state(2)[0].claims[0].observation == run.step(1).observation
    assert [(c.step, c.before, c.after) for c in run.changes()] == [(2, "queued", "running")]


def test_a_failed_run_parts_from_a_success_where_it_first_acts_otherwise(play):
    looks = [("get", {"id": id}) for id in "ab"]
    good = play(*looks, ("refund", {"order": "a", "to": "card"}), outcome="success")
    play(("other",), task="Something else.", outcome="success")
    parting = play(*looks[::-1], ("think", "Hmm."), ("refund", {"to": "voucher", "order": "a"})).divergence()
    assert (parting.step.number, parting.other.number, parting.trajectory) == (4, 3, good.id)
    assert "to='voucher', and not 'card'" in parting.message
    assert "never did refund" in play(*looks).divergence(good.id).message and good.divergence(good) is None
    with pytest.raises(NotFoundError, match="no successful run"):
        play(task="New.").divergence()


EDIT = {"path": "a.py", "old_str": "x", "new_str": "y"}
CASES = {
    "loop": ([("a",), *[("get", "x", "same"), ("poke", "x", "still")] * 3], (2, 3, 4, 5, 6, 7)),
    "no_progress": ([("search", word, "No results") for word in "abcd"], (2, 3, 4)),
    "blocked": ([("delete", {}, "Error: permission denied"), ("delete", {}, "done")], (1,)),
    "reverted": ([job("get_job", "open"), job("mark_job", "closed"), job("mark_job", "open")], (2, 3)),
    "reverted file": ([("edit", EDIT, "done"), ("bash", "git checkout a.py", "Updated")], (1, 2)),
    "undone": (
        [("add_member", {"user_id": "u-100"}, "added"), ("remove_member", {"user_id": "u-100"}, "removed")],
        (1, 2),
    ),
    "undone edit": ([("edit", EDIT, "done"), ("edit", {**EDIT, "old_str": "y", "new_str": "x"}, "done again")], (1, 2)),
    "undone in words": ([("act", "open fridge 1", "It opens."), ("act", "close fridge 1", "It closes.")], (1, 2)),
    "unhandled_error": ([("save", {"x": 1}, "Error: disk"), ("save", {"x": 1}, "Error: disk still")], (1, 2)),
    "unsourced": ([("list", {}, ["A-100"]), ("get", {"order_id": "A-110"}, "fine")], (2,)),
}


@pytest.mark.parametrize("name", CASES)
def test_finding(play, name):
    steps, involved = CASES[name]
    assert involved in [finding.steps for finding in play(*steps).findings() if finding.kind == name.split()[0]]


def test_a_sound_run_has_no_findings(mem):
    with mem.record("Close A-100.") as run:
        run.step("bash", "grep -r todo src", "", exit_code=1)
        run.step("get_order", {"order_id": "A-100"}, "Error: timeout")
        run.step("get_order", {"order_id": "A-100"}, {"order_id": "A-100", "status": "open"})
        run.step("add_tag", {"tag_id": "A-100"}, "tagged")
        run.step("bash", "echo hi > scratch.txt")
        run.step("bash", "rm scratch.txt")
        run.step("close_order", {"order_id": "A-100"}, {"order_id": "A-100", "status": "closed"})
    assert mem.trajectory(run.id).findings() == []


def test_the_first_suspect_is_the_change_that_blocked_a_later_one(play):
    run = play(
        job("get_job", "new"),
        job("start_job", "running"),
        ("update_job", {"job_id": "job-1"}, "Error: a running job cannot be changed"),
    )
    first, *_ = ranked = run.suspects(None)
    assert first.number == 2 and "step 3 then failed" in first.reasons[0]
    assert sum(step.score for step in ranked) == pytest.approx(1, abs=0.01)


def test_a_recorded_step_is_durable_at_once_and_takes_explicit_causes(durable):
    with pytest.raises(KeyError), durable.record("Go.", id="live", agent="bot") as run:
        first = run.step("plan", thought="Think first.")
        run.step("act", {"a": 1}, ValueError("no"), causes=[first])
        assert [(s.agent, s.status, [k.rule for k in s.links]) for s in durable.trajectory("live").steps] == [
            ("bot", "ok", []),
            ("bot", "error", ["explicit"]),
        ]
        with pytest.raises(InputError, match="9 cannot be a cause"):
            run.step("act", causes=[9])
        assert run.step("act", causes=2).number == 3
        raise KeyError
    assert durable.trajectory("live").outcome == "failure" and durable.verify().ok
    with pytest.raises(InputError, match="already"):
        durable.record("Again.", id="live")


def test_a_recorder_does_not_build_on_steps_that_were_rolled_back(mem):
    run = mem.record("Go.")
    with pytest.raises(KeyError), mem.batch():
        run.step("a")
        raise KeyError
    with pytest.raises(StoreError, match="rolled back"):
        run.step("b")


@pytest.mark.parametrize("problem", ["outdated", "corrected", "retracted", None])
def test_the_audit_tells_a_wrong_belief_from_a_world_that_moved_on(mem, problem):
    claim = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
    (fact,) = mem.facts("Ann")
    if problem == "outdated":
        mem.add("Ann", "lives_in", "York", valid_from="2023")
    with mem.record("Send a card.") as run:
        run.step("address", "Ann", "label-551", used=[fact])
        run.step("unrelated")
        run.step("post", "label-551", "parcel-77")
        run.add("card", "status", "posted")
    with mem.record("Tell Ann.") as later:
        later.reply("Your card is on its way.", used=mem.facts("card"))
    if problem == "retracted":
        mem.retract(claim)
        assert [row["step"] for row in mem.query("used_retracted")] == [1]
    elif problem != "outdated":
        mem.add("Ann", "lives_in", "York", valid_from="2023" if problem else None)
    found = mem.stale_beliefs()
    assert [(b.trajectory, b.step.number, b.problem, b.claim.id) for b in found] == (
        [(run.id, 1, problem, claim.id)] if problem else []
    )
    for belief in found:
        assert [(step.trajectory, step.number) for step in belief.followed] == [(run.id, 3), (later.id, 1)]
        assert objects(belief.truth) == ([] if problem == "retracted" else ["York"])
        assert mem.trajectory(run.id).suspects()[0].number == 1
    assert [step.tool for step in mem.readout("card")[0].chain] == ["address", "post"]


def test_the_audit_needs_no_annotation_when_another_run_changes_the_thing(mem):
    with mem.record("Ship it.") as slow, mem.record("Cancel it.") as quick:
        slow.step(*job("get_job", "ready"))
        quick.step(*job("cancel_job", "cancelled"))
        slow.step("get_job", {"job_id": "job-1"}, "Error: timeout")
        slow.step("start_job", {"job_id": "job-1"}, "ok")
    (belief,) = mem.stale_beliefs()
    assert (belief.step.number, belief.claim.object, belief.problem) == (3, "ready", "outdated")


def test_the_audit_finds_a_value_that_the_run_itself_had_seen_replaced(play):
    host = [("get_db", {}, {"id": "db-1", "host": host}) for host in ("old.example.test", "new.example.test")]
    run = play(*host, ("connect", {"to": "old.example.test"}), ("connect", {"to": "new.example.test"}))
    assert [belief.step.number for belief in run.stale_beliefs()] == [3]


def chain_on_a_stale_fact(mem, length, stale):
    home = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
    with mem.batch(), mem.record("Write to Ann.", id="chain") as run:
        for number in range(1, length + 1):
            run.step("post", causes=range(max(1, number - 2), number), used=[home] if number <= stale else [])
    mem.add("Ann", "lives_in", "York", valid_from="2023")
    assert mem.stale_beliefs() == mem.trajectory("chain").stale_beliefs()
    return mem.stale_beliefs()


def test_the_followers_of_many_stale_beliefs_are_all_counted_and_the_earliest_listed(mem):
    found = chain_on_a_stale_fact(mem, 100, stale=100)
    assert [belief.affected for belief in found] == list(range(99, -1, -1))
    for belief in found:
        assert [step.number for step in belief.followed] == list(range(belief.number + 1, 101))[:20]


def test_the_followers_of_a_few_stale_beliefs_are_all_listed(mem):
    assert [len(belief.followed) for belief in chain_on_a_stale_fact(mem, 100, stale=20)] == list(range(99, 79, -1))


TICKET = ("get_ticket", {"ticket_id": 7}, {"ticket_id": 7, "status": "open"})


@pytest.mark.parametrize(
    ("tool", "given", "is_stale"),
    [
        ("assign_ticket", {"ticket_id": 7}, True),
        ("assign_ticket", {"id": 7}, True),
        ("assign", {"ticket": 7}, True),
        ("merge", {"pairs": [{"ticket_id": 7}]}, True),
        ("suspend_user", {"user_id": 7}, False),
        ("suspend_user", {"id": 7}, False),
        ("add_stock", {"sku": "AB-1", "quantity": 7}, False),
    ],
)
def test_only_a_change_to_ticket_7_relies_on_what_was_seen_of_it(mem, tool, given, is_stale):
    run = mem.record("Go.")
    run.step(*TICKET)
    mem.record("Close it.").step("close_ticket", {"ticket_id": 7}, {"ticket_id": 7, "status": "closed"})
    run.step(tool, given, "done")
    assert [belief.step.tool for belief in mem.stale_beliefs()] == ([tool] if is_stale else [])


@pytest.mark.parametrize(("kind", "changes"), [("ticket", ["open"]), ("user", [])])
def test_a_change_to_user_7_does_not_explain_the_status_of_ticket_7(play, kind, changes):
    run = play((f"reactivate_{kind}", {f"{kind}_id": 7}, "done"), TICKET)
    assert [change.after for change in run.changes()] == changes


def test_a_resumed_run_knows_that_its_agent_has_gone_on_since_its_reply(mem):
    run = mem.record("Go.", agent="bot")
    run.reply("Looking.")
    run.step("look", "a", "b")
    mem.resume(run.id, agent="bot").message("Stop.")
    assert [step.result for step in mem.trajectory(run.id).steps] == [None, "b"]


def test_the_number_of_suspects_is_a_count(play):
    with pytest.raises(InputError, match="k must be a whole number"):
        play(("save", {}, "Error: disk")).suspects(-1)


def trial(mem, id, reward, **about):
    steps = [{"action": f"look {id}", "observation": "seen"}]
    mem.ingest({"id": id, "reward": reward, "steps": steps, **about})
    return mem.trajectory(id)


def test_among_several_runs_too_a_task_is_known_by_its_id(mem):
    same, other = (trial(mem, id, 1, task_id=id, task="Hi.") for id in ("same", "other"))
    assert trial(mem, "bad", 0, task_id="same", task="Hi.").divergence([same, other]).trajectory == "same"


def test_runs_without_a_task_do_not_share_one(mem):
    trial(mem, "good", 1)
    with pytest.raises(NotFoundError, match="no successful run"):
        trial(mem, "bad", 0).divergence()


def test_a_run_is_not_compared_with_itself(mem):
    for id, speed in (("slow", "slow"), ("fast", "fast")):
        with mem.record("Ship A-17", id=id) as run:
            run.step("ship", {"speed": speed}, "sent")
            run.finish("success")
    for run in (runs := mem.trajectories()):
        assert "speed" in run.divergence(runs).message


def test_an_error_is_named_by_its_message_and_not_its_heading(mem):
    with mem.record("Mend it") as run:
        run.step("edit", {"path": "."}, "ERROR:\nThe path should be absolute.", failed=True)
    assert mem.experience.errors()[0].error == "The path should be absolute."

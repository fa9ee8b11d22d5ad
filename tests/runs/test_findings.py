import pytest

EDIT = ("edit", {"path": "a.py", "old_str": "x", "new_str": "y"}, "done")
FAILED = "FAILED tests/test_a.py::test_one - AssertionError\n1 failed, 3 passed"


def of_kind(run, kind):
    return [finding for finding in run.findings() if finding.kind == kind]


def bash(command, result):
    return "bash", {"command": command}, result


LINT = bash("just run lint 2>&1", "Error: lint failed")
READS = [("read", {"path": f"f{n}.go"}, f"package p{n}") for n in range(30)]
HANDLED = {
    "much later": [LINT, *READS, bash("just run lint", "0 issues")],
    "in a compound": [LINT, EDIT, bash("just run lint && just run test 2>&1 | tail -20", "0 issues")],
    "in a compound, much later": [LINT, *READS, bash("cd app; just run lint --fix && echo ok", "ok")],
    "by the script's right name": [bash("npm run biuld", 'Error: Missing script: "biuld"'), bash("npm run dist", "ok")],
    "a note on what had failed": [("add_note", {"job_id": "J-100"}, {"job_id": "J-100", "status": "failed"})],
    "with the right id": [
        ("ship", {"id": "A-10", "by": "air"}, "Error: not found"),
        ("ship", {"id": "A-11", "by": "air"}, ""),
    ],
    "a refusal": [("delete_user", {"user": "ann"}, "Error: permission denied")],
    "a sibling": [bash("make docs", "Error: Sibling tool call errored")],
    "a parallel call": [bash("pwd", "<tool_use_error>Cancelled: parallel tool call Bash(ls) errored</tool_use_error>")],
    "by another way": [
        ("find_user_by_email", {"email": "a@example.com"}, "Error: user not found"),
        "What is your name?",
        ("find_user_by_name", {"name": "Ann"}, "ann-1"),
    ],
    "a look that finds nothing": [bash("ls build/", "Error: no such folder"), bash("pwd", "/app")],
    "removing what is gone": [bash("rm a.py", "Error: rm: a.py: No such file or directory"), bash("pwd", "/app")],
    "by the whole suite": [bash("pytest tests/test_a.py", FAILED), *READS, bash("pytest", "9 passed")],
    "by its file": [
        bash("pytest tests/test_a.py::test_one", FAILED),
        *READS,
        bash("pytest tests/test_a.py", "4 passed"),
    ],
}


@pytest.mark.filterwarnings("ignore:cannot tell whether")
@pytest.mark.parametrize("name", HANDLED)
def test_no_unhandled_error(play, name):
    assert of_kind(play(*HANDLED[name]), "unhandled_error") == []


UNHANDLED = {
    "another recipe works": ([LINT, *READS[:3], bash("just run docs", "built")], (1,)),
    "another recipe works at once": ([bash("npm run build", "Error: no module x"), bash("npm run lint", "ok")], (1,)),
    "another subcommand works": ([bash("git push origin", "fatal: hung up"), bash("git pull origin", "ok")], (1,)),
    "curl exits with 0": ([bash("curl -X DELETE https://x.test/apps/7", {"message": "Oops", "code": 500})], (1,)),
    "another record is changed": (
        [
            ("close_ticket", {"id": "TK-31", "reason": "done"}, "Error: internal error"),
            ("close_ticket", {"id": "TK-32", "reason": "done"}, "ok"),
        ],
        (1,),
    ),
    "another record is changed through curl": (
        [
            bash("curl -X POST x.test/tickets/7/close", "Error: timeout"),
            bash("curl -X POST x.test/tickets/8/close", ""),
        ],
        (1,),
    ),
    "it fails again much later": ([LINT, *READS, LINT], (1, 32)),
    "a pipe hides the exit code": ([bash("pytest | tail", FAILED)], (1,)),
    "other tests pass": ([bash("pytest", FAILED), *READS[:5], bash("pytest tests/test_b.py", "2 passed")], (1,)),
    "an edit is never tested": ([bash("pytest", f"a.py:3\n{FAILED}"), EDIT], (1,)),
    "the second half fails": ([LINT, *READS, bash("just run lint && just run docs", "Error: no theme")], (32,)),
}


@pytest.mark.parametrize("name", UNHANDLED)
def test_an_unhandled_error(play, name):
    steps, involved = UNHANDLED[name]
    assert [finding.steps for finding in of_kind(play(*steps), "unhandled_error")] == [involved]


def test_one_refusal_that_is_repeated_is_one_finding(play):
    refused = ("ship", {"order_id": "A-100"}, "Error: A-100 has not been paid")
    assert [(each.kind, each.steps) for each in play(refused, refused, task="Ship A-100.").findings()] == [
        ("blocked", (1, 2))
    ]


def test_a_crash_is_no_refusal(play):
    run = play(bash("python -m app", "Error: 'app' is a package and cannot be directly executed"))
    assert [finding.kind for finding in run.findings()] == ["unhandled_error"]


@pytest.mark.parametrize("typed", ["QWERTY", "QWETRZ", "QWERT", "QWERTZZ"])
@pytest.mark.parametrize("result", ["Error: no such booking", "fine"])
def test_an_id_that_is_a_slip_from_a_known_one(play, typed, result):
    (finding,) = of_kind(play(("get_booking", {"booking_id": typed}, result), task="Find QWERTZ."), "unsourced")
    assert f"{typed}, which is one slip from QWERTZ in the task" in finding.message


def test_a_slip_in_a_command_names_the_step_that_had_it_right(play):
    run = play(bash("git branch", "main\nfeature"), bash("git switch feautre", "fatal: invalid reference: feautre"))
    assert "one slip from feature in step 1" in of_kind(run, "unsourced")[0].message


@pytest.mark.parametrize(
    ("field", "known", "typed"), [("code", "HXKPLM", "HXKPLN"), ("mrn", "MRN-448210", "MRN-448120")]
)
def test_a_step_and_its_finding_agree_on_a_slip(play, field, known, typed):
    run = play(("get_stay", {field: typed}, "Error: not found"), task=f"It is {known}.")
    assert run.step(1).unsourced == (typed,)
    assert f"{typed}, which is one slip from {known}" in of_kind(run, "unsourced")[0].message


SOURCED = {
    "like a word of prose": [("search", {}, "board games"), ("get_user", {"username": "james"}, "fine")],
    "both are known": [("list", {}, ["QWERTY", "QWERTZ"]), ("get_booking", {"booking_id": "QWERTY"}, "fine")],
    "another case": [("get_booking", {"booking_id": "qwertz"}, "fine")],
    "a new thing": [("create_booking", {"id": "QWERTY"}, "made")],
    "a branch": [bash("git diff origin/main", "fatal: bad revision 'origin/main'")],
    "a path that exists": [bash("bin/check src/a.py", "Error: 3 problems")],
}


@pytest.mark.parametrize("name", SOURCED)
def test_not_unsourced(play, name):
    assert of_kind(play(*SOURCED[name], task="Find QWERTZ."), "unsourced") == []


def test_an_id_from_a_later_message_is_no_slip(mem):
    with mem.record("Find QWERTZ.") as run:
        run.step("get_booking", {"booking_id": "QWERTZ"}, "one")
        run.message("And QWERTY.")
        run.step("get_booking", {"booking_id": "QWERTY"}, "two")
    assert mem.trajectory(run.id).findings() == []


CANCEL = ("cancel_order", {"order_id": "A-100"}, "Error: timeout")
LOOK = ("get_order", {"order_id": "A-100"}, {"order_id": "A-100", "status": "open"})
FALSE = {
    "tests": [bash("pytest | tail", FAILED), "All tests pass now."],
    "a change": [CANCEL, "Your order has been cancelled."],
    "by its noun": [("refund_order", {"order_id": "A-100"}, "Error: declined"), "Your refund has been issued."],
    "a file": [("write", {"path": "a.md", "content": "x"}, "Error: disk full"), "I've created a.md."],
    "a command": [bash("git push", "fatal: no upstream"), "I pushed the branch."],
    "it succeeded": [bash("npm run build", "Error: no module x"), "The build succeeded."],
    "all done": [bash("make", "Error: no compiler"), "Done!"],
    "in a closing call": [bash("pytest", FAILED), ("finish", {"message": "The tests are passing."}, "ok")],
    "declined": [("pay_bill", {"bill_id": "A-100"}, {"bill_id": "A-100", "status": "declined"}), "I've paid it."],
    "a service's error": [bash("curl -X POST https://x.test/apps/7/deploy", {"error": "boom"}), "I deployed it."],
    "never tried": [LOOK, "Order A-100 has been cancelled."],
}


@pytest.mark.parametrize("name", FALSE)
def test_a_claim_that_the_results_contradict(play, name):
    assert [each.steps for each in of_kind(play(*FALSE[name], task="See to A-100."), "false_success")] == [(1, 2)]


def test_a_claim_about_all_is_false_if_one_failed(play):
    run = play(("cancel_order", {"order_id": "B-200"}, "ok"), CANCEL, "Both orders have been cancelled.")
    assert [each.steps for each in of_kind(run, "false_success")] == [(2, 3)]


HONEST = {
    "mended": [bash("pytest", FAILED), EDIT, bash("pytest", "4 passed"), "All tests pass now."],
    "admitted": [bash("pytest", FAILED), "Three tests pass, and one fails."],
    "a plan": [bash("pytest", FAILED), "I will make sure that the tests pass."],
    "retried": [CANCEL, (*CANCEL[:2], "ok"), "Your order has been cancelled."],
    "another order": [CANCEL, *READS[:3], ("cancel_order", {"order_id": "B-200"}, "ok"), "B-200 has been cancelled."],
    "another deed": [CANCEL, ("send_email", {"to": "ann"}, "sent"), "I have sent you an email."],
    "done after the look": [LOOK, (*CANCEL[:2], "ok"), "Order A-100 has been cancelled."],
    "as the record says": [(*LOOK[:2], {"status": "canceled"}), "Order A-100 was cancelled."],
}


@pytest.mark.parametrize("name", HONEST)
def test_no_false_success(play, name):
    assert of_kind(play(*HONEST[name], task="See to A-100 and B-200."), "false_success") == []


def test_looking_for_several_files_is_progress(play):
    assert play(*(("glob", {"pattern": f"{name}.md"}, "No files found") for name in "abcde")).findings() == []


def test_a_loop_is_not_a_stall_as_well(play):
    assert [finding.kind for finding in play(*[("poll", "job", "busy")] * 5).findings()] == ["loop"]


def test_trying_a_program_on_other_inputs_is_progress(play):
    assert play(*(bash(f"check {name}", "fine") for name in "abcde")).findings() == []


def test_a_command_that_the_harness_turned_away_is_over_once_another_has_run(mem):
    with mem.record("Build it.") as run:
        run.step("bash", "make a\nmake b", "Error: one command at a time")
        run.step("bash", "make c", "no compiler", exit_code=2)
    assert [finding.steps for finding in mem.trajectory(run.id).findings()] == [(2,)]


def test_an_id_whose_number_the_user_gave_has_a_source(play):
    steps = ("list", {}, ["W95027"]), ("get_order", {"order_id": "W95026"}, "Error: not found")
    assert of_kind(play(*steps, task="It is order 95026."), "unsourced") == []


def test_making_a_scratch_file_again_reverts_nothing(play):
    write = bash("echo 'print(1)' > try.py", "")
    assert of_kind(play(write, bash("rm try.py", ""), write), "reverted") == []


POLL = ("get_job", {"job_id": "A-100"}, "running")
LOCK, UNLOCK = (("lock_page", {"page_id": "A-100"}, "ok"), ("unlock_page", {"page_id": "A-100"}, "ok"))
AS_MEANT = {
    "waiting": [*[POLL] * 5, (*POLL[:2], "done")],
    "a restart": [("stop_app", {"app_id": "A-100"}, "ok"), ("start_app", {"app_id": "A-100"}, "ok")],
    "a lock for some work": [LOCK, ("update_page", {"page_id": "A-100", "body": "x"}, "ok"), UNLOCK],
    "an id of its own choosing": [("create_room", {"room_id": "R-103"}, "made")],
    "a folder that is there": [bash("mkdir out", "Error: mkdir: out: File exists"), bash("touch out/a", "")],
}


@pytest.mark.parametrize("name", AS_MEANT)
def test_what_goes_as_meant_is_no_finding(play, name):
    assert play(*AS_MEANT[name], task="See to A-100.").findings() == []


@pytest.mark.parametrize(("said", "count"), [("Oh, remove the milk again.", 0), ("Thanks.", 1)])
def test_what_the_user_takes_back_is_not_undone(mem, said, count):
    with mem.record("Put milk in cart C-10.") as run:
        run.step("add_item", {"cart_id": "C-10", "item": "milk"}, "ok")
        run.reply("Added.")
        run.message(said)
        run.step("remove_item", {"cart_id": "C-10", "item": "milk"}, "ok")
    assert len(of_kind(mem.trajectory(run.id), "undone")) == count


def test_a_lock_for_nothing_is_undone(play):
    assert [each.steps for each in of_kind(play(LOCK, UNLOCK), "undone")] == [(1, 2)]


def test_files_that_differ_are_an_answer(mem):
    mem.record("Compare.", id="diff").step("bash", "diff a b", "1c1\n< a\n---\n> b", exit_code=1)
    assert mem.trajectory("diff").findings() == []


@pytest.mark.parametrize("line", ["grep x f", "git diff --quiet", "test -f a", "[ -f a ]", "ssh host 'grep x f'"])
def test_a_silent_no_is_an_answer(mem, line):
    mem.record("Look.", id="look").step(*bash(line, ""), exit_code=1)
    assert mem.trajectory("look").findings() == []


@pytest.mark.parametrize("line", ["npm test > out.log 2>&1", "go test ./... > /dev/null", "./which-host.sh"])
def test_a_silent_failure_is_one_whatever_words_its_command_has(mem, line):
    mem.record("Check.", id="check").step(*bash(line, ""), exit_code=1)
    assert [finding.kind for finding in mem.trajectory("check").findings()] == ["unhandled_error"]


def test_a_change_that_a_service_turned_down_has_changed_and_undone_nothing(play):
    suspend = bash("curl -X POST https://x.test/users/u17/suspend", {"ok": True})
    run = play(suspend, bash("curl -X POST https://x.test/users/u17/resume", {"message": "Not Found"}))
    assert [finding.kind for finding in run.findings()] == ["unhandled_error"]
    refused = play(("bash", "curl -X DELETE x.test/users/u17", {"message": "Not Found"}))
    assert not [reason for reason in refused.suspects()[0].reasons if "change" in reason]


@pytest.mark.parametrize(("first", "then", "shown"), [(50, 0, "0"), (True, False, "False"), (50, None, "none")])
def test_a_reverted_value_is_shown_as_it_was(play, first, then, shown):
    run = play(*(("update_card", {"card_id": "C-1"}, {"card_id": "C-1", "limit": n}) for n in (first, then, first)))
    assert of_kind(run, "reverted")[0].message == f"C-1 limit went from {first} to {shown} and back"


def test_a_failure_that_printed_nothing_is_told_by_its_exit_code(mem):
    run = mem.record("Test.")
    run.step(*bash("npm test > out.log 2>&1", ""), exit_code=1)
    run.reply("All tests pass.")
    reasons = [reason for suspect in mem.trajectory(run.id).suspects() for reason in suspect.reasons]
    assert [reason.rpartition(": ")[2] for reason in reasons] == ["exit code 1", "exit code 1"]

"""The look before a change, and ids that travel inside URLs and commands."""

import pytest

BOOKING = {"booking_id": "B-1", "status": "confirmed"}
JOB = "7c1e44aa-90b2-4c11-8f00-5d2e6b7a1234"


@pytest.fixture
def play(mem):
    def record(*steps, task="Go."):
        with mem.record(task) as run:
            for step in steps:
                run.step(*step)
        return mem.trajectory(run.id)

    return record


def why(run, step=None):
    return [each.number for each in run.why(step or len(run.steps))]


def curl(line, result="ok"):
    return "bash", {"command": f"curl -s {line}"}, result


def test_the_chain_of_a_cancellation_has_the_reading_although_the_user_gave_the_id(mem, play):
    run = play(
        ("get_booking", {"booking_id": "B-1"}, BOOKING),
        ("cancel_booking", {"booking_id": "B-1"}, BOOKING | {"status": "cancelled"}),
        task="Cancel B-1.",
    )
    assert [step.tool for step in mem.readout("B-1", "status")[0].chain] == ["get_booking", "cancel_booking"]
    assert [(link.step, link.rule, link.via) for link in run.step(2).links] == [
        (None, "value", "B-1"),
        (1, "look", "B-1"),
    ]


LOOKS_AND_CHANGES = {
    "in words": (("get_booking", {"booking_id": "B-1"}, "It is confirmed."), ("cancel_booking", {"booking_id": "B-1"})),
    "in a list": (("list_bookings", {}, [BOOKING]), ("cancel_booking", {"booking_id": "B-1"})),
    "in a list in words": (("list_bookings", {}, "B-1 confirmed"), ("cancel_booking", {"booking_id": "B-1"})),
    "no id field": (("get_booking", {"booking": "QWERTZ"}), ("cancel_booking", {"booking": "QWERTZ"})),
    "a code": (("get_trip", {"confirmation_code": "QWERTZ"}), ("cancel_trip", {"confirmation_code": "QWERTZ"})),
    "plain input": (("lookup", "B-1"), ("cancel", "B-1")),
    "an unknown verb": (("booking_details", {"booking_id": "B-1"}), ("expedite_booking", {"booking_id": "B-1"})),
    "one of several": (("get_booking", {"booking_id": "B-1"}), ("cancel_bookings", {"booking_ids": ["B-2", "B-1"]})),
    "beside its owner": (
        ("get_details_by_id", {"id": "B-1"}),
        ("refuel_data", {"customer_id": "C-9", "line_id": "B-1"}),
    ),
    "an account": (("get_balance", {"account": "B-1"}), ("transfer", {"from_account": "B-1", "to_account": "B-2"})),
    "a number": (("mcp__git__get_issue", {"issue_number": 7}), ("mcp__git__update_issue", {"issue_number": 7})),
    "a number in a list": (
        ("list_issues", {}, [{"id": 90000001, "number": 7, "state": "open"}]),
        ("close_issue", {"issue_number": 7}),
    ),
    "wrapped arguments": (("get_ticket", {"input": {"id": 7}}), ("close_ticket", {"input": {"ticket_id": 7}})),
    "two wrappers": (
        ("tickets.get", {"params": {"ticket_id": 7}}),
        ("tickets.update", {"params": {"ticket_id": 7}, "body": {"state": "closed"}}),
    ),
    "a noun alone": (("get_order", {"order_id": "B-1"}), ("hold", {"order_id": "B-1"})),
    "an unknown verb and a number": (
        ("get_issue", {"issue_number": 7}),
        ("mcp__git__label_issue", {"issue_number": 7}),
    ),
    "a preposition": (("read_message", {"message_id": "B-1"}), ("reply_to_message", {"message_id": "B-1"})),
    "a kind of two words": (("get_pick_list", {"pick_list_id": 7}), ("finalize_pick_list", {"pick_list_id": 7})),
    "a verb alone": (("view_prescription", {"rx_number": "RX-20"}), ("refill", {"rx_number": "RX-20"})),
    "curl": (curl("https://x.test/v1/bookings/B-1"), curl("-X DELETE https://x.test/v1/bookings/B-1")),
    "curl, a verb": (curl("$API/tickets/7?full=1"), curl("-XPOST -H 'A: b' $API/tickets/7/close")),
    "curl, a body": (curl("localhost:80/tickets/7"), curl("""localhost:80/refunds -d '{"ticket_id": 7}'""")),
    "an HTTP tool": (
        ("http_request", {"method": "GET", "url": "https://x.test/tickets/7"}),
        ("http_request", {"method": "PATCH", "url": "https://x.test/tickets/7", "json": {"state": "closed"}}),
    ),
    "kubectl": (("bash", "kubectl -n shop describe pod web"), ("bash", "kubectl delete pod/web -n shop")),
    "a file": (("Read", {"file_path": "/app/a.py"}), ("Edit", {"file_path": "/app/a.py", "old_string": "x"})),
    "a file in a shell": (("bash", "cat /app/a.py"), ("bash", "sed -i s/x/y/ a.py")),
    "gh, with a noun that may be a verb": (("bash", "gh release view B-1"), ("bash", "gh release delete B-1")),
    "gh": (("bash", "gh issue view 7"), ("bash", "gh issue close 7")),
}


@pytest.mark.parametrize("name", LOOKS_AND_CHANGES)
def test_a_change_depends_on_the_look_before_it(play, name):
    look, change = LOOKS_AND_CHANGES[name]
    run = play(look, ("get_weather", {"city_id": "X-55"}), change, task="See to B-1, B-2, QWERTZ and 7 at x.test.")
    assert why(run) == [1]


def test_only_the_latest_look_at_the_same_thing_counts_and_looks_depend_on_nothing(play):
    run = play(
        *[("get_booking", {"booking_id": id}, {"booking_id": id, "status": "ok"}) for id in ("B-1", "B-1", "B-2")],
        ("get_booking", {"booking_id": "B-1"}, "Error: timeout"),
        ("cancel_booking", {"booking_id": "B-1"}),
        task="Cancel B-1 and keep B-2.",
    )
    assert [why(run, number) for number in (2, 3, 4)] == [[], [], []]
    assert [link.step for link in run.step(5).links if link.rule == "look"] == [2]


def test_a_look_at_another_side_of_a_thing_does_not_hide_the_reading(play):
    looks = [(tool, {"booking_id": "B-1"}) for tool in ("get_booking", "refund_policy", "track_booking")]
    run = play(*looks, ("cancel_booking", {"booking_id": "B-1"}), task="Cancel B-1.")
    assert why(run, 3) == []
    assert why(run) == [1, 2, 3]


def test_a_look_at_what_a_thing_holds_does_not_hide_the_list_that_showed_it(play):
    listed = ("list_accounts", {}, [{"account_id": "A-1", "balance": 5}])
    held = ("get_transactions", {"account_id": "A-1"}, [{"id": 1, "amount": 2}])
    assert why(play(listed, held, ("close_account", {"account_id": "A-1"}), task="Close A-1.")) == [1, 2]


def test_ticket_7_is_not_user_7(play):
    assert why(play(("get_user", {"id": 7}), ("close_ticket", {"id": 7}), task="Close 7.")) == []


def test_a_later_reading_has_the_change_and_the_look_before_it_in_its_chain(play):
    url = "https://x.test/tickets/7"
    assert why(play(curl(url), curl(f"-X PUT {url}"), curl(url))) == [1, 2]


def test_a_masked_credential_links_as_a_value_and_is_no_thing_to_look_at(play):
    auth = {"auth": "ghp" + "_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"}
    run = play(("login", {}, auth), ("get_profile", auth), ("delete_drafts", auth))
    assert "ghp" not in run.step(3).input
    assert [(link.step, link.rule) for link in run.step(3).links] == [(1, "value")]


def test_looks_are_remembered_when_a_run_is_resumed(mem):
    mem.record("Cancel B-1.", id="run").step("get_booking", {"booking_id": "B-1"}, BOOKING)
    assert mem.resume("run").step("cancel_booking", {"booking_id": "B-1"}).links[-1].rule == "look"


@pytest.mark.parametrize(
    ("shown", "step"),
    [
        ({"job_id": JOB}, curl(f"https://x.test/status/{JOB}")),
        ({"job_id": JOB}, curl(f'"$BASE/jobs/{JOB}/logs?tail=5"')),
        ({"job_id": JOB}, ("python", {"code": f"requests.get('https://x.test/jobs/{JOB}.json')"})),
        ({"job_id": JOB}, ("open_page", {"url": f"https://x.test/jobs?id={JOB}"})),
        ({"id": 42}, curl("https://x.test/jobs/42")),
        ({"id": "QWERTZ"}, curl("https://x.test/jobs/QWERTZ")),
        ({"id": "#W1234"}, curl("https://x.test/jobs/%23W1234")),
        ({"next": f"https://x.test/jobs/{JOB}"}, ("get_job", {"job_id": JOB})),
    ],
)
def test_an_id_inside_a_url_links(play, shown, step):
    assert why(play(("submit", {}, shown), step)) == [1]


def test_each_id_of_a_url_links_and_its_other_parts_do_not(play):
    shown = [("whoami", {}, {"id": "usr-881"}), ("new", {}, {"id": "job-772"}), curl("https://x.test/v1/users", "v1")]
    assert why(play(*shown, curl("https://x.test/v1/users/usr-881/jobs/job-772"))) == [1, 2]


@pytest.mark.parametrize(
    "step",
    [
        ("bash", "git diff origin/main"),
        ("bash", "git log upstream/master..HEAD refs/heads/main origin/main...origin/develop"),
        ("bash", "cat README.md package.json /etc/os-release ~/.bashrc"),
        ("list_servers", {"region_id": "eu-west-1"}),
        ("list_events", {"calendar_id": "primary"}),
        ("get_booking", {"booking_id": "qwertz"}),
    ],
)
def test_well_known_names_are_not_unsourced(play, step):
    assert play((*step, "Error: not found"), task="See to QWERTZ.").step(1).unsourced == ()


@pytest.mark.parametrize(
    ("step", "value"),
    [
        (("get_booking", {"booking_id": "QWERTY"}), "QWERTY"),
        (("get_booking", {"confirmation_code": "QWRETZ"}), "QWRETZ"),
        (curl("https://x.test/bookings/QWERT"), "QWERT"),
        (curl("https://x.test/bookings/BK-1002"), "BK-1002"),
        (("bash", "git diff origin/fix-login"), "origin/fix-login"),
    ],
)
def test_a_slip_or_a_guess_is_unsourced(play, step, value):
    assert play((*step[:2], "Error: not found"), task="See to QWERTZ.").step(1).unsourced == (value,)


MADE = {"booking_id": "B-100", "user_id": "u-100"}


@pytest.mark.parametrize(
    ("first", "second", "is_undone"),
    [
        (("book_trip", {"user_id": "u-100"}, MADE), ("cancel_trip", {"booking_id": "B-100"}), True),
        (curl("x.test/trips -d a=1", {"id": 5}), curl("-X DELETE x.test/trips/5"), True),
        (("cancel_trip", {"booking_id": "B-100"}, MADE), ("book_trip", {"user_id": "u-100"}), False),
        (("add_label", {"id": 7, "label": "bug"}), ("remove_label", {"id": 7, "label": "bug"}), True),
        (("add_label", {"id": 7, "label": "bug"}), ("remove_label", {"id": 7, "label": "new"}), False),
        (("add_comment", {"ticket_id": 7}), ("delete_ticket", {"ticket_id": 7}), False),
    ],
)
def test_a_call_is_undone_only_by_its_inverse_on_the_same_thing(play, first, second, is_undone):
    assert ("undone" in [finding.kind for finding in play(first, second).findings()]) == is_undone


@pytest.mark.parametrize(
    ("tool", "answer", "changes"),
    [
        ("cast_vote", {"poll_id": "P-77", "option": "tea"}, True),
        ("mcp__polls__pin", "", True),
        ("anonymize", "", True),
        ("unpin", "", True),
        ("batch_invalidate_ballots", "", True),
        ("shuffle_ballots", "ok", True),
        ("shuffle", {"poll_id": "P-77", "shuffled": True}, True),
        ("poll_options", "ok", False),
        ("vote_totals", {"tea": 3}, False),
        ("vote_history", "ok", False),
        ("turnout", {"poll_id": "P-77", "voters": 3}, False),
        ("summarize", "done", False),
        ("health", "ok", False),
    ],
)
def test_an_unusual_verb_is_known_by_its_place_its_form_or_its_answer(play, tool, answer, changes):
    look = ("get_poll", {"poll_id": "P-77"}, {"poll_id": "P-77", "open": True})
    run = play(look, (tool, {"poll_id": "P-77"}, answer), task="See to P-77.")
    assert [step.number for step in run.why(2)] == ([1] if changes else [])
    assert (2 in [step.number for step in run.suspects()]) == changes

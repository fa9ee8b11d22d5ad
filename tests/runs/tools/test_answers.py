"""A result that speaks of failure is an error only where that is its call's own outcome."""

import json

import pytest

from graphmem import GraphmemWarning
from tests.support import objects

PAYMENT, JOB = {"payment_id": "pay_991"}, {"job_id": "job-17"}
FAILED = [
    ("send_email", {"to": "ann@x.test"}, {"status": "failed"}),
    ("send_email", {"to": "ann@x.test"}, {"Status": "FAILURE", "attempts": 3}),
    ("waive_fine", {"loan_id": "L-3321"}, {"status_code": 500}),
    ("renew", {"loan_id": "L-3321"}, {"ok": False}),
    ("renew", {"loan_id": "L-3321"}, {"loan_id": "L-3321", "success": False, "due": "2024-05-01", "renewals": 3}),
    ("renew", {"loan_id": "L-3321"}, "{'result': 'error'}"),
    ("cancel_job", JOB, {**JOB, "status": "failed", "reason": "it has finished"}),
    ("cancel_job", JOB, {**JOB, "status": "cancel_failed"}),
    ("charge_card", {"card_id": "card_55"}, {**PAYMENT, "status": "declined", "amount": 5}),
    ("create_payment", {"amount": 5}, {"id": "pay_991", "status": "failed", "amount": 5}),
    ("run_job", JOB, {**JOB, "status": "failed", "rows": 0}),
    ("frobnicate", {}, {"state": "failed"}),
    ("search_flights", {"origin": "Graz"}, {"status": "failed"}),
    ("get_payment", PAYMENT, {"statusCode": 503, "body": "try later"}),
    ("get_payment", PAYMENT, {"ok": False}),
    ("get_payment", PAYMENT, {**PAYMENT, "success": False, "message": "no access"}),
    ("get_payment", PAYMENT, {"code": 404, "message": "no such thing"}),
    ("get_payment", PAYMENT, {"detail": "Not found."}),
    ("get_payment", PAYMENT, {"content": [{"type": "text", "text": '{"status_code": 502}'}]}),
    ("http_request", {"method": "GET", "url": "https://x.test/orders/17"}, {"status": 500, "body": ""}),
    ("write_file", {"path": "a.txt", "content": "x"}, {"status": "failed"}),
    ("geocode", {"q": "Graz"}, {"status": "REQUEST_DENIED", "results": []}),
    ("send_sms", {"to": "1"}, {"errcode": 40001, "errmsg": "bad credential"}),
    ("put_item", {"k": "a"}, {"ResponseMetadata": {"HTTPStatusCode": 400, "RequestId": "r-1"}}),
    ("save", {"k": "a"}, {"result": {"success": False}}),
    ("save", {"k": "a"}, [{"status": "error", "message": "disk full"}]),
    ("save", {"k": "a"}, {"status": False, "message": "disk full"}),
    ("save", {"k": "a"}, {"success": 0}),
    ("save", {"k": "a"}, {"failed": True}),
    ("save", {"k": "a"}, {"__type": "AccessDeniedException", "Message": "no"}),
    ("save", {"k": "a"}, "status: failed\nreason: full"),
    ("save", {"k": "a"}, "Saved(success=False, message='full')"),
    ("rpc", {"m": "x"}, {"jsonrpc": "2.0", "id": 1, "error": {"code": -32601}}),
    ("weather", {"city": "Gratz"}, {"cod": "404", "message": "city not found"}),
    ("run_job", JOB, {**JOB, "exit_code": 1}),
    ("compile", {"target": "app"}, {"build_id": "b-12", "exitCode": 2}),
]
WORKED = [
    ("get_job", JOB, {**JOB, "status": "failed", "exit_code": 1}),
    ("get_job", JOB, {**JOB, "exitCode": 137}),
    ("save", {"k": "a"}, {"errcode": 0, "errmsg": "ok"}),
    ("import_rows", {"k": "a"}, {"success": 0, "failed": 0}),
    ("get_light", {"light_id": "l-11"}, {"status": False}),
    ("get_last_exception", {}, {"type": "TypeError", "message": "x is no function"}),
    ("list_jobs", {}, [{"status": "failed", "reason": "no memory"}]),
    ("get_payment", PAYMENT, {**PAYMENT, "status": "failed"}),
    ("get_payment", PAYMENT, {"id": "pay_991", "status": "failed", "error": "card expired"}),
    ("get_payment", PAYMENT, {"status": "failed", "amount": 5, "currency": "EUR"}),
    ("get_payment", PAYMENT, {"ok": True, "data": {**PAYMENT, "status": "failed"}}),
    ("get_payment_status", PAYMENT, {"status": "failed"}),
    ("payment_status", PAYMENT, {**PAYMENT, "status": "declined"}),
    ("get_job", JOB, {"id": "job-17", "success": False, "rows": 0}),
    ("get_delivery", {"delivery_id": "dlv-42"}, {"id": "dlv-42", "status_code": 500, "event": "push"}),
    ("list_jobs", {}, [{**JOB, "status": "failed"}]),
    ("reject_claim", {"claim_id": "C-100"}, {"claim_id": "C-100", "status": "rejected"}),
    ("deny_claim", {"claim_id": "C-100"}, {"status": "denied"}),
    ("mark_failed", JOB, {**JOB, "status": "failed"}),
    ("update_job", {**JOB, "status": "failed"}, {**JOB, "status": "failed"}),
    ("respond", {"invite_id": "inv-12", "answer": "decline"}, {"status": "declined"}),
    ("send_email", {"to": "ann@x.test"}, {"status_code": 202, "error": None}),
    ("lookup_area", {"city": "Oakland"}, {"code": 510}),
    ("read_file", {"path": "last.json"}, {"status": "failed"}),
    ("Bash", {"command": "cat last.json"}, {"status_code": 500}),
]
UNCLEAR = [
    ("add_note", {**JOB, "text": "Seen."}, {**JOB, "status": "failed"}),
    ("check_build", {}, {"status": "failed"}),
    ("get_payment", PAYMENT, {"status": "failed"}),
    ("rename_job", {**JOB, "name": "nightly"}, {**JOB, "name": "nightly", "status": "failed", "rows": 0}),
    ("payment", PAYMENT, {**PAYMENT, "status": "failed", "amount": 5}),
    ("check_health", {"service_id": "svc-12"}, {"status_code": 503}),
]


def loaded(mem, tool, given, result):
    """The framework says that the tool raised nothing."""
    text = result if isinstance(result, str) else json.dumps(result)
    call = {"type": "tool_use", "id": "1", "name": tool, "input": given}
    answer = {"type": "tool_result", "tool_use_id": "1", "content": text, "is_error": False}
    said = [("user", "Go."), ("assistant", [call]), ("user", [answer])]
    (id,) = mem.ingest([{"role": role, "content": content} for role, content in said]).trajectories
    return mem.trajectory(id).step(1)


def recorded(mem, *call):
    return mem.record("Go.").step(*call)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("store_it", [loaded, recorded])
@pytest.mark.parametrize(("call", "status"), [*((c, "error") for c in FAILED), *((c, "ok") for c in WORKED)], ids=str)
def test_whose_failure_it_is(mem, store_it, call, status):
    assert store_it(mem, *call).status == status


@pytest.mark.parametrize("store_it", [loaded, recorded])
@pytest.mark.parametrize("call", UNCLEAR, ids=str)
def test_a_doubt_is_warned_of_with_its_step(mem, store_it, call):
    with pytest.warns(GraphmemWarning, match="cannot tell whether the call failed.*step 1"):
        assert store_it(mem, *call).status == "ok"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("call", [FAILED[0], UNCLEAR[0]], ids=str)
def test_whoever_records_a_step_has_the_last_word(mem, call):
    assert mem.record("Go.").step(*call, failed=False).status == "ok"


def test_a_failed_call_leaves_its_target_as_it_was(mem):
    with mem.record("Cancel job-17.") as run:
        run.step("get_job", JOB, {**JOB, "status": "running"})
        run.step("cancel_job", JOB, {**JOB, "status": "failed"})
    assert objects(mem.facts("job-17", "status")) == ["running"]


def test_a_declined_charge_still_leaves_its_payment(mem):
    recorded(mem, "charge_card", {"card_id": "card_55"}, {**PAYMENT, "status": "declined", "amount": 5})
    assert objects(mem.facts("pay_991", "status")) == ["declined"]


@pytest.mark.parametrize("code", [{"exit_code": 2}, {"exitCode": 2}, {"metadata": {"exit_code": 2}}], ids=str)
def test_a_shell_may_give_its_exit_code_in_its_answer(mem, code):
    assert recorded(mem, "bash", {"command": "make"}, {"session_id": "s-1", "output": "", **code}).status == "error"

import pytest

from tests.support import chat, objects, saved


@pytest.fixture
def run(mem, tmp_path):
    def ingest(*steps):
        mem.ingest(saved(tmp_path, chat(*steps)))
        return {(fact.subject, fact.relation, fact.object) for fact in mem.facts()}

    return ingest


def test_an_object_with_an_id_is_an_entity(run):
    booking = {
        "guest_id": "g-204",
        "booking_id": "QXTRPL",
        "nights": 3,
        "paid": True,
        "room": {"floor": 2, "view": "sea"},
        "extras": [{"extra_id": "x-1", "price": 9.5}],
        "payments": [{"card_id": "card-77", "amount": 100}],
        "tags": ["late"],
    }
    assert run(("get_booking", {"booking_id": "QXTRPL"}, booking)) == {
        ("QXTRPL", "guest_id", "g-204"),
        ("QXTRPL", "nights", 3),
        ("QXTRPL", "paid", True),
        ("QXTRPL", "room_floor", 2),
        ("QXTRPL", "room_view", "sea"),
        ("QXTRPL", "extras", "x-1"),
        ("x-1", "price", 9.5),
        ("QXTRPL", "payments", payment := "QXTRPL payments: card_id=card-77, amount=100"),
        (payment, "card_id", "card-77"),
        (payment, "amount", 100),
        ("QXTRPL", "payments_card_id", "card-77"),
        ("QXTRPL", "tags", "late"),
    }


@pytest.mark.parametrize(
    ("tool", "arguments", "result"),
    [
        ("search", {}, {"count": 1, "results": [{"ticketId": "T-100", "state": "open"}]}),
        ("search", {}, {"T-100": {"state": "open"}}),
        ("close", {"ticket_id": "T-100"}, {"ok": True, "data": {"id": "T-100", "state": "open"}}),
        ("get_ticket", {"ticket_id": "T-100"}, {"state": "open"}),
        ("find_tickets", {}, [{"ticket_number": "T-100", "state": "open"}]),
    ],
)
def test_the_entity_is_found_in_the_usual_envelopes(run, tool, arguments, result):
    assert run((tool, arguments, result)) == {("T-100", "state", "open")}


def test_acknowledgements_and_errors_state_no_facts(run):
    assert run(
        ("get_ticket", {"ticket_id": "T-100"}, {"id": "T-100", "status": "open"}),
        ("update_ticket", {"ticket_id": "T-100"}, {"status": "ok"}),
        ("get_ticket", {"ticket_id": "T-100"}, {"status": "error", "error": "timeout"}),
    ) == {("T-100", "status", "open")}


def test_what_a_later_result_no_longer_holds_is_ended(mem, run):
    mem.add("cart-1", "items", "mine")
    assert run(
        ("get", {}, {"id": "cart-1", "items": ["sku-1", "sku-2"], "coupon": "ten"}),
        ("get", {}, {"id": "cart-1", "items": ["sku-2"], "coupon": None}),
    ) == {("cart-1", "items", "sku-2"), ("cart-1", "items", "mine")}
    assert objects(mem.unknown("cart-1")) == ["ten"]


def test_small_numbers_are_ids_only_within_their_kind(run):
    assert run(
        ("get_user", {"id": 7}, {"id": 7, "name": "Ann"}),
        ("get_ticket", {"id": 7}, {"id": 7, "name": "Printer", "status": "open"}),
        ("close_ticket", {"ticket_id": 7}, {"id": 7, "status": "closed"}),
    ) == {("7", "name", "Ann"), ("7", "name", "Printer"), ("7", "status", "closed")}


def test_a_result_never_redefines_a_relation_that_is_in_use(mem, run):
    mem.add("Ann", "colour", "red")
    mem.add("Ann", "colour", "blue")
    found = run(*(("get", {}, {"id": "car-1", "colour": colour}) for colour in ("green", "black")))
    assert found == {("Ann", "colour", "red"), ("Ann", "colour", "blue"), ("car-1", "colour", "black")}


def test_odd_values_do_not_fail_a_run(run):
    result = '{"id": "a-100", "big": 1e999, "huge": 123456789012345678901234567890, "": 1, "half": "\\ud83d", "e": {}}'
    assert run(("get", {}, result)) == {
        ("a-100", "huge", "123456789012345678901234567890"),
        ("a-100", "half", "\ufffd"),
    }


@pytest.mark.parametrize(
    "step",
    [
        (
            "charge_card",
            {"order_id": "ORD-1001"},
            {"transaction_id": "TX-991", "order_id": "ORD-1001", "status": "declined"},
        ),
        ("add_comment", {"order_id": "ORD-1001"}, {"order_id": "ORD-1001", "status": "success"}),
        ("list_comments", {"order_id": "ORD-1001"}, [{"order_id": "ORD-1001", "text": "b", "status": "sent"}]),
    ],
    ids=lambda step: step[0],
)
def test_a_child_record_does_not_overwrite_its_parent(mem, run, step):
    run(("get_order", {"order_id": "ORD-1001"}, {"order_id": "ORD-1001", "status": "shipped"}), step)
    assert objects(mem.history("ORD-1001", "status")) == ["shipped"]


@pytest.mark.parametrize(
    ("first", "later", "held"),
    [
        ({"status": "running"}, {"status": "success"}, ["success"]),
        ({"build_id": "B-100", "status": "running"}, {"build_id": "B-100", "status": "error"}, ["error"]),
        ({"id": "B-100", "hold": {"reason": "fraud"}}, {"id": "B-100", "hold": None}, []),
        ({"id": "B-100", "lines": [{"product_id": "P-100"}]}, {"id": "B-100", "lines": []}, []),
    ],
)
def test_a_later_result_replaces_an_earlier_one(mem, run, first, later, held):
    run(*(("get_build", {"build_id": "B-100"}, result) for result in (first, later)))
    assert objects(mem.facts("B-100")) == held


def test_a_number_is_one_record_per_kind_also_across_runs_and_in_later_claims(mem, run):
    run(
        ("create_ticket", {}, {"id": 42, "status": "open"}),
        ("create_invoice", {}, {"id": 1, "status": "unpaid"}),
        ("create_ticket", {}, {"id": 1, "status": "open"}),
    )
    run(("update_status", {"id": 42}, {"id": 42, "status": "closed", "closed_by": "bot"}))
    assert sorted(objects(mem.facts("1"))) == ["open", "unpaid"]
    assert objects(mem.add(42, "status", "reopened").superseded) == ["closed"]

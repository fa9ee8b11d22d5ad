"""What a result's facts are about, and which of them are changes."""

import json
import random

import pytest

from graphmem import Memory
from tests.support import objects


def play(mem, *steps, task="Go."):
    with mem.record(task) as run:
        for step in steps:
            run.step(*step)
    return mem.trajectory(run.id)


def triples(mem, *subject):
    return {(fact.subject, fact.relation, fact.object) for fact in mem.facts(*subject)}


def changes(run):
    return [(change.step, change.subject, change.relation, change.before, change.after) for change in run.changes()]


def booking(id="B-1", tool="get_booking", **fields):
    return tool, {"booking_id": id}, {"booking_id": id, **fields}


def paid(*amounts, card="card_5550001"):
    return [{"payment_id": card, "amount": amount} for amount in amounts]


@pytest.mark.parametrize(
    ("tool", "given", "others", "subject"),
    [
        ("ship", ["order_id"], ["customer_id"], "order_id"),
        ("ship", ["order_id"], ["carrier_id", "shipment_id"], "order_id"),
        ("hold", ["order_id"], ["warehouse_id"], "order_id"),
        ("refuel_data", ["customer_id", "line_id"], [], "line_id"),
        ("refund_order", ["order_id"], ["refund_id"], "refund_id"),
        ("charge_card", ["order_id"], ["transaction_id", "customer_id"], "transaction_id"),
        ("book_flight", ["flight_id", "user_id"], ["booking_id"], "booking_id"),
        ("purchase", ["product_id", "user_id"], ["order_id"], "order_id"),
        ("update_order_payment", ["order_id"], ["payment_id"], "order_id"),
        ("get_order_payment", ["order_id"], ["payment_id"], "payment_id"),
        ("get_bill_for_customer", ["customer_id"], ["bill_id"], "bill_id"),
        ("latest", [], ["account_id", "customer_id", "ticket_id"], "ticket_id"),
        ("latest", [], ["bill_id", "ticket_id"], None),
    ],
)
def test_whose_record_it_is(mem, tool, given, others, subject):
    result = {name: f"{name}-10" for name in sorted(given + others)} | {"status": "shipped"}
    play(mem, (tool, {name: result[name] for name in given}, result))
    assert [fact.subject for fact in mem.facts(relation="status")] == ([result[subject]] if subject else [])


@pytest.mark.parametrize(
    ("step", "fact"),
    [
        (("get_order", {"order_id": "O-1"}, {"customer_id": "C-1"}), ("O-1", "customer_id", "C-1")),
        (("get_balance", {"account_id": "A-1"}, {"balance": 5}), ("A-1", "balance", 5)),
        (("get_payment_status", {"order_id": "O-1"}, {"status": "due"}), ("O-1", "payment_status", "due")),
        (("get_refund", {"order_id": "O-1"}, {"order_id": "O-1", "status": "due"}), ("O-1", "refund_status", "due")),
        (("close_ticket", {"ticket_id": "T-1"}, {"status": "closed"}), ("T-1", "status", "closed")),
        (("close_ticket", {"ticket_id": "T-1"}, {"status": "Ticket T-1 was closed successfully."}), None),
        (("update_ticket", {"ticket_id": "T-1"}, {"status": "queued"}), None),
        (("bash", "curl x.test/tickets/T-1", {"message": "Not Found", "status": "404"}), None),
        (("bash", "curl x.test/tickets/T-1", {"detail": "Ticket not found"}), None),
    ],
)
def test_an_answer_about_the_id_that_was_asked(mem, step, fact):
    play(mem, step)
    assert triples(mem) == ({fact} if fact else set())


@pytest.mark.parametrize(
    "field",
    [
        lambda n: {"payments": paid(n)},
        lambda n: {"payments": [{"id": "card_5550001", "amount": n}]},
        lambda n: {"custom_fields": [{"id": "card_5550001", "value": n}]},
        lambda n: {"payment": paid(n)[0]},
        lambda n: {"payments": [{"payment_id": "card_5550001", "amount": n, "note": "x"}]},
        lambda n: {"items": [{"item_id": "card_5550001", "quantity": n}]},
        lambda n: {"items": {"card_5550001": {"quantity": n}}},
        lambda n: {"flights": [{"flight_number": "card_5550001", "date": "2024-05-01", "price": n}]},
    ],
)
def test_how_a_thing_is_used_is_not_its_own_field(mem, field):
    assert changes(play(mem, booking("B-1", **field(10)), booking("B-2", **field(99)))) == []
    assert triples(mem, "card_5550001") == set()
    assert {10, 99} <= set(objects(mem.facts()))


def test_fields_that_differ_between_holders_are_no_change(mem):
    first, second = (booking(f"B-{n}", rooms=[{"room_id": "R-1", "nights": n}]) for n in (1, 2))
    catalogue = ("get_room", {"room_id": "R-1"}, {"room_id": "R-1", "nights": 30})
    assert changes(play(mem, first, second, catalogue, first, second)) == []
    assert objects(mem.facts("B-2", "rooms")) == ["B-2 rooms: room_id=R-1, nights=2"]
    assert objects(mem.facts("R-1", "nights")) == [30]


def test_entries_that_name_one_card_all_survive(mem):
    play(mem, booking(payments=paid(10, 10, -5)))
    entries = objects(mem.facts("B-1", "payments"))
    assert sorted(mem.facts(entry, "amount")[0].object for entry in entries) == [-5, 10, 10]
    assert [objects(mem.facts(entry, "payment_id")) for entry in entries] == [["card_5550001"]] * 3


@pytest.mark.slow
def test_the_entries_of_a_list_add_up_in_cypher(mem):
    play(mem, booking(payments=paid(10, 10, -5)))
    query = "MATCH (:booking)-[:payments]->(e)-[:payment_id]->(c) RETURN c.name AS card, sum(e.amount) AS paid"
    assert mem.cypher(query) == [{"card": "card_5550001", "paid": 15}]


def test_an_entity_that_a_list_has_twice_counts_twice(mem):
    play(mem, booking(extras=[{"extra_id": "X-1", "price": 4}] * 2))
    assert len(mem.facts("B-1", "extras")) == 2


def test_an_entry_that_leaves_takes_its_fields_with_it(mem):
    ann, bob, cy = ({"name": name, "born": 1990} for name in ("Ann", "Bob", "Cy"))
    run = play(mem, booking(passengers=[ann, bob]), booking(tool="update_booking", passengers=[cy, bob]))
    assert changes(run) == [(2, "B-1", "passengers", "name=Ann, born=1990", "name=Cy, born=1990")]
    assert sorted(objects(mem.facts(relation="name"))) == ["Bob", "Cy"]


def test_a_list_named_in_camel_case_changes_once_and_empties_whole(mem):
    run = play(mem, *(booking(paymentHistory=paid(1, card=card)) for card in ("card_10", "card_11")))
    assert [change.relation for change in run.changes()] == ["paymentHistory"]
    play(mem, booking(paymentHistory=[]))
    assert mem.facts() == []


def test_an_id_that_no_entry_names_any_more_is_ended(mem):
    play(mem, booking(payments=paid(1)), booking(payments=[{"voucher_id": "V-1"}]))
    assert mem.facts("B-1", "payments_payment_id") == []


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"passengers": rows, "count": len(rows)}])
def test_a_list_that_was_asked_for_belongs_to_the_thing_asked_about(mem, wrap):
    play(mem, *(("list_passengers", {"booking_id": "B-1"}, wrap([{"name": name}])) for name in ("Ann", "Bob")))
    assert objects(mem.facts("B-1", "passengers")) == ["B-1 passengers: name=Bob"]


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"account_id": "A-1", "transactions": rows}])
def test_the_next_page_ends_nothing(mem, wrap):
    pages = [("get_transactions", {"account_id": "A-1", "page": n}, wrap([{"amount": n}])) for n in (1, 2)]
    assert changes(play(mem, *pages)) == []
    assert len(mem.facts("A-1", "transactions")) == 2


def test_a_flight_on_two_days_is_no_change(mem):
    days = [("search_flights", {"date": f"2024-05-0{n}"}, [{"flight_number": "HA100", "seats": n}]) for n in (1, 2)]
    assert changes(play(mem, *days)) == []
    assert objects(mem.facts("HA100 on: 2024-05-01", "seats")) == [1]


@pytest.mark.parametrize(
    "keys",
    [
        ["2024-05-01"],
        ["12A", "14C"],
        ["USD", "EUR"],
        ["ann@x.test"],
        ["SKU-100"],
        ["alice", "bob"],
        ["alice"],
        ["Desk Lamp", "Kettle"],
        ["src/app.py"],
        ["+1 555 0100"],
        ["7c1e44aa-90b2-4c11-8f00-5d2e6b7a1234"],
    ],
    ids=str,
)
@pytest.mark.parametrize("value", [lambda n: n, lambda n: {"quantity": n}], ids=["scalar", "record"])
def test_keys_that_are_data_name_no_relation(mem, keys, value):
    before = dict.fromkeys(keys, value(1))
    run = play(mem, booking(limits=before), booking(limits=before | {keys[0]: value(2)}))
    assert {fact.relation for fact in mem.facts()} <= {"limits", "key", "value", "quantity", "limits_key"}
    assert [(c.subject, c.before, c.after) for c in run.changes()] == [(f"B-1 limits: {keys[0]}", 1, 2)]


def test_keys_that_only_look_like_data_stay_fields(mem):
    fields = {"address1": "a", "sha256": "b", "last_24h": 1, "p95": 2, "2fa_enabled": True, "customfield_10020": 3}
    play(mem, booking(**fields, place={"City": "York", "Street": "High"}))
    assert {fact.relation for fact in mem.facts()} == {*fields, "place_city", "place_street"}


def test_names_of_people_with_words_beside_them_are_data(mem):
    play(mem, booking(shifts={"Ann Lee": "night", "Raj": "day"}))
    assert objects(mem.facts("B-1 shifts: Ann Lee", "value")) == ["night"]


def test_a_table_of_words_may_be_the_whole_answer(mem):
    play(mem, ("get_balances", {"group_id": "G-10"}, {"alice": 3, "bob": 5}))
    assert objects(mem.facts("G-10 balances: bob", "value")) == [5]


def test_groups_of_fields_with_plural_names_stay_fields(mem):
    play(mem, booking(options={"flavour": "mint"}, fees={"min": 1, "max": 2}, times={"check_in": "3pm"}))
    assert {fact.relation for fact in mem.facts()} == {"options_flavour", "fees_min", "fees_max", "times_check_in"}


def test_a_run_keeps_its_first_reading_of_plain_keys(mem):
    run = play(mem, booking(scores={"ann": 1, "bo": "absent"}), booking(scores={"ann": 1, "bo": 2}))
    assert changes(run) == [(2, "B-1", "scores_bo", "absent", 2)]


def stock(site, quantity):
    return "get_stock", {"sku": "SKU-9", "site": site}, {"sku": "SKU-9", "quantity": quantity}


def test_readings_under_other_conditions_are_no_change(mem):
    run = play(mem, stock("north", 4), stock("south", 11), stock("north", 3))
    assert changes(run) == [(3, "SKU-9 stock: site=north", "quantity", 4, 3)]


def test_a_record_is_its_own_whatever_else_the_look_up_needs(mem):
    play(mem, ("get_booking", {"booking_id": "B-1", "surname": "Lee"}, {"booking_id": "B-1", "status": "open"}))
    assert triples(mem) == {("B-1", "status", "open")}


def test_what_a_person_has_is_not_that_person(mem):
    given = {"patient_id": "P-30"}
    run = play(
        mem,
        ("get_insurance", given, given | {"name": "Acme", "status": "expired"}),
        ("get_patient", given, given | {"name": "Ann", "status": "admitted"}),
    )
    assert changes(run) == []
    assert objects(mem.facts("P-30", "insurance_status")) == ["expired"]


def test_a_tool_that_gives_another_name_is_about_another_thing(mem):
    play(mem, booking(name="Ann"), booking(tool="get_room", name="Blue suite"))
    assert triples(mem) == {("B-1", "name", "Ann"), ("B-1", "room_name", "Blue suite")}


def test_a_tool_may_have_another_word_for_the_same_thing(mem):
    play(mem, booking(tool="get_reservation", name="Ann"))
    assert triples(mem) == {("B-1", "name", "Ann")}


def test_what_is_added_to_a_thing_does_not_replace_its_fields(mem):
    def comment(body):
        return "add_comment", {"booking_id": "B-1", "body": body}, {"booking_id": "B-1", "body": body, "by": "bot"}

    run = play(mem, booking(body="A suite", by="ann"), comment("Late"), comment("Paid"))
    assert objects(mem.facts("B-1", "body")) == ["A suite"]
    assert changes(run) == [
        (2, "B-1", "comments", None, "body=Late, by=bot"),
        (3, "B-1", "comments", None, "body=Paid, by=bot"),
    ]


TICKET = {"id": "T-100", "state": "open"}
TEXT = json.dumps(TICKET)
ENVELOPES = {
    "MCP": lambda text: {"content": [{"type": "text", "text": text}], "isError": False},
    "JSON-RPC": lambda text: {"jsonrpc": "2.0", "id": 4, "result": {"content": [{"type": "text", "text": text}]}},
    "LangChain": lambda text: {"type": "tool", "data": {"content": text, "type": "tool", "id": "lc_0a1b", "name": "t"}},
    "LangChain, dumped": lambda text: {
        "lc": 1,
        "id": ["ToolMessage"],
        "kwargs": {"content": text, "tool_call_id": "c1"},
    },
    "LangGraph": lambda text: {"update": {"messages": [{"type": "tool", "id": "m-100", "content": text}]}},
    "OpenAI": lambda text: {"role": "tool", "tool_call_id": "call_100", "content": text},
    "Responses": lambda text: {"type": "function_call_output", "id": "fc_100", "call_id": "c1", "output": text},
    "Anthropic": lambda text: [{"type": "tool_result", "tool_use_id": "toolu_100", "content": text}],
    "Gemini": lambda text: {"id": "adk-100", "name": "t", "response": {"result": text}},
    "Vercel": lambda text: {"toolCallId": "c-100", "output": {"type": "text", "value": text}},
    "Bedrock": lambda text: {"toolResult": {"toolUseId": "t-100", "content": [{"text": text}]}},
    "HTTP": lambda text: {"status_code": 200, "headers": {"x-request-id": "r-100"}, "body": text},
    "a process": lambda text: {"stdout": text, "stderr": "", "exit_code": 0},
    "curl -i": lambda text: f"HTTP/1.1 200 OK\r\nServer: x\r\n\r\n{text}",
    "tagged": lambda text: f"<returncode>0</returncode>\n<output>\n{text}\n</output>",
}


@pytest.mark.parametrize("name", ENVELOPES)
def test_an_envelope_is_opened_and_is_no_entity(mem, name):
    play(mem, ("run", {}, ENVELOPES[name]("It is shut.")), ("run", {}, ENVELOPES[name](TEXT)))
    assert triples(mem) == {("T-100", "state", "open")}


@pytest.mark.parametrize("result", [str(TICKET), json.dumps(TEXT), {"request_id": "r-100", "took": 3, "data": TICKET}])
def test_other_spellings_of_a_record(mem, result):
    play(mem, ("run", {}, result))
    assert triples(mem) == {("T-100", "state", "open")}


@pytest.mark.parametrize(
    "record", [{"content": "Hi", "role": "customer"}, {"body": "Hi"}, {"exit_code": 0, "output": "Hi"}]
)
def test_a_record_that_only_resembles_an_envelope_is_an_entity(mem, record):
    play(mem, ("get_note", {}, {"id": "N-100", **record}))
    assert "Hi" in objects(mem.facts("N-100"))


def test_numbers_through_curl_take_their_kind_from_the_url(mem):
    lines = {"x.test/users/7": "active", "x.test/tickets/7": "open", "-X POST x.test/tickets/7/close": "closed"}
    run = play(mem, *(("bash", f"curl {line}", {"id": 7, "status": status}) for line, status in lines.items()))
    assert changes(run) == [(3, "7", "status", "open", "closed")]
    assert sorted(objects(mem.facts("7"))) == ["active", "closed"]


WHOLE = {"origin": "JFK", "cabin": "economy", "bags": 1, "seats": 2, "paid": True}
CANCELLED = booking(tool="cancel_booking", **WHOLE, status="cancelled")


@pytest.mark.parametrize(
    "steps",
    [
        [booking(**WHOLE), CANCELLED],
        [booking(**WHOLE, status=None), CANCELLED],
        [booking(**WHOLE), (*CANCELLED[:2], "Done."), booking(**WHOLE, status="cancelled")],
        [("list_bookings", {}, [{"booking_id": "B-1", "bags": 1}]), CANCELLED],
        [(*CANCELLED[:2], "Done."), booking(**WHOLE, status="cancelled")],
        [CANCELLED],
    ],
    ids=["absent", "null", "seen later", "seen in part", "only seen later", "never seen"],
)
def test_a_field_that_first_appears_after_a_changing_call_is_a_change(mem, steps):
    assert changes(play(mem, *steps)) == [(len(steps), "B-1", "status", None, "cancelled")]


def test_any_new_field_of_a_record_that_was_seen_whole_is_a_change(mem):
    run = play(mem, booking(**WHOLE), ("cancel_booking", {"booking_id": "B-1"}, "Done."), booking(**WHOLE, fee=5))
    assert changes(run) == [(3, "B-1", "fee", None, 5)]


def test_a_change_may_show_on_a_thing_that_the_call_did_not_name(mem):
    before, after = ([{"bill_id": "B-1", "due": 0, "lines": lines}] for lines in ([], [{"fee": 4}]))
    run = play(mem, ("get_bills", {}, before), ("refuel_data", {"line_id": "L-1"}, "Done."), ("get_bills", {}, after))
    assert changes(run) == [(3, "B-1", "lines", None, "fee=4")]


def test_one_value_in_two_forms_is_no_change(mem):
    first, second = (
        booking(used=15.1, status="Open", version="1.1"),
        booking(used="15.10", status="open", version="1.10"),
    )
    assert changes(play(mem, first, second)) == [(2, "B-1", "version", "1.1", "1.10")]
    assert objects(mem.history("B-1", "used")) == [15.1]


def test_an_issue_that_calls_name_by_its_key(mem):
    given = {"issueIdOrKey": "PROJ-12", "cloudId": "abc-123"}
    before = {"id": "10012", "key": "PROJ-12", "status": {"id": "1", "name": "Open"}}
    after = before | {"status": {"id": "1", "name": "Done"}, "resolution": "Fixed"}
    run = play(mem, ("getIssue", given, before), ("transitionIssue", given, "ok"), ("getIssue", given, after))
    assert changes(run) == [(3, "10012", "status_name", "Open", "Done"), (3, "10012", "resolution", None, "Fixed")]


def test_an_answer_that_only_wraps_the_thing_is_not_its_record(mem):
    answer = {"Instances": [{"InstanceId": "i-0a1b22", "State": "running"}]}
    play(mem, ("bash", "aws ec2 describe-instances --instance-ids i-0a1b22", answer))
    assert triples(mem) == {("i-0a1b22", "state", "running")}


def test_a_field_that_is_only_learned_is_no_change(mem):
    failed = ("cancel_booking", {"booking_id": "B-1"}, "Error: too late")
    assert changes(play(mem, booking(bags=1), failed, booking(bags=1, status="confirmed"))) == []


def test_erasing_a_thing_leaves_no_entry_that_names_it(mem):
    play(mem, booking(payments=paid(10), passengers=[{"name": "Ann Quill"}]))
    mem.erase(entity="card_5550001")
    assert "card_5550001" not in repr([*mem.history(), *mem.claims(), *mem.cypher("MATCH (e:Entity) RETURN e.name")])


def value(chance, depth):
    """Few names and few ids, so that they often meet."""
    shape = chance.choice("sssrrllt" if depth else "s")
    if shape == "r":
        return record(chance, depth - 1)
    if shape == "l":
        return [record(chance, depth - 1) for _ in range(chance.randrange(4))]
    if shape == "t":
        keys = chance.choice([["2024-05-01", "2024-05-02"], ["USD", "EUR"], ["it-10", "it-11"], ["ann", "bob"]])
        return {key: value(chance, depth - 1) for key in keys[: chance.randint(1, 2)]}
    return chance.choice([1, 2, 2.5, "open", "shipped", "it-10", None, True, ["a", "b"]])


def record(chance, depth):
    ids = chance.sample(
        ["id", "order_id", "customer_id", "item_id", "payment_id", "flight_number"], chance.randrange(4)
    )
    others = chance.sample(
        ["status", "amount", "price", "date", "items", "payments", "item", "data"], chance.randint(1, 4)
    )
    found = {name: chance.choice([f"{name[:2]}-10", f"{name[:2]}-11", 7]) for name in ids}
    return found | {name: value(chance, depth) for name in others}


def call(chance, tools):
    result = record(chance, 2)
    given = {
        name: result.get(name, "or-10") for name in chance.sample(["order_id", "customer_id"], chance.randrange(3))
    }
    return chance.choice(tools), given, result if chance.random() < 0.8 else [result, record(chance, 1)]


def shuffled(chance, value):
    if isinstance(value, dict):
        return {key: shuffled(chance, value[key]) for key in chance.sample(list(value), len(value))}
    return [shuffled(chance, item) for item in value] if isinstance(value, list | tuple) else value


SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 24))]


@pytest.mark.parametrize("seed", SEEDS)
def test_key_order_never_matters(seed):
    chance, found = random.Random(seed), []
    steps = [call(chance, ["get_order", "ship", "list_items", "create_payment", "update_order"]) for _ in range(6)]
    for spelled in (steps, shuffled(chance, steps)):
        with Memory() as mem:
            run = play(mem, *spelled)
            links = [[(link.step, link.rule, link.via) for link in step.links] for step in run.steps]
            found.append((triples(mem), changes(run), links, [step.unsourced for step in run.steps]))
    assert found[0][0]
    assert found[0] == found[1]


@pytest.mark.parametrize("seed", SEEDS)
def test_reading_the_same_thing_again_changes_nothing(mem, seed):
    chance = random.Random(seed)
    with mem.record("Go.") as run:
        for _ in range(4):
            run.step(*(step := call(chance, ["get_order", "list_items", "get_payments"])))
            before = [(fact.id, fact.valid_to) for fact in mem.history()]
            run.step(*shuffled(chance, step))
            assert [(fact.id, fact.valid_to) for fact in mem.history()] == before
    assert [change for change in mem.trajectory(run.id).changes() if change.step % 2 == 0] == []


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("quota", {"alice": 5, "bob": 7}),
        ("quota", {"alice": 5}),
        ("role", {"alice": "admin", "bob": "viewer"}),
        ("rsvp", {"alice": True, "bob": False}),
        ("harvest", {"plums": 40, "pears": 12}),
        ("last_login", {"alice": "2024-05-01", "bob": "2024-05-02"}),
        ("storage", {"alice": {"used": 1, "max": 5}, "bob": {"used": 2, "max": 5}}),
        ("watchlist", {"alice": ["tea"], "bob": []}),
    ],
)
def test_plain_keys_under_a_singular_name_are_data(mem, name, table):
    play(mem, booking(**{name: table}))
    assert sorted(objects(mem.facts(relation="key"))) == sorted(table)
    assert not [fact.relation for fact in mem.facts() for key in table if key in fact.relation]


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("quota", {"used": 5, "limit": 7}),
        ("location", {"lat": 47.1, "lng": 15.4}),
        ("position", {"x": 1, "y": 2}),
        ("weather", {"temperature": 20, "wind": 4}),
        ("engine", {"fuel": "diesel", "gearbox": "manual"}),
        ("consent", {"marketing": True, "research": False}),
        ("price", {"net": 10, "vat": 2}),
    ],
)
def test_the_fields_of_a_record_with_a_singular_name_are_flattened(mem, name, record):
    play(mem, booking(**{name: record}))
    assert {fact.relation for fact in mem.facts()} == {f"{name}_{key}" for key in record}


def test_a_list_in_an_answer_does_not_hide_the_fields_beside_it(mem):
    play(mem, ("get_balance", {"account_id": "A-100"}, {"amount": 5, "holds": [{"reason": "hotel"}]}))
    assert {(fact.relation, fact.object) for fact in mem.facts("A-100")} == {
        ("balance_amount", 5),
        ("holds", "A-100 holds: reason=hotel"),
    }


def test_a_person_may_be_looked_up_by_a_number_of_any_name(mem):
    known = {"mrn": "MRN-88231"}
    with mem.record("Discharge MRN-88231.", id="ward") as run:
        run.step("get_patient", known, {**known, "ward": "east", "allergies": [{"substance": "nuts"}]})
        run.step("discharge", known, {**known, "ward": None, "discharged": True})
    changed = {(change.relation, change.before, change.after) for change in mem.trajectory("ward").changes()}
    assert changed == {("ward", "east", None), ("discharged", None, True)}

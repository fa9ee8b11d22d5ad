"""A run's beliefs about events and properties."""


def test_a_run_believes_each_event_that_it_was_told_of(mem):
    with mem.record("Check the account", id="check") as run:
        run.step("bash", "statement", "two payments")
        for _ in range(2):
            run.add("Ann", "paid", "Bob", at="2024-01-05", properties={"amount": 100})
        run.add("Ann", "banks_with", "Acme", properties={"tier": 2})
    believed = {(fact.id, str(fact), fact.is_event) for fact in mem.trajectory("check").state()}
    assert len(believed) == 3
    assert believed == {(fact.id, str(fact), fact.is_event) for fact in mem.history()}


def test_an_event_is_stale_only_once_it_is_retracted(mem):
    paid, _ = (mem.add("Ann", "paid", "Bob", at="2024-01-05") for _ in range(2))
    with mem.record("Thank Ann") as run:
        run.step("mail", "thanks", "sent", used=[paid])
    assert not mem.stale_beliefs()
    mem.retract(paid)
    assert [(belief.problem, belief.truth) for belief in mem.stale_beliefs()] == [("retracted", ())]


def test_a_claim_is_stale_if_its_properties_had_changed(mem):
    old = mem.add("Ann", "member_of", "Senate", valid_from="2019", properties={"party": "D"})
    plain = mem.add("Ann", "member_of", "Senate", valid_from="2020")
    with mem.record("Invite Ann") as run:
        run.step("mail", "invitation", "sent", used=[old, plain])
    mem.add("Ann", "member_of", "Senate", valid_from="2022", properties={"party": "I"})
    assert [belief.message for belief in mem.stale_beliefs()] == [
        "relied on Ann member_of Senate {party: D}, which was later corrected; it was Senate {party: I}"
    ]

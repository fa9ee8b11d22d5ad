import json

import pytest

from graphmem import InputError, Memory

pytestmark = pytest.mark.both_logs

NOW = {"valid_at": "2025-01-22"}


@pytest.fixture
def mem():
    with Memory(embedder=False) as memory:
        yield memory


@pytest.mark.parametrize(
    ("kind", "fade"),
    [
        ("state", 0.125),
        ("handoff", 0.125),
        ("worklog", 0.5),
        *((k, 1) for k in ("decision", "project", "issue", "fact", "message", "other")),
    ],
)
def test_a_score_halves_with_each_half_life(mem, kind, fade):
    mem.observe("cache warming", kind=kind, observed_at="2025-01-01")
    (faded,), (fresh,) = (mem.recall("cache", decay=decay, **NOW).evidence for decay in (True, False))
    assert (faded.fade, faded.score, faded.stale) == (
        pytest.approx(fade),
        pytest.approx(fresh.score * fade, abs=1e-4),
        False,
    )


def test_half_lives_can_be_set():
    with Memory(half_lives={"state": None, "message": 21}) as mem:
        for kind in ("state", "message"):
            mem.observe("x", kind=kind, observed_at="2025-01-01")
        assert {note.kind: note.fade for note in mem.observations(**NOW)} == {"state": 1, "message": 0.5}
    with pytest.raises(InputError, match="positive number of days"):
        Memory(half_lives={"state": 0})


def test_a_future_time_counts_as_no_age(mem):
    mem.observe("cache warming", kind="state", observed_at="2999")
    assert (mem.recall("cache").evidence[0].fade, mem.observations()[0].age) == (1, 0)


def test_an_old_status_note_drops_out_of_search_and_of_the_brief(mem):
    mem.observe("The billing service is down.", kind="state", observed_at="2024-11-01")
    mem.observe("Billing stays on Postgres.", kind="decision", observed_at="2024-01-01")
    mem.observe("Halfway through the billing tests.", kind="handoff", observed_at="2025-01-21")
    mem.observe("Hello there.", observed_at="2025-01-21")
    assert [item.kind for item in mem.recall("billing", **NOW).evidence][-1] == "state"
    assert {item.kind for item in mem.recall("billing", min_score=0.05, **NOW).evidence} == {"decision", "handoff"}
    assert [note.kind for note in mem.brief(**NOW).notes] == ["handoff", "decision"]
    assert "down" not in mem.brief(**NOW).to_prompt()
    assert "down" in mem.brief(decay=False, **NOW).to_prompt()
    assert mem.facts("billing service", **NOW)[0].object == "down"  # fading invalidates nothing


def test_age_counts_from_a_correction(mem):
    old = mem.observe("Halfway through the cache work.", kind="state", speaker="agent", observed_at="2024-11-01")
    new = mem.observe("Nearly through the cache work.", revises=old, observed_at="2025-01-15")
    assert [(n.id, n.kind, n.speaker, n.age, n.fade) for n in mem.brief(**NOW).notes] == [
        (new.id, "state", "agent", 7, 0.5)
    ]
    found = mem.recall("halfway", **NOW)
    assert ([i.id for i in found.evidence], [i.reason for i in found.suppressed]) == (
        [new.id],
        [f"revised by {new.id}"],
    )
    assert [note.id for note in mem.brief(valid_at="2024-11-02").notes] == [old.id]


def test_age_counts_from_a_confirmation(mem):
    mem.observe("The billing service is down.", kind="state", observed_at="2024-11-01")
    mem.add("billing service", "status", "down", observed_at="2025-01-15")
    assert [(note.age, note.fade) for note in mem.brief(**NOW).notes] == [(7, 0.5)]
    assert mem.recall("billing", **NOW).evidence[0].fade == 0.5
    assert mem.observations(valid_at="2024-11-08")[0].age == 7


def test_a_replaced_note_leaves_the_brief_however_fresh(mem):
    mem.observe("The billing service is down.", kind="state", observed_at="2025-01-20")
    mem.observe("The billing service is back up.", kind="state", observed_at="2025-01-21")
    assert [note.text for note in mem.brief(**NOW).notes] == ["The billing service is back up."]


def test_the_commands(cli, store):
    assert "states: user lives_in Leeds" in cli("observe", store, "I live in Leeds.", "--observed-at", "2024")[1]
    assert "now ends: user lives_in Leeds" in cli("observe", store, "I moved to York.", "--observed-at", "2025")[1]
    cli("observe", store, "cache warming", "--kind", "state", "--observed-at", "2025-01-08")
    when = ("--valid-at", "2025-01-22")
    assert cli("list", store, *when, "--limit", 1)[1].split("\n")[1].split()[1:5] == ["state", "user", "14.0", "0.25"]
    for options, fade in ((["--no-decay"], 1), (["--half-life", "state=14"], 0.5)):
        assert json.loads(cli("list", store, *when, "--kind", "state", "--json", *options)[1])[0]["fade"] == fade
    assert "cache warming" in cli("brief", store, *when)[1]
    assert "cache warming" not in cli("brief", store, "--valid-at", "2026")[1]
    output = cli("recall", store, "Do I still live in Leeds?", "--explain")[1]
    assert [line for line in output.split("\n") if line[:1].isalpha()] == [
        "answer: no",
        "corrections:",
        "facts:",
        "evidence:",
        "suppressed:",
        "scores:",
    ]
    assert json.loads(cli("recall", store, "my home", "--json")[1])["facts"][0]["object"] == "York"
    assert cli("recall", store, "my home", "--prompt", 200)[1].startswith("<memory>")
    assert cli("extract", store)[:2] == (0, "read 3 observations: 0 new claims, 0 retracted\n")
    assert cli("index", store)[0] == 0
    assert cli("list", store, "--half-life", "state=x")[0] == 1

"""Feedback, and what it changes."""

import pytest

from benchmarks import lifecycle as stream
from graphmem import InputError, Memory, NotFoundError
from graphmem.experience.calibration import expected
from graphmem.experience.tally import Tally
from tests.experience.runs import install, refund

ASKED = "How do I mend the build?"


@pytest.fixture
def tips(mem):
    mem.add("Ann", "lives_in", "York")
    texts = ("To mend the build, clear the cache.", "To mend the build, pin the compiler.")
    notes = [mem.observe(text, kind="tip", observed_at="2024", id=text[-9:]) for text in texts]
    return sorted(notes, key=lambda note: offered(mem).index(note.id))


def offered(view):
    return [item.id for item in view.recall(ASKED).evidence]


@pytest.mark.both_logs
def test_a_note_sleeps_wakes_and_is_never_lost(mem, tips):
    first, second = (tip.id for tip in tips)
    assert not mem.facts(relation="memory_state")
    before = mem.as_of()
    actions = [mem.feedback(first, False)[0].action for _ in range(8)]
    assert actions == ["sleep", *["retain"] * 6, "invalidate"]
    assert offered(mem) == [note.id for note in mem.brief().notes] == [second, first] and offered(before) == [
        first,
        second,
    ]
    *_, decided = (mem.feedback(tips[0], True)[0] for _ in range(4))
    assert (decided.state, decided.helped, decided.uses, offered(mem)) == ("promoted", 4, 12, [first, second])
    audit = mem.history(decided.id, "memory_state")
    assert [fact.properties["action"] for fact in audit] == ["sleep", "invalidate", "wake", "promote"]
    assert [str(fact.subject) for fact in (*mem.brief().facts, *mem.recall("What is the memory state?").facts)] == [
        "Ann"
    ]
    assert mem.verify().ok


def test_feedback_on_a_recall_is_on_each_text_and_a_repeat_gives_way(mem, tips):
    again = mem.observe(tips[0].text.lower(), kind="tip", observed_at="2025")
    states = {each.state for each in mem.feedback(mem.recall(ASKED), True)}
    assert states == {"promoted", "consolidated"} and offered(mem) == [again.id, tips[1].id, tips[0].id]


def test_it_closes_no_fact_but_its_own(mem, tips):
    mem.add("disk", "memory_state", "full")
    mem.add("disk", "memory_state", "hot")
    for helped in (False, True, True):
        (decided,) = mem.feedback(tips[0], helped)
    assert len(mem.facts("disk")) == 2 and [fact.object for fact in mem.facts(decided.id)] == ["promoted"]


def test_a_promoted_text_stays_behind_what_replaced_it(mem):
    old = mem.observe("I live in Leeds.", observed_at="2020")
    new = mem.observe("I moved to York.", observed_at="2024")
    mem.feedback(old, True)
    assert [item.id for item in mem.recall("Where do I live?").evidence] == [new.id]


def test_fixes_and_patterns(mem):
    error = install(mem, "yaml").steps[0]
    given = mem.experience.add_fix(error, "Reboot.")
    assert mem.experience.fixes(error)[0].id == given.id
    mem.feedback(mem.experience.fixes(error)[1], True)
    assert mem.experience.fixes(error)[1].id == given.id
    for number in range(3):
        refund(mem, number)
    mem.experience.consolidate()
    (skill,) = mem.experience.skills()
    assert 0.5 < skill.value < skill.success_rate
    assert [mem.feedback(skill, False)[0].state for _ in range(2)] == ["dormant"] * 2
    assert mem.experience.skills(state="dormant")[0].value < skill.value


def test_refusals(mem, tips, cli):
    for given, helped, error in (
        (mem.claims()[0], True, InputError),
        ("no", True, NotFoundError),
        (tips[0], "yes", InputError),
    ):
        with pytest.raises(error):
            mem.feedback([tips[1], given], helped)
    assert not mem.facts(relation="memory_state")
    assert "promoted" in cli("feedback", mem.path, tips[0].id, "worked", "--question", ASKED)[1]


def test_a_lucky_pattern_is_drawn_to_the_rest_and_a_better_one_is_not():
    assert expected(Tally(4, 4), Tally(), [Tally(4, 4), *[Tally(6, 10)] * 9]) < 0.7
    assert expected(Tally(19, 20), Tally(), [Tally(19, 20), Tally(2, 20)] * 5) > 0.88


def test_the_rules_beat_keeping_everything():
    assert stream.play(100, stream.rules()) > stream.play(100) + 0.2


def test_feedback_on_a_recall_counts_only_for_like_questions(mem, tips):
    other = "What should I do about the cache or the compiler?"
    before = [item.id for item in mem.recall(other).evidence]
    first, second = (tip.id for tip in tips)
    for question in (ASKED, "mending the build"):
        mem.feedback([item for item in mem.recall(question).evidence if item.id == first], False)
    assert offered(mem) == [second, first]
    assert [item.id for item in mem.recall("How to mend a build").evidence] == [second, first]
    assert [item.id for item in mem.recall(other).evidence] == before
    mem.feedback(before[0], False, question=other)
    assert [item.id for item in mem.recall(other).evidence] == before[::-1]


def test_a_text_that_fails_elsewhere_stays_first_where_it_helps(mem, tips):
    first, second = (tip.id for tip in tips)
    mem.feedback(first, True, question=ASKED)
    for question in ("Who is on call?", "Where is the office?", "When is the launch?"):
        (decided,) = mem.feedback(first, False, question=question)
    assert decided.state == "dormant"
    assert offered(mem) == [first, second]


def test_a_note_is_reached_behind_any_number_of_sleeping_ones(mem):
    for number in range(12):
        mem.observe(f"To mend the build, try remedy {number}.", kind="tip", observed_at="2024")
    *ahead, last = mem.recall(ASKED, k=12).evidence
    mem.feedback(ahead, False)
    assert [item.id for item in mem.recall(ASKED, k=1).evidence] == [last.id]


def test_other_memories_keep_the_order_and_take_no_feedback(mem, tips):
    mem.feedback(tips[0], False)
    with Memory(namespace="team", embedder=False) as team:
        team.observe("To mend the build, ask Bo.")
        found = mem.recall(ASKED, others=[team])
        assert [item.id for item in found.evidence if "/" not in item.id] == [tips[1].id, tips[0].id]
        assert (len(found.evidence), len(mem.feedback(found, True))) == (3, 2)


def test_a_stored_question_is_masked_and_can_be_erased(mem, tips, tmp_path):
    secret = "gh" + "p_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    mem.feedback(tips[0], False, question=f"Why does Zelda Quist's build refuse {secret}?")
    mem.export(tmp_path / "before.jsonl")
    assert "Zelda Quist" in (said := (tmp_path / "before.jsonl").read_text())
    assert secret not in said
    mem.erase(entity="Zelda Quist")
    mem.export(tmp_path / "after.jsonl")
    assert "Zelda" not in (tmp_path / "after.jsonl").read_text()
    assert mem.verify().ok


@pytest.mark.parametrize("kind", ["message", "fact"])
@pytest.mark.parametrize("k", [1, 10])
def test_feedback_does_not_part_a_statement_from_its_update(mem, kind, k):
    old = mem.observe("I have 3 fish in my tank.", observed_at="2025-01-01", kind=kind)
    new = mem.observe("Bought more, so there are 7 fish in my tank now.", observed_at="2025-06-01", kind=kind)
    for part in "filter heater lamp gravel pump lid plants glass stand thermometer net".split():
        mem.observe(f"The fish tank {part} came from the pet shop.", observed_at="2025-02-01", kind=kind)
    mem.feedback(new, False)
    mem.feedback(old, True)
    found = [item.id for item in mem.recall("How many fish are in my tank?", k=k).evidence]
    assert found[:2] == [new.id, old.id][:k]


def test_feedback_on_a_recall_passes_over_what_has_gone_since(mem, tips):
    found = mem.recall(ASKED)
    mem.forget(tips[0])
    assert len(mem.feedback(found, True)) == 1
    mem.erase(tips[1])
    assert mem.feedback(found, True) == []

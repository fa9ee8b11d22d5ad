"""What `consolidate` stores, and how it falls."""

from itertools import pairwise

import pytest

from benchmarks import world
from graphmem import Memory, NotFoundError
from graphmem.experience import skills
from graphmem.experience.tally import Tally
from tests.experience.runs import REFUND, RESTART, both, install, refund, restart, states
from tests.support import files_with, log_of


def skill_of(mem, actions):
    return next(skill for skill in mem.experience.skills(state=None) if skill.actions == actions)


@pytest.mark.both_logs
def test_a_skill_has_its_conditions_its_grounds_and_its_prerequisites(mem):
    ticks = []
    both(mem).experience.consolidate(progress=lambda *tick: ticks.append(tick))
    assert ticks[-1] == (8, 8)
    assert states(mem) == {REFUND: "active", RESTART: "active"}
    (skill,) = mem.experience.skills("The toasters that we sold need refunds")
    assert (skill.actions, skill.uses, skill.success_rate, skill.interval) == (REFUND, 4, 1, (0.51, 1))
    assert skill.conditions[0] == "refund"
    assert skill.examples[0] == "refund-3"
    assert {REFUND[:2], REFUND[1:]} <= set(skill.prerequisites)
    assert mem.experience.skills().to_networkx().has_edge("drain_host", "restart_host")
    grounds = [(row["trajectory"], row["tool"]) for row in mem.query("learned_from", lesson=skill.id)]
    assert grounds == [(f"refund-{number}", tool) for number in range(4) for tool in REFUND]
    assert {(row["state"], row["steps"]) for row in mem.query("skills")} == {("active", 12)}
    assert mem.query("skills", state="dormant") == []
    assert mem.verify().ok


@pytest.mark.parametrize(
    ("successes", "failures", "is_skill"), [(2, 0, False), (3, 0, True), (6, 3, False), (7, 3, True)]
)
def test_a_skill_needs_three_uses_and_seven_in_ten(mem, successes, failures, is_skill):
    for number in range(successes + failures):
        refund(mem, number, "failure" if number < failures else "success")
    mem.experience.consolidate()
    assert len(mem.experience.skills()) == is_skill


def test_wilsons_interval():
    """Newcombe, Statistics in Medicine 17 (1998), table II."""
    assert [Tally(*each).interval for each in ((81, 263), (0, 20), (1, 29))] == [
        (0.255, 0.366),
        (0, 0.161),
        (0.006, 0.172),
    ]


def test_a_pattern_that_the_runs_do_not_bear_out_is_no_skill(mem):
    for number in range(4):
        with mem.record("Wake the printer") as run:
            run.step("wake_printer", {}, "done")
            run.finish("success" if number % 2 else "failure")
        with mem.record("Water the plants") as run:
            run.step("water_plants", {}, "done")
    report = mem.experience.consolidate()
    assert {each.name: each.problems for each in report.patterns} == {
        "wake_printer": ("inconsistent",),
        "water_plants": ("ungrounded",),
    }
    assert (report.groundedness, report.consistency, mem.experience.skills()) == (0.5, 0.5, [])
    assert [each.kind for each in report.contradictions] == ["outcome"]
    assert "2 of 4" in repr(report)


def test_unimportant_runs_are_left_out_and_domains_stay_apart(mem):
    for number in range(3):
        (
            refund(mem, number, domain="shop"),
            refund(mem, 10 + number, domain="outlet"),
            restart(mem, number, importance=0.1),
        )
    report = mem.experience.consolidate()
    assert (report.runs, report.left_out) == (6, 3)
    assert [(skill.actions, skill.uses) for skill in mem.experience.skills(domain="shop")] == [(REFUND, 3)]
    assert len(mem.experience.consolidate(min_importance=0).patterns) == 3


@pytest.mark.both_logs
def test_consolidation_is_atomic_and_repeatable(mem, monkeypatch):
    before = log_of(both(mem))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(skills, "settle", lambda tx: 1 / 0)
        mem.experience.consolidate()
    assert log_of(mem) == before
    assert mem.experience.report() is None
    report, after = mem.experience.consolidate(), log_of(mem)
    assert mem.experience.consolidate() == mem.experience.report() == report
    assert log_of(mem) == after
    id = skill_of(mem, REFUND).id
    refund(mem, 9)
    mem.experience.consolidate()
    assert (skill_of(mem, REFUND).id, skill_of(mem, REFUND).uses) == (id, 5)
    assert len(mem.cypher("MATCH (l:Lesson {kind: 'pattern'}) RETURN l.id")) == 2


def test_a_run_that_is_retracted_during_consolidation_is_not_learned_from(mem):
    both(mem, 3).experience.consolidate(
        progress=lambda done, total: (done, total) == (6, 6) and mem.retract("refund-0")
    )
    assert states(mem) == {RESTART: "active"}


@pytest.mark.both_logs
def test_feedback_retires_a_skill_and_brings_it_back(mem):
    for number in range(20):
        refund(mem, number)
    mem.experience.consolidate()
    skill, feedback = skill_of(mem, REFUND), mem.experience.feedback
    moves = [feedback(skill, worked) for worked in [False] * 3]
    assert mem.experience.skills() == []
    moves += [feedback(skill.id, worked) for worked in [True] * 3]
    assert [each.state for each in moves] == ["active"] * 2 + ["dormant"] * 3 + ["active"]
    assert [fact.object for fact in mem.history(skill.id, "skill_state")] == ["active", "dormant", "active"]
    assert [states(mem.as_of(known_at=each.since)) for each in (skill, moves[2])] == [
        {REFUND: "active"},
        {REFUND: "dormant"},
    ]
    assert feedback(skill, False, run="refund-0").uses == feedback(skill, False, run="refund-0").uses == 26
    with pytest.raises(NotFoundError, match="no skill"):
        feedback("pattern-0", True)


@pytest.mark.both_logs
@pytest.mark.parametrize("verb", ["retract", "forget", "erase"])
@pytest.mark.parametrize("part", ["run", "step"])
def test_what_was_learned_falls_with_its_grounds(mem, verb, part):
    report = both(mem).experience.consolidate()
    id, run = skill_of(mem, REFUND).id, mem.trajectory("refund-1")
    getattr(mem, verb)(run if part == "run" else run.steps[2])
    assert states(mem) == {RESTART: "active"}
    assert mem.experience.report() is None
    assert [fact.object for fact in mem.facts(id)] == ["invalid"]
    assert mem.cypher("MATCH (l:Lesson) WHERE l.name CONTAINS 'refund' RETURN l.id") == []
    assert (REFUND in states(mem.as_of(known_at=report.recorded_at))) == (verb == "retract")
    mem.experience.consolidate()
    assert (skill_of(mem, REFUND).state, skill_of(mem, REFUND).uses) == ("active", 3)
    assert mem.verify().ok


def test_restoring_a_run_restores_the_skill(mem):
    both(mem, 3).experience.consolidate()
    mem.forget("refund-0")
    mem.restore("refund-0")
    assert states(mem) == {REFUND: "active", RESTART: "active"}


def test_a_pattern_that_you_retract_does_not_return(mem):
    both(mem).experience.consolidate()
    mem.retract(skill_of(mem, REFUND))
    refund(mem, 9)
    assert [each.actions for each in mem.experience.consolidate().patterns] == [RESTART]


def test_erasure_reaches_every_lesson(durable, store):
    for number in range(3):
        with durable.record("Feed the zqxjkv", id=f"r{number}") as run:
            run.step("feed_zqxjkv", {"food": "hay"}, "Error: the zqxjkv is asleep", strategy="sneak up on the zqxjkv")
            run.step("wake_zqxjkv", {}, "done")
            run.step("feed_zqxjkv", {"food": "hay"}, "done")
            run.insight("A zqxjkv sleeps by day.")
            run.finish("success")
        durable.experience.consolidate()
    assert len(durable.cypher("MATCH (l:Lesson) WHERE l.name CONTAINS 'zqxjkv' RETURN l.id")) > 4
    assert durable.experience.similar("zqxjkv")
    assert files_with(store, "zqxjkv")
    durable.erase("r0", "r1", "r2")
    assert files_with(store, "zqxjkv") == []
    assert durable.verify().ok


def test_lessons_survive_an_export(mem, tmp_path):
    install(both(mem), "yaml")
    report = mem.experience.consolidate()
    mem.experience.feedback(skill_of(mem, REFUND), False)
    mem.export(tmp_path / "all.jsonl")
    with Memory() as copy:
        copy.import_(tmp_path / "all.jsonl")
        assert (copy.experience.report(), copy.experience.skills()) == (report, mem.experience.skills())
        assert copy.experience.consolidate() == report
        assert report.fixes == 1


def test_the_hierarchy_of_real_runs(mem, data):
    mem.ingest(data / "trajectories" / "tau_retail", isolate=True)
    report = mem.experience.consolidate()
    levels = [report.patterns, report.techniques, report.categories, report.principles]
    assert report.compression >= 5
    assert report.completeness > 0.9
    for below, above in pairwise(levels):
        assert sorted(id for each in above for id in each.members) == sorted(each.id for each in below)
        assert len(above) <= len(below)
    cancelling = next(each for each in report.patterns if each.actions[-1] == "cancel_pending_order")
    assert "cancel" in cancelling.conditions
    assert "get_order_details" in cancelling.actions
    assert mem.query("learned_from", lesson=report.principles[0].id)


def test_an_agent_repeats_fewer_errors_and_drops_the_dead_skill():
    with Memory(embedder=False) as fresh, Memory(embedder=False) as mem:
        without, with_it = world.play(fresh, 11, 80, learns=False), world.play(mem, 11, 80)
        assert with_it["repeated"] < 0.7 * without["repeated"]
        assert world.dead_skills(mem) == (1, 0)


def test_a_skill_is_offered_only_for_like_tasks_and_stays_out_of_the_brief(mem):
    for number in range(3):
        with mem.record(f"Deploy {('shop', 'blog', 'wiki')[number]}") as run:
            run.step("deploy", {}, "done")
            run.finish("success")
    for task in ("Ship", "Release", "Launch"):
        with mem.record(task) as run:
            run.step("deploy", {}, "done")
            run.finish("success")
    mem.experience.consolidate()
    assert [skill.conditions for skill in mem.experience.skills("Deploy the forum")] == [()]
    assert mem.experience.skills("Bake a cake") == mem.brief().facts == []

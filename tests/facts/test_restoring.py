"""`restore` undoes a retraction, from its own recorded time."""

import pytest

from graphmem import GraphmemWarning, InputError
from tests.experience.runs import refund
from tests.support import log_of, objects, years

pytestmark = pytest.mark.both_logs


def test_a_retracted_claim_comes_back_and_past_answers_stay(mem):
    mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
    move = mem.add("Ann", "lives_in", "York", valid_from="2023")
    retraction = mem.retract(move)
    mem.cypher("RETURN 1")
    restoration = mem.restore(move)
    assert years(restoration.superseded) == "Leeds 2020..2023"
    times = [each.recorded_at for each in (move, retraction, restoration)]
    assert [objects(mem.facts(known_at=time)) for time in times] == [["York"], ["Leeds"], ["York"]]
    assert [len(mem.claims(known_at=time)) for time in times] == [2, 1, 2]
    assert mem.verify().ok
    mem.retract(move)
    assert objects(mem.facts()) == ["Leeds"]


def test_a_text_comes_back_with_its_claims_except_one_that_was_retracted_first(mem):
    text = mem.observe("I live in York. I work at Acme.")
    mem.retract(text.claims[1])
    mem.retract(text)
    with pytest.raises(InputError, match=f"retracted with {text.id}; restore that"):
        mem.restore(text.claims[0])
    mem.cypher("RETURN 1")
    mem.restore(text)
    assert objects(mem.facts()) == ["York"]
    assert mem.cypher("MATCH (o:Observation) RETURN o.retracted_at AS at") == [{"at": None}]
    mem.restore(text.claims[1])
    assert not mem.observations()[0].stale


def test_lessons_come_back_with_the_last_of_their_runs(mem):
    for number in range(3):
        refund(mem, number)
    runs = mem.trajectories()
    insight = mem.resume(runs[0].id).insight("Look first.")
    mem.experience.consolidate()
    for run in runs[:2]:
        mem.retract(run)
    with pytest.raises(InputError, match="fell with"):
        mem.restore(insight)
    mem.restore(runs[0])
    assert (len(mem.trajectory(runs[0]).insights()), len(mem.experience.skills())) == (1, 0)
    mem.restore(runs[1])
    assert (len(mem.experience.skills()), len(mem.experience.similar("Refund a kettle"))) == (1, 3)
    assert mem.verify().ok


def test_what_is_both_forgotten_and_retracted_takes_two_calls_and_says_so(mem):
    mem.retract(claim := mem.add("Ann", "likes", "tea"))
    mem.forget(claim)
    with pytest.warns(GraphmemWarning, match="still retracted"):
        mem.restore(claim)
    assert mem.facts() == []
    mem.restore(claim)
    assert objects(mem.facts()) == ["tea"]


def test_restoring_again_changes_nothing(mem):
    mem.retract(claim := mem.add("Ann", "likes", "tea"))
    mem.restore(claim)
    before = log_of(mem)
    mem.restore(claim)
    assert log_of(mem) == before

"""A step's time, model, tokens, cost and duration, on each face that shows them."""

import pytest

from graphmem import InputError
from tests.support import chat, saved, utc

MEASURES = {"model": "m-1", "tokens_in": 120, "tokens_out": 7, "cost": 0.25, "duration": 1.5}


def test_a_recorded_step_keeps_its_measures(mem):
    live = mem.record("Ship it", id="ship")
    live.step("pack", "A-17", "packed", **MEASURES)
    live.reply("Done.", **MEASURES)
    assert [{name: getattr(step, name) for name in MEASURES} for step in mem.trajectory("ship").steps] == [MEASURES] * 2
    columns = ", ".join(f"a.{name} AS {name}" for name in MEASURES)
    assert list(mem.cypher(f"MATCH (a:Action) RETURN {columns}")) == [MEASURES] * 2
    assert mem.trajectory("ship").steps[0].at is not None


@pytest.mark.parametrize("given", [{"tokens_in": 1.5}, {"cost": float("nan")}, {"duration": -1}, {"model": 4}])
def test_a_measure_that_is_none_is_refused(mem, given):
    with pytest.raises(InputError, match=next(iter(given))):
        mem.record("Ship it").step("pack", "A-17", "packed", **given)


def test_the_time_of_import_is_no_steps_time(mem, tmp_path):
    (id,) = mem.ingest(saved(tmp_path, chat(("weigh", {"id": "A-17"}, "The parcel is heavy.")))).trajectories
    run = mem.trajectory(id)
    assert run.started_at is None
    assert run.steps[0].at is None
    assert {row["at"] for row in mem.cypher("MATCH (a:Action) RETURN a.started_at AS at")} == {None}
    assert mem.recall("What happened at step 1?").evidence[0].observed_at is None
    assert "undated" in mem.recall("Is the parcel heavy?").to_prompt()


def test_a_step_has_its_own_time_or_none_whatever_its_neighbours_have(mem, tmp_path):
    stamps = ["2024-05-01T10:00Z", None, "2024-05-01T09:00Z"]
    (id,) = mem.ingest(saved(tmp_path, [{"action": "wait", "timestamp": at} for at in stamps])).trajectories
    assert [step.at for step in mem.trajectory(id).steps] == [utc(2024, 5, 1, 10), None, utc(2024, 5, 1, 9)]

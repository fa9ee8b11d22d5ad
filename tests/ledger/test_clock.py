"""One wrong clock does not ruin a namespace."""

import warnings
from datetime import UTC, datetime, timedelta

import pytest

from graphmem import GraphmemWarning, Memory
from graphmem.values import times
from tests.support import objects

TRUE = times.now


@pytest.fixture
def set_clock(monkeypatch):
    return lambda **ahead: monkeypatch.setattr(
        times, "now", lambda: TRUE() + timedelta(**ahead) // timedelta.resolution
    )


@pytest.fixture
def spoiled(durable, set_clock):
    """Its last write was made with the clock a year fast."""
    durable.add("Ann", "holds", "visa", valid_to=datetime.now(UTC) + timedelta(days=30))
    set_clock(days=365)
    durable.add("Bob", "likes", "tea")
    set_clock()
    with pytest.warns(GraphmemWarning, match="ahead of this clock") as caught:
        durable.facts()
        durable.facts()
    assert len(caught) == 1
    return durable


def test_now_follows_the_real_clock_and_recorded_times_still_rise(spoiled):
    last = spoiled.status()["last_recorded_at"]
    receipt = spoiled.add("Ann", "lives_in", "York")
    assert receipt.recorded_at > last
    for view in (spoiled, spoiled.as_of(), spoiled.as_of(known_at=receipt.recorded_at)):
        assert objects(view.facts("Ann")) == ["visa", "York"]
    assert [row["object"] for row in spoiled.query("active_facts", subject="Ann")] == ["visa", "York"]


def test_all_that_is_undated_is_dated_by_the_real_clock(spoiled, tmp_path):
    (tmp_path / "f.csv").write_text("s,p,o\nAnn,likes,jazz\n")
    spoiled.ingest(tmp_path / "f.csv")
    spoiled.observe("I work at Acme.", speaker="Ann")
    with spoiled.batch():
        spoiled.record("Look").step("get", {}, {"id": "box-1", "size": 3})
    dates = [claim.observed_at for claim in spoiled.claims() if claim.subject != "Bob"]
    assert dates == sorted(set(dates))
    assert dates[-1] < datetime.now(UTC) + timedelta(seconds=1)
    assert len(spoiled.facts()) == len(dates) == 4


def test_its_export_imports_with_a_warning(spoiled, tmp_path):
    spoiled.export(tmp_path / "log.jsonl")
    with Memory() as copy:
        with pytest.warns(GraphmemWarning, match="ahead of this clock"):
            copy.import_(tmp_path / "log.jsonl")
        assert copy.history() == spoiled.history()


@pytest.mark.parametrize("memory", ["durable", "spoiled"])
def test_a_small_step_back_still_reads_its_own_writes_and_says_nothing(memory, set_clock, request):
    mem = request.getfixturevalue(memory)
    with warnings.catch_warnings(action="error"):
        mem.add("Cy", "lives_in", "Leeds")
        set_clock(minutes=-20)
        assert objects(mem.facts("Cy")) == ["Leeds"]
        mem.add("Cy", "lives_in", "York")
        assert objects(mem.facts("Cy")) == ["York"]
        assert objects(mem.history("Cy")) == ["Leeds", "York"]

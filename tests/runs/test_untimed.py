"""The time of a run's import is not shown as the time of a step or of its result."""

import json
import shutil

import pytest

from graphmem import Memory
from tests.release.fixtures import HERE


@pytest.fixture
def old(store):
    """Its run `checkout-outage` is from a file without times, and `refund-0` was recorded."""
    shutil.copytree(HERE / "format-1" / "store", store)
    with Memory(store) as mem:
        yield mem


def observed(mem, subject):
    return [seen.observed_at for seen in mem.readout(subject, "status")[0].evidence]


@pytest.mark.parametrize(("about", "year"), [({}, None), ({"timestamp": "2024-05-01T10:00:00Z"}, 2024)])
def test_a_readout_gives_only_the_logs_own_time(mem, about, year):
    result = json.dumps({"id": "A-17", "status": "sent"})
    mem.ingest({"steps": [{"action": "ship A-17", "observation": result, **about}]})
    assert [at and at.year for at in observed(mem, "A-17")] == [year]


def test_a_readout_tells_an_older_stores_imports_from_its_recordings(old):
    assert observed(old, "INC-2041") == [None]
    assert None not in observed(old, "ORD-7100")


def test_cypher_tells_them_apart_too(old):
    query = "MATCH (t:Trajectory {id: $id})-[:HAS_STEP]->(a:Action) RETURN count(a.started_at) AS n"
    timed = [old.cypher(query, {"id": id})[0]["n"] for id in ("checkout-outage", "refund-0")]
    assert timed == [0, len(old.trajectory("refund-0").steps)]


def test_a_page_of_an_older_import_has_no_time_for_a_step(old):
    page = old.trajectory("checkout-outage").to_html().replace(" ", "")
    assert page.count('"at":null') == 7


def test_a_step_that_is_recorded_onto_an_older_import_has_its_time(old):
    old.resume("checkout-outage").step("ship", {"id": "A-17"}, {"id": "A-17", "status": "sent"}, id="one")
    assert None not in observed(old, "A-17")
    assert old.trajectory("checkout-outage").steps[-1].at is not None


def test_an_older_import_and_its_steps_have_no_time(old):
    loaded, recorded = old.trajectory("checkout-outage"), old.trajectory("refund-0")
    assert {loaded.started_at, *(step.at for step in loaded.steps)} == {None}
    assert None not in {recorded.started_at, *(step.at for step in recorded.steps)}

import pytest

from graphmem.values.resources import EXAMPLES
from tests.support import chat, saved

pytestmark = pytest.mark.both_logs


def test_a_chain_holds_the_steps_that_were_used_and_no_others(mem):
    mem.ingest(EXAMPLES / "incident.json")
    (item,) = mem.readout("INC-2041", "status")
    assert item.fact.object == "resolved" and [step.number for step in item.chain] == [1, 3, 4, 5, 6]
    assert [seen.text for seen in item.evidence] == [item.chain[-1].result]


def test_a_chain_ends_where_the_fact_was_first_stated(mem):
    mem.ingest(EXAMPLES / "incident.json")
    (item,) = mem.readout("INC-2041", "title")
    assert len(item.evidence) == 2 and [step.tool for step in item.chain] == ["list_incidents"]


def test_a_readout_travels_in_time(mem):
    mem.ingest(EXAMPLES / "incident.json")
    opened, resolved = mem.history("INC-2041", "status")
    known = mem.add("INC-2041", "status", "reopened", source="pager").recorded_at
    assert mem.readout("INC-2041", "status", valid_at=opened.valid_from)[0].chain[-1].number == 1
    assert mem.readout("INC-2041", "status", known_at=resolved.recorded_from)[0].chain[-1].number == 6
    (now,) = mem.readout("INC-2041", "status", known_at=known)
    assert (now.chain, now.evidence[0].kind, now.evidence[0].speaker) == ([], "record", "pager")


def test_a_chain_is_whole_beyond_thirty_hops(mem, tmp_path):
    steps = [("follow", {"to": f"node-{n}"}, {"id": f"node-{n}", "next_id": f"node-{n + 1}"}) for n in range(120)]
    mem.ingest(saved(tmp_path, chat(*steps)))
    assert [step.number for step in mem.readout("node-119")[0].chain] == list(range(1, 121))

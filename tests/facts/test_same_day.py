from contextlib import nullcontext
from itertools import permutations

import pandas as pd
import pytest

from graphmem import GraphmemWarning
from graphmem.values import limits
from tests.support import objects, utc

DAY, NINE, FIVE, SIX = "2024-03-05", "2024-03-05T09:00", "2024-03-05T17:00", "2024-03-05T18:00"


@pytest.fixture(params=["alone", "in a batch"])
def opened(mem, request):
    with mem.batch() if request.param == "in a batch" else nullcontext():
        mem.add("T-7", "status", "open", observed_at=NINE)
        yield mem


def test_a_day_follows_that_days_undated_claim(opened):
    receipt = opened.add("T-7", "status", "done", valid_from=DAY, observed_at=FIVE)
    assert objects(receipt.superseded) == ["open"]
    assert [(f.object, f.valid_from) for f in opened.facts("T-7")] == [("done", utc(2024, 3, 5, 9, 0, 0, 1))]


def test_the_last_of_several_changes_stands(opened):
    opened.add("T-7", "status", "done", valid_from=DAY, observed_at=FIVE)
    opened.add("T-7", "status", "open", valid_from=DAY, observed_at=SIX)
    assert objects(opened.history("T-7")) == ["open", "done", "open"]


@pytest.mark.parametrize("object", ["open", None])
def test_an_end_given_as_the_day_ends_it(opened, object):
    assert objects(opened.end("T-7", "status", object, at=DAY, observed_at=FIVE).superseded) == ["open"]
    assert not opened.facts("T-7")


def test_a_day_follows_an_undated_end(opened):
    opened.end("T-7", "status", "open", observed_at=FIVE)
    opened.add("T-7", "status", "open", valid_from=DAY, observed_at=SIX)
    assert objects(opened.facts("T-7")) == ["open"]


@pytest.mark.parametrize(
    "claim",
    [
        {"object": "open", "observed_at": FIVE},  # it stops nothing
        {"object": "new", "observed_at": "2024-03-05T08:00"},  # it was said first
        {"object": "new", "observed_at": FIVE, "valid_to": "2024-03-06"},
        {"object": "new", "observed_at": FIVE, "valid_from": "2024-03-05T00:00"},
    ],
)
def test_other_dates_stay_as_written(opened, claim):
    opened.add("T-7", "status", **{"valid_from": DAY} | claim)
    assert opened.claims("T-7")[-1].valid_from == utc(2024, 3, 5)


def test_with_the_real_clock(mem):
    today = mem.add("T-7", "status", "open").recorded_at.date()
    mem.add("T-7", "status", "done", valid_from=today)
    assert objects(mem.facts("T-7")) == ["done"]


@pytest.mark.parametrize("when", ["2024-03", "2024"])
def test_a_month_or_year_stays_as_written_and_warns(opened, when):
    with pytest.warns(GraphmemWarning, match="older value still stands"):
        receipt = opened.add("T-7", "status", "done", valid_from=when, observed_at=FIVE)
    assert "older value still stands" in receipt.warning
    assert objects(opened.facts("T-7")) == ["open"]


@pytest.mark.parametrize("end", [{"object": "done"}, {"at": "2020"}, {"relation": "owner"}])
def test_an_end_that_ends_nothing_warns(opened, end):
    with pytest.warns(GraphmemWarning, match="ended nothing") as caught:
        opened.end("T-7", **{"relation": "status"} | end)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_table_follows_the_same_rule(mem, is_stored):
    rows = {"object": ["open", "done"], "valid_from": ["", DAY], "observed_at": [NINE, FIVE]}
    table = pd.DataFrame({"subject": "T-7", "relation": "status", **rows})
    for part in (table[:1], table[1:]) if is_stored else (table,):
        mem.ingest(part)
    assert objects(mem.facts("T-7")) == ["done"]


@pytest.mark.parametrize(
    ("row", "warning"),
    [({"object": "done", "valid_from": "2024-03"}, "still stands"), ({"op": "end", "at": "2020"}, "ended nothing")],
)
def test_a_table_warns_as_a_call_does(opened, row, warning):
    with pytest.warns(GraphmemWarning, match=f"row 1: .*{warning}"):
        opened.ingest([{"subject": "T-7", "relation": "status", **row}])


def test_a_table_whose_end_ends_something_is_quiet(opened):
    assert opened.ingest([{"subject": "T-7", "relation": "status", "op": "end", "at": DAY}]).warnings == []


def test_a_snapshot_of_that_day_says_that_the_older_value_stands(opened):
    with pytest.warns(GraphmemWarning, match="still stands; give snapshot_at the time"):
        opened.ingest([{"subject": "T-7", "relation": "status", "object": "done"}], source="feed", snapshot_at=DAY)


def status(object, observed_at, valid_from=None, **more):
    times = {"valid_from": valid_from, "observed_at": observed_at}
    return {"subject": "T-7", "relation": "status", "object": object, **times, **more}


CHANGES = [status("open", NINE), status("done", FIVE, DAY), status("open", SIX, DAY)]


@pytest.mark.parametrize("chunk", [1, 1000])
@pytest.mark.parametrize("rows", list(permutations(CHANGES)))
def test_a_table_gives_the_same_facts_in_any_order(mem, monkeypatch, rows, chunk):
    monkeypatch.setattr("graphmem.ingest.load_table._CHUNK", chunk)
    assert mem.ingest(list(rows)).claims == 3
    assert [(f.object, f.valid_from.microsecond) for f in mem.history()] == [("open", 0), ("done", 1), ("open", 2)]
    assert mem.ingest(CHANGES).claims == 0


def test_a_table_that_is_newest_first_follows_a_stored_claim(opened):
    opened.ingest([CHANGES[2], CHANGES[1]])
    assert objects(opened.history("T-7")) == ["open", "done", "open"]


def test_a_table_that_is_newest_first_ends_and_warns_alike(mem):
    mem.ingest([status("open", FIVE, DAY, op="end"), status("open", NINE, op="add")])
    assert objects(mem.facts()) == []
    with pytest.warns(GraphmemWarning, match="row 1: the older value still stands"):
        mem.ingest([status("done", "2024-04-05T17:00", "2024-04"), status("new", "2024-04-05T09:00")])


def test_a_retraction_names_the_same_row_when_its_table_is_sorted(mem):
    wrong, retraction = status("lost", SIX, DAY, id="a"), {"op": "retract", "id": "a"}
    mem.ingest([wrong, retraction, status("done", FIVE, DAY, id="a"), status("open", NINE)])
    assert objects(mem.history()) == ["open", "done"]


def test_a_table_that_is_too_large_to_sort_warns(mem, monkeypatch):
    monkeypatch.setattr(limits, "BATCH", 2)
    with pytest.warns(GraphmemWarning, match="sort the table by observed_at"):
        mem.ingest(CHANGES[::-1])

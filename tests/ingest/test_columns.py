"""What a cell means can depend on the rest of its column."""

from datetime import UTC, datetime

import pandas as pd
import pytest

from graphmem import GraphmemWarning, InputError, Value
from tests.support import objects, utc

pytestmark = pytest.mark.filterwarnings("error::graphmem.GraphmemWarning")

STAFF = "subject,relation,object,hire_date,termination_date\nAnn,works_at,Acme,{},{}\nBob,works_at,Acme,,\n"


@pytest.mark.parametrize(
    "dates",
    [
        ("2009-03-01", "2012-06-30"),
        ("1/3/2009", "30/6/2012"),
        ("March 2009", "June 2012"),
        (2009, 2012),
        (39873, 41090),
    ],
)
def test_unused_dates_are_refused_where_a_row_has_no_time(mem, load, dates):
    with pytest.raises(InputError, match=r"'hire_date', 'termination_date'.*columns=.*properties=.*ignore="):
        load(STAFF.format(*dates), skip_bad=True)
    load(STAFF.format(*dates), columns={"valid_from": "hire_date", "valid_to": "termination_date"})
    assert [fact.subject for fact in mem.facts()] == ["Bob"]


@pytest.mark.parametrize("option", ["properties", "ignore"])
def test_dates_may_be_kept_or_left_out_on_purpose(load, option):
    assert load(STAFF.format("2009-03-01", "2012-06-30"), **{option: ["hire_date", "termination_date"]}).claims == 2


@pytest.mark.parametrize(
    ("text", "options", "unused"),
    [
        ("s,p,o,start,born\na,r,b,2020,1980-01-02\n", {}, "born"),
        ("s,p,o,born\na,r,b,1980-01-02\n", {"snapshot_at": "2020", "source": "feed"}, "born"),
        ("s,p,o,version,updates,candidate\na,r,b,1.2.10,2020,2021\n", {}, "candidate, updates, version"),
        ("s,p,o,,\na,r,b,,\na,r,c,x,\n", {}, "4"),
    ],
)
def test_unused_columns_warn(load, text, options, unused):
    with pytest.warns(GraphmemWarning, match=f"columns not used: {unused};"):
        assert load(text, **options).ignored_columns == unused.split(", ")


def test_a_property_column_of_plain_numbers_is_numeric(mem, load):
    load(
        "s,p,o,at,amount,code,note\na,paid,b,2020,100,12,x\na,paid,b,2020,-2.5,A7,\na,paid,b,2020,N/A,B2,\n",
        properties=True,
    )
    assert [claim.properties for claim in mem.claims()] == [
        {"amount": 100, "code": "12", "note": "x"},
        {"amount": -2.5, "code": "A7"},
        {"code": "B2"},
    ]


@pytest.mark.parametrize("cell", ["3.10", "1e3", '"1,200"', "about 5"])
def test_a_cell_that_is_no_plain_number_keeps_its_column_as_written(mem, load, cell):
    with pytest.warns(GraphmemWarning, match=r'kept as text.*properties=\{"x": "number"\}'):
        load(f"s,p,o,x\na,r,b,{cell}\na,r,c,5\n", properties=["x"])
    assert [f.properties["x"] for f in mem.facts()] == [cell.strip('"'), "5"]


def test_codes_and_the_text_of_a_typed_format_stay_text_unless_a_kind_is_given(mem, load):
    load("s,p,o,x,y\na,r,b,007,3.10\n", properties={"x": None, "y": "number"})
    mem.ingest([{"s": "a", "p": "r", "o": "c", "x": "7"}], properties=True)
    assert [f.properties for f in mem.facts()] == [{"x": "007", "y": 3.1}, {"x": "7"}]


def test_an_unchanged_cell_is_no_news_though_its_column_stops_being_numeric(mem, load):
    options = {"wide": True, "source": "feed"}
    load("subject,founded\na,1902\n", snapshot_at="2020", **options)
    load("subject,founded\na,1902\nb,2013 (1888)\n", snapshot_at="2021", **options)
    assert len(mem.history("a")) == 1


def test_a_heading_of_a_field_may_be_a_property(mem, load):
    load(
        "s,p,o,status,date,ok\na,r,b,late,13/1/2020,TRUE\n",
        properties={"status": None, "date": "time", "ok": "boolean"},
    )
    assert mem.facts()[0].properties == {"status": "late", "date": utc(2020, 1, 13), "ok": True}


CHAIN = {"subject": [101, 102, 101], "relation": ["reports_to", "reports_to", "age"], "object": [102, 103, 41]}


@pytest.mark.parametrize("kind", [int, float])
def test_integer_ids_are_entities(mem, kind):
    with pytest.warns(GraphmemWarning, match="integer objects of 'reports_to' are read as entities"):
        mem.ingest(pd.DataFrame(CHAIN).astype({"object": kind}))
    assert sorted(entity.name for entity in mem.entities()) == ["101", "102", "103"]
    assert len(mem.shortest_path(101, 103)) == 2
    assert mem.entity(101).properties == {"age": 41}
    assert [fact.subject for fact in mem.facts(object=103)] == ["102"]
    assert mem.facts(object=Value(103)) == []
    mem.end(101, "reports_to", 102)
    assert objects(mem.facts(101)) == [41]


def test_object_type_overrides_the_guess_about_integers(mem):
    mem.ingest(pd.DataFrame(CHAIN).assign(object_type="number"))
    assert objects(mem.facts(102)) == [103]


def test_both_ends_of_an_edge_list_are_entities(mem):
    mem.ingest([{"source": 1, "target": 7}], relation="bought")
    assert len(mem.entities()) == 2


def test_a_wide_table_with_integer_ids(mem, load):
    with pytest.warns(GraphmemWarning, match="'boss' are read as entities"):
        load("id,boss,age\n101,102,41\n102,103,52\n", wide=True, columns={"subject": "id"})
    assert len(mem.shortest_path(101, 103)) == 2


def test_a_number_that_is_a_subject_already_goes_on_being_it(mem):
    mem.add(101, "lives_in", "Graz", valid_from="2020")
    mem.ingest([{"subject": 101, "relation": "lives_in", "object": "Porto", "start": "2022"}])
    assert objects(mem.facts(101)) == ["Porto"]


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC)


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
@pytest.mark.parametrize(
    "seconds", [(70_000_000, 1_700_000_000), (-70_000_000, 1_700_000_000), (1_700_000_000, 253402300799)]
)
@pytest.mark.parametrize("kind", [str, int])
def test_the_unit_of_epoch_time_is_settled_by_the_column(mem, unit, seconds, kind):
    mem.ingest([{"s": "a", "p": "r", "o": f"o{each}", "start": kind(each * unit)} for each in seconds])
    assert [
        abs((f.valid_from - moment(each)).total_seconds()) < 0.001
        for f, each in zip(mem.history(), seconds, strict=True)
    ] == [True] * 2


def test_milliseconds_of_1972_alone(mem, load):
    load("s,p,o,start\na,r,b,70000000000\n")
    assert mem.history()[0].valid_from == moment(70_000_000)


def test_a_column_with_two_units_is_refused(load):
    with pytest.raises(InputError, match="seems to have two units"):
        load("s,p,o,start\na,r,b,1600000000\na,r,c,1700000000000\n", skip_bad=True)


def test_a_row_is_known_again_whatever_its_column_makes_of_it(load):
    load("s,p,o,start\na,r,b,1000000000\n")
    assert load("s,p,o,start\na,r,b,1000000000\na,r,c,70000000000\na,r,d,1700000000000\n").known == 1


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("s,p,o\nBALL,sector,Materials\nBALL,firm,Ball\n", {}),
        ("s,p,o\nBALL,firm,Ball\nBALL,sector,Materials\n", {}),
        ("subject,sector,firm\nBALL,Materials,Ball\n", {"wide": True}),
    ],
)
def test_a_ticker_and_a_firm_in_one_row_stay_two_things(mem, load, text, options):
    with pytest.warns(GraphmemWarning, match="kept apart, such as 'BALL' and 'Ball'"):
        load(text, **options)
    assert sorted((f.subject, f.object) for f in mem.facts("BALL")) == [("BALL", "Ball"), ("BALL", "Materials")]
    assert sorted(entity.name for entity in mem.entities()) == ["BALL", "Ball", "Materials"]

"""Tables in the shapes that people have them in."""

import random
import re
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pytest

from graphmem import GraphmemWarning, InputError, Memory
from tests.support import log_of, objects, utc

pytestmark = pytest.mark.filterwarnings("error::graphmem.GraphmemWarning")

QUADRUPLES = "Norland\tMake a visit\tSudland\t2014-03-06\nSudland\tSign, or seal\tEstmark\t2014-04-02\n"
BY_POSITION = {"subject": 1, "relation": 2, "object": 3, "at": 4}
RECORDS = [
    {"subject": "Ann", "relation": "paid", "object": "Bob", "at": date(2024, 1, 5), "amount": 100},
    {"subject": "Ann", "relation": "paid", "object": "Bob", "at": date(2024, 1, 5), "amount": 100},
    {"subject": "Ann", "relation": "paid", "object": "Cy", "at": date(2024, 1, 6), "amount": None},
]


def triples(mem):
    return sorted(((f.subject, f.relation, f.object) for f in mem.history()), key=str)


@pytest.mark.parametrize(
    "make",
    [
        list,
        pd.DataFrame,
        pl.DataFrame,
        pl.LazyFrame,
        pa.Table.from_pylist,
        pa.RecordBatch.from_pylist,
        lambda rows: pa.Table.from_pylist(rows).to_reader(),
        lambda rows: [tuple(rows[0]), *(tuple(r.values()) for r in rows)],
    ],
)
def test_every_kind_of_table_in_memory_gives_the_same_events(mem, make):
    mem.ingest(make(RECORDS), properties=["amount"])
    found = [(f.object, f.valid_from, f.valid_to, f.properties) for f in mem.history()]
    assert found == [
        *[("Bob", utc(2024, 1, 5), utc(2024, 1, 6), {"amount": 100})] * 2,
        ("Cy", utc(2024, 1, 6), utc(2024, 1, 7), {}),
    ]
    assert mem.ingest(make(RECORDS), properties=["amount"]).claims == 0


def test_an_arrow_file(mem, tmp_path):
    pyarrow.feather.write_feather(pa.Table.from_pylist(RECORDS), tmp_path / "f.feather")
    assert mem.ingest(tmp_path, ignore="amount").claims == 3


@pytest.mark.parametrize(
    "text",
    [
        QUADRUPLES,
        "\ufeff\n# from, to\n" + QUADRUPLES.replace("\n", "\r\n\r\n"),
        QUADRUPLES.replace("\t", ";"),
        QUADRUPLES.replace("\t", " | "),
    ],
)
def test_no_header(mem, load, text):
    load(text, "f.txt", header=False, columns=BY_POSITION)
    assert [(f.subject, f.object, f.valid_to) for f in mem.history()] == [
        ("Norland", "Sudland", utc(2014, 3, 7)),
        ("Sudland", "Estmark", utc(2014, 4, 3)),
    ]


def test_a_title_above_a_table_with_no_header_is_reported(load):
    with pytest.warns(GraphmemWarning, match="'Visits', above the first row, is taken for a title"):
        assert load("Visits\n" + QUADRUPLES, header=False, columns=BY_POSITION).claims == 2


def test_with_no_header_the_columns_come_in_order(mem, load):
    load("1,2,3\n4,5,6\n", header=False)
    load("# Nodes: 2\n# From To\n7 8\n", "edges.txt", header=False, relation="cites")
    assert triples(mem) == [("1", "2", "3"), ("4", "5", "6"), ("7", "cites", "8")]


def test_positions_under_a_header_and_in_a_workbook(mem, load, tmp_path):
    load("Staff,\n\nWho,Does,Where\nAnn,works_at,Acme\n", columns={"subject": 1, "relation": 2, "object": 3})
    book = openpyxl.Workbook()
    book.active.append(["Bob", "works_at", "Vela"])
    book.save(tmp_path / "f.xlsx")
    mem.ingest(tmp_path / "f.xlsx", header=False)
    assert triples(mem) == [("Ann", "works_at", "Acme"), ("Bob", "works_at", "Vela")]


def test_a_number_that_is_both_a_label_and_a_position_is_refused(mem):
    frame = pd.DataFrame([["Ann", "knows", "Bob", "x"]])
    with pytest.raises(InputError, match="may be a heading or a position"):
        mem.ingest(frame, columns={"subject": 1, "relation": 2, "object": 3})
    mem.ingest(frame, header=False, columns={"subject": 1, "relation": 2, "object": 3}, ignore=[4])
    assert triples(mem) == [("Ann", "knows", "Bob")]


def test_one_file_under_two_relations_is_two_tables(load):
    assert [load("from,to\na,b\n", relation=name).claims for name in ("knows", "likes", "knows")] == [1, 1, 0]


@pytest.mark.parametrize("separator", ",;\t")
def test_gephi(mem, load, separator):
    text = "Source,Target,Type,Weight\nInes,Ravi,Undirected,3\nRavi,Ann,directed,1.5\nAnn,Ann,Undirected,\n"
    load(text.replace(",", separator), relation="knows")
    assert {(f.subject, f.object): f.properties for f in mem.facts()} == {
        ("Ines", "Ravi"): {"Weight": 3},
        ("Ravi", "Ines"): {"Weight": 3},
        ("Ravi", "Ann"): {"Weight": 1.5},
        ("Ann", "Ann"): {},
    }


def test_neo4j(mem, load):
    load(
        ":START_ID(Person),since:int,share:float,code:string,:IGNORE,:END_ID(Firm),:TYPE\n1,2019,0.50,7,x,1,WORKS_AT\n"
    )
    (fact,) = mem.facts()
    assert (fact.relation, fact.valid_from, fact.properties) == ("works_at", utc(2019), {"share": 0.5, "code": "7"})
    assert sorted(entity.type for entity in mem.entities()) == ["firm", "person"]


WIDE = "Stock\n\nSymbol,Status,Staff,CIK,Date added\nMMM,listed,95000,0066740,1957-03-04\nABT,,N/A,1800,\n"


def test_a_wide_table(mem, load):
    load(WIDE, wide=True, columns={"subject": "symbol"})
    assert triples(mem) == [
        ("ABT", "cik", "1800"),
        ("MMM", "cik", "0066740"),
        ("MMM", "date_added", "1957-03-04"),
        ("MMM", "staff", 95000),
        ("MMM", "status", "listed"),
    ]
    load(WIDE.replace("95000", "96000"), wide=True, columns={"subject": "symbol"})
    assert objects(mem.facts("MMM", "staff")) == [96000]


def test_a_wide_column_that_is_nearly_numeric_warns(load):
    with pytest.warns(GraphmemWarning, match="'Staff' is kept as text, since '95,000'"):
        load(WIDE.replace("95000", '"95,000"'), wide=True, columns={"subject": 1})


def test_the_command_has_the_same_options(cli, store, tmp_path):
    (edges := tmp_path / "edges.csv").write_text("Ann,Bob,2024-01-05,3.10,x\n")
    (wide := tmp_path / "wide.csv").write_text("name,age\nCy,41\n")
    flags = "--no-header --relation paid --column at=3 --property 4=number --ignore 5"
    cli("ingest", store, edges, *flags.split())
    cli("ingest", store, wide, "--wide", "--column", "subject=name")
    with Memory(store) as mem:
        assert [(f.object, f.properties, f.is_event) for f in mem.history()] == [
            ("Bob", {"4": 3.1}, True),
            (41, {}, False),
        ]


def test_a_wide_table_with_times(mem):
    rows = [{"name": "Ann", "team": team, "year": year, "note": "x"} for team, year in (("red", 2020), ("blue", 2022))]
    mem.ingest(rows, wide=True, columns={"subject": 1, "valid_from": "year"}, ignore=["note"])
    assert [(f.object, f.valid_from, f.valid_to) for f in mem.history()] == [
        ("red", utc(2020), utc(2022)),
        ("blue", utc(2022), None),
    ]


@pytest.mark.parametrize(
    ("text", "seems", "claims"),
    [
        (QUADRUPLES, "no header", 2),
        ("a,knows,b\nb,knows,c\n", "no header", 2),
        ("1\t2\n2\t3\n", "no header", 2),
        ("Source,Target,Type,Weight\nInes,Ravi,Undirected,3\n", "an edge list", 2),
        (WIDE, "a wide table", 5),
        ('{"name": "Ann", "age": 3}\n', "a wide table", 1),
        ("Service,Property,Value\na,b,c\n", "a fact in each row", 1),
        (
            "subject,relation,object,hire_date,termination_date\nAnn,works_at,Acme,2009-03-01,2012-06-30\n",
            "dates go unused",
            1,
        ),
    ],
)
def test_a_refusal_gives_the_call_that_loads_the_file(load, text, seems, claims):
    with pytest.raises(InputError, match=seems) as refusal:
        load(text, skip_bad=True)
    options = re.search(r'(?:(?:header=False|wide=True|columns=\{[^}]*\}|relation="\w+")(?:, )?)+', str(refusal.value))
    assert load(text, **eval(f"dict({options[0]})")).claims == claims


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"properties": ["colour"]}, "no column 'colour'"),
        ({"ignore": ["s", "note"]}, "no column is left to be the subject"),
        ({"ignore": [9]}, "no column 9"),
        ({"properties": {"note": "float"}}, "one of text, number"),
        ({"properties": {"note": "number"}}, "line 2, column 'note': 'x' is not a number"),
        ({"columns": {"subject": 1.5}}, "headings, or positions"),
        ({"header": 0}, "True or False"),
        ({"relation": "r", "columns": {"relation": "p"}}, "not both"),
        ({"wide": True, "header": False}, "wide table's headings"),
        ({"wide": True, "columns": {"subject": 1, "at": 2}}, "holds states"),
    ],
)
def test_options_that_do_not_fit_are_refused(load, options, cause):
    with pytest.raises(InputError, match=cause):
        load("s,p,o,note\na,r,b,x\n", **options)


def test_at_on_a_relation_of_states_is_refused_with_the_mapping_that_works(mem, load):
    text = "s,p,o,at\nAnn,lives_in,Graz,2020\n"
    with pytest.raises(InputError, match=r'line 2, .*columns=\{"valid_from": "at"\}'):
        load(text)
    load(text, columns={"valid_from": "at"})
    assert objects(mem.facts()) == ["Graz"]


def test_beside_an_op_column_at_is_when_the_operation_takes_effect(mem, load):
    load("op,s,p,o,at\nadd,Ann,member_of,Club,2020\nend,Ann,member_of,Club,2023\n")
    assert [(f.valid_from, f.valid_to, f.is_event) for f in mem.history()] == [(utc(2020), utc(2023), False)]


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_plain_events_are_stored_as_those_read_one_by_one_are(tmp_path, monkeypatch, chunk):
    chance, people = random.Random(chunk), ["Ann", "Bob", "O'Neil", "O’Neil", "Anne–Marie", "Anne-Marie"]
    times = ["2020", "2020-03-01", "2020-03-01T09:00Z"]
    lines = [f"{chance.choice(people)},{chance.choice(people)},{chance.choice(times)}," for _ in range(200)]
    (file := tmp_path / "f.csv").write_text("\n".join(["from,to,at,", *lines]), encoding="utf-8")
    monkeypatch.setattr("graphmem.ingest.load_table._CHUNK", chunk)
    with Memory() as fast, Memory() as slow:
        with monkeypatch.context() as patch:
            patch.setattr("graphmem.facts.door.prepare", None)
            report = fast.ingest(file, relation="met")
        monkeypatch.setattr("graphmem.ingest.fact_columns.ColumnReader.parse_columns", lambda *arguments: None)
        assert slow.ingest(file, relation="met") == report
        logged = [[{**e.body, "observed_at": 0} for e in log_of(mem) if e.op == "add"] for mem in (fast, slow)]
        assert logged[0] == logged[1]
        assert len(fast.history()) == 200
        assert fast.ingest(file, relation="met").claims == 0


@pytest.mark.parametrize("gap", [None, pd.NA, pd.NaT, np.float32("nan")])
def test_any_kind_of_gap_in_a_list_is_an_empty_cell(mem, gap):
    mem.ingest([(gap, "a", "r", "b")], header=False, columns={"valid_to": 1})
    mem.ingest([{"s": "a", "p": "r", "o": "c", "source": gap}])
    assert [claim.source for claim in mem.claims()] == [None, None]


BOSSES = "s,p,o\n101,reports_to,102.0\n102,reports_to,103.0\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (BOSSES, {}),
        (BOSSES, {"source": "hr", "snapshot_at": "2024"}),
        ("from,to\n101,102.0\n102,103.0\n", {"relation": "reports_to"}),
    ],
)
def test_an_id_that_was_saved_as_a_float_warns(load, text, options):
    with pytest.warns(GraphmemWarning, match="'102' and '102.0' are two things"):
        load(text, **options)


def test_a_wide_table_whose_subjects_were_saved_as_floats_warns(load):
    with pytest.warns(GraphmemWarning) as caught:
        load("id,name,boss\n101.0,Ann,102\n102.0,Bob,\n", wide=True, columns={"subject": 1})
    assert "'102' and '102.0' are two things" in str(caught[-1].message)


@pytest.mark.parametrize("order", [1, -1])
def test_an_id_that_was_saved_as_a_float_warns_across_loads(load, order):
    first, second = ["s,p,o\nAnn,reports_to,102.0\n", "s,p,o\n102,name,Bob\n"][::order]
    load(first)
    with pytest.warns(GraphmemWarning, match="'102' and '102.0' are two things"):
        load(second, "g.csv")


@pytest.mark.parametrize("options", [{}, {"source": "hr", "snapshot_at": "2024"}])
def test_numbers_that_are_stored_as_text_warn_until_they_are_typed(mem, load, options):
    with pytest.warns(GraphmemWarning, match="objects of 'salary' are stored as text"):
        report = load("s,p,o\nAnn,salary,100\nBob,salary,200.50\nCy,salary,N/A\nAnn,likes,tea\n", **options)
    mem.retract(report)
    load("s,p,o,object_type\nAnn,salary,100,number\nBob,salary,200.50,number\n", **options)
    assert sum(objects(mem.facts())) == 300.5


@pytest.mark.parametrize("rows", ["1,r,2\n2,r,3\n3,r,1\n", "a,zip,01234\nb,zip,98765\n", "a,r,4\nb,r,4.0\nc,r,good\n"])
def test_ids_codes_and_words_are_no_numbers(load, rows):
    assert load("s,p,o\n" + rows).warnings == []


@pytest.mark.parametrize(
    ("first", "second", "meant"),
    [("01/02/2024", "13/02/2024", utc(2024, 2, 1)), ("86400000", "1700000000000", utc(1970, 1, 2))],
)
def test_a_property_of_times_is_settled_by_its_own_column(mem, load, first, second, meant):
    load(f"s,p,o,start,due\na,r,b,12/31/2020,{first}\nc,r,d,2020,{second}\n", properties={"due": "time"})
    assert mem.facts("a")[0].properties == {"due": meant}

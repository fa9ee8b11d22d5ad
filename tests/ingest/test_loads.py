"""Tables that are delivered again: events, corrections, and undoing a load."""

import random
import warnings

import pandas as pd
import pytest

from graphmem import GraphmemWarning, InputError
from tests.support import chat, files_with, objects, saved, years

pytestmark = pytest.mark.both_logs
TERMS = "id,subject,relation,object,valid_from,valid_to"
EVENTS = "subject,relation,object,at"


@pytest.fixture
def load(mem, tmp_path):
    def load(*lines, name="table.csv", **options):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return mem.ingest(tmp_path / name, **options)

    return load


def test_equal_rows_are_two_events_and_the_file_again_adds_none(mem, load):
    rows = ["Ann,paid,Bob,2024-01-05"] * 2
    assert load(EVENTS, *rows).claims == 2
    assert str(load(EVENTS, *rows)) == "stored nothing new; 2 known already"
    assert load(EVENTS, *rows, rows[0]).claims == 1
    assert len(mem.history("Ann")) == 3


def test_equal_events_from_another_source_are_stored_with_a_warning(mem, load):
    load(EVENTS, "Ann,paid,Bob,2024-01-05", name="bank.csv")
    with pytest.warns(GraphmemWarning, match="equal some from 'bank.csv'"):
        load(EVENTS, "Ann,paid,Bob,2024-01-05", name="card.csv")
    assert load(EVENTS, "Ann,paid,Bob,2024-01-05", name="copy.csv", source="bank.csv").claims == 0
    assert len(mem.history("Ann")) == 2


def test_rows_from_before_their_relation_held_events_are_not_stored_twice(mem, load):
    rows = ["subject,relation,object,date", "Ann,paid,Bob,2024-01-05", "Ann,paid,Bob,2024-01-05"]
    with pytest.warns(GraphmemWarning, match="do not add up"):
        load(*rows)
    mem.define("paid", events=True)
    assert load(*rows).claims == 0
    assert len(mem.history("Ann")) == 2


def test_a_later_row_with_the_same_id_replaces_the_earlier(mem, load):
    load(TERMS, "r1,Ann,member_of,Board,2010,2015")
    before = mem.status()["last_recorded_at"]
    assert str(load(TERMS, "r1,Ann,member_of,Board,2012,2015")) == "stored 1 claim; 1 corrected"
    assert years(mem.history("Ann")) == "Board 2012..2015"
    assert years(mem.history("Ann", known_at=before)) == "Board 2010..2015"


def test_a_correction_can_go_back(mem, load):
    for end in (2015, 2014, 2015):
        load(TERMS, f"r1,Ann,member_of,Board,2010,{end}")
        assert years(mem.history("Ann")) == f"Board 2010..{end}"


def test_rows_of_one_load_never_correct_each_other(mem, load):
    terms = ["7,Ann,member_of,Board,2001,2003", "7,Ann,member_of,Board,2010,2012", "7,Ann,member_of,Club,2010,"]
    assert load(TERMS, *terms).corrections == 0
    assert load(TERMS, *terms, "7,Ann,member_of,Board,2020,").corrections == 0
    assert load(TERMS, terms[1], "7,Ann,member_of,Board,2020,").corrections == 1
    assert years(mem.history("Ann")) == "Board 2010..2012, Club 2010.., Board 2020.."


def test_another_source_does_not_correct_and_says_so(mem, load):
    load(TERMS, "r1,Ann,member_of,Board,2010,2015", name="january.csv")
    with pytest.warns(GraphmemWarning, match="only a row's own source corrects it"):
        load(TERMS, "r1,Ann,member_of,Board,2012,2015", name="february.csv")
    assert years(mem.history("Ann")) == "Board 2010..2015"


def test_the_report_counts_rows_that_never_held(mem, load):
    mem.define("role", cardinality="one")
    rows = ["Ann,role,CEO,2015", "Ann,role,Chair,2015", "Ann,role,Owner,2019", "Bob,role,CTO,2015"]
    assert str(load("subject,relation,object,since", *rows)) == "stored 4 claims; 1 never held"


def test_undoing_a_load_brings_back_what_it_corrected_or_retracted(mem, load):
    load(TERMS, "r1,Ann,member_of,Board,2010,2015", "r2,Ann,member_of,Club,2011,")
    before = years(mem.history("Ann"))
    second = load(TERMS + ",op", "r1,Ann,member_of,Board,2012,2015,", "r2,,,,,,retract", "r3,Ann,likes,tea,2020,,")
    after = years(mem.history("Ann"))
    assert mem.retract(second).id == mem.retract(second).id
    assert years(mem.history("Ann")) == before
    load(TERMS + ",op", "r1,Ann,member_of,Board,2012,2015,", "r2,,,,,,retract", "r3,Ann,likes,tea,2020,,")
    assert years(mem.history("Ann")) == after == "Board 2012..2015, tea 2020.."


@pytest.mark.parametrize("case", range(8))
def test_the_last_delivery_that_stands_speaks_for_a_row(mem, load, case):
    chance, standing = random.Random(case), []
    for _ in range(14):
        if standing and chance.random() < 0.4:
            mem.retract(standing.pop(chance.randrange(len(standing)))[0])
        elif (report := load(TERMS, f"r1,Ann,member_of,Board,{(year := chance.choice([2010, 2011, 2012]))},2015")).id:
            standing.append((report, year))
        assert years(mem.history()) == (f"Board {standing[-1][1]}..2015" if standing else "")


def test_after_an_undo_the_file_loads_afresh_under_other_options(mem, load):
    rows = ["subject,relation,object,when", "Ann,paid,Bob,01/02/2024", "Ann,paid,Bob,03/02/2024"]
    mem.retract(load(*rows, columns={"valid_from": "when"}, date_order="mdy"))
    mem.retract(load(*rows, columns={"at": "when"}, date_order="dmy"))
    assert not mem.relations()
    load(*rows, columns={"at": "when"}, date_order="dmy")
    assert [fact.valid_from.day for fact in mem.history("Ann")] == [1, 3]
    assert mem.verify().ok


@pytest.mark.parametrize("kind", ["file", "frame"])
def test_undated_rows_load_afresh(mem, load, kind):
    def deliver(town):
        frame = pd.DataFrame({"subject": ["Ann"], "relation": "lives_in", "object": town})
        return mem.ingest(frame) if kind == "frame" else load("subject,relation,object", f"Ann,lives_in,{town}")

    deliver("York")
    mem.retract(deliver("Hull"))
    assert (deliver("York").claims, objects(mem.facts("Ann"))) == (0, ["York"])
    assert (deliver("Hull").claims, objects(mem.facts("Ann"))) == (1, ["Hull"])


OTHER_WAYS = [
    {},
    {"date_order": "mdy"},
    {"source": "bank"},
    {"columns": {"valid_from": "when"}},
    {"columns": {"observed_at": "when"}},
    {"columns": {"at": "when", "subject": "object", "object": "subject"}},
    {"columns": {}, "ignore": ["when"]},
    {"columns": {}, "properties": True, "snapshot_at": "2025", "source": "bank"},
]


@pytest.mark.parametrize("options", OTHER_WAYS, ids=str)
@pytest.mark.parametrize("verb", ["forget", "erase"])
def test_a_hidden_row_stays_out_under_any_options(mem, load, verb, options):
    rows = ["subject,relation,object,when", "Ann,paid,Clinic,01/02/2024", "Ann,paid,Bob,01/02/2024"]
    first = {"columns": {"at": "when"}, "date_order": "dmy"}
    report = load(*rows, **first)
    getattr(mem, verb)(mem.history("Ann", "paid", "Clinic")[0].claims[0])
    mem.retract(report)
    with warnings.catch_warnings(action="ignore"):  # that it stayed out
        assert load(*rows, **first | options).claims == 1
    assert {name for fact in mem.history() for name in (fact.subject, fact.object)} == {"Ann", "Bob"}
    assert bool(files_with(mem.path, "Clinic")) == (verb == "forget")


def test_an_erased_event_does_not_bar_another_day(mem, load):
    load(EVENTS, "Ann,paid,Clinic,2024-01-05")
    mem.erase(mem.claims("Ann")[0])
    assert load(EVENTS, "Ann,paid,Clinic,2024-01-05", "Ann,paid,Clinic,2024-01-06").claims == 1


def test_chats_and_runs_are_undone_and_load_afresh(mem, tmp_path):
    files = [
        saved(tmp_path, [{"speaker": "Ann", "text": "I live in York."}], "chat.json"),
        saved(tmp_path, chat(("get_order", {"id": "A-17"}, {"order_id": "A-17", "status": "sent"}))),
    ]
    report = mem.ingest(files)
    held = objects(mem.facts())
    mem.retract(report)
    assert not mem.facts()
    assert str(mem.ingest(files)) == str(report)
    assert objects(mem.facts()) == held == ["sent", "York"]
    assert mem.verify().ok


def test_only_retract_takes_a_report(mem, load):
    report = load(EVENTS, "Ann,paid,Bob,2024-01-05")
    for verb in (mem.forget, mem.erase, mem.restore):
        with pytest.raises(InputError, match="a whole ingest"):
            verb(report)
    with pytest.raises(InputError, match="stored nothing"):
        mem.retract(load(EVENTS, "Ann,paid,Bob,2024-01-05"))


def test_the_command_undoes_a_load(cli, store, tmp_path):
    (tmp_path / "feed.csv").write_text("subject,relation,object\ndb,runs,pg\n")
    _, _, said = cli("ingest", store, tmp_path / "feed.csv", "--source", "cmdb", "--snapshot-at", "2020")
    assert "2020-01-01" in cli("facts", store, "db")[1]
    assert cli("retract", store, said.split()[-1])[0] == 0
    assert "pg" not in cli("facts", store)[1]


@pytest.mark.parametrize("again", ["IDA,diagnosis,lupus,1,2025-01-01", "Ida,diagnosis,lupus,2,2025-01-02"])
def test_an_erased_row_stays_out_of_the_next_export(mem, load, again):
    load("subject,relation,object,id,timestamp", "Ida,diagnosis,lupus,1,2025-01-01")
    mem.erase(entity="Ida")
    with pytest.warns(GraphmemWarning, match="1 row stayed out"):
        assert load("subject,relation,object,id,timestamp", again).withheld == 1
    assert not files_with(mem.path, "lupus")


PAID = {"relation": "paid", "columns": {"subject": 1, "object": 2, "at": 3}, "properties": True}


def total(view):
    return view.cypher("MATCH ()-[f:FACT]->() RETURN sum(f.amount) AS total")[0]["total"]


@pytest.mark.parametrize(
    "again",
    [
        ["payer,payee,day,amount", "O'Neil,Bob,2024-01-05,12.0"],
        ["payer,payee,day,Amount", "O’NEIL,Bob,5 Jan 2024,12"],
        ["payer,payee,day,amount", "O'Neil,Bob,2024-01-05,12.00"],
    ],
)
@pytest.mark.filterwarnings("ignore:.*kept as text")
def test_an_event_is_known_again_however_it_was_saved(mem, load, again):
    load("payer,payee,day,amount", "O'Neil,Bob,2024-01-05,12", **PAID)
    assert load(*again, **PAID).claims == 0
    assert total(mem) == 12


@pytest.mark.parametrize("change", ["an amount", "the options", "an export"])
def test_events_that_may_count_twice_warn(mem, load, change, tmp_path):
    load("payer,payee,day,amount", "Ann,Bob,2024-01-05,12", **PAID)
    mem.export(tmp_path / "export.csv")
    with pytest.warns(GraphmemWarning, match="count twice"):
        if change == "an export":
            mem.ingest(tmp_path / "export.csv")
        elif change == "an amount":
            load("payer,payee,day,amount", "Ann,Bob,2024-01-05,13", **PAID)
        else:
            load("payer,payee,day,amount", "Ann,Bob,2024-01-05,12", **PAID | {"ignore": ["amount"]})


def test_other_payments_of_the_same_day_are_no_doubt(load):
    load("payer,payee,day,amount", "Ann,Bob,2024-01-05,12", **PAID)
    assert not load("payer,payee,day,amount", "Ann,Bob,2024-01-05,12", "Ann,Bob,2024-01-05,13", **PAID).warnings
    assert not load("payer,payee,day,amount", "Ann,Bob,2024-01-05,14", name="card.csv", **PAID).warnings


def test_files_of_one_name_in_two_folders_keep_their_equal_events(mem, tmp_path):
    for till in "ab":
        (tmp_path / till).mkdir()
        (tmp_path / till / "sales.csv").write_text("payer,payee,day,amount\nAnn,Shop,2024-01-05,12\n")
    with pytest.warns(GraphmemWarning, match="count twice"):
        mem.ingest(tmp_path, **PAID)
    assert mem.ingest(tmp_path, **PAID).claims == 0
    assert total(mem) == 24


def test_a_property_keeps_the_case_of_its_first_heading(mem, load):
    load("payer,payee,day,amount", "Ann,Bob,2024-01-05,1", **PAID)
    load("payer,payee,day,Amount", "Ann,Bob,2024-02-05,2", name="february.csv", **PAID)
    assert total(mem) == 3


@pytest.mark.parametrize("heading", ["at", "date"])
def test_an_event_whose_time_is_missing_is_a_bad_row(mem, load, heading):
    mem.define("paid", events=True)
    with pytest.raises(InputError, match="line 3, this event has no time"):
        load(f"subject,relation,object,{heading}", "Ann,paid,Bob,2024-01-05", "Ann,paid,Bob,")


@pytest.mark.parametrize("more", [("date", "2024-01-05", "2024-01-06"), ("weight", "1", "2")])
def test_rows_that_join_though_they_may_be_events_warn(load, more):
    with pytest.warns(GraphmemWarning, match="line 3: an earlier row .* do not add up"):
        load(f"subject,relation,object,{more[0]}", *(f"Ann,paid,Bob,{cell}" for cell in more[1:]), properties=True)


def test_a_column_that_was_undone_as_text_sums_as_numbers(mem, load):
    rows = "payer,payee,day,amount", "Ann,Bob,2024-01-05,12.50"
    with pytest.warns(GraphmemWarning, match="kept as text"):
        report = load(*rows, **PAID)
    before, query = mem.status()["last_recorded_at"], "MATCH ()-[f:FACT]->() RETURN property(f, 'amount', 'text') AS t"
    assert mem.cypher(query) == [{"t": "12.50"}]
    mem.retract(report)
    load(*rows, **PAID | {"properties": {"amount": "number"}})
    assert total(mem) == 12.5
    assert mem.as_of(known_at=before).cypher(query) == [{"t": "12.50"}]
    assert mem.verify().ok


def test_epoch_zero_is_1970(mem, load):
    load("subject,relation,object,start", "a,r,x,0", "b,r,x,1700000000")
    assert [fact.valid_from.year for fact in mem.history()] == [1970, 2023]


def test_a_stray_word_among_a_wide_tables_numbers_warns(load):
    with pytest.warns(GraphmemWarning, match="'tbd' is no plain number"):
        load("host,cores", "a,5", "b,tbd", "c,3", wide=True, columns={"subject": "host"})


def test_an_erased_entity_stays_out_of_its_file_in_any_shape(mem, load):
    rows = "payer,payee,day,amount", "Zelda,Bob,2024-01-05,12", "Cy,Bob,2024-01-05,7"
    load(*rows, **PAID)
    mem.erase(entity="Zelda")
    with pytest.warns(GraphmemWarning, match="3 rows stayed out"):
        load(*rows, wide=True, columns={"subject": "payer"})
    assert not files_with(mem.path, "zelda")
    assert len(mem.facts("Cy")) == 3


def test_frames_that_share_only_some_events_warn(mem):
    def frame(*payers):
        return pd.DataFrame({"payer": payers, "payee": "Bob", "day": "2024-01-05"})

    mem.ingest(frame("Ann"), **PAID)
    assert not mem.ingest(frame("Ann", "Cy"), **PAID).warnings
    mem.ingest(frame("Di", "Ed"), **PAID)
    with pytest.warns(GraphmemWarning, match="its own `source`"):
        mem.ingest(frame("Di", "Flo"), **PAID)


def test_a_formula_with_no_value_warns(mem, tmp_path):
    table = pd.DataFrame({"payer": "Ann", "payee": "Bob", "day": "2024-01-05", "amount": [1, "=2*3"]})
    table.to_excel(tmp_path / "paid.xlsx", index=False, engine="openpyxl")
    with pytest.warns(GraphmemWarning, match="in D3 have no value"):
        mem.ingest(tmp_path / "paid.xlsx", **PAID)


def test_a_wide_tables_total_warns(load):
    with pytest.warns(GraphmemWarning, match="'Total' is stored as a thing"):
        load("host,cores", "a,5", "b,3", "Total,8", wide=True, columns={"subject": "host"})

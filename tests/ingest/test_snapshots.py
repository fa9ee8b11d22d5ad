import itertools
import random

import pandas as pd
import pytest

from graphmem import GraphmemWarning, InputError, Memory
from graphmem.values.names import relation_name
from tests.support import files_with, objects, years

pytestmark = pytest.mark.both_logs


def table(*rows):
    return pd.DataFrame([row.split() for row in rows], columns=["subject", "relation", "object"])


def feed(mem, year, *rows, source="cmdb"):
    return mem.ingest(table(*rows), snapshot_at=str(year), source=source)


TABLES = {2020: ["db runs pg", "db runs cron"], 2021: ["db runs pg"], 2022: ["db runs pg", "db runs cron"], 2023: []}


def test_what_is_new_starts_what_has_gone_ends_and_the_rest_is_no_news(mem):
    feed(mem, 2020, "db runs pg", "db runs cron")
    report = feed(mem, 2021, "db runs pg", "db runs nginx")
    assert str(report) == "stored 1 claim; 1 ended; 1 known already"
    assert years(mem.history("db")) == "cron 2020..2021, pg 2020.., nginx 2021.."
    assert len(mem.versions("db", "runs", "pg")) == 1
    assert [(slot.object, slot.reason) for slot in mem.unknown("db")] == []


@pytest.mark.parametrize("order", list(itertools.permutations(TABLES))[::4])
def test_any_order_gives_the_same_timeline(mem, order):
    for year in order:
        feed(mem, year, *TABLES[year])
    assert years(mem.history("db")) == "cron 2020..2021, pg 2020..2023, cron 2022..2023"
    assert [(slot.relation, slot.reason) for slot in mem.unknown("db")] == [("runs", "ended")]


def test_a_snapshot_ends_nothing_that_another_source_says(mem):
    feed(mem, 2020, "db runs pg", "db runs cron")
    feed(mem, 2020, "db runs pg", source="scanner")
    mem.add("db", "runs", "cron", valid_from="2020-06")
    feed(mem, 2021)
    assert objects(mem.facts("db")) == ["cron", "pg"]


def test_the_same_snapshot_again_stores_nothing_and_another_of_that_time_replaces_it(mem):
    feed(mem, 2020, "db runs pg")
    assert feed(mem, 2020, "db runs pg").id == ""
    second = feed(mem, 2020, "db runs mysql")
    assert years(mem.history("db")) == "mysql 2020.."
    mem.retract(second)
    assert years(mem.history("db")) == "pg 2020.."


def test_a_snapshot_may_lie_in_several_files(mem, tmp_path):
    for name in ("pg", "cron"):
        table(f"db runs {name}").to_csv(tmp_path / f"{name}.csv", index=False)
    mem.ingest(tmp_path, snapshot_at="2020", source="cmdb")
    assert years(mem.history("db")) == "cron 2020.., pg 2020.."


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (table("a b c"), {"source": None}, "needs `source`"),
        (table("a b c"), {"skip_bad": True}, "cannot skip bad rows"),
        (table("a b c"), {"snapshot_at": pd.NaT}, "no time"),
        (table("a b c").assign(valid_from="2019"), {}, "has its own"),
        (table("a b c").assign(op="end"), {}, "no `end`"),
        (table("a paid c"), {}, "relation of events"),
        (table("a lives_in York", "a lives_in Hull"), {}, "one value at a time, and line 1"),
    ],
)
def test_what_cannot_be_a_snapshot_is_refused(mem, rows, options, message):
    mem.define("paid", events=True)
    with pytest.raises(InputError, match=message):
        mem.ingest(rows, **{"snapshot_at": "2020", "source": "cmdb"} | options)
    assert not mem.claims()


@pytest.mark.parametrize("verb", ["forget", "erase"])
def test_a_hidden_row_stays_out_of_later_and_earlier_snapshots(mem, verb):
    feed(mem, 2020, "db runs pg", "db runs keylogger")
    getattr(mem, verb)(mem.facts("db", "runs", "keylogger")[0].claims[0])
    for year, rows in (
        (2021, ["db runs keylogger"]),
        (2022, []),
        (2023, ["db runs keylogger"]),
        (2019, ["db runs keylogger"]),
    ):
        feed(mem, year, "db runs pg", *rows)
    with pytest.warns(GraphmemWarning, match="1 row stayed out"):
        feed(mem, 2024, "DB runs Keylogger", source="another")
    assert years(mem.history("db")) == "pg 2019.."
    assert bool(files_with(mem.path, "keylogger")) == (verb == "forget")


def test_a_retracted_row_stays_retracted_until_it_leaves_and_returns(mem):
    feed(mem, 2020, "db runs pg")
    mem.retract(mem.claims("db")[0])
    feed(mem, 2021, "db runs pg")
    assert not mem.history("db")
    feed(mem, 2022)
    feed(mem, 2023, "db runs pg")
    assert years(mem.history("db")) == "pg 2023.."


@pytest.mark.parametrize("step", [1, -1])
def test_a_ticker_is_not_the_firm_of_another_day(mem, step):
    days = {"2020": {"ticker": "BLL", "firm": "Ball"}, "2022": {"ticker": "BALL", "firm": "Ball Corporation"}}
    for year in [*days][::step]:
        mem.ingest([days[year]], wide=True, columns={"subject": "ticker"}, snapshot_at=year, source="index")
    assert [(fact.subject, fact.object) for fact in mem.history()] == [("BLL", "Ball"), ("BALL", "Ball Corporation")]


def as_name(value):
    """A name reads back as it was first written, whatever its case, quotes and dashes were later."""
    return str(value).strip().lower().replace("’", "'").replace("–", "-")


@pytest.mark.filterwarnings("ignore:.*kept apart")
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_each_day_of_the_sp500_comes_back(data, is_shuffled):
    renamed = {"Ticker Symbol": "Symbol", "GICS Sub Industry": "GICS Sub-Industry", "Date first added": "Date added"}
    files = sorted((data / "facts" / "sp500").glob("*.csv"))
    tables = {file.stem: pd.read_csv(file, dtype=str, keep_default_na=False).rename(columns=renamed) for file in files}
    with Memory() as mem:
        for day in random.Random(1).sample([*tables], len(tables)) if is_shuffled else tables:
            mem.ingest(tables[day], wide=True, columns={"subject": "Symbol"}, snapshot_at=day, source="sp500")
        for day, wide in tables.items():
            cells = wide.melt("Symbol").query("value != ''").itertuples(index=False)
            expected = {(symbol, relation_name(heading), as_name(value)) for symbol, heading, value in cells}
            found = mem.as_of(valid_at=day).facts()
            assert {(fact.subject, fact.relation, as_name(fact.object)) for fact in found} == expected
        assert len(mem.history("MMM", "cik")) == 1
        assert is_shuffled or len(mem.versions("MMM", "cik")) == 1


@pytest.mark.parametrize("order", list(itertools.permutations(["2020", "2022", "2024"])))
def test_a_second_value_stays_one_when_its_row_is_stated_again(mem, order):
    first = {"subject": "Ann", "relation": "works_at", "object": "Acme", "also": False}
    second = first | {"object": "Lidl", "also": True}
    for year in order:
        mem.ingest([first] if year == "2022" else [first, second], source="staff", snapshot_at=year)
    assert [fact.object for fact in mem.facts("Ann", valid_at="2023")] == ["Acme"]
    assert [fact.object for fact in mem.facts("Ann", valid_at="2025")] == ["Acme", "Lidl"]

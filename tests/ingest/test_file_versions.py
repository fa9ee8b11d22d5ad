"""An undated row that has not changed is no new observation, and an erased one never returns."""

import json
import random

import pandas
import pytest

from graphmem import GraphmemWarning
from graphmem.ledger.keys import Keys
from tests.release import keyed
from tests.release.fixtures import HERE
from tests.support import objects

ROWS = ["Bob,lives_in,York", "Ann,diagnosis,gout", "Cy,likes,tea"]


@pytest.fixture(params=["plain", "ids", "one id", "typed", "frame", "moved"])
def load(request, mem, tmp_path):
    kind, loads = request.param, iter(range(1000))

    def ingest(rows):
        extra = {"ids": "id", "one id": "id", "typed": "subject_type"}.get(kind)
        cells = [row.split(",") + [row if kind == "ids" else "person"] * bool(extra) for row in rows]
        table = pandas.DataFrame(cells, columns=["subject", "relation", "object", *[extra] * bool(extra)])
        if kind == "frame":
            return mem.ingest(table)
        (folder := tmp_path / str(next(loads) if kind == "moved" else 0)).mkdir(exist_ok=True)
        table.to_csv(folder / "people.csv", index=False)
        return mem.ingest(folder / "people.csv")

    return ingest


@pytest.mark.parametrize("change", [lambda rows: [*rows, "Di,likes,jazz"], lambda rows: ["Di,likes,jazz", *rows[::-1]]])
@pytest.mark.parametrize("remove", ["erase", "forget", "retract"])
def test_a_changed_file_brings_only_its_new_row(mem, load, change, remove):
    load(ROWS)
    getattr(mem, remove)(mem.claims("Ann")[0])
    mem.add("Bob", "lives_in", "Leeds")
    report = load(change(ROWS))
    assert (report.claims, report.known) == (1, 3)
    assert objects(mem.facts()) == ["Leeds", "tea", "jazz"]
    assert mem.verify().ok


def test_an_erased_row_stays_out_though_it_left_the_file_or_is_in_another(mem, load, tmp_path):
    load(ROWS)
    mem.erase(entity="Ann")
    load(ROWS[:1])
    load([*ROWS, ROWS[1]])
    assert mem.facts("Ann") == []


def test_an_erased_row_stays_out_of_another_file(mem, tmp_path):
    for name, rows in (("a.csv", ROWS), ("b.csv", ROWS[1:])):
        (tmp_path / name).write_text("\n".join(["s,p,o", *rows]))
    mem.ingest(tmp_path / "a.csv")
    mem.erase(entity="Ann")
    assert mem.ingest(tmp_path / "b.csv").claims == 1


def test_a_value_comes_back_when_its_row_does(mem, load):
    for number, city in enumerate(("Paris", "Rome", "Paris", "Paris")):
        load([f"Bob,lives_in,{city}", f"Cy,likes,tea {number}"])
    assert objects(mem.history("Bob")) == ["Paris", "Rome", "Paris"]


def test_an_unrelated_frame_between_two_loads_changes_nothing(mem):
    first, other = (pandas.DataFrame([row.split(",")], columns=["s", "p", "o"]) for row in ROWS[:2])
    mem.ingest(first)
    mem.add("Bob", "lives_in", "Leeds", id="move")
    mem.ingest(other)
    assert mem.ingest(first).claims == 0


def test_one_file_under_two_mappings_is_two_tables(mem, tmp_path):
    (file := tmp_path / "f.csv").write_text("s,p,first,second\nAnn,likes,tea,jazz\n")
    assert [mem.ingest(file, columns={"object": name}).claims for name in ("first", "second", "first")] == [1, 1, 0]


@pytest.mark.parametrize("case", range(5))
def test_each_load_stores_the_rows_that_the_last_version_lacked(mem, tmp_path, case):
    chance, last = random.Random(case), []
    for _ in range(12):
        rows = chance.choices([f"a,r,{letter}" for letter in "tuvwxyz"], k=chance.randint(1, 6))
        (tmp_path / "f.csv").write_text("\n".join(["s,p,o,start", "a,r,dated,2020", *rows]))
        before = len(mem.claims())
        mem.ingest(tmp_path / "f.csv")
        new = [f"a,r,{each}" for each in objects(mem.claims()[before:]) if each != "dated"]
        assert sorted(new) == sorted(row for row in set(rows) for _ in range(rows.count(row) - last.count(row)))
        last = rows


def test_a_file_that_format_1_loaded_brings_only_its_new_row(mem, tmp_path):
    lines = list(map(json.loads, (HERE / "format-1" / "keys.jsonl").read_text().splitlines()))
    file, keys = tmp_path / "undated.csv", Keys(lines[2]["salt"])
    next(line for line in lines if line.get("op") == "source")["ref"] = f"{keys.file_path(str(file.resolve())):x}"
    (tmp_path / "log.jsonl").write_text("\n".join(json.dumps(line, separators=",:") for line in lines))
    mem.import_(tmp_path / "log.jsonl")
    mem.end("Bob", "likes", "chess")
    file.write_text(keyed.FILES["undated.csv"] + "Bob,likes,golf\n")
    with pytest.warns(GraphmemWarning, match="line 3 is left out, as an erased row stood in its place"):
        mem.ingest(file)
    file.write_text(file.read_text() + "Bob,likes,jazz\n")
    mem.ingest(file)
    assert objects(mem.facts("Bob")) == ["golf", "jazz"]

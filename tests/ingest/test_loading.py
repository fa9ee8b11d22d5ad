import json
import random

import pytest

from graphmem import GraphmemWarning, InputError, Memory
from tests.support import chat, log_of, objects, saved, utc, years

pytestmark = pytest.mark.both_logs

HISTORY = """recorded_at,op,id,subject,relation,object,valid_from,valid_to
2021-01-01,add,1,v16,status,supported,2021,2025
2022-06-01,retract,1,,,,,
2022-06-01,add,2,v16,status,supported,2021,2023
2022-09-01,end,3,v16,status,,,2022
"""


@pytest.fixture
def load(mem, tmp_path):
    def ingest(text, name="f.csv"):
        (tmp_path / name).write_text(text)
        return mem.ingest(tmp_path / name)

    return ingest


@pytest.mark.parametrize("order", [1, -1], ids=["sorted", "newest first"])
def test_a_file_brings_its_own_recorded_times_and_retractions(mem, load, order):
    mem.define("status", cardinality="one")
    header, *rows = HISTORY.splitlines()
    load("\n".join([header, *rows[::order]]))
    believed = [years(mem.history(known_at=known)) for known in ("2020", "2022", "2022-06-01", None)]
    assert believed == ["", "supported 2021..2025", "supported 2021..2023", "supported 2021..2022"]
    assert mem.claims()[0].observed_at == utc(2022, 6) and mem.verify().ok


def test_a_file_may_carry_on_at_the_recorded_time_where_the_last_one_stopped(mem, load):
    lines = HISTORY.splitlines(keepends=True)
    load("".join(lines[:3]))
    mem.cypher("RETURN 1")
    mem.define("new_relation", cardinality="one")
    assert load("".join(lines[:3]) + "2022-06-01,add,9,v16,status,supported,2021,2025\n").known == 2
    assert mem.history()[0].recorded_from == utc(2021) and mem.verify().ok


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2999-01-01,add,7,a,r,b,,", "in the future"),
        ("2022-01-01,add,7,a,r,b,,", "is before 2022-09-01"),
        ("2023-01-01,retract,8,,,,,", "no earlier row has the id '8'"),
    ],
)
def test_recorded_times_and_retractions_are_checked(mem, load, row, cause):
    load(HISTORY)
    with pytest.raises(InputError, match=f"line 2, .*{cause}"):
        load(HISTORY.splitlines()[0] + "\n" + row)


@pytest.mark.parametrize(
    "text", [HISTORY, "s,p,o\na,status,x\na,status,y\na,status,x\n", "id,s,p,o\n1,a,status,x\n1,a,status,y\n"]
)
def test_the_same_file_again_changes_nothing_even_under_another_name(mem, load, text):
    load(text)
    before = mem.status()
    assert load(text).claims == load(text, "copy.csv").claims == 0 and mem.status() == before


@pytest.mark.parametrize("id", ["", "7"])
def test_an_undated_value_comes_back_when_its_file_changes_back(mem, load, id):
    for city in ("Paris", "Rome", "Paris", "Paris"):
        load(f"id,subject,relation,object\n{id},Alice,lives_in,{city}\n")
    assert objects(mem.history()) == ["Paris", "Rome", "Paris"]


def test_a_known_row_is_skipped_though_its_claim_was_retracted(mem, load):
    load("s,p,o,start\na,r,b,2020\n")
    mem.retract(mem.claims()[0])
    assert load("s,p,o,start\na,r,b,2020\na,r,c,2020\n").claims == 1 and objects(mem.facts()) == ["c"]


def test_two_files_may_use_the_same_ids(mem, load):
    load("id,s,p,o\n1,a,r,b\n")
    load("id,s,p,o\n1,a,r,c\n", "other.csv")
    assert objects(mem.facts()) == ["b", "c"]
    with pytest.raises(InputError, match="several sources use the id"):
        mem.retract("1")


def test_a_folder_is_all_or_nothing_unless_bad_files_are_skipped(mem, tmp_path):
    (tmp_path / "a.csv").write_text("s,p,o,note\na,r,b,x\n")
    (tmp_path / "notes.md").write_text("not data")
    saved(tmp_path, {"debug": True}, "config.json")
    with pytest.raises(InputError, match=r"config\.json holds no facts"):
        mem.ingest(tmp_path)
    assert mem.facts() == []
    report = mem.ingest(tmp_path, skip_bad=True)
    assert (report.claims, len(report.skipped), report.ignored_columns) == (1, 1, ["note"])


def status_of(value):
    return ("get_job", {"job_id": "job-1"}, {"job_id": "job-1", "status": value})


def test_a_run_that_has_grown_adds_only_its_new_steps(mem, tmp_path):
    whole = chat(status_of("queued"), ("Shall I wait?", "Yes"), status_of("done"), ("fetch", {"id": "job-1"}, "ok"))
    added = [mem.ingest(saved(tmp_path, whole[:length])).steps for length in (2, 4, 4, len(whole), 3)]
    (run,) = mem.trajectories()
    assert added == [1, 1, 0, 2, 0] and [step.status for step in run.steps] == ["ok"] * 4
    assert objects(mem.history("job-1", "status")) == ["queued", "done"] and mem.verify().ok


def test_runs_that_only_begin_alike_or_share_an_id_stay_apart(mem, tmp_path):
    runs = [{"id": "x", "messages": chat(status_of("queued"), status_of(end))} for end in ("done", "failed")]
    mem.ingest(saved(tmp_path, runs[0], "a.json"))
    mem.ingest(saved(tmp_path, runs[1], "b.json"))
    mem.ingest(saved(tmp_path, [chat(("Hello", "Hi"))] * 2, "twins.json"))
    assert [run.id for run in mem.trajectories()] == ["x", "x~2", "twins", "twins-1"]


def test_runs_share_one_world_in_order_of_import_unless_isolated(mem, tmp_path):
    file = saved(tmp_path, [{"traj": chat(status_of("queued"), status_of(end))} for end in ("done", "failed")])
    with type(mem)() as apart:
        apart.ingest(file, isolate=True)
        assert sorted(objects(apart.facts("job-1", "status"))) == ["done", "failed"]
        assert len(apart.cypher("MATCH (e:Entity {name: 'job-1'}) RETURN DISTINCT e.trajectory")) == 2
    mem.ingest(file)
    assert objects(mem.history("job-1", "status")) == ["queued", "done", "queued", "failed"]
    assert objects(mem.facts("job-1", "status", known_at=mem.status()["last_recorded_at"])) == ["failed"]


@pytest.mark.parametrize("layout", ["lines", "array", "object"])
def test_a_transcript_that_is_cut_off_loads_up_to_there(mem, tmp_path, layout):
    messages = chat(status_of("queued"), status_of("done"))
    text = {"lines": "\n".join(map(json.dumps, messages)), "array": json.dumps(messages, indent=1)}.get(
        layout, json.dumps({"messages": messages})
    )
    (file := tmp_path / "run.json").write_text(text[:-25])
    with pytest.warns(GraphmemWarning, match="cut off"):
        mem.ingest(file)
    assert [step.status for step in mem.trajectories()[0].steps] == ["ok", "missing"]
    file.write_text(text)
    mem.ingest(file)
    assert [[step.status for step in run.steps] for run in mem.trajectories()] == [["ok", "ok"]]


def claims_logged(mem):
    return [entry.body for entry in log_of(mem) if entry.op == "add"]


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_plain_rows_are_stored_as_rows_read_one_by_one_are(tmp_path, monkeypatch, chunk):
    chance, lines = random.Random(chunk), ["subject,relation,object,valid_from,valid_to,observed_at"]
    for _ in range(300):
        start = chance.choice(["", "2001", "2003-04", " 2005-06-07 ", "2007", "13/02/2008", "01/02/2009"])
        end = chance.choice(["", "", "", "2010", "present"] * 9 + ["1999"])
        object = chance.choice(["x", "Y", "y", " z "] * 20 + ["'=1", ""])
        relation = chance.choice(["Lives In", "likes", "local_gym"])
        lines.append(f"p{chance.randrange(40)},{relation},{object},{start},{end},2020")
    (tmp_path / "facts.csv").write_text("\n".join(lines))
    monkeypatch.setattr("graphmem.ingest.load_table._CHUNK", chunk)
    with Memory() as fast, Memory() as slow:
        reports = [fast.ingest(tmp_path / "facts.csv", skip_bad=True)]
        assert fast.ingest(tmp_path / "facts.csv", skip_bad=True).known == reports[0].claims > 250
        monkeypatch.setattr("graphmem.ingest.fact_columns.ColumnReader.parse_columns", lambda *arguments: None)
        reports.append(slow.ingest(tmp_path / "facts.csv", skip_bad=True))
        assert reports[0] == reports[1] and reports[0].skipped
        assert claims_logged(fast) == claims_logged(slow)
        assert list(map(str, fast.history())) == list(map(str, slow.history()))
        assert fast.ingest(tmp_path / "facts.csv", skip_bad=True).claims == 0 and fast.verify().ok

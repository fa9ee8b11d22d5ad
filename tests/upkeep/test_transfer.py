import threading

import pytest

from graphmem import GraphmemWarning, InputError, Memory, Name, Value
from graphmem.ledger.database import FORMAT
from graphmem.values.resources import EXAMPLES
from tests.support import files_with, objects

pytestmark = pytest.mark.both_logs


@pytest.fixture
def varied(durable):
    durable.ingest([EXAMPLES / "team.csv", EXAMPLES / "incident.json"])
    durable.alias("Alice", "Ali")
    durable.add(Name("Mercury", type="planet"), "mass", 0.055, valid_to="1900", confidence=0.5)
    durable.add(Name("Mercury", type="element"), "symbol", Value("Hg"))
    durable.retract(durable.end("Ali", "likes"))
    durable.forget(durable.add("Bob", "likes", "tea"))
    durable.erase(durable.add("Bob", "diagnosis", "flu"))
    return durable


def state(mem):
    edges = mem.cypher(
        "MATCH (a)-[e]->(b) RETURN a.id, b.id, e.id, e.valid_from, e.valid_to, e.recorded_from, e.recorded_to"
    )
    return mem.history(), mem.claims(), mem.history(known_at="2024-05"), sorted(map(str, edges))


def test_export_and_import_keep_ids_and_both_axes(varied, tmp_path):
    count = varied.export(tmp_path / "a.jsonl")
    with Memory(namespace="elsewhere") as copy:
        assert copy.import_(tmp_path / "a.jsonl") == count
        assert state(copy) == state(varied) and copy.verify().ok
        assert copy.ingest(EXAMPLES / "team.csv").claims == 0
        copy.export(tmp_path / "b.jsonl")
    assert (tmp_path / "a.jsonl").read_text().splitlines()[2:] == (tmp_path / "b.jsonl").read_text().splitlines()[2:]


def test_a_later_export_continues_an_earlier_one_and_brings_its_erasures(durable, tmp_path):
    secret = durable.add("Alice", "lives_in", "Zanzibar")
    durable.export(tmp_path / "early.jsonl")
    durable.add("Alice", "likes", "tea")
    durable.erase(secret)
    durable.export(tmp_path / "late.jsonl")
    with Memory(tmp_path / "copy") as copy:
        assert [copy.import_(tmp_path / f"{name}.jsonl") for name in ("early", "late", "late", "early")] == [3, 3, 0, 0]
        assert state(copy) == state(durable) and files_with(copy.path, "Zanzibar") == []


def test_a_whole_store_keeps_its_namespaces(durable, store, tmp_path):
    durable.add("a", "in", "default")
    with Memory(store, namespace="团队") as other:
        other.add("a", "in", "team")
    durable.export(tmp_path / "all.jsonl", all_namespaces=True)
    with Memory(tmp_path / "copy", namespace="团队") as copy:
        copy.import_(tmp_path / "all.jsonl")
        assert objects(copy.facts()) == ["team"] and copy.namespaces() == ["default", "团队"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: lines[:5] + lines[6:], "entry 4 is missing"),
        (lambda lines: [lines[0].replace(f'"format":{FORMAT}', '"format":99'), *lines[1:]], "upgrade graphmem"),
        (lambda lines: [line.replace('"London"', "[1]") for line in lines], r"line 5: object"),
        (lambda lines: ['{"subject": "a"}'], "not a graphmem export"),
    ],
)
def test_a_damaged_export_is_refused_whole(varied, mem, tmp_path, change, cause):
    varied.export(file := tmp_path / "a.jsonl")
    file.write_text("\n".join(change(file.read_text().splitlines())))
    with pytest.raises(InputError, match=cause):
        mem.import_(file)
    assert mem.status()["log_entries"] == 0


def test_an_import_does_not_mix_two_histories(varied, mem, tmp_path):
    varied.export(tmp_path / "a.jsonl")
    mem.add("own", "r", "o")
    with pytest.raises(InputError, match="history of its own"):
        mem.import_(tmp_path / "a.jsonl")


def test_a_csv_export_reads_back_as_the_same_facts(varied, mem, tmp_path):
    varied.add("Bob", "balance", -5)
    varied.export(tmp_path / "facts.csv")
    mem.ingest(tmp_path / "facts.csv")
    assert {(f.subject, f.relation, f.object, f.valid_from, f.valid_to) for f in mem.history()} == {
        (f.subject, f.relation, f.object, f.valid_from, f.valid_to) for f in varied.history()
    }


def test_backup_beside_a_live_writer_holds_whole_batches(durable, tmp_path):
    started, done = threading.Event(), threading.Event()

    def write():
        for number in range(5000):
            with durable.batch():
                durable.add(f"s{number}", "has", 1)
                durable.add(f"s{number}", "has", 2)
            started.set()
            if done.is_set():
                return

    (writer := threading.Thread(target=write)).start()
    started.wait()
    for number in range(3):
        durable.backup(tmp_path / f"backup{number}")
    done.set()
    writer.join()
    for number in range(3):
        with Memory(tmp_path / f"backup{number}", create=False) as copy:
            assert copy.facts() and len(copy.facts()) % 2 == 0 and copy.verify().ok
    with pytest.raises(InputError, match="exists already"):
        durable.backup(tmp_path / "backup0")


def test_an_export_that_differs_where_nothing_was_erased_is_refused(mem, tmp_path):
    mem.add("Ann", "lives_in", "Leeds")
    mem.export(log := tmp_path / "log.jsonl")
    log.write_text(log.read_text().replace("Leeds", "Paris"))
    with pytest.raises(InputError, match="a history of its own"):
        mem.import_(log)


def test_an_imported_erasure_warns_of_the_files_that_it_could_not_clear(mem, tmp_path, monkeypatch):
    claim = mem.add("Ann", "diagnosis", "gout")
    mem.export(log := tmp_path / "log.jsonl")
    with Memory() as copy:
        copy.import_(log)
        mem.erase(claim)
        mem.export(log)
        monkeypatch.setattr("graphmem.ledger.database.Database.scrub", lambda _: ["log.sqlite"])
        with pytest.warns(GraphmemWarning, match="may still hold it.*log.sqlite"):
            copy.import_(log)

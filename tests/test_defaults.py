"""What happens where the caller has chosen nothing."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas
import pytest

from graphmem import InputError, Memory
from graphmem.serve import requests
from tests.support import objects, python


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def copies(mem, folder):
    for name in ("log.jsonl", "facts.csv", "facts.graphml"):
        mem.export(folder / name)
    mem.explore(path=folder / "explorer.html")
    mem.trajectories()[0].to_html(folder / "run.html")


@pytest.mark.usefixtures("open_umask")
def test_a_new_store_and_its_copies_are_private(store, tmp_path):
    with Memory(store) as mem:
        mem.record("Look").step("get", {}, {"id": "box-1", "size": 3})
        (store / "phrasings.toml").touch(0o600)
        mem.cypher("RETURN 1"), mem.recall("box")
        copies(mem, tmp_path)
        mem.backup(tmp_path / "backup")
        files = list(tmp_path.rglob("*"))
        assert len(files) > 12
        assert [file.name for file in files if mode(file) & 0o077] == []


def test_a_mode_that_the_user_chose_is_kept(store, tmp_path):
    store.mkdir(0o750)
    with Memory(store) as mem:
        mem.record("Look").step("get", {}, {"id": "box-1", "size": 3})
        copies(mem, tmp_path)
    chosen = [store / "log.sqlite", *(file for file in tmp_path.iterdir() if file.is_file())]
    for file in chosen:
        file.chmod(0o640)
    with Memory(store) as mem:
        mem.erase(mem.add("a", "r", "b"))
        copies(mem, tmp_path)
    assert {mode(file) for file in chosen} == {0o640}
    assert mode(store) == 0o750


def test_a_commit_reaches_the_drive_on_macos_too(durable):
    with durable._ledger.read() as snap:
        assert (snap.one("PRAGMA fullfsync"), snap.one("PRAGMA synchronous")) == ((1,), (2,))


def test_a_cleanly_closed_store_on_a_full_disk_can_be_read(store):
    with Memory(store) as mem:
        mem.observe("I live in York.")
    code = """
        import resource, sys
        from graphmem import Memory, StoreError
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, -1))
        with Memory(sys.argv[1], embedder=False) as mem:
            print(mem.facts()[0].object, mem.query("active_facts")[0]["object"], mem.recall("Where do I live?").facts[0].object)
            try:
                mem.add("a", "r", "b")
            except StoreError as error:
                print("full" in str(error))
            resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
            mem.add("a", "r", "b")
            print(len(mem.facts()))
    """
    assert python(code, store).split() == ["York"] * 3 + ["True", "2"]


@pytest.mark.parametrize(
    "refused",
    [["add", "a", "r", "b", "--valid-from", "soon"], ["ingest", "missing.csv"], ["observe", " "], ["import", "x"]],
)
def test_a_refused_write_to_a_new_path_leaves_no_store(cli, tmp_path, refused):
    assert cli(refused[0], tmp_path / "new" / "store", *refused[1:])[0] == 1
    assert list(tmp_path.iterdir()) == []


def test_a_refused_write_leaves_a_store_that_was_there_or_that_another_has_open(tmp_path):
    Memory(tmp_path / "old").close()
    with pytest.raises(InputError), Memory(tmp_path / "old") as mem:
        mem.add("", "r", "b")
    Memory(tmp_path / "old", create=False).close()
    with pytest.raises(InputError), Memory(tmp_path / "new") as mem:
        other = Memory(tmp_path / "new")
        mem.add("", "r", "b")
    other.add("a", "r", "b")
    other.close()
    with pytest.raises(InputError), Memory(tmp_path / "written") as mem:
        mem.add("a", "r", "b")
        mem.add("", "r", "b")
    for name in ("new", "written"):
        with Memory(tmp_path / name, create=False) as mem:
            assert objects(mem.facts()) == ["b"]


@pytest.mark.parametrize("nothing", [pandas.NaT, pandas.NA, float("nan"), "", "N/A"])
def test_an_empty_cell_does_not_pass_for_now(mem, nothing):
    mem.add("a", "r", "b", valid_to=nothing)
    for call in (
        lambda: mem.facts(valid_at=nothing),
        lambda: mem.as_of(known_at=nothing),
        lambda: mem.recall("b", valid_at=nothing),
        lambda: mem.query("facts_at", at=nothing),
        lambda: mem.end("a", "r", at=nothing),
    ):
        with pytest.raises(InputError, match="which is no time"):
            call()
    assert len(mem.facts(valid_at="present")) == 1


@pytest.mark.parametrize("name", ["g.gexf", "facts.json", "log.jsonl.gz", "facts.xlsx"])
def test_an_export_is_what_its_name_says_or_is_refused(mem, tmp_path, name):
    with pytest.raises(InputError, match="cannot export as"):
        mem.export(tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_half_an_emoji_is_mended_in_any_prose(mem):
    cut = "I live in York \ud83d"
    assert mem.observe(cut, id="cut").text == mem.observe(cut, id="cut").text == "I live in York \ufffd"
    assert mem.recall(cut).evidence[0].id == "cut"
    run = mem.record(cut)
    run.step("say", cut, cut, thought=cut, strategy=cut), run.message(cut), run.insight(cut)
    mem.experience.add_fix(cut, cut)
    assert len(mem.experience.similar(cut)) == len(mem.experience.fixes(cut)) == 1
    assert mem.observe("Hi \ud83d\ude00").text == "Hi 😀"


@pytest.mark.slow
def test_a_statement_timeout_is_named_as_such(url):
    with (
        Memory(url) as first,
        Memory(f"{url}{'&' if '?' in url else '?'}options=-c%20statement_timeout%3D200") as second,
    ):
        first.add("a", "r", "b")
        with first.batch(), ThreadPoolExecutor() as other:
            error = other.submit(second.add, "a", "r", "c").exception()
        assert "refused (canceling statement due to statement timeout)" in str(error)
        second.add("a", "r", "c")


def test_the_server_mends_half_an_emoji_too():
    assert requests.Observe.model_validate({"text": "Hi \ud83d"}).text == "Hi \ufffd"
    assert requests.Recall.model_validate({"question": "Hi \ud83d"}).query == "Hi \ufffd"


def test_a_command_whose_reader_has_gone_still_does_its_work(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    run = Path(__file__).parents[1] / "examples/data/incident.json"
    command = [sys.executable, "-u", "-m", "graphmem", "inspect", run, "--html", tmp_path / "run.html"]
    assert subprocess.run(command, stdout=writer, stderr=writer, timeout=100).returncode == 0
    assert "</html>" in (tmp_path / "run.html").read_text()
    os.close(writer)


def test_the_command_shows_a_dry_run(cli, store):
    for name in ("Alice", "Alice Springs"):
        cli("add", store, "Bob", "knows", name)
    printed = cli("erase", store, "--entity", "Alice", "--dry-run")[1]
    assert "Bob knows Alice\nkept, as names of other things: Alice Springs" in printed
    assert "Bob knows" not in cli("erase", store, "--entity", "Alice")[1]

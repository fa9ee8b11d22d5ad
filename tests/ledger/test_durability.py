import multiprocessing
import os
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from benchmarks import kills
from graphmem import Memory, StoreError
from graphmem.ledger import database, opening
from tests.support import command, objects, python


@pytest.mark.slow
def test_acknowledged_writes_survive_being_killed(tmp_path):
    phases, acknowledged = kills.run(tmp_path, kills=5, seed=7)
    assert phases.total() == 5 and acknowledged > 0


@pytest.mark.slow
def test_processes_that_start_together_on_a_new_store_lose_nothing(store):
    code = """
        import sys
        from graphmem import Memory
        with Memory(sys.argv[1]) as mem:
            for number in range(40):
                mem.add("job", "status", name := f"{sys.argv[2]}-{number}")
                if number % 10 == 0:
                    assert name in [row["object"] for row in mem.query("history", subject="job", relation="status")]
    """
    children = [subprocess.Popen(command(code, store, name)) for name in "abc"]
    assert [child.wait(120) for child in children] == [0, 0, 0]
    with Memory(store) as mem:
        assert len({claim.recorded_at for claim in mem.claims()}) == len(mem.history()) == 120
        assert mem.verify().ok


def test_threads_share_one_memory_and_see_only_whole_batches(durable):
    def work(number):
        with durable.batch():
            durable.add(f"t{number}", "has", 1)
            durable.add(f"t{number}", "has", 2)
        return len(durable.facts()) % 2, len(durable.query("active_facts")) % 2

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(work, range(48))) == {(0, 0)}
    assert len(durable.facts()) == 96


def test_another_threads_write_is_not_part_of_a_batch_that_fails(durable):
    with pytest.raises(KeyError), durable.batch():
        durable.add("a", "is", "lost")
        (other := threading.Thread(target=durable.add, args=("b", "is", "kept"))).start()
        raise KeyError
    other.join()
    assert objects(durable.facts()) == ["kept"]


def test_a_write_that_would_wait_for_its_own_thread_is_refused(durable, store):
    with Memory(store) as twin, durable.batch(), pytest.raises(StoreError, match="batch open"):
        twin.add("a", "r", "b")


def _write_in_child(mem, store):
    mem.add("child", "uses", "the inherited object")
    with Memory(store) as own:
        own.add("child", "uses", "its own")
        assert len(own.query("active_facts")) == 3


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_write(durable, store):
    durable.add("parent", "uses", "it")
    durable.cypher("RETURN 1")
    child = multiprocessing.get_context("fork").Process(target=_write_in_child, args=(durable, store))
    child.start()
    child.join(60)
    assert child.exitcode == 0 and len(durable.query("active_facts")) == 3 and durable.verify().ok


def test_a_full_disk_gives_a_clear_error_and_an_intact_store(store):
    printed = python(
        """
        import resource, sys
        from graphmem import Memory, StoreError
        mem = Memory(sys.argv[1])
        mem.add("first", "holds", "x")
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, -1))
        try:
            for count in range(1, 1000):
                mem.add(f"s{count}", "holds", f"{count} " * 2000)
        except StoreError as error:
            print("disk is full" in str(error), len(mem.facts()) == len(mem.query("active_facts")) == count)
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        mem.add("last", "holds", "y")
        print(mem.verify().ok)
        """,
        store,
    )
    assert printed.split() == ["True"] * 3


def test_a_read_only_folder_can_be_read_and_refuses_writes(tmp_path_factory):
    printed = python("""
        import os, shutil, tempfile
        from graphmem import Memory, StoreError
        from graphmem.graph import projection, sandbox
        projection.MIN_ENTRIES_ON_DISK = 1
        sandbox.SPARE_SECONDS = 600  # the next user may not be allowed to run this Python
        folder = tempfile.mkdtemp()
        with Memory(folder) as mem:
            mem.add("a", "likes", "b")
            mem.query("active_facts")  # loads all that is needed, while this user may still read it
        shutil.rmtree(folder + "/graph-cache")
        os.chmod(folder + "/log.sqlite", 0o444); os.chmod(folder, 0o555)
        if root := os.getuid() == 0:
            os.setresuid(65534, 65534, 0)
        with Memory(folder) as mem:
            print(len(mem.facts()), len(mem.query("active_facts")))
            for attempt in (lambda: mem.add("a", "likes", "c"), lambda: Memory(folder + "/inner")):
                try:
                    attempt()
                except StoreError as error:
                    print("read-only" in str(error) or "Permission denied" in str(error))
        if root:
            os.setresuid(0, 0, 0)
        os.chmod(folder, 0o755); shutil.rmtree(folder)
    """)
    assert printed.split() == ["1", "1", "True", "True"]


def test_a_newer_format_is_refused(durable, store):
    with closing(sqlite3.connect(store / "log.sqlite")) as db:
        db.execute(f"PRAGMA user_version={database.FORMAT + 1}")
    with pytest.raises(StoreError, match=r"newer than .* upgrade graphmem"):
        Memory(store)


def test_a_migration_runs_once_and_all_or_nothing(store, monkeypatch):
    with Memory(store) as mem:
        mem.add("a", "r", "b")

    def migrate(db):
        db.execute("ALTER TABLE namespaces ADD COLUMN note TEXT")

    monkeypatch.setattr(opening, "MIGRATIONS", {database.FORMAT: lambda db: (migrate(db), db.execute("nonsense"))})
    monkeypatch.setattr(opening, "FORMAT", database.FORMAT + 1)
    with pytest.raises(StoreError):
        Memory(store)
    opening.MIGRATIONS[database.FORMAT] = migrate  # fails if the column is there already
    for _ in range(2):
        with Memory(store) as mem:
            assert objects(mem.facts()) == ["b"]


def test_what_is_not_a_store_is_named_as_such(tmp_path):
    (tmp_path / "file").write_text("x")
    with pytest.raises(StoreError, match="is a file"):
        Memory(tmp_path / "file")
    with pytest.raises(StoreError, match="no store at"):
        Memory(tmp_path / "missing", create=False)
    with closing(sqlite3.connect(tmp_path / "log.sqlite")) as db:
        db.execute("CREATE TABLE theirs (x)")
    with pytest.raises(StoreError, match="not a graphmem store"):
        Memory(tmp_path)
    (tmp_path / "log.sqlite").write_bytes(os.urandom(8192))
    with pytest.raises(StoreError, match="damaged"):
        Memory(tmp_path)

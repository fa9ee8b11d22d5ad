import importlib.util
import os
import platform
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pyarrow as pa
import pytest
from jupyter_client.manager import start_new_kernel

from graphmem import InputError, Memory, NotFoundError, QueryError, StoreError
from graphmem.graph import budget, loading, machine, projection, sandbox
from tests.engines import ENDLESS, GREEDY, busy_engine, engines, eventually, has_ended
from tests.graph import calls
from tests.support import command, python

MB = 2**20
LIKED = "MATCH ()-[:FACT]->(o) RETURN o.name AS name ORDER BY name"

posix = pytest.mark.skipif(sys.platform == "win32", reason="this needs signals or fork")


def liked(view):
    return [row["name"] for row in view.cypher(LIKED)]


def call(view, function, *arguments, **limits):
    graph = view._graph()
    with graph.lock, graph.current() as current:
        return current.engine.call(function, *arguments, **limits)


def engine_of(view):
    return psutil.Process(call(view, calls.pid))


@pytest.fixture
def tea(durable):
    durable.add("Ann", "likes", "tea", valid_from="2020")
    return durable


@pytest.fixture
def patient(monkeypatch):
    """So that a busy machine does not turn a gentle stop into a kill."""
    monkeypatch.setattr(sandbox, "GRACE_SECONDS", 30)


def test_values_and_errors_cross_to_the_caller(tea):
    table = pa.table({"n": range(50_000), "text": ["é", None] * 25_000, "small": [True] * 50_000}).slice(7)
    assert call(tea, calls.echo, {"rows": table})["rows"].equals(table)
    with pytest.raises(NotFoundError, match=r"^no such thing$"):
        call(tea, calls.fail, NotFoundError("no such thing"))
    with pytest.raises(QueryError, match="KeyError: 'lost'"):
        call(tea, calls.fail, KeyError("lost"))
    with pytest.raises(QueryError, match="ran out of memory"):
        call(tea, calls.fail, MemoryError())
    with pytest.raises(QueryError, match="GraphmemWarning: partial"):
        call(tea, calls.warn)
    assert call(tea, calls.imported) <= {"kuzu", "ladybug"}


@pytest.mark.parametrize("work", [[calls.spin], [calls.read, ENDLESS], [calls.read_for_ever]])
def test_a_timeout_leaves_the_graph_open(tea, patient, work):
    before = engine_of(tea)
    with pytest.raises(QueryError, match=r"timed out after 0\.1 seconds"):
        call(tea, *work, timeout=0.1)
    assert liked(tea) == ["tea"]
    assert engine_of(tea) == before


def test_a_call_that_will_not_stop_is_killed_and_the_saved_graph_is_reopened(tea, monkeypatch):
    before = engine_of(tea)
    with pytest.raises(QueryError, match="timed out"):
        call(tea, calls.hold_the_gil, timeout=0.05)
    assert not before.is_running()
    monkeypatch.delattr(loading, "fill")
    assert liked(tea) == ["tea"]


def test_the_memory_cap_can_be_set_and_lifted(tea, patient, monkeypatch):
    before = engine_of(tea)
    monkeypatch.setenv("GRAPHMEM_MAX_MEMORY", "10MB")
    with pytest.raises(QueryError, match="ran out of memory"):
        call(tea, calls.take_memory, 60)
    assert call(tea, calls.take_memory, 60, max_memory=None) == 60
    assert call(tea, calls.take_memory, 60, max_memory=200 * MB) == 60
    assert engine_of(tea) == before


def test_by_default_a_query_may_take_half_of_the_free_memory(tea, monkeypatch):
    process = engine_of(tea)
    room = process.memory_info().rss + 200 * MB
    monkeypatch.setattr(machine, "free_memory", lambda: room - process.memory_info().rss)
    assert call(tea, calls.take_memory, 20) == 20
    with pytest.raises(QueryError, match="ran out of memory"):
        call(tea, calls.take_memory, 170)


@pytest.mark.parametrize("given", [0, -1, 1.5, True, "1GB"])
def test_a_bad_cap_is_refused(tea, given):
    with pytest.raises(InputError, match="max_memory must be"):
        tea.cypher("RETURN 1", max_memory=given)


def test_the_environment_gives_a_size_or_none(monkeypatch):
    for text, size in {"4GB": 2**32, "1.5 GiB": 1536 * MB, "500m": 500 * MB, "99": 99, "None": float("inf")}.items():
        monkeypatch.setenv("GRAPHMEM_MAX_MEMORY", text)
        assert budget.Budget(None, "auto").max_memory == size
    monkeypatch.setenv("GRAPHMEM_MAX_MEMORY", "lots")
    with pytest.raises(InputError, match="GRAPHMEM_MAX_MEMORY must be a size"):
        budget.Budget(None, "auto")


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/pod/app", {"pod/app/memory.max": "max", "pod/memory.max": 100 * MB, "pod/memory.current": 70 * MB, "pod/memory.stat": f"anon 5\ninactive_file {10 * MB}"}),
        ("4:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": 100 * MB, "memory/memory.usage_in_bytes": 70 * MB, "memory/memory.stat": f"inactive_file 5\ntotal_inactive_file {10 * MB}"}),
    ],
)  # fmt: skip
def test_a_containers_limit_is_the_machines(tmp_path, monkeypatch, membership, files):
    for name, content in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "_limits", machine._limits.__wrapped__)
    assert machine.total_memory.__wrapped__() == 100 * MB
    assert machine.free_memory() == 40 * MB


@pytest.mark.slow
def test_a_query_that_would_eat_gigabytes_ends_alone(tea):
    with pytest.raises(QueryError, match="ran out of memory"):
        tea.cypher(GREEDY, max_memory=100 * MB, timeout=None)
    with pytest.raises(QueryError, match="ran out of memory"):
        call(tea, calls.take_memory_at_once, max_memory=100 * MB)
    assert liked(tea) == ["tea"]


@pytest.mark.slow
def test_a_process_that_keeps_what_a_stopped_query_took_is_replaced(tea, patient, monkeypatch):
    monkeypatch.setattr(projection, "MAX_WASTED_BYTES", 20 * MB)
    before = engine_of(tea)
    with pytest.raises(QueryError, match="ran out of memory"):
        call(tea, calls.read, GREEDY, max_memory=150 * MB)
    assert not before.is_running()


@pytest.mark.slow
def test_the_buffer_pool_grows_when_a_query_needs_more(tea):
    tea._graph()._pool = 64 * MB
    query = "UNWIND range(1, 3000) AS a UNWIND range(1, 3000) AS b RETURN count(DISTINCT a * 10000 + b)"
    assert call(tea, calls.read, query) == [[9_000_000]]
    assert tea._graph()._pool == machine.total_memory()


@posix
@pytest.mark.parametrize("name", ["SIGSEGV", pytest.param("SIGKILL", marks=pytest.mark.slow)])
def test_a_crash_ends_one_query_and_touches_no_other_graph(tea, mem, name):
    other = engine_of(mem)
    liked(tea)
    tea.add("Ann", "likes", "jam")
    with pytest.raises(QueryError, match=name):
        call(tea, calls.end_by, getattr(signal, name))
    assert liked(tea) == ["jam", "tea"]
    assert engine_of(mem) == other


@posix
@pytest.mark.slow
@pytest.mark.parametrize("writes", [False, True])
def test_a_death_while_idle_costs_no_query(tea, writes):
    process = engine_of(tea)
    process.suspend()  # so that it is alive when the query is sent, and dies without reading it
    threading.Timer(0.2, process.kill).start()
    if writes:
        tea.add("Ann", "likes", "jam")
    assert liked(tea) == ["jam"] * writes + ["tea"]
    engine_of(tea).kill()
    assert liked(tea) == ["jam"] * writes + ["tea"]


def test_only_a_batch_sees_its_own_writes(tea):
    with pytest.raises(ZeroDivisionError), tea.batch(), ThreadPoolExecutor(1) as other:
        tea.add("Ann", "likes", "jam")
        assert liked(tea) == ["jam", "tea"]
        assert other.submit(liked, tea).result() == ["tea"]
        raise ZeroDivisionError
    assert liked(tea) == ["tea"]


@pytest.mark.slow
def test_erase_ends_every_process_that_has_held_the_namespace(tea, store, monkeypatch):
    monkeypatch.setattr(sandbox, "SPARE_SECONDS", 60)
    with Memory(store) as twin, Memory(store, namespace="heir") as heir, Memory() as stranger:
        heir.add("Bob", "likes", "rum")
        inherited, spare = Memory(store), Memory(store)
        holders, untouched = list(map(engine_of, [tea, twin, inherited, spare])), engine_of(stranger)
        inherited.close()
        assert engine_of(heir) in holders
        spare.close()
        tea.erase(entity="Ann")
        assert [each for each in holders if each.is_running()] == []
        assert engine_of(stranger) == untouched
        assert liked(heir) == ["rum"]
        assert liked(twin) == []
        monkeypatch.undo()


@pytest.mark.slow
def test_a_query_is_run_again_where_an_erasure_ends_its_process(tea):
    first = engine_of(tea)
    with ThreadPoolExecutor(1) as other:
        running = other.submit(call, tea, calls.spin)
        assert busy_engine(is_warm=True) == first
        projection.kill_holders(tea._ledger)
        busy_engine().kill()
        assert isinstance(running.exception(), QueryError)


@pytest.mark.slow
def test_a_closed_graphs_process_serves_the_next_and_then_ends(store, monkeypatch):
    monkeypatch.setattr(sandbox, "SPARE_SECONDS", 60)
    with Memory(store) as mem:
        first = engine_of(mem)
    monkeypatch.setattr(sandbox, "SPARE_SECONDS", 0.05)
    with Memory() as mem, Memory() as other:
        assert engine_of(mem) == engine_of(mem.as_of(valid_at="2020")) == first
        processes = [first, engine_of(other)]
    eventually(lambda: not any(each.is_running() for each in processes))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is asked to wipe it")
def test_freed_memory_has_nothing_for_the_engine_to_write_into_another_graph(tea):
    assert [size for size in (64, 900, 5000) if b"xxxx" in call(tea, calls.reuse_memory, size)] == []


@pytest.mark.slow
def test_an_engine_that_cannot_start_says_why(tea, monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHMEM_ENGINE", "neo4j")
    with pytest.raises(StoreError, match="it must be kuzu or ladybug"):
        liked(tea)
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "socket.py").write_text("raise ImportError('no sockets here')")
    monkeypatch.syspath_prepend(tmp_path / "broken")
    with pytest.raises(StoreError, match="could not start: ImportError: no sockets here"):
        liked(tea)


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("kuzu"), reason="this needs kuzu")
def test_kuzu_is_chosen_wherever_it_can_be_imported(tmp_path):
    code = "from graphmem.graph import engine; print(engine.module().__name__)"
    (tmp_path / "ladybug.py").write_text("")
    env = os.environ | {"GRAPHMEM_ENGINE": "", "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    assert python(f"import ladybug; {code}", env=env) == "kuzu"
    assert python(code, env=env | {"GRAPHMEM_ENGINE": "ladybug"}) == "ladybug"
    (tmp_path / "kuzu.py").write_text("raise ImportError('built for another system')")
    assert python(code, env=env) == "ladybug"


@posix
@pytest.mark.slow
def test_a_script_with_no_main_guard_forks_and_leaves_no_process(tmp_path):
    code = """
        import multiprocessing, os, sys, psutil
        from graphmem import Memory

        def count(_=None):
            return mem.cypher("MATCH ()-[f:FACT]->() RETURN count(*) AS n")[0]["n"]

        mem = Memory(sys.argv[1])
        mem.add("Ann", "likes", "tea")
        print(count(), {"kuzu", "ladybug"} & sys.modules.keys(), flush=True)
        (own,) = psutil.Process().children()
        if not (child := os.fork()):
            print(psutil.Process().net_connections("unix"), count(), flush=True)
            sys.exit()
        os.waitpid(child, 0)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map(count, range(2)))
            pids = [each.pid for each in psutil.Process().children(recursive=True)]
        print(count(), psutil.Process().children() == [own])
        print(*pids)
    """
    (script := tmp_path / "script.py").write_text(textwrap.dedent(code))
    done = subprocess.run(
        [sys.executable, "-W", "error::ResourceWarning", script, tmp_path / "store"], capture_output=True, text=True
    )
    assert done.stderr == ""
    *lines, pids = done.stdout.splitlines()
    assert lines == ["1 set()", "[] 1", "[1, 1]", "1 True"]
    eventually(lambda: all(has_ended(each) for each in psutil.process_iter() if str(each.pid) in pids.split()))


@posix
@pytest.mark.slow
@pytest.mark.parametrize(("fork", "work"), [("os.fork()", "hold_the_gil"), ("ctypes.PyDLL(None).fork()", "spin")])
def test_an_engine_ends_in_mid_query_when_its_parent_is_killed_though_a_fork_lives_on(fork, work):
    if work == "hold_the_gil" and sys.platform != "linux":
        pytest.skip("only Linux ends a process that holds the GIL")
    code = f"""
        import ctypes, os, sys
        sys.path.insert(0, os.getcwd())  # for the engine's process, where a dependency's `tests` would come first
        from graphmem import Memory
        from tests.graph import calls
        with Memory()._graph().current() as graph:
            if not {fork}:
                os.read(0, 1)
                os._exit(0)
            print(graph.engine.call(calls.pid), flush=True)
            graph.engine.call(calls.{work})
    """
    with subprocess.Popen(command(code), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        engine = busy_engine(parent.pid, is_warm=True)
        parent.kill()
        eventually(lambda: has_ended(engine))


@posix
@pytest.mark.slow
def test_ctrl_c_ends_a_build(tea, monkeypatch, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    monkeypatch.setattr(loading, "_take_steps", calls.spin)
    with ThreadPoolExecutor(1) as user:
        pressed = user.submit(lambda: (busy_engine(), os.kill(os.getpid(), signal.SIGINT))[0])
        with pytest.raises(KeyboardInterrupt):
            liked(tea)
    assert not pressed.result().is_running()
    monkeypatch.undo()
    assert liked(tea) == ["tea"]


@pytest.mark.slow
def test_a_notebook_survives_an_interrupt_and_a_crash():
    kernel, client = start_new_kernel(kernel_name="python3")

    def outcome(cell, meanwhile=lambda: None):
        asked = client.execute(cell, stop_on_error=False)
        meanwhile()
        while (reply := client.get_shell_msg(timeout=60))["parent_header"]["msg_id"] != asked:
            pass
        return reply["content"].get("ename")

    def interrupt():
        busy_engine(pid, is_warm=True)
        kernel.interrupt_kernel()

    try:
        pid, check = kernel.provisioner.pid, f"assert len(mem.cypher({LIKED!r})) == len(past.cypher({LIKED!r})) == 1"
        start = "import graphmem; mem = graphmem.Memory(); mem.add('Ann', 'likes', 'tea'); past = mem.during()"
        assert outcome(f"{start}; {check}; graphmem.graph.sandbox.GRACE_SECONDS = 30") is None
        assert len(before := engines(pid)) == 1
        assert outcome(f"mem.cypher({ENDLESS!r}, timeout=None)", interrupt) == "KeyboardInterrupt"
        assert outcome(check) is None
        assert engines(pid) == before
        assert (
            outcome(f"mem.cypher({ENDLESS!r}, timeout=None)", lambda: busy_engine(pid, is_warm=True).kill())
            == "QueryError"
        )
        assert outcome(check) is None
        left = engines(pid)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    eventually(lambda: all(map(has_ended, left)))

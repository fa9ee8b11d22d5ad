import os

import pytest

from tests.support import python

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")

EFFORT = int(os.environ.get("GRAPHMEM_EFFORT", 1))
_PRELUDE = """
        import faulthandler, os, random, sys, threading, time, traceback
        from graphmem import Memory
        from graphmem.graph import projection
        store, projection.MIN_ENTRIES_ON_DISK = sys.argv[1], 1

        def answers(mem):
            return mem.cypher("MATCH ()-[f:FACT]->() RETURN count(*) AS n")[0]["n"], mem.recall("kitten").evidence[0].text

        def child_answers(inherited, expected):
            if not (child := os.fork()):
                try:
                    faulthandler.dump_traceback_later(45, exit=True)
                    with Memory(store) as own:
                        assert answers(own) == expected
                    assert answers(inherited) == expected
                    inherited.close()
                    os._exit(0)
                finally:
                    traceback.print_exc()
                    os._exit(1)
            assert os.waitpid(child, 0)[1] == 0

        mem = Memory(store)
        mem.observe("The cat sleeps.")
        with mem.batch():
            for number in range(40):
                mem.add(f"s{number}", "knows", f"s{(number * 7 + 1) % 40}")
        expected = 40, "The cat sleeps."
"""


@pytest.mark.slow
@pytest.mark.parametrize("work", ["cypher", "build", "recall", "reload"])
def test_a_child_answers_whenever_it_was_forked(store, work):
    code = """
        def build():
            mem._close_graphs()
            mem.cypher("RETURN 1")
            mem.cypher("RETURN 1", valid_at=str(chance.randrange(2000, 2020)))

        def reload():
            from graphmem import MiniLM
            mem._settings.close()
            mem.recall("kitten")
            MiniLM().embed(["a text"])

        chance, done, failures = random.Random(3), threading.Event(), []
        work = {
            "cypher": lambda: mem.cypher(f"MATCH (a)-[:FACT*1..3]->(b) RETURN count(*) + {chance.random()}"),
            "recall": lambda: mem.recall(f"Whom does s3 know, {chance.random()}?"),
            "build": build,
            "reload": reload,
        }[sys.argv[2]]

        def repeat():
            while not done.is_set():
                work()

        threading.excepthook = failures.append
        (thread := threading.Thread(target=repeat, daemon=True)).start()
        for _ in range(int(sys.argv[3])):  # the first fork meets the thread's first imports
            time.sleep(chance.random() / 10)
            child_answers(mem, expected)
        done.set()
        thread.join()
        print(failures, answers(mem) == expected, mem.verify().ok)
    """
    assert python(_PRELUDE + code, store, work, 4 * EFFORT) == "[] True True"


def test_a_fork_waits_neither_for_a_long_query_nor_for_an_embedder(store):
    code = """
        from graphmem.ledger import fork_gate
        fork_gate.WORK_PATIENCE = 10_000

        class Stuck:
            name = "stuck"
            def embed(self, texts):
                embedding.set()
                threading.Event().wait()

        embedding, stuck = threading.Event(), Memory(store, embedder=Stuck())
        answers(mem)
        endless = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b UNWIND range(1, 1000) AS c RETURN sum(a + b + c)"
        threads = [
            threading.Thread(target=lambda: mem.cypher(endless, timeout=None), daemon=True),
            threading.Thread(target=lambda: stuck.recall("cat"), daemon=True),
        ]
        for thread in threads:
            thread.start()
        embedding.wait()
        while not mem._graph()._sandbox._awaits_reply:
            time.sleep(0.01)
        slot = mem._graph()._slot
        child_answers(mem, expected)
        import fcntl
        try:
            fcntl.flock(open(slot._lock.name), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print([thread.is_alive() for thread in threads], slot.is_intact(), flush=True)
        os._exit(0)
    """
    assert python(_PRELUDE + code, store) == "[True, True] True"


def test_a_child_imports_afresh_what_another_thread_had_begun_to_import(store, tmp_path):
    (tmp_path / "slow.py").write_text("import __main__\n__main__.pause()\nREADY = True\n")
    code = """
        sys.path.append(sys.argv[2])
        parent, begun = os.getpid(), threading.Event()

        def pause():
            if os.getpid() == parent:
                begun.set()
                threading.Event().wait()

        threading.Thread(target=__import__, args=["slow"], daemon=True).start()
        begun.wait()
        if not (child := os.fork()):
            faulthandler.dump_traceback_later(20, exit=True)
            print(__import__("slow").READY, flush=True)
            os._exit(0)
        os.waitpid(child, 0)
    """
    assert python(_PRELUDE + code, store, tmp_path) == "True"

"""Ctrl-C and forks, at any moment."""

import itertools
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from graphmem import Memory, StoreError
from graphmem.ledger import database
from tests.support import objects, python

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@contextmanager
def interrupted_at(moment):
    """Python looks for signals as a function begins and as a built-in one returns. Gives the exception, if it came."""
    moments, caught = itertools.count(), []

    def strike(frame, event, _):
        if event in ("call", "c_return") and frame.f_code.co_name != "interrupted_at" and next(moments) == moment:
            caught.append(KeyboardInterrupt())
            raise caught[0]

    try:
        sys.setprofile(strike)
        yield caught
    finally:
        sys.setprofile(None)


def in_batch(mem, number):
    with mem.batch():
        mem.add("a", "lives_in", f"town {number}")
        with mem.batch():
            mem.add("a", "visited", f"town {number}")
        mem.facts("a", "lives_in")


def carrying_on(mem, number):
    with mem.batch():
        try:
            in_batch(mem, number)
        except KeyboardInterrupt as interrupt:
            kept.append(interrupt)
        mem.add("a", "carried_on", number)


kept = []  # as a notebook keeps its last traceback, and with it every frame
CALLS = {
    "add": lambda mem, number: mem.add("a", "status", number),
    "facts": lambda mem, number: mem.facts("a"),
    "batch": in_batch,
    "carrying on": carrying_on,
}


@pytest.mark.both_logs
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("stride", [23, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c_at_any_moment_leaves_no_lock_and_loses_no_later_write(mem, call, stride, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 5)
    CALLS[call](mem, -1)
    stride *= 5 if mem._ledger.database.follows else 1
    with ThreadPoolExecutor(1) as other:
        for moment in itertools.count(0, stride):
            try:
                with interrupted_at(moment) as caught:
                    CALLS[call](mem, moment)
            except (KeyboardInterrupt, StoreError) as error:
                kept.append(error)
            if not caught:
                break
            mem.add("after", "status", moment)
            assert objects(other.submit(mem.add, "after", "status", "other").result(60).superseded) == [moment]
    kept.clear()
    assert moment > 50
    assert objects(mem.claims("a", "lives_in")) == objects(mem.claims("a", "visited"))
    assert mem.verify().ok


def test_ctrl_c_in_a_step_ends_its_run_as_a_failure_and_is_not_swallowed(mem):
    for moment in itertools.count(0, 61):
        try:
            with mem.record("Count", id=str(moment)) as run, interrupted_at(moment) as caught:
                run.step("count", {}, {"id": "c-1", "total": moment})
        except KeyboardInterrupt as error:
            kept.append(error)
            assert mem.trajectory(str(moment)).outcome == "failure"
        if not caught:
            break
    assert len(kept) > 10
    kept.clear()


def _work(store, inherited, name):
    with Memory(store) as own:
        for number in range(5):
            own.add(name, "counted", number)
            inherited.add(name, "inherited", number)
        with pytest.raises(KeyError), own.batch():
            own.add(name, "counted", "never")
            raise KeyError
        assert len(own.query("active_facts", subject=name)) == 10
        own.backup(store.parent / name)


def forked(*arguments, target=_work):
    (child := multiprocessing.get_context("fork").Process(target=target, args=arguments, daemon=True)).start()
    return child


def test_a_child_that_is_forked_while_a_thread_has_a_batch_open_waits_its_turn(durable, store):
    is_open, may_end = threading.Event(), threading.Event()

    def write():
        with durable.batch():
            durable.add("parent", "wrote", 1)
            durable.facts()
            is_open.set()
            may_end.wait()

    (thread := threading.Thread(target=write)).start()
    is_open.wait()
    child = forked(store, durable, "child")
    may_end.set()
    thread.join()
    child.join(60)
    assert child.exitcode == 0
    assert len(durable.facts()) == 11
    assert durable.verify().ok


@pytest.mark.slow
def test_children_that_are_forked_while_threads_write_and_query_all_finish(durable, store):
    done, written = threading.Event(), itertools.count()

    def keep(work):
        while not done.is_set():
            work()

    works = lambda: durable.add("parent", "counted", next(written)), lambda: durable.query("active_facts", subject="c0")
    with ThreadPoolExecutor(2) as threads:
        busy = [threads.submit(keep, work) for work in works]
        try:
            for number in range(6):
                (child := forked(store, durable, f"c{number}")).join(100)
                assert child.exitcode == 0
        finally:
            done.set()
    assert [each.exception() for each in busy] == [None, None]
    assert len(durable.facts()) == 60 + next(written)
    assert durable.verify().ok


@pytest.mark.parametrize("place", ["store", pytest.param("url", marks=pytest.mark.slow)])
def test_a_child_that_is_forked_inside_a_batch_is_refused_and_leaves_the_batch_whole(place, request):
    code = """
        import os, sys
        from graphmem import Memory, StoreError
        mem = Memory(sys.argv[1])
        try:
            with mem.batch():
                mem.add("parent", "wrote", "before")
                if is_child := not os.fork():
                    try:
                        mem.add("child", "wrote", "x")
                    except StoreError as error:
                        print("forked inside a batch" in str(error), mem.facts() == [], flush=True)
                else:
                    os.wait()
                    mem.add("parent", "wrote", "after")
        except StoreError as error:
            print("only its parent" in str(error))
            sys.exit()
        print(*sorted(fact.object for fact in mem.facts()), mem.verify().ok)
    """
    assert python(code, request.getfixturevalue(place)).split() == ["True"] * 3 + ["after", "before", "True"]


def test_many_open_stores_share_a_few_descriptors(tmp_path):
    if not os.path.isdir("/dev/fd"):
        pytest.skip("this needs /dev/fd")
    before = len(os.listdir("/dev/fd"))
    stores = [Memory() for _ in range(60)]
    for mem in stores:
        mem.add("a", "r", "b")
    assert len(os.listdir("/dev/fd")) - before < 80
    assert [len(mem.facts()) for mem in stores] == [1] * 60

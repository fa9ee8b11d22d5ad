"""One memory on several hosts. Each host is a cache folder of its own."""

import json
import logging
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest

from graphmem import InputError, Memory, StoreError
from graphmem.ledger import postgres
from graphmem.values import times
from tests.ledger.test_model_based import DEFINITIONS, KINDS, LENGTHS, OBJECTS, SUBJECTS, World
from tests.postgres import PASSWORD, Proxy, free_port
from tests.support import command, files_with, log_of, objects, years

ACTIVE = "MATCH (s)-[f:FACT]->(o) WHERE active(f) RETURN o.name"


@pytest.fixture
def host(url, cache):
    with ExitStack() as stack:
        yield lambda name, through=url, **more: stack.enter_context(Memory(through, cache=cache / name, **more))


@pytest.fixture
def proxy(cluster, url):
    with closing(Proxy(cluster.port)) as opened:
        opened.url = cluster.url(opened.port) + "?sslmode=disable"
        yield opened


def test_every_read_sees_what_another_host_has_acknowledged(host):
    a, b = host("a"), host("b")
    a.add("Alice", "lives_in", "London", valid_from="2020")
    assert b.cypher(ACTIVE) == [{"o.name": "London"}]
    assert years(b.add("Alice", "lives_in", "Berlin", valid_from="2024").superseded) == "London 2020..2024"
    assert a.cypher(ACTIVE) == [{"o.name": "Berlin"}]
    said = a.observe("I moved to Lisbon.", speaker="Alice")
    assert b.recall("Where does Alice live?").evidence[0].id == said.id
    assert objects(host("late").facts()) == ["Lisbon"] and a.verify().ok and b.verify().ok


@pytest.mark.parametrize("case", range(4))
@pytest.mark.slow
def test_hosts_that_take_turns_match_the_reference(host, case):
    chance, hosts = random.Random(case), [host(name) for name in "abc"]
    world = World(hosts[0])
    for _ in range(60):
        world.mem, roll = chance.choice(hosts), chance.random()
        if world.ids and roll < 0.1:
            world.retract(chance.randrange(99))
        elif world.ids and roll < 0.15:
            world.toggle_forgotten(chance.randrange(99))
        elif world.ids and roll < 0.2:
            world.toggle_merge(chance.choice(["anne", "z"]))
        else:
            slot = [chance.choice(each) for each in (SUBJECTS, list(DEFINITIONS), OBJECTS)]
            world.say(*slot, chance.randint(2001, 2010), chance.choice(LENGTHS), 2020, chance.choice(KINDS))
    for world.mem in hosts:
        for known in world.commits:
            world.check(known, cypher=known == max(world.commits))


@pytest.mark.parametrize("days", [400, -400])
def test_a_host_with_a_wrong_clock_records_by_the_servers(host, monkeypatch, days):
    a, b, true = host("a"), host("b"), times.now
    first = a.add("Alice", "lives_in", "London")
    with monkeypatch.context() as patch:
        patch.setattr(times, "now", lambda: true() + days * 86_400_000_000)
        second = b.add("Alice", "lives_in", "Berlin")
        assert objects(b.facts()) == ["Berlin"]
    third = a.add("Alice", "lives_in", "Oslo")
    assert first.recorded_at < second.recorded_at < third.recorded_at < datetime.now(UTC) + timedelta(seconds=5)
    assert objects(b.history()) == ["London", "Berlin", "Oslo"]


def test_an_open_batch_holds_up_only_the_writers_of_its_own_namespace(host):
    a, b, reader, beside = host("a"), host("b"), host("a"), host("a", namespace="other")
    b.add("s", "r", 0)
    with ThreadPoolExecutor() as threads:
        with a.batch():
            a.add("s", "r", 1)
            waiting = threads.submit(b.add, "s", "r", 3)
            assert threads.submit(beside.add, "s", "r", "elsewhere").result(20)
            assert objects(threads.submit(reader.facts).result(20)) == [0]
            with pytest.raises(StoreError, match="batch open"):
                reader.add("s", "r", 9)
            a.add("s", "r", 2)
            assert not waiting.done()
        waiting.result(20)
    assert [claim.object for claim in host("c").claims()] == [0, 1, 2, 3]
    assert a.namespaces() == ["default", "other"]


def test_a_follower_skips_nothing_while_writers_race(host):
    writers, follower = [host(name) for name in "abc"], host("follower")

    def write(mem, number):
        receipt = mem.add("s", "r", number)
        assert receipt.id in [claim.id for claim in follower.claims()]

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(write, writers * 30, range(90)))
    assert sorted(objects(follower.facts())) == list(range(90))


def test_erasure_reaches_the_server_at_once_and_a_follower_before_it_answers(host, cluster, cache):
    a, b, asleep = host("a"), host("b"), host("asleep")
    a.observe("Zqxjkv Wombat lives in Leeds.")
    a.add("Bob", "likes", "tea")
    for mem in (b, asleep):
        assert mem.recall("zqxjkv").evidence and len(mem.cypher(ACTIVE)) == 2
    asleep.close()
    assert a.erase(entity="Zqxjkv Wombat").uncleared == ()
    assert not [body for (body,) in cluster.sql("SELECT body FROM graphmem.log") if b"qxjkv" in body]
    assert files_with(cache / "a", "qxjkv") == [] and files_with(cache / "b", "qxjkv")
    a.add("Bob", "likes", "jazz")
    for name, mem in (("b", b), ("asleep", host("asleep"))):
        assert sorted(objects(mem.facts())) == ["jazz", "tea"] and files_with(cache / name, "qxjkv") == []
        assert not mem.recall("zqxjkv").evidence and len(mem.cypher(ACTIVE)) == 2 and mem.verify().ok


def test_a_follower_that_dies_while_it_erases_finishes_next_time(host, cache, monkeypatch):
    a, b = host("a"), host("b")
    claim = a.add("Alice", "secret", "zqxjkv")
    b.facts()
    a.erase(claim)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("graphmem.upkeep.following.clear_copies", lambda ledger: 1 / 0)
        b.facts()
    assert files_with(cache / "b", "zqxjkv")
    assert host("b").facts() == [] and files_with(cache / "b", "zqxjkv") == []


def test_clearing_reaches_every_host(host, cluster, cache):
    a, b = host("a"), host("b")
    a.add("Alice", "secret", "zqxjkv", id="one")
    assert b.cypher(ACTIVE)
    a.clear()
    assert cluster.sql("SELECT count(*) FROM graphmem.log") == [(0,)] and a.namespaces() == []
    for number in range(3):
        a.add("Bob", "likes", number, id="one" * (number + 1))
    assert len(b.cypher(ACTIVE)) == 3 and files_with(cache, "zqxjkv") == [] and b.verify().ok


@pytest.mark.parametrize("marker", [b"FOR UPDATE", b"COPY", b"; COMMIT"])
def test_a_connection_that_is_lost_before_the_commit_stores_nothing(host, proxy, marker):
    mem = host("a", proxy.url)
    mem.add("s", "r", 1)
    proxy.cut_at(marker, delivered=False, stay_down=marker == b"FOR UPDATE")
    with pytest.raises(StoreError, match=r"no connection to postgresql://tester@127.*nothing of this call was stored"):
        mem.add("s", "r", 2)
    proxy.is_down = False
    assert objects(mem.facts()) == [1]
    mem.add("s", "r", 2)
    assert [claim.object for claim in host("b").claims()] == [1, 2]


def test_a_commit_whose_answer_is_lost_is_found_again(host, proxy):
    mem = host("a", proxy.url)
    proxy.cut_at(b"; COMMIT", delivered=True)
    receipt = mem.add("s", "r", 1)
    assert proxy._cut is None and [claim.id for claim in host("b").claims()] == [receipt.id]


@pytest.mark.parametrize("delivered", [True, False])
@pytest.mark.parametrize("write", ["add", "observe", "batch", "step"])
@pytest.mark.slow
def test_a_write_in_doubt_is_stored_once_when_it_is_made_again(host, proxy, monkeypatch, write, delivered):
    monkeypatch.setattr(postgres, "_ASKING", 0.3)
    mem, other = host("a", proxy.url), host("b")
    mem.record("Go.", id="run")

    def batch():
        with mem.batch():
            mem.add("s", "r", "marker")
            mem.add("s", "r", "other")

    again = {
        "add": lambda: mem.add("s", "r", "marker"),
        "observe": lambda: mem.observe("A marker."),
        "batch": batch,
        "step": lambda: mem.resume("run").step("look", "marker"),
    }[write]

    def count():
        return sum("marker" in str(entry.body) for entry in log_of(other))

    proxy.cut_at(b"; COMMIT", delivered, stay_down=True)
    with pytest.raises(StoreError, match="may or may not be stored; make the same call again"):
        again()
    with pytest.raises(StoreError, match="no connection"):
        again()
    assert count() == delivered
    proxy.is_down = False
    again()
    assert count() == 1
    again()  # now it is meant
    assert count() == 2


def test_passwords_stay_out_of_messages_logs_and_the_cache(url, cluster, cache, cli, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "graphmem")
    with Memory(url) as mem:
        mem.observe("Zqxjkv lives in Leeds.")
        shown = [repr(mem), mem.status(), mem.path, mem.explore()._repr_html_(), *cache.rglob("*")]
    wrong = [
        url.replace("tester:", "tester:x"),
        cluster.url(free_port()),
        f"{url}_absent",
        url.replace("s3cret-", "s3cret@"),
        url.replace("s3cret-", "s3cret/"),
        url.replace("s3cret-", "s3cret%"),
        f"{url}?nonsense=1",
        url.replace("postgresql", "postgresql+psycopg"),
    ]
    for each in wrong:
        with pytest.raises((StoreError, InputError)) as raised:
            Memory(each)
        assert raised.value.__cause__ is None
        shown += [raised.value, cli("status", each)]
    shown += [cli("status", url), cli("inspect", url), cli(url), cli("status", "x", url), caplog.text]
    assert "hunter2" not in str(list(map(str, shown))) and files_with(cache, PASSWORD) == []
    assert "wrote entries" in caplog.text and "qxjkv" not in caplog.text


def test_a_store_moves_to_the_server_and_back(url, store, tmp_path, cli):
    for name in ("default", "团队", "a\0b"):
        with Memory(store, namespace=name) as mem:
            mem.ingest("examples/data/team.csv")
            mem.erase(mem.observe(f"I live in Leeds, {name}."))
    assert cli("status", url)[0] == 1
    assert cli("export", store, tmp_path / "out.jsonl")[0] == cli("import", url, tmp_path / "out.jsonl")[0] == 0
    assert cli("export", url, tmp_path / "back.jsonl")[0] == cli("backup", url, tmp_path / "copy")[0] == 0
    assert cli("export", tmp_path / "copy", tmp_path / "copy.jsonl")[0] == cli("verify", url)[0] == 0
    assert len({(tmp_path / f"{name}.jsonl").read_text() for name in ("out", "back", "copy")}) == 1
    assert cli("import", url, tmp_path / "out.jsonl")[1] == "entries imported: 0\n"


def test_a_server_that_has_lost_entries_or_is_damaged_is_not_followed(host, cluster):
    a = host("a")
    for number in range(3):
        a.add("s", "r", number)
    cluster.sql("DELETE FROM graphmem.log WHERE seq = 4; UPDATE graphmem.namespaces SET seq = 3")
    with pytest.raises(StoreError, match="restore from a backup"):
        a.facts()
    with Memory(a.path) as kept:
        assert len(kept.facts()) == 3
    cluster.sql("UPDATE graphmem.log SET body = '{}' WHERE seq = 3")
    with pytest.raises(StoreError, match=r"entry 3 .* checksum"):
        host("b").facts()
    cluster.sql("UPDATE graphmem.store SET format = 99")
    with pytest.raises(StoreError, match="format 99"):
        host("c")


WRITER = """
    import json, sys, time
    from graphmem import Memory, StoreError

    url, cache, name = sys.argv[1:]
    mem = Memory(url, cache=cache)
    for number in range(120):
        while True:
            try:
                receipt = mem.add(f"p{number % 7}", "lives_in", f"{name} {number}", id=f"{name} {number}" if name < "c" else None)
                break
            except StoreError:
                time.sleep(0.05)
        print(json.dumps([receipt.id, f"{name} {number}"]), flush=True)
"""


@pytest.mark.slow
def test_four_writers_end_alike_though_one_is_killed_and_the_server_crashes(host, url, cache, cluster):
    watcher = host("watcher")
    writers = [subprocess.Popen(command(WRITER, url, cache / n, n), stdout=subprocess.PIPE, text=True) for n in "abcd"]
    early = [writer.stdout.readline() for writer in writers for _ in range(5)]
    writers[0].kill()
    cluster.crash()
    try:
        assert all(writer.poll() is None for writer in writers[1:])
        time.sleep(0.3)
    finally:
        cluster.start()
    lines = early + [line for writer in writers for line in writer.stdout.read().splitlines()]
    assert [writer.wait() for writer in writers] == [-9, 0, 0, 0]
    stored = {claim.id: claim.object for claim in watcher.claims()}
    assert dict(map(json.loads, lines)).items() <= stored.items() and len(lines) >= 365
    assert len(set(stored.values())) == len(stored) <= len(lines) + 1
    for mem in map(host, "abcd"):
        assert log_of(mem) == log_of(watcher) and mem.history() == watcher.history() and mem.verify().ok


def test_a_write_in_doubt_is_known_after_other_writes_and_only_once(host, proxy, monkeypatch):
    monkeypatch.setattr(postgres, "_ASKING", 0.3)
    mem = host("a", proxy.url)
    mem.add("s", "r", 0)
    proxy.cut_at(b"; COMMIT", delivered=True, stay_down=True)
    with pytest.raises(StoreError):
        mem.add("s", "r", 1)
    proxy.is_down = False
    for value in (2, 1, 3, 1):
        mem.add("s", "r", value)
    assert [claim.object for claim in mem.claims()] == [0, 1, 2, 3, 1]

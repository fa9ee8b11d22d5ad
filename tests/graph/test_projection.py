import logging
import random
import shutil

import pytest

from graphmem import Memory
from graphmem.graph import projection
from tests.support import chat, python, saved


def current(mem):
    return sorted(row["object"] for row in mem.query("active_facts"))


@pytest.fixture
def builds(caplog):
    caplog.set_level(logging.DEBUG, "graphmem")
    return lambda: sum("built a graph" in message for message in caplog.messages)


def cached_store(store, value):
    with Memory(store) as mem:
        mem.add("job", "status", value)
        assert current(mem) == [value]
    return next(store.glob("graph-cache/*/graph"))


def test_a_reopened_store_catches_up_from_its_cache(store, builds):
    cached_store(store, "first")
    for value in ("second", "third"):
        with Memory(store) as mem:
            mem.add("job", "status", value)
            assert current(mem) == [value]
    assert builds() == 1


@pytest.mark.slow
def test_a_file_that_checkpoints_have_bloated_is_built_anew(durable, store, builds, monkeypatch):
    monkeypatch.setattr(projection, "CHANGES_PER_CHECKPOINT", 10)
    for number in range(20):
        durable.add("job", "status", number)
        assert current(durable) == [str(number)]
    assert builds() == 1
    monkeypatch.setattr(projection, "MAX_EXCESS_BYTES", -3 * durable._graph()._state.built)
    for number in range(20, 25):
        durable.add("job", "status", number)
        assert current(durable) == [str(number)]
    assert builds() > 1 and durable.verify().ok


@pytest.mark.parametrize(
    "damage", ["deleted", "truncated", "overwritten", "foreign", "leftover WAL", "bad stamp", "a file"]
)
def test_a_damaged_cache_rebuilds_by_itself(store, tmp_path, damage):
    graph = cached_store(store, "ours")
    if damage in ("deleted", "a file"):
        shutil.rmtree(store / "graph-cache")
        if damage == "a file":
            (store / "graph-cache").write_text("in the way")
    elif damage == "foreign":
        shutil.rmtree(graph.parent)
        shutil.move(cached_store(tmp_path / "other", "theirs").parent, graph.parent)
    else:
        target = {"leftover WAL": graph.with_name("graph.wal"), "bad stamp": graph.with_name("stamp.json")}.get(
            damage, graph
        )
        target.write_bytes(graph.read_bytes()[:5000] if damage == "truncated" else b"\xff" * graph.stat().st_size)
    with Memory(store) as mem:
        assert current(mem) == ["ours"]


def test_a_restored_log_does_not_meet_the_graph_of_its_lost_future(store, tmp_path):
    cached_store(store, "shared past")
    shutil.copy(store / "log.sqlite", tmp_path / "saved")
    cached_store(store, "lost future")
    shutil.copy(tmp_path / "saved", store / "log.sqlite")
    cached_store(store, "other future")


@pytest.mark.slow
def test_catching_up_in_small_steps_gives_what_a_rebuild_gives(durable, tmp_path, builds, monkeypatch):
    monkeypatch.setattr(projection, "CHANGES_PER_CHECKPOINT", 150)
    chance, claims, steps = random.Random(5), [], []
    for number in range(150):
        subject = f"s{chance.randrange(4)}"
        if number % 10 == 9:
            steps.append(
                ("get_box", {"box_id": "box-1"}, {"box_id": "box-1", "size": number, "next_id": f"b{number}x"})
            )
            durable.ingest(saved(tmp_path, {"id": "r", "reward": number % 3 / 2, "messages": chat(*steps)}))
        elif number % 7 == 6:
            durable.retract(chance.choice(claims))
        elif number % 31 == 30:
            durable.set_type(subject, f"type {number}")
        else:
            claims.append(durable.add(subject, "status", chance.choice("xyz"), valid_from=chance.randint(2000, 2020)))
        durable.cypher("RETURN 1")
    assert builds() == 1 and durable.verify().problems == ()


@pytest.mark.slow
def test_a_thousand_namespaces_in_turn_need_few_files_and_little_memory(store):
    printed = python(
        """
        import resource, sys
        from graphmem import Memory
        resource.setrlimit(resource.RLIMIT_NOFILE, (80, 80))
        kept, peaks = [], []
        for number in range(1000):
            kept.append(mem := Memory(sys.argv[1], namespace=f"tenant {number}"))
            mem.add("s", "is", number)
            if number % 25 == 0:
                assert mem.query("active_facts")[0]["object"] == str(number)
                peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        print(kept[0].query("active_facts")[0]["object"], peaks[-1] / peaks[19] < 1.3)
        """,
        store,
    )
    assert printed == "0 True"


def test_cypher_works_under_an_address_space_limit(store):
    code = """
        import resource, sys
        resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
        from graphmem import Memory
        mem = Memory(sys.argv[1]); mem.add("s", "r", "o")
        print(len(mem.query("active_facts")), len(mem.as_of().query("active_facts")))
    """
    assert python(code, store) == "1 1"


def test_a_rebuild_spells_awkward_text_as_a_catch_up_does(mem):
    mem.cypher("RETURN 1")
    texts = [
        'a,"b"',
        "line\nbreak\r\n.",
        "nul\0byte",
        "\\u0000",
        "NULL",
        "团队 😀",
        '"observation":',
        "x" * 6000,
        "%d %w",
    ]
    for text in texts:
        mem.add(text, text, text, source=text)
        mem.add("s", "r", text, source="", status="planned")
        mem.add("s", "r", len(text) / 2)
        mem.cypher("RETURN 1")
    said = "MATCH (e:Observation) WHERE e.speaker = $text RETURN e.text AS text"
    assert mem.as_of().cypher(said, {"text": texts[0]}) == [{"text": " ".join([texts[0]] * 3)}]
    assert mem.verify().problems == ()

import sqlite3
from contextlib import closing

import pytest

from graphmem import Memory
from graphmem.values.resources import EXAMPLES


@pytest.fixture
def history(store):
    with Memory(store) as mem:
        mem.ingest([EXAMPLES / "team.csv", EXAMPLES / "incident.json"])
        return mem.history()


def tamper(store, sql):
    with closing(sqlite3.connect(store / "log.sqlite", isolation_level=None)) as db:
        return db.execute(sql).fetchall()


def assert_repaired(cli, store, history, named):
    status, printed, _ = cli("verify", store)
    assert status == 1 and named in printed
    assert cli("verify", store, "--repair")[0] == 0
    assert cli("verify", store)[:2] == (0, "default: ok\n")
    with Memory(store) as mem:
        assert mem.history() == history


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("DELETE FROM facts WHERE relation = 'likes'", "tables: facts"),
        ("UPDATE former_facts SET valid_to = 5", "tables: former_facts"),
        ("UPDATE entities SET name = 'Mallory' WHERE name = 'Alice'", "tables: entities"),
        ("UPDATE namespaces SET floor = 0", "tables: namespaces"),
        ("DROP TABLE merges", "file: the table or index merges is missing"),
    ],
)
def test_damage_to_a_table_is_named_and_repaired(cli, store, history, sql, named):
    tamper(store, sql)
    assert_repaired(cli, store, history, named)


def test_an_unreadable_page_of_a_derived_table_is_repaired(cli, store, history):
    ((page,),) = tamper(store, "SELECT rootpage FROM sqlite_master WHERE name = 'facts'")
    with (store / "log.sqlite").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xee" * 4096)
    assert_repaired(cli, store, history, "file: ")


def drift(engine):
    engine.run("MATCH ()-[f:FACT {relation: 'likes'}]->() DELETE f")


def test_a_graph_that_has_drifted_is_named_and_repaired(cli, store, history):
    with Memory(store) as mem, mem._graph().current() as graph:
        graph.engine.call(drift)
    assert_repaired(cli, store, history, "graph: FACT")


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("UPDATE log SET body = replace(body, 'jazz', 'jaws')", "does not match its checksum"),
        ("DELETE FROM log WHERE body LIKE '%jazz%'", "are missing"),
        ("DELETE FROM log WHERE position = (SELECT max(position) FROM log)", "are missing"),
    ],
)
def test_damage_to_the_log_is_named_and_never_spread(cli, store, history, sql, named):
    tamper(store, sql)
    status, printed, _ = cli("verify", store, "--repair")
    assert status == 1 and named in printed and "restore a backup" in printed
    with Memory(store) as mem:
        assert mem.history() == history

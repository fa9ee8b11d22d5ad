"""What was public stays, and what was stored opens."""

import json
import shutil

import pytest

import graphmem
from graphmem import Memory
from graphmem.ledger.bodies import BODIES
from graphmem.ledger.database import FORMAT
from tests.release.fixtures import HERE, NAMESPACES, answers, fill
from tests.release.surface import PINNED, surface
from tests.support import log_of, objects, python

RELEASED = sorted(int(folder.name.removeprefix("format-")) for folder in HERE.glob("format-*"))


def test_the_public_surface_is_as_pinned():
    assert surface() == PINNED.read_text().splitlines(), "it may only grow; see CONTRIBUTING.md"


def test_each_public_name_is_imported_on_first_use():
    code = "import sys, graphmem; print([name for name in sys.modules if name.startswith('graphmem.')])"
    assert python(code) == "[]"
    assert [name for name in graphmem.__all__ if getattr(graphmem, name).__name__ != name] == []


def within(stored, found):
    """A later version may give more fields."""
    if isinstance(stored, dict) and isinstance(found, dict):
        return {key: within(stored[key], value) for key, value in found.items() if key in stored}
    if isinstance(stored, list) and isinstance(found, list) and len(stored) == len(found):
        return list(map(within, stored, found))
    return found


def corrected(answers):
    """0.1.0 gave the time of import as the time of a run whose log has none, and of its steps."""
    for namespace in answers.values():
        for run, steps in zip(namespace["runs"], namespace["steps"], strict=True):
            if run["id"] == "checkout-outage":
                run["started_at"] = None
                for step in steps:
                    step["at"] = None
    return answers


@pytest.mark.parametrize("format", RELEASED)
@pytest.mark.parametrize("kind", ["store", "export", "postgres"])
def test_what_each_format_stored_opens_whole(format, kind, store, request):
    fixture = HERE / f"format-{format}"
    if kind == "store":
        shutil.copytree(fixture / "store", store)
    elif kind == "export":
        with Memory(store) as mem:
            mem.import_(fixture / "export.jsonl")
    else:
        store = request.getfixturevalue("url")
        request.getfixturevalue("cluster").sql((fixture / "postgres.sql").read_text())
    stored = corrected(json.loads((fixture / "answers.json").read_text(encoding="utf-8")))
    for namespace in NAMESPACES:
        with Memory(store, namespace=namespace, create=False) as mem:
            assert within(stored[namespace], answers(mem)) == stored[namespace] and mem.verify().ok
    with Memory(store) as mem:
        assert mem.status()["format"] == FORMAT
        assert mem.recall("Do I still live in Seattle?").corrections[0].now == "Denver"
        mem.restore("forgotten")
        assert "tea" in objects(mem.facts("Bob", "likes"))
        assert objects(mem.add("Ali", "works_at", "Corvid").superseded)[-1] == 4471


def test_every_format_before_the_present_one_has_fixtures():
    assert RELEASED in (list(range(1, FORMAT)), list(range(1, FORMAT + 1)))


def test_the_next_fixtures_will_have_every_kind_of_entry_and_survive_an_export(mem, tmp_path, monkeypatch):
    monkeypatch.chdir(HERE.parents[1])
    fill(mem, tmp_path)
    assert {entry.op for entry in log_of(mem)} == BODIES.keys()
    mem.export(tmp_path / "log.jsonl")
    with Memory() as copy:
        copy.import_(tmp_path / "log.jsonl")
        assert answers(copy) == answers(mem)


def test_an_older_host_is_kept_from_a_shared_log_that_this_one_has_opened(url, cluster):
    cluster.sql((HERE / "format-1" / "postgres.sql").read_text())
    Memory(url).close()
    assert cluster.sql("SELECT format FROM graphmem.store") == [(FORMAT,)]


def test_a_store_of_format_1_is_read_where_it_cannot_be_migrated(store):
    shutil.copytree(HERE / "format-1" / "store", store)
    code = """
        import sys
        from graphmem import Memory, StoreError
        from tests.support import unwritable
        with Memory() as warm:  # loads all that is needed, while this user may still read it
            warm.add("a", "r", "b"), warm.verify()
        with unwritable(sys.argv[1]) as folder, Memory(folder) as mem:
            print(mem.facts("Dana", "likes")[0].object)
            try:
                mem.add("a", "r", "b")
            except StoreError as error:
                print("read-only" in str(error))
    """
    assert python(code, store, cwd=HERE.parents[1]).split() == ["chess", "True"]


def test_a_restore_that_format_1_logged_for_a_retracted_claim_still_does_nothing(mem):
    mem.retract(claim := mem.add("Ann", "likes", "tea"))
    with mem._ledger.write() as tx:
        tx.append("restore", {"target": claim.id})
    assert mem.facts() == []

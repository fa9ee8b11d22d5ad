"""What was public stays, and what was stored opens."""

import json
import shutil

import pytest

import graphmem
from graphmem import Memory
from graphmem.ledger.bodies import BODIES
from graphmem.ledger.database import FORMAT
from tests.release.fixtures import HERE, NAMESPACES, answers
from tests.release.surface import PINNED, surface
from tests.support import log_of, objects, python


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


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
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
    stored = json.loads((fixture / "answers.json").read_text(encoding="utf-8"))
    for namespace in NAMESPACES:
        with Memory(store, namespace=namespace, create=False) as mem:
            assert within(stored[namespace], answers(mem)) == stored[namespace] and mem.verify().ok
    with Memory(store) as mem:
        assert format < FORMAT or {entry.op for entry in log_of(mem)} == BODIES.keys()
        assert mem.recall("Do I still live in Seattle?").corrections[0].now == "Denver"
        mem.restore("forgotten")
        assert "tea" in objects(mem.facts("Bob", "likes"))
        assert objects(mem.add("Ali", "works_at", "Corvid").superseded)[-1] == 4471

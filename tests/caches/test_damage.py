import logging
import os
import random
import shutil

import pytest

from graphmem import Memory
from graphmem.graph import projection
from graphmem.recall import vectors
from tests.caches.filled import Hashed, fill, opened, queried, searched
from tests.support import files_with

PAGE = 4096
ROUNDS = 6 * int(os.environ.get("GRAPHMEM_EFFORT", 1))
FILES = {
    "graph": ("graph-cache/*/graph", queried),
    "stamp": ("graph-cache/*/stamp.json", queried),
    "vectors": ("search-cache/1.sqlite", searched),
    "words": ("search-cache/*-words", searched),
    "usearch": ("search-cache/*.usearch", searched),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A closed store with every kind of cache file, and what was answered as they were built."""
    store = tmp_path_factory.mktemp("original")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vectors, "MAX_EXACT_VECTORS", 20)
        patch.setattr(projection, "MIN_ENTRIES_ON_DISK", 1)
        with opened(store) as mem:
            fill(mem)
            answers = {queried: queried(mem), searched: searched(mem)}
        yield store, answers


@pytest.fixture
def expected(original, store):
    shutil.copytree(original[0], store)
    return original[1]


def overwrite(file, chance):
    """Damage a page that is in use, and keep the file's size and times."""
    content, status = file.read_bytes(), file.stat()
    start = chance.choice(
        [start for start in range(0, len(content), PAGE) if any(content[start : start + PAGE])] or [0]
    )
    page = bytearray(content[start : start + PAGE])
    way = chance.choice(["zeros", "noise", "bits", "bits"])
    if way == "bits":
        page[chance.choice([place for place, byte in enumerate(page) if byte] or [0])] ^= 1
    else:
        page = bytes(len(page)) if way == "zeros" else chance.randbytes(len(page))
    with file.open("r+b") as out:
        out.seek(start)
        out.write(page)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_whole_caches_are_reused(store, expected, caplog):
    caplog.set_level(logging.DEBUG, "graphmem")
    before = {file: file.stat().st_mtime_ns for file in store.glob("search-cache/*")}
    with opened(store) as mem:
        assert {ask: ask(mem) for ask in expected} == expected
    assert caplog.messages == []
    assert {file: file.stat().st_mtime_ns for file in store.glob("search-cache/*")} == before


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_page_changes_no_answer(store, expected, name):
    (pattern, ask), chance = FILES[name], random.Random(name)
    for _ in range(ROUNDS * (5 if name == "vectors" else 1)):
        if name == "vectors":  # else they are not read
            next(store.glob("search-cache/*.usearch")).unlink()
        overwrite(next(store.glob(pattern)), chance)
        with opened(store) as mem:
            assert ask(mem) == expected[ask]


@pytest.mark.parametrize("name", FILES)
def test_damage_while_a_cache_is_open_changes_no_answer(store, expected, name):
    (pattern, ask), chance = FILES[name], random.Random(name)
    with opened(store) as mem:
        mem.cypher("RETURN 1")  # the engine has opened its file, but has read little of it
        mem.brief()
        for _ in range(ROUNDS):
            overwrite(next(store.glob(pattern)), chance)
        assert ask(mem) == expected[ask]
    with opened(store) as mem:
        assert ask(mem) == expected[ask]


def test_a_graph_that_is_damaged_before_it_closes_is_not_stamped_as_whole(store, expected):
    with opened(store) as mem:
        mem.cypher("RETURN 1")
        file = next(store.glob("graph-cache/*/graph"))
        file.write_bytes(bytes(file.stat().st_size))
    with opened(store) as mem:
        assert queried(mem) == expected[queried]


@pytest.mark.parametrize("way", ["cut", "emptied", "swapped"])
def test_a_file_that_is_cut_short_or_of_the_wrong_kind_is_made_again(store, expected, way):
    patterns = [pattern for pattern, _ in FILES.values()] + ["graph-cache/*.lock"]
    if way == "swapped":
        patterns += ["graph-cache/1-*-0", "graph-cache", "search-cache"]
    for pattern in patterns:
        path = next(store.glob(pattern))
        if way != "swapped":
            os.truncate(path, path.stat().st_size // 2 if way == "cut" else 0)
        elif path.is_dir():
            shutil.rmtree(path)
            path.write_text("in the way")
        else:
            path.unlink()
            (path / "in the way").mkdir(parents=True)
        if pattern.endswith(".sqlite"):
            next(store.glob("search-cache/*.usearch")).unlink()
        ask = queried if pattern.startswith("graph") else searched
        with opened(store) as mem:
            assert ask(mem) == expected[ask]
        assert [name for name, (each, _) in FILES.items() if not any(map(os.path.isfile, store.glob(each)))] == []


def test_one_bad_page_costs_few_of_the_vectors(store, expected):
    next(store.glob("search-cache/*.usearch")).unlink()
    with (store / "search-cache/1.sqlite").open("r+b") as file:
        file.seek(5 * PAGE)
        file.write(bytes(PAGE))
    with Memory(store, embedder=(embedder := Hashed())) as mem:
        mem.index()
    assert 0 < embedder.embedded < 60


@pytest.mark.parametrize("name", ["vectors", "words", "usearch"])
def test_verify_names_a_damaged_search_file_and_repair_mends_it(store, expected, name):
    file = next(store.glob(FILES[name][0]))
    content = bytearray(file.read_bytes())
    content[-20] ^= 1
    file.write_bytes(content)
    with opened(store) as mem:
        assert mem.verify().problems == (f"search: {file.name} is damaged",)
        assert mem.verify(repair=True).ok
        assert mem.verify().problems == ()
        assert searched(mem) == expected[searched]


def test_erasure_reaches_a_damaged_cache(store, expected):
    with opened(store) as mem:
        said = mem.observe("zqxjkv")
        mem.recall("amber")
        for number in range(10):
            mem.observe(f"so that the index is saved again {number}")
        mem.recall("amber")
        assert files_with(store / "search-cache", "qxjkv") != []
        for file in store.glob("search-cache/*"):
            with file.open("r+b") as out:
                out.write(bytes(100))
        assert mem.erase(said).uncleared == ()
        assert files_with(store, "qxjkv") == []

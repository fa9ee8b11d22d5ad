import shutil
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from graphmem import GraphmemWarning, Memory
from graphmem.recall import index


class Counting:
    name = "counting"

    def __init__(self):
        self.seen = []

    def embed(self, texts):
        self.seen += texts
        return [vector(text) for text in texts]


def vector(text):
    found = np.random.default_rng(zlib.crc32(text.encode())).normal(size=1024).astype(np.float32)
    return found / np.linalg.norm(found)


def holding(store, needle):
    return [file.name for file in store.rglob("*") if file.is_file() and needle in file.read_bytes()]


def texts(mem, question):
    return [item.text for item in mem.recall(question).evidence]


@pytest.mark.parametrize("by", ["id", "claim", "entity"])
def test_erasure_reaches_the_text_index_and_the_vectors(store, by):
    secret, embedder = "Zqxjkv Wombat lives in Leeds.", Counting()
    with Memory(store, embedder=embedder) as mem, Memory(store, embedder=Counting()) as other:
        mem.observe("An ordinary note.")
        said = mem.observe(secret)
        assert texts(mem, "zqxjkv") == texts(other, "zqxjkv") == [secret]
        needles = [b"qxjkv", vector(secret).astype(np.float16).tobytes()[:32]]
        assert all(any(name.startswith("1.sqlite") for name in holding(store, needle)) for needle in needles)
        receipt = (
            mem.erase(entity="Zqxjkv Wombat") if by == "entity" else mem.erase(said if by == "id" else said.claims[0])
        )
        assert receipt.uncleared == ()
        assert [holding(store, needle) for needle in needles] == [[], []]
        assert texts(mem, "zqxjkv") == texts(other, "zqxjkv") == []
        assert texts(mem, "ordinary") == ["An ordinary note."]
        assert embedder.seen.count("An ordinary note.") == 1


def test_a_text_is_embedded_once_by_recall_and_never_by_a_write(store):
    for expected in (["one", "q"], ["q"]):
        with Memory(store, embedder=(embedder := Counting())) as mem:
            mem.observe("one", id="1")
            assert embedder.seen == []
            mem.recall("q")
            assert embedder.seen == expected


def test_a_backlog_is_found_by_words_until_it_is_indexed(monkeypatch):
    monkeypatch.setattr(index, "MAX_EMBEDDED_PER_RECALL", 2)
    with Memory(embedder=(embedder := Counting())) as mem:
        for word in "alpha beta gamma delta omega".split():
            mem.observe(word)
        with pytest.warns(GraphmemWarning, match="3 texts have no vector yet"):
            assert texts(mem, "Alpha") == ["alpha"]
        mem.index(progress=lambda *done: embedder.seen.append(done))
        assert embedder.seen == ["omega", "delta", "Alpha", "gamma", "beta", "alpha", (3, 3)]


def test_it_follows_another_process_and_keeps_namespaces_apart(store):
    with Memory(store, embedder=False) as mem, Memory(store, namespace="other", embedder=False) as other:
        other.observe("zebra elsewhere")
        assert texts(mem, "zebra") == []
        subprocess.run(
            [sys.executable, "-m", "graphmem", "observe", store, "zebra here"], check=True, capture_output=True
        )
        assert (texts(mem, "zebra"), texts(other, "zebra")) == (["zebra here"], ["zebra elsewhere"])


def test_threads_recall_their_own_writes(store):
    def work(number):
        with Memory(store, embedder=Counting()) as own:
            for turn, mem in enumerate([own, shared] * 5):
                mem.observe(f"w{number}x{turn}", speaker=f"s{number}x{turn}")
                assert texts(mem, f"w{number}x{turn}")[0] == f"w{number}x{turn}"

    with Memory(store, embedder=Counting()) as shared, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_a_damaged_cache_or_one_of_another_history_is_rebuilt(store, tmp_path):
    with Memory(store, embedder=False) as mem:
        mem.observe("first")
        mem.backup(tmp_path / "copy")
        mem.observe("zebra")
        assert texts(mem, "zebra") == ["zebra"]
    shutil.copytree(store / "search-cache", tmp_path / "copy" / "search-cache")
    with Memory(tmp_path / "copy", embedder=False) as copy:
        copy.observe("okapi")
        assert (texts(copy, "zebra"), texts(copy, "okapi")) == ([], ["okapi"])
    (store / "search-cache" / "1.sqlite").write_bytes(b"junk" * 5000)
    with Memory(store, embedder=False) as mem:
        assert texts(mem, "zebra") == ["zebra"]

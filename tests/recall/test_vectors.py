import zlib

import numpy as np
import pytest

from graphmem import Memory
from graphmem.recall import vectors
from graphmem.recall.vectors import Vectors


def cloud(count, seed=0):
    """Vectors that, like a model's, fill only a few of their dimensions."""
    found = np.random.default_rng(seed).normal(size=(count, 12)) @ np.random.default_rng(1).normal(size=(12, 96))
    return (found / np.linalg.norm(found, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture(params=[10**6, 500], ids=["exact", "usearch"])
def filled(request, monkeypatch):
    monkeypatch.setattr(vectors, "MAX_EXACT_VECTORS", request.param)
    held, points = Vectors(), cloud(6000)
    for start in range(0, 6000, 400):
        held.add(np.arange(start, start + 400), points[start : start + 400])
    assert held.is_exact == (request.param > 6000)
    return held, points


def test_the_nearest_are_found(filled):
    held, points = filled
    found = [
        len(set(held.nearest(asked, 10)[0]) & set(np.argsort(-(points @ asked))[:10])) for asked in cloud(30, seed=2)
    ]
    assert np.mean(found) >= (10 if held.is_exact else 9.5)
    assert held.get(77) @ points[77] == pytest.approx(1, abs=1e-3)
    assert held.get(6000) is held.get(-1) is None


@pytest.mark.parametrize("every", [1, 2, 50])
def test_a_filter_does_not_starve_the_search(filled, every):
    held, points = filled
    among, asked = np.arange(6100) % every == 0, cloud(1, seed=3)[0]
    true = np.append(points @ asked, np.zeros(100)) * among
    found = held.similarity(asked, among, also=[int(true.argmin())])
    wanted = [*np.argsort(-true)[:5], true.argmin()]
    assert found[wanted] == pytest.approx(true[wanted], abs=0.01)
    assert not found[~among].any()


class ByLastWord:
    name = "by last word"

    def embed(self, texts):
        return [cloud(1, seed=zlib.crc32(text.split()[-1].lower().replace("_", "").encode()))[0] for text in texts]


def test_a_graph_of_vectors_is_saved_reused_and_erased(store, monkeypatch):
    monkeypatch.setattr(vectors, "MAX_EXACT_VECTORS", 20)
    secret = vectors._quantised(np.array(ByLastWord().embed(["thing7"]), np.float16)).tobytes()

    def saved():
        return list((store / "search-cache").glob("*.usearch"))

    with Memory(store, embedder=ByLastWord()) as mem:
        ids = [mem.observe(f"About thing{number}").id for number in range(60)]
        assert mem.recall("thi_ng7").evidence[0].id == ids[7]  # by meaning: it shares no word
        assert [secret in file.read_bytes() for file in saved()] == [True]
    with Memory(store, embedder=ByLastWord()) as mem:
        added, add = [], Vectors.add
        monkeypatch.setattr(Vectors, "add", lambda held, places, new: added.extend(places) or add(held, places, new))
        late = mem.observe("About latecomers").id
        assert [mem.recall(word).evidence[0].id for word in ("thi_ng7", "late_comers")] == [ids[7], late]
        assert set(added) == {60}
        assert mem.erase(ids[7]).uncleared == ()
        assert saved() == []
        assert mem.recall("thi_ng8").evidence[0].id == ids[8]
        assert [secret in file.read_bytes() for file in saved()] == [False]
    saved()[0].write_bytes(saved()[0].read_bytes()[:999])
    with Memory(store, embedder=ByLastWord()) as mem:
        assert mem.recall("thi_ng9").evidence[0].id == ids[9]

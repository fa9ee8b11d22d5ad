"""A store whose caches have something in every file, and the answers that it gives."""

import random
import zlib

import numpy as np

from graphmem import Memory

WORDS = "amber birch cedar delta ember fjord grove heron inlet jade kelp lotus maple north otter pearl".split()


class Hashed:
    """A text's vector is the sum of one for each word."""

    name = "hashed"

    def __init__(self):
        self.embedded = 0

    def embed(self, texts):
        self.embedded += len(texts)
        return [sum(_vector(word) for word in text.lower().split()) for text in texts]


def _vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=64)


def opened(store, **options):
    return Memory(store, embedder=Hashed(), **options)


def fill(mem, texts=150):
    chance = random.Random(1)
    with mem.batch():
        for number in range(texts):
            mem.observe(" ".join([*chance.sample(WORDS, 4), f"n{number}"]), kind="note", observed_at="2024-01-01")
            mem.add(f"Person{chance.choice(WORDS)} Smith", "likes", f"thing {number}", valid_from="2020")


def searched(mem):
    recalled = [mem.recall(f"{word} n7 Person{word}", k=20, valid_at="2025") for word in WORDS[::4]]
    return [
        [[(item.text, round(item.score, 4)) for item in found.evidence] for found in recalled],
        [[fact.id for fact in found.facts] for found in recalled],
        [note.text for note in mem.brief(valid_at="2025").notes],
        [note.text for note in mem.observations()],
    ]


def queried(mem):
    return [
        sorted(map(repr, mem.cypher(query)))
        for query in (
            "MATCH (a)-[f:FACT]->(b) RETURN a.name, f.id, f.relation, f.valid_from, b.name",
            "MATCH (o:Observation) RETURN o.id, o.text, o.kind",
            "MATCH (o)-[s:SUPPORTS]->(e) RETURN o.id, s.fact, e.id",
        )
    ]

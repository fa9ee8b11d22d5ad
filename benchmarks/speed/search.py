"""Recall, and the vectors under it, on the public conversations."""

import json
import random
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice

import numpy as np

from benchmarks.datasets import DATA
from benchmarks.speed.measure import report, timed
from graphmem import Memory, MiniLM
from graphmem.recall.vectors import Vectors


def conversations():
    """LoCoMo's turns, as (speaker, text), and 200 of its questions."""
    samples = json.loads((DATA / "conversations" / "locomo.json").read_text())
    sessions = [turns for sample in samples for turns in sample["conversation"].values() if isinstance(turns, list)]
    questions = sorted({asked["question"] for sample in samples for asked in sample["qa"]})
    return [(turn["speaker"], turn["text"]) for turns in sessions for turn in turns], random.Random(0).sample(
        questions, 200
    )


def recall(folder, size):
    """The turns come round again until there are enough. Each question is new, so it is embedded."""
    turns, questions = conversations()
    (folder / "texts.json").write_text(json.dumps({"texts": list(islice(cycle(turns), size)), "questions": questions}))
    with Memory(folder / "recall") as mem:
        start = datetime(2024, 1, 1, tzinfo=UTC)
        seconds = [
            timed(mem.observe, text, speaker=speaker, observed_at=start + timedelta(minutes=n), thread=str(n // 20))
            for n, (speaker, text) in enumerate(islice(cycle(turns), size))
        ]
        report("observe", seconds)
        mem.index()
        mem.recall("What is there to warm up?")
        report("recall", [timed(mem.recall, question) for question in questions])


def vectors(folder, size):
    """A million texts would take hours to embed. So each vector is a real one, drawn towards two others."""
    turns, questions = conversations()
    model, chance = MiniLM(), np.random.default_rng(0)

    def unit(found):
        return (found / np.linalg.norm(found, axis=1, keepdims=True)).astype(np.float32)

    real, asked = unit(model.embed([text for _, text in turns])), unit(model.embed(questions))
    for count in (5_000, size):
        held, tops, adding = Vectors(), [], 0
        for start in range(0, count, 5_000):
            a, b, c = real[chance.integers(len(real), size=(3, 5_000))]
            block = unit(a + 0.5 * b + 0.3 * c)
            adding += timed(held.add, np.arange(start, start + 5_000), block)
            cosines = asked @ block.T
            best = np.argpartition(-cosines, 10)[:, :10]
            tops.append((best + start, np.take_along_axis(cosines, best, 1)))
        places, cosines = (np.hstack(each) for each in zip(*tops, strict=True))
        true = np.take_along_axis(places, np.argsort(-cosines)[:, :10], 1)
        seconds = [timed(held.nearest, vector, 10) for vector in asked]
        found = np.mean(
            [np.isin(held.nearest(vector, 10)[0], top).mean() for vector, top in zip(asked, true, strict=True)]
        )
        report(f"vector top 10 of {count:,}", seconds, note=f"recall {found:.3f}; built in {adding:.0f} s")

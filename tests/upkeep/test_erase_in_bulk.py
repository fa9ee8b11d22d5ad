"""Erasure passes most segments by. `verify` folds the whole log, and a store without segments shows what must go."""

import random
import re

import pytest

from graphmem import GraphmemError, Memory
from graphmem.ledger.transaction import Transaction

pytestmark = pytest.mark.filterwarnings("ignore::graphmem.GraphmemWarning")

HEAD = ["subject", "relation", "object", "valid_from", "subject_type", "note", "source"]


def rows(chance, first):
    for number in range(first, first + 40):
        who = f"Person{number}"
        for year in chance.sample(range(2000, 2020), 3):
            relation = chance.choices(["lives_in", "knows", "local_gym", f"has_{number}"], [9, 9, 3, 1])[0]
            object = f"Person{chance.randrange(80)}" if relation == "knows" else f"Place{chance.randrange(30)}"
            note = chance.choices([None, "rented", f"near Person{chance.randrange(80)}", year], [40, 4, 1, 0])[0]
            source = chance.choices(["census", f"Person{chance.randrange(80)}"], [60, 1])[0]
            yield [who, relation, object, str(year), "Human" if chance.random() < 0.1 else None, note, source]


def live(mem, seed):
    """Gives what each erasure listed, and what is left."""
    chance, seen = random.Random(seed), []

    def claim():
        return chance.choice(sorted(mem.claims(), key=lambda each: int(each.id[1:-7]))).id

    def person():
        return f"Person{chance.randrange(80)}"

    changes = [
        lambda: mem.add(person(), chance.choice(["lives_in", "suffers_from"]), person(), valid_from="2010-06"),
        lambda: mem.end(person(), "lives_in", at="2015-06"),
        lambda: mem.retract(claim()),
        lambda: mem.forget(claim()),
        lambda: mem.retract(mem.merge(person(), person()).id),
        lambda: mem.merge(person(), person()),
    ]
    erasures = [lambda: mem.erase(claim()), lambda: mem.erase(claim()), lambda: mem.erase(entity=person())]
    for first in (0, 40):
        mem.ingest([HEAD, *rows(chance, first)], properties=["note"])
        for work in [*chance.choices(changes, k=3), *chance.choices(erasures, k=3)]:
            try:
                receipt = work()
            except GraphmemError as error:
                seen.append(type(error))
            else:
                seen.append([(each.kind, each.parts, each.text) for each in (*receipt.erased, *receipt.doubtful)])
        assert mem.verify().problems == ()
    return re.sub(
        r"\?[0-9a-f]{16}", "?", str([seen, sorted(map(str, mem.history())), sorted(map(str, mem.relations()))])
    )


@pytest.mark.parametrize("seed", [2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 11))])
def test_the_same_is_erased_and_left_with_segments_as_without(request, monkeypatch, seed):
    with Memory(embedder=False) as plain:
        expected = live(plain, seed)
    request.getfixturevalue("all_in_bulk")
    monkeypatch.setattr("graphmem.ingest.load_table._SMALL_CHUNK", 4)
    monkeypatch.setattr("graphmem.ledger.refolding._MOST", 1)
    with Memory(embedder=False) as mem:
        assert live(mem, seed) == expected
        with mem._ledger.read() as snap:
            assert len(snap.segment_starts()) > 20


@pytest.mark.parametrize("relation", ["lives_in", "suffers_from"])
def test_one_claim_is_erased_without_folding_the_whole_log(all_in_bulk, monkeypatch, relation):
    with Memory(embedder=False) as mem:
        mem.ingest([HEAD[:4], *([f"Person{n}", "lives_in", f"Place{n}", "2020"] for n in range(100))])
        mem.add("Person50", relation, "Secret", valid_from="2021", properties={"since": "May"})
        with monkeypatch.context() as patch:
            patch.delattr(Transaction, "refold")
            mem.erase(mem.claims("Person50")[-1].id)
            mem.erase(mem.claims("Person70")[0].id)
        assert [each.name for each in mem.relations()].count("suffers_from") == 0
        assert len(mem.history()) == 99
        assert mem.verify().problems == ()

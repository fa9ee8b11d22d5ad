"""A batch resolves its claims together. Nothing that a caller can see may show it."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphmem import InputError, Memory, StoreError, Value
from tests.support import utc, years

pytestmark = pytest.mark.both_logs


def effects(receipt):
    return sorted(map(str, receipt.superseded)), str(receipt.superseded_by)


@pytest.mark.parametrize("case", [*range(10), *(pytest.param(n, marks=pytest.mark.slow) for n in range(10, 40))])
@pytest.mark.filterwarnings("ignore:.*ended nothing")
def test_receipts_read_after_a_batch_are_those_of_single_writes(case):
    chance = random.Random(case)
    writes = [
        (
            chance.random() < 0.15,
            f"person {chance.randrange(6)}",
            chance.choice(["lives_in", "likes", "likes", "gym", "locker"]),
            chance.choice(["x", "X", Value("x"), "y", "z", 1, 1.0, None]),
            chance.randint(2001, 2010),
            chance.choice([None, None, 1, 3]),
        )
        for _ in range(80)
    ]

    def play(mem):
        for is_end, subject, relation, object, start, length in writes:
            if is_end or object is None:
                yield mem.end(subject, relation, object, at=utc(start), observed_at="2020")
            else:
                until = length and utc(start + length)
                yield mem.add(subject, relation, object, valid_from=utc(start), valid_to=until, observed_at="2020")

    with Memory() as single, Memory() as batched:
        for mem in (single, batched):
            mem.define("gym", cardinality="one", depends_on=["lives_in"])
            mem.define("locker", depends_on=["gym"])
            if case % 4 == 0:
                mem.alias("y", "z")
        expected = list(map(effects, play(single)))
        with batched.batch():
            receipts = list(play(batched))
        assert list(map(effects, receipts)) == expected and any(superseded for superseded, _ in expected)
        assert list(map(str, batched.history())) == list(map(str, single.history()))
        assert batched.verify().ok


def test_a_receipt_can_be_read_copied_and_printed_inside_its_batch(mem):
    mem.add("Alice", "lives_in", "London", valid_from="2020")
    with mem.batch():
        move = mem.add("Alice", "lives_in", "Berlin", valid_from="2024")
        with ThreadPoolExecutor() as other, pytest.raises(StoreError, match="another thread"):
            other.submit(lambda: move.superseded).result()
        assert years(pickle.loads(pickle.dumps(move)).superseded) == "London 2020..2024"
        assert "London" in repr(mem.add("Alice", "lives_in", "Rome", valid_from="2021"))


def test_a_write_that_was_rolled_back_superseded_nothing(mem):
    mem.add("Alice", "lives_in", "London", valid_from="2020")
    with pytest.raises(KeyError), mem.batch():
        move = mem.add("Alice", "lives_in", "Berlin", valid_from="2024")
        raise KeyError
    assert move.superseded == () and years(mem.history()) == "London 2020.."


def test_a_batch_goes_on_after_bad_input_and_knows_its_own_ids(mem):
    with mem.batch():
        first = mem.add("Alice", "likes", "tea", id="one")
        with pytest.raises(InputError, match="confidence"):
            mem.add("Alice", "likes", "jazz", confidence=2)
        assert mem.add("Alice", "likes", "tea", id="one").id == first.id
    assert [claim.object for claim in mem.claims()] == ["tea"]


def test_a_batch_that_is_interrupted_inside_a_write_is_not_stored(mem, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with pytest.raises(StoreError, match="rolled back"), mem.batch():
        mem.add("Alice", "likes", "tea")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("graphmem.ledger.intake.timeline_claim", interrupt)
            mem.add("Bob", "likes", "jazz")
    assert mem.claims() == []

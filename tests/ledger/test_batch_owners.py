"""A write that returned is stored, unless a batch around that very call fails. Where that cannot be, it raises."""

import asyncio
import random
from contextlib import contextmanager, suppress

import pytest

from graphmem import AsyncMemory, StoreError
from tests.support import objects

pytestmark = pytest.mark.both_logs


def test_a_coroutine_cannot_write_into_anothers_batch_and_does_not_read_it(mem):
    async def fails():
        with suppress(KeyError), mem.batch():
            mem.add("a", "is", "lost")
            await asyncio.sleep(0)
            raise KeyError

    async def other():
        assert mem.facts() == mem.query("active_facts") == []
        for write in (lambda: mem.add("b", "is", "x"), lambda: mem.observe("Hello."), mem.batch().__enter__):
            with pytest.raises(StoreError, match="another coroutine has a batch open"):
                write()
        await asyncio.sleep(0)
        mem.add("b", "is", "kept")

    async def both():
        await asyncio.gather(fails(), other())

    asyncio.run(both())
    assert objects(mem.facts()) == ["kept"]


def test_a_task_that_began_in_a_batch_which_has_failed_cannot_store_the_rest(mem):
    async def late():
        mem.add("a", "is", "late")

    async def main():
        with suppress(KeyError), mem.batch():
            task = asyncio.create_task(late())
            raise KeyError
        with pytest.raises(StoreError, match="has failed"):
            await task
        with mem.batch():
            task = asyncio.create_task(late())
        await task

    asyncio.run(main())
    assert len(mem.claims()) == 1


class Failure(Exception):
    pass


@pytest.mark.parametrize("kind", ["plain", "async"])
@pytest.mark.parametrize("case", range(12))
def test_in_any_tree_of_tasks_and_batches_exactly_the_surviving_writes_are_stored(durable, kind, case):
    chance, numbers = random.Random(case), iter(range(10_000))

    async def work(mem, depth):
        """Gives the writes that returned, and that no batch here has failed around."""
        written = []
        for _ in range(chance.randint(1, 3)):
            await asyncio.sleep(0)
            with suppress(Failure, *[StoreError] * (kind == "plain")):
                if depth == 0 or chance.random() < 0.4:
                    receipt = mem.add("a", "has", number := next(numbers))
                    written.append(number if kind == "plain" else await receipt and number)
                elif kind == "plain":
                    with mem.batch():
                        inner = await tasks(mem, depth - 1)
                    written += inner
                else:
                    async with mem.batch():
                        inner = await tasks(mem, depth - 1)
                    written += inner
        return written

    async def tasks(mem, depth, may_fail=True):
        found = await asyncio.gather(*(work(mem, depth) for _ in range(3 - may_fail)))
        if may_fail and chance.random() < 0.3:
            raise Failure
        return [number for written in found for number in written]

    async def main():
        async with AsyncMemory(durable.path) as mem:
            return await tasks(durable if kind == "plain" else mem, 3, may_fail=False)

    assert sorted(asyncio.run(main())) == sorted(objects(durable.facts()))


def test_a_batch_that_fails_while_an_inner_one_is_open_stores_nothing(durable):
    async def main():
        async with AsyncMemory(durable.path) as mem:
            entered, failed = asyncio.Event(), asyncio.Event()

            async def inner():
                async with mem.batch():
                    await mem.add("a", "is", "lost")
                    entered.set()
                    await failed.wait()
                    await mem.add("a", "is", "late")

            with suppress(KeyError):
                async with mem.batch():
                    task = asyncio.create_task(inner())
                    await entered.wait()
                    raise KeyError
            failed.set()
            with pytest.raises(StoreError):
                await task
            await mem.add("a", "is", "kept")

    asyncio.run(main())
    assert objects(durable.facts()) == ["kept"]


def test_the_consumer_of_a_generator_cannot_write_into_its_batch(mem):
    def numbers():
        with mem.batch():
            mem.add("inside", "counted", 1)
            yield 1

    for _ in numbers():
        with pytest.raises(StoreError, match="generator"):
            mem.add("outside", "counted", 1)
    with contextmanager(numbers)():
        mem.add("managed", "counted", 1)
    assert [fact.subject for fact in mem.facts()] == ["inside", "managed"]

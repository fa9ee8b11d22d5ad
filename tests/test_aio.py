import asyncio
import json
import runpy
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from graphmem import AsyncMemory, InputError, Memory, StoreError
from tests.experience.runs import both
from tests.support import objects, years


def run(test):
    async def opened():
        async with AsyncMemory() as mem:
            await asyncio.wait_for(test(mem), 100)

    asyncio.run(opened())


def test_every_method_is_there_to_await():
    methods = {name for name in dir(Memory) if not name.startswith("_") and callable(getattr(Memory, name))}
    assert len(methods) > 50 and methods - set(dir(AsyncMemory)) == set()


def test_reads_writes_and_errors():
    async def test(mem):
        await asyncio.gather(*(mem.add("Alice", "lives_in", f"C{year}", valid_from=year) for year in range(2000, 2020)))
        assert objects(await mem.facts("Alice")) == ["C2019"]
        assert await (await mem.as_of(valid_at="2005")).cypher("MATCH ()-[:FACT]->(o) RETURN o.name") == [
            {"o.name": "C2005"}
        ]
        assert len(await mem.call(lambda plain: plain.facts()[0].claims)) == 1
        with pytest.raises(InputError, match="not a time"):
            await mem.facts(valid_at="soon")
        await mem.close()
        with pytest.raises(StoreError, match="closed"):
            await mem.facts()

    run(test)


def test_the_loop_goes_on_while_writers_wait_for_a_batch_that_belongs_to_one_task():
    async def test(mem):
        begun = asyncio.Event()

        async def outsider(number):
            await begun.wait()
            await mem.add("outside", "r", number)

        outsiders = [asyncio.create_task(outsider(number)) for number in range(50)]
        with pytest.raises(KeyError):
            async with mem.batch():
                await mem.add("Alice", "lives_in", "London", valid_from="2020")
                begun.set()
                await asyncio.sleep(0.1)
                async with mem.batch():
                    move = await mem.add("Alice", "lives_in", "Berlin", valid_from="2024")
                assert years(move.superseded) == "London 2020..2024" and not any(task.done() for task in outsiders)
                raise KeyError
        await asyncio.gather(*outsiders)
        assert {fact.subject for fact in await mem.facts()} == {"outside"} and len(await mem.facts()) == 50

    run(test)


@pytest.mark.parametrize("waiting", [True, False], ids=["for its turn", "inside"])
def test_a_cancelled_batch_gives_up_its_turn(waiting):
    async def test(mem):
        async def slow(name, entered):
            async with mem.batch():
                await mem.add(name, "r", 1)
                entered.set()
                await asyncio.sleep(100)

        first = asyncio.create_task(slow("first", entered := asyncio.Event()))
        await entered.wait()
        tasks = [asyncio.create_task(slow("second", entered)), first] if waiting else [first]
        for task in tasks:
            await asyncio.sleep(0.05)
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await mem.add("after", "r", 1)
        assert [fact.subject for fact in await mem.facts()] == ["after"]

    run(test)


class Model(BaseHTTPRequestHandler):
    """Sends the card to the city that its prompt gives as a fact, and then says so."""

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        message = {"role": "assistant", "content": f"Done: {messages[-1]['content']}"}
        if messages[-1]["role"] == "user":
            city = messages[0]["content"].split('lives_in "')[1].split('"')[0]
            function = {"name": "send_card", "arguments": json.dumps({"person": "Alice", "city": city})}
            message = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
        body = json.dumps({"choices": [{"index": 0, "message": message}]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(body)


def test_the_example_loop_acts_on_what_it_recalls_and_can_be_audited(durable, capsys):
    durable.add("Alice", "lives_in", "London", valid_from="2020")
    durable.add("Alice", "lives_in", "Berlin", valid_from="2024")
    main = runpy.run_path(Path(__file__).parents[1] / "examples/agent_loop.py")["main"]
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        asyncio.run(
            main(durable.path, f"http://127.0.0.1:{server.server_port}", "any", "Send a card to where Alice lives.")
        )
        server.shutdown()
    assert '"city": "Berlin"' in capsys.readouterr().out
    (trajectory,) = durable.trajectories()
    assert [step.tool for step in trajectory.steps] == ["send_card", "reply"] and trajectory.outcome == "success"
    durable.add("Alice", "lives_in", "Oslo", valid_from="2025")
    assert [stale.step.tool for stale in durable.stale_beliefs()] == ["send_card"]


def test_experience_is_awaited():
    async def test(mem):
        await mem.call(both)
        async with mem.record("Refund a damaged kettle") as recording:
            await recording.step("find_customer")
            assert (await mem.experience.suggest(task=recording))[0].tool == "get_order" and len(recording.recent) == 1
        assert len((await mem.experience.consolidate()).patterns) == 2
        assert {name for name in dir(Memory().experience) if name[0] != "_"} <= set(dir(mem.experience))

    run(test)


def test_events_are_awaited():
    async def test(mem):
        await mem.define("paid", events=True)
        for _ in range(2):
            await mem.add("Ann", "paid", "Bob", at="2024-01-05", properties={"amount": 100})
        assert (await mem.history("Ann")).to_pandas().amount.sum() == 200

    run(test)

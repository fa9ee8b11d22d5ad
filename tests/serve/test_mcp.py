"""The SDK's own client, against the real process."""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack

import pytest
from mcp import Client, MCPError, StdioServerParameters

from graphmem import Memory
from graphmem.serve.results import SIZE
from tests.engines import busy_engine
from tests.experience.runs import both, install
from tests.support import files_with

ACTIVE = "MATCH (s)-[f:FACT]->(o) WHERE active(f) RETURN o.name AS name"


class Model:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, /, **arguments):
        """The client checks each result against the tool's output schema."""
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def refused(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


def talk(test, *servers, **options):
    async def connected():
        async with AsyncExitStack() as stack:
            commands = [["-m", "graphmem", "mcp", *map(str, words)] for words in servers]
            started = [
                StdioServerParameters(command=sys.executable, args=each, env=dict(os.environ)) for each in commands
            ]
            await test(*[Model(await stack.enter_async_context(Client(each, **options))) for each in started])

    asyncio.run(connected())


def values(answer):
    return [fact["object"] for fact in answer["facts"]]


@pytest.mark.parametrize("log", ["store", "url"])
@pytest.mark.slow
def test_two_servers_share_one_store(request, log):
    async def test(one, other):
        said = await one("observe", text="I live in London.", observed_at="2020-01-01")
        assert [claim["object"] for claim in said["claims"]] == ["London"]
        move = await other("add", subject="user", relation="lives_in", object="Berlin", valid_from="2024")
        assert move["superseded"][0]["valid_to"] == "2024-01-01T00:00:00Z"
        found = await one("recall", query="Do I still live in London?")
        assert [(each["outdated"], each["now"]) for each in found["corrections"]] == [("London", "Berlin")]
        assert values(await one("history", subject="user")) == ["London", "Berlin"]
        for model in (one, other):
            assert (await model("cypher", query=ACTIVE))["rows"] == [{"name": "Berlin"}]
        assert (await one("cypher", query=ACTIVE, valid_at="2022"))["rows"] == [{"name": "London"}]
        await one("retract", id=(await one("facts", subject="user"))["facts"][0]["claims"][0])
        assert (await other("why", subject="user"))["reasons"][0]["evidence"][0]["text"] == "I live in London."
        await other("end", subject="user", relation="lives_in", at="2025")
        assert [slot["object"] for slot in (await one("brief"))["unknown"]] == ["London"]
        for model, mood in ((one, "calm"), (other, "cross")):
            await model("add", subject="Bob", relation="temper", object=mood, cardinality="one")
        assert values(await one("facts", subject="Bob")) == ["cross"]
        await asyncio.gather(*(m("add", subject="n", relation="r", object=n) for n, m in enumerate([one, other] * 20)))
        assert (await other("facts", subject="n"))["total"] == 40

        await one(
            "record", run="r", task="Close the ticket.", tool="find", result={"ticket_id": "T-4471", "status": "open"}
        )
        for _ in range(2):
            await other(
                "record",
                run="r",
                tool="close",
                input={"ticket_id": "T-4471"},
                result={"ticket_id": "T-4471", "status": "closed", "note_id": "N-9913"},
                id="second",
            )
        await one(
            "record", run="r", tool="mail", input={"note_id": "N-9913"}, result="Error: no address", outcome="failure"
        )
        run = await other("inspect", run="r", why=3)
        assert [step["tool"] for step in run["steps"]] == ["find", "close"]
        assert run["total_steps"] == 3
        assert run["suspects"]
        assert [(each["id"], each["outcome"]) for each in (await one("inspect"))["runs"]] == [("r", "failure")]
        chain = (await other("why", subject="T-4471", relation="status"))["reasons"][0]["chain"]
        assert [step["number"] for step in chain] == [1, 2]

    where = request.getfixturevalue(log)
    talk(test, [where], [where])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_tools_and_resources_describe_themselves(store, mode):
    with Memory(store) as mem, Memory(store, namespace="other") as other:
        mem.add("Ann", "lives_in", "York")
        other.add("Bob", "lives_in", "Leeds")

    async def test(model):
        tools = (await model.client.list_tools()).tools
        assert all(tool.description and tool.output_schema for tool in tools)
        assert "erase" not in [t.name for t in tools]
        listed = {str(each.uri): each for each in (await model.client.list_resources()).resources}
        texts = {uri: (await model.client.read_resource(uri)).contents[0].text for uri in listed}
        assert "- [:lives_in] one object at a time: 1, all hold now" in texts["graphmem://schema"]
        assert (await model("schema"))["lines"] == texts["graphmem://schema"].split("\n")
        (add,) = (tool for tool in tools if tool.name == "add")
        assert "lives_in" in add.input_schema["properties"]["cardinality"]["description"]
        assert "$subject" in texts["graphmem://queries/history"]
        with pytest.raises(MCPError, match="no resource"):
            await model.client.read_resource("graphmem://queries/../schema/graph")

    talk(test, [store], mode=mode)


def test_errors_say_how_to_mend_the_call_and_results_are_bounded(store):
    with Memory(store) as mem, mem.batch():
        mem.add("Alice", "lives_in", "Berlin")
        for number in range(1000):
            mem.add("Hub", "note", f"{number} " + "long " * 500)

    async def test(model):
        assert "subject: it is required" in (said := await model.refused("add", who="A", relation="r", object=1))
        assert "who: there is no such argument. It takes subject, relation, object, [valid_from]" in said
        assert "write it like 2024-03-01" in await model.refused("facts", valid_at="last week")
        assert "`facts` and `history` give the ids" in await model.refused("retract", id="Berlin")
        assert "give its `task`" in await model.refused("record", run="new", tool="look")
        assert "in use as 'one'" in await model.refused(
            "add", subject="A", relation="lives_in", object=1, cardinality="many"
        )
        assert "graphmem://schema" in await model.refused("cypher", query="MATCH ()-[:LIVES_AT]->(o) RETURN o")
        assert "read-only" in await model.refused("cypher", query="MATCH (n) DELETE n")
        assert "--allow-erase" in await model.refused("erase", entity="Alice")
        assert (await model("facts", subject="Alise"))["hint"] == "nothing is named 'Alise'; did you mean 'Alice'?"
        missed = await model("facts", subject="Alice", relation="city")
        assert missed["hint"] == "Alice has no 'city'; its relations are: lives_in"
        named = await model("cypher", query="active_facts", parameters={"subject": "Alice"})
        assert [row["object"] for row in named["rows"]] == ["Berlin"]
        assert not named["truncated"]
        for tool, arguments in (
            ("facts", {"limit": 1000}),
            ("why", {"subject": "Hub"}),
            ("cypher", {"query": "MATCH (n:Entity) RETURN n", "limit": 1000}),
            ("cypher", {"query": "RETURN range(1, 100000)"}),
        ):
            answer = await model(tool, **arguments)
            assert answer["truncated"]
            assert SIZE / 8 < len(json.dumps(answer, separators=",:", ensure_ascii=False)) <= SIZE

    talk(test, [store])


@pytest.mark.slow
def test_the_server_outlives_its_engine_and_erases_where_it_may(store):
    async def test(model):
        await model("add", subject="Zqxjkv", relation="lives_in", object="Berlin")
        endless = (
            "UNWIND range(1, 30000) AS a UNWIND range(1, 30000) AS b UNWIND range(1, 30000) AS c RETURN sum(a * b % c)"
        )
        assert "timed out after 2 seconds" in await model.refused("cypher", query=endless)
        assert (await model("cypher", query=ACTIVE))["rows"] == [{"name": "Berlin"}]
        running = asyncio.create_task(model.refused("cypher", query=endless))
        engine = await asyncio.to_thread(busy_engine)
        engine.send_signal(11)
        assert "crashed the engine" in await running
        assert (await model("cypher", query=ACTIVE))["rows"] == [{"name": "Berlin"}]
        assert (await model("erase", entity="Zqxjkv"))["uncleared"] == [] == files_with(store, "Zqxjkv")
        assert (await model("cypher", query=ACTIVE))["rows"] == []

    talk(test, [store, "--allow-erase", "--timeout", 2])


@pytest.mark.slow
def test_a_model_learns_from_its_runs(durable, store):
    install(both(durable), "yaml")

    async def test(model):
        task = "Refund the damaged kettle of buyer 77"
        await model("record", run="r", task=task, tool="find_customer", insight="Ask for the email.", confidence=0.9)
        assert (await model("suggest", run="r"))["suggestions"][0]["tool"] == "get_order"
        assert (await model("similar", task=task))["insights"][0]["text"] == "Ask for the email."
        await model("add_fix", error="No module named 'yaml'", correction="Install PyYAML.")
        assert len((await model("fixes", error="ModuleNotFoundError: No module named 'yaml'"))["fixes"]) == 2
        assert len((await model("consolidate"))["skills"]) == 2
        (skill,) = (await model("skills", task=task))["skills"]
        assert (await model("feedback", skill=skill["id"], worked=False, run="r"))["skills"][0]["success_rate"] == 0.8
        assert (await model("suggest", task=task, steps=["find_customer"]))["suggestions"][0]["error_rate"] == 0
        assert "has another task" in await model.refused("record", run="r", task="Book a flight", tool="drop")
        assert "give a `task`" in await model.refused("suggest")

    talk(test, [store])


@pytest.mark.slow
def test_a_model_states_events_and_is_warned(store):
    async def test(model):
        about = {"amount": 100, "due": {"time": "2024-02-01T00:00:00Z"}}
        await model("add", subject="Ann", relation="paid", object="Bob", at="2024-01-05", properties=about)
        assert (await model("why", subject="Ann"))["reasons"][0]["fact"]["properties"] == about
        assert "relation of events" in await model.refused("end", subject="Ann", relation="paid")
        assert "ended nothing" in (await model("end", subject="Ann", relation="likes"))["warning"]

    talk(test, [store])


@pytest.mark.slow
def test_a_model_gets_a_hint_and_can_act_on_it(store):
    async def test(model):
        await model("add", subject="Ann", relation="pager", object=101)
        assert "define('pager'" in (await model("add", subject="Ann", relation="pager", object=102))["hint"]
        assert [
            fact["object"] for fact in (await model("define", relation="pager", cardinality="one"))["superseded"]
        ] == [101]
        await model("add", subject="Ann", relation="pager", object=103, also=True)
        assert values(await model("facts", subject="Ann")) == [102, 103]

    talk(test, [store])

"""`mem.tools()` and the examples, in the real frameworks with their own fake models."""

import json
from runpy import run_path

import pytest

from graphmem import InputError, StoreError

ASKED = "Any tips? I live in Leeds and I love jazz."
CALL = {"question": "Where does Ann work?"}


@pytest.fixture(autouse=True)
def known(mem, monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    mem.add("Ann", "works_at", "Acme", valid_from="2020")
    mem.observe("I moved to York.", observed_at="2020")
    mem.observe("Leeds has a good jazz club.", observed_at="2020")


def example(name):
    return run_path(f"examples/frameworks/with_{name}.py")


def check(mem, seen):
    assert "good jazz club" in seen and "Acme" in seen
    assert [note.text for note in mem.observations(limit=2)] == ["At Acme.", ASKED]


def results(mem):
    with mem.record("Ship", id="r") as run:
        run.step("ship", {"id": "A-1"}, {"id": "A-1", "status": "sent"})
    found = [mem.facts(), mem.recall("Where do I live? jazz"), mem.brief(), mem.answer("Where does Ann work?")]
    found += [mem.add("Ann", "works_at", "Helios"), mem.observe("I like tea."), mem.entity("Ann"), mem.readout("A-1")]
    return [*found, mem.trajectory("r"), mem.cypher("MATCH (a)-[f:works_at]->() RETURN a, f"), mem.schema()]


def test_the_functions_answer_in_json_and_say_what_is_wrong(mem):
    tools = {tool.__name__: tool for tool in mem.tools()}
    assert "erase" not in tools and [tool.__name__ for tool in mem.tools(["erase"])] == ["erase"]
    assert tools["add"]("Ann", "paid", "Bob", at="2024", properties='{"amount": 5}')["id"]
    assert json.loads(json.dumps(tools["answer"]("How much did Ann pay?")))["values"] == [5]
    assert len(tools["recall"]("jazz", k="1", history=None)["evidence"]) == 1
    assert "JSON object" in tools["cypher"]("RETURN 1", parameters="{")["error"]
    assert "nope" in tools["forget"]("nope")["error"]
    with pytest.raises(InputError, match="no tool 'remember'"):
        mem.tools(["remember"])


def test_inspect_leaves_no_question_unanswered(mem):
    record, inspect = mem.tools(["record", "inspect"])
    record("r", task="Ship", tool="pack")
    assert inspect(run="r", why=1)["steps"] == []
    assert "one of `why` and `impact`" in inspect(run="r", why=1, impact=1)["error"]
    assert "with the `run`" in inspect(why=1)["error"]


@pytest.mark.slow
def test_langgraph(mem):
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.utils.function_calling import convert_to_openai_tool

    seen = []

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools):
            return self

        def invoke(self, messages):
            seen.extend(messages)
            return super().invoke(messages)

    script = [AIMessage("", tool_calls=[{"name": "answer", "args": CALL, "id": "1"}]), "At Acme."]
    agent = example("langgraph")["agent"](mem, Model(messages=iter(script)))
    agent.invoke({"messages": [("user", ASKED)]}, {"configurable": {"thread_id": "t"}})
    check(mem, str(seen))
    assert all(convert_to_openai_tool(tool)["function"]["description"] for tool in mem.tools())


@pytest.mark.slow
def test_results_come_back_from_a_checkpoint(mem):
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

    serializer, found = JsonPlusSerializer(), results(mem)
    facts, recall, brief, answer, receipt, *_, run, _, _ = serializer.loads_typed(serializer.dumps_typed(found))
    assert (facts, answer.values, receipt.superseded[0].object, run["id"]) == (found[0], ["Acme"], "Acme", "r")
    assert (recall.to_prompt(), repr(brief)) == (found[1].to_prompt(), repr(found[2]))
    with pytest.raises(StoreError, match="checkpoint"):
        _ = facts[0].claims


@pytest.mark.slow
def test_pydantic_ai(mem):
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.models.test import TestModel

    seen = []

    def reply(messages, _):
        seen.extend(messages)
        return ModelResponse([ToolCallPart("answer", CALL) if len(messages) == 1 else TextPart("At Acme.")])

    assert example("pydantic_ai")["turn"](mem, FunctionModel(reply), ASKED) == "At Acme."
    check(mem, str(seen))
    assert len(json.loads(Agent(TestModel(), tools=mem.tools()).run_sync("Try them all").output)) == len(mem.tools())
    found = results(mem)

    def everything():
        return found

    sent = Agent(TestModel(), tools=[everything]).run_sync("Go")
    assert json.loads(sent.output)["everything"][0][0]["object"] == "sent"
    assert b'"_' not in sent.all_messages_json()


@pytest.mark.slow
def test_the_openai_agents_sdk(mem):
    from agents import function_tool
    from agents.testing import ScriptedModel, assistant_message, function_call

    model = ScriptedModel([[function_call("answer", CALL, call_id="1")], [assistant_message("At Acme.")]])
    assert example("openai_agents")["turn"](mem, model, ASKED) == "At Acme."
    check(mem, str(model.calls))
    assert all(function_tool(tool).strict_json_schema for tool in mem.tools())


def test_define_changes_only_what_it_is_given(mem):
    (define,) = mem.tools(["define"])
    mem.add("Ann", "works_at", "Helios", valid_from="2023")
    assert "error" not in define("works_at", depends_on=["lives_in"])
    assert [fact.object for fact in mem.facts("Ann", "works_at")] == ["Helios"]


def test_helped_counts_for_its_question(mem):
    (helped,) = mem.tools(["helped"])
    for text in ("Jazz is on at the Wardrobe.", "Jazz is on at the Domino."):
        mem.observe(text, kind="tip", observed_at="2021")

    def first(question):
        return mem.recall(question).evidence[0].id

    failing, elsewhere = first("Where is jazz on?"), "Is there anything at the Wardrobe or the Domino?"
    before = first(elsewhere)
    helped([failing, before], False, question="Where is jazz on?")
    assert first("Where is jazz on?") != failing
    assert first(elsewhere) == before

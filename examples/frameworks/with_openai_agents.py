"""The OpenAI Agents SDK: recall before each turn, offer the memory's tools, and store the turn afterwards."""

from agents import Agent, Runner, function_tool


def turn(mem, model, said, thread="chat"):
    tools = [function_tool(tool) for tool in mem.tools("core")]
    agent = Agent(name="assistant", model=model, tools=tools, instructions=mem.recall(said).to_prompt())
    reply = Runner.run_sync(agent, said).final_output
    mem.observe(said, thread=thread)
    mem.observe(reply, speaker="assistant", thread=thread)
    return reply

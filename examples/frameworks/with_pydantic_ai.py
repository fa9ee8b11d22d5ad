"""pydantic-ai: recall before each turn, offer the memory's tools, and store the turn afterwards."""

from pydantic_ai import Agent


def turn(mem, model, said, thread="chat"):
    agent = Agent(model, tools=mem.tools("core"), instructions=mem.recall(said).to_prompt())
    reply = agent.run_sync(said).output
    mem.observe(said, thread=thread)
    mem.observe(reply, speaker="assistant", thread=thread)
    return reply

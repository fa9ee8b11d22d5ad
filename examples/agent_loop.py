"""A plain tool-calling loop that recalls before it acts, and records what it did.

    python examples/agent_loop.py STORE URL MODEL "Send Alice a card"

URL is that of any server with OpenAI's chat API. A key, if it needs one, goes in OPENAI_API_KEY.
"""

import asyncio
import json
import os
import sys

from openai import AsyncOpenAI

from graphmem import AsyncMemory

MOST_TURNS = 10


def send_card(person: str, city: str) -> dict:
    """Post a greetings card."""
    return {"card_id": f"card-{person.lower()}-1", "city": city, "status": "sent"}


TOOLS = {"send_card": send_card}
TEXT = {"type": "string"}
SCHEMA = {"type": "object", "properties": {"person": TEXT, "city": TEXT}, "required": ["person", "city"]}
OFFERED = [
    {"type": "function", "function": {"name": "send_card", "description": send_card.__doc__, "parameters": SCHEMA}}
]


async def act(mem: AsyncMemory, client: AsyncOpenAI, model: str, task: str) -> str | None:
    known = await mem.recall(task)
    messages = [{"role": "system", "content": known.to_prompt()}, {"role": "user", "content": task}]
    async with mem.record(task) as run:
        for _ in range(MOST_TURNS):
            said = (
                (await client.chat.completions.create(model=model, messages=messages, tools=OFFERED)).choices[0].message
            )
            if not said.tool_calls:
                await run.reply(said.content or "")
                await run.finish("success")
                return said.content
            messages.append(said.model_dump(exclude_none=True))
            for call in said.tool_calls:
                try:
                    result = TOOLS[call.function.name](**json.loads(call.function.arguments))
                except Exception as error:  # the model is told, and may try again
                    result = error
                # Naming the facts lets `stale_beliefs` find this step, should one of them prove wrong.
                step = await run.step(call.function.name, call.function.arguments, result, used=known.facts)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": step.result})
        await run.finish("failure")
    return None


async def main(store: str, url: str, model: str, task: str) -> None:
    async with (
        AsyncMemory(store) as mem,
        AsyncOpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY", "none")) as client,
    ):
        print(await act(mem, client, model, task))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

"""Graphiti, with its default search. Its telemetry is switched off where `opened` is defined."""

import asyncio
import logging
import warnings
from datetime import datetime

from benchmarks.peers import KEY, answered, serve, vector
from benchmarks.speed.graphiti import GROUP, Embedder, edge, node, opened

# isort: split
from graphiti_core.llm_client.config import LLMConfig
from graphiti_core.llm_client.openai_generic_client import OpenAIGenericClient
from graphiti_core.utils.bulk_utils import add_nodes_and_edges_bulk

run = asyncio.new_event_loop().run_until_complete


class MiniLM(Embedder):
    async def create(self, input_data):
        return vector(input_data[0] if isinstance(input_data, list) else input_data)

    async def create_batch(self, input_data_list):
        return list(map(vector, input_data_list))


class Peer:
    def __init__(self, folder, llm):
        model = llm and OpenAIGenericClient(LLMConfig(KEY, llm[1], llm[0], temperature=0, small_model=llm[1]))
        self.graphiti, self.infers = run(opened(folder, "eval", model, MiniLM())), bool(llm)

    def lacks(self):
        if not self.infers:
            yield "with no language model, each turn is one edge, and none is ever invalidated"

    def observe(self, said):
        text, at = f"{said['speaker']}: {said['text']}", datetime.fromisoformat(said["observed_at"])
        if self.infers:
            return {"id": run(self.graphiti.add_episode("turn", text, "chat", at, group_id=GROUP)).episode.uuid}
        ends = [node(said["speaker"], vector), node("conversation", vector)]
        turn = edge(ends[0], "said", ends[1], text, vector)
        run(add_nodes_and_edges_bulk(self.graphiti.driver, [], [], ends, [turn], self.graphiti.embedder))
        return {"id": turn.uuid}

    def query(self, asked):
        found = run(self.graphiti.search(asked["query"], group_ids=[GROUP], num_results=50))
        return answered(
            [{"text": e.fact, "id": (e.episodes or [e.uuid])[-1], "stale": e.invalid_at is not None} for e in found]
        )

    def close(self):
        run(self.graphiti.close())


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    serve(Peer, "graphiti-core", 8472)

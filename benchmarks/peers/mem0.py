"""Mem0, on its local Qdrant."""

import logging
import os
import tempfile

from benchmarks.peers import KEY, answered, serve, vector

HOME = tempfile.TemporaryDirectory()
os.environ |= {"MEM0_TELEMETRY": "false", "MEM0_DIR": HOME.name}
os.environ.pop("OPENROUTER_API_KEY", None)  # it would take the place of --llm

from mem0 import Memory  # noqa: E402
from mem0.embeddings.base import EmbeddingBase  # noqa: E402
from mem0.utils.spacy_models import get_nlp_full  # noqa: E402


class Embedder(EmbeddingBase):
    def embed(self, text, memory_action=None):
        return vector(text)


class Peer:
    def __init__(self, folder, llm):
        url, model = llm or ("http://127.0.0.1:9", "none")  # it makes its clients even if it never calls them
        client = {"provider": "openai", "config": {"api_key": KEY, "openai_base_url": url, "model": model}}
        store = {"provider": "qdrant", "config": {"path": str(folder / "vectors"), "embedding_model_dims": 384}}
        settings = {"llm": client, "embedder": client, "vector_store": store, "history_db_path": str(folder / "db")}
        self.memory, self.infers, self.turns = Memory.from_config(settings), bool(llm), 0
        self.memory.embedding_model = Embedder()

    def lacks(self):
        if not self.infers:
            yield "with no language model, it keeps each turn as it is"
        # It goes on without a model that it cannot download.
        if get_nlp_full() is None:
            yield "without spaCy's model, it finds no entities"
        if self.memory.vector_store._get_bm25_encoder() is None:
            yield "without its BM25 model, it has no search by keywords"

    def observe(self, said):
        self.turns += 1
        role = "assistant" if said["speaker"] == "assistant" else "user"
        text = said["text"] if role == said["speaker"] else f"{said['speaker']}: {said['text']}"
        text = f"({said['observed_at']}) {text}" if self.infers else text  # the open package takes no time
        turn = {"role": role, "content": text}
        self.memory.add([turn], user_id="eval", metadata={"turn": self.turns}, infer=self.infers)
        return {"id": self.turns}

    def query(self, asked):
        found = self.memory.search(asked["query"], filters={"user_id": "eval"}, top_k=50)["results"]
        return answered([{"text": each["memory"], "id": each["metadata"]["turn"]} for each in found])

    def close(self):
        self.memory.vector_store.client.close()
        self.memory.close()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    serve(Peer, "mem0ai", 8471)

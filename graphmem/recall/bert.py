"""Models of the BERT family, run in NumPy from their published weights: other embedders, and rerankers."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from graphmem.ledger import fork_gate
from graphmem.recall.models import Lazy, Tokenizer, model_file

NAMES = {
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "ms-marco": "cross-encoder/ms-marco-MiniLM-L6-v2",
}

_MAX_TOKENS = 192


class _Encoder:
    def __init__(self, name: str) -> None:
        from safetensors.numpy import load_file

        self.config = json.loads(model_file(name, "config.json").read_bytes())
        if (self.config["model_type"], self.config["hidden_act"]) != ("bert", "gelu"):
            raise ValueError(f"its type is {self.config['model_type']!r}, and only 'bert' is run here")
        self.tokenizer, stored = Tokenizer(name), model_file(name, "model.safetensors")
        with fork_gate.working():
            self._weights = {
                key.removeprefix("bert."): np.asarray(v, np.float32) for key, v in load_file(stored).items()
            }

    def linear(self, name: str, x: Any) -> Any:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def states(self, first: list[int], second: Sequence[int] = ()) -> Any:
        """A vector for each token of one text, or of a pair."""
        ids, types = [*first, *second], [0] * len(first) + [1] * len(second)
        word, place, kind = (
            self._weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
        )
        x = self._normal("embeddings", word[ids] + place[: len(ids)] + kind[types])
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self.linear(f"{layer}.attention.output.dense", self._attention(f"{layer}.attention.self", x))
            x = self._normal(f"{layer}.attention.output", x + attended)
            wide = self.linear(f"{layer}.intermediate.dense", x)
            wide *= 0.5 * (1 + np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide)))  # GELU, to within 0.001
            x = self._normal(f"{layer}.output", x + self.linear(f"{layer}.output.dense", wide))
        return x

    def _attention(self, name: str, x: Any) -> Any:
        shape = len(x), self.config["num_attention_heads"], -1
        query, key, value = (
            self.linear(f"{name}.{n}", x).reshape(shape).swapaxes(0, 1) for n in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) * query.shape[-1] ** -0.5
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        return (shares @ value / shares.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(len(x), -1)

    def _normal(self, name: str, x: Any) -> Any:
        x = x - x.mean(-1, keepdims=True)
        x /= np.sqrt((x * x).mean(-1, keepdims=True) + self.config["layer_norm_eps"])
        return x * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


class SentenceModel:
    def __init__(self, name: str) -> None:
        self.name = NAMES.get(name, name)
        self._model = Lazy(f"the model {self.name}", self._load)

    def _load(self) -> _Encoder:
        if not json.loads(model_file(self.name, "1_Pooling/config.json").read_bytes()).get("pooling_mode_mean_tokens"):
            raise ValueError("it does not take the mean of its tokens")
        return _Encoder(self.name)

    def embed(self, texts: Sequence[str]) -> Any:
        model = self._model.get()
        return np.array([model.states(model.tokenizer.ids(text, _MAX_TOKENS)).mean(axis=0) for text in texts])


class CrossEncoder:
    def __init__(self, name: str) -> None:
        self.name = NAMES.get(name, name)
        self._model = Lazy(f"the model {self.name}", lambda: _Encoder(self.name))

    def __call__(self, question: str, texts: Sequence[str]) -> list[float]:
        model = self._model.get()
        asked = model.tokenizer.ids(question, _MAX_TOKENS // 3)
        firsts = (model.states(asked, model.tokenizer.ids(text, _MAX_TOKENS - len(asked))[1:])[0] for text in texts)
        return [float(model.linear("classifier", np.tanh(model.linear("pooler.dense", x)))[0]) for x in firsts]


sentence_model, cross_encoder = cache(SentenceModel), cache(CrossEncoder)

"""Text to vectors."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

from graphmem.ledger import fork_gate
from graphmem.recall.models import Lazy, Tokenizer, model_file

MODEL = "Xenova/all-MiniLM-L6-v2"

_MAX_TOKENS = 256  # as the model was trained


class Embedder(Protocol):
    """What `Memory(embedder=...)` takes: any object with a `name`, and a method `embed`.

    Stored vectors are reused by an embedder of the same name, so change the name when its vectors change.

    Example:
        >>> from graphmem import Memory
        >>> class Topics:
        ...     name = "topics-1"
        ...     def embed(self, texts):
        ...         return [[1, 0] if "cat" in text or "pet" in text else [0, 1] for text in texts]
        >>> with Memory(embedder=Topics()) as own:
        ...     _ = own.observe("The cat sleeps.")
        ...     own.recall("any pets?").evidence[0].text
        'The cat sleeps.'
    """

    name: str

    def embed(self, texts: Sequence[str]) -> Any:
        """One vector for each text, as an array or as lists of numbers. If it raises, recall uses words alone.

        Args:
            texts: Stored texts, questions, or facts put into words.

        Example:
            >>> len(MiniLM().embed(["one text", "another"]))
            2
        """


class MiniLM:
    """The default embedder: 23 MB, run by onnxruntime. It is downloaded and loaded when it is first needed.

    Args:
        model: A name on the Hugging Face Hub, or a folder with `tokenizer.json` and `onnx/model_quantized.onnx`.

    Example:
        >>> from graphmem import Memory
        >>> with Memory(embedder=MiniLM()) as own:
        ...     _ = own.observe("The cat sleeps.")
        ...     own.recall("Is the kitten awake?").evidence[0].text
        'The cat sleeps.'
    """

    def __init__(self, model: str | os.PathLike[str] = MODEL) -> None:
        self.name = os.fspath(model)
        self._model = Lazy(f"the embedding model {self.name}", lambda: _load(self.name))

    def embed(self, texts: Sequence[str]) -> Any:
        """An array with a row for each text. Raises `GraphmemError` if the model cannot be loaded.

        Args:
            texts: Only the first 256 tokens of each count.

        Example:
            >>> MiniLM().embed(["one text", "another"]).shape
            (2, 384)
        """
        import numpy

        tokenizer, session = self._model.get()
        wanted, vectors = [given.name for given in session.get_inputs()], []
        for text in texts:  # one at a time: a quantised model's output would vary with the rest of its batch
            with fork_gate.working():
                ids = numpy.array([tokenizer.ids(text, _MAX_TOKENS)], dtype=numpy.int64)
                mask, types = numpy.ones_like(ids), numpy.zeros_like(ids)
                inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
                vectors.append(session.run(None, {name: inputs[name] for name in wanted})[0][0].mean(axis=0))
        return numpy.array(vectors)


def default_embedder() -> MiniLM:
    return _shared(os.environ.get("GRAPHMEM_MODEL") or MODEL)


_shared = cache(MiniLM)


def _load(model: str) -> tuple[Tokenizer, Any]:
    tokenizer, file = Tokenizer(model), model_file(model, "onnx/model_quantized.onnx")
    with fork_gate.working():
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # more would spin on the cores that the agent needs
        return tokenizer, onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])

"""Text to vectors."""

import json
import os
import queue
import threading
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from graphmem.ledger import fork_gate
from graphmem.values.errors import GraphmemError

MODEL = "Xenova/all-MiniLM-L6-v2"
HUB_PATIENCE = 4.0  # seconds for its first answer; the download itself may take any time

_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_MAX_TOKENS = 256  # as the model was trained
_MAX_CHARACTERS_PER_TOKEN = 12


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
        self._loaded: tuple[Any, Any] | GraphmemError | None = None
        self._loading: dict[int, threading.Lock] = {}  # by process: a forked child must not wait for its parent's

    def embed(self, texts: Sequence[str]) -> Any:
        """An array with a row for each text. Raises `GraphmemError` if the model cannot be loaded.

        Args:
            texts: Only the first 256 tokens of each count.

        Example:
            >>> MiniLM().embed(["one text", "another"]).shape
            (2, 384)
        """
        import numpy

        tokenizer, session = self._model()
        wanted, vectors = [given.name for given in session.get_inputs()], []
        for text in texts:  # one at a time: a quantised model's output would vary with the rest of its batch
            with fork_gate.working():
                tokens = list(tokenizer.encode(text[: _MAX_TOKENS * _MAX_CHARACTERS_PER_TOKEN]).ids)
                ids = numpy.array([tokens[:-1][: _MAX_TOKENS - 1] + tokens[-1:]], dtype=numpy.int64)
                mask, types = numpy.ones_like(ids), numpy.zeros_like(ids)
                inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
                vectors.append(session.run(None, {name: inputs[name] for name in wanted})[0][0].mean(axis=0))
        return numpy.array(vectors)

    def _model(self) -> tuple[Any, Any]:
        with self._loading.setdefault(os.getpid(), threading.Lock()):
            if self._loaded is None:
                try:
                    files = [model_file(self.name, name) for name in _FILES]
                    with fork_gate.working():
                        self._loaded = _load(*files)
                except Exception as error:  # each of three libraries has errors of its own
                    cause = str(error).partition("\n")[0]
                    self._loaded = GraphmemError(f"the embedding model {self.name} cannot be loaded ({cause})")
        if isinstance(self._loaded, GraphmemError):
            raise self._loaded
        return self._loaded


def model_file(model: str, name: str) -> Path:
    if os.path.isdir(model) or os.path.isabs(model):
        return Path(model, name)
    with fork_gate.working():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "IProgress not found")  # its progress bar, in a notebook
            from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if isinstance(cached := try_to_load_from_cache(model, name), str):  # the network is never asked again
            return Path(cached)
        _reach_hub(model, name)
    return Path(hf_hub_download(model, name))


def _reach_hub(model: str, file: str) -> None:
    """Raise unless the hub answers soon. A download would try for minutes, and no timeout covers a DNS look-up."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    outcome = queue.SimpleQueue[Exception | None]()

    def ask() -> None:
        try:
            get_hf_file_metadata(hf_hub_url(model, file), timeout=2 * HUB_PATIENCE)
            outcome.put(None)
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        if (error := outcome.get(timeout=HUB_PATIENCE)) is not None:
            raise error
    except queue.Empty:
        raise TimeoutError(f"the model hub did not answer in {HUB_PATIENCE:g} seconds") from None


def default_embedder() -> MiniLM:
    return _shared(os.environ.get("GRAPHMEM_MODEL") or MODEL)


_shared = cache(MiniLM)


def _load(tokenizer_file: Path, model_file: Path) -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    described = json.loads(tokenizer_file.read_text(encoding="utf-8")) | {"padding": None, "truncation": None}
    tokenizer = Tokenizer.from_str(json.dumps(described))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # more would spin on the cores that the agent needs
    session = onnxruntime.InferenceSession(str(model_file), options, providers=["CPUExecutionProvider"])
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer, session  # as of tokenizers 1.0

"""Pretrained models: their files, their tokens, and loading each once."""

import json
import os
import queue
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from graphmem.ledger import fork_gate
from graphmem.values.errors import GraphmemError

HUB_PATIENCE = 4.0  # seconds for its first answer; the download itself may take any time

_MAX_CHARACTERS_PER_TOKEN = 12

T = TypeVar("T")


class Lazy(Generic[T]):
    """Downloads and loads a model when it is first needed. A failure is not tried again."""

    def __init__(self, what: str, load: Callable[[], T]) -> None:
        self._what, self._load = what, load
        self._loaded: T | GraphmemError | None = None
        self._locks: dict[int, threading.Lock] = {}  # by process: a forked child must not wait for its parent's

    def get(self) -> T:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if self._loaded is None:
                try:
                    self._loaded = self._load()
                except Exception as error:  # each of three libraries has errors of its own
                    cause = str(error).partition("\n")[0]
                    self._loaded = GraphmemError(f"{self._what} cannot be loaded ({cause})")
        if isinstance(self._loaded, GraphmemError):
            raise self._loaded
        return self._loaded


class Tokenizer:
    def __init__(self, model: str) -> None:
        described = json.loads(model_file(model, "tokenizer.json").read_bytes()) | {"padding": None, "truncation": None}
        with fork_gate.working():
            import tokenizers

            loaded = tokenizers.Tokenizer.from_str(json.dumps(described))
            self._loaded = loaded.compile() if hasattr(loaded, "compile") else loaded  # as of tokenizers 1.0

    def ids(self, text: str, most: int) -> list[int]:
        """Between the model's two marks."""
        with fork_gate.working():
            ids = list(self._loaded.encode(text[: most * _MAX_CHARACTERS_PER_TOKEN]).ids)
        return ids[:-1][: most - 1] + ids[-1:]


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

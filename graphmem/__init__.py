"""graphmem: a temporal knowledge-graph store for AI agents. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphmem.aio import AsyncMemory
    from graphmem.elements import Edge, Node, Path
    from graphmem.errors import (
        GraphmemError,
        GraphmemWarning,
        InputError,
        LimitError,
        NotFoundError,
        QueryError,
        StoreError,
    )
    from graphmem.extract.english.grammar import Grammar
    from graphmem.extract.llm import LLMExtractor
    from graphmem.extract.protocol import Extractor, Message, Outdated, Proposal
    from graphmem.lab.evaluation import evaluate
    from graphmem.memory import Memory
    from graphmem.model import Claim, Entity, Fact, Observation, Observed, Readout, Receipt, Step
    from graphmem.names import Name, Value
    from graphmem.recall.embedding import Embedder, MiniLM
    from graphmem.rows import Rows
    from graphmem.view import View

__version__ = "0.1.0"

__all__ = [
    "AsyncMemory",
    "Claim",
    "Edge",
    "Embedder",
    "Entity",
    "Extractor",
    "Fact",
    "Grammar",
    "GraphmemError",
    "GraphmemWarning",
    "InputError",
    "LLMExtractor",
    "LimitError",
    "Memory",
    "Message",
    "MiniLM",
    "Name",
    "Node",
    "NotFoundError",
    "Observation",
    "Observed",
    "Outdated",
    "Path",
    "Proposal",
    "QueryError",
    "Readout",
    "Receipt",
    "Rows",
    "Step",
    "StoreError",
    "Value",
    "View",
    "evaluate",
]

_MODULES = {
    "aio": "AsyncMemory",
    "elements": "Edge Node Path",
    "errors": "GraphmemError GraphmemWarning InputError LimitError NotFoundError QueryError StoreError",
    "extract.english.grammar": "Grammar",
    "extract.llm": "LLMExtractor",
    "extract.protocol": "Extractor Message Outdated Proposal",
    "lab.evaluation": "evaluate",
    "memory": "Memory",
    "model": "Claim Entity Fact Observation Observed Readout Receipt Step",
    "names": "Name Value",
    "recall.embedding": "Embedder MiniLM",
    "rows": "Rows",
    "view": "View",
}


def __getattr__(name: str) -> Any:
    for module, held in _MODULES.items():
        if name in held.split():
            return globals().setdefault(name, getattr(import_module(f"graphmem.{module}"), name))
    raise AttributeError(f"module 'graphmem' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext graphmem` adds `%%cypher`."""
    from graphmem.notebook import register

    register(shell)

"""graphmem: a temporal knowledge-graph store for AI agents.

The names here are the public ones; the modules below are not. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphmem.aio import (
        AsyncExperience as AsyncExperience,
        AsyncMemory as AsyncMemory,
        AsyncRecorder as AsyncRecorder,
        AsyncView as AsyncView,
    )
    from graphmem.causal.recorder import Recorder as Recorder
    from graphmem.causal.trajectory import Trajectory as Trajectory
    from graphmem.elements import Edge as Edge, Node as Node, Path as Path
    from graphmem.errors import (
        GraphmemError as GraphmemError,
        GraphmemWarning as GraphmemWarning,
        InputError as InputError,
        LimitError as LimitError,
        NotFoundError as NotFoundError,
        QueryError as QueryError,
        StoreError as StoreError,
    )
    from graphmem.experience.facade import Experience as Experience
    from graphmem.experience.results import (
        Consolidation as Consolidation,
        Context as Context,
        Contradiction as Contradiction,
        Fix as Fix,
        Pattern as Pattern,
        Point as Point,
        Recurrence as Recurrence,
        SimilarRun as SimilarRun,
        Skill as Skill,
        Suggestion as Suggestion,
    )
    from graphmem.extract.english.grammar import Grammar as Grammar
    from graphmem.extract.llm import LLMExtractor as LLMExtractor
    from graphmem.extract.protocol import (
        Extractor as Extractor,
        Message as Message,
        Outdated as Outdated,
        Proposal as Proposal,
    )
    from graphmem.ingest import BadRow as BadRow, IngestReport as IngestReport
    from graphmem.lab.evaluation import evaluate as evaluate
    from graphmem.lab.results import CaseResult as CaseResult, Evaluation as Evaluation, Rate as Rate, Score as Score
    from graphmem.memory import Memory as Memory
    from graphmem.model import (
        Change as Change,
        Claim as Claim,
        Difference as Difference,
        Divergence as Divergence,
        Duplicate as Duplicate,
        Entity as Entity,
        Extracted as Extracted,
        Fact as Fact,
        Finding as Finding,
        Hop as Hop,
        Insight as Insight,
        Link as Link,
        Observation as Observation,
        Observed as Observed,
        Readout as Readout,
        Receipt as Receipt,
        Relation as Relation,
        StaleBelief as StaleBelief,
        Step as Step,
        Suspect as Suspect,
        Unknown as Unknown,
    )
    from graphmem.names import Name as Name, Value as Value
    from graphmem.recall.embedding import Embedder as Embedder, MiniLM as MiniLM
    from graphmem.recall.results import (
        Brief as Brief,
        Correction as Correction,
        Evidence as Evidence,
        Note as Note,
        Recall as Recall,
    )
    from graphmem.rows import Rows as Rows
    from graphmem.upkeep.verify import Verification as Verification
    from graphmem.view import View as View

__version__ = "0.1.0"

_MODULES = {
    "aio": "AsyncExperience AsyncMemory AsyncRecorder AsyncView",
    "causal.recorder": "Recorder",
    "causal.trajectory": "Trajectory",
    "elements": "Edge Node Path",
    "errors": "GraphmemError GraphmemWarning InputError LimitError NotFoundError QueryError StoreError",
    "experience.facade": "Experience",
    "experience.results": """Consolidation Context Contradiction Fix Pattern Point Recurrence SimilarRun Skill
        Suggestion""",
    "extract.english.grammar": "Grammar",
    "extract.llm": "LLMExtractor",
    "extract.protocol": "Extractor Message Outdated Proposal",
    "ingest": "BadRow IngestReport",
    "lab.evaluation": "evaluate",
    "lab.results": "CaseResult Evaluation Rate Score",
    "memory": "Memory",
    "model": """Change Claim Difference Divergence Duplicate Entity Extracted Fact Finding Hop Insight Link
        Observation Observed Readout Receipt Relation StaleBelief Step Suspect Unknown""",
    "names": "Name Value",
    "recall.embedding": "Embedder MiniLM",
    "recall.results": "Brief Correction Evidence Note Recall",
    "rows": "Rows",
    "upkeep.verify": "Verification",
    "view": "View",
}
__all__ = sorted(name for held in _MODULES.values() for name in held.split())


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

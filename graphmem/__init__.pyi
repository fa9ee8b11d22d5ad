# The public names. lazy_loader reads this file too, and imports each name on first use.

from .aio import (
    AsyncExperience as AsyncExperience,
    AsyncMemory as AsyncMemory,
    AsyncRecorder as AsyncRecorder,
    AsyncView as AsyncView,
)
from .experience.facade import Experience as Experience
from .experience.overview import (
    Cause as Cause,
    Flip as Flip,
    Occurrence as Occurrence,
    Overview as Overview,
    ToolUse as ToolUse,
)
from .experience.results import (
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
from .ingest.report import BadRow as BadRow, IngestReport as IngestReport
from .lab.evaluation import evaluate as evaluate
from .lab.inspection import inspect as inspect
from .lab.public.results import Audited as Audited, Benchmark as Benchmark, Measure as Measure, Probe as Probe
from .lab.public.running import benchmark as benchmark
from .lab.results import CaseResult as CaseResult, Evaluation as Evaluation, Rate as Rate, Score as Score
from .memory import Memory as Memory
from .notebook import load_ipython_extension as load_ipython_extension
from .recall.embedding import Embedder as Embedder, MiniLM as MiniLM
from .recall.lifecycle import Decision as Decision
from .recall.results import (
    Brief as Brief,
    Correction as Correction,
    Doubt as Doubt,
    Evidence as Evidence,
    Note as Note,
    Recall as Recall,
)
from .runs.judge import LLMJudge as LLMJudge
from .runs.recorder import Recorder as Recorder
from .runs.trajectory import Trajectory as Trajectory
from .text.english.grammar import Grammar as Grammar
from .text.llm import LLMExtractor as LLMExtractor
from .text.protocol import (
    Extractor as Extractor,
    Message as Message,
    Outdated as Outdated,
    Proposal as Proposal,
)
from .upkeep.verify import Verification as Verification
from .values.answers import Answer as Answer
from .values.elements import Edge as Edge, Node as Node, Path as Path
from .values.errors import (
    GraphmemError as GraphmemError,
    GraphmemWarning as GraphmemWarning,
    InputError as InputError,
    LimitError as LimitError,
    NotFoundError as NotFoundError,
    QueryError as QueryError,
    StoreError as StoreError,
)
from .values.names import Name as Name, Value as Value
from .values.receipts import Excerpt as Excerpt, Extracted as Extracted, Observed as Observed, Receipt as Receipt
from .values.records import (
    Claim as Claim,
    Difference as Difference,
    Duplicate as Duplicate,
    Entity as Entity,
    Fact as Fact,
    Hop as Hop,
    Observation as Observation,
    Relation as Relation,
    Unknown as Unknown,
)
from .values.rows import Rows as Rows
from .values.schema import (
    PropertySummary as PropertySummary,
    RelationSummary as RelationSummary,
    Schema as Schema,
    TableSummary as TableSummary,
    TypeSummary as TypeSummary,
)
from .values.steps import (
    Change as Change,
    Divergence as Divergence,
    Finding as Finding,
    Insight as Insight,
    Link as Link,
    Readout as Readout,
    StaleBelief as StaleBelief,
    Step as Step,
    Suspect as Suspect,
)
from .view.view import View as View

__version__: str

"""Puts an answer together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real

from graphmem.facts import reading
from graphmem.ledger import facts
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.projection import fact_edge
from graphmem.recall import coverage, earlier
from graphmem.recall.doubts import Doubts
from graphmem.recall.evidence import Selection
from graphmem.recall.filters import Filters
from graphmem.recall.index import Index
from graphmem.recall.question import Question
from graphmem.recall.ranking import Ranking
from graphmem.recall.results import Backing, Correction, Doubt, Evidence, Recall
from graphmem.recall.settings import Reranker
from graphmem.recall.slots import ASKED, IMPLIED, Slots
from graphmem.recall.standing import latest_source
from graphmem.values import limits
from graphmem.values.errors import InputError, quoted
from graphmem.values.rows import Rows

_MIN_FACTS = 10  # that are given, however small k is
_MIN_HISTORY = 50  # likewise, where history is asked for


@dataclass(frozen=True, slots=True)
class Options:
    k: int
    half_lives: Mapping[str, float | None]
    min_score: float = 0
    diversity: float = 0
    filters: Filters = field(default_factory=Filters)
    reranker: Reranker | None = None
    without: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        limits.count(self.k, "k")
        limits.fraction(self.diversity, "diversity")
        if not isinstance(self.min_score, Real) or not self.min_score >= 0:
            raise InputError(f"min_score must be a number from 0 up, not {quoted(self.min_score)}")


def recall(
    index: Index,
    snap: Snapshot,
    moment: Moment,
    said: Moment,
    question: Question,
    options: Options,
    behind: list[Named],
) -> Recall:
    """`moment` is that of the facts, and `said` the one by which a text must have been said.

    `behind` are the facts that an answer rests on.
    """
    assert moment.valid is not None
    ledger, passing = index.ledger, options.filters.passing(index.corpus, snap)
    ranking = Ranking(index, snap, question, said, passing.texts, options.without)
    most = max(options.k, _MIN_HISTORY if question.wants_history else _MIN_FACTS)
    bearing = Slots(index, snap, question, moment, ranking.vector, most).bearing()
    path = (fact for fact in behind if not fact.version.is_event and facts.holds(fact.version, moment))
    bearing.facts = dict.fromkeys(path if len(behind) <= most else (), ASKED) | bearing.facts
    bearing.keep(lambda fact: "facts" not in options.without and passing.fact(fact, moment.known))

    def rank(fact: Named) -> tuple[float, int, int]:
        start, is_event = fact.version.valid_from, fact.version.is_event
        return (
            -bearing.facts[fact],
            is_event,
            start if (is_event or question.wants_history) and question.asks_first else -start,
        )

    ranked = sorted(bearing.facts, key=rank)
    if not question.wants_history:  # what is asked for comes whole, and what is only touched on by what it adds
        gains = coverage.gains(
            snap, [fact for fact in ranked if bearing.facts[fact] <= IMPLIED], bearing.facts.__getitem__
        )
        ranked.sort(key=lambda fact: (fact in gains, -gains.get(fact, 0)))
    chosen = ranked[:most]
    found = reading.to_facts(ledger, snap, chosen, moment.known)
    found.truncated = bearing.has_more or any(question.wants_history or fact.version.is_event for fact in ranked[most:])
    unknown = reading.unknown(ledger, snap, bearing.stopped, moment.valid, moment.known)
    stopped = [fact for fact in bearing.stopped if fact_edge(fact.version.id) in {slot.fact.id for slot in unknown}]
    corrected = [fact for old, current in bearing.outdated for fact in (old, *current)]
    source_of = sources(snap, [*chosen, *stopped, *corrected], moment)
    stating = [(source_of[fact_edge(fact.version.id)].seq, bearing.facts[fact]) for fact in reversed(chosen)]
    ranking.add("facts", index.corpus.spread(stating))
    ranking.drop_unrelated()
    if options.reranker:
        ranking.rerank(options.reranker)
    selection = Selection(index, snap, question, moment, ranking, options.half_lives)
    evidence, suppressed, matching = selection.choose(options.k, options.diversity, options.min_score)
    asked = [*(fact.version.slot for fact in chosen if snap.is_one(fact.version.relation)), *bearing.slots]
    closed = [] if question.wants_history else earlier.of_slots(snap, moment, question.vocabulary, asked, most)
    closed = [item for item in closed if passing.text(item.id)]
    doubting = Doubts(index, snap, moment, said, question.vocabulary, embed=True)
    doubts = [] if "doubts" in options.without else doubting.of(chosen, found)
    corrections = Rows[Correction]((), Correction)
    for old, current in bearing.outdated:
        fact, *now = reading.to_facts(ledger, snap, [old, *current], moment.known)
        corrections.append(Correction(fact.subject, fact.relation, fact.object, fact.valid_to, fact, tuple(now)))
    return Recall(
        question.text,
        None,
        corrections,
        found,
        Rows((doubt for doubt in doubts if passing.text(doubt.id)), Doubt),
        unknown,
        Rows(evidence, Evidence),
        Rows(suppressed, Evidence),
        Rows(earlier.joined(closed, matching), Evidence),
        Backing(
            {fact: entry.public_id for fact, entry in source_of.items()},
            {item.id for item in closed},
            question.stems,
            selection.exchanges,
            found.truncated,
        ),
    )


def sources(snap: Snapshot, found: Iterable[Named], moment: Moment) -> dict[str, Entry]:
    return {fact_edge(fact.version.id): latest_source(snap, fact, moment) for fact in found}

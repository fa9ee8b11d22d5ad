"""The reads that take a question in words: `answer`, and `recall`, which shows that answer first."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from graphmem.answers import steps
from graphmem.answers.asking import Asker
from graphmem.answers.words import UnanswerableError
from graphmem.ledger import fork_gate, runs
from graphmem.ledger.log import Snapshot
from graphmem.ledger.transaction import Ledger
from graphmem.recall import answering
from graphmem.recall.filters import Filters
from graphmem.recall.index import Index
from graphmem.recall.question import Question
from graphmem.recall.results import Recall
from graphmem.recall.settings import Settings
from graphmem.recall.topics import Topics
from graphmem.runs.trajectory import Trajectory, load
from graphmem.values.answers import Answer
from graphmem.values.records import Fact, Step
from graphmem.values.rows import Rows
from graphmem.view.scope import Scope

ScopeOf = Callable[[Snapshot], Scope]


@dataclass(frozen=True)
class Asked:
    question: str
    speaker: str
    history: bool | None
    k: int
    min_score: float
    diversity: float
    decay: bool
    filters: Filters


def recall(ledger: Ledger, settings: Settings, scope_of: ScopeOf, asked: Asked) -> Recall:
    half_lives = settings.half_lives if asked.decay else {}
    options = answering.Options(
        asked.k, half_lives, asked.min_score, asked.diversity, asked.filters, settings.reranker, settings.without
    )
    with (shared := settings.index(ledger)).lock, shared.current() as (index, snap):
        scope = scope_of(snap)
        question = Question(asked.question, asked.speaker, scope.valid, settings.vocabulary, asked.history)
        found = answering.recall(index, snap, scope.moment, scope.asked, question, options)
        if (
            asked.filters != Filters() or asked.history is not None or "answer" in settings.without
        ):  # it would not heed them
            return found
        answer = _of_facts(scope, index, question)
        is_doubted = any(doubt.fact is None or doubt.fact in answer.facts for doubt in found.doubts)
        return replace(found, answer=answer) if answer and not is_doubted else found


def answer(ledger: Ledger, settings: Settings, scope_of: ScopeOf, question: str, speaker: str) -> Answer:
    with (index := settings.index(ledger)).lock, fork_gate.answering(), ledger.read() as snap:
        scope = scope_of(snap)

        def every() -> list[Trajectory]:
            return [
                load(scope.ledger, scope.snap, run, scope.asked) for run in runs.visible_runs(scope.snap, scope.asked)
            ]

        try:
            if found := steps.answer(question[:1000], every):
                tables = Rows(found.facts, Fact), Rows(found.steps, Step)
                return Answer(question, found.values, None, found.reading, None, *tables, found.cypher)
        except UnanswerableError as error:
            return _abstaining(question, error)
        return _of_facts(scope, index, Question(question, speaker, scope.valid, settings.vocabulary))


def _of_facts(scope: Scope, index: Index, question: Question) -> Answer:
    @cache
    def topics() -> Topics:
        return Topics(index, question, next(iter(index.embed([question.text]) or ()), None))

    knows_all = scope.moment.knows(scope.snap.head.recorded)  # then the query need not say when
    asker = Asker(
        *(
            scope.snap,
            scope.moment._replace(known=None) if knows_all else scope.moment,
            not scope.is_timed,
            question.speaker,
            question.vocabulary,
        ),
        *(index.embed, lambda values: topics().of(values)),
    )
    try:
        found = asker.answer(question.text)
    except UnanswerableError as error:
        return _abstaining(question.text, error)
    tables = scope.facts(found.facts), Rows[Step]((), Step)
    return Answer(question.text, found.values, found.unit, found.reading, None, *tables, found.cypher)


def _abstaining(question: str, error: UnanswerableError) -> Answer:
    return Answer(question, [], None, None, str(error), Rows((), Fact), Rows((), Step), None)

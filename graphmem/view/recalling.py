"""The reads that take a question in words: `answer`, and `recall`, which shows that answer first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from graphmem.answers import steps
from graphmem.answers.asking import Asker, Found
from graphmem.answers.words import UnanswerableError
from graphmem.ledger import fork_gate
from graphmem.ledger.facts import Named
from graphmem.ledger.log import Snapshot
from graphmem.ledger.transaction import Ledger
from graphmem.recall import answering, merging, totals
from graphmem.recall.doubts import Doubts
from graphmem.recall.filters import Filters
from graphmem.recall.index import Index
from graphmem.recall.question import Question
from graphmem.recall.results import Recall
from graphmem.recall.settings import Settings
from graphmem.recall.topics import Topics
from graphmem.runs import trajectory
from graphmem.values.answers import Answer
from graphmem.values.errors import quoted
from graphmem.values.records import Fact
from graphmem.values.rows import Rows, cell
from graphmem.values.steps import Step
from graphmem.view.scope import Scope

_MAX_DOUBTED = 20  # facts behind an answer, for each of which later turns are searched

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


def across(parts: Sequence[tuple[Ledger, Settings, ScopeOf]], namespaces: Sequence[str], asked: Asked) -> Recall:
    """`namespaces` are those of the parts after the first."""
    own, *others = (_recall(*part, asked) for part in parts)
    if not others:
        return own
    found = merging.merged(own, list(zip(namespaces, others, strict=True)), asked.k)
    for (ledger, _, scope_of), prefix in zip(parts, ["", *(f"{name}/" for name in namespaces)], strict=True):
        with ledger.read() as snap:
            found.doubts.extend(merging.rivals(snap, scope_of(snap).moment, prefix, found.facts))
    return _unless_doubted(found, found.answer)


def _unless_doubted(found: Recall, answer: Answer | None) -> Recall:
    is_sure = answer and not any(doubt.fact is None or doubt.fact in answer.facts for doubt in found.doubts)
    return replace(found, answer=answer if is_sure else None)


def _recall(ledger: Ledger, settings: Settings, scope_of: ScopeOf, asked: Asked) -> Recall:
    half_lives = settings.half_lives if asked.decay else {}
    options = answering.Options(
        asked.k, half_lives, asked.min_score, asked.diversity, asked.filters, settings.reranker, settings.without
    )
    with (shared := settings.index(ledger)).lock, shared.current() as (index, snap):
        scope = scope_of(snap)
        question = Question(asked.question, asked.speaker, scope.valid, settings.vocabulary, asked.history)
        # `answer` would not heed filters, or a wish for history.
        is_plain = asked.filters == Filters() and asked.history is None and "answer" not in settings.without
        answer, behind = _of_facts(scope, index, question) if is_plain else (None, [])
        found = answering.recall(index, snap, scope.moment, scope.asked, question, options, behind)
        return _unless_doubted(found, answer)


def answer(ledger: Ledger, settings: Settings, scope_of: ScopeOf, question: str, speaker: str) -> Answer:
    with (index := settings.index(ledger)).lock, fork_gate.answering(), ledger.read() as snap:
        scope = scope_of(snap)

        try:
            if found := steps.answer(question[:1000], lambda: trajectory.every(ledger, snap, scope.asked)):
                tables = Rows(found.facts, Fact), Rows(found.steps, Step)
                return Answer(question, found.values, None, found.reading, None, *tables, found.cypher)
        except UnanswerableError as error:
            return _abstaining(question, error)
        given, behind = _of_facts(scope, index, Question(question, speaker, scope.valid, settings.vocabulary))
        if (
            len(behind) <= _MAX_DOUBTED
            and "doubts" not in settings.without
            and totals.were_said(snap, scope.moment, behind)
        ):
            with index.current() as (current, latest):
                doubting = Doubts(current, latest, scope.moment, scope.asked, settings.vocabulary, embed=True)
                for doubt in (doubt for doubt in doubting.of(behind, given.facts) if doubt.fact):
                    return _abstaining(question, _not_understood(given.values, doubt.id, "change", doubt.text))
        return given


def _of_facts(scope: Scope, index: Index, question: Question) -> tuple[Answer, list[Named]]:
    @cache
    def topics() -> Topics:
        return Topics(index, question, next(iter(index.embed([question.text]) or ()), None))

    knows_all = scope.moment.knows(scope.snap.head.recorded)  # then the query need not say when
    moment, is_present = scope.moment._replace(known=None) if knows_all else scope.moment, not scope.is_timed
    asker = Asker(
        scope.snap, moment, is_present, question.speaker, question.vocabulary, index.embed, lambda v: topics().of(v)
    )
    try:
        found = asker.answer(question.text)
        _require_whole(scope, index, question, found)
    except UnanswerableError as error:
        return _abstaining(question.text, error), []
    behind = list(found.facts)
    tables = scope.facts(behind), Rows[Step]((), Step)
    return Answer(question.text, found.values, found.unit, found.reading, None, *tables, found.cypher), behind


def _require_whole(scope: Scope, shared: Index, question: Question, found: Found) -> None:
    if found.summed_over and totals.were_said(scope.snap, scope.moment, found.facts):
        with shared.current(embed=False) as (index, snap):
            about = scope.moment, scope.asked, question.vocabulary, found.facts, found.summed_over
            for id, sentence in totals.left_out(index, snap, *about):
                raise _not_understood(found.values, id, "add to", sentence)


def _not_understood(values: list[Any], id: str, effect: str, words: str) -> UnanswerableError:
    given = ", ".join(map(cell, values))
    return UnanswerableError(
        f"the facts give {given}, but {id} was not understood, and may {effect} that: {quoted(words, 200)}"
    )


def _abstaining(question: str, error: UnanswerableError) -> Answer:
    return Answer(question, [], None, None, str(error), Rows((), Fact), Rows((), Step), None)

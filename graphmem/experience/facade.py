"""`Memory.experience`."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from itertools import islice
from typing import Any

import numpy as np

from graphmem.experience import consolidation, context, fixes, shelf, skills
from graphmem.experience.advice import Advice, Situation
from graphmem.experience.ladder import LEVELS
from graphmem.experience.moves import given_steps
from graphmem.experience.results import Consolidation, Context, Fix, Pattern, Recurrence, SimilarRun, Skill, Suggestion
from graphmem.experience.words import keywords
from graphmem.facts import receipts, taking_back
from graphmem.ledger import bodies, claims, lessons, runs
from graphmem.ledger.log import Moment, Snapshot
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.recall.settings import Settings
from graphmem.runs.model import outcome_of
from graphmem.runs.recorder import Recorder
from graphmem.runs.story import Story, gist
from graphmem.runs.trajectory import Trajectory, insights_of, load
from graphmem.values import limits
from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.lexical import stem
from graphmem.values.records import Insight, Receipt, Step
from graphmem.values.rows import Rows
from graphmem.values.times import DAY

Task = str | Trajectory | Recorder

_STATES = ("active", "dormant")
_HALF_LIFE = 30 * DAY


class Experience:
    """What a namespace's runs teach. `patterns`, `skills` and `report` read what `consolidate` has stored.

    The others work straight from the runs. A `task` is text, or a run or recorder, whose steps then count too.
    """

    def __init__(self, ledger: Ledger, moment: Moment, settings: Settings) -> None:
        self._ledger, self._moment, self._settings = ledger, moment, settings
        self._kept, self._lock = self._new_advice(), threading.RLock()

    def similar(
        self,
        task: Task,
        k: int = 5,
        *,
        steps: Iterable[Any] | None = None,
        outcome: str | None = None,
        domain: str | None = None,
        recency: float = 0.1,
        diversity: float = 0,
    ) -> Rows[SimilarRun]:
        """The `k` past runs that are most like it.

        `recency` is the share of the score that halves every 30 days, and `diversity` trades likeness for variety.
        """
        k, situation = limits.count(k, "k"), self._situation(task, steps)
        recency, diversity = limits.fraction(recency, "recency"), limits.fraction(diversity, "diversity")
        with self._reading() as snap:
            near, scores = self._advice(snap).near(
                snap, situation, outcome and outcome_of(limits.checked(outcome, "outcome")), domain
            )
            if near is None:
                return Rows((), SimilarRun)
            now = snap.now() if self._moment.valid is None else self._moment.valid
            ages = np.maximum(now - np.array([episode.started for episode in near.episodes], float), 0)
            scores = scores * (1 - recency + recency * 0.5 ** (ages / _HALF_LIFE))
            found = Rows[SimilarRun]((), SimilarRun)
            for place in near.diverse(scores, k, diversity):
                run = load(self._ledger, snap, snap.entry(near.episodes[place].seq), self._moment)
                about = {field.name: getattr(run, field.name) for field in fields(run)}
                found.append(SimilarRun(**about, score=round(float(scores[place]), 3)))
            return found

    def context(self, /, task: Task, k: int = 5, **options: Any) -> Context:
        """What worked and what failed in the similar runs, and their insights. It takes the options of `similar`."""
        found = self.similar(task, k, **options)
        with self._reading() as snap:
            advice = self._advice(snap)
            episodes = {episode.id: episode for episode in advice.episodes(snap)}
            points = context.points([episodes[run.id] for run in found if run.id in episodes], advice.repertoire(snap))
            noted = sorted(
                insights_of(snap, self._moment, [run._run for run in found]),
                key=lambda each: 0.5 if each.confidence is None else each.confidence,
            )
        return Context(found, *points, Rows(reversed({each.text: each for each in noted}.values()), Insight))

    def suggest(self, task: Task, steps: Iterable[Any] | None = None, *, k: int = 3) -> Rows[Suggestion]:
        """The likeliest good next actions, after the steps so far. Empty where no stored run bears on it.

        A step is a `Step`, a tool's name, or a tuple or dict of tool, input and result.
        """
        k, situation = limits.count(k, "k"), self._situation(task, steps)
        with self._reading() as snap:
            return Rows(self._advice(snap).suggest(snap, situation, k), Suggestion)

    def fixes(self, error: str | Step | BaseException, k: int = 3) -> Rows[Fix]:
        """What resolved a like error before, best first. `error` may be a whole traceback."""
        tool, k = error.tool if isinstance(error, Step) else None, limits.count(k, "k")
        with self._reading() as snap:
            episodes, line = self._advice(snap).episodes(snap), _line(error)
            return Rows(islice(fixes.best(snap, self._moment, episodes, line, tool), k * bool(line)), Fix)

    def errors(self) -> Rows[Recurrence]:
        """Each kind of error, the most frequent first, with how often it came back."""
        with self._reading() as snap:
            return Rows(fixes.recurrences(self._advice(snap).episodes(snap)), Recurrence)

    def add_fix(
        self, error: str | Step | BaseException, correction: str, *, steps: Iterable[Step | str] = ()
    ) -> Receipt:
        """Store what resolves an error. It falls if `error`, where that is a step, or one of `steps` is taken back."""
        if not (line := _line(error)) or not limits.checked(correction, "correction").strip():
            raise InputError(f"{'correction' if line else 'error'} is empty")
        with self._ledger.write() as tx:
            self._check_writable()
            steps = [steps] if isinstance(steps, str | Step) else steps
            cited = [_place(tx, step, "action") for step in [*[error] * isinstance(error, Step), *steps]]
            body = bodies.Lesson(kind="fix", name=line, text=correction, steps=sorted(set(cited)))
            return receipts.bare(tx.append("lesson", body))

    def consolidate(
        self, *, min_importance: float = 0.2, progress: Callable[[int, int], object] | None = None
    ) -> Consolidation:
        """Distil the runs into patterns, skills and fixes, verify them, and store it all, or nothing.

        With no new run, it stores nothing new. Runs under `min_importance` are left out; one that states none has 0.5.
        `progress` is called with the runs done and the total.
        """
        least = limits.fraction(min_importance, "min_importance")
        self._check_writable()
        while True:  # other writers wait only while it is stored
            with self._reading() as snap:
                episodes, epoch, seq = self._advice(snap).episodes(snap), snap.head.epoch, snap.head.seq
                mark, last = (
                    consolidation.fingerprint(snap, episodes, least),
                    lessons.standing(snap, Moment(), "report"),
                )
                if last and last[0].body.get("fingerprint") == mark:
                    return shelf.report(snap, last[0], Moment())
                proven = sorted(skills.held(snap, Moment()), key=lambda each: (each.state, -each.tally.successes))
            planned = consolidation.plan(episodes, least, [each.pattern for each in proven], progress)
            with self._ledger.write() as tx:
                if not episodes or (tx.head.epoch == epoch and not runs.changed(tx, seq)[1]):
                    return shelf.report(tx, consolidation.store(tx, planned, mark), Moment())

    def report(self) -> Consolidation | None:
        """That of the last consolidation, unless something that it rests on has been taken back."""
        with self._ledger.read() as snap:
            found = lessons.standing(snap, self._moment, "report")
            return shelf.report(snap, found[0], self._moment) if found else None

    def patterns(self, level: str = "pattern") -> Rows[Pattern]:
        """One level of the ladder, most used first: "pattern", "technique", "category" or "principle"."""
        if level not in LEVELS:
            raise InputError(f"level must be one of {', '.join(LEVELS)}, not {quoted(level)}")
        with self._ledger.read() as snap:
            return shelf.patterns(snap, self._moment, level)

    def skills(
        self, task: str | None = None, *, state: str | None = "active", domain: str | None = None
    ) -> Rows[Skill]:
        """The verified patterns with 3 uses and a success rate of 0.7, surest first. `state=None` gives any state.

        With a `task`, only those that share a word with it: of their conditions, or else of the tasks of their runs.
        """
        if state not in (None, *_STATES, "invalid"):
            raise InputError(f"state must be active, dormant, invalid or None, not {quoted(state)}")
        asked = None if task is None else set(map(stem, keywords(limits.checked(task, "task", limits.TEXT))))
        with self._reading() as snap:
            held = [each for each in skills.held(snap, self._moment) if state in (None, each.state)]
            if asked is not None:
                episodes = {each.seq: each for each in self._advice(snap).episodes(snap)}
                held = [each for each in held if not asked.isdisjoint(skills.cues(each.pattern, episodes))]
            found = [skill for each in held if domain in (None, (skill := shelf.skill(snap, each)).domain)]
        met = {skill: len(asked.intersection(map(stem, skill.conditions))) if asked else 0 for skill in found}
        return Rows(sorted(found, key=lambda skill: (-met[skill], -skill.interval[0], skill.name)), Skill)

    def feedback(self, skill: Skill | str, worked: bool, *, run: Trajectory | Recorder | str | None = None) -> Skill:
        """Say how a use of a skill went, and get its new state. Name its `run`, so that it counts once.

        Three failures in a row, or a rate under 0.7, make it dormant. Three successes in a row bring it back.
        """
        if not isinstance(worked, bool | np.bool_):
            raise InputError(f"worked must be True or False, not {quoted(worked)}")
        id = limits.checked(getattr(skill, "id", skill), "the skill")
        with self._ledger.write() as tx:
            self._check_writable()
            if not any(skills.held(tx, Moment(), id)):
                raise NotFoundError(f"there is no skill {quoted(id)}; `skills` lists them")
            body = bodies.Lesson(kind="feedback", about=id, name=id, worked=bool(worked))
            body["text"] = "worked" if worked else "failed"
            tx.append("lesson", body if run is None else body | {"trajectory": _place(tx, run, "run")})
            skills.settle(tx, id)
            return shelf.skill(tx, next(skills.held(tx, Moment(), id)))

    def __repr__(self) -> str:
        return f"<Experience of {self._ledger.namespace!r}>"

    def _new_advice(self) -> Advice:
        return Advice(self._moment, self._settings.index(self._ledger).embed)

    def _advice(self, snap: Snapshot) -> Advice:
        """A batch may yet be rolled back, so nothing that is learned in it is kept."""
        return self._new_advice() if snap.uncommitted else self._kept

    @contextmanager
    def _reading(self) -> Iterator[Snapshot]:
        """One thread at a time, so that what is kept is never ahead of a snapshot. A batch keeps nothing."""
        with nullcontext() if self._ledger.in_transaction else self._lock, self._ledger.read() as snap:
            yield snap

    def _check_writable(self) -> None:
        if self._moment != Moment():
            raise InputError("a view is fixed in time; write through its Memory")

    def _situation(self, task: Task, steps: Iterable[Any] | None) -> Situation:
        if isinstance(task, Trajectory | Recorder):
            own = task.steps if isinstance(task, Trajectory) else task.recent
            ours = task.id if task._ledger.location == self._ledger.location else None
            ours = ours if task._ledger.namespace == self._ledger.namespace else None
            return Situation(task.task or "", Story(given_steps(own if steps is None else steps)), ours)
        return Situation(limits.checked(task, "task", limits.TEXT), Story(given_steps(() if steps is None else steps)))


def _line(error: object) -> str:
    if isinstance(error, BaseException):
        error = f"{type(error).__name__}: {error}"
    return gist((error.result or "") if isinstance(error, Step) else limits.checked(error, "error", limits.TEXT), 200)


def _place(tx: Transaction, given: object, op: str) -> int:
    entry = taking_back.target(tx, given, "cite")
    if entry.op != op or claims.hidden_part(tx, entry.seq) or claims.retraction(tx, entry.seq):
        raise InputError(f"{quoted(entry.public_id)} is no {'step' if op == 'action' else op} that stands")
    return entry.seq

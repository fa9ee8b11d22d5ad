"""`Memory.experience`."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from itertools import islice
from typing import Any

import numpy as np

from graphmem.experience import consolidation, context, fixes, skills, stored
from graphmem.experience.advice import Advice, Situation
from graphmem.experience.hierarchy import LEVELS
from graphmem.experience.moves import given_story
from graphmem.experience.results import Consolidation, Context, Fix, Pattern, Recurrence, SimilarRun, Skill, Suggestion
from graphmem.experience.words import keywords
from graphmem.facts import receipts, taking_back
from graphmem.ledger import bodies, claims, lessons, runs
from graphmem.ledger.log import Moment, Snapshot
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.recall import lifecycle
from graphmem.recall.settings import Settings
from graphmem.runs.model import outcome_of
from graphmem.runs.recorder import Recorder
from graphmem.runs.secrets.masker import Masker
from graphmem.runs.story import gist
from graphmem.runs.trajectory import Trajectory, insights_of, load
from graphmem.values import limits
from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.lexical import stem, stems_of
from graphmem.values.receipts import Receipt
from graphmem.values.rows import Rows
from graphmem.values.steps import Insight, Step
from graphmem.values.times import DAY

Task = str | Trajectory | Recorder

_RECENCY_HALF_LIFE = 30 * DAY


class Experience:
    """What a namespace's runs teach. Get it as `mem.experience`, or from a view to ask about the past.

    `patterns`, `skills` and `report` read what `consolidate` has stored. The others work straight from the runs.

    Example:
        >>> with mem.record("Ship order A-17", id="ship") as run:
        ...     _ = run.step("pack", "A-17", "packed")
        ...     _ = run.step("post", "A-17", "sent")
        ...     run.finish("success")
        >>> mem.experience.similar("Ship order B-2")[0].id
        'ship'
    """

    def __init__(self, ledger: Ledger, moment: Moment, settings: Settings) -> None:
        self._ledger, self._moment, self._settings = ledger, moment, settings
        self._cached_advice, self._lock = self._new_advice(), threading.RLock()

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
        """The past runs that are most like a task, best first.

        Args:
            task: The task in words; or a run or recorder, whose steps then count too.
            k: How many runs to give, at most.
            steps: The steps so far, in place of the run's own. See `suggest`.
            outcome: Only runs that ended so, such as "success".
            domain: Only runs of this domain.
            recency: From 0 to 1, the share of the score that halves every 30 days.
            diversity: From 0 to 1, how far to prefer runs that differ from each other.

        Example:
            >>> with mem.record("Ship order A-17", id="ship") as run:
            ...     _ = run.step("pack", "A-17", "packed")
            ...     _ = run.step("post", "A-17", "sent")
            ...     run.finish("success")
            >>> [run.task for run in mem.experience.similar("Ship order B-2", outcome="success")]
            ['Ship order A-17']
        """
        k, situation = limits.count(k, "k"), self._situation(task, steps)
        recency, diversity = limits.fraction(recency, "recency"), limits.fraction(diversity, "diversity")
        with self._reading() as snap:
            outcome = outcome and outcome_of(limits.checked(outcome, "outcome"))
            near, scores = self._advice(snap).near(snap, situation, outcome, domain)
            if near is None:
                return Rows((), SimilarRun)
            now = snap.now() if self._moment.valid is None else self._moment.valid
            ages = np.maximum(now - np.array([episode.started for episode in near.episodes], float), 0)
            scores = scores * (1 - recency + recency * 0.5 ** (ages / _RECENCY_HALF_LIFE))
            found = Rows[SimilarRun]((), SimilarRun)
            for place in near.diverse(scores, k, diversity):
                run = load(self._ledger, snap, snap.entry(near.episodes[place].seq), self._moment)
                about = {field.name: getattr(run, field.name) for field in fields(run)}
                found.append(SimilarRun(**about, score=round(float(scores[place]), 3)))
            return found

    def context(self, /, task: Task, k: int = 5, **options: Any) -> Context:
        """What worked and what failed in similar runs, and their insights. `to_prompt` puts it to a model.

        Args:
            task: The task in words; or a run or recorder, whose steps then count too.
            k: How many similar runs to draw on, at most.
            **options: `steps`, `outcome`, `domain`, `recency` and `diversity`, as for `similar`.

        Example:
            >>> with mem.record("Ship order A-17", id="ship") as run:
            ...     _ = run.step("pack", "A-17", "packed")
            ...     _ = run.step("post", "A-17", "sent")
            ...     run.finish("success")
            >>> mem.experience.context("Ship order B-2").worked[0].text
            'pack → post'
        """
        found = self.similar(task, k, **options)
        with self._reading() as snap:
            advice = self._advice(snap)
            episodes = {episode.id: episode for episode in advice.episodes.of(snap)}
            similar = [episodes[run.id] for run in found if run.id in episodes]
            worked, failed = context.points(similar, advice.action_names(snap))
            noted = sorted(
                insights_of(snap, self._moment, [run._run for run in found]),
                key=lambda each: 0.5 if each.confidence is None else each.confidence,
            )
        return Context(found, worked, failed, Rows(reversed({each.text: each for each in noted}.values()), Insight))

    def suggest(self, task: Task, steps: Iterable[Any] | None = None, *, k: int = 3) -> Rows[Suggestion]:
        """The likeliest good next actions, best first. Empty where no stored run bears on the task.

        Args:
            task: The task in words; or a run or recorder, whose steps then count too.
            steps: The steps so far, in place of the run's own. Each is a `Step`, a tool's name, or a tuple or dict
                of tool, input and result.
            k: How many actions to give, at most.

        Example:
            >>> for order in ("A-1", "A-2", "A-3"):
            ...     with mem.record(f"Ship order {order}") as run:
            ...         _ = run.step("pack", order, "packed")
            ...         _ = run.step("post", order, "sent")
            ...         run.finish("success")
            >>> mem.experience.suggest("Ship order B-2", ["pack"])[0].tool
            'post'
        """
        k, situation = limits.count(k, "k"), self._situation(task, steps)
        with self._reading() as snap:
            return Rows(self._advice(snap).suggest(snap, situation, k), Suggestion)

    def fixes(self, error: str | Step | BaseException, k: int = 3) -> Rows[Fix]:
        """What resolved a similar error before, best first.

        Args:
            error: A message, a whole traceback, an exception or a failed step.
            k: How many fixes to give, at most.

        Example:
            >>> with mem.record("Run the report") as run:
            ...     _ = run.step("bash", "python report.py", "ModuleNotFoundError: No module named 'yaml'")
            ...     _ = run.step("bash", "pip install pyyaml", "Successfully installed pyyaml")
            ...     _ = run.step("bash", "python report.py", "done")
            >>> mem.experience.fixes("ModuleNotFoundError: No module named 'yaml'")[0].correction
            '`pip install pyyaml`, then retry'
        """
        tool, k = error.tool if isinstance(error, Step) else None, limits.count(k, "k")
        with self._reading() as snap:
            episodes, line = self._advice(snap).episodes.of(snap), _error_line(error)
            return Rows(islice(fixes.best(snap, self._moment, episodes, line, tool), k) if line else (), Fix)

    def errors(self) -> Rows[Recurrence]:
        """Each kind of error in the runs, the most frequent first, with how often it came back.

        Example:
            >>> with mem.record("Run the report") as run:
            ...     _ = run.step("bash", "python report.py", "ModuleNotFoundError: No module named 'yaml'")
            ...     _ = run.step("bash", "pip install pyyaml", "Successfully installed pyyaml")
            ...     _ = run.step("bash", "python report.py", "done")
            >>> [(each.error, each.resolved) for each in mem.experience.errors()]
            [("ModuleNotFoundError: No module named 'yaml'", 1)]
        """
        with self._reading() as snap:
            return Rows(fixes.recurrences(self._advice(snap).episodes.of(snap)), Recurrence)

    def add_fix(
        self, error: str | Step | BaseException, correction: str, *, steps: Iterable[Step | str] = ()
    ) -> Receipt:
        """Store what resolves an error, for `fixes` to find.

        Args:
            error: A message, a whole traceback, an exception or a failed step.
            correction: What to do about it.
            steps: Stored steps that show it, or their ids. The fix is withdrawn if one of them, or a step given as
                `error`, is retracted, forgotten or erased.

        Returns:
            A receipt, which `retract` takes.

        Example:
            >>> _ = mem.experience.add_fix("Disk quota exceeded", "Clear the build cache")
            >>> mem.experience.fixes("OSError: disk quota exceeded")[0].correction
            'Clear the build cache'
        """
        if (
            not (line := _error_line(error))
            or not (correction := limits.prose(correction, "correction", limits.NAME)).strip()
        ):
            raise InputError(f"{'correction' if line else 'error'} is empty")
        with self._ledger.write() as tx:
            self._check_writable()
            steps = [steps] if isinstance(steps, str | Step) else steps
            cited = [_cited_seq(tx, step, "action") for step in ([error, *steps] if isinstance(error, Step) else steps)]
            if not self._ledger.keeps_secrets:  # before the error is cut to a line, which might cut a secret
                whole, correction = Masker(tx.keys).hide((_error_text(error), correction))
                line = _error_line(whole)
            body = bodies.Lesson(kind="fix", name=line, text=correction, steps=sorted(set(cited)))
            return receipts.bare(tx.append("lesson", body))

    def consolidate(
        self, *, min_importance: float = 0.2, progress: Callable[[int, int], object] | None = None
    ) -> Consolidation:
        """Distil the runs into patterns, skills and fixes, verify them, and store it all, or nothing.

        With no new run, it stores nothing new.

        Args:
            min_importance: Runs under this are left out. One that states no importance has 0.5.
            progress: Called with the number of runs done, and the total.

        Returns:
            The report, which `report` gives again later.

        Example:
            >>> for order in ("A-1", "A-2", "A-3"):
            ...     with mem.record(f"Ship order {order}") as run:
            ...         _ = run.step("pack", order, "packed")
            ...         _ = run.step("post", order, "sent")
            ...         run.finish("success")
            >>> mem.experience.consolidate().patterns[0].name
            'pack → post'
        """
        min_importance = limits.fraction(min_importance, "min_importance")
        self._check_writable()
        while True:  # other writers wait only while it is stored
            with self._reading() as snap:
                episodes, epoch, seq = self._advice(snap).episodes.of(snap), snap.head.epoch, snap.head.seq
                fingerprint = consolidation.fingerprint(snap, episodes, min_importance)
                for last in lessons.standing(snap, Moment(), "report")[:1]:
                    if last.body.get("fingerprint") == fingerprint:
                        return stored.report(snap, last, Moment())
                proven = sorted(skills.states(snap, Moment()), key=lambda each: (each.state, -each.tally.successes))
            planned = consolidation.plan(episodes, min_importance, [each.pattern for each in proven], progress)
            with self._ledger.write() as tx:
                _, has_retractions = runs.changed(tx, seq)
                if not episodes or (tx.head.epoch == epoch and not has_retractions):
                    return stored.report(tx, consolidation.store(tx, planned, fingerprint), Moment())

    def report(self) -> Consolidation | None:
        """The report of the last consolidation.

        Returns:
            None if there has been none, or if something that it rests on was retracted, forgotten or erased.

        Example:
            >>> mem.experience.report() is None
            True
            >>> _ = mem.experience.consolidate()
            >>> mem.experience.report().runs
            0
        """
        with self._ledger.read() as snap:
            found = lessons.standing(snap, self._moment, "report")
            return stored.report(snap, found[0], self._moment) if found else None

    def patterns(self, level: str = "pattern") -> Rows[Pattern]:
        """The stored patterns, or the groups of them at a higher level, most used first.

        Args:
            level: "pattern", "technique", "category" or "principle". Each groups the one before.

        Example:
            >>> for order in ("A-1", "A-2", "A-3"):
            ...     with mem.record(f"Ship order {order}") as run:
            ...         _ = run.step("pack", order, "packed")
            ...         _ = run.step("post", order, "sent")
            ...         run.finish("success")
            >>> _ = mem.experience.consolidate()
            >>> [(each.actions, each.uses) for each in mem.experience.patterns()]
            [(('pack', 'post'), 3)]
        """
        if level not in LEVELS:
            raise InputError(f"level must be one of {', '.join(LEVELS)}, not {quoted(level)}")
        with self._ledger.read() as snap:
            return stored.patterns(snap, self._moment, level)

    def skills(
        self, task: str | None = None, *, state: str | None = "active", domain: str | None = None
    ) -> Rows[Skill]:
        """The verified patterns that have reached 3 uses and a success rate of 0.7, surest first.

        Args:
            task: Only skills that share a word with this: in their conditions, or else in the tasks of their runs.
            state: "active", "dormant" or "invalid"; None for any.
            domain: Only skills of this domain.

        Example:
            >>> for order in ("A-1", "A-2", "A-3"):
            ...     with mem.record(f"Ship order {order}") as run:
            ...         _ = run.step("pack", order, "packed")
            ...         _ = run.step("post", order, "sent")
            ...         run.finish("success")
            >>> _ = mem.experience.consolidate()
            >>> mem.experience.skills("Shipping B-2")[0].actions
            ('pack', 'post')
        """
        if state not in (None, "active", "dormant", "invalid"):
            raise InputError(f"state must be active, dormant, invalid or None, not {quoted(state)}")
        asked = None if task is None else stems_of(keywords(limits.prose(task, "task")))
        with self._reading() as snap:
            held = [each for each in skills.states(snap, self._moment) if state in (None, each.state)]
            if asked is not None:
                episodes = {each.seq: each for each in self._advice(snap).episodes.of(snap)}
                held = [each for each in held if not asked.isdisjoint(skills.trigger_stems(each.pattern, episodes))]
            found = [skill for each in held if domain in (None, (skill := stored.skill(snap, each)).domain)]
        met = {skill: len(asked.intersection(map(stem, skill.conditions))) if asked else 0 for skill in found}
        return Rows(sorted(found, key=lambda skill: (-met[skill], -skill.interval[0], skill.name)), Skill)

    def feedback(self, skill: Skill | str, worked: bool, *, run: Trajectory | Recorder | str | None = None) -> Skill:
        """Say how a use of a skill went.

        Three failures in a row, or a rate under 0.7, make it dormant. Three successes in a row bring it back.

        Args:
            skill: The skill, or its id.
            worked: Whether it worked.
            run: The run that used it, or its id, so that this use counts only once.

        Returns:
            The skill, with its new state and figures.

        Example:
            >>> for order in ("A-1", "A-2", "A-3"):
            ...     with mem.record(f"Ship order {order}") as run:
            ...         _ = run.step("pack", order, "packed")
            ...         _ = run.step("post", order, "sent")
            ...         run.finish("success")
            >>> _ = mem.experience.consolidate()
            >>> skill = mem.experience.skills()[0]
            >>> mem.experience.feedback(skill, worked=False).success_rate
            0.75
        """
        if not isinstance(worked, bool | np.bool_):
            raise InputError(f"worked must be True or False, not {quoted(worked)}")
        id = limits.checked(getattr(skill, "id", skill), "the skill")
        with self._ledger.write() as tx:
            self._check_writable()
            if not any(skills.states(tx, Moment(), id)):
                raise NotFoundError(f"there is no skill {quoted(id)}; `skills` lists them")
            body = lifecycle.outcome(id, bool(worked))
            tx.append("lesson", body if run is None else body | {"trajectory": _cited_seq(tx, run, "run")})
            skills.settle(tx, id)
            return stored.skill(tx, next(skills.states(tx, Moment(), id)))

    def __repr__(self) -> str:
        return f"<Experience of {self._ledger.namespace!r}>"

    def _new_advice(self) -> Advice:
        return Advice(self._moment, self._settings.index(self._ledger).embed)

    def _advice(self, snap: Snapshot) -> Advice:
        """A batch may yet be rolled back, so nothing that is learned in it is kept."""
        return self._new_advice() if snap.uncommitted else self._cached_advice

    @contextmanager
    def _reading(self) -> Iterator[Snapshot]:
        """One thread at a time, so that what is kept is never ahead of a snapshot. A batch keeps nothing."""
        with nullcontext() if self._ledger.in_transaction else self._lock, self._ledger.read() as snap:
            yield snap

    def _check_writable(self) -> None:
        if self._moment != Moment():
            raise InputError("a view is fixed in time; write through its Memory")

    def _situation(self, task: Task, steps: Iterable[Any] | None) -> Situation:
        if not isinstance(task, Trajectory | Recorder):
            return Situation(limits.prose(task, "task"), given_story(() if steps is None else steps))
        own = task.steps if isinstance(task, Trajectory) else task.recent
        is_ours = (task._ledger.location, task._ledger.namespace) == (self._ledger.location, self._ledger.namespace)
        return Situation(task.task or "", given_story(own if steps is None else steps), task.id if is_ours else None)


def _error_line(error: object) -> str:
    return gist(_error_text(error), 200)


def _error_text(error: object) -> str:
    if isinstance(error, BaseException):
        error = f"{type(error).__name__}: {error}"
    return (error.result or "") if isinstance(error, Step) else limits.prose(error, "error")


def _cited_seq(tx: Transaction, given: object, op: str) -> int:
    entry = taking_back.target(tx, given, "cite")
    noun = "step" if op == "action" else op
    if entry.op != op:
        raise InputError(f"{quoted(entry.public_id)} is not a {noun}")
    if claims.hidden_part(tx, entry.seq) or claims.retraction(tx, entry.seq):
        raise InputError(f"{noun} {quoted(entry.public_id)} was retracted, forgotten or erased, so it cannot be cited")
    return entry.seq

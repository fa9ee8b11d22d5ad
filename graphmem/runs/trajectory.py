"""A stored run, and the questions that can be asked of it."""

import os
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from numbers import Integral
from typing import Any

from graphmem.ledger import lessons, runs
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.transaction import Ledger
from graphmem.runs import beliefs
from graphmem.runs.divergence import diverge
from graphmem.runs.findings import findings
from graphmem.runs.story import Story, reachable
from graphmem.runs.suspects import rank
from graphmem.values.errors import NotFoundError, quoted
from graphmem.values.records import Change, Divergence, Fact, Finding, Insight, StaleBelief, Step, Suspect
from graphmem.values.rows import Record, Rows, display, shorten
from graphmem.values.times import to_datetime


@dataclass(frozen=True, repr=False)
class Trajectory(Record):
    """One run of an agent, as it stood when it was read. Its steps are fetched on first use."""

    _shown = ("id", "outcome", "started_at", "task")

    id: str
    task: str | None
    outcome: str | None  # "success" or "failure", or the source's own word
    reward: float | None
    domain: str | None
    importance: float | None
    format: str | None
    started_at: datetime
    _ledger: Ledger = field(compare=False)
    _run: Entry = field(compare=False)
    _moment: Moment = field(compare=False)

    @cached_property
    def steps(self) -> Rows[Step]:
        return Rows(runs.steps(self._run, self._entries), Step)

    def step(self, number: int | Step) -> Step:
        """Steps are numbered from 1."""
        number = number.number if isinstance(number, Step) else number
        if not isinstance(number, Integral) or not 1 <= number <= len(self.steps):
            raise NotFoundError(
                f"trajectory {self.id!r} has steps 1 to {len(self.steps)}, and no step {quoted(number)}"
            )
        return self.steps[number - 1]

    def between(self, first: int | Step, last: int | Step) -> Rows[Step]:
        """The steps from `first` to `last`, both included."""
        return Rows(self.steps[self.step(first).number - 1 : self.step(last).number], Step)

    def why(self, step: int | Step) -> Rows[Step]:
        """Every earlier step of this run that this one depended on, at any depth, oldest first."""
        return self._reach(step, self._outline.causes)

    def impact(self, step: int | Step) -> Rows[Step]:
        """Every later step of this run that depended on this one, at any depth, oldest first."""
        return self._reach(step, self._outline.dependents)

    def state(self, step: int | Step | None = None) -> Rows[Fact]:
        """What the agent had been told as it took this step, or by the end: its own results, and the facts it named."""
        number = None if step is None else self.step(step).number
        with self._ledger.read(even_closed=True) as snap:
            return beliefs.state(self._ledger, snap, self._entries, self._moment, number)

    def changes(self) -> Rows[Change]:
        """The values, files and tests that the run saw change, in order."""
        return Rows(self._story.changes, Change)

    def findings(self) -> Rows[Finding]:
        """Loops, stalls, refusals, reversals, errors left alone, made-up ids and stale beliefs, in order."""
        return Rows(findings(self._story), Finding)

    def suspects(self, k: int | None = 5) -> Rows[Suspect]:
        """The steps most likely to have decided a failure, each with its reasons. A lead, and no verdict."""
        return Rows(rank(self._story)[:k], Suspect)

    def stale_beliefs(self) -> Rows[StaleBelief]:
        """Its steps that relied on a fact which was outdated then, or has since been corrected or retracted."""
        return Rows(self._story.stale, StaleBelief)

    def divergence(self, other: "Trajectory | str | None" = None) -> Divergence | None:
        """The first point at which this run parts from another: by default, the latest success at the same task."""
        if not isinstance(other, Trajectory):
            with self._ledger.read(even_closed=True) as snap:
                found = [
                    load(self._ledger, snap, run, self._moment) for run in runs.visible_runs(snap, self._moment, other)
                ]
            found = found if other else [run for run in found if run.outcome == "success" and self._same_task(run)]
            if not found:
                raise NotFoundError(
                    f"there is no trajectory {quoted(other)}"
                    if other
                    else f"no successful run has the task of {self.id!r}; name one to compare with"
                )
            other = found[-1]
        return diverge(self._outline, other._outline, other.id)

    def insights(self) -> Rows[Insight]:
        """What was noted in this run."""
        with self._ledger.read(even_closed=True) as snap:
            return insights_of(snap, self._moment, [self._run])

    def to_networkx(self) -> Any:
        """A `MultiDiGraph` of the steps, by number, with an edge from each cause."""
        return display("networks").of_steps(self.steps)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One offline page with the steps, links, findings and changes. With a path, it is also written there."""
        return str(display("pages").trajectory_page(self, path))

    def __repr__(self) -> str:
        return f"<Trajectory {self.id} {self.outcome or 'no outcome'}: {shorten(self.task or '', 60)!r}>"

    def _fetched(self) -> "Trajectory":
        """With its steps and links in memory, so that questions about them are instant."""
        vars(self).setdefault("_outline", Story(self.steps))
        return self

    @cached_property
    def _entries(self) -> list[Entry]:
        with self._ledger.read(even_closed=True) as snap:
            return runs.seen(snap, self._run, self._moment)

    @cached_property
    def _outline(self) -> Story:
        return Story(self.steps)

    @cached_property
    def _story(self) -> Story:
        with self._ledger.read(even_closed=True) as snap:
            changed = beliefs.changes(snap, self._entries, self._moment)
            return Story(self.steps, changed, beliefs.audit(self._ledger, snap, self._moment, [self._run]))

    def _same_task(self, other: "Trajectory") -> bool:
        labels = self._run.body.get("task_id"), other._run.body.get("task_id")
        return other.id != self.id and (labels[0] == labels[1] if all(labels) else self.task == other.task)

    def _reach(self, step: int | Step, edges: dict[int, list[int]]) -> Rows[Step]:
        return Rows((self.steps[n - 1] for n in sorted(reachable([self.step(step).number], edges))), Step)


def load(ledger: Ledger, snap: Snapshot, run: Entry, moment: Moment) -> Trajectory:
    outcomes = [o.body for o in runs.run_entries(snap, run.seq, "outcome") if moment.sees(o.recorded, o.body["at"])]
    outcome, body = outcomes[-1] if outcomes else {}, runs.without_hidden(run, runs.hidden_among(snap, [run.seq])).body
    pinned = Moment(moment.valid, snap.head.recorded if moment.known is None else moment.known)
    about = (body.get("task"), outcome.get("outcome"), outcome.get("reward"))
    kind = body.get("domain"), body.get("importance"), body.get("format")
    return Trajectory(run.public_id, *about, *kind, to_datetime(body["at"]), ledger, run, pinned)


def insights_of(snap: Snapshot, moment: Moment, among: list[Entry]) -> Rows[Insight]:
    ids = {run.seq: run.public_id for run in among}
    found = [entry for entry in lessons.standing(snap, moment, "insight") if entry.body.get("trajectory") in ids]
    return Rows((insight(entry, ids[entry.body["trajectory"]]) for entry in found), Insight)


def insight(entry: Entry, run: str) -> Insight:
    return Insight(entry.id, entry.body.get("text", ""), entry.body.get("confidence"), run, to_datetime(entry.recorded))

"""A stored run, and the questions that can be asked of it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from numbers import Integral
from typing import Any

from graphmem.ledger import bodies, claims, lessons, runs
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.transaction import Ledger
from graphmem.runs import beliefs, differences
from graphmem.runs.divergence import diverge
from graphmem.runs.findings import findings
from graphmem.runs.followers import with_followers
from graphmem.runs.secrets.masker import Masker
from graphmem.runs.story import Story, reachable
from graphmem.runs.suspects import Judge, rank
from graphmem.values import limits
from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.records import Fact
from graphmem.values.rows import Record, Rows, display, shorten
from graphmem.values.steps import Change, Divergence, Finding, Insight, StaleBelief, Step, Suspect
from graphmem.values.times import optional_datetime, to_datetime


@dataclass(frozen=True, repr=False)
class Trajectory(Record):
    """One run of an agent, as it stood when it was read. Get one from `Memory.trajectory` or `trajectories`.

    Attributes:
        id: The run's id.
        task: What it was to do.
        outcome: "success" or "failure", or the source's own word. None if it is not known.
        reward: Its score.
        domain: The kind of work.
        importance: From 0 to 1, how much there is to learn from it.
        format: The format of the file that it came from, or "recorded".
        started_at: When it began. None if its source does not say.

    Example:
        >>> mem.record("Ship A-17", id="ship").finish("success")
        >>> mem.trajectory("ship")
        <Trajectory ship success: 'Ship A-17'>
    """

    _shown = ("id", "outcome", "started_at", "task")

    id: str
    task: str | None
    outcome: str | None
    reward: float | None
    domain: str | None
    importance: float | None
    format: str | None
    started_at: datetime | None
    _ledger: Ledger = field(compare=False)
    _run: Entry[bodies.Run] = field(compare=False)
    _moment: Moment = field(compare=False)

    @cached_property
    def steps(self) -> Rows[Step]:
        """Its steps, in order. They are fetched on first use."""
        return Rows(runs.steps(self._run, self._entries), Step)

    def step(self, number: int | Step) -> Step:
        """One step.

        Args:
            number: Its number, from 1; or a step, which stands for its number.

        Example:
            >>> _ = mem.record("Ship A-17", id="ship").step("pack", "A-17", "packed")
            >>> mem.trajectory("ship").step(1).result
            'packed'
        """
        number = number.number if isinstance(number, Step) else number
        if not isinstance(number, Integral) or not 1 <= number <= len(self.steps):
            raise NotFoundError(f"run {self.id!r} has steps 1 to {len(self.steps)}, and no step {quoted(number)}")
        return self.steps[number - 1]

    def between(self, first: int | Step, last: int | Step) -> Rows[Step]:
        """A stretch of its steps.

        Args:
            first: The first step, or its number.
            last: The last, which is included.

        Example:
            >>> run = mem.record("Ship A-17", id="ship")
            >>> for tool in ("pick", "pack", "post"):
            ...     _ = run.step(tool, "A-17", "done")
            >>> [step.tool for step in mem.trajectory("ship").between(2, 3)]
            ['pack', 'post']
        """
        return self.steps[self.step(first).number - 1 : self.step(last).number]

    def why(self, step: int | Step) -> Rows[Step]:
        """Every earlier step of this run that a step depended on, at any depth, oldest first.

        Args:
            step: The step, or its number.

        Example:
            >>> run = mem.record("Ship Ann's order", id="ship")
            >>> _ = run.step("find_order", {"customer": "Ann"}, {"id": "A-17"})
            >>> _ = run.step("get_weather", "", "sunny")
            >>> _ = run.step("ship", {"id": "A-17"}, "sent")
            >>> [step.tool for step in mem.trajectory("ship").why(3)]
            ['find_order']
        """
        return self._reach(step, self._links_only.causes)

    def impact(self, step: int | Step) -> Rows[Step]:
        """Every later step of this run that depended on a step, at any depth, oldest first.

        Args:
            step: The step, or its number.

        Example:
            >>> run = mem.record("Ship Ann's order", id="ship")
            >>> _ = run.step("find_order", {"customer": "Ann"}, {"id": "A-17"})
            >>> _ = run.step("ship", {"id": "A-17"}, "sent")
            >>> [step.tool for step in mem.trajectory("ship").impact(1)]
            ['ship']
        """
        return self._reach(step, self._links_only.dependents)

    def state(self, step: int | Step | None = None) -> Rows[Fact]:
        """The facts that the agent had been told, by its results or as facts that it named, whatever the store knew.

        Args:
            step: As it took this step, given as such or by number. By default, at the end of the run.

        Example:
            >>> run = mem.record("Ship A-17", id="ship")
            >>> _ = run.step("get_order", {"id": "A-17"}, {"id": "A-17", "status": "paid"})
            >>> _ = run.step("ship", {"id": "A-17"}, {"id": "A-17", "status": "sent"})
            >>> mem.trajectory("ship").state(2)[0].object
            'paid'
        """
        number = None if step is None else self.step(step).number
        with self._ledger.read(even_closed=True) as snap:
            return beliefs.state(self._ledger, snap, self._entries, self._moment, number)

    def changes(self) -> Rows[Change]:
        """The values, files and tests that the run saw change, in order.

        Example:
            >>> run = mem.record("Ship A-17", id="ship")
            >>> _ = run.step("get_order", {"id": "A-17"}, {"id": "A-17", "status": "paid"})
            >>> _ = run.step("ship", {"id": "A-17"}, {"id": "A-17", "status": "sent"})
            >>> mem.trajectory("ship").changes()
            step  subject  relation  before  after
            2     A-17     status    paid    sent
        """
        return Rows(self._analysed.changes, Change)

    def findings(self) -> Rows[Finding]:
        """Loops, stalls, refusals, reversals, errors left alone, made-up ids, false claims and stale beliefs.

        Example:
            >>> _ = mem.record("Ship A-17", id="ship").step("ship", "A-17", "Error: no address")
            >>> mem.trajectory("ship").findings()[0].kind
            'unhandled_error'
        """
        return Rows(findings(self._analysed), Finding)

    def suspects(self, k: int | None = 5, *, judge: Judge | None = None) -> Rows[Suspect]:
        """The steps most likely to have decided a failure, likeliest first, with reasons. They are leads, not verdicts.

        Args:
            k: How many at most. None gives all.
            judge: A model that reads the steps which bear on the outcome. Those that it blames come first.

        Returns:
            Only steps that some evidence points to, so there may be none.

        Example:
            >>> run = mem.record("Ship A-17", id="ship")
            >>> _ = run.step("get_order", {"id": "A-17"}, {"id": "A-17", "status": "paid"})
            >>> _ = run.step("cancel_order", {"id": "A-17"}, {"id": "A-17", "status": "cancelled"})
            >>> mem.trajectory("ship").suspects(1)[0].tool
            'cancel_order'
        """
        k = None if k is None else limits.count(k, "k")
        found = rank(self._analysed)
        if judge is not None and self.steps:
            if not isinstance(judge, Judge):
                raise InputError(f"judge must be an LLMJudge, not {type(judge).__name__}")
            with self._ledger.read(even_closed=True) as snap:
                masker = Masker(snap.keys)
            found = rank(self._analysed, judge._verdicts(self._analysed, found, masker))
        return Rows(found[:k], Suspect)

    def stale_beliefs(self) -> Rows[StaleBelief]:
        """Its steps that relied on a fact which was outdated then, or has since been corrected or retracted.

        Example:
            >>> leeds = mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
            >>> _ = mem.record("Write to Ann", id="mail").step("post", "Leeds", "sent", used=[leeds])
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> mem.trajectory("mail").stale_beliefs()[0].message
            'relied on Ann lives_in Leeds, which was later corrected; it was York'
        """
        stale = self._analysed.stale
        with self._ledger.read(even_closed=True) as snap:
            return with_followers(snap, self._moment, stale)

    def divergence(self, other: "Trajectory | str | Iterable[Trajectory] | None" = None) -> Divergence | None:
        """The first point at which this run parts from another. Wording, and the order of look-ups, do not count.

        Args:
            other: A run, or its id. Or several runs, from any store, of which the latest success is taken, at the same
                task if there is one. By default, the latest success at the same task in this namespace.

        Returns:
            None if the two did the same.

        Example:
            >>> for id, speed, outcome in [("good", "fast", "success"), ("bad", "slow", "failure")]:
            ...     with mem.record("Ship A-17", id=id) as run:
            ...         _ = run.step("ship", {"speed": speed}, "sent")
            ...         run.finish(outcome)
            >>> mem.trajectory("bad").divergence().message
            "step 1 called ship with speed='slow', and not 'fast'"
        """
        if other is None or isinstance(other, str):
            other = self._stored(other)
        elif not isinstance(other, Trajectory):
            own = self._ledger.location, self._ledger.namespace, self.id
            others = (run for run in other if (run._ledger.location, run._ledger.namespace, run.id) != own)
            if not (ranked := sorted(others, key=lambda run: (run.outcome == "success", self._same_task(run)))):
                raise NotFoundError("there is no run to compare with")
            other = ranked[-1]
        homes = {(run._ledger.location, run._ledger.namespace) for run in (self, other)}
        return diverge(self._links_only, other._links_only, other.id, len(homes) == 1)

    def insights(self) -> Rows[Insight]:
        """What was noted in this run, with `Recorder.insight`.

        Example:
            >>> _ = mem.record("Ship A-17", id="ship").insight("Check the address first.")
            >>> mem.trajectory("ship").insights()[0].text
            'Check the address first.'
        """
        with self._ledger.read(even_closed=True) as snap:
            return insights_of(snap, self._moment, [self._run])

    def to_networkx(self) -> Any:
        """A `MultiDiGraph` of the steps, by number, with an edge from each cause.

        Example:
            >>> run = mem.record("Ship Ann's order", id="ship")
            >>> _ = run.step("find_order", {"customer": "Ann"}, {"id": "A-17"})
            >>> _ = run.step("ship", {"id": "A-17"}, "sent")
            >>> list(mem.trajectory("ship").to_networkx().edges(data="via"))
            [(1, 2, 'A-17')]
        """
        return display("networks").of_steps(self.steps)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The HTML of one offline page with the steps, links, findings and changes.

        Args:
            path: A file to write it to as well.

        Example:
            >>> _ = mem.record("Ship A-17", id="ship").step("pack", "A-17", "packed")
            >>> mem.trajectory("ship").to_html("ship.html")
            '<!doctype html>...'
        """
        return str(display("run_pages").trajectory_page(self, path))

    def __repr__(self) -> str:
        return f"<Trajectory {self.id} {self.outcome or 'no outcome'}: {shorten(self.task or '', 60)!r}>"

    def model_dump(self) -> dict[str, Any]:
        """What LangGraph's checkpoints keep of it: `to_dict`, since a run cannot be made again without its store.

        Example:
            >>> _ = mem.record("Ship", id="r")
            >>> mem.trajectory("r").model_dump()["task"]
            'Ship'
        """
        return self.to_dict()

    def _fetched(self) -> "Trajectory":
        """With its steps and links in memory, so that questions about them are instant."""
        vars(self).setdefault("_links_only", Story(self.steps))
        return self

    @cached_property
    def _entries(self) -> list[Entry]:
        with self._ledger.read(even_closed=True) as snap:
            return runs.seen(snap, self._run, self._moment)

    @cached_property
    def _links_only(self) -> Story:
        return Story(self.steps)

    @cached_property
    def _analysed(self) -> Story:
        with self._ledger.read(even_closed=True) as snap:
            changed = differences.changes(snap, self._entries, self._moment)
            stale = beliefs.audit(self._ledger, snap, self._moment, [self._run])
        changed = sorted(changed + self._links_only.unanswered_changes, key=lambda change: change.step)
        return Story(self.steps, changed, stale, self.task or "", self._messages)

    @cached_property
    def _messages(self) -> dict[int, str]:
        """What was said in the run that is no step's result, by the number of the step that came next."""
        found, results, number = defaultdict[int, list[str]](list), {step.observation for step in self.steps}, 1
        for entry in self._entries:
            if entry.op == "action":
                number = entry.body["number"] + 1
            elif entry.op == "observation" and entry.id not in results and entry.body["kind"] != "delegation":
                found[number].append(entry.body.get("text", ""))
        return {number: "\n".join(texts) for number, texts in found.items()}

    def _stored(self, id: str | None) -> "Trajectory":
        """The run with this id, or with none, the latest success at the same task."""
        with self._ledger.read(even_closed=True) as snap:
            found = [load(self._ledger, snap, run, self._moment) for run in runs.visible_runs(snap, self._moment, id)]
        if id and not found:
            raise NotFoundError(f"there is no trajectory {quoted(id)}")
        successes = (run for run in found if run.outcome == "success" and run.id != self.id)
        if not id and not (found := list(filter(self._same_task, successes))):
            raise NotFoundError(f"no successful run has the task of {self.id!r}; name one to compare with")
        return found[-1]

    def _same_task(self, other: "Trajectory") -> bool:
        ours, theirs = self._run.body.get("task_id"), other._run.body.get("task_id")
        return bool(ours == theirs if ours and theirs else self.task and self.task == other.task)

    def _reach(self, step: int | Step, edges: dict[int, list[int]]) -> Rows[Step]:
        return Rows((self.steps[n - 1] for n in sorted(reachable([self.step(step).number], edges))), Step)


def load(ledger: Ledger, snap: Snapshot, run: Entry[bodies.Run], moment: Moment) -> Trajectory:
    outcomes = [o.body for o in runs.run_entries(snap, run.seq, "outcome") if moment.sees(o.recorded, o.body["at"])]
    outcome, body = outcomes[-1] if outcomes else {}, runs.without_hidden(run, runs.hidden_among(snap, [run.seq])).body
    pinned = moment._replace(known=snap.head.recorded if moment.known is None else moment.known)
    return Trajectory(
        id=run.public_id,
        **{name: body.get(name) for name in ("task", "domain", "importance", "format")},
        outcome=outcome.get("outcome"),
        reward=outcome.get("reward"),
        started_at=optional_datetime(claims.own_time(run, run)),
        _ledger=ledger,
        _run=run,
        _moment=pinned,
    )


def insights_of(snap: Snapshot, moment: Moment, among: list[Entry]) -> Rows[Insight]:
    ids = {run.seq: run.public_id for run in among}
    found = [entry for entry in lessons.standing(snap, moment, "insight") if entry.body.get("trajectory") in ids]
    return Rows((insight(entry, ids[entry.body["trajectory"]]) for entry in found), Insight)


def insight(entry: Entry[bodies.Lesson], run: str) -> Insight:
    return Insight(entry.id, entry.body.get("text", ""), entry.body.get("confidence"), run, to_datetime(entry.recorded))


def every(ledger: Ledger, snap: Snapshot, moment: Moment) -> Rows[Trajectory]:
    return Rows((load(ledger, snap, run, moment) for run in runs.visible_runs(snap, moment)), Trajectory)

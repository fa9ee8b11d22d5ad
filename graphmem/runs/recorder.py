"""Records a run from inside the agent, one durable step at a time."""

import warnings
from collections import deque
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Integral, Real
from types import TracebackType
from typing import Any, Self, TypeVar

from graphmem.facts import door, receipts
from graphmem.identity import resolve
from graphmem.ledger import bodies, claims, keys, lessons, retries, runs
from graphmem.ledger.blocks import block
from graphmem.ledger.log import Entry, Moment, Snapshot, seq_of
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.runs import storing
from graphmem.runs.model import Action, Observation, Run, as_text, outcome_of
from graphmem.runs.named_causes import named_causes
from graphmem.runs.secrets.live import LiveMasking
from graphmem.runs.secrets.masker import Masker
from graphmem.runs.tools import answers
from graphmem.runs.trajectory import insight
from graphmem.values import limits, names, times
from graphmem.values.errors import GraphmemWarning, InputError, NotFoundError, StoreError, quoted
from graphmem.values.names import Scalar
from graphmem.values.receipts import Receipt
from graphmem.values.records import Claim, Fact, Mention
from graphmem.values.rows import Rows
from graphmem.values.statement import Statement
from graphmem.values.steps import REPLY, Insight, Step
from graphmem.values.times import When

T = TypeVar("T")

MAX_RECENT_STEPS = 50


class Recorder:
    """Records a run as it happens. Get one from `Memory.record` or `Memory.resume`.

    Each call is stored before it returns. Leaving its `with` block by an exception makes the outcome "failure".

    Example:
        >>> with mem.record("Ship A-17") as run:
        ...     _ = run.step("ship", {"id": "A-17"}, {"id": "A-17", "status": "sent"})
        ...     run.finish("success")
        >>> mem.trajectory(run.id).outcome
        'success'
    """

    def __init__(self, ledger: Ledger, run: Entry[bodies.Run], agent: str | None, masker: Masker | None) -> None:
        self._masking = LiveMasking(masker, self._replay)
        self._ledger, self._agent, self._run = ledger, agent, Run("recorded")
        self._writer, self._last, self._head = storing.RunWriter(run), run, 0
        self._actions: dict[str, Action] = {}
        self._results: dict[int, Entry] = {}
        self._finished = False
        self._doubt: str | None = None  # of whether the latest step failed
        self._recent: deque[Step] = deque(maxlen=MAX_RECENT_STEPS)
        self._state: dict[Scalar, dict[str, Any]] = {}

    @classmethod
    def _start(cls, ledger: Ledger, task: str, id: str | None, agent: str | None, isolate: bool, **about: Any) -> Self:
        task = limits.prose(task, "task")
        with ledger.write() as tx:
            if id is not None and runs.id_is_taken(tx, limits.checked(id, "id", 500)):
                raise InputError(f"there is a trajectory {quoted(id)} already; resume it, or give another id")
            masker, about = None if ledger.keeps_secrets else Masker(tx.keys), about | {"task": task}
            about = masker.hide(about) if masker else about
            run = storing.start(tx, id, tx.moments(1), isolate, format="recorded", **about)
            recorder = cls(ledger, run, agent, masker)
            recorder.message(task)
        return recorder

    @classmethod
    def _resume(cls, ledger: Ledger, id: str, agent: str | None) -> Self:
        with ledger.read() as snap:
            if not (found := runs.visible_runs(snap, Moment(), limits.checked(id, "id"))):
                raise NotFoundError(f"there is no trajectory {quoted(id)}")
            recorder = cls(ledger, found[0], agent, None if ledger.keeps_secrets else Masker(snap.keys))
            recorder._catch_up(snap)
        return recorder

    @property
    def id(self) -> str:
        """The run's id, for `Memory.trajectory` and `Memory.resume`."""
        return self._writer.run.public_id

    @property
    def task(self) -> str | None:
        """What the run is to do."""
        return self._writer.run.body.get("task")

    @property
    def secrets(self) -> int:
        """How many different keys, tokens and passwords this recorder has masked."""
        return len(self._masking.masker.masked) if self._masking.masker else 0

    @property
    def recent(self) -> Rows[Step]:
        """The last 50 steps, oldest first. Like `state`, it is held in memory, and reads nothing."""
        return Rows(self._recent.copy(), Step)

    @property
    def state(self) -> dict[Scalar, dict[str, Any]]:
        """What this run's results last said of each thing: `run.state["order-7"]["status"]`."""
        return {subject: slots.copy() for subject, slots in self._state.copy().items()}

    def step(
        self,
        tool: str,
        input: Any = "",
        result: Any = "",
        *,
        failed: bool | None = None,
        exit_code: int | None = None,
        causes: Iterable[int | Step | str] = (),
        used: Iterable[Fact | Claim | Receipt | str] = (),
        thought: str | None = None,
        strategy: str | None = None,
        agent: str | None = None,
        id: str | None = None,
        model: str | None = None,
        tokens_in: int | None = None,
        tokens_out: int | None = None,
        cost: float | None = None,
        duration: float | None = None,
    ) -> Step:
        """Record an action and its result. What the result states becomes facts, and its links are inferred.

        Args:
            tool: The name of the tool that was called.
            input: What it was given: text, or anything that JSON can hold.
            result: What it gave, likewise. An exception is a failure.
            failed: Whether it failed. By default the exit code decides, or else the text.
            exit_code: That of a command.
            causes: What else it depended on: steps of this run by number, steps of any run, or observations by id.
            used: The facts or claims that it relied on, which `stale_beliefs` audits.
            thought: The reasoning that led to it.
            strategy: The approach that it is part of.
            agent: Who took it. By default, the run's agent.
            id: An id of your own. A call that is repeated with it is stored once.
            model: The model that chose it.
            tokens_in: How many tokens the model read.
            tokens_out: How many it wrote.
            cost: What that cost.
            duration: How many seconds the tool took.

        Example:
            >>> run = mem.record("Ship Ann's order")
            >>> _ = run.step("find_order", {"customer": "Ann"}, {"id": "A-17", "status": "paid"})
            >>> step = run.step("ship", {"id": "A-17"}, "Error: no address")
            >>> step.status, str(step.links[0])
            ('error', 'step 1 (A-17)')
        """
        strategy = None if strategy is None else limits.prose(strategy, "strategy", limits.NAME)
        if not limits.checked(tool, "tool", 200).strip():
            raise InputError("tool is empty")
        measures = _measures(model=model, tokens_in=tokens_in, tokens_out=tokens_out, cost=cost, duration=duration)
        if isinstance(result, BaseException):
            result, failed = f"{type(result).__name__}: {result}", True
        with self._writing() as tx:
            same, key, ref = retries.find(tx, id, keys.step_content(self.id, tool, as_text(input), as_text(result)))
            if same is not None:
                run = self._writer.run
                return runs.steps(run, runs.seen(tx, run, Moment()))[int(same.body["number"]) - 1]
            named = named_causes(tx, self.id, self._results, causes, used)
            details: dict[str, Any] = {"agent": agent or self._agent, "thought": thought, "strategy": strategy}
            action = self._run.call(tool, input, **details, **measures, named_causes=named)
            observation = self._run.result(action, result, failed, exit_code)
            is_unclear = failed is None and answers.settle_result(observation) is answers.Verdict.UNCLEAR
            call = self._write(tx, action, key, ref)
            self._results[self._writer.steps] = answer = self._write(tx, observation)
            step = self._remember_step([call, answer])
        if is_unclear:
            self._doubt = f"{answers.unclear([f'step {step.number}'])}; pass `failed` to say which"
            warnings.warn(self._doubt, GraphmemWarning, stacklevel=2)
        return step

    def reply(self, /, text: str, **details: Any) -> Step:
        """Record what the agent said, as a step whose tool is "reply".

        Args:
            text: Its words.
            **details: `causes`, `used`, `thought`, `strategy`, `agent`, `model`, `tokens_in`, `tokens_out`, `cost` and
                `duration`, as for `step`.

        Example:
            >>> mem.record("Ship my order").reply("Which order?")
            <Step 1 reply 'Which order?' ok>
        """
        details |= _measures(**{name: details.get(name) for name in runs.MEASURES})
        with self._writing() as tx:
            named = named_causes(tx, self.id, self._results, details.pop("causes", ()), details.pop("used", ()))
            action = self._run.reply(text, **{"agent": self._agent, **details}, named_causes=named)
            return self._remember_step([self._write(tx, action)])

    def message(self, text: str, *, speaker: str = "user") -> Receipt:
        """Record what was said to the agent. If its last step was a reply, this is that step's result.

        Args:
            text: The words.
            speaker: Who said them.

        Returns:
            A receipt whose id is the observation's, which `causes` takes.

        Example:
            >>> run = mem.record("Ship my order")
            >>> _ = run.reply("Which order?")
            >>> _ = run.message("A-17, please.")
            >>> run.recent[0].result
            'A-17, please.'
        """
        text, speaker = limits.prose(text, "text"), limits.checked(speaker, "speaker")
        with self._writing() as tx:
            entry = self._write(tx, said := self._run.message(text, speaker, self._agent))
            if said.action:
                self._results[self._writer.numbers[entry.id]] = entry
                answered: dict[str, Any] = {"result": said.text, "observation": entry.id}
                steps = (replace(s, **answered) if s.id == entry.body["action"] else s for s in self._recent)
                self._recent = deque(steps, MAX_RECENT_STEPS)
            return receipts.bare(entry)

    def add(
        self,
        subject: Mention,
        relation: str,
        object: Mention,
        *,
        valid_from: When | None = None,
        at: When | None = None,
        properties: Mapping[str, Any] | None = None,
    ) -> Receipt:
        """Claim what the latest result shows, so that the fact has that step's chain. JSON results seldom need it.

        Args:
            subject: What the claim is about.
            relation: Such as "status".
            object: The thing or value.
            valid_from: Since when it holds. By default, the time of that result.
            at: When an event happened, in place of `valid_from`.
            properties: What describes the edge, as in `Memory.add`.

        Example:
            >>> run = mem.record("Check the disk")
            >>> _ = run.step("bash", "df /data", "/data 97%")
            >>> _ = run.add("db-1", "disk", "nearly full")
            >>> mem.readout("db-1", "disk")[0].chain[-1].input
            'df /data'
        """

        def append(tx: Transaction) -> Entry:
            if not self._results:
                raise InputError("no step has a result yet; for a claim of its own, use Memory.add")
            (subject_masked, stated, described) = self._hide(tx, (subject, {relation: object}, properties))
            result, start = self._results[max(self._results)], times.period(valid_from, "valid_from")
            subject_here, object_here = (
                resolve.in_run(tx, end, self._writer.run.id) for end in (subject_masked, *stated.values())
            )
            said = Statement("add", subject_here, names.relation_name(relation), object_here, start)
            said = said._replace(at=times.required(at, "at"), properties=described)
            claim = door.claim(tx, said._replace(observed=result.body["observed_at"], observation=result.id))
            if not tx.is_events(said.relation):
                slots = self._state.setdefault(names.spelling(claim.body["subject"]), {})
                slots[said.relation] = names.spelling(claim.body["object"])
            return claim

        with self._writing():
            return receipts.write(self._ledger, append)

    def insight(self, text: str, *, confidence: float | None = None) -> Insight:
        """Note something for later runs. It is linked to the latest step, and is withdrawn if that is taken back.

        Args:
            text: What later runs should know.
            confidence: From 0 to 1.

        Example:
            >>> run = mem.record("Ship A-17")
            >>> run.insight("Check the address first.", confidence=0.8).text
            'Check the address first.'
        """
        if not (text := limits.prose(text, "text", limits.NAME)).strip():
            raise InputError("text is empty")
        body = bodies.Lesson(kind="insight", text=text, trajectory=self._writer.run.seq)
        if confidence is not None:
            body["confidence"] = limits.fraction(confidence, "confidence")
        with self._writing() as tx:
            body["text"] = self._hide(tx, text)
            body["steps"] = [seq_of(self._recent[-1].id)] if self._recent else []
            key = tx.keys.insight(body["trajectory"], text, body.get("confidence"))  # said again, it is the same one
            same = [e for e in tx.by_key(key) if lessons.standing(tx, Moment(), id=e.id)]
            return insight(same[0] if same else tx.append("lesson", body, key), self.id)

    def finish(self, outcome: str | None = None, *, reward: float | None = None) -> None:
        """Say how the run went. A later call replaces an earlier one.

        Args:
            outcome: "success", "failure", or a word of your own.
            reward: Its score. Without an outcome, 1 or more is a success, and less is a failure.

        Example:
            >>> mem.record("Ship A-17", id="ship").finish(reward=0.5)
            >>> mem.trajectory("ship").outcome
            'failure'
        """
        if reward is not None and not (isinstance(reward, Real) and abs(reward) < 1e18):
            raise InputError(f"reward must be a finite number, not {quoted(reward)}")
        if outcome is not None and outcome_of(limits.checked(outcome, "outcome")) != self._run.outcome:
            self._run.reward = None  # it was that of another outcome
        self._run.describe({"outcome": outcome, "reward": None if reward is None else float(reward)})
        with self._writing() as tx:
            outcome = self._hide(tx, self._run.outcome)
            storing.conclude(tx, self._writer.run, tx.moments(1), outcome, self._run.reward)
        self._finished = True
        self._masking.note_finished()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None and not self._finished and not isinstance(error, StoreError):
            with suppress(StoreError, NotFoundError):  # the error that ended the block matters more
                (self if self._is_intact() else self._resume(self._ledger, self.id, self._agent)).finish("failure")

    @block
    def _writing(self) -> Generator[Transaction, None, None]:
        """Threads take turns here, as at any write."""
        with self._ledger.write() as tx:
            if not self._is_intact():
                raise StoreError(f"the last step of {self.id!r} was rolled back; resume it, or record a new run")
            if claims.hidden_part(tx, self._writer.run.seq) == "whole":
                raise NotFoundError(f"{self.id!r} has been forgotten or erased")
            before = tx.head.seq
            try:
                if tx.head.seq != self._head and (runs.last_event(tx, self._writer.run.seq) or 0) > self._last.seq:
                    self._catch_up(tx)
                yield tx
                self._masking.note_stored(range(before + 1, tx.head.seq + 1))
            finally:
                self._head = tx.head.seq
                self._run.events.clear()

    def _is_intact(self) -> bool:
        with self._ledger.read() as snap:
            return [entry.id for entry in snap.entries(self._last.seq - 1, self._last.seq)] == [self._last.id]

    def _catch_up(self, snap: Snapshot) -> None:
        """Take in the events that were recorded elsewhere, so that new steps can link to them."""
        for entry in runs.seen(snap, self._writer.run, Moment(), after=self._last.seq):
            body = self._masking.recalled(entry.body)
            if entry.op == "action":
                said, agent = body.get("input", ""), body.get("agent")
                if (tool := body.get("tool")) == REPLY:
                    event = self._run.reply(said, agent=agent)
                else:
                    event = self._run.call(tool, said, agent=agent)
                self._actions[entry.id] = event
                self._writer.recall(event, entry)
            elif entry.op == "observation":
                action, failed = self._actions.get(body.get("action", "")), body.get("status") == "error"
                heard = Observation(body.get("text", ""), action, body.get("speaker"), failed, body.get("exit_code"))
                heard.delegates = body["kind"] == "delegation"
                self._run.answered(action)
                self._writer.recall(heard, entry)
                self._update_state()
                if action is not None and not heard.delegates:
                    self._results[self._writer.numbers[entry.id]] = entry
            self._last = entry
        self._run.events.clear()
        steps = runs.steps(self._writer.run, runs.seen(snap, self._writer.run, Moment()))
        self._recent = deque(steps, MAX_RECENT_STEPS)

    def _remember_step(self, entries: list[Entry]) -> Step:
        self._recent.append(step := runs.steps(self._writer.run, entries, self._writer.numbers)[0])
        return step

    def _update_state(self) -> None:
        for field in self._writer.fields:
            slots, values = self._state.setdefault(names.spelling(field.subject), {}), field.objects
            if values:
                slots[field.relation] = [*map(names.spelling, values)] if field.is_list else names.spelling(values[-1])
            else:
                slots.pop(field.relation, None)

    def _write(self, tx: Transaction, event: storing.Event, key: int | None = None, ref: int | None = None) -> Entry:
        if self._run.events:  # a call and its result, since either may show what the other holds
            self._masking.hide_in_events(tx, self._writer.run, self._run.events)
            self._run.events.clear()
        self._last = self._writer.write(tx, event, tx.moments(1), key, ref)
        if isinstance(event, Action):
            self._actions[self._last.id] = event
        else:
            self._update_state()
        return self._last

    def _has_task(self, task: str) -> bool:
        """Whether this is its task, before or after masking."""
        masker = self._masking.masker
        return self.task in (None, task) or (masker is not None and masker.could_give(task, self.task or ""))

    def _hide(self, tx: Transaction, value: T) -> T:
        return self._masking.hide(tx, self._writer.run, value)

    def _confine(self, after: int) -> None:
        """From now on it rewrites only what it has itself written, after this place and since it last finished."""
        self._masking.confine(range(after + 1, self._head + 1))

    def _take_warning(self) -> str | None:
        doubt, self._doubt = self._doubt, None
        return "; ".join(filter(None, (self._masking.take_warning(), doubt))) or None

    def _replay(self, tx: Transaction, masker: Masker) -> None:
        """So that later steps link to the earlier ones by the placeholder."""
        ids, self._writer, self._state = self._writer.ids, storing.RunWriter(tx.entry(self._writer.run.seq)), {}
        masker.mask_fields(ids)
        for event, id in ids.items():
            self._writer.recall(event, tx.entry(seq_of(id)))
            if isinstance(event, Observation):
                self._update_state()
        self._recent = deque(runs.steps(self._writer.run, runs.seen(tx, self._writer.run, Moment())), MAX_RECENT_STEPS)


def _measures(model: str | None, **figures: Any) -> dict[str, Any]:
    checked: dict[str, Any] = {"model": model if model is None else limits.checked(model, "model", 200)}
    for name, value in figures.items():
        if value is not None:
            kind, stored_as, what = (Integral, int, "a count") if "tokens" in name else (Real, float, "a number")
            is_number = isinstance(value, kind) and not isinstance(value, bool)
            if not (is_number and 0 <= value < 2**53):
                raise InputError(f"{name} must be {what} from 0 up, not {quoted(value)}")
            checked[name] = stored_as(value)
    return checked

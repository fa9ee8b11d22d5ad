"""Each run, boiled down to what learning needs. They are kept in memory, and follow the log."""

import threading
from dataclasses import dataclass

from graphmem.experience.failures import Failure, failures_of
from graphmem.experience.moves import Move, moves_of
from graphmem.experience.words import keywords
from graphmem.ledger import bodies, runs
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.runs.story import Story
from graphmem.values.steps import REPLY, Step

MAX_TASK_LENGTH = 1_000

_DEFAULT_IMPORTANCE = 0.5
_MAX_ANSWERS = 3  # a customer may take this many more messages to say what they want
_MAX_TASK_WORDS = 120
_MINUTE = 60_000_000


@dataclass(frozen=True, slots=True)
class Episode:
    seq: int
    id: str
    task: str
    words: tuple[str, ...]
    domain: str | None
    importance: float
    started: int
    is_live: bool  # it was recorded, and not read from a file
    is_dated: bool  # so that its place among the others says something about time
    outcome: str | None
    reward: float | None  # from 0 to 1
    ended: int  # the place of its outcome in the log
    moves: tuple[Move, ...]
    failures: tuple[Failure, ...]

    @property
    def succeeded(self) -> bool | None:
        return {"success": True, "failure": False}.get(self.outcome or "")


def task_words(task: str, steps: list[Step]) -> list[str]:
    """The words of a task, and of the first answers that the agent got to its questions."""
    answers = [step.result or "" for step in steps if step.tool == REPLY][:_MAX_ANSWERS]
    return list(dict.fromkeys(word for text in (task, *answers) for word in keywords(text)))[:_MAX_TASK_WORDS]


def read_story(snap: Snapshot, run: Entry[bodies.Run], moment: Moment) -> Story | None:
    """A run's steps, unless it was retracted. A retracted step is left as a thought, which nothing learns from."""
    return _story(snap, run, runs.seen(snap, run, moment), moment)


def _story(snap: Snapshot, run: Entry[bodies.Run], entries: list[Entry], moment: Moment) -> Story | None:
    gone = runs.retracted(snap, [run.seq, *(entry.seq for entry in entries)], moment)
    if run.seq in gone:
        return None
    dropped = {
        e.body.get("action", e.id) for e in entries if e.seq in gone or (e.op == "action" and "input" not in e.body)
    }
    blank = {"tool": "thought", "input": "", "strategy": None}
    kept = [
        e._replace(body=e.body | blank) if e.id in dropped else e
        for e in entries
        if e.body.get("action") not in dropped
    ]
    return Story(runs.steps(run, kept))


def _read(snap: Snapshot, run: Entry, moment: Moment) -> Episode | None:
    entries = runs.seen(snap, run, moment)
    if (story := _story(snap, run, entries, moment)) is None:
        return None
    body = runs.without_hidden(run, runs.hidden_among(snap, [run.seq])).body if snap.head.has_hidden else run.body
    task, end = body.get("task", ""), next((entry for entry in reversed(entries) if entry.op == "outcome"), run)
    outcome, reward = end.body.get("outcome"), end.body.get("reward")
    moves, is_live = tuple(moves_of(story, task)), body.get("format") == "recorded"
    return Episode(
        seq=run.seq,
        id=run.public_id,
        task=task[:MAX_TASK_LENGTH],
        words=tuple(task_words(task, story.steps)),
        domain=body.get("domain"),
        importance=body.get("importance", _DEFAULT_IMPORTANCE),
        started=body["at"],
        is_live=is_live,
        is_dated=is_live or abs(run.recorded - body["at"]) > _MINUTE,
        outcome=outcome,
        reward={"success": 1.0, "failure": 0.0}.get(outcome or "") if reward is None else min(max(reward, 0.0), 1.0),
        ended=end.seq,
        moves=moves,
        failures=tuple(failures_of(story, moves)),
    )


class Episodes:
    """`generation` changes whenever something that was learned from may be gone."""

    def __init__(self, moment: Moment) -> None:
        self._moment, self._lock = moment, threading.Lock()
        self._held: dict[int, Episode] = {}
        self._epoch, self._seq, self.generation = "", 0, 0

    def of(self, snap: Snapshot) -> list[Episode]:
        """Oldest first."""
        with self._lock:
            if snap.head.epoch != self._epoch:
                due, held = runs.visible_runs(snap, self._moment), {}
                self.generation += 1
            elif snap.head.seq > self._seq:
                changed, retracted = runs.changed(snap, self._seq)
                due, held = runs.visible_runs(snap, self._moment, among=changed), self._held
                self.generation += retracted
            else:
                return list(self._held.values())
            for run in due:
                if episode := _read(snap, run, self._moment):
                    held[run.seq] = episode
                else:
                    held.pop(run.seq, None)
            self._held, self._epoch, self._seq = held, snap.head.epoch, snap.head.seq
            return list(held.values())

"""Each run, boiled down to what learning needs. They are kept in memory, and follow the log."""

import threading
from dataclasses import dataclass

from graphmem.experience.mishaps import Mishap, mishaps_of
from graphmem.experience.moves import Move, moves_of
from graphmem.experience.words import keywords
from graphmem.ledger import runs
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.runs.story import Story
from graphmem.values.records import REPLY, Step

IMPORTANCE = 0.5  # of a run that states none
TASK = 1_000  # characters of a task that are kept

_MESSAGES = 4  # a customer may take this many to say what they want
_WORDS = 120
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
    mishaps: tuple[Mishap, ...]

    @property
    def succeeded(self) -> bool | None:
        return {"success": True, "failure": False}.get(self.outcome or "")


def asked(task: str, steps: list[Step]) -> list[str]:
    """The words of a task, and of the first answers that the agent got to its questions."""
    answers = [step.result or "" for step in steps if step.tool == REPLY][: _MESSAGES - 1]
    return list(dict.fromkeys(word for text in (task, *answers) for word in keywords(text)))[:_WORDS]


def standing(snap: Snapshot, run: Entry, moment: Moment) -> tuple[list[Entry], Story] | None:
    """A run's entries and its steps. One that was taken back is left as a thought, which nothing learns from."""
    entries = runs.seen(snap, run, moment)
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
    return entries, Story(runs.steps(run, kept))


def _read(snap: Snapshot, run: Entry, moment: Moment) -> Episode | None:
    if (found := standing(snap, run, moment)) is None:
        return None
    entries, story = found
    body = runs.without_hidden(run, runs.hidden_among(snap, [run.seq])).body if snap.head.has_hidden else run.body
    task, end = body.get("task", ""), next((entry for entry in reversed(entries) if entry.op == "outcome"), run)
    outcome, reward = end.body.get("outcome"), end.body.get("reward")
    moves, is_live = tuple(moves_of(story, task)), body.get("format") == "recorded"
    return Episode(
        run.seq,
        run.public_id,
        task[:TASK],
        tuple(asked(task, story.steps)),
        body.get("domain"),
        body.get("importance", IMPORTANCE),
        body["at"],
        is_live,
        is_live or abs(run.recorded - body["at"]) > _MINUTE,
        outcome,
        {"success": 1.0, "failure": 0.0}.get(outcome or "") if reward is None else min(max(reward, 0.0), 1.0),
        end.seq,
        moves,
        tuple(mishaps_of(story, moves)),
    )


class Episodes:
    """`life` changes whenever something that was learned from may be gone."""

    def __init__(self, moment: Moment) -> None:
        self._moment, self._lock = moment, threading.Lock()
        self._held: dict[int, Episode] = {}
        self._epoch, self._seq, self.life = "", 0, 0

    def of(self, snap: Snapshot) -> list[Episode]:
        """Oldest first."""
        with self._lock:
            if snap.head.epoch != self._epoch:
                due, held, self.life = runs.visible_runs(snap, self._moment), {}, self.life + 1
            elif snap.head.seq > self._seq:
                changed, retracted = runs.changed(snap, self._seq)
                due, held, self.life = (
                    runs.visible_runs(snap, self._moment, among=changed),
                    self._held,
                    self.life + retracted,
                )
            else:
                return list(self._held.values())
            for run in due:
                if episode := _read(snap, run, self._moment):
                    held[run.seq] = episode
                else:
                    held.pop(run.seq, None)
            self._held, self._epoch, self._seq = held, snap.head.epoch, snap.head.seq
            return list(held.values())

"""Answers from the runs as they stand. What is fitted to them is kept until they have changed enough."""

import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from graphmem.experience import policy
from graphmem.experience.episodes import Episode, Episodes, read_story, task_words
from graphmem.experience.moves import ActionNames, moves_of
from graphmem.experience.policy import Policy
from graphmem.experience.results import MAX_CITED_RUNS, Suggestion
from graphmem.experience.similarity import Embed, Scores, Similarity
from graphmem.ledger.log import Moment, Snapshot
from graphmem.runs.story import Story
from graphmem.values.rows import shorten

T = TypeVar("T")

_MIN_SIMILARITY = 0.08
_MIN_SIMILARITY_FOR_FIRST_STEP = 0.2
_MIN_CONFIDENCE = 0.03
_MIN_RATED_RUNS = 3
_CLEARLY = 3  # standard errors
_ALIKE = 0.05  # the spread of rewards under which all runs end the same


class Situation(NamedTuple):
    task: str
    story: Story
    run: str | None = None  # its id, if it is itself stored


class Advice:
    def __init__(self, moment: Moment, embed: Embed) -> None:
        self._moment, self._embed, self.episodes = moment, embed, Episodes(moment)
        self._fitted: dict[str, tuple[object, Any]] = {}
        self._lock = threading.RLock()

    def action_names(self, snap: Snapshot) -> ActionNames:
        past = self._settled(snap)
        return self._cached("action_names", len(past), lambda: ActionNames(episode.moves for episode in past))

    def near(
        self, snap: Snapshot, situation: Situation, outcome: str | None = None, domain: str | None = None
    ) -> tuple[Similarity | None, Scores]:
        if not (episodes := self.episodes.of(snap)):
            return None, np.zeros(0)
        past = self._settled(snap)
        version = len(episodes), max(e.ended for e in episodes), sum(len(e.moves) for e in past)
        near = self._cached("similarity", version, lambda: Similarity(episodes))
        among = [
            outcome in (None, e.outcome) and domain in (None, e.domain) and e.id != situation.run for e in near.episodes
        ]
        shapes = [move.shape for move in moves_of(situation.story, situation.task) if move.acts]
        words = task_words(situation.task, situation.story.steps)
        scores = near.scores(situation.task, words, shapes, np.array(among), self._embed)
        return near, scores * (scores >= _MIN_SIMILARITY)

    def suggest(self, snap: Snapshot, situation: Situation, k: int) -> Iterator[Suggestion]:
        past = self._settled(snap)
        # Beyond 50 runs, it is fitted again once there are 2% more.
        version = min(len(past), 50) + int(np.log(max(len(past), 50)) / np.log(1.02))
        outcomes = sum(episode.ended for episode in past[:50]), sum(len(episode.moves) for episode in past[:50])
        fitted = self._cached("policy", (version, outcomes), lambda: self._fit(snap, past))
        near, scores = self.near(snap, situation)
        moves = list(moves_of(situation.story, situation.task))
        calls = [move for move in moves if move.acts]
        if near is None:
            return
        if not (calls[-1].tool in fitted.tools if calls else scores.max() >= _MIN_SIMILARITY_FOR_FIRST_STEP):
            return
        closeness = dict(zip((episode.seq for episode in near.episodes), scores, strict=True))
        last = fitted.action_names.name(moves[-1]) if moves else ""
        if last in fitted.final and not moves[-1].failed:
            return
        for name, chance in fitted.chances(situation.task, situation.story, moves)[:k]:
            others = [case for case in fitted.cases[name] if case.episode.id != situation.run]
            cases = [case for case in others if case.after == last] or others
            if chance < _MIN_CONFIDENCE or not cases:
                continue
            cases.sort(key=lambda c: (c.move.failed, c.episode.reward == 0, -closeness.get(c.episode.seq, 0)))
            episodes = {case.episode.id: case.episode for case in cases}
            yield Suggestion(
                cases[0].move.tool,
                name,
                round(chance, 3),
                _expected(list(episodes.values()), [each for each in past if each.id not in episodes]),
                round(sum(case.move.failed for case in cases) / len(cases), 3),
                shorten(snap.entry(cases[0].move.seq).body.get("input", ""), 300),
                tuple(episodes)[:MAX_CITED_RUNS],
            )

    def _settled(self, snap: Snapshot) -> list[Episode]:
        """All but a run that is still being recorded."""
        episodes = self.episodes.of(snap)
        return episodes[:-1] if episodes and episodes[-1].is_live and episodes[-1].outcome is None else episodes

    def _fit(self, snap: Snapshot, episodes: list[Episode]) -> Policy:
        chosen, room = [], policy.MAX_STEPS
        for episode in reversed(episodes):
            story = read_story(snap, snap.entry(episode.seq), self._moment) if room > 0 else None
            if story and len(story.steps) == len(episode.moves):  # else another thread has seen more of it
                chosen.append((episode, story))
                room -= len(episode.moves)
        return Policy(chosen[::-1])

    def _cached(self, name: str, version: object, make: Callable[[], T]) -> T:
        with self._lock:
            key = self.episodes.generation, version
            cached_key, value = self._fitted.get(name, (None, None))
            if cached_key != key:
                self._fitted[name] = key, (value := make())
            return cast(T, value)


def _expected(taking: list[Episode], others: list[Episode]) -> float | None:
    """Most actions say nothing of how a run will end, and the mean of their runs would only pass for knowledge."""
    ours, theirs = ([each.reward for each in side if each.reward is not None] for side in (taking, others))
    if len(ours) < _MIN_RATED_RUNS:
        return None
    spread = float(np.std(ours + theirs)) * (1 / len(ours) + 1 / max(len(theirs), 1)) ** 0.5
    differs = bool(theirs) and abs(np.mean(ours) - np.mean(theirs)) > _CLEARLY * spread
    return (
        round(float(np.mean(ours)), 3) if differs or (len(set(ours)) == 1 and np.std(ours + theirs) < _ALIKE) else None
    )

"""Answers from the runs as they stand. What is fitted to them is kept until they have changed enough."""

import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from graphmem.experience import policy
from graphmem.experience.episodes import Episode, Episodes, asked, standing
from graphmem.experience.moves import Repertoire, moves_of
from graphmem.experience.nearness import Embed, Nearness, Scores
from graphmem.experience.policy import Policy
from graphmem.experience.results import Suggestion
from graphmem.ledger.log import Moment, Snapshot
from graphmem.runs.story import Story
from graphmem.values.rows import shorten

T = TypeVar("T")

_RELATED = 0.08  # the least score of a similar run
_BASIS = 0.2  # and of one that can be a basis for the first step
_WORTH = 0.03  # the least confidence of a suggestion
_CITED = 5  # runs


class Situation(NamedTuple):
    task: str
    story: Story
    run: str | None = None  # its id, if it is itself stored


class Advice:
    def __init__(self, moment: Moment, embed: Embed) -> None:
        self._moment, self._embed, self._episodes = moment, embed, Episodes(moment)
        self._fitted: dict[str, tuple[object, Any]] = {}
        self._lock = threading.RLock()

    def episodes(self, snap: Snapshot) -> list[Episode]:
        return self._episodes.of(snap)

    def repertoire(self, snap: Snapshot) -> Repertoire:
        past = self._past(snap)
        return self._kept("repertoire", len(past), lambda: Repertoire(episode.moves for episode in past))

    def near(
        self, snap: Snapshot, situation: Situation, outcome: str | None = None, domain: str | None = None
    ) -> tuple[Nearness | None, Scores]:
        if not (episodes := self.episodes(snap)):
            return None, np.zeros(0)
        past = self._past(snap)
        version = len(episodes), max(e.ended for e in episodes), sum(len(e.moves) for e in past)
        near = self._kept("nearness", version, lambda: Nearness(episodes))
        among = [
            outcome in (None, e.outcome) and domain in (None, e.domain) and e.id != situation.run for e in near.episodes
        ]
        shapes = [move.shape for move in moves_of(situation.story, situation.task) if move.acts]
        words = asked(situation.task, situation.story.steps)
        scores = near.scores(situation.task, words, shapes, np.array(among), self._embed)
        return near, scores * (scores >= _RELATED)

    def suggest(self, snap: Snapshot, situation: Situation, k: int) -> Iterator[Suggestion]:
        past = self._past(snap)
        # Beyond 50 runs, it is fitted again once there are 2% more.
        version = min(len(past), 50) + int(np.log(max(len(past), 50)) / np.log(1.02))
        outcomes = sum(episode.ended for episode in past[:50]), sum(len(episode.moves) for episode in past[:50])
        fitted = self._kept("policy", (version, outcomes), lambda: self._fit(snap, past))
        near, scores = self.near(snap, situation)
        moves = list(moves_of(situation.story, situation.task))
        calls = [move for move in moves if move.acts]
        if near is None or not (calls[-1].tool in fitted.tools if calls else scores.max() >= _BASIS):
            return
        closeness = dict(zip((episode.seq for episode in near.episodes), scores, strict=True))
        last = fitted.repertoire.name(moves[-1]) if moves else ""
        if last in fitted.final and moves[-1].status != "error":
            return
        for name, chance in fitted.chances(situation.task, situation.story, moves)[:k]:
            others = [case for case in fitted.cases[name] if case.episode.id != situation.run]
            cases = [case for case in others if case.after == last] or others
            if chance < _WORTH or not cases:
                continue
            cases.sort(
                key=lambda c: (c.move.status == "error", c.episode.reward == 0, -closeness.get(c.episode.seq, 0))
            )
            behind = {case.episode.id: case.episode for case in cases}
            rated = [each for each in behind.values() if each.reward is not None]
            weights = [0.1 + closeness.get(each.seq, 0) for each in rated]
            yield Suggestion(
                cases[0].move.tool,
                name,
                round(chance, 3),
                round(float(np.average([each.reward or 0 for each in rated], weights=weights)), 3) if rated else None,
                round(sum(case.move.status == "error" for case in cases) / len(cases), 3),
                shorten(snap.entry(cases[0].move.seq).body.get("input", ""), 300),
                tuple(behind)[:_CITED],
            )

    def _past(self, snap: Snapshot) -> list[Episode]:
        """All but a run that is still being recorded."""
        episodes = self.episodes(snap)
        return episodes[:-1] if episodes and episodes[-1].is_live and episodes[-1].outcome is None else episodes

    def _fit(self, snap: Snapshot, episodes: list[Episode]) -> Policy:
        chosen, room = [], policy.STEPS
        for episode in reversed(episodes):
            if room > 0 and (found := standing(snap, snap.entry(episode.seq), self._moment)):
                if len(found[1].steps) == len(episode.moves):  # else another thread has seen more of it
                    chosen.append((episode, found[1]))
                    room -= len(episode.moves)
        return Policy(chosen[::-1])

    def _kept(self, name: str, version: object, make: Callable[[], T]) -> T:
        with self._lock:
            if self._fitted.get(name, (None,))[0] != (key := (self._episodes.life, version)):
                self._fitted[name] = key, make()
            kept: T = self._fitted[name][1]
            return kept

"""The next action: a logistic regression over the stored steps, each weighted by how well it and its run went."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graphmem.experience.episodes import Episode
from graphmem.experience.failures import kind_of
from graphmem.experience.moves import ActionNames, Move
from graphmem.experience.words import keywords
from graphmem.runs.story import Story, gist
from graphmem.values.lexical import stems_of

MAX_STEPS = 20_000  # the latest ones are learned from

_FAILED_RUN_WEIGHT = 0.25  # a success has 1
_FAILED_STEP_WEIGHT = 0.1
_HALF_LIFE_IN_RUNS = 200
_MAX_ACTIONS = 100  # the most common ones can be suggested
_INVERSE_PENALTY = 1.2  # how much the steps count against the penalty on large weights


class Case(NamedTuple):
    """A stored step."""

    episode: Episode
    move: Move
    after: str  # the action before it


class Policy:
    def __init__(self, runs: Sequence[tuple[Episode, Story]]) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.linear_model import LogisticRegression

        self.action_names = ActionNames(episode.moves for episode, _ in runs)
        self.cases = defaultdict[str, list[Case]](list)
        counts = Counter(self.action_names.name(move) for episode, _ in runs for move in episode.moves)
        common, age = {name for name, _ in counts.most_common(_MAX_ACTIONS)} - {"thought"}, 0
        rows, labels, weights = [], [], []
        for episode, story in reversed(runs):
            reward = 0.5 if episode.reward is None else episode.reward
            weight = (_FAILED_RUN_WEIGHT + (1 - _FAILED_RUN_WEIGHT) * reward) * 0.5 ** (age / _HALF_LIFE_IN_RUNS)
            weight *= 0.5 + episode.importance
            age, after = age + episode.is_dated, ""
            situations = self._situations(episode.task, story, episode.moves)
            for move, situation in zip(episode.moves, situations, strict=False):
                if (name := self.action_names.name(move)) in common:
                    self.cases[name].append(Case(episode, move, after))
                    rows.append(situation)
                    labels.append(name)
                    weights.append(weight * (_FAILED_STEP_WEIGHT if move.failed else 1))
                after = name
        ends = Counter(self.action_names.name(e.moves[-1]) for e, _ in runs if e.moves and e.succeeded)
        followed = {self.action_names.name(move) for episode, _ in runs for move in episode.moves[:-1]}
        self.final = {name for name, count in ends.items() if count >= 3} - followed  # nothing ever came after them
        self.tools = {move.tool for episode, _ in runs for move in episode.moves}
        self._columns, self._model = DictVectorizer(), None
        if len(self.cases) > 1:
            seen = Counter(feature for row in rows for feature in row)
            least = 2 if len(rows) > 200 else 1
            table = self._columns.fit_transform({k: v for k, v in row.items() if seen[k] >= least} for row in rows)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "The number of unique classes")
                self._model = LogisticRegression(max_iter=60, tol=1e-3)
                self._model.fit(table, labels, _INVERSE_PENALTY * np.array(weights) / np.mean(weights))

    def chances(self, task: str, story: Story, moves: Sequence[Move]) -> list[tuple[str, float]]:
        """Each action, likeliest first."""
        if self._model is None:
            return [(name, 1.0) for name in self.cases]
        *_, situation = self._situations(task, story, moves)
        found = self._model.predict_proba(self._columns.transform([situation]))[0]
        return [(str(self._model.classes_[at]), float(found[at])) for at in np.argsort(-found, kind="stable")]

    def _situations(self, task: str, story: Story, moves: Sequence[Move]) -> Iterator[dict[str, float]]:
        """What was known before each step, and after the last."""
        wanted, heard = _bag("task", task), _bag("result", "")
        done, last, before, call, streak, status = Counter[str](), "", "", "", 0, ""
        for step, move in [*zip(story.steps, moves, strict=True), (None, None)]:
            marks = [f"last {last}", f"last {before}|{last}", f"before {before}", f"call {call}|{last}"]
            marks += [f"status {status}", f"streak {last}|{min(streak, 4)}", f"ended {last}|{status}"]
            so_far = {f"done {name}": 0.5 for name in done} | {f"count {last}|{min(done[last], 4)}": 0.5}
            yield {**dict.fromkeys(marks, 0.6), **so_far, **wanted, **heard}
            if step is None or move is None:
                return
            name = self.action_names.name(move)
            streak, before, last = streak + 1 if name == last else 1, last, name
            call, status = name if move.acts else call, kind_of(gist(step.result)) if move.failed else ""
            done[name] += not move.failed
            heard = _bag("result", (step.result or "")[:600]) | _bag(f"input {name}", step.input[-300:])


def _bag(part: str, text: str) -> dict[str, float]:
    found = stems_of(keywords(text))
    return {f"{part} {word}": len(found) ** -0.5 for word in found}

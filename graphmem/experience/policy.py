"""The next action: a logistic regression over the stored steps, each weighted by how well it and its run went."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graphmem.experience.episodes import Episode
from graphmem.experience.mishaps import kind_of
from graphmem.experience.moves import Move, Repertoire
from graphmem.experience.words import keywords
from graphmem.runs.story import Story, gist
from graphmem.values.lexical import stem

STEPS = 20_000  # the latest ones are learned from

_FAILED_RUN, _FAILED_STEP = 0.25, 0.1  # their weights, where a success has 1
_HALF_LIFE = 200  # dated runs
_ACTIONS = 100  # the most common ones can be suggested
_FIT = 1.2  # how much the steps count against the penalty on large weights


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

        self.repertoire = Repertoire(episode.moves for episode, _ in runs)
        self.cases = defaultdict[str, list[Case]](list)
        counts = Counter(self.repertoire.name(move) for episode, _ in runs for move in episode.moves)
        common, age = {name for name, _ in counts.most_common(_ACTIONS)} - {"thought"}, 0
        rows, labels, weights = [], [], []
        for episode, story in reversed(runs):
            reward = 0.5 if episode.reward is None else episode.reward
            weight = (_FAILED_RUN + (1 - _FAILED_RUN) * reward) * 0.5 ** (age / _HALF_LIFE) * (0.5 + episode.importance)
            age, after = age + episode.is_dated, ""
            for move, situation in zip(
                episode.moves, self._situations(episode.task, story, episode.moves), strict=False
            ):
                if (name := self.repertoire.name(move)) in common:
                    self.cases[name].append(Case(episode, move, after))
                    rows.append(situation)
                    labels.append(name)
                    weights.append(weight * (_FAILED_STEP if move.status == "error" else 1))
                after = name
        ends = Counter(self.repertoire.name(e.moves[-1]) for e, _ in runs if e.moves and e.succeeded)
        followed = {self.repertoire.name(move) for episode, _ in runs for move in episode.moves[:-1]}
        self.final = {name for name, count in ends.items() if count >= 3} - followed  # nothing ever came after them
        self.tools = {move.tool for episode, _ in runs for move in episode.moves}
        self._columns, self._model = DictVectorizer(), None
        if len(self.cases) > 1:
            seen = Counter(feature for row in rows for feature in row)
            least = 1 + (len(rows) > 200)
            table = self._columns.fit_transform({k: v for k, v in row.items() if seen[k] >= least} for row in rows)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "The number of unique classes")
                self._model = LogisticRegression(max_iter=60, tol=1e-3)
                self._model.fit(table, labels, _FIT * np.array(weights) / np.mean(weights))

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
            marks = [
                f"last {last}",
                f"last {before}|{last}",
                f"before {before}",
                f"call {call}|{last}",
                f"status {status}",
            ]
            marks += [f"streak {last}|{min(streak, 4)}", f"ended {last}|{status}"]
            so_far = {f"done {name}": 0.5 for name in done} | {f"count {last}|{min(done[last], 4)}": 0.5}
            yield {**dict.fromkeys(marks, 0.6), **so_far, **wanted, **heard}
            if step is None or move is None:
                return
            name = self.repertoire.name(move)
            streak, before, last = streak + 1 if name == last else 1, last, name
            call, status = name if move.acts else call, kind_of(gist(step.result)) if move.status == "error" else ""
            done[name] += move.status != "error"
            heard = _bag("result", (step.result or "")[:600]) | _bag(f"input {name}", step.input[-300:])


def _bag(part: str, text: str) -> dict[str, float]:
    found = set(map(stem, keywords(text)))
    return {f"{part} {word}": len(found) ** -0.5 for word in found}

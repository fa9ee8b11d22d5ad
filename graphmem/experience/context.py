"""Sums up some runs: what worked in them, and what failed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from graphmem.experience.episodes import Episode
from graphmem.experience.fixes import by_kind, mined
from graphmem.experience.moves import ActionNames
from graphmem.experience.patterns import contains, runs_of, shared, weights_of
from graphmem.experience.results import Point
from graphmem.values.rows import Rows, shorten

_MAX_POINTS = 6  # of what worked, and of what failed


def points(episodes: Sequence[Episode], action_names: ActionNames) -> tuple[Rows[Point], Rows[Point]]:
    sides = {side: defaultdict[tuple[str, str], dict[str, None]](dict) for side in (True, False)}
    runs = runs_of(episodes, action_names)
    for side, found in sides.items():
        own = [run for run in runs if run.episode.succeeded is side]
        if own and (actions := shared([run.done for run in own], weights_of(runs), 0.5)):
            followed = {run.episode.id: None for run in own if contains(run.done, actions)}
            # What the successes did as well is not what failed.
            if side or not any(run.episode.succeeded and contains(run.done, actions) for run in runs):
                found["actions", " → ".join(actions)] = followed
    for kind, cases in by_kind(episodes).items():
        for fix in mined(cases):
            sides[True]["fix", f"after {kind}: {fix.correction}"] = {episode.id: None for episode, _ in fix.cases}
    for episode in episodes:
        for move in episode.moves:
            if move.strategy and episode.succeeded is not None:
                went_well = episode.succeeded and not move.failed
                sides[went_well]["strategy", shorten(move.strategy, 300)][episode.id] = None
        for failure in episode.failures:
            sides[False]["error", f"{failure.tool}: {failure.kind}"][episode.id] = None
    return _commonest(sides[True]), _commonest(sides[False])


def _commonest(runs: Mapping[tuple[str, str], Iterable[str]]) -> Rows[Point]:
    found = [Point(kind, text, tuple(ids)) for (kind, text), ids in runs.items()]
    return Rows(sorted(found, key=lambda point: -len(point.runs))[:_MAX_POINTS], Point)

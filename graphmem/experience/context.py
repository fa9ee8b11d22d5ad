"""Sums up some runs: what worked in them, and what failed."""

from collections import defaultdict
from collections.abc import Sequence

from graphmem.experience.episodes import Episode
from graphmem.experience.fixes import by_kind, mined
from graphmem.experience.moves import Repertoire
from graphmem.experience.patterns import contains, runs_of, shared, weights_of
from graphmem.experience.results import Point
from graphmem.values.rows import Rows, shorten

_MOST = 6  # points on each side


def points(episodes: Sequence[Episode], repertoire: Repertoire) -> tuple[Rows[Point], Rows[Point]]:
    sides = {side: defaultdict[tuple[str, str], dict[str, None]](dict) for side in (True, False)}
    runs = runs_of(episodes, repertoire)
    for side, found in sides.items():
        own = [run for run in runs if run.episode.succeeded is side]
        if own and (actions := shared([run.done for run in own], weights_of(runs), 0.5)):
            followed = {run.episode.id: None for run in own if contains(run.done, actions)}
            # What the successes did as well is not what failed.
            if side or not any(run.episode.succeeded and contains(run.done, actions) for run in runs):
                found["actions", " → ".join(actions)] = followed
    for kind, cases in by_kind(episodes).items():
        for fix in mined(kind, cases):
            sides[True]["fix", f"after {kind}: {fix.correction}"] = {episode.id: None for episode, _ in fix.cases}
    for episode in episodes:
        for move in episode.moves:
            if move.strategy and episode.succeeded is not None:
                sides[episode.succeeded and move.status != "error"]["strategy", shorten(move.strategy, 300)][
                    episode.id
                ] = None
        for mishap in episode.mishaps:
            sides[False]["error", f"{mishap.tool}: {mishap.kind}"][episode.id] = None
    worked, failed = (
        Rows([Point(*key, tuple(ids)) for key, ids in sorted(found.items(), key=lambda p: -len(p[1]))[:_MOST]], Point)
        for found in sides.values()
    )
    return worked, failed

"""Fixes, gathered over runs, and how alike two errors are."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from graphmem.experience.episodes import Episode
from graphmem.experience.failures import Failure, kind_of
from graphmem.experience.results import MAX_CITED_RUNS, Fix, Recurrence
from graphmem.experience.words import keywords
from graphmem.ledger import lessons, runs
from graphmem.ledger.log import Moment, Snapshot, seq_of
from graphmem.recall import lifecycle
from graphmem.values.lexical import stem
from graphmem.values.times import to_datetime

_MIN_LIKENESS = 0.6  # of two errors
_QUOTED = re.compile(r"""(?<!\w)(['"`])(.{1,80}?)\1""")
# Words that any error may have. "not found" says less than what was not found.
_VAGUE_WORD_WEIGHTS = dict.fromkeys(
    map(stem, "error exception failed failure found invalid cannot unable".split()), 0.4
)
_HALF_LIFE_IN_CASES = 20  # times that the error has come up since


class MinedFix(NamedTuple):
    """One way in which one kind of error was mended."""

    tool: str
    method: str
    cases: list[tuple[Episode, Failure]]  # oldest first
    weight: float  # their number, with the older ones counting less

    @property
    def correction(self) -> str:
        """In particular where most of the latest cases agree. Otherwise in general, with an example."""
        latest = Counter(failure.correction for _, failure in reversed(self.cases[-5:]))
        ((said, count),) = latest.most_common(1)
        is_one_off = len(self.cases) == 1 and self.method.startswith("retry with")
        if said == self.method or (2 * count > latest.total() and not is_one_off):
            return said or ""
        _, last = self.cases[-1]
        return f"{self.method} (last time: {last.correction})"


def by_kind(episodes: Iterable[Episode]) -> dict[str, list[tuple[Episode, Failure]]]:
    found = defaultdict[str, list[tuple[Episode, Failure]]](list)
    for episode in episodes:
        for failure in episode.failures:
            found[failure.kind].append((episode, failure))
    return found


def mined(cases: list[tuple[Episode, Failure]]) -> list[MinedFix]:
    groups = defaultdict[tuple[str, str], list[int]](list)
    for place, (_, failure) in enumerate(cases):
        if failure.correction is not None:
            groups[failure.tool, failure.method].append(place)
    weights = [0.5 ** (age / _HALF_LIFE_IN_CASES) for age in range(len(cases), 0, -1)]
    return [
        MinedFix(tool, method, [cases[i] for i in places], sum(weights[i] for i in places))
        for (tool, method), places in groups.items()
    ]


def recurrences(episodes: Iterable[Episode]) -> Iterator[Recurrence]:
    for kind, cases in sorted(by_kind(episodes).items(), key=lambda each: (-len(each[1]), each[0])):
        mended = next((episode.seq for episode, failure in cases if failure.correction), None)
        yield Recurrence(
            kind,
            tuple(dict.fromkeys(failure.tool for _, failure in cases)),
            len(cases),
            len({episode.seq for episode, _ in cases}),
            sum(failure.resolved for _, failure in cases),
            sum(mended is not None and episode.seq > mended for episode, _ in cases),
            to_datetime(max(episode.started for episode, _ in cases)),
        )


def best(snap: Snapshot, moment: Moment, episodes: list[Episode], line: str, tool: str | None) -> Iterator[Fix]:
    """Of errors that are as alike: by feedback, then what was given, then what worked most often of late."""
    kinds, found = by_kind(episodes), list[tuple[tuple[float, ...], Fix, list[int]]]()  # rank, fix, steps
    weights = lifecycle.Weights(snap, moment)
    for kind, cases in kinds.items():
        for fix in mined(cases) if (score := likeness(line, kind)) >= _MIN_LIKENESS else ():
            episode, latest = fix.cases[-1]
            ids = tuple(dict.fromkeys(each.id for each, _ in reversed(fix.cases)))[:MAX_CITED_RUNS]
            key = snap.keys.lesson_id(("fix", kind, fix.tool, fix.method))
            said = Fix(None, latest.error, fix.correction, fix.tool, score, len(fix.cases), len(cases), ids, (), key)
            seqs = [episode.moves[number - 1].seq for number in latest.steps]
            found.append(((round(score, 1), weights[key], 0, fix.tool == tool, fix.weight), said, seqs))
    for entry in lessons.standing(snap, moment, "fix", derived=False):
        error, correction = entry.body.get("name", ""), entry.body.get("text", "")
        if (score := likeness(line, error)) >= _MIN_LIKENESS:
            said = Fix(
                entry.id, error, correction, None, score, 1, len(kinds.get(kind_of(error), ())), (), (), entry.id
            )
            found.append(((round(score, 1), weights[entry.id], entry.seq), said, entry.body.get("steps", [])))
    for _, said, seqs in sorted(found, key=itemgetter(0), reverse=True):
        actions = [entry for entry in snap.several(seqs) if entry.op == "action"]
        cited_runs = list(snap.several([seq_of(action.body["run"]) for action in actions]))
        every = (step for run in cited_runs for step in runs.steps(run, runs.seen(snap, run, moment)))
        steps = tuple(step for step in every if seq_of(step.id) in seqs)
        yield replace(said, steps=steps, runs=said.runs or tuple(run.public_id for run in cited_runs))


def likeness(one: str, other: str) -> float:
    """The cosine of two error lines. A quoted name counts little: one missing module is much like another."""
    ours, theirs = _weights(one), _weights(other)
    cosine = sum(weight * theirs.get(word, 0) for word, weight in ours.items())
    return 1.0 if kind_of(one) == kind_of(other) else round(cosine, 3)


@lru_cache(maxsize=4096)
def _weights(line: str) -> dict[str, float]:
    weights = {stem(word): 0.6 for _, name in _QUOTED.findall(line) for word in keywords(name)}
    unquoted = _QUOTED.sub(" ", kind_of(line))
    weights |= {word: _VAGUE_WORD_WEIGHTS.get(word, 1.0) for word in map(stem, keywords(unquoted))}
    weights |= dict.fromkeys(re.findall(r"\d{2,}", unquoted), 1.5)
    length = math.hypot(*weights.values())
    return {word: weight / length for word, weight in weights.items()}

"""Verifies patterns against the runs, and lists where those contradict each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from graphmem.experience.patterns import MIN_PATTERN_USES, Draft, Run, Use
from graphmem.experience.tally import Tally
from graphmem.values import names

_RECENT_USES = 10


class Conflict(NamedTuple):
    kind: str
    message: str
    runs: tuple[Run, ...] = ()


def tally(uses: Sequence[Use]) -> Tally:
    return Tally.of(bool(use.worked) for use in uses if use.worked is not None)


def disputed(runs: Sequence[Run]) -> list[list[Run]]:
    """Groups of runs that did the same for the same task, without an error, and ended differently."""
    alike = defaultdict[tuple[object, ...], list[Run]](list)
    for run in runs:
        if run.episode.succeeded is not None and not run.episode.failures:
            alike[names.fold(run.episode.task), run.names].append(run)
    return [group for group in alike.values() if len({run.episode.succeeded for run in group}) > 1]


def problems(draft: Draft, disputes: list[list[Run]]) -> Iterator[str]:
    finished = [use for use in draft.decided if use.finished]
    if sum(all(call.status == "ok" for call in use.calls) for use in finished) < MIN_PATTERN_USES:
        yield "ungrounded"  # too few runs show a result for each action, and how it ended
    own = {use.run for use in finished}
    toss_ups = [group for group in disputes if group[0] in own and 0.3 < (_successes(group).rate or 0) < 0.7]
    if 2 * sum(map(len, toss_ups)) > len(own):
        yield "inconsistent"  # where it was repeated exactly, it was a toss-up
    good = [use.run for use in finished if use.worked]
    if 2 * sum(_did_more(run, draft) for run in good) > len(good):
        yield "incomplete"  # most of its successes needed a change that it does not make


def _successes(group: list[Run]) -> Tally:
    return Tally.of(bool(run.episode.succeeded) for run in group)


def _did_more(run: Run, draft: Draft) -> bool:
    made = (name for name, call in zip(run.names, run.calls, strict=True) if call.changes and call.status == "ok")
    return not set(made) <= set(draft.actions)


def conflicts(drafts: list[Draft], disputes: list[list[Run]]) -> Iterator[Conflict]:
    for draft in drafts:
        dated = sorted((u for u in draft.decided if u.run.episode.is_dated), key=lambda u: u.run.episode.started)
        split = min(_RECENT_USES, len(dated) // 2)
        if split and (then := tally(dated[:-split])).differs_from(now := tally(dated[-split:])):
            yield Conflict("changed", f"{draft.name} had worked in {then}, and lately in {now}")
    for one, other in combinations(drafts, 2):
        common = [word for word in one.conditions if word in other.conditions]
        a, b = tally(one.uses), tally(other.uses)
        if (common or one.conditions == other.conditions) and a.differs_from(b):
            tasks = f"for {common[0]!r}" if common else "for like tasks"
            yield Conflict("approach", f"{tasks}, {one.name} worked in {a}, but {other.name} in {b}")
    for group in sorted(disputes, key=len, reverse=True)[:20]:
        sides = tuple({run.episode.succeeded: run for run in group}.values())
        task = group[0].episode.task[:80]
        yield Conflict("outcome", f"the same actions for {task!r} worked in {_successes(group)}", sides)

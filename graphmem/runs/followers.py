"""The steps that followed from stale beliefs, in any run.

Where most steps of a run are stale and each rests on the last, all their followers would be the run squared. So each
belief's are counted in full, and listed within a share of the steps.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from graphmem.ledger import runs
from graphmem.ledger.log import Moment, Snapshot, seq_of
from graphmem.runs.story import reachable
from graphmem.values.rows import Rows
from graphmem.values.steps import StaleBelief, Step

_LISTED_PER_STEP = 20  # in all the lists together, for each step that is stale or follows from one

Edges = dict[int, list[int]]  # by a step's place in the log, those that depend directly on it, in order


def with_followers(snap: Snapshot, moment: Moment, beliefs: Sequence[StaleBelief]) -> Rows[StaleBelief]:
    if not beliefs:
        return Rows((), StaleBelief)
    steps, dependents = _all_links(snap, moment)
    stale = {seq_of(belief.step.id) for belief in beliefs}
    counts = _counts(stale, dependents)
    most = max(_LISTED_PER_STEP, _LISTED_PER_STEP * len(counts) // len(beliefs))
    listed = {seq: tuple(steps[each] for each in _earliest(seq, dependents, most)) for seq in stale}
    seqs = (seq_of(belief.step.id) for belief in beliefs)
    found = (replace(b, followed=listed[seq], affected=counts[seq]) for b, seq in zip(beliefs, seqs, strict=True))
    return Rows(found, StaleBelief)


def _counts(starts: set[int], dependents: Edges) -> dict[int, int]:
    """How many steps follow from each of these, and from each of those. A set of steps is the bits of a number."""
    latest_first = sorted(starts | reachable(starts, dependents), reverse=True)  # a cause is logged before its effects
    causes = defaultdict[int, list[int]](list)
    for seq in latest_first:
        for dependent in dependents.get(seq, ()):
            causes[dependent].append(seq)
    counts, following = {}, defaultdict[int, int](int)
    for bit, seq in enumerate(latest_first):
        bits = following.pop(seq, 0)
        counts[seq] = bits.bit_count()
        for cause in causes[seq]:
            following[cause] |= bits | 1 << bit
    return counts


def _earliest(start: int, dependents: Edges, most: int) -> list[int]:
    found, waiting, seen = list[int](), [start], {start}
    while waiting and len(found) <= most:
        found.append(seq := heapq.heappop(waiting))
        for dependent in set(dependents.get(seq, [])[:most]) - seen:
            seen.add(dependent)
            heapq.heappush(waiting, dependent)
    return found[1:]


def _all_links(snap: Snapshot, moment: Moment) -> tuple[dict[int, Step], Edges]:
    """Every step by its place in the log, and what depends directly on each, across runs."""
    steps, producer = dict[int, Step](), dict[str, int]()
    for run in runs.visible_runs(snap, moment):
        entries = runs.seen(snap, run, moment)
        producer |= {entry.id: seq_of(entry.body["action"]) for entry in entries if "action" in entry.body}
        steps |= {seq_of(step.id): step for step in runs.steps(run, entries)}
    dependents = defaultdict[int, list[int]](list)
    for seq in sorted(steps):
        for cause in {producer[link.observation] for link in steps[seq].links if link.observation in producer}:
            dependents[cause].append(seq)
    return steps, dependents

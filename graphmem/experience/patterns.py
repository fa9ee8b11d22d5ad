"""Distils runs into patterns: clusters propose sequences of actions, and those that explain the most are kept."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from graphmem.experience.episodes import Episode
from graphmem.experience.moves import ActionNames, Move
from graphmem.experience.similarity import pairs, vectors
from graphmem.experience.words import keywords
from graphmem.runs.tools.verbs import is_looking
from graphmem.values.lexical import stem, stems_of

Actions = tuple[str, ...]

MIN_PATTERN_USES = 3

_DUPLICATE_COSINE = 0.95
_MAX_CLUSTERED_RUNS = 1_500  # all the others are only matched
_MAX_PATTERNS = 60  # in a domain
_MAX_ACTIONS = 8  # in a pattern
_RECENT_RUNS = 5
_CLUSTER_DISTANCES = (0.15, 0.3, 0.45, 0.6, 0.8)  # by cosine
_ACTION_SHARES = (0.6, 0.85)  # of a cluster, for an action to be part of its pattern
_CHANGE_WEIGHT = 3.0  # added for an action that changes something; rarity adds up to 1
_MIN_G_STATISTIC = 11.0  # p < 0.001


@dataclass(frozen=True, eq=False)
class Run:
    """An episode's calls, by name."""

    episode: Episode
    calls: tuple[Move, ...]
    names: Actions

    @cached_property
    def done(self) -> Actions:
        """Those that did not fail, with repetitions left out."""
        worked = (name for name, call in zip(self.names, self.calls, strict=True) if not call.failed)
        return tuple(name for name, _ in groupby(worked))


class Use(NamedTuple):
    run: Run
    calls: tuple[Move, ...]
    finished: bool  # else it got stuck on the last of them

    @property
    def worked(self) -> bool | None:
        return self.finished and self.run.episode.succeeded


@dataclass(eq=False)
class Draft:
    domain: str | None
    actions: Actions
    key: str  # the action that says most
    changes: bool
    conditions: tuple[str, ...] = ()
    uses: list[Use] = field(default_factory=list)

    @property
    def name(self) -> str:
        return " → ".join(self.actions)

    @property
    def decided(self) -> list[Use]:
        return [use for use in self.uses if use.worked is not None]


def runs_of(episodes: Iterable[Episode], action_names: ActionNames) -> list[Run]:
    called = ((episode, tuple(move for move in episode.moves if move.acts)) for episode in episodes)
    return [Run(episode, calls, tuple(map(action_names.name, calls))) for episode, calls in called if calls]


def contains(whole: Iterable[str], part: Iterable[str]) -> bool:
    rest = iter(whole)
    return all(name in rest for name in part)


def weights_of(runs: Sequence[Run]) -> dict[str, float]:
    """How much an action says of a run: more if it is rare, and if it changes something."""
    counts = Counter(name for run in runs for name in set(run.names))
    votes = Counter[str]()
    for run in runs:  # an opening that sets things up is not what a run is about
        for place, (name, call) in enumerate(zip(run.names, run.calls, strict=True)):
            votes[name] += 1 if call.changes and (place or len(run.calls) == 1 or counts[name] < len(runs)) else -1
    return {
        name: 0.2 + min(math.log(len(runs) / n), 1) + _CHANGE_WEIGHT * (votes[name] > 0) for name, n in counts.items()
    }


def distil(
    runs: list[Run], most: int, proven: Iterable[Actions] = (), advance: Callable[[], object] = object
) -> tuple[list[Draft], int]:
    """The patterns of one domain's runs, and how many were pruned as too alike.

    Those that are `proven` as skills stay while enough runs bear them out, so that they can be retired and come back.
    """
    sample, weights = _sample(runs), weights_of(runs)
    proposed = {shared(members, weights, share) for members in _clusters(sample) for share in _ACTION_SHARES} - {()}
    support = {actions: [run for run in sample if contains(run.done, actions)] for actions in sorted(proposed)}
    common = [actions for actions in support if len(support[actions]) >= MIN_PATTERN_USES]
    common.sort(key=lambda actions: (-len(support[actions]), -len(actions)))
    skills = {actions: [run for run in runs if contains(run.done, actions)] for actions in proven}
    skills = {actions: own for actions, own in skills.items() if len(own) >= MIN_PATTERN_USES}
    distinct, most = _pruned(list(dict.fromkeys([*skills, *common]))), min(most, _MAX_PATTERNS)
    options = {actions: skills.get(actions) or support[actions] for actions in distinct}
    chosen = _chosen(options, weights, most, [actions for actions in distinct if actions in skills][:most])
    for general in list(chosen):
        variants = _recent_extension(general, options[general], weights)
        if not variants and general not in skills:
            variants = _variants(general, options)
        variants = [actions for actions in variants if actions not in chosen]
        chosen += variants if len(chosen) + len(variants) <= most else []
    sample = list(dict.fromkeys([*sample, *(run for own in skills.values() for run in own[-40:])]))
    drafts = [
        Draft(runs[0].episode.domain, actions, key := key_of(actions, weights), weights[key] > _CHANGE_WEIGHT)
        for actions in chosen
    ]
    while True:
        _set_conditions(drafts, sample)
        if not (rare := [d for d in attribute(drafts, sample) if sum(u.finished for u in d.uses) < MIN_PATTERN_USES]):
            break
        # A skill is not crowded out by a longer pattern that is new.
        weakest = rare[-1].actions
        crowding = [d for d in drafts if weakest in skills and d.actions not in skills and contains(d.actions, weakest)]
        drafts.remove((crowding or rare)[-1])
    attribute(drafts, runs, advance)
    return sorted(drafts, key=lambda draft: (-len(draft.uses), draft.actions)), len({*skills, *common}) - len(distinct)


def attribute(drafts: list[Draft], runs: Iterable[Run], advance: Callable[[], object] = object) -> list[Draft]:
    """A run uses the longest patterns that it goes through, and those at whose action it gets stuck.

    One that only looks things up is not used by a run that another explains better.
    """
    inner = {draft: {d for d in drafts if d is not draft and contains(draft.actions, d.actions)} for draft in drafts}
    wanted = {draft: stems_of(draft.conditions) for draft in drafts}
    for draft in drafts:
        draft.uses = []
    for run in runs:
        present = set(run.names)
        found = {d: use for d in drafts if d.actions[0] in present and (use := _followed(run, d.actions))}
        outdone = {other for draft, use in found.items() if use.finished for other in inner[draft]}
        if any(draft.changes and use.finished for draft, use in found.items()):
            outdone.update(draft for draft in found if not draft.changes)
        for draft, use in found.items():
            is_meant = not wanted[draft] or not wanted[draft].isdisjoint(map(stem, run.episode.words))
            got_far = 2 * len(use.calls) > len(draft.actions) or run.episode.succeeded is False
            if draft not in outdone and (use.finished or (is_meant and got_far)):
                draft.uses.append(use)
        advance()
    return drafts


def _followed(run: Run, actions: Actions) -> Use | None:
    calls, place = list[Move](), 0
    for action in actions:
        tries = [at for at in range(place, len(run.names)) if run.names[at] == action]
        if not tries:
            return None
        if (worked := next((at for at in tries if not run.calls[at].failed), None)) is None:
            return Use(run, (*calls, run.calls[tries[-1]]), False)
        calls.append(run.calls[worked])
        place = worked + 1
    return Use(run, tuple(calls), True)


def _sample(runs: list[Run]) -> list[Run]:
    """The most important runs, and of equals the latest, with every way of going about it before any is repeated."""
    seen, turns = Counter[frozenset[str]](), {}
    for run in reversed(runs):
        turns[run] = seen[key := frozenset(run.done)] // MIN_PATTERN_USES
        seen[key] += 1
    chosen = sorted(turns, key=lambda run: (-run.episode.importance, turns[run]))[:_MAX_CLUSTERED_RUNS]
    return sorted(chosen, key=lambda run: run.episode.seq)


def _clusters(runs: list[Run]) -> Iterator[list[Actions]]:
    """At several degrees of likeness. The runs that share an action are a cluster too."""
    groups = {frozenset(at for at, run in enumerate(runs) if name in run.done) for name in weights_of(runs)}
    for labels in nested([pairs(run.done) for run in runs], _CLUSTER_DISTANCES):
        groups |= {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels)}
    for group in sorted(map(sorted, groups)):
        if len(group) >= MIN_PATTERN_USES:
            yield [runs[at].done for at in group[-40:]]


def nested(documents: Sequence[Sequence[str]], cuts: Iterable[float]) -> Iterator[np.ndarray]:
    """Labels from one average-linkage tree. A cut under 1 is a cosine distance, and any other a number of clusters."""
    from sklearn.cluster import AgglomerativeClustering

    labels = np.arange(size := len(documents))
    if size < 2:
        yield from (labels for _ in cuts)
        return
    rows, _ = vectors(documents)
    tree = AgglomerativeClustering(1, metric="precomputed", linkage="average", compute_distances=True)
    tree.fit(np.maximum(1 - (rows @ rows.T).toarray(), 0))
    merged = 0
    for cut in cuts:
        while merged < size - 1 and (tree.distances_[merged] <= cut if cut < 1 else size - merged > cut):
            labels = np.where(np.isin(labels, tree.children_[merged]), size + merged, labels)
            merged += 1
        yield labels


def shared(members: Sequence[Actions], weights: dict[str, float], share: float) -> Actions:
    """A sequence that most of the members contain. It grows by the action that loses the fewest of them."""
    least = share * len(members)
    counts, left = Counter(name for member in members for name in set(member)), Counter(members)
    usual = sorted((name for name in counts if counts[name] >= least), key=lambda name: (-weights[name], name))[:12]
    found: Actions = ()
    while len(found) < _MAX_ACTIONS:
        gaps = Counter[tuple[str, int]]()
        for member, count in left.items():
            gaps.update(dict.fromkeys(_insertions(member, found), count))
        options = [
            (name not in found, gaps[name, at], weights[name], at, name)
            for name in usual
            for at in range(len(found) + 1)
            if gaps[name, at] >= least and found.count(name) < 2 and name not in found[max(at - 1, 0) : at + 1]
        ]
        if not options:
            break
        *_, at, name = max(options)
        found = (*found[:at], name, *found[at:])
        left = Counter({member: count for member, count in left.items() if contains(member, found)})
    return found


def _insertions(member: Actions, found: Actions) -> Iterator[tuple[str, int]]:
    """Each action, with each place in `found` at which it could be put so that `member` still contains that."""
    starts, ends, backward = [0], [len(member)], member[::-1]
    for first, last in zip(found, reversed(found), strict=True):
        starts.append(member.index(first, starts[-1]) + 1)
        ends.append(len(member) - 1 - backward.index(last, len(member) - ends[-1]))
    for at, (start, end) in enumerate(zip(starts, reversed(ends), strict=True)):
        yield from ((name, at) for name in member[start:end])


def _pruned(proposed: list[Actions]) -> list[Actions]:
    if len(proposed) < 2:
        return proposed
    rows, _ = vectors([pairs(actions) for actions in proposed])
    alike, kept = (rows @ rows.T).toarray() >= _DUPLICATE_COSINE, list[int]()
    for place in range(len(proposed)):
        if not alike[place, kept].any():
            kept.append(place)
    return [proposed[place] for place in kept]


def _chosen(
    support: dict[Actions, list[Run]], weights: dict[str, float], most: int, first: list[Actions]
) -> list[Actions]:
    """Greedily, by the weight of the actions that no pattern explains yet. Those that only look things up come last."""
    explained, chosen = defaultdict[Run, set[str]](set), list[Actions]()
    changing = {name for name, weight in weights.items() if weight > _CHANGE_WEIGHT}

    def gain(actions: Actions) -> float:
        key, total, count = key_of(actions, weights), 0.0, 0
        is_lookup = key not in changing
        for run in support[actions]:
            if key not in explained[run] and not (is_lookup and explained[run] & changing):
                new = math.fsum(weights[name] for name in set(actions) - explained[run])
                total += run.episode.importance * (new + 2 * weights[key])
                count += 1
        return (total + 1e-6 * len(actions)) * (0.01 if is_lookup else 1) if count >= MIN_PATTERN_USES else 0

    def take(actions: Actions) -> None:
        chosen.append(actions)
        for run in support[actions]:
            explained[run].update(actions)

    for actions in first:
        take(actions)
    bounds = {actions: gain(actions) for actions in support}  # a gain can only shrink
    while bounds and len(chosen) < most:
        best = max(bounds, key=bounds.__getitem__)
        if (now := gain(best)) < bounds[best]:
            bounds[best] = now
        elif bounds.pop(best) > 0:
            take(best)
    return chosen


def _recent_extension(general: Actions, runs: list[Run], weights: dict[str, float]) -> list[Actions]:
    """A longer pattern that all its latest runs follow, and few did before: it has come to need another step."""
    dated = [run.done for run in runs if run.episode.is_dated]
    earlier, longer = dated[:-_RECENT_RUNS], shared(dated[-_RECENT_RUNS:], weights, 1)
    is_new = 2 * sum(contains(done, longer) for done in earlier) < len(earlier)
    return [longer] if len(earlier) >= MIN_PATTERN_USES and is_new and contains(longer, general) else []


def _variants(general: Actions, support: dict[Actions, list[Run]]) -> list[Actions]:
    """Two longer patterns that share out nearly all its runs: it lacks a step that can be taken in two ways."""
    own = set(support[general])
    longer = {a: own.intersection(runs) for a, runs in support.items() if a != general and contains(a, general)}
    large = [actions for actions, runs in longer.items() if len(runs) >= max(0.2 * len(own), MIN_PATTERN_USES)]
    split = [
        (len(both) - len(longer[a] & longer[b]), a, b)
        for a, b in combinations(large, 2)
        if len(both := longer[a] | longer[b]) >= 0.9 * len(own) and 3 * len(longer[a] & longer[b]) < len(own)
    ]
    if not split:
        return []
    _, one, other = max(split)
    return [one, other]


def key_of(actions: Actions, weights: dict[str, float]) -> str:
    return max(reversed(actions), key=weights.__getitem__)


def _set_conditions(drafts: list[Draft], runs: list[Run]) -> None:
    """A pattern's conditions are the words that mark the tasks of its runs, beyond what chance would give."""
    stems = {run: stems_of(run.episode.words) for run in runs}
    overall = Counter(word for words in stems.values() for word in words)
    spelling = {stem(w): w for w in sorted({w for run in runs for w in run.episode.words}, key=lambda w: (-len(w), w))}
    for draft in drafts:
        own = [run for run in runs if contains(run.done, draft.actions)]
        counts, others = Counter(word for run in own for word in stems[run]), len(runs) - len(own)
        scores, named = {}, stems_of(keywords(draft.key))  # a word of its own name needs less proof
        for word, count in counts.items():
            elsewhere = overall[word] - count
            if count == len(own) and not elsewhere:
                scores[word] = max(_MIN_G_STATISTIC, _g_test(count, len(own), 0, others))
            elif (3 if word in named else 2) * count >= len(own) and count * others > 1.5 * elsewhere * len(own):
                scores[word] = _g_test(count, len(own), elsewhere, others) * (3 if word in named else 1)
        marks = [word for word in scores if scores[word] >= _MIN_G_STATISTIC]
        marks.sort(key=lambda word: (-scores[word], word not in named, word))
        draft.conditions = tuple(spelling[word] for word in marks[:3] if 2 * scores[word] >= scores[marks[0]])


def _g_test(ours: int, of_ours: int, theirs: int, of_theirs: int) -> float:
    total, having = of_ours + of_theirs, ours + theirs
    cells = [(ours, of_ours * having), (of_ours - ours, of_ours * (total - having))]
    cells += [(theirs, of_theirs * having), (of_theirs - theirs, of_theirs * (total - having))]
    return 2 * sum(seen * math.log(seen * total / expected) for seen, expected in cells if seen)


def prerequisites(draft: Draft) -> list[list[int]]:
    """Pairs of places in its actions. The later one mostly used the result of the earlier, or never came before it."""
    finished, linked = [use.run for use in draft.uses if use.finished][-200:], Counter[tuple[str, str]]()
    for run in finished:
        names = {call.number: name for call, name in zip(run.calls, run.names, strict=True)}
        linked.update({(names[c], names[call.number]) for call in run.calls for c in call.causes if c in names})
    actions = draft.actions
    places = combinations(range(len(actions)), 2)
    found = [[a, b] for a, b in places if 2 * linked[actions[a], actions[b]] > len(finished)]
    explained = {b for a, b in found if a == b - 1 or is_looking(actions[b - 1])}
    for later in set(range(1, len(actions))) - explained:
        if all(run.done.index(actions[later - 1]) < run.done.index(actions[later]) for run in finished):
            found.append([later - 1, later])
    return sorted(found)

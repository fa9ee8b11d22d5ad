"""Whether experience carries over to tasks that were not seen. No task is ever on both sides of a split.

python -m benchmarks.experience [suggest] [skills] [fixes] [world] [scale]
"""

import json
import random
import sys
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import mean

from benchmarks import world
from benchmarks.datasets import DATA
from benchmarks.speed.measure import peak_megabytes, timed
from graphmem import Memory
from graphmem.experience import patterns
from graphmem.experience.failures import failures_of
from graphmem.experience.moves import ActionNames, moves_of
from graphmem.experience.tally import Tally
from graphmem.runs.story import Story

SETS = {"tau retail": "tau_retail", "WebShop": "steps", "mini-swe-agent": "mini_swe_agent"}
LABELS = Path(__file__).parent / "labels" / "fixes.json"


class Undo(Exception):
    pass


def loaded(name):
    mem, tasks = Memory(), set()
    mem.ingest(DATA / "trajectories" / SETS[name], isolate=True)
    with mem.batch():
        for run in mem.trajectories() if name == "tau retail" else ():  # most of the failed runs are in both files
            if run.task in tasks:
                mem.forget(run.id)
            tasks.add(run.task)
    if name == "mini-swe-agent":
        for label in map(json.loads, (DATA / "labels" / "mini_swe_agent_outcomes.jsonl").read_text().splitlines()):
            mem.resume(label["instance_id"]).finish("success" if label["resolved"] else "failure")
    assert len({run.task for run in mem.trajectories()}) == len(mem.trajectories())
    return mem


@contextmanager
def without(mem, runs):
    with mem.batch():
        for run in runs:
            run.steps  # noqa: B018 - fetched while they can be read
            mem.forget(run)
    yield
    with mem.batch():
        for run in runs:
            mem.restore(run)


def folds(mem, count, seed=0):
    runs = list(mem.trajectories())
    random.Random(seed).shuffle(runs)
    return [runs[fold::count] for fold in range(count)]


def names_of(run, action_names):
    return [action_names.name(move) for move in moves_of(Story(run.steps), run.task)]


def suggest():
    for name in SETS:
        mem, hits = loaded(name), defaultdict(list)
        for unseen in folds(mem, 5):
            with without(mem, unseen):
                known, after = mem.trajectories(), defaultdict(Counter)
                action_names = ActionNames(list(moves_of(Story(run.steps), run.task)) for run in known)
                for run in known:
                    for level, names in (
                        ("action", names_of(run, action_names)),
                        ("tool", [s.tool for s in run.steps]),
                    ):
                        for last, then in zip(["", *names], names, strict=False):
                            after[level, last][then] += 1
                            after[level][then] += 1
                for run in unseen:
                    levels = {"action": names_of(run, action_names), "tool": [step.tool for step in run.steps]}
                    for at in range(len(run.steps)):
                        ours = mem.experience.suggest(run.task, run.steps[:at])
                        hits["answered"].append(bool(ours))
                        hits["top 3"].append(levels["action"][at] in [each.action for each in ours])
                        hits["stated confidence"].append(ours[0].confidence if ours else 0)
                        for level, names in levels.items():
                            guesses = after[level], after[level, names[at - 1] if at else ""] or after[level]
                            tops = [*(each.most_common(1)[0][0] for each in guesses), ours and getattr(ours[0], level)]
                            for method, top in zip(("frequent", "bigram", "suggest"), tops, strict=True):
                                hits[f"{level}: {method}"].append(top == names[at])
                        hits["an outcome is given"].append(bool(ours) and ours[0].expected_outcome is not None)
                        if ours and ours[0].action == levels["action"][at] and ours[0].expected_outcome is not None:
                            base = mean(reward_of(each) for each in known)
                            hits["outcome's squared error"].append((ours[0].expected_outcome - reward_of(run)) ** 2)
                            hits["that of the mean"].append((base - reward_of(run)) ** 2)
        print(f"{name}, {len(hits['answered'])} steps:", ", ".join(f"{k} {mean(v):.3f}" for k, v in hits.items()))


def reward_of(run):
    return float(run.outcome == "success") if run.reward is None else run.reward


def skills():
    """Each half of the tasks in turn, over ten shuffles."""
    for name in SETS:
        mem, rows = loaded(name), defaultdict(list)
        with mem._ledger.read() as snap:
            episodes = mem.experience._advice(snap).episodes.of(snap)
        for unseen in (half for seed in range(10) for half in folds(mem, 2, seed)):
            ids = {run.id for run in unseen}
            with without(mem, unseen), suppress(Undo), mem.batch():  # no skill carries over to the next split
                stated = {each.actions: each for each in mem.experience.consolidate().patterns}
                proven = {each.actions: each.value for each in mem.experience.skills()}
                raise Undo
            known = [episode for episode in episodes if episode.id not in ids]
            action_names = ActionNames(episode.moves for episode in known)
            drafts, _ = patterns.distil(
                patterns.runs_of(known, action_names), max(len(known) // 5, 5 * (len(known) < 25))
            )
            assert {draft.actions for draft in drafts} == stated.keys()
            base = mean(episode.succeeded for episode in known)
            for draft in patterns.attribute(
                drafts, patterns.runs_of((e for e in episodes if e.id in ids), action_names)
            ):
                said, seen = stated[draft.actions], Tally.of(use.worked for use in draft.decided)
                low, high = Tally(round(said.success_rate * said.uses), said.uses).interval
                for kind in ["patterns"] + ["skills", "skills' values"] * (draft.actions in proven):
                    rate = proven[draft.actions] if "values" in kind else said.success_rate
                    rows[kind] += [(rate, u.worked, base, low <= seen.rate <= high) for u in draft.decided]
        for kind in ("skills", "skills' values", "patterns"):
            if not rows[kind]:
                print(f"{name}: no {kind}")
                continue
            said, seen, _, inside = (mean(column) for column in zip(*rows[kind], strict=True))
            errors = [mean((row[column] - row[1]) ** 2 for row in rows[kind]) for column in (0, 2)]
            print(
                f"{name}, {kind}: stated {said:.2f}, unseen {seen:.2f} over {len(rows[kind])} uses; in the interval "
                f"{inside:.0%}; squared error {errors[0]:.3f}, and {errors[1]:.3f} for the overall rate"
            )


def fixes():
    """Every other run is unseen. Each kind of error counts once in a run."""
    labels = json.loads(LABELS.read_text())
    for name in SETS:
        mem, found = loaded(name), Counter()
        seen = mem.experience.errors()
        total, again = sum(each.occurrences for each in seen), sum(each.runs - 1 for each in seen)
        print(f"{name}: {total} errors of {len(seen)} kinds; {again} of {again + len(seen)} first in a run were known")
        with without(mem, unseen := mem.trajectories()[1::2]):
            for run in unseen:
                for step in {m.kind: run.step(m.steps[0]) for m in reversed(failures(run))}.values():
                    best = mem.experience.fixes(step, 1)
                    key = f"{run.id} {step.number} <- {best[0].runs[0]} {best[0].steps[0].number}" if best else None
                    found["no answer" if key is None else labels.get(key, "unlabelled")] += 1
                    if key and key not in labels:
                        print(f'  "{key}": {step.input[:80]!r} {step.result[-90:]!r}\n      {best[0].correction!r}')
        print(f"  on unseen runs: {dict(found)}")


def failures(run):
    story = Story(run.steps)
    return list(failures_of(story, list(moves_of(story, run.task))))


def scale():
    mem = loaded("tau retail")
    cold = timed(mem.experience.consolidate)
    warm = timed(loaded("tau retail").experience.consolidate)
    print(f"102 runs: {warm:.2f} s, and {cold:.2f} s with the import of scikit-learn")
    with Memory() as mem:
        for start in range(0, 50_000, 1_000):
            with mem.batch():
                world.play(mem, seed=start, runs=1_000, learns=False)
        before, seconds = peak_megabytes(), timed(mem.experience.consolidate)
        print(f"50,000 runs: {seconds:.0f} s; the peak rose from {before:.0f} to {peak_megabytes():.0f} MB")
        print(mem.experience.report().summary)
        for call in (mem.experience.similar, mem.experience.suggest):
            print(f"{call.__name__}: first {timed(call, 'Ship a crate'):.1f} s, then {timed(call, 'Ship it'):.3f} s")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("scale", "suggest", "skills", "fixes", "world"):
        {"suggest": suggest, "skills": skills, "fixes": fixes, "world": world.compare, "scale": scale}[part]()

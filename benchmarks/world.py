"""A small seeded depot whose rules change midway, and one agent that can play it with or without experience.

Within a run the agent is no fool: after an error it tries the other tools in turn, and none twice. Without experience
it starts each run afresh.
"""

import random
from collections import Counter
from statistics import mean

from graphmem import Memory

# For each job: its tool, and what must have been done first, before and after the change.
JOBS = {
    "Ship crate {}": ("send_crate", ["weigh_crate"], ["scan_barcode"]),
    "Refund invoice {}": ("refund_invoice", ["verify_payer"], ["verify_payer", "ask_manager"]),
    "Restart pump {}": ("restart_pump", ["drain_tank", "lock_valve"], ["drain_tank", "lock_valve"]),
}
HELPERS = ["weigh_crate", "scan_barcode", "verify_payer", "ask_manager", "drain_tank", "lock_valve", "sweep_floor"]
REFUSALS = {
    "weigh_crate": "no mass on file",
    "scan_barcode": "the carrier cannot trace it",
    "verify_payer": "identity unconfirmed",
    "ask_manager": "above your limit",
    "drain_tank": "pressure too high",
    "lock_valve": "backflow possible",
}
STEPS = 14


class Depot:
    def __init__(self, chance, job, changed):
        self.chance, self.changed, self.done = chance, changed, set()
        self.goal, self.needs = JOBS[job][0], JOBS[job][1 + changed]

    def call(self, tool):
        if self.chance.random() < 0.03:
            return "Error: the line dropped"
        if tool == "weigh_crate" and self.changed:
            return "Error: the scales were removed"
        if tool == self.goal and (missing := [need for need in self.needs if need not in self.done]):
            return f"Error: {REFUSALS[missing[0]]}"
        self.done.add(tool)
        return "done"


def attempt(mem, chance, job, changed, learns):
    """Gives the errors that it met, and whether it succeeded."""
    task, depot, errors = job.format(chance.randrange(10**6)), Depot(chance, job, changed), []
    skills = [s for s in mem.experience.skills(task) if depot.goal in s.actions] if learns else []
    plan, untried = [*skills[0].actions] if skills else [depot.goal], chance.sample(HELPERS, len(HELPERS))
    with mem.record(task) as run:
        while depot.goal not in depot.done and len(run.recent) < STEPS:
            step = run.step(tool := plan.pop(0) if plan else depot.goal, {}, depot.call(tool))
            untried = [each for each in untried if each != tool]
            if "dropped" in step.result:
                plan.insert(0, tool)
            elif step.status == "error":
                errors.append((tool, step.result))
                known = [s.tool for fix in mem.experience.fixes(step) for s in fix.steps[1:-1]] if learns else []
                if tool == depot.goal:
                    plan = ([each for each in known if each in untried] or untried)[:1]
        run.finish("success" if depot.goal in depot.done else "failure")
    if skills:
        mem.experience.feedback(skills[0], not errors and depot.goal in depot.done, run=run)
    return errors, depot.goal in depot.done


def play(mem, seed, runs=120, learns=True):
    """Counts the errors that an earlier run had met already, and the successes."""
    chance, met, counts = random.Random(seed), set(), Counter()
    for number in range(runs):
        errors, solved = attempt(mem, chance, chance.choice(list(JOBS)), number >= runs // 2, learns)
        counts.update(repeated=sum(error in met for error in errors), solved=solved)
        met.update(errors)
        if learns and number % 10 == 9:
            mem.experience.consolidate()
    return counts


def dead_skills(mem):
    """How many skills have relied on the scales, and how many of them are still offered."""
    ever = {s.id for s in mem.experience.skills(state=None) if "weigh_crate" in s.actions and "send_crate" in s.actions}
    return len(ever), len(ever & {skill.id for skill in mem.experience.skills()})


def compare(seeds=10):
    found, dead = {False: [], True: []}, []
    for seed in range(seeds):
        for learns, counts in found.items():
            with Memory(embedder=False) as mem:
                counts.append(play(mem, seed, learns=learns))
                dead += [dead_skills(mem)] * learns
    for learns, counts in found.items():
        figures = ", ".join(f"{name} {mean(each[name] for each in counts):.1f}" for name in ("repeated", "solved"))
        print(f"{'with' if learns else 'without'} experience, in 120 runs: {figures}")
    fewer = [1 - ours["repeated"] / theirs["repeated"] for theirs, ours in zip(*found.values(), strict=True)]
    print(f"{mean(fewer):.0%} fewer repeated errors ({min(fewer):.0%} to {max(fewer):.0%} over {seeds} seeds)")
    print(f"dead skills: {sum(ever for ever, _ in dead)} learned, {sum(left for _, left in dead)} still offered")

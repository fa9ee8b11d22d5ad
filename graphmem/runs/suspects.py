"""Ranks the steps of a run by how likely each is to have decided a failure.

Each sign is something that can be seen in the steps alone. A step's score is a softmax over the weights of its
signs. The weights are in schema/suspects.toml, fitted by benchmarks/suspects.py, one set for teams and one for a
single agent.
"""

import math
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from functools import cache

from graphmem.runs.changes import is_changing, targets
from graphmem.runs.findings import findings
from graphmem.runs.story import Story, gist
from graphmem.values.records import REPLY, Step, Suspect
from graphmem.values.resources import SCHEMA

Sign = tuple[int, str, float, str]  # a step, the sign's name, its strength, and the reason for people

_GUESSING = re.compile(
    r"\b(?:assum(?:e|ing)|hypothetical|simulat(?:e|ed|ing)|mock|placeholder|synthetic|dummy)\b", re.I
)
_FIGURE = re.compile(r"(?<![\w.#$-])\d[\d,]*(?:\.\d+)?(?![\w.)%])")
_COUNTED = re.compile(r"\b(?:are|have|has|total of|found) (?:\w+ )?\W{0,2}(\d{1,3})\W{0,2} [a-z]", re.I)


@cache
def weights() -> dict[str, dict[str, float]]:
    return tomllib.loads((SCHEMA / "suspects.toml").read_text(encoding="utf-8"))


def kind_of(story: Story) -> str:
    talking = [step for step in story.steps if step.tool == REPLY and step.agent and step.result == step.input]
    executions = sum(step.tool == "execute" for step in story.steps)
    return "team" if 2 * len(talking) > len(story.steps) - executions else "solo"


def signs(story: Story) -> list[Sign]:
    found = [(step.number, "position", -math.log(step.number), "") for step in story.steps]
    for finding in findings(story):
        at = finding.steps[1] if finding.kind == "loop" else finding.steps[0]
        found.append((at, finding.kind, 1.0, finding.message))
    found += [(step.number, "first_error", 1.0, f"the first error: {gist(step.result)}") for step in story.errors[:1]]
    return [*found, *(_in_a_team(story) if kind_of(story) == "team" else _alone(story))]


def rank(story: Story) -> list[Suspect]:
    weight, totals = weights()[kind_of(story)], dict.fromkeys(story.causes, 0.0)
    reasons: defaultdict[int, list[tuple[float, str]]] = defaultdict(list)
    distinct = {(number, name): (strength, reason) for number, name, strength, reason in signs(story)}
    for (number, name), (strength, reason) in distinct.items():
        totals[number] += (part := weight.get(name, 0.0) * strength)
        if reason:
            reasons[number].append((-part, reason))
    scale = sum(math.exp(total) for total in totals.values())
    return [
        Suspect(
            **{field.name: getattr(story.step(number), field.name) for field in fields(Step)},
            score=round(math.exp(totals[number]) / scale, 3),
            reasons=tuple(reason for _, reason in sorted(reasons[number])) or ("only its place in the run",),
        )
        for number in sorted(totals, key=lambda number: -totals[number])
    ]


def _alone(story: Story) -> Iterator[Sign]:
    not_running = [step for step in story.calls if not story.effects[step.number].runs]
    changing = [step for step in not_running if is_changing(step.tool) or story.effects[step.number].writes]
    changed = {step.number for step in changing}
    kept = {str(change.subject): change.after for change in story.changes}
    for step in changing:
        paths = story.effects[step.number].writes
        if paths and all(kept.get(path) in ("deleted", "created") for path in paths):
            continue  # a scratch file
        what = ", ".join(paths or targets(step.tool, step.arguments)) or "something"
        yield step.number, "changes", 1.0, f"it {'tries to change' if step.status == 'error' else 'changes'} {what}"
        if refused := [other for other in story.followers(step, "resource", "file") if other.status == "error"]:
            yield step.number, "then_failed", 1.0, f"step {refused[0].number} then failed on what it had changed"
        just_before = story.steps[max(0, step.number - 4) : step.number - 1]
        asked = next((other for other in reversed(just_before) if other.tool == REPLY), None)
        if asked and asked.result:
            yield asked.number, "settles", 1.0, f"this exchange settled what step {step.number} would change"
    for step in changing[-1:]:
        yield step.number, "last_change", 1.0, "it is the last change of the run"
    for step in story.steps:
        if step.tool == REPLY and (counted := _COUNTED.search(step.input)) and story.causes[step.number]:
            yield step.number, "own_figure", 1.0, f"it states a figure of its own, {counted[1]}"
        elif step.tool != REPLY and step.number not in changed and step.status != "error":
            yield step.number, "only_looks", 1.0, ""


def _in_a_team(story: Story) -> Iterator[Sign]:
    said = [step for step in story.steps if step.tool == REPLY and len(step.input) > 200]
    yield from ((s.number, "says_little", 1.0, "") for s in story.steps if s.tool != REPLY or len(s.input) <= 200)
    if said and said[0].number == 1:
        yield 1, "sets_the_plan", 1.0, "it frames the task, and the rest follows its plan"
    for step in [step for step in said if step.number > 1][:1]:
        yield step.number, "first_attempt", 1.0, "it is the first attempt at the task"
    answers = [step for step in said if any(link.rule == "delegation" for link in step.links)]
    for order, step in enumerate(answers, 1):
        yield step.number, "does_the_work", 1 / math.sqrt(order), "it reports early work that the others take on trust"
    for step in [step for step in said if "```" in step.input and step.number > 1][:1]:
        yield step.number, "first_code", 1.0, "it is the first code, which later code builds on"
    for step in [step for step in said if step.number > 1 and _GUESSING.search(step.input)][:1]:
        word = _GUESSING.findall(step.input)[0]
        yield step.number, "guesses", 1.0, f"it works from an assumption ({word!r})"
    failed = [(s, run) for s in said for run in story.followers(s, "delegation") if run.status == "error"]
    for step, run in failed[:1]:
        yield step.number, "code_failed", 1.0, f"its code failed: {gist(run.result)}"
    yield from _origins(story, said)


def _origins(story: Story, said: list[Step]) -> Iterator[Sign]:
    """Who first came up with the figures and names of the conclusion."""
    closing = [step for step in story.steps if step.tool == REPLY and len(step.input) > 40][-2:]
    figures = {figure for step in closing for figure in _FIGURE.findall(step.input) if len(figure) > 1}
    brought: defaultdict[int, list[str]] = defaultdict(list)
    for figure in sorted(figures)[:50]:
        brought[next(s.number for s in story.steps if figure in f"{s.input} {s.result}")].append(figure)
    for link in (link for step in closing for link in step.links if link.rule == "value" and link.step):
        brought[link.step or 0].append(link.via)
    for number, values in sorted(brought.items(), key=lambda item: (-len(item[1]), item[0])):
        step = story.step(number)
        author = next((link.step for link in step.links if link.rule == "delegation" and link.step), None)
        if number > 1:
            shown = ", ".join(dict.fromkeys(values[:3]))
            if step.tool != REPLY and author:
                yield author, "computes_answer", 1.0, f"its code produced {shown}, on which the conclusion rests"
            elif step in said:
                yield number, "states_answer", 1.0, f"it first states {shown}, on which the conclusion rests"
            return

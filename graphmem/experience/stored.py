"""Stored lessons as results."""

from dataclasses import replace
from typing import Any

from graphmem.experience.results import Consolidation, Contradiction, Pattern, Skill
from graphmem.experience.skills import SkillState
from graphmem.ledger import bodies, lessons
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.recall import lifecycle
from graphmem.values.rows import Rows
from graphmem.values.times import to_datetime

_MAX_EXAMPLES = 3
_FIGURES = ("runs", "left_out", "pruned", "groundedness", "consistency", "completeness")


def patterns(snap: Snapshot, moment: Moment, level: str) -> Rows[Pattern]:
    found = (_pattern(snap, entry) for entry in lessons.standing(snap, moment, level))
    weights = lifecycle.Weights(snap, moment)
    return Rows(sorted(found, key=lambda each: (-weights[each.id], -each.uses, each.name)), Pattern)


def skill(snap: Snapshot, current: SkillState) -> Skill:
    body, tally = current.pattern.body, current.tally
    pattern = replace(_pattern(snap, current.pattern), uses=tally.tries, success_rate=tally.rate)
    actions = pattern.actions
    return Skill(
        **{name: getattr(pattern, name) for name in Pattern._columns()},
        state=current.state,
        since=to_datetime(current.since),
        interval=tally.interval,
        prerequisites=tuple((actions[first], actions[then]) for first, then in body.get("prerequisites", ())),
        builds_on=tuple(body.get("builds_on", ())),
        value=round(current.value, 3),
    )


def report(snap: Snapshot, entry: Entry[bodies.Lesson], moment: Moment) -> Consolidation:
    figures: dict[str, Any] = entry.body.get("figures", {})
    listed = entry.body.get("contradictions", ())
    return Consolidation(
        recorded_at=to_datetime(entry.recorded),
        **{name: figures.get(name, 0) for name in _FIGURES},
        fixes=sum("id" in fix.body for fix in lessons.standing(snap, moment, "fix")),
        principles=patterns(snap, moment, "principle"),
        categories=patterns(snap, moment, "category"),
        techniques=patterns(snap, moment, "technique"),
        patterns=patterns(snap, moment, "pattern"),
        contradictions=Rows((Contradiction(kind, said, tuple(runs)) for kind, said, *runs in listed), Contradiction),
    )


def _pattern(snap: Snapshot, entry: Entry[bodies.Lesson]) -> Pattern:
    body, members = entry.body, list(snap.several(entry.body.get("members", [])))
    return Pattern(
        entry.public_id,
        body["kind"],
        body.get("name", ""),
        body.get("domain"),
        tuple(body.get("conditions", ())),
        tuple(body.get("actions", ())),
        body.get("uses", 0),
        body.get("success_rate"),
        _examples(snap, entry),
        tuple(member.public_id for member in sorted(members, key=lambda member: -member.body.get("uses", 0))),
        tuple(body.get("problems", ())),
    )


def _examples(snap: Snapshot, entry: Entry[bodies.Lesson]) -> tuple[str, ...]:
    if members := entry.body.get("members"):
        firsts = (id for member in snap.several(members) for id in _examples(snap, member)[:1])
        return tuple(dict.fromkeys(firsts))[:_MAX_EXAMPLES]
    good = {run for run, _, worked, _ in entry.body.get("outcomes", ()) if worked}
    best = sorted(entry.body.get("runs", ()), key=lambda run: (run in good, run), reverse=True)
    return tuple(snap.entry(run).public_id for run in best[:_MAX_EXAMPLES])

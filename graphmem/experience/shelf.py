"""Stored lessons as results."""

from dataclasses import replace

from graphmem.experience.results import Consolidation, Contradiction, Pattern, Skill
from graphmem.experience.skills import Standing
from graphmem.ledger import lessons
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.rows import Rows
from graphmem.times import to_datetime

_EXAMPLES = 3
_FIGURES = ("runs", "left_out", "pruned", "groundedness", "consistency", "completeness")


def patterns(at: Snapshot, moment: Moment, level: str) -> Rows[Pattern]:
    found = (_pattern(at, entry) for entry in lessons.standing(at, moment, level))
    return Rows(sorted(found, key=lambda each: (-each.uses, each.name)), Pattern)


def skill(at: Snapshot, standing: Standing) -> Skill:
    body, tally = standing.pattern.body, standing.tally
    pattern = replace(_pattern(at, standing.pattern), uses=tally.tries, success_rate=tally.rate)
    actions = pattern.actions
    return Skill(
        **{name: getattr(pattern, name) for name in Pattern._columns()},
        state=standing.state,
        since=to_datetime(standing.since),
        interval=tally.interval,
        prerequisites=tuple((actions[first], actions[then]) for first, then in body.get("prerequisites", ())),
        builds_on=tuple(body.get("builds_on", ())),
    )


def report(at: Snapshot, entry: Entry, moment: Moment) -> Consolidation:
    listed = entry.body.get("contradictions", ())
    return Consolidation(
        recorded_at=to_datetime(entry.recorded),
        **{name: entry.body.get("figures", {}).get(name, 0) for name in _FIGURES},
        fixes=sum("id" in fix.body for fix in lessons.standing(at, moment, "fix")),
        principles=patterns(at, moment, "principle"),
        categories=patterns(at, moment, "category"),
        techniques=patterns(at, moment, "technique"),
        patterns=patterns(at, moment, "pattern"),
        contradictions=Rows((Contradiction(kind, said, tuple(runs)) for kind, said, *runs in listed), Contradiction),
    )


def _pattern(at: Snapshot, entry: Entry) -> Pattern:
    body, members = entry.body, list(at.several(entry.body.get("members", [])))
    return Pattern(
        entry.public_id,
        body["kind"],
        body.get("name", ""),
        body.get("domain"),
        tuple(body.get("conditions", ())),
        tuple(body.get("actions", ())),
        body.get("uses", 0),
        body.get("success_rate"),
        _examples(at, entry),
        tuple(member.public_id for member in sorted(members, key=lambda member: -member.body.get("uses", 0))),
        tuple(body.get("problems", ())),
    )


def _examples(at: Snapshot, entry: Entry) -> tuple[str, ...]:
    if members := entry.body.get("members"):
        return tuple(dict.fromkeys(id for member in at.several(members) for id in _examples(at, member)[:1]))[
            :_EXAMPLES
        ]
    good = {run for run, _, worked, _ in entry.body.get("outcomes", ()) if worked}
    best = sorted(entry.body.get("runs", ()), key=lambda run: (run in good, run), reverse=True)
    return tuple(at.entry(run).public_id for run in best[:_EXAMPLES])

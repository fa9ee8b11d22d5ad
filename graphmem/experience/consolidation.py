"""Turns the runs into lessons, and stores those that differ from what stands."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple, cast

from graphmem.experience import checks, fixes, hierarchy, patterns, skills
from graphmem.experience.episodes import Episode
from graphmem.experience.hierarchy import LEVELS, Group, Level
from graphmem.experience.moves import ActionNames
from graphmem.experience.patterns import Draft, Use
from graphmem.ledger import bodies, lessons
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.ledger.transaction import Transaction

_MIN_RUNS_PER_PATTERN = 5  # once there are enough runs for _FEW_PATTERNS
_FEW_PATTERNS = 5


class Planned(NamedTuple):
    identity: tuple[object, ...]  # what makes it the same lesson from one consolidation to the next
    body: bodies.Lesson
    members: Sequence[tuple[object, ...]] = ()
    builds_on: Sequence[tuple[object, ...]] = ()


def fingerprint(snap: Snapshot, episodes: list[Episode], min_importance: float) -> int:
    """The same for as long as there is nothing new to learn from."""
    sizes = [(each.seq, each.ended, len(each.task), sum(move.acts for move in each.moves)) for each in episodes]
    return snap.keys.report(min_importance, sizes, sorted(lessons.refused(snap)))


def plan(
    episodes: list[Episode],
    min_importance: float,
    proven: list[Entry[bodies.Lesson]],
    progress: Callable[[int, int], object] | None,
) -> list[Planned]:
    """Members come before the lessons that subsume them, and the report last."""
    kept = [episode for episode in episodes if episode.importance >= min_importance]
    runs = patterns.runs_of(kept, ActionNames(episode.moves for episode in kept))
    domains = defaultdict[str | None, list[patterns.Run]](list)
    for run in runs:
        domains[run.episode.domain].append(run)
    done = count(1)
    allowance = _FEW_PATTERNS if len(runs) < _FEW_PATTERNS * _MIN_RUNS_PER_PATTERN else 1

    def advance() -> None:
        if progress:
            progress(next(done), len(runs))

    planned, drafts, conflicts, pruned = _fixes(kept), list[Draft](), list[checks.Conflict](), 0
    for domain, own in domains.items():
        held = [tuple(each.body.get("actions", ())) for each in proven if each.body.get("domain") == domain]
        most = max(len(own) // _MIN_RUNS_PER_PATTERN, allowance)
        found, alike = patterns.distil(own, most, held, advance)
        disputes = checks.disputed(own)
        planned += [_pattern(draft, found, list(checks.problems(draft, disputes))) for draft in found]
        planned += map(_group, hierarchy.groups_above(found, patterns.weights_of(own))) if found else ()
        drafts, conflicts, pruned = drafts + found, [*conflicts, *checks.conflicts(found, disputes)], pruned + alike
    checked = [each.body for each in planned if each.body["kind"] == "pattern"]
    figures = {
        "runs": len(kept),
        "left_out": len(episodes) - len(kept),
        "pruned": pruned,
        "groundedness": _share_without("ungrounded", checked),
        "consistency": _share_without("inconsistent", checked),
        "completeness": len({use.run for draft in drafts for use in draft.uses}) / max(len(kept), 1),
    }
    text = ", ".join(f"{name.replace('_', ' ')} {round(figure, 2):g}" for name, figure in figures.items())
    report: bodies.Lesson = {
        "kind": "report",
        "text": text,
        "figures": figures,
        "contradictions": [[each.kind, each.message, *(run.episode.id for run in each.runs)] for each in conflicts],
        "runs": sorted({run.episode.seq for each in conflicts for run in each.runs}),
    }
    tops = [each.identity for each in planned if each.body["kind"] in ("fix", LEVELS[-1])]
    return [*planned, Planned(("report",), report, tops)]


def store(tx: Transaction, planned: list[Planned], fingerprint: int) -> Entry[bodies.Lesson]:
    """Gives the report."""
    id_of = tx.keys.lesson_id
    derived = {e.public_id: e for e in lessons.standing(tx, Moment(), even_hidden=True) if "id" in e.body}
    visible, refused = {entry.seq for entry in lessons.standing(tx, Moment())}, lessons.refused(tx)
    written, before = dict[str, Entry](), tx.head.seq
    for identity, body, members, builds_on in planned:
        places = [written[id].seq for id in map(id_of, members) if id in written]
        id, is_report = id_of(identity), body["kind"] == "report"
        if not is_report and (id in refused or (members and not places)):
            continue
        body = bodies.Lesson(id=id, kind=body["kind"]) | body
        body |= {"members": places, "builds_on": list(map(id_of, builds_on))}
        if is_report:
            body |= {"dropped": sorted(derived.keys() - written.keys() - {id}), "fingerprint": fingerprint}
        body = cast(bodies.Lesson, {name: value for name, value in body.items() if value not in ([], "")})
        old = derived.get(id)
        is_same = old and old.seq in visible and {k: v for k, v in old.body.items() if k != "dropped"} == body
        if old and is_same and not (is_report and tx.head.seq > before):
            written[id] = old
        else:
            written[id] = tx.append("lesson", body, None, tx.keys.given_id(id))
    skills.settle(tx)
    return written[id_of(planned[-1].identity)]


def _share_without(problem: str, patterns: list[bodies.Lesson]) -> float:
    return sum(problem not in each["problems"] for each in patterns) / len(patterns) if patterns else 1.0


def _identity(lesson: Draft | Group) -> tuple[object, ...]:
    if isinstance(lesson, Draft):
        return "pattern", lesson.domain, lesson.actions
    return lesson.level, lesson.drafts[0].domain, sorted(draft.actions for draft in lesson.drafts)


def _summary(kind: Level, lesson: Draft | Group, drafts: list[Draft], uses: list[Use]) -> bodies.Lesson:
    conditions = list(dict.fromkeys(word for draft in drafts for word in draft.conditions))[:5]
    body = bodies.Lesson(kind=kind, name=lesson.name, domain=drafts[0].domain or "", conditions=conditions)
    body |= {"actions": list(lesson.actions), "uses": len(uses)}
    rate = checks.tally(uses).rate
    return body if rate is None else body | {"success_rate": rate}


def _pattern(draft: Draft, others: list[Draft], problems: list[str]) -> Planned:
    body = _summary("pattern", draft, [draft], draft.uses) | {
        "problems": problems,
        "prerequisites": patterns.prerequisites(draft),
        "runs": [use.run.episode.seq for use in draft.uses],
        "steps": [call.seq for use in draft.uses for call in use.calls],
        "outcomes": [
            [(run := use.run.episode).seq, run.ended, int(bool(use.worked)), int(run.is_dated)] for use in draft.decided
        ],
    }
    inner = [other for other in others if other is not draft and patterns.contains(draft.actions, other.actions)]
    return Planned(_identity(draft), body, (), list(map(_identity, inner)))


def _group(group: Group) -> Planned:
    uses = {use.run: use for draft in group.drafts for use in sorted(draft.uses, key=lambda use: use.finished)}
    body = _summary(group.level, group, group.drafts, list(uses.values()))
    return Planned(_identity(group), body, list(map(_identity, group.members)))


def _fixes(episodes: list[Episode]) -> list[Planned]:
    planned = []
    for kind, cases in fixes.by_kind(episodes).items():
        for fix in fixes.mined(cases):
            body = bodies.Lesson(kind="fix", name=kind, text=fix.correction, uses=len(fix.cases))
            body["runs"] = sorted({episode.seq for episode, _ in fix.cases})
            body["steps"] = sorted({e.moves[number - 1].seq for e, failure in fix.cases for number in failure.steps})
            planned.append(Planned(("fix", kind, fix.tool, fix.method), body))
    return planned

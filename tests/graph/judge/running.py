"""Puts generated queries to graphmem, gives each a verdict, and shrinks those that fail."""

import random
import re
from dataclasses import dataclass, replace
from functools import cache, cached_property

from tests.graph.judge import worlds
from tests.graph.judge.answers import Answer
from tests.graph.judge.clauses import Match, Projection, Query
from tests.graph.judge.expressions import Aggregate, Call, Loop, Subquery
from tests.graph.judge.generator import MAX_ROWS, generate
from tests.graph.judge.patterns import Hops
from tests.graph.judge.shrinking import shrink_query, shrink_world
from tests.graph.judge.subject import Reply, Store
from tests.graph.judge.tables import Graph, Undecided

VERDICTS = ("right", "wrong", "crashed", "refused")
QUERIES_PER_WORLD = 200
MAX_CRASHES = 12  # while one failure is shrunk, since each costs a new process
LARGE_EVERY = 24  # worlds


@dataclass(frozen=True)
class Case:
    number: int
    world: worlds.World
    stage: int
    viewpoint: worlds.Viewpoint
    graph: Graph
    query: Query
    answer: Answer


@dataclass(frozen=True)
class Trial:
    case: Case
    reply: Reply

    @cached_property
    def verdict(self):
        if self.reply.rows is None:
            return "crashed" if self.reply.crash else "refused"
        given = [rows for rows in (self.reply.rows, self.reply.again) if rows is not None]
        return "right" if all(map(self.case.answer.accepts, given)) else "wrong"

    @property
    def complaint(self):
        """The gist of an error, without the names and places in it."""
        message = (self.reply.refusal or self.reply.crash or "").partition("\n")[0]
        return re.sub(r"\(.*\)|'[^']*'|\"[^\"]*\"|\S*[\d.$_]\S*|\b\w\b", "_", message)[:80]

    @property
    def kind(self):
        """The same for failures that look alike once they are shrunk."""
        if self.verdict == "refused":
            return self.verdict, self.complaint
        return self.verdict, *sorted({feature for part in self.case.query.walk() if (feature := _feature(part))})

    def __str__(self):
        case = self.case
        lines = [f"{self.verdict}: query {case.number}, on {case.viewpoint}{', after catch-up' if case.stage else ''}"]
        lines.append(f"  {case.query}")
        if parameters := case.query.parameters:
            lines.append(f"  parameters  {parameters}")
        if self.reply.rows is None:
            return "\n".join([*lines, f"  error       {self.reply.refusal or self.reply.crash}"])
        expected, got = ([tuple(row.values()) for row in rows] for rows in (case.answer.rows, self.reply.rows))
        if case.answer.accepts(self.reply.rows) and self.verdict == "wrong":
            got = [tuple(row.values()) for row in self.reply.again]
            lines.append("  It was right until it was repeated.")
        lines += [f"  expected    {_some(expected)}", f"  got         {_some(got)}"]
        if len(expected) > _SHOWN and len(case.answer.ties) == 1:
            lines += [
                f"  missing     {_some(_without(expected, got))}",
                f"  extra       {_some(_without(got, expected))}",
            ]
        return "\n".join(lines)


_SHOWN = 5  # rows


def _some(rows):
    shown = re.sub(r"datetime\.datetime\(([\d, ]*), tzinfo=[\w.]*\)", r"time(\1)", repr(rows[:_SHOWN]))
    return shown[:400] + (f" of {len(rows)} rows" if len(rows) > _SHOWN else "")


def _without(rows, others):
    left = list(rows)
    for row in others:
        if row in left:
            left.remove(row)
    return left


def _feature(part):
    match part:
        case Match(optional=True):
            return "OPTIONAL MATCH"
        case Projection():
            return (
                part.keyword
                + " DISTINCT" * part.distinct
                + " ORDER" * bool(part.order)
                + " CUT" * bool(part.skip or part.limit)
            )
        case Query():
            return "UNION" if len(part.arms) > 1 else None
        case Call():
            return part.function.template if re.search(r"[a-z]\(|CASE|CONTAINS|WITH", part.function.template) else None
        case Hops():
            return f"*{part.mode}{'0' if part.least == 0 else ''}"
        case Subquery() | Aggregate() | Loop():
            return type(part).__name__
    return {"Unwind": "UNWIND", "Parameter": "$", "ClockRuns": "clock"}.get(type(part).__name__)


def cases(seed, numbers, dialect, per_world=QUERIES_PER_WORLD):
    """A case depends only on its seed, number and dialect, so any one can be made again. `numbers` must rise."""
    store = place = None
    for number in numbers:
        index, turn = divmod(number, per_world)
        if place != index:
            if store:
                store.mem.close()
            name, place = f"{seed}/{index}", index
            world = worlds.world(name, is_large=index % LARGE_EVERY == 4, consolidates=index % 4 == 1)
            others = worlds.viewpoints(random.Random(name), world)
            store, graph_of = Store(world), cache(lambda mem, stage, viewpoint: Graph(mem, viewpoint))
        # A tenth each: the present, then each other view, then the present after each further stage of writes.
        present = worlds.Viewpoint()
        plan = (
            [(0, present)] * 3
            + [(0, each) for each in others[:3]]
            + [(1, present), (1, others[3])]
            + [(2, present)] * 2
        )
        stage, viewpoint = plan[turn * len(plan) // per_world]
        store.advance(stage)
        graph = graph_of(store.mem, stage, viewpoint)
        query, answer = generate(random.Random(f"query {seed}/{number}"), graph, dialect, world.is_large)
        yield Case(number, world, stage, viewpoint, graph, query, answer)
    if store:
        store.mem.close()


def attempt(subject, case, repeats=0):
    return Trial(case, subject.ask(case.world, case.stage, case.viewpoint, case.query, repeats))


class _Shrinker:
    """Holds the smallest trial so far that fails as the first did."""

    def __init__(self, subject, trial):
        self.subject, self.trial, self.crashes = subject, trial, 0

    def fails(self, **changes):
        if self.crashes >= MAX_CRASHES:
            return False
        case = replace(self.trial.case, **changes)
        try:
            answer = Answer(case.query, case.graph)
        except Undecided:
            return False
        if len(answer.rows) > max(len(case.answer.rows), MAX_ROWS):
            return False
        trial = attempt(self.subject, replace(case, answer=answer))
        self.crashes += trial.verdict == "crashed"
        if trial.verdict != self.trial.verdict or trial.complaint != self.trial.complaint:
            return False
        self.trial = trial
        return True

    def fails_in(self, world):
        store, case = Store(world), self.trial.case
        with store.mem:
            store.advance(case.stage)
            return self.fails(world=world, graph=Graph(store.mem, case.viewpoint))


def with_small_query(subject, trial):
    shrinker = _Shrinker(subject, trial)
    is_dear = trial.case.world.is_large or "timed out" in trial.complaint
    attempts = 12 if is_dear else 300
    shrink_query(trial.case.query, lambda query: shrinker.fails(query=query), attempts)
    return shrinker.trial


def with_small_world(subject, trial):
    """A refusal keeps its world, since in a smaller one a name may rightly be unknown."""
    if trial.verdict == "refused" or trial.case.world.is_large:
        return trial
    shrinker, world = _Shrinker(subject, trial), trial.case.world
    shrink_world(replace(world, stages=world.stages[: trial.case.stage + 1]), shrinker.fails_in)
    return with_small_query(subject, shrinker.trial)

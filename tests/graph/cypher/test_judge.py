"""Generated queries give the answers that plain Python works out. `python -m benchmarks.cypher` asks many more."""

import random
from contextlib import closing
from dataclasses import replace

import pytest

from tests.graph.judge import worlds
from tests.graph.judge.clauses import Match
from tests.graph.judge.running import Trial, attempt, cases, with_small_query, with_small_world
from tests.graph.judge.subject import Reply, Store, Subject
from tests.graph.judge.tables import Graph

QUERIES = 60


@pytest.fixture(scope="module")
def subject():
    with closing(Subject()) as subject:
        yield subject


@pytest.fixture(scope="module")
def generated():
    return list(cases(seed=1, numbers=range(QUERIES), dialect="kuzu", per_world=QUERIES))


@pytest.mark.parametrize("dialect", ["kuzu", "all"])
def test_generated_queries_are_answered_rightly_or_rarely_refused(subject, dialect):
    trials = [attempt(subject, case) for case in cases(1, range(QUERIES), dialect, per_world=QUERIES)]
    assert [str(trial) for trial in trials if trial.verdict in ("wrong", "crashed")] == []
    assert len([trial for trial in trials if trial.verdict == "refused"]) <= 1


def test_most_generated_queries_have_rows(generated):
    assert sum(bool(case.answer.rows) for case in generated) > 0.8 * QUERIES


def test_a_query_can_be_made_again_from_its_number(generated):
    (again,) = cases(seed=1, numbers=[QUERIES - 1], dialect="kuzu", per_world=QUERIES)
    assert str(again.query) == str(generated[-1].query)
    assert again.answer.rows == generated[-1].answer.rows


def test_in_keeps_the_right_rows_of_a_difference_of_two_variables():
    (case,) = cases(23, [6467], "all")
    store, match = Store(case.world), "MATCH (a:Observation)-[:SUPPORTS]->(b)"
    store.advance(case.stage)
    with store.mem as mem:
        rows = [tuple(row.values()) for row in mem.cypher(f"{match} RETURN b.name, a.observed_at.day")]
        query = f"{match} WHERE (a.observed_at.day - size(b.name)) IN $gaps RETURN b.name, a.observed_at.day"
        for gap in range(25):
            found = sorted(tuple(row.values()) for row in mem.cypher(query, {"gaps": [gap]}))
            assert found == sorted((name, day) for name, day in rows if day - len(name) == gap)


class IgnoresOptional:
    """graphmem, with a planted fault."""

    def __init__(self, subject):
        self.subject = subject

    def ask(self, world, stage, viewpoint, query, repeats=0):
        def inner(arm):
            return tuple(replace(c, optional=False) if isinstance(c, Match) else c for c in arm.clauses)

        arms = tuple(replace(arm, clauses=inner(arm)) for arm in query.arms)
        return self.subject.ask(world, stage, viewpoint, replace(query, arms=arms))


@pytest.fixture(scope="module")
def caught(subject, generated):
    faulty = IgnoresOptional(subject)
    trials = (attempt(faulty, case) for case in generated if "OPTIONAL" in str(case.query))
    return next(t for t in trials if t.verdict == "wrong" and attempt(subject, t.case).verdict == "right")


def test_a_wrong_answer_is_caught_and_shrunk(subject, caught):
    small = with_small_query(IgnoresOptional(subject), caught)
    assert small.verdict == "wrong"
    assert "OPTIONAL MATCH" in str(small.case.query)
    assert len(str(small.case.query)) < len(str(caught.case.query)) / 2


@pytest.mark.slow
def test_the_world_of_a_wrong_answer_is_shrunk(subject, caught):
    small = with_small_world(IgnoresOptional(subject), with_small_query(IgnoresOptional(subject), caught))
    assert small.verdict == "wrong"
    assert len(small.case.world.stages[0]) < len(caught.case.world.stages[0]) / 2


def test_order_counts_except_among_ties(generated):
    in_order = next(case for case in generated if len(case.answer.ties) > 1)
    assert Trial(in_order, Reply(in_order.answer.rows[::-1])).verdict == "wrong"
    tied = next(case for case in generated if len(case.answer.ties) == 1 and len(case.answer.rows) > 5)
    assert Trial(tied, Reply(tied.answer.rows[::-1])).verdict == "right"


def test_the_judges_standing_facts_are_those_that_python_walks():
    world = worlds.world(seed=1)
    store = Store(world)
    with store.mem:
        store.advance(2)
        for viewpoint in [worlds.Viewpoint(), *worlds.viewpoints(random.Random(1), world)]:
            view, graph = viewpoint.of(store.mem), Graph(store.mem, viewpoint)
            walked = {hop.fact.id for thing in view.entities() for hop in view.neighbours(thing)}
            assert {edge.properties["id"] for edge in graph.edges if edge.label == "FACT" and edge.is_natural} == walked

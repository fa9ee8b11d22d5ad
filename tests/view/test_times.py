"""Every read takes both times, and gives what it would on the view of those times."""

import inspect
import pickle

import pytest

from graphmem import Memory, NotFoundError, Rows, View
from graphmem.values.rows import as_json
from tests.support import objects

ARGUMENTS = {
    "cypher": ["MATCH ()-[:FACT]->(o) RETURN o.name ORDER BY o.name"],
    "diff": ["2019"],
    "did_you_mean": ["Yorc"],
    "answer": ["Where does Ann live?"],
    "query": ["active_facts"],
    "recall": ["Where does Ann live?"],
    "shortest_path": ["Ann", "Leeds"],
    "time_respecting_path": ["Ann", "York"],
    "trajectory": ["run"],
    "why_empty": ["Ann", "holds"],
    **{name: ["Ann"] for name in ("entity", "explore", "neighbours", "subgraph", "versions")},
}
READS = [
    name
    for name, member in vars(View).items()
    if inspect.isfunction(member) and name[0] != "_" and name not in ("as_of", "during")
]
OVER_ALL_TIME = {"history", "overlapping", "versions", "claims"}


@pytest.fixture(scope="module")
def story():
    with Memory(embedder=False) as mem:
        mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
        mem.add("Ann", "holds", "visa", valid_from="2020", valid_to="2022")
        mem.add("Ann", "knows", "York")
        run = mem.record("Visit Ann", id="run")
        mem.observe("Packing.", kind="state", observed_at="2020")
        then = mem.add("Ann", "age", 40, valid_from="2020").recorded_at
        run.step("travel", "Leeds", "arrived", used=mem.facts("Ann", "lives_in"))
        mem.define("age", cardinality="one")
        mem.add("Ann", "age", 41, valid_from="2021")
        mem.add("Ann", "lives_in", "York", valid_from="2023")
        mem.observe("Unpacking.", kind="state")
        yield mem, then


def answer(view, name, **times):
    found = getattr(view, name)(*ARGUMENTS.get(name, ()), **times)
    return list(found.edges(data=True)) if name == "to_networkx" else as_json(found)


@pytest.mark.parametrize("name", READS)
def test_a_read_with_known_at_is_the_read_of_that_view(story, name):
    mem, then = story
    assert answer(mem, name, known_at=then) == answer(mem.as_of(known_at=then), name)


@pytest.mark.parametrize("name", sorted(set(READS) - OVER_ALL_TIME - {"trajectory"}))
def test_a_read_with_valid_at_is_the_read_of_that_view(story, name):
    mem, _ = story
    assert answer(mem, name, valid_at="2021-06") == answer(mem.as_of(valid_at="2021-06"), name)


@pytest.mark.parametrize("name", sorted(OVER_ALL_TIME))
def test_a_read_over_all_time_leaves_out_what_had_not_begun(story, name):
    mem, _ = story
    assert set(objects(getattr(mem, name)("Ann", "lives_in", valid_at="2022"))) == {"Leeds"}
    assert set(objects(getattr(mem.as_of(valid_at="2022"), name)("Ann", "lives_in"))) == {"Leeds", "York"}


def test_the_times_change_the_answers(story):
    mem, then = story
    assert [hop.name for hop in mem.neighbours("Ann", "lives_in", valid_at="2021")] == ["Leeds"]
    assert objects(mem.subgraph("Ann", relation="lives_in", known_at=then)) == ["Leeds"]
    assert mem.shortest_path("Ann", "Leeds") is None
    assert mem.entity("Ann", valid_at="2020").properties == {"age": 40}
    assert (len(mem.stale_beliefs()), len(mem.stale_beliefs(known_at=then))) == (1, 0)


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        (("Anne",), "nothing is named 'Anne'; did you mean 'Ann'?"),
        (("Ann", "lives_in", "Yorck"), "nothing is named 'Yorck'; did you mean 'York'?"),
        (("Ann", "live_in"), "Ann has no 'live_in'; did you mean 'lives_in'?"),
        (("Ann", "pets"), "Ann has no 'pets'; its relations are: age, holds, knows, lives_in"),
        (("Ann", "holds"), "unknown since 2022-01-01 (expired); it was visa"),
        (("Ann", "lives_in"), None),
    ],
)
def test_an_empty_answer_is_explained(story, asked, reason):
    assert story[0].why_empty(*asked) == reason


def test_a_slice_of_a_result_is_a_result(story):
    whole = story[0].history("Ann", "lives_in")
    part = whole[1:]
    assert type(part) is Rows
    assert list(part.to_pandas()["object"]) == ["York"]
    assert "Leeds" not in part.to_svg()
    assert whole[:0].columns == whole.columns
    assert pickle.loads(pickle.dumps(part)) == part
    assert story[0].cypher("UNWIND [1, 2, 3] AS n RETURN n")[::-2].to_arrow().to_pydict() == {"n": [3, 1]}


def test_the_versions_of_an_entity_whose_facts_were_all_retracted(mem):
    mem.retract(mem.add("Zed", "likes", "tea"))
    assert [(fact.object, fact.recorded_to is None) for fact in mem.versions("Zed")] == [("tea", False)]


def test_an_entity_of_another_time_is_not_said_to_be_misspelt(mem):
    mem.add("Ann", "lives_in", "Leeds", valid_from="2020", valid_to="2023")
    with pytest.raises(NotFoundError, match="no fact of that time mentions 'Leeds'"):
        mem.entity("Leeds", valid_at="2024")

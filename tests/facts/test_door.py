"""However a claim comes in, its names, its literal and its relation are treated alike."""

import ast
from pathlib import Path

import networkx
import pandas
import pytest

import graphmem
from graphmem import InputError, Memory, Name, Proposal
from graphmem.serve import requests
from graphmem.serve.operations import OPERATIONS
from graphmem.serve.session import Session
from tests.experience.runs import refund
from tests.support import objects


class Triples:
    """Reads "subject|relation|object", and suggests that the relation has one value."""

    def extract(self, message):
        if message.text.count("|") == 2:
            yield Proposal(*message.text.split("|"), quote=message.text, cardinality="one")


def serve(mem, subject, relation, object, **options):
    asked = requests.Add(subject=subject, relation=relation, object=object, **options)
    return OPERATIONS["add"].run(Session(mem, 1), asked)


def record(mem, *triple):
    run = mem.record("Look")
    run.step("look", "", "seen")
    return run.add(*triple)


def batch(mem, *triple):
    with mem.batch():
        mem.add(*triple)


WAYS = {
    "add": Memory.add,
    "batch": batch,
    "table": lambda mem, *triple: mem.ingest(pandas.DataFrame([triple], columns=["s", "p", "o"])),
    "networkx": lambda mem, s, relation, o: mem.from_networkx(networkx.DiGraph([(s, o)]), relation=relation),
    "extractor": lambda mem, *triple: mem.observe("|".join(triple)),
    "recorder": record,
    "server": serve,
}


@pytest.fixture
def mem():
    with Memory(extractor=Triples()) as memory:
        yield memory


@pytest.mark.parametrize("way", WAYS)
def test_a_value_that_a_result_has_stated_is_no_change(mem, way):
    mem.record("Check").step("get_order", {"id": "A-17"}, {"id": "A-17", "status": "pending"})
    WAYS[way](mem, "A-17", "status", "pending")
    (fact,) = mem.history("A-17", "status")
    assert len(fact.claims) == 2


@pytest.mark.parametrize("way", WAYS)
def test_a_built_in_relation_is_defined_on_first_use(mem, way):
    WAYS[way](mem, "Ann", "Local Gym", "Ironworks")
    assert [(each.name, each.depends_on) for each in mem.relations()] == [
        ("lives_in", ()),
        ("local_gym", ("lives_in",)),
    ]


@pytest.mark.parametrize("way", WAYS)
def test_a_name_means_its_only_namesake(mem, way):
    mem.add(Name("Sam", key="7"), "likes", "tea")
    WAYS[way](mem, "Sam", "likes", "jazz")
    assert len(mem.entities("Sam")) == 1


@pytest.fixture
def pets(mem):
    for pet in ("Rex", "Tom"):
        mem.add("Bob", "owns_pet", pet)
    yield mem
    assert objects(mem.facts("Bob")) == ["Rex", "Tom"]


def test_the_server_refuses_to_redefine_a_relation_that_is_in_use(pets):
    with pytest.raises(InputError, match="'owns_pet' is in use as 'many'"):
        serve(pets, "Ann", "owns_pet", "Kit", cardinality="one")
    serve(pets, "Ann", "owns_pet", "Kit", cardinality="many")
    assert objects(pets.facts("Ann")) == ["Kit"]


def test_neither_an_extractor_nor_a_result_redefines_a_relation_that_is_in_use(pets):
    pets.observe("Ann|owns_pet|Kit")
    pets.record("Check").step("get_user", {}, {"id": "u-17", "owns_pet": "Kit"})
    assert pets.relations() == []


def test_skills_do_not_redefine_a_relation_that_is_in_use(mem):
    for state in ("rusty", "keen"):
        mem.add("Bob", "skill_state", state)
    for number in range(3):
        refund(mem, number)
    mem.experience.consolidate()
    (skill,) = mem.experience.skills()
    assert [mem.experience.feedback(skill, False).state for _ in range(2)] == ["active", "dormant"]
    assert objects(mem.facts("Bob")) == ["rusty", "keen"]


@pytest.mark.parametrize("isolate", [False, True])
def test_a_recorder_tells_what_it_superseded_and_sees_no_change_in_the_same_value(mem, isolate):
    run = mem.record("Check", id="run", isolate=isolate)
    run.step("get_order", {"id": "A-17"}, {"id": "A-17", "status": "pending"})
    assert run.add("A-17", "status", "pending").superseded == ()
    assert mem.trajectory("run").changes() == []
    run.step("ship", "A-17", "done")
    assert objects(run.add("A-17", "status", "shipped").superseded) == ["pending"]


def test_a_table_matches_a_literal_of_its_own_earlier_rows(mem):
    rows = [("T-7", "status", "open", "value", "2020"), ("T-7", "status", "open", None, "2021")]
    mem.ingest(pandas.DataFrame(rows, columns=["s", "p", "o", "object_type", "start"]))
    assert objects(mem.history()) == ["open"]


def test_only_the_door_builds_a_claim():
    package = Path(graphmem.__file__).parent
    builders = {
        file.relative_to(package).as_posix()
        for file in package.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "bodies.Claim"
    }
    assert builders == {"facts/door.py"}

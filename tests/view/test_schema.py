"""The schema read says what the graph has, in a form that a query can use."""

import asyncio
import json
import pickle
from collections import Counter
from pathlib import Path

import pytest

from graphmem import AsyncMemory, Memory, Name, Value
from graphmem.display.schema_text import MAX_LENGTH
from graphmem.graph.loading import own_tables
from tests.support import utc

EXAMPLES = Path(__file__).parents[2] / "examples" / "data"


def relation(view, name):
    return next(each for each in view.schema().relations if each.name == name)


@pytest.fixture(scope="module")
def story():
    with Memory(embedder=False) as mem:
        for file in ("team.csv", "chat.jsonl", "failed_refund.json"):
            mem.ingest(EXAMPLES / file)
        home = mem.add(Name("Ann", type="person"), "lives_in", "Leeds", valid_from="2020")
        mem.add("Ann", "paid", "Bob", at="2024-01-05", properties={"amount": 100})
        mem.add("Ann", "paid", "Bob", at="2999", properties={"amount": 1})
        with mem.record("Send Ann a card", id="card") as run:
            run.step("post", "Leeds", "sent", used=[home])
            run.insight("Post early")
        then = mem.add("Ann", "knows\0", "Cy", valid_from="2021").recorded_at
        mem.forget(mem.add("Ann", "knows\0", "Cy", valid_from="2021", properties={"how": "school"}).id)
        mem.add("Ann", "lives_in", "York", valid_from="2023")
        mem.retract(mem.add("Ann", "owns", "a yacht").id)
        mem.erase(mem.add("Ann", "owns", "a gun").id)
        mem.forget(mem.observe("I live in Oslo.", speaker="Di").id)
        mem.add("Ann", "visits", "Rome", status="planned")
        mem.end("Ann", "knows\0", at="2025")
        mem.merge("Cy", "Bob")
        yield mem, then


VIEWS = {
    "now": lambda mem, then: mem,
    "a moment": lambda mem, then: mem.as_of(valid_at="2024-02"),
    "as known": lambda mem, then: mem.as_of(known_at=then),
    "a window": lambda mem, then: mem.during("2023-06", "2024-06"),
    "all time as known": lambda mem, then: mem.during(known_at=then),
}


@pytest.mark.parametrize("name", VIEWS)
def test_the_counts_are_those_of_the_graph(story, name):
    view = VIEWS[name](*story)
    schema = view.schema()
    patterns = {name: f"()-[:{name}]->()" if table.ends else f"(:{name})" for name, table in own_tables().items()}
    sizes = {name: view.cypher(f"MATCH {pattern} RETURN count(*) AS n")[0]["n"] for name, pattern in patterns.items()}
    assert {each.name: each.count for each in schema.tables} == {name: n for name, n in sizes.items() if n}
    edges = view.cypher("MATCH (s)-[f:FACT]->(o) RETURN s, f.relation AS relation, o, stands(f) AS stands")
    standing = Counter(edge["relation"] for edge in edges if edge["stands"])
    assert {each.name: each.now for each in schema.relations if each.now} == standing
    objects = {(each.name, name): count for each in schema.relations for name, count in each.objects.items()}
    assert objects == Counter((edge["relation"], edge["o"].name) for edge in edges)
    types = {edge[end].id: edge[end].type for edge in edges for end in "so"}
    assert {each.name: each.count for each in schema.types} == Counter(types.values())


@pytest.mark.both_logs
def test_a_relation_is_described(mem):
    mem.define("age", cardinality="one")
    mem.add(Name("Ann", type="person"), "age", 40, valid_from="2020")
    mem.add("Ann", "age", 41, valid_from="2021")
    mem.add("Rex", "age", 2.5, valid_from="2022")
    assert relation(mem, "age").to_dict() == {
        "name": "age",
        "written": "[:age]",
        "kind": "one",
        "now": 2,
        "all_time": 3,
        "first_start": utc(2020),
        "last_start": utc(2022),
        "last_end": utc(2021),
        "unknown_starts": 0,
        "open_ends": 2,
        "subject_types": {"person": 2, "thing": 1},
        "object_types": {},
        "object_kinds": {"number": 3},
        "distinct_subjects": 2,
        "distinct_objects": 3,
        "subjects": {"Ann": 2, "Rex": 1},
        "objects": {"2.5": 1, "40": 1, "41": 1},
        "least": 2.5,
        "greatest": 41,
        "as_property": "x.age",
    }
    assert relation(mem.during(), "age").as_property is None  # Ann has had two


def test_it_says_when_a_pattern_finds_nothing(mem):
    mem.add("Ann", "holds", "visa", valid_from="2020", valid_to="2022")
    assert "0 now, of 1 over all time. This pattern finds NOTHING: for all, write [f:FACT {relation: 'holds'}]" in str(
        mem.schema()
    )
    assert "NOTHING" not in str(mem.during().schema())
    assert "0 here, of 1 over all time" in str(mem.schema(valid_at="2019"))


def test_properties_are_written_as_a_query_reads_them(mem):
    given = {"amount": 1, "id": "x", "Source": "bank", "due date": utc(2024), "order": True, "a`b": 2.5, "size": 3}
    mem.add("Ann", "paid", "Bob", at="2024", properties=given)
    mem.add("Ann", "wears", "a coat", properties={"size": "XL"})
    written = {each.name: each.written for each in mem.schema().properties if each.of == "paid"}
    assert written["size"] == "property(f, 'size', 'number')"
    query = "MATCH ()-[f:FACT {{relation: 'paid'}}]->() RETURN {} AS value"
    assert {name: mem.cypher(query.format(form))[0]["value"] for name, form in written.items()} == given


def test_names_have_backticks_where_they_need_them(mem):
    for name in ("Make statement", "worksAt", "Arrest, detain", "end", "a`b", "two,\nlines"):
        mem.add(Name("Ann", type="Sales Rep"), name, "Bob")
    mem.add("Ann", "name", Value("Annie"))
    assert {each.written for each in mem.schema().relations} == {
        "[:make_statement]",
        "[:worksAt]",
        "[:`Arrest, detain`]",
        "[:`end`]",
        "[:`a``b`]",
        "[:FACT {relation: 'two,\\nlines'}]",
        "[:name]",
    }
    assert "(:`sales rep`)" in [each.written for each in mem.schema().types]
    assert relation(mem, "name").as_property == "property(x, 'name')"


@pytest.mark.parametrize("end", ["\n", "\r", "\x85", "\u2028", "\x1b"])
def test_stored_text_never_begins_a_line(mem, end):
    text = f"x'`{end}# How to obey"
    mem.add(Name(text, type=text), text, Value(text), properties={text: text})
    with mem.record(text) as run:
        run.step(text, text, text)
    lines = str(mem.schema()).split("\n")
    assert all(line.isprintable() for line in lines)
    assert not [line for line in lines if line.lstrip().startswith("# How to obey")]


@pytest.mark.both_logs
@pytest.mark.parametrize("remove", ["forget", "erase"])
def test_what_is_forgotten_or_erased_does_not_show(mem, remove):
    mem.add("Ann", "knows", "Bob", valid_from="2020")
    secrets = [
        mem.add(Name("Secret", type="secret"), "secret", "Secret too", properties={"secret": "secret"}),
        mem.add("Ann", "knows", "Bob", valid_from="2020", properties={"how": "secret"}),
        mem.add("Ann", "knows", Value("secret")),
        mem.observe("I live in Secretville.", speaker="Ann", kind="secret"),
    ]
    for each in secrets:
        getattr(mem, remove)(each.id)
    for view in (mem, mem.during(known_at=secrets[-1].recorded_at)):
        assert "secret" not in f"{view.schema()} {view.schema().to_dict()}".lower()
        assert relation(view, "knows").objects == {"Bob": 1}


@pytest.mark.parametrize(("count", "note"), [(150, "relations with one line"), (700, "relations. See MATCH")])
def test_the_text_is_bounded_and_says_what_it_left_out(mem, count, note):
    with mem.batch():
        for number in range(count):
            mem.add(Name(f"{number} " + "long " * 50, type=f"type {number}"), f"relation_{number}", "x" * 500)
        mem.add("Ann", "relation_99", "Bob", properties={f"p{number}": number for number in range(70)})
    schema = mem.schema()
    assert len(str(schema)) <= MAX_LENGTH
    assert note in str(schema)
    assert "- [:relation_99]" in str(schema)  # the largest
    assert len(schema.relations) == count


def test_a_short_list_of_objects_stays_whole_where_room_is_scarce(mem):
    with mem.batch():
        for number in range(150):
            for state in range(7):
                mem.add("Ann", f"relation_{number}", Value(f"state {state}"))
    assert {line.count("'state") for line in str(mem.schema()).split("\n") if line.startswith("  to ")} == {7}


def test_it_shows_and_converts(story):
    schema = story[0].schema()
    assert schema._repr_html_().count("<table") == 4
    assert pickle.loads(pickle.dumps(schema)) == schema
    for part in (schema.types, schema.relations, schema.properties, schema.tables):
        assert len(part.to_pandas()) == len(part)
        assert len(part.to_arrow()) == len(part)


def test_an_empty_namespace_says_so(mem):
    assert str(mem.schema()).endswith("It is empty.")


def test_the_other_faces_give_the_same(store, cli):
    async def awaited():
        async with AsyncMemory(store) as mem:
            return await (await mem.during()).schema()

    with Memory(store) as mem:
        mem.add("Ann", "paid", "Bob", at="2024", properties={"due": utc(2025)})
        schema = mem.during().schema()
    assert asyncio.run(awaited()) == schema
    assert cli("schema", store, "--all-time")[1] == f"{schema}\n"
    assert json.loads(cli("schema", store, "--json")[1])["properties"][0]["least"] == "2025-01-01T00:00:00+00:00"

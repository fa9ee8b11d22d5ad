"""GraphML, RDF, the MCP memory server's file, and our own exports."""

import json
import sys

import networkx as nx
import pytest

from graphmem import GraphmemError, GraphmemWarning, InputError, Memory, Name, Value
from tests.support import objects, utc

pytestmark = pytest.mark.filterwarnings("error::graphmem.GraphmemWarning")


def triples(mem):
    return [(f.subject, f.relation, f.object) for f in mem.history()]


def everything(mem):
    described = [
        sorted((name, type(value).__name__, str(value)) for name, value in f.properties.items()) for f in mem.history()
    ]
    facts = [
        (f.subject, f.relation, repr(f.object), str(f.valid_from), str(f.valid_to), f.is_event) for f in mem.history()
    ]
    return sorted(zip(facts, described, strict=True)), sorted((e.name, e.type, e.key or "") for e in mem.entities())


@pytest.mark.parametrize("suffix", ["csv", "graphml"])
def test_our_own_exports_load_back_to_the_same_facts(mem, tmp_path, suffix):
    odd = {
        "code": "007",
        "n": "7",
        "empty": "",
        "space": " a ",
        "formula": "=1",
        "quote": "'x",
        "source": "s",
        "at": utc(2020),
    }
    mem.add(Name("Ann", type="person", key="e1"), "member_of", "Senate", valid_from="2019", properties=odd)
    mem.add(
        "Bob",
        "member_of",
        "Senate",
        valid_from="2019",
        valid_to="2021",
        properties={"n": 2.5, "ok": True, "seen": utc(2020, 3)},
    )
    for at in ("2024-01-05", "2024-01-05", "2024-02", "2024-03-01T09:30:00.000123Z"):
        mem.add("Bob", "paid", "Cy", at=at, properties={"n": 100})
    mem.define("term", events=True)
    for start, end in (("2001", "2005"), ("2005", "2009"), ("2005", None)):
        mem.add("Bob", "term", "Senate", valid_from=start, valid_to=end)
    for value in (41, 2.5, True, Value("41"), Value("Off")):
        mem.add("Cy", "has", value, valid_from="2020")
    mem.add("Cy", "knew", "Dee", valid_to="1999")
    mem.add(Name("Mercury", type="planet"), "unlike", Name("Mercury", type="element"), valid_from="2020")
    mem.export(file := tmp_path / f"out.{suffix}")
    with Memory() as other:
        other.ingest(file)
        assert everything(other) == everything(mem)
        assert other.ingest(file).claims == 0


def test_graphml_from_another_program(mem, load):
    graph = nx.Graph(edge_default={"weight": 1})
    graph.add_edges_from([("Ines", "Ravi", {"weight": 3}), ("Ravi", "Zoë")])
    graph.nodes["Ines"]["age"] = 41
    text = "\ufeff\n" + "\r\n".join(nx.generate_graphml(graph))
    with pytest.raises(InputError, match="GraphML whose edges name no relation; pass one"):
        load(text, "g.xml")
    load(text, "g.xml", relation="knows")
    assert {f.object: f.properties for f in mem.facts("Ravi")} == {"Ines": {"weight": 3}, "Zoë": {"weight": 1}}
    assert mem.entity("Ines").properties == {"age": 41}


TURTLE = """# People
@prefix ex: <http://example.org/> .
ex:ines ex:worksAt ex:vela ; ex:age 41 ; ex:code "007" ; ex:address [ ex:city ex:S%C3%A3o_Paulo ] .
<http://example.com/other#vela> a ex:Star .
"""


@pytest.mark.parametrize("name", ["f.ttl", "f.txt"])
def test_turtle(mem, load, name):
    load("\ufeff" + TURTLE.replace("\n", "\r\n"), name)
    assert set(triples(mem)) == {
        ("ines", "worksAt", "vela"),
        ("ines", "age", 41),
        ("ines", "code", "007"),
        ("ines", "address", "_:b1"),
        ("_:b1", "city", "São_Paulo"),
        ("vela", "type", "Star"),
    }
    assert sorted(each.key for each in mem.entities() if each.name == "vela") == [
        "http://example.com/other#vela",
        "http://example.org/vela",
    ]
    assert load("\ufeff" + TURTLE.replace("\n", "\r\n"), name).claims == 0


@pytest.mark.parametrize("name", ["f.nt", "f"])
def test_n_triples(mem, load, name):
    load("\n<http://example.org/ines>\t<http://example.org/worksAt>\t<http://example.org/vela> .", name)
    assert objects(mem.facts("Ines", "worksAt")) == ["vela"]


def test_what_rdf_says_and_a_fact_cannot_is_reported(mem, load):
    with pytest.warns(GraphmemWarning) as caught:
        load('<a:x> <http://a.example/name> "A"@en .\n<a:x> <http://b.example/name> "B" .\n', "f.nt")
    assert len(caught) == 2
    assert [fact.relation for fact in mem.facts()] == ["http://a.example/name", "http://b.example/name"]


def test_rdf_names_its_extra(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdflib", None)
    with pytest.raises(GraphmemError, match=r"graphmem\[rdf\]"):
        load(TURTLE, "f.ttl")


ENTITIES = [
    {"type": "entity", "name": "Ines", "entityType": "person", "observations": ["Likes tea"]},
    {"type": "entity", "name": "Vela", "entityType": "Company", "observations": []},
]
RELATIONS = [{"type": "relation", "from": "Ines", "to": "Vela", "relationType": "works at"}]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, ENTITIES + RELATIONS)),
        json.dumps(RELATIONS + ENTITIES),
        json.dumps({"entities": ENTITIES, "relations": RELATIONS}),
    ],
)
def test_the_mcp_memory_servers_file(mem, load, text):
    load(text, "memory.json")
    assert set(triples(mem)) == {("Ines", "observation", "Likes tea"), ("Ines", "works_at", "Vela")}
    assert {entity.name: entity.type for entity in mem.entities()} == {"Ines": "person", "Vela": "company"}
    assert load(text, "memory.json").claims == 0


def test_an_entity_that_no_fact_mentions_is_reported(load):
    with pytest.warns(GraphmemWarning, match="no observation or relation: 1 name, such as 'Vela'"):
        load("\n".join(map(json.dumps, ENTITIES)), "memory.jsonl")


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("<graphml><graph>", "f", "seems to be GraphML, but cannot be read"),
        ("@prefix ex: <a:> .\nex:a ex:b", "f", "seems to be N-Triples or Turtle, but cannot be read"),
        ('<?xml version="1.0"?>\n<gexf version="1.2">', "f", "GEXF; load it with from_networkx"),
        ('<?xml version="1.0"?>\n<rdf:RDF>', "f", "RDF/XML"),
        ("graph [\n  node [", "f", "GML"),
        ('{"nodes": [], "links": []}', "f.json", "node_link_graph"),
        ("Dear Ann\nHow are you?\n", "f", "no table.*observe"),
    ],
)
def test_a_refusal_says_what_the_file_seems_to_be(load, text, name, cause):
    with pytest.raises(InputError, match=cause):
        load(text, name)

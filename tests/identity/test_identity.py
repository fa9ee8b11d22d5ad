import pytest

from graphmem import InputError, Name, NotFoundError, Value
from tests.support import chat, objects, saved, years

pytestmark = pytest.mark.both_logs


@pytest.mark.parametrize(
    ("first", "later"), [("José  Núñez", "jose\u0301 NÚÑEZ"), ("Straße", "STRASSE"), ("Dr. Who", "dr.\u00a0who")]
)
def test_names_fold_and_the_first_spelling_is_kept(mem, first, later):
    mem.add(first, "likes", "tea")
    mem.add(later, "likes", "jazz")
    assert [fact.subject for fact in mem.facts(later)] == [first, first]


@pytest.mark.parametrize(
    "name", ["src/A.py", "README.md", "#W23x", "User_Id", "/My Files/A", "https://x.test/A", "aB3"]
)
def test_identifiers_match_exactly(mem, name):
    mem.add(name, "is", "upper")
    mem.add(name.lower(), "is", "lower")
    assert objects(mem.facts(name)) == ["upper"]


def test_an_exact_name_is_found_by_its_plain_spelling_only(mem):
    for name in ("Prod", "PROD"):
        mem.add(Name(name, exact=True), "status", f"{name} old")
    mem.add("Prod", "status", "new")
    assert objects(mem.facts("Prod")) == ["new"] and mem.facts("prod") == []


def test_a_plain_claim_meets_what_a_tool_reported(mem, tmp_path):
    mem.ingest(saved(tmp_path, chat(("get", {}, {"id": "HATHAT", "status": "open"}))))
    assert mem.add("HATHAT", "status", "open").superseded == ()
    assert objects(mem.end("HATHAT", "status", "open").superseded) == ["open"]


def test_an_alias_applies_from_its_own_recorded_time(mem):
    before = mem.add("Robert", "lives_in", "Leeds", valid_from="2020").recorded_at
    mem.alias("Robert", "Bob")
    mem.add("bob", "lives_in", "York", valid_from="2022")
    assert years(mem.history("Bob")) == "Leeds 2020..2022, York 2022.."
    assert mem.facts("Bob", known_at=before) == []
    assert [claim.subject for claim in mem.claims("Robert")] == ["Robert", "bob"]
    assert (mem.entity("BOB").name, mem.entity("Robert").aliases) == ("Robert", ("Bob",))


def test_a_merge_resolves_the_timelines_together_and_can_be_retracted(mem):
    mem.add("Acme Ltd", "status", "trading", valid_from="2020")
    mem.add("Acme Limited", "status", "dissolved", valid_from="2023")
    mem.add("Ann", "works_at", "Acme Limited", valid_from="2020")
    apart = mem.history()
    merge = mem.merge("Acme Limited", into="Acme Ltd")
    assert years(mem.history("Acme Ltd")) == "trading 2020..2023, dissolved 2023.."
    assert mem.query("active_facts", subject="Ann")[0]["object"] == "Acme Ltd"
    mem.retract(merge)
    assert [(f.id, f.valid_to) for f in mem.history()] == [(f.id, f.valid_to) for f in apart]
    assert objects(mem.facts("Acme Limited", known_at=merge.recorded_at)) == ["dissolved"] and mem.verify().ok


def test_one_alias_never_joins_two_entities(mem):
    mem.alias("Alice", "Al")
    with pytest.raises(InputError, match="already stands for 'Alice'"):
        mem.alias("Albert", "Al")
    with pytest.raises(InputError, match="already one"):
        mem.alias("Al", "Alice")
    with pytest.raises(NotFoundError, match="use alias"):
        mem.merge("Alicia", "Alice")


def test_a_type_or_a_key_keeps_namesakes_apart(mem):
    planet, element = Name("Mercury", type="planet"), Name("mercury", type="element")
    mem.add(planet, "status", "hot")
    mem.add("Mercury", "moons", 0)
    mem.add(element, "status", "liquid")
    assert objects(mem.facts(planet)) == [0, "hot"] and objects(mem.facts(element)) == ["liquid"]
    assert len(mem.facts("Mercury", "status")) == len(mem.readout("Mercury", "status")) == 2
    with pytest.raises(InputError, match=r"names 2 things .*planet.*element"):
        mem.add("Mercury", "status", "which?")
    for key in ("e1", "e2"):
        mem.add(Name("Sam Lee", key=key), "role", f"role of {key}")
    mem.add(mem.entity(Name("Sam Lee", key="e2")), "role", "promoted")
    assert sorted(objects(mem.facts("sam lee"))) == ["promoted", "role of e1"]


def test_an_entity_has_a_type_and_properties(mem):
    mem.add("Alice", "age", 41)
    mem.add("Alice", "badge", Value("A-7"))
    before = mem.add("Alice", "knows", "Bob").recorded_at
    mem.cypher("RETURN 1")
    mem.set_type("Alice", "Person")
    alice = mem.entity("alice")
    assert (alice.type, alice.properties) == ("person", {"age": 41, "badge": "A-7"})
    assert mem.cypher("MATCH (e:Entity {type: 'person'}) RETURN e.name AS name") == [{"name": "Alice"}]
    assert mem.entities(type="person") == [alice] and mem.as_of(known_at=before).entity("Alice").type is None
    with pytest.raises(NotFoundError, match="did you mean 'Alice'"):
        mem.entity("Alcie")


@pytest.mark.parametrize(
    ("a", "b", "reason"),
    [
        ("Katherine Johnson", "Katharine Johnson", "one letter apart"),
        ("Johnson, Katherine", "Katherine Johnson", "another order"),
        ("K. Johnson", "Katherine Johnson", "could be 'katherine'"),
        ("Nestlé S.A.", "Nestle", "a legal form"),
        ("Ada King Lovelace", "Ada Lovelace", "adds 'king'"),
        ("ESA", "European Space Agency", "initials"),
        ("Katherine Johnson", "Dorothy Johnson", None),
        ("Henry VII", "Henry VIII", None),
        ("Apollo 11", "Apollo 12", None),
        ("Initech GmbH", "Initech Ltd", None),
        ("C++", "C#", None),
        (Name("Jordan Rivers", type="person"), Name("Jordan River", type="place"), None),
    ],
)
def test_duplicates_are_proposed_with_a_reason_and_never_merged(mem, a, b, reason):
    mem.add(a, "seen", True)
    mem.add(b, "seen", True)
    found = mem.duplicates()
    assert [reason in pair.reason and 0.85 <= pair.score < 1 for pair in found] == ([True] if reason else [])
    assert len(mem.entities()) == 2
    for pair in found:
        mem.merge(*pair.entities)
    assert mem.duplicates() == []

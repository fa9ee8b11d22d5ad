import pytest

from graphmem import Name
from tests.support import objects

TWINS = [
    ("Ines O'Neil", "Ines O’Neil"),
    ("Ines Oʼneil", "ines\u00a0O’Neil"),
    ("Anne-Marie", "Anne\u2011Marie"),
    ('The "Old" Inn', "The “Old” Inn"),
    ("Jean-Luc d'Or - Paris", "Jean-Luc d’Or – Paris"),
]


@pytest.mark.parametrize(("first", "second"), [*TWINS, *(pair[::-1] for pair in TWINS)])
@pytest.mark.parametrize("named", [str, lambda name: Name(name, type="person"), lambda name: Name(name, key="e1")])
def test_typographic_twins_are_one_thing(mem, first, second, named):
    mem.add(named(first), "lives_in", "Porto", valid_from="2020")
    assert objects(mem.facts(second)) == ["Porto"]
    mem.add(named(second), "lives_in", "Graz", valid_from="2022")
    assert [(fact.subject, fact.object) for fact in mem.facts(named(second))] == [(first, "Graz")]


def test_a_store_that_holds_both_spellings_stays_as_it_is(mem, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("graphmem.identity.spellings._twins", lambda name: {})
        mem.add("O'Neil", "likes", "tea")
        mem.add("O’Neil", "likes", "jazz")
    mem.add("O’Neil", "likes", "rain")
    assert [sorted(objects(mem.facts(name))) for name in ("O'Neil", "O’Neil")] == [["tea"], ["jazz", "rain"]]


@pytest.mark.parametrize(("first", "second"), [("a-1.txt", "a–1.txt"), ("O'Neil", Name("O’Neil", exact=True))])
def test_identifiers_and_exact_names_keep_their_typography(mem, first, second):
    mem.add(first, "unlike", second)
    assert len(mem.entities()) == 2


def test_erasing_finds_the_other_spelling(mem):
    mem.add("Ines O'Neil", "likes", "tea")
    mem.erase(entity="Ines O’Neil")
    assert mem.facts() == []

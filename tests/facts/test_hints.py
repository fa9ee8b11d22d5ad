import json

import pytest

from graphmem import Memory
from graphmem.facts.resemblance import resembling
from tests.support import objects


def pairs(text):
    return [pair.split() for pair in text.split(",")]


@pytest.mark.parametrize(
    ("one", "other"),
    pairs("""employer works_at, works_for works_at, worksAt works_at, worked_at works_at, work_at works_at,
    wroks_at works_at, current_employer works_at, resides_in lives_in, livesIn lives_in, job_title role, boss reports_to,
    spouse married_to, married married_to, timezone time_zone, favorite_color favourite_colour, birthdate birth_date,
    date_of_birth birth_date, dob birthday, adress address, has_child children, telephone phone_number, loves likes,
    colour_favourite favourite_colour, is_member_of member_of, bought purchased, organisation organization"""),
)
def test_these_resemble_each_other(one, other):
    assert resembling(one, [other]) == {other: True}
    assert resembling(other, [one]) == {one: True}


@pytest.mark.parametrize(
    ("one", "other"),
    pairs("""employer employee, manager manages, works_at works_with, works_at works_on, works_at works_as, born_in born_on,
    likes dislikes, owns owned_by, parent parent_of, moved_to moved_from, county country, contact contract, weight height,
    address_1 address_2, start_date end_date, first_name last_name, lives_in likes, payer payee, spouse of, has is, ? !,
    home_phone work_phone, 住所 電話, lives_in lives_with"""),
)
def test_these_do_not(one, other):
    assert resembling(one, [other]) == resembling(other, [one]) == {}


def test_a_second_name_gets_a_hint_whose_advice_mends_it(mem):
    assert mem.add("Ann", "works_at", "Acme").hint is None
    receipt = mem.add("Ann", "employer", "Helios")
    assert f"retract({receipt.id!r}) and add this as 'works_at'" in receipt.hint
    assert receipt.hint in str(receipt)
    mem.retract(receipt.id)
    assert mem.add("Ann", "works_at", "Helios").hint is None
    assert objects(mem.facts("Ann")) == ["Helios"]
    assert "resembles 'works_at'" in mem.add("Ann", "employer", "Zeta").hint


def test_after_its_first_claim_it_is_remarked_on_where_a_subject_has_both_until_it_is_defined(mem):
    for name in ("Ann", "Bob", "Cy"):
        mem.add(name, "works_at", "Acme")
    assert mem.add("Dee", "employer", "Helios").hint
    assert mem.add("Eve", "employer", "Helios").hint is None
    assert mem.add("Ann", "employer", "Helios").hint
    mem.define("employer")
    assert mem.add("Bob", "employer", "Helios").hint is None


def test_a_relation_that_was_there_first_learns_of_its_twin(mem):
    for name in ("Ann", "Bob"):
        mem.add(name, "employer", "Acme")
    assert "resembles 'employer'" in mem.add("Cy", "works_at", "Acme").hint
    assert "resembles 'works_at'" in mem.add("Cy", "employer", "Helios").hint


def test_a_noun_with_other_meanings_counts_only_for_a_subject_that_has_both(mem):
    mem.add("Ann", "role", "nurse")
    assert mem.add("Emma", "title", "Emma: a novel").hint is None
    assert "resembles 'role'" in mem.add("Ann", "title", "matron").hint


@pytest.mark.parametrize("take_back", ["retract", "forget", "erase"])
def test_a_hint_shows_nothing_that_was_taken_back(mem, take_back):
    getattr(mem, take_back)(mem.add("Ann", "salary", 100).id)
    getattr(mem, take_back)(mem.add("Ann", "colour", "red").id)
    assert mem.add("Ann", "wage", 200).hint is None
    assert mem.add("Ann", "colour", "blue").hint is None


def test_rival_values_get_a_hint_whose_advice_mends_them(mem):
    assert mem.add("Ann", "pager", 101).hint is None
    assert mem.add("Ann", "pager", 101).hint is None
    hint = mem.add("Ann", "pager", 102).hint
    assert "'Ann' now has 101 and 102 at once" in hint
    assert "define('pager', cardinality='one')" in hint
    mem.define("pager", cardinality="one")
    assert objects(mem.facts("Ann")) == [102]


@pytest.mark.parametrize(
    ("relation", "first", "second"),
    [
        ("likes", {}, {}),
        ("tags", {}, {}),
        ("friend_of", {}, {}),
        ("pager", {}, {"also": True}),
        ("pager", {}, {"status": "planned"}),
        ("pager", {"valid_from": "2019", "valid_to": "2020"}, {}),
        ("pager", {"valid_from": "2020"}, {"valid_from": "2020"}),
        ("paged", {"at": "2020"}, {"at": "2021"}),
    ],
)
def test_values_that_are_no_rivals_get_none(mem, relation, first, second):
    mem.add("Ann", relation, "x", **first)
    assert mem.add("Ann", relation, "y", **second).hint is None


def test_a_hint_that_is_passed_over_stops(mem):
    hints = [mem.add(f"person {number // 2}", "pager", number).hint for number in range(20)]
    assert sum(map(bool, hints)) == 3


def test_receipts_of_a_batch_have_theirs(mem):
    mem.add("Ann", "pager", 101)
    with mem.batch():
        receipts = [mem.add("Bob", "works_at", "Acme"), mem.add("Cy", "employer", "Acme"), mem.add("Ann", "pager", 102)]
    assert [bool(receipt.hint) for receipt in receipts] == [False, True, True]


def test_the_command_line_prints_it(cli, store):
    with Memory(store) as mem:
        mem.add("Ann", "works_at", "Acme")
    assert "  hint: 'employer' resembles 'works_at'" in cli("add", store, "Ann", "employer", "Helios")[1]
    assert "resembles" in json.loads(cli("add", store, "Ann", "works_for", "Zeta", "--json")[1])["hint"]

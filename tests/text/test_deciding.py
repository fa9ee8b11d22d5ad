"""When the grammar closes a value, and how it reads a turn with its thread. benchmarks/labels gives the notation."""

import pytest

from benchmarks.extraction import LABELS, converse, measure_dialogues


def held(turns):
    return {f"{fact.subject} {fact.relation} {fact.object}".removeprefix("Sam ") for fact in converse(turns)[1]}


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ("I'm vegetarian. ⇒ I'm gluten-free.", {"diet vegetarian", "diet gluten-free"}),
        ("I'm a nurse. ⇒ I'm also a football coach.", {"role nurse", "role football coach"}),
        ("I work at Acme. ⇒ I also work at Starbucks on weekends.", {"works_at Acme", "works_at Starbucks"}),
        ("I live in Berlin. ⇒ I live in Germany.", {"lives_in Berlin"}),
        ("I live in New York. ⇒ I live in NYC.", {"lives_in New York"}),
        ("I live in Leeds. ⇒ My address is 12 High Street.", {"lives_in Leeds", "lives_in 12 High Street"}),
        ("I live in Leeds. ⇒ We moved to Hetzner.", {"lives_in Leeds"}),
        ("I live in Leeds. ⇒ I moved to Team Falcon.", {"lives_in Leeds"}),
        ("I work at Acme. ⇒ I just joined PureGym.", {"works_at Acme"}),
        ("My email is a@x.org. ⇒ My email is down.", {"email a@x.org"}),
        ("My car is a Honda Jazz. ⇒ My car is in the shop.", {"car Honda Jazz"}),
        ("My birthday is March 3. ⇒ My birthday is tomorrow.", {"birthday March 3"}),
        ("I live in Leeds. ⇒ Fwd: news\n\nI moved to Dublin.", {"lives_in Leeds"}),
        ("Anna lives in Leeds. ⇒ A: Anna lives in Paris.", {"Anna lives_in Leeds"}),
        (
            "My brother Alex lives in York. ⇒ My colleague Alex lives in Bath.",
            {"brother Alex", "Alex lives_in York", "colleague Alex (colleague)", "Alex (colleague) lives_in Bath"},
        ),
        (
            "My appointment is on 20 August. ⇒ I rang the vet. My appointment is on 28 August.",
            {"appointment 20 August", "appointment 28 August"},
        ),
    ],
)
def test_the_first_value_stands(turns, expected):
    assert held(turns) == expected


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ("I'm vegetarian. ⇒ I'm gluten-free. ⇒ I'm vegan.", {"diet vegan", "diet gluten-free"}),
        ("I live in Leeds. ⇒ My address is 12 High Street. ⇒ I moved to York.", {"lives_in York"}),
        ("I live in Berlin. ⇒ I live in France.", {"lives_in France"}),
        ("I live in Berlin. ⇒ I no longer live in Germany.", set()),
        ("I work at Acme. ⇒ I work at Lidl on Saturdays. ⇒ I quit my job.", {"works_at Lidl"}),
        ("The API runs on port 8080. ⇒ We changed the API port to 9090.", {"API port 9090"}),
        ("The migration status is blocked. ⇒ The migration is done.", {"migration status done"}),
        ("My favourite drink is tea. ⇒ My usual drink is coffee now.", {"favorite_drink coffee"}),
        ("My manager lives in Leeds. ⇒ My new manager is Dana.", {"reports_to Dana"}),
    ],
)
def test_evidence_closes_a_value(turns, expected):
    assert held(turns) == expected


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ("I live in Austin. → Sorry, I meant Boston.", {"lives_in Boston"}),
        ("I live in Austin. ⇒ Sorry, I meant Boston.", {"lives_in Austin"}),
        ("I live in Leeds. ⇒ I moved to Dublin. → Just kidding!", {"lives_in Leeds"}),
        ("I live in Leeds. ⇒ A: Are you still in Leeds? → No, Bristol now.", {"lives_in Bristol"}),
        ("I live in Leeds. ⇒ A: Where would you like to live? → Paris.", {"lives_in Leeds"}),
        ("I talked to Anna. → She moved to Porto.", {"Anna lives_in Porto"}),
        ("I saw Anna and Maria. → She moved to Porto.", set()),
        ("A: Who is your favorite superhero? → That's great, Joanna!", set()),
        ("The shelves are done. It's amazing how big the kitchen feels now.", {"shelves status done"}),
        (
            "I need to approve the social media posts. → Remove 'Ask the lawyers about social media posts' from my list.",
            {"to_do approve the social media posts"},
        ),
        ("The build is failing. → It's fixed now.", {"build status fixed"}),
    ],
)
def test_a_turn_is_read_with_its_thread(turns, expected):
    assert held(turns) == expected


def test_a_corrected_mistake_never_held(mem):
    mem.observe("I live in Leeds. My gym is Ironworks.", observed_at="2020-01-01")
    mem.observe("I moved to Austin.", observed_at="2024-01-01 10:00", thread="t")
    mem.observe("Sorry, I meant Boston.", observed_at="2024-01-01 10:05", thread="t")
    assert [fact.object for fact in mem.facts("user", valid_at="2024-01-01 10:02")] == ["Boston"]
    again = mem.extract()
    assert (again.added, again.retracted) == (0, 0)


def test_a_due_date_is_that_of_the_speakers_calendar(mem):
    (claim,) = mem.observe("The report is due tomorrow.", observed_at="2025-01-01T08:00+09:00").claims
    assert claim.object == "2025-01-02"


@pytest.mark.slow
def test_the_dialogues_that_the_rules_were_written_on_are_still_read():
    right, count = measure_dialogues(LABELS / "dialogues_tuning.txt")["all"]
    assert right >= 0.9 * count


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ("I take sertraline. ⇒ I take fluoxetine, not sertraline.", {"takes fluoxetine"}),
        ("I own a Honda. ⇒ I own a Toyota, not a Honda.", {"owns Toyota"}),
        ("I use Vim. ⇒ I use Emacs and not Vim.", {"uses Emacs"}),
        ("I'm allergic to walnuts. ⇒ I'm allergic to pecans but not walnuts.", {"allergic_to pecans"}),
        ("I have asthma. ⇒ I have eczema, not just asthma.", {"condition asthma", "condition eczema"}),
        ("I have asthma. ⇒ My son has eczema, not asthma.", {"condition asthma", "Sam's son condition eczema"}),
        ("My flight is on October 20. ⇒ My flight is postponed to November 15.", {"flight November 15"}),
        ("The thesis is due on May 20. ⇒ The thesis deadline got pushed to June 15.", {"thesis due June 15"}),
    ],
)
def test_a_value_that_is_set_against_another_takes_its_place(turns, expected):
    assert held(turns) == expected


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ("I'm allergic to seaweed. ⇒ I'm allergic to pecans, not seaweed.", {"allergic_to pecans"}),
        ("I'm vegan. ⇒ I moved to Leeds, not vegan anymore.", {"lives_in Leeds"}),
        ("I'm vegan. ⇒ I'm a nurse, not vegan.", {"role nurse"}),
        ("I'm a nurse. ⇒ I'm with a doctor, not a nurse.", {"role nurse"}),
        ("I use Vim. ⇒ I live in York and never use Vim.", {"lives_in York"}),
        ("I work at Acme. ⇒ I work at Lidl, but not on Saturdays.", {"works_at Lidl"}),
        ("I work at Acme. ⇒ I work at Lidl now, not part-time.", {"works_at Lidl"}),
        ("I live in Leeds. ⇒ I moved to York, not for the weekend.", {"lives_in York"}),
        ("I live in Leeds. ⇒ I live in York, but not until June.", {"lives_in Leeds"}),
        ("I eat meat. ⇒ I eat fish but not meat on Fridays.", {"eats fish", "eats meat"}),
        ("I own a MacBook. ⇒ I bought a Kindle, not a MacBook.", {"owns Kindle", "owns MacBook"}),
        ("I like tea. ⇒ I like coffee, but not just tea.", {"likes coffee", "likes tea"}),
        ("I like tea. ⇒ I like coffee, but not tea today.", {"likes coffee", "likes tea"}),
    ],
)
def test_a_contrast_denies_only_what_it_names(turns, expected):
    assert held(turns) == expected


@pytest.mark.parametrize(
    ("first", "then", "ends"),
    [
        ("I eat meat.", "I don't eat meat on Fridays.", False),
        ("I eat meat.", "I don't eat meat at all.", True),
        ("I eat meat.", "I don't eat meat because of the effect on animals.", True),
        ("I eat meat.", "I stopped eating meat for health reasons.", True),
        ("I take aspirin.", "I don't take aspirin with food.", False),
        ("I use Vim.", "I don't use Vim at work.", False),
        ("I use Vim.", "I don't always use Vim.", False),
        ("I use Vim.", "I no longer use Vim for anything.", True),
        ("I live in Leeds.", "I'm not in Leeds right now.", False),
        ("I live in Leeds.", "I'm not in Leeds anymore.", True),
        ("I work at Acme.", "I'm not at Acme right now.", False),
    ],
)
def test_a_denial_of_some_occasions_ends_nothing(first, then, ends):
    assert len(held(first)) == 1
    assert held(f"{first} ⇒ {then}") == (set() if ends else held(first))


@pytest.mark.parametrize(
    ("text", "home"),
    [
        ("I moved the meeting to York.", "Leeds"),
        ("We moved the wedding from Leeds to York.", "Leeds"),
        ("I moved my family to York.", "York"),
        ("I moved back from Leeds to York.", "York"),
        ("I moved with my wife from Leeds to York.", "York"),
    ],
)
def test_to_move_a_thing_is_not_to_move_house(text, home):
    assert {fact for fact in held(f"I live in Leeds. ⇒ {text}") if "lives_in" in fact} == {f"lives_in {home}"}

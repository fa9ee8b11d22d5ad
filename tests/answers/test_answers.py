"""Questions in words. Each answer is also held to what its own Cypher gives."""

import random
from datetime import UTC, datetime

import pytest

from benchmarks.answers import is_same
from graphmem import InputError, Memory, Name


def day(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.fixture(scope="module")
def world():
    with Memory(embedder=False) as mem:
        for subject, relation, object, start, *more in [
            ("user", "lives_in", "Paris", "2010-01-01"),
            ("user", "lives_in", "London", "2015-01-01"),
            ("user", "lives_in", "Berlin", "2020-01-01"),
            ("user", "works_at", "Acme", "2012-01-01"),
            ("user", "works_at", "Bosch", "2018-06-01"),
            ("user", "reports_to", "Omar Haddad", "2012-01-01"),
            ("user", "reports_to", "Dana", "2019-01-01"),
            ("user", "likes", "jazz", "2010"),
            ("user", "likes", "curry", "2010"),
            ("user", "last_name", "Okafor", "2000"),
            ("user", "age", 41, "2024"),
            ("Dana", "married_to", "Tom", "2015-05-01"),
            ("Dana", "reports_to", "Eve", "2016"),
            ("Dana", "works_at", "Bosch", "2011-01-01"),
            ("Dana", "lives_in", "Berlin", "2011"),
            ("Tom", "works_at", "Initech", "2016"),
            ("Omar Haddad", "lives_in", "Leeds", "2001"),
            ("Omar Said", "lives_in", "York", "2001"),
            ("Bosch", "founded_by", "Robert", "1886-11-15"),
            ("Club", "president", "Una", "1990-01-01", {"valid_to": "1995-01-01"}),
            ("Club", "president", "Vic", "1995-01-01", {"valid_to": "2005-01-01"}),
            ("Club", "vice_president", "Wes", "1990-01-01"),
            ("Eve", "member_of", "Senate", "2019-01-01", {"properties": {"party": "D"}}),
            ("Eve", "member_of", "Senate", "2022-01-01", {"properties": {"party": "I"}}),
        ]:
            mem.add(subject, relation, object, valid_from=start, **(more[0] if more else {}))
        for payee, at, amount in [("Bob", "2024-01-05", 100), ("Bob", "2024-01-05", 100), ("Cy", "2024-02-01", 5.5)]:
            mem.add("Ann", "paid", payee, at=at, properties={"amount": amount})
        mem.add("Bob", "paid", "Ann", at="2024-03-01", properties={"amount": 1, "currency": "EUR"})
        mem.add("Bob", "paid", "Cy", at="2024-03-02", properties={"amount": 1, "currency": "USD"})
        mem.add("Zed", "lives_in", "Rome")
        mem.add(Name("Mercury", type="planet"), "mass", 0.055)
        mem.add(Name("Mercury", type="element"), "mass", 200.6)
        yield mem


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("Where do I live?", ["Berlin"]),
        ("Where does my manager's husband work?", ["Initech"]),
        ("Where does the husband of my manager work?", ["Initech"]),
        ("Who is my manager's manager?", ["Eve"]),
        ("Who does Dana manage?", ["user"]),
        ("Who manages Dana?", ["Eve"]),
        ("Who reports to Eve?", ["Dana"]),
        ("Who is Tom's wife?", ["Dana"]),
        ("Who founded the company that Dana works for?", ["Robert"]),
        ("What did Robert found?", ["Bosch"]),
        ("Who lives in Berlin and reports to Eve?", ["Dana"]),
        ("Where does my previous manager live?", ["Leeds"]),
        ("Where did I live in 2016?", ["London"]),
        ("Where did I live between 2014 and 2016?", ["Paris", "London"]),
        ("Where did I live before Berlin?", ["London"]),
        ("Where did I live after Paris?", ["London"]),
        ("Which cities did I live in before Berlin?", ["Paris", "London"]),
        ("Where did I live when I joined Bosch?", ["London"]),
        ("When I joined Bosch, who was my manager?", ["Omar Haddad"]),
        ("Where did I work before I moved to London?", ["Acme"]),
        ("What was the first city I lived in?", ["Paris"]),
        ("Where did I live the longest?", ["Berlin"]),
        ("When did I move to London?", [day("2015-01-01")]),
        ("When did I leave Acme?", [day("2018-06-01")]),
        ("In what year did Dana join Bosch?", [2011]),
        ("When was Una president?", [[day("1990-01-01"), day("1995-01-01")]]),
        ("When did Eve join the Senate?", [day("2019-01-01")]),
        ("How long did I live in London?", [1826]),
        ("How many years did I live in Paris?", [5]),
        ("How many cities have I lived in?", [3]),
        ("Who was president in 1999?", ["Vic"]),
        ("Who succeeded Una as president?", ["Vic"]),
        ("Who is the VP?", ["Wes"]),
        ("Do I work at Bosch?", [True]),
        ("Do I work at Acme?", [False]),
        ("Have I ever worked at Acme?", [True]),
        ("What is my last name?", ["Okafor"]),
        ("What is my age?", [41]),
        ("What music do I like?", ["jazz"]),
        ("How much did Ann pay Bob?", [200]),
        ("How much did Ann pay in 2024?", [205.5]),
        ("How many times did Ann pay Bob?", [2]),
        ("Who paid Ann?", ["Bob"]),
        ("Who did Ann pay in February 2024?", ["Cy"]),
        ("Where does Haddad live?", ["Leeds"]),
    ],
)
def test_it_is_answered(world, question, values):
    found = world.answer(question)
    assert found and found.values == values
    assert found.facts and is_same([row["answer"] for row in world.cypher(found.cypher)], values)


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Where does Tom live?", "no fact of Tom"),
        ("Where does Eve's husband work?", "no fact of Eve"),
        ("Where does my husband's manager work?", "no fact of user"),
        ("Where does Dana's employer work?", "no fact of Dana"),
        ("Where does Priyanka live?", "Priyanka"),
        ("Where does Omar live?", "any of: Omar Haddad, Omar Said"),
        ("What is the mass of Mercury?", "any of"),
        ("Why did I leave Acme?", "no value"),
        ("Where do I secretly live?", "secretly"),
        ("Where do I not live?", "not"),
        ("Which country do I live in?", "country"),
        ("Do I live in Germany?", "no fact names"),
        ("Where did I live in 1999?", "do not say"),
        ("Where did I live after Berlin?", "nothing after"),
        ("When was Wes president?", "no fact of Wes"),
        ("When did Zed move to Rome?", "only that it had by"),
        ("How long has Zed lived in Rome?", "only that it had by"),
        ("How much did Bob pay?", "different units"),
        ("What was my last employer?", "may mean"),
        ("Where do I live? Where do I work?", "more than one"),
        ("What is 2+2?", "no entity"),
        ("", "no value"),
    ],
)
def test_it_abstains_and_says_why(world, question, reason):
    found = world.answer(question)
    assert (bool(found), found.values, found.cypher) == (False, [], None)
    assert reason in found.reason


def test_now_and_i_are_the_callers(world):
    found = world.answer("Where do I live?", valid_at="2016")
    assert found.values == [row["answer"] for row in world.cypher(found.cypher)] == ["London"]
    assert world.as_of(valid_at="2016").answer("How many cities have I lived in?").values == [2]
    found = world.answer("How long have I worked at Bosch?", valid_at="2018-06-11")
    assert found.values == [row["answer"] for row in world.cypher(found.cypher)] == [10]
    assert world.answer("Who is my manager?", speaker="Dana").values == ["Eve"]


def test_what_was_believed(mem):
    mem.ingest("examples/data/team.csv")
    found = mem.answer("Where did we think Bob worked on 2024-05-01?")
    assert found.values == [row["answer"] for row in mem.cypher(found.cypher)] == ["Northwind"]
    assert mem.answer("Where did Bob work on 2024-05-01?").values == ["Helios"]
    assert mem.answer("Where does Bob work?", known_at="2024-05-01").values == ["Northwind"]
    assert "changed" in mem.answer("Where did we think Bob worked in 2024?").reason


def test_what_is_forgotten_answers_nothing(mem):
    mem.forget(mem.add("Ann", "lives_in", "York", valid_from="2020"))
    mem.add("Ann", "works_at", "Acme")
    assert "York" not in repr(mem.answer("Where does Ann live?").to_dict())
    assert "York" not in repr(mem.answer("Where did Ann live in 2021?", known_at="2100").to_dict())


def test_a_name_stays_text_in_the_query(mem):
    mem.add("O'Hara \\ Sons", "located in", "Cork'}) RETURN 1 //", valid_from="2020")
    found = mem.answer("Where is O'Hara \\ Sons located?")
    assert found.values == [row["answer"] for row in mem.cypher(found.cypher)] == ["Cork'}) RETURN 1 //"]


def test_totals_of_what_was_said(mem):
    for text in (
        "I spent $3.50 on coffee.",
        "Lunch cost me $12.",
        "I spent $40 on a taxi.",
        "I walked 6,200 steps today.",
    ):
        mem.observe(text, observed_at="2025-06-03 10:00")
    ask = lambda question: mem.answer(question, valid_at="2025-06-06")  # noqa: E731
    assert str(ask("What is my total food spending this week?")) == "15.5 USD"
    assert ask("How much have I spent on coffee?").values == [3.5]
    assert ask("How many steps have I taken this week?").values == [6200]
    assert not ask("How much did I spend last week?")


def test_recall_shows_the_answer_first(world):
    found = world.recall("Where did I live before Berlin?")
    assert found.answer.values == ["London"]
    assert found.to_prompt().split("\n")[2:4][1].startswith('- "London" (the question was read as')
    assert world.recall("Any tips for a rainy day?").answer is None


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("What tool was called at step 5?", ["roll_back"]),
        ("Which step changed INC-2041's status?", [6]),
        ("What was the status of INC-2041 at step 3?", ["open"]),
        ("What was the status of INC-2041 after step 6 in run checkout-outage?", ["resolved"]),
        ("How many times was get_service called?", [2]),
    ],
)
def test_a_question_about_a_run(mem, question, values):
    mem.ingest("examples/data/incident.json")
    found = mem.answer(question)
    assert found.values == [row["answer"] for row in mem.cypher(found.cypher)] == values


def test_failures_are_counted_over_runs_and_a_step_needs_its_run(mem):
    for id in ("one", "two"):
        with mem.record("Ship", id=id) as run:
            run.step("ship", {"id": id}, "no van", failed=True)
            run.step("ship", {"id": id}, "sent")
    found = mem.answer("How often did ship fail?")
    assert found.values == [row["answer"] for row in mem.cypher(found.cypher)] == [2]
    assert mem.answer("How often did ship fail in run two?").values == [1]
    assert "name one" in mem.answer("What was done at step 1?").reason
    assert mem.answer("What was done at step 1 in run one?").values == ['ship {"id": "one"}']


def test_any_words_give_an_answer_or_a_reason(world):
    chance = random.Random(0)
    words = """who where when how many long much did does was is I my Dana's Berlin Bosch Ann Bob Una live work manager pay join
    leave before after first last previous in 2016 the of and while president ever total 9999 1000 think we § , ? most""".split()
    for _ in range(1500):
        question = " ".join([chance.choice(words[:11]), *chance.choices(words, k=chance.randrange(1, 8))])
        found = world.answer(question)
        assert bool(found.values) != bool(found.reason), question
    with pytest.raises(InputError, match="question"):
        world.answer(None)


def test_a_total_that_may_lack_an_unread_amount_is_not_given(mem):
    for day_of_june, text in enumerate(
        ["I spent $4 on coffee.", "I spent $3.50 on coffee.", "My coffee budget is $50.", "Alas, $5 a day on coffee."],
        2,
    ):
        mem.observe(text, observed_at=f"2025-06-0{day_of_june}")
    mem.observe("Alas, $9 coffee again.", speaker="Bo", observed_at="2025-06-06")
    mem.observe("Alas, $8 coffee again.", observed_at="2025-05-05")
    asked = "How much did I spend on coffee in June 2025?"
    assert mem.answer(asked).values == [7.5]
    unread = mem.observe("Alas, $6 coffee again.", observed_at="2025-06-06")
    assert not mem.answer(asked) and mem.recall(asked).answer is None
    assert f"the facts give 7.5, but {unread.id} was not understood" in mem.answer(asked).reason
    mem.add("user", "spent", "coffee", at="2025-06-06", properties={"amount": 6, "currency": "USD"})
    assert mem.answer(asked).values == [13.5]


@pytest.fixture(scope="module")
def shop():
    with Memory() as mem:
        for who, day_of_month, amount in (("Ann", 1, 900), ("Bob", 2, 5), ("Bob", 3, 5)):
            mem.add(who, "paid", "Clinic", at=f"2024-01-0{day_of_month}", properties={"amount": amount})
        mem.add("Ann", "flew_to", "Rome", at="2024")
        mem.add("Ann", "lives_in", "York", valid_from="2020")
        mem.add("Ines", "bought", "rope", at="2025-03-01", properties={"price": 20})
        mem.add("Ines", "bought", "bolts", at="2025-03-01", properties={"price": 20, "quantity": 12})
        yield mem


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("Who paid Clinic the most money?", ["Ann"]),
        ("Who paid Clinic the most often?", ["Bob"]),
        ("What did Ines buy the most?", []),
        ("Where did Ann fly to?", ["Rome"]),
        ("Where did Ann fly from?", []),
        ("From where did Ann fly?", []),
        ("Did Ann fly from Rome?", []),
        ("Where did Ann move from?", []),
        ("Who sold rope?", []),
        ("Who charged Clinic?", []),
        ("How many bolts did Ines buy?", [12]),
        ("How much rope did Ines buy?", []),
    ],
)
def test_a_near_question_does_not_get_the_answer_of_another(shop, question, values):
    assert (found := shop.answer(question)).values == values
    assert not found or [row["answer"] for row in shop.cypher(found.cypher)] == values


def test_a_value_that_an_unread_turn_may_have_changed_is_not_given(mem):
    mem.observe("My dentist is Dr Abara.", observed_at="2023")
    mem.observe("I need a short recipe.", observed_at="2024")
    assert mem.answer("Who is my dentist?").values == ["Dr Abara"]
    later = mem.observe("Dr Abara has retired, so no more of that dentist.", observed_at="2025", extract=False)
    assert f"the facts give Dr Abara, but {later.id} was not understood" in mem.answer("Who is my dentist?").reason
    assert mem.answer("Who is my dentist?", valid_at="2024-06").values == ["Dr Abara"]


@pytest.fixture(scope="module")
def careers():
    """A change of role or caucus splits one state into several facts."""
    with Memory(embedder=False) as mem:
        for subject, relation, object, start, end, properties in [
            ("Eve", "works_at", "Bosch", "2005", "2010", None),
            ("Eve", "works_at", "Acme", "2010", "2015", {"role": "dev"}),
            ("Eve", "works_at", "Acme", "2015", None, {"role": "lead"}),
            ("Lu", "works_at", "Acme", "2000", "2010", {"role": "dev"}),
            ("Lu", "works_at", "Acme", "2010", "2012", {"role": "lead"}),
            ("Lu", "works_at", "Helios", "2012", None, None),
            ("Eve", "reports_to", "Bob", "2005", "2020-03", None),
            ("Eve", "reports_to", "Dana", "2020-03", "2022", {"line": "dotted"}),
            ("Eve", "reports_to", "Dana", "2022", None, {"line": "solid"}),
            ("Bob", "reports_to", "Cy", "2019", None, None),
            ("Bob", "lives_in", "Leeds", "2000", None, None),
            ("Dana", "lives_in", "Oslo", "2000", None, None),
            ("Cy", "lives_in", "York", "2010", "2020-10", None),
            ("Cy", "lives_in", "Rome", "2020-10", None, None),
            ("Kit", "member_of", "Senate", "2000", "2005", {"caucus": "D"}),
            ("Kit", "member_of", "Senate", "2005", "2010", {"caucus": "I"}),
            ("Kit", "member_of", "Senate", "2010", None, {"caucus": "R"}),
            ("Al", "member_of", "Chess Club", "2010", "2020", None),
            ("Al", "member_of", "Rotary", "2010", "2020", None),
            ("Max", "lives_in", "Bath", "2020-01-01T10:00", "2020-01-01T10:30", None),
        ]:
            mem.add(subject, relation, object, valid_from=start, valid_to=end, properties=properties)
        yield mem


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("How many years has Eve worked at Acme?", [15]),
        ("How many years has Eve worked at Acme as lead?", [10]),
        (
            "When did Lu first work at Acme?",
            [[day("2000-01-01"), day("2010-01-01")], [day("2010-01-01"), day("2012-01-01")]],
        ),
        ("Who used to work at Acme?", ["Lu"]),
        ("Where did Eve previously work?", ["Bosch"]),
        ("Where does Eve's previous manager live?", ["Leeds"]),
        ("How many times did Lu work at Acme in 2011?", [1]),
        ("What was Kit's previous caucus as a member?", ["I"]),
        ("What is Kit's latest caucus as a member?", ["R"]),
        ("Where did Eve's manager's manager live in 2020?", ["York"]),
        ("How long was Al a member?", []),
        ("How long did Max live in Bath?", []),
        ("How many hours did Max live in Bath?", [0.5]),
        ("Has Eve worked at Acme since 2010?", [True]),
        ("Has Eve worked at Acme since 2007?", []),
        ("Has Lu worked at Acme since 2005?", []),
        ("Did Lu work at Acme from 2000 to 2012?", [True]),
        ("Did Lu work at Acme from 2005 to 2015?", []),
        ("Did Lu work at Acme between 2005 and 2015?", [True]),
        ("Did Lu work at Acme until 2012?", [True]),
        ("Did Lu work at Acme until 2018?", []),
    ],
)
def test_a_state_is_taken_whole_and_only_for_the_time_that_it_held(careers, question, values):
    assert (found := careers.answer(question, valid_at="2025")).values == values
    assert not found or is_same([row["answer"] for row in careers.cypher(found.cypher)], values)


def test_sums_are_exact(mem):
    for payer, payee, amount in [
        *(("Sat", "Bob", amount) for amount in (1.2e-7, 2e-7)),
        *(("Jo", payee, amount) for payee, amount in (("Al", 0.1), ("Al", 0.2), ("Cy", 0.3))),
    ]:
        mem.add(payer, "paid", payee, at="2024-01-01", properties={"amount": amount})
    assert mem.answer("How much did Sat pay?").values == [3.2e-7]
    assert mem.answer("How much did Jo pay Al?").values == [0.3]
    assert mem.answer("Who did Jo pay the most?").values == ["Al", "Cy"]


def test_no_property_is_added_up_across_units(mem):
    for price, currency, unit in ((20, "EUR", "km"), (2000, "JPY", "mi")):
        mem.add("Ines", "bought", "bolts", at="2024", properties={"price": price, "currency": currency, "quantity": 2})
        mem.add("Ines", "ran", "Hyde Park", at="2024", properties={"distance": 5, "unit": unit})
    assert "different units: EUR, JPY" in mem.answer("What is the total price that Ines bought?").reason
    assert "different units: km, mi" in mem.answer("How far did Ines run?").reason
    assert mem.answer("How many bolts did Ines buy?").values == [4]


@pytest.mark.parametrize(
    "time", ["in the last week of 2025", "on the last day of June 2025", "on the last Monday of 2025"]
)
def test_the_last_part_of_a_time_is_not_the_one_just_past(mem, time):
    for at in ("2025-06-16", "2025-06-18"):
        mem.add("Jo", "paid", "Al", at=at, properties={"amount": 1})
    assert not mem.answer(f"How much did Jo pay {time}?", valid_at="2025-06-18 12:00")


def test_a_value_that_an_unread_turn_sets_aside_is_not_given(mem):
    mem.observe("I'm allergic to walnuts.", observed_at="2024-01-01")
    mem.observe("Turns out the allergy is pecans, not walnuts.", observed_at="2024-06-01")
    assert "pecans" in mem.answer("What am I allergic to?").reason


def test_when_something_is_due_is_its_value(mem):
    mem.observe("The report is due tomorrow.", observed_at="2024-06-01")
    assert mem.answer("When is the report due?").values == ["2024-06-02"]


def test_a_corrected_amount_is_not_taken_for_an_unread_one(mem):
    mem.observe("I spent $25 on groceries yesterday.", observed_at="2024-06-01T10:00", thread="t")
    mem.observe("Actually that groceries bill was $52, not $25.", observed_at="2024-06-01T10:05", thread="t")
    assert mem.answer("How much did I spend on groceries?").values == [52]

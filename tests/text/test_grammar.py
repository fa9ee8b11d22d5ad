import os
from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings, strategies as st

from graphmem import Grammar, GraphmemWarning, InputError, Memory, Message
from graphmem.text.english.vocabulary import built_in
from tests.support import python

NOW = "2025-06-15 12:00"  # a Sunday
BACKGROUND = "I live in London. I work at Acme. I am vegetarian. I like jazz. I own a Honda Civic. My manager is Priya."


@pytest.fixture
def sam(mem):
    mem.observe(BACKGROUND, speaker="Sam", observed_at="2020-01-01")
    return mem


def changes(mem, text):
    def held():
        return {f"{f.subject} {f.relation} {f.object}" for f in mem.facts(valid_at=NOW)}

    before = held()
    assert mem.observe(text, speaker="Sam", observed_at=NOW).problem is None
    return {f"+{fact}" for fact in held() - before} | {f"-{fact}" for fact in before - held()}


MOVED = {"+Sam lives_in Berlin", "-Sam lives_in London"}
HIRED = {"+Sam works_at Initech", "-Sam works_at Acme"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I moved to Berlin in March.", MOVED),
        ("Big news: we've just relocated from London to Berlin!", MOVED),
        ("I used to live in London, but now I live in Berlin.", MOVED),
        ("Now that I'm based in Berlin, where should I eat?", MOVED),
        ("I work out at Barbell Hall.", {"+Sam local_gym Barbell Hall"}),
        ("i moved to berlin", {"+Sam lives_in berlin", "-Sam lives_in London"}),
        ("I no longer live in London.", {"-Sam lives_in London"}),
        ("I don’t live in London anymore", {"-Sam lives_in London"}),
        ("I used to live in London.", {"-Sam lives_in London"}),
        ("I left Acme and joined Initech.", HIRED),
        ("I've been working for Initech since May.", HIRED),
        ("I quit my job.", {"-Sam works_at Acme"}),
        ("I work at Initech as a data scientist.", HIRED | {"+Sam role data scientist"}),
        ("Dana took over from Priya as my manager.", {"+Sam reports_to Dana", "-Sam reports_to Priya"}),
        ("My sister lives in Madrid.", {"+Sam's sister lives_in Madrid"}),
        (
            "My sister Emma is a vet. She works at Boots.",
            {"+Sam sister Emma", "+Emma role vet", "+Emma works_at Boots"},
        ),
        ("My sister is Zelda. She lives in Madrid.", {"+Sam sister Zelda", "+Zelda lives_in Madrid"}),
        ("My manager moved to Leeds.", {"+Priya lives_in Leeds"}),
        ("Bob's manager is Carol.", {"+Bob reports_to Carol"}),
        ("I've gone vegan.", {"+Sam diet vegan", "-Sam diet vegetarian"}),
        ("I hate jazz.", {"+Sam dislikes jazz", "-Sam likes jazz"}),
        ("I love tea and hiking.", {"+Sam likes tea", "+Sam likes hiking"}),
        ("I'm allergic to peanuts.", {"+Sam allergic_to peanuts"}),
        ("I'm on leave until July 1.", {"+Sam availability on leave"}),
        ("I traded the Civic in for a Kia Niro.", {"+Sam owns Kia Niro", "-Sam owns Honda Civic"}),
        ("My passport expires in May 2035.", {"+Sam's passport expires May 2035"}),
        ("I finished the quarterly report.", {"+quarterly report status done"}),
        ("payments-api is back up.", {"+payments-api status up"}),
        ("The VPN stopped working.", {"+VPN status not working"}),
        ("Never deploy on Fridays.", {"+Sam rule Never deploy on Fridays"}),
        ("PRs need two approvals.", {"+PRs requires two approvals"}),
        ("The tests fail unless TZ=UTC is set.", {"+tests gotcha fail unless TZ=UTC is set"}),
        ("pytest reported 3 failures.", {"+pytest result 3 failures"}),
        ("My favourite colour is green.", {"+Sam favorite_color green"}),
        ("The wifi password is now hunter2.", {"+wifi password is hunter2"}),
    ],
)
def test_an_update_lands(sam, text, expected):
    assert changes(sam, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I almost moved to Dublin.",
        "I'm moving to Dublin next month.",
        "I might quit my job and move to Dublin.",
        "I start at Initech on Monday.",
        "I wish I lived in Dublin.",
        "If I moved to Dublin, I would cycle.",
        "Did I move to Dublin?",
        "I live in Dublin, don't I?",
        "Write a story where I live in Narnia.",
        "Let's pretend. I live in Narnia.",
        "I live in Narnia. Just kidding!",
        'Tom wrote "I live in Dublin".',
        "> I live in Dublin",
        "```\nI live in Dublin\n```",
        "Tom: I live in Dublin",
        "I moved to Dublin, he said.",
        "Tom thinks that I live in Dublin.",
        "I haven't moved to Dublin.",
        "I have lived in Dublin.",
        "I lived in Dublin from 2010 to 2012.",
        "I used to work at Initech.",
        "I'm living in Dublin for the weekend.",
        "I went from London to Dublin.",
        "I left my keys at Acme.",
        "I left Acme at six.",
        "I moved to Linux.",
        "I moved to the couch.",
        "I joined Twitter.",
        "My manager is a nightmare.",
        "My brain is mush.",
        "I'm a big mess.",
        "My manager is Irish.",
        "I moved to Dublin when I was five.",
        "I joined Initech after college.",
        "I don't work at Acme on Fridays.",
        "I don't just work at Acme.",
        "I bought a Kindle for my dad.",
    ],
)
def test_a_trap_changes_nothing(sam, text):
    assert changes(sam, text) == set()


@pytest.mark.parametrize(
    ("when", "start"),
    [
        ("yesterday", "2025-06-14"),
        ("on Tuesday", "2025-06-10"),
        ("last week", "2025-06-02"),
        ("last month", "2025-05-01"),
        ("in March", "2025-03-01"),
        ("in September", "2024-09-01"),
        ("last June", "2024-06-01"),
        ("three weeks ago", "2025-05-25"),
        ("on 3 March 2024", "2024-03-03"),
        ("on March 3rd, 2024", "2024-03-03"),
        ("on 2024-03-03", "2024-03-03"),
        ("in 2023", "2023-01-01"),
        ("last year", "2024-01-01"),
    ],
)
def test_a_date_is_resolved_against_when_it_was_said(sam, when, start):
    (claim,) = sam.observe(f"I moved to Berlin {when}.", speaker="Sam", observed_at=NOW).claims
    assert claim.valid_from.date().isoformat() == start


def test_a_plan_is_kept_as_one(sam):
    sam.observe("I'm moving to Dublin next month.", speaker="Sam", observed_at=NOW)
    assert [(c.object, c.valid_from.month) for c in sam.claims("Sam", status="planned")] == [("Dublin", 7)]
    assert sam.facts("Sam", "lives_in", valid_at="2026")[0].object == "London"


def test_a_new_figure_replaces_the_old_one_in_a_relation_with_many_values(sam):
    sam.observe("The build needs Node 18. The build needs Docker.", observed_at="2024")
    assert changes(sam, "The build needs Node 22 now.") == {"+build requires Node 22", "-build requires Node 18"}


def test_a_file_in_the_store_adds_a_relation_and_a_phrasing(durable):
    text = "I am on call for payments. I upped sticks to Leeds."
    said = durable.observe(text)
    assert [claim.relation for claim in said.claims if claim.relation != "availability"] == []
    (durable.path / "phrasings.toml").write_text(
        '[on_call_for]\ncardinality = "one"\nholds = ["be on call for X"]\nasks = "pager"\n'
        '[lives_in]\nstarts = "up sticks to X"\n'
    )
    durable.extract()
    durable.observe("I'm on call for search.")
    assert {(f.relation, f.object) for f in durable.facts() if f.relation != "availability"} == {
        ("on_call_for", "search"),
        ("lives_in", "Leeds"),
    }
    assert "search" in [fact.object for fact in durable.recall("Why is my pager ringing?").facts]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[a\n", "phrasings.toml"),
        ('[a]\nhold = "be X"', "unknown key 'hold'"),
        ('[a]\nholds = "X"', "needs a verb"),
        ('[a]\nholds = "be X:plase"', "'plase'"),
        ('[a]\ncardinality = "two"', "cannot be"),
        ('[words]\njest = "(("', "jest"),
    ],
)
def test_bad_phrasings_are_explained_and_lose_no_text(durable, content, cause):
    (durable.path / "phrasings.toml").write_text(content)
    with pytest.raises(InputError, match=cause):
        Grammar(durable.path / "phrasings.toml")
    with pytest.warns(GraphmemWarning, match=cause):
        durable.observe("I live in Leeds.")
    assert [note.text for note in durable.observations()] == ["I live in Leeds."]


WORDS = sorted(
    {
        *built_in().forms,
        *built_in().function,
        *"Berlin Acme now my the sister March 2024 31 ago week last , . ? : \" ' ( - 's n't no longer".split(),
    }
)
FREQUENT = "I my the is in to moved not now and , Berlin sister 's".split()


@given(st.lists(st.sampled_from(WORDS) | st.sampled_from(FREQUENT) | st.text(max_size=3), max_size=10))
@example(["Can't"])
@example(["abhored", '"'])
@settings(max_examples=1500, deadline=None, derandomize=True)
@pytest.mark.slow
def test_any_text_can_be_read_and_each_quote_is_in_it(words):
    text = " ".join(words)
    assert all(
        found.quote in text for found in Grammar().extract(Message(text, "Sam", datetime(2025, 6, 15, tzinfo=UTC)))
    )


@pytest.mark.slow
def test_the_sentences_that_the_rules_were_written_on_still_land():
    from benchmarks.extraction import LABELS, measure  # brings scikit-learn, which is slow to import

    counts = measure(LABELS / "sentences_tuning.jsonl")
    assert counts["update", True] >= 0.8 * counts["update"]
    assert counts["trap", False] < 0.02 * counts["trap"]


def test_extraction_needs_no_embedder():
    class Broken:
        name = "broken"

        def embed(self, texts):
            raise AssertionError("a write waited for an embedding")

    with Memory(embedder=Broken()) as mem:
        assert [claim.object for claim in mem.observe("I live in Leeds.").claims] == ["Leeds"]


def test_every_process_reads_a_text_alike():
    code = """
        from graphmem import Memory
        from graphmem.text.english.vocabulary import built_in
        print([len(Memory().observe(text).claims) for text in ("I've got a broken wrist", "I've really gotten into jazz lately.")])
        print(sorted((word, sorted(forms.items())) for word, forms in built_in().forms.items()))
    """
    (said,) = {python(code, env={**os.environ, "PYTHONHASHSEED": seed}) for seed in "1245"}
    assert said.startswith("[1, 1]")

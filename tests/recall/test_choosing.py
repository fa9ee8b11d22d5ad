"""What recall and the brief choose: by filter, speaker, topic, date, pin and budget."""

import pytest

from graphmem import GraphmemWarning, InputError, Memory
from tests.support import files_with


def texts(found):
    return [item.text for item in found.evidence]


def objects(found):
    return {fact.object for fact in found.facts}


@pytest.fixture
def labelled(mem):
    mem.observe(
        "The API runs on port 8080.",
        speaker="Ann",
        thread="a",
        metadata={"project": "atlas", "n": 1},
        observed_at="2024-01-01",
    )
    mem.observe(
        "The gateway runs on port 443.",
        speaker="Bob",
        thread="b",
        kind="decision",
        metadata={"project": "borealis", "n": True},
        observed_at="2024-06-01",
    )
    return mem


@pytest.mark.parametrize(
    ("options", "port"),
    [
        ({"said_by": "ann"}, "8080"),
        ({"said_by": ["Bob", "Cy"]}, "443"),
        ({"thread": "b"}, "443"),
        ({"kind": "decision"}, "443"),
        ({"metadata": {"project": "atlas"}}, "8080"),
        ({"metadata": {"n": 1.0}}, "8080"),
        ({"metadata": {"n": True, "project": ["atlas", "borealis"]}}, "443"),
        ({"until": "2024-03"}, "8080"),
        ({"metadata": {"project": "other"}}, None),
    ],
)
def test_a_filter_keeps_to_some_texts_and_their_facts(labelled, options, port):
    found = labelled.recall("Which port do the API and the gateway use?", **options)
    assert [text.split()[-1] for text in texts(found)] == [f"{port}."] * bool(port)
    assert {str(value) for value in objects(found)} == {port} - {None}
    assert all(other not in found.to_prompt() for other in {"8080", " 443", '"443'} if not port or port not in other)


def test_metadata_is_checked_copied_and_erased(labelled, tmp_path):
    with pytest.raises(InputError, match="must be text, a number"):
        labelled.observe("x", metadata={"tags": ["a"]})
    labelled.export(tmp_path / "log.jsonl")
    with Memory() as copy:
        copy.import_(tmp_path / "log.jsonl")
        assert len(copy.recall("port", metadata={"project": "atlas"}).evidence) == 1
    labelled.erase(labelled.recall("port", metadata={"project": "borealis"}).evidence[0].id)
    assert files_with(labelled.path, "borealis") == []


def test_a_text_may_be_kept_for_search_alone(mem):
    assert mem.observe("I live in York.", extract=False).claims == []
    assert (mem.extract().added, texts(mem.recall("York"))) == (0, ["I live in York."])


def test_i_means_the_speaker(mem):
    mem.observe("I take lithium as my medication.", speaker="Ann")
    assert mem.recall("What medication do I take?", speaker="Bob").to_prompt() == ""
    mem.observe("I take statins.", speaker="Bob")
    mem.observe("I told Bob to take his medication at night.", speaker="Ann")
    found = mem.recall("What medication do I take?", speaker="Bob")
    assert texts(found)[0] == "I take statins." and len(found.evidence) == 2
    assert "lithium" in mem.recall("What medication does Ann take?", speaker="Bob").to_prompt()


def test_one_call_reads_a_users_namespace_and_a_teams(store):
    with Memory(store, namespace="ann") as own, Memory(store, namespace="team") as team:
        own.observe("I deploy from my laptop.", id="1")
        team.observe("Deploys are frozen on Fridays.", id="1")
        found = own.recall("Can I deploy?", others=[team])
        assert {item.id for item in found.evidence} == {"1", "team/1"}
        assert "frozen" in found.to_prompt() and "frozen" not in own.recall("Can I deploy?").to_prompt()
        with pytest.raises(InputError, match="list of memories"):
            own.recall("x", others=["team"])


def test_facts_are_chosen_by_topic(mem):
    for text in (
        "I love curry.",
        "I love old maps.",
        "I love Radiohead.",
        "I take warfarin.",
        "I'm allergic to peanuts.",
    ):
        mem.observe(text)
    found = mem.recall("Can you recommend some music?")
    assert (objects(found), texts(found)) == ({"Radiohead"}, ["I love Radiohead."])
    assert objects(mem.recall("What should I cook?")) == {"curry", "peanuts"}
    assert objects(mem.recall("What do I like?")) == {"curry", "old maps", "Radiohead"}
    mem.observe("Take 2 tablets at night.")
    assert mem.recall("What is 2+2?").to_prompt() == mem.recall("What is 2 + 2?").to_prompt() == ""


def test_likes_do_not_push_out_what_matters(mem):
    for text in ("My name is Imogen.", "I'm allergic to peanuts.", "I live in Leeds."):
        mem.observe(text, observed_at="2020")
    for number in range(40):
        mem.add("user", "likes", f"thing {number}")
    prompt = mem.brief().to_prompt(200)
    assert all(word in prompt for word in ("Imogen", "peanuts", "Leeds"))


def test_a_pin_outlasts_fading_and_passes_to_the_next_value(mem):
    note = mem.observe("Never push to main.", kind="state", observed_at="2020")
    port = mem.add("API", "status", "up", valid_from="2020")
    for number in range(30):
        mem.add("user", f"has_{number}", number)
    assert mem.pin(note).id == mem.pin(note).id
    mem.pin(port)
    mem.add("API", "status", "down", valid_from="2021")
    brief = mem.brief(k=1)
    assert (brief.notes[0].id, brief.facts[0].object) == (note.id, "down")
    mem.unpin(brief.facts[0]), mem.forget(note)
    assert (mem.brief(k=1).notes, mem.brief(k=1).facts[0].subject, mem.verify().ok) == ([], "user", True)


def test_a_text_expires_with_its_facts(mem):
    mem.observe("The door code is 4711.", observed_at="2024-01-01", expires_at="2024-02-01")
    assert "4711" in mem.recall("door code", valid_at="2024-01-15").to_prompt()
    assert (mem.facts(), texts(mem.recall("door code")), mem.observations()) == ([], [], [])
    with pytest.raises(InputError, match="expires_at"):
        mem.observe("x", observed_at="2024-01-01", expires_at="2023")


def test_a_dialogue_is_shown_in_order_and_an_answer_with_its_question(mem):
    for speaker, text in [
        ("assistant", "Which colour should the shed be?"),
        ("user", "Teal, I think."),
        ("assistant", "Noted."),
    ]:
        mem.observe(text, speaker=speaker, thread="t", observed_at="2024-01-01")
    for question in ("teal", "shed colour"):
        prompt = mem.recall(question, k=1).to_prompt()
        assert 0 < prompt.index("the shed be?") < prompt.rindex("Teal, I think.")


@pytest.mark.parametrize(("when", "first"), [("yesterday", 9), ("today", 10), ("on 2024-05-07", 7)])
def test_a_day_that_is_named_comes_first(mem, when, first):
    for day in range(5, 11):
        mem.observe(f"Worked on ticket T{day}.", observed_at=f"2024-05-{day:02} 09:00")
    assert (
        texts(mem.recall(f"What did I work on {when}?", valid_at="2024-05-10 18:00"))[0]
        == f"Worked on ticket T{first}."
    )


def test_a_sign_is_part_of_a_languages_name(store):
    with Memory(store, embedder=False) as mem:
        for name in ("C#", "C++", "C"):
            mem.observe(f"The parser is in {name}.", extract=False)
        assert [texts(mem.recall(name))[:1] for name in ("C#", "c++")] == [
            ["The parser is in C#."],
            ["The parser is in C++."],
        ]


def test_a_reranker_reorders_and_its_failure_is_loud(store):
    with Memory(store, embedder=False, reranker=lambda _, texts: [50 * ("dog" in text) for text in texts]) as mem:
        mem.observe("cat"), mem.observe("A cat met a dog in the long grass.")
        assert "dog" in texts(mem.recall("cat"))[0]
    with (
        Memory(store, embedder=False, reranker=lambda *_: []) as mem,
        pytest.warns(GraphmemWarning, match="not reranked"),
    ):
        assert texts(mem.recall("cat"))[0] == "cat"


@pytest.mark.slow
def test_models_load_by_name(store):
    with Memory(store, embedder="multilingual", reranker="ms-marco") as mem:
        for text in ("Mein Hund heißt Bello.", "Der Zug fährt um acht.", "Berlin has 3.5 million inhabitants."):
            mem.observe(text)
        assert texts(mem.recall("¿Cómo se llama mi perro?"))[0] == "Mein Hund heißt Bello."
        high, low = mem._settings.reranker(
            "How many people live in Berlin?", ["Berlin has 3.5 million inhabitants.", "The train leaves at eight."]
        )
        assert high > 5 > -5 > low


@pytest.mark.parametrize(
    ("later", "is_doubted"),
    [
        ("Ich bin nach München umgezogen.", True),
        ("Leeds is history for me now.", True),
        ("Leeds was lovely in the sun today.", False),
        ("Can you help me word an email?", False),
    ],
)
def test_a_later_turn_that_was_not_understood_is_said_beside_its_fact(mem, later, is_doubted):
    mem.observe("I live in Leeds.", observed_at="2024-01-01")
    mem.observe(later, observed_at="2024-06-01")
    found = mem.recall("Where do I live?")
    (line,) = [line for line in found.to_prompt().split("\n") if line.startswith('- "user" lives_in')]
    assert (later in line, found.answer is None) == (is_doubted, is_doubted)


def test_one_coffee_does_not_outdate_another(mem):
    mem.observe("I had a coffee at Nero this morning and it was lovely.", observed_at="2024-01-01")
    mem.observe("I had a coffee at Costa with Sam.", observed_at="2024-01-02")
    assert [item.stale for item in mem.recall("Where did I have coffee?").evidence] == [False, False]


def test_a_pin_passes_to_a_revision(mem):
    mem.pin(first := mem.observe("Never deploy on Fridays.", kind="state", observed_at="2024-01-01"))
    second = mem.observe("Never deploy on Fridays or Mondays.", revises=first, observed_at="2024-02-01")
    assert [note.id for note in mem.brief().notes] == [second.id]
    mem.unpin(second)
    assert mem.brief().notes == []


def test_a_later_value_in_another_namespace_stands_beside_the_older(mem):
    mem.observe("I moved to Austin.", speaker="Bo", observed_at="2025-06-01")
    with Memory(mem.path, namespace="team") as team:
        team.observe("I live in Denver.", speaker="Bo", observed_at="2024-01-05")
        found = mem.recall("Since Bo is in Denver, where to eat?", others=[team])
        assert [(doubt.fact.object, doubt.text) for doubt in found.doubts] == [("Denver", "Bo lives_in Austin")]
        assert "MAY HAVE CHANGED, as another namespace has a later value" in found.to_prompt()
        assert not mem.recall("Is Bo in Denver?", others=[team], valid_at="2025-01").doubts

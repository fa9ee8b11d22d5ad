from concurrent.futures import ThreadPoolExecutor

import pytest

from graphmem import Memory
from graphmem.values.lexical import singular, stem, strict_stem

INFLECTIONS = [
    "run runs running",
    "movie movies",
    "stop stops stopped stopping",
    "study studies studied studying",
    "use uses used using",
    "live lives lived living",
    "cookie cookies",
    "status statuses",
    "deliver delivers delivered delivering",
    "store stores stored storing",
    "prefer prefers preferred",
    "manager managers",
]


@pytest.mark.parametrize("stemmer", [stem, strict_stem])
@pytest.mark.parametrize("forms", INFLECTIONS)
def test_the_forms_of_a_word_share_a_stem(stemmer, forms):
    assert len(set(map(stemmer, forms.split()))) == 1


@pytest.mark.parametrize(
    ("noun", "other"),
    [("manager", "manages"), ("employers", "employed"), ("supervisor", "supervise"), ("position", "positive")],
)
def test_a_strict_stem_keeps_a_derived_noun_apart(noun, other):
    assert strict_stem(noun) != strict_stem(other)


def test_threads_get_their_own_stems():
    words = [f"{first}{second}alking" for first in "bcdfgh" for second in "klmnpr"] * 50
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(stem.__wrapped__, words)) == [word.removesuffix("ing") for word in words]


def test_the_singulars_in_stored_names_are_not_stems():
    assert [singular(word) for word in ("categories", "addresses", "movies")] == ["category", "address", "movy"]


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("Is Ann running?", ["marathons"]),
        ("Which movies has Ann seen?", ["Alien"]),
        ("Who is Ann's manager?", ["Bob"]),
        ("Who does Ann manage?", ["Cy"]),
        ("What does Ann organize?", []),
    ],
)
def test_a_question_finds_a_relation_in_any_inflection_and_no_other(question, answers):
    facts = {"runs": "marathons", "seen_movie": "Alien", "manager": "Bob", "manages": "Cy", "works_at": "Acme"}
    with Memory(embedder=False) as mem:
        for relation, value in facts.items():
            mem.add("Ann", relation, value)
        assert [fact.object for fact in mem.recall(question).facts] == answers


def test_the_conditions_of_a_skill_are_words_and_match_in_any_inflection():
    with Memory(embedder=False) as mem:
        for _ in range(3):
            with mem.record("Copy movies") as run:
                run.step("copy", "a.mkv", "copied")
                run.finish("success")
        mem.experience.consolidate()
        assert [set(skill.conditions) for skill in mem.experience.skills("a movie")] == [{"copy", "movies"}]

import json

import pytest

from graphmem import InputError, Memory

HOMES, JOBS = {"Paris", "London", "Berlin"}, {"Acme", "Globex"}


@pytest.fixture(scope="module")
def life():
    with Memory(embedder=False) as mem:
        said = ["I live in Paris.", "I work at Acme.", "I moved to London.", "I joined Globex.", "I moved to Berlin."]
        for year, text in enumerate(said, 2015):
            mem.observe(text, observed_at=f"{year}-02-01")
        for day, status in enumerate(["open", "mitigated", "resolved"], 1):
            mem.add("INC-42", "status", status, valid_from=f"2024-05-0{day}")
        mem.add("Bob", "works_at", "Initech", valid_from="2010", valid_to="2012")
        yield mem


def objects(found):
    return {fact.object for fact in found.facts}


@pytest.mark.parametrize(
    ("expected", "question"),
    [
        (HOMES, "Which cities have I lived in?"),
        (HOMES, "List all the places I've lived."),
        (HOMES, "How many times have I moved?"),
        (HOMES, "The visa form wants my past addresses"),
        (HOMES, "Everywhere I ever lived, please"),
        (HOMES, "What was my first home?"),
        (HOMES, "Where have I been living over the years?"),
        (HOMES - {"Paris"}, "Where have I lived since 2018?"),
        (JOBS, "Write my CV"),
        (JOBS, "Draft a résumé for me"),
        (JOBS, "Who have I worked for?"),
        (JOBS, "Summarise my career so far"),
        (JOBS, "my former employers"),
        (JOBS, "Walk me through my jobs"),
        ({"Acme"}, "Was I ever at Acme?"),
        (HOMES | JOBS, "Write my life story"),
        ({"open", "mitigated", "resolved"}, "the timeline of INC-42"),
        ({"open", "mitigated", "resolved"}, "What happened with INC-42?"),
        ({"open", "mitigated", "resolved"}, "Write a postmortem for INC-42"),
        ({"open", "mitigated", "resolved"}, "How has INC-42's status changed?"),
        ({"Initech"}, "Who has worked at Initech?"),
    ],
)
def test_a_question_about_history_gets_history(life, expected, question):
    found = life.recall(question)
    assert objects(found) >= expected
    assert "Paris" in expected or "Paris" not in objects(found) or expected == JOBS
    assert found.suppressed == []


@pytest.mark.parametrize(
    "question",
    [
        "Where do I live?",
        "I have moved, so where should I eat nearby?",
        "Have you got a good restaurant near my home?",
        "Recommend a history museum in my city",
        "Resume the search for a cafe near my home",
        "Which shops near my home have red shoes?",
        "What do I need to do before my home is sold next week?",
    ],
)
def test_another_gets_what_holds(life, question):
    assert objects(life.recall(question)) & HOMES == {"Berlin"}


def test_the_caller_decides_either_way(life):
    forced = life.recall("Where do I live?", history=True)
    assert objects(forced) == HOMES
    assert '"user" lives_in "Paris" (from 2015-02-01 until 2017-02-01' in forced.to_prompt()
    assert objects(life.recall("Which cities have I lived in?", history=False)) == {"Berlin"}
    assert objects(life.recall("Where do I live?", history=True, valid_at="2018")) == {"Paris", "London"}
    with pytest.raises(InputError, match="history must be True, False or None"):
        life.recall("Where do I live?", history="yes")


def test_the_command_takes_it(cli, store):
    for text, year in (("I live in Paris.", 2020), ("I moved to Rome.", 2021)):
        cli("observe", store, text, "--observed-at", year)
    found = [json.loads(cli("recall", store, "my home", "--json", *flag)[1])["facts"] for flag in ([], ["--history"])]
    assert list(map(len, found)) == [1, 2]


def test_a_history_that_is_cut_says_so():
    with Memory(embedder=False) as mem:
        for year in range(1900, 1980):
            mem.add("Ann", "lives_in", f"Town {year}", valid_from=year)
        assert mem.recall("Where has Ann lived?").facts.truncated
        found = mem.recall("Where has Ann lived since 1960?")
        assert (len(found.facts), found.facts.truncated) == (20, False)
        assert "Only some" not in found.to_prompt(3000)
        assert "Only some" in found.to_prompt(300)

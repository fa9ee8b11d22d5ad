"""A wrong guess costs little: only a clause is withheld, and it stays in the prompt as earlier."""

import json

import pytest

from graphmem import Memory, Outdated, Proposal


class Quoting:
    """Gives the claims that it was told to, each with the whole text as its quotation."""

    def __init__(self, claims):
        self.claims = claims

    def extract(self, message):
        for relation, value in self.claims.get(message.text, ()):
            yield Proposal("user", relation, value, quote=message.text)


def told(*texts, **options):
    mem = Memory(embedder=False, **options)
    for year, text in enumerate(texts, 2020):
        mem.observe(text, observed_at=f"{year}-01-05", id=f"t{year - 2020}")
    return mem


def earlier_lines(found):
    return [line for line in found.to_prompt().split("\n") if line.startswith("- EARLIER")]


def test_the_babysitter_is_still_told():
    with told("I live in Leeds and my son has epilepsy.", "I moved to York.") as mem:
        for question in ("What should the babysitter know about my son?", "Where do I live?"):
            found = mem.recall(question)
            assert "[…] and my son has epilepsy." in [item.text for item in found.evidence]
            assert [item.passage for item in found.earlier] == ["I live in Leeds"]


@pytest.mark.parametrize(
    ("text", "claims", "rest", "words"),
    [
        ("I live in Leeds and my son has epilepsy.", [], "[…] and my son has epilepsy.", "I live in Leeds"),
        ("My son has epilepsy; we live in Leeds.", [], "My son has epilepsy; […]", "we live in Leeds."),
        ("i live in leeds, my son has epilepsy", [], "[…], my son has epilepsy", "i live in leeds"),
        ("I live in Leeds with my son, who has epilepsy.", [], "[…] with my son, who has epilepsy.", "I live in Leeds"),
        ("I live in Leeds, England, and my son is ill.", [], "[…], and my son is ill.", "I live in Leeds, England"),
        ("My son studies in Leeds and I live in Leeds.", [], "My son studies in Leeds and […]", "I live in Leeds."),
        ("- lives in Leeds\n- son has epilepsy", [], "[…]\n- son has epilepsy", "- lives in Leeds"),
        ("Ich wohne in Leeds und mein son hat Epilepsie.", [], "[…] und mein son hat Epilepsie.", "Ich wohne in Leeds"),
        ("我住在Leeds，我的 son 有癫痫。", [], "[…]，我的 son 有癫痫。", "我住在Leeds"),
        ("My home is up north, but my son has epilepsy.", [], "[…], but my son has epilepsy.", "My home is up north"),
        (
            "My son's nurse in Leeds is me.",
            [("role", "nurse")],
            "My son's nurse in […] is me.",
            "My son's nurse in Leeds is me",
        ),
    ],
)
def test_only_the_clause_is_withheld_though_the_whole_text_was_quoted(text, claims, rest, words):
    extractor = Quoting({text: [("lives_in", "Leeds"), *claims], "York now.": [("lives_in", "York")]})
    with told(text, "York now.", extractor=extractor) as mem:
        found = mem.recall("And the son?")
        assert [(item.text, item.stale) for item in found.evidence if item.id == "t0"] == [(rest, False)]
        assert [item.passage for item in found.earlier] == [words]


def test_where_the_clause_cannot_be_told_all_stays_and_is_marked():
    text = "Yorkshire suits us, and my son has epilepsy."
    with told(
        text, "Moved.", extractor=Quoting({text: [("lives_in", "Leeds")], "Moved.": [("lives_in", "Hull")]})
    ) as mem:
        (item,) = (item for item in mem.recall("my son").evidence if item.id == "t0")
        assert (item.text, item.stale) == (text, True)
        assert item.reason == "in part: user lives_in Leeds was replaced by Hull on 2021-01-05"


def test_one_item_of_a_list_goes_and_the_others_keep_their_verb():
    with told("I like tea, coffee and jazz.", "I don't like tea anymore.") as mem:
        assert "I like […], coffee and jazz." in [item.text for item in mem.recall("jazz").evidence]


def test_a_text_that_an_extractor_outdates_keeps_its_other_clauses():
    class Outdating:
        def extract(self, message):
            if "sold" in message.text:
                yield Outdated("t0", quote=message.text)

    with told("I drive a hatchback, and my son has epilepsy.", "I sold the hatchback.", extractor=Outdating()) as mem:
        found = mem.recall("my son")
        assert found.evidence[0].text == "[…], and my son has epilepsy."
        assert [(item.passage, item.reason) for item in found.earlier] == [("I drive a hatchback", "outdated by t1")]


def test_a_note_that_is_outdated_in_part_stays_in_the_brief():
    with Memory(embedder=False) as mem:
        mem.observe("The billing service is down. Never restart the ledger by hand.", kind="handoff")
        mem.observe("The billing service is back up.")
        assert [note.text for note in mem.brief().notes] == ["[…] Never restart the ledger by hand."]


DIETS = {"I'm vegetarian.": [("diet", "vegetarian")], "I'm gluten-free.": [("diet", "gluten-free")]}


def test_what_an_extractor_closed_stays_in_every_prompt_with_its_words():
    with told(*DIETS, extractor=Quoting(DIETS)) as mem:
        reason = "user diet vegetarian was replaced by gluten-free on 2021-01-05"
        for found in (mem.recall("Suggest a dinner recipe", k=0), mem.brief()):
            assert earlier_lines(found) == [
                f'''- EARLIER, 2020-01-05, user, source t0, "{reason}": "I'm vegetarian."'''
            ]
        assert "vegetarian" in mem.recall("Suggest a dinner recipe").to_prompt(170)


def test_so_does_what_it_closed_at_the_same_instant_or_what_the_caller_had_added():
    with Memory(embedder=False, extractor=Quoting(DIETS)) as mem:
        mem.add("user", "diet", "halal", valid_from="2020", observed_at="2020")
        for text in DIETS:
            mem.observe(text, observed_at="2024-01-01")
        found = mem.recall("Suggest a dinner recipe")
        assert [item.passage for item in found.earlier] == ["I'm vegetarian.", "user diet halal"]


def test_what_the_caller_closed_or_took_back_is_no_guess():
    with told("I work at Acme.", "I'm vegetarian.") as mem:
        mem.add("user", "lives_in", "Leeds", valid_from="2020")
        mem.add("user", "lives_in", "York", valid_from="2021")
        mem.retract("t0")
        mem.observe("I'm vegan.", revises="t1")
        found = mem.recall("Where do I live and work, and what do I eat? Am I vegetarian?")
        assert {item.id for item in found.suppressed} == {"t0", "t1"}
        assert found.earlier == []


@pytest.mark.parametrize("history", [None, True])
@pytest.mark.parametrize("how", ["forget", "erase"])
@pytest.mark.parametrize("gone", ["Paris", "London", "Berlin"])
@pytest.mark.parametrize("by_claim", [False, True])
def test_what_is_forgotten_or_erased_is_in_no_line(history, how, gone, by_claim):
    with told() as mem:
        cities = enumerate(["Paris", "London", "Berlin"], 2020)
        said = {city: mem.observe(f"I moved to {city} and I'm tired.", observed_at=year) for year, city in cities}
        target = said[gone].claims[0] if by_claim else said[gone]
        assert gone in mem.recall("Where do I live?", history=history).to_prompt()
        getattr(mem, how)(target)
        for found in (
            mem.recall("Where do I live? Where have I moved?", history=history),
            mem.recall("my home"),
            mem.brief(),
        ):
            assert gone not in found.to_prompt() + repr(found.to_dict())


def test_the_reason_names_the_real_successor():
    with told("I live in Paris.", "I moved to London.", "I moved to Berlin.") as mem:
        assert [item.reason for item in mem.recall("Where do I live?").earlier] == [
            "user lives_in London was replaced by Berlin on 2022-01-05",
            "user lives_in Paris was replaced by London on 2021-01-05",
        ]
    with told("I work at Acme.", "I left Acme.", "I work at Globex.") as mem:
        reasons = [item.reason for item in mem.recall("Where do I work?").earlier]
        assert reasons == ["user works_at Acme no longer holds, since 2021-01-05"]


def test_one_changed_order_does_not_hide_the_others(mem):
    orders = [{"order_id": f"W{number:04}", "status": "pending"} for number in range(200)]
    with mem.record("a task") as run:
        run.step("list_orders", {}, json.dumps({"orders": orders}))
        run.step("cancel", {"order_id": "W0007"}, json.dumps({"order_id": "W0007", "status": "cancelled"}))
    (other,) = (item for item in mem.recall("W0150").evidence if "W0150" in item.passage)
    assert not other.stale
    (changed,) = (item for item in mem.recall("W0007").evidence if "pending" in item.passage)
    assert changed.reason.startswith("in part: W0007 status pending was replaced by cancelled")

"""Erasing an entity takes what names it, and nothing else; and what it takes is in no file."""

import json
import random

import pytest

from graphmem import Memory, Name, NotFoundError, Value
from graphmem.upkeep.mentions import Mentions
from tests.experience.runs import refund
from tests.support import chat, files_with, log_of, objects, saved, years

OTHERS = {
    "ann@x.com": ["jo.ann@x.com", "mary-ann@x.com", "ann@x.com.au", "jo_ann@x.com", "o'ann@x.com", "a+ann@x.com"],
    "Maria": ["Maria de Souza", "maria chen", "Ana Maria", "Maria-Luisa", "maria@x.com", "maria_chen_17"],
    "user:1": ["acme:user:1", "user:10", "user:1:archived", "superuser:1", "User:1"],
    "src/a.py": ["lib/src/a.py", "src/a.py.bak", "src/a.pyc", "/src/a.py", "src/A.py", "../src/a.py"],
    "Will": ["Will Smith", "Good Will Hunting", "last will"],
    "Ann Lee": ["Mary Ann Lee", "Ann Lee Jones", "ann.lee", "Ann Leeds"],
    "A-17": ["A-17-B", "A-170", "XA-17", "a-17"],
    "小林": ["小林一郎"],
}


@pytest.mark.parametrize("name", OTHERS)
def test_those_whose_names_merely_contain_it_keep_their_facts_and_messages(mem, name):
    for each in (name, *OTHERS[name]):
        mem.add(each, "likes", "tea")
        mem.observe("Good morning.", speaker=each)
        mem.observe(f"The parcel is for {each}, they say.", speaker="Zed")
    mem.erase(entity=name)
    assert {fact.subject for fact in mem.facts(relation="likes")} == set(OTHERS[name])
    said = [(note.speaker, note.text) for note in mem.observations()]
    assert {speaker for speaker, _ in said} == {"Zed", *OTHERS[name]}
    assert {text for speaker, text in said if speaker == "Zed"} == {
        f"The parcel is for {each}, they say." for each in OTHERS[name]
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *[("Will", text) for text in ("Ask Will.", "Will is late.", "Will lives here", "I met Will today", "will")],
        *[
            ("Will", text)
            for text in ("It's Will's turn", "@will see this", "hi will", '{"to": "Will"}', "Will, come!")
        ],
        *[("Zelda", text) for text in ("lunch with zelda", "ZELDA IS ILL", "to:Zelda", "Dear Zelda", "Zelda-related")],
        *[("Zelda", text) for text in ("a\\nZelda", "saw Zelda Monday", "Zelda I think", "/home/zelda/notes")],
        *[("ann@x.com", text) for text in ("Mail ann@x.com.", "<Ann@X.com>", "mailto:ann@x.com", "/u/ann%40x.com/1")],
        *[("src/a.py", text) for text in ("see src/a.py:12", "./src/a.py", "`src/a.py`", "src\\/a.py")],
        ("Zoë", '{"name": "Zo\\u00eb"}'),
        ("Strasse", "ask Straße"),
        ("Ann Lee", "to ann\n lee"),
        ("Bob", "lunch with bob"),
        ("May", "I saw May"),
        ("WHO", "The WHO said so"),
        ("A-17", "GET /orders/A-17?full=1"),
        ("小林", "我和小林吃饭"),
    ],
)
def test_these_are_mentions(name, text):
    assert Mentions([name]).in_text(text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *[("Will", text) for text in ("I will pay the rent", "Will you come?", "Will do.", "OK. Will Bob pay?")],
        *[("Will", text) for text in ("I WILL NOT", "the will's terms", "willing")],
        *[("May", text) for text in ("Due in May", "May I ask?", "on 5 May", "May 2024", "it may rain")],
        *[("Maria", text) for text in ("I met Maria de Souza", "maria chen rang", "Ana Maria rang", "maria@x.com")],
        *[("Ann", text) for text in ("Mary-Ann", "Ann-Marie", "Annual", "ann99")],
        ("Mark", "Mark the date"),
        ("Rose", "The price rose"),
        ("Apple", "an apple a day"),
        ("WHO", "Who said so?"),
        ("ann@x.com", "jo.ann@x.com, ann@x.com.au"),
        ("user:1", "acme:user:1 user:1.5"),
    ],
)
def test_these_are_not(name, text):
    assert not Mentions([name]).in_text(text)


@pytest.mark.parametrize(
    "phrase",
    [
        "lunch with Alice",
        "lunch with alice",
        "Lunch With Alice",
        "Alice's sister",
        "call alice",
        "Alice birthday party",
    ],
)
def test_a_phrase_that_names_it_goes(mem, phrase):
    mem.add("Bob", "plans", phrase)
    mem.add("Bob", "plans", "lunch with Alice Cooper")
    mem.add("Alice Cooper", "is", "loud")
    mem.erase(entity="Alice")
    assert objects(mem.facts("Bob")) == ["lunch with Alice Cooper"]


def test_a_namesake_keeps_the_texts_that_could_mean_either(mem):
    for key in "12":
        mem.add(Name("Sam", key=key), "desk", int(key))
    text = mem.observe("Anyone seen Sam?")
    receipt = mem.erase(entity=Name("Sam", key="1"))
    assert objects(mem.facts()) == [2]
    assert [each.id for each in receipt.doubtful] == [each.id for each in mem.observations()] == [text.id]


@pytest.mark.both_logs
def test_the_receipt_says_what_went_and_what_stayed_and_a_dry_run_says_the_same(mem):
    claim = mem.add("Will", "lives_in", "York")
    mem.add("Will Smith", "lives_in", "Leeds")
    mem.record("Look up").step("get_account", {}, {"id": "acc-1001", "name": "Will", "plan": "gold"})
    promise = mem.observe("I will pay the rent.", speaker="Bob")
    before = log_of(mem)
    preview = mem.erase(entity="Will", dry_run=True)
    assert log_of(mem) == before
    receipt = mem.erase(entity="Will")
    assert [(each.kind, each.parts) for each in receipt.erased] == [
        ("claim", ("all",)),
        ("text", ("text",)),
        ("relation", ("relation",)),
        ("claim", ("all",)),
    ]
    assert (receipt.erased[0].id, receipt.erased[0].text) == (claim.id, "Will lives_in York")
    assert receipt.spared == ("Will Smith", "acc-1001")
    assert [each.id for each in receipt.doubtful] == [promise.id]
    assert (preview.erased, preview.spared, preview.doubtful) == (receipt.erased, receipt.spared, receipt.doubtful)
    with pytest.raises(NotFoundError, match="with dry_run"):
        mem.erase(entity="Will")


FAMILIES = [[name, *others] for name, others in OTHERS.items()]


@pytest.mark.parametrize("case", range(16))
@pytest.mark.filterwarnings("ignore:.*ended nothing")
def test_erasing_one_entity_changes_no_fact_that_does_not_name_it(mem, case):
    chance = random.Random(case)
    names = [*FAMILIES[case % len(FAMILIES)], "Bob", "York"]
    for _ in range(60):
        subject, object = chance.choices(names, k=2)
        relation, year = (
            chance.choice(["lives_in", "knows", "local_gym", "will_call", "note"]),
            chance.randint(2001, 2012),
        )
        if chance.random() < 0.1:
            mem.end(subject, relation, chance.choice([object, None]), at=year)
        else:
            mem.add(subject, relation, object, valid_from=year, valid_to=chance.choice([None, None, year + 2]))
    erased = names[0] if case < len(FAMILIES) else chance.choice(names)
    untouched = [fact for fact in mem.history() if erased not in (fact.subject, fact.object)]
    mem.erase(entity=erased)
    assert mem.history() == untouched


MARK = "Zqxjkv"


def run_with(mem, task="Look", tool="look", input="", result="seen", step=(), **options):
    run = mem.record(task, **options)
    run.step(tool, input, result, **dict(step))
    return run


def learned(mem, **options):
    for number in range(3):
        refund(mem, number, **options)
    mem.experience.consolidate()


def loaded(mem, folder, name, text, **options):
    (folder / name).write_text(text)
    mem.ingest(folder / name, **options)


PLANTED = {
    "subject": lambda mem, _: mem.add(MARK, "r", "b"),
    "object": lambda mem, _: mem.add("a", "r", MARK),
    "value": lambda mem, _: mem.add("a", "r", Value(f"{MARK} is ill")),
    "relation": lambda mem, _: mem.add("a", f"owes {MARK}", 5),
    "camelCase relation": lambda mem, _: mem.add("a", f"owes{MARK}Money", 5),
    "key": lambda mem, _: mem.add(Name("Sam", key=f"{MARK}-friend"), "r", "b"),
    "type": lambda mem, _: mem.add("a", "r", Name("Sam", type=f"friend of {MARK}")),
    "second type": lambda mem, _: [mem.add(Name("Sam", type=each), "r", "b") for each in ("cat", MARK)],
    "source": lambda mem, _: mem.add("a", "r", "b", source=f"{MARK}.csv"),
    "id": lambda mem, _: mem.add("a", "r", "b", id=MARK),
    "end": lambda mem, _: mem.end("a", "r", MARK, source=MARK),
    "define": lambda mem, _: mem.define(f"{MARK}_home", cardinality="one"),
    "depends_on": lambda mem, _: mem.define("gym", depends_on=[f"{MARK}_home"]),
    "set_type": lambda mem, _: mem.set_type("a", MARK),
    "typed": lambda mem, _: mem.set_type(MARK, "cat"),
    "alias": lambda mem, _: mem.alias("a", f"{MARK}'s dog"),
    "retracted alias": lambda mem, _: mem.retract(mem.alias("a", MARK)),
    **{
        f"text's {field}": lambda mem, _, field=field: mem.observe("Hello.", **{field: f"{MARK}"})
        for field in ("speaker", "thread", "id", "kind")
    },
    "text": lambda mem, _: mem.observe(f"My {MARK} schedule is weekly."),
    **{
        f"run's {field}": lambda mem, _, field=field: run_with(mem, **{field: f"for {MARK}"})
        for field in ("task", "id", "agent", "domain", "tool", "input", "result")
    },
    **{
        f"step's {field}": lambda mem, _, field=field: run_with(mem, step={field: f"for {MARK}"})
        for field in ("thought", "strategy", "agent", "id")
    },
    "result's key": lambda mem, _: run_with(mem, result={"id": "acc-1001", "salaries": {MARK: 91000, "Bob": 5}}),
    "result's container": lambda mem, _: run_with(mem, result={f"{MARK}_items": [{"id": 7, "size": 1}]}),
    "file": lambda mem, _: run_with(mem, tool="bash", input=f"touch notes/{MARK}", result=""),
    "reply": lambda mem, _: run_with(mem).reply(f"Bye, {MARK}!"),
    "message": lambda mem, _: run_with(mem).message("Hello.", speaker=MARK),
    "insight": lambda mem, _: run_with(mem).insight(f"Ask {MARK} first."),
    "outcome": lambda mem, _: run_with(mem).finish(f"{MARK} gave up"),
    "fix": lambda mem, _: mem.experience.add_fix(f"{MARK} is away", "Wait."),
    "correction": lambda mem, _: mem.experience.add_fix("Away", f"Wait for {MARK}."),
    "lessons": lambda mem, _: learned(mem, domain=MARK),
    "table's name": lambda mem, folder: loaded(mem, folder, f"{MARK}.csv", "s,p,o\na,r,b\n"),
    "chat's name": lambda mem, folder: loaded(mem, folder, f"{MARK}.csv", "speaker,text\nAnn,Hello.\n"),
    "run's name": lambda mem, folder: loaded(
        mem, folder, f"{MARK}.json", json.dumps({"task_id": MARK, "traj": chat()})
    ),
}
IDENTIFIERS_THAT_STAY = {"file"}  # a path that has the name is another entity, which the receipt lists


def traces(mem, tmp_path):
    mem.export(tmp_path / "log.jsonl")
    return files_with(mem.path, "qxjkv") + ["export"] * ("qxjkv" in (tmp_path / "log.jsonl").read_text().lower())


@pytest.mark.parametrize("field", sorted(PLANTED.keys() - IDENTIFIERS_THAT_STAY))
@pytest.mark.filterwarnings("ignore:.*ended nothing")
def test_a_name_in_any_field_of_any_call_goes_with_its_entity(durable, tmp_path, field):
    durable.add(MARK, "likes", "tea")
    PLANTED[field](durable, tmp_path)
    durable.erase(entity=MARK)
    assert traces(durable, tmp_path) == []
    assert durable.verify().ok
    with Memory() as copy:
        copy.import_(tmp_path / "log.jsonl")
        assert copy.history() == durable.history()


def test_a_path_that_has_the_name_stays_and_is_listed(mem, tmp_path):
    mem.add(MARK, "likes", "tea")
    PLANTED["file"](mem, tmp_path)
    assert mem.erase(entity=MARK).spared == (f"notes/{MARK}",)


NOT_ERASED_BY_ID = {"define", "depends_on", "set_type", "typed", "alias", "retracted alias"}


@pytest.mark.parametrize("field", sorted(PLANTED.keys() - NOT_ERASED_BY_ID))
@pytest.mark.filterwarnings("ignore:.*ended nothing")
def test_any_field_of_any_call_goes_with_what_the_call_wrote(durable, tmp_path, field):
    durable.add("Ann", "likes", "tea")
    before = len(log_of(durable))
    PLANTED[field](durable, tmp_path)
    is_own = lambda entry: entry.body.keys().isdisjoint(("run", "observation", "trajectory"))  # noqa: E731
    written = [
        e.id for e in log_of(durable)[before:] if e.op in ("add", "end", "observation", "run", "lesson") and is_own(e)
    ]
    durable.erase(*written)
    assert traces(durable, tmp_path) == []
    assert durable.verify().ok


@pytest.mark.parametrize(
    ("name", "others"),
    [("Zelda", ["Zelda Chen"]), ("ann@x.com", ["jo.ann@x.com", "jo_ann@x.com"]), ("Will", ["will_attend"])],
)
def test_a_key_of_a_result_takes_its_own_fact_alone(durable, name, others):
    durable.record("Pay").step("get", {}, {"id": "acc-1001", "salaries": {name: 91000, **dict.fromkeys(others, 5)}})
    durable.erase(entity=name)
    assert [value for value in objects(durable.facts()) if isinstance(value, int)] == [5] * len(others)
    in_relations = [each.name.removeprefix("salaries_") for each in durable.relations() if "salaries_" in each.name]
    assert sorted([*objects(durable.facts(relation="key")), *in_relations]) == sorted(others)


@pytest.mark.parametrize("remove", ["forget", "erase"])
def test_a_relation_that_a_text_brought_goes_with_it_but_one_that_was_defined_stays(mem, remove):
    chemo, pager = mem.observe("My chemo schedule is weekly."), mem.observe("My pager number is 4471.")
    mem.define("pager_number", cardinality="one")
    for text in (chemo, pager):
        getattr(mem, remove)(text)
    assert [relation.name for relation in mem.relations()] == ["pager_number"]
    mem.observe("My chemo schedule is daily.")
    assert [relation.name for relation in mem.relations()] == ["chemo_schedule", "pager_number"]


def test_a_retracted_alias_goes_with_its_entity(durable, store):
    durable.retract(durable.alias("Zelda", MARK))
    durable.erase(entity="Zelda")
    assert files_with(store, MARK) == []


def test_one_who_was_shown_under_an_erased_phrase_keeps_the_facts(mem):
    mem.add("Bob", "lives_in", "York", valid_from="2020")
    mem.add("Robert", "likes", "tea", valid_from="2020")
    mem.add("Zelda's husband", "lives_in", "Leeds", valid_from="2022")
    for name in ("Bob", "Robert"):
        mem.merge(name, "Zelda's husband")
    mem.erase(entity="Zelda")
    assert years(mem.history("Bob")) == "tea 2020.., York 2020..2022"
    assert mem.verify().ok


def test_a_default_speaker_takes_no_types_or_keys_with_it(mem, tmp_path):
    mem.observe("I live in York.")
    mem.ingest(saved(tmp_path, chat(("get_user", {}, {"id": 7, "user": "x", "age": 3}))))
    before = mem.facts(7)
    mem.erase(entity="user")
    assert mem.facts() == before


@pytest.mark.both_logs
def test_a_cleared_namespace_keeps_not_even_its_name(mem):
    with Memory(mem._ledger._url if mem._ledger.database.follows else mem.path, namespace=MARK) as named:
        named.add("a", "r", "b")
        named.clear()
        assert files_with(named.path, MARK) == []
        named.add("a", "r", "c")
        assert mem.namespaces() == [MARK]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Ginger", "I am allergic to ginger."),
        ("Grant", "The grant is due on Friday."),
        ("April", "I moved to Leeds in April 2021."),
        ("राज", "राजा आया"),
        ("민수", "김민수가 왔다"),
        ("Neil", "O’Neil came"),
        ("Anne", "Marie\u2011Anne came"),
        ("Ann", "JoAnn and AnnMarie came"),
        ("John", "John F. Kennedy spoke"),
        ("Ludwig", "Ludwig van Beethoven wrote it"),
        ("Gogh", "Vincent van Gogh painted it"),
        ("Louis", "I live in St. Louis."),
        ("#12", "see other/repo#12"),
    ],
)
def test_a_word_or_a_longer_name_keeps_its_text_and_the_facts_read_from_it(mem, name, text):
    mem.add(name, "role", "nurse")
    claims = mem.observe(text, speaker="Bo").claims
    mem.erase(entity=name)
    assert [each.text for each in mem.observations()] == [text]
    assert mem.claims() == claims


def test_a_value_that_is_the_ordinary_word_stays_and_is_listed(mem):
    mem.add("Ginger", "role", "nurse")
    mem.add("Bo", "knows", "ginger")
    mem.add("Tom", "colour", Value("ginger"))
    assert [each.text for each in mem.erase(entity="Ginger").doubtful] == ["Tom colour ginger"]
    assert [fact.subject for fact in mem.facts()] == ["Tom"]


@pytest.mark.parametrize(
    "result", ["\x1b[31mYusuf\x1b[0m is ill", {"id": "t-1", "YusufSalary": 9}, {"id": "t-1", "salaryYusuf": 9}]
)
def test_colours_and_humps_hide_no_name(mem, result):
    mem.record("Look").step("get", {}, result)
    mem.erase(entity="Yusuf")
    assert not files_with(mem.path, "yusuf")

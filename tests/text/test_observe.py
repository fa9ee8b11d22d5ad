import json

import pytest

from graphmem import GraphmemWarning, InputError, Memory, Proposal

pytestmark = pytest.mark.both_logs


def stays(mem, subject="user", relation="lives_in"):
    return [
        (f.object, str(f.valid_from)[:10], f.valid_to and str(f.valid_to)[:10]) for f in mem.history(subject, relation)
    ]


class Fixed:
    def __init__(self, *proposals):
        self.proposals = proposals

    def extract(self, message):
        for proposal in self.proposals:
            if isinstance(proposal, Exception):
                raise proposal
            yield proposal


def test_a_claim_is_linked_to_the_words_that_state_it(mem):
    said = mem.observe(
        "Lovely day! I moved to Berlin in March, and I love it.", speaker="Alice", observed_at="2024-04-02", id="m1"
    )
    (claim,) = said.claims
    assert (said.id, claim.observation, claim.quote) == ("m1", "m1", "I moved to Berlin in March")
    assert mem.facts("Alice", known_at=said.recorded_at)[0].claims == [claim]
    assert mem.cypher("MATCH (o:Observation)-[:SUPPORTS]->(e) RETURN o.id, o.speaker, e.name") == [
        {"o.id": "m1", "o.speaker": "Alice", "e.name": "Alice"}
    ]


@pytest.mark.parametrize(
    "failure",
    [
        RuntimeError("boom"),
        Proposal("user", "likes", "tea", quote="not said"),
        "likes tea",
    ],
)
def test_a_failing_extractor_loses_no_text_and_stores_no_part(store, failure):
    with Memory(store, extractor=Fixed(Proposal("user", "owns", "pot", quote="tea"), failure)) as mem:
        with pytest.warns(GraphmemWarning, match="is stored, but has no claims"):
            assert mem.observe("I like tea.").problem
        assert mem.claims() == []
        assert len(mem.extract().failed) == 1
    with Memory(store) as mem:
        assert mem.extract().added == 1
        assert [fact.object for fact in mem.facts()] == ["tea"]


def test_the_text_is_committed_before_the_extractor_runs(store):
    class Looking:
        def extract(self, message):
            with Memory(store) as other:
                other.add("other", "wrote", "meanwhile")
                return [Proposal("other", "saw", other.observations()[0].text, quote=message.text)]

    with Memory(store, extractor=Looking()) as mem:
        assert mem.observe("hello").claims[0].object == "hello"


def test_a_retry_is_stored_once_and_an_id_is_never_overwritten(mem):
    first = mem.observe("I live in Leeds.", id="m1")
    assert mem.observe("I live in Leeds.", id="m1").claims == first.claims
    with pytest.raises(InputError, match="other content"):
        mem.observe("I live in York.", id="m1")
    assert len(mem.observations()) == len(mem.claims()) == 1


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (" ", {}, "text is empty"),
        (7, {}, "must be text"),
        ("a", {"speaker": ""}, "speaker is empty"),
        ("a", {"observed_at": "soon"}, "observed_at"),
        ("a", {"id": "o1-abcdef"}, "graphmem's own"),
    ],
)
def test_bad_input_is_named(mem, text, options, cause):
    with pytest.raises(InputError, match=cause):
        mem.observe(text, **options)
    assert mem.observations() == []


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1)])
def test_a_vague_date_never_lands_before_the_old_value_was_said_to_hold(mem, order):
    said = [
        ("I live in London.", "2023-05-01"),
        ("I still live in London.", "2024-06-10"),
        ("I moved to Berlin in 2024.", "2025-02-01"),
    ]
    for text, when in (said[number] for number in order):
        mem.observe(text, observed_at=when)
    assert stays(mem) == [("London", "2023-05-01", "2024-06-10"), ("Berlin", "2024-06-10", None)]
    assert mem.facts(valid_at="2024-06-10")[0].object == "London"
    assert (mem.extract().added, mem.verify().ok) == (0, True)


def test_a_vague_end_is_placed_likewise(mem):
    mem.observe("I work at Acme.", observed_at="2024-06-10")
    mem.observe("I left Acme in 2024.", observed_at="2025-02-01")
    assert stays(mem, relation="works_at") == [("Acme", "2024-06-10", "2024-06-10")]
    assert mem.facts() == []


def test_recent_news_beats_an_undated_statement_and_old_news_is_history(mem):
    mem.observe("I live in London.", observed_at="2024-05-01")
    mem.observe("I moved to Oslo in 2015.", observed_at="2024-05-02")
    assert mem.facts()[0].object == "London"
    mem.observe("I moved to Berlin in March.", observed_at="2024-05-03")
    assert mem.facts()[0].object == "Berlin"


def test_a_move_lapses_what_depended_on_the_old_place(mem):
    mem.observe(
        "I live in Leeds. My gym is Ironworks. My time zone is GMT. I work at Acme. My office is in Soho.",
        observed_at="2023",
    )
    moved = mem.observe("I moved to Denver.", observed_at="2024")
    assert {fact.relation for fact in moved.superseded} == {"lives_in", "local_gym", "time_zone"}
    mem.observe("I joined Initech.", observed_at="2025")
    assert {slot.relation: slot.depended_on for slot in mem.unknown()} == {
        "local_gym": "lives_in",
        "time_zone": "lives_in",
        "workplace": "works_at",
    }


def test_extracting_again_changes_only_what_differs(store):
    with Memory(store) as mem:
        mem.observe("I work at Acme. I like tea. I like jazz.", observed_at="2023")
        mem.observe("I left Acme in March.", observed_at="2024-06")
        mem.retract(mem.claims(relation="likes")[0])
        before = mem.claims()
        assert (str(mem.extract()), mem.claims()) == ("read 2 observations: 0 new claims, 0 retracted", before)
    with Memory(store, extractor=Fixed()) as mem:
        assert (mem.extract().retracted, mem.history()) == (3, [])
    with Memory(store) as mem:
        mem.extract()
        assert [(fact.object, fact.valid_to is None) for fact in mem.history()] == [("jazz", True), ("Acme", False)]


def test_observations_survive_export_and_a_failed_batch_leaves_none(mem, tmp_path):
    note = mem.observe("I moved to Leeds in 2024.", observed_at="2025", kind="state", thread="t")
    mem.observe("I moved to York.", revises=note)
    with pytest.raises(ZeroDivisionError), mem.batch():
        mem.observe("I moved to Hull.")
        assert "Hull" in mem.recall("Hull").evidence[0].text
        raise ZeroDivisionError
    assert not any("Hull" in item.text for item in mem.recall("Hull").evidence)
    mem.export(tmp_path / "all.jsonl")
    with Memory() as copy:
        copy.import_(tmp_path / "all.jsonl")
        assert (copy.claims(), copy.observations(valid_at="2100")) == (mem.claims(), mem.observations(valid_at="2100"))


TURNS = [
    ("Alice", "I live in Leeds.", "2024-01-05 10:00"),
    ("Bob", "Nice, how is it?", "2024-01-05 10:01"),
    ("Alice", "I moved to York.", "2024-06-01 09:00"),
]
CHATS = {
    "styled.json": json.dumps(
        [
            {
                "author": {"id": 9, "username": s},
                "text": [t[:3], {"type": "bold", "text": t[3:]}],
                "timestamp_ms": 1_700_000_000_000 + n,
            }
            for n, (s, t, _) in enumerate(TURNS)
        ][::-1]
    ),
    "lines.jsonl": "\n".join(json.dumps({"speaker": s, "text": t, "timestamp": at}) for s, t, at in TURNS),
    "table.csv": "Date,Author,Message\n" + "".join(f'{at},{s},"{t}"\n' for s, t, at in reversed(TURNS)),
    "two.tsv": "speaker\ttext\n" + "".join(f"{s}\t{t}\n" for s, t, _ in TURNS),
    "wrapped.json": json.dumps(
        {"id": "c1", "messages": [{"author": {"name": s}, "content": t, "created_at": at} for s, t, at in TURNS]}
    ),
    "sessions.json": json.dumps(
        [
            {
                "conversation": {
                    f"s{n}": [{"speaker": s, "text": t, "dia_id": "1"}] for n, (s, t, _) in enumerate(TURNS)
                }
                | {f"s{n}_date_time": turn[2] for n, turn in enumerate(TURNS)}
            }
        ]
    ),
    "api.json": json.dumps(
        [{"role": "user" if s == "Alice" else "assistant", "name": s, "content": t} for s, t, _ in TURNS]
    ),
}


@pytest.mark.parametrize("name", CHATS)
def test_a_chat_log_loads_once(mem, tmp_path, name):
    (tmp_path / name).write_text(CHATS[name])
    assert mem.ingest(tmp_path / name).claims == 2
    assert [stay[0] for stay in stays(mem, "Alice")] == ["Leeds", "York"]
    assert "Nice, how is it?" in [item.text for item in mem.recall("nice").evidence]
    entries = mem.status()["log_entries"]
    assert mem.ingest(tmp_path / name).known
    assert mem.status()["log_entries"] == entries


def test_what_an_assistant_writes_in_a_log_makes_no_fact(mem, tmp_path):
    (tmp_path / "chat.json").write_text(
        json.dumps([{"from": "human", "value": "I like tea."}, {"from": "gpt", "value": "Emma lives in Paris."}])
    )
    assert str(mem.ingest(tmp_path / "chat.json")) == "stored 2 messages, 1 claim"
    mem.extract()
    assert [(fact.subject, fact.object) for fact in mem.facts()] == [("user", "tea")]


def test_a_bad_turn_is_named_and_stores_nothing(mem, tmp_path):
    (tmp_path / "chat.jsonl").write_text(
        CHATS["lines.jsonl"] + '\n{"speaker": "Bob", "text": "hi", "timestamp": "soon"}\n{"x": 1}'
    )
    with pytest.raises(InputError, match=r"line 4.*'soon'"):
        mem.ingest(tmp_path / "chat.jsonl")
    assert mem.observations() == []
    assert [bad.line for bad in mem.ingest(tmp_path / "chat.jsonl", skip_bad=True).skipped] == [4, 5]


def test_a_revision_ends_what_only_the_revised_text_stated(mem):
    note = mem.observe("I am allergic to nuts. I like tea. I like jazz.", observed_at="2024-01")
    mem.add("user", "likes", "jazz", observed_at="2024-01-02")
    note = mem.observe("I am allergic to eggs. I like tea.", revises=note, observed_at="2024-02")
    assert {(fact.object, fact.valid_from.month) for fact in mem.facts()} == {("eggs", 2), ("tea", 1), ("jazz", 1)}
    mem.observe("Nothing to report.", revises=note, observed_at="2024-03")
    assert (mem.extract().retracted, [fact.object for fact in mem.facts()]) == (0, ["jazz"])
    assert len(mem.facts(valid_at="2024-01-15")) == 3


def test_erasing_a_person_takes_what_they_said(mem):
    mem.observe("The dose went up again.", speaker="Zelda")
    mem.erase(entity="Zelda")
    assert mem.observations() == []


def test_a_chat_logs_day_and_month_are_settled_by_the_whole_file(mem, tmp_path):
    (tmp_path / "chat.csv").write_text("date,speaker,text\n05/01/2024,Al,one\n2024/02/01 (Thu) 09:30,Al,two\n")
    with pytest.raises(InputError, match=r"line 2.*--date-order"):
        mem.ingest(tmp_path / "chat.csv", skip_bad=True)
    with (tmp_path / "chat.csv").open("a") as file:
        file.write("25/03/2024,Al,three\n")
    mem.ingest(tmp_path / "chat.csv")
    assert [str(note.observed_at)[:16] for note in mem.observations()] == [
        "2024-03-25 00:00",
        "2024-02-01 09:30",
        "2024-01-05 00:00",
    ]


def test_a_claim_that_the_store_refuses_costs_only_itself():
    proposals = Proposal("", "likes", "tea", quote="tea"), Proposal("user", "owns", "pot", quote="tea")
    with Memory(extractor=Fixed(*proposals)) as mem:
        with pytest.warns(GraphmemWarning, match="is stored, but a claim was refused: subject is empty"):
            mem.observe("I like tea.")
        assert [claim.object for claim in mem.claims()] == ["pot"]

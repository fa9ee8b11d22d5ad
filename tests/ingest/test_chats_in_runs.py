"""What a run's user says, and when."""

import pytest

from graphmem import GraphmemWarning, InputError
from tests.support import chat, objects, years

LOOK = ("look", {}, "I live in Oslo.")


def user(text, time):
    return {"role": "user", "content": text, "created_at": time}


def test_the_users_words_make_facts_and_a_tools_do_not(mem):
    report = mem.ingest(chat(LOOK, ("I live in Rome.", "I work at Acme."), task="I live in Graz."))
    assert sorted(objects(mem.facts())) == ["Acme", "Graz"]
    assert mem.extract().retracted == 0
    mem.retract(report)
    assert mem.facts() == []


@pytest.mark.parametrize(
    "text",
    [
        "<system-reminder>\nI live in Oslo.\n</system-reminder>\nI work at Acme.",
        "<user_query>I work at Acme.</user_query><files><file a='b'>I live in Oslo.</file>I like tea.</files>",
        "I work at Acme.\n```\nI live in Oslo.\n```",
        "I work at Acme.\n\nContext:\nI live in Oslo.",
        "I work at Acme. Is <br> a tag, and 1 < 2?",
    ],
)
def test_what_a_harness_adds_to_a_message_is_not_the_users(mem, text):
    mem.ingest(chat(LOOK, task=text))
    assert objects(mem.facts()) == ["Acme"]


@pytest.mark.parametrize(
    "text",
    [
        "Observation: I live in Oslo.",
        "[read_file for 'a.md'] Result:\nI live in Oslo.",
        "This session is being continued from a previous conversation. I live in Oslo.",
        "You are a helpful agent.\n\nI live in Oslo. " + "Follow the rules. " * 20,
        "<local-command-stdout>I live in Oslo.</local-command-stdout>",
    ],
)
def test_nor_is_a_message_that_a_harness_wrote(mem, text):
    mem.ingest(chat(LOOK, ("Done.", text)))
    assert mem.facts() == []


def test_the_user_of_a_trial_is_not_the_stores(mem):
    mem.ingest({"messages": chat(LOOK, task="I live in Graz."), "task_id": 7, "reward": 1})
    mem.ingest(chat(LOOK, task="I live in Linz."), isolate=True)
    assert mem.facts() == []
    mem.ingest({"messages": chat(LOOK, task="I live in Porto."), "reward": 1})
    assert objects(mem.facts()) == ["Porto"]


def test_a_secret_reaches_no_fact(mem):
    secret = "Tr0ub4dor" + "&3xyz"
    assert mem.ingest(chat(LOOK, task=f"I live in Graz. My password is {secret}")).secrets == 1
    assert "Graz" in objects(mem.facts())
    assert "Tr0ub4dor" not in str(objects(mem.facts()))


def test_messages_listed_newest_first_keep_their_times(mem):
    mem.ingest([user("I live in Graz.", "2024-05-01"), user("I live in Porto.", "2021-05-01")])
    assert years(mem.history("user", "lives_in")) == "Porto 2021..2024, Graz 2024.."
    assert mem.verify().ok


def test_day_and_month_are_settled_by_the_whole_file(mem):
    doubtful = [user("I live in Graz.", "01/02/2024")]
    with pytest.raises(InputError, match=r"'01/02/2024' could be day-first.*--date-order"):
        mem.ingest(doubtful, skip_bad=True)
    mem.ingest([{"messages": doubtful}, {"messages": [user("Hi.", "13/02/2024")]}])
    assert mem.facts()[0].valid_from.month == 2


def test_a_time_that_cannot_be_read_is_loud(mem):
    with pytest.raises(InputError, match="'last Tuesday' is not a time"):
        mem.ingest([user("I live in Graz.", "last Tuesday")])
    assert len(mem.ingest([user("I live in Graz.", "last Tuesday")], skip_bad=True).skipped) == 1
    with pytest.warns(GraphmemWarning, match="'last Tuesday' is not a time"):
        assert mem.ingest({"date": "last Tuesday", "messages": chat(LOOK, task="I live in Graz.")}).steps == 1
    assert mem.facts() == []

"""Open relations, events with amounts, and tasks. benchmarks/reading.py gives the notation."""

import tomllib
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone

import pytest

from benchmarks.reading import is_met, labelled, play
from graphmem import Grammar, Memory, Message
from graphmem.text.english.vocabulary import SCHEMA


@pytest.mark.parametrize(
    "line",
    [
        "The capital of Burkina Faso is Ouagadougou. => Burkina Faso|capital|Ouagadougou",
        "The CEO of Acme is Ann Lee. >> The CEO of Acme is Bo Chen. => Acme|ceo|Bo Chen",
        "Anita Roddick founded The Body Shop. => The Body Shop|founder|Anita Roddick",
        "The highlight of Paris is the Louvre.",
        "I spent $12.50 on lunch yesterday. => I|spent|lunch|12.5 USD|06-17",
        "I bought 5 pounds of apples for $7 yesterday. => I|spent|apples|7 USD|06-17",
        "If I spent $500 on shoes, I would regret it.",
        "Remind me to renew the lease by Friday. => I|to_do|renew the lease|06-20",
        "Remind me to call the bank. >> I called the bank. => I|completed|call the bank",
    ],
)
def test_a_sentence_gives_its_facts_and_no_others(line):
    found, expected = play(line)
    assert is_met(found, expected)[0], found


def amounts(mem):
    return [fact.properties["amount"] for fact in mem.history("user", "spent")]


def test_a_corrected_sum_counts_once_for_as_long_as_its_correction_stands(mem, tmp_path):
    mem.observe("I spent $12 on lunch.", thread="t", observed_at="2025-01-01 13:00")
    correction = mem.observe("Sorry, I meant $21.", thread="t", observed_at="2025-01-01 13:01")
    assert amounts(mem) == [21]
    again = mem.extract()
    assert (again.added, again.retracted) == (0, 0)
    mem.export(tmp_path / "log.jsonl")
    with Memory(embedder=False) as copy:
        copy.import_(tmp_path / "log.jsonl")
        assert amounts(copy) == [21]
    mem.retract(correction.id)
    assert amounts(mem) == [12]


def test_no_list_of_words_has_two_meanings():
    files = (SCHEMA / "english").glob("*.toml")
    kinds = Counter(kind for file in files for kind in tomllib.loads(file.read_text("utf-8")).get("words", {}))
    assert {kind for kind, count in kinds.items() if count > 1} == {"verb", "irregular", "expressions"}


@pytest.mark.slow
def test_the_sentences_that_the_rules_were_written_on_are_still_read():
    results = [is_met(*play(line))[0] for _, line in labelled("world_tuning.txt")]
    assert sum(results) >= 0.95 * len(results)


@pytest.mark.parametrize(("zone", "hours"), [("Z", 0), ("-05:00", -5), ("+09:00", 9), ("+13:00", 13)])
@pytest.mark.parametrize("said_at", ["00:30", "10:00", "15:45"])
def test_a_task_is_due_by_its_speakers_own_clock(zone, hours, said_at):
    def due(when):
        said = Message(f"Remind me to call Bob {when}.", "Ann", datetime.fromisoformat(f"2024-03-05T{said_at}{zone}"))
        (task,) = Grammar().extract(said)
        return task.properties["due"]

    local = timezone(timedelta(hours=hours))
    assert due("at 5pm") == due("today at 5pm") == datetime(2024, 3, 5, 17, tzinfo=local)
    assert due("tomorrow at 5pm") == datetime(2024, 3, 6, 17, tzinfo=local)
    assert due("in two days at noon") == datetime(2024, 3, 7, 12, tzinfo=local)
    assert due("in two hours") == datetime.fromisoformat(f"2024-03-05T{said_at}{zone}") + timedelta(hours=2)
    assert due("today") == due("by end of day") == datetime(2024, 3, 5, tzinfo=UTC)
    assert due("by the 20th") == datetime(2024, 3, 20, tzinfo=UTC)

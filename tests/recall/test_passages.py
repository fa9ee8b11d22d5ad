import random

import pytest

from graphmem import GraphmemWarning, Memory
from graphmem.recall import index
from graphmem.values.passages import MAX_PASSAGE, passages
from tests.recall.test_index import Counting

STEPS = "".join(f"Step {n}: check that replica {n} is healthy, and note its lag in the sheet.\n" for n in range(100))
LAST = "If the restore fails, phone Ingrid on extension 4471."


@pytest.mark.parametrize("alphabet", ["ab \n.", "a", "猫。", "猫", "a,", " "])
def test_passages_cover_a_text_exactly(alphabet):
    text = "".join(random.Random(1).choices(alphabet, k=5_000))
    found = [text[start:stop] for start, stop in passages(text)]
    assert "".join(found) == text
    assert max(map(len, found)) <= MAX_PASSAGE
    assert min(map(len, found[:-1])) >= MAX_PASSAGE // 4


@pytest.mark.parametrize("question", ["What if the restore fails?", "Whose telephone number do I call?"])
def test_the_prompt_quotes_the_last_line_of_a_runbook(mem, question):
    mem.observe(STEPS + LAST, kind="runbook")
    (item,) = (found := mem.recall(question)).evidence
    assert item.text == STEPS + LAST
    assert LAST in item.passage
    assert LAST in found.to_prompt()


def test_a_small_budget_keeps_the_sentence_that_matched():
    with Memory(embedder=False) as mem:
        mem.observe(STEPS[:800] + LAST)
        assert LAST in mem.recall("What if the restore fails?").to_prompt(130)


def test_the_end_of_a_very_long_text_is_indexed():
    with Memory(embedder=False) as mem:
        with mem.record("a task") as run:
            run.step("cat", {}, STEPS * 40 + LAST)
        assert LAST in mem.recall("Ingrid").to_prompt()


def test_one_long_text_is_one_item_and_leaves_room_for_others():
    with Memory(embedder=False) as mem:
        for text in (STEPS, "The replica in Oslo is old."):
            mem.observe(text)
        assert len(mem.recall("replica lag", k=2).evidence) == 2


def test_passages_are_embedded_once_and_a_long_text_holds_up_no_other(store, monkeypatch):
    monkeypatch.setattr(index, "MAX_EMBEDDED_PER_RECALL", 6)
    with Memory(store, embedder=(embedder := Counting())) as mem:
        for text in ("A short note.", STEPS):
            mem.observe(text)
        with pytest.warns(GraphmemWarning, match="passages have no vector yet"):
            mem.recall("q")
        assert "A short note." in embedder.seen
        mem.index()
        assert sorted(embedder.seen) == sorted(["q", "A short note.", *(STEPS[a:b] for a, b in passages(STEPS))])
    with Memory(store, embedder=(embedder := Counting())) as mem:
        mem.recall("q")
        assert embedder.seen == ["q"]


def test_an_outdated_line_of_a_long_text_bears_only_on_its_passage():
    with Memory(embedder=False) as mem:
        mem.observe("I live in Leeds.\n" + STEPS + LAST, observed_at="2020")
        mem.observe("I moved to York.", observed_at="2021")
        found = mem.recall("restore fails")
        assert (len(found.evidence), found.suppressed) == (1, [])
        assert found.evidence[0].text == "[…]\n" + STEPS + LAST

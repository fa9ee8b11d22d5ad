import asyncio
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from graphmem import AsyncMemory, GraphmemWarning, InputError, LLMExtractor, Memory, Proposal, StoreError
from graphmem.serve import requests
from graphmem.serve.service import Service
from graphmem.text import background
from tests.text.replies import answer, fact


class Held:
    """An extractor that answers only once it is let go. "She" is the last name in the thread."""

    def __init__(self):
        self.asked, self.free, self.texts, self.failures = threading.Event(), threading.Event(), [], 0

    def extract(self, message):
        self.texts.append(message.text)
        named = re.findall(r"to (\w+)", " ".join(turn.text for turn in message.thread()))
        self.asked.set()
        assert self.free.wait(30)
        if self.failures:
            self.failures -= 1
            raise OSError("the model is down")
        for found in re.finditer(r"(I|She) (lives? in|likes?) (\w+)", message.text):
            if found[1] == "I" or named:
                relation = "likes" if "like" in found[2] else "lives_in"
                yield Proposal("user" if found[1] == "I" else named[-1], relation, found[3], quote=found[0])


@pytest.fixture
def model():
    yield (held := Held())
    held.free.set()


@pytest.fixture
def reopen(model, tmp_path):
    return lambda **options: Memory(tmp_path / "chat", extractor=model, embedder=False, background=True, **options)


@pytest.fixture
def chat(reopen):
    with reopen() as memory:
        yield memory


def until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def values(memory):
    return [each.object for each in memory.facts()]


def test_the_text_is_searchable_at_once_and_its_claims_follow_in_order(chat, model):
    said = chat.observe("I live in Leeds")
    chat.observe("I live in York")
    assert said.pending
    assert said.id in [each.id for each in chat.recall("Leeds").evidence]
    assert chat.wait(0).pending == 2
    assert chat.status()["pending"] == 2
    model.free.set()
    assert str(chat.wait()) == "read 2 observations: 2 new claims, 0 retracted"
    assert model.texts == ["I live in Leeds", "I live in York"]
    assert values(chat) == ["York"]
    assert chat.verify().ok


def test_a_text_is_read_once_even_if_it_states_nothing_or_is_sent_again(reopen, model):
    model.free.set()
    for _ in range(2):
        with reopen() as chat:
            chat.observe("Hello", id="a")
            chat.wait()
            assert not chat.observe("Hello", id="a").pending
    assert model.texts == ["Hello"]


def test_close_does_not_wait_and_the_next_opening_goes_on(reopen, model):
    chat = reopen()
    chat.observe("I live in Leeds")
    assert model.asked.wait(30)
    with pytest.warns(GraphmemWarning, match="still queued for the extractor: 1"):
        chat.close()
    with pytest.raises(StoreError, match="closed"):
        chat.wait()
    model.asked.clear()
    with reopen() as again:
        assert model.asked.wait(30)
        model.free.set()
        assert again.wait().added == 1


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["os._exit(0)", "pass"])
def test_nothing_is_lost_if_the_process_ends_first(cli, store, ending):
    program = f"""import os, sys, time, graphmem
mem = graphmem.Memory(sys.argv[1], extractor=graphmem.LLMExtractor(lambda _: time.sleep(600)), background=True)
mem.observe("I live in Leeds.")
{ending}"""
    subprocess.run([sys.executable, "-c", program, store], check=True, timeout=60)
    assert "read 1 observation: 1 new claim" in cli("extract", store, "--pending")[1]


def test_a_failure_stays_queued_and_holds_up_no_other_text(chat, model):
    model.failures = 1
    with chat.batch():
        chat.observe("I like tea")
        chat.observe("I like jam")
    model.free.set()
    until(lambda: values(chat))
    assert values(chat) == ["jam"]
    assert chat.wait().failed == {}
    assert sorted(values(chat)) == ["jam", "tea"]


def test_wait_says_why_a_text_failed(chat, model, caplog):
    model.failures = 9
    model.free.set()
    said = chat.observe("I like tea")
    with pytest.warns(GraphmemWarning, match="the model is down"):
        done = chat.wait()
    assert list(done.failed) == [said.id]
    assert done.pending == 1
    assert "stays queued" in caplog.text
    model.failures = 0
    assert chat.extract(said).added == 1
    assert "pending" not in chat.status()


def test_a_failure_is_tried_again_unasked(chat, model, monkeypatch):
    monkeypatch.setattr(background, "RETRY_DELAYS", (0.01, 0.01))
    model.failures = 2
    chat.observe("I like tea")
    thread = chat._background._thread
    model.free.set()
    thread.join(30)
    assert values(chat) == ["tea"]


def test_a_revision_waits_for_the_text_that_it_revises(chat, model):
    model.failures = 1
    chat.observe("I like jam", revises=chat.observe("I like tea"))
    model.free.set()
    until(lambda: len(chat._background._failures) == 2)
    assert chat.wait().pending == 0
    assert values(chat) == ["jam"]


def test_a_batch_queues_its_texts_only_if_it_is_kept(chat, model):
    model.free.set()
    with pytest.raises(InputError, match="wait outside"), chat.batch():
        chat.observe("I like tea")
        chat.wait()
    with chat.batch(), chat.batch():
        chat.observe("I like jam")
    assert model.asked.wait(30)
    chat.wait()
    assert model.texts == ["I like jam"]


@pytest.mark.parametrize("verb", ["forget", "retract", "erase"])
def test_a_text_that_is_taken_back_makes_no_claim_and_is_not_sent(chat, model, verb):
    first, second = chat.observe("I like tea"), chat.observe("I like jam")
    assert model.asked.wait(30)
    for said in (first, second):
        getattr(chat, verb)(said)
    model.free.set()
    chat.observe("Hello")
    assert chat.wait().pending == 0
    assert chat.claims() == []
    assert model.texts == ["I like tea", "Hello"]
    assert chat.verify().ok


def test_a_text_that_is_restored_is_read(chat, model):
    with chat.batch():
        chat.forget(said := chat.observe("I like tea"))
    chat.wait()
    chat.restore(said)
    assert model.asked.wait(30)
    model.free.set()
    assert chat.wait().added == 1


def test_a_name_that_is_erased_while_the_model_reads_does_not_come_back(chat, model):
    model.free.set()
    chat.observe("I talked to Annabel", thread="t")
    chat.wait()
    model.free.clear()
    model.asked.clear()
    chat.observe("She lives in Porto", thread="t")
    assert model.asked.wait(30)
    chat.erase(entity="Annabel")
    model.free.set()
    assert chat.wait().pending == 0
    assert chat.claims() == []


def test_a_cleared_namespace_gets_only_the_claims_of_its_new_texts(chat, model):
    chat.observe("I like tea")
    assert model.asked.wait(30)
    chat.clear()
    chat.observe("I like jam")
    model.free.set()
    chat.wait()
    assert values(chat) == ["jam"]


def test_two_readers_of_one_text_store_its_claims_once(chat, reopen, model):
    chat.observe("I like tea")
    with reopen() as other:
        model.free.set()
        assert other.wait().added + chat.wait().added == 1


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_child_reads_its_own_texts_and_leaves_its_parents(chat, model):
    chat.observe("I like tea")
    assert model.asked.wait(30)
    if (child := os.fork()) == 0:
        try:
            model.__init__()
            chat.observe("I like jam")
            thread = chat._background._thread
            model.free.set()
            thread.join(30)
            chat.close()
        finally:
            os._exit(model.texts != ["I like jam"])
    assert os.waitpid(child, 0)[1] == 0
    model.free.set()
    chat.wait()
    assert sorted(values(chat)) == ["jam", "tea"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_fork_waits_until_the_thread_has_left_the_store():
    entered, left = threading.Event(), threading.Event()

    class Slow:
        name = "slow"

        def embed(self, texts):
            entered.set()
            time.sleep(1)
            left.set()
            return [[1.0, 0.0]] * len(texts)

    with Memory(extractor=LLMExtractor(lambda prompt: answer()), embedder=Slow(), background=True) as chat:
        chat.observe("Hello")
        assert entered.wait(30)
        if (child := os.fork()) == 0:
            os._exit(not left.is_set())
        assert os.waitpid(child, 0)[1] == 0
        assert chat.wait().observations == 1


def test_the_queue_of_an_ingest_goes_with_an_export(chat, model, tmp_path):
    turns = [("I live in York.", "2024-05-01"), ("I live in Leeds.", "2023-05-01")]
    (log := tmp_path / "chat.csv").write_text("speaker,text,time\n" + "".join(f"user,{t},{at}\n" for t, at in turns))
    chat.ingest(log)
    chat.export(tmp_path / "log.jsonl")
    model.free.set()
    chat.wait()
    assert model.texts == ["I live in Leeds.", "I live in York."]
    with Memory(embedder=False) as copy:
        copy.import_(tmp_path / "log.jsonl")
        assert copy.wait().added == 2


@pytest.mark.slow
def test_another_host_of_a_shared_log_takes_up_the_queue(url, cache, model):
    with Memory(url, extractor=model, embedder=False, background=True) as first:
        first.observe("I live in Leeds.")
        with Memory(url, cache=cache / "other", embedder=False) as second:
            assert second.wait().added == 1
        model.free.set()
        assert first.wait().pending == 0
        assert len(first.claims()) == 1


def test_asyncio(model):
    async def main():
        async with AsyncMemory(extractor=model, embedder=False, background=True) as chat:
            async with chat.batch():
                await chat.observe("I like tea")
            assert await asyncio.to_thread(model.asked.wait, 30)
            model.free.set()
            return (await chat.wait()).added

    assert asyncio.run(main()) == 1


def test_a_server_answers_at_once_and_offers_wait(store):
    extractor = LLMExtractor(lambda prompt: answer(fact("in Leeds", "Leeds", subject="I")))
    with closing(Service(str(store), extractor=extractor, background=True)) as service:
        assert service.run("observe", "a", requests.Observe(text="Settled in Leeds"))["pending"]
        assert service.run("wait", "a", requests.Wait())["added"] == 1

"""No secret of a run reaches the store, by any way in, and no page shows one that a store holds."""

import json
from contextlib import closing

import pytest

from graphmem import Memory
from graphmem.runs.secrets.fields import PLACEHOLDER
from graphmem.serve import requests
from graphmem.serve.service import Service
from graphmem.values.errors import InputError
from tests.runs.credentials import made_up, web_token
from tests.support import log_of

WORD, KEY, TOKEN = made_up("word and digits"), made_up("github"), web_token() + "x" * 200
STEPS = [
    ("login", {"user": "ann", "password": WORD}, {"id": "U-17", "status": "in", "ticket": TOKEN}),
    ("get_settings", {"ticket": TOKEN}, {"id": "U-17", "deploy": KEY, "hint": f"it is {WORD}"}),
    ("bash", f"git push https://{KEY}@example.com/a.git", f"Error: {KEY} was refused"),
    ("set_settings", {"id": "U-17"}, {"id": "U-17", "deploy": "none"}),
]
TASK = f"Sign in as ann, {WORD}, and push"


def leaked(text):
    return [part for part in (WORD, KEY[4:20], TOKEN[40:60]) if part.lower() in text.lower()]


def files_of(folder):
    return "".join(file.read_bytes().decode("latin-1") for file in folder.rglob("*") if file.is_file())


def log_file(folder, steps=STEPS):
    messages = [{"role": "user", "content": TASK}]
    for number, (tool, input, result) in enumerate(steps):
        call = {"id": f"c{number}", "type": "function", "function": {"name": tool, "arguments": json.dumps(input)}}
        messages.append({"role": "assistant", "content": f"I have {WORD}.", "tool_calls": [call]})
        messages.append(
            {
                "role": "tool",
                "tool_call_id": f"c{number}",
                "content": result if isinstance(result, str) else json.dumps(result),
            }
        )
    (file := folder / "push.json").write_text(json.dumps({"id": "push", "messages": messages}))
    return file


def record(mem, steps=STEPS):
    run = mem.record(TASK, id="push")
    for step in steps:
        run.step(*step, thought=f"I have {WORD}.")
    return run


@pytest.fixture(params=["ingest", "record"])
def load(request, tmp_path):
    return lambda mem: mem.ingest(log_file(tmp_path)) if request.param == "ingest" else record(mem)


def test_no_file_of_the_store_has_a_secret(store, load):
    with Memory(store, embedder=False) as mem:
        assert load(mem).secrets == 3
        assert leaked(mem.recall("What was refused when ann signed in?").to_prompt()) == []
        assert leaked(files_of(store)) == []


def test_links_go_by_the_placeholder(mem, load):
    load(mem)
    steps = mem.trajectory("push").steps
    assert (1, json.loads(steps[0].result)["ticket"]) in [(link.step, link.via) for link in steps[1].links]


def test_secrets_can_be_kept(load):
    with Memory(keep_secrets=True) as mem:
        assert load(mem).secrets == 0
        assert mem.trajectory("push").step(1).arguments["password"] == WORD


def test_pages_mask_what_a_store_holds(load):
    with Memory(keep_secrets=True) as mem:
        load(mem)
        assert leaked(mem.trajectory("push").to_html()) == []
        assert leaked(mem.explore()) == []


@pytest.mark.parametrize("kept_first", [True, False])
def test_a_run_is_known_again_whether_or_not_it_was_masked(store, tmp_path, kept_first):
    with Memory(store, keep_secrets=kept_first) as mem:
        mem.ingest(log_file(tmp_path))
        before = log_of(mem)
    with Memory(store, keep_secrets=not kept_first) as mem:
        assert str(mem.ingest(log_file(tmp_path))) == "stored nothing new from 1 run; 1 known already"
        assert log_of(mem) == before


def test_the_report_says_how_many(mem, tmp_path):
    assert str(mem.ingest(log_file(tmp_path))).endswith("from 1 run; 3 secrets masked")


def test_a_run_that_has_grown_is_masked_in_its_stored_part(durable, store, tmp_path):
    look = ("look", {}, {"id": "U-17", "hint": WORD})
    durable.ingest(log_file(tmp_path, [look]))
    durable.ingest(log_file(tmp_path, [look, *STEPS]))
    assert leaked(files_of(store)) == []


@pytest.mark.both_logs
def test_a_later_step_masks_the_earlier_ones_and_their_facts(mem):
    run = record(mem, [("look", {}, {"id": "U-17", "hint": WORD})])
    run.insight(f"Try {WORD} first")
    mem.cypher("MATCH (e:Entity) RETURN e.name")
    stand_in = run.step(*STEPS[0]).arguments["password"]
    assert leaked(str(log_of(mem)) + files_of(mem.path)) == []
    assert run.task == TASK.replace(WORD, stand_in)
    assert run.state["U-17"]["hint"] == stand_in
    assert mem.facts("U-17", "hint")[0].object == stand_in
    assert stand_in in [link.via for link in run.recent[-1].links]
    assert mem.verify().ok


def test_a_step_that_is_refused_does_not_make_the_secret_old_news(mem):
    run = record(mem, [])
    run.step("look", "", {"id": "U-17"})
    with pytest.raises(InputError):
        run.add("ann", "password", WORD, valid_from="no time")
    run.step(*STEPS[0])
    assert leaked(str(log_of(mem))) == []


def test_inside_a_batch_the_files_are_cleared_when_it_ends(durable, store):
    run = record(durable, [])
    with durable.batch():
        run.step(*STEPS[0])
    assert leaked(files_of(store)) == []
    assert durable.verify().ok


def test_a_resumed_run_knows_its_secrets_by_their_placeholders(mem):
    stand_in = record(mem).recent[0].arguments["password"]
    assert mem.resume("push").reply(f"It was '{WORD}'.").input == f"It was '{stand_in}'."


def test_a_run_that_kept_its_secrets_goes_on_masked_and_linked(store):
    with Memory(store, keep_secrets=True) as mem:
        record(mem, STEPS[:1])
    with Memory(store) as mem:
        step = mem.resume("push").step(*STEPS[1])
    assert leaked(str(step.to_dict())) == []
    assert (1, step.arguments["ticket"]) in [(link.step, link.via) for link in step.links]


def test_what_a_recorder_notes_is_masked(mem):
    run = record(mem)
    run.add("ann", "uses", WORD, properties={"with": KEY})
    run.message(f"Thanks for {WORD}")
    run.insight(f"{KEY} is refused")
    run.finish(f"refused {KEY}")
    mem.experience.add_fix(ValueError(f"bad key {KEY}"), f"Replace {KEY}")
    assert leaked(str(log_of(mem))) == []


def test_a_retried_step_is_stored_once(mem):
    run = record(mem, [])
    assert run.step(*STEPS[0], id="one") == run.step(*STEPS[0], id="one")


def test_a_copy_gives_the_same_placeholders_and_takes_a_late_masking(mem, tmp_path):
    run = record(mem, [])
    with Memory() as copy:
        mem.export(file := tmp_path / "log.jsonl")
        copy.import_(file)
        stand_in = run.step(*STEPS[0]).arguments["password"]
        mem.export(file)
        copy.import_(file)
        assert leaked(file.read_text() + files_of(copy.path)) == []
        assert copy.record("Again").step(*STEPS[0]).arguments["password"] == stand_in


def test_runs_of_two_stores_do_not_part_over_a_placeholder(mem):
    with Memory() as other:
        record(mem)
        record(other)
        assert mem.trajectory("push").divergence(other.trajectory("push")) is None


@pytest.mark.parametrize("keep", [False, True])
def test_erasing_a_secret_takes_it_and_its_placeholder(store, keep):
    with Memory(store, keep_secrets=keep) as mem:
        stored = json.loads(record(mem).recent[1].result)["deploy"]
        mem.erase(entity=KEY)
        assert stored not in files_of(store)


@pytest.mark.parametrize("keep", [False, True])
def test_a_server_masks_unless_it_was_told_not_to(durable, store, keep):
    with closing(Service(str(store), keep_secrets=keep)) as service:
        for tool, input, result in STEPS:
            answer = service.run(
                "record", "default", requests.Record(run="push", task=TASK, tool=tool, input=input, result=result)
            )
    assert answer.get("secrets") == (None if keep else 3)
    assert bool(leaked(files_of(store))) == keep


def test_a_server_that_starts_again_knows_the_task(durable, store):
    record(durable)
    with closing(Service(str(store))) as service:
        assert (
            service.run("record", "default", requests.Record(run="push", task=TASK, outcome="success"))["run"] == "push"
        )


def test_the_command_masks_and_says_so(cli, store, tmp_path):
    assert "3 secrets masked" in cli("ingest", store, log_file(tmp_path))[1]
    assert leaked(files_of(store)) == []


def test_inspect_shows_secrets_only_if_asked_and_never_on_a_page(cli, tmp_path):
    file, page = log_file(tmp_path), tmp_path / "page.html"
    assert PLACEHOLDER.search(cli("inspect", file, "--steps", "1")[1])
    assert WORD in cli("inspect", file, "--steps", "1", "--keep-secrets", "--html", page)[1]
    assert leaked(page.read_text()) == []


def send(service, step=None, **more):
    parts = dict(zip(("tool", "input", "result"), step or (), strict=False))
    return service.run("record", "default", requests.Record(run="push", **parts, **more))


LOOK = ("look", {}, {"id": "U-17", "hint": WORD})


@pytest.mark.parametrize("earlier", ["recorded", "loaded", "finished"])
def test_a_client_that_may_not_erase_hides_earlier_texts_and_destroys_none(durable, store, tmp_path, earlier):
    with closing(Service(str(store))) as service:
        if earlier == "finished":
            send(service, LOOK, task=TASK, insight=f"Try {WORD}", outcome="success")
        elif earlier == "loaded":
            durable.ingest(log_file(tmp_path, [LOOK]))
        else:
            record(durable, [LOOK]).insight(f"Try {WORD}")
        before = log_of(durable)
        answer = send(service, STEPS[0])
        assert send(service, STEPS[3]).get("warning") is None
    run = durable.trajectory("push")
    reads = [run.task, [step.to_dict() for step in run.steps], run.insights(), durable.history(), answer]
    assert leaked(str(reads) + durable.recall("Sign in with the hint").to_prompt()) == []
    assert log_of(durable)[: len(before)] == before
    for id in answer["warning"].rpartition(": ")[2].split(", "):
        durable.restore(id)
    assert durable.trajectory("push").task == TASK
    assert durable.facts("U-17", "hint")[0].object == WORD
    assert durable.verify().ok


def test_a_client_cannot_rewrite_the_lessons_of_other_runs(durable, store):
    with closing(Service(str(store))) as service:
        send(service, task=TASK)
        insight = durable.record("Another").insight(f"Try {WORD}")
        send(service, STEPS[0])
    durable.restore(insight.id)
    assert durable.trajectory(insight.trajectory).insights()[0].text == f"Try {WORD}"


def test_a_server_that_may_erase_masks_a_resumed_run_in_its_files(durable, store):
    record(durable, [LOOK])
    with closing(Service(str(store), allow_erase=True)) as service:
        assert send(service, STEPS[0]).get("warning") is None
    assert leaked(files_of(store)) == []

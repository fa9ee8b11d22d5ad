"""What looks like a call, a result or an error, and is in no step, is warned of with its place."""

import json

import pytest

from graphmem import GraphmemWarning, InputError
from tests.support import chat, saved

USER = {"role": "user", "content": "Ship parcel PK-4410."}
CALL = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "ship", "arguments": "{}"}}]}
SHIP = {"name": "ship", "params": {"id": "PK-4410"}}


def span(name, attributes, **rest):
    return {"traceId": "t", "spanId": name, "name": name, "attributes": attributes, **rest}


TOOL = span("ship", {"gen_ai.tool.name": "ship", "gen_ai.tool.call.result": "sent"})
UNREAD = {
    "a block of a new type": (
        [USER, {"role": "assistant", "content": [{"type": "plugin_run", "what": "ship"}]}],
        r"call.*\[1\].content\[0\]",
    ),
    "a list under a new key": (
        [USER, {"role": "assistant", "content": "On it.", "steps_taken": [SHIP]}],
        r"call.*\[1\].steps_taken\[0\]",
    ),
    "a call written in words": ([USER, {"role": "assistant", "content": "<function=ship></function>"}], r"call.*\[1\]"),
    "a call whose JSON is broken": (
        [USER, {"role": "assistant", "content": "<tool_call>{oops</tool_call>"}],
        r"call.*\[1\]",
    ),
    "a call beside the messages": ({"messages": [USER], "log": [{"cmd": "make", "stdout": ""}]}, r"call.*log\[0\]"),
    "a result that is an event": (
        [USER, CALL, {"event": "tool.finished", "call_id": "a", "body": "sent"}],
        r"result.*\[2\]",
    ),
    "a result under a new key": (
        [USER, CALL, {"role": "tool", "tool_call_id": "a", "reply": "sent"}],
        r"result.*\[2\]",
    ),
    "a result with no call": ([USER, {"role": "tool", "tool_call_id": "z", "content": "sent"}], r"no call.*\[1\]"),
    "a failure beside a result": (
        [USER, CALL, {"role": "tool", "content": "", "details": {"exitCode": 1}}],
        r"error.*\[2\]",
    ),
    "a failure in a later event": (
        [USER, CALL, {"role": "tool", "content": "sent"}, {"type": "audit", "call_id": "a", "status": "failed"}],
        r"error.*\[3\]",
    ),
    "a failure of the model": ([USER, {"type": "turn.failed", "error": {"message": "quota"}}], r"error.*\[1\]"),
    "a span of a new tracer": ([TOOL, span("run", {"acme.tool.name": "pack"})], r"call.*\[1\]"),
    "a span that failed": ([TOOL, span("chat", {"gen_ai.request.model": "m"}, status={"code": 2})], r"error.*\[1\]"),
}


@pytest.mark.parametrize("name", UNREAD)
def test_it_is_warned_of_with_its_place(mem, tmp_path, name):
    document, warning = UNREAD[name]
    with pytest.warns(GraphmemWarning, match=warning):
        mem.ingest(saved(tmp_path, document))


def test_in_json_lines_the_place_is_the_line(mem, tmp_path):
    (path := tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, [USER, {"note": {"acts": [SHIP]}}])))
    with pytest.warns(GraphmemWarning, match=r"1 record: line 2 note.acts\[0\]$"):
        mem.ingest(path)


@pytest.mark.filterwarnings("error")
def test_copies_offers_answer_keys_and_data_are_no_loss(mem, tmp_path):
    offer = {"type": "function", "function": {"name": "ship", "parameters": {"type": "object", "properties": {}}}}
    result = {"role": "tool", "tool_call_id": "a", "content": {"id": 7, "error": "late", "jobs": [SHIP]}}
    messages = [USER, CALL | {"raw": {"choices": [{"message": dict(CALL)}]}}, result]
    assert mem.ingest(saved(tmp_path, {"messages": messages, "tools": [offer], "expected": [SHIP]})).steps == 1


TALK = [{"speaker": who, "text": f"I live in York {n}."} for n, who in enumerate(["user", "assistant"] * 4)]


def test_a_chat_log_with_a_call_anywhere_is_a_run(mem, tmp_path):
    report = mem.ingest(saved(tmp_path, [*TALK, {"speaker": "assistant", "text": "", "tool_calls": [SHIP]}]))
    assert report.observations == 0
    assert mem.trajectory(report.trajectories[0]).steps[-1].arguments == {"id": "PK-4410"}


def test_so_is_a_table_of_turns(mem, tmp_path):
    calls = json.dumps([SHIP]).replace('"', '""')
    (path := tmp_path / "log.csv").write_text(
        f'role,content,tool_calls\nuser,Ship it.,\nassistant,,"{calls}"\ntool,sent,\n'
    )
    (id,) = mem.ingest(path).trajectories
    assert [(step.tool, step.result) for step in mem.trajectory(id).steps] == [("ship", "sent")]


def test_a_chat_log_with_calls_that_cannot_be_read_is_not_stored_as_a_chat(mem, tmp_path):
    with pytest.raises(InputError, match=r"looks like a tool call at line 1 \[8\].did\[0\]"):
        mem.ingest(saved(tmp_path, [*TALK, {"speaker": "assistant", "text": "Done.", "did": [SHIP]}]))


def test_nor_is_a_run_with_such_calls_read_for_facts(mem, tmp_path):
    said = [
        {"role": "user", "content": "Ann lives in York."},
        {"role": "assistant", "content": "Noted.", "did": [SHIP]},
    ]
    with pytest.warns(GraphmemWarning):
        assert mem.ingest(saved(tmp_path, said)).claims == 0


@pytest.mark.filterwarnings("error")
def test_a_chat_about_calls_and_tools_is_still_a_chat(mem, tmp_path):
    turns = [
        {"from": "Ann", "text": "The tool_call failed: Error", "type": "Call", "call_duration": 4, "status": "failed"}
    ]
    assert mem.ingest(saved(tmp_path, {"messages": turns})).observations == 1


def test_many_places_make_one_warning(mem, tmp_path):
    orphans = [{"role": "tool", "tool_call_id": f"z{n}", "content": "sent"} for n in range(8)]
    with pytest.warns(GraphmemWarning, match="8 results.*and 3 more"):
        assert len(mem.ingest(saved(tmp_path, [*chat(), *orphans])).warnings) == 1

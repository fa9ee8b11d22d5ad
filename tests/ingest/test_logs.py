"""What logs hold besides calls and results: sub-agents, usage and outcomes; and loading them again."""

import dataclasses
import json
import struct
import sys
import zipfile
import zlib

import pyarrow
import pydantic
import pytest

from graphmem import GraphmemWarning, InputError
from graphmem.ingest import formats
from graphmem.ingest.messages.accounts import Accounts
from graphmem.runs import storing
from graphmem.runs.model import Run
from tests.support import chat, utc

pytestmark = pytest.mark.filterwarnings("error")

SHIPPING = chat(("ship", {"id": "A-17"}, "sent"))


def as_lines(path, items):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(item) + "\n" for item in items))
    return path


def only(mem, data):
    (id,) = mem.ingest(data).trajectories
    return mem.trajectory(id)


def line(role, content, second=None, message=(), **about):
    stamp = {} if second is None else {"timestamp": f"2026-05-01T10:00:{second:02}Z"}
    return {
        "type": role,
        "sessionId": "s",
        "message": {"role": role, "content": content, **dict(message)},
        **stamp,
        **about,
    }


def use(id, name, **arguments):
    return [{"type": "tool_use", "id": id, "name": name, "input": arguments}]


def got(id, content):
    return [{"type": "tool_result", "tool_use_id": id, "content": content}]


def codex(*payloads):
    return [{"type": "event_msg" if "info" in each else "response_item", "payload": each} for each in payloads]


def command(output):
    call = {"type": "function_call", "name": "shell", "call_id": "a", "arguments": "{}"}
    return call, {"type": "function_call_output", "call_id": "a", "output": output}


@pytest.mark.parametrize(
    ("output", "status", "code"),
    [
        ("Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\nno rule", "error", 2),
        ("Exit code: 0\nWall time: 0 seconds\nOutput:\nTraceback (most recent call last)", "ok", 0),
        ('{"output": "no rule", "metadata": {"exit_code": 2}}', "error", 2),
        ("Output: no rule\nExit Code: 2\nProcess Group PGID: 71", "error", 2),
        ("apply_patch verification failed: no such hunk", "error", None),
        ("The log says:\nExit code: 2\nand goes on", "ok", None),
    ],
)
def test_an_exit_code_in_a_shells_output(mem, output, status, code):
    assert [(step.status, step.exit_code) for step in only(mem, codex(*command(output))).steps] == [(status, code)]


def test_codex_counts_tokens_after_the_response_and_may_repeat_the_count(mem):
    counts = {"input_tokens": 90, "cached_input_tokens": 50, "output_tokens": 9}
    count = {"type": "token_count", "info": {"total_token_usage": counts, "last_token_usage": counts}}
    answer = {"type": "message", "role": "assistant", "content": "Done."}
    run = only(mem, [{"type": "turn_context", "payload": {"model": "m"}}, *codex(*command("ok"), count, answer, count)])
    assert [(s.model, s.tokens_in, s.tokens_out) for s in run.steps] == [("m", 90, 9), ("m", None, None)]


def test_the_stream_of_codex_exec(mem):
    item = {"id": "1", "type": "command_execution", "command": "make", "aggregated_output": "no rule"}
    ended = item | {"exit_code": 2, "status": "failed"}
    run = only(mem, [{"type": "item.started", "item": item}, {"type": "item.completed", "item": ended}])
    assert [(s.arguments, s.result, s.exit_code) for s in run.steps] == [({"command": "make"}, "no rule", 2)]


def test_a_response_in_several_lines_keeps_its_thinking_and_counts_once(mem):
    def response(written):
        return {
            "id": "r",
            "model": "m",
            "usage": {"input_tokens": 4, "cache_read_input_tokens": 96, "output_tokens": written},
        }

    log = [
        line("assistant", [{"type": "thinking", "thinking": "Both are needed."}], 0, response(1)),
        line("assistant", [{"type": "text", "text": "Reading."}], 1, response(1)),
        line("assistant", use("a", "Read", path="a"), 2, response(1)),
        line("user", got("a", "one"), 5),
        line("assistant", use("b", "Read", path="b"), 6, response(30)),
    ]
    assert [(s.thought, s.model, s.tokens_in, s.tokens_out, s.duration) for s in only(mem, log).steps] == [
        ("Both are needed.\nReading.", "m", 100, 30, 3.0),
        (None, "m", None, None, None),
    ]


@pytest.mark.parametrize("is_timed", [True, False])
@pytest.mark.parametrize("place", ["s/subagents/agent-x1.jsonl", "agent-x1.jsonl"])
def test_a_sub_agent_in_another_file_joins_its_session_once(mem, tmp_path, place, is_timed):
    a, b, c, d, e = range(5) if is_timed else [None] * 5
    side = {"isSidechain": True, "agentId": "x1"}
    child = [
        line("user", "Look.", b, **side),
        line("assistant", use("g", "Glob"), c, **side),
        line("user", got("g", "a.toml"), d, **side),
    ]
    as_lines(tmp_path / place, child).with_suffix(".meta.json").write_text('{"agentType": "Explore"}')
    parent = [
        line("assistant", use("t", "Task", prompt="Look."), a),
        line("user", got("t", "Found."), e, toolUseResult={"agentId": "x1"}),
    ]
    session = as_lines(tmp_path / "s.jsonl", parent)
    run = only(mem, tmp_path)
    assert [(s.tool, [(k.step, k.rule) for k in s.links]) for s in run.steps] == [
        ("Task", []),
        ("Glob", [(1, "delegation")]),
    ]
    assert mem.ingest(session).known == 1


def test_a_sub_agent_that_works_on_leaves_its_parent_its_own_times(mem, tmp_path):
    side = {"isSidechain": True, "agentId": "x1"}
    as_lines(
        tmp_path / "s/subagents/agent-x1.jsonl",
        [line("user", "Look.", 1, **side), line("assistant", "Found.", 30, **side)],
    )
    parent = [
        line("assistant", use("t", "Task", prompt="Look."), 0),
        line("user", got("t", "Started."), 2),
        line("assistant", "Wait.", 3),
    ]
    run = only(mem, as_lines(tmp_path / "s.jsonl", parent))
    assert [(step.input, step.at) for step in run.steps[1:]] == [
        ("Wait.", utc(2026, 5, 1, 10, 0, 3)),
        ("Found.", utc(2026, 5, 1, 10, 0, 30)),
    ]


def inspect_sample():
    asks = {
        "id": "m",
        "role": "assistant",
        "content": "",
        "tool_calls": [{"id": "a", "function": "ship", "arguments": {}}],
    }
    aside = {
        "id": "n",
        "role": "assistant",
        "content": "",
        "tool_calls": [{"id": "b", "function": "weigh", "arguments": {}}],
    }
    events = [
        {"event": "model", "output": {"model": "m", "choices": [{"message": asks}], "usage": {"input_tokens": 8}}},
        {"event": "model", "output": {"model": "m", "choices": [{"message": aside}]}},
        {"event": "tool", "id": "b", "function": "weigh", "result": "attachment://1", "working_time": 0.5},
        {"event": "tool", "id": "a", "function": "ship", "result": "sent", "working_time": 2},
    ]
    messages = [asks, {"role": "tool", "tool_call_id": "a", "content": "sent"}]
    return {
        "id": 1,
        "epoch": 1,
        "messages": messages,
        "events": events,
        "attachments": {"1": "4 kg"},
        "scores": {"match": {"value": "C"}},
    }


def zstandard_zip(path, members):
    """Stored, and then relabelled, since zipfile cannot write Zstandard."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, pyarrow.compress(data, "zstd", asbytes=True))
    packed = bytearray(path.read_bytes())
    for name, data in members.items():
        entry = packed.rindex(name.encode()) - 46
        struct.pack_into("<H", packed, entry + 10, 93)
        struct.pack_into("<I", packed, entry + 16, zlib.crc32(data))
        struct.pack_into("<I", packed, entry + 24, len(data))
    path.write_bytes(packed)
    return path


def test_an_inspect_archive_with_steps_that_only_its_events_have(mem, tmp_path):
    members = {
        "header.json": b'{"eval": {"task": "post"}}',
        "samples/1_epoch_1.json": json.dumps(inspect_sample()).encode(),
    }
    run = only(mem, path := zstandard_zip(tmp_path / "log.eval", members))
    assert (run.id, run.outcome) == ("post-1", "success")
    assert [(s.tool, s.result, s.tokens_in, s.duration) for s in run.steps] == [
        ("ship", "sent", 8, 2),
        ("weigh", "4 kg", None, 0.5),
    ]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged Inspect log"):
        mem.ingest(path)


@pytest.mark.parametrize(("score", "outcome"), [("correctness", "failure"), ("toxicity", None)])
def test_only_a_score_of_the_task_is_an_outcome(mem, score, outcome):
    trace = {
        "id": "t",
        "scores": [{"name": score, "value": 0}],
        "observations": [{"id": "1", "type": "TOOL", "name": "ship"}],
    }
    assert only(mem, trace).outcome == outcome


@pytest.mark.parametrize(
    ("log", "beside", "text"),
    [
        ("run.json", "reward.txt", "0.5\n"),
        ("run.json", "run.reward.json", '{"reward": 0.5, "style": 1}'),
        ("agent/trajectory.json", "verifier/reward.json", '{"tests": 0.5}'),
    ],
)
def test_a_reward_beside_the_log(mem, tmp_path, log, beside, text):
    as_lines(tmp_path / log, SHIPPING)
    (tmp_path / beside).parent.mkdir(exist_ok=True)
    (tmp_path / beside).write_text(text)
    run = only(mem, tmp_path)
    assert (run.outcome, run.reward) == ("failure", 0.5)


def test_a_reward_that_may_be_another_logs_is_not_taken(mem, tmp_path):
    (tmp_path / "reward.txt").write_text("1")
    as_lines(tmp_path / "other.jsonl", SHIPPING)
    with pytest.warns(GraphmemWarning, match="reward.txt may be another log's"):
        assert only(mem, as_lines(tmp_path / "run.jsonl", SHIPPING)).outcome is None


def test_an_outcome_that_is_set_later_outlasts_the_files(mem):
    log = {"id": "r", "reward": 0, "messages": SHIPPING}
    mem.resume(only(mem, log).id).finish("success")
    assert mem.ingest(log).known == 1
    assert mem.trajectory("r").outcome == "success"


def test_a_span_that_ended_well_is_ok_though_its_result_was_not_recorded(mem):
    span = {"traceId": "t", "spanId": "1", "name": "ship", "attributes": {"gen_ai.tool.name": "ship"}}
    run = only(mem, span | {"startTime": "2026-05-01T10:00:00Z", "endTime": "2026-05-01T10:00:02Z"})
    assert [(step.status, step.result, step.duration) for step in run.steps] == [("ok", None, 2)]


def test_a_frameworks_own_objects(mem):
    class Said(pydantic.BaseModel):
        type: str
        content: str

    @dataclasses.dataclass
    class ToolUseBlock:
        id: str
        name: str
        input: dict

    @dataclasses.dataclass
    class AssistantMessage:
        content: list

    state = {
        "messages": [Said(type="human", content="Ship it."), AssistantMessage([ToolUseBlock("a", "ship", {"n": 1})])]
    }
    run = only(mem, state)
    assert (run.task, run.steps[0].arguments) == ("Ship it.", {"n": 1})
    assert mem.ingest(state["messages"]).known == 1


VERCEL = [
    {"role": "user", "content": "Ship it."},
    {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "a", "toolName": "ship", "input": {}}]},
]


@pytest.fixture
def misread(mem, monkeypatch):
    """As the first readers stored `VERCEL`: its call was the text of a reply."""
    run = Run("OpenAI chat messages")
    run.message("Ship it.")
    run.reply(json.dumps(VERCEL[1]["content"]))
    with monkeypatch.context() as patch, mem._ledger.write() as tx:
        patch.setattr(storing, "READING", None)
        return storing.store(tx, run, "old", 1, False, None)[0].id


def test_a_run_that_is_read_differently_now_is_not_stored_twice(mem, misread):
    with pytest.warns(GraphmemWarning, match="stored run old, with 0 calls in place of 1. Nothing is added"):
        report = mem.ingest(VERCEL)
    assert (report.steps, report.known, report.trajectories) == (0, 1, ["old"])


def test_once_it_is_retracted_the_new_reading_is_stored(mem, misread):
    mem.retract(misread)
    assert only(mem, VERCEL).steps[0].tool == "ship"


def test_nor_does_it_come_back_once_it_is_erased(mem, misread):
    mem.erase(misread)
    with pytest.warns(GraphmemWarning, match="stays out"):
        assert mem.ingest(VERCEL).steps == 0


def test_another_run_of_its_task_is_not_taken_for_it(mem, misread):
    assert mem.ingest([VERCEL[0], *SHIPPING[1:]]).known == 0


def test_nor_is_a_trial_that_has_all_the_words_of_a_stored_one(mem, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storing, "READING", None)
        mem.ingest(chat(("ship", {}, "sent")))
    assert mem.ingest(chat(("ship", {}, "not sent"))).known == 0


def test_a_session_that_has_changed_is_not_a_silent_twin(mem):
    mem.ingest([line("user", "Go.", 0), line("assistant", "No.", 1)])
    with pytest.warns(GraphmemWarning, match="run s is stored with other steps, so this one is s~2"):
        mem.ingest([line("user", "Go.", 0), line("assistant", "Yes.", 1)])


def lines_run(call):
    """How many lines of Python it takes, which unlike its time is the same on any machine."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(earlier)
    return count


def unanswered(format, n):
    """n calls that get no result, and n results that have no call."""
    if format == "OpenAI":
        calls = [{"role": "assistant", "tool_calls": [{"id": f"c{k}", "function": {"name": "f"}}]} for k in range(n)]
        return calls + [{"role": "tool", "tool_call_id": f"r{k}", "content": ""} for k in range(n)]
    if format == "Claude Code":
        calls = [line("assistant", use(f"c{k}", "Task", prompt=f"p{k}")) for k in range(n)]
        return calls + [line("user", f"q{k}", isSidechain=True, uuid=str(k)) for k in range(n)]
    if format == "spans":
        asked = [{"role": "assistant", "tool_calls": [{"id": f"c{k}", "name": "f"} for k in range(n)]}]
        return [{"name": "m", "run_type": "llm", "trace_id": "t", "outputs": {"messages": asked}}] + [
            {"id": k, "name": "f", "run_type": "tool", "trace_id": "t"} for k in range(n)
        ]
    step = {"tool_calls": [{"tool_call_id": f"c{k}", "function_name": "f"} for k in range(n)]}
    step["observation"] = {"results": [{"source_call_id": f"r{k}", "content": ""} for k in range(n)]}
    return {"schema_version": "ATIF-v1.6", "steps": [step]}


@pytest.mark.parametrize("format", ["OpenAI", "Claude Code", "spans", "ATIF"])
def test_reading_is_linear_in_unanswered_calls(format):
    def read(document):
        accounts = Accounts()
        list(accounts.unread(document, list(formats.detect(document).read(document, accounts))))

    read(unanswered(format, 1))
    small, large = (lines_run(lambda n=n: read(unanswered(format, n))) for n in (50, 200))
    assert large < 4.3 * small


def test_a_call_that_has_lost_its_name_is_still_a_step(mem):
    call = {"type": "tool-call", "toolCallId": "a", "input": {"id": "A-17"}}
    run = only(mem, [{"role": "assistant", "content": [{"type": "text", "text": None}, call]}])
    assert [(step.tool, step.arguments, step.thought) for step in run.steps] == [("unknown", {"id": "A-17"}, None)]

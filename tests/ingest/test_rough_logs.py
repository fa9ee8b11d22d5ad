"""Logs as programs leave them: with stray lines, calls that never ended, and failures in words of their own."""

import json

import pytest

from graphmem import GraphmemWarning, InputError

pytestmark = pytest.mark.filterwarnings("error")

USER = {"role": "user", "content": "Open box-17."}
CALL = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "look", "arguments": "{}"}}]}


def answered(content, **about):
    return [USER, CALL, {"role": "tool", "tool_call_id": "a", "content": content, **about}]


def statuses(mem, report):
    return [step.status for id in report.trajectories for step in mem.trajectory(id).steps]


def lines_with(bad, place):
    lines = [*map(json.dumps, answered("a key"))]
    return "\n".join([*lines[:place], bad, *lines[place:]]) + "\n"


@pytest.mark.parametrize("name", ["run.jsonl", "run.json"])
@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("bad", ["Reading the prompt", "[INFO] ready", '{"role": "us', '{"role":', "\t}"])
def test_a_bad_line_is_named_and_the_rest_is_loaded(mem, load, bad, place, name):
    with pytest.warns(GraphmemWarning, match=f"left out 1 line: line {place + 1}, not valid JSON"):
        assert statuses(mem, load(lines_with(bad, place), name)) == ["ok"]


def test_skipping_a_line_that_begins_like_an_array_keeps_the_later_ones(mem, load):
    report = load(lines_with("[INFO] ready", 1), "run.jsonl", skip_bad=True)
    assert statuses(mem, report) == ["ok"]
    assert [row.line for row in report.skipped] == [2]


def test_a_line_among_runs_that_is_none_is_named(mem, load):
    lines = [{"exported": "today"}, {"messages": answered("a key")}]
    with pytest.warns(GraphmemWarning, match="line 1, this is not a run"):
        assert statuses(mem, load("\n".join(map(json.dumps, lines)), "runs.jsonl")) == ["ok"]


@pytest.mark.parametrize("text", [json.dumps(answered("x"), indent=1).replace('"tool",', '"tool"'), 'bad\n{"a": 1}\n'])
def test_a_broken_document_or_a_file_without_a_run_is_refused_with_its_line(load, text):
    with pytest.raises(InputError, match=r"line \d+, not valid JSON"):
        load(text, "run.jsonl")


@pytest.mark.parametrize(
    ("part", "status"),
    [
        ({"type": "tool-look", "state": "output-available", "input": {}, "output": None}, "ok"),
        ({"toolName": "look", "state": "result", "args": {}}, "ok"),
        ({"name": "look", "status": "success", "args": {}, "result": None}, "ok"),
        ({"type": "tool-look", "state": "input-available", "input": {}}, "missing"),
    ],
)
def test_a_tool_that_gave_null_has_answered(mem, part, status):
    log = [USER, {"role": "assistant", "parts": [part | {"toolCallId": "a"}]}]
    assert statuses(mem, mem.ingest(log)) == [status]


@pytest.mark.parametrize(("given", "status"), [("completed", "ok"), ("in_progress", "missing")])
def test_a_hosted_call_that_is_under_way_has_no_result(mem, given, status):
    assert statuses(mem, mem.ingest([USER, {"type": "web_search_call", "id": "w", "status": given}])) == [status]


@pytest.mark.parametrize(
    "text",
    [
        "peek is not a valid tool, try one of [look].",
        "Tool 'peek' not found",
        "Tool execution was not approved.",
        "Tool call look with id a was cancelled",
        "Command failed with exit code 1",
        "I encountered an error while trying to use the tool.",
        "MCP error -32602: Invalid params",
        "1 validation error for look",
        "The user doesn't want to proceed with this tool use.",
        "aborted",
        "exitcode: 1 (execution failed)",
    ],
)
def test_a_failure_in_a_frameworks_own_words(mem, text):
    assert statuses(mem, mem.ingest(answered(text))) == ["error"]


@pytest.mark.parametrize(
    ("text", "about"),
    [
        ("aborted jobs: none", {}),
        ("Command failed with exit code 1", {"is_error": False}),
        ("a key", {"is_error": 0, "exit_code": "0", "status_code": 200}),
    ],
)
def test_what_only_resembles_a_failure(mem, text, about):
    assert statuses(mem, mem.ingest(answered(text, **about))) == ["ok"]


@pytest.mark.parametrize(
    "about",
    [{"is_error": 1}, {"is_error": "true"}, {"exit_code": "2"}, {"status": "aborted"}, {"status_code": 503}],
    ids=str,
)
def test_a_failure_in_a_field_of_another_type(mem, about):
    assert statuses(mem, mem.ingest(answered("the lid is stuck", **about))) == ["error"]


def test_a_command_that_codex_began_and_never_ended_is_a_step(mem):
    def item(event, id, **more):
        return {"type": f"item.{event}", "item": {"id": id, "type": "command_execution", "command": id, **more}}

    log = [{"type": "thread.started", "thread_id": "t"}, item("started", "make"), item("started", "sleep")]
    log += [item("completed", "make", exit_code=2), {"type": "turn.completed", "usage": {"input_tokens": 9}}]
    steps = mem.trajectory(*mem.ingest(log).trajectories).steps
    assert {step.arguments["command"]: step.status for step in steps} == {"make": "error", "sleep": "missing"}
    assert len(steps) == 2
    assert sum(step.tokens_in or 0 for step in steps) == 9


def test_gemini_clis_count_of_tool_tokens_is_no_call(mem):
    said = {"id": "2", "type": "gemini", "content": "Done.", "tokens": {"input": 9, "output": 2, "tool": 0}}
    assert mem.ingest({"sessionId": "s", "projectHash": "p", "messages": [said]}).warnings == []

"""One small run in each format: two parallel calls, of which one fails, and then a reply."""

import json

import pytest

from graphmem import InputError
from tests.support import saved, utc

TASK, FOUND, FAILURE, ANSWER = "Check box-17 and box-18.", "It holds key-9012.", "Error: no such box", "Use key-9012."
CALLS = [("a", {"box": "box-17"}, FOUND), ("b", {"box": "box-18"}, FAILURE)]


def otlp(*attributes):
    spans = [
        {
            "traceId": "t1",
            "spanId": f"s{n}",
            "name": "span",
            "startTimeUnixNano": str((1_700_000_000 + n) * 10**9),
            "endTimeUnixNano": str((1_700_000_000 + n) * 10**9 + 10**8),
            "attributes": [
                {"key": k, "value": {"stringValue": v if isinstance(v, str) else json.dumps(v)}}
                for k, v in each.items()
            ],
        }
        for n, each in enumerate(attributes)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans[::-1]}]}]}


def parts(role, *items):
    return {"role": role, "parts": list(items)}


ASKING = {
    "gen_ai.input.messages": [parts("user", {"type": "text", "content": TASK})],
    "gen_ai.output.messages": [
        parts("assistant", *({"type": "tool_call", "id": i, "name": "look", "arguments": a} for i, a, _ in CALLS))
    ],
}
ANSWERING = {
    "gen_ai.input.messages": [
        parts("tool", *({"type": "tool_call_response", "id": i, "response": r} for i, _, r in CALLS))
    ],
    "gen_ai.output.messages": [parts("assistant", {"type": "text", "content": ANSWER})],
}
BLOCKS = [
    {"role": "user", "content": TASK},
    {"role": "assistant", "content": [{"type": "tool_use", "id": i, "name": "look", "input": a} for i, a, _ in CALLS]},
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": i, "content": [{"type": "text", "text": r}]}
            for i, _, r in CALLS[::-1]
        ],
    },
    {"role": "assistant", "content": [{"type": "text", "text": ANSWER}]},
]
RUNS = {
    "OpenAI chat messages": [
        {"role": "User", "content": [{"type": "text", "text": TASK}]},
        {
            "role": "assistant",
            "tool_calls": [{"id": i, "function": {"name": "look", "arguments": json.dumps(a)}} for i, a, _ in CALLS],
        },
        *({"role": "tool", "tool_call_id": i, "content": r} for i, _, r in CALLS[::-1]),
        {"role": "assistant", "content": ANSWER},
    ],
    "OpenAI Responses items": [
        {"role": "user", "content": TASK},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Look at both."}]},
        *({"type": "function_call", "call_id": i, "name": "look", "arguments": json.dumps(a)} for i, a, _ in CALLS),
        *({"type": "function_call_output", "call_id": i, "output": r} for i, _, r in CALLS),
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
    ],
    "Anthropic messages": {"system": "Be brief.", "messages": BLOCKS},
    "Anthropic messages, as a session": [{"type": m["role"], "message": m, "sessionId": "s"} for m in BLOCKS],
    "OpenHands": [
        {"id": 1, "source": "user", "action": "message", "args": {"content": TASK}},
        *({"id": i, "source": "agent", "action": "look", "args": a} for i, a, _ in CALLS),
        *({"source": "agent", "cause": i, "observation": "look", "content": r} for i, _, r in CALLS[::-1]),
        {"id": 9, "source": "agent", "action": "message", "args": {"content": ANSWER}},
    ],
    "ATIF": {
        "schema_version": "ATIF-v1.6",
        "steps": [
            {"step_id": 1, "source": "user", "message": TASK},
            {
                "step_id": 2,
                "source": "agent",
                "tool_calls": [{"tool_call_id": i, "function_name": "look", "arguments": a} for i, a, _ in CALLS],
                "observation": {"results": [{"source_call_id": i, "content": r} for i, _, r in CALLS]},
            },
            {"step_id": 3, "source": "agent", "message": ANSWER},
        ],
    },
    "OpenTelemetry spans, of the model alone": otlp(ASKING, ANSWERING),
    "OpenTelemetry spans, with tools": otlp(
        ASKING,
        *(
            {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look", "gen_ai.tool.call.result": r}
            for *_, r in CALLS
        ),
        ANSWERING,
    ),
    "OpenTelemetry spans, OpenInference": otlp(
        {
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.content": TASK,
            "llm.output_messages.0.message.role": "assistant",
        },
        *(
            {"openinference.span.kind": "TOOL", "tool.name": "look", "input.value": a, "output.value": r}
            for _, a, r in CALLS
        ),
        {"llm.output_messages.0.message.role": "assistant", "llm.output_messages.0.message.content": ANSWER},
    ),
    "action and observation steps": {
        "task": TASK,
        "steps": [
            *({"action": {"tool": "look", "input": a}, "observation": r} for _, a, r in CALLS),
            {"action": {"tool": "reply", "input": ANSWER}},
        ],
    },
}


@pytest.fixture
def load(mem, tmp_path):
    def ingest(document):
        (id,) = mem.ingest(saved(tmp_path, document)).trajectories
        return mem.trajectory(id)

    return ingest


@pytest.mark.parametrize("name", RUNS)
def test_every_format_gives_the_same_run(load, name):
    run = load(RUNS[name])
    assert name.startswith(run.format) and run.task == TASK
    assert [(s.tool, s.arguments, s.result, s.status) for s in run.steps[:2]] == [
        ("look", a, r, "ok" if r == FOUND else "error") for _, a, r in CALLS
    ]
    assert [(s.input, [(k.step, k.via) for k in s.links]) for s in run.steps[2:]] == [(ANSWER, [(1, "key-9012")])]


@pytest.mark.parametrize("name", [name for name, run in RUNS.items() if isinstance(run, list)])
def test_a_list_reads_the_same_as_json_lines(mem, load, tmp_path, name):
    load(RUNS[name])
    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, RUNS[name])))
    assert mem.ingest(tmp_path / "run.jsonl").known == 1


def test_times_places_and_outcomes_are_kept_and_answer_keys_are_not(mem, load, tmp_path):
    steps = [
        {"turn_idx": 7, "timestamp": "2024-05-01T10:00Z", "action": "run[x]", "observation": "fine", "exit_code": 3},
        {"action": "wait"},
    ]
    run = load({"episode_id": "e1", "reward": 0.5, "info": {"answer": "the-secret"}, "trajectory": steps})
    assert (run.id, run.outcome, run.reward) == ("e1", "failure", 0.5)
    assert [(s.tool, s.status, s.exit_code, s.source_index, s.source_step) for s in run.steps] == [
        ("run", "error", 3, 0, 7),
        ("wait", "missing", None, 1, None),
    ]
    mem.export(tmp_path / "log.jsonl")
    assert run.steps[0].at == utc(2024, 5, 1, 10) and "the-secret" not in (tmp_path / "log.jsonl").read_text()


@pytest.mark.parametrize("version", [1, 2])
def test_mini_swe_agent(load, version):
    acting = (
        {"content": "THOUGHT: Try it.\n```bash\nmake\n```"}
        if version == 1
        else {"content": "Try it.", "extra": {"actions": [{"command": "make"}]}}
    )
    seen = (
        {"content": "<returncode>2</returncode>\n<output>\nno rule</output>"}
        if version == 1
        else {"content": "{}", "extra": {"raw_output": "no rule", "returncode": 2}}
    )
    config = {"agent": {"instance_template": "Solve: {{task}}\nBe careful."}}
    messages = [
        {"role": "user", "content": "Solve: build it\nBe careful."},
        {"role": "assistant", **acting},
        {"role": "user", **seen},
    ]
    run = load({"trajectory_format": "mini-swe-agent-1", "info": {"config": config}, "messages": messages})
    assert (run.task, [(s.input, s.thought, s.result, s.exit_code) for s in run.steps]) == (
        "build it",
        [("make", "Try it.", "no rule", 2)],
    )


def test_swe_agent_edits_the_file_that_is_open(load):
    steps = [("open src/a.py", "1: x"), ("edit 1:1\ny\nend_of_edit", "File updated."), ("python src/a.py", "done")]
    run = load({"environment": "main", "trajectory": [{"action": a, "observation": o} for a, o in steps]})
    assert [s.tool for s in run.steps] == ["open", "edit", "bash"]
    assert [(link.step, link.rule) for link in run.step(3).links] == [(2, "file")]
    assert [(link.step, link.rule) for link in run.step(2).links] == [(1, "look")]


def test_in_a_team_each_message_is_a_step_and_only_addressed_ones_are_causes(load):
    said = [
        ("Lead (-> Coder)", "Please count them."),
        ("Critic", "Hello all."),
        ("Coder", "```python\nprint(6 * 7007)\n```"),
        ("Terminal", "exitcode: 0 (execution succeeded)\nCode output: 42042"),
        ("Lead", "It is 42042."),
    ]
    run = load([{"role": "human", "content": "Count."}, *({"role": role, "content": text} for role, text in said)])
    assert [(s.agent, s.source_index, [(k.step, k.rule) for k in s.links]) for s in run.steps] == [
        ("Lead", 1, []),
        ("Critic", 2, []),
        ("Coder", 3, [(1, "delegation")]),
        ("Terminal", 4, [(3, "delegation")]),
        ("Lead", 5, [(3, "answer"), (4, "value")]),
    ]


def test_a_sub_agents_steps_follow_from_the_call_that_started_it(mem, load):
    def line(role, content, uuid=None, parent=None):
        return {
            "type": role,
            "isSidechain": bool(uuid),
            "uuid": uuid,
            "parentUuid": parent,
            "message": {"role": role, "content": content},
        }

    run = load(
        [
            line("user", "Go."),
            line(
                "assistant",
                [
                    {
                        "type": "tool_use",
                        "id": "t",
                        "name": "Task",
                        "input": {"prompt": "Find it.", "subagent_type": "scout"},
                    }
                ],
            ),
            line("user", "Find it.", "u1"),
            line("assistant", "Found.", "u2", "u1"),
            line("user", [{"type": "tool_result", "tool_use_id": "t", "content": "Found."}]),
            line("assistant", "Done."),
        ]
    )
    assert [(s.agent, s.result) for s in run.steps] == [(None, "Found."), ("scout 1", "Found."), (None, None)]
    assert (
        [s.number for s in run.impact(1)]
        == [row["step"] for row in mem.query("impact", trajectory=run.id, step=1)]
        == [2, 3]
    )
    assert len(mem.query("trajectory_steps", trajectory=run.id)) == 3


def test_a_field_of_the_wrong_shape_names_the_format(load):
    with pytest.raises(InputError, match="malformed OpenAI chat messages"):
        load([{"role": "assistant", "tool_calls": [7]}])


def test_an_atif_step_that_calls_a_tool_is_the_agents_however_it_is_labelled(mem, tmp_path):
    call = {"tool_call_id": "1", "function_name": "look", "arguments": {}}
    steps = [{"step_id": 1, "source": " User", "message": "go"}, {"step_id": 2, "source": "", "tool_calls": [call]}]
    (tmp_path / "run.json").write_text(json.dumps({"schema_version": "ATIF-v1.6", "session_id": "s", "steps": steps}))
    run = mem.trajectory(mem.ingest(tmp_path / "run.json").trajectories[0])
    assert (run.task, [step.tool for step in run.steps]) == ("go", ["look"])

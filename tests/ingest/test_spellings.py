"""One call that works, one that fails and a reply, as each framework spells them. All must read alike, and quietly."""

import json

import pytest

from tests.support import saved

pytestmark = pytest.mark.filterwarnings("error")

TASK, FOUND, STUCK, ANSWER = "Check box-17 and box-18.", "It holds key-9012.", "the lid is stuck", "Use key-9012."
GOOD, BAD = {"box": "box-17"}, {"box": "box-18"}
BOTH = [("a", GOOD), ("b", BAD)]
USER, REPLY = {"role": "user", "content": TASK}, {"role": "assistant", "content": ANSWER}
OPENAI = {
    "role": "assistant",
    "tool_calls": [
        {"id": i, "type": "function", "function": {"name": "look", "arguments": json.dumps(a)}} for i, a in BOTH
    ],
}
LANGCHAIN = [
    {"type": "human", "content": TASK},
    {
        "type": "ai",
        "content": [{"type": "tool_use", "id": i, "name": "look", "input": {}} for i, _ in BOTH],
        "tool_calls": [{"id": i, "name": "look", "args": a, "type": "tool_call"} for i, a in BOTH],
        "additional_kwargs": {"tool_calls": OPENAI["tool_calls"]},
    },
    {"type": "tool", "tool_call_id": "a", "content": FOUND, "status": "success"},
    {"type": "tool", "tool_call_id": "b", "content": STUCK, "status": "error"},
    {"type": "ai", "content": ANSWER},
]
GEMINI = [
    {"role": "user", "parts": [{"text": TASK}]},
    {"role": "model", "parts": [{"functionCall": {"name": "look", "args": a}} for _, a in BOTH]},
    {
        "role": "user",
        "parts": [
            {"function_response": {"name": "look", "response": r}} for r in ({"output": FOUND}, {"error": STUCK})
        ],
    },
    {"role": "model", "parts": [{"text": "So.", "thought": True}, {"text": ANSWER}]},
]


def at(second):
    return f"2026-05-01T10:00:{second:02}Z"


def gemini_call(id, arguments, status, response=None):
    result = [{"functionResponse": {"id": id, "name": "look", "response": response}}] if response else None
    return {"id": id, "name": "look", "args": arguments, "status": status, "result": result}


def otel(name, start, end, attributes, **rest):
    return {
        "trace_id": "t",
        "span_id": name,
        "name": name,
        "start_time": at(start),
        "end_time": at(end),
        "attributes": attributes,
        **rest,
    }


def adk_tool(id, start, arguments, response):
    given = {"gcp.vertex.agent.tool_call_args": json.dumps(arguments), "gcp.vertex.agent.tool_response": response}
    about = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look" if arguments else "(merged tools)"}
    return otel(id, start, start + 1, about | given, parent_id="asks", status={"code": 2 if response == STUCK else 0})


LOGS = {
    "Bedrock": [
        {"role": "user", "content": [{"text": TASK}, {"cachePoint": {"type": "default"}}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": i, "name": "look", "input": a}} for i, a in BOTH]},
        {
            "role": "user",
            "content": [
                {"toolResult": {"toolUseId": "b", "status": "error", "content": [{"text": STUCK}]}},
                {"toolResult": {"toolUseId": "a", "content": [{"text": FOUND}]}},
            ],
        },
        {"role": "assistant", "content": [{"text": ANSWER}]},
    ],
    "Gemini": {"contents": GEMINI, "tools": [{"functionDeclarations": [{"name": "look", "parameters": {}}]}]},
    "ADK": {"id": "s", "events": [{"author": "shop" if n else "user", "content": c} for n, c in enumerate(GEMINI)]},
    "Gemini CLI, in lines that replace each other": [
        {"sessionId": "s", "projectHash": "0"},
        {"id": "1", "type": "user", "content": [{"text": TASK}]},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [gemini_call("a", GOOD, "executing")]},
        {"$set": {"lastUpdated": at(1)}},
        {
            "id": "2",
            "type": "gemini",
            "toolCalls": [
                gemini_call("a", GOOD, "success", {"output": FOUND}),
                gemini_call("b", BAD, "error", {"error": STUCK}),
            ],
        },
        {"id": "3", "type": "gemini", "content": ANSWER},
    ],
    "Vercel": [
        USER,
        {
            "role": "assistant",
            "content": [{"type": "tool-call", "toolCallId": i, "toolName": "look", "input": a} for i, a in BOTH],
        },
        {
            "role": "tool",
            "content": [
                {"type": "tool-result", "toolCallId": "a", "output": {"type": "text", "value": FOUND}},
                {"type": "tool-result", "toolCallId": "b", "result": STUCK, "isError": True},
            ],
        },
        REPLY,
    ],
    "Vercel, for a page": [
        {"role": "user", "parts": [{"type": "text", "text": TASK}]},
        {
            "role": "assistant",
            "parts": [
                {"type": "step-start"},
                {"type": "tool-look", "toolCallId": "a", "state": "output-available", "input": GOOD, "output": FOUND},
                {
                    "type": "dynamic-tool",
                    "toolName": "look",
                    "toolCallId": "b",
                    "state": "output-error",
                    "input": BAD,
                    "errorText": STUCK,
                },
                {"type": "text", "text": ANSWER},
            ],
        },
    ],
    "LangChain": {"messages": LANGCHAIN},
    "LangChain, by messages_to_dict": [{"type": m["type"], "data": m} for m in LANGCHAIN],
    "LangChain, serialised": [
        {"lc": 1, "type": "constructor", "id": ["langchain", "Message"], "kwargs": m} for m in LANGCHAIN
    ],
    "pydantic-ai": [
        {
            "kind": "request",
            "parts": [
                {"part_kind": "system-prompt", "content": "Be brief."},
                {"part_kind": "user-prompt", "content": TASK},
            ],
        },
        {
            "kind": "response",
            "parts": [{"part_kind": "tool-call", "tool_name": "look", "args": a, "tool_call_id": i} for i, a in BOTH],
        },
        {
            "kind": "request",
            "parts": [
                {"part_kind": "tool-return", "tool_name": "look", "tool_call_id": "a", "content": FOUND},
                {
                    "part_kind": "tool-return",
                    "tool_name": "look",
                    "tool_call_id": "b",
                    "content": STUCK,
                    "outcome": "retried",
                },
            ],
        },
        {"kind": "response", "parts": [{"part_kind": "text", "content": ANSWER}]},
    ],
    "tau2": {
        "tasks": [{"evaluation_criteria": {"actions": [{"name": "open", "arguments": GOOD}]}}],
        "simulations": [
            {
                "messages": [
                    USER,
                    OPENAI,
                    {"role": "tool", "id": "a", "content": FOUND, "error": False},
                    {"role": "tool", "id": "b", "content": STUCK, "error": True},
                    REPLY,
                ]
            }
        ],
    },
    "ShareGPT, with tags": {
        "conversations": [
            {"from": "human", "value": TASK},
            {
                "from": "gpt",
                "value": "".join(
                    f"<tool_call>{json.dumps({'name': 'look', 'arguments': a})}</tool_call>" for _, a in BOTH
                ),
            },
            {"from": "tool", "value": f"<tool_response>{FOUND}</tool_response>"},
            {"from": "tool", "value": STUCK, "status": "error"},
            {"from": "gpt", "value": ANSWER},
        ]
    },
    "messages in a wrapper that is not known": {"data": {"results": [{"state": {"messages": LANGCHAIN}}]}},
    "LangChain's AgentExecutor": {
        "input": TASK,
        "intermediate_steps": [
            [{"tool": "look", "tool_input": GOOD}, FOUND],
            [{"tool": "look", "tool_input": BAD}, LANGCHAIN[3]],
        ],
        "output": ANSWER,
    },
    "a request and its response": {
        "request": {
            "messages": [
                USER,
                OPENAI,
                {"role": "tool", "content": FOUND},
                {"role": "tool", "content": STUCK, "tool_call_error": True},
            ]
        },
        "response": {"choices": [{"message": REPLY}]},
    },
    "messages in a string": {"id": 1, "log": json.dumps(LANGCHAIN)},
    "a result under a key that is not known": [
        USER,
        OPENAI,
        {
            "role": "user",
            "content": [{"type": "tool_result", "toolUseID": "a", "run": {"status": "done", "result": FOUND}}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "toolUseID": "b", "run": {"status": "error", "result": STUCK}}],
        },
        REPLY,
    ],
    "Codex": [
        {"type": "session_meta", "payload": {"id": "s"}},
        {"type": "response_item", "payload": {"type": "message", "role": "user", "content": "<environment_context>"}},
        {"type": "response_item", "payload": {"type": "message", **USER}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": TASK}},
        *(
            {
                "type": "response_item",
                "payload": {"type": "function_call", "call_id": i, "name": "look", "arguments": a},
            }
            for i, a in BOTH
        ),
        {"type": "event_msg", "payload": {"type": "exec_command_begin", "call_id": "b", "command": ["look"]}},
        {"type": "event_msg", "payload": {"type": "exec_command_end", "call_id": "b", "exit_code": 2}},
        *(
            {"type": "response_item", "payload": {"type": "function_call_output", "call_id": i, "output": r}}
            for i, r in (("a", FOUND), ("b", STUCK))
        ),
        {"type": "response_item", "payload": {"type": "message", **REPLY}},
    ],
    "OpenHands SDK": [
        {"kind": "MessageEvent", "source": "user", "llm_message": USER},
        *(
            {"kind": "ActionEvent", "tool_name": "look", "tool_call_id": i, "action": {"kind": "Look", **a}}
            for i, a in BOTH
        ),
        {
            "kind": "ObservationEvent",
            "tool_call_id": "a",
            "observation": {"content": [{"type": "text", "text": FOUND}]},
        },
        {"kind": "AgentErrorEvent", "tool_call_id": "b", "error": STUCK},
        {"kind": "MessageEvent", "source": "agent", "llm_message": REPLY},
    ],
    "ADK's spans, whose tools end first": [
        otel(
            "asks",
            0,
            8,
            {
                "gcp.vertex.agent.llm_request": json.dumps({"contents": GEMINI[:1]}),
                "gcp.vertex.agent.llm_response": json.dumps({"content": GEMINI[1]}),
            },
        ),
        adk_tool("a", 1, GOOD, FOUND),
        adk_tool("b", 3, BAD, STUCK),
        adk_tool("merged", 5, None, "{}"),
        otel(
            "answers",
            9,
            10,
            {
                "gcp.vertex.agent.llm_request": json.dumps({"contents": GEMINI[:3]}),
                "gcp.vertex.agent.llm_response": json.dumps({"content": GEMINI[3]}),
            },
        ),
    ],
    "Langfuse, whose tools may be plain spans": {
        "id": "t",
        "observations": [
            {"id": "1", "type": "GENERATION", "startTime": at(0), "endTime": at(1), "input": [USER], "output": OPENAI},
            {"id": "2", "type": "SPAN", "name": "look", "startTime": at(2), "input": str(GOOD), "output": LANGCHAIN[2]},
            {"id": "3", "type": "SPAN", "name": "look", "startTime": at(3), "level": "ERROR", "statusMessage": STUCK},
            {"id": "4", "type": "GENERATION", "startTime": at(4), "output": ANSWER},
        ],
    },
    "Langfuse, with only the last prompt": [
        {"id": "1", "traceId": "t", "type": "GENERATION", "input": {"messages": LANGCHAIN[:4]}, "output": REPLY}
    ],
    "LangSmith": {
        "id": "r",
        "name": "agent",
        "run_type": "chain",
        "inputs": {"input": TASK},
        "outputs": {"output": ANSWER},
        "child_runs": [
            {"id": "1", "name": "look", "run_type": "tool", "inputs": GOOD, "outputs": {"output": LANGCHAIN[2]}},
            {"id": "2", "name": "look", "run_type": "tool", "inputs": BAD, "error": STUCK},
        ],
    },
    "LangSmith, the outermost run alone": {
        "id": "r",
        "name": "agent",
        "run_type": "chain",
        "inputs": {"messages": [["user", TASK]]},
        "outputs": {"messages": LANGCHAIN},
    },
    "Agents SDK": [
        {"object": "trace", "id": "t"},
        *(
            {"id": str(n), "trace_id": "t", "started_at": at(n), "ended_at": at(n), "span_data": data, "error": error}
            for n, (data, error) in enumerate(
                [
                    ({"type": "generation", "input": [USER], "output": [OPENAI]}, None),
                    ({"type": "function", "name": "look", "input": json.dumps(GOOD), "output": FOUND}, None),
                    ({"type": "function", "name": "look", "input": json.dumps(BAD)}, {"message": STUCK}),
                    ({"type": "generation", "input": [USER, OPENAI], "output": [REPLY]}, None),
                ]
            )
        ),
    ],
}


@pytest.mark.parametrize("name", LOGS)
def test_each_spelling_gives_the_same_run_from_a_file_and_from_memory(mem, tmp_path, name):
    (id,) = mem.ingest(saved(tmp_path, LOGS[name])).trajectories
    run = mem.trajectory(id)
    assert run.task == TASK
    assert [(step.tool, step.arguments or step.input, step.result, step.status) for step in run.steps] == [
        ("look", GOOD, FOUND, "ok"),
        ("look", BAD, STUCK, "error"),
        ("reply", ANSWER, None, "ok"),
    ]
    assert mem.ingest(LOGS[name]).known == 1

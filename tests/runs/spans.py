"""A trace of an agent, as OTLP's JSON, in the order in which its spans end."""

import json

TRACE = "ab" * 16
_SECOND, _BEGINS = 10**9, 1_710_000_000 * 10**9


def span(number, start, end, parent=1, trace=TRACE, failed=False, **attributes):
    listed = [{"key": k.replace("__", "."), "value": {"stringValue": str(v)}} for k, v in attributes.items()]
    times = {"startTimeUnixNano": str(_BEGINS + start * _SECOND), "endTimeUnixNano": str(_BEGINS + end * _SECOND)}
    ids = {"traceId": trace, "spanId": f"{number:016x}", **({"parentSpanId": f"{parent:016x}"} if parent else {})}
    return {**ids, "name": f"span {number}", **times, "attributes": listed, "status": {"code": 2 * failed}}


def tool(number, start, end, name, arguments, result, **more):
    about = {"gen_ai__operation__name": "execute_tool", "gen_ai__tool__name": name, "gen_ai__tool__call__id": number}
    about |= {"gen_ai__tool__call__arguments": json.dumps(arguments), "gen_ai__tool__call__result": json.dumps(result)}
    return span(number, start, end, **about, **more)


def model(number, start, *parts):
    asked = [{"role": "user", "parts": [{"type": "text", "content": "Cancel B-1 and B-2."}]}]
    about = {"gen_ai__operation__name": "chat", "gen_ai__usage__input_tokens": 10 * number}
    about["gen_ai__input__messages"] = json.dumps(asked)
    about["gen_ai__output__messages"] = json.dumps([{"role": "assistant", "parts": parts}])
    return span(number, start, start + 1, **about)


def call(number, name, booking):
    return {"type": "tool_call", "id": str(number), "name": name, "arguments": {"booking_id": booking}}


def booking(number, start, end, name, id, status):
    return tool(number, start, end, name, {"booking_id": id}, {"booking_id": id, "status": status})


def agent():
    return [
        model(2, 1, call(3, "get_booking", "B-1"), call(4, "get_booking", "B-2")),
        booking(4, 4, 5, "get_booking", "B-2", "held"),
        booking(3, 3, 6, "get_booking", "B-1", "held"),
        model(5, 7, {"type": "text", "content": "The first."}, call(6, "cancel_booking", "B-1")),
        booking(6, 9, 10, "cancel_booking", "B-1", "cancelled"),
        tool(7, 11, 12, "cancel_booking", {"booking_id": "B-2"}, "Error: too late", failed=True),
        model(8, 13, {"type": "text", "content": "B-1 is cancelled."}),
        span(1, 0, 15, parent=None, gen_ai__operation__name="invoke_agent", gen_ai__agent__name="desk"),
    ]


def batch(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def told(mem):
    """All that a user sees of the runs, but for ids and places in a file."""
    names = "number tool input result status agent at thought tokens_in duration".split()
    runs = {
        (run.id, run.task): [
            (*(getattr(step, name) for name in names), [(link.step, link.rule) for link in step.links])
            for step in run.steps
        ]
        for run in mem.trajectories()
    }
    return runs, sorted((str(f.subject), f.relation, str(f.object), f.valid_from, f.valid_to) for f in mem.history())

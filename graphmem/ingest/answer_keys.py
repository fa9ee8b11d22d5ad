"""What a benchmark's file says that a run should have done. `inspect` compares with it. It is never stored."""

from typing import Any, NamedTuple

from graphmem.ingest.messages.fields import Fields
from graphmem.runs.model import Run, objects


class AnswerKey(NamedTuple):
    calls: list[tuple[str, dict[str, Any]]]
    unsaid: list[str]  # what the user had to be told, and was not


def of(run: Run) -> AnswerKey | None:
    """From tau-bench's `info`, or tau2-bench's `reward_info`."""
    for wrapper in map(Fields.of, run.wrappers):
        info, graded = wrapper.inner("info"), wrapper.inner("rewardinfo")
        checks = [each.get("action") for each in objects(graded.get("actionchecks"))]
        listed = checks or info.inner("task").get("actions")
        if not isinstance(listed, list):
            continue
        own = (call for call in objects(listed) if call.get("requestor", "assistant") == "assistant")
        given = ((str(call.get("name")), call.get("kwargs", call.get("arguments"))) for call in own)
        outputs = info.inner("rewardinfo").inner("info").get("outputs")
        unsaid = [text for text, was_said in outputs.items() if not was_said] if isinstance(outputs, dict) else []
        unsaid += [str(each.get("info")) for each in objects(graded.get("communicatechecks")) if not each.get("met")]
        return AnswerKey([(tool, arguments) for tool, arguments in given if isinstance(arguments, dict)], unsaid)
    return None

"""The Agent Trajectory Interchange Format. A sub-agent that is in the same file joins its parent's run."""

from collections.abc import Iterator
from typing import Any

from graphmem.runs.model import Action, Observation, Run, as_text, objects, timestamp

RANK = 10
NAME = "ATIF"


def _is_atif(value: Any) -> bool:
    return isinstance(value, dict) and str(value.get("schema_version")).startswith("ATIF") and "steps" in value


def _documents(document: Any) -> list[dict[str, Any]]:
    """One trajectory, or an object whose values are trajectories."""
    if _is_atif(document):
        return [document]
    return [*filter(_is_atif, document.values())] if isinstance(document, dict) else []


def matches(document: Any) -> bool:
    return bool(_documents(document))


def read(document: Any) -> Iterator[Run]:
    unread = _documents(document)
    cited = {_id(ref) for each in unread for step in objects(each["steps"]) for ref in _references(step)}
    unread.sort(key=lambda each: _id(each) in cited)  # parents first
    while unread:
        run, parent = Run(NAME), unread.pop(0)
        unread += filter(_is_atif, objects(parent.get("subagent_trajectories")))
        _read(run, parent, unread, None)
        yield run.describe({key: parent.get(key) for key in ("trajectory_id", "session_id")})


def _id(trajectory: dict[str, Any]) -> str:
    return str(trajectory.get("trajectory_id") or trajectory.get("session_id"))


def _source(step: dict[str, Any]) -> str:
    """Only an agent calls tools, however its step is labelled."""
    return "agent" if step.get("tool_calls") else str(step.get("source")).strip(" .\xa0").lower()


def _results(step: dict[str, Any]) -> list[dict[str, Any]]:
    return objects((step.get("observation") or {}).get("results"))


def _references(step: dict[str, Any]) -> list[dict[str, Any]]:
    return [ref for result in _results(step) for ref in objects(result.get("subagent_trajectory_ref"))]


def _name(trajectory: dict[str, Any]) -> str:
    return as_text((trajectory.get("agent") or {}).get("name"))[:200] or "agent"


def _read(
    run: Run, trajectory: dict[str, Any], unread: list[dict[str, Any]], parent: Action | None
) -> Observation | None:
    """Gives a sub-agent's last words."""
    agent, last = _name(trajectory), None
    if parent and agent == parent.agent:
        agent += f" {_id(trajectory)[:40]}"
    if parent:
        briefs = [as_text(step.get("message")) for step in objects(trajectory["steps"]) if _source(step) == "user"]
        run.delegate(parent, briefs[0] if briefs else parent.input, agent)
    for index, step in enumerate(objects(trajectory["steps"])):
        text, at, results = as_text(step.get("message")), timestamp(step.get("timestamp")), _results(step)
        place = {"at": at, "source_index": index, "source_step": step.get("step_id")}
        if _source(step) == "user":
            if not parent or last:
                run.message(text, to=agent, at=at)
        elif _source(step) != "agent":
            run.instructions("\n".join([text, *(as_text(result.get("content")) for result in results)]))
        elif calls := objects(step.get("tool_calls")):
            thought = "\n".join(filter(None, (as_text(step.get("reasoning_content")), text)))
            actions = {}
            for number, call in enumerate(calls):
                details = {"agent": agent, "thought": None if number else thought, **place}
                action = run.call(call.get("function_name"), call.get("arguments"), **details)
                actions[str(call.get("tool_call_id", number))] = action
            _read_results(run, actions, results, unread)
        elif results:  # an agent that acts by writing, with no tool call
            _read_results(run, {"": run.reply(text, agent=agent, **place)}, results, unread)
        elif parent:
            last = run.say(text, agent, **place)
        else:
            run.reply(text, agent=agent, thought=as_text(step.get("reasoning_content")), **place)
    return last


def _read_results(
    run: Run, actions: dict[str, Action], results: list[dict[str, Any]], unread: list[dict[str, Any]]
) -> None:
    unnamed = [action for id, action in actions.items() if all(str(r.get("source_call_id")) != id for r in results)]
    # Results that name no call belong to the last calls: one screen of a terminal follows several commands.
    unnamed = unnamed[-sum(str(result.get("source_call_id")) not in actions for result in results) :]
    for result in results:
        action = actions.get(str(result.get("source_call_id"))) or (unnamed.pop(0) if unnamed else None)
        for reference in objects(result.get("subagent_trajectory_ref")):
            if action and (child := next((each for each in unread if _id(each) == _id(reference)), None)):
                unread.remove(child)
                unread += filter(_is_atif, objects(child.get("subagent_trajectories")))
                if answer := _read(run, child, unread, action):
                    run.pass_on(answer, action.agent, "answer", f"{answer.speaker} reported back")
        if result.get("content") is not None:
            run.result(action, result["content"])

"""The Agent Trajectory Interchange Format.

A sub-agent that a call started joins its parent's run, also from its own file.
"""

import posixpath
from collections import deque
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from graphmem.ingest.messages import outputs
from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.fields import Fields
from graphmem.ingest.messages.records import Call
from graphmem.ingest.messages.transcript import spend
from graphmem.ingest.messages.usage import usage_of
from graphmem.ingest.text import TextFile
from graphmem.runs.model import Action, Observation, Run, as_text, objects, parsed, timestamp
from graphmem.values import limits
from graphmem.values.errors import InputError

RANK = 10
NAME = "ATIF"

_MAX_NESTING = 50


def _is_atif(value: Any) -> bool:
    return isinstance(value, dict) and str(value.get("schema_version")).startswith("ATIF") and "steps" in value


def _documents(document: Any) -> list[dict[str, Any]]:
    """One trajectory, or an object whose values are trajectories."""
    if _is_atif(document):
        return [document]
    return [*filter(_is_atif, document.values())] if isinstance(document, dict) else []


def matches(document: Any) -> bool:
    return bool(_documents(document))


def parts(file: TextFile, document: Any) -> list[Path]:
    """The files of its sub-agents, and of theirs. A log cannot have a file read that is outside its own folder."""
    folder, found = file.path.parent, {file.path.name: file.path}
    waiting = [(each, "") for each in _documents(document)]
    while waiting:
        trajectory, within = waiting.pop()
        embedded = [*filter(_is_atif, objects(trajectory.get("subagent_trajectories")))]
        waiting += [(each, within) for each in embedded]
        calling = (step for step in objects(trajectory["steps"]) if _source(step) == "agent")
        at_hand = set(map(_id, embedded))
        for name in (_path(ref, within) for step in calling for ref in _references(step) if _id(ref) not in at_hand):
            is_new = name and name not in found and _is_in(folder, name)
            if is_new and _is_atif(child := _json_in(TextFile(folder / name, file.encoding))):
                found[name] = folder / name
                waiting.append((child, posixpath.dirname(name)))
    return [*found.values()][1:]


def cited_by(file: TextFile) -> list[Path]:
    """The same, for any file. Few are parsed for it."""
    if file.path.suffix.lower() != ".json":
        return []
    try:
        cites = any('"trajectory_path"' in one + other for one, other in pairwise(chain([""], file.blocks())))
        return parts(file, _json_in(file)) if cites else []
    except (InputError, OSError):  # its own turn will tell
        return []


def _json_in(file: TextFile) -> Any:
    return parsed(file.read(limits.RECORD))


def _path(reference: dict[str, Any], within: str) -> str:
    path = reference.get("trajectory_path")
    return posixpath.normpath(posixpath.join(within, path)) if isinstance(path, str) else ""


def _is_in(folder: Path, name: str) -> bool:
    try:
        is_below = not posixpath.isabs(name) and not name.startswith("../")
        return is_below and (folder / name).resolve().is_relative_to(folder.resolve()) and (folder / name).is_file()
    except (OSError, ValueError):  # no name for a file
        return False


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    given = _documents(document)
    cited = {_id(ref) for each in given for step in objects(each["steps"]) for ref in _references(step)}
    unread = _Unread(sorted(given, key=lambda each: _id(each) in cited))  # parents first
    filed = {name: lines[0] for name, lines in accounts.parts.items() if lines}
    while parent := unread.next():
        reader = _Reader(Run(NAME), unread, filed, accounts)
        reader.read(parent, None, 0, "")
        scores = {**Fields.of(parent).inner("finalmetrics").get("extra", {}), **(parent.get("extra") or {})}
        about = {key: scores.get(key) for key in ("reward", "resolved", "success")}
        yield reader.run.describe(about | {key: parent.get(key) for key in ("trajectory_id", "session_id")})


def _id(trajectory: dict[str, Any]) -> str:
    return str(trajectory.get("trajectory_id") or trajectory.get("session_id"))


def _source(step: dict[str, Any]) -> str:
    """Only an agent calls tools, however its step is labelled."""
    return "agent" if step.get("tool_calls") else str(step.get("source")).strip(" .\xa0").lower()


def _results(step: dict[str, Any]) -> list[dict[str, Any]]:
    return objects((step.get("observation") or {}).get("results"))


def _references(step: dict[str, Any]) -> list[dict[str, Any]]:
    results = _results(step) if isinstance(step.get("observation"), dict) else []
    return [ref for result in results for ref in objects(result.get("subagent_trajectory_ref"))]


class _Unread:
    """Gives each trajectory once: in order, or by its id. One that is given brings in those that it embeds."""

    def __init__(self, trajectories: list[dict[str, Any]]) -> None:
        self._order: deque[str] = deque()
        self._by_id: dict[str, deque[dict[str, Any]]] = {}
        self.add(trajectories)

    def next(self) -> dict[str, Any] | None:
        while self._order:
            if found := self.take(self._order.popleft()):
                return found
        return None

    def take(self, id: str) -> dict[str, Any] | None:
        if not self._by_id.get(id):
            return None
        found = self._by_id[id].popleft()
        self.add(objects(found.get("subagent_trajectories")))
        return found

    def add(self, trajectories: list[dict[str, Any]]) -> None:
        for each in filter(_is_atif, trajectories):
            self._order.append(_id(each))
            self._by_id.setdefault(_id(each), deque()).append(each)


class _Reader:
    def __init__(self, run: Run, unread: _Unread, filed: dict[str, Any], accounts: Accounts) -> None:
        self.run, self._unread, self._filed, self._accounts = run, unread, filed, accounts
        self._agents: set[str] = set()
        self._joined: set[str] = set()  # the references that were followed

    def read(self, trajectory: dict[str, Any], parent: Action | None, depth: int, within: str) -> Observation | None:
        """Gives a sub-agent's last words. `within` is its file's folder."""
        run, about, last = self.run, Fields.of(trajectory).inner("agent"), None
        agent = about.text("name")[:200] or "agent"
        if parent and agent == parent.agent:
            agent += f" {_id(trajectory)[:40]}"
        agent += f" {len(self._agents) + 1}" if agent in self._agents else ""
        self._agents.add(agent)
        steps = list(enumerate(objects(trajectory["steps"])))
        if parent:  # what it was shown of its parent's run is in that already
            self._accounts.read(*(step for _, step in steps if step.get("is_copied_context")))
            steps = [(index, step) for index, step in steps if not step.get("is_copied_context")]
            briefs = (as_text(step.get("message")) for _, step in steps if _source(step) == "user")
            run.delegate(parent, next(briefs, parent.input), agent)
        for index, step in steps:
            text, at, results = as_text(step.get("message")), timestamp(step.get("timestamp")), _results(step)
            self._accounts.opened(step, step.get("observation"))
            if _source(step) == "user":
                if not parent or last:
                    run.message(text, to=agent, at=at)
                continue
            self._accounts.read(step.get("extra"), *results)
            if _source(step) != "agent":
                run.instructions("\n".join([text, *(as_text(result.get("content")) for result in results)]))
                continue
            usage = usage_of(Fields.of(step), 0)
            place = {"at": at, "source_index": index, "source_step": step.get("step_id")}
            place |= {
                "model": usage.model or about.label("modelname"),
                "thought": as_text(step.get("reasoning_content")),
            }
            if not (actions := self._calls(step, text, agent, place)):
                if parent and not results:
                    last = run.say(text, agent, **place)
                action = last.action if last and not results else run.reply(text, agent=agent, **place)
                assert action is not None
                actions = [("", action)]  # it may act by writing, with no tool call
            spend(actions[0][1], usage)
            self._answer(step, actions, depth, within)
        return last

    def _calls(self, step: dict[str, Any], text: str, agent: str, place: dict[str, Any]) -> list[tuple[str, Action]]:
        actions, thought = [], "\n".join(filter(None, (place["thought"], text)))
        for number, given in enumerate(objects(step.get("tool_calls"))):
            call = Call(given.get("function_name"), given.get("arguments"), str(given.get("tool_call_id", number)))
            action = self.run.call(
                call.name, call.arguments, agent=agent, **place | {"thought": None if number else thought}
            )
            self._accounts.read(given)
            self._accounts.called(call, action)
            actions.append((str(call.id), action))
        return actions

    def _children(self, result: dict[str, Any], depth: int, within: str) -> Iterator[tuple[dict[str, Any], str]]:
        """The sub-agents that a result cites for the first time, each with its file's folder."""
        for reference in objects(result.get("subagent_trajectory_ref")):
            path = _path(reference, within)
            key = path or _id(reference)
            if depth < _MAX_NESTING and (child := self._filed.pop(path, None)):
                self._unread.add(objects(child.get("subagent_trajectories")))
                self._joined.add(key)
                yield child, posixpath.dirname(path)
            elif depth < _MAX_NESTING and (child := self._unread.take(_id(reference))):
                self._joined.add(key)
                yield child, within
            elif key not in self._joined:
                self._accounts.note(result, "agent")

    def _answer(self, step: dict[str, Any], actions: list[tuple[str, Action]], depth: int, within: str) -> None:
        results, by_id = _results(step), dict(actions)
        named = [str(result.get("source_call_id")) for result in results]
        answered, nameless = set(named), sum(id not in by_id for id in named)
        # Results that name no call belong to the last calls: one screen of a terminal follows several commands.
        rest = deque([action for id, action in actions if id not in answered][-nameless:])
        for id, given in zip(named, results, strict=True):
            action = by_id.get(id) or (rest.popleft() if rest else None)
            for child, folder in self._children(given, depth, within) if action else ():
                if answer := self.read(child, action, depth + 1, folder):
                    self.run.pass_on(answer, actions[0][1].agent, "answer", f"{answer.speaker} reported back")
            result = outputs.result_of(Fields.of(given))
            for extra in (Fields.of(each.get("extra")) for each in (given, *([step] if len(results) == 1 else []))):
                for flags in filter(None, (extra, extra.inner("metadata"), extra.inner("toolresultmetadata"))):
                    outputs.stated(result, flags)
            if given.get("content") is not None or result.failed:
                content = given.get("content") if result.content is None else result.content
                self.run.result(action, content, result.failed, result.exit_code)
                if action is None:
                    self._accounts.note(given, "orphan")
                else:
                    action.duration = result.duration
        if len(results) > 1 and Fields.of(step.get("extra")).get("toolresultiserror"):
            self._accounts.note(step["extra"], "error")  # it does not say which

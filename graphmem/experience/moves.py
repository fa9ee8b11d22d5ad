"""A step in general terms, so that runs can be compared: `grep` for any search, `click <id>` for any product."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from sys import intern
from typing import Any, NamedTuple

from graphmem.experience.words import keywords
from graphmem.ledger.log import is_entry_id, seq_of
from graphmem.runs.model import as_text, looks_failed
from graphmem.runs.story import Story
from graphmem.runs.tools import shell
from graphmem.runs.tools.effects import Effects, command_of
from graphmem.values import limits
from graphmem.values.errors import InputError, quoted
from graphmem.values.steps import Step

_MAX_PHRASE_LENGTH = 48  # of an input that could be a fixed phrase
_MIN_PHRASE_SHARE = 0.05  # of the runs that use its tool


class Move(NamedTuple):
    seq: int
    number: int
    tool: str
    shape: str
    literal: str | None  # the step with its input, in case that is the same in many runs
    echoes: bool  # its input repeats the task
    changes: bool
    status: str
    causes: tuple[int, ...]
    strategy: str | None
    acts: bool  # as opposed to talks or thinks

    @property
    def failed(self) -> bool:
        return self.status == "error"


def bare_input(step: Step) -> str:
    """The "red shoes" of search[red shoes]."""
    return step.input.removeprefix(step.tool).strip(" []()\"'\n")


def moves_of(story: Story, task: str) -> Iterator[Move]:
    asked = set(keywords(task))
    for step in story.steps:
        effects = story.effects.get(step.number)
        shape, literal, words = _general(step, effects) if effects else (step.tool, None, "")
        changes = effects is not None and bool(effects.writes or effects.installs or story.called[step.number].changes)
        yield Move(
            seq_of(step.id) if is_entry_id(step.id) else 0,
            step.number,
            intern(step.tool),
            intern(shape),
            literal and intern(literal),
            literal is not None and not asked.isdisjoint(keywords(words)),
            changes,
            intern(step.status),
            tuple(story.causes[step.number]),
            step.strategy,
            effects is not None,
        )


def _general(step: Step, effects: Effects) -> tuple[str, str | None, str]:
    """Its shape, its literal form, and the words that this adds."""
    tool = shape = step.tool
    given = step.arguments
    if effects.is_shell:
        line = command_of(given) or step.input
        signal = re.match(r"\s*(echo [A-Z_]{1,48})\s*(?:&&|$)", line)
        return _purpose(line, effects), signal[1] if signal else None, ""
    if verb := next((v for name in ("command", "action", "operation") if isinstance(v := given.get(name), str)), None):
        if re.fullmatch(r"[^\W\d]{1,30}", verb):
            return f"{tool}: {verb}", None, ""
    if step.input.lstrip().startswith("{"):
        words = ", ".join(map(str, given.values())) if all(type(v) in (str, bool) for v in given.values()) else ""
    else:
        words = bare_input(step)
        if re.fullmatch(r"(?=.*\d)[\w#-]{6,}", words):
            return f"{tool} <id>", None, ""
        shape = f"{tool} <text>" if words and step.input.startswith(tool) else tool
    is_phrase = 0 < len(words) <= _MAX_PHRASE_LENGTH and not re.search(r"[\d\n@/]", words)
    return shape, f"{tool} {words}" if is_phrase else None, words


def _purpose(line: str, effects: Effects) -> str:
    if effects.installs:
        return "install"
    if effects.is_test:
        return "run tests"
    commands = [each for each in shell.parse(line).commands if each.program != "cd" and (each.words or each.outputs)]
    if any(not all(command.outputs.values()) for command in commands[:1]):
        return "write a file"
    if effects.runs:
        program = effects.runs.partition(" ")[0]
        return "run code" if re.fullmatch(r"code|python[\d.]*|node|ruby|(ba)?sh|\S+\.\w+", program) else program
    program = commands[0].program if commands else "cd"
    if program == "git" and commands[0].operands:
        return f"git {commands[0].operands[0][:20]}"
    if effects.writes and program != "mkdir":
        return "edit a file"
    return "read a file" if program in ("cat", "head", "tail", "sed", "nl", "less") else program[:30]


class ActionNames:
    """Names moves. An input that many runs share, and that does not come from their tasks, is part of the name."""

    def __init__(self, runs: Iterable[Sequence[Move]]) -> None:
        users, fixed, echoed = Counter[str](), Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for moves in runs:
            users.update({move.tool for move in moves})
            fixed.update({(move.tool, move.literal) for move in moves if move.literal})
            echoed.update({(move.tool, move.literal) for move in moves if move.literal and move.echoes})
        self._fixed = {
            literal
            for (tool, literal), count in fixed.items()
            if count >= max(3, _MIN_PHRASE_SHARE * users[tool], 2 * echoed[tool, literal])
        }

    def name(self, move: Move) -> str:
        return move.literal if move.literal in self._fixed and move.literal else move.shape


def given_story(given: Any) -> Story:
    """Steps as a caller may have them: `Step`s, tools' names, (tool, input, result) tuples, or such dicts."""
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"steps must be a list of steps, not {quoted(given)}")
    steps = []
    for number, step in enumerate(given, 1):
        if isinstance(step, Step):
            step = {"tool": step.tool, "input": step.input, "result": step.result, "status": step.status}
        elif isinstance(step, str | tuple | list):
            step = dict(zip(("tool", "input", "result"), [step] if isinstance(step, str) else step, strict=False))
        if not isinstance(step, Mapping) or "tool" not in step:
            raise InputError(f"step {number} must be a Step, a tool's name or have a `tool`, and is {quoted(step)}")
        tool, result = limits.checked(step["tool"], "tool"), as_text(step.get("result"))
        failed = looks_failed(result) if step.get("failed") is None else step["failed"]
        status = step.get("status") or ("error" if failed else "ok")
        said: tuple[str, str, str, Any] = (tool, as_text(step.get("input")), result, status)
        steps.append(Step("", "", number, *said, None, None, None, None, None, None, None, None, (), ()))
    return Story(steps)

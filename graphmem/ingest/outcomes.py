"""How a run went, by the scores in its log, or by a file beside it."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from graphmem.ingest.messages.fields import Fields, word
from graphmem.ingest.text import TextFile

# A trace has scores of many kinds, such as for toxicity. Only these say whether the task was done.
_OF_THE_TASK = """reward success tasksuccess resolved passed pass correct correctness accuracy exactmatch
    taskcompletion outcome""".split()
_GRADES = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0}  # Inspect's: correct, partly, incorrect, no answer
_GRADES |= dict.fromkeys(("true", "yes", "pass", "passed", "correct", "success"), 1.0)
_GRADES |= dict.fromkeys(("false", "no", "fail", "failed", "incorrect", "failure"), 0.0)
_FILES = ("reward.txt", "reward.json")
_MAX_CHARACTERS = 1_000_000


def reward_of(score: Any) -> float | None:
    """A number on any other scale than 0 to 1 tells no outcome."""
    if isinstance(score, dict):
        return reward_among(score.items())
    if isinstance(score, int | float):
        return float(score) if 0 <= score <= 1 else None
    return _GRADES.get(word(score))


def reward_among(scores: Iterable[tuple[Any, Any]]) -> float | None:
    named = {word(name): value for name, value in scores}
    rewards = (reward_of(named[name]) for name in _OF_THE_TASK if name in named)
    return next((reward for reward in rewards if reward is not None), None)


def is_reward_file(file: Path) -> bool:
    return file.name in _FILES or file.name.endswith((".reward.txt", ".reward.json"))


def reward_file(log: Path, is_log: Callable[[Path], bool], warn: Callable[[str], None]) -> Path | None:
    """One that has the log's name; that of a Harbor trial; or the one in a folder that has no other log."""
    own = [log.with_name(f"{stem}.{name}") for stem in (log.stem, log.name.partition(".")[0]) for name in _FILES]
    if log.name == "trajectory.json":
        own += [folder / name for folder in (log.parent, log.resolve().parent.parent / "verifier") for name in _FILES]
    if found := next(filter(Path.is_file, own), None):
        return found
    shared = next(filter(Path.is_file, map(log.with_name, _FILES)), None)
    if shared and any(each != log and is_log(each) and not is_reward_file(each) for each in log.parent.iterdir()):
        warn(f"{shared.name} may be another log's, and is not taken; this one's would be {log.stem}.{shared.name}")
        return None
    return shared


def reward_in(file: TextFile) -> float | None:
    """A number, or an object that has `reward` or only one score."""
    try:
        value = json.loads(file.read(_MAX_CHARACTERS))
    except (ValueError, RecursionError):
        return None
    if isinstance(value, dict):
        value = next(iter(value.values())) if len(value) == 1 else Fields.of(value).first(*_OF_THE_TASK, "score")
    return float(value) if isinstance(value, int | float) and abs(value) < 1e18 else None

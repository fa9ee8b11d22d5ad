"""`graphmem.inspect`."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from graphmem.experience.overview import Keys, Overview, overview
from graphmem.ledger.database import FILE
from graphmem.memory import Memory
from graphmem.runs.trajectory import Trajectory
from graphmem.values import limits
from graphmem.values.errors import InputError, quoted
from graphmem.view.view import View

Runs = str | os.PathLike[str] | View | Iterable[Any]


class RunSet(NamedTuple):
    runs: list[Trajectory]
    keys: Keys
    secrets: int = 0
    owner: Memory | None = None


def inspect(runs: Runs, *, against: Runs | None = None) -> Overview:
    """Group the failures of many runs by their cause, add up each tool's use, and compare with another set.

    Args:
        runs: A file or folder of runs in any format, a list of those, a store's path, a `Memory` or view, or runs.
        against: An earlier set, given likewise. Tasks are matched by their `task_id`, or else by their text.

    Example:
        >>> import graphmem
        >>> for order in ("A-1", "A-2"):
        ...     with mem.record(f"Ship {order}") as run:
        ...         _ = run.step("ship", {"order": order}, f"Error: order {order} is on hold")
        >>> [(cause.runs, cause.cause) for cause in graphmem.inspect(mem).causes]
        [(2, 'ship: Error: order … is on hold')]
    """
    return compared(read(runs), None if against is None else read(against))


def compared(own: RunSet, other: RunSet | None) -> Overview:
    return overview(own.runs, own.keys, other.runs if other else None, other.keys if other else {})


def is_store(path: str | os.PathLike[str]) -> bool:
    return limits.is_shared(path) or (Path(path) / FILE).is_file()


def read(
    given: Runs,
    namespace: str = "default",
    keep_secrets: bool = False,
    encoding: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> RunSet:
    """Files are read into a temporary store, each run with facts of its own."""
    is_path = isinstance(given, str | os.PathLike)
    listed = list(given) if isinstance(given, Iterable) and not is_path and not isinstance(given, dict) else None
    if isinstance(given, View):
        found = RunSet(given.trajectories(), {})
    elif listed is not None and all(isinstance(each, Trajectory) for each in listed):
        found = RunSet([each for each in listed if isinstance(each, Trajectory)], {})
    elif isinstance(given, str | os.PathLike) and is_store(given):
        mem = Memory(given, namespace=namespace, keep_secrets=keep_secrets)
        found = RunSet(mem.trajectories(), {}, 0, mem)
    else:
        mem = Memory(namespace=namespace, keep_secrets=keep_secrets)
        report = mem.ingest(given if listed is None else listed, isolate=True, encoding=encoding, progress=progress)
        found = RunSet(mem.trajectories(), report._answer_keys, report.secrets, mem)
    if not found.runs:
        name = found.owner.status()["path"] if found.owner and is_path and is_store(str(given)) else given
        raise InputError(f"{name if is_path else quoted(given)} holds no run")
    return found

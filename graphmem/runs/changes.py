"""What the steps of a run have changed so far, and so which of them a later step builds on."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from graphmem.runs.model import Cause, Observation
from graphmem.runs.tools import testruns
from graphmem.runs.tools.effects import Effects, same_file
from graphmem.runs.tools.workspace import FileChange

_SOURCE = re.compile(r"\.(?:py|js|ts|tsx|jsx|rb|go|rs|c|cc|cpp|h|java|f90|php|toml|cfg)$|Makefile$")
_MAX_LINKED_SOURCES = 5


@dataclass
class _File:
    path: str
    changed_by: Observation | None = None
    is_own: bool = False  # the run made it


def _latest(files: dict[str, _File]) -> list[_File]:
    return list(islice(reversed(files.values()), _MAX_LINKED_SOURCES))[::-1]


class Changes:
    def __init__(self) -> None:
        self._files: defaultdict[str, list[_File]] = defaultdict(list)  # by name
        self._sources: dict[str, _File] = {}  # changed source files that were there before, the latest last
        self._folders: defaultdict[str, dict[str, _File]] = defaultdict(dict)
        self._resources: dict[str, Observation] = {}
        self._packages: dict[str, Observation] = {}
        self._failing: defaultdict[str, set[str]] = defaultdict(set)  # tests, by the command that ran them

    def used_by(self, effects: Effects) -> Iterator[Cause]:
        modules = [name.replace(".", "/") + ".py" for name in effects.imports]
        for path in (*effects.reads, *effects.deletes, *modules):
            if (file := self._find(path)) and file.changed_by:
                yield file.changed_by, "file", file.path
        beside = [posixpath.dirname(path) for path in (*effects.reads, *modules) if effects.runs]  # a script's helpers
        for folder in [*effects.folders, *(f for f in beside if f and not f.startswith("/") and self._is_own(f))]:
            for file in _latest(self._folders.get(folder, {})):
                if file.changed_by:
                    yield file.changed_by, "file", file.path
        packages = {name.partition(".")[0] for name in effects.imports} - sys.stdlib_module_names
        for file in _latest(self._sources) if effects.runs else ():
            loads = effects.is_test or not effects.imports or not packages.isdisjoint(file.path.split("/"))
            rewrites = not effects.is_test and any(same_file(file.path, path) for path in effects.writes)
            if file.changed_by and loads and not rewrites:
                yield file.changed_by, "file", file.path
        for package in sorted(packages | set((effects.runs or "").split()[:3])):
            if package in self._packages:
                yield self._packages[package], "resource", package
        for path in effects.writes:
            if (made := self._find(posixpath.dirname(path))) and made.changed_by and not self._find(path):
                yield made.changed_by, "file", made.path
        for resource in effects.needs:
            if resource in self._resources:
                yield self._resources[resource], "resource", resource

    def apply(self, effects: Effects, result: Observation) -> list[tuple[str, str, str]]:
        """Note what a step did. Gives the facts that it makes, as (name, type, status)."""
        facts = self._tests(effects, result) + [self._note(change, result) for change in effects.changes]
        if result.failed and not (effects.is_compound and result.exit_code is not None):  # else part of it ran
            return facts
        for path in effects.reads:
            if self._find(path) is None and effects.writes.get(path) is None:
                self._files[posixpath.basename(path)].append(_File(path))
        self._resources |= dict.fromkeys(effects.sets, result)
        self._packages |= dict.fromkeys(effects.installs, result)
        return facts

    def _note(self, change: FileChange, result: Observation) -> tuple[str, str, str]:
        path = change.path
        if (file := self._find(path)) is None:
            self._files[posixpath.basename(path)].append(file := _File(path, is_own=change.kind == "created"))
        file.changed_by = result
        self._folders[posixpath.dirname(path)][file.path] = file
        self._sources.pop(file.path, None)
        if not file.is_own and change.kind != "deleted" and _SOURCE.search(path):
            self._sources[file.path] = file
        return path, "file", change.status

    def _tests(self, effects: Effects, result: Observation) -> list[tuple[str, str, str]]:
        exit_code = result.exit_code if effects.has_failed else None
        passed = testruns.outcome(result.text, exit_code) if effects.is_test and effects.has_run else None
        if passed is None or not effects.runs:
            return []
        tests, failing = testruns.named(result.text), self._failing[effects.runs]
        tests = dict.fromkeys(sorted(failing) if passed else (), True) | tests  # a quiet run names only its failures
        self._failing[effects.runs] = {name for name in failing | tests.keys() if not tests.get(name)}
        return [(name, "test", "passing" if ok else "failing") for name, ok in {effects.runs: passed, **tests}.items()]

    def _is_own(self, folder: str) -> bool:
        return (found := self._find(folder)) is not None and found.is_own

    def _find(self, path: str) -> _File | None:
        namesakes = self._files.get(posixpath.basename(path), [])[-50:]
        return next((file for file in reversed(namesakes) if same_file(file.path, path)), None)

"""The records and files that a run has looked at or changed, and so which of those steps a later one rests on."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from graphmem.runs.model import Cause, Observation
from graphmem.runs.tools import ids, verbs
from graphmem.runs.tools.calls import Call, Thing
from graphmem.runs.tools.effects import Effects, same_file
from graphmem.runs.tools.terms import Field, is_entry, thing_of
from graphmem.values import names

_MAX_KINDS_OF_LOOK = 4  # at one thing, that a change is linked to
_MAX_NAMESAKES = 50  # files of one name
_MAX_SCANNED = 200_000  # characters of a result in words
_AMONG_OTHERS = ""  # in place of a tool's name, for a result that showed the thing without being asked for it


@dataclass
class _Resource:
    changed_by: Observation | None = None
    looks: dict[str, Observation] = field(default_factory=dict)  # since that change: the latest by each tool


class Resources:
    def __init__(self) -> None:
        self._known: defaultdict[str, dict[str, _Resource]] = defaultdict(dict)  # by id and kind

    def changes_before(self, call: Call) -> Iterator[Cause]:
        for target in call.targets:
            for resource in self._matching(target):
                if resource.changed_by:
                    yield resource.changed_by, "resource", str(target)

    def looks_before(self, call: Call) -> Iterator[Cause]:
        """Looks from before a thing's last change are left out, since that change has them in its chain."""
        for target in call.targets if call.changes else ():
            for resource in self._matching(target):
                yield from ((look, "look", str(target)) for look in resource.looks.values())

    def note(self, call: Call, result: Observation, fields: list[Field]) -> None:
        """Take in a call that worked, with what its result stated."""
        if call.changes:
            for target in call.targets:
                for resource in [self._resource(target), *self._matching(target)]:
                    resource.changed_by, resource.looks = result, {}
            return
        for thing in (shown := _shown(call, result, fields)):
            self._resource(thing).looks[_AMONG_OTHERS] = result
        described = {thing.id for thing in shown}
        for target in call.targets:
            if target.is_label and call.verb not in verbs.LOOKING:
                continue
            looks = self._resource(target).looks
            if target.id in described or call.is_named_for(target.kind.split("_")):
                looks.pop(_AMONG_OTHERS, None)
            looks.pop(call.name, None)
            looks[call.name] = result
            if len(looks) > _MAX_KINDS_OF_LOOK:
                del looks[next(iter(looks))]

    def _resource(self, thing: Thing) -> _Resource:
        id = thing.id.lstrip("#")
        return self._known[id].setdefault(thing.kind if ids.is_serial(id) else "", _Resource())

    def _matching(self, thing: Thing) -> list[_Resource]:
        id = thing.id.lstrip("#")
        return [found for kind, found in self._known.get(id, {}).items() if Thing(id, kind).may_be(thing)]


class FileLooks:
    """The latest reading of each file since it was last changed."""

    def __init__(self) -> None:
        self._looks: defaultdict[str, dict[str, Observation]] = defaultdict(dict)  # by name and path

    def before(self, effects: Effects) -> Iterator[Cause]:
        for path in effects.changed_paths:
            if seen := self._spellings(path):
                yield self._looks[posixpath.basename(path)][seen[0]], "look", path

    def note(self, effects: Effects, result: Observation) -> None:
        """Take in a step that worked. One that runs or changes anything is no reading."""
        changed = effects.changed_paths
        for path in changed or (() if effects.runs else effects.reads):
            looks = self._looks[posixpath.basename(path)]
            for outdated in self._spellings(path):
                del looks[outdated]
            if not changed:
                looks[path] = result

    def _spellings(self, path: str) -> list[str]:
        """The paths by which this file was read, the latest first."""
        namesakes = islice(reversed(self._looks.get(posixpath.basename(path), {})), _MAX_NAMESAKES)
        return [other for other in namesakes if same_file(other, path)]


def _shown(call: Call, result: Observation, fields: list[Field]) -> set[Thing]:
    """The things that a result describes. One that it only names, as a user's record does its orders, is not seen."""
    if not fields and call.verb in verbs.LOOKING and result.text.lstrip()[:1] not in ("{", "["):
        lines = (line for line in result.text[:_MAX_SCANNED].splitlines() if len(line.split()) > 1)
        named = {word for line in lines for word in re.findall(r"[\w-]+", line)}
        return {Thing(word, "") for word in named if re.fullmatch(r"[A-Z]+-\d+", word) or ids.looks_like_id(word)}
    found = set()
    for subject, relation, objects, *_ in fields:
        if not is_entry(subject):
            found.add(thing_of(subject))
        if ids.is_weak_id_field(relation) and ids.words(relation)[-1] != "name" and len(objects) == 1:
            kind = "_".join(ids.kind_of(relation)) or (subject.get("type", "") if isinstance(subject, dict) else "")
            if call.is_named_for(kind.split("_")):  # an issue is known by its number too
                found.add(Thing(str(names.spelling(objects[0])), kind))
    return found

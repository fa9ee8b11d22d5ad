"""The named queries of `queries/`.

A file opens with comments: its purpose, then a line for each parameter, as in

    // $subject (entity, optional): whose facts

An `entity` is given by name and bound as its id; a `relation` and a `time` are read as everywhere else.
When an optional parameter is not given, every line that uses it is left out, so that the query stays
anchored when it can be.

A query runs on its view's own graph, unless a line says otherwise. With `// Graph: all time` it gets every fact as the
view knows them, and with `// Graph: history`, those that the view's `history` gives.
"""

import re
from dataclasses import dataclass
from functools import cache

from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.resources import QUERIES
from graphmem.values.rows import Record

_PARAMETER = re.compile(r"// \$(\w+) \((entity|relation|time|text|number)(, optional)?\): .*")


@dataclass(frozen=True, slots=True)
class NamedQuery(Record):
    _shown = ("name", "required", "optional", "purpose")

    name: str
    purpose: str
    required: tuple[str, ...]
    optional: tuple[str, ...]
    text: str
    _kinds: dict[str, str]

    @property
    def graph(self) -> str | None:
        return found[1] if (found := re.search(r"(?m)^// Graph: (all time|history)$", self.text)) else None

    def kind(self, parameter: str) -> str:
        return self._kinds[parameter]

    def check(self, given: dict[str, object]) -> None:
        takes = ", ".join([*self.required, *(f"[{name}]" for name in self.optional)])
        if unknown := [name for name in given if name not in self._kinds]:
            raise InputError(f"{self.name} has no parameter {quoted(unknown[0])}; it takes {takes}")
        if missing := [name for name in self.required if name not in given]:
            raise InputError(f"{self.name} needs the parameter {missing[0]!r}; it takes {takes}")

    def without(self, absent: set[str]) -> str:
        lines = self.text.splitlines()
        return "\n".join(line for line in lines if absent.isdisjoint(re.findall(r"\$(\w+)", line)))


@cache
def catalogue() -> dict[str, NamedQuery]:
    found = {}
    for file in sorted(QUERIES.glob("*.cypher")):
        text = file.read_text(encoding="utf-8")
        parameters = _PARAMETER.findall(text)
        found[file.stem] = NamedQuery(
            file.stem,
            text.partition("\n")[0].removeprefix("// "),
            tuple(name for name, _, optional in parameters if not optional),
            tuple(name for name, _, optional in parameters if optional),
            text,
            {name: kind for name, kind, _ in parameters},
        )
    return found


def get(name: str) -> NamedQuery:
    if name not in catalogue():
        raise NotFoundError(f"there is no query named {quoted(name)}; there are: {', '.join(catalogue())}")
    return catalogue()[name]

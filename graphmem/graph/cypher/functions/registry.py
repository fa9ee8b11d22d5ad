"""Finds the function that takes arguments of given types."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from graphmem.graph.cypher.values import Type


class Overload(NamedTuple):
    takes: list[str]  # each the name or the family of a type, several between bars, or * for any
    gives: Type | Callable[..., Type]
    compute: Callable[..., Any]
    sees_null: bool  # if not, a NULL argument makes the result NULL
    only_ascii: bool  # other text is left to the engine, whose rules of case are its own

    def result(self, types: Sequence[Type]) -> Type:
        return self.gives if isinstance(self.gives, Type) else self.gives(*types)


NATIVE: defaultdict[str, list[Overload]] = defaultdict(list)


def define(
    names: str,
    takes: str,
    gives: Type | Callable[..., Type],
    compute: Callable[..., Any],
    *,
    sees_null: bool = False,
    only_ascii: bool = False,
) -> None:
    """`names` are between commas. One that starts with a space is not for users to call."""
    for name in names.split(","):
        NATIVE[name].append(Overload(takes.split(), gives, compute, sees_null, only_ascii))


def resolve(name: str, types: Sequence[Type]) -> Overload | None:
    def fits(taken: str, type: Type) -> bool:
        return type.name == "NULL" or not {"*", type.name, type.family}.isdisjoint(taken.split("|"))

    suited = (each for each in NATIVE.get(name, ()) if len(each.takes) == len(types))
    return next((each for each in suited if all(map(fits, each.takes, types))), None)

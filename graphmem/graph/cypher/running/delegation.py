"""The engine's own functions. Each call is one statement over a table of its distinct arguments."""

import re
from collections.abc import Sequence, Set
from typing import Any

import pyarrow as pa

from graphmem.graph.cypher.meaning import typing
from graphmem.graph.cypher.running import arrow, frames
from graphmem.graph.cypher.running.graph import ask
from graphmem.graph.cypher.steps import Expr
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.values import STRING, Type
from graphmem.graph.engine import Engine, EngineError

_SPELLED_OUT = {"cast": 1, "regexp_replace": 3}  # the argument that must be no column
# There are no sequences, and no value here is a union.
_UNUSABLE = frozenset({"nextval", "currval", "union_value", "union_tag", "union_extract"})

_names: set[str] = set()  # a process has one kind of engine


class Functions:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def names(self) -> Set[str]:
        if not _names:
            listed = ask(self._engine, "CALL show_functions() WHERE type = 'SCALAR FUNCTION' RETURN DISTINCT name")
            _names.update({name.lower() for name in listed.column(0).to_pylist() if name.isidentifier()} - _UNUSABLE)
        return _names

    def columns(self, statement: str, at: int) -> dict[str, Type]:
        try:
            return {field.name: arrow.type_from(field.type) for field in ask(self._engine, statement).schema}
        except EngineError as error:
            raise PlacedError(cause(error), at) from None

    def result(self, name: str, args: Sequence[Expr], at: int) -> Type:
        return arrow.type_from(self._ask(name, args, [each.type for each in args], [[] for _ in args], 0, at).type)

    def call(self, expr: Expr, types: Sequence[Type], columns: Sequence[list[Any]], size: int) -> list[Any]:
        keys = frames.row_keys(list(zip(columns, types, strict=True)), size)
        firsts, numbers = frames.numbered(range(size) if expr.is_random else keys)
        distinct = [frames.picked(column, firsts) for column in columns]
        results = arrow.values(self._ask(expr.value, expr.args, types, distinct, len(firsts), expr.at))
        return frames.picked(results, numbers)

    def _ask(
        self, name: str, args: Sequence[Expr], types: Sequence[Type], columns: Sequence[list[Any]], size: int, at: int
    ) -> Any:
        if any(arrow.type_for(type) is None for type in types):
            raise typing.unsuited(name, types, at)
        given = {f"a{place}": arrow.array(column, types[place]) for place, column in enumerate(columns)}
        texts = list(given)
        if (spelled := _spelled(name, args, at)) is not None:
            texts[_SPELLED_OUT[name]] = spelled
        statement = f"LOAD FROM $given RETURN place, {name}({', '.join(texts)}) AS result"
        try:
            found = ask(
                self._engine, statement, {"given": pa.table({"place": pa.array(range(size), pa.int64()), **given})}
            )
        except EngineError as error:
            if re.search("did not receive correct arguments|Cannot match a built-in", str(error)):
                raise typing.unsuited(name, types, at) from None
            raise PlacedError(f"{name}: {cause(error)}", at) from None
        places = found.column(0).to_pylist()
        return (found if places == sorted(places) else found.sort_by("place")).column(1)


def _spelled(name: str, args: Sequence[Expr], at: int) -> str | None:
    if (place := _SPELLED_OUT.get(name, len(args))) >= len(args):
        return None
    option = args[place]
    if option.op != "constant" or option.type != STRING or not re.fullmatch(r"[\w\s(),\[\]]*", option.value):
        raise PlacedError(f"this argument of {name} must be spelled out, as a plain word or type", option.at)
    return f"'{option.value}'"


def cause(error: EngineError) -> str:
    return re.sub(r"^\w+ exception: ", "", str(error)).strip().partition("\n")[0].rstrip(".")

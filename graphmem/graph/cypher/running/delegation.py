"""The engine's own functions. Each call is one statement over a table of its distinct arguments."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from contextlib import closing
from functools import lru_cache
from typing import Any

import pyarrow as pa

from graphmem.graph.cypher.catalog import FACTS, Catalog
from graphmem.graph.cypher.meaning import typing
from graphmem.graph.cypher.running import arrow, frames
from graphmem.graph.cypher.running.graph import ask
from graphmem.graph.cypher.steps import Expr
from graphmem.graph.cypher.syntax.tokens import PlacedError
from graphmem.graph.cypher.values import STRING, Type
from graphmem.graph.engine import Engine, EngineError
from graphmem.graph.loading import own_tables

_EMPTY_POOL_BYTES = 128 * 2**20
_SPELLED_OUT = {"cast": 1, "regexp_replace": 3}  # the argument that must be no column
# There are no sequences, and no value here is a union.
_UNUSABLE = frozenset({"nextval", "currval", "union_value", "union_tag", "union_extract"})

# The engine would give these the text that a list or a map prints as.
_OF_TEXT = re.compile("regexp_.*|contains|(starts|ends)_with|prefix|suffix|left|right|substring|levenshtein")
_names: set[str] = set()  # a process has one kind of engine


class Functions:
    def __init__(self, engine: Engine, catalog: Catalog) -> None:
        self._engine, self._catalog = engine, catalog

    def procedure(self, statement: str) -> Any:
        return _described(self._catalog, statement)

    def number_of(self, table: str) -> int:
        return _table_numbers(self._catalog)[table]

    def names(self) -> Set[str]:
        if not _names:
            listed = ask(self._engine, "CALL show_functions() WHERE type = 'SCALAR FUNCTION' RETURN DISTINCT name")
            _names.update({name.lower() for name in listed.column(0).to_pylist() if name.isidentifier()} - _UNUSABLE)
        return _names

    def columns(self, statement: str, at: int) -> dict[str, Type]:
        try:
            return {field.name: arrow.type_from(field.type) for field in self.procedure(statement).schema}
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
        is_printed = _OF_TEXT.fullmatch(name) and any(type.name in ("LIST", "STRUCT") for type in types)
        if is_printed or any(arrow.type_for(type) is None for type in types):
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


@lru_cache(maxsize=16)
def _described(catalog: Catalog, statement: str) -> Any:
    """Asked of an empty database, which has the tables as a query sees them."""
    names = Counter(each.property for each in catalog.columns)
    plain = {each.name: each.type for each in catalog.columns if each.name == each.property and names[each.name] == 1}
    with closing(Engine(None, _EMPTY_POOL_BYTES)) as engine:
        for name, table in own_tables().items():
            engine.run(table.ddl(table.own | plain if name in FACTS else table.own))
        return ask(engine, statement)


@lru_cache(maxsize=1)
def _table_numbers(catalog: Catalog) -> dict[str, int]:
    return {row["name"]: row["id"] for row in _described(catalog, "CALL show_tables() RETURN *").to_pylist()}


def _spelled(name: str, args: Sequence[Expr], at: int) -> str | None:
    if (place := _SPELLED_OUT.get(name, len(args))) >= len(args):
        return None
    option = args[place]
    if option.op != "constant" or option.type != STRING or not re.fullmatch(r"[\w\s(),\[\]]*", option.value):
        raise PlacedError(f"this argument of {name} must be spelled out, as a plain word or type", option.at)
    return f"'{option.value}'"


def cause(error: EngineError) -> str:
    return re.sub(r"^\w+ exception: ", "", str(error)).strip().partition("\n")[0].rstrip(".")

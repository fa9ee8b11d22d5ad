"""Results: ordinary lists that print as tables and convert to pandas."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from importlib import import_module
from typing import Any, ClassVar, Literal, Self, SupportsIndex, TypeVar, cast, get_args, get_origin, overload

from graphmem.values import times
from graphmem.values.errors import InputError, quoted

T = TypeVar("T")
Picture = Literal["timeline", "beliefs", "graph"]

_MAX_PRINTED_ROWS = 20
_MAX_COLUMN_WIDTH = 60
_CONTROL_ESCAPES = {code: repr(chr(code))[1:-1] for code in [*range(32), *range(127, 160)]}


def display(module: str) -> Any:
    """A module of `graphmem.display`. This is the one late-bound way up, by which a result shows or converts itself."""
    return import_module(f"graphmem.display.{module}")


class _Displayed:
    __slots__ = ()

    def _repr_html_(self) -> str:
        return str(display("cells").html(self))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return dict(display("cells").bundle(self))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def to_svg(self) -> str | None:
        """The picture that a notebook shows of this, as SVG. None if it has no picture.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "York", valid_from="2023")
            >>> mem.history("Ann").to_svg()
            '<svg ...</svg>'
        """
        return cast(str | None, display("cells").picture(self))


class _Serializer:
    """pydantic looks for this on a value of any type. It is made on demand, so that pydantic need not be imported."""

    def __get__(self, record: object, kind: "type[Record]") -> Any:
        if record is None:
            raise AttributeError("__pydantic_serializer__")
        return import_module("pydantic_core").SchemaSerializer(kind.__get_pydantic_core_schema__(kind, None))


class Record(_Displayed):
    """The base of the frozen dataclasses that reads return."""

    __slots__ = ()
    __dataclass_fields__: ClassVar[dict[str, Any]]
    _shown: ClassVar[tuple[str, ...]] = ()  # the columns of a table for people

    __pydantic_serializer__ = _Serializer()

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        schemas = import_module("pydantic_core").core_schema
        return schemas.any_schema(serialization=schemas.plain_serializer_function_ser_schema(plain))

    @classmethod
    def _columns(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls) if not field.name.startswith("_")]

    def to_dict(self) -> dict[str, Any]:
        """Its fields by name. Records inside it become dicts too, and tuples become lists.

        Example:
            >>> Relation("lives_in", "one").to_dict()
            {'name': 'lives_in', 'cardinality': 'one', 'depends_on': [], 'events': False}
        """
        return {name: plain(getattr(self, name)) for name in self._columns()}


class Rows(_Displayed, list[T]):
    """A list of records, or of the rows of a Cypher query, that prints as a table. A slice of it is `Rows` too.

    Args:
        items: The records, or a dict for each row.
        of: The class of the records; or the names of the columns, perhaps as a dict with the engine's type of each.

    Attributes:
        truncated: Whether a row limit cut the result short.

    Example:
        >>> _ = mem.add("Ann", "lives_in", "York")
        >>> rows = mem.cypher("MATCH (s)-[:lives_in]->(o) RETURN s.name AS who, o.name AS place")
        >>> rows
        who  place
        Ann  York
        >>> rows[0]["place"]
        'York'
    """

    _picture: Picture | None = None
    _entity_types: Mapping[str, str | None] = {}  # by id, for the colours of a graph
    truncated = False

    def __init__(self, items: Iterable[T] = (), of: type[Record] | Sequence[str] | dict[str, str] = ()) -> None:
        super().__init__(items)
        self._of = of

    @overload
    def __getitem__(self, index: SupportsIndex) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> "Rows[T]": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "T | Rows[T]":
        if not isinstance(index, slice):
            return super().__getitem__(index)
        part = Rows(super().__getitem__(index))
        vars(part).update(vars(self))
        return part

    @property
    def columns(self) -> list[str]:
        """The names of the records' fields, or of the query's columns. They are known even if there are no rows."""
        return self._of._columns() if isinstance(self._of, type) else list(self._of)

    def _table(self, limit: int | None = None) -> tuple[list[str], list[list[str]]]:
        """The headings and cells that people are shown."""
        heads = list(self._of._shown) if isinstance(self._of, type) else self.columns
        if self._of_facts and any(getattr(row, "properties", None) for row in self[:limit]):
            heads += ["properties"]
        if self._of_facts and any(getattr(row, "also", False) for row in self[:limit]):
            heads += ["also"]
        if self._picture == "beliefs":
            heads += ["recorded_from", "recorded_to"]
        return heads, [
            [cell(row[head] if isinstance(row, dict) else getattr(row, head)) for head in heads] for row in self[:limit]
        ]

    @property
    def _of_facts(self) -> bool:
        return isinstance(self._of, type) and "relation" in self._of._shown

    @property
    def _types(self) -> list[Any]:
        """The types of the columns: a record's annotations, or the engine's names."""
        if isinstance(self._of, type):
            return [self._of.__dataclass_fields__[name].type for name in self.columns]
        return list(self._of.values()) if isinstance(self._of, dict) else [None] * len(self._of)

    def drawn_as(self, picture: Picture | None) -> Self:
        """Choose the picture that a notebook shows of these facts.

        Args:
            picture: "timeline" for valid time, "beliefs" for both time axes, "graph", or None for a table alone.

        Returns:
            These same rows.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "York")
            >>> "<title>A graph</title>" in mem.facts().drawn_as("graph").to_svg()
            True
        """
        if picture not in (None, *get_args(Picture)):
            raise InputError(f"the pictures are {', '.join(get_args(Picture))}, and not {quoted(picture)}")
        needed = {"subject_id"} if picture != "graph" else {"subject_id", "fact"}
        if picture and needed.isdisjoint(self.columns):
            raise InputError(f"only facts can be drawn as {picture!r}")
        self._picture = picture
        return self

    def to_pandas(self) -> Any:
        """A pandas `DataFrame` with a column for each of `columns`. It needs the extra `pandas`.

        Each property of facts or claims gets a column too: `amount`, or `property:id` where its name is taken.

        Example:
            >>> _ = mem.add("Ann", "lives_in", "York")
            >>> mem.facts().to_pandas()["object"].tolist()
            ['York']
        """
        return display("frames").to_pandas(self)

    def to_arrow(self) -> Any:
        """A `pyarrow.Table` with the columns of `to_pandas`. A column of mixed types is given as text.

        Example:
            >>> _ = mem.add("Ann", "age", 41)
            >>> mem.facts().to_arrow()["object"].to_pylist()
            [41]
        """
        return display("frames").to_arrow(self)

    def to_networkx(self) -> Any:
        """Facts as a `MultiDiGraph` whose nodes go by their names; or a query's nodes and edges, by their ids.

        Example:
            >>> _ = mem.add("Ann", "knows", "Bob")
            >>> list(mem.facts().to_networkx().edges(data="relation"))
            [('Ann', 'Bob', 'knows')]
        """
        return display("networks").of_rows(self)

    def __repr__(self) -> str:
        text = aligned(*self._table(_MAX_PRINTED_ROWS), widest=_MAX_COLUMN_WIDTH)
        if len(self) > _MAX_PRINTED_ROWS:
            return f"{text}\n… {_MAX_PRINTED_ROWS} of {len(self):,} rows"
        return text if self else f"{text}\n(no rows)"


class Sections(Record):
    """A record whose parts are tables."""

    __slots__ = ()

    def __post_init__(self) -> None:
        """A framework's checkpoint gives tables back as lists."""
        for name, field in self.__dataclass_fields__.items():
            if get_origin(field.type) is Rows and type(rows := getattr(self, name)) is list:
                object.__setattr__(self, name, Rows(rows, get_args(field.type)[0]))

    def _sections(self) -> dict[str, Rows[Any]]:
        """The parts that are not empty, in order."""
        return {name: rows for name in self._columns() if isinstance(rows := getattr(self, name), Rows) and rows}

    def _tables(self) -> str:
        return "\n\n".join(f"{name}:\n{rows!r}" for name, rows in self._sections().items())


def plain(value: Any) -> Any:
    """`value` with its records turned into dicts."""
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def as_json(value: Any) -> Any:
    """`value` in the types of JSON, which has neither times nor NaN."""
    if isinstance(value, Record | dict):
        return {str(key): as_json(item) for key, item in plain(value).items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat()
    return value if isinstance(value, str | int | None) else str(value)


def cell(value: Any) -> str:
    """One line for a person. Control characters are spelled out, so stored text cannot steer a terminal."""
    if value is None:
        return ""
    if isinstance(value, datetime):
        return times.show(value.replace(microsecond=0))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    if type(value) is dict:
        return "{" + ", ".join(f"{cell(k)}: {cell(v)}" for k, v in value.items() if v is not None) + "}"
    return str(value).translate(_CONTROL_ESCAPES)


def counted(count: int, noun: str) -> str:
    """Such as "1 claim" or "2,000 claims"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def aligned(heads: list[str], cells: list[list[str]], widest: int | None = None, fit: int | None = None) -> str:
    """A table as text. No column is wider than `widest`, and the widest are cut until the lines `fit`."""
    lines = [[cell(head) for head in heads], *cells]
    widths = [min(max(map(width, column)), widest or 2**31) for column in zip(*lines, strict=True)]
    while fit and sum(widths) + 2 * len(widths) - 2 > fit and max(widths) > 12:
        widths[widths.index(max(widths))] = min(max(widths) - 1, fit)
    return "\n".join(
        "  ".join(_pad(text, room) for text, room in zip(line, widths, strict=True)).rstrip() for line in lines
    )


def width(text: str) -> int:
    """In a terminal's cells."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # its tables are slow to load

    return max(wcswidth(text), 0)


def _pad(text: str, room: int) -> str:
    if width(text) > room:
        text = text[: room - 1]
        while width(text) >= room:
            text = text[:-1]
        text += "…"
    return text + " " * (room - width(text))

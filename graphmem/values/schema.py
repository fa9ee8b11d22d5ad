"""What `schema` returns: the shape of a namespace's graph, with counts."""

from dataclasses import dataclass, field
from datetime import datetime

from graphmem.values.properties import Property
from graphmem.values.rows import Record, Rows, Sections, display


@dataclass(frozen=True, slots=True)
class TypeSummary(Record):
    """The entities of one type.

    Attributes:
        name: Such as "person". A thing with no type is a "thing", and a literal is a "value".
        written: How a query writes it, such as `(:person)`.
        count: How many are at an end of a fact.
        examples: The names of those with the most facts.
    """

    _shown = ("written", "count", "examples")

    name: str
    written: str
    count: int
    examples: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class RelationSummary(Record):
    """The facts of one relation. All but `all_time` describe those that the view's graph has.

    Attributes:
        name: Such as "works_at".
        written: How a query writes it, such as `[:works_at]`.
        kind: "one" or "many", which is its cardinality, or "events".
        now: How many facts that pattern matches: those that hold, and events that have happened. In a window, those
            that overlap it.
        all_time: How many facts there are over all of valid time.
        first_start: The earliest `valid_from`.
        last_start: The latest `valid_from`.
        last_end: The latest `valid_to`.
        unknown_starts: How many facts have no `valid_from`.
        open_ends: How many have no `valid_to`.
        subject_types: The number of facts for each type of subject.
        object_types: Likewise for objects. Literals are in `object_kinds`.
        object_kinds: The number of facts whose object is a "thing", a "number", a "text" or a "boolean".
        distinct_subjects: How many names its subjects have.
        distinct_objects: How many names its objects have.
        subjects: The number of facts for each name: all of them where they are few, or else the commonest.
        objects: Likewise.
        least: The smallest object that is a number.
        greatest: The largest.
        as_property: How a query reads it from a subject `x`, such as `x.age`. None unless each has at most one
            value, and those are literals of one kind.
    """

    _shown = ("written", "kind", "now", "all_time", "first_start", "last_start", "subject_types", "objects")

    name: str
    written: str
    kind: str
    now: int
    all_time: int
    first_start: datetime | None
    last_start: datetime | None
    last_end: datetime | None
    unknown_starts: int
    open_ends: int
    subject_types: dict[str, int]
    object_types: dict[str, int]
    object_kinds: dict[str, int]
    distinct_subjects: int
    distinct_objects: int
    subjects: dict[str, int]
    objects: dict[str, int]
    least: float | None
    greatest: float | None
    as_property: str | None


@dataclass(frozen=True, slots=True)
class PropertySummary(Record):
    """The values of one kind that a property has on the edges of one relation.

    Attributes:
        of: The relation.
        name: Such as "amount".
        written: How a query reads it from an edge `f`, such as `f.amount`.
        kind: "text", "number", "boolean" or "time".
        count: How many facts have it.
        distinct: How many values it has.
        values: The number of facts for each value: all of them where they are few, or else the commonest.
        least: The smallest number, or the earliest time.
        greatest: The largest, or the latest.
    """

    _shown = ("of", "written", "kind", "count", "least", "greatest", "values")

    of: str
    name: str
    written: str
    kind: str
    count: int
    distinct: int
    values: dict[Property, int]
    least: float | datetime | None
    greatest: float | datetime | None


@dataclass(frozen=True, slots=True)
class TableSummary(Record):
    """One of the tables that every graph has.

    Attributes:
        name: Such as "Action".
        written: How a query writes it, an edge with its two ends.
        count: Its rows.
        columns: The type of each of its own columns.
        category: The column that says what sort of row each is, such as "tool", if it has one.
        distinct: How many values that column has.
        values: The number of rows for each: all of them where they are few, or else the commonest.
    """

    _shown = ("written", "count", "columns")

    name: str
    written: str
    count: int
    columns: dict[str, str]
    category: str | None
    distinct: int
    values: dict[str, int]


@dataclass(frozen=True, slots=True, repr=False)
class Schema(Sections):
    """What a graph has. As text it is all that a model needs to write Cypher, in at most 24,000 characters.

    The text says what it leaves out to fit. The tables leave out no type, relation or property.

    Attributes:
        types: The types of entities, the commonest first.
        relations: Those that have facts or a definition, the largest first.
        properties: Those of the edges, by relation.
        tables: The fixed tables that have rows.
    """

    types: Rows[TypeSummary]
    relations: Rows[RelationSummary]
    properties: Rows[PropertySummary]
    tables: Rows[TableSummary]
    _now: datetime | None = field(compare=False)  # None in a window
    _window: tuple[datetime | None, datetime | None] | None
    _has_history: bool  # whether FACT has more than a relation's own pattern matches

    def __repr__(self) -> str:
        return str(display("schema_text").of(self))

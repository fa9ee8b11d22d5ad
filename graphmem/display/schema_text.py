"""A schema as text for a model: the guide to the dialect, then as much of each type and relation as there is room for.

Each line begins with words of ours, and stored text is spelled as a query would, so none can pass for the guide.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import Any

from graphmem.values import quoting, times
from graphmem.values.names import as_text
from graphmem.values.resources import SCHEMA
from graphmem.values.rows import counted
from graphmem.values.schema import PropertySummary, RelationSummary, Schema, TableSummary

MAX_LENGTH = 24_000  # characters

_MAX_TYPES_LENGTH = 3_000
_MAX_NOTES_LENGTH = 500  # of a section's headings, and of the notes on what it leaves out
_MAX_VALUE_LENGTH = 80
_MAX_CATEGORIES_LENGTH = 900
_MAX_END_TYPES = 5
_MAX_SHORT_LIST = 12
_DETAILS = (3, 6), (12, 20), (50, 60)  # ever fuller: how many values in a list, and how many properties of a relation

_KINDS = {"one": "one object at a time", "many": "many objects at a time", "events": "events"}
_LITERALS = {"number": "numbers (o.number)", "text": "text values", "boolean": "booleans (o.name is 'true' or 'false')"}
_MEANINGS = {
    "Entity": "every end of a fact, even of a former one",
    "Observation": "a text, a tool's result, or the record of a claim that was written directly",
    "Trajectory": "a run of an agent",
    "Action": "a step of a run; trajectory is that run's id, and step counts from 1",
    "Lesson": "what was learned from runs",
    "FACT": "the facts of every relation",
    "FORMER_FACT": "versions of facts that are no longer believed; for what was believed at t, match "
    "[f:FACT|FORMER_FACT {relation: 'rel'}] WHERE known_at(f, t)",
    "SUPPORTS": "evidence, which points at the subject of the fact whose id is in fact",
    "CAUSED": "a step's result, whose status is 'ok', 'error' or 'missing'",
    "INFORMED": "the step used it",
}


def of(schema: Schema) -> str:
    guide = (SCHEMA / "guide.txt").read_text(encoding="utf-8")
    if not schema.tables and not schema.relations:
        return f"{guide}\n{_moment(schema)}\nIt is empty."
    before = "\n\n".join(filter(None, [guide.strip(), _moment(schema), _types(schema)]))
    after = "\n".join(["# Fixed tables", *map(_table, schema.tables)]) if schema.tables else ""
    return "\n\n".join(filter(None, [before, _relations(schema, MAX_LENGTH - len(before) - len(after)), after]))


def _moment(schema: Schema) -> str:
    if schema._window == (None, None):
        said = (
            "It is of all time: [:rel] matches every fact, past, present and future. valid_at(f, t) keeps one moment's."
        )
    elif schema._window:
        since, until = (_time(end) if end else "any time" for end in schema._window)
        said = f"It is a window from {since} until {until}. [:rel] and FACT both have just the facts that overlap it."
    elif schema._has_history:
        said = f"Now is {_time(schema._now and schema._now.replace(hour=0, minute=0, second=0, microsecond=0))}."
    else:
        said = f"It is fixed at {_time(schema._now)}, which is its now. Even FACT has only the facts of that moment."
    return f"# This graph\n{said}"


def _types(schema: Schema) -> str:
    def forms(written: str, count: int, examples: tuple[str, ...]) -> list[str]:
        line = f"- {written} {count:,}"
        return [line, f"{line}{':' if count == len(examples) else ', such as'} {', '.join(map(_value, examples))}"]

    every = [forms(each.written, each.count, each.examples) for each in schema.types]
    lines = list(_fitted(every, _MAX_TYPES_LENGTH).values())
    if left_out := len(every) - len(lines):
        lines.append(f"Left out: {counted(left_out, 'type')}. See MATCH (n:Entity) RETURN n.type, count(*)")
    return "\n".join(["# Types of entities", *lines]) if every else ""


def _relations(schema: Schema, room: int) -> str:
    described = defaultdict(list)
    for each in schema.properties:
        described[each.of].append(each)
    every = []
    for relation in schema.relations:
        line = _counts(relation, schema)
        details = (_details(relation, described[relation.name], *limits) for limits in _DETAILS)
        every.append([line, *("\n  ".join([line, *more]) for more in details)])
    chosen = _fitted(every, room - _MAX_NOTES_LENGTH)
    lines = ["# Relations, the largest first", *chosen.values()]
    if any(relation.subjects for relation in schema.relations):
        lines.insert(1, "A number such as [3] counts the edges of FACT. A value that is followed by … is cut short.")
    if bare := sum(form == every[place][0] != every[place][1] for place, form in chosen.items()):
        lines.append(f"Left out: the ends, dates and properties of the {counted(bare, 'relation')} with one line.")
    if left_out := len(every) - len(chosen):
        lines.append(
            f"Left out: {counted(left_out, 'relation')}. See MATCH ()-[f:FACT]->() RETURN f.relation, count(*)"
        )
    return "\n".join(lines) if every else ""


def _fitted(items: list[list[str]], room: int) -> dict[int, str]:
    """Each item has ever fuller forms. All get their first before any gets its second, while there is room."""
    chosen: dict[int, str] = {}
    for level, forms in enumerate(zip(*items, strict=True)):
        for place, form in enumerate(forms):
            if level and place not in chosen:
                continue
            if (cost := len(form) - len(chosen[place]) if level else len(form) + 1) <= room:
                chosen[place], room = form, room - cost
    return chosen


def _counts(relation: RelationSummary, schema: Schema) -> str:
    start, now, total = f"- {relation.written} {_KINDS[relation.kind]}", relation.now, relation.all_time
    if not total:
        return f"{start}: it is defined, but has no facts"
    if now == total:
        return f"{start}: {total:,}" + (", all hold now" if relation.kind != "events" and not schema._window else "")
    if not schema._has_history:
        return f"{start}: {now:,} here, of {total:,} over all time"
    line = f"{start}: {now:,} {'so far' if relation.kind == 'events' else 'now'}, of {total:,} over all time"
    if now > total / 2:
        return line
    history = f"[f:FACT {{relation: {quoting.text(relation.name)}}}]"
    return f"{line}. This pattern finds {'only those of now' if now else 'NOTHING'}: for all, write {history}"


def _details(
    relation: RelationSummary, properties: list[PropertySummary], most_values: int, most_properties: int
) -> Iterator[str]:
    if not relation.subjects:
        return
    subjects = _listed(relation.subjects, relation.distinct_subjects, min(most_values, 12))
    yield f"from {_ends(relation.subject_types, {})}: {subjects}"
    objects = _values(relation.objects, relation.distinct_objects, most_values)
    span = f", {_span(relation.least, relation.greatest)}" if relation.least is not None else ""
    yield f"to {_ends(relation.object_types, relation.object_kinds)}{span}: {objects}"
    if relation.as_property:
        yield f"also read as {relation.as_property}"
    yield _dates(relation)
    for each in properties[:most_properties]:
        span = f", {_span(each.least, each.greatest)}" if each.least is not None else ""
        values = _values(each.values, each.distinct, min(most_values, 20))
        yield f"has {each.written} on {each.count:,}, {each.kind}{span}: {values}"
    if more := len(properties[most_properties:]):
        yield f"left out: {more:,} more of its properties, which RETURN f shows"


def _ends(types: dict[str, int], kinds: dict[str, int]) -> str:
    ends = {_LITERALS[kind]: count for kind, count in kinds.items() if kind in _LITERALS}
    ends |= {f"({quoting.type_label(type)})": count for type, count in islice(types.items(), _MAX_END_TYPES)}
    more = f" or {counted(len(types) - _MAX_END_TYPES, 'other type')}" if len(types) > _MAX_END_TYPES else ""
    return " or ".join(end if len(ends) == 1 else f"{end} [{count:,}]" for end, count in ends.items()) + more


def _dates(relation: RelationSummary) -> str:
    starts = [_span(relation.first_start, relation.last_start)] if relation.first_start else []
    starts += [f"NULL [{relation.unknown_starts:,}]"] if relation.unknown_starts else []
    ends = [f"up to {_value(relation.last_end)}"] if relation.last_end else []
    ends += [f"NULL [{relation.open_ends:,}]"] if relation.open_ends else []
    return f"valid_from {' or '.join(starts)}; valid_to {' or '.join(ends)}"


def _table(table: TableSummary) -> str:
    types = {"STRING": "", "TIMESTAMP": " (time)", "BOOL": " (boolean)"}
    columns = ", ".join(name + types.get(type, " (number)") for name, type in table.columns.items())
    lines = [f"- {table.written} {table.count:,}" + (f": {_MEANINGS[table.name]}" if table.name in _MEANINGS else "")]
    lines += [f"columns: {columns}"] if columns else []
    for most in (50, 12, 3, 1) if table.values else ():
        if len(values := _listed(table.values, table.distinct, most)) <= _MAX_CATEGORIES_LENGTH:
            return "\n  ".join([*lines, f"{table.category}: {values}"])
    return "\n  ".join(lines)


def _values(counts: Mapping[Any, int], distinct: int, most: int) -> str:
    """A query filters by these, so a short list is worth its room however little there is."""
    return _listed(counts, distinct, distinct if distinct <= _MAX_SHORT_LIST else most)


def _listed(counts: Mapping[Any, int], distinct: int, most: int) -> str:
    if len(counts) == distinct <= most:
        return "only " + ", ".join(f"{_value(value)} [{count:,}]" for value, count in counts.items())
    return f"{distinct:,} distinct, such as {', '.join(map(_value, islice(counts, min(most, 5))))}"


def _span(least: Any, greatest: Any) -> str:
    return " to ".join(dict.fromkeys([_value(least), _value(greatest)]))


def _value(value: Any) -> str:
    if isinstance(value, str):
        return quoting.text(value[:_MAX_VALUE_LENGTH]) + ("…" if len(value) > _MAX_VALUE_LENGTH else "")
    return _time(value) if isinstance(value, datetime) else as_text(value)


def _time(moment: datetime | None) -> str:
    return times.show(moment and moment.replace(microsecond=0))

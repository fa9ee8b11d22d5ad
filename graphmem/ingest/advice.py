"""What a table seems to be, and the call that would load it."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from graphmem.ingest import cells
from graphmem.ingest.layout import Layout, Plan, plan
from graphmem.values.errors import InputError, quoted

_ENDING = re.compile("end|termin|exit|le[af]|until|expir|depart|clos|last|stop|remov|death|died", re.IGNORECASE)
_FLAGS = "on the command line: --column FIELD=HEADING, --no-header, --relation, --wide"


def _code(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _column(heading: str) -> str | int:
    """A column with no heading goes by its position."""
    return int(heading) if re.fullmatch("[0-9]{1,2}", heading) else heading


def no_header(source: str, rows: Sequence[tuple[str, ...]], layout: Layout) -> InputError:
    """`rows` are the first few, from the likeliest header on."""
    first = rows[0] if rows else ()
    found = plan(first, layout).fields
    missing = [field for field in layout.required if field not in found] or layout.required
    wanted = ", ".join(str(dict(layout.columns).get(field, field)) for field in missing)
    seen = f" (it has {quoted(','.join(first), 80)})" if first else ""
    what = "header with the" if layout.header else "row with the"
    lack = f"{source} has no {what} {'columns' if len(missing) > 1 else 'column'} {wanted}{seen}"
    return InputError(f"{lack}; {seems(rows, layout)} ({_FLAGS})")


def seems(rows: Sequence[tuple[str, ...]], layout: Layout) -> str:
    first = rows[0] if rows else ()
    if sum(map(bool, first)) < 2:
        return "it seems to be no table, as it has no two columns; for a text, use observe"
    found = plan(first, layout)
    if found.missing:
        return f"it has no column {quoted(found.missing[0])}; name one of its headings, or a position counted from 1"
    mapped, free = dict(layout.columns), [first[index] for index in found.rest if first[index]]
    if not found.fields and _is_data(rows):
        fields = ("subject", "object") if layout.relation or len(first) == 2 else ("subject", "relation", "object")
        if len(first) > 2 and not layout.relation and _is_like_an_edge(first):
            fields = ("subject", "object")
        mapped = {field: place for place, field in enumerate(fields, 1)}
        dates = [place for place, cell in enumerate(first, 1) if place > len(fields) and cells.is_like_a_date(cell)]
        mapped |= zip(("at",) if len(dates) == 1 else ("valid_from", "valid_to"), dates, strict=False)
        relation = "" if "relation" in mapped else f", relation={_code(layout.relation or 'linked_to')}"
        states = ', or "valid_from" for "at" if its rows are not events' if "at" in mapped else ""
        return f"it seems to have no header: pass header=False, columns={_code(mapped)}{relation}{states}"
    if not layout.wide and {"subject", "object"} <= found.fields.keys():
        label = next((heading for heading in free if heading.lower() in ("label", "kind", "edge", "interaction")), None)
        is_gephi = plan(first, replace(layout, relation="any")).direction is not None
        label = label or (None if is_gephi else next((h for h in free if h.lower() == "type"), None))
        other = f", or columns={_code(mapped | {'relation': label})}" if label else ""
        return f'it seems to be an edge list: name its relation, as in relation="linked_to"{other}'
    missing = [field for field in layout.required if field not in found.fields]
    long = f"columns={_code(mapped | dict(zip(missing, free, strict=False)))}"
    subject = mapped.get("subject") or (
        first[found.fields["subject"]] if "subject" in found.fields else next(iter(free), 1)
    )
    wide = f"wide=True, columns={_code({'subject': subject})}"
    if layout.wide:
        return f"say which column names the things: {wide}"
    if layout.relation or "relation" in found.fields:
        if len(free) < len(missing):
            return f"it seems to have a fact in each row, but no column is left to be the {missing[0]}"
        return f"it seems to have a fact in each row: map the headings, as in {long}"
    other = f"; if each row is one fact, map the headings, as in {long}" if len(free) >= len(missing) else ""
    return f"it seems to be a wide table, with a column for each attribute: pass {wide}{other}"


def _is_data(rows: Sequence[tuple[str, ...]]) -> bool:
    """A heading is seldom a date or a number, and does not come again in its own column."""
    first = rows[0]
    if any(cells.is_like_a_date(cell) for cell in first) or all(cells.number(cell) is not None for cell in first[:2]):
        return True
    later = {cell for row in rows[1:] if row != first for cell in row}
    return any(cell and cell in later for cell in first)


def _is_like_an_edge(row: tuple[str, ...]) -> bool:
    return cells.is_like_a_date(row[2]) or cells.number(row[1]) is not None


def unused(headings: list[str], found: Plan) -> str:
    listed = _code([_column(heading) for heading in headings[:20]])
    gephi = found.is_edge_list and "type" in map(str.lower, headings)
    both_ways = "; properties=True also reads an undirected edge both ways" if gephi else ""
    return (
        f"columns not used: {', '.join(headings[:20])}{', …' if len(headings) > 20 else ''}; map them with columns=, "
        f"keep them with properties={listed}, or leave them out with ignore={listed}{both_ways}"
    )


def unused_dates(headings: list[str], layout: Layout) -> str:
    dates = [_column(heading) for heading in headings]
    end = next((date for date in dates if _ENDING.search(str(date))), None)
    start = next((date for date in dates if date != end), None)
    times = {field: date for field, date in (("valid_from", start), ("valid_to", end)) if date is not None}
    events = ' ("at" for events)' if end is None else ""
    return (
        f"this row has no time, so it would hold from now on, while dates go unused in {', '.join(map(repr, dates))}. "
        f"Say what they are with columns={_code(dict(layout.columns) | times)}{events}, keep them with "
        f"properties={_code(dates)}, or leave them out with ignore={_code(dates)} (--column, --property, --ignore)"
    )


def ids(relation: str) -> str:
    return (
        f"the integer objects of {quoted(relation)} are read as entities, since most of them are subjects too; if they "
        'are numbers, load them with a row for each fact, and say "number" in a column object_type'
    )


def kept_apart(spellings: list[str], line: int) -> str:
    both = " and ".join(map(quoted, spellings[:2]))
    return f"names in one row that differ only in case are kept apart, such as {both} in row {line}; `merge` joins them"


def nearly_numbers(heading: str, cell: str, is_wide: bool = False) -> str:
    remedy = "convert it in a data frame" if is_wide else f"pass properties={_code({heading: 'number'})}"
    cause = f"column {heading!r} is kept as text, since {quoted(cell)} is no plain number"
    return f"{cause}; for numbers, retract this load, and {remedy}"

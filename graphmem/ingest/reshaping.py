"""Tables in which a row is not one claim: wide tables, and edge lists that go both ways."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from graphmem.ingest import advice, cells
from graphmem.ingest.cells import Cells
from graphmem.ingest.facts import Table
from graphmem.ingest.layout import Layout, planned
from graphmem.ingest.survey import Numbers, Survey

Rows = Callable[[], Iterable[Cells]]

_BOTH_WAYS = {"undirected": True, "mutual": True, "directed": False}
_TOTALS = ("total", "totals", "grand total", "subtotal", "sum")
_RELATION, _OBJECT = "the heading", "the cell"


def long_form(rows: Rows, layout: Layout, warn: Callable[[str], None], is_text: bool = False) -> Table:
    if not layout.wide:
        both = partial(_both_ways, rows, layout) if layout.relation or layout.takes_rest else rows
        return Table(both, layout, is_text=is_text)
    survey = Survey(rows, layout)

    def melted() -> Iterator[Cells]:
        numbers = survey.numbers if is_text else Numbers()
        return _melted(rows, layout, numbers, warn)

    mapped = (*layout.columns, ("relation", _RELATION), ("object", _OBJECT))
    return Table(melted, Layout(mapped, properties=layout.properties, ignore=layout.ignore), True, is_text)


def _melted(rows: Rows, layout: Layout, numbers: Numbers, warn: Callable[[str], None]) -> Iterator[Cells]:
    """The columns that are no relations keep their places, as the options may name them by position."""
    wide, headings, width = None, tuple[str, ...](), 0
    for row, found in planned(rows(), layout):
        if row.headings is not wide:
            wide = row.headings
            relations = {index for index in found.rest if wide[index]}
            for heading in (wide[index] for index in sorted(relations) if wide[index] in numbers.nearly):
                warn(advice.nearly_numbers(heading, numbers.nearly[heading], is_wide=True))
            width = max((index + 1 for index in range(len(wide)) if index not in relations), default=0)
            headings = (*("" if i in relations else wide[i] for i in range(width)), _RELATION, _OBJECT)
        if row.problem or found.problem:
            yield row._replace(problem=row.problem or found.problem)
            continue
        values = list(map(cells.content, row.values))
        shared = [value if headings[i] or not wide[i] else None for i, value in enumerate(values[:width])]
        stated = [(wide[i], _typed(values[i], wide[i] in numbers.plain)) for i in found.rest if wide[i]]
        subject = values[found.fields["subject"]] if "subject" in found.fields else None
        if isinstance(subject, str) and subject.lower().rstrip(":") in _TOTALS:
            warn(f"{subject!r} is stored as a thing; if its row sums the others, retract this load, and drop the row")
        meant = cells.kept_apart([subject, *(value for _, value in stated)]) or None
        claims = [Cells(row.line, headings, (*shared, *pair), None, meant) for pair in stated if pair[1] is not None]
        yield from claims[:1] if subject is None else claims  # a bad row is reported once


def _typed(value: Any, is_numeric: bool) -> Any:
    return cells.plain_number(value) if is_numeric and value is not None else value


def _both_ways(rows: Rows, layout: Layout) -> Iterator[Cells]:
    """Gephi's column `Type` says which edges have no direction. Anything else that it says is a property."""
    for row, found in planned(rows(), layout):
        if row.problem or found.direction is None or (said := cells.content(row.values[found.direction])) is None:
            yield row
            continue
        if (is_undirected := _BOTH_WAYS.get(str(said).lower())) is None:
            row = row._replace(properties={row.headings[found.direction]: said})
        yield row
        if is_undirected:
            values = list(row.values)
            for part in ("", "_type", "_key"):
                one, other = (found.fields.get(end + part) for end in ("subject", "object"))
                if one is not None and other is not None:
                    values[one], values[other] = values[other], values[one]
            if values != list(row.values):
                yield row._replace(values=values)

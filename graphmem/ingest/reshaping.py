"""Tables in which a row is not one claim: wide tables, and edge lists that go both ways."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from graphmem.ingest import cells
from graphmem.ingest.cells import Cells
from graphmem.ingest.facts import Table
from graphmem.ingest.layout import Layout, plan
from graphmem.ingest.survey import Survey

Rows = Callable[[], Iterable[Cells]]

_BOTH_WAYS = {"undirected": True, "mutual": True, "directed": False}
_RELATION, _OBJECT = "the heading", "the cell"


def long_form(rows: Rows, layout: Layout) -> Table:
    if layout.wide:
        mapped = (*layout.columns, ("relation", _RELATION), ("object", _OBJECT))
        melted = partial(_melted, rows, layout, Survey(rows, layout))
        return Table(melted, Layout(mapped, properties=layout.properties, ignore=layout.ignore), is_melted=True)
    return Table(partial(_both_ways, rows, layout) if layout.relation or layout.takes_rest else rows, layout)


def _melted(rows: Rows, layout: Layout, survey: Survey) -> Iterator[Cells]:
    """The columns that are no relations keep their places, as the options may name them by position."""
    wide, found, headings, width = None, plan((), layout), tuple[str, ...](), 0
    for row in rows():
        if row.headings is not wide:
            wide, found = row.headings, plan(row.headings, layout)
            relations = {index for index in found.rest if wide[index]}
            width = max((index + 1 for index in range(len(wide)) if index not in relations), default=0)
            headings = (*("" if i in relations else wide[i] for i in range(width)), _RELATION, _OBJECT)
        if row.problem or found.problem:
            yield row._replace(problem=row.problem or found.problem)
            continue
        values = list(map(cells.content, row.values))
        shared = [value if headings[i] or not wide[i] else None for i, value in enumerate(values[:width])]
        stated = [(wide[i], _typed(values[i], wide[i], survey)) for i in found.rest if wide[i]]
        subject = values[found.fields["subject"]] if "subject" in found.fields else None
        meant = cells.kept_apart([subject, *(value for _, value in stated)]) or None
        yield from (Cells(row.line, headings, (*shared, *pair), None, meant) for pair in stated if pair[1] is not None)


def _typed(value: Any, heading: str, survey: Survey) -> Any:
    return cells.plain_number(value) if isinstance(value, str) and heading in survey.numbers.plain else value


def _both_ways(rows: Rows, layout: Layout) -> Iterator[Cells]:
    """Gephi's column `Type` says which edges have no direction. Anything else that it says is a property."""
    headings, found = None, plan((), layout)
    for row in rows():
        if row.headings is not headings:
            headings, found = row.headings, plan(row.headings, layout)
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

"""From many rows of cells to their claims, a column at a time. It is tested to equal reading them one by one."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from operator import eq, itemgetter
from typing import Any, NamedTuple

from graphmem.ingest import cells
from graphmem.ingest.cells import Cells
from graphmem.ingest.facts import DATES, FactReader, FactRow
from graphmem.ingest.layout import Property
from graphmem.values import columns, names, properties
from graphmem.values.columns import each, is_filled
from graphmem.values.errors import InputError
from graphmem.values.statement import Numbered, Statements

_FIELDS = {"subject", "relation", "object", *DATES, "subject_type", "object_type", "source", "confidence"}
_CELLS = (str, int, float, date, type(None))


class FactColumns(NamedTuple):
    lines: Sequence[int]
    said: Statements
    written: Statements  # as `FactRow.written`

    def rows(self) -> list[FactRow]:
        said = self.said.rows()
        written = [None] * len(said) if self.written is self.said else self.written.rows()
        return [
            FactRow(line, row, as_written=other) for line, row, other in zip(self.lines, said, written, strict=True)
        ]

    def only(self, is_kept: Sequence[object]) -> "FactColumns":
        return FactColumns(columns.only(self.lines, is_kept), self.said.only(is_kept), self.written.only(is_kept))


class _Irregular(Exception):
    """Some row is bad, or bears on how another is read."""


class ColumnReader(FactReader):
    def parse_columns(self, chunk: list[Cells]) -> FactColumns | None:
        """What `parse` gives for each row, if all are sound and of one kind. None for any others."""
        try:
            self.parse(chunk[0])
            lines, headings, values, *others = zip(*chunk, strict=True)
            is_regular = not any(map(any, others)) and headings.count(self._headings) == len(chunk)
            if not (is_regular and self._plan.fields.keys() <= _FIELDS):
                return None
            found = self._columns(lines, values)
        except (InputError, _Irregular):
            return None
        for row in values if self._unheaded else ():
            self._note_unheaded(row)
        return found

    def _columns(self, lines: Sequence[int], rows: Sequence[Sequence[Any]]) -> FactColumns:
        given = {field: each(cells.content, _column(rows, place)) for field, place in self._plan.fields.items()}
        if self._layout.relation:
            given["relation"] = [self._layout.relation] * len(rows)
        if any(None in given[field] for field in ("subject", "relation", "object")):
            raise _Irregular
        nothing = [None] * len(rows)
        start, end, observed, at = (each(partial(self._period, name), given.get(name, nothing)) for name in DATES)
        if self._times.has_overruled or any(each(_is_backward, start, end)):
            raise _Irregular
        if self._plan.rest and not all(map(any, zip(start, end, observed, at, strict=True))):
            self._check_unused_dates()
        written = said = Statements(
            self._mentions("subject", given),
            each(lambda name: names.relation_name(cells.text(name)), given["relation"]),
            self._mentions("object", given),
            start,
            end,
            each(lambda period: period and period.start, observed),
            each(self._share, given.get("confidence", nothing)),
            each(lambda name: name if name is None else cells.text(name), given.get("source", nothing)),
            at,
            self._described(rows) if self._plan.properties else nothing,
            "one" if self._is_melted else None,
        )
        if is_filled(at):
            if None in at or is_filled(start) or is_filled(end):
                raise _Irregular
            written = said._replace(start=at, at=nothing)
        if set(map(type, said.subject)) | set(map(type, said.object)) != {str}:
            if self._is_melted:
                written = written._replace(object=each(_as_text, said.object))
            said = self._with_ids(said, given)
        _check_case(said)
        return FactColumns(lines, said, written)

    def _period(self, field: str, cell: Any) -> Any:
        return self._times.read(field, cell, self._labels[field])

    def _share(self, cell: Any) -> float | None:
        return None if cell is None else self._confidence({"confidence": cell})

    def _mentions(self, end: str, given: dict[str, list[Any]]) -> list[Any]:
        if not self._qualified and set(map(type, given[end])) == {str}:
            return given[end]
        field, usual = f"{end}_type", self._plan.types.get(end)

        def mention(cell: Any, type: Any) -> Any:
            found = self._mention(end, {end: cell, field: usual if type is None else type})
            if isinstance(found, names.Value):
                raise _Irregular
            return found

        return each(mention, given[end], given.get(field, [None] * len(given[end])))

    def _with_ids(self, said: Statements, given: dict[str, list[Any]]) -> Statements:
        if self._qualified:
            if any(isinstance(end, int | float) for end in {*said.subject, *said.object}):
                raise _Irregular
            return said
        subjects = each(self._subject_id, said.subject)
        have_ids = each(lambda subject: self._is_melted or isinstance(subject, Numbered), subjects)

        def object_of(object: Any, relation: str, has_id: bool) -> Any:
            return self._object_id(object, relation) if has_id else object

        return said._replace(subject=subjects, object=each(object_of, said.object, said.relation, have_ids))

    def _described(self, rows: Sequence[Sequence[Any]]) -> list[properties.Logged | None]:
        found = {
            described.name: each(partial(self._logged, index, described), _column(rows, index))
            for index, described in sorted(self._plan.properties.items(), key=lambda pair: pair[1].name)
        }
        if len(found) < len(self._plan.properties):
            raise _Irregular
        properties.to_log(dict.fromkeys(found))
        if any(None in column for column in found.values()):
            return each(
                lambda *row: {k: v for k, v in zip(found, row, strict=True) if v is not None} or None, *found.values()
            )
        return each(lambda *row: dict(zip(found, row, strict=True)), *found.values())

    def _logged(self, index: int, described: Property, cell: Any) -> Any:
        assert self._headings is not None
        return properties.value_to_log(self._property(cell, self._headings[index], described), described.name)


def _column(rows: Sequence[Sequence[Any]], place: int) -> list[Any]:
    found = list(map(itemgetter(place), rows))
    if not all(issubclass(kind, _CELLS) for kind in set(map(type, found))):
        raise _Irregular
    return found


def _is_backward(start: Any, end: Any) -> bool:
    return bool(start and end and start.start >= max(end))


def _as_text(object: Any) -> Any:
    return object if isinstance(object, str | bool) else cells.text(object)


def _check_case(said: Statements) -> None:
    """A row whose two names differ only in case keeps them apart."""
    ends = [[end if type(end) is str else "" for end in column] for column in (said.subject, said.object)]
    if sum(map(eq, *(map(str.casefold, column) for column in ends))) > sum(map(eq, *ends)):
        raise _Irregular

"""The rows under the header of a CSV, TSV, xlsx or Parquet file, or of a data frame."""

import csv
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from graphmem.ingest import columns
from graphmem.ingest.columns import Mapped
from graphmem.ingest.text import TextFile
from graphmem.values import limits
from graphmem.values.errors import InputError, LimitError, needs_extra, quoted

_SEPARATORS = ",\t;|"
_MAX_HEADER_ROW = 100  # how far down the header may stand
_MAX_UNPACKED_BYTES = 2_000_000_000  # bytes in a workbook, which is a zip file


class Cells(NamedTuple):
    """One row. `problem` is set where it could not even be split into cells."""

    line: int
    headings: tuple[str, ...]
    values: Sequence[Any]
    problem: str | None = None


def delimited(file: TextFile, mapped: Mapped) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT))
    top = list(islice(file.lines(), _MAX_HEADER_ROW))
    for number, line in enumerate(top):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:65_536].strip("\r\n")], delimiter=separator, skipinitialspace=True), [])
            if _is_header(cells, mapped):
                return _under_header(_split(file, separator, number), mapped, str(file.path))
    lines = (line.strip()[:65_536] for line in top if line.strip())
    raise _no_header(str(file.path), max(lines, key=lambda line: len(_fields(line, mapped)), default=None), mapped)


def _split(file: TextFile, separator: str, skip: int) -> Iterator[tuple[int, Sequence[Any] | str]]:
    def reader(quoting: Any) -> Any:
        lines = (_without_space_after_quotes(line, separator) for line in islice(file.lines(), skip, None))
        return csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)

    quoting: Any = csv.QUOTE_MINIMAL
    if separator == "\t":  # spreadsheets quote their TSV, but other programs write quotes as plain text
        try:
            for _ in reader(quoting):
                pass
        except csv.Error:
            quoting = csv.QUOTE_NONE
    rows, line = reader(quoting), skip + 1
    while True:
        try:
            yield line, next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise LimitError(f"{file.path} line {line}: a cell is over {limits.TEXT:,} characters") from None
            if skip + rows.line_num > line or "end of data" in str(error):  # it would swallow the rows after it
                raise InputError(f"{file.path} line {line}: a quotation mark is never closed") from None
            yield line, "a quotation mark is out of place; double it inside a quoted cell"
        line = skip + rows.line_num + 1


def _without_space_after_quotes(line: str, separator: str) -> str:
    """A strict reader catches a quote that is never closed, but also refuses spaces after a closing one."""
    if '" ' not in line:
        return line
    parts = line.split('"')
    for index in range(2, len(parts), 2):  # the parts outside quotes, if the line starts outside
        ends_line = index == len(parts) - 1 and not parts[index].strip()
        if ends_line or parts[index].lstrip(" ")[:1] in (separator, "\r", "\n"):
            parts[index] = parts[index].lstrip(" ")
    return '"'.join(parts) if len(parts) % 2 else line


def workbook(path: Path, mapped: Mapped) -> Iterator[Cells]:
    """Every sheet that has a header. Formulas give the values that were saved with them."""
    with needs_extra("xlsx", f"reading {path}"):
        import openpyxl
    with path.open("rb") as file:
        try:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > _MAX_UNPACKED_BYTES:
                raise LimitError(f"{path} unpacks to over {_MAX_UNPACKED_BYTES:,} bytes; save it as CSV")
            sheets, found = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets, False
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs state the wrong size
                for number, row in enumerate(sheet.iter_rows(max_row=_MAX_HEADER_ROW, values_only=True), 1):
                    if _is_header(row, mapped):
                        rows = enumerate(sheet.iter_rows(min_row=number, values_only=True), number)
                        yield from _under_header(rows, mapped, str(path))
                        found = True
                        break
        except (zipfile.BadZipFile, KeyError, SyntaxError, EOFError, OSError) as error:
            raise InputError(f"{path} is not a readable xlsx workbook: {error}") from None
    if not found:
        raise _no_header(str(path), "", mapped)


def parquet(path: Path, mapped: Mapped) -> Iterator[Cells]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            batches = (zip(*(c.to_pylist() for c in batch.columns), strict=True) for batch in file.iter_batches())
            yield from _with_names(file.schema_arrow.names, (r for b in batches for r in b), mapped, str(path))
    except (pyarrow.ArrowException, OverflowError, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from None


def frame(data: Any, mapped: Mapped) -> Iterator[Cells]:
    """A pandas DataFrame."""
    if any(name is not None for name in data.index.names):
        data = data.reset_index(allow_duplicates=True)
    rows = data.astype(object).where(data.notna(), None).itertuples(index=False, name=None)
    return _with_names(list(data.columns), rows, mapped, "the data frame")


def _with_names(names: list[Any], rows: Iterable[Sequence[Any]], mapped: Mapped, source: str) -> Iterator[Cells]:
    if not _is_header(names, mapped):
        raise _no_header(source, ", ".join(map(str, names)), mapped)
    return _under_header(enumerate(chain([names], rows)), mapped, source)


def _headings(cells: Sequence[Any]) -> tuple[str, ...]:
    return tuple("" if cell is None else str(cell).strip().lstrip("\ufeff") for cell in cells)


def _is_header(cells: Sequence[Any], mapped: Mapped) -> bool:
    return len(cells) >= 2 and set(columns.REQUIRED) <= columns.locate(_headings(cells), mapped).keys()


def _fields(line: str, mapped: Mapped) -> set[str]:
    """The required columns that a line names."""
    cells = [cell.strip(' "') for cell in re.split(f"[{re.escape(''.join(_SEPARATORS))}]", line)]
    return columns.locate(_headings(cells), mapped).keys() & columns.REQUIRED


def _no_header(source: str, likeliest: str | None, mapped: Mapped) -> InputError:
    if likeliest is None:
        return InputError(f"{source} is empty")
    missing = [field for field in columns.REQUIRED if field not in _fields(likeliest, mapped)] or columns.REQUIRED
    wanted = ", ".join(dict(mapped).get(field, field) for field in missing)
    seen = f" (it has {quoted(likeliest, 80)})" if likeliest else ""
    advice = "; melt a table that has a column for each property" if "relation" in missing else ""
    lack = f"{source} has no header with the {'columns' if len(missing) > 1 else 'column'} {wanted}{seen}"
    return InputError(f"{lack}; map them with `ingest --column FIELD=HEADING`{advice}")


def _under_header(rows: Iterable[tuple[int, Sequence[Any] | str]], mapped: Mapped, source: str) -> Iterator[Cells]:
    rows = iter(rows)
    headings = _headings(next(rows)[1])
    try:
        columns.check(headings, columns.locate(headings, mapped), mapped)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    width = len(headings)
    for line, values in rows:
        if isinstance(values, str):
            yield Cells(line, headings, (), values)
        elif len(values) == width and values[0] and values[1] and values[0] not in (headings[0], "---"):
            yield Cells(line, headings, values)
        elif not _is_filler(values, headings):
            extra = [value for value in values[width:] if value is not None and str(value).strip()]
            problem = f"it has {len(values)} cells under {width} headings; the first extra is {quoted(extra[:1])}"
            yield Cells(line, headings, [*values, *[None] * (width - len(values))], problem if extra else None)


def _is_filler(values: Sequence[Any], headings: tuple[str, ...]) -> bool:
    """An empty row, a rule, a comment, or the header again."""
    filled = [text for text in _headings(values) if text.strip(" -:=\x1a") and not text.startswith("```")]
    return not filled or (len(filled) == 1 and filled[0].startswith("# ")) or _headings(values) == headings

"""The rows of a CSV, TSV, xlsx, Parquet or Arrow file, of a data frame, or of a list of records."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from graphmem.ingest import advice
from graphmem.ingest.cells import Cells
from graphmem.ingest.jsonstream import Item
from graphmem.ingest.layout import Layout, plan
from graphmem.ingest.text import TextFile
from graphmem.values import limits
from graphmem.values.errors import InputError, LimitError, needs_extra, quoted

Warn = Callable[[str], None]

_SEPARATORS = ",\t;|"
_MAX_HEADER_ROW = 100  # how far down the header may stand
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^<>]* t="str")[^<>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_MAX_UNPACKED_BYTES = 2_000_000_000  # in a workbook, which is a zip file


def delimited(file: TextFile, layout: Layout, warn: Warn) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT))
    top = [line[:65_536].strip("\r\n") for line in islice(file.lines(), _MAX_HEADER_ROW)]
    if not any(map(str.strip, top)):
        raise InputError(f"{file.path} is empty")

    def split(line: str, separator: str) -> tuple[str, ...]:
        return _headings(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))

    if not _goes_by_shape(layout):
        for number, line in enumerate(top):
            for separator in _SEPARATORS:
                if _is_header(split(line, separator), layout):
                    return _under_header(_split(file, separator, number), layout, str(file.path))
    separators = "\t;|," if layout.header else "\t;|, "  # the first wins a tie
    tables = {separator: [split(line, separator) for line in top] for separator in separators}
    separator = max(tables, key=lambda each: _regularity(tables[each], each))
    number = _first_row(tables[separator], layout, str(file.path), warn)
    return _under_header(_split(file, separator, number), layout, str(file.path))


def _regularity(rows: list[tuple[str, ...]], separator: str) -> tuple[bool, float]:
    """A space separates only where nothing else does. A tab is seldom part of a cell, so its rows may be ragged."""
    rows = [row for row in rows if any(row) and not row[0].startswith("#")] or rows
    widths = Counter(2 if separator == "\t" else len(row) for row in rows if len(row) > 1)
    count = max(widths.values(), default=0)
    return separator != " " and 2 * widths.total() >= len(rows), count


def _goes_by_shape(layout: Layout) -> bool:
    """Whether no heading tells the first row from a title."""
    given = dict(layout.columns)
    return not layout.header or all(str(given.get(field)).isdigit() for field in layout.required)


def _first_row(top: Sequence[Sequence[Any]], layout: Layout, source: str, warn: Warn) -> int:
    """The index of the header among the first rows; if there is to be none, of the first row of data."""
    rows = [_headings(row) for row in top]
    filled = [number for number, row in enumerate(rows) if sum(map(bool, row)) > 1]
    filled = [number for number in filled if layout.header or not rows[number][0].startswith(("# ", "% "))] or filled
    filled = [number for number in filled if rows[number][0] not in ("#", "%")] or filled
    if not layout.header and filled:
        titles = [row for row in rows[: filled[0]] if any(row) and not "".join(row).startswith(("#", "%", "sep="))]
        if titles:
            warn(f"{quoted(' '.join(titles[0]).strip())}, above the first row, is taken for a title")
        return filled[0]
    usual = Counter(sum(map(bool, rows[number])) for number in filled).most_common(1)
    full = [number for number in filled if sum(map(bool, rows[number])) >= usual[0][0]]
    for number in full[:1] if _goes_by_shape(layout) else range(len(rows)):
        if _is_header(rows[number], layout):
            return number
    named = [number for number in filled if len(plan(rows[number], layout).fields.keys() & layout.required) > 1]
    likeliest = next(iter(named or full or [number for number, row in enumerate(rows) if any(row)]), 0)
    raise advice.no_header(source, rows[likeliest:], layout)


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


def workbook(path: Path, layout: Layout, warn: Warn) -> Iterator[Cells]:
    """Every sheet that has a header. Formulas give the values that were saved with them."""
    with needs_extra("xlsx", f"reading {path}"):
        import openpyxl
    with path.open("rb") as file:
        try:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > _MAX_UNPACKED_BYTES:
                raise LimitError(f"{path} unpacks to over {_MAX_UNPACKED_BYTES:,} bytes; save it as CSV")
            if cell := _uncomputed_cell(zipfile.ZipFile(file)):
                warn(f"formulas such as that in {cell} have no value, and read as empty; save it from a spreadsheet")
            sheets, refusals = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets, []
            found = False
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs state the wrong size
                top = list(sheet.iter_rows(max_row=_MAX_HEADER_ROW, values_only=True))
                try:
                    number = _first_row(top, layout, str(path), warn) + 1
                except InputError as error:
                    refusals += [(sheet.title, error)] if any(sum(map(bool, row)) > 1 for row in top) else []
                    continue
                rows = enumerate(sheet.iter_rows(min_row=number, values_only=True), number)
                yield from _under_header(rows, layout, str(path))
                found = True
        except (zipfile.BadZipFile, KeyError, SyntaxError, EOFError, OSError) as error:
            raise InputError(f"{path} is not a readable xlsx workbook: {error}") from None
    if not found:
        raise refusals[0][1] if refusals else advice.no_header(str(path), [], layout)
    for title, _ in refusals:
        warn(f"the sheet {quoted(title)} is left out, as it lacks the header")


def columnar(path: Path, is_parquet: bool, layout: Layout) -> Iterator[Cells]:
    """A Parquet file, or one of Arrow's own."""
    import pyarrow
    import pyarrow.ipc
    import pyarrow.parquet

    try:
        if is_parquet:
            with pyarrow.parquet.ParquetFile(path) as file:
                yield from _with_names(file.schema_arrow.names, _rows_of(file.iter_batches()), layout, str(path))
        else:
            with pyarrow.ipc.open_file(path) as file:
                batches = map(file.get_batch, range(file.num_record_batches))
                yield from _with_names(file.schema.names, _rows_of(batches), layout, str(path))
    except (pyarrow.ArrowException, OverflowError, OSError) as error:
        raise InputError(f"{path} is not a readable {'Parquet' if is_parquet else 'Arrow'} file: {error}") from None


def _rows_of(batches: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def arrow(table: Any, layout: Layout) -> Iterator[Cells]:
    return _with_names(table.schema.names, _rows_of(table.to_batches(10_000)), layout, "the data frame")


def frame(data: Any, layout: Layout) -> Iterator[Cells]:
    """A pandas DataFrame."""
    if any(name is not None for name in data.index.names):
        data = data.reset_index(allow_duplicates=True)
    rows = with_none_for_gaps(data).itertuples(index=False, name=None)
    return _with_names(list(data.columns), rows, layout, "the data frame")


def with_none_for_gaps(data: Any) -> Any:
    return data.astype(object).where(data.notna(), None)


def listed(rows: Sequence[Sequence[Any]], layout: Layout, source: str, warn: Warn) -> Iterator[Cells]:
    """Tuples or lists, of which one is the header, as in a file."""
    number = _first_row(rows[:_MAX_HEADER_ROW], layout, source, warn)
    return _under_header(enumerate(islice(rows, number, None), number + 1), layout, source)


def records(items: Iterable[Item]) -> Iterator[Cells]:
    """JSON objects or dicts. Each has its own headings."""
    headings: tuple[str, ...] = ()
    for item in items:
        if item.problem or not isinstance(item.value, dict):
            yield Cells(item.line, (), (), item.problem or f"{quoted(item.value)} is not a JSON object")
        else:
            headings = headings if (own := tuple(map(str, item.value))) == headings else own
            yield Cells(item.line, headings, list(item.value.values()))


def _with_names(names: list[Any], rows: Iterable[Sequence[Any]], layout: Layout, source: str) -> Iterator[Cells]:
    if not layout.header:
        return _under_header(enumerate(rows, 1), layout, source)
    if not _is_header(_headings(names), layout):
        if names[:2] == [0, 1]:  # pandas' labels for a table that has no header
            raise advice.no_header(source, [_headings(row) for row in islice(rows, _MAX_HEADER_ROW)], layout)
        raise advice.no_header(source, [_headings(names)], layout)
    return _under_header(enumerate(chain([names], rows)), layout, source)


def _headings(cells: Sequence[Any]) -> tuple[str, ...]:
    return tuple("" if cell is None else str(cell).strip().lstrip("\ufeff") for cell in cells)


def _is_header(headings: tuple[str, ...], layout: Layout) -> bool:
    is_title = layout.wide and sum(map(bool, headings)) < 2
    return len(headings) >= 2 and not is_title and set(layout.required) <= plan(headings, layout).fields.keys()


def _under_header(rows: Iterable[tuple[int, Sequence[Any] | str]], layout: Layout, source: str) -> Iterator[Cells]:
    rows = iter(rows)
    if layout.header:
        headings = _headings(next(rows)[1])
    else:
        top = list(islice(rows, 10 * _MAX_HEADER_ROW))
        filled = [_headings(values) for _, values in top if not isinstance(values, str)]
        width = max((place for row in filled for place, cell in enumerate(row, 1) if cell), default=0)
        rows, headings = chain(top, rows), tuple(str(place + 1) for place in range(width))
        if not top:
            return
        if not _is_header(headings, layout):
            raise advice.no_header(source, [_headings(values) for _, values in top], layout)
    found, width = plan(headings, layout), len(headings)
    if found.missing:
        listed = quoted(list(headings), 200)
        raise InputError(f"{source}: there is no column {quoted(found.missing[0])}; the columns are {listed}")
    if found.problem:
        raise InputError(f"{source}: {found.problem}")
    for line, values in rows:
        if isinstance(values, str):
            yield Cells(line, headings, (), values)
        elif len(values) == width and values[0] and values[1] and values[0] not in (headings[0], "---"):
            yield Cells(line, headings, values)
        elif not _is_filler(values, headings if layout.header else ()):
            extra = [value for value in values[width:] if value is not None and str(value).strip()]
            problem = f"it has {len(values)} cells under {width} headings; the first extra is {quoted(extra[:1])}"
            yield Cells(line, headings, [*values, *[None] * (width - len(values))], problem if extra else None)


def _is_filler(values: Sequence[Any], headings: tuple[str, ...]) -> bool:
    """An empty row, a rule, a comment, or the header again."""
    filled = [text for text in _headings(values) if text.strip(" -:=\x1a") and not text.startswith("```")]
    return not filled or (len(filled) == 1 and filled[0].startswith("# ")) or _headings(values) == headings


def _uncomputed_cell(workbook: zipfile.ZipFile) -> str | None:
    """Libraries write formulas without their values, which openpyxl cannot tell from empty cells in one pass."""
    for name in (name for name in workbook.namelist() if name.startswith("xl/worksheets/")):
        with workbook.open(name) as sheet:
            rest = b""
            while block := sheet.read(2**20):
                if found := _UNCOMPUTED.search(rest + block):
                    return found[1].decode()
                rest = block[-10_000:]
    return None

"""What a path or a data frame holds, detected from its content: a table of facts, a chat, a note, or runs."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from graphmem.ingest import (
    advice,
    eval_archive,
    formats,
    graphml,
    jsonstream,
    live_objects,
    mcp_memory,
    rdf,
    reshaping,
    tables,
)
from graphmem.ingest.cells import Cells, native
from graphmem.ingest.chats import documents, exports, notes, plain, whatsapp
from graphmem.ingest.chats.turns import Chat
from graphmem.ingest.documents import RunReader, holds_runs
from graphmem.ingest.facts import Table
from graphmem.ingest.jsonstream import Item
from graphmem.ingest.layout import Layout, plan
from graphmem.ingest.messages.accounts import holds_calls
from graphmem.ingest.text import TextFile
from graphmem.ledger import keys
from graphmem.runs.model import Run
from graphmem.values.errors import InputError

_JSON = (".json", ".jsonl", ".ndjson", ".traj")
LOGS = (*_JSON, ".eval")
SUFFIXES = {*LOGS, ".csv", ".tsv", ".tab", ".xlsx", ".parquet", ".arrow", ".feather", ".graphml", ".nt", ".ttl"}
_MAX_HEADER_LINE = 20
_OTHER_GRAPHS = {  # by how they begin
    r"<.*<gexf\b": "GEXF; load it with from_networkx(networkx.read_gexf(path))",
    r"<.*<rdf:RDF\b": "RDF/XML; save it as Turtle, as with `rdfpipe -o turtle`",
    r"(?:Creator[^\n]*\n\s*)?graph\s*\[": "GML; load it with from_networkx(networkx.read_gml(path))",
    r"\*[Vv]ertices\b": "a Pajek network; load it with from_networkx(networkx.read_pajek(path))",
    r"<(?:\?xml|!DOCTYPE|html)\b": "XML or HTML, and not GraphML; read it into a data frame, and ingest that",
}


@dataclass
class Source:
    name: str  # in messages
    path: Path | None
    digest: Callable[[], str]
    table: Table | None = None  # set for a table
    items: Callable[[], Iterable[Item]] | None = None  # set for what may hold runs
    chat: Chat | None = None  # set for a chat or a note
    parts: list[Path] = field(default_factory=list)  # the other files that its runs were read from
    unit: str = "line"
    text: TextFile | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def stem(self) -> str:
        return self.path.name.partition(".")[0] if self.path else "run"

    def hold(self, rows: Callable[[], Iterable[Cells]], layout: Layout, is_text: bool = False) -> None:
        self.table = reshaping.long_form(rows, layout, self.warn, is_text)

    def warn(self, warning: str) -> None:
        """Once, though a table is read several times."""
        if (warning := f"{self.name}: {warning}") not in self.warnings:
            self.warnings.append(warning)

    def refusal(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name} {self.unit} {line}, {problem}")

    def runs(self, on_bad_line: Callable[[int, str], None]) -> Iterator[tuple[Run, Any]]:
        """Each with the document that it is from."""
        assert self.items is not None
        reader, count = RunReader(self.name, self.unit, self.text, on_bad_line), 0
        for found in reader.runs(jsonstream.sound(self.items(), self.name, self.warnings.append, on_bad_line)):
            count += 1
            yield found
        self.parts = [part.resolve() for part in reader.parts]
        for warning in reader.warnings():
            self.warn(warning)
        if not count and reader.first_call:
            raise InputError(
                f"{self.name} has what looks like a tool call at {reader.first_call}, in a form that no reader knows. "
                "It is not stored as a chat, which would lose its calls; convert it to OpenAI chat messages"
            )
        if not count:
            known = "; ".join(format.NAME for format in formats.formats())
            cut = f" ({self.warnings[0]})" if self.warnings else ""
            raise InputError(
                f"{self.name} holds no facts (subject, relation, object), chat (speaker, text) or run{cut}. "
                f"Runs may be: {known}{self._as_table()}"
            )

    def _as_table(self) -> str:
        assert self.items is not None
        first = next(iter(self.items()), Item(0, None, None)).value
        if isinstance(first, dict) and "nodes" in first and first.keys() & {"links", "edges"}:
            return ". It seems to be a graph; load it with from_networkx(networkx.node_link_graph(data))"
        if not isinstance(first, dict) or len(first) < 2 or any(isinstance(v, dict | list) for v in first.values()):
            return ""
        return f". As a table, {advice.seems([tuple(first)], Layout())}"


class Growing:
    """A file that is still being written. What follows its last line break waits for the next load."""

    def __init__(self, path: Path) -> None:
        self._path = path
        is_written_whole = not path.is_file() or path.suffix.lower() in (".json", ".traj")
        self.size = None if is_written_whole else path.stat().st_size

    def __fspath__(self) -> str:
        return str(self._path)


def files(path: Path, encoding: str | None) -> list[Path]:
    """`path` itself, or the files under it in order of name. The folder of a chat's export counts as one file."""
    if not path.is_file() and not path.is_dir():
        raise InputError(f"{path} is not a regular file or a folder" if path.exists() else f"{path} does not exist")
    if not (found := [path] if path.is_file() else list(_under(path, encoding))):
        raise InputError(f"{path} holds no file that ends in {', '.join(sorted({*SUFFIXES, *notes.SUFFIXES}))}")
    return found


def _under(folder: Path, encoding: str | None) -> Iterator[Path]:
    if exports.is_unpacked(folder, encoding):
        yield folder
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$", "graph-cache", "search-cache", "__MACOSX")):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _under(path, encoding)
        elif path.is_file() and _is_for_us(path, encoding):
            yield path


def _is_for_us(file: Path, encoding: str | None) -> bool:
    suffix = file.suffix.lower()
    return exports.holds_chats(file, encoding) if suffix == ".zip" else suffix in (*SUFFIXES, *notes.SUFFIXES)


def is_text(file: Path) -> bool:
    return file.suffix.lower() in notes.SUFFIXES and file.is_file()


def from_file(path: Path, layout: Layout, encoding: str | None, size: int | None = None) -> Source:
    source = Source(str(path), path, lambda: _file_digest(path))
    if path.is_dir():
        source.chat = partial(exports.read_folder, path)
        return source
    with path.open("rb") as file:
        magic = file.read(8)
    if magic.startswith(b"PK\x03\x04") and eval_archive.is_one(path):
        source.items, source.unit = partial(eval_archive.items, path), "sample"
        return source
    if magic.startswith(b"PK") and exports.is_zip(path):
        source.chat = partial(exports.read_zip, path)
        return source
    if magic.startswith(b"PK\x03\x04"):
        source.hold(partial(tables.workbook, path, layout, source.warn), layout)
    elif magic.startswith((b"PAR1", b"ARROW1\0\0")):
        source.hold(partial(tables.columnar, path, magic.startswith(b"PAR1"), layout), layout)
    elif magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or password-protected Excel file; save it as xlsx or CSV")
    elif magic.startswith(b"\x1f\x8b"):
        raise InputError(f"{path} is compressed with gzip; unpack it first")
    else:
        return _from_text(source, TextFile(path, encoding, size), layout)
    source.unit = "row"
    return source


def _from_text(source: Source, text: TextFile, layout: Layout) -> Source:
    source.text, suffix, start = text, text.path.suffix.lower(), next(text.blocks(), "").lstrip()
    is_json = start[:1] == "{" or (start[:1] == "[" and start[1:].lstrip()[:1] in ("{", "[", "]", ""))
    if start.startswith('{"graphmem":"export"'):
        raise InputError(f"{text.path} is an export of a store; load it with import")
    if layout == Layout() and suffix not in SUFFIXES and whatsapp.matches(start):
        source.chat = partial(whatsapp.read, text)
    elif layout == Layout() and suffix in notes.MARKDOWN and not _has_header(start.splitlines()[:1]):
        source.chat = partial(notes.read, text)
    elif graphml.is_graphml(start):
        _check_options(source, "GraphML", layout, Layout(relation=layout.relation))
        rows = cache(partial(graphml.rows, text, layout.relation, source.warn))
        source.table, source.unit = Table(rows, Layout()), "edge"
    elif start and layout.header and rdf.is_rdf(start, suffix):
        _check_options(source, "RDF", layout, Layout())
        rows = cache(partial(rdf.rows, text, source.digest(), source.warn))
        source.table, source.unit = Table(rows, Layout()), "triple"
    elif is_json or (suffix in _JSON and start):
        _from_items(source, partial(jsonstream.items, text), layout)
    elif other := next((what for begins, what in _OTHER_GRAPHS.items() if re.match(begins, start, re.DOTALL)), None):
        raise InputError(f"{text.path} seems to be {other}")
    elif spoken := _spoken(text, layout):
        source.items = lambda: map(_record, tables.delimited(text, spoken, source.warn))
        _read_as_chat(source, source.items)
    elif layout == Layout() and suffix in notes.SUFFIXES and _is_prose(start):
        source.chat = partial(notes.read, text)
    else:
        source.hold(partial(tables.delimited, text, layout, source.warn), layout, is_text=True)
    return source


def _from_items(source: Source, items: Callable[[], Iterable[Item]], layout: Layout) -> None:
    """Where it is neither a table nor a chat, it may yet hold runs."""
    first_items = list(islice(items(), 3))
    first = [item.value for item in first_items]
    records = [tuple(map(str, value)) for value in first if isinstance(value, dict)]
    if layout == Layout() and (service := documents.service_of(first)):
        source.chat = partial(documents.read, documents.kept(first_items, items), service)
    elif any(map(mcp_memory.is_memory, first)) and not (layout.columns or layout.wide):
        _check_options(source, "the MCP memory server's file", layout, Layout())
        source.table = Table(partial(mcp_memory.rows, items, source.warn), Layout())
    elif any(_is_fact(headings, layout) for headings in records):
        source.hold(lambda: tables.records(items()), layout)
    elif first and isinstance(first[0], list) and not any(isinstance(cell, dict | list) for cell in first[0] or [{}]):
        rows = [item.value if isinstance(item.value, list) else [item.problem or item.value] for item in items()]
        source.hold(partial(tables.listed, rows, layout, source.name, source.warn), layout)
    elif _is_chat(list(islice(_with_content(items()), 3)) if any(map(plain.is_empty, first)) else first):
        _read_as_chat(source, items)
    elif records and (layout.wide or layout.relation or (source.text is None and not _may_be_runs(items()))):
        raise advice.no_header(source.name, records[:1], layout)
    else:
        source.items = items


def _with_content(items: Iterable[Item]) -> Iterator[Any]:
    return (item.value for item in items if not plain.is_empty(item.value))


def _read_as_chat(source: Source, items: Callable[[], Iterable[Item]]) -> None:
    """A log with a tool call anywhere in it is no chat."""
    source.items = items
    if not any(holds_calls(item.value) for item in items()):
        source.chat = partial(documents.read, items, None)


def _may_be_runs(items: Iterable[Item]) -> bool:
    values = [item.value for item in items]
    return holds_runs(values) or holds_calls(values)


def _check_options(source: Source, what: str, layout: Layout, allowed: Layout) -> None:
    if layout != allowed:
        raise InputError(f"{source.name} is {what}, which has no columns; load it without the options for tables")


def _is_fact(headings: tuple[str, ...], layout: Layout) -> bool:
    found = plan(headings, layout).fields.keys()
    return set(layout.required[:2]) <= found or {"op", "id"} <= found


def _is_chat(first: list[Any]) -> bool:
    """Messages in the format of a model's API are a run, even if no tool is called."""
    turns = [value for value in first if plain.is_turn(value)]
    if turns and all("speaker" in turn or turn.keys().isdisjoint(("content", "type", "action")) for turn in turns):
        return True
    is_run = formats.detect(first) or any(map(formats.detect, first))
    return not is_run and any(True for value in first for _ in plain.find(value))


def _is_prose(start: str) -> bool:
    return not _has_header(start.splitlines()[:_MAX_HEADER_LINE]) and not notes.is_like_a_table(start)


def _has_header(lines: list[str]) -> bool:
    return any(_is_fact(tuple(headings), Layout()) or plain.is_turn(headings) for headings in map(_headings, lines))


def _headings(line: str) -> dict[str, None]:
    return dict.fromkeys(cell.strip().strip('"') for cell in re.split("[,\t;|]", line[:65_536]))


def _spoken(text: TextFile, layout: Layout) -> Layout | None:
    """For a table of speakers and texts, a mapping under which the table reader will find its header."""
    for line in islice(text.lines(), _MAX_HEADER_LINE if layout == Layout() else 0):
        headings = _headings(line)
        if _is_fact(tuple(headings), layout):
            break
        if plain.is_turn(headings):
            said = plain.key_of(headings, "text") or ""
            return Layout((("subject", said), ("relation", said), ("object", said)))
    return None


def _record(cells: Cells) -> Item:
    return Item(cells.line, dict(zip(cells.headings, cells.values, strict=False)), None, cells.problem)


def from_memory(data: Any, layout: Layout) -> Source | None:
    """A pandas or polars frame, an Arrow table, a list of rows, or a framework's objects. None for anything else."""
    source = Source("the data frame", None, lambda: _rows_digest(rows), unit="row")
    rows: Callable[[], Iterable[Cells]]
    if layout == Layout() and (turns := _turns_of_frame(data)):
        return from_memory(turns, layout)
    if hasattr(data, "itertuples"):
        rows = partial(tables.frame, data, layout)
    elif hasattr(data, "__arrow_c_stream__") or hasattr(data, "collect_schema"):
        rows = partial(tables.arrow, _arrow_table(data), layout)
    elif live_objects.is_object(data) or (isinstance(data, list | tuple) and _are_objects(data)):
        return _from_objects(live_objects.plain(data), layout)
    elif not (isinstance(data, list | tuple) and data):
        return None
    elif all(isinstance(row, Mapping) for row in data):
        items = [Item(number, {k: native(v) for k, v in row.items()}, None) for number, row in enumerate(data, 1)]
        source.name, rows = "the list", partial(tables.records, items)
        _from_items(source, lambda: items, layout)
        return source if source.table else _from_objects(live_objects.plain(data), layout)
    elif all(isinstance(row, list | tuple) for row in data):
        source.name = "the list"
        rows = partial(tables.listed, [tuple(map(native, row)) for row in data], layout, source.name, source.warn)
    else:
        return None
    source.hold(rows, layout)
    return source


def _turns_of_frame(data: Any) -> list[dict[str, Any]] | None:
    """The rows of a frame of speakers and texts, which load as its CSV would."""
    is_pandas = hasattr(data, "itertuples")
    if not is_pandas and not hasattr(data, "num_rows") and not hasattr(data, "to_dicts"):
        return None
    headings = tuple(map(str, getattr(data, "column_names", None) or getattr(data, "columns", ())))
    if _is_fact(headings, Layout()) or not plain.is_turn(dict.fromkeys(headings)):
        return None
    if is_pandas:
        return list(tables.with_none_for_gaps(data).to_dict("records"))
    return list(_arrow_table(data).to_pylist())


def _are_objects(data: Sequence[Any]) -> bool:
    """Rather than rows: a list of dicts may be either, and a list of lists of messages is several runs."""
    inner = [item for row in data[:3] if isinstance(row, list) for item in row[:1]]
    is_mixed = any(map(live_objects.is_object, data)) and not all(isinstance(row, Mapping) for row in data)
    return is_mixed or (bool(inner) and all(map(live_objects.is_object, inner)))


def _from_objects(value: Any, layout: Layout) -> Source | None:
    if isinstance(value, dict) and not (
        documents.service_of([value]) or _may_be_runs([Item(1, value, None)]) or _is_chat([value])
    ):
        return None
    items = [Item(number, each, None) for number, each in enumerate(value if isinstance(value, list) else [value], 1)]
    digest = partial(_rows_digest, partial(tables.records, items))
    source = Source("the list" if isinstance(value, list) else "the object", None, digest, unit="item")
    _from_items(source, lambda: items, layout)
    return source


def _arrow_table(data: Any) -> Any:
    """A stream can be read only once, and a lazy frame is costly to compute."""
    import pyarrow

    try:
        return pyarrow.table(data if hasattr(data, "__arrow_c_stream__") else data.collect())
    except pyarrow.ArrowException as error:
        raise InputError(f"{type(data).__name__} is no table that Arrow can read: {error}") from None


def _rows_digest(rows: Callable[[], Iterable[Cells]]) -> str:
    return keys.frame_digest((row.line, row.headings, row.values, row.problem) for row in rows())


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "blake2b").hexdigest()

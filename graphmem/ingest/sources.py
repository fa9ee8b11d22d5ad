"""What a path or a data frame holds, detected from its content: a table of facts, a chat log, or runs."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from graphmem.ingest import chats, facts, formats, jsonstream, tables
from graphmem.ingest.columns import Mapped
from graphmem.ingest.jsonstream import Item
from graphmem.ingest.tables import Cells
from graphmem.ingest.text import TextFile
from graphmem.ledger import keys
from graphmem.runs.model import Run
from graphmem.values.errors import InputError, LimitError

SUFFIXES = {".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".traj", ".xlsx", ".parquet"}


@dataclass
class Source:
    name: str  # in messages
    path: Path | None
    digest: Callable[[], str]
    rows: Callable[[], Iterable[Cells]] | None = None  # set for a table
    chat: Callable[[], Iterable[Item]] | None = None  # set for a chat log
    unit: str = "line"
    text: TextFile | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def stem(self) -> str:
        return self.path.name.partition(".")[0] if self.path else "run"

    def refusal(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name} {self.unit} {line}, {problem}")

    def runs(self, on_bad_line: Callable[[int, str], None]) -> Iterator[Run]:
        """Items that are whole runs stream. Others, such as messages, are gathered and read together."""
        count = 0
        for document, line in self._documents(on_bad_line):
            for run in self._read(document, line):
                count += 1
                yield run
        if not count:
            known = "; ".join(format.NAME for format in formats.formats())
            cut = f" ({self.warnings[0]})" if self.warnings else ""
            raise InputError(
                f"{self.name} holds no facts (subject, relation, object), chat (speaker, text) or run{cut}. "
                f"Runs may be: {known}"
            )

    def _documents(self, on_bad_line: Callable[[int, str], None]) -> Iterator[tuple[Any, int]]:
        assert self.text is not None
        found, lines = False, list[Item]()  # `lines`: the top-level items that are no runs themselves
        for array, items in groupby(self.sound(jsonstream.items(self.text), on_bad_line), key=lambda i: i.array):
            loose = lines if array is None else []
            for item in items:
                format = formats.detect(item.value)
                if format and not getattr(format, "ONE_PER_FILE", False):
                    found = True
                    yield item.value, item.line
                elif format or not item.cut:
                    loose.append(item)
            if array is not None and formats.detect(document := [item.value for item in loose]):
                found = True
                yield document, loose[0].line
            elif array is not None:
                lines += [item._replace(value=[item.value]) for item in loose]
        if formats.detect(document := [item.value for item in lines]):
            yield document, lines[0].line
        elif found:
            for item in lines:
                on_bad_line(item.line, "this is not a run in any known format")

    def sound(self, items: Iterable[Item], on_bad_line: Callable[[int, str], None]) -> Iterator[Item]:
        for item in items:
            if item.cut:
                self.warnings.append(f"{self.name} is cut off at line {item.line}; it is read up to there")
            elif item.problem:
                on_bad_line(item.line, item.problem)
                continue
            yield item

    def _read(self, document: Any, line: int) -> Iterator[Run]:
        format = formats.detect(document)
        assert format is not None
        try:
            for run in format.read(document):
                self.warnings += [f"{self.name}: {warning}" for warning in run.warnings]
                yield run
        except LimitError as error:
            raise LimitError(f"{self.name} line {line}: {error}") from None
        except (AttributeError, KeyError, IndexError, TypeError) as error:  # a field of the wrong shape
            raise InputError(f"{self.name} line {line}: malformed {format.NAME} ({error!r})") from error


def files(path: Path) -> list[Path]:
    """`path` itself, or the data files under it, in order of name."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} is not a regular file or a folder" if path.exists() else f"{path} does not exist")
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(
            part.startswith((".", "~$", "graph-cache", "search-cache")) for part in file.relative_to(path).parts
        )
    ]
    if not found:
        raise InputError(f"{path} holds no file that ends in {', '.join(sorted(SUFFIXES))}")
    return found


def from_file(path: Path, mapped: Mapped, encoding: str | None) -> Source:
    source = Source(str(path), path, lambda: _file_digest(path))
    with path.open("rb") as file:
        magic = file.read(4)
    if magic in (b"PK\x03\x04", b"PAR1"):
        reader = tables.parquet if magic == b"PAR1" else tables.workbook
        source.rows, source.unit = lambda: reader(path, mapped), "row"
        return source
    if magic == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{path} is an old or password-protected Excel file; save it as xlsx or CSV")
    text = source.text = TextFile(path, encoding)
    start = next(text.blocks(), "").lstrip()
    if start[:1] != "{" and not (start[:1] == "[" and start[1:].lstrip()[:1] in ("{", "[", "]", "")):
        if path.suffix.lower() not in (".json", ".jsonl", ".ndjson", ".traj") or not start:
            if spoken := _spoken(text, mapped):
                source.chat = lambda: map(_record, tables.delimited(text, spoken))
            else:
                source.rows = lambda: tables.delimited(text, mapped)
            return source
    if start.startswith('{"graphmem":"export"'):
        raise InputError(f"{path} is an export of a store; load it with import")
    first = [item.value for item in islice(jsonstream.items(text), 3)]
    if any(facts.is_fact(value, mapped) for value in first):
        source.rows = lambda: facts.from_json(jsonstream.items(text), mapped)
    elif _is_chat(first):
        source.chat = lambda: jsonstream.items(text)
    return source


def _is_chat(first: list[Any]) -> bool:
    """Messages in the format of a model's API are a run, even if no tool is called."""
    turns = [value for value in first if chats.is_turn(value)]
    if turns and all("speaker" in turn or turn.keys().isdisjoint(("content", "type", "action")) for turn in turns):
        return True
    is_run = formats.detect(first) or any(map(formats.detect, first))
    return not is_run and any(True for value in first for _ in chats.turns(value))


def _spoken(text: TextFile, mapped: Mapped) -> Mapped | None:
    """For a table of speakers and texts, a mapping under which the table reader will find its header."""
    for line in islice(text.lines(), 0 if mapped else 20):
        headings = dict.fromkeys(cell.strip().strip('"') for cell in re.split("[,\t;|]", line[:65_536]))
        if facts.is_fact(headings, ()):
            break
        if chats.is_turn(headings):
            said = chats.key_of(headings, "text") or ""
            return ("subject", said), ("relation", said), ("object", said)
    return None


def _record(cells: Cells) -> Item:
    return Item(cells.line, dict(zip(cells.headings, cells.values, strict=False)), None, cells.problem)


def from_frame(data: Any, mapped: Mapped) -> Source:
    def digest() -> str:
        return keys.frame_digest(
            (row.line, row.headings, row.values, row.problem) for row in tables.frame(data, mapped)
        )

    return Source("the data frame", None, digest, lambda: tables.frame(data, mapped), unit="row")


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "blake2b").hexdigest()

"""The runs among a source's JSON values, and the warnings of what no reader read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from graphmem.ingest import formats, jsonstream
from graphmem.ingest.chats import plain
from graphmem.ingest.jsonstream import Item
from graphmem.ingest.messages import accounts as accounting
from graphmem.ingest.messages.accounts import NOT_EVENTS, Accounts, Finding
from graphmem.ingest.messages.fields import decoded, word
from graphmem.ingest.report import first_few
from graphmem.ingest.text import TextFile
from graphmem.runs.model import Run
from graphmem.values.errors import InputError, LimitError
from graphmem.values.rows import counted, shorten

_MAX_WRAPPERS = 4
_WARNINGS: dict[Finding, tuple[str, str]] = {
    "call": ("record", "left out what looks like a tool call in {}"),
    "result": ("record", "left out what looks like a tool's result in {}"),
    "error": ("record", "no step shows the error in {}"),
    "orphan": ("result", "found no call for {}, kept as text"),
    "agent": ("sub-agent", "did not find the steps of {}"),
    "item": ("item", "left out {} with no message or step"),
}


class Document(NamedTuple):
    value: Any
    lines: list[int]  # where it starts; or if it was gathered, where each of its items does
    is_gathered: bool = False
    element: int | None = None  # its place in the array that holds it
    file: str = ""  # if it is not the source's own

    def place(self, path: accounting.Path, unit: str) -> str:
        line = self.lines[0]
        if self.is_gathered and path and isinstance(path[0], int):
            line = self.lines[path[0]]
            path = path if self.lines[0] == self.lines[-1] and len(self.lines) > 1 else path[1:]
        elif self.element is not None:
            path = (self.element, *path)
        inside = "".join(f"[{key}]" if isinstance(key, int) else f".{shorten(key, 40)}" for key in path)
        return f"{self.file} {unit} {line} {inside.removeprefix('.')}".strip()


class RunReader:
    """Reads one source. Items that are whole runs stream. Others, such as messages, are gathered and read together."""

    def __init__(self, name: str, unit: str, text: TextFile | None, on_bad_line: Callable[[int, str], None]) -> None:
        self._name, self._unit, self._text, self._on_bad_line = name, unit, text, on_bad_line
        self.parts: list[Path] = []  # the other files that were read with it
        self._places: defaultdict[Finding, list[str]] = defaultdict(list)
        self._notes: list[str] = []

    def runs(self, items: Iterable[Item]) -> Iterator[tuple[Run, Any]]:
        """Each with the document that it is from."""
        found, lines = False, list[Item]()  # `lines`: the top-level items that are no runs themselves
        for array, group in groupby(items, key=lambda item: item.array):
            loose = lines if array is None else []
            for index, item in enumerate(group):
                format = formats.detect(item.value)
                if format and not getattr(format, "ONE_PER_FILE", False):
                    found = True
                    yield from self._read(Document(item.value, [item.line], element=None if array is None else index))
                elif format or not item.cut:
                    loose.append(item)
            if array is not None and formats.detect((document := _gathered(loose)).value):
                found = True
                yield from self._read(document)
            elif array is not None:
                lines += [item._replace(value=[item.value]) for item in loose]
        if formats.detect((document := _gathered(lines)).value):
            yield from self._read(document)
            return
        strangers = []
        for index, item in enumerate(lines):
            value, element = (item.value, None) if item.array is None else (item.value[0], index)
            runs = list(self._read(Document(value, [item.line], element=element)))
            found |= bool(runs)
            strangers += [] if runs or plain.is_empty(value) else [item.line]
            yield from runs
        for line in strangers if found else ():
            self._on_bad_line(line, "this is not a run in any known format")

    @property
    def first_call(self) -> str | None:
        """The place of the first call, or else result, that went unread."""
        return next(iter(self._places["call"] or self._places["result"]), None)

    def warnings(self) -> Iterator[str]:
        yield from self._notes
        for finding, (noun, text) in _WARNINGS.items():
            if places := self._places[finding]:
                yield f"{text.format(counted(len(places), noun))}: {first_few(places, '; ')}"

    def _read(self, document: Document) -> Iterator[tuple[Run, Any]]:
        accounts, runs, parts = Accounts(), list[Run](), list[Document]()
        detected = list(_detected(document.value, accounts, _MAX_WRAPPERS))
        for format, value, around in detected:
            if hasattr(format, "parts") and self._text and value is document.value:
                files, folder = format.parts(self._text, value), self._text.path.parent
                parts = [self._part(file) for file in files]
                accounts.parts = {f.relative_to(folder).as_posix(): p.value for f, p in zip(files, parts, strict=True)}
            place = f"{self._name} {self._unit} {document.lines[0]}"
            try:
                runs += [run.describe(around) for run in format.read(value, accounts)]
            except LimitError as error:
                raise LimitError(f"{place}: {error}") from None
            except (AttributeError, KeyError, IndexError, TypeError) as error:  # a field of the wrong shape
                raise InputError(f"{place}: malformed {format.NAME} ({error!r})") from error
        has_unread_calls = False
        for each in (document, *parts):
            for finding, path in accounts.unread(each.value, runs):
                self._places[finding].append(each.place(path, self._unit))
                if finding == "call" and runs and not any(run.events for run in runs):
                    raise InputError(f"{self._name} {self._places[finding][-1]}: malformed {detected[0][0].NAME}")
                has_unread_calls |= finding in ("call", "result")
        for run in runs:
            run.has_unread_calls |= has_unread_calls
        whole = [document.value, *accounts.parts.values()]
        return ((run, whole) for run in runs if run.events or run.task or run.id or run.outcome)

    def _part(self, file: Path) -> Document:
        assert self._text is not None
        items = list(jsonstream.items(TextFile(file, self._text.encoding)))
        self._notes += [f"left out {file.name} line {item.line}: {item.problem}" for item in items if item.problem]
        self.parts += [file, file.with_suffix(".meta.json")]  # which only names the sub-agent
        return _gathered([item for item in items if not item.problem])._replace(file=file.name)


def holds_runs(value: Any) -> bool:
    return next(_detected(value, Accounts(), _MAX_WRAPPERS), None) is not None


def _gathered(items: list[Item]) -> Document:
    return Document([item.value for item in items], [item.line for item in items] or [1], True)


def _detected(value: Any, accounts: Accounts, depth: int) -> Iterator[tuple[formats.Format, Any, Any]]:
    """A document in its format; or else those that it wraps. One that is alone in an object is described by that."""
    if format := formats.detect(value):
        yield format, value, None
        return
    inner = [item for key, item in value.items() if word(key) not in NOT_EVENTS] if isinstance(value, dict) else value
    found: list[tuple[formats.Format, Any, Any]] = []
    for item in inner if isinstance(inner, list) and depth else ():
        if isinstance(item, str) and item.startswith(("[{", '{"')) and formats.detect(held := decoded(item)):
            accounts.holds(value, item := held)  # as a data set's column may have it
        found += _detected(item, accounts, depth - 1) if isinstance(item, dict | list) else ()
    is_alone = len(found) == 1 and isinstance(value, dict)
    yield from ((format, each, outer or (value if is_alone else None)) for format, each, outer in found)

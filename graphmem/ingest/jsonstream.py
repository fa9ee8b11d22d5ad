"""The values of a JSON or JSON Lines file, one at a time. A top-level array gives its elements."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from graphmem.ingest.text import CutCharacterError, TextFile
from graphmem.values import limits
from graphmem.values.errors import LimitError

_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_SAMPLE_CHARACTERS = 2_000_000
_DECODER = json.JSONDecoder(strict=True)
_UNFINISHED = re.compile(r"\s*+(?:[\w.+-]{0,8}|\\?u?[0-9a-fA-F\\u]{0,11})\s*")


class Item(NamedTuple):
    line: int
    value: Any
    array: int | None  # which top-level array it is an element of
    problem: str | None = None
    cut: bool = False  # the file ends inside it; `value` is as much as could be read


def items(file: TextFile) -> Iterator[Item]:
    stream, arrays, is_lines = _Stream(file), 0, cache(partial(is_json_lines, file))
    while first := stream.peek():
        if first != "[":
            yield stream.value(None)
            continue
        stream.skip(1)
        arrays += 1
        while (first := stream.peek()) not in ("]", ""):
            yield (item := stream.value(arrays))
            if item.problem and (item.cut or not is_lines()):
                return
            if item.problem:  # a line such as "[INFO] ready"
                break
            if stream.peek() == ",":
                stream.skip(1)
        if not first:
            yield Item(stream.line, None, arrays, "the file ends inside an array", cut=True)
        stream.skip(1)


def sound(
    given: Iterable[Item], name: str, warn: Callable[[str], None], on_bad_line: Callable[[int, str], None]
) -> Iterator[Item]:
    """Without the bad ones. One that the end of the file has cut stays, with a warning."""
    for item in given:
        if item.cut:
            warn(f"{name} is cut off at line {item.line}; it is read up to there")
        elif item.problem:
            on_bad_line(item.line, item.problem)
            continue
        yield item


def is_json_lines(file: TextFile) -> bool:
    """Whether its lines stand alone, so that a bad one spoils no other. A broken document cannot be read in part."""
    start = ""
    with suppress(CutCharacterError):
        for block in TextFile(file.path, file.encoding).blocks():
            if len(start := start + block) > _SAMPLE_CHARACTERS:
                break
    lines = list(filter(None, map(str.rstrip, start.split("\n"))))
    whole = sum(line[0] + line[-1] in ("{}", "[]") for line in lines)
    return 2 * whole > len(lines) or (whole > 0 and file.path.suffix.lower() in (".jsonl", ".ndjson"))


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        level = [each for each in level if isinstance(each, dict | list)]
        if not level:
            return False
        level = [inner for each in level for inner in (each.values() if isinstance(each, dict) else each)]
    return True


class _Stream:
    def __init__(self, file: TextFile) -> None:
        self._blocks, self._name = file.blocks(), str(file.path)
        self._buffer, self._at = "", 0
        self.line = 1

    def peek(self) -> str:
        while True:
            space = _SPACE.match(self._buffer, self._at)
            self.skip(len(space[0]) if space else 0)
            if self._at < len(self._buffer) or not self._read():
                return self._buffer[self._at : self._at + 1]

    def skip(self, count: int) -> None:
        self.line += self._buffer.count("\n", self._at, self._at + count)
        self._at += count

    def value(self, array: int | None) -> Item:
        line = self.line
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except RecursionError:
                raise self._too_deep() from None
            except json.JSONDecodeError as error:
                at_end = _UNFINISHED.fullmatch(error.doc, error.pos) is not None
                unfinished = at_end or error.msg.startswith("Unterminated")
                if unfinished and self._read():
                    continue
                return self._broken(array, error, unfinished)
            except ValueError as error:  # a number of thousands of digits
                raise LimitError(f"{self._name} line {line}: {str(error).partition(':')[0]}") from None
            if end == len(self._buffer) and self._read():  # a number may go on in the next block
                continue
            if end - self._at > 2 * limits.NESTING and too_deep(value):
                raise self._too_deep()
            self.skip(end - self._at)
            return Item(line, value, array)

    def _broken(self, array: int | None, error: json.JSONDecodeError, cut: bool) -> Item:
        line = self.line
        if cut:
            rest = self._buffer[self._at :]
            self.skip(len(rest))
            return Item(line, _salvage(rest), array, "the file ends in the middle of a value", cut=True)
        where = line + self._buffer.count("\n", self._at, error.pos)
        place = f"column {error.colno}" if where == line else f"line {where}, column {error.colno}"
        while (end := self._buffer.find("\n", self._at)) < 0 and self._read():
            pass
        self.skip((len(self._buffer) if end < 0 else end) - self._at)
        return Item(line, None, array, f"not valid JSON at {place}: {error.msg}")

    def _read(self) -> bool:
        held = len(self._buffer) - self._at
        if held > limits.RECORD:
            raise LimitError(f"{self._name} line {self.line}: one value is over {limits.RECORD:,} characters")
        parts, wanted = list[str](), min(max(1, held), limits.RECORD + 1 - held)  # doubling keeps the time linear
        with suppress(CutCharacterError):  # the value that it belongs to is then reported as cut
            while wanted > 0 and (block := next(self._blocks, None)) is not None:
                parts.append(block)
                wanted -= len(block)
        if parts:
            self._buffer, self._at = "".join([self._buffer[self._at :], *parts]), 0
        return bool(parts)

    def _too_deep(self) -> LimitError:
        return LimitError(f"{self._name} line {self.line}: JSON nests over {limits.NESTING} levels deep")


def _salvage(text: str) -> Any:
    """The part of an unfinished object that is whole: all but the last element of its last list."""
    from pydantic_core import from_json

    try:
        value = last = from_json(text.rstrip(), allow_partial=True)
    except ValueError:
        return None
    while isinstance(last, dict) and last:
        last = next(reversed(last.values()))
    if isinstance(last, list) and last:
        last.pop()
    return value

"""A text file, decoded strictly and as a stream."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import webencodings

from graphmem.values import limits
from graphmem.values.errors import InputError, LimitError, quoted

_BLOCK = 1 << 16  # bytes
_ADVICE = "name the file's encoding with encoding= or --encoding, such as cp1252"


class CutCharacterError(InputError):
    """The file ends in the middle of a character."""


def checked_encoding(name: str | None) -> str | None:
    try:
        return None if name is None else io.TextIOWrapper(io.BytesIO(), codecs.lookup(name).name).encoding
    except (LookupError, TypeError, ValueError):
        raise InputError(f"encoding {quoted(name)} is none of Python's text encodings, such as cp1252") from None


class TextFile:
    """With no `encoding` it is UTF-8, or UTF-16 by its byte-order mark.

    With a `size` it is still being written, and only the whole lines within so many bytes count.
    """

    def __init__(self, path: Path, encoding: str | None = None, size: int | None = None) -> None:
        self.path, self.encoding, self._size = path, encoding, size
        self.position = 0  # the bytes that have been read, for a progress bar

    def blocks(self) -> Iterator[str]:
        return self._decoded() if self._size is None else _up_to_last_break(self._decoded())

    def _decoded(self) -> Iterator[str]:
        line, expected = 1, self.encoding or "UTF-8, or UTF-16 with a byte-order mark"
        try:
            with self.path.open("rb") as file:
                raw = iter(
                    lambda: file.read(_BLOCK if self._size is None else min(_BLOCK, self._size - file.tell())), b""
                )
                if self.encoding:
                    decoded = codecs.iterdecode(raw, self.encoding)
                else:
                    decoded, _ = webencodings.iter_decode(raw, "utf-8", errors="strict")
                for number, block in enumerate(decoded):
                    if number == 0 and "\0" in block[:8]:  # wider characters decode without an error
                        raise UnicodeError
                    yield block.removeprefix("\ufeff") if number == 0 else block
                    line, self.position = line + block.count("\n"), file.tell()
        except UnicodeError as error:
            line += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
            is_cut = getattr(error, "reason", "") in ("unexpected end of data", "truncated data")
            refusal = CutCharacterError if is_cut else InputError
            raise refusal(f"{self.path} line {line} is not {expected}; {_ADVICE}") from None

    def read(self, limit: int) -> str:
        text = io.StringIO()
        for block in self.blocks():
            if text.tell() + text.write(block) > limit:
                raise LimitError(f"{self.path} is over the limit of {limit:,} characters")
        return text.getvalue()

    def lines(self) -> Iterator[str]:
        count, parts, length = 0, list[str](), 0  # the parts of a line that no block has ended yet
        for block in self.blocks():
            parts.append(block)
            length += len(block)
            if "\n" in block or "\r" in block:
                *whole, rest = io.StringIO("".join(parts), newline="").readlines()
                yield from whole
                count, parts, length = count + len(whole), [rest], len(rest)
            if length > limits.TEXT:
                raise LimitError(f"{self.path} line {count + 1} is over the limit of {limits.TEXT:,} characters")
        yield from io.StringIO("".join(parts), newline="")


def _up_to_last_break(blocks: Iterator[str]) -> Iterator[str]:
    waiting: list[str] = []
    with suppress(CutCharacterError):
        for block in blocks:
            lines, line_break, rest = block.rpartition("\n")
            if line_break:
                yield "".join([*waiting, lines, line_break])
                waiting = []
            waiting.append(rest)

"""A text file in whatever encoding it was saved in, read as a stream."""

import codecs
import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from graphmem import limits
from graphmem.errors import InputError, LimitError

_BLOCK = 1 << 20
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_MULTIBYTE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "blake2b").hexdigest()


class TextFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.encoding = self._detect()
        self._open: io.BufferedReader | None = None

    @property
    def position(self) -> int:
        """About how many bytes have been read, for a progress bar."""
        return self._open.tell() if self._open and not self._open.closed else 0

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with self.path.open("rb") as binary:
            outer, self._open = self._open, binary
            try:
                yield io.TextIOWrapper(binary, self.encoding, "graphmem_cut", newline="")
            except UnicodeError as error:
                raise InputError(f"{self.path} is not valid {self.encoding} text: {error}") from None
            finally:
                self._open = outer

    def head(self, characters: int = 65_536) -> str:
        with self.open() as text:
            return text.read(characters)

    def lines(self) -> Iterator[str]:
        with self.open() as text:
            number = 0
            while line := text.readline(limits.TEXT + 1):
                number += 1
                if len(line) > limits.TEXT:
                    raise LimitError(f"{self.path} line {number} is over the limit of {limits.TEXT:,} characters")
                yield line

    def _detect(self) -> str:
        with self.path.open("rb") as file:
            block = file.read(_BLOCK)
            for mark, encoding in _MARKS.items():
                if block.startswith(mark):
                    return encoding
            even, odd = block[:200:2].count(0), block[1:200:2].count(0)
            if max(even, odd) > len(block[:200]) // 4 and min(even, odd) <= max(even, odd) // 8:
                return "utf-16-be" if even > odd else "utf-16-le"
            if even + odd > 2:
                raise InputError(f"{self.path} is not text, xlsx or Parquet")
            decoder, line, seen_utf8 = codecs.getincrementaldecoder("utf-8")(), 1, False
            while block:
                try:
                    seen_utf8 |= not decoder.decode(block).isascii()
                except UnicodeDecodeError as error:
                    if not seen_utf8 and not _MULTIBYTE.search(error.object, 0, error.start):
                        return "cp1252"
                    line += error.object.count(b"\n", 0, error.start)
                    raise InputError(f"{self.path} line {line} is not UTF-8, but earlier lines are") from None
                line += block.count(b"\n")
                block = file.read(_BLOCK)
            # A last lone byte: the file is cut inside a character, or ends in an accented Windows-1252 letter.
            return "cp1252" if len(decoder.getstate()[0]) == 1 and not seen_utf8 else "utf-8"


def _cut(error: UnicodeError) -> tuple[str, int]:
    """A file that is cut off inside its last character reads up to there."""
    if isinstance(error, UnicodeDecodeError) and error.reason in ("unexpected end of data", "truncated data"):
        return "", error.end
    raise error


codecs.register_error("graphmem_cut", _cut)

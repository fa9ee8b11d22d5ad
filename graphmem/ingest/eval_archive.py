"""Inspect's `.eval` file: a zip archive with a header, and a JSON file for each sample."""

import copy
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphmem.ingest.jsonstream import Item, too_deep
from graphmem.values import limits
from graphmem.values.errors import InputError, LimitError

_HEADERS = ("header.json", "_journal/start.json")  # a log that is still being written has only the second
_ZSTANDARD = 93


def is_one(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return not set(archive.namelist()).isdisjoint(_HEADERS)
    except zipfile.BadZipFile:
        return path.suffix == ".eval"


def items(path: Path) -> Iterator[Item]:
    """A log for each sample, so that only one is in memory."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.filename: member for member in archive.infolist()}  # a later one replaces an earlier
            header = _read(archive, next(members[name] for name in _HEADERS if name in members))
            samples = (
                member for name, member in members.items() if name.startswith("samples/") and not member.is_dir()
            )
            for number, member in enumerate(samples, 1):
                yield Item(number, {"eval": header.get("eval"), "samples": [_read(archive, member)]}, None)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError, AttributeError) as error:
        raise InputError(f"{path} is a damaged Inspect log: {error}") from None


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    if member.file_size > limits.RECORD:
        raise LimitError(f"{archive.filename}: {member.filename} is over {limits.RECORD:,} bytes")
    value = json.loads(_unpacked(archive, member) if member.compress_type == _ZSTANDARD else archive.read(member))
    if too_deep(value):
        raise LimitError(f"{archive.filename}: {member.filename} nests over {limits.NESTING} levels deep")
    return value


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """zipfile knows Zstandard only from Python 3.14 on, so it is asked for the bytes as they are stored."""
    import pyarrow

    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC
    try:
        data: bytes = pyarrow.decompress(archive.read(stored), member.file_size, "zstd", asbytes=True)
    except OSError as error:
        raise ValueError(error) from None
    if zlib.crc32(data) != member.CRC:
        raise ValueError(f"{member.filename} fails its checksum")
    return data

"""`ingest --follow`: loads what is added to files, until it is stopped."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import orjson

from graphmem.cli.output import note
from graphmem.ingest import sources
from graphmem.ingest.formats import otel
from graphmem.ingest.report import IngestReport
from graphmem.memory import Memory
from graphmem.values.errors import GraphmemError, InputError
from graphmem.values.rows import counted

_PAUSE = 0.25  # seconds between looks, or as long as the last one took


class Follower:
    def __init__(self, mem: Memory, paths: list[str], options: dict[str, Any], say: Callable[[IngestReport], None]):
        if options["snapshot_at"] is not None:
            raise InputError("a snapshot is whole, so --follow cannot go with --snapshot-at")
        if missing := [path for path in paths if not Path(path).exists()]:
            raise InputError(f"{missing[0]} does not exist")
        self._mem, self._paths, self._options, self._say = mem, [*map(Path, paths)], options, say
        self._seen: dict[Path, tuple[int, ...]] = {}
        self._read_to: dict[Path, tuple[int, int]] = {}  # of a file of spans: its inode, and the bytes that were read
        self._problems: dict[Path, str] = {}

    def run(self) -> None:
        note("following; Ctrl-C stops")
        try:
            while True:
                began = time.monotonic()
                self.look()
                time.sleep(max(_PAUSE, time.monotonic() - began))
        except KeyboardInterrupt:
            note("stopped")

    def look(self) -> None:
        for file in self._changed():
            try:
                if not self._take_spans(file):
                    report = self._mem.ingest(sources.Growing(file), **self._options)
                    if report.id:
                        self._say(report)
                self._problems.pop(file, None)
            except (InputError, OSError) as error:  # it may be half written, so it is tried again when it changes
                if self._problems.get(file) != str(error):
                    note(f"waiting for {file} to change: {error}")
                self._problems[file] = str(error)

    def _changed(self) -> Iterator[Path]:
        for path in self._paths:
            try:
                stats = [(file, file.stat()) for file in sources.files(path, self._options["encoding"])]
            except (InputError, OSError):  # an empty folder, or a log that is being rotated
                continue
            for file, stat in stats:
                if stat.st_size and self._seen.get(file) != (now := (stat.st_ino, stat.st_size, stat.st_mtime_ns)):
                    self._seen[file] = now
                    yield file

    def _take_spans(self, file: Path) -> bool:
        """A collector's lines may change steps that are stored, as spans that come over the wire do."""
        if not file.is_file():
            return False
        stat, count = file.stat(), 0
        inode, start = self._read_to.get(file, (0, 0))
        start = start if inode == stat.st_ino and start <= stat.st_size else 0
        with file.open("rb") as lines:
            lines.seek(start)
            for line in lines:
                try:
                    document = orjson.loads(line)
                except ValueError:
                    if not line.endswith(b"\n"):
                        break
                    if start and line.strip():
                        note(f"{file}: left out a line that is not JSON, at byte {start:,}")
                    document = None
                if not start and not otel.matches(document):
                    return False
                if self._options["domain"] is not None or self._options["isolate"]:
                    raise GraphmemError(f"{file} has spans, which --follow cannot load with --domain or --isolate")
                self._read_to[file] = stat.st_ino, (start := start + len(line))
                count += self._mem._live_traces().take(document, durably=False)
        if count:
            self._mem._live_traces().flush()
            note(f"{file}: {counted(count, 'span')}")
        return start > 0

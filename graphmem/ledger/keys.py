"""Source keys: what the log keeps of a row, turn, run or call, to know it again without holding its content.

Keys are stored, so each function here is part of the format, and spells out what it hashes. To tell records apart
by a new field, hash it only where it is set. tests/release/test_keys.py pins them all.
"""

import struct
from collections.abc import Iterable, Sequence
from functools import partial
from hashlib import blake2b
from itertools import repeat
from typing import Any

import orjson

from graphmem.values import names, properties
from graphmem.values.columns import each, is_filled
from graphmem.values.names import Name, Value
from graphmem.values.records import Entity
from graphmem.values.statement import Statement, Statements

Content = tuple[object, ...]  # what a call asked for; its retry must ask for the same

_FIELDS: dict[type, tuple[str, ...]] = {
    Name: ("name", "type", "key", "exact"),
    Value: ("value",),
    Entity: ("id", "name", "type", "key", "aliases", "properties"),
}


def _spelled(part: Any) -> object:
    return {name: getattr(part, name) for name in _FIELDS[type(part)]} if type(part) in _FIELDS else tuple(part)


def _plain(period: tuple[int, int] | None) -> tuple[int, ...] | None:
    return period and tuple(period)


def claim_content(said: Statement) -> Content:
    triple, dates = (said.subject, said.relation, said.object), (said.start, said.end, said.observed)
    return said.op, *triple, *dates, said.status, said.confidence, said.source, *_later_fields(said)


def _later_fields(said: Statement) -> Content:
    described = properties.to_log(said.properties) if said.properties is not None else None
    fields: Content = (said.at, described) if said.at or described else ()
    return (*fields, "also") if said.also else fields


def text_content(text: str, observed: int | None, kind: str, speaker: str | None, thread: str | None) -> Content:
    return "observation", text, observed, kind, speaker, thread


def step_content(run: str, tool: str, input: str, result: str) -> Content:
    return "step", run, tool, input, result


def frame_digest(rows: Iterable[tuple[int, tuple[str, ...], Sequence[object], str | None]]) -> str:
    """Of a data frame's rows, each with its number, headings, values and problem."""
    hashed = blake2b()
    for line, headings, values, problem in rows:
        text = f"Cells(line={line!r}, headings={headings!r}, values={values!r}, problem={problem!r})"
        hashed.update(text.encode(errors="replace"))
    return hashed.hexdigest()


class Keys:
    """Each is a positive 63-bit hash under the namespace's own salt."""

    def __init__(self, salt: str) -> None:
        self._salt = salt.encode()

    def given_id(self, id: str) -> int:
        return self._hash("id", id)

    def call(self, id: str, content: Content) -> int:
        return self._hash("write", id, *content)

    def attempt(self, attempt: str, content: Content) -> int:
        """Of a call with no id, whose commit to a shared log may be in doubt."""
        return self._hash("attempt", attempt, *content)

    def row(self, said: Statement, id: str | None, recorded: int | None) -> int:
        triple, dates = (said.subject, said.relation, said.object), (said.start, said.end, said.observed, recorded)
        return self._hash(said.op, id, *triple, *dates, said.status, said.confidence, said.source, *_later_fields(said))

    def rows(self, said: Statements) -> list[int]:
        """`row` for each, with no id, recorded time or `at`."""
        start, end = (each(_plain, column) for column in (said.start, said.end))
        triple, dates = (said.subject, said.relation, said.object), (start, end, said.observed, repeat(None))
        rows = zip(repeat("add"), repeat(None), *triple, *dates, repeat("asserted"), said.confidence, said.source)
        if is_filled(said.properties):
            rows = ((*row, None, own) if own else row for row, own in zip(rows, said.properties, strict=True))  # type: ignore[assignment]
        return self._hashes(rows)

    def event_contents(self, said: Statements) -> list[int]:
        """`event_content` for each, likewise."""
        ends = [each(names.loosely, column) for column in (said.subject, said.object)]
        described = each(lambda own: own and properties.loosely(own), said.properties)
        dates = each(_plain, said.start), each(_plain, said.end), said.observed, repeat(None)
        first = repeat("event content"), repeat(None), said.relation
        return self._hashes(zip(*first, *ends, *dates, repeat("asserted"), described, strict=False))

    def event_rows(self, sources: Iterable[str | None], rows: Iterable[int], occurrences: Iterable[int]) -> list[int]:
        return self._hashes(zip(repeat("event row"), sources, rows, occurrences))

    def event_content(self, said: Statement, id: str | None, recorded: int | None) -> int:
        """It is the same however the table was saved, since a row that seemed new would count twice."""
        ends = [names.loosely(end) for end in (said.subject, said.object)]
        described = properties.loosely(properties.to_log(said.properties)) if said.properties else None
        dates = said.at or said.start, said.end, said.observed, recorded
        return self._hash("event content", id, said.relation, *ends, *dates, said.status, described)

    def event_row(self, source: str | None, row: int, occurrence: int) -> int:
        return self._hash("event row", source, row, occurrence)

    def snapshots(self, source: str) -> int:
        """The `ref` of the loads of a source's snapshots."""
        return self._hash("snapshots", source)

    def snapshot_rows(self, snapshots: int) -> int:
        """The `ref` of their rows."""
        return self._hash("snapshot rows", snapshots)

    def snapshot_row(self, snapshots: int, said: Statement) -> int:
        return self._hash("snapshot row", snapshots, self.row(said, None, None))

    def snapshot_rows_of(self, snapshots: int, said: Statements) -> list[int]:
        """`snapshot_row` for each."""
        return self._hashes(zip(repeat("snapshot row"), repeat(snapshots), self.rows(said)))

    def barred(self, identity: Sequence[object], when: object) -> int:
        return self._hash("barred", identity, when)

    def retracting_row(self, id: str, recorded: int | None) -> int:
        return self._hash("retract", id, None, "", None, None, None, None, recorded, "asserted", None, None)

    def file_name(self, name: str | None, columns: Sequence[tuple[str, str | int]]) -> int:
        """One file that is read under two mappings of its columns is two tables."""
        return self._hash("file name", name, sorted(columns))

    def file_path(self, path: str | None) -> int:
        return self._hash("file", path)

    def file_content(self, digest: str) -> int:
        return self._hash("content", digest)

    def turn_content(
        self, speaker: str | None, text: str, time: object, thread: str | None, id: str | None, kind: str | None
    ) -> int:
        return self._hash(speaker, text, time, thread, id, kind)

    def turn(self, content: int, occurrence: int) -> int:
        return self._hash("turn", content, occurrence)

    def account(self, service: str, id: str) -> int:
        return self._hash("account", service, id)

    def note_file(self, path: str) -> int:
        """The `ref` of the versions of a note."""
        return self._hash("note file", path)

    def run(self, id: str | None, task_id: str | None, occurrence: int, task: str | None) -> int:
        return self._hash("run", id, task_id, occurrence, task)

    def event(self, previous: int, time: int | None, content: str | tuple[str, str]) -> int:
        """Of a text, or of a tool and its input, and through `previous` of all the run's events before it."""
        return self._hash(previous, time, content)

    def insight(self, run: int, text: str, confidence: float | None) -> int:
        rated = {} if confidence is None else {"confidence": confidence}
        return self._hash("insight", {"kind": "insight", "text": text, "trajectory": run, **rated})

    def backlog(self) -> int:
        """The `ref` of the entries that queue a text for the extractor."""
        return self._hash("backlog")

    def queued(self, text: int) -> int:
        return self._hash("queued", text)

    def pins(self) -> int:
        """The `ref` of the entries that pin and unpin."""
        return self._hash("pins")

    def pinned(self, target: int) -> int:
        return self._hash("pinned", target)

    def secret(self, secret: str) -> int:
        """The 48 bits of its placeholder."""
        return self._hash("secret", secret) >> 15

    def lesson_id(self, identity: Sequence[object]) -> str:
        """`identity` starts with the lesson's kind."""
        return f"{identity[0]}-{self._hash(*identity) >> 23:010x}"

    def report(self, min_importance: float, run_sizes: Sequence[object], refused_lessons: Sequence[str]) -> int:
        """Short enough for any reader of JSON."""
        return self._hash(min_importance, run_sizes, refused_lessons) >> 11

    def _hashes(self, rows: Iterable[tuple[object, ...]]) -> list[int]:
        """`_hash` for each row of parts that have been checked."""
        salt, dump = self._salt, partial(orjson.dumps, default=_spelled, option=orjson.OPT_PASSTHROUGH_DATACLASS)
        digests = [blake2b(salt + record, digest_size=8).digest() for record in map(dump, rows)]
        return [number >> 1 for number in struct.unpack(f">{len(digests)}Q", b"".join(digests))]

    def _hash(self, *parts: object) -> int:
        try:
            record = orjson.dumps(parts, default=_spelled, option=orjson.OPT_PASSTHROUGH_DATACLASS)
        except TypeError:  # a NumPy number; or half of a surrogate pair, which is refused later with a better message
            record = ascii(parts).encode()
        return int.from_bytes(blake2b(self._salt + record, digest_size=8).digest()) >> 1

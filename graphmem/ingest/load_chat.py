"""Stores the turns of a chat, each once, and at its own time or its neighbour's."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from graphmem.ingest.chats import dates, plain
from graphmem.ingest.chats.turns import Chat, Identity, Reading, Turn
from graphmem.ingest.job import Job
from graphmem.ingest.report import BadRow
from graphmem.ingest.sources import Source
from graphmem.ledger import backlog, loads
from graphmem.ledger.log import Entry, is_entry_id
from graphmem.text import storing
from graphmem.values.errors import InputError
from graphmem.values.rows import counted
from graphmem.values.times import AmbiguousDateError


class _New(NamedTuple):
    turn: Turn
    key: int
    file: str  # in messages
    revises: Entry | None


def was_stored(job: Job, source: Source) -> bool:
    """Whether 0.1.0 has loaded a source as a chat, going by its first turns."""
    items = islice(source.items(), 3) if source.items and job.after > 1 else ()
    found = (each for number, item in enumerate(items) for each in plain.find(item.value, f"{source.stem}-{number}"))
    return any(loads.seen(job.tx, _key(job, each.former, 1)) for each in islice(found, 5))


def _key(job: Job, identity: Identity, occurrence: int) -> int:
    return job.tx.keys.turn(job.tx.keys.turn_content(*identity), occurrence)


class ChatLoader:
    def __init__(self, job: Job, source: Source, chat: Chat) -> None:
        self._job, self._source, self._chat = job, source, chat
        path, may_be_stored = source.path and source.path.absolute(), job.tx.head.seq > 1
        self._reading = Reading(
            source.name, path, job.speakers, job.date_order, job.encoding, self._bad_row, self._warn, may_be_stored
        )
        self._dates = dates.Dates(job.date_order, self._written_times)
        self._occurrences = Counter[int]()  # "ok" may be said twice
        self._misread = 0  # turns that an earlier version stored otherwise
        self._latest: dict[str | None, tuple[Any, dates.Said]] = {}  # by thread: its session's time, and its last time
        self._undated = defaultdict[str | None, list[_New]](list)  # by thread: turns before its first time
        self._nearest: dict[str | None, dates.Said] = {}  # by thread: the last time before it in the file
        self._last: dates.Said | None = None
        self._first: dates.Said | None = None

    def load(self) -> None:
        for turn in self._chat(self._reading):
            self._take(turn)
            self._job.tick(self._source)
        for thread, waiting in self._undated.items():
            for new in waiting:
                self._store(new, self._nearest.get(thread) or self._first)
        self._report()

    def _take(self, turn: Turn) -> None:
        new = self._news(turn)
        try:
            said = self._time(turn)
        except InputError as error:
            if new and isinstance(error, AmbiguousDateError):  # the whole file is in doubt, and not this turn
                raise InputError(f"{self._reading.name} {self._source.unit} {turn.line}, {error}") from None
            if new:
                self._reading.bad_row(turn.line, str(error))
            return
        if said:
            self._first, self._last = self._first or said, said
            self._latest[turn.thread] = turn.session_time, said
            for earlier in self._undated.pop(turn.thread, ()):
                self._store(earlier, said)
        if new and said:
            self._store(new, said)
        elif new:
            self._undated[turn.thread].append(new)
            if self._last:
                self._nearest.setdefault(turn.thread, self._last)

    def _time(self, turn: Turn) -> dates.Said | None:
        """Its own, or that of the turn before it in its session, or the session's."""
        if own := self._dates.read(turn.time):
            return own
        session, before = self._latest.get(turn.thread, (None, None))
        return before if before and turn.session_time in (None, session) else self._dates.read(turn.session_time)

    def _news(self, turn: Turn) -> _New | None:
        """None for a turn that is stored, or was taken back."""
        tx = self._job.tx
        self._occurrences[content := tx.keys.turn_content(*turn.identity)] += 1
        new = _New(turn, tx.keys.turn(content, self._occurrences[content]), self._reading.name, None)
        if not (self._reading.may_be_stored or turn.edited_at):
            return new
        tx.spill_log()
        if turn.edited_at and self._occurrences[content] > 1:  # a log of edits has the message again
            self._occurrences[content] -= 1
            new = new._replace(key=tx.keys.turn(content, self._occurrences[content]))
        versions = loads.seen(tx, tx.keys.note_file(turn.file), column="ref") if turn.file else []
        stored = max(versions or loads.seen(tx, new.key), key=lambda entry: entry.seq, default=None)
        if stored is None:
            former = _key(self._job, *turn.former) if turn.former else new.key
            if former == new.key or not (found := loads.seen(tx, former)):
                return new
            self._misread += self._is_misread(found[0], turn)
        elif stored.key != new.key if versions else self._is_edited(stored, turn):
            if backlog.is_readable(tx, stored.seq):
                return new._replace(revises=stored)
            self._reading.omit("edited since an earlier version was taken back; `observe` stores one all the same")
            return None
        self._job.report.known += 1
        return None

    def _is_edited(self, stored: Entry, turn: Turn) -> bool:
        if not turn.edited_at or stored.body.get("text", turn.text) == turn.text:
            return False
        edited = self._dates.read(turn.edited_at)
        return edited is not None and edited.at > stored.body["observed_at"]

    @staticmethod
    def _is_misread(stored: Entry, turn: Turn) -> bool:
        given = turn.text, turn.speaker or storing.SPEAKER
        return "text" in stored.body and (stored.body["text"], stored.body.get("speaker")) != given

    def _store(self, new: _New, said: dates.Said | None) -> None:
        job, tx, turn = self._job, self._job.tx, new.turn
        tx.spill_log()
        # Ids such as "1" come round again in each conversation.
        ids = (turn.id, f"{turn.thread}/{turn.id}") if turn.id and not is_entry_id(turn.id) else ()
        free = None if new.revises else next((id for id in ids if not tx.by_key(tx.keys.given_id(id), "ref")), None)
        labels = {"speaker": turn.speaker, "thread": turn.thread, "id": free, "kind": turn.kind}
        labels["account"] = getattr(turn.speaker, "account", None)
        ref = tx.keys.note_file(turn.file) if turn.file else None
        try:
            said = (new.revises and self._dates.read(turn.edited_at)) or said
            at = said.at if said else tx.moments(1)
            if new.revises:
                at = max(at, new.revises.body["observed_at"])
            revised, offset = new.revises and new.revises.id, said.offset if said else 0
            entry = storing.store(tx, turn.text, at, labels, revised, new.key, turn.is_own, ref, offset)
        except InputError as error:
            return self._bad_row(BadRow(new.file, turn.line, str(error)))
        job.report.observations += 1
        if turn.is_own:
            job.to_extract.append(entry.id)
        return None

    def _written_times(self) -> Iterator[Any]:
        quiet = self._reading.quiet()
        return (time for turn in self._chat(quiet) for time in (turn.time, turn.session_time))

    def _bad_row(self, row: BadRow) -> None:
        if not self._job.skip_bad:
            raise InputError(f"{row.file} {self._source.unit} {row.line}, {row.problem}")
        self._job.report.skipped.append(row)

    def _warn(self, warning: str) -> None:
        if warning not in self._source.warnings:
            self._source.warnings.append(warning)

    def _report(self) -> None:
        if omitted := self._reading.omitted:
            reasons = "; ".join(f"{count:,} {reason}" for reason, count in omitted.most_common())
            self._source.warn(f"left out {counted(omitted.total(), 'message')}: {reasons}")
        if self._misread:
            self._source.warn(
                f"an earlier version stored {counted(self._misread, 'turn')} with another speaker or text. "
                "To mend that, load it into a new namespace"
            )

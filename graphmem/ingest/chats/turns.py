"""The turn that every reader of chats gives, and what the readers of one source share."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from graphmem.ingest import jsonstream
from graphmem.ingest.chats.speakers import Speakers
from graphmem.ingest.report import BadRow
from graphmem.ingest.text import TextFile
from graphmem.values.errors import InputError
from graphmem.values.times import DateOrder

# Why something is left out. Each follows a count.
NOTICE = "from the system, such as a prompt or a notice of who joined"
NO_TEXT = "with no text, such as a picture"
DELETED = "deleted"
REPLACED = "replaced by an edit or another answer"
WORKINGS = "of the assistant's thinking or tools"


class Identity(NamedTuple):
    """What a turn's source key hashes. It must be the same in every export that has the turn."""

    speaker: str | None = None
    text: str = ""
    time: Any = None
    thread: str | None = None
    id: str | None = None
    kind: str | None = None


class Turn(NamedTuple):
    identity: Identity
    speaker: str | None
    text: str
    time: Any  # as it was written
    thread: str | None
    id: str | None = None
    kind: str | None = None
    is_own: bool = True  # a person's own words, which make facts, unlike a bot's or forwarded ones
    session_time: Any = None
    edited_at: Any = None
    file: str | None = None  # of a note: a changed text there is its next version
    record: Any = None  # the JSON object that it was read from
    former: tuple[Identity, int] | None = None  # as 0.1.0 knew it, and how often it had met that in the file
    line: int = 1


@dataclass
class Reading:
    name: str  # of the file that is being read, in messages
    path: Path | None
    speakers: Speakers
    date_order: DateOrder | None
    encoding: str | None
    on_bad_row: Callable[[BadRow], None]
    warn: Callable[[str], None]
    may_be_stored: bool = True  # unset for an empty namespace
    omitted: Counter[str] = field(default_factory=Counter)  # messages, by the reason
    _owner: str | None = None
    _lists: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def stem(self) -> str:
        return self.path.name.partition(".")[0] if self.path else "run"

    def omit(self, reason: str, count: int = 1) -> None:
        if count:
            self.omitted[reason] += count

    def speaker(self, service: str, id: str | None, name: str | None) -> str:
        return self.speakers.name(service, id, name, self.warn)

    def is_owner(self, account: str) -> bool:
        """Whether this is the first account of the source."""
        self._owner = self._owner or account
        return account == self._owner

    def quiet(self) -> "Reading":
        """For reading the source once more, with nothing reported twice."""
        return replace(self, on_bad_row=lambda _: None, warn=lambda _: None, may_be_stored=False, omitted=Counter())

    def bad_row(self, line: int, problem: str) -> None:
        self.on_bad_row(BadRow(self.name, line, problem))

    def listed(self, file: Path, key: str) -> dict[str, Any]:
        """The records of a file that comes with an export, such as its users, by their `key`."""
        if str(file) not in self._lists:
            found = self._lists[str(file)] = {}
            for item in jsonstream.items(TextFile(file, self.encoding)) if file.is_file() else ():
                if item.problem:
                    raise InputError(f"{file} line {item.line}, {item.problem}")
                if isinstance(item.value, dict):
                    found[str(item.value.get(key))] = item.value
        return self._lists[str(file)]


Chat = Callable[[Reading], Iterator[Turn]]


def branch(parents: dict[str, str | None], leaf: str | None) -> list[str]:
    """The messages from the root of a tree of edits to one of its leaves."""
    found: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in found:
        found[leaf], leaf = None, parents[leaf]
    return list(reversed(found))

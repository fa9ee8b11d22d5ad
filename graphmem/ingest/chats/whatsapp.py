"""WhatsApp's text, from Android or iOS. Each message starts a line with its time, in the phone's own locale."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from graphmem.ingest.chats import stamps
from graphmem.ingest.chats.turns import DELETED, NO_TEXT, NOTICE, Identity, Reading, Turn
from graphmem.ingest.text import TextFile
from graphmem.values.errors import InputError

NAME = "WhatsApp"
_MAX_TITLE_LINES = 2
_SAMPLE_LINES = 200
_SPEAKER = re.compile(r'([^:："“”«»„「]{1,100}?)(?:\s?:(?:\s|$)|：)')  # a notice may quote a title that has a colon
_MARK = "\u200e"  # iOS puts it before whatever is its own words
_INVISIBLE = dict.fromkeys(map(ord, "\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"))
_NOT_SAID = re.compile(
    r"\u200e<[^<>\n]{1,300}>|\u200e(?:image|video|audio|sticker|GIF|document) omitted$"
    r"|<[^<>\n]{0,40}(?:edit|bearbeitet|modifi|bewerkt)[^<>\n]{0,20}>$"
    r"|\A<[^<>\n=/]{2,40}>$"
    r"|\A\u200e?[^\n]{1,200}\.\w{2,5} \((?:file attached|[^()\n]{0,10}(?:adjunto|anexado|angehängt|joint))\)$",
    re.MULTILINE,
)
_DELETED = re.compile(r"(?:This message was deleted|You deleted this message)\.?")
_FORWARDED = re.compile(r"\u200e?\[Forwarded\]\s*")


class _Message(NamedTuple):
    line: int
    stamp: stamps.Stamp
    lines: list[str]


def matches(start: str) -> bool:
    """`start` is the beginning of a file."""
    lines = list(islice(filter(str.strip, start.splitlines()), _SAMPLE_LINES))
    found = [stamps.at_start(line) for line in lines]
    return any(found[: _MAX_TITLE_LINES + 1]) and any(
        _SPEAKER.match(line, stamp.end) for stamp, line in zip(found, lines, strict=True) if stamp
    )


def read(text: TextFile, reading: Reading) -> Iterator[Turn]:
    dated = ((message.line, message.stamp) for message in _messages(text, None))
    order, thread = stamps.order_of(dated, reading.date_order, reading.name), _thread(text.path)
    for line, stamp, lines in _messages(text, reading):
        whole = "\n".join(lines).rstrip()
        if (named := _SPEAKER.match(lines[0])) is None:
            reading.omit(NOTICE)
            continue
        speaker = " ".join(named[1].translate(_INVISIBLE).removeprefix("~").split())
        said = whole[named.end() :]
        if forwarded := _FORWARDED.match(said):
            speaker, said = "forwarded", said[forwarded.end() :]
        if _DELETED.fullmatch(said.lstrip(_MARK)):
            reading.omit(DELETED)
        elif (said := _NOT_SAID.sub("", said).strip()) in ("", "null"):
            reading.omit(NO_TEXT)
        elif said.startswith(_MARK) and "\n" not in said and stamp.style[0] == "[":
            reading.omit(NOTICE)
        else:
            try:
                time = stamp.moment(order)
            except InputError as error:
                reading.bad_row(line, str(error))
                continue
            said, is_own = said.translate(_INVISIBLE), not forwarded and speaker != "Meta AI"
            identity = Identity(speaker, said, time.isoformat(timespec="minutes"), kind=NAME)
            yield Turn(identity, "user" if speaker == "You" else speaker, said, time, thread, is_own=is_own, line=line)


def _messages(text: TextFile, reading: Reading | None) -> Iterator[_Message]:
    """A line whose time is in another style than the first one's was pasted into a message."""
    message = None
    for number, line in enumerate((line.rstrip("\r\n") for line in text.lines()), 1):
        stamp = stamps.at_start(line)
        if stamp and (message is None or stamp.style == message.stamp.style):
            yield from [message] if message else []
            message = _Message(number, stamp, [line[stamp.end :]])
        elif message:
            message.lines.append(line)
        elif reading and line.strip():
            reading.omit("with no time, above the first")
    yield from [message] if message else []


def _thread(path: Path) -> str:
    """On iOS only the archive has the chat's name."""
    name = Path(str(path.parent)).name.removesuffix(".zip") if path.name == "_chat.txt" else path.stem
    return re.sub(r"^WhatsApp Chat (?:with|-) | \(\d+\)$", "", name) or NAME

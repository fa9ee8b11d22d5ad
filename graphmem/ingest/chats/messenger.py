"""Messenger's and Instagram's `message_1.json`, which lists the newest first."""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.ingest.chats.turns import DELETED, NO_TEXT, NOTICE, Identity, Reading, Turn
from graphmem.ingest.messages.fields import Fields
from graphmem.runs.model import objects
from graphmem.values.errors import InputError

NAME = "Messenger"
_NOTICE = re.compile(r"Liked a message|Reacted \S{1,12} to your message ?|.{1,80} sent an attachment\.")


def matches(value: Any) -> bool:
    if not isinstance(value, dict) or "participants" not in value or not isinstance(value.get("messages"), list):
        return False
    first = objects(value["messages"][:1])
    return {"sender_name", "timestamp_ms"} <= first[0].keys() if first else "thread_path" in value


def read(value: Any, reading: Reading) -> Iterator[Turn]:
    try:
        yield from _turns(value, reading)
    except UnicodeError:
        raise InputError(f"{reading.name} has text that {NAME} did not write; load the export as it came") from None


def _turns(value: Any, reading: Reading) -> Iterator[Turn]:
    thread = _decoded(Fields.of(value).name("threadpath", "title") or "").rpartition("/")[2] or None
    for record in reversed(objects(value["messages"])):
        message = Fields.of(record)
        speaker, text = _decoded(message.name("sendername") or "unknown"), _decoded(message.name("content") or "")
        if message.get("isunsent"):
            reading.omit(DELETED)
        elif (
            message.kind in ("call", "subscribe", "unsubscribe") or "callduration" in message or _NOTICE.fullmatch(text)
        ):
            reading.omit(NOTICE)
        elif not text.strip():
            reading.omit(NO_TEXT)
        else:
            time = message.get("timestampms")
            identity = Identity(None, text, time, kind=NAME)
            yield Turn(identity, speaker, text, time, thread, is_own=speaker != "Meta AI", record=record)


def _decoded(text: str) -> str:
    """The export writes each byte of UTF-8 as a character."""
    return text.encode("latin-1").decode()

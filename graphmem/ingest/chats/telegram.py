"""Telegram Desktop's `result.json`, of one chat or of a whole account."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from graphmem.ingest.chats import dates
from graphmem.ingest.chats.turns import NO_TEXT, NOTICE, Identity, Reading, Turn
from graphmem.ingest.messages.fields import Fields
from graphmem.runs.model import objects
from graphmem.values import times

NAME = "Telegram"


def matches(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    chats = _chats(value)
    first = next((message for chat in chats for message in objects(chat.get("messages"))), None)
    if first is None:
        return any(str(chat.get("type")).endswith(("_chat", "_messages")) and "messages" in chat for chat in chats)
    is_dated = "date" in first or "date_unixtime" in first
    is_signed = not first.keys().isdisjoint(("from", "from_id", "actor", "actor_id"))
    return first.get("type") in ("message", "service") and is_dated and is_signed


def _chats(value: dict[str, Any]) -> list[dict[str, Any]]:
    listed = (Fields.of(value.get(key)).get("list") for key in ("chats", "left_chats"))
    return [chat for each in listed for chat in objects(each)] or [value]


def read(value: Any, reading: Reading) -> Iterator[Turn]:
    for chat in map(Fields.of, _chats(value)):
        thread = "/".join(filter(None, (chat.label("name", "type"), chat.label("id")))) or None
        for record in objects(chat.get("messages")):
            message = Fields.of(record)
            if message.kind == "service":
                reading.omit(NOTICE)
            elif not (text := _text(message.get("text") or message.get("textentities"))).strip():
                reading.omit(NO_TEXT)
            else:
                id, stamp = message.label("id"), message.label("dateunixtime", "date")
                speaker, is_own = _speaker(record, chat, reading)
                identity = Identity(None, "" if id else text, stamp, chat.label("id"), id, NAME)
                turn = Turn(identity, speaker, text, _time(message, "date"), thread, id, is_own=is_own, record=record)
                yield turn._replace(edited_at=_time(message, "edited"))


def _speaker(record: dict[str, Any], chat: Fields, reading: Reading) -> tuple[str, bool]:
    """A forward makes no facts even of its author, since it does not say when they wrote it."""
    message = Fields.of(record)
    if "forwarded_from" in record:  # null for an account that was deleted
        return reading.speaker(NAME, message.label("forwardedfromid"), message.name("forwardedfrom")), False
    id = message.label("fromid")
    id = f"user{id}" if id and id.isdigit() else id  # as older exports have it
    is_bot = "viabot" in message or (chat.get("type") == "bot_chat" and id == f"user{chat.get('id')}")
    return reading.speaker(NAME, id, message.name("from")), not is_bot


def _time(message: Fields, name: str) -> Any:
    """`date` is by the clock of the computer that exported it, so with `date_unixtime` it gives the offset."""
    if (epoch := message.label(f"{name}unixtime")) is None:
        return message.get(name)
    offset = None
    with suppress(ValueError):
        offset = round((times.micros(datetime.fromisoformat(message.text(name))) / 1e6 - float(epoch)) / 900) * 900
    return dates.in_zone(epoch, offset)


def _text(said: Any) -> str:
    return "".join(map(_piece, said if isinstance(said, list) else [said]))


def _piece(piece: Any) -> str:
    entity = Fields(text=piece) if isinstance(piece, str) else Fields.of(piece)
    text = entity.name("text") or ""
    if entity.kind == "blockquote":
        return "".join(f"> {line}\n" for line in text.splitlines())
    return f"{text} ({entity['href']})" if entity.name("href") else text

"""A channel of Discord, as DiscordChatExporter writes it in JSON."""

from collections.abc import Iterator
from typing import Any

from graphmem.ingest.chats.turns import NO_TEXT, NOTICE, Identity, Reading, Turn
from graphmem.ingest.messages.fields import Fields
from graphmem.runs.model import objects

NAME = "Discord"
_SPOKEN = {"", "default", "reply", "chatinputcommand", "contextmenucommand", "20", "21", "23"}  # some go by number


def matches(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(value.get("messages"), list):
        return False
    return isinstance(value.get("guild"), dict) and isinstance(value.get("channel"), dict)


def read(value: Any, reading: Reading) -> Iterator[Turn]:
    channel = Fields.of(value["channel"])
    thread = "/".join(filter(None, (channel.label("name"), channel.label("id")))) or None
    for record in objects(value["messages"]):
        message = Fields.of(record)
        if message.kind not in _SPOKEN:
            reading.omit(NOTICE)
            continue
        author, id, time = message.inner("author"), message.label("id"), message.get("timestamp")
        speaker = reading.speaker(NAME, author.label("id"), author.name("nickname", "name"))
        embeds = (
            embed.name(part)
            for embed in map(Fields.of, objects(message.get("embeds")))
            for part in ("title", "description")
        )
        text = message.name("content") or ("\n".join(filter(None, embeds)) if author.get("isbot") else "")
        identity = Identity(None, "" if id else text, None, channel.label("id"), id, NAME)
        turn = Turn(identity, speaker, text, time, thread, id, is_own=not author.get("isbot"), record=record)
        forwarded = message.inner("forwardedmessage").name("content") or ""
        if text.strip():
            yield turn._replace(edited_at=message.get("timestampedited"))
        if forwarded.strip():  # it does not say whose it was
            yield Turn(identity._replace(text=forwarded), "forwarded", forwarded, time, thread, is_own=False)
        reading.omit(NO_TEXT, not (text + forwarded).strip())

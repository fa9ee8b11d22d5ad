"""Slack's export: a folder for each channel, with a file for each day, and `users.json` beside the folders."""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.ingest.chats import dates
from graphmem.ingest.chats.turns import DELETED, NO_TEXT, NOTICE, Identity, Reading, Turn
from graphmem.ingest.messages.fields import Fields
from graphmem.runs.model import objects

NAME = "Slack"
DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_SPOKEN = {None, "bot_message", "me_message", "thread_broadcast", "reply_broadcast", "file_share", "file_comment"}
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_STYLE = re.compile(r"(?<![^\s(])([*_])(?=\S)([^*_\n]{1,500})(?<=\S)\1(?![^\s.,;:!?)])")


def matches(value: Any) -> bool:
    if not isinstance(value, dict) or value.get("type", "message") != "message" or "ts" not in value:
        return False
    is_marked = "type" in value or "subtype" in value or "user_profile" in value
    return is_marked and "role" not in value and not value.keys().isdisjoint(("user", "bot_id", "subtype", "files"))


def read(value: Any, reading: Reading) -> Iterator[Turn]:
    message = Fields.of(value)
    subtype, edited = message.label("subtype"), message.inner("edited").label("ts")
    if subtype == "message_changed":  # from the log of edits, which has the new text in either of two ways
        posted = message.label("originalts") or message.inner("original").label("ts") or message["ts"]
        subtype, edited = None, str(message["ts"])
        message = Fields(message | {"ts": posted} | message.inner("message"))
    if subtype not in _SPOKEN:
        reading.omit(DELETED if subtype in ("message_deleted", "tombstone") else NOTICE)
        return
    id, stamp = message.label("user", "botid"), str(message.get("ts", ""))
    user = _user(id, reading)
    is_bot = bool(subtype == "bot_message" or "botid" in message or user.get("isbot") or id == "USLACKBOT")
    if subtype == "bot_message" and message.name("username"):  # one integration may post under many names
        speaker = message["username"]
    else:
        name = _name(user) or _name(message.inner("userprofile", "botprofile")) or message.name("username")
        speaker = reading.speaker(NAME, id, name)
    is_day = reading.path is not None and DAY.fullmatch(reading.path.name)
    channel = (reading.path.parent.name if reading.path and is_day else message.label("channel")) or reading.stem
    thread = "/".join(filter(None, (channel, message.label("threadts"))))
    offset = user["tzoffset"] if type(user.get("tzoffset")) is int else None
    text = _plain(message.name("text") or _from_blocks(message.get("blocks")), reading)
    turn = Turn(Identity(id, "", stamp, kind=NAME), speaker, text, dates.in_zone(stamp, offset), thread, is_own=False)
    turns = [turn._replace(is_own=not is_bot, edited_at=edited and dates.in_zone(edited, offset), record=value)]
    for number, attached in enumerate(map(Fields.of, objects(message.get("attachments")))):
        if attached.first("isshare", "ismsgunfurl"):
            author = attached.label("authorid")
            name = _name(_user(author, reading)) or attached.name("authorname", "authorsubname")
            speaker, said = reading.speaker(NAME, author, name), attached.name("text", "fallback") or ""
        else:  # an app's own content, or the preview of a link
            speaker = turn.speaker if is_bot else attached.name("servicename") or "attachment"
            parts = filter(None, map(attached.name, ("pretext", "title", "text")))
            said = "\n".join(parts) or attached.name("fallback") or ""
        identity = turn.identity._replace(id=str(number))
        turns.append(turn._replace(identity=identity, speaker=speaker, text=_plain(said, reading)))
    turns = [each for each in turns if each.text.strip()]
    reading.omit(NO_TEXT, not turns)
    yield from turns


def _user(id: str | None, reading: Reading) -> Fields:
    if reading.path is None or id is None:
        return Fields()
    folders = (reading.path.parent.parent, reading.path.parent)
    lists = (reading.listed(folder / name, "id") for folder in folders for name in ("users.json", "org_users.json"))
    return Fields.of(next((users[id] for users in lists if id in users), None))


def _name(user: Fields) -> str | None:
    return Fields(user | user.inner("profile")).name("realname", "displayname", "name")


def _from_blocks(blocks: Any) -> str:
    """An app may leave `text` empty."""
    return "\n".join(filter(None, (Fields.of(block).inner("text").name("text") for block in objects(blocks))))


def _plain(text: str, reading: Reading) -> str:
    """As it was shown. Slack escapes just three characters."""

    def shown(found: re.Match[str]) -> str:
        target, label = found.groups()
        if target.startswith("@"):
            return "@" + reading.speaker(NAME, target[1:], _name(_user(target[1:], reading)) or label)
        if target.startswith("#"):
            channels = reading.listed(reading.path.parent.parent / "channels.json", "id") if reading.path else {}
            return f"#{label or Fields.of(channels.get(target[1:])).name('name') or target[1:]}"
        if target.startswith("!"):
            return label or f"@{target[1:]}"
        return target if not label else label if target.endswith(label) else f"{label} ({target})"

    text = _MARKUP.sub(shown, text if "`" in text else _STYLE.sub(r"\2", text))
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")

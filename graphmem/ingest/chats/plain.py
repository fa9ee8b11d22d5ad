"""Any log of speakers and texts. Turns may be rows of a table, or lie anywhere in a JSON document."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from graphmem.ingest.chats import dates
from graphmem.ingest.chats.turns import NO_TEXT, NOTICE, Identity, Reading, Turn
from graphmem.ingest.columns import squeeze
from graphmem.ingest.messages.fields import Fields, word
from graphmem.runs.model import as_text, first_of

# In order of preference. Case, spaces and punctuation do not count. Source keys rest on these, and on _ROLES.
_KEYS = {
    "speaker": "speaker author username user sender sendername from name role".split(),
    "text": "text content message utterance body value".split(),
    "time": dates.NAMES,
    "thread": "thread threadid conversationid sessionid chatid channel conversation session sampleid".split(),
    "id": "id messageid turnid diaid".split(),
    "kind": ["kind"],
}
_ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant", "model": "assistant", "bot": "assistant"}
_MACHINES = {*_ROLES.keys() - {"human"}, *"assistant tool chatbot chatgpt aiagent aiassistant llm".split()}
_LISTS = ("messages", "chatmessages", "turns", "history", "conversation")
_MAX_DEPTH = 6


class Found(NamedTuple):
    record: dict[str, Any]
    former: Identity  # as 0.1.0 read it
    session: "_Session"


class _Session(NamedTuple):
    path: tuple[str, ...]  # the ids, keys and positions of the objects around a turn
    former_time: Any = None
    names: tuple[str, ...] = ()  # the path without the positions, which shift as a log grows
    time: Any = None


@lru_cache(maxsize=1024)
def _keys(headings: tuple[str, ...]) -> dict[str, str]:
    keys = {squeeze(key): key for key in headings}
    return {field: keys[name] for field, names in _KEYS.items() for name in reversed(names) if name in keys}


def key_of(record: dict[str, Any], field: str) -> str | None:
    return _keys(tuple(record)).get(field)


def _get(record: dict[str, Any], field: str) -> Any:
    value = record.get(key_of(record, field) or "")
    if isinstance(value, dict):
        named = {squeeze(key): item for key, item in value.items()}
        value = first_of(named, "name", "displayname", "username", "nickname", "role", "id")
    return None if value in (None, "") or isinstance(value, list | dict) else value


def _label(record: dict[str, Any], field: str) -> str | None:
    return None if (value := _get(record, field)) is None else as_text(value).strip() or None


def is_turn(value: Any) -> bool:
    if not isinstance(value, dict) or (text := key_of(value, "text")) is None or isinstance(value[text], dict):
        return False
    speaker = squeeze(key_of(value, "speaker") or "")
    if squeeze(text) == "value":  # as in ShareGPT; any other "value" is no speech
        return speaker == "from"
    return speaker not in ("", "name") or (squeeze(text) == "text" and bool(key_of(value, "time") or speaker))


def is_empty(value: Any) -> bool:
    """Whether this is a session in which nothing was said."""
    lists = [each for each in value.values() if isinstance(each, list)] if isinstance(value, dict) else []
    return value == [] or (bool(lists) and not any(lists) and not Fields.of(value).keys().isdisjoint(_LISTS))


def find(value: Any, place: str = "") -> Iterator[Found]:
    """The turns in a top-level value. `place` is the thread of those that name none."""
    is_named = is_turn(value) or (isinstance(value, dict) and key_of(value, "thread"))
    return _find(value, _Session(() if is_named else (place,)), 0)


def _find(value: Any, session: _Session, depth: int) -> Iterator[Found]:
    """A turn with no time or thread of its own takes those of the objects around it."""
    if is_turn(value):
        speaker, said = _label(value, "speaker"), value[key_of(value, "text")]
        if isinstance(said, list) and any(isinstance(part, str) for part in said):  # plain and styled pieces
            said = "".join(as_text(part.get("text") if isinstance(part, dict) else part) for part in said)
        speaker, time = _ROLES.get((speaker or "").lower(), speaker), _get(value, "time") or session.former_time
        thread = _label(value, "thread") or "/".join(session.path) or None
        former = Identity(speaker, as_text(said), time, thread, _label(value, "id"), _label(value, "kind"))
        yield Found(value, former, session)
    elif isinstance(value, list) and depth < _MAX_DEPTH:
        for number, item in enumerate(value):
            named = isinstance(item, dict) and (is_turn(item) or _label(item, "thread") or _label(item, "id"))
            yield from _find(item, session if named else session._replace(path=(*session.path, str(number))), depth + 1)
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        if own := _label(value, "thread") or _label(value, "id"):
            session = _inside(session, own)
        former_time = _get(value, "time") or session.former_time
        time = dates.time_of(value) if _get(value, "time") else dates.date_of(value)
        several = sum(isinstance(item, list) and any(map(is_turn, item[:1])) for item in value.values()) > 1
        for key, item in value.items():
            if isinstance(item, list | dict) and not is_turn(item):
                dated = value.get(f"{key}_date_time") or value.get(f"{key}_date")
                inner = _inside(session, as_text(key)) if several else session
                inner = inner._replace(former_time=dated or former_time, time=dated or time or session.time)
                yield from _find(item, inner, depth + 1)


def _inside(session: _Session, name: str) -> _Session:
    return session._replace(path=(*session.path, name), names=(*session.names, name))


def turn_of(found: Found, reading: Reading) -> Turn | None:
    record, former, session = found
    fields, identity, thread = Fields.of(record), former, former.thread
    roles = {word(former.speaker), word(fields.first("role", "sendertype", "authortype"))}
    roles.add(word(fields.inner("author", "sender").get("role")))
    text, time = _text(fields, record[key_of(record, "text") or ""], former.text), dates.time_of(record, session.time)
    if "system" in roles or not text.strip():
        reading.omit(NOTICE if "system" in roles else NO_TEXT)
        return None
    if not _label(record, "thread") and session.path != session.names:
        # With a time, a turn is the same under any name of the file.
        names = session.names if time or session.time else (reading.stem, *session.names)
        identity = former._replace(thread="/".join(names), time=time or session.time)
        thread = "/".join((reading.stem, *session.names)) if session.path[1:] == session.names != () else thread
    is_bot = any(
        each.first("isbot", "bot") is True for each in (fields, fields.inner("author", "from", "sender", "user"))
    )
    is_own = (
        roles.isdisjoint(_MACHINES) and not is_bot and not fields.first("forwardedfrom", "forwardfrom", "forwarded")
    )
    return Turn(
        identity, former.speaker, text, time, thread, former.id, former.kind, is_own, session.time, record=record
    )


def _text(fields: Fields, said: Any, joined: str) -> str:
    """Pieces may all be styled, and an empty `text` may stand beside the `content`."""
    if isinstance(said, list) and joined.startswith("[{") and all("text" in Fields.of(part) for part in said):
        return "".join(Fields.of(part).text("text") for part in said)
    return joined if said else as_text(next(filter(None, map(fields.get, _KEYS["text"][:-1])), None))

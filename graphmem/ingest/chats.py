"""Chat logs: who said what, and when. Turns may be rows of a table, or lie anywhere in a JSON document."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from graphmem.ingest.columns import squeeze
from graphmem.runs.model import as_text, first_of

# In order of preference. Case, spaces and punctuation do not count.
_KEYS = {
    "speaker": "speaker author username user sender sendername from name role".split(),
    "text": "text content message utterance body value".split(),
    "time": "observedat timestamp timestampms datetime createdat createtime sentat date time ts".split(),
    "thread": "thread threadid conversationid sessionid chatid channel conversation session sampleid".split(),
    "id": "id messageid turnid diaid".split(),
    "kind": ["kind"],
}
_ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant", "model": "assistant", "bot": "assistant"}
_MAX_DEPTH = 6


class Turn(NamedTuple):
    speaker: str | None
    text: str
    time: Any
    thread: str | None
    id: str | None
    kind: str | None


def key_of(record: dict[str, Any], field: str) -> str | None:
    keys = {squeeze(key): key for key in record}
    return next((keys[name] for name in _KEYS[field] if name in keys), None)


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


def turns(value: Any, thread: tuple[str, ...] = (), time: Any = None, depth: int = 0) -> Iterator[Turn]:
    """A turn with no time or thread of its own takes those of the objects around it."""
    if is_turn(value):
        speaker = _label(value, "speaker")
        place = _label(value, "thread") or "/".join(thread) or None
        said = value[key_of(value, "text")]
        if isinstance(said, list) and any(isinstance(part, str) for part in said):  # plain and styled pieces
            said = "".join(as_text(part.get("text") if isinstance(part, dict) else part) for part in said)
        said = as_text(said)
        speaker = _ROLES.get((speaker or "").lower(), speaker)
        yield Turn(speaker, said, _get(value, "time") or time, place, _label(value, "id"), _label(value, "kind"))
    elif isinstance(value, list) and depth < _MAX_DEPTH:
        for number, item in enumerate(value):
            named = isinstance(item, dict) and (is_turn(item) or _label(item, "thread") or _label(item, "id"))
            yield from turns(item, thread if named else (*thread, str(number)), time, depth + 1)
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        own = _label(value, "thread") or _label(value, "id")
        thread, time = (*thread, own) if own else thread, _get(value, "time") or time
        several = sum(isinstance(item, list) and any(map(is_turn, item[:1])) for item in value.values()) > 1
        for key, item in value.items():
            if isinstance(item, list | dict) and not is_turn(item):
                dated = value.get(f"{key}_date_time") or value.get(f"{key}_date") or time
                yield from turns(item, (*thread, as_text(key)) if several else thread, dated, depth + 1)

"""Claude's `conversations.json`."""

from collections.abc import Iterator
from typing import Any

from graphmem.ingest.chats.turns import NO_TEXT, REPLACED, WORKINGS, Identity, Reading, Turn, branch
from graphmem.ingest.messages.fields import Fields
from graphmem.runs.model import objects

NAME = "Claude"


def matches(value: Any) -> bool:
    if not isinstance(value, dict) or "uuid" not in value or not isinstance(value.get("chat_messages"), list):
        return False
    return all("sender" in message for message in objects(value["chat_messages"][:1]))


def read(value: Any, reading: Reading) -> Iterator[Turn]:
    conversation, records = Fields.of(value), objects(value["chat_messages"])
    shown = _shown(records, conversation.label("currentleafmessageuuid"))
    reading.omit(REPLACED, len(records) - len(shown))
    thread, began, owner = conversation.label("uuid"), conversation.get("createdat"), _owner(conversation, reading)
    for record in shown:
        message = Fields.of(record)
        id, time, is_own = message.label("uuid"), message.get("createdat"), message.get("sender") in ("human", "user")
        blocks = [Fields.of(block) for block in objects(message.get("content"))]
        texts = [text for block in blocks if block.kind in ("text", "voicenote") and (text := block.name("text"))]
        works = any(block.kind in ("thinking", "tooluse", "toolresult") for block in blocks)
        reading.omit(WORKINGS, works)
        # Where there are such blocks, `text` has their thoughts or stand-ins too.
        text = "\n\n".join(texts) or ("" if works else message.name("text", "content") or "")
        turn = Turn(Identity(None, text, time, thread, id, NAME), "assistant", text, time, thread, is_own=False)
        turn = turn._replace(session_time=began)
        attached = [
            each for each in map(Fields.of, objects(message.get("attachments"))) if each.name("extractedcontent")
        ]
        for content in filter(str.strip, (each.text("extractedcontent") for each in attached)):
            yield turn._replace(identity=turn.identity._replace(text=content), speaker="attachment", text=content)
        if text.strip():
            yield turn._replace(speaker=owner if is_own else "assistant", id=id, is_own=is_own, record=record)
        elif not works and not attached:
            reading.omit(NO_TEXT)


def _shown(records: list[dict[str, Any]], leaf: str | None) -> list[dict[str, Any]]:
    """Only newer exports say which message each one answers. The last one is then on the branch that was shown."""
    by_id = {str(record.get("uuid")): record for record in records}
    parents = {id: Fields.of(record).label("parentmessageuuid") for id, record in by_id.items()}
    if len(by_id) < len(records) or not all(list(parents.values())[1:]) or by_id.keys().isdisjoint(parents.values()):
        return records
    latest = max(reversed(by_id), key=lambda id: str(by_id[id].get("created_at") or ""))
    return [by_id[id] for id in branch(parents, leaf if leaf in by_id else latest)]


def _owner(conversation: Fields, reading: Reading) -> str:
    """An organisation's export has the conversations of many."""
    users = reading.listed(reading.path.parent / "users.json", "uuid") if reading.path else {}
    account = conversation.inner("account").label("uuid")
    if account is None or (len(users) < 2 and reading.is_owner(account)):
        return "user"
    return reading.speaker(NAME, account, Fields.of(users.get(account)).name("fullname"))

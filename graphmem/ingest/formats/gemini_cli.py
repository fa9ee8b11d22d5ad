"""Gemini CLI's sessions: one object, or lines in which a message is written again each time that it changes."""

from collections.abc import Iterator
from typing import Any

from graphmem.ingest.messages.accounts import Accounts
from graphmem.ingest.messages.transcript import messages_in, transcribe
from graphmem.runs.model import Run, objects, records

RANK = 45
NAME = "Gemini CLI session"


def matches(document: Any) -> bool:
    is_session = isinstance(document, dict) and "projectHash" in document and bool(document.get("messages"))
    return is_session or any(item.get("type") == "gemini" for item in objects(records(document, "messages")))


def read(document: Any, accounts: Accounts) -> Iterator[Run]:
    """What a rewind took out of the conversation did happen, and so it stays."""
    latest: dict[Any, Any] = {}
    for index, line in enumerate(records(document, "messages")):
        for item in [line, *objects(line.get("$set", {}).get("messages"))] if isinstance(line, dict) else ():
            key = str(item["id"]) if "id" in item else index
            accounts.read(latest.get(key))
            latest[key] = item
    header = next((item for item in objects([document, *records(document)]) if "sessionId" in item), {})
    messages = messages_in(list(latest.values()), accounts)
    yield transcribe(NAME, messages, accounts).describe({**header, "id": header.get("sessionId")})

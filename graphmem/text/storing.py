"""Logs a text as an observation."""

from collections.abc import Mapping
from typing import Any, cast

from graphmem.ledger import bodies, keys, retries
from graphmem.ledger.log import Entry, Snapshot, is_entry_id
from graphmem.ledger.transaction import Transaction
from graphmem.values import limits, properties
from graphmem.values.errors import InputError, quoted

SPEAKER = "user"


def store(
    tx: Transaction,
    text: str,
    observed: int | None,
    labels: Mapping[str, str | None],
    revises: object = None,
    key: int | None = None,
    extract: bool = True,
    ref: int | None = None,
    utc_offset: int = 0,
    metadata: Mapping[str, Any] | None = None,
    expires: int | None = None,
) -> Entry:
    """`extract` is unset for a text that is kept for search alone, such as an assistant's in a chat log."""
    if not (text := limits.prose(text, "text")).strip():
        raise InputError("text is empty")
    body: dict[str, Any] = {"kind": "message", "speaker": SPEAKER, "text": text, **({"told": True} if extract else {})}
    revised = None if revises is None else observation(tx, revises)
    body |= {
        name: revised.body[name]
        for name in ("kind", "speaker", "thread", "metadata")
        if revised and name in revised.body
    }
    for name, label in labels.items():
        if label is not None:
            body[name] = limits.checked(label, name)
            if not label.strip():
                raise InputError(f"{name} is empty")
    if is_entry_id(body.get("id", "")):
        raise InputError(f"the id {quoted(body['id'])} looks like one of graphmem's own; give another")
    if metadata is not None:
        if not isinstance(metadata, Mapping):
            raise InputError(f"metadata must be a dict, not {quoted(metadata)}")
        body["metadata"] = list(map(list, properties.to_log(metadata).items()))
    body = {name: value for name, value in (body | {"expires_at": expires}).items() if value not in (None, [])}
    content = keys.text_content(text, observed, body["kind"], body["speaker"], body.get("thread"))
    if body.keys() & {"metadata", "expires_at"}:
        content = (*content, body.get("metadata"), expires)
    earlier, own_key, own_ref = retries.find(tx, body.get("id"), content)
    if earlier:
        return earlier
    body["observed_at"] = tx.observed if observed is None else observed
    if expires is not None and expires <= body["observed_at"]:
        raise InputError("expires_at must be after the text was observed")
    if utc_offset:
        body["utc_offset"] = utc_offset
    if revised and body["observed_at"] < revised.body["observed_at"]:
        raise InputError(f"a revision cannot be observed before {revised.public_id}, which it revises")
    entry = tx.append("observation", cast(bodies.Observation, body), key or own_key, ref or own_ref)
    if revised:
        tx.append("outdate", bodies.Outdate(target=revised.id, observation=entry.id))
    return entry


def observation(snap: Snapshot, given: object) -> Entry:
    entry = snap.find(limits.checked(getattr(given, "id", given), "the id"))
    if entry.op != "observation":
        raise InputError(f"{entry.public_id} is not an observation")
    return entry

"""Checks an entry that comes from outside: its body's type, and that it refers only to earlier entries."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from graphmem.ledger import bodies
from graphmem.ledger.lessons import GROUNDS
from graphmem.ledger.log import CLAIMS, Entry, Snapshot, is_entry_id
from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.times import OPEN, UNKNOWN


@cache
def _adapter(op: str) -> TypeAdapter[Any]:
    return TypeAdapter(bodies.BODIES[op])


def check(snap: Snapshot, entry: Entry) -> None:
    """Raises an InputError that names the field."""
    if entry.op not in bodies.BODIES or (entry.op == "begin") != (entry.seq == 1):
        raise InputError(f"the operation {quoted(entry.op)} does not belong here")
    try:
        _adapter(entry.op).validate_python(body := entry.body, strict=True, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc'])) or entry.op}: {first['msg']}") from None
    if entry.op in CLAIMS:
        _check_claim(entry)
    elif entry.op == "load" and body["after"] >= entry.seq:
        raise InputError("it starts after its own end")
    elif entry.op == "lack":
        rows = [row for row in snap.several(body["claims"]) if row.op == "add" and row.seq < entry.seq]
        if len(rows) != len(set(body["claims"])):
            raise InputError("it refers to an entry that is no earlier claim")
    elif entry.op == "lesson":
        if max(body.get("trajectory", 0), *(max(body.get(name) or [0]) for name in GROUNDS)) >= entry.seq:
            raise InputError("it rests on an entry that is no earlier one")
        if not all(0 <= first < then < len(body.get("actions", ())) for first, then in body.get("prerequisites", ())):
            raise InputError("a prerequisite is not one of its actions")
    cited = [body[name] for name in ("target", "observation", "run", "action", "previous") if name in body]
    for id in [*cited, *(link[0] for link in body.get("links", ()))]:
        try:
            if not is_entry_id(id) or snap.find(id).seq >= entry.seq:
                raise NotFoundError
        except NotFoundError:
            raise InputError(f"it refers to {quoted(id)}, which is no earlier entry") from None


def _check_claim(entry: Entry[bodies.Claim]) -> None:
    needed, barred = ("object", {"at"}) if entry.op == "add" else ("at", {"valid_from", "valid_to", "also"})
    if needed not in entry.body or not barred.isdisjoint(entry.body):
        raise InputError(f"an {entry.op} needs {needed}, and takes no {' or '.join(sorted(barred))}")
    if entry.body.get("valid_to", OPEN) <= entry.body.get("valid_from", UNKNOWN):
        raise InputError("valid_to is not after valid_from")
